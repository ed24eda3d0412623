/* This resolves Requirements, RequireGPUs, START and both Ranks into lists of GPUs. An unknown
 * answer counts as allowed, and makes the result uncertain. */
#include "parsers/htcondor/matchmaker.h"

Answer answer_of(Value value) {
    double number;
    return value.type == VALUE_UNKNOWN                     ? ANSWER_UNKNOWN
           : classad_number(value, &number) && number != 0 ? ANSWER_YES
                                                           : ANSWER_NO;
}

/* HTCondor takes a Rank that is no number to be 0. */
static double rank_of(Value value) {
    double rank = 0;
    classad_number(value, &rank);
    return value.type == VALUE_UNKNOWN || !isfinite(rank) ? NAN : rank;
}

static MachineMatch evaluate_machine(Matchmaker *matchmaker, const Ad *job,
                                     const GpuMachine *candidate) {
    Arena *arena = &matchmaker->scratch;
    arena_clear(arena);
    return (MachineMatch){
        answer_of(classad_eval_attribute(arena, "Requirements", job, candidate->emptied)),
        answer_of(classad_eval_attribute(arena, "Start", candidate->ad, job)),
        rank_of(classad_eval_attribute(arena, "Rank", job, candidate->ad)),
        rank_of(classad_eval_attribute(arena, "Rank", candidate->ad, job))};
}

static void evaluate_devices(Matchmaker *matchmaker, MatchResult *result) {
    const Attribute *required = classad_find(result->ad, SLICE("RequireGPUs"));
    result->wanted = arena_alloc(&matchmaker->arena, matchmaker->device_ads.count + 1);
    for (size_t i = 0; i < matchmaker->device_ads.count; i++) {
        const Ad *device = matchmaker->device_ads.items[i];
        arena_clear(&matchmaker->scratch);
        Answer answer = required ? ANSWER_UNKNOWN : ANSWER_YES;
        if (required && device)
            answer =
                answer_of(classad_eval(&matchmaker->scratch, required->value, device, result->ad));
        result->wanted[i] = (uint8_t)answer;
    }
}

/* This lists every GPU that the job may be able to use. No list is needed if that is all of
 * them. */
static void list_places(Matchmaker *matchmaker, MatchResult *result) {
    const Condor *condor = matchmaker->pool->condor;
    Text list = {0};
    bool everywhere = true;
    for (size_t i = 0; i < matchmaker->candidates.count; i++) {
        const GpuMachine *candidate = &matchmaker->candidates.items[i];
        const MachineMatch *match = &result->machines[i];
        VEC_EACH (device, &candidate->devices) {
            Answer answer =
                MIN(MIN(match->requirements, match->start), (Answer)result->wanted[*device]);
            everywhere = everywhere && answer != ANSWER_NO;
            if (answer == ANSWER_NO)
                continue;
            result->uncertain |= answer == ANSWER_UNKNOWN || candidate->splits_host;
            result->best_rank = fmax(result->best_rank, match->job_rank);
            text_add_item(&list, names_slice(condor->names, condor->devices.items[*device].key));
        }
    }
    if (!everywhere)
        result->only = names_add(condor->names, list.count ? text_slice(&list) : SLICE("nowhere"));
    vec_free(&list);
}

static void list_ranks(Matchmaker *matchmaker, MatchResult *result) {
    const Condor *condor = matchmaker->pool->condor;
    Text list = {0};
    bool differ = false;
    for (size_t i = 0; i < matchmaker->candidates.count; i++) {
        double rank = result->machines[i].job_rank;
        differ = differ || rank != result->machines[0].job_rank;
        result->uncertain |= isnan(rank);
        VEC_EACH (device, &matchmaker->candidates.items[i].devices) {
            if (isnan(rank))
                break;
            text_add_item(&list, names_slice(condor->names, condor->devices.items[*device].key));
            text_add_char(&list, ':');
            text_add_double(&list, rank);
        }
    }
    result->ranks = differ ? names_add(condor->names, text_slice(&list)) : NO_NAME;
    vec_free(&list);
}

static const MatchResult *evaluate_job(Matchmaker *matchmaker, Slice lines) {
    MatchResult *result = arena_new(&matchmaker->arena, MatchResult);
    Ad *ad = ad_from_lines(&matchmaker->arena, lines);
    bool whole = classad_find(ad, SLICE("JobUniverse"));
    ad->may_omit = whole ? job_attribute_varies : any_attribute;
    *result = (MatchResult){.ad = ad, .best_rank = NAN, .uncertain = !whole};
    result->machines =
        arena_alloc(&matchmaker->arena, (matchmaker->candidates.count + 1) * sizeof(MachineMatch));
    for (size_t i = 0; i < matchmaker->candidates.count; i++)
        result->machines[i] = evaluate_machine(matchmaker, ad, &matchmaker->candidates.items[i]);
    evaluate_devices(matchmaker, result);
    list_places(matchmaker, result);
    list_ranks(matchmaker, result);
    return result;
}

/* Jobs that differ only in what no expression mentions share one result. */
static uint32_t find_result(Matchmaker *matchmaker, Name ad) {
    Names *texts = &matchmaker->pool->condor->texts;
    Text lines = {0};
    lines_select(&lines, names_slice(texts, ad), text_slice(&matchmaker->job_attributes_used));
    Name relevant = names_add(texts, text_slice(&lines));
    if (!name_table_get(&matchmaker->result_of_text, relevant)) {
        vec_push(&matchmaker->results, evaluate_job(matchmaker, text_slice(&lines)));
        name_table_set(&matchmaker->result_of_text, relevant, (uint32_t)matchmaker->results.count);
    }
    vec_free(&lines);
    return name_table_get(&matchmaker->result_of_text, relevant);
}

const MatchResult *match_job_ad(Pool *pool, Name ad) {
    Matchmaker *matchmaker = pool->matchmaker;
    if (!ad)
        return NULL;
    if (!name_table_get(&matchmaker->result_of_text, ad))
        name_table_set(&matchmaker->result_of_text, ad, find_result(matchmaker, ad));
    return matchmaker->results.items[name_table_get(&matchmaker->result_of_text, ad) - 1];
}

const MatchResult *match_attempt(Pool *pool, const Attempt *attempt) {
    return match_job_ad(pool, attempt->run.ad ? attempt->run.ad : attempt_job(pool, attempt)->ad);
}

int attempt_candidate(Pool *pool, const Attempt *attempt) {
    const Matchmaker *matchmaker = pool->matchmaker;
    const Place *place = &attempt->run.place;
    if (!matchmaker || !attempt->run.gpus)
        return -1;
    Name parent = condor_parent_slot(pool->condor, place->slot),
         id = names_list(pool->names, attempt->run.gpus).items[0];
    uint32_t entry = map_get(&matchmaker->candidate_of_slot, map_key(place->startd, parent)),
             device = condor_device_index(pool->condor, place->host, id);
    return (int)(entry ? entry : matchmaker->candidate_of_device.items[device]) - 1;
}
