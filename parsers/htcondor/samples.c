/* Gives each run the values that were seen while it went on, and emits them as samples. */
#include "parsers/htcondor/story.h"

static int compare_glimpses(const void *left, const void *right) {
    const Glimpse *a = left, *b = right;
    int order = COMPARE(a->job, b->job);
    order = order ? order : COMPARE(a->time, b->time);
    return order ? order : compare_refs(a->ref, b->ref);
}

static void tell_sample(Story *story, const Attempt *attempt, Stamp at, Ref ref, const char *metric,
                        double value) {
    Event event = attempt_event(story, attempt, EVENT_SAMPLE, at, ref);
    /* HTCondor keeps only the most memory that a run has used so far. */
    event.status = slice_ends(slice_of(metric), "_kb") ? names_add_string(story->names, "peak") : 0;
    Detail *detail = emit_detailed(story, event);
    detail->metric = names_add_string(story->names, metric);
    detail->value = value;
}

double glimpses_utilisation(const Glimpse *earlier, const Glimpse *later) {
    if (earlier->reported == NO_TIME || later->reported <= earlier->reported)
        return NAN;
    double busy = later->busy_seconds - earlier->busy_seconds;
    return busy > -0.01 ? fabs(busy) * SECOND / (double)(later->reported - earlier->reported) : NAN;
}

static bool repeats(const Glimpse *earlier, const Glimpse *later) {
    if (later->gauge == GAUGE_SLOT_USAGE && later->reported != NO_TIME)
        return later->reported <= earlier->reported;
    return later->time / SECOND == earlier->time / SECOND;
}

static void tell_run(Story *story, const Attempt *attempt) {
    static const char *const METRICS[] = {[GAUGE_MEMORY_KB] = "mem_kb",
                                          [GAUGE_JOB_USAGE] = "job_gpus_average_usage",
                                          [GAUGE_SLOT_USAGE] = "slot_gpus_average_usage"};
    const Glimpse *last[COUNT_OF(METRICS)] = {0};
    for (uint32_t i = 0; i < attempt->glimpse_count; i++) {
        const Glimpse *glimpse = &attempt->glimpses[i], *before = last[glimpse->gauge];
        Stamp at = stamp_of_seconds(glimpse->time);
        if (before && repeats(before, glimpse))
            continue;
        last[glimpse->gauge] = glimpse;
        if (!isnan(glimpse->value))
            tell_sample(story, attempt, at, glimpse->ref, METRICS[glimpse->gauge], glimpse->value);
        bool own = before && glimpse->gauge == GAUGE_SLOT_USAGE && !attempt->sharer &&
                   before->reported >= attempt->run.start.time;
        if (own && !isnan(glimpses_utilisation(before, glimpse)))
            tell_sample(story, attempt, at, glimpse->ref, "gpu_util",
                        round(glimpses_utilisation(before, glimpse) * 1000) / 1000);
    }
    const Figure *figure = &attempt->run.figure;
    if (figure->memory_presence >= ROUNDED && !figure->interim && is_dated(attempt->run.end) &&
        !attempt->sharer)
        tell_sample(story, attempt, attempt->run.end, figure->ref, "gpu_mem_kb",
                    1024.0 * figure->memory_mb);
}

void story_tell_samples(Story *story) {
    Condor *condor = story->condor;
    size_t next = 0;
    vec_sort(&condor->glimpses, compare_glimpses);
    VEC_EACH (attempt, &story->attempts) {
        const Account *run = &attempt->run;
        Time until = attempt_is_last(story, attempt) ? FOREVER : attempt[1].run.start.time - 1;
        until = is_dated(run->end) ? MIN(until, run->end.time + run->end.late) : until;
        for (; next < condor->glimpses.count; next++) {
            const Glimpse *glimpse = &condor->glimpses.items[next];
            if (glimpse->job > run->job || (glimpse->job == run->job && glimpse->time > until))
                break;
            if (glimpse->job == run->job && glimpse->time + SECOND > run->start.time)
                attempt->glimpses = attempt->glimpse_count++ ? attempt->glimpses : glimpse;
        }
        tell_run(story, attempt);
    }
}
