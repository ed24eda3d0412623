/* Gathers what the slot and the startd showed while a run went on. */
#include "parsers/htcondor/usage.h"

/* The stock monitor first reports 10 s after it starts, and the startd starts it a moment late. */
#define FIRST_REPORT (12 * SECOND)

static void gather_glimpses(UsageFacts *facts) {
    const Attempt *attempt = facts->attempt;
    const Glimpse *first_report = NULL;
    for (uint32_t i = 0; i < attempt->glimpse_count; i++) {
        const Glimpse *glimpse = &attempt->glimpses[i];
        if (glimpse->gauge != GAUGE_SLOT_USAGE)
            continue;
        facts->last = glimpse;
        facts->last_valued = isnan(glimpse->value) ? facts->last_valued : glimpse;
        if (!first_report && glimpse->reported >= attempt->run.start.time)
            first_report = glimpse;
    }
    bool covers =
        first_report && facts->last->reported >= first_report->reported + facts->duration / 2;
    facts->device_usage = covers ? glimpses_utilisation(first_report, facts->last) : NAN;
}

static bool slot_had_figure(const Attempt *attempt, const Glimpse *last_valued) {
    const double same_value = 1e-9;
    for (const Glimpse *glimpse = attempt->glimpses; glimpse < last_valued; glimpse++)
        if (glimpse->gauge == GAUGE_SLOT_USAGE &&
            fabs(glimpse->value - attempt->run.figure.value) < same_value)
            return true;
    return false;
}

/* The slot shows when the last report before the restart came; the StartLog may show the exit. */
static void measure_silence(UsageFacts *facts, Time exited) {
    const Attempt *attempt = facts->attempt;
    Time restarted = facts->restart->at.time, from = exited, seen = NO_TIME;
    for (uint32_t i = 0; i < attempt->glimpse_count; i++) {
        const Glimpse *glimpse = &attempt->glimpses[i];
        if (glimpse->gauge != GAUGE_SLOT_USAGE || glimpse->reported == NO_TIME ||
            glimpse->reported > restarted)
            continue;

        seen = glimpse->time;
        from = exited != NO_TIME ? exited : glimpse->reported;
    }
    if (exited == NO_TIME && seen < restarted - FIRST_REPORT)
        return;
    facts->silent_from = from;
    facts->silence = MAX(restarted - from, 1);
}

static bool refuses_on(const Story *story, const Incident *refusal, const Place *place) {
    return refusal->place.slot != place->slot &&
           (!place->slot || refusal->place.slot == condor_parent_slot(story->condor, place->slot));
}

static void gather_incidents(const Story *story, UsageFacts *facts) {
    const Account *run = &facts->attempt->run;
    Time start = run->start.time / SECOND * SECOND, exited = NO_TIME;
    for (const Incident *incident = story_incident_from(story, &run->place, start - FIRST_REPORT);
         incident && incident->at.time < account_last_seen(run);
         incident = story_next_incident(story, incident)) {
        Time at = incident->at.time;
        if (incident->kind == CLAIM_REFUSED && at >= start && !facts->refusal &&
            refuses_on(story, incident, &run->place))
            facts->refusal = incident;
        else if ((incident->kind == STARTD_STARTED || incident->kind == MONITOR_STARTED) &&
                 at <= start + FIRST_REPORT)
            facts->startd_start = incident;
        else if (incident->kind == MONITOR_EXITED && !facts->restart)
            exited = at;
        else if (incident->kind == MONITOR_RESTARTED && at >= start && !facts->restart)
            facts->restart = incident;
    }
    if (facts->restart)
        measure_silence(facts, exited);
}

UsageFacts usage_gather(const Story *story, const Attempt *attempt) {
    const Account *run = &attempt->run;
    bool follows = attempt > story->attempts.items && attempt[-1].run.job == run->job &&
                   attempt[-1].run.number + 1 == run->number;
    UsageFacts facts = {.attempt = attempt,
                        .previous = follows ? attempt - 1 : NULL,

                        .duration = account_last_seen(run) - run->start.time};
    gather_glimpses(&facts);
    facts.slot_had_figure = facts.last_valued && slot_had_figure(attempt, facts.last_valued);
    gather_incidents(story, &facts);
    return facts;
}
