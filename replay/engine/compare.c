/* Compares a replay with the record: where their starts first differ, and which findings remain. */
#include "replay/engine/replay.h"

/* A batch system looks at its queue about this often, so such a delay is no decision. */
#define SCHEDULING_CYCLE MINUTE

/* The same for any order of the list. */
static uint64_t hash_of_set(const Names *names, Name list) {
    uint64_t hash = 0;
    for (Slice rest = names_slice(names, list), item; slice_take_field(&rest, ',', &item);)
        hash += slice_hash(item);
    return hash;
}

static bool are_alike(const Names *names, const Start *a, const Start *b, Duration tolerance) {
    return llabs(a->time - b->time) <= tolerance &&
           (a->gpus == b->gpus || !a->gpus || !b->gpus ||
            hash_of_set(names, a->gpus) == hash_of_set(names, b->gpus));
}

/* Finds the earliest start in `own` that `other` lacks. A start matches that of the same job and
 * number, on the same GPUs. `*counterpart` becomes that start in `other`, if there is one. */
static Start first_difference(const Names *names, const Starts *own, const Starts *other,
                              Duration tolerance, Start *counterpart) {
    NameTable next_of_job = {0}; /* index into `other`, plus 1 */
    uint32_t *following = xcalloc(other->count, sizeof *following);
    for (size_t i = other->count; i-- > 0;) {
        following[i] = name_table_get(&next_of_job, other->items[i].job);
        name_table_set(&next_of_job, other->items[i].job, (uint32_t)i + 1);
    }
    Start different = {.time = FOREVER};
    VEC_EACH (start, own) {
        uint32_t slot = name_table_get(&next_of_job, start->job);
        if (!slot || !are_alike(names, start, &other->items[slot - 1], tolerance)) {
            different = *start;
            *counterpart = slot ? other->items[slot - 1] : *counterpart;
            break;
        }
        name_table_set(&next_of_job, start->job, following[slot - 1]);
    }
    free(following);
    vec_free(&next_of_job);
    return different;
}

Divergence starts_diverge(const Workload *workload, const Starts *replayed) {
    Duration tolerance = workload->lacks_lease_table ? SCHEDULING_CYCLE : 0;
    Divergence was = {0}, is = {0};
    was.recorded =
        first_difference(workload->names, &workload->starts, replayed, tolerance, &was.replayed);
    was.job = was.recorded.job;
    was.time = was.recorded.time;
    is.replayed =
        first_difference(workload->names, replayed, &workload->starts, tolerance, &is.recorded);
    is.job = is.replayed.job;
    is.time = is.replayed.time;
    Divergence first = is.time < was.time ? is : was;
    return first.time <= workload->last_time ? first : (Divergence){0};
}

static uint64_t subject_key(const Finding *finding) {
    return map_key(finding->check, finding->party_count ? finding->parties[0].job : NO_NAME);
}

void replay_compare(const Replay *replay, const CheckResult *recorded,
                    CheckComparison outcomes[CHECK_COUNT]) {
    memset(outcomes, 0, CHECK_COUNT * sizeof *outcomes);
    Map unmatched = {0};
    VEC_EACH (finding, &recorded->findings) {
        outcomes[finding->check].recorded++;
        if (replay->checked.findings.count)
            ++*map_slot(&unmatched, subject_key(finding));
    }
    VEC_EACH (finding, &replay->checked.findings) {
        uint32_t *left = map_slot(&unmatched, subject_key(finding));
        outcomes[finding->check].replayed++;
        outcomes[finding->check].remaining += *left > 0;
        *left -= *left > 0;
    }
    map_free(&unmatched);
}
