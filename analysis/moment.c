#include "analysis/moment.h"

/* `next` is the first event after the moment, or NULL. */
static const char *caveat_for(Case *the_case, Time at, const Event *next) {
    History *history = &the_case->history;
    if (the_case->first_time == NO_TIME)
        return "the logs have no events";
    if (at < the_case->first_time)
        return history_printf(history, "this is before the logs begin, at %s",
                              time_readable(the_case->first_time).text);
    if (at > the_case->last_time)
        return history_printf(history, "the logs end at %s; what happened later is unknown",
                              time_readable(the_case->last_time).text);
    if (next && next->kind == EVENT_GAP)
        return history_printf(history, "records are missing until %s; this is the last state known",
                              time_readable(next->time).text);
    return NULL;
}

Cluster *cluster_at(Case *the_case, Time at, const char **caveat, Error *error) {
    if (!case_events(the_case, (CaseScope){at, at}, error))
        return NULL;
    Cluster *cluster = cluster_create(&the_case->names);
    snapshot_restore(&the_case->start, cluster);
    const Events *events = &the_case->history.events;
    size_t applied = 0;
    while (applied < events->count && events->items[applied].time <= at)
        cluster_apply(cluster, &events->items[applied++]);
    cluster->now = at;
    *caveat = caveat_for(the_case, at, applied < events->count ? &events->items[applied] : NULL);
    return cluster;
}
