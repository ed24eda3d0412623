#include "parsers/input/streaming.h"

Arena *streaming_request_arena(Streaming *streaming) {
    return streaming->listener && !streaming->listener->keeps_requests ? &streaming->requests
                                                                       : NULL;
}

void streaming_stop(Streaming *streaming) {
    streaming->spoiled = streaming->relay;
    streaming->listener = NULL;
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
    if (!streaming->relay)
        streaming->relay = relay_start(history->names, streaming->listener->sink);
    relay_pass(streaming->relay, &history->events, streaming_request_arena(streaming));
}

bool streaming_finish(Streaming *streaming, History *history) {
    if (streaming->relay)
        relay_finish(streaming->relay);
    arena_adopt(&history->arena, &streaming->requests);
    return !streaming->spoiled;
}
