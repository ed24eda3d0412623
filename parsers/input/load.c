#include "parsers/input/clocks.h"
#include "parsers/input/detect.h"

#include <inttypes.h>

typedef struct Pass {
    Load load;
    void *states[MAX_FAMILIES];
    bool used[MAX_FAMILIES];
} Pass;

static void read_opened(Pass *pass, Reading *reading) {
    Source *source = reading->source;
    bool has_text = reader_block(reading->reader, &reading->rest);
    Choice choice =
        has_text ? format_choose(&pass->load, reading->input, reading->rest) : (Choice){0};
    if (!choice.format) {
        const char *problem = reader_problem(reading->reader);
        source->problem = history_printf(
            pass->load.history, "%s",
            problem    ? problem
            : has_text ? "not a format that leasetrace knows\n  `leasetrace formats` lists them; "
                         "--format chooses one, or a format file of your own"
                       : "the file is empty");
        return;
    }
    const Family *family = FAMILIES[choice.family];
    if (!pass->used[choice.family] && family->create)
        pass->states[choice.family] = family->create(&pass->load);
    pass->used[choice.family] = true;
    reading->format = choice.format;
    source->format = choice.format->name;
    if (!choice.format->read(pass->states[choice.family], reading))
        return;
    uint32_t first_line;
    for (Slice unread; reading_block(reading, &unread, &first_line);)
        continue;
    source->lines = reading->ref.line;
    source->cut = reader_problem(reading->reader);
    if (source->cut)
        source->problem = history_printf(pass->load.history, "%s; it is good up to line %u",
                                         reader_problem(reading->reader), reading->ref.line);
}

static void read_input(Pass *pass, const Input *input, uint32_t number) {
    Load *load = &pass->load;
    Source *source = &load->history->sources.items[number - 1];
    Error cause;
    Reading reading = {.load = load,
                       .input = input,
                       .source = source,
                       .ref = {number, 0},
                       .reader = reader_open(input, &cause),
                       .last_stamp = NO_TIME};
    if (reading.reader) {
        read_opened(pass, &reading);
        reader_close(reading.reader);
    } else {
        source->problem = history_printf(load->history, "%s", cause.message);
    }
    bool fatal = source->cut ? load->options->strict : input->named;
    if (source->problem && fatal && !load->failed) {
        load->failed = true;
        error_set(load->error, "%s%s: %s", source->path, source->format && !source->cut ? ":1" : "",
                  source->problem);
    }
}

static void finish_some(Pass *pass, bool last) {
    Load *load = &pass->load;
    for (size_t i = 0; FAMILIES[i]; i++) {
        if (FAMILIES[i]->finishes_last != last)
            continue;
        if (pass->used[i] && FAMILIES[i]->finish && !load->failed)
            FAMILIES[i]->finish(pass->states[i], load);
        if (pass->used[i] && FAMILIES[i]->destroy)
            FAMILIES[i]->destroy(pass->states[i]);
    }
}

static void finish_families(Pass *pass) {
    Load *load = &pass->load;
    Events *events = &load->history->events;
    finish_some(pass, false);
    finish_some(pass, true);
    events_sort_by_kind(&load->emitted);
    if (events->count == 0) {
        vec_free(events);
        *events = load->emitted;
    } else {
        VEC_EACH (event, &load->emitted)
            vec_push(events, *event);
        vec_free(&load->emitted);
    }
    events_sort(events);
}

static bool run_pass(History *history, const Inputs *inputs, const LoadOptions *options,
                     Clocks *clocks, Error *error) {
    Pass pass = {.load = {.history = history,
                          .names = history->names,
                          .arena = &history->arena,
                          .options = options,
                          .policy = options->policy ? options->policy : &POLICY_DEFAULT,
                          .clocks = clocks,
                          .error = error}};
    pass.load.failed = !formats_open(&pass.load);
    VEC_EACH (input, &inputs->files)
        vec_push(&history->sources, (Source){.path = history_printf(history, "%s", input->path)});
    for (size_t i = 0; i < inputs->files.count && !pass.load.failed; i++)
        read_input(&pass, &inputs->files.items[i], (uint32_t)i + 1);
    finish_families(&pass);
    formats_close(&pass.load);
    return !pass.load.failed;
}

static bool sum_up(History *history, Error *error) {
    const Source *refused = NULL;
    bool any = false;
    VEC_EACH (source, &history->sources) {
        any = any || !source->problem || source->cut;
        refused = source->format && source->problem && !source->cut ? source : refused;
        if (source->malformed)
            history_warn(history, "%s: %" PRIu64 " malformed line%s passed over", source->path,
                         source->malformed, source->malformed == 1 ? "" : "s");
        if (source->cut)
            history_warn(history, "%s: %s", source->path, source->problem);
    }
    if (!any && refused)
        return FAIL(error, "%s:1: %s", refused->path, refused->problem);
    return any || FAIL(error,
                       "none of the %zu files is in a format that leasetrace knows\n  `leasetrace "
                       "formats` lists them",
                       history->sources.count);
}

bool history_load(History *history, const Inputs *inputs, const LoadOptions *options,
                  Error *error) {
    Clocks *clocks = clocks_create(inputs, options, error);
    if (!clocks)
        return false;
    bool ok = run_pass(history, inputs, options, clocks, error);
    if (ok && clocks_learn(clocks)) {
        history_free(history);
        ok = run_pass(history, inputs, options, clocks, error);
    }
    if (ok)
        clocks_report(clocks, history);
    clocks_destroy(clocks);
    return ok && sum_up(history, error);
}

void load_options_free(LoadOptions *options) {
    vec_free(&options->zones);
    vec_free(&options->formats);
}
