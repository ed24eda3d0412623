/* Reads logs by format files. This parser lists no formats: the catalog supplies them. */
#include "parsers/parser.h"
#include "parsers/custom/translator.h"
#include "parsers/native/native.h"

#include <ctype.h>

enum { MOST_JOBS_DOUBTED = 8 };

#define ON(kind) KIND_BIT(EVENT_##kind)

/* The first unreadable line that has some word. */
typedef struct UnreadableWord {
    Time time;
    Ref ref;
} UnreadableWord;

typedef struct CustomFacts {
    Names *names;
    NameTable jobs;         /* This has 1 for each that an event has named. */
    uint32_t kinds;         /* These are of the events that the formats in use have rules for. */
    Names unreadable_words; /* One may be a job of an earlier series. */
    VEC(UnreadableWord) unreadable_at; /* These are indexed by word. */
    Events doubts;                     /* The join makes these notes of such words. */
} CustomFacts;

static bool is_id_character(char c) {
    return isalnum((uint8_t)c) || c == '-' || c == '_' || c == '.';
}

static void keep_unreadable_word(CustomFacts *state, const Reading *reading, Slice word) {
    if (!reading->series->is_only &&
        names_add(&state->unreadable_words, word) > state->unreadable_at.count)
        vec_push(&state->unreadable_at, (UnreadableWord){reading->last_stamp.time, reading->ref});
}

static bool take_known_job(CustomFacts *state, const Reading *reading, Slice *cursor, Name *job) {
    while (cursor->length) {
        Slice word = {cursor->data, 0};
        while (word.length < cursor->length && is_id_character(word.data[word.length]))
            word.length++;
        *cursor = slice_from(*cursor, word.length + 1);
        word.length -= slice_ends(word, ".");
        *job = names_find(state->names, word);
        if (*job && name_table_get(&state->jobs, *job))
            return true;
        keep_unreadable_word(state, reading, word);
    }
    return false;
}

/* Any job that the line names may have ended or been leased on it. */
static void doubt_named_jobs(CustomFacts *state, Reading *reading, Slice line, int most) {
    Name job;
    for (int i = 0; i < most && take_known_job(state, reading, &line, &job); i++)
        native_doubt_job(reading, job);
}

static void report_unreadable(CustomFacts *state, Translator *translator, Slice line,
                              const char *cause) {
    Reading *reading = translator->reading;
    Civil civil;
    Name job = NO_NAME;
    translator_take_stamp(translator, &line, &civil);
    bool named = take_known_job(state, reading, &line, &job);
    native_line_lost(reading, names_slice(state->names, named ? job : NO_NAME), cause);
    doubt_named_jobs(state, reading, line, MOST_JOBS_DOUBTED - 1);
}

static void log_events(CustomFacts *state, Translator *translator) {
    for (Event *event = translator->events; event < translator->events + translator->event_count;
         event++) {
        event->ref = translator->reading->ref;
        name_table_set(&state->jobs, event->job, 1);
        series_log(translator->reading->series, event);
    }
}

bool format_file_read(void *context, Reading *reading) {
    CustomFacts *state = context;
    History *own = &reading->series->own;
    FormatFile *file = (FormatFile *)reading->format;
    /* The history outlives the compiled file. */
    reading->source->format = history_printf(own, "%s", file->format.name);
    reading->source->format_text = file->built_in ? NULL : history_printf(own, "%s", file->text);
    if (*file->zone.name)
        reading_default_zone(reading, file->zone.name);
    state->kinds |= file->kinds;
    Error unmatched;
    error_set(&unmatched,
              "no rule of the format '%s' matches; `leasetrace formats test` lists such lines",
              file->format.name);
    Translator *translator = translator_create(file, reading);
    bool understood = false;
    for (Slice line; reading_line(reading, &line);) {
        line = slice_trim(line);
        if (!line.length)
            continue;
        LineOutcome outcome = translator_read(translator, line);
        understood = understood || outcome == LINE_CAUGHT || outcome == LINE_IGNORED;
        if (outcome == LINE_CAUGHT)
            log_events(state, translator);
        else if (outcome == LINE_CONTINUED && translator->rule) /* It may have lost its stamp. */
            doubt_named_jobs(state, reading, line, MOST_JOBS_DOUBTED);
        else if (outcome == LINE_UNMATCHED || outcome == LINE_UNREADABLE)
            report_unreadable(state, translator, line,
                              outcome == LINE_UNREADABLE ? translator->cause.message
                                                         : unmatched.message);
    }
    translator_destroy(translator);
    return understood || reading_refuse(reading,
                                        "the format '%s' can read none of its lines\n  see why "
                                        "with: leasetrace formats test %s %s",
                                        file->format.name, file->path, reading->source->path);
}

static void *create(Names *names, Series *series) {
    CustomFacts *state = xcalloc(1, sizeof *state);
    state->names = names;
    return state;
}

static void join(void *all_facts, void *facts, const Import *import) {
    CustomFacts *all = all_facts, *part = facts;
    all->kinds |= part->kinds;
    for (Name word = 1; word <= part->unreadable_at.count; word++) {
        UnreadableWord first = part->unreadable_at.items[word - 1];
        Name job = names_find(all->names, names_slice(&part->unreadable_words, word));
        import_time(import, &first.time, first.ref);
        if (job && name_table_get(&all->jobs, job))
            vec_push(&all->doubts, (Event){.time = first.time,
                                           .kind = EVENT_NOTE,
                                           .flags = EVENT_DOUBT,
                                           .ref = first.ref,
                                           .job = job});
    }
    for (Name own = 1; own < part->jobs.count; own++) {
        Name job = own;
        if (!part->jobs.items[own])
            continue;
        import_name(import, &job);
        name_table_set(&all->jobs, job, 1);
    }
}

/* Half-written format files must not accuse anyone. */
static void reconcile(void *context, Reconciler *reconciler) {
    VEC_EACH (doubt, &((CustomFacts *)context)->doubts)
        emit_note(reconciler, *doubt, "all", NULL, "a line about this job could not be read");
    uint32_t kinds = ((CustomFacts *)context)->kinds;
    if (kinds & ON(ASSIGN) && !(kinds & ON(END)))
        emit_coverage(reconciler, "all", "partial", true,
                      "the format file has no rule for `end`, so no job ever finishes; add one");
    if (kinds & ON(LEASE) && !(kinds & ON(RELEASE)))
        emit_coverage(reconciler, "leaked-lease", "partial", true,
                      "the format file has no rule for `release`; add one");
}

static void destroy(void *context) {
    CustomFacts *state = context;
    vec_free(&state->jobs);
    names_free(&state->unreadable_words);
    vec_free(&state->unreadable_at);
    vec_free(&state->doubts);
    free(state);
}

const Parser parser_custom = {
    (const Format *const[]){NULL}, create, join, NULL, reconcile, destroy};
