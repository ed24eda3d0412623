/* Registers the public traces, and says which checks they are enough for. */
#include "parsers/traces/traces.h"

static void *create(Load *load) {
    Traces *traces = xcalloc(1, sizeof *traces);
    traces->runs = runs_create(load, SHARING_FORBIDDEN);
    return traces;
}

static void finish(void *state, Load *load) {
    Traces *traces = state;
    runs_emit(traces->runs);
    if (traces->has_pods || traces->has_philly)
        runs_state_limits(load, "this trace");
    if (traces->has_pods)
        load_limit(
            load, "double-allocation,gpu-overcommit,memory-overcommit,ineligible-placement",
            "not-checked", false,
            "the openb trace does not say where its pods ran; it is a workload for `replay`");
}

static void destroy(void *state) {
    Traces *traces = state;
    runs_destroy(traces->runs);
    vec_free(&traces->text);
    free(traces);
}

static const Format *const FORMATS[] = {&FORMAT_OPENB_PODS, &FORMAT_OPENB_NODES, &FORMAT_PHILLY,
                                        NULL};

const Parser parser_traces = {FORMATS, create, finish, destroy};
