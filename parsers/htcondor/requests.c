/* This builds a job's request as the checks take it, and notes where stock policy explains its
 * placement. */
#include "parsers/htcondor/matchmaker.h"

static int32_t gpus_asked(const CondorJob *job, const RunFacts *run) {
    if (run && run->asked_gpus != UNKNOWN_COUNT)
        return run->asked_gpus;
    if (!run || run->gpu_count == UNKNOWN_COUNT)
        return job->asked_gpus;
    /* The request may have been edited since this run, so it is no ground for "too few". */
    return job->asked_gpus == UNKNOWN_COUNT ? run->gpu_count : MIN(job->asked_gpus, run->gpu_count);
}

static void apply_to_run(Pool *pool, Request *request, const MatchResult *result,
                         const Attempt *attempt) {
    int own = attempt_candidate(pool, attempt);
    /* The machine took the job, so its START then was not what its ad shows. */
    if (own < 0 || result->machines[own].start == ANSWER_NO) {
        request->only = NO_NAME;
        request->uncertain = true;
    }
    if (own < 0)
        return;
    request->priority = result->machines[own].machine_rank;
    int32_t retirement_s = pool->matchmaker->candidates.items[own].retirement_s;
    request->exempt_s = MAX(retirement_s, 0);
    request->maybe_exempt = retirement_s == UNKNOWN_COUNT;
}

Request pool_request(Pool *pool, const CondorJob *job, const Attempt *attempt) {
    const RunFacts *run = attempt ? &attempt->run : NULL;
    const MatchResult *result =
        attempt ? match_attempt(pool, attempt) : match_job_ad(pool, job->ad);
    Request request = {.priority = NAN,
                       .user = job->user,
                       .name = job->title,
                       .gpus = gpus_asked(job, run),
                       .shares = attempt && attempt->sharing == SHARED,
                       .cpus = run ? run->cpus : 0,
                       .host_mem_mb = run ? run->mem_mb : 0,
                       .job_class = run && pool->preemptions.count ? run->place.host : NO_NAME};
    request.uncertain = request.gpus != 0 && (!result || result->uncertain);
    if (!result || request.gpus == 0)
        return request;
    request.only = result->only;
    request.ranks = result->ranks;
    if (attempt)
        apply_to_run(pool, &request, result, attempt);
    return request;
}

void pool_emit_request(Pool *pool, const CondorJob *job, const Attempt *attempt,
                       const Request *request, Stamp at) {
    Ref ref = attempt && attempt->run.ad ? attempt->run.ad_ref
              : job->ad                  ? job->ad_ref
                                         : job->submit_ref;
    if (!ref.source && attempt)
        ref = attempt->run.start_ref;
    job_emit_submit(pool->reconciler, job->name, moment_of(at, ref),
                    shared_request(pool->reconciler, request));
}

bool setting_prefers_best_fit(const Pool *pool, const Setting *setting) {
    Slice rest = names_slice(&pool->condor->texts, setting ? setting->value : NO_NAME);
    for (Slice name; classad_take_name(&rest, &name);)
        if (field_is_among(name, "Cpus|Memory|GPUs"))
            return true;
    return false;
}

static bool weighs_only_known_things(const Pool *pool, const Setting *setting) {
    Slice rest = names_slice(&pool->condor->texts, setting->value);
    for (Slice name; classad_take_name(&rest, &name);)
        if (!name_is_listed(name, (const char *const[]){"Cpus", "GPUs", "Memory", "My", "None",
                                                        "Rank", "RemoteOwner", "undefined", NULL}))
            return false;
    return true;
}

void pool_doubt_pre_job_rank(Pool *pool, Event note, const char *check) {
    const Setting *setting = pool_setting(pool, PRE_JOB_RANK, note.time);
    note.flags = EVENT_DOUBT;
    if (!setting) {
        emit_note(pool->reconciler, note, check, NULL,
                  "NEGOTIATOR_PRE_JOB_RANK comes before all else, and by default it puts best fit "
                  "first; the NegotiatorLog shows it only where the negotiator starts%s",
                  pool_advice(pool, WANT_NEGOTIATOR_LOG, "or"));
    } else if (!weighs_only_known_things(pool, setting)) {
        note.ref = setting->ref;
        emit_note(pool->reconciler, note, check, NULL,
                  "NEGOTIATOR_PRE_JOB_RANK comes before all else, and this one is not modelled");
    }
}

/* A limit that is an expression may be used up for one machine and not for another. */
static void doubt_concurrency_limits(Pool *pool, const Attempt *attempt) {
    const RunFacts *run = &attempt->run;
    Slice ad =
        names_slice(&pool->condor->texts, run->ad ? run->ad : attempt_job(pool, attempt)->ad);
    if (!slice_cut(ad, "ConcurrencyLimits = ", NULL, &ad) || slice_starts(ad, "\""))
        return;
    Event note = attempt_event(pool, attempt, EVENT_NOTE, run->start, run->start_ref);
    note.flags = EVENT_DOUBT;
    emit_note(pool->reconciler, note, FREE_GPU_CHECKS, NULL,
              "its ConcurrencyLimits depend on the machine, which is not modelled");
}

static void explain_lower_rank(Pool *pool, const Attempt *attempt) {
    const RunFacts *run = &attempt->run;
    const Setting *setting = pool_setting(pool, PRE_JOB_RANK, run->start.time);
    Event note = attempt_event(pool, attempt, EVENT_NOTE, run->start, run->start_ref);
    if (attempt_reuses_claim(attempt)) {
        note.ref = attempt->before ? attempt->before->run.end_ref : note.ref;
        emit_note(
            pool->reconciler, note, "preference-violation", "claim-reuse",
            "stock policy, not a malfunction: the schedd reused a claim that it held, with no "
            "new match, and that ignores Rank; CLAIM_WORKLIFE = 0 has every job matched");
        return;
    }
    if (setting_prefers_best_fit(pool, setting)) {
        note.ref = setting->ref;
        emit_note(pool->reconciler, note, "preference-violation", "best-fit-first",
                  "policy, not a malfunction: NEGOTIATOR_PRE_JOB_RANK puts best fit ahead of the "
                  "job's Rank, as it does by default; set it to (RemoteOwner =?= UNDEFINED) to let "
                  "Rank decide");
    }
    pool_doubt_pre_job_rank(pool, note, "preference-violation");
}

static bool devices_are_wanted(Pool *pool, const MatchResult *result, const RunFacts *run) {
    NameList ids = names_list(pool->names, run->gpus);
    for (size_t i = 0; i < ids.count; i++)
        if (result->wanted[condor_device_index(pool->condor, run->place.host, ids.items[i])] ==
            ANSWER_NO)
            return false;
    return true;
}

/* A GPU's properties never change, but a machine's ad and a job's may. */
static void explain_ineligible(Pool *pool, const Attempt *attempt, const MatchResult *result,
                               const MachineMatch *match) {
    const RunFacts *run = &attempt->run;
    bool wanted = devices_are_wanted(pool, result, run);
    if (wanted && match->requirements != ANSWER_NO)
        return;
    Event note = attempt_event(pool, attempt, EVENT_NOTE, run->start, run->start_ref);
    note.flags = wanted || !run->ad ? EVENT_DOUBT : 0;
    emit_note(pool->reconciler, note, "ineligible-placement", NULL, "%s%s",
              wanted ? "its Requirements are false for the slot's ad, which is of another moment"
                     : "its RequireGPUs is false for this GPU",
              run->ad ? "" : "; the job's ad is not of this run, and may have been edited");
}

void pool_explain_placement(Pool *pool, const Attempt *attempt) {
    const MatchResult *result = match_attempt(pool, attempt);
    int own = result ? attempt_candidate(pool, attempt) : -1;
    if (own < 0)
        return;
    bool has_lower_rank = result->machines[own].job_rank < result->best_rank;
    if (has_lower_rank && !attempt->preempts)
        explain_lower_rank(pool, attempt);
    if (has_lower_rank || attempt->preempts)
        doubt_concurrency_limits(pool, attempt);
    explain_ineligible(pool, attempt, result, &result->machines[own]);
}
