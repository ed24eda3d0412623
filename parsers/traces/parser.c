/* Registers the public traces, and says which checks they are enough for. */
#include "parsers/traces/traces.h"

static void *create(Names *names, Series *series) {
    Traces *traces = xcalloc(1, sizeof *traces);
    traces->runs = runs_create(series, SHARING_FORBIDDEN);
    return traces;
}

static void join(void *all_facts, void *facts, const Import *import) {
    Traces *all = all_facts, *part = facts;
    runs_join(all->runs, part->runs, import);
    all->has_pods |= part->has_pods;
    all->has_philly |= part->has_philly;
}

static void reconcile(void *state, Reconciler *reconciler) {
    Traces *traces = state;
    runs_emit(traces->runs, reconciler);
    if (traces->has_pods || traces->has_philly)
        runs_state_limits(reconciler, "this trace");
    if (traces->has_pods)
        emit_coverage(
            reconciler, "double-allocation,gpu-overcommit,memory-overcommit,ineligible-placement",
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

const Parser parser_traces = {FORMATS, create, join, NULL, reconcile, destroy};
