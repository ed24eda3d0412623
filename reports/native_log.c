#include "reports/native_log.h"

#include "core/model/event_keys.h"

static void write_event(void *context, const Event *event) {
    NativeLog *log = context;
    log->buffer.count = 0;
    event_write_text(&log->buffer, log->names, event);
    text_add_char(&log->buffer, '\n');
    fwrite_unlocked(log->buffer.items, 1, log->buffer.count, log->file);
}

EventSink native_log_begin(NativeLog *log, FILE *file, const History *history, bool anonymize) {
    *log = (NativeLog){file, history->names, anonymize ? anonymizer_create(history) : NULL};
    return anonymizer_sink(log->anonymizer, (EventSink){write_event, log});
}

void native_log_end(NativeLog *log) {

    vec_free(&log->buffer);
    anonymizer_destroy(log->anonymizer);
}
