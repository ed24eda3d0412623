/* Puts one file's events in time order. A stamp that goes back has one of three reasons:
 *
 * - Files were joined, as by `cat`. The file is split there, and the segments are merged as files.
 * - Lines were written late. They are sorted, with enough slack to cover the order of the lines.
 * - The clock stepped back, which shows in that sorting would garble the life of a job. The lines
 *   keep their order, time stands still until the clock catches up, and the events are in doubt. */
#include "parsers/reconcile/log_merge.h"

/* No clock error is taken to be larger. */
#define LARGEST_STEP (26 * HOUR)

typedef struct Ordering {
    Reconciler *reconciler;
    NameTable last_kind, trial; /* by job: the kind of its latest event, + 1 */
    Events sorted;
    size_t search_budget; /* keeps the search for repeats linear */
    Ref first_late, first_step;
    Duration step;
} Ordering;

static uint64_t hash_more(uint64_t hash, const void *data, size_t size) {
    return (hash ^ slice_hash((Slice){data, size})) * 0x9e3779b97f4a7c15U + 1;
}

uint64_t event_fingerprint(const Event *event) {
    const uint64_t fields[] = {
        (uint64_t)event->time, kind_has_expiry(event->kind) ? (uint64_t)event->expires : 0,
        map_key(event->job, event->gpu), map_key(event->by, event->status),
        map_key(event->run, (uint32_t)event->kind << 8 | (event->flags & ~EVENT_DOUBT))};
    uint64_t hash = hash_more(0, fields, sizeof fields);
    if (event->kind == EVENT_SUBMIT)
        hash = hash_more(hash, event->request, REQUEST_BYTES);
    if (!event->detail)
        return hash;
    hash = hash_more(hash, event->detail, offsetof(Detail, mem_mb) + sizeof(int32_t));
    return hash_more(hash, &event->detail->value, offsetof(Detail, also) - offsetof(Detail, value));
}

static size_t end_of_rise(const Event *events, size_t from, size_t count) {
    while (++from < count && events[from].time >= events[from - 1].time)
        continue;
    return from;
}

/* Whether the event just before `at` comes again in the rise that starts there, or the one at `at`
 * came before. */
static bool repeats(Ordering *ordering, const Event *events, size_t at, size_t end) {
    uint64_t before = event_fingerprint(&events[at - 1]), after = event_fingerprint(&events[at]);
    for (size_t i = at; i < end && events[i].time <= events[at - 1].time; i++)
        if (events[i].time == events[at - 1].time && event_fingerprint(&events[i]) == before)
            return true;
    for (size_t i = at; i-- > 0 && events[i].time >= events[at].time && ordering->search_budget;
         ordering->search_budget--)
        if (events[i].time == events[at].time && event_fingerprint(&events[i]) == after)
            return true;
    return false;
}

/* The length of the segment at the front. */
static size_t segment_length(Ordering *ordering, const Event *events, size_t count) {
    for (size_t at = end_of_rise(events, 0, count), end; at < count; at = end) {
        end = end_of_rise(events, at, count);
        if (events[end - 1].time <= events[0].time || repeats(ordering, events, at, end) ||
            events[at - 1].time - events[at].time > LARGEST_STEP)
            return at;
        /* An older file that overlaps the start of the newer one. */
        for (size_t i = at; i < end && events[i].time <= events[0].time; i++)
            if (events[i].time == events[0].time &&
                event_fingerprint(&events[i]) == event_fingerprint(&events[0]))
                return at;
    }
    return count;
}

static bool may_follow(uint32_t last, EventKind kind) {
    enum {
        RUNNING = 1 << EVENT_ASSIGN | 1 << EVENT_LEASE | 1 << EVENT_STOP,
        WAITING = 1 << EVENT_SUBMIT | 1 << EVENT_PREEMPT | 1 << EVENT_REQUEUE,
    };
    if (!last)
        return true;
    uint32_t before = KIND_BIT(last - 1);
    if (kind == EVENT_SUBMIT || kind == EVENT_ASSIGN)
        return before & WAITING;
    if (kind == EVENT_RELEASE)
        return !(before & RUNNING);
    return before & (kind == EVENT_END ? RUNNING | WAITING : RUNNING);
}

static bool is_in_a_life(const Event *event) {
    return event->job && event->kind >= EVENT_SUBMIT && event->kind <= EVENT_LEASE;
}

/* Moves the jobs on, and counts the events that cannot follow what their job did last. */
static size_t follow(NameTable *last_kind, const Event *events, size_t count) {
    size_t odd = 0;
    for (const Event *event = events; event < events + count; event++)
        if (is_in_a_life(event)) {
            odd += !may_follow(name_table_get(last_kind, event->job), event->kind);
            if (event->kind != EVENT_RELEASE)
                name_table_set(last_kind, event->job, event->kind + 1U);
        }
    return odd;
}

static size_t oddities(Ordering *ordering, const Event *events, size_t count) {
    for (const Event *event = events; event < events + count; event++)
        name_table_set(&ordering->trial, event->job,
                       name_table_get(&ordering->last_kind, event->job));
    return follow(&ordering->trial, events, count);
}

/* A release follows from a stop, so one that is stamped before it shows a step by itself. */
static bool releases_before_stop(Ordering *ordering, const Event *events, size_t count) {
    NameTable *stop_of_job = &ordering->trial;
    for (size_t i = 0; i < count; i++)
        name_table_set(stop_of_job, events[i].job, 0);
    for (size_t i = 0; i < count; i++) {
        uint32_t stop = name_table_get(stop_of_job, events[i].job);
        if (events[i].kind == EVENT_RELEASE && stop && events[i].time < events[stop - 1].time)
            return true;
        if (events[i].kind >= EVENT_PREEMPT && events[i].kind <= EVENT_END)
            name_table_set(stop_of_job, events[i].job, (uint32_t)i + 1);
    }
    return false;
}

static void hold_time_still(Ordering *ordering, Event *events, size_t count) {
    for (Event *event = events + 1; event < events + count; event++) {
        Duration behind = event[-1].time - event->time;
        if (behind <= 0)
            continue;
        if (!ordering->first_step.source) {
            ordering->first_step = event->ref;
            ordering->step = behind;
        }
        event->time += behind;
        event->flags |= EVENT_DOUBT;
        if (event->kind == EVENT_LEASE && event->expires != FOREVER)
            event->expires = MIN(event->expires + behind, LATEST_TIME);
    }
}

static void add_slack(Event *events, size_t count) {
    Time latest = NO_TIME, earliest = FOREVER;
    for (size_t i = 0; i < count; i++) {
        Event *ahead = &events[i], *back = &events[count - 1 - i];
        latest = MAX(latest, ahead->time);
        earliest = MIN(earliest, back->time);
        ahead->late = MAX(ahead->late, slack_of(latest - ahead->time));
        back->early = MAX(back->early, slack_of(back->time - earliest));
    }
    /* A choice of victim, and the health of a GPU, are judged by the state at the stamp alone. */
    Time health_changed = NO_TIME;
    for (Event *event = events; event < events + count; event++) {
        if (event->kind == EVENT_HEALTH)
            health_changed = MAX(health_changed, event->time);
        if (event_is_preemption(event)
                ? event->early || event->late
                : event->kind == EVENT_ASSIGN && event->time < health_changed)
            event->flags |= EVENT_DOUBT;
    }
}

static void order_stretch(Ordering *ordering, Event *events, size_t count) {
    Events *sorted = &ordering->sorted;
    vec_reserve(sorted, count);
    memcpy(sorted->items, events, count * sizeof *events);
    sorted->count = count;
    add_slack(sorted->items, count);
    events_sort(sorted);
    if (oddities(ordering, sorted->items, count) + releases_before_stop(ordering, events, count) >
        oddities(ordering, events, count)) {
        hold_time_still(ordering, events, count);
        return;
    }
    if (!ordering->first_late.source)
        ordering->first_late = events[end_of_rise(events, 0, count)].ref;
    memcpy(events, sorted->items, count * sizeof *events);
}

/* A stretch ends where nothing before is later than anything after. */
static void order_segment(Ordering *ordering, Event *events, size_t count) {
    if (end_of_rise(events, 0, count) == count)
        return;
    Time *earliest_after = xmalloc(count * sizeof *earliest_after), latest = NO_TIME;
    earliest_after[count - 1] = FOREVER;
    for (size_t i = count - 1; i > 0; i--)
        earliest_after[i - 1] = MIN(earliest_after[i], events[i].time);
    for (size_t first = 0, i = 0; i < count; i++) {
        latest = MAX(latest, events[i].time);
        if (latest > earliest_after[i])
            continue;
        if (i > first)
            order_stretch(ordering, events + first, i + 1 - first);
        follow(&ordering->last_kind, events + first, i + 1 - first);
        first = i + 1;
    }
    free(earliest_after);
}

/* As `tac` and `journalctl -r` print it. */
static void undo_reversal(Event *events, size_t count) {
    size_t falls = 0;
    for (size_t i = 1; i < count; i++) {
        if (events[i].time > events[i - 1].time)
            return;
        falls += events[i].time < events[i - 1].time;
    }
    for (size_t i = 0; falls >= 3 && i < count / 2; i++) {
        Event swapped = events[i];
        events[i] = events[count - 1 - i];
        events[count - 1 - i] = swapped;
    }
}

static void report(const Ordering *ordering, const FileRecord *file) {
    Reconciler *reconciler = ordering->reconciler;
    if (ordering->first_late.source)
        history_warn(reconciler->history,
                     "%s:%u: lines are out of time order; an overlap that their order "
                     "contradicts is only suspected",
                     file->path, ordering->first_late.line);
    if (!ordering->first_step.source)
        return;
    history_warn(reconciler->history,
                 "%s:%u: the clock steps back by at least %s; the order of the lines is trusted, "
                 "and findings are only suspected until the clock has caught up",
                 file->path, ordering->first_step.line, duration_readable(ordering->step).text);
    emit_coverage(reconciler, "all", "partial", false,
                  "the log's clock steps back; give --tz if that was the end of daylight saving");
}

void segments_of_file(Reconciler *reconciler, const FileRecord *file, Segments *segments) {
    Event *events = reconciler->logged.items + file->first_event;
    size_t count = file->end_event - file->first_event;
    Ordering ordering = {.reconciler = reconciler, .search_budget = 4 * count};
    undo_reversal(events, count);
    for (size_t at = 0, length; at < count; at += length) {
        length = segment_length(&ordering, events + at, count - at);
        order_segment(&ordering, events + at, length);
        vec_push(segments, (Segment){events + at, length, file, at == 0});
    }
    report(&ordering, file);
    vec_free(&ordering.last_kind);
    vec_free(&ordering.trial);
    vec_free(&ordering.sorted);
}
