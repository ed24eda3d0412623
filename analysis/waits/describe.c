/* This file says in one sentence why a group waits, and cites the lines that show it. It names one
 * place and a few jobs; there may be others like them. */
#include "analysis/waits/tracker.h"
#include "case/wording.h"
#include "core/model/state.h"

#include <assert.h>
#include <inttypes.h>

enum { NAMED_JOBS = 3, MOST_PLACES_SEARCHED = 64 };

typedef struct Description {
    Tracker *tracker;
    const Cluster *cluster;
    const Group *group;
    const Request *request;
    WaitSpan *span;
    Text *text;
} Description;

/* The first few runs of some kind, oldest first. */
typedef struct RunList {
    const Run *runs[NAMED_JOBS];
    size_t count;
    bool has_more;
} RunList;

void span_cite(WaitSpan *span, Ref ref) {
    for (uint32_t i = 0; i < span->evidence_count; i++)
        if (span->evidence[i].source == ref.source && span->evidence[i].line == ref.line)
            return;
    if (ref.source && span->evidence_count < MOST_SPAN_EVIDENCE)
        span->evidence[span->evidence_count++] = ref;
}

static const char *text_of(const Description *description, Name name) {
    return names_text(description->cluster->names, name);
}

static const char *phrase(const Description *description, PhraseKey key) {
    return phrase_text(description->tracker->history, key);
}

static bool began_before(const Run *run, const Run *other) {
    if (run->start.time != other->start.time)
        return run->start.time < other->start.time;
    return run->job->order < other->job->order;
}

static void list_run(RunList *list, const Run *run) {
    size_t at = 0;
    while (at < list->count && list->runs[at] != run && began_before(list->runs[at], run))
        at++;
    if (at < list->count && list->runs[at] == run)
        return;
    list->has_more |= list->count == NAMED_JOBS;
    if (at == NAMED_JOBS)
        return;
    list->count = MIN(list->count + 1, NAMED_JOBS);
    for (size_t later = list->count - 1; later > at; later--)
        list->runs[later] = list->runs[later - 1];
    list->runs[at] = run;
}

/* It appends "job 1", "jobs 1 and 2" or "jobs 1, 2, 3 and others". */
static void add_jobs(const Description *description, const RunList *list) {
    Text *text = description->text;
    if (!list->count) {
        text_add_string(text, "other jobs");
        return;
    }
    const char *title = job_title(text_of(description, list->runs[0]->job->id));
    text_add_string(text, *title && list->count > 1 ? "jobs " : title);
    for (size_t i = 0; i < list->count; i++) {
        if (i)
            text_add_string(text, i + 1 == list->count && !list->has_more ? " and " : ", ");
        text_add_string(text, text_of(description, list->runs[i]->job->id));
        span_cite(description->span, list->runs[i]->start.ref);
    }
    if (list->has_more)
        text_add_string(text, " and others");
}

static const Node *node_at(const Description *description, size_t place) {
    return &description->cluster->nodes.items[description->tracker->places.all.items[place].node];
}

static const char *place_name(const Description *description, size_t place) {
    uint32_t gpu = description->tracker->places.all.items[place].gpu;
    if (gpu == NO_INDEX)
        return text_of(description, node_at(description, place)->name);
    assert(description->cluster->gpus.items);
    return text_of(description, description->cluster->gpus.items[gpu].key);
}

static bool is_on_suitable_gpu(const Description *description, const NodeAllocation *allocation) {
    LIST_EACH (hold, allocation->run->holds, next_in_run)
        if (description->cluster->gpus.items[hold->gpu].node == allocation->node &&
            bitset_has(&description->group->shape->suitable_gpus, hold->gpu))
            return true;
    return allocation->unnamed_max;
}

static bool ranks_lower(const Description *description, const NodeAllocation *allocation) {
    return run_ranks_lower(&description->tracker->places, description->request, allocation->run);
}

static bool excludes(const Description *description, const NodeAllocation *allocation) {
    return run_excludes(description->request, allocation->run);
}

static bool has_cpus(const Description *description, const NodeAllocation *allocation) {
    return allocation->cpus && !allocation->run->suspended;
}

static bool has_memory(const Description *description, const NodeAllocation *allocation) {
    return allocation->mem_mb;
}

typedef bool AllocationTest(const Description *description, const NodeAllocation *allocation);

static void list_runs_at(const Description *description, size_t place, AllocationTest *test,
                         RunList *list) {
    uint32_t gpu = description->tracker->places.all.items[place].gpu;
    if (gpu != NO_INDEX) {
        LIST_EACH (hold, description->cluster->gpus.items[gpu].holds, next_on_gpu)
            if (test(description, hold->run->allocations))
                list_run(list, hold->run);
        return;
    }
    LIST_EACH (allocation, node_at(description, place)->allocations, next_on_node)
        if (test(description, allocation))
            list_run(list, allocation->run);
}

static RunList runs_at(const Description *description, size_t place, AllocationTest *test) {
    RunList list = {0};
    list_runs_at(description, place, test, &list);
    return list;
}

static void add_idle(const Description *description, int64_t idle) {
    text_printf(description->text, "%" PRId64 " GPU%s idle", idle, idle == 1 ? " was" : "s were");
}

static void add_where_idle(const Description *description, size_t place) {
    int32_t idle = description->group->shape->views.items[place].idle;
    if (!idle)
        return;
    text_add_string(description->text, ", where ");
    add_idle(description, idle);
}

static void describe_cpus(const Description *description, size_t place) {
    const Node *node = node_at(description, place);
    RunList runs = runs_at(description, place, has_cpus);
    int64_t taken =
        description->cluster->has_bookings ? node_booked_room(node, 0, 0).cpus : node->cpus_taken;
    add_jobs(description, &runs);
    if (taken >= node->cpus)
        text_printf(description->text, " had all %d CPUs", node->cpus);
    else
        text_printf(description->text, " had %" PRId64 " of the %d CPUs", taken, node->cpus);
    text_printf(description->text, " of %s", place_name(description, place));
    add_where_idle(description, place);
    if (taken < node->cpus)
        text_printf(description->text, "; it needs %d", description->request->cpus);
    span_cite(description->span, node->declared_ref);
}

static void describe_memory(const Description *description, size_t place) {
    const Node *node = node_at(description, place);
    RunList runs = runs_at(description, place, has_memory);
    int64_t taken = description->cluster->has_bookings ? node_booked_room(node, 0, 0).mem_mb
                                                       : node->mem_taken_mb;
    add_jobs(description, &runs);
    text_printf(description->text, " had %.4g of the %.4g GiB of %s", (double)taken / 1024,
                node->mem_mb / 1024.0, place_name(description, place));
    add_where_idle(description, place);
    text_printf(description->text, "; it needs %.4g GiB",
                description->request->host_mem_mb / 1024.0);
    span_cite(description->span, node->declared_ref);
}

static void describe_exclusive(const Description *description, size_t place) {
    RunList runs = runs_at(description, place, excludes);
    assert(runs.runs[0]);
    const Request *holder = runs.runs[0]->request;
    const char *node = place_name(description, place);
    if (!holder->whole_node && !holder->own_user_only)
        text_printf(description->text, "it shares a node with no other %s, and ",
                    description->request->whole_node ? "job" : "user");
    add_jobs(description, &runs);
    if (holder->whole_node)
        text_printf(description->text, " had %s to itself", node);
    else if (holder->own_user_only)
        text_printf(description->text, " kept other users off %s", node);
    else
        text_printf(description->text, " ran on %s", node);
    add_where_idle(description, place);
}

/* It returns the first suitable GPU of the place that is out of service, or else leaked. */
static const Gpu *gpu_out_of_reach(const Description *description, size_t place, bool leaked) {
    const Cluster *cluster = description->cluster;
    uint32_t only = description->tracker->places.all.items[place].gpu;
    if (only != NO_INDEX)
        return &cluster->gpus.items[only];
    VEC_EACH (index, &node_at(description, place)->gpus) {
        const Gpu *gpu = &cluster->gpus.items[*index];
        if (bitset_has(&description->group->shape->suitable_gpus, *index) &&
            (leaked ? gpu_is_leaked(&description->tracker->places, gpu) : !gpu->healthy))
            return gpu;
    }
    return NULL;
}

static const Event *closure_at(const Description *description, size_t place) {
    const Places *places = &description->tracker->places;
    return place_closure(places, description->group->shape, places->all.items[place].node);
}

static void add_remark_of(const Description *description, const Event *event) {
    if (!event)
        return;
    const Detail *detail = event_detail(event);
    Name why = detail->text ? detail->text : detail->cause;
    if (why)
        text_printf(description->text, " (%s)", text_of(description, why));
    span_cite(description->span, event->ref);
}

static void describe_down(const Description *description, size_t place) {
    const Node *node = node_at(description, place);
    const Event *why = node->healthy ? closure_at(description, place) : node->health;
    const Gpu *gpu = why ? NULL : gpu_out_of_reach(description, place, false);
    text_printf(description->text, "%s was out of service",
                gpu ? text_of(description, gpu->key) : place_name(description, place));
    add_remark_of(description, gpu ? gpu->health : why);
    if (!gpu)
        add_where_idle(description, place);
}

static void describe_reserved(const Description *description, size_t place) {
    const Event *closure = closure_at(description, place);
    const Detail *detail = event_detail(closure);
    Text *text = description->text;
    bool is_ahead = closure->kind == EVENT_RESERVE &&
                    detail->span_ms > (double)(description->cluster->now - closure->time);
    if (is_ahead)
        text_printf(text, "its time limit of %s would have reached into ",
                    duration_readable(description->request->time_limit_s * SECOND).text);
    if (closure->kind == EVENT_RESERVE)
        text_printf(text, "reservation %s", text_of(description, detail->reservation));
    else
        text_add_string(text, "the scheduler");
    add_remark_of(description, closure);
    text_printf(text, is_ahead ? " on %s" : " kept it off %s", place_name(description, place));
    add_where_idle(description, place);
}

static void describe_leaked(const Description *description, size_t place) {
    const Gpu *gpu = gpu_out_of_reach(description, place, true);
    if (!gpu) {
        text_printf(description->text, "GPUs of %s were still booked for a job that was over",
                    place_name(description, place));
        return;
    }
    Lease record = gpu_record(description->cluster, gpu);
    text_printf(description->text, "%s was idle, but still on record as ",
                text_of(description, gpu->key));
    if (record.job)
        text_printf(description->text, "%s%s's", JOB_ARG(description->cluster->names, record.job));
    else
        text_add_string(description->text, "in use");
    span_cite(description->span, record.ref);
    span_cite(description->span, record.job_stopped_ref);
}

static RunList holders_of_busy_places(const Description *description) {
    RunList list = {0};
    size_t searched = 0;
    BITSET_EACH (place, &description->group->shape->of_standing[PLACE_BUSY]) {
        list_runs_at(description, place, is_on_suitable_gpu, &list);
        if (list.has_more || ++searched == MOST_PLACES_SEARCHED)
            break;
    }
    return list;
}

static void describe_busy(const Description *description) {
    RunList runs = holders_of_busy_places(description);
    size_t place = bitset_next(&description->group->shape->of_standing[PLACE_BUSY], 0);
    const Event *closure = place == SIZE_MAX ? NULL : closure_at(description, place);
    if (!runs.count && closure) {
        text_printf(description->text, "%s was not on offer", place_name(description, place));
        add_remark_of(description, closure);
        return;
    }
    add_jobs(description, &runs);
    text_add_string(description->text, " held the GPUs that suit it");
    if (description->span->idle_gpus <= 0)
        return;
    text_printf(description->text, "; it needs %d, and ", description->request->gpus);
    add_idle(description, description->span->idle_gpus);
}

static void describe_fragmentation(const Description *description) {
    const Request *request = description->request;
    RunList runs = holders_of_busy_places(description);
    add_idle(description, description->span->idle_gpus);
    if (request->nodes > 1)
        text_printf(description->text, ", but not %d on %d nodes", request->gpus, request->nodes);
    else
        text_printf(description->text, ", but not %d on one node", request->gpus);
    if (!runs.count)
        return;
    text_add_string(description->text, ": ");
    add_jobs(description, &runs);
    text_add_string(description->text, " held the rest of those that are large enough");
}

typedef enum Spared {
    SPARED_FOR_NOW, /* It has been preempted, and is leaving. */
    SPARED_UNRANKED,
    SPARED_BY_OTHER_RANK,
    SPARED_BY_LIST,
    SPARED_BY_MODE,
    SPARED_BY_EXEMPT_TIME,
    SPARED_BY_NOTHING
} Spared;

static Spared why_spared(const Description *description, const Run *run) {
    const Request *request = description->request, *holder = run->request;
    bool is_listed =
        !request->may_preempt ||
        names_list_has(description->cluster->names, request->may_preempt, holder->job_class);
    if (run->preempted)
        return SPARED_FOR_NOW;
    if (request->unranked)
        return SPARED_UNRANKED;
    if (!(holder->priority < request->priority) && !(request->preempts_by_class && is_listed))
        return SPARED_BY_OTHER_RANK;
    if (!is_listed)
        return SPARED_BY_LIST;
    if (holder->unpreemptable)
        return SPARED_BY_MODE;
    if (run->start.time + holder->exempt_s * SECOND > description->cluster->now)
        return SPARED_BY_EXEMPT_TIME;
    return SPARED_BY_NOTHING;
}

static void add_why_spared(const Description *description, const Run *run) {
    const char *class_word = phrase(description, PHRASE_CLASS);
    Text *text = description->text;
    switch (why_spared(description, run)) {
    case SPARED_FOR_NOW:
        text_add_string(text, "; it had been preempted, and was given time to leave");
        break;
    case SPARED_UNRANKED:
        text_printf(text, "; to tell whether it ranks lower, collect %s",
                    phrase(description, PHRASE_RANKS));
        break;
    case SPARED_BY_OTHER_RANK:
        text_printf(text, " and ranks lower only by %s", phrase(description, PHRASE_OTHER_RANK));
        break;
    case SPARED_BY_LIST:
        text_printf(text, " and ranks lower, but %s %s is missing from the %s of %s %s", class_word,
                    text_of(description, run->request->job_class),
                    phrase(description, PHRASE_PREEMPT_LIST), class_word,
                    text_of(description, description->request->job_class));
        break;
    case SPARED_BY_MODE:
        text_printf(text, " and ranks lower, but %s", phrase(description, PHRASE_UNPREEMPTABLE));
        break;
    case SPARED_BY_EXEMPT_TIME:
        text_printf(text, " and ranks lower, but was within its %s of %s",
                    phrase(description, PHRASE_EXEMPT_TIME),
                    duration_readable(run->request->exempt_s * SECOND).text);
        break;
    case SPARED_BY_NOTHING:
        text_add_string(text, " and ranks lower, and nothing on record spared it");
    }
}

static void describe_lower_holder(const Description *description) {
    size_t place = bitset_next(&description->group->shape->held_by_lower, 0);
    RunList lower = runs_at(description, place, ranks_lower);
    const Run *run = lower.runs[0];
    for (size_t i = lower.count; i-- > 0;)
        if (why_spared(description, lower.runs[i]) != SPARED_BY_NOTHING)
            run = lower.runs[i];
    assert(run);
    text_printf(description->text, "%s%s held what it needed on %s",
                JOB_ARG(description->cluster->names, run->job->id), place_name(description, place));
    add_why_spared(description, run);
    description->span->is_tentative = why_spared(description, run) == SPARED_BY_NOTHING;
    span_cite(description->span, run->start.ref);
    span_cite(description->span, run->job->submit_ref);
}

static void describe_backfill(const Description *description) {
    const Group *group = description->group;
    const Job *ahead = group_head(description->tracker, group->kept_for);
    add_idle(description, group->shape->views.items[group->kept_place].idle);
    text_printf(description->text, " on %s, but ", place_name(description, group->kept_place));
    int32_t limit_s = description->request->time_limit_s;
    if (limit_s && limit_s != INT32_MAX)
        text_printf(description->text, "with its time limit of %s ",
                    duration_readable(limit_s * SECOND).text);
    text_printf(description->text, "it would have delayed %s%s, which was ahead of it",
                JOB_ARG(description->cluster->names, ahead->id));
    span_cite(description->span, ahead->submit_ref);
}

static void describe_limit(const Description *description, const Limit *limit) {
    static const char *const UNITS[LIMITED_COUNT] = {"GPU", "CPU", "running job"};
    RunList runs = {0};
    LIST_EACH (run, description->cluster->live_runs, next_live)
        if (run->owner_data &&
            names_list_has(description->cluster->names, ((const Request *)run->owner_data)->limits,
                           limit->item))
            list_run(&runs, run);
    text_printf(description->text, "the limit for %.*s is %" PRId64 " %s%s, and ",
                SLICE_ARG(limit->whose), limit->most, UNITS[limit->resource],
                plural((uint64_t)limit->most));
    add_jobs(description, &runs);
    text_printf(description->text, " took %" PRId64, limit->used);
}

static void describe_free_place(const Description *description) {
    size_t place = bitset_next(&description->group->shape->of_standing[PLACE_FITS], 0);
    text_printf(description->text, "it could have started on %s", place_name(description, place));
}

static void describe_unknown(const Description *description) {
    const Group *group = description->group;
    const Shape *shape = group->shape;
    Text *text = description->text;
    if (group->key.start_is_unseen) {
        text_add_string(text, "it ran for some of this time, but no source has its start");
    } else if (!shape) {
        text_add_string(text, "the logs do not show what it asked for");
    } else if (group->by_state == REASON_UNEXPLAINED) {
        describe_free_place(description);
        text_add_string(text, ", as far as these logs show");
    } else if (description->request->unranked &&
               bitset_next(&shape->held_by_lower, 0) != SIZE_MAX) {
        describe_lower_holder(description);
        return;
    } else {
        text_add_string(text, "the logs do not list the GPUs that it may use");
    }
    text_printf(text, "; collect %s", phrase(description, PHRASE_COLLECT));
}

static void describe_by_state(const Description *description, WaitReason reason) {
    static void (*const OF_PLACE[PLACE_FITS])(const Description *, size_t) = {
        [PLACE_DOWN] = describe_down,     [PLACE_RESERVED] = describe_reserved,
        [PLACE_LEAKED] = describe_leaked, [PLACE_EXCLUSIVE] = describe_exclusive,
        [PLACE_NO_CPUS] = describe_cpus,  [PLACE_NO_MEMORY] = describe_memory};
    PlaceStanding standing = standing_of_reason(reason);
    if (standing != PLACE_FITS)
        OF_PLACE[standing](description,
                           bitset_next(&description->group->shape->of_standing[standing], 0));
    else if (reason == REASON_GPUS_BUSY)
        describe_busy(description);
    else if (reason == REASON_FRAGMENTATION)
        describe_fragmentation(description);
    else if (reason == REASON_NOT_PREEMPTED)
        describe_lower_holder(description);
    else if (reason == REASON_UNEXPLAINED)
        describe_free_place(description);
    else
        text_add_string(description->text, "no node that it may use has what it asked for");
}

static void describe_awaited(const Description *description, const Reservation *reservation) {
    text_printf(description->text, "its reservation %s was to begin at %s",
                text_of(description, description->request->reservation),
                time_readable(reservation->begins).text);
    span_cite(description->span, reservation->event->ref);
}

/* It appends what the events show of the reason, if they show it. */
static void add_findings(const Description *description, bool has_own_words) {
    const Group *group = description->group;
    const Limit *limit = limits_in_the_way(&description->tracker->limits, description->request);
    const Reservation *awaited = reservation_awaited(description->tracker, description->request);
    if (group->reason == REASON_UNKNOWN) {
        if (has_own_words)
            text_printf(description->text, "to learn more, collect %s",
                        phrase(description, PHRASE_COLLECT));
        else
            describe_unknown(description);
    } else if (group->reason == REASON_RESERVATION && awaited) {
        describe_awaited(description, awaited);
    } else if (group->shape && group->reason == group->by_state) {
        describe_by_state(description, group->reason);
    } else if (limit && group->reason == limit->reason) {
        describe_limit(description, limit);
    } else if (group->shape && group->reason == REASON_BACKFILL &&
               group->key.cause != REASON_BACKFILL) {
        describe_backfill(description);
    }
}

WaitSpan *describe_group(Tracker *tracker, const Group *group) {
    const GroupKey *key = &group->key;
    WaitSpan *span = arena_new(&tracker->result.arena, WaitSpan);
    Text *text = &tracker->message;
    Description description = {tracker, tracker->cluster, group, &key->request, span, text};
    bool knows_gpus = group->shape && group->by_state != REASON_UNKNOWN;
    span->reason = group->reason;
    span->own_reason = key->own_reason;
    span->idle_gpus = knows_gpus
                          ? (int32_t)MIN(shape_idle_gpus(group->shape, group->reason), INT32_MAX)
                          : UNKNOWN_COUNT;

    bool is_own = group->reason == key->cause && (key->own_text || key->cause != REASON_UNKNOWN);
    text->count = 0;
    if (is_own && key->own_text)
        text_printf(text, "%s: ", text_of(&description, key->own_text));
    else if (is_own)
        text_printf(text,
                    "the scheduler's reason was %s: ", text_of(&description, key->own_reason));
    size_t own_length = text->count;
    add_findings(&description, is_own);
    if (is_own && text->count == own_length)
        text->count -= strlen(": ");
    span->message = arena_string(&tracker->result.arena, text_string(text), text->count);
    return span;
}
