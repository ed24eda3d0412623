#include "parsers/input/streaming.h"

Arena *streaming_request_arena(Streaming *streaming) {
    return streaming->listener && !streaming->listener->keeps_requests ? &streaming->requests
                                                                       : NULL;
}

void streaming_stop(Streaming *streaming) {
    streaming->spoiled = streaming->has_given;
    streaming->listener = NULL;
}

static EventQueue *event_queue_for(Streaming *streaming, Names *names) {
    if (!streaming->relay)
        streaming->relay = event_queue_start(names, streaming->listener->sink);
    streaming->has_given = true;
    return streaming->relay;
}

void streaming_offer(Streaming *streaming, History *history, bool last) {
    if (!streaming->listener)
        return;
    VEC_EACH (event, &history->events) {
        if (event->time < streaming->last) {
            streaming_stop(streaming);
            return;
        }
        streaming->last = event->time;
    }
    if (last)
        return;
    if (streaming->listener->beside.accept)
        history_play(history, streaming->listener->beside);
    event_queue_pass(event_queue_for(streaming, history->names), &history->events,
                     streaming_request_arena(streaming));
}

void streaming_settle(Streaming *streaming, History *history, Events *emitted, Time time) {
    /* Doubling keeps the cost linear where an early job comes late and holds the others back. */
    if (!streaming->listener || emitted->count < 2 * streaming->unsettled + EVENT_BATCH)
        return;
    size_t kept = 0;
    Time earliest = FOREVER;
    VEC_EACH (event, emitted)
        if (event->time < time && event->time != UNDATED) {
            earliest = MIN(earliest, event->time);
            vec_push(&history->events, *event);
        } else {
            emitted->items[kept++] = *event;
        }
    emitted->count = streaming->unsettled = kept;
    if (earliest == FOREVER)
        return;
    if (earliest >= streaming->last && !streaming->listener->beside.accept) {
        event_queue_pass_unsorted(event_queue_for(streaming, history->names), &history->events);
    } else {
        events_sort_by_kind(&history->events);
        streaming_offer(streaming, history, false);
    }
    streaming->last = time;
    streaming->has_settled = true;
}

void streaming_pause(Streaming *streaming) {
    if (streaming->relay)
        event_queue_finish(streaming->relay);
    streaming->relay = NULL;
}

/* Such a remark is applied when the history ends, and its time has no bearing. */
static bool may_come_late(const Event *event) {
    return event->kind == EVENT_COVERAGE ||
           (event->kind == EVENT_NOTE && event->job && event->flags & EVENT_DOUBT &&
            event_detail(event)->check);
}

bool streaming_finish(Streaming *streaming, History *history) {
    streaming_pause(streaming);
    arena_adopt(&history->arena, &streaming->requests);
    /* Without a later event to stand beside, a late remark would move the history's end. */
    Events *rest = &history->events;
    for (size_t i = 0;
         streaming->has_settled && i < rest->count && rest->items[i].time < streaming->last; i++) {
        streaming->spoiled |= !may_come_late(&rest->items[i]) || i + 1 == rest->count;
        rest->items[i].time = streaming->last;
    }
    return !streaming->spoiled;
}
