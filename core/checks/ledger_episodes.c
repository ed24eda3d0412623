/* Follows unaccounted use from round to round, until it stops or a start explains it. */
#include "core/checks/ledger.h"

Watch *ledger_watch(Ledger *ledger, Name key) {
    if (!name_table_get(&ledger->watch_of_key, key)) {
        vec_push(&ledger->watches, (Watch){0});
        name_table_set(&ledger->watch_of_key, key, (uint32_t)ledger->watches.count);
    }
    return &ledger->watches.items[name_table_get(&ledger->watch_of_key, key) - 1];
}

void ledger_end_episode(Ledger *ledger, uint32_t *episode) {
    if (*episode)
        ledger->episodes.items[*episode - 1].open = false;
    *episode = 0;
}

static void sight(Ledger *ledger, Checker *checker, uint32_t node, const Round *round,
                  const Reading *reading, uint32_t *slot, bool certain) {
    NodeWatch *watch = &ledger->nodes.items[node];
    if (!*slot || !ledger->episodes.items[*slot - 1].open) {
        vec_push(&watch->recent, (uint32_t)ledger->episodes.count);
        if (checker->announcer)
            vec_push(&ledger->unsettled, (uint32_t)ledger->episodes.count);
        vec_push(&ledger->episodes, (Episode){.first = *reading,
                                              .node = node,
                                              .busy = round->busy,
                                              .held = round->held,
                                              .idle_allocated = round->idle_allocated,
                                              .certain_since = NO_TIME,
                                              .confirmed_at = NO_TIME,
                                              .whole_node = slot == &watch->episode,
                                              .open = true});
        *slot = (uint32_t)ledger->episodes.count;
    }
    Episode *episode = &ledger->episodes.items[*slot - 1];
    episode->last = reading->event;
    episode->stated =
        episode->stated || reading_has_status(checker, &reading->event, "unallocated");
    if (!certain || episode->confirmed_at != NO_TIME)
        return;
    if (episode->certain_since == NO_TIME)
        episode->certain_since = round->time;
    /* A record made of polls misses a job that fits between two of them. */
    bool record_looked =
        !checker->cluster->incomplete || round->last_record > episode->certain_since;
    if (round->time - episode->certain_since >= ledger_lag(checker) && record_looked)
        episode->confirmed_at = round->time;
}

static void checker_round(Ledger *ledger, Checker *checker, uint32_t node, Round *round) {
    int64_t excess = round->busy - round->held;
    bool all_in_excess = excess >= (int64_t)round->strays.count;
    Reading *unplaced = NULL;
    VEC_EACH (stray, &round->strays) {
        uint32_t *slot = &ledger_watch(ledger, stray->event.gpu)->episode;
        bool named = stray->comparable && !(stray->event.flags & EVENT_DOUBT);
        stray->known_free = named ? stray->known_free : round->all_known;
        bool certain = named || all_in_excess;
        bool may_be_misnumbered = stray->comparable && excess <= 0;
        if (certain || may_be_misnumbered) {
            sight(ledger, checker, node, round, stray, slot, certain);
        } else {
            ledger_end_episode(ledger, slot);
            unplaced = unplaced ? unplaced : stray;
        }
    }
    uint32_t *slot = &ledger->nodes.items[node].episode;
    if (unplaced && excess > 0)
        sight(ledger, checker, node, round, unplaced, slot, true);
    else if (*slot && ledger->episodes.items[*slot - 1].last.ref.source == round->source)
        ledger_end_episode(ledger, slot);
    vec_free(&round->strays);
}

void ledger_judge_rounds_before(Ledger *ledger, Checker *checker, uint32_t node, Time time) {
    NodeWatch *watch = &ledger->nodes.items[node];
    VEC_EACH (round, &watch->rounds)
        if (round->time < time)
            checker_round(ledger, checker, node, round);
    vec_keep_if(round, &watch->rounds, round->time >= time);
}

/* Use that began just before a start on the node is that run's, seen through another clock. */
void ledger_excuse_by_start(Ledger *ledger, Checker *checker, const Event *start) {
    Time earliest = event_earliest(start);
    LIST_EACH (allocation, checker->cluster->assigned->allocations, next_in_run) {
        if (allocation->node >= ledger->nodes.count)
            continue;
        ledger_judge_rounds_before(ledger, checker, allocation->node, FOREVER);
        NodeWatch *watch = &ledger->nodes.items[allocation->node];
        VEC_EACH (index, &watch->recent) {
            Episode *episode = &ledger->episodes.items[*index];
            Time began = event_latest(&episode->first.event);
            if (earliest == NO_TIME || began >= earliest - ledger_lag(checker)) {
                episode->dropped = true;
                episode->open = false;
            }
        }
        watch->recent.count = 0;
    }
}
