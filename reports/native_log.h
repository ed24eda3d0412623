/* Writes events as a native log in its text form. */
#pragma once

#include "core/base/text.h"
#include "reports/anonymize/anonymizer.h"

#include <stdio.h>

typedef struct NativeLog {
    FILE *file;
    const Names *names;
    Anonymizer *anonymizer; /* NULL if the names stay */
    Text buffer;
} NativeLog;

/* The events must use the history's names. To `anonymize` them, the history must have all its
 * events. */
EventSink native_log_begin(NativeLog *log, FILE *file, const History *history, bool anonymize);

void native_log_end(NativeLog *log);
