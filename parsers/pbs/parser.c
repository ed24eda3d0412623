/* Registers the PBS formats, and says which checks their files are enough for. */
#include "parsers/pbs/pbs.h"

static void *create(Names *names, Series *series) {
    Pbs *pbs = xcalloc(1, sizeof *pbs);
    pbs->names = names;
    pbs->series = series;
    pbs->runs = runs_create(series, SHARING_FORBIDDEN);
    return pbs;
}

static void join(void *all_facts, void *facts, const Import *import) {
    Pbs *all = all_facts, *part = facts;
    runs_join(all->runs, part->runs, import);
    IMPORT_EACH (node, import, &all->nodes, &part->nodes) {
        import_name(import, &node->host);
        import_name(import, &node->vnode);
        import_name(import, &node->state);
        import_name(import, &node->gpu_status);
        import_stamp(import, &node->at, node->ref);
        import_stamp(import, &node->reported, node->ref);
        node->listing += all->listings;
    }
    all->listings += part->listings;
    all->has_jobs |= part->has_jobs;
    all->counts_gpus |= part->counts_gpus;
}

static void reconcile(void *state, Reconciler *reconciler) {
    Pbs *pbs = state;
    pbs_emit_nodes(pbs, reconciler, runs_emit(pbs->runs, reconciler).last_start);
    if (pbs->has_jobs)
        runs_state_limits(reconciler, "PBS");
    if (pbs->counts_gpus)
        emit_coverage(
            reconciler, "double-allocation", "checked", false,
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

const Parser parser_pbs = {FORMATS, create, join, NULL, reconcile, destroy};
