/* This file turns a caller's keys into events, and builds the records that it gets back. A refused
 * event leaves the time unchanged. */
#include "core/api/intake.h"

const char *leasetrace_version(void) {
    return LEASETRACE_VERSION;
}

void record_put(leasetrace_record *record, const char *key, const char *value) {
    if (!value || !*value)
        return;
    text_add(&record->pairs, (Slice){key, strlen(key) + 1});
    text_add(&record->pairs, (Slice){value, strlen(value) + 1});
}

const char *leasetrace_record_key(const leasetrace_record *record, size_t index) {
    Slice rest = text_slice(&record->pairs), key, value;
    while (slice_take_field(&rest, '\0', &key) && slice_take_field(&rest, '\0', &value))
        if (index-- == 0)
            return key.data;
    return NULL;
}

const char *leasetrace_record_get(const leasetrace_record *record, const char *key) {
    const char *found;
    for (size_t i = 0; (found = leasetrace_record_key(record, i)); i++)
        if (strcmp(found, key) == 0)
            return found + strlen(found) + 1;
    return NULL;
}

void intake_init(Intake *intake) {
    *intake = (Intake){.policy = POLICY_DEFAULT, .now = NO_TIME};
}

void intake_free(Intake *intake) {
    names_free(&intake->names);
    arena_free(&intake->arena);
    vec_free(&intake->record.pairs);
}

bool intake_set_policy(Intake *intake, const char *yaml) {
    if (intake->now != NO_TIME)
        return FAIL(&intake->error, "the policy can be set only before the first event");
    Policy policy = POLICY_DEFAULT;
    if (!policy_parse(&policy, "policy", slice_of(yaml ? yaml : ""), &intake->error))
        return false;
    intake->policy = policy;
    return true;
}

bool intake_advance(Intake *intake, Time time) {
    if (time < 0 || time > LATEST_TIME)
        return FAIL(&intake->error, "%lld is not a time in milliseconds from 1970 to 9999",
                    (long long)time);
    if (time < intake->now)
        return FAIL(&intake->error, "time went backwards, from %s to %s",
                    time_iso(intake->now).text, time_iso(time).text);
    intake->now = time;
    return true;
}

bool intake_read(Intake *intake, Time time, const char *name, const char *const *keys,
                 uint32_t kinds, Event *event) {
    Error *error = &intake->error;
    EventKind kind;
    name = name ? name : "";
    if (!event_kind_parse(slice_of(name), &kind) || !(kinds & KIND_BIT(kind)))
        return FAIL(error, "'%s' is not an event that can be told here", name);
    EventDraft draft = {.names = &intake->names, .arena = &intake->arena};
    event_draft_begin(&draft, kind, time);
    for (; keys && keys[0]; keys += 2) {
        if (!keys[1])
            return FAIL(error, "the key '%s' has no value", keys[0]);
        const EventKey *key = event_key_find(kind, slice_of(keys[0]));
        if (key && !event_draft_set(&draft, key, slice_of(keys[1]), error))
            return false;
    }
    *event = draft.event;
    return event_draft_end(&draft, error) && intake_advance(intake, time);
}

leasetrace_record *intake_record(Intake *intake) {
    intake->record.pairs.count = 0;
    return &intake->record;
}
