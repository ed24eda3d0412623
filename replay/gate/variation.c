/* This file makes each kind of change. */
#include "replay/gate/variation.h"

/* One job in this many begins a burst, exits slowly, or has a GPU fail. */
enum { BURST_ODDS = 8, SLOW_EXIT_ODDS = 3, FAILURE_ODDS = 15 };
enum { LARGEST_BURST = 8, GAPS_OF_JITTER = 6 };
#define SLOWEST_EXIT (2 * MINUTE)
#define LONGEST_OUTAGE HOUR

typedef struct Varier {
    const Workload *original;
    Workload *varied;
    unsigned short random[3];
    Time first_arrival;
    double pace; /* The time since the first arrival is multiplied by this. */
} Varier;

const char *change_name(Change change) {
    static const char *const names[CHANGE_COUNT] = {"shifted arrivals", "bursts", "slow exits",
                                                    "GPU failures"};
    return names[change];
}

static size_t below(Varier *varier, size_t limit) {
    return (size_t)(erand48(varier->random) * (double)limit);
}

/* Each order of magnitude from a second on is as likely as the next. */
static Duration some_span(Varier *varier, Duration longest) {
    return (Duration)(SECOND * pow((double)longest / SECOND, erand48(varier->random)));
}

static Time at_pace(const Varier *varier, Time time) {
    if (time <= varier->first_arrival)
        return time;
    return varier->first_arrival + (Time)((double)(time - varier->first_arrival) * varier->pace);
}

static void move_arrival(Arrival *arrival, Time time) {
    if (arrival->withdrawn != NO_TIME)
        arrival->withdrawn += time - arrival->time;
    arrival->time = time;
}

static int compare_arrivals(const void *left, const void *right, void *names) {
    const Arrival *a = left, *b = right;
    int order = COMPARE(a->time, b->time);
    return order ? order : strcmp(names_text(names, a->job), names_text(names, b->job));
}

/* A busy cluster hides faults of placement, an idle one those of preemption. Both are tried. */
static void shift_arrivals(Varier *varier) {
    static const double paces[] = {0.5, 1, 2, 4};
    Workload *varied = varier->varied;
    varier->pace = paces[below(varier, COUNT_OF(paces))];
    size_t count = varied->arrivals.count;
    Duration span = at_pace(varier, varied->arrivals.items[count - 1].time) - varier->first_arrival;
    size_t jitter = GAPS_OF_JITTER * (size_t)MAX(span / (Duration)count, SECOND);
    VEC_EACH (arrival, &varied->arrivals)
        move_arrival(arrival, at_pace(varier, arrival->time) + (Duration)below(varier, jitter));
    qsort_r(varied->arrivals.items, count, sizeof(Arrival), compare_arrivals, varied->names);
    VEC_EACH (event, &varied->inventory)
        event->time = at_pace(varier, event->time);
    varied->last_time = at_pace(varier, varied->last_time) + (Duration)jitter;
}

static void make_bursts(Varier *varier) {
    Arrival *arrivals = varier->varied->arrivals.items;
    size_t count = varier->varied->arrivals.count;
    for (size_t first = below(varier, MIN(count, BURST_ODDS)); first < count;) {
        size_t size = 2 + below(varier, LARGEST_BURST - 1), end = MIN(first + size, count);
        for (size_t i = first + 1; i < end; i++)
            move_arrival(&arrivals[i], arrivals[first].time);
        first = end + below(varier, 2 * (size_t)BURST_ODDS);
    }
}

static void slow_exits(Varier *varier) {
    VEC_EACH (arrival, &varier->varied->arrivals) {
        if (!arrival->runtime || below(varier, SLOW_EXIT_ODDS))
            continue;
        arrival->exit_delay = some_span(varier, SLOWEST_EXIT);
        arrival->runtime += arrival->exit_delay;
    }
}

/* The GPU that a job got in the record fails as the job would start, soon after, or as it would
 * end. */
static void fail_gpu(Varier *varier, const Cluster *cluster, const Start *start,
                     const Arrival *arrival) {
    NameList keys = names_list(cluster->names, start->gpus);
    uint32_t index = keys.count ? cluster_gpu(cluster, keys.items[0]) : NO_INDEX;
    if (index == NO_INDEX)
        index = (uint32_t)below(varier, cluster->gpus.count);
    const Gpu *gpu = &cluster->gpus.items[index];
    const Duration delays[] = {0, some_span(varier, MINUTE), arrival->runtime};
    Time started = MAX(at_pace(varier, start->time), arrival->time);
    Time failure = MAX(started, gpu->listed_at) + delays[below(varier, COUNT_OF(delays))];
    workload_add_health(varier->varied, failure, gpu->key, false);
    workload_add_health(varier->varied, failure + some_span(varier, LONGEST_OUTAGE), gpu->key,
                        true);
}

static void fail_gpus(Varier *varier, const Cluster *cluster) {
    const Starts *starts = &varier->original->starts;
    if (!starts->count || !cluster->gpus.count)
        return;
    const Arrival *arrivals = varier->varied->arrivals.items;
    NameTable arrival_of_job = {0};
    for (uint32_t i = 0; i < varier->varied->arrivals.count; i++)
        name_table_set(&arrival_of_job, arrivals[i].job, i + 1);
    for (size_t left = 1 + starts->count / FAILURE_ODDS; left > 0; left--) {
        const Start *start = &starts->items[below(varier, starts->count)];
        uint32_t slot = name_table_get(&arrival_of_job, start->job);
        if (slot)
            fail_gpu(varier, cluster, start, &arrivals[slot - 1]);
    }
    vec_free(&arrival_of_job);
}

ChangeSet workload_vary(Workload *varied, const Workload *original, uint64_t seed) {
    workload_copy(varied, original);
    if (!varied->arrivals.count)
        return 0;
    Varier varier = {original, varied, .first_arrival = original->arrivals.items[0].time,
                     .pace = 1};
    uint64_t mixed = slice_hash((Slice){(const char *)&seed, sizeof seed});
    memcpy(varier.random, &mixed, sizeof varier.random);
    ChangeSet changes = 1 + (ChangeSet)below(&varier, (1U << CHANGE_COUNT) - 1);
    if (changes & 1U << CHANGE_SHIFTED_ARRIVALS)
        shift_arrivals(&varier);
    if (changes & 1U << CHANGE_BURSTS)
        make_bursts(&varier);
    if (changes & 1U << CHANGE_SLOW_EXITS)
        slow_exits(&varier);
    /* A job that is now later than it was may need a GPU that failed for good in the record. */
    workload_repair_at_end(varied);
    Cluster *cluster = workload_final_cluster(varied);
    if (changes & 1U << CHANGE_GPU_FAILURES)
        fail_gpus(&varier, cluster);
    cluster_destroy(cluster);
    events_sort(&varied->inventory);
    return changes;
}
