/* This file lists the words that GPU managers commonly use. */
#include "parsers/custom/draft/event_guess.h"

#include "core/model/event_keys.h"

#include <ctype.h>

/* A word counts if it begins with one of the stems. The first row that a line has wins, so that
 * "lease released" is a release and "leased to" a lease. */
static const struct {
    EventKind kind;
    const char *stems;
} EVENT_STEMS[] = {
    {EVENT_PREEMPT, "preempt evict"},
    {EVENT_RELEASE, "releas drop freed revok"},
    {EVENT_LEASE, "lease grant renew extend"},
    {EVENT_HEALTH, "health unhealth"},
    {EVENT_SUBMIT, "submit queued enqueu"},
    {EVENT_ASSIGN, "assign plac allocat dispatch launch start scheduled"},
    {EVENT_END, "finish complet exit crash fail cancel done ended"},
    {EVENT_GPU, "discover regist detect"},
};

static const struct {
    const char *key, *labels;
} KEY_LABELS[] = {
    {"job", "job job_id jobid task"},
    {"gpu", "gpu gpu_id gpus device devices card"},
    {"node", "node host hostname"},
    {"user", "user owner"},
    {"priority", "priority prio"},
    {"type", "type model"},
    {"types", "types model gpu_type"},
    {"prefer_gpus", "prefer prefer_gpus preferred"},
    {"expires", "expires expiry until"},
    {"ttl", "ttl"},
    {"shared", "shared"},
    {"status", "status"},
    {"healthy", "healthy"},
    {"by", "by preemptor"},
};

static bool has_stem(Slice word, const char *stems) {
    for (Slice rest = slice_of(stems), stem; slice_take_word(&rest, &stem);)
        if (word.length >= stem.length && strncasecmp(word.data, stem.data, stem.length) == 0)
            return true;
    return false;
}

/* The name of a logger, as in "[leases]" or "daemon.lease:", says nothing about one line. */
static bool is_logger_name(Slice word) {
    return slice_starts(word, "[") || (slice_ends(word, ":") && slice_contains(word, "."));
}

static bool has_word_with_stem(Slice text, const char *stems) {
    for (Slice word; slice_take_word(&text, &word);)
        for (size_t i = 0; i < word.length && !is_logger_name(word); i++)
            if ((i == 0 || !isalpha((uint8_t)word.data[i - 1])) &&
                has_stem(slice_from(word, i), stems))
                return true;
    return false;
}

bool event_guess(Slice text, EventKind *kind) {
    for (size_t i = 0; i < COUNT_OF(EVENT_STEMS); i++)
        if (has_word_with_stem(text, EVENT_STEMS[i].stems)) {
            *kind = EVENT_STEMS[i].kind;
            return true;
        }
    return false;
}

bool event_guess_word(Slice word) {
    EventKind kind;
    return event_guess(word, &kind);
}

const char *event_guess_key(EventKind kind, Slice label) {
    for (size_t i = 0; i < COUNT_OF(KEY_LABELS); i++) {
        const char *key = KEY_LABELS[i].key;
        if (!event_key_find(kind, slice_of(strcmp(key, "ttl") == 0 ? "expires" : key)))
            continue;
        for (Slice rest = slice_of(KEY_LABELS[i].labels), word; slice_take_word(&rest, &word);)
            if (word.length == label.length && strncasecmp(word.data, label.data, word.length) == 0)
                return key;
    }
    return NULL;
}
