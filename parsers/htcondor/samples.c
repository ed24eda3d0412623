/* This gives each run the values that were seen while it went on, and emits them as samples. A
 * value from outside every run is not used. */
#include "parsers/htcondor/pool.h"

static int compare_samples(const void *left, const void *right) {
    const Sample *a = left, *b = right;
    int order = COMPARE(a->job, b->job);
    order = order ? order : COMPARE(a->time, b->time);
    return order ? order : compare_refs(a->ref, b->ref);
}

static void emit_sample(Pool *pool, const Attempt *attempt, Stamp at, Ref ref, const char *metric,
                        double value) {
    Event event = attempt_event(pool, attempt, EVENT_SAMPLE, at, ref);
    /* HTCondor keeps only the most memory that a run has used so far. */
    event.status = slice_ends(slice_of(metric), "_kb") ? names_add_string(pool->names, "peak") : 0;
    Detail *detail = emit_detailed(pool, event);
    detail->metric = names_add_string(pool->names, metric);
    detail->value = value;
}

double utilisation_between(const Sample *earlier, const Sample *later) {
    if (earlier->reported == NO_TIME || later->reported <= earlier->reported)
        return NAN;
    double busy = later->busy_seconds - earlier->busy_seconds;
    return busy > -0.01 ? fabs(busy) * SECOND / (double)(later->reported - earlier->reported) : NAN;
}

static bool repeats(const Sample *earlier, const Sample *later) {
    if (later->kind == SAMPLE_SLOT_USAGE && later->reported != NO_TIME)
        return later->reported <= earlier->reported;
    return later->time / SECOND == earlier->time / SECOND;
}

static void emit_run_samples(Pool *pool, const Attempt *attempt) {
    static const char *const METRICS[] = {[SAMPLE_MEMORY_KB] = "mem_kb",
                                          [SAMPLE_JOB_USAGE] = "job_gpus_average_usage",
                                          [SAMPLE_SLOT_USAGE] = "slot_gpus_average_usage"};
    const Sample *last[COUNT_OF(METRICS)] = {0};
    for (uint32_t i = 0; i < attempt->sample_count; i++) {
        const Sample *sample = &attempt->samples[i], *before = last[sample->kind];
        Stamp at = stamp_of_seconds(sample->time);
        if (before && repeats(before, sample))
            continue;
        last[sample->kind] = sample;
        if (!isnan(sample->value))
            emit_sample(pool, attempt, at, sample->ref, METRICS[sample->kind], sample->value);
        bool own = before && sample->kind == SAMPLE_SLOT_USAGE && !attempt->sharer &&
                   before->reported >= attempt->run.start.time;
        if (own && !isnan(utilisation_between(before, sample)))
            emit_sample(pool, attempt, at, sample->ref, "gpu_util",
                        round(utilisation_between(before, sample) * 1000) / 1000);
    }
    const UsageFigure *figure = &attempt->run.figure;
    if (figure->memory_presence >= ROUNDED && !figure->interim && is_dated(attempt->run.end) &&
        !attempt->sharer)
        emit_sample(pool, attempt, attempt->run.end, figure->ref, "gpu_mem_kb",
                    1024.0 * figure->memory_mb);
}

void pool_emit_samples(Pool *pool) {
    Condor *condor = pool->condor;
    size_t next = 0;
    vec_sort(&condor->samples, compare_samples);
    VEC_EACH (attempt, &pool->attempts) {
        const RunFacts *run = &attempt->run;
        Time until = attempt_is_last(pool, attempt) ? FOREVER : attempt[1].run.start.time - 1;
        until = is_dated(run->end) ? MIN(until, run->end.time + run->end.late) : until;
        for (; next < condor->samples.count; next++) {
            const Sample *sample = &condor->samples.items[next];
            if (sample->job > run->job || (sample->job == run->job && sample->time > until))
                break;
            if (sample->job == run->job && sample->time + SECOND > run->start.time)
                attempt->samples = attempt->sample_count++ ? attempt->samples : sample;
        }
        emit_run_samples(pool, attempt);
    }
}
