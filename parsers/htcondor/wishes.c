/* Resolves Requirements, RequireGPUs, START and both Ranks into lists of places. */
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

static Suit evaluate_suit(Matchmaker *matchmaker, const Ad *job, const Candidate *candidate) {
    Arena *arena = &matchmaker->scratch;
    arena_clear(arena);
    return (Suit){answer_of(classad_eval_attribute(arena, "Requirements", job, candidate->emptied)),
                  answer_of(classad_eval_attribute(arena, "Start", candidate->ad, job)),
                  rank_of(classad_eval_attribute(arena, "Rank", job, candidate->ad)),
                  rank_of(classad_eval_attribute(arena, "Rank", candidate->ad, job))};
}

static void evaluate_devices(Matchmaker *matchmaker, Wish *wish) {
    const Attribute *required = classad_find(wish->ad, SLICE("RequireGPUs"));
    wish->wanted = arena_alloc(&matchmaker->arena, matchmaker->device_ads.count + 1);
    for (size_t i = 0; i < matchmaker->device_ads.count; i++) {
        const Ad *device = matchmaker->device_ads.items[i];
        arena_clear(&matchmaker->scratch);
        Answer answer = required ? ANSWER_UNKNOWN : ANSWER_YES;
        if (required && device)
            answer =
                answer_of(classad_eval(&matchmaker->scratch, required->value, device, wish->ad));
        wish->wanted[i] = (uint8_t)answer;
    }
}

/* Every GPU that it may be able to use. No list is needed if that is all of them. */
static void list_places(Matchmaker *matchmaker, Wish *wish) {
    const Condor *condor = matchmaker->story->condor;
    Text list = {0};
    bool everywhere = true;
    for (size_t i = 0; i < matchmaker->candidates.count; i++) {
        const Candidate *candidate = &matchmaker->candidates.items[i];
        const Suit *suit = &wish->suits[i];
        VEC_EACH (device, &candidate->devices) {
            Answer answer =
                MIN(MIN(suit->requirements, suit->start), (Answer)wish->wanted[*device]);
            everywhere = everywhere && answer != ANSWER_NO;
            if (answer == ANSWER_NO)
                continue;
            wish->uncertain |= answer == ANSWER_UNKNOWN || candidate->splits_host;
            wish->best_rank = fmax(wish->best_rank, suit->job_rank);
            text_add_item(&list, names_slice(condor->names, condor->devices.items[*device].key));
        }
    }
    if (!everywhere)
        wish->only = names_add(condor->names, list.count ? text_slice(&list) : SLICE("nowhere"));
    vec_free(&list);
}

static void list_ranks(Matchmaker *matchmaker, Wish *wish) {
    const Condor *condor = matchmaker->story->condor;
    Text list = {0};
    bool differ = false;
    for (size_t i = 0; i < matchmaker->candidates.count; i++) {
        double rank = wish->suits[i].job_rank;
        differ = differ || rank != wish->suits[0].job_rank;
        wish->uncertain |= isnan(rank);
        VEC_EACH (device, &matchmaker->candidates.items[i].devices) {
            if (isnan(rank))
                break;
            text_add_item(&list, names_slice(condor->names, condor->devices.items[*device].key));
            text_add_char(&list, ':');
            text_add_double(&list, rank);
        }
    }
    wish->ranks = differ ? names_add(condor->names, text_slice(&list)) : NO_NAME;
    vec_free(&list);
}

static const Wish *make_wish(Matchmaker *matchmaker, Slice lines) {
    Wish *wish = arena_new(&matchmaker->arena, Wish);
    Ad *ad = ad_from_lines(&matchmaker->arena, lines);
    bool whole = classad_find(ad, SLICE("JobUniverse"));
    ad->may_omit = whole ? job_attribute_varies : any_attribute;
    *wish = (Wish){.ad = ad, .best_rank = NAN, .uncertain = !whole};
    wish->suits =
        arena_alloc(&matchmaker->arena, (matchmaker->candidates.count + 1) * sizeof(Suit));
    for (size_t i = 0; i < matchmaker->candidates.count; i++)
        wish->suits[i] = evaluate_suit(matchmaker, ad, &matchmaker->candidates.items[i]);
    evaluate_devices(matchmaker, wish);
    list_places(matchmaker, wish);
    list_ranks(matchmaker, wish);
    return wish;
}

/* Jobs that differ only in what no expression mentions share one wish. */
static uint32_t find_wish(Matchmaker *matchmaker, Name ad) {
    Names *texts = &matchmaker->story->condor->texts;
    Text lines = {0};
    lines_select(&lines, names_slice(texts, ad), text_slice(&matchmaker->machines_ask));
    Name essence = names_add(texts, text_slice(&lines));
    if (!name_table_get(&matchmaker->wish_of_text, essence)) {
        vec_push(&matchmaker->wishes, make_wish(matchmaker, text_slice(&lines)));
        name_table_set(&matchmaker->wish_of_text, essence, (uint32_t)matchmaker->wishes.count);
    }
    vec_free(&lines);
    return name_table_get(&matchmaker->wish_of_text, essence);
}

const Wish *job_wish(Story *story, Name ad) {
    Matchmaker *matchmaker = story->matchmaker;
    if (!ad)
        return NULL;
    if (!name_table_get(&matchmaker->wish_of_text, ad))
        name_table_set(&matchmaker->wish_of_text, ad, find_wish(matchmaker, ad));
    return matchmaker->wishes.items[name_table_get(&matchmaker->wish_of_text, ad) - 1];
}

const Wish *attempt_wish(Story *story, const Attempt *attempt) {
    return job_wish(story, attempt->run.ad ? attempt->run.ad : attempt_job(story, attempt)->ad);
}

int attempt_candidate(Story *story, const Attempt *attempt) {
    const Matchmaker *matchmaker = story->matchmaker;
    const Place *place = &attempt->run.place;
    if (!matchmaker || !attempt->run.gpus)
        return -1;
    Name parent = condor_parent_slot(story->condor, place->slot),
         id = names_list(story->names, attempt->run.gpus).items[0];
    uint32_t entry = map_get(&matchmaker->candidate_of_slot, map_key(place->startd, parent)),
             device = condor_device_index(story->condor, place->host, id);
    return (int)(entry ? entry : matchmaker->candidate_of_device.items[device]) - 1;
}
