#include "reports/native_log.h"

#include "core/model/event_keys.h"

enum { FLUSH_AT = 1 << 16 };

static void flush(NativeLog *log) {
    if (log->buffer.count)
        fwrite(log->buffer.items, 1, log->buffer.count, log->file);
    log->buffer.count = 0;
}

static void write_event(void *context, const Event *event) {
    NativeLog *log = context;
    event_write_text(&log->buffer, log->names, event);
    text_add_char(&log->buffer, '\n');
    if (log->buffer.count >= FLUSH_AT)
        flush(log);
}

EventSink native_log_begin(NativeLog *log, FILE *file, const History *history, bool anonymize) {
    *log = (NativeLog){file, history->names, anonymize ? anonymizer_create(history) : NULL};
    return anonymizer_sink(log->anonymizer, (EventSink){write_event, log});
}

void native_log_end(NativeLog *log) {
    flush(log);
    vec_free(&log->buffer);
    anonymizer_destroy(log->anonymizer);
}
