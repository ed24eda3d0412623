/* This file names the kinds of event, and gives the default request and detail. */
#include "core/model/event.h"

const Request REQUEST_DEFAULT = {.gpus = 1};
const Request REQUEST_UNKNOWN = {.priority = NAN, .gpus = UNKNOWN_COUNT, .uncertain = true};
const Detail DETAIL_NONE = {.value = NAN, .reference = NAN, .estimate = NAN, .span_ms = NAN};

#define KIND(literal)                                                                              \
    { literal, sizeof(literal) - 1 }

static const Slice KIND_NAMES[EVENT_KIND_COUNT] = {
    [EVENT_COVERAGE] = KIND("coverage"), [EVENT_GAP] = KIND("gap"),
    [EVENT_RESTART] = KIND("restart"),   [EVENT_NODE] = KIND("node"),
    [EVENT_GPU] = KIND("gpu"),           [EVENT_HEALTH] = KIND("health"),
    [EVENT_SUBMIT] = KIND("submit"),     [EVENT_STOP] = KIND("stop"),
    [EVENT_PREEMPT] = KIND("preempt"),   [EVENT_REQUEUE] = KIND("requeue"),
    [EVENT_END] = KIND("end"),           [EVENT_RELEASE] = KIND("release"),
    [EVENT_ASSIGN] = KIND("assign"),     [EVENT_LEASE] = KIND("lease"),
    [EVENT_SUSPEND] = KIND("suspend"),   [EVENT_RESUME] = KIND("resume"),
    [EVENT_NOTE] = KIND("note"),         [EVENT_SAMPLE] = KIND("sample"),
    [EVENT_ADVICE] = KIND("advice"),     [EVENT_CLUE] = KIND("clue"),
    [EVENT_USAGE] = KIND("usage"),       [EVENT_DEVICE] = KIND("device"),
    [EVENT_LEAVE] = KIND("leave"),       [EVENT_WITHHOLD] = KIND("withhold"),
    [EVENT_BOOK] = KIND("book"),         [EVENT_UNBOOK] = KIND("unbook"),
    [EVENT_RESERVE] = KIND("reserve"),
};

Detail *event_new_detail(Event *event, Arena *arena) {
    Detail *detail = arena_copy(arena, event_detail(event), sizeof *detail);
    event->detail = detail;
    return detail;
}

void detail_cite(Detail *detail, Ref ref) {
    for (size_t i = 0; i < MAX_ALSO; i++) {
        Ref *slot = &detail->also[i];
        if (!slot->source)
            *slot = ref;
        if (slot->source == ref.source && slot->line == ref.line)
            return;
    }
}

const char *event_bound(const Event *event) {
    bool early = event->early > SECOND, late = event->late > SECOND;
    if (early != late)
        return early ? "at-most" : "at-least";
    return early || event->flags & EVENT_DOUBT ? "estimate" : NULL;
}

const char *event_kind_name(EventKind kind) {
    return KIND_NAMES[kind].data;
}

bool event_kind_parse(Slice text, EventKind *kind) {
    for (int i = 0; i < EVENT_KIND_COUNT; i++)
        if (text.length == KIND_NAMES[i].length && text.data[0] == KIND_NAMES[i].data[0] &&
            slice_equal(text, KIND_NAMES[i])) {
            *kind = (EventKind)i;
            return true;
        }
    return false;
}

void events_play(const Event *events, size_t count, EventSink sink) {
    for (size_t i = 0; i < count; i++) {
        if (sink.look_ahead && i % EVENTS_FORESEEN == 0)
            sink.look_ahead(sink.context, events + i, MIN(count - i, EVENTS_FORESEEN));
        sink.accept(sink.context, &events[i]);
    }
}
