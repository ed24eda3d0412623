/* Teaches a scrubber every name that a history's events hold, before any text is scrubbed. */
#pragma once

#include "core/model/history.h"
#include "reports/anonymize/fields.h"
#include "reports/anonymize/scrubber.h"

/* `fields` is by kind of event. `gpus` receives the GPUs that are written without a host. */
void scrubber_learn_names(Scrubber *scrubber, const History *history, const Fields *fields,
                          Names *gpus);
