/* Takes from two accounts of one run what each knows best. */
#include "parsers/htcondor/story.h"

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

static bool starts_better(const Account *other, const Account *run) {
    bool hour_in_doubt = run->start.late >= HOUR, other_hour_in_doubt = other->start.late >= HOUR;
    if (hour_in_doubt != other_hour_in_doubt)
        return hour_in_doubt;
    if (other->witness != run->witness)
        return other->witness > run->witness;
    return other->start.late < run->start.late;
}

static void merge_start(Account *run, const Account *other) {
    if (is_dated(other->start) && starts_better(other, run)) {
        run->start = other->start;
        run->start_ref = other->start_ref;
    }
    if (is_dated(other->start) && other->activated != NO_TIME &&
        (run->activated == NO_TIME || !stamped_by_startd(other->witness)))
        run->activated = other->activated;
}

static bool is_vague(Stamp stamp) {
    return stamp.early > SECOND || stamp.late > SECOND;
}

/* The startd knows when a run ended that the access point had lost. */
static bool ends_better(const Account *other, const Account *run) {
    if (!is_dated(run->end) || !is_dated(other->end))
        return is_dated(other->end);
    bool bounded = is_vague(run->end), other_bounded = is_vague(other->end);
    if (bounded != other_bounded) {
        const Account *vague = bounded ? run : other, *sharp = bounded ? other : run;
        if (vague->outcome != RUN_LOST || stamped_by_startd(sharp->end_witness))
            return bounded;
    }
    return other->end_witness > run->end_witness ||
           (other->end_witness == run->end_witness && other->end.late < run->end.late);
}

static void merge_figure(Figure *figure, const Figure *other) {
    if (figure->interim != other->interim) {
        const Figure *final = figure->interim ? other : figure,
                     *interim = figure->interim ? figure : other;
        *figure = final->presence != UNSEEN ? *final : *interim;
        return;
    }
    Figure kept = other->presence > figure->presence ? *other : *figure;
    const Figure *memory = other->memory_presence > figure->memory_presence ? other : figure;
    kept.memory_presence = memory->memory_presence;
    kept.memory_mb = memory->memory_mb;
    *figure = kept;
}

static void merge_resources(Account *run, const Account *other, bool outranks) {
    if (other->gpus && (!run->gpus || other->gpus_witness > run->gpus_witness)) {
        run->gpus = other->gpus;
        run->gpus_ref = other->gpus_ref;
        run->gpus_witness = other->gpus_witness;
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
    if (other->ad &&
        (!run->ad || other->witness == BY_EPOCH ||
         (other->witness == BY_STARTD_HISTORY && !(run->witnesses & WITNESS_BIT(BY_EPOCH))))) {
        run->ad = other->ad;
        run->ad_ref = other->ad_ref;
    }
}

void account_merge(Account *run, const Account *other) {
    bool outranks = other->witness > run->witness;
    merge_place(&run->place, &other->place, outranks);
    merge_start(run, other);
    merge_resources(run, other, outranks);
    merge_figure(&run->figure, &other->figure);
    if (ends_better(other, run)) {
        run->end = other->end;
        run->end_ref = other->end_ref;
        run->end_witness = other->end_witness;
    }
    run->outcome = MAX(run->outcome, other->outcome);
    run->seen = MAX(run->seen, other->seen);
    run->number = MAX(run->number, other->number);
    run->reuse = MAX(run->reuse, other->reuse);
    run->start_log = run->start_log ? run->start_log : other->start_log;
    run->lost_at = outranks ? other->lost_at : run->lost_at;
    run->poll = outranks ? other->poll : run->poll;
    run->witness = is_dated(other->start) ? MAX(run->witness, other->witness) : run->witness;
    run->witnesses |= other->witnesses;
}
