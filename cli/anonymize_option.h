/* The option of the commands whose output may go into a public bug report. */
#pragma once

#include "cli/session.h"
#include "reports/anonymize/anonymizer.h"

#define OPTION_ANONYMIZE                                                                           \
    { "anonymize", NULL, "replace users, hosts, job names and paths in what is written" }

/* NULL unless the option was given. The session must have all of its events. */
static inline Anonymizer *anonymizer_if_asked(const Session *session,
                                              const Invocation *invocation) {
    return option_value(invocation, "anonymize") ? anonymizer_create(&session->history) : NULL;
}
