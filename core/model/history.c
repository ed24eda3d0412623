#include "core/model/history.h"

#include "core/base/text.h"

static const char *keep_formatted(History *history, const char *format, va_list arguments) {
    Text text = {0};
    text_vprintf(&text, format, arguments);
    const char *kept = arena_string(&history->arena, text.items, text.count);
    vec_free(&text);
    return kept;
}

const char *history_printf(History *history, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *kept = keep_formatted(history, format, arguments);
    va_end(arguments);
    return kept;
}

void history_warn(History *history, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *kept = keep_formatted(history, format, arguments);
    va_end(arguments);
    vec_push(&history->warnings, kept);
}

static void append(void *history, const Event *event) {
    vec_push(&((History *)history)->events, *event);
}

EventSink history_sink(History *history) {
    return (EventSink){append, history};
}

void history_play(const History *history, EventSink sink) {
    events_play(history->events.items, history->events.count, sink);
}

void history_free(History *history) {
    arena_free(&history->arena);
    vec_free(&history->events);
    vec_free(&history->sources);
    vec_free(&history->warnings);
}
