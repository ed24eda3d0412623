/* Registers the LSF formats, and says which checks their files are enough for. */
#include "parsers/lsf/lsf.h"

#include <inttypes.h>

static void *create(Load *load) {
    Lsf *lsf = xcalloc(1, sizeof *lsf);
    lsf->load = load;
    lsf->runs = runs_create(load, SHARING_ALLOWED);
    return lsf;
}

static void finish(void *state, Load *load) {
    Lsf *lsf = state;
    RunsSummary summary = runs_emit(lsf->runs);
    runs_state_limits(load, "LSF");
    if (!lsf->has_live_jobs)
        runs_state_finished_only(load, "lsb.events");
    if (lsf->counts_gpus)
        load_limit(load, "double-allocation", "checked", false,
                   "some GPU jobs do not name their GPUs; collect `bhist -a -l -gpu -u all`");
    /* With no job known to be exclusive, no overlap could have been a finding. */
    if (summary.unstated)
        load_limit(load, "double-allocation",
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

const Parser parser_lsf = {FORMATS, create, finish, destroy};
