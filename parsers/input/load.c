#include "parsers/input/clocks.h"
#include "parsers/input/detect.h"
#include "parsers/input/paste.h"

#include <inttypes.h>

static const char EMPTY[] = "the file is empty";

typedef struct Pass {
    Load load;
    FileRecords *files;
    void *states[MAX_PARSERS];
    bool used[MAX_PARSERS];
    const FileRecord *last_file; /* that a parser read */
    Choice last_choice;
} Pass;

static void pass_over(Reading *reading, bool has_text) {
    Source *source = reading->source;
    const char *problem = reader_problem(reading->reader);
    source->cut = problem && !has_text;
    source->problem =
        source->cut ? history_printf(reading->load->history, "%s", problem)
        : has_text  ? "not a format that leasetrace knows\n  `leasetrace formats` lists them; "
                      "--format chooses one, or a format file of your own"
        : reader_facts(reading->reader).binary ? "a binary file, not a log"
                                               : EMPTY;
}

/* Counts the lines that the parser left, and says what the reader met on the way. */
static void read_to_end(Reading *reading) {
    Source *source = reading->source;
    for (Slice unread; reading_block(reading, &unread);)
        reading->ref.line += (uint32_t)slice_count_byte(unread, '\n') + !slice_ends(unread, "\n");
    source->lines = reading->ref.line;
    if (reader_facts(reading->reader).torn) {
        source->malformed++;
        history_warn(reading->load->history,
                     "%s: a block of NUL bytes tears a line, as after a crash", source->path);
    }
    source->cut = reader_problem(reading->reader);
    if (source->cut)
        source->problem = history_printf(reading->load->history, "%s; it is good up to line %u",
                                         reader_problem(reading->reader), reading->ref.line);
}

/* A log's banner may be all that identifies it, and a later rotation has none. */
static Choice choose(Pass *pass, Reading *reading, const FileRecord *file) {
    Choice choice = format_choose(&pass->load, reading->input, slice_first(reading->rest, 1 << 20));
    Succession succession;
    if (!pass->last_file || !series_follows(pass->last_file, file, &succession))
        return choice;
    choice = choice.format ? choice : pass->last_choice;
    reading->after_rotation = choice.format == pass->last_choice.format;
    reading->carries_on = reading->after_rotation && succession == SUCCESSION_DIRECT &&
                          !pass->load.history->sources.items[pass->last_file->source - 1].problem;
    return choice;
}

static void read_opened(Pass *pass, Reading *reading, const FileRecord *file) {
    bool any = reader_block(reading->reader, &reading->rest);
    bool has_text = any && (slice_trim(reading->rest).length || reading->rest.length >= 1 << 16);
    Choice choice = has_text ? choose(pass, reading, file) : (Choice){0};
    if (!choice.format) {
        pass_over(reading, has_text);
        return;
    }
    pass->last_file = file;
    pass->last_choice = choice;
    const Parser *family = PARSERS[choice.family];
    if (!pass->used[choice.family] && family->create)
        pass->states[choice.family] = family->create(&pass->load);
    pass->used[choice.family] = true;
    reading->format = choice.format;
    reading->source->format = choice.format->name;
    reading->title_lines = head_title_lines(reading->rest);
    pass->load.reading = reading;
    bool usable = choice.format->read(pass->states[choice.family], reading);
    pass->load.reading = NULL;
    if (usable)
        read_to_end(reading);
}

/* An empty rotation is no error, and what a cut file still holds is used. */
static bool is_fatal(const Source *source, const Input *input, const LoadOptions *options) {
    if (!source->problem || strcmp(source->problem, EMPTY) == 0)
        return false;
    return source->cut ? options->strict || (input->named && !source->format) : input->named;
}

static void read_input(Pass *pass, const Input *input, FileRecord *file) {
    Load *load = &pass->load;
    History *history = load->history;
    Source *source = &history->sources.items[file->source - 1];
    Error cause;
    Reading reading = {.load = load,
                       .input = input,
                       .source = source,
                       .ref = {file->source, 0},
                       .reader = reader_open(input, &cause),
                       .first_stamp = NO_TIME,
                       .last_stamp = NO_TIME};
    *file =
        (FileRecord){file->source, file->path, file->name, .first_event = history->events.count};
    if (reading.reader) {
        read_opened(pass, &reading, file);
        const char *words = reader_facts(reading.reader).last_words;
        file->last_words = *words ? history_printf(history, "%s", words) : NULL;
        reader_close(reading.reader);
    } else {
        source->problem = history_printf(history, "%s", cause.message);
        source->cut = !input->passed_over;
    }
    file->first = reading.first_stamp;
    file->last = reading.last_stamp;
    file->end_event = history->events.count;
    size_t given = file->end_event - file->first_event;
    clocks_end_file(load->clocks, given ? history->events.items + file->first_event : NULL, given);
    if (is_fatal(source, input, load->options) && !load->failed) {
        load->failed = true;
        error_set(load->error, "%s%s: %s", source->path, source->format && !source->cut ? ":1" : "",
                  source->problem);
    }
}

static void finish_some(Pass *pass, bool last) {
    Load *load = &pass->load;
    for (size_t i = 0; PARSERS[i]; i++) {
        if (PARSERS[i]->finishes_last != last)
            continue;
        if (pass->used[i] && PARSERS[i]->finish && !load->failed)
            PARSERS[i]->finish(pass->states[i], load);
        if (pass->used[i] && PARSERS[i]->destroy)
            PARSERS[i]->destroy(pass->states[i]);
    }
}

static void finish_families(Pass *pass) {
    Load *load = &pass->load;
    Events *events = &load->history->events;
    finish_some(pass, false);
    finish_some(pass, true);
    events_sort_by_kind(&load->emitted);
    size_t in_order = load->emitted.count;
    if (!load->failed)
        series_emit_gaps(pass->files, load);
    bool sorted = events->count == 0 && load->emitted.count == in_order;
    if (events->count == 0) {
        vec_free(events);
        *events = load->emitted;
    } else {
        VEC_EACH (event, &load->emitted)
            vec_push(events, *event);
        vec_free(&load->emitted);
    }
    (sorted ? events_date_undated : events_sort)(events);
}

static bool run_pass(History *history, const Inputs *inputs, const LoadOptions *options,
                     FileRecords *files, Clocks *clocks, Error *error) {
    Pass pass = {.load = {.history = history,
                          .names = history->names,
                          .arena = &history->arena,
                          .options = options,
                          .policy = options->policy ? options->policy : &POLICY_DEFAULT,
                          .clocks = clocks,
                          .error = error},
                 .files = files};
    pass.load.streaming.listener = inputs->files.count == 1 ? options->listener : NULL;
    pass.load.failed = !formats_open(&pass.load);
    VEC_EACH (input, &inputs->files)
        vec_push(&history->sources, (Source){.path = history_printf(history, "%s", input->path)});
    VEC_EACH (file, files)
        if (!pass.load.failed)
            read_input(&pass, &inputs->files.items[file->source - 1], file);
    page_warmer_finish(&pass.load.events_warmer);
    streaming_pause(&pass.load.streaming);
    pass.load.failed = pass.load.failed || pass.load.streaming.spoiled;
    if (!pass.load.failed)
        stitch_events(&pass.load, files);
    finish_families(&pass);
    bool again = !streaming_finish(&pass.load.streaming, history);
    formats_close(&pass.load);
    if (!again)
        return !pass.load.failed;
    options->listener->start_over(options->listener->sink.context);
    history_free(history);
    LoadOptions unheard = *options;
    unheard.listener = NULL;
    return run_pass(history, inputs, &unheard, files, clocks, error);
}

static bool sum_up(History *history, Error *error) {
    const Source *refused = NULL;
    bool any = false;
    VEC_EACH (source, &history->sources) {
        any = any || !source->problem || (source->cut && source->format);
        refused = source->format && source->problem && !source->cut ? source : refused;
        if (source->malformed)
            history_warn(history, "%s: %" PRIu64 " malformed line%s passed over", source->path,
                         source->malformed, source->malformed == 1 ? "" : "s");
        if (source->cut)
            history_warn(history, "%s: %s", source->path, source->problem);
    }
    if (!any && refused)
        return FAIL(error, "%s:1: %s", refused->path, refused->problem);
    if (!any && history->sources.count == 1)
        return FAIL(error, "%s: %s", history->sources.items->path, history->sources.items->problem);
    return any || FAIL(error,
                       "none of the %zu files is in a format that leasetrace knows\n  `leasetrace "
                       "formats` lists them",
                       history->sources.count);
}

bool history_load(History *history, const Inputs *inputs, const LoadOptions *options,
                  Error *error) {
    FileRecords files = series_arrange(inputs);
    Clocks *clocks = clocks_create(inputs, &files, options, error);
    bool ok = clocks && run_pass(history, inputs, options, &files, clocks, error);
    if (ok && clocks_learn(clocks)) {
        if (options->listener)
            options->listener->start_over(options->listener->sink.context);
        history_free(history);
        ok = run_pass(history, inputs, options, &files, clocks, error);
    }
    if (ok)
        clocks_report(clocks, history);
    if (clocks)
        clocks_destroy(clocks);
    vec_free(&files);
    return ok && sum_up(history, error);
}

void load_options_free(LoadOptions *options) {
    vec_free(&options->zones);
    vec_free(&options->formats);
}
