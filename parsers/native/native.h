/* The native log, as text and as JSON Lines. */
#pragma once

#include "core/model/event_keys.h"
#include "parsers/input/format.h"

#include <jansson.h>

extern const Format NATIVE_TEXT, NATIVE_JSON;

/* Fills the draft from one JSON object. `time` stands in where the object has none, unless NO_TIME.
 */
bool native_event_from_json(EventDraft *draft, const json_t *object, Time time, Error *error);

/* Counts the current line as malformed. If it names a job, findings on that job become suspected,
 * since the lost line may be the one that clears it. */
void native_line_lost(Reading *reading, Slice job, const char *cause);
/* The same for a further job that a lost line names. */
void native_doubt_job(Reading *reading, Name job);
/* A lost line named these GPUs, if any, so what follows from their state is only suspected. */
void native_doubt_gpus(Reading *reading, Slice gpus);
