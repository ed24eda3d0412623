/* Turns what a pod asks for into a request. Its selectors, affinity and tolerations become the list
 * of places that they allow, by the nodes' state at the time when it was placed. */
#include "parsers/kubernetes/claim_wishes.h"
#include "parsers/kubernetes/selectors.h"

/* An alternative of firstAvailable outranks any sum of affinity weights. */
enum { RANK_OF_A_CHOICE = 1 << 17 };

/* These settle a pod's places. Many pods have the same. */
typedef struct PlacesKey {
    Name rules, resource, wanted, own_node;
    Name closed_domains; /* These are the labels of the nodes that other pods keep it off. */
    int32_t gpus, had_no_choice;
    uint32_t node_changes;
} PlacesKey;

typedef struct Places {
    PlacesKey key;
    Name only, ranks;
    int64_t best_rank, worst_rank;
} Places;

typedef struct RequestCache {
    VEC(ClaimWishes) wishes;
    NameTable wishes_of_wanted;
    VEC(Places) places;
    Map places_of_hash;
    Text only, ranks;
    bool knows_budgets;
} RequestCache;

void request_cache_free(RequestCache *cache) {
    if (!cache)
        return;
    VEC_EACH (wishes, &cache->wishes)
        vec_free(&wishes->choices);
    vec_free(&cache->wishes);
    vec_free(&cache->wishes_of_wanted);
    vec_free(&cache->places);
    map_free(&cache->places_of_hash);
    vec_free(&cache->only);
    vec_free(&cache->ranks);
    free(cache);
}

static const ClaimWishes *wishes_of(Work *work, Name wanted) {
    RequestCache *cache = work->requests;
    if (!name_table_get(&cache->wishes_of_wanted, wanted)) {
        vec_push(&cache->wishes, claim_wishes(work, wanted));
        name_table_set(&cache->wishes_of_wanted, wanted, (uint32_t)cache->wishes.count);
    }
    return &cache->wishes.items[name_table_get(&cache->wishes_of_wanted, wanted) - 1];
}

static NodeFit fit_node(const Work *work, Dom rules, const KnownNode *node, const NodeSpan *span) {
    if (!span)
        return (NodeFit){.is_allowed = true};
    const NodeState *state = &span->first->state;
    return rules_fit_node(
        rules, &(NodeTraits){slice_of_name(work, node->name), slice_of_name(work, state->labels),
                             slice_of_name(work, state->taints), state->is_cordoned});
}

/* The scheduler is told to avoid a node that is shunned, so no job is owed a place there. */
static void add_place(Work *work, Places *places, Name place, NodeFit fit, int64_t rank) {
    RequestCache *cache = work->requests;
    text_add_item(&cache->only, slice_of_name(work, place));
    if (fit.is_shunned)
        return;
    text_printf(&cache->ranks, "%s%s:%lld", cache->ranks.count ? "," : "", text_of(work, place),
                (long long)rank);
    places->best_rank = MAX(places->best_rank, rank);
    places->worst_rank = MIN(places->worst_rank, rank);
}

/* An alternative that needs more GPUs than the pod got is not ranked, since the checks look for the
 * same number. */
static int64_t rank_of_choice(const ClaimWishes *wishes, int8_t choice, int32_t gpus) {
    if (!wishes->has_order || wishes->counts[choice] > gpus)
        return 0;
    return (int64_t)(MOST_ALTERNATIVES - choice) * RANK_OF_A_CHOICE;
}

static void add_devices(Work *work, Places *places, const KnownNode *node, NodeFit fit,
                        const ClaimWishes *wishes) {
    const int8_t *choices = wishes->choices.items;
    bool are_alike = true;
    VEC_EACH (index, &node->devices)
        are_alike &= choices[*index] == choices[node->devices.items[0]];
    VEC_EACH (index, &node->devices) {
        if (choices[*index] != NOT_ACCEPTED)
            add_place(work, places, are_alike ? node->name : work->gpus.items[*index].key, fit,
                      fit.weight + rank_of_choice(wishes, choices[*index], places->key.gpus));
        if (are_alike)
            break;
    }
}

static bool offers(const Work *work, const NodeSpan *span, Name resource) {
    return !span || !resource || node_capacity(work, &span->first->state, resource);
}

static Places list_places(Work *work, PlacesKey key, const ClaimWishes *wishes, Time time) {
    RequestCache *cache = work->requests;
    Places places = {key, .best_rank = INT64_MIN, .worst_rank = INT64_MAX};
    Dom rules;
    dom_parse(work->parser, slice_of_name(work, key.rules), &rules);
    cache->only.count = cache->ranks.count = 0;
    bool rules_out_any = wishes;
    VEC_EACH (node, &work->nodes) {
        const NodeSpan *span = node_span_at(node, time);
        NodeFit fit = fit_node(work, rules, node, span);
        bool is_own = node->name == key.own_node;
        if (!node->has_gpus || (!is_own && !offers(work, span, key.resource)))
            continue;
        fit.is_allowed &=
            !span || !node_is_in_domains(work, &span->first->state, key.closed_domains);
        rules_out_any |= !fit.is_allowed;
        if (is_own || (fit.is_allowed && !wishes))
            add_place(work, &places, node->name, fit, fit.weight);
        else if (fit.is_allowed)
            add_devices(work, &places, node, fit, wishes);
    }
    if (rules_out_any)
        places.only =
            names_add(work->names, cache->only.count ? text_slice(&cache->only) : SLICE("no-node"));
    if (places.best_rank > places.worst_rank && !key.had_no_choice && !key.own_node)
        places.ranks = names_add(work->names, text_slice(&cache->ranks));
    return places;
}

static const Places *places_of(Work *work, PlacesKey key, Time time) {
    RequestCache *cache = work->requests;
    const ClaimWishes *wishes = key.wanted && work->gpus.count ? wishes_of(work, key.wanted) : NULL;
    key.node_changes = (uint32_t)node_changes_until(work, time);
    uint32_t *slot =
        map_slot(&cache->places_of_hash, slice_hash((Slice){(char *)&key, sizeof key}));
    if (!*slot || memcmp(&cache->places.items[*slot - 1].key, &key, sizeof key) != 0) {
        vec_push(&cache->places, list_places(work, key, wishes, time));
        *slot = (uint32_t)cache->places.count;
    }
    return &cache->places.items[*slot - 1];
}

static int32_t count_allocated(Work *work, const Pod *pod) {
    size_t count = 0;
    VEC_EACH (index, &pod->allocations) {
        const Allocation *allocation = &work->allocations.items[*index];
        if (allocation->first_user == pod) /* A pod that joins a claim needs no GPU of its own. */
            count += names_list(work->names, allocation->whole).count +
                     names_list(work->names, allocation->shared).count;
    }
    return (int32_t)count;
}

/* It adds what the pod's claims ask for, and returns the claim's wishes if it has just one. */
static Name add_claims(Work *work, const Pod *pod, Request *request) {
    NameList claims = names_list(work->names, pod->claims);
    Name wanted = NO_NAME;
    int64_t asked = 0;
    bool is_known = claims.count > 0;
    NAME_EACH (claim, claims) {
        Name name =
            names_printf(work->names, "%s/%s", text_of(work, request->user), text_of(work, *claim));
        wanted = name_table_get(&work->wanted_of_claim, name);
        VEC_EACH (index, &pod->allocations) /* The name may have gone to another claim since. */
            if (work->allocations.items[*index].first->version.name == name)
                wanted = work->allocations.items[*index].first->wanted;
        is_known &= wanted != NO_NAME;
        const ClaimWishes *wishes = wishes_of(work, wanted);
        asked += wishes->gpus;
        request->uncertain |= wishes->is_uncertain;
    }
    request->uncertain |= claims.count != 1 || request->gpus > 0;
    /* kube-scheduler does not preempt to free a claim's devices. */
    request->unpreemptable = true;
    if (pod->allocations.count)
        request->gpus = (pod->is_backed_by_claim ? 0 : request->gpus) + count_allocated(work, pod);
    else
        request->gpus = is_known ? whole_amount((double)(request->gpus + asked)) : UNKNOWN_COUNT;
    VEC_EACH (index, &pod->allocations)
        request->shares |= work->allocations.items[*index].shared != NO_NAME;
    return claims.count == 1 && request->gpus > 0 ? wanted : NO_NAME;
}

/* These follow rules of their own, such as queues and gangs, which are not known here. */
static bool has_own_rules(Slice scheduler) {
    static const char *const NAMES[] = {"volcano", "kai", "runai", "hami", "yunikorn", "koord"};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        if (slice_starts(scheduler, NAMES[i]))
            return true;
    return false;
}

const Profile *pod_profile(const Work *work, const Pod *pod) {
    VEC_EACH (profile, &work->facts->profiles)
        if (profile->scheduler == pod->spec->scheduler)
            return profile;
    return NULL;
}

static bool lacks_slice(const Work *work, const Pod *pod) {
    VEC_EACH (index, &pod->allocations)
        if (work->allocations.items[*index].lacks_slice)
            return true;
    return false;
}

/* The choice of a node can be judged only if the node is known not to have changed meanwhile. It
 * returns the node's weight. */
static int32_t weigh_own_node(Work *work, const Pod *pod, PodRequest *asked) {
    const KnownNode *node = node_find(work, pod->node);
    const NodeSpan *span = node ? node_span_at(node, pod->bound.time) : NULL;
    if (!span || !known(pod->bound) || !pod->was_scheduled || lacks_slice(work, pod) ||
        has_own_rules(slice_of_name(work, pod->spec->scheduler)))
        return 0;
    Dom rules;
    dom_parse(work->parser, slice_of_name(work, pod->spec->rules), &rules);
    NodeFit fit = fit_node(work, rules, node, span);
    bool is_out = node_is_out_of_service(work, &span->first->state);
    bool is_unfit = is_out || !fit.is_allowed;
    /* The scheduler takes a moment to hear of a change. */
    Time known_from = pod->chosen_after - (is_unfit ? work->reconciler->policy->settle : 0);
    asked->is_judged = span->known.from <= known_from && !(is_out && fit.tolerates_outage) &&
                       (span->is_watched_on || span->known.until >= moment_earliest(pod->bound));
    asked->rests_on_silence = asked->is_judged && is_unfit && span->shown_until < pod->bound.time;
    return fit.weight;
}

static void add_places(Work *work, const Pod *pod, Name wanted, PodRequest *asked) {
    Request *request = &asked->request;
    int32_t own_weight = weigh_own_node(work, pod, asked);
    PlacesKey key = {pod->spec->rules,
                     request->types,
                     wanted,
                     asked->is_judged ? NO_NAME : pod->node,
                     request->gpus > 0 ? pod_closed_domains(work, pod) : NO_NAME,
                     request->gpus,
                     pod->had_no_choice};
    Time time = known(pod->bound) ? pod->bound.time : MAX(pod->created.time, work->last_start);
    const Places *places = places_of(work, key, time);
    request->only = places->only;
    request->ranks = request->gpus > 0 ? places->ranks : NO_NAME;
    asked->ranks_devices = places->best_rank >= RANK_OF_A_CHOICE;
    asked->may_miss_its_best = request->ranks && own_weight < places->best_rank;
}

PodRequest pod_request(Work *work, const Pod *pod) {
    if (!work->requests) {
        work->requests = xcalloc(1, sizeof *work->requests);
        work->requests->knows_budgets = budgets_are_known(work);
    }
    PodRequest asked = {REQUEST_UNKNOWN};
    Request *request = &asked.request;
    const PodSpec *spec = pod->spec;
    Slice space = {0}, name = slice_of_name(work, pod->job);
    slice_cut(name, "/", &space, &name);
    request->user = names_add(work->names, space);
    request->name = names_add(work->names, name);
    if (!spec)
        return asked;
    const Profile *profile = pod_profile(work, pod);
    request->priority = spec->priority;
    request->job_class = spec->priority_class;
    request->may_preempt = spec->never_preempts ? names_add_string(work->names, "nobody") : NO_NAME;
    request->cpus = spec->cpus;
    request->host_mem_mb = spec->mem_mb;
    request->gpus = spec->gpus;
    request->uncertain = spec->has_other_constraints || (profile && profile->adds_constraints) ||
                         has_own_rules(slice_of_name(work, spec->scheduler));
    bool has_claims = spec->has_claims || pod->allocations.count;
    Name wanted = has_claims ? add_claims(work, pod, request) : NO_NAME;
    request->types = pod->allocations.count ? NO_NAME : spec->resource;
    asked.budget = pod_budget(work, pod);
    request->unpreemptable |= asked.budget != NULL;
    request->maybe_exempt = !work->requests->knows_budgets;
    add_places(work, pod, wanted, &asked);
    return asked;
}
