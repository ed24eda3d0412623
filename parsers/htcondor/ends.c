/* Places the runs, and bounds the ends that no file records. */
#include "parsers/htcondor/story.h"

/* A claim that is reused starts its next job at once. */
#define HAND_OVER (2 * SECOND)

static int compare_starts(const void *left, const void *right) {
    const Attempt *a = *(Attempt *const *)left, *b = *(Attempt *const *)right;
    int order = COMPARE(a->run.start.time, b->run.start.time);
    order = order ? order : COMPARE(attempt_end(a), attempt_end(b));
    return order ? order : COMPARE(a, b);
}

static void adopt_startd(Place *place, const Place *startd) {
    if (place->startd || !startd->host)
        return;
    Name slot = place->slot;
    *place = *startd;
    place->slot = slot;
}

/* A StartLog's startd is the one on which other files put its runs. */
static void name_start_logs(Story *story) {
    Condor *condor = story->condor;
    VEC_EACH (attempt, &story->attempts)
        if (attempt->run.start_log && attempt->run.place.startd)
            adopt_startd(&condor->start_logs.items[attempt->run.start_log - 1].place,
                         &attempt->run.place);
    VEC_EACH (log, &condor->start_logs)
        if (!log->place.startd && log->place.host)
            log->place.startd =
                log->local_name
                    ? names_printf(story->names, "%s@%s", names_text(story->names, log->local_name),
                                   names_text(story->names, log->place.host))
                    : log->place.host;
    VEC_EACH (attempt, &story->attempts)
        if (attempt->run.start_log)
            adopt_startd(&attempt->run.place,
                         &condor->start_logs.items[attempt->run.start_log - 1].place);
    VEC_EACH (incident, &condor->incidents)
        if (incident->start_log)
            adopt_startd(&incident->place,
                         &condor->start_logs.items[incident->start_log - 1].place);
    vec_sort(&condor->incidents, compare_incidents);
}

/* An end event names GPUs but no host. A GPU-xxxxxxxx id is in one host only. */
static void find_hosts(Story *story) {
    Map host_of_id = {0};
    VEC_EACH (device, &story->condor->devices)
        if (device->host && slice_starts(names_slice(story->names, device->id), "GPU-"))
            *map_slot(&host_of_id, device->id) = device->host;
    VEC_EACH (attempt, &story->attempts) {
        Account *run = &attempt->run;
        if (run->gpus && !run->place.host)
            run->place.host = map_get(&host_of_id, names_list(story->names, run->gpus).items[0]);
        run->gpus = run->place.host ? run->gpus : NO_NAME;
    }
    map_free(&host_of_id);
}

/* `over_by` is a time cut to seconds, or FOREVER. */
static void settle_end(Account *run, Time over_by, bool is_followed) {
    OpenEnd open = {.seen = {MAX(MIN(run->seen, over_by), run->start.time), .ref = run->start_ref},
                    .over_by = over_by == FOREVER ? FOREVER : over_by + REST_OF_SECOND,
                    .is_followed = is_followed};
    Moment end = run_settle_end(&open);
    if (!known(end))
        return;
    run->end = stamp_of(end);
    run->end_ref = end.ref;
    run->end_witness = BY_NOBODY;
}

static void follow_on_slot(Story *story, Attempt *earlier, Attempt *later) {
    Account *run = &earlier->run;
    Time next = later->run.start.time;
    if (!is_dated(run->end)) {
        settle_end(run, next, false);
        return;
    }
    /* A slot runs one job at a time, so a slight overlap is an end that was logged late. */
    if (run->end.time > next && run->end.time - next <= story->reconciler->policy->grace)
        run->end = (Stamp){next, SECOND, REST_OF_SECOND};
    Time began = later->run.activated != NO_TIME ? later->run.activated : next;
    if (began - run->end.time < HAND_OVER && run->end.time <= next)
        later->before = earlier;
}

static void follow_slots(Story *story) {
    Map last_on_slot = {0};
    for (size_t i = 0; i < story->by_start.count; i++) {
        Attempt *attempt = story->by_start.items[i];
        const Place *place = &attempt->run.place;
        /* The queue may name the partitionable slot, which has many jobs. */
        if (!place->slot || !place->startd ||
            (attempt->run.witness == BY_QUEUE &&
             condor_parent_slot(story->condor, place->slot) == place->slot))
            continue;
        uint32_t *last = map_slot(&last_on_slot, map_key(place->startd, place->slot));
        if (*last)
            follow_on_slot(story, story->by_start.items[*last - 1], attempt);
        *last = (uint32_t)i + 1;
    }
    map_free(&last_on_slot);
}

static void bound_by_job(Story *story, Attempt *attempt) {
    const CondorJob *job = attempt_job(story, attempt);
    if (is_dated(attempt->run.end) && attempt->run.end.time < attempt->run.start.time)
        attempt->run.end.time = attempt->run.start.time;
    if (!is_dated(attempt->run.end) && !attempt_is_last(story, attempt))
        settle_end(&attempt->run, attempt[1].run.start.time, false);
    else if (!is_dated(attempt->run.end) && job->end.time >= attempt->run.start.time)
        settle_end(&attempt->run, job->end.time, false);
}

/* A log would record the end of a run that it began; a poll would not. */
static bool is_followed(Story *story, const Account *run) {
    const Reach *reach = condor_reach(story->condor, run->start_ref.source);
    if (run->lost_at)
        return false;
    if (run->witness == BY_EVENT_LOG)
        return true;
    return run->poll == reach->last_poll && reach->last_record + SECOND >= story->last_start;
}

void story_settle_ends(Story *story) {
    name_start_logs(story);
    find_hosts(story);
    story->last_start = NO_TIME;
    VEC_EACH (attempt, &story->attempts) {
        bound_by_job(story, attempt);
        vec_push(&story->by_start, attempt);
        story->last_start = MAX(story->last_start, attempt->run.start.time);
    }
    vec_sort(&story->by_start, compare_starts);
    follow_slots(story);
    VEC_EACH (attempt, &story->attempts)
        if (!is_dated(attempt->run.end))
            settle_end(&attempt->run, FOREVER, is_followed(story, &attempt->run));
}
