/* The steps of pool.h share these look-ups and event builders. */
#include "parsers/htcondor/pool.h"

Event attempt_event(const Pool *pool, const Attempt *attempt, EventKind kind, Stamp at, Ref ref) {
    return run_event(kind, attempt_job(pool, attempt)->name, attempt->run.number,
                     (Moment){at.time, at.early, at.late, ref});
}

Detail *emit_detailed(Pool *pool, Event event) {
    Detail *detail = event_new_detail(&event, pool->reconciler->arena);
    emit(pool->reconciler, &event);
    return detail;
}

const Setting *pool_setting(const Pool *pool, Knob knob, Time time) {
    const Setting *latest = NULL;
    VEC_EACH (setting, &pool->condor->settings)
        if (setting->knob == knob && setting->time <= time &&
            (!latest || setting->time >= latest->time))
            latest = setting;
    return latest;
}

int compare_daemon_events(const void *left, const void *right) {
    const DaemonEvent *a = left, *b = right;
    int order = COMPARE(place_startd(&a->place), place_startd(&b->place));
    order = order ? order : COMPARE(a->at.time, b->at.time);
    return order ? order : compare_refs(a->ref, b->ref);
}

static const DaemonEvent *daemon_event_at(const Pool *pool, size_t index, Name startd) {
    const Condor *condor = pool->condor;
    const DaemonEvent *event =
        index < condor->daemon_events.count ? &condor->daemon_events.items[index] : NULL;
    return event && place_startd(&event->place) == startd ? event : NULL;
}

const DaemonEvent *daemon_event_from(const Pool *pool, const Place *place, Time time) {
    DaemonEvent key = {.place = *place, .at = {time}};
    size_t index = vec_lower_bound(&pool->condor->daemon_events, &key, compare_daemon_events);
    return place_startd(place) ? daemon_event_at(pool, index, place_startd(place)) : NULL;
}

const DaemonEvent *daemon_event_after(const Pool *pool, const DaemonEvent *event) {
    size_t index = (size_t)(event - pool->condor->daemon_events.items);
    return daemon_event_at(pool, index + 1, place_startd(&event->place));
}
