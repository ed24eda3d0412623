/* The library's two objects both take events in and hand records out, through an Intake. */
#pragma once

#include "core/api/leasetrace.h"
#include "core/model/event_keys.h"
#include "core/model/policy.h"

struct leasetrace_record {
    Text pairs; /* key, NUL, value, NUL, and so on */
};

/* An empty or NULL value leaves the key out. */
void record_put(leasetrace_record *record, const char *key, const char *value);

typedef struct Intake {
    Names names;
    Arena arena;
    Policy policy;
    Time now; /* NO_TIME before the first event */
    Error error;
    leasetrace_record record; /* the latest that was handed out */
} Intake;

void intake_init(Intake *intake);
void intake_free(Intake *intake);
bool intake_set_policy(Intake *intake, const char *yaml);
bool intake_advance(Intake *intake, Time time);
/* `kinds` are the KIND_BITs of the events that are welcome. */
bool intake_read(Intake *intake, Time time, const char *name, const char *const *keys,
                 uint32_t kinds, Event *event);
/* It empties the record and returns it. */
leasetrace_record *intake_record(Intake *intake);
