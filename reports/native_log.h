/* Writes events as a native log in its text form. */
#pragma once

#include "core/base/text.h"
#include "core/model/event.h"

#include <stdio.h>

/* Set `file` and `names`; native_log_end writes what is left and frees the buffer. */
typedef struct NativeLog {
    FILE *file;
    const Names *names;
    Text buffer;
} NativeLog;

EventSink native_log_sink(NativeLog *log);
void native_log_end(NativeLog *log);
