/* The result of `explain` as JSON. */
#include "core/model/event_keys.h"
#include "core/model/fit.h"
#include "reports/explain/report.h"
#include "reports/waits/report.h"

static void write_assignment(JsonWriter *json, const char *key, const Names *names,
                             const Assignment *assignment) {
    jw_object(json, key);
    jw_names(json, "gpus", names, assignment->gpus.items, assignment->gpus.count);
    jw_names(json, "nodes", names, assignment->nodes.items, assignment->nodes.count);
    jw_names(json, "victims", names, assignment->victims.items, assignment->victims.count);
    jw_end_object(json);
}

static void write_row(JsonWriter *json, const Names *names, const Candidate *row) {
    jw_object(json, NULL);
    jw_known(json, "rank", row->rank, 0);
    jw_name(json, "node", names, row->node);
    jw_name(json, "gpu", names, row->gpu);
    jw_name(json, "type", names, row->type);
    jw_known(json, "mem_mb", row->mem_mb, 0);
    jw_known(json, "tier", row->tier, UNRANKED);
    jw_string(json, "standing", STANDING_TERMS[row->standing].name);
    jw_int(json, "holders", row->holders);
    jw_name(json, "holder", names, row->holder);
    jw_double(json, "holder_priority", row->holder ? row->holder_priority : NAN);
    jw_time(json, "held_since", row->holder ? row->held_since : NO_TIME);
    jw_string(json, "holder_state", row->holder_state);
    jw_name(json, "leased_to", names, row->leased_to);
    jw_bool(json, "chosen", row->chosen);
    jw_bool(json, "corrected", row->expected);
    jw_end_object(json);
}

static void write_decision(const CheckReport *report, const Decision *decision, JsonWriter *json) {
    static const char *const agreements[] = {"same", "equal", "different", "would-wait", "unknown"};
    const Names *names = report->history->names;
    jw_object(json, NULL);
    jw_time(json, "time", decision->time);
    jw_name(json, "job", names, decision->job);
    jw_known(json, "run", decision->run, 0);
    jw_time(json, "started", decision->started);
    write_assignment(json, "chosen", names, &decision->recorded);
    write_assignment(json, "corrected", names, &decision->corrected);
    jw_string(json, "agreement", agreements[decision->agreement]);
    jw_string(json, "because", decision->because);
    jw_string(json, "caveat", decision->caveat);
    jw_object(json, "totals");
    for (int standing = 0; standing < STANDING_COUNT; standing++)
        if (decision->tally[standing])
            jw_int(json, STANDING_TERMS[standing].name, decision->tally[standing]);
    jw_end_object(json);
    jw_array(json, "candidates");
    VEC_EACH (row, &decision->rows)
        write_row(json, names, row);
    jw_end_array(json);
    evidence_json(report, "evidence", &decision->ref, 1, json);
    jw_end_object(json);
}

static void write_wait(const CheckReport *report, const Waits *waits, const Wait *wait,
                       JsonWriter *json) {
    const Names *names = report->history->names;
    jw_object(json, NULL);
    jw_time(json, "start", wait->start);
    jw_time(json, "end", wait->open ? NO_TIME : wait->end);
    jw_string(json, "reason", wait->reasons ? reason_name(wait->reasons->reason) : NULL);
    if (wait->reasons)
        spans_json(report, waits, wait->reasons, json);
    jw_object(json, "blocked_s");
    for (int blocker = 0; blocker < BLOCKER_COUNT; blocker++)
        if (wait->blocked[blocker])
            jw_double(json, BLOCKER_TERMS[blocker].name, (double)wait->blocked[blocker] / SECOND);
    jw_end_object(json);
    jw_int(json, "holder_count", (int64_t)wait->holder_count);
    jw_array(json, "holders");
    VEC_EACH (holder, &wait->holders) {
        jw_object(json, NULL);
        jw_name(json, "job", names, holder->party.job);
        jw_int(json, "run", holder->party.run);
        jw_double(json, "priority", holder->priority);
        jw_name(json, "place", names, holder->place);
        jw_int(json, "places", holder->places);
        jw_double(json, "overlap_s", (double)holder->overlap / SECOND);
        jw_end_object(json);
    }
    jw_end_array(json);
    jw_end_object(json);
}

static void write_event(const CheckReport *report, const Event *event, JsonWriter *json) {
    jw_object(json, NULL);
    event_write_json(json, report->history->names, event);
    evidence_json(report, "evidence", &event->ref, 1, json);
    jw_end_object(json);
}

void explain_json(const CheckReport *report, const Explanation *explanation, JsonWriter *json) {
    const Names *names = report->history->names;
    jw_name(json, "job", names, explanation->job);
    jw_array(json, "decisions");
    VEC_EACH (entry, &explanation->entries)
        if (entry->decision)
            write_decision(report, entry->decision, json);
    jw_end_array(json);
    jw_array(json, "waits");
    VEC_EACH (entry, &explanation->entries)
        if (entry->wait)
            write_wait(report, &explanation->waits, entry->wait, json);
    jw_end_array(json);
    jw_array(json, "events");
    VEC_EACH (entry, &explanation->entries)
        if (!entry->decision && !entry->wait)
            write_event(report, &entry->event, json);
    jw_end_array(json);
    jw_array(json, "findings");
    VEC_EACH (finding, &report->checked->findings)
        if (finding_names_job(finding, explanation->job))
            finding_json(report, finding, json);
    jw_end_array(json);
}
