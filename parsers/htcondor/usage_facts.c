/* This gathers what the slot and the startd showed while a run went on. It judges nothing. */
#include "parsers/htcondor/usage.h"

/* The stock monitor first reports 10 s after it starts, and the startd starts it a moment late. */
#define FIRST_REPORT (12 * SECOND)

static void gather_samples(UsageFacts *facts) {
    const Attempt *attempt = facts->attempt;
    const Sample *first_report = NULL;
    for (uint32_t i = 0; i < attempt->sample_count; i++) {
        const Sample *sample = &attempt->samples[i];
        if (sample->kind != SAMPLE_SLOT_USAGE)
            continue;
        facts->last = sample;
        facts->last_valued = isnan(sample->value) ? facts->last_valued : sample;
        if (!first_report && sample->reported >= attempt->run.start.time)
            first_report = sample;
    }
    bool covers =
        first_report && facts->last->reported >= first_report->reported + facts->duration / 2;
    facts->device_usage = covers ? utilisation_between(first_report, facts->last) : NAN;
}

static bool slot_had_figure(const Attempt *attempt, const Sample *last_valued) {
    const double same_value = 1e-9;
    for (const Sample *sample = attempt->samples; sample < last_valued; sample++)
        if (sample->kind == SAMPLE_SLOT_USAGE &&
            fabs(sample->value - attempt->run.figure.value) < same_value)
            return true;
    return false;
}

/* The slot shows when the last report before the restart came; the StartLog may show the exit. */
static void measure_silence(UsageFacts *facts, Time exited) {
    const Attempt *attempt = facts->attempt;
    Time restarted = facts->restart->at.time, from = exited, seen = NO_TIME;
    for (uint32_t i = 0; i < attempt->sample_count; i++) {
        const Sample *sample = &attempt->samples[i];
        if (sample->kind != SAMPLE_SLOT_USAGE || sample->reported == NO_TIME ||
            sample->reported > restarted)
            continue;

        seen = sample->time;
        from = exited != NO_TIME ? exited : sample->reported;
    }
    if (exited == NO_TIME && seen < restarted - FIRST_REPORT)
        return;
    facts->silent_from = from;
    facts->silence = MAX(restarted - from, 1);
}

static bool refuses_on(const Pool *pool, const DaemonEvent *refusal, const Place *place) {
    return refusal->place.slot != place->slot &&
           (!place->slot || refusal->place.slot == condor_parent_slot(pool->condor, place->slot));
}

static void gather_daemon_events(const Pool *pool, UsageFacts *facts) {
    const RunFacts *run = &facts->attempt->run;
    Time start = run->start.time / SECOND * SECOND, exited = NO_TIME;
    for (const DaemonEvent *event = daemon_event_from(pool, &run->place, start - FIRST_REPORT);
         event && event->at.time < run_last_seen(run); event = daemon_event_after(pool, event)) {
        Time at = event->at.time;
        if (event->kind == CLAIM_REFUSED && at >= start && !facts->refusal &&
            refuses_on(pool, event, &run->place))
            facts->refusal = event;
        else if ((event->kind == STARTD_STARTED || event->kind == MONITOR_STARTED) &&
                 at <= start + FIRST_REPORT)
            facts->startd_start = event;
        else if (event->kind == MONITOR_EXITED && !facts->restart)
            exited = at;
        else if (event->kind == MONITOR_RESTARTED && at >= start && !facts->restart)
            facts->restart = event;
    }
    if (facts->restart)
        measure_silence(facts, exited);
}

UsageFacts usage_gather(const Pool *pool, const Attempt *attempt) {
    const RunFacts *run = &attempt->run;
    bool follows = attempt > pool->attempts.items && attempt[-1].run.job == run->job &&
                   attempt[-1].run.number + 1 == run->number;
    UsageFacts facts = {.attempt = attempt,
                        .previous = follows ? attempt - 1 : NULL,

                        .duration = run_last_seen(run) - run->start.time};
    gather_samples(&facts);
    facts.slot_had_figure = facts.last_valued && slot_had_figure(attempt, facts.last_valued);
    gather_daemon_events(pool, &facts);
    return facts;
}
