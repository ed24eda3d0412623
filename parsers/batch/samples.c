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

static void emit_sample(Runs *runs, const Sample *sample, Stamp at) {
    Event event = event_at(EVENT_SAMPLE, at, sample->ref);
    event.job = runs->life.job;
    event.run = runs->last_number;
    Detail *detail = event_new_detail(&event, runs->reconciler->arena);
    detail->metric = names_add_string(runs->reconciler->names, METRIC_NAMES[sample->metric]);
    detail->value = sample->value;
    detail->reference = sample->limit;
    emit(runs->reconciler, &event);
}

void attempt_emit_samples(Runs *runs, const Attempt *attempt, Stamp end) {
    runs->run_samples.count = 0;
    for (size_t i = 0; i < attempt->entry_count; i++) {
        const Entry *entry = attempt->entries[i];
        for (uint32_t k = 0; k < entry->sample_count; k++) {
            const Sample *sample = &runs->samples.items[entry->first_sample + k];
            vec_push(&runs->run_samples, (RunSample){sample, runs_path(runs, sample->ref)});
        }
    }
    vec_sort(&runs->run_samples, compare_samples);
    const Sample *previous = NULL;
    VEC_EACH (item, &runs->run_samples) {
        const Sample *sample = item->sample;
        bool repeats = previous && previous->metric == sample->metric &&
                       (!is_dated(sample->at) || compare_readings(previous, sample) == 0);
        Stamp at = is_dated(sample->at) ? sample->at : end;
        if (!repeats && is_dated(at))
            emit_sample(runs, sample, at);
        previous = sample;
    }
}

void attempt_emit_suspensions(Runs *runs, const Attempt *attempt, Stamp end) {
    bool suspended = false, doubted = false;
    for (size_t i = 0; i < attempt->entry_count; i++) {
        const Claim *claim = &attempt->entries[i]->claim;
        bool suspends = claim->kind == CLAIM_SUSPENDED;
        bool resumes =
            claim->kind == CLAIM_RESUMED || (claim->kind == CLAIM_RUNNING && claim->polled);
        if (suspended ? !resumes : !suspends)
            continue;
        Stamp at = is_dated(claim->at) ? claim->at : stamp_of_seconds(claim->seen);
        if (suspends && !doubted)
            attempt_emit_caveat(runs, attempt, &SUSPENDED, claim->ref);
        suspended = suspends;
        doubted = true;
        if (at.time < attempt->start.time || (is_dated(end) && at.time > end.time))
            continue;
        Event event = event_at(suspends ? EVENT_SUSPEND : EVENT_RESUME, at, claim->ref);
        event.early = claim->polled ? slack_of(at.time - attempt->start.time) : event.early;
        event.job = runs->life.job;
        event.run = runs->last_number;
        emit(runs->reconciler, &event);
    }
}
