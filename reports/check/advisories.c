/* Advisories and impact, as text and as JSON. */
#include "case/advisories.h"
#include "case/impact.h"
#include "reports/check/report.h"

#include <inttypes.h>

enum { NAMES_SHOWN = 6, LINES_SHOWN = 2 };

void advisories_want(const CheckReport *report, Quotes *quotes) {
    Advisories advisories = advisories_of(report->history->names, report->checked);
    VEC_EACH (advisory, &advisories)
        for (size_t i = 0; i < advisory->evidence_count; i++)
            quotes_want(quotes, advisory->evidence[i]);
    advisories_free(&advisories);
}

static void print_names(const CheckReport *report, const char *noun, const NameSet *set,
                        const Terminal *terminal) {
    if (!set->count)
        return;
    size_t shown = report->all ? set->count : MIN(set->count, NAMES_SHOWN);
    terminal_print(terminal, PLAIN, "   %s%s:", noun, plural(set->count));
    for (size_t i = 0; i < shown; i++)
        terminal_print(terminal, PLAIN, "%s %s", i ? "," : "",
                       names_text(report->history->names, set->items[i]));
    if (shown < set->count)
        terminal_print(terminal, PLAIN, " and %zu more", set->count - shown);
    terminal_print(terminal, PLAIN, "\n");
}

static void print_advisory(const CheckReport *report, const Advisory *advisory,
                           const Terminal *terminal) {
    terminal_print(terminal, YELLOW, "\nadvisory %s",
                   names_text(report->history->names, advisory->kind));
    if (advisory->start != NO_TIME && advisory->count > 1)
        terminal_print(terminal, PLAIN, "  %" PRIu64 " times, from %s to %s", advisory->count,
                       time_readable(advisory->start).text, time_readable(advisory->end).text);
    else if (advisory->start != NO_TIME)
        terminal_print(terminal, PLAIN, "  %s", time_readable(advisory->start).text);
    terminal_print(terminal, PLAIN, "\n   %s\n", advisory->message);
    print_names(report, "node", &advisory->nodes, terminal);
    print_names(report, "job", &advisory->jobs, terminal);
    print_names(report, "user", &advisory->users, terminal);
    for (size_t i = 0; i < advisory->evidence_count && (report->all || i < LINES_SHOWN); i++)
        evidence_text(report, advisory->evidence[i], 5, terminal);
}

void advisories_text(const CheckReport *report, const Terminal *terminal) {
    Advisories advisories = advisories_of(report->history->names, report->checked);
    VEC_EACH (advisory, &advisories)
        print_advisory(report, advisory, terminal);
    advisories_free(&advisories);
}

void advisories_json(const CheckReport *report, JsonWriter *json) {
    const Names *names = report->history->names;
    Advisories advisories = advisories_of(names, report->checked);
    jw_array(json, "advisories");
    VEC_EACH (advisory, &advisories) {
        jw_object(json, NULL);
        jw_name(json, "kind", names, advisory->kind);
        jw_int(json, "count", (int64_t)advisory->count);
        jw_names(json, "nodes", names, advisory->nodes.items, advisory->nodes.count);
        jw_names(json, "jobs", names, advisory->jobs.items, advisory->jobs.count);
        jw_names(json, "users", names, advisory->users.items, advisory->users.count);
        jw_time(json, "start", advisory->start);
        jw_time(json, "end", advisory->end);
        jw_string(json, "message", advisory->message);
        evidence_json(report, "evidence", advisory->evidence, advisory->evidence_count, json);
        jw_end_object(json);
    }
    jw_end_array(json);
    advisories_free(&advisories);
}

void finding_impact_text(const Names *names, const Finding *finding, const Terminal *terminal) {
    Text line = {0};
    for (size_t i = 0; i < finding->party_count; i++)
        if (party_brings_user(finding, i))
            text_printf(&line, "%s%s", line.count ? ", " : "",
                        names_text(names, finding->parties[i].user));
    if (finding->gpu_hours > 0)
        text_printf(&line, "%s%s GPU hours spoiled", line.count ? "; " : "",
                    hours_readable(finding->gpu_hours).text);
    if (line.count)
        terminal_print(terminal, PLAIN, "   impact: %s\n", text_string(&line));
    vec_free(&line);
}

void impact_text(const CheckReport *report, const Terminal *terminal) {
    Impact impact = impact_of(report->checked);
    size_t count = impact.users.count, shown = report->all ? count : MIN(count, NAMES_SHOWN);
    Text line = {0};
    if (impact.gpu_hours > 0)
        text_printf(&line, "%s%s GPU hours spoiled%s", impact.unmeasured ? "at least " : "",
                    hours_readable(impact.gpu_hours).text, count ? "; " : "");
    if (count)
        text_printf(&line, "%zu user%s hit:", count, plural(count));
    for (size_t i = 0; i < shown; i++)
        text_printf(&line, "%s %s", i ? "," : "",
                    names_text(report->history->names, impact.users.items[i].user));
    if (shown < count)
        text_printf(&line, " and %zu more", count - shown);
    if (line.count)
        terminal_print(terminal, PLAIN, "impact: %s\n", text_string(&line));
    vec_free(&line);
    impact_release(&impact);
}

void impact_json(const CheckReport *report, JsonWriter *json) {
    Impact impact = impact_of(report->checked);
    jw_object(json, "impact");
    jw_double(json, "gpu_hours", hours_rounded(impact.gpu_hours));
    jw_int(json, "unmeasured", (int64_t)impact.unmeasured);
    jw_array(json, "users");
    VEC_EACH (user, &impact.users) {
        jw_object(json, NULL);
        jw_name(json, "user", report->history->names, user->user);
        jw_int(json, "findings", (int64_t)user->findings);
        jw_double(json, "gpu_hours", hours_rounded(user->gpu_hours));
        jw_end_object(json);
    }
    jw_end_array(json);
    jw_end_object(json);
    impact_release(&impact);
}
