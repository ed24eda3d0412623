/* Emits what was seen of a run while it went on: usage samples and suspensions. */
#include "parsers/batch/batch_internal.h"

static const char *const METRIC_NAMES[] = {
    [MEM_KB] = "mem_kb",     [VMEM_KB] = "vmem_kb", [GPU_MEM_KB] = "gpu_mem_kb",
    [GPU_UTIL] = "gpu_util", [CPU_S] = "cpu_s",     [WALLTIME_S] = "walltime_s"};

static const Caveat SUSPENDED = {
    "suspended-holder",
    "it was suspended, and the scheduler may lend a suspended job's resources to another"};

static int compare_readings(const Sample *a, const Sample *b) {
    int order = COMPARE(a->metric, b->metric);
    /* Closing figures have no time, and come last. */
    return order ? order : COMPARE((uint64_t)a->at.time, (uint64_t)b->at.time);
}

static int compare_samples(const void *left, const void *right) {
    const RunSample *a = left, *b = right;
    int order = compare_readings(a->sample, b->sample);
    order = order ? order : COMPARE(b->sample->value, a->sample->value);
    order = order ? order : strcmp(a->path, b->path);
    return order ? order : COMPARE(a->sample->ref.line, b->sample->ref.line);
}

static void emit_sample(Batch *batch, const Sample *sample, Stamp at) {
    Event event =
        run_event(EVENT_SAMPLE, batch->job->id, batch->last_number, moment_of(at, sample->ref));
    Detail *detail = event_new_detail(&event, batch->reconciler->arena);
    detail->metric = names_add_string(batch->reconciler->names, METRIC_NAMES[sample->metric]);
    detail->value = sample->value;
    detail->reference = sample->limit;
    emit(batch->reconciler, &event);
}

void matched_run_emit_samples(Batch *batch, const MatchedRun *run, Stamp end) {
    batch->run_samples.count = 0;
    for (size_t i = 0; i < run->fact_count; i++) {
        const StoredFact *stored = run->facts[i];
        for (uint32_t k = 0; k < stored->sample_count; k++) {
            const Sample *sample = &batch->samples.items[stored->first_sample + k];
            vec_push(&batch->run_samples, (RunSample){sample, batch_path(batch, sample->ref)});
        }
    }
    vec_sort(&batch->run_samples, compare_samples);
    const Sample *previous = NULL;
    VEC_EACH (item, &batch->run_samples) {
        const Sample *sample = item->sample;
        bool repeats = previous && previous->metric == sample->metric &&
                       (!is_dated(sample->at) || compare_readings(previous, sample) == 0);
        Stamp at = is_dated(sample->at) ? sample->at : end;
        if (!repeats && is_dated(at))
            emit_sample(batch, sample, at);
        previous = sample;
    }
}

void matched_run_emit_suspensions(Batch *batch, const MatchedRun *run, Stamp end) {
    bool suspended = false, doubted = false;
    for (size_t i = 0; i < run->fact_count; i++) {
        const JobFact *fact = &run->facts[i]->fact;
        bool suspends = fact->kind == FACT_SUSPENDED;
        bool resumes = fact->kind == FACT_RESUMED || (fact->kind == FACT_RUNNING && fact->polled);
        if (suspended ? !resumes : !suspends)
            continue;
        Stamp at = is_dated(fact->at) ? fact->at : stamp_of_seconds(fact->seen);
        if (suspends && !doubted)
            matched_run_emit_caveat(batch, run, &SUSPENDED, fact->ref);
        suspended = suspends;
        doubted = true;
        if (at.time < run->start.time || (is_dated(end) && at.time > end.time))
            continue;
        Event event = run_event(suspends ? EVENT_SUSPEND : EVENT_RESUME, batch->job->id,
                                batch->last_number, moment_of(at, fact->ref));
        event.early = fact->polled ? slack_of(at.time - run->start.time) : event.early;
        emit(batch->reconciler, &event);
    }
}
