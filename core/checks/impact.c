/* This file remembers the length of only those runs that a finding may turn out to spoil. */
#include "core/checks/impact.h"

static uint64_t run_key(const Party *party) {
    return map_key(party->job, party->run);
}

void impact_see_draft(Checker *checker) {
    Draft *draft = &checker->draft;
    VEC_EACH (party, &draft->parties)
        party->user = impact_user(checker, party->job);
    if (draft->finding.check != CHECK_INELIGIBLE_PLACEMENT || !draft->parties.count)
        return;
    uint32_t *entry = map_slot(&checker->impact.gpu_seconds_of_run, run_key(draft->parties.items));
    *entry = MAX(*entry, 1);
    checker->impact.has_misplaced_runs = true;
}

void impact_end_run(Checker *checker, const Run *run, const Event *event) {
    Map *runs = &checker->impact.gpu_seconds_of_run;
    uint64_t key = map_key(run->job->id, run->number);
    if (!run->preempted && !map_get(runs, key))
        return;
    Time end = event ? event->time : checker->cluster->now;
    double seconds = (double)(end - run->start.time) / SECOND * run->gpus;
    bool is_known = run->gpus != UNKNOWN_COUNT && seconds >= 0;
    *map_slot(runs, key) = is_known ? (uint32_t)fmin(round(seconds) + 1, UINT32_MAX) : 0;
}

static double hours_of_runs(const ImpactRecord *impact, const Party *parties, size_t count) {
    double seconds = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t entry = map_get(&impact->gpu_seconds_of_run, run_key(&parties[i]));
        if (!entry)
            return NAN;
        seconds += entry - 1;
    }
    return seconds * SECOND / HOUR;
}

static double hours_spoiled(const Checker *checker, const Finding *finding) {
    if (CHECK_INFO[finding->check].is_preemption) {
        /* The preemptor comes last, if it is known. */
        size_t victims = finding->party_count - (finding->party_count > 1);
        return hours_of_runs(&checker->impact, finding->parties, victims);
    }
    Time end = finding->end == NO_TIME ? checker->cluster->now : finding->end;
    if (finding_spoils_its_period(finding))
        return (double)MAX(MIN(end, checker->cluster->now) - finding->start, 0) / HOUR;
    switch (finding->check) {
    case CHECK_INELIGIBLE_PLACEMENT:
        return hours_of_runs(&checker->impact, finding->parties, MIN(finding->party_count, 1));
    case CHECK_MEMORY_OVERCOMMIT:
        return NAN;
    default:
        return 0;
    }
}

void impact_conclude(Checker *checker) {
    VEC_EACH (finding, &checker->result.findings)
        finding->gpu_hours = hours_spoiled(checker, finding);
}

void impact_free(ImpactRecord *impact) {
    vec_free(&impact->user_of_job);
    map_free(&impact->gpu_seconds_of_run);
}
