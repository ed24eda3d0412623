#include "parsers/htcondor/daemon_log.h"
#include "parsers/htcondor/matchmaker.h"

static void *create(Names *names, Series *series) {
    Condor *condor = xcalloc(1, sizeof *condor);
    condor->series = series;
    condor->names = names;
    return condor;
}

static void compare_clocks(void *state, Reconciler *reconciler) {
    Story story = {state, reconciler, reconciler->names, .gives_hints = true};
    story_reconcile(&story);
    vec_free(&story.attempts);
}

static void reconcile(void *state, Reconciler *reconciler) {
    Story story = {state, reconciler, reconciler->names};
    story_reconcile(&story);
    story_settle_ends(&story);
    story_tell_pool(&story);
    story_find_sharers(&story);
    story_find_preemptions(&story);
    story.matchmaker = matchmaker_create(&story);
    story_tell_jobs(&story);
    story_tell_preemptions(&story);
    story_tell_samples(&story);
    story_tell_usage(&story);
    story_tell_limits(&story);
    matchmaker_destroy(story.matchmaker);
    vec_free(&story.attempts);
    vec_free(&story.by_start);
    vec_free(&story.absences);
    vec_free(&story.preemptions);
}

static void destroy(void *state) {
    Condor *condor = state;
    names_free(&condor->texts);
    vec_free(&condor->text);
    vec_free(&condor->ids);
    vec_free(&condor->jobs);
    vec_free(&condor->job_of_id);
    vec_free(&condor->accounts);
    vec_free(&condor->marks);
    vec_free(&condor->glimpses);
    vec_free(&condor->devices);
    vec_free(&condor->startds);
    vec_free(&condor->machines);
    map_free(&condor->device_of_place);
    map_free(&condor->machine_of_slot);
    map_free(&condor->copies);
    vec_free(&condor->startd_of_name);
    vec_free(&condor->incidents);
    vec_free(&condor->start_logs);
    daemon_log_destroy(condor->daemon_log);
    vec_free(&condor->matches);
    vec_free(&condor->priorities);
    vec_free(&condor->settings);
    vec_free(&condor->reaches);
    map_free(&condor->reach_of_source);
    vec_free(&condor->offers);
    free(condor);
}

static const Format *const FORMATS[] = {
    &FORMAT_CONDOR_EVENTS, &FORMAT_CONDOR_JOB_ADS,    &FORMAT_CONDOR_SLOT_ADS, &FORMAT_CONDOR_JSON,
    &FORMAT_CONDOR_XML,    &FORMAT_CONDOR_DAEMON_LOG, &FORMAT_CONDOR_USERPRIO, NULL};

const Parser parser_htcondor = {FORMATS, create, condor_join, compare_clocks, reconcile, destroy};
