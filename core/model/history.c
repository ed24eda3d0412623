/* This file keeps a history's strings and warnings, and plays its events. */
#include "core/model/history.h"

#include "core/base/text.h"

const char *history_printf(History *history, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *kept = arena_vprintf(&history->arena, format, arguments);
    va_end(arguments);
    return kept;
}

void history_warn(History *history, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *kept = arena_vprintf(&history->arena, format, arguments);
    va_end(arguments);
    vec_push(&history->warnings, kept);
}

void history_add_phrase(History *history, const char *key, const char *text) {
    if (!history_phrase(history, key))
        vec_push(&history->phrases, (Phrase){key, text});
}

const char *history_phrase(const History *history, const char *key) {
    VEC_EACH (phrase, &history->phrases)
        if (strcmp(phrase->key, key) == 0)
            return phrase->text;
    return NULL;
}

void history_play(const History *history, EventSink sink) {
    events_play(history->events.items, history->events.count, sink);
}

void history_free(History *history) {
    arena_free(&history->arena);
    vec_free(&history->events);
    vec_free(&history->sources);
    vec_free(&history->warnings);
    vec_free(&history->phrases);
}
