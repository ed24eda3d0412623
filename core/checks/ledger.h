/* The state of ledger-mismatch. Readings are weighed against the record and gathered in rounds
 * (ledger_rounds.c), rounds extend or end episodes (ledger_episodes.c), and each episode that
 * nothing excuses becomes a finding (ledger_finding.c). */
#pragma once

#include "core/checks/check.h"

typedef struct Reading {
    Event event;
    Name id;         /* the GPU's, on its node */
    bool comparable; /* the record would show this very GPU as held */
    bool known_free; /* the history saw it given back */
    Ref freed_ref;
    Party leaver; /* who held it while it was last busy */
} Reading;

/* One file's readings of one node at one moment. */
typedef struct Round {
    uint32_t source, serial;
    Time time, last_record;
    int64_t busy, held; /* `held` is the most that the record can account for */
    bool all_known;
    Name idle_allocated;
    VEC(Reading) strays; /* busy, and not held under that name */
} Round;

/* Unaccounted use of one GPU, or of a node where it cannot be told which, until it stops. */
typedef struct Episode {
    Reading first;
    Event last;
    uint32_t node;
    int64_t busy, held;
    Name idle_allocated;
    Time certain_since, confirmed_at; /* NO_TIME until then */
    bool whole_node, stated, open, dropped;
    bool announced, announced_proven;
} Episode;

typedef struct Watch {
    uint32_t episode; /* index + 1 */
    uint32_t round;   /* the latest in which it was counted as busy */
    bool busy_while_held;
} Watch;

typedef struct NodeWatch {
    VEC(Round) rounds;    /* those still being filled */
    VEC(uint32_t) recent; /* episodes that a start may yet explain */
    uint32_t episode;
} NodeWatch;

typedef struct Ledger {
    VEC(Watch) watches;
    NameTable watch_of_key;
    VEC(NodeWatch) nodes;
    VEC(Episode) episodes;
    VEC(uint32_t) unsettled; /* with an observer: episodes that it has not yet heard the end of */
    VEC(Party) last_holders; /* by GPU */
    uint32_t rounds;
    bool has_record;
    Time last_record;
    uint64_t compared, unplaced, uncovered, assumed;
    uint64_t beyond_record; /* compared since `last_record`: void if nothing follows */
} Ledger;

static inline bool reading_has_status(const Checker *checker, const Event *event,
                                      const char *status) {
    return slice_is(names_slice(checker->names, event->status), status);
}

/* How long processes take to go, and readings to arrive. */
static inline Duration ledger_lag(const Checker *checker) {
    return MAX(MINUTE, checker->options.policy.grace) + checker->options.policy.clock_skew;
}

/* Adds a reading of the GPU `id` to its node's round. */
void ledger_weigh(Ledger *ledger, Checker *checker, const Event *event, uint32_t node, Name id);

/* Valid until the next call. */
Watch *ledger_watch(Ledger *ledger, Name key);
void ledger_end_episode(Ledger *ledger, uint32_t *episode);
/* Closes the node's rounds that began before `time`. */
void ledger_judge_rounds_before(Ledger *ledger, Checker *checker, uint32_t node, Time time);
void ledger_excuse_by_start(Ledger *ledger, Checker *checker, const Event *start);

void ledger_file(const Ledger *ledger, Checker *checker, const Episode *episode);
/* Tells the observer what is new about the episode. Returns false once there is no more to tell. */
bool ledger_announce(const Ledger *ledger, Checker *checker, Episode *episode);
