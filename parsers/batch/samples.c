/* Emits a run's usage samples. */
#include "parsers/batch/batch_internal.h"

static const char *const METRIC_NAMES[] = {
    [MEM_KB] = "mem_kb",     [VMEM_KB] = "vmem_kb", [GPU_MEM_KB] = "gpu_mem_kb",
    [GPU_UTIL] = "gpu_util", [CPU_S] = "cpu_s",     [WALLTIME_S] = "walltime_s"};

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
    double peak = 0;
    VEC_EACH (item, &batch->run_samples) {
        const Sample *sample = item->sample;
        bool is_first = !previous || previous->metric != sample->metric;
        /* A closing figure may be the highest of the run, so it counts only as a new peak. */
        bool repeats = !is_first && (is_dated(sample->at) ? compare_readings(previous, sample) == 0
                                                          : sample->value <= peak);
        peak = is_first ? sample->value : MAX(peak, sample->value);
        Stamp at = is_dated(sample->at) ? sample->at : end;
        if (!repeats && is_dated(at))
            emit_sample(batch, sample, at);
        previous = sample;
    }
}
