/* ledger-mismatch: a GPU reports use that the scheduler's record does not account for.
 * It cannot see a stray process on a GPU that some job holds, nor anything between two readings.
 *
 * A `device` event shows use by its memory, or by status "busy". Status "allocated" or
 * "unallocated" is the scheduler's own word, given with the reading. Doubt means that the two sides
 * may number the GPUs differently, so only a node with more GPUs busy than held proves anything.
 * That needs all of a node's readings of one moment, so they are judged together, as a Round. */
#include "replay/checks/check.h"

/* Less than a CUDA context takes, and more than an idle driver or display. */
enum { IN_USE_MB = 200 };
/* How long processes take to go, and readings to arrive. */
#define LAG MINUTE
#define ONE_MOMENT (SECOND / 2)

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

typedef struct State {
    VEC(Watch) watches;
    NameTable watch_of_key;
    VEC(NodeWatch) nodes;
    VEC(Episode) episodes;
    VEC(Party) last_holders; /* by GPU */
    uint32_t rounds;
    bool has_record;
    Time last_record;
    uint64_t compared, unplaced, uncovered, assumed;
    uint64_t beyond_record; /* compared since `last_record`: void if nothing follows */
} State;

static bool has_status(const Judge *judge, const Event *event, const char *status) {
    return slice_is(names_slice(judge->names, event->status), status);
}

static Duration lag_of(const Judge *judge) {
    return MAX(LAG, judge->options.policy.grace) + judge->options.policy.clock_skew;
}

static bool freed_lately(const Judge *judge, Time free_since, const Event *event) {
    return free_since != NO_TIME && (event_earliest(event) == NO_TIME ||
                                     free_since >= event_earliest(event) - lag_of(judge));
}

static bool may_be_held(const Judge *judge, const Gpu *gpu, const Event *event) {
    return gpu->holder_count || lease_is_live(&gpu->lease, event->time) ||
           freed_lately(judge, gpu->free_since, event);
}

/* GPUs that runs may have on the node without the record naming them. */
static int64_t unnamed_on(const Judge *judge, uint32_t index, const Event *event) {
    int64_t most = 0;
    const uint32_t places[] = {index, NAMELESS_NODE};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        const Node *node = &judge->cluster->nodes.items[places[i]];
        most += freed_lately(judge, node->free_since, event) ? INT32_MAX : node->unnamed_max;
    }
    return most;
}

static Watch *watch_of(State *state, Name key) {
    if (!name_table_get(&state->watch_of_key, key)) {
        vec_push(&state->watches, (Watch){0});
        name_table_set(&state->watch_of_key, key, (uint32_t)state->watches.count);
    }
    return &state->watches.items[name_table_get(&state->watch_of_key, key) - 1];
}

static void end_episode(State *state, uint32_t *episode) {
    if (*episode)
        state->episodes.items[*episode - 1].open = false;
    *episode = 0;
}

static void sight(State *state, Judge *judge, uint32_t node, const Round *round,
                  const Reading *reading, uint32_t *slot, bool certain) {
    NodeWatch *watch = &state->nodes.items[node];
    if (!*slot || !state->episodes.items[*slot - 1].open) {
        vec_push(&watch->recent, (uint32_t)state->episodes.count);
        vec_push(&state->episodes, (Episode){.first = *reading,
                                             .node = node,
                                             .busy = round->busy,
                                             .held = round->held,
                                             .idle_allocated = round->idle_allocated,
                                             .certain_since = NO_TIME,
                                             .confirmed_at = NO_TIME,
                                             .whole_node = slot == &watch->episode,
                                             .open = true});
        *slot = (uint32_t)state->episodes.count;
    }
    Episode *episode = &state->episodes.items[*slot - 1];
    episode->last = reading->event;
    episode->stated = episode->stated || has_status(judge, &reading->event, "unallocated");
    if (!certain || episode->confirmed_at != NO_TIME)
        return;
    if (episode->certain_since == NO_TIME)
        episode->certain_since = round->time;
    /* A record made of polls misses a job that fits between two of them. */
    bool record_looked = !judge->cluster->incomplete || round->last_record > episode->certain_since;
    if (round->time - episode->certain_since >= lag_of(judge) && record_looked)
        episode->confirmed_at = round->time;
}

static void judge_round(State *state, Judge *judge, uint32_t node, Round *round) {
    int64_t excess = round->busy - round->held;
    bool all_in_excess = excess >= (int64_t)round->strays.count;
    Reading *unplaced = NULL;
    VEC_EACH (stray, &round->strays) {
        uint32_t *slot = &watch_of(state, stray->event.gpu)->episode;
        bool named = stray->comparable && !(stray->event.flags & EVENT_DOUBT);
        stray->known_free = named ? stray->known_free : round->all_known;
        if (named || all_in_excess || (stray->comparable && excess <= 0)) {
            sight(state, judge, node, round, stray, slot, named || all_in_excess);
        } else {
            end_episode(state, slot);
            unplaced = unplaced ? unplaced : stray;
        }
    }
    uint32_t *slot = &state->nodes.items[node].episode;
    if (unplaced && excess > 0)
        sight(state, judge, node, round, unplaced, slot, true);
    else if (*slot && state->episodes.items[*slot - 1].last.ref.source == round->source)
        end_episode(state, slot);
    vec_free(&round->strays);
}

static void judge_rounds_before(State *state, Judge *judge, uint32_t node, Time time) {
    NodeWatch *watch = &state->nodes.items[node];
    size_t kept = 0;
    VEC_EACH (round, &watch->rounds) {
        if (round->time < time)
            judge_round(state, judge, node, round);
        else
            watch->rounds.items[kept++] = *round;
    }
    watch->rounds.count = kept;
}

static Round *round_for(State *state, Judge *judge, uint32_t index, const Event *event) {
    vec_extend(&state->nodes, (size_t)index + 1);
    judge_rounds_before(state, judge, index, event->time - ONE_MOMENT);
    NodeWatch *watch = &state->nodes.items[index];
    VEC_EACH (round, &watch->rounds)
        if (round->source == event->ref.source)
            return round;
    const Node *node = &judge->cluster->nodes.items[index];
    Round round = {event->ref.source,
                   ++state->rounds,
                   event->time,
                   state->last_record,
                   .held = unnamed_on(judge, index, event),
                   .all_known = node->gpus.count && node->gpus.count >= (size_t)node->gpu_count};
    VEC_EACH (gpu, &node->gpus) {
        round.held += may_be_held(judge, &judge->cluster->gpus.items[*gpu], event);
        round.all_known = round.all_known && judge->cluster->gpus.items[*gpu].seen_in_use;
    }
    vec_push(&watch->rounds, round);
    return &watch->rounds.items[watch->rounds.count - 1];
}

/* Whether the node's GPUs go by ids of the same sort, so that comparing ids means anything. */
static bool is_comparable(const Judge *judge, uint32_t index, Name id, const Event *event) {
    const Node *node = &judge->cluster->nodes.items[index];
    if (unnamed_on(judge, index, event))
        return false;
    return !(event->flags & EVENT_DOUBT) ||
           (node->gpus.count && is_digit(*judge_text(judge, id)) &&
            is_digit(*judge_text(judge, judge->cluster->gpus.items[node->gpus.items[0]].id)));
}

static void weigh(State *state, Judge *judge, const Event *event, uint32_t node, Name id) {
    uint32_t index = cluster_gpu(judge->cluster, event->gpu);
    const Gpu *gpu = index == NO_INDEX ? NULL : &judge->cluster->gpus.items[index];
    Round *round = round_for(state, judge, node, event);
    Watch *watch = watch_of(state, event->gpu);
    bool busy = event_detail(event)->mem_mb >= IN_USE_MB || has_status(judge, event, "busy");
    bool allocated = has_status(judge, event, "allocated");
    /* A small process, which has `text`, does not show that the whole GPU is idle. */
    if (watch->round == round->serial || (!busy && event_detail(event)->text))
        return;
    bool held = allocated || (gpu && may_be_held(judge, gpu, event));
    watch->round = busy ? round->serial : 0;
    round->busy += busy;
    round->held += allocated && !(gpu && may_be_held(judge, gpu, event));
    round->idle_allocated = allocated && !busy ? id : round->idle_allocated;
    if (!busy || held) {
        watch->busy_while_held = busy;
        end_episode(state, &watch->episode);
        return;
    }
    Reading stray = {*event, id,
                     has_status(judge, event, "unallocated") ||
                         is_comparable(judge, node, id, event),
                     gpu && gpu->seen_in_use, gpu ? gpu->freed_ref : (Ref){0}};
    if (watch->busy_while_held && index < state->last_holders.count)
        stray.leaver = state->last_holders.items[index];
    vec_push(&round->strays, stray);
}

static void read_device(State *state, Judge *judge, const Event *event) {
    const Cluster *cluster = judge->cluster;
    uint32_t gpu = cluster_gpu(cluster, event->gpu);
    Slice id = names_slice(judge->names, event->gpu), host;
    Name node_name = event_detail(event)->node;
    if (slice_cut(id, "/", &host, &id))
        node_name = names_add(judge->names, host);
    uint32_t node = gpu != NO_INDEX ? cluster->gpus.items[gpu].node
                    : node_name     ? cluster_node(cluster, node_name)
                                    : NO_INDEX;
    bool stated = has_status(judge, event, "allocated") || has_status(judge, event, "unallocated");
    bool covered = state->has_record && (cluster->totals.runs || !cluster->incomplete);
    if (!node_name && gpu == NO_INDEX) {
        state->unplaced++;
    } else if (node == NO_INDEX || (!stated && !covered)) {
        state->uncovered++;
    } else {
        *(stated ? &state->compared : &state->beyond_record) += 1;
        state->assumed += (event->flags & EVENT_DOUBT) != 0;
        weigh(state, judge, event, node,
              gpu != NO_INDEX ? cluster->gpus.items[gpu].id : names_add(judge->names, id));
    }
}

/* Use that began just before a start on the node is that run's, seen through another clock. */
static void excuse_by_start(State *state, Judge *judge, const Event *start) {
    Time earliest = event_earliest(start);
    for (const Stay *stay = judge->cluster->assigned->stays; stay; stay = stay->next_in_run) {
        if (stay->node >= state->nodes.count)
            continue;
        judge_rounds_before(state, judge, stay->node, FOREVER);
        NodeWatch *watch = &state->nodes.items[stay->node];
        VEC_EACH (index, &watch->recent) {
            Episode *episode = &state->episodes.items[*index];
            Time began = event_latest(&episode->first.event);
            if (earliest == NO_TIME || began >= earliest - lag_of(judge)) {
                episode->dropped = true;
                episode->open = false;
            }
        }
        watch->recent.count = 0;
    }
}

static void describe(Judge *judge, const Episode *episode, Draft *draft) {
    const Reading *first = &episode->first;
    const Detail *detail = event_detail(&first->event);
    if (episode->whole_node) {
        text_printf(&draft->message, "%lld GPUs were in use, and the node's runs held %lld",
                    (long long)episode->busy, (long long)episode->held);
    } else {
        text_printf(&draft->message, "%s ",
                    detail->text ? judge_text(judge, detail->text) : "something");
        if (detail->mem_mb)
            text_printf(&draft->message, "used %d MiB of a GPU", detail->mem_mb);
        else
            text_add_string(&draft->message, "ran on a GPU");
        text_add_string(&draft->message, episode->stated
                                             ? " that the scheduler listed as unallocated"
                                             : " that no job held");
    }
    if (episode->certain_since == NO_TIME) {
        finding_cause(judge, "wrong-device");
        text_add_string(&draft->explanation,
                        "no more GPUs were busy than held: a job is on the wrong one, or the two "
                        "sides number them differently");
    } else if (first->leaver.job && !episode->whole_node) {
        finding_party(draft, first->leaver.job, first->leaver.run);
        finding_cause(judge, "process-outlived-job");
        text_printf(&draft->explanation, "the GPU stayed in use after job %s had left it",
                    judge_text(judge, first->leaver.job));
    } else if (episode->idle_allocated) {
        finding_cause(judge, "wrong-device");
        text_printf(&draft->explanation,
                    "GPU %s was allocated and idle, so its job may be running on this one",
                    judge_text(judge, episode->idle_allocated));
    } else {
        finding_cause(judge, "unaccounted-use");
    }
}

static void file(const State *state, Judge *judge, const Episode *episode) {
    const Event *first = &episode->first.event;
    if (episode->dropped || (!episode->stated && first->time > state->last_record))
        return;
    Draft *draft = finding_begin(judge, CHECK_LEDGER_MISMATCH, first->time);
    draft->finding.node = judge->cluster->nodes.items[episode->node].name;
    draft->finding.gpu = episode->whole_node ? NO_NAME : episode->first.id;
    draft->finding.end = episode->open ? NO_TIME : episode->last.time;
    finding_rest_on(draft, first);
    finding_cite(draft, episode->last.ref);
    if (!episode->whole_node)
        finding_cite(draft, episode->first.freed_ref);
    describe(judge, episode, draft);
    bool confirmed =
        episode->confirmed_at != NO_TIME && episode->confirmed_at <= state->last_record;
    draft->finding.proven = episode->stated || confirmed;
    draft->finding.assumes_silence = !episode->stated && !episode->first.known_free;
    if (!draft->finding.proven && episode->certain_since != NO_TIME)
        text_printf(&draft->explanation,
                    "%sit was seen too briefly to rule out a job that the record missed",
                    draft->explanation.count ? "; " : "");
    finding_file(judge);
}

/* Where the record breaks off, what was read since its last event cannot be compared with it. */
static void close_record(State *state, Judge *judge) {
    for (uint32_t node = 0; node < state->nodes.count; node++) {
        judge_rounds_before(state, judge, node, FOREVER);
        state->nodes.items[node].recent.count = 0;
        state->nodes.items[node].episode = 0;
    }
    VEC_EACH (episode, &state->episodes)
        file(state, judge, episode);
    VEC_EACH (watch, &state->watches)
        *watch = (Watch){0};
    state->episodes.count = 0;
    state->uncovered += state->beyond_record;
    state->beyond_record = 0;
}

static void after(void *context, Judge *judge, const Event *event) {
    State *state = context;
    if (event->kind == EVENT_DEVICE) {
        read_device(state, judge, event);
    } else if (event->kind == EVENT_GAP) {
        close_record(state, judge);
    } else if (event->job) {
        if (event->kind == EVENT_ASSIGN && state->nodes.count)
            excuse_by_start(state, judge, event);
        state->has_record = true;
        state->last_record = event->time;
        state->compared += state->beyond_record;
        state->beyond_record = 0;
    }
}

static void run_ending(void *context, Judge *judge, Run *run, const Event *event) {
    State *state = context;
    for (const Hold *hold = run->holds; hold && state->watches.count; hold = hold->next_in_run) {
        vec_extend(&state->last_holders, (size_t)hold->gpu + 1);
        state->last_holders.items[hold->gpu] = (Party){run->job->id, run->number};
    }
}

static void state_coverage(const State *state, Judge *judge) {
    if (!state->compared && !state->unplaced && !state->uncovered)
        judge_limit(
            judge, CHECK_LEDGER_MISMATCH, COVERAGE_NONE,
            "nothing here is from the GPUs themselves; collect nvidia-smi's CSV on each node");
    judge_limit_by_share(
        judge, CHECK_LEDGER_MISMATCH, state->compared, state->unplaced,
        "device readings are of an unknown node; put the node's name in the file's");
    judge_limit_by_share(
        judge, CHECK_LEDGER_MISMATCH, state->compared, state->uncovered,
        "device readings are of a time or node that the scheduler's record does not "
        "cover; collect both for the same period");
    if (state->assumed)
        judge_limit(
            judge, CHECK_LEDGER_MISMATCH, COVERAGE_PARTIAL,
            "the devices and the scheduler share no UUID, so only the number of busy GPUs on "
            "a node can prove a mismatch");
}

static void finish(void *context, Judge *judge) {
    State *state = context;
    close_record(state, judge);
    state_coverage(state, judge);
    VEC_EACH (node, &state->nodes) {
        vec_free(&node->rounds);
        vec_free(&node->recent);
    }
    vec_free(&state->nodes);
    vec_free(&state->watches);
    vec_free(&state->watch_of_key);
    vec_free(&state->episodes);
    vec_free(&state->last_holders);
}

const Check check_ledger = {
    .reports = CHECK_BIT(CHECK_LEDGER_MISMATCH),
    .state_size = sizeof(State),
    .after_kinds = KIND_BIT(EVENT_DEVICE) | KIND_BIT(EVENT_GAP) | KIND_BIT(EVENT_SUBMIT) |
                   KIND_BIT(EVENT_ASSIGN) | KIND_BIT(EVENT_LEASE) | KIND_BIT(EVENT_RELEASE) |
                   KIND_BIT(EVENT_PREEMPT) | KIND_BIT(EVENT_REQUEUE) | KIND_BIT(EVENT_END) |
                   KIND_BIT(EVENT_SAMPLE) | KIND_BIT(EVENT_NOTE),
    .after = after,
    .run_ending = run_ending,
    .finish = finish,
};
