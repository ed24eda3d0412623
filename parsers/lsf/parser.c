/* Registers the LSF formats, and says which checks their files are enough for. */
#include "parsers/lsf/lsf.h"

#include <inttypes.h>

static void *create(Names *names, Series *series) {
    Lsf *lsf = xcalloc(1, sizeof *lsf);
    lsf->names = names;
    lsf->series = series;
    lsf->runs = runs_create(series, SHARING_ALLOWED);
    return lsf;
}

static void join(void *all_facts, void *facts, const Import *import) {
    Lsf *all = all_facts, *part = facts;
    runs_join(all->runs, part->runs, import);
    all->has_live_jobs |= part->has_live_jobs;
    all->counts_gpus |= part->counts_gpus;
}

static void reconcile(void *state, Reconciler *reconciler) {
    Lsf *lsf = state;
    RunsSummary summary = runs_emit(lsf->runs, reconciler);
    runs_state_limits(reconciler, "LSF");
    if (!lsf->has_live_jobs)
        runs_state_finished_only(reconciler, "lsb.events");
    if (lsf->counts_gpus)
        emit_coverage(reconciler, "double-allocation", "checked", false,
                      "some GPU jobs do not name their GPUs; collect `bhist -a -l -gpu -u all`");
    /* With no job known to be exclusive, no overlap could have been a finding. */
    if (summary.unstated)
        emit_coverage(reconciler, "double-allocation",
                      summary.unstated == summary.named ? "not-checked" : "partial", false,
                      "%" PRIu64 " of %" PRIu64
                      " runs on named GPUs do not say whether they may share "
                      "them, which LSF allows by default; collect `bhist -a -l -gpu -u all`",
                      summary.unstated, summary.named);
}

static void destroy(void *state) {
    Lsf *lsf = state;
    runs_destroy(lsf->runs);
    hosts_free(&lsf->hosts);
    vec_free(&lsf->gpus);
    free(lsf);
}

static const Format *const FORMATS[] = {&FORMAT_LSB_ACCT, &FORMAT_LSB_EVENTS, &FORMAT_LSF_REPORT,
                                        NULL};

const Parser parser_lsf = {FORMATS, create, join, NULL, reconcile, destroy};
