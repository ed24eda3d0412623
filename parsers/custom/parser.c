/* Reads logs by format files. The family lists no formats: the catalog supplies them. */
#include "parsers/custom/translator.h"
#include "parsers/native/native.h"

#include <ctype.h>

enum { MOST_JOBS_DOUBTED = 8 };

#define ON(kind) KIND_BIT(EVENT_##kind)

typedef struct State {
    NameTable jobs; /* 1 for each that an event has named */
    uint32_t kinds; /* of the events that the formats in use have rules for */
} State;

static bool is_id_character(char c) {
    return isalnum((uint8_t)c) || c == '-' || c == '_' || c == '.';
}

static bool take_known_job(const State *state, const Names *names, Slice *cursor, Name *job) {
    while (cursor->length) {
        Slice word = {cursor->data, 0};
        while (word.length < cursor->length && is_id_character(word.data[word.length]))
            word.length++;
        *cursor = slice_from(*cursor, word.length + 1);
        word.length -= slice_ends(word, ".");
        *job = names_find(names, word);
        if (*job && name_table_get(&state->jobs, *job))
            return true;
    }
    return false;
}

/* Any job that the line names may have ended or been leased on it. */
static void lose_line(const State *state, Translator *translator, Slice line, const char *cause) {
    Reading *reading = translator->reading;
    Load *load = reading->load;
    Civil civil;
    Slice stamp;
    Name job = NO_NAME;
    if (translator_find_stamp(translator->file, line, &civil, &stamp) && stamp.data == line.data)
        line = slice_from(line, stamp.length);
    bool named = take_known_job(state, load->names, &line, &job);
    native_line_lost(reading, names_slice(load->names, named ? job : NO_NAME), cause);
    for (int i = 1;
         named && i < MOST_JOBS_DOUBTED && take_known_job(state, load->names, &line, &job); i++)
        native_doubt_job(reading, job);
}

static void emit(State *state, Translator *translator) {
    for (Event *event = translator->events; event < translator->events + translator->event_count;
         event++) {
        event->ref = translator->reading->ref;
        name_table_set(&state->jobs, event->job, 1);
        load_emit_in_order(translator->reading->load, event);
    }
}

bool format_file_read(void *context, Reading *reading) {
    State *state = context;
    Load *load = reading->load;
    FormatFile *file = (FormatFile *)reading->format;
    /* The history outlives the compiled file. */
    reading->source->format = history_printf(load->history, "%s", file->format.name);
    reading->source->format_text =
        file->built_in ? NULL : history_printf(load->history, "%s", file->text);
    if (*file->zone.name)
        reading_default_zone(reading, file->zone.name);
    state->kinds |= file->kinds;
    Error unmatched;
    error_set(&unmatched,
              "no rule of the format '%s' matches; `leasetrace formats test` lists such lines",
              file->format.name);
    Translator translator = {file, reading, {load->names, load->arena}};
    bool understood = false;
    for (Slice line; reading_line(reading, &line);) {
        line = slice_trim(line);
        if (!line.length)
            continue;
        Outcome outcome = translator_read(&translator, line);
        understood = understood || outcome == LINE_CAUGHT || outcome == LINE_IGNORED;
        if (outcome == LINE_CAUGHT)
            emit(state, &translator);
        else if (outcome != LINE_IGNORED)
            lose_line(state, &translator, line,
                      outcome == LINE_BROKEN ? translator.cause.message : unmatched.message);
    }
    translator_free(&translator);
    return understood || reading_refuse(reading,
                                        "the format '%s' can read none of its lines\n  see why "
                                        "with: leasetrace formats test %s %s",
                                        file->format.name, file->path, reading->source->path);
}

static void *create(Load *load) {
    return xcalloc(1, sizeof(State));
}

/* Half-written format files must not accuse anyone. */
static void finish(void *context, Load *load) {
    uint32_t kinds = ((State *)context)->kinds;
    if (kinds & ON(ASSIGN) && !(kinds & ON(END)))
        load_limit(load, "all", "partial", true,
                   "the format file has no rule for `end`, so no job ever finishes; add one");
    if (kinds & ON(LEASE) && !(kinds & ON(RELEASE)))
        load_limit(load, "leaked-lease", "partial", true,
                   "the format file has no rule for `release`; add one");
}

static void destroy(void *context) {
    vec_free(&((State *)context)->jobs);
    free(context);
}

const Parser parser_custom = {(const Format *const[]){NULL}, create, finish, destroy};
