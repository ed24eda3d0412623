/* Why qstat says that a job waits: its state, its dependencies and the scheduler's comment. */
#include "parsers/pbs/pbs.h"

/* The first that is part of the comment counts. */
static const Phrase CAUSES[] = {
    {"Queue not started", "partition-down"},
    {"Queue not an execution queue", "partition-down"},
    {"Can Never Run", "no-such-gpu"},
    {"top job", "backfill"},
    {"starving job", "backfill"},
    {"strict ordering", "backfill"},
    {"reservation", "reservation"},
    {"dedicated time", "reservation"},
    {" limit", "quota"},
};

static const char *cause_of(const Record *record) {
    Slice state = record->values[ATTR_STATE];
    if (slice_is(state, "W"))
        return "begin-time";
    if (slice_is(state, "H"))
        return slice_contains(record->values[ATTR_DEPEND], "after") ? "dependency" : "hold";
    for (const Phrase *cause = CAUSES; cause < CAUSES + COUNT_OF(CAUSES); cause++)
        if (slice_contains(record->values[ATTR_COMMENT], cause->key))
            return cause->text;
    return NULL;
}

static Name sentence(Names *names, const Record *record, const char *cause) {
    Slice comment = record->values[ATTR_COMMENT], depend = record->values[ATTR_DEPEND];
    if (strcmp(cause, "dependency") == 0)
        return names_printf(names, "it depends on another job (%.*s)", SLICE_ARG(depend));
    if (strcmp(cause, "begin-time") == 0)
        return names_add_string(names, "its Execution_Time had not come");
    if (strcmp(cause, "hold") == 0)
        return names_add_string(names, "it was held");
    return names_add(names, comment);
}

/* A hold is a change to the job, so it is no later than its mtime. */
static Stamp time_of_reason(Listing *listing, const Record *record, bool is_first) {
    Stamp modified = pbs_time(listing->reading, record, ATTR_MODIFIED);
    if (is_dated(modified) && (is_first || !is_dated(listing->poll)))
        return modified;
    return listing->poll;
}

void listing_add_reason(Listing *listing, const Record *record, bool is_waiting) {
    Pbs *pbs = listing->pbs;
    const char *cause = is_waiting ? cause_of(record) : NULL;
    Name cause_name = cause ? names_add_string(pbs->names, cause) : NO_NAME;
    Name before = name_table_get(&listing->cause_of_job, record->job);
    if (cause_name == before)
        return;
    name_table_set(&listing->cause_of_job, record->job, cause_name);
    Stamp at = time_of_reason(listing, record, !before);
    if (!is_waiting || !is_dated(at))
        return;
    bool is_from_comment = cause && slice_is(record->values[ATTR_STATE], "Q");
    Ref ref = record->refs[is_from_comment ? ATTR_COMMENT : ATTR_STATE];
    Event note = run_event(EVENT_NOTE, record->job, 0, (Moment){at.time, .ref = ref});
    Detail *detail = event_new_detail(&note, &pbs->series->own.arena);
    detail->reason = names_add(pbs->names, record->values[ATTR_STATE]);
    detail->cause = cause_name;
    detail->text = cause ? sentence(pbs->names, record, cause) : NO_NAME;
    batch_add_event(pbs->batch, &note);
}
