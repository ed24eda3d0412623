/* Finds holes between files from what the jobs do, whatever the files are called.
 *
 * A job that reappears after a boundary in a state that it cannot have reached shows a hole. Three
 * weaker signs count only where the names do not say that one file follows the other: a job whose
 * submission is nowhere, a jump in job numbers that otherwise count up one by one, and a holder
 * that is never heard of again though its GPU is reused or its lease runs out. It cannot see a hole
 * that leaves no such trace. */
#include "parsers/reconcile/log_merge.h"

typedef enum Phase { UNSEEN, WAITING, LEASED_EARLY, RUNNING, OVER } Phase;

typedef struct JobProgress {
    uint8_t phase;
    bool leased;
    uint32_t last_boundary;  /* how many boundaries lay before its latest event */
    uint32_t phase_boundary; /* and before it entered its phase, or last confirmed it */
    uint32_t lost_boundary;  /* and before its GPU went to another job, + 1; or 0 */
    Name gpus;
    Time started, expires;
} JobProgress;

/* Jobs are missing at one of these boundaries, if the log numbers them all. */
typedef struct Jump {
    uint32_t first, end;
} Jump;

enum { ENOUGH_IN_STEP = 12 };

typedef struct Tracker {
    FileBoundaries *boundaries;
    Names *names;
    uint32_t passed; /* boundaries */
    NameTable progress_of_job, holder_of_gpu;
    VEC(JobProgress) jobs;
    int64_t last_number;      /* of the latest job that was submitted */
    uint32_t number_boundary; /* the boundaries before it */
    size_t in_step, out_of_step;
    VEC(Jump) jumps;
    bool has_submits, has_leases, began_mid_job;
} Tracker;

/* Something is missing at one of the boundaries from `first` up to `end`. */
static void blame(Tracker *tracker, uint32_t first, uint32_t end, bool sure) {
    FileBoundary *boundaries = tracker->boundaries->items;
    bool any_unknown = false;
    for (uint32_t i = first; i < end; i++) {
        if (boundaries[i].succession == SUCCESSION_HOLE)
            return;
        any_unknown = any_unknown || boundaries[i].succession == SUCCESSION_UNKNOWN;
    }
    for (uint32_t i = first; i < end; i++)
        if (boundaries[i].succession == SUCCESSION_UNKNOWN || (sure && !any_unknown)) {
            boundaries[i].succession = SUCCESSION_HOLE;
            boundaries[i].inferred = true;
        }
}

static JobProgress *progress_of(Tracker *tracker, Name job) {
    if (!name_table_get(&tracker->progress_of_job, job)) {
        vec_push(&tracker->jobs, (JobProgress){.expires = FOREVER});
        name_table_set(&tracker->progress_of_job, job, (uint32_t)tracker->jobs.count);
    }
    return &tracker->jobs.items[name_table_get(&tracker->progress_of_job, job) - 1];
}

static NameList gpus_of(const Tracker *tracker, const Name *list) {
    return slice_contains(names_slice(tracker->names, *list), ",")
               ? names_list(tracker->names, *list)
               : (NameList){list, *list != NO_NAME};
}

static bool is_impossible(const JobProgress *progress, const Event *event) {
    switch (progress->phase) {
    case WAITING:
        return event->kind == EVENT_PREEMPT || event->kind == EVENT_REQUEUE;
    case LEASED_EARLY:
        return event->kind != EVENT_ASSIGN && event->kind != EVENT_SUBMIT &&
               event->time > progress->started;
    case RUNNING:
        return event->kind == EVENT_ASSIGN
                   ? event->time > progress->started && !event->run
                   : event->kind == EVENT_LEASE && progress->gpus && event->gpu != progress->gpus;
    default:
        return false;
    }
}

static void count_submission(Tracker *tracker, Name job) {
    Slice id = names_slice(tracker->names, job);
    size_t start = id.length;
    while (start && is_digit(id.data[start - 1]))
        start--;
    int64_t number = 0;
    slice_to_int(slice_from(id, start), &number);
    if (tracker->has_submits && number - 1 > tracker->last_number &&
        tracker->number_boundary < tracker->passed)
        vec_push(&tracker->jumps, (Jump){tracker->number_boundary, tracker->passed});
    else if (tracker->has_submits)
        *(number - 1 == tracker->last_number ? &tracker->in_step : &tracker->out_of_step) += 1;
    tracker->has_submits = true;
    tracker->last_number = number;
    tracker->number_boundary = tracker->passed;
}

static void meet_new_job(Tracker *tracker, const Event *event) {
    if (event->kind == EVENT_SUBMIT)
        count_submission(tracker, event->job);
    else if (!tracker->passed)
        tracker->began_mid_job = true;
    else if (tracker->has_submits && !tracker->began_mid_job)
        blame(tracker, tracker->passed - 1, tracker->passed, false);
}

static void take_gpus(Tracker *tracker, JobProgress *progress, const Event *event) {
    NameList gpus = gpus_of(tracker, &event->gpu);
    for (size_t i = 0; i < gpus.count; i++) {
        uint32_t holder = name_table_get(&tracker->holder_of_gpu, gpus.items[i]);
        JobProgress *other = holder ? &tracker->jobs.items[holder - 1] : progress;
        if (other != progress && other->phase == RUNNING && !other->lost_boundary)
            other->lost_boundary = tracker->passed + 1;
        name_table_set(&tracker->holder_of_gpu, gpus.items[i],
                       (uint32_t)(progress - tracker->jobs.items) + 1);
    }
    /* Leases are compared with the GPUs only for a run that has exactly one. */
    progress->gpus = progress->phase != RUNNING && gpus.count == 1 ? event->gpu : NO_NAME;
    progress->leased =
        progress->phase == LEASED_EARLY || (progress->phase == RUNNING && progress->leased);
    progress->expires = progress->leased ? progress->expires : FOREVER;
    progress->phase = RUNNING;
    progress->started = event->time;
}

static void advance(Tracker *tracker, JobProgress *progress, const Event *event) {
    if (event->kind == EVENT_ASSIGN) {
        take_gpus(tracker, progress, event);
    } else if (event->kind == EVENT_LEASE) {
        tracker->has_leases = progress->leased = true;
        progress->expires = event->expires;
        progress->started = progress->phase == WAITING ? event->time : progress->started;
        progress->phase = progress->phase == WAITING ? LEASED_EARLY : progress->phase;
    } else if (event->kind == EVENT_END || event->kind == EVENT_STOP) {
        progress->phase = OVER;
    } else if (event->kind != EVENT_SUBMIT || progress->phase == UNSEEN ||
               progress->phase == OVER) {
        progress->phase = WAITING;
    }
}

static void track(Tracker *tracker, const Event *event) {
    if (!event->job || event->kind < EVENT_SUBMIT || event->kind > EVENT_LEASE ||
        event->kind == EVENT_RELEASE)
        return;
    JobProgress *progress = progress_of(tracker, event->job);
    if (progress->phase == UNSEEN)
        meet_new_job(tracker, event);
    else if (is_impossible(progress, event))
        blame(tracker, progress->phase_boundary, tracker->passed, true);
    advance(tracker, progress, event);
    progress->last_boundary = tracker->passed;
    progress->phase_boundary =
        progress->phase == LEASED_EARLY ? progress->phase_boundary : tracker->passed;
    progress->lost_boundary = 0;
}

/* How many boundaries lie before that time. */
static uint32_t boundaries_before(const FileBoundaries *boundaries, Time time) {
    size_t low = 0, high = boundaries->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (boundaries->items[middle].from < time)
            low = middle + 1;
        else
            high = middle;
    }
    return (uint32_t)low;
}

static void miss_holders(Tracker *tracker, Time end) {
    VEC_EACH (progress, &tracker->jobs) {
        if (progress->phase != RUNNING || (tracker->has_leases && !progress->leased))
            continue;
        uint32_t until = progress->lost_boundary ? progress->lost_boundary - 1 : UINT32_MAX;
        if (progress->expires < end)
            until = MIN(until, boundaries_before(tracker->boundaries, progress->expires));
        if (until != UINT32_MAX)
            blame(tracker, progress->last_boundary, until, false);
    }
}

void boundaries_find_holes(FileBoundaries *boundaries, const Events *events, History *history) {
    if (!boundaries->count)
        return;
    Tracker tracker = {.boundaries = boundaries, .names = history->names};
    for (size_t i = 0; i < events->count; i++) {
        for (; tracker.passed < boundaries->count && boundaries->items[tracker.passed].index <= i;
             tracker.passed++)
            tracker.began_mid_job |=
                boundaries->items[tracker.passed].succession == SUCCESSION_HOLE;
        track(&tracker, &events->items[i]);
    }
    VEC_EACH (jump, &tracker.jumps)
        if (tracker.in_step >= ENOUGH_IN_STEP && !tracker.out_of_step)
            blame(&tracker, jump->first, jump->end, false);
    miss_holders(&tracker, events->items[events->count - 1].time);
    vec_free(&tracker.progress_of_job);
    vec_free(&tracker.holder_of_gpu);
    vec_free(&tracker.jobs);
    vec_free(&tracker.jumps);
}
