/* Finds holes between files from the story itself, whatever the files are called.
 *
 * A job that reappears after a seam in a state that it cannot have reached shows a hole. Three
 * weaker signs count only where the names do not say that one file follows the other: a job whose
 * submission is nowhere, a jump in job numbers that otherwise count up one by one, and a holder
 * that is never heard of again though its GPU is reused or its lease runs out. It cannot see a hole
 * that leaves no such trace. */
#include "parsers/input/stitch.h"

typedef enum Phase { UNSEEN, WAITING, LEASED_EARLY, RUNNING, OVER } Phase;

typedef struct Story {
    uint8_t phase;
    bool leased;
    uint32_t last_seam;  /* how many seams lay before its latest event */
    uint32_t phase_seam; /* and before it entered its phase, or last confirmed it */
    uint32_t lost_seam;  /* and before its GPU went to another job, + 1; or 0 */
    Name gpus;
    Time started, expires;
} Story;

/* Jobs are missing at one of these seams, if the log numbers them all. */
typedef struct Jump {
    uint32_t first, end;
} Jump;

enum { ENOUGH_IN_STEP = 12 };

typedef struct Tracker {
    Seams *seams;
    Names *names;
    uint32_t passed; /* seams */
    NameTable story_of_job, holder_of_gpu;
    VEC(Story) stories;
    int64_t last_number;  /* of the latest job that was submitted */
    uint32_t number_seam; /* the seams before it */
    size_t in_step, out_of_step;
    VEC(Jump) jumps;
    bool has_submits, has_leases, began_mid_job;
} Tracker;

/* Something is missing at one of the seams from `first` up to `end`. */
static void blame(Tracker *tracker, uint32_t first, uint32_t end, bool sure) {
    Seam *seams = tracker->seams->items;
    bool any_unknown = false;
    for (uint32_t i = first; i < end; i++) {
        if (seams[i].succession == SUCCESSION_HOLE)
            return;
        any_unknown = any_unknown || seams[i].succession == SUCCESSION_UNKNOWN;
    }
    for (uint32_t i = first; i < end; i++)
        if (seams[i].succession == SUCCESSION_UNKNOWN || (sure && !any_unknown)) {
            seams[i].succession = SUCCESSION_HOLE;
            seams[i].inferred = true;
        }
}

static Story *story_of(Tracker *tracker, Name job) {
    if (!name_table_get(&tracker->story_of_job, job)) {
        vec_push(&tracker->stories, (Story){.expires = FOREVER});
        name_table_set(&tracker->story_of_job, job, (uint32_t)tracker->stories.count);
    }
    return &tracker->stories.items[name_table_get(&tracker->story_of_job, job) - 1];
}

static NameList gpus_of(const Tracker *tracker, const Name *list) {
    return slice_contains(names_slice(tracker->names, *list), ",")
               ? names_list(tracker->names, *list)
               : (NameList){list, *list != NO_NAME};
}

static bool is_impossible(const Story *story, const Event *event) {
    switch (story->phase) {
    case WAITING:
        return event->kind == EVENT_PREEMPT || event->kind == EVENT_REQUEUE;
    case LEASED_EARLY:
        return event->kind != EVENT_ASSIGN && event->kind != EVENT_SUBMIT &&
               event->time > story->started;
    case RUNNING:
        return event->kind == EVENT_ASSIGN
                   ? event->time > story->started && !event->run
                   : event->kind == EVENT_LEASE && story->gpus && event->gpu != story->gpus;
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
        tracker->number_seam < tracker->passed)
        vec_push(&tracker->jumps, (Jump){tracker->number_seam, tracker->passed});
    else if (tracker->has_submits)
        *(number - 1 == tracker->last_number ? &tracker->in_step : &tracker->out_of_step) += 1;
    tracker->has_submits = true;
    tracker->last_number = number;
    tracker->number_seam = tracker->passed;
}

static void meet_stranger(Tracker *tracker, const Event *event) {
    if (event->kind == EVENT_SUBMIT)
        count_submission(tracker, event->job);
    else if (!tracker->passed)
        tracker->began_mid_job = true;
    else if (tracker->has_submits && !tracker->began_mid_job)
        blame(tracker, tracker->passed - 1, tracker->passed, false);
}

static void take_gpus(Tracker *tracker, Story *story, const Event *event) {
    NameList gpus = gpus_of(tracker, &event->gpu);
    for (size_t i = 0; i < gpus.count; i++) {
        uint32_t holder = name_table_get(&tracker->holder_of_gpu, gpus.items[i]);
        Story *other = holder ? &tracker->stories.items[holder - 1] : story;
        if (other != story && other->phase == RUNNING && !other->lost_seam)
            other->lost_seam = tracker->passed + 1;
        name_table_set(&tracker->holder_of_gpu, gpus.items[i],
                       (uint32_t)(story - tracker->stories.items) + 1);
    }
    /* Leases are compared with the GPUs only for a run that has exactly one. */
    story->gpus = story->phase != RUNNING && gpus.count == 1 ? event->gpu : NO_NAME;
    story->leased = story->phase == LEASED_EARLY || (story->phase == RUNNING && story->leased);
    story->expires = story->leased ? story->expires : FOREVER;
    story->phase = RUNNING;
    story->started = event->time;
}

static void advance(Tracker *tracker, Story *story, const Event *event) {
    if (event->kind == EVENT_ASSIGN) {
        take_gpus(tracker, story, event);
    } else if (event->kind == EVENT_LEASE) {
        tracker->has_leases = story->leased = true;
        story->expires = event->expires;
        story->started = story->phase == WAITING ? event->time : story->started;
        story->phase = story->phase == WAITING ? LEASED_EARLY : story->phase;
    } else if (event->kind == EVENT_END || event->kind == EVENT_STOP) {
        story->phase = OVER;
    } else if (event->kind != EVENT_SUBMIT || story->phase == UNSEEN || story->phase == OVER) {
        story->phase = WAITING;
    }
}

static void track(Tracker *tracker, const Event *event) {
    if (!event->job || event->kind < EVENT_SUBMIT || event->kind > EVENT_LEASE ||
        event->kind == EVENT_RELEASE)
        return;
    Story *story = story_of(tracker, event->job);
    if (story->phase == UNSEEN)
        meet_stranger(tracker, event);
    else if (is_impossible(story, event))
        blame(tracker, story->phase_seam, tracker->passed, true);
    advance(tracker, story, event);
    story->last_seam = tracker->passed;
    story->phase_seam = story->phase == LEASED_EARLY ? story->phase_seam : tracker->passed;
    story->lost_seam = 0;
}

/* How many seams lie before that time. */
static uint32_t seams_before(const Seams *seams, Time time) {
    size_t low = 0, high = seams->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (seams->items[middle].from < time)
            low = middle + 1;
        else
            high = middle;
    }
    return (uint32_t)low;
}

static void miss_holders(Tracker *tracker, Time end) {
    VEC_EACH (story, &tracker->stories) {
        if (story->phase != RUNNING || (tracker->has_leases && !story->leased))
            continue;
        uint32_t until = story->lost_seam ? story->lost_seam - 1 : UINT32_MAX;
        if (story->expires < end)
            until = MIN(until, seams_before(tracker->seams, story->expires));
        if (until != UINT32_MAX)
            blame(tracker, story->last_seam, until, false);
    }
}

void seams_find_holes(Seams *seams, const Events *events, History *history) {
    if (!seams->count)
        return;
    Tracker tracker = {.seams = seams, .names = history->names};
    for (size_t i = 0; i < events->count; i++) {
        for (; tracker.passed < seams->count && seams->items[tracker.passed].index <= i;
             tracker.passed++)
            tracker.began_mid_job |= seams->items[tracker.passed].succession == SUCCESSION_HOLE;
        track(&tracker, &events->items[i]);
    }
    VEC_EACH (jump, &tracker.jumps)
        if (tracker.in_step >= ENOUGH_IN_STEP && !tracker.out_of_step)
            blame(&tracker, jump->first, jump->end, false);
    miss_holders(&tracker, events->items[events->count - 1].time);
    vec_free(&tracker.story_of_job);
    vec_free(&tracker.holder_of_gpu);
    vec_free(&tracker.stories);
    vec_free(&tracker.jumps);
}
