/* Reads an event about a pod, in the shape of the core API or of events.k8s.io. Repeats are folded
 * into one event, so only its first time is used. */
#include "parsers/kubernetes/objects.h"

static const struct {
    const char *reason;
    RemarkKind kind;
} REASONS[] = {{"FailedScheduling", REMARK_UNSCHEDULABLE},
               {"Scheduled", REMARK_BOUND},
               {"FailedPrepareDynamicResources", REMARK_START_REFUSED},
               {"Started", REMARK_STARTED},
               {"Preempted", REMARK_PREEMPTED},
               {"Killing", REMARK_STOPPING}};

static Dom either(Dom first, Dom second) {
    return dom_exists(first) ? first : second;
}

static Stamp read_time(Dom event) {
    Time exact = object_time(dom_get(event, "eventTime"));
    Time second = object_time(
        either(dom_get(event, "firstTimestamp"), dom_get(event, "deprecatedFirstTimestamp")));
    if (exact)
        return (Stamp){exact};
    return second ? stamp_of_seconds(second) : NO_STAMP;
}

/* The message is "Preempted by pod UID on node N", and in old releases "by NAMESPACE/NAME". */
static Name read_preemptor(ObjectReader *reader, Dom event, Slice message) {
    Slice word;
    if (dom_exists(dom_get(dom_get(event, "related"), "uid")))
        return object_word(reader, dom_get(dom_get(event, "related"), "uid"));
    if (!slice_cut(message, "by ", NULL, &message) || slice_starts(message, "a pod"))
        return NO_NAME;
    slice_take(&message, "pod ");
    return slice_take_word(&message, &word) ? names_add(reader->names, word) : NO_NAME;
}

void event_object_read(ObjectReader *reader, Dom object) {
    Dom about = either(dom_get(object, "involvedObject"), dom_get(object, "regarding"));
    Slice reason = dom_get_text(object, "reason"), node;
    Slice message = dom_text(either(dom_get(object, "message"), dom_get(object, "note")));
    size_t row = 0;
    while (row < COUNT_OF(REASONS) && !slice_is(reason, REASONS[row].reason))
        row++;
    Remark remark = {read_time(object)};
    if (row == COUNT_OF(REASONS) || !slice_is(dom_get_text(about, "kind"), "Pod") ||
        !is_dated(remark.at))
        return;
    remark.kind = (uint8_t)REASONS[row].kind;
    /* A container that fails a probe is killed too, and then started again. */
    if (remark.kind == REMARK_STOPPING && !slice_starts(message, "Stopping container"))
        return;
    remark.ref = object_line(reader, slice_first(message, strlen("Started container")));
    remark.uid = object_word(reader, dom_get(about, "uid"));
    remark.name = object_name(reader, about);
    remark.node = object_word(
        reader,
        dom_get(either(dom_get(object, "source"), dom_get(object, "deprecatedSource")), "host"));
    if (remark.kind == REMARK_BOUND && slice_cut_last(message, ' ', NULL, &node))
        remark.node = names_add(reader->names, node);
    else if (remark.kind == REMARK_PREEMPTED)
        remark.text = read_preemptor(reader, object, message);
    else if (remark.kind == REMARK_UNSCHEDULABLE || remark.kind == REMARK_START_REFUSED)
        remark.text = names_add(reader->names, message);
    vec_push(&reader->facts->remarks, remark);
}
