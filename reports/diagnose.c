#include "reports/diagnose.h"

#include <inttypes.h>

enum { LISTED_IDS = 6 };

void jw_defects(JsonWriter *json, const char *key, DefectSet defects) {
    jw_array(json, key);
    for (int defect = 0; defect < DEFECT_COUNT; defect++)
        if (defects & DEFECT_BIT(defect))
            jw_string(json, NULL, DEFECT_INFO[defect].name);
    jw_end_array(json);
}

void diagnose_want(const Diagnosis *diagnosis, Quotes *quotes) {
    for (int defect = 0; defect < DEFECT_COUNT; defect++)
        quotes_want(quotes, diagnosis->first_decisions[defect].ref);
}

/* With no defect: whether it is unexplained. */
static bool is_caused(const Diagnosis *diagnosis, size_t finding, DefectSet defect) {
    DefectSet causes = diagnosis->causes.items[finding];
    return defect ? causes & defect : !causes;
}

static const char *policy_note(const Diagnosis *diagnosis) {
    if (diagnosis->policy_match == POLICY_SAME)
        return NULL;
    if (diagnosis->policy_match == POLICY_UNKNOWN)
        return "no decision could be compared; collect the jobs' requests, the list of GPUs, and a "
               "source that names each job's GPUs";
    if (diagnosis->reproduced * 100 >= diagnosis->compared * SAME_POLICY_PERCENT)
        return "this scheduler has rules of its own, so only its faulty choices were matched "
               "against the known defects";
    return "this scheduler's policy is too different from the built-in one to tell a defect from "
           "its ordinary choices; only its faulty ones were matched";
}

static void describe_first_decision(Text *text, const Names *names, Defect defect,
                                    const FirstDecision *first) {
    text_printf(text, "%s%s started on %s", JOB_ARG(names, first->party.job),
                or_dash(names_text(names, first->place)));
    if (defect == DEFECT_LEASE_NOT_WRITTEN)
        text_add_string(text, " by preempting, and no lease was written");
    else if (defect == DEFECT_LEASE_NOT_UPDATED)
        text_add_string(text, " by preempting, and the lease was left as it was");
    else if (defect == DEFECT_MEMORY_NOT_RESERVED)
        text_add_string(text, ", though the memory that it asked for was taken");
    else if (first->instead && first->instead != first->place)
        text_printf(text, "; without this defect it gets %s", names_text(names, first->instead));
}

/* A line for each check. Returns the first finding's id, or 0 if there is none. */
static size_t print_findings(const CheckReport *report, const Diagnosis *diagnosis,
                             DefectSet defect, const char *title, const Terminal *terminal) {
    const CheckResult *checked = report->checked;
    size_t first = 0;
    Text ids = {0};
    for (int check = 0; check < CHECK_COUNT; check++) {
        size_t count = 0, shared = 0;
        ids.count = 0;
        for (size_t i = 0; i < checked->findings.count; i++) {
            if ((int)checked->findings.items[i].check != check || !is_caused(diagnosis, i, defect))
                continue;
            shared += diagnosis->causes.items[i] != defect;
            if (count++ < LISTED_IDS || report->all)
                text_printf(&ids, " #%zu", i + 1);
            if (!first)
                first = i + 1;
        }
        if (count == 0)
            continue;
        terminal_print(terminal, PLAIN, "   %-9s%zu %s:%s%s", title, count, check_name(check),
                       text_string(&ids), count > LISTED_IDS && !report->all ? " ..." : "");
        if (shared)
            terminal_print(terminal, PLAIN, " (%zu only together with another fix)", shared);
        terminal_print(terminal, PLAIN, "\n");
        title = "";
    }
    vec_free(&ids);
    return first;
}

static size_t print_defect(const CheckReport *report, const Diagnosis *diagnosis, Defect defect,
                           const Terminal *terminal) {
    const FirstDecision *first = &diagnosis->first_decisions[defect];
    Text words = {0};
    describe_first_decision(&words, report->history->names, defect, first);
    terminal_print(terminal, RED, "\n%s", DEFECT_INFO[defect].name);
    terminal_print(terminal, PLAIN, ": %s\n   first    %s  %s\n", DEFECT_INFO[defect].effect,
                   time_readable(first->time).text, text_string(&words));
    vec_free(&words);
    evidence_text(report, first->ref, 12, terminal);
    terminal_print(terminal, PLAIN, "   fix      %s\n", DEFECT_INFO[defect].fix);
    return print_findings(report, diagnosis, DEFECT_BIT(defect), "removes", terminal);
}

static void print_counts(const Diagnosis *diagnosis, const Terminal *terminal) {
    terminal_print(terminal, PLAIN,
                   "%" PRIu64 " recorded decision%s: the corrected allocator reproduces %" PRIu64,
                   diagnosis->decisions, plural(diagnosis->decisions),
                   diagnosis->reproduced_by_correct);
    if (diagnosis->defects)
        terminal_print(terminal, PLAIN, ", and %" PRIu64 " with these defects enabled",
                       diagnosis->reproduced);
    if (diagnosis->compared < diagnosis->decisions)
        terminal_print(terminal, PLAIN, "; %" PRIu64 " could not be compared",
                       diagnosis->decisions - diagnosis->compared);
    terminal_print(terminal, PLAIN, "\n");
    if (policy_note(diagnosis))
        terminal_print(terminal, YELLOW, "%s\n", policy_note(diagnosis));
}

/* What the checks know of them: the first explanation of each cause. */
static void print_other_causes(const CheckReport *report, const Diagnosis *diagnosis,
                               const Terminal *terminal) {
    Map shown = {0};
    for (size_t i = 0, count = 0;
         i < diagnosis->causes.count && (count < LISTED_IDS || report->all); i++) {
        const Finding *finding = &report->checked->findings.items[i];
        if (diagnosis->causes.items[i] || !finding->explanation ||
            (*map_slot(&shown, map_key(finding->check, finding->cause)))++)
            continue;
        terminal_print(terminal, PLAIN, "   %-9s#%zu: %s\n", count++ ? "" : "cause", i + 1,
                       finding->explanation);
    }
    map_free(&shown);
}

static size_t print_unexplained(const CheckReport *report, const Diagnosis *diagnosis,
                                const Terminal *terminal) {
    size_t first = 0;
    while (first < diagnosis->causes.count && diagnosis->causes.items[first])
        first++;
    if (first == diagnosis->causes.count)
        return 0;
    terminal_print(terminal, YELLOW, "\nno known defect of an allocator explains these\n");
    print_findings(report, diagnosis, 0, "findings", terminal);
    print_other_causes(report, diagnosis, terminal);
    Text hints = {0};
    text_add_defects(&hints, diagnosis->hints, " or ");
    if (hints.count)
        terminal_print(terminal, PLAIN,
                       "   some look like %s, but they are too few, or other decisions speak "
                       "against it\n",
                       text_string(&hints));
    vec_free(&hints);
    return first + 1;
}

void diagnose_text(const CheckReport *report, const Diagnosis *diagnosis,
                   const Terminal *terminal) {
    print_counts(diagnosis, terminal);
    size_t example = 0;
    for (int defect = 0; defect < DEFECT_COUNT; defect++)
        if (diagnosis->defects & DEFECT_BIT(defect)) {
            size_t first = print_defect(report, diagnosis, defect, terminal);
            example = example ? example : first;
        }
    size_t unexplained = print_unexplained(report, diagnosis, terminal);
    Text names = {0};
    text_add_defects(&names, diagnosis->defects, ", ");
    terminal_print(terminal, BOLD, "\ndefects: %s",
                   names.count ? text_string(&names) : "none named");
    terminal_print(terminal, PLAIN, "%s\n",
                   diagnosis->causes.count ? "" : " (there is no finding to explain)");
    vec_free(&names);
    if (report->inputs && (example || unexplained))
        terminal_print(terminal, PLAIN, "next: leasetrace shrink --finding %zu -o case %s\n",
                       example ? example : unexplained, report->inputs);
}

static void write_ids(JsonWriter *json, const char *key, const Diagnosis *diagnosis,
                      DefectSet defect) {
    jw_array(json, key);
    for (size_t i = 0; i < diagnosis->causes.count; i++)
        if (is_caused(diagnosis, i, defect))
            jw_int(json, NULL, (int64_t)i + 1);
    jw_end_array(json);
}

static void write_defect(const CheckReport *report, const Diagnosis *diagnosis, Defect defect,
                         JsonWriter *json) {
    const Names *names = report->history->names;
    const FirstDecision *first = &diagnosis->first_decisions[defect];
    Text words = {0};
    describe_first_decision(&words, names, defect, first);
    jw_object(json, NULL);
    jw_string(json, "defect", DEFECT_INFO[defect].name);
    jw_string(json, "effect", DEFECT_INFO[defect].effect);
    jw_string(json, "fix", DEFECT_INFO[defect].fix);
    jw_object(json, "first_decision");
    jw_time(json, "time", first->time);
    jw_name(json, "job", names, first->party.job);
    jw_int(json, "run", first->party.run);
    jw_string(json, "message", text_string(&words));
    evidence_json(report, "evidence", &first->ref, 1, json);
    jw_end_object(json);
    write_ids(json, "removes", diagnosis, DEFECT_BIT(defect));
    jw_end_object(json);
    vec_free(&words);
}

void diagnose_json(const CheckReport *report, const Diagnosis *diagnosis, JsonWriter *json) {
    static const char *const policy_names[] = {"ours", "different", "unknown"};
    jw_defects(json, "defects", diagnosis->defects);
    jw_int(json, "decisions", (int64_t)diagnosis->decisions);
    jw_int(json, "reproduced", (int64_t)diagnosis->reproduced);
    jw_int(json, "compared", (int64_t)diagnosis->compared);
    jw_int(json, "reproduced_without_defects", (int64_t)diagnosis->reproduced_by_correct);
    jw_string(json, "policy", policy_names[diagnosis->policy_match]);
    jw_string(json, "note", policy_note(diagnosis));
    jw_array(json, "details");
    for (int defect = 0; defect < DEFECT_COUNT; defect++)
        if (diagnosis->defects & DEFECT_BIT(defect))
            write_defect(report, diagnosis, defect, json);
    jw_end_array(json);
    write_ids(json, "unexplained", diagnosis, 0);
    jw_defects(json, "hints", diagnosis->hints);
}
