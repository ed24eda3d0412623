/* Registers the PBS formats, and says which checks their files are enough for. */
#include "parsers/pbs/pbs.h"

static void *create(Load *load) {
    Pbs *pbs = xcalloc(1, sizeof *pbs);
    pbs->load = load;
    pbs->runs = runs_create(load, SHARING_FORBIDDEN);
    return pbs;
}

static void finish(void *state, Load *load) {
    Pbs *pbs = state;
    pbs_emit_nodes(pbs, runs_emit(pbs->runs).last_start);
    if (pbs->has_jobs)
        runs_state_limits(load, "PBS");
    if (pbs->counts_gpus)
        load_limit(
            load, "double-allocation", "checked", false,
            "some GPU jobs do not name their GPUs; with TORQUE collect `qstat -f` while they "
            "run; PBS Pro names none, so collect `pbsnodes -av` for gpu-overcommit");
}

static void destroy(void *state) {
    Pbs *pbs = state;
    runs_destroy(pbs->runs);
    hosts_free(&pbs->hosts);
    vec_free(&pbs->text);
    vec_free(&pbs->nodes);
    free(pbs);
}

static const Format *const FORMATS[] = {&FORMAT_PBS_ACCOUNTING, &FORMAT_QSTAT,    &FORMAT_QSTAT_XML,
                                        &FORMAT_QSTAT_JSON,     &FORMAT_PBSNODES, NULL};

const Parser parser_pbs = {FORMATS, create, finish, destroy};
