/* This file sorts events by time, and within an instant by kind. */
#include "core/base/time_order.h"
#include "core/model/history.h"

/* A table that stays in the cache is quicker than one that is never emptied. */
enum { MOST_STARTS_KEPT = 4096 };

/* A job whose run fails at once may start twice in one instant. */
static bool is_that_run_or_later(const Event *stop, const Event *start) {
    return start->run ? stop->run >= start->run : !stop->run;
}

/* Within one sorted instant, it puts last the stops of runs that also start in it. The table has,
 * by job, the index of its first start in the latest such instant, plus 1. */
static void delay_instant_stops(Event *events, size_t first, size_t end, Map *start_of_job) {
    for (size_t i = end; i-- > first;)
        if (events[i].kind == EVENT_ASSIGN)
            *map_slot(start_of_job, events[i].job) = (uint32_t)i + 1;
    Events delayed = {0};
    for (size_t i = first; i < end; i++) {
        const Event *stop = &events[i];
        uint32_t known = event_stops_a_run(stop) ? map_get(start_of_job, stop->job) : 0;
        bool ends_every_run = !stop->run && stop->kind == EVENT_END;
        /* Starts sort after stops, so none has moved yet. */
        if (known > first && (ends_every_run || is_that_run_or_later(stop, &events[known - 1])))
            vec_push(&delayed, *stop);
        else if (delayed.count)
            events[i - delayed.count] = *stop;
    }
    if (delayed.count)
        memcpy(events + end - delayed.count, delayed.items, delayed.count * sizeof *events);
    vec_free(&delayed);
    if (start_of_job->count > MOST_STARTS_KEPT)
        map_free(start_of_job);
}

void events_sort_by_kind(Events *events) {
    Event *items = events->items;
    sort_by_time(
        items, events->count,
        &(TimeOrder){sizeof(Event), offsetof(Event, time), .rank_at = offsetof(Event, kind)});
    Map start_of_job = {0};
    for (size_t first = 0, end = 0; first < events->count; first = end) {
        uint32_t kinds = 0;
        for (; end < events->count && items[end].time == items[first].time; end++)
            kinds |= KIND_BIT(event_stops_a_run(&items[end]) ? EVENT_STOP : items[end].kind);
        if (kinds & KIND_BIT(EVENT_STOP) && kinds & KIND_BIT(EVENT_ASSIGN))
            delay_instant_stops(items, first, end, &start_of_job);
    }
    map_free(&start_of_job);
}

void events_sort(Events *events) {
    for (size_t i = 1; i < events->count; i++)
        if (events->items[i].time < events->items[i - 1].time) {
            sort_by_time(events->items, events->count,
                         &(TimeOrder){sizeof(Event), offsetof(Event, time)});
            break;
        }
    events_date_undated(events);
}

void events_date_undated(Events *events) {
    size_t undated = 0;
    while (undated < events->count && events->items[undated].time == UNDATED)
        undated++;
    Time first = undated < events->count ? events->items[undated].time : 0;
    for (size_t i = 0; i < undated; i++)
        events->items[i].time = first;
}
