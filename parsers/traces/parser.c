/* Registers the public traces, and says which checks they are enough for. */
#include "parsers/traces/traces.h"

static void reconcile(void *state, Reconciler *reconciler) {
    Batch *traces = state;
    batch_emit(traces, reconciler, SHARING_FORBIDDEN);
    if (traces->has_jobs)
        batch_emit_coverage(reconciler, "this trace");
    if (traces->counts_gpus)
        emit_coverage(
            reconciler, "double-allocation,gpu-overcommit,memory-overcommit,ineligible-placement",
            "not-checked", false,
            "the openb trace does not say where its pods ran; it is a workload for `replay`");
    batch_emit_balance(traces);
}

static const Format *const FORMATS[] = {&FORMAT_OPENB_PODS, &FORMAT_OPENB_NODES, &FORMAT_PHILLY,
                                        NULL};

const Parser parser_traces = {FORMATS, batch_create, batch_join, NULL, reconcile, batch_destroy};
