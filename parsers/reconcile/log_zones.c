#include "parsers/reconcile/log_zones.h"

#define ON(kind) KIND_BIT(EVENT_##kind)
/* The checks compare the times of these. */
#define TIMED_KINDS                                                                                \
    (ON(ASSIGN) | ON(LEAVE) | ON(STOP) | ON(PREEMPT) | ON(REQUEUE) | ON(END) | ON(LEASE) |         \
     ON(RELEASE) | ON(HEALTH) | ON(DEVICE) | ON(SAMPLE))

/* These depend on the state of GPUs and jobs that their findings do not name. */
#define CLUSTER_WIDE_CHECKS "preference-violation,needless-preemption,wrong-victim,ledger-mismatch"
#define NODE_WIDE_CHECKS "gpu-overcommit,memory-overcommit,priority-inversion"

typedef struct JobClock {
    Name job;
    uint32_t clock;
    bool has_two_clocks, meets_other_clock;
    Time time;
    Ref ref;
} JobClock;

typedef struct Survey {
    Reconciler *reconciler;
    const SourceClocks *clocks;
    VEC(size_t) events_by_clock;
    Ref first_guessed;
    VEC(JobClock) jobs;
    NameTable entry_of_job;
    NameTable clock_of_gpu; /* This is the clock plus 1, or SEVERAL_CLOCKS. */
    bool has_health;
} Survey;

#define SEVERAL_CLOCKS UINT32_MAX

bool source_clocks_differ(const SourceClocks *clocks, const History *history) {
    const uint32_t *first = NULL;
    VEC_EACH (clock, clocks) {
        if (!history->sources.items[clock - clocks->items].format)
            continue;
        if (first && *first != *clock)
            return true;
        first = clock;
    }
    return false;
}

static JobClock *job_clock(Survey *survey, const Event *event, uint32_t clock) {
    if (!name_table_get(&survey->entry_of_job, event->job)) {
        vec_push(&survey->jobs,
                 (JobClock){event->job, clock, .time = event->time, .ref = event->ref});
        name_table_set(&survey->entry_of_job, event->job, (uint32_t)survey->jobs.count);
    }
    return &survey->jobs.items[name_table_get(&survey->entry_of_job, event->job) - 1];
}

static void note_clock(Survey *survey, const Event *event, uint32_t clock) {
    vec_extend(&survey->events_by_clock, (size_t)clock + 1);
    survey->events_by_clock.items[clock]++;
    if (clock && !survey->first_guessed.source)
        survey->first_guessed = event->ref;
    if (event->kind == EVENT_HEALTH)
        survey->has_health = true;
    if (event->job) {
        JobClock *job = job_clock(survey, event, clock);
        job->has_two_clocks |= job->clock != clock;
    }
    if (event->kind == EVENT_DEVICE || event->kind == EVENT_SAMPLE)
        return;
    NAME_EACH (gpu, names_list(survey->reconciler->names, event->gpu)) {
        uint32_t seen = name_table_get(&survey->clock_of_gpu, *gpu);
        name_table_set(&survey->clock_of_gpu, *gpu,
                       !seen || seen == clock + 1 ? clock + 1 : SEVERAL_CLOCKS);
    }
}

static void note_meeting(Survey *survey, const Event *event, uint32_t clock) {
    if (!event->job)
        return;
    NAME_EACH (gpu, names_list(survey->reconciler->names, event->gpu))
        if (name_table_get(&survey->clock_of_gpu, *gpu) == SEVERAL_CLOCKS)
            job_clock(survey, event, clock)->meets_other_clock = true;
}

static void visit_timed_events(Survey *survey, void (*visit)(Survey *, const Event *, uint32_t)) {
    const Events *lists[] = {&survey->reconciler->logged, &survey->reconciler->pending};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        VEC_EACH (event, lists[i])
            if (TIMED_KINDS & KIND_BIT(event->kind) && event->time != UNDATED && event->ref.source)
                visit(survey, event, survey->clocks->items[event->ref.source - 1]);
}

/* Of two jobs on different clocks, at least one is not on the commonest. Doubting that one leaves
 * the clashes among the others proven. This gives NULL for a job that needs no doubt. */
static const char *checks_in_doubt(const JobClock *job, uint32_t commonest) {
    if (job->has_two_clocks)
        return "all";
    if (job->clock != commonest)
        return job->meets_other_clock ? "all" : NODE_WIDE_CHECKS;
    /* A figure that is blamed on a sharer does not name the sharer. */
    return job->meets_other_clock ? "usage-wrong" : NULL;
}

static void doubt_jobs(Survey *survey, uint32_t commonest, const char *why) {
    VEC_EACH (job, &survey->jobs) {
        const char *checks = checks_in_doubt(job, commonest);
        if (!checks)
            continue;
        Event note = event_at(EVENT_NOTE, (Stamp){job->time}, job->ref);
        note.job = job->job;
        note.flags = EVENT_DOUBT;
        emit_note(survey->reconciler, note, checks, NULL, "%s", why);
    }
}

static void emit_doubts(Survey *survey, uint32_t commonest) {
    Reconciler *reconciler = survey->reconciler;
    History *history = reconciler->history;
    const char *why = history_printf(
        history,
        "the zone of %s is only assumed, so its times may be hours from those of other files; "
        "give --tz",
        history->sources.items[survey->first_guessed.source - 1].path);
    visit_timed_events(survey, note_meeting);
    doubt_jobs(survey, commonest, why);
    emit_coverage(reconciler, "all", "partial", false, "%s", why);
    emit_coverage(reconciler, CLUSTER_WIDE_CHECKS, "partial", true, "%s", why);
    if (survey->has_health)
        emit_coverage(reconciler, "ineligible-placement", "partial", true, "%s", why);
}

void zones_emit_doubts(Reconciler *reconciler, const SourceClocks *clocks) {
    Survey survey = {reconciler, clocks};
    visit_timed_events(&survey, note_clock);
    const size_t *counts = survey.events_by_clock.items;
    uint32_t commonest = 0, in_use = 0;
    for (uint32_t clock = 0; clock < survey.events_by_clock.count; clock++) {
        in_use += counts[clock] > 0;
        commonest = counts[clock] > counts[commonest] ? clock : commonest;
    }
    if (in_use > 1)
        emit_doubts(&survey, commonest);
    vec_free(&survey.events_by_clock);
    vec_free(&survey.jobs);
    vec_free(&survey.entry_of_job);
    vec_free(&survey.clock_of_gpu);
}
