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

/* The earliest start in `own` that has no like in `other`: the same job's start of the same number,
 * on the same GPUs. `*twin` is that job's start there, or stays as it is. */
static Start first_unlike(const Names *names, const Starts *own, const Starts *other,
                          Duration tolerance, Start *twin) {
    NameTable next_of_job = {0}; /* index into `other`, plus 1 */
    uint32_t *following = xcalloc(other->count, sizeof *following);
    for (size_t i = other->count; i-- > 0;) {
        following[i] = name_table_get(&next_of_job, other->items[i].job);
        name_table_set(&next_of_job, other->items[i].job, (uint32_t)i + 1);
    }
    Start unlike = {.time = FOREVER};
    VEC_EACH (start, own) {
        uint32_t slot = name_table_get(&next_of_job, start->job);
        if (!slot || !are_alike(names, start, &other->items[slot - 1], tolerance)) {
            unlike = *start;
            *twin = slot ? other->items[slot - 1] : *twin;
            break;
        }
        name_table_set(&next_of_job, start->job, following[slot - 1]);
    }
    free(following);
    vec_free(&next_of_job);
    return unlike;
}

Divergence starts_diverge(const Workload *workload, const Starts *replayed) {
    Duration tolerance = workload->foreign ? SCHEDULING_CYCLE : 0;
    Divergence was = {0}, is = {0};
    was.recorded =
        first_unlike(workload->names, &workload->starts, replayed, tolerance, &was.replayed);
    was.job = was.recorded.job;
    was.time = was.recorded.time;
    is.replayed =
        first_unlike(workload->names, replayed, &workload->starts, tolerance, &is.recorded);
    is.job = is.replayed.job;
    is.time = is.replayed.time;
    Divergence first = is.time < was.time ? is : was;
    return first.time <= workload->last_time ? first : (Divergence){0};
}

static uint64_t subject_key(const Finding *finding) {
    return map_key(finding->check, finding->party_count ? finding->parties[0].job : NO_NAME);
}

void replay_compare(const Replay *replay, const CheckResult *recorded,
                    Outcome outcomes[CHECK_COUNT]) {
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
