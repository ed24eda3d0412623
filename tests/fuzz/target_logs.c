#include "core/model/event_keys.h"
#include "core/model/timeline.h"
#include "parsers/input/load.h"
#include "parsers/input/reader.h"
#include "replay/engine/replay.h"
#include "tests/fuzz/targets.h"

enum { MOST_FILES = 24, MOST_REPLAYED = 300 };

static void add_files(Inputs *inputs, Slice data) {
    const char *format_text = NULL;
    while (data.length && inputs->files.count < MOST_FILES) {
        Slice name = SLICE("log"), text = data, rest;
        if (slice_starts(data, "==> "))
            slice_cut(slice_from(data, 4), " <==\n", &name, &text);
        data = SLICE("");
        if (slice_cut(text, "\n==> ", NULL, &rest)) {
            data = (Slice){rest.data - 4, rest.length + 4};
            text.length -= data.length;
        }
        if (slice_is(name, "format.yaml")) {
            format_text = arena_string(&inputs->arena, text.data, text.length);
            continue;
        }
        inputs_add_text(inputs, arena_string(&inputs->arena, name.data, name.length), text);
        Input *input = &inputs->files.items[inputs->files.count - 1];
        input->named = false;
        input->format_text = format_text;
        input->modified = 1798761600 * SECOND; /* so that a run can be repeated in another year */
    }
}

static void check_events(const History *history) {
    Text text = {0};
    VEC_EACH (event, &history->events) {
        MUST(event == history->events.items || event[-1].time <= event->time);
        MUST(event->ref.source <= history->sources.count);
        text.count = 0;
        event_write_text(&text, history->names, event);
    }
    vec_free(&text);
}

static void checker_and_quote(const History *history, const Inputs *inputs) {
    CheckOptions options = check_defaults();
    CheckResult checked;
    check_history(history, &options, &checked);
    Quotes quotes = {0};
    quotes_want_findings(&quotes, &checked);
    quotes_fetch(&quotes, inputs);
    quotes_free(&quotes);
    check_result_free(&checked);
    Timeline timeline;
    history_play(history, timeline_begin(&timeline, history->names));
    timeline_end(&timeline);
    timeline_free(&timeline);
}

/* Only short histories: a replay renews every lease for as long as its job ran. */
static void replay_if_short(const History *history) {
    const Events *events = &history->events;
    if (!events->count || events->count > MOST_REPLAYED ||
        events->items[events->count - 1].time - events->items[0].time > DAY)
        return;
    Workload workload;
    Replay replay;
    Error error;
    workload_extract(&workload, history);
    replay_run(&replay, &workload, &(ReplayOptions){.checker = check_defaults()}, &error);
    replay_free(&replay);
    workload_free(&workload);
}

void fuzz_logs(Slice data) {
    Inputs inputs = {0};
    Names names = {0};
    History history = {.names = &names};
    Error error;
    add_files(&inputs, data);
    if (history_load(&history, &inputs, &(LoadOptions){0}, &error)) {
        check_events(&history);
        checker_and_quote(&history, &inputs);
        replay_if_short(&history);
    }
    history_free(&history);
    names_free(&names);
    inputs_free(&inputs);
}
