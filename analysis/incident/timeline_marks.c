/* Restarts, unhealthy spans and the other things that happened around the holds. */
#include "analysis/incident/incident.h"

typedef struct Collector {
    const Cluster *cluster;
    TimelineMarks marks;
    Map open_span; /* by node and GPU id: its unhealthy mark's index + 1 */
} Collector;

static TimelineMark mark_at(const Cluster *cluster, MarkKind kind, const Event *event, Name key) {
    TimelineMark mark = {kind, event, event_detail(event)->node, NO_NAME, NO_TIME};
    uint32_t index = cluster_gpu(cluster, key);
    if (index != NO_INDEX) {
        mark.node = cluster->nodes.items[cluster->gpus.items[index].node].name;
        mark.gpu = cluster->gpus.items[index].id;
    }
    return mark;
}

static void set_health(Collector *collector, const Event *event, Name key) {
    TimelineMark mark = mark_at(collector->cluster, MARK_UNHEALTHY, event, key);
    bool healthy = event->kind == EVENT_GPU || event->flags & EVENT_HEALTHY;
    uint32_t *open = map_slot(&collector->open_span, map_key(mark.node, mark.gpu));
    if (healthy && *open && *open <= collector->marks.count) {
        collector->marks.items[*open - 1].end = event->time;
        *open = 0;
    } else if (!healthy && !*open && (mark.node || mark.gpu)) {
        vec_push(&collector->marks, mark);
        *open = (uint32_t)collector->marks.count;
    }
}

static void see_health(Collector *collector, const Event *event) {
    NameList keys = cluster_gpu_keys(collector->cluster, event);
    for (size_t i = 0; i < keys.count; i++)
        set_health(collector, event, keys.items[i]);
    if (!keys.count && event->kind == EVENT_HEALTH)
        set_health(collector, event, NO_NAME);
}

static bool kind_of(const Event *event, MarkKind *kind) {
    static const EventKind events[] = {
        [MARK_RESTART] = EVENT_RESTART,  [MARK_GAP] = EVENT_GAP,
        [MARK_UNHEALTHY] = EVENT_HEALTH, [MARK_PREEMPTION] = EVENT_PREEMPT,
        [MARK_REQUEUE] = EVENT_REQUEUE,  [MARK_SUSPEND] = EVENT_SUSPEND,
        [MARK_RESUME] = EVENT_RESUME,    [MARK_NOTE] = EVENT_NOTE};
    EventKind wanted = event_is_preemption(event) ? EVENT_PREEMPT : event->kind;
    for (*kind = 0; *kind < COUNT_OF(events); ++*kind)
        if (events[*kind] == wanted)
            /* A note for a check is shown with its finding, and a reason with its wait. */
            return !event_detail(event)->check && !event_is_wait_reason(event);
    return false;
}

TimelineMarks marks_collect(const History *history, const Cluster *cluster) {
    Collector collector = {cluster};
    MarkKind kind;
    VEC_EACH (event, &history->events)
        if (event->kind == EVENT_HEALTH || event->kind == EVENT_GPU)
            see_health(&collector, event);
        else if (kind_of(event, &kind))
            vec_push(&collector.marks, mark_at(cluster, kind, event, event->gpu));
    map_free(&collector.open_span);
    return collector.marks;
}

static bool fail_together(const TimelineMark *a, const TimelineMark *b) {
    return a->kind == MARK_UNHEALTHY && b->kind == MARK_UNHEALTHY && a->gpu && b->gpu &&
           a->node == b->node && a->event->time == b->event->time && a->end == b->end;
}

TimelineMarks marks_fold(const TimelineMarks *marks) {
    TimelineMarks folded = {0};
    VEC_EACH (mark, marks)
        if (folded.count && fail_together(&folded.items[folded.count - 1], mark))
            folded.items[folded.count - 1].others++;
        else
            vec_push(&folded, *mark);
    return folded;
}

const char *mark_kind_name(MarkKind kind) {
    static const char *const names[] = {"restart", "gap",     "unhealthy", "preemption",
                                        "requeue", "suspend", "resume",    "note"};
    return names[kind];
}

static void describe_subject(Text *text, const Names *names, const TimelineMark *mark) {
    static const char *const verbs[] = {[MARK_PREEMPTION] = " is preempted",
                                        [MARK_REQUEUE] = " is requeued",
                                        [MARK_SUSPEND] = " is suspended",
                                        [MARK_RESUME] = " resumes",
                                        [MARK_NOTE] = ""};
    const Event *event = mark->event;
    if (mark->kind == MARK_GAP) {
        text_add_string(text, "records are missing before this moment");
    } else if (mark->kind == MARK_RESTART) {
        text_printf(text, "%s%s starts", mark->node ? "a daemon on " : "the scheduler",
                    names_text(names, mark->node));
    } else if (event->job) {
        text_printf(text, "%s%s%s", JOB_ARG(names, event->job), verbs[mark->kind]);
    } else {
        text_add_place(text, names, mark->node, mark->gpu);
        if (mark->others)
            text_printf(text, " and %u more are out of service", mark->others);
        else if (mark->kind == MARK_UNHEALTHY)
            text_add_string(text, " is out of service");
    }
    if (event->by)
        text_printf(text, " for %s%s", JOB_ARG(names, event->by));
    if (mark->end != NO_TIME)
        text_printf(text, " for %s", duration_readable(mark->end - event->time).text);
}

void mark_describe(Text *text, const Names *names, const TimelineMark *mark) {
    size_t before = text->count;
    const Detail *detail = event_detail(mark->event);
    Name remark = detail->text ? detail->text : detail->cause;
    describe_subject(text, names, mark);
    Slice words = names_slice(names, remark);
    if (slice_take(&words, text_string(text) + before) && slice_starts(words, " "))
        text->count = before; /* the remark names its subject itself */
    if (remark)
        text_printf(text, "%s%s", text->count > before ? ": " : "", names_text(names, remark));
}
