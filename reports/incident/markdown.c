/* The incident as the draft of a post-mortem. */

#include "analysis/incident/focus.h"
#include "reports/escape.h"
#include "reports/explain/report.h"
#include "reports/incident/report.h"

#include <inttypes.h>

enum { KINDS_IN_FULL = 10, ROWS_A_KIND = 5, MOST_MARKS = 12, QUOTE_WIDTH = 300 };

typedef struct Draft {
    const Incident *incident;
    const Names *names;
    Text out;
    Text words; /* plain text on its way into `out` */
} Draft;

static void flush_words(Draft *draft) {
    text_add_markdown(&draft->out, text_slice(&draft->words));
    draft->words.count = 0;
}

PRINTF_LIKE(2) static void say(Draft *draft, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&draft->words, format, arguments);
    va_end(arguments);
    flush_words(draft);
}

static void markup(Draft *draft, const char *text) {
    text_add_string(&draft->out, text);
}

static size_t kinds_shown(const Incident *incident) {
    return MIN(incident->groups.count, KINDS_IN_FULL);
}

static void write_summary(Draft *draft) {
    const CheckResult *checked = draft->incident->checked;
    markup(draft, "# ");
    incident_headline(&draft->words, draft->incident);
    flush_words(draft);
    text_printf(&draft->out, "\n\n**Verdict: %s.** %" PRIu64 " job%s on %" PRIu64 " GPU%s",
                verdict_name(checked->verdict), checked->totals.jobs, plural(checked->totals.jobs),
                checked->gpus, plural(checked->gpus));
    if (checked->first_time != NO_TIME)
        say(draft, ", from %s to %s", time_readable(checked->first_time).text,
            time_readable(checked->last_time).text);
    if (draft->incident->options.anonymized)
        markup(draft, ". Users, hosts, job names and paths are replaced by pseudonyms");
    markup(draft, ".\n\n## What happened\n\n");
    Text story = {0};
    incident_story(&story, draft->incident);
    for (Slice rest = text_slice(&story), line; slice_take_field(&rest, '\n', &line);) {
        text_add_markdown(&draft->out, line);
        markup(draft, "\n");
    }
    vec_free(&story);
}

typedef struct Moment {
    Time time;
    size_t order;
    const Finding *finding; /* or else */
    const TimelineMark *mark;
} Moment;

static int compare_moments(const void *left, const void *right) {
    const Moment *a = left, *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->order, b->order);
}

static void write_moment(Draft *draft, const Moment *moment) {
    const Finding *finding = moment->finding;
    text_printf(&draft->out, "| %.19s | ", time_readable(moment->time).text);
    if (finding) {
        text_printf(&draft->out, "**%s** (%s) | ", check_name(finding->check),
                    finding_confidence(finding));
        text_add_place(&draft->words, draft->names, finding->node, finding->gpu);
        say(draft, "%s%s", draft->words.count ? ": " : "", finding->message);
    } else {
        text_printf(&draft->out, "%s | ", mark_kind_name(moment->mark->kind));
        mark_describe(&draft->words, draft->names, moment->mark);
        flush_words(draft);
    }
    markup(draft, " |\n");
}

static void write_sequence(Draft *draft) {
    const Incident *incident = draft->incident;
    VEC(Moment) moments = {0};
    Focus focus = focus_create(incident);
    TimelineMarks marks = marks_fold(&incident->marks);
    Bitset kept = focus_marks(&focus, &marks, MOST_MARKS);
    BITSET_EACH (i, &kept)
        vec_push(&moments,
                 (Moment){marks.items[i].event->time, moments.count, NULL, &marks.items[i]});
    for (size_t kind = 0; kind < kinds_shown(incident); kind++) {
        const FindingGroup *group = &incident->groups.items[kind];
        for (size_t i = 0; i < MIN(group->findings.count, ROWS_A_KIND); i++)
            vec_push(&moments, (Moment){group->findings.items[i]->start, moments.count,
                                        group->findings.items[i]});
    }
    vec_sort(&moments, compare_moments);
    markup(draft, moments.count ? "\n| Time (UTC) | What | Detail |\n|---|---|---|\n" : "");
    VEC_EACH (moment, &moments)
        write_moment(draft, moment);
    size_t all = marks.count + incident->checked->findings.count;
    if (moments.count < all)
        text_printf(&draft->out, "\nThese are %zu of %zu findings and events.\n", moments.count,
                    all);
    vec_free(&moments);
    vec_free(&kept);
    vec_free(&marks);
    vec_free(&focus);
}

/* Indented, not fenced: no text can close an indented block. */
static void code_line(Draft *draft) {
    markup(draft, "    ");
    text_add_printable(&draft->out, text_slice(&draft->words));
    markup(draft, "\n");
    draft->words.count = 0;
}

static void write_quote(Draft *draft, Ref ref) {
    const Incident *incident = draft->incident;
    text_printf(&draft->words, "%s:%u  ", incident->history->sources.items[ref.source - 1].path,
                ref.line);
    text_add_excerpt(&draft->words, quotes_text(&incident->quotes, ref), QUOTE_WIDTH);
    code_line(draft);
}

static int compare_lines(const void *left, const void *right) {
    return compare_refs(*(const Ref *)left, *(const Ref *)right);
}

/* The lines are easier to follow in the order of the log. */
static void write_quotes(Draft *draft, const Finding *finding) {
    VEC(Ref) refs = {0};
    for (size_t i = 0; i < finding->evidence_count; i++)
        vec_push(&refs, finding->evidence[i]);
    vec_sort(&refs, compare_lines);
    VEC_EACH (ref, &refs)
        write_quote(draft, *ref);
    vec_free(&refs);
}

static void write_decision(Draft *draft, const Decision *decision) {
    if (!decision)
        return;
    text_printf(&draft->out, "\nThe decision: ");
    describe_decision(&draft->words, draft->names, decision, NO_NAME);
    text_add_string(&draft->words, "; ");
    describe_agreement(&draft->words, draft->names, decision);
    flush_words(draft);
    markup(draft, ".\n");
}

static void write_evidence(Draft *draft) {
    const Incident *incident = draft->incident;
    markup(draft, "\n## Evidence\n");
    markup(draft, incident->groups.count ? "" : "\nThere is no finding to cite lines for.\n");
    for (size_t kind = 0; kind < kinds_shown(incident); kind++) {
        const Finding *first = incident->groups.items[kind].findings.items[0];
        text_printf(&draft->out, "\n### Finding %zu: %s (%s)\n\n",
                    finding_id(incident->checked, first), check_name(first->check),
                    finding_confidence(first));
        say(draft, "At %s: %s.", time_readable(first->start).text, first->message);
        if (incident->group_sizes.items[kind] > 1)
            say(draft, " It is the first of %zu with this cause.",
                incident->group_sizes.items[kind]);
        markup(draft, "\n\n");
        write_quotes(draft, first);
        write_decision(draft, incident_decision(incident, first));
    }
    if (kinds_shown(incident) < incident->groups.count)
        text_printf(&draft->out, "\n`leasetrace check` lists %zu further kinds of finding.\n",
                    incident->groups.count - kinds_shown(incident));
}

static void write_defects(Draft *draft, bool as_tasks) {
    for (int defect = 0; defect < DEFECT_COUNT; defect++)
        if (draft->incident->diagnosis.defects & DEFECT_BIT(defect))
            text_printf(&draft->out, "- %s**%s** (a defect of the allocator): %s.\n",
                        as_tasks ? "[ ] " : "", DEFECT_INFO[defect].name,
                        as_tasks ? DEFECT_INFO[defect].fix : DEFECT_INFO[defect].effect);
}

static void write_cause(Draft *draft) {
    const Incident *incident = draft->incident;
    markup(draft, "\n## Root cause\n\n");
    markup(draft, incident->groups.count ? "" : "No fault was found.\n");
    write_defects(draft, false);
    for (size_t kind = 0; kind < kinds_shown(incident); kind++) {
        const Finding *first = incident->groups.items[kind].findings.items[0];
        text_printf(&draft->out, "- **%s** (finding %zu", check_name(first->check),
                    finding_id(incident->checked, first));
        say(draft, "%s%s): ", first->cause ? ", " : "", names_text(draft->names, first->cause));
        const char *fallback = first->cause ? first->message : "the logs do not show the cause";
        say(draft, "%s.", first->explanation ? first->explanation : fallback);
        markup(draft, "\n");
    }
}

static bool has_same_owner(const Fix *a, const Fix *b) {
    return strcmp(or_dash(a->scheduler), or_dash(b->scheduler)) == 0;
}

/* `said` has the tasks so far, since several causes may share a remedy. */
static void write_task(Draft *draft, const Finding *finding, const Fix *fix, Names *said) {
    if (names_find(said, fix->action))
        return;
    names_add(said, fix->action);
    text_printf(&draft->out, "- [ ] **%s** (finding %zu): ", check_name(finding->check),
                finding_id(draft->incident->checked, finding));
    fix_describe_action(&draft->words, fix, finding->proven);
    flush_words(draft);
    markup(draft, "\n");
}

static void write_tasks(Draft *draft, const Fix *fixes, const Fix *owner) {
    const FindingGroups *groups = &draft->incident->groups;
    markup(draft, "For ");
    fix_describe_owner(&draft->out, owner);
    markup(draft, ":\n\n");
    if (!owner->scheduler)
        write_defects(draft, true);
    Names said = {0};
    for (size_t kind = 0; kind < groups->count; kind++)
        if (has_same_owner(&fixes[kind], owner))
            write_task(draft, groups->items[kind].findings.items[0], &fixes[kind], &said);
    names_free(&said);
    markup(draft, "\n");
}

static void write_fix(Draft *draft) {
    VEC(Fix) fixes = {0};
    VEC_EACH (group, &draft->incident->groups)
        vec_push(&fixes, incident_fix(draft->incident, group->findings.items[0]));
    markup(draft, "\n## Fix\n\n");
    VEC_EACH (fix, &fixes) {
        const Fix *first = fixes.items;
        while (!has_same_owner(first, fix))
            first++;
        if (first == fix)
            write_tasks(draft, fixes.items, fix);
    }
    markup(draft,
           fixes.count ? "_Give each task an owner and a date._\n" : "These logs call for none.\n");
    vec_free(&fixes);
}

static void count_row(Draft *draft, const char *title, uint64_t recorded, uint64_t replayed) {
    text_printf(&draft->out, "| %s | %" PRIu64 " | %" PRIu64 " |\n", title, recorded, replayed);
}

static void write_replay(Draft *draft) {
    const Incident *incident = draft->incident;
    const Replay *replay = &incident->replay;
    say(draft, "The recorded jobs, replayed through %s: ",
        incident->options.allocator ? incident->options.allocator : "the corrected allocator");
    ReplayOutcome outcome = incident_replay_outcome(incident);
    text_printf(&draft->out, "**%s**", outcome.word);
    say(draft, " (%s).", outcome.why);
    markup(draft, "\n\n| | Recorded | Replayed |\n|---|---:|---:|\n");
    CheckComparison outcomes[CHECK_COUNT];
    replay_compare(replay, incident->checked, outcomes);
    for (int check = 0; check < CHECK_COUNT; check++)
        if (CHECK_INFO[check].not_replayable && outcomes[check].recorded)
            text_printf(&draft->out, "| %s | %" PRIu64 " | not replayed |\n", check_name(check),
                        outcomes[check].recorded);
        else if (outcomes[check].recorded || outcomes[check].replayed)
            count_row(draft, check_name(check), outcomes[check].recorded, outcomes[check].replayed);
    count_row(draft, "jobs finished", replay->finished + replay->unfinished.count,
              replay->finished);
    count_row(draft, "preemptions", incident->checked->totals.preemptions,
              replay->checked.totals.preemptions);
    ReplayReport report = incident_replay_report(incident);
    const char *caveat = replay_caveat(&report);
    text_printf(&draft->out, "\n%s%s", caveat ? caveat : "", caveat ? "\n\n" : "");
}

/* `words` has the command and its own options. */
static void write_command(Draft *draft) {
    text_printf(&draft->words, " %s", draft->incident->options.inputs);
    code_line(draft);
}

static void write_validation(Draft *draft) {
    const Incident *incident = draft->incident;
    const Finding *worst = incident_worst(incident);
    markup(draft, "\n## Validation\n\n");
    if (incident->has_replay)
        write_replay(draft);
    markup(draft, "To repeat this, and to keep it as a regression test");
    markup(draft, incident->options.anonymized ? ", with the original logs in place of LOGS:\n\n"
                                               : ":\n\n");
    text_add_string(&draft->words, "leasetrace check");
    write_command(draft);
    if (incident->has_replay) {
        text_add_string(&draft->words, "leasetrace replay");
        if (incident->options.allocator) {
            text_add_string(&draft->words, " --allocator ");
            text_add_shell_word(&draft->words, incident->options.allocator);
        }
        write_command(draft);
    }
    text_add_string(&draft->words, "leasetrace corpus add -o corpus/incident");
    if (worst)
        text_printf(&draft->words, "-%.10s-%s", time_readable(worst->start).text,
                    check_name(worst->check));
    write_command(draft);
}

static void write_coverage(Draft *draft) {
    markup(draft,
           "\n## What could be checked\n\n| Check | Status | What is missing |\n|---|---|---|\n");
    for (int check = 0; check < CHECK_COUNT; check++) {
        const Coverage *coverage = &draft->incident->checked->coverage[check];
        text_printf(&draft->out, "| %s | %s | ", check_name(check),
                    coverage_name(coverage->status));
        say(draft, "%s", coverage->reason ? coverage->reason : "");
        markup(draft, " |\n");
    }
}

void incident_markdown(const Incident *incident, FILE *file) {
    Draft draft = {incident, incident->names};
    write_summary(&draft);
    write_sequence(&draft);
    write_evidence(&draft);
    write_cause(&draft);
    write_fix(&draft);
    write_validation(&draft);
    write_coverage(&draft);
    fwrite(draft.out.items, 1, draft.out.count, file);
    vec_free(&draft.out);
    vec_free(&draft.words);
}
