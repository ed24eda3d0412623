/* Cuts the record itself. A job goes with all of its events; any other event goes alone. */
#include "case/findings.h"
#include "replay/shrink/ddmin.h"
#include "replay/shrink/shrink.h"

typedef struct Cutter {
    const History *history;
    const Finding *finding;
    const CheckOptions *options;
    Shrunk *shrunk;
    Map known;      /* the whole history's findings, by identity */
    Subset left;    /* indexes of the events that have not been cut */
    Bitset offered; /* the units that this round may cut */
    Bitset kept;    /* of those, the ones that the candidate keeps */
    bool by_job;    /* a unit is a job's name, or else an event's index */
    bool lenient;   /* invented findings are put up with */
    Subset trial;
} Cutter;

/* Without a job, its GPUs look free. The message tells a finding from one that this makes up. */
static uint64_t identity_of(const Finding *finding) {
    const int64_t traits[] = {finding->check, finding->proven, finding->start,
                              finding->node,  finding->gpu,    finding->cause};
    return slice_hash((Slice){(const char *)traits, sizeof traits}) ^
           slice_hash(slice_of(finding->message));
}

static bool is_faithful(Cutter *cutter, const Subset *events) {
    const History *history = cutter->history;
    Checker *checker = checker_create(history->names, cutter->options);
    VEC_EACH (index, events)
        checker_event(checker, &history->events.items[*index]);
    CheckResult checked;
    checker_finish(checker, history, &checked);
    bool found = false, invented = false;
    VEC_EACH (finding, &checked.findings) {
        found = found || (identity_of(finding) == identity_of(cutter->finding) &&
                          finding->end == cutter->finding->end);
        invented = invented || !map_get(&cutter->known, identity_of(finding));
    }
    check_result_free(&checked);
    cutter->shrunk->attempts++;
    return found && (!invented || cutter->lenient);
}

static bool holds_with_units(void *context, const Subset *units) {
    Cutter *cutter = context;
    cutter->kept.count = cutter->trial.count = 0;
    VEC_EACH (unit, units)
        bitset_put(&cutter->kept, *unit, true);
    VEC_EACH (index, &cutter->left) {
        uint32_t unit = cutter->by_job ? cutter->history->events.items[*index].job : *index;
        if (!bitset_has(&cutter->offered, unit) || bitset_has(&cutter->kept, unit))
            vec_push(&cutter->trial, *index);
    }
    if (!is_faithful(cutter, &cutter->trial))
        return false;
    subset_copy(&cutter->left, &cutter->trial);
    return true;
}

static bool cut_offered(Cutter *cutter, bool by_job) {
    Subset units = {0};
    cutter->by_job = by_job;
    BITSET_EACH (unit, &cutter->offered)
        vec_push(&units, (uint32_t)unit);
    bool cut = units.count &&
               (holds_with_units(cutter, &(Subset){0}) || ddmin(&units, holds_with_units, cutter));
    cutter->offered.count = 0;
    vec_free(&units);
    return cut;
}

static bool cut_jobs(Cutter *cutter) {
    VEC_EACH (index, &cutter->left)
        bitset_put(&cutter->offered, cutter->history->events.items[*index].job, true);
    bitset_put(&cutter->offered, NO_NAME, false);
    for (size_t i = 0; i < cutter->finding->party_count; i++)
        bitset_put(&cutter->offered, cutter->finding->parties[i].job, false);
    return cut_offered(cutter, true);
}

static bool declares_used_place(const Cluster *cluster, const Event *event) {
    NameList keys = event->kind == EVENT_GPU ? cluster_gpu_keys(cluster, event) : (NameList){0};
    for (size_t i = 0; i < keys.count; i++)
        if (cluster->gpus.items[cluster_gpu(cluster, keys.items[i])].seen_in_use)
            return true;
    if (event->kind == EVENT_NODE)
        VEC_EACH (gpu, &cluster->nodes.items[cluster_node(cluster, event->detail->node)].gpus)
            if (cluster->gpus.items[*gpu].seen_in_use)
                return true;
    return false;
}

/* Readings go one by one, except where they are what the finding is about. */
static bool is_spare_reading(const Cutter *cutter, const Event *event) {
    return event->kind == EVENT_SAMPLE && !CHECK_INFO[cutter->finding->check].about_usage;
}

/* What says that the record is incomplete stays, and so do the places on which the jobs ran. */
static bool cut_other_events(Cutter *cutter) {
    const Event *events = cutter->history->events.items;
    Cluster *cluster = cluster_create(cutter->history->names);
    VEC_EACH (index, &cutter->left)
        cluster_apply(cluster, &events[*index]);
    VEC_EACH (index, &cutter->left) {
        const Event *event = &events[*index];
        bitset_put(&cutter->offered, *index,
                   (!event->job || is_spare_reading(cutter, event)) &&
                       event->kind != EVENT_COVERAGE && event->kind != EVENT_GAP &&
                       !declares_used_place(cluster, event));
    }
    cluster_destroy(cluster);
    return cut_offered(cutter, false);
}

/* A first guess that usually saves the whole search: the jobs that the finding names or cites. */
static void cut_to_evidence(Cutter *cutter) {
    Subset jobs = {0};
    VEC_EACH (event, &cutter->history->events) {
        bitset_put(&cutter->offered, event->job, event->job != NO_NAME);
        if (event->job && finding_cites(cutter->finding, event->ref))
            vec_push(&jobs, event->job);
    }
    for (size_t i = 0; i < cutter->finding->party_count; i++)
        vec_push(&jobs, cutter->finding->parties[i].job);
    /* Those jobs alone leave the other GPUs idle, which invents findings until these are cut too.
     */
    cutter->by_job = cutter->lenient = true;
    bool enough = holds_with_units(cutter, &jobs);
    cutter->offered.count = 0;
    if (enough)
        cut_other_events(cutter);
    cutter->lenient = false;
    if (!is_faithful(cutter, &cutter->left))
        subset_fill(&cutter->left, cutter->history->events.count);
    vec_free(&jobs);
}

void shrink_record(Shrunk *shrunk) {
    const History *history = &shrunk->original->history;
    Cutter cutter = {history, shrunk->finding, &shrunk->original->checker, shrunk};
    VEC_EACH (other, &shrunk->original->checked.findings)
        *map_slot(&cutter.known, identity_of(other)) = 1;
    subset_fill(&cutter.left, history->events.count);
    cut_to_evidence(&cutter);
    for (bool cut = true; cut;) {
        cut = cut_jobs(&cutter);
        cut = cut_other_events(&cutter) || cut;
    }
    VEC_EACH (index, &cutter.left)
        vec_push(&shrunk->events, history->events.items[*index]);
    shrunk->reproduced = true;
    map_free(&cutter.known);
    vec_free(&cutter.left);
    vec_free(&cutter.offered);
    vec_free(&cutter.kept);
    vec_free(&cutter.trial);
}
