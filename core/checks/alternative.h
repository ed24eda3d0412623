/* This search looks for a placement that the scheduler could have chosen instead. Whatever it finds
 * is a real one, so it may miss a fault but cannot invent one. It shares no search code with the
 * allocator. */
#pragma once

#include "core/checks/check.h"

/* This is added to a count of victims that may not be the least, so that it never wins on number.
 */
enum { UNCOUNTED_VICTIMS = 1 << 24 };

typedef struct Alternative {
    double victim_priority; /* of the highest victim; -INFINITY with none */
    uint32_t victim_count;
    int tier;
    uint32_t node, gpu; /* These are the ones to show. `gpu` is NO_INDEX where GPUs are counted. */
    Name victim;        /* likewise */
    Ref victim_submit, victim_start;
    Time victim_since;
    Name withheld_text; /* This says why one of its nodes may not have been on offer. */
    Ref withheld_ref;
    bool may_be_withheld, may_be_exempt;
    bool assumes_silence;
    bool doubtful; /* a constraint, or what else ran on the node, is not fully known */
} Alternative;

static inline bool alternative_is_in_doubt(const Alternative *alternative) {
    return alternative->doubtful || alternative->may_be_withheld || alternative->may_be_exempt;
}

/* Lower is better. The key is victim-priority, fewest-victims or tier. */
static inline double alternative_cost(const Alternative *alternative, RankKey key) {
    if (key == RANK_VICTIM_PRIORITY)
        return alternative->victim_priority;
    return key == RANK_FEWEST_VICTIMS ? (double)alternative->victim_count : alternative->tier;
}

/* It returns the first key of the ranking on which the two differ, or RANK_KEY_COUNT. */
static inline RankKey alternatives_differ(const Alternative *a, const Alternative *b,
                                          const Ranking *ranking) {
    for (const RankKey *key = ranking->keys; key < ranking->keys + ranking->count; key++)
        if (alternative_cost(a, *key) != alternative_cost(b, *key))
            return *key;
    return RANK_KEY_COUNT;
}

/* A search keeps its scratch space from one use to the next. All zero is ready. */
typedef struct Search {
    Checker *checker;
    const Request *request;
    const Run *victim; /* the first that the scheduler preempted, or NULL */
    Name job;
    const Run *own;    /* its GPUs and room count as free */
    Time free_by;      /* a GPU counts as free only if it was so by then */
    bool counts_gpus;  /* The scheduler only counts the type of GPU that is asked for. */
    bool is_sustained; /* The GPUs must also have been listed, and the node had room, by then. */
    Ranking ranking;   /* of victims, without latest-start */
    Time least_start;  /* A run that started before this is no possible victim. */
    Tiers tiers;
    Bitset eligible, candidates, nodes;
    VEC(int) tier_limits;
    VEC(struct Eviction) evictions;
} Search;

/* `decision` is the event whose choice is in question. It returns false if the request is too
 * little known. */
bool search_begin(Search *search, Checker *checker, const Request *request, Name job,
                  const Event *decision);
/* It finds the free placement of the best tier, if that is below `tier_to_beat`. */
bool search_free_placement(Search *search, int tier_to_beat, Alternative *best);
/* It finds the best placement by `ranking` that preempts victims of up to `max_priority`. */
bool search_victims(Search *search, double max_priority, Alternative *best);
void search_free(Search *search);

/* It adds the lines that show the alternative to the checker's draft, and its doubts. */
void alternative_cite(Checker *checker, const Alternative *alternative);

/* The two searches share these functions. */
bool search_gpu_is_free(const Search *search, uint32_t gpu);
bool search_node_has_room(const Search *search, uint32_t node, int64_t freed_cpus,
                          int64_t freed_mem_mb);
/* It says whether the node is known not to have been on offer. */
bool search_node_is_withheld(const Search *search, uint32_t index, bool for_idle_gpus);
/* It adds to the alternative what is not known about this node of it. */
void search_doubt_node(const Search *search, uint32_t index, bool for_idle_gpus,
                       Alternative *alternative);
/* It fills `nodes` and `tier_limits` from `candidates`. */
void search_list_nodes(Search *search);
void search_add_node(Search *search, uint32_t index, int tier);

/* These serve a search that `counts_gpus`. */
void search_list_counted_nodes(Search *search, int tier_to_beat);
int search_node_tier(const Search *search, uint32_t index);
/* It returns how many are not booked for other jobs, which is below 0 on an overbooked node. */
int64_t search_counted_free(const Search *search, uint32_t index);
int32_t search_counted_held(const Search *search, const NodeAllocation *allocation);

static inline int32_t request_node_count(const Request *request) {
    return MAX(request->nodes, 1);
}

/* It rounds up, so that any split of the GPUs over the nodes is covered. */
static inline int32_t request_gpus_a_node(const Request *request) {
    return (request->gpus - 1) / request_node_count(request) + 1;
}
