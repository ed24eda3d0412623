/* This emits the times at which a host's GPUs may not have been on offer, though no run held them.
 * None of this is exact, so it makes a finding suspected and says why, and never removes it. */
#include "parsers/htcondor/matchmaker.h"

/* The collector drops a startd that it has not heard from for this long. */
#define AD_LIFETIME (15 * MINUTE)

void pool_doubt_host(Pool *pool, Name host, Span span, Ref ref, Name text) {
    Time first_start = pool->by_start.items[0]->run.start.time;
    if (!host || span.from > MIN(span.until, pool->last_start) || span.until < first_start)
        return;
    Event event = event_at(EVENT_WITHHOLD, (Stamp){MAX(span.from, first_start)}, ref);
    /* Within an instant it would be applied after the starts. */
    event.time = event.time > first_start ? event.time - 1 : UNDATED;
    event.expires = span.until;
    event.flags = EVENT_DOUBT;
    Detail *detail = emit_detailed(pool, event);
    detail->node = host;
    detail->text = text;
}

static void doubt_host(Pool *pool, Name host, Span span, Ref ref, const char *why) {
    pool_doubt_host(pool, host, span, ref,
                    names_printf(pool->names, "%s %s", names_text(pool->names, host), why));
}

static Time next_start(const Pool *pool, const DaemonEvent *event) {
    while (event && event->kind != STARTD_STARTED)
        event = daemon_event_after(pool, event);
    return event ? event->at.time : FOREVER;
}

/* A slot ad shows one moment, and the startd may wait an interval before it sends the next. */
static void doubt_by_daemon_events(Pool *pool) {
    VEC_EACH (event, &pool->condor->daemon_events) {
        Time at = event->at.time;
        Name host = event->place.host;
        Span around = {at - UPDATE_INTERVAL, at + UPDATE_INTERVAL};
        if (event->kind == STARTD_STOPPED)
            doubt_host(pool, host, (Span){at, next_start(pool, event)}, event->ref,
                       "had stopped a startd");
        else if (event->kind == SLOT_WITHHELD)
            doubt_host(pool, host, around, event->ref,
                       "was drained, with its owner, or had GPUs offline at about that time");
        else if (event->kind == SLOT_CLAIMED)
            doubt_host(pool, host, around, event->ref,
                       "had a claim on GPUs with no job on it at about that time");
    }
}

static void doubt_silent_startds(Pool *pool) {
    VEC_EACH (startd, &pool->condor->startds)
        if (startd->until != NO_TIME)
            doubt_host(pool, startd->host, (Span){startd->until + AD_LIFETIME, FOREVER},
                       startd->ref, "had not been heard from for a quarter of an hour");
}

static void doubt_consumption_policies(Pool *pool) {
    VEC_EACH (machine, &pool->condor->machines)
        if (machine->has_consumption_policy)
            doubt_host(pool, machine->place.host, (Span){NO_TIME, FOREVER}, machine->ref,
                       "has a CONSUMPTION_POLICY, which is not modelled");
}

/* Only a job with a Rank, or one that preempts, is ever compared with other GPUs. */
static bool makes_any_choice(Pool *pool) {
    if (pool->preemptions.count)
        return true;
    for (size_t i = 0; pool->matchmaker && i < pool->matchmaker->results.count; i++)
        if (pool->matchmaker->results.items[i]->ranks)
            return true;
    return false;
}

void pool_emit_availability(Pool *pool) {
    if (!pool->attempts.count || !makes_any_choice(pool))
        return;
    doubt_by_daemon_events(pool);
    doubt_consumption_policies(pool);
    doubt_silent_startds(pool);
    pool_doubt_unwitnessed_hosts(pool);
}
