/* This merges two files' facts about one run, field by field. The more trusted source wins unless
 * the other is more exact. reconcile.c has decided that they are one run. */
#include "parsers/htcondor/pool.h"

/* A slot's name says more than a host's alias, and an alias more than an address. */
static bool places_better(const Place *other, const Place *place, bool outranks) {
    if (other->startd)
        return outranks || !place->startd;
    return !place->host || (place->host_is_bare && other->host);
}

static void merge_place(Place *place, const Place *other, bool outranks) {
    Place old = *place;
    if (places_better(other, place, outranks))
        *place = *other;
    if (!place->slot)
        place->slot = old.slot ? old.slot : other->slot;
    place->socket = old.socket ? old.socket : other->socket;
}

static bool starts_better(const RunFacts *other, const RunFacts *run) {
    bool hour_in_doubt = run->start.late >= HOUR, other_hour_in_doubt = other->start.late >= HOUR;
    if (hour_in_doubt != other_hour_in_doubt)
        return hour_in_doubt;
    if (other->source_kind != run->source_kind)
        return other->source_kind > run->source_kind;
    return other->start.late < run->start.late;
}

static void merge_start(RunFacts *run, const RunFacts *other) {
    if (is_dated(other->start) && starts_better(other, run)) {
        run->start = other->start;
        run->start_ref = other->start_ref;
    }
    if (is_dated(other->start) && other->activated != NO_TIME &&
        (run->activated == NO_TIME || !stamped_by_startd(other->source_kind)))
        run->activated = other->activated;
}

static bool is_vague(Stamp stamp) {
    return stamp.early > SECOND || stamp.late > SECOND;
}

/* The startd knows when a run ended that the access point had lost. */
static bool ends_better(const RunFacts *other, const RunFacts *run) {
    if (!is_dated(run->end) || !is_dated(other->end))
        return is_dated(other->end);
    bool bounded = is_vague(run->end), other_bounded = is_vague(other->end);
    if (bounded != other_bounded) {
        const RunFacts *vague = bounded ? run : other, *sharp = bounded ? other : run;
        if (vague->outcome != RUN_LOST || stamped_by_startd(sharp->end_source_kind))
            return bounded;
    }
    return other->end_source_kind > run->end_source_kind ||
           (other->end_source_kind == run->end_source_kind && other->end.late < run->end.late);
}

static void merge_figure(UsageFigure *figure, const UsageFigure *other) {
    if (figure->interim != other->interim) {
        const UsageFigure *final = figure->interim ? other : figure,
                          *interim = figure->interim ? figure : other;
        *figure = final->presence != UNSEEN ? *final : *interim;
        return;
    }
    UsageFigure kept = other->presence > figure->presence ? *other : *figure;
    const UsageFigure *memory = other->memory_presence > figure->memory_presence ? other : figure;
    kept.memory_presence = memory->memory_presence;
    kept.memory_mb = memory->memory_mb;
    *figure = kept;
}

static void merge_resources(RunFacts *run, const RunFacts *other, bool outranks) {
    if (other->gpus && (!run->gpus || other->gpus_source_kind > run->gpus_source_kind)) {
        run->gpus = other->gpus;
        run->gpus_ref = other->gpus_ref;
        run->gpus_source_kind = other->gpus_source_kind;
        run->gpu_count = other->gpu_count;
    } else if (!run->gpus && other->gpu_count != UNKNOWN_COUNT &&
               (outranks || run->gpu_count == UNKNOWN_COUNT)) {
        run->gpu_count = other->gpu_count;
    }
    if (other->asked_gpus != UNKNOWN_COUNT && (outranks || run->asked_gpus == UNKNOWN_COUNT))
        run->asked_gpus = other->asked_gpus;
    run->cpus = other->cpus && (outranks || !run->cpus) ? other->cpus : run->cpus;
    run->mem_mb = other->mem_mb && (outranks || !run->mem_mb) ? other->mem_mb : run->mem_mb;
    /* A run's own ad comes before the job's last, which may have been edited since. */
    if (other->ad && (!run->ad || other->source_kind == FROM_EPOCH ||
                      (other->source_kind == FROM_STARTD_HISTORY &&
                       !(run->source_kinds & SOURCE_BIT(FROM_EPOCH))))) {
        run->ad = other->ad;
        run->ad_ref = other->ad_ref;
    }
}

static void merge_exit(ExitTimes *exit, const ExitTimes *other) {
    if (exit->executed_s == UNKNOWN_COUNT)
        exit->executed_s = other->executed_s;
    if (exit->busy_s == UNKNOWN_COUNT)
        exit->busy_s = other->busy_s;
    /* An ad may keep an earlier run's time. */
    exit->exited_at = MAX(exit->exited_at, other->exited_at);
}

void run_facts_merge(RunFacts *run, const RunFacts *other) {
    bool outranks = other->source_kind > run->source_kind;
    merge_place(&run->place, &other->place, outranks);
    merge_start(run, other);
    merge_resources(run, other, outranks);
    merge_figure(&run->figure, &other->figure);
    merge_exit(&run->exit, &other->exit);
    if (ends_better(other, run)) {
        run->end = other->end;
        run->end_ref = other->end_ref;
        run->end_source_kind = other->end_source_kind;
    }
    run->outcome = MAX(run->outcome, other->outcome);
    run->seen = MAX(run->seen, other->seen);
    run->number = MAX(run->number, other->number);
    run->reuse = MAX(run->reuse, other->reuse);
    run->start_log = run->start_log ? run->start_log : other->start_log;
    run->lost_at = outranks ? other->lost_at : run->lost_at;
    run->poll = outranks ? other->poll : run->poll;
    run->source_kind =
        is_dated(other->start) ? MAX(run->source_kind, other->source_kind) : run->source_kind;
    run->source_kinds |= other->source_kinds;
}
