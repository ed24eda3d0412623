/* This is HTCondor's entry in the table of parsers: its formats, and the order of the steps that
 * turn their facts into events. */
#include "parsers/htcondor/daemon_log.h"
#include "parsers/htcondor/matchmaker.h"

static void *create(Names *names, Series *series) {
    Condor *condor = xcalloc(1, sizeof *condor);
    condor->series = series;
    condor->names = names;
    return condor;
}

static void compare_clocks(void *state, Reconciler *reconciler) {
    Pool pool = {state, reconciler, reconciler->names, .gives_hints = true};
    pool_merge_runs(&pool);
    vec_free(&pool.attempts);
}

static void reconcile(void *state, Reconciler *reconciler) {
    Pool pool = {state, reconciler, reconciler->names};
    if (!pool_tell_pools_apart(&pool))
        return;
    pool.given_files = pool_given_files(&pool);
    pool_merge_runs(&pool);
    pool_settle_ends(&pool);
    pool_find_unseen_runs(&pool);
    pool_emit_inventory(&pool);
    pool_find_sharers(&pool);
    pool_find_preemptions(&pool);
    pool.matchmaker = matchmaker_create(&pool);
    pool_emit_jobs(&pool);
    pool_emit_preemptions(&pool);
    pool_emit_samples(&pool);
    pool_emit_flaws(&pool);
    pool_emit_usage(&pool);
    pool_emit_coverage(&pool);
    pool_emit_availability(&pool);
    matchmaker_destroy(pool.matchmaker);
    vec_free(&pool.attempts);
    vec_free(&pool.by_start);
    vec_free(&pool.preemptions);
}

static void destroy(void *state) {
    Condor *condor = state;
    names_free(&condor->texts);
    vec_free(&condor->text);
    vec_free(&condor->ids);
    vec_free(&condor->jobs);
    vec_free(&condor->job_of_id);
    vec_free(&condor->recent_ids);
    vec_free(&condor->run_facts);
    vec_free(&condor->state_changes);
    vec_free(&condor->flaws);
    vec_free(&condor->samples);
    vec_free(&condor->devices);
    vec_free(&condor->startds);
    vec_free(&condor->machines);
    map_free(&condor->device_of_place);
    map_free(&condor->machine_of_slot);
    map_free(&condor->copies);
    vec_free(&condor->startd_of_name);
    vec_free(&condor->daemon_events);
    vec_free(&condor->start_logs);
    daemon_log_destroy(condor->daemon_log);
    vec_free(&condor->matches);
    vec_free(&condor->priorities);
    vec_free(&condor->settings);
    vec_free(&condor->extents);
    map_free(&condor->extent_of_source);
    vec_free(&condor->offers);
    free(condor);
}

static const Format *const FORMATS[] = {
    &FORMAT_CONDOR_EVENTS, &FORMAT_CONDOR_JOB_ADS,    &FORMAT_CONDOR_SLOT_ADS, &FORMAT_CONDOR_JSON,
    &FORMAT_CONDOR_XML,    &FORMAT_CONDOR_DAEMON_LOG, &FORMAT_CONDOR_USERPRIO, NULL};

const Parser parser_htcondor = {
    FORMATS, create, condor_join, compare_clocks, reconcile, destroy, .scheduler = "HTCondor"};
