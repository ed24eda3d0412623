/* Emits a `usage` event for each GPU run, with the cause of any fault and how to avoid it. */
#include "parsers/htcondor/usage.h"

#include <inttypes.h>

#define USAGE_CHECKS "usage-missing,usage-wrong"
#define POLL_THE_SLOT "poll `condor_status -direct HOST -long` while jobs run"

typedef struct CauseWords {
    const char *name, *why, *remedy;
} CauseWords;

static const CauseWords CAUSES[] = {
    [NO_UPDATE_DURING_RUN] = {"no-update-during-run",
                              "the startd hands the value to the job only when it updates the "
                              "collector, and not at exit",
                              "lower UPDATE_INTERVAL and STARTER_UPDATE_INTERVAL on the execute "
                              "host to well below the length of a run"},
    [REUSED_CLAIM] = {"reused-claim",
                      "on a reused claim the value starts as 0, and no later one reached the job",
                      "lower UPDATE_INTERVAL on the execute host, or set CLAIM_WORKLIFE = 0"},
    [PREVIOUS_RUN] = {"previous-run",
                      "no value reached this run, so the job's ad kept that of an earlier one",
                      "lower UPDATE_INTERVAL on the execute host, and distrust a value beside an "
                      "undefined GPUsMemoryUsage"},
    [LAST_RUN_ONLY] = {"last-run-only",
                       "the job restarted, and its ad keeps only the last run's value",
                       "weight each run's value by its length, from `condor_history -epochs`"},
    [REFUSED_CLAIM] = {"refused-claim",
                       "the partitionable slot refused another job's claim, which erases the "
                       "baselines of all its running jobs, so the value stopped changing",
                       "find in the StartLog why claims are refused, such as a START that the "
                       "negotiator and the startd evaluate differently"},
    [STARTED_BEFORE_MONITOR] = {"started-before-monitor",
                                "the job started before the GPU monitor's first report, so it "
                                "never had a baseline",
                                "have START refuse GPU jobs for the startd's first 30 s"},
    [NO_REPORT] = {"no-report", "the GPU monitor made no report during the run",
                   "batch very short jobs into longer ones, and check in the StartLog that "
                   "GPUs_MONITOR is running"},
    [MONITOR_OUTAGE] =
        {"monitor-outage",
         "the GPU monitor was down and restarted, and its silence counts as idle time",
         "find why GPUs_MONITOR exits, and lower STARTD_CRON_GPUs_MONITOR_PERIOD so "
         "that it restarts sooner"},
    [SHORT_RUN] = {"short-run",
                   "the run is so short that the monitor's first period, which began before it, "
                   "dominates",
                   "batch short jobs into longer ones, or measure inside the job"},
    [SHARED_DEVICE] = {"shared-device",
                       "another job used the GPU too, and the value is the whole device's",
                       "measure per process inside the job, or give it a GPU of its own"},
};

typedef struct Teller {
    Story *story;
    VEC(Diagnosis) diagnoses; /* of one job's runs */
    Name metric;
    bool pool_reports_memory;
    uint64_t unknown, uncompared, judged; /* runs */
} Teller;

static bool has_figure(const Account *run) {
    return run->gpu_count != 0 && run->figure.presence != UNSEEN &&
           run->figure.interim != is_dated(run->end);
}

/* Weighted by length, over the runs that have a figure to trust; `covered` is their length. */
static double estimate_over(const Teller *teller, const Attempt *attempts, Duration *covered,
                            Duration *total) {
    double busy = 0;
    *covered = *total = 0;
    for (size_t i = 0; i < teller->diagnoses.count; i++) {
        const Account *run = &attempts[i].run;
        Duration length = MAX(account_last_seen(run) - run->start.time, 1);
        *total += length;
        if (isnan(teller->diagnoses.items[i].best))
            continue;
        *covered += length;
        busy += teller->diagnoses.items[i].best * (double)length;
    }
    /* A few seconds of a long job say nothing of the whole. */
    return *covered * 2 > *total ? busy / (double)*covered : NAN;
}

/* Returns the estimate over all of the job's runs. */
static double weigh_runs(Teller *teller, const CondorJob *job, const Attempt *attempts) {
    const Account *run = &attempts[job->run_count - 1].run;
    Diagnosis *last = &teller->diagnoses.items[job->run_count - 1];
    double share = teller->story->reconciler->policy->usage_tolerance;
    Duration covered, total;
    double estimate = estimate_over(teller, attempts, &covered, &total);
    if (last->cause || !has_figure(run) || run->number < 2)
        return estimate;
    bool unseen = run->number > job->run_count &&
                  (double)(job->wall_time - total) > share * (double)job->wall_time;
    if (unseen || fabs(estimate - run->figure.value) > share * MAX(run->gpu_count, 1)) {
        last->cause = LAST_RUN_ONLY;
        last->doubt = unseen || (double)(total - covered) > share * (double)total;
        last->ref = job->run_count > 1 ? attempts[job->run_count - 2].run.figure.ref : last->ref;
    }
    return unseen ? NAN : estimate;
}

static Name describe(Story *story, const Diagnosis *diagnosis) {
    const CauseWords *words = &CAUSES[diagnosis->cause];
    const char *collect = diagnosis->cause == SHORT_RUN ? NULL
                          : diagnosis->cause == LAST_RUN_ONLY
                              ? "collect epoch_history or startd_history"
                              : "collect the StartLog, and " POLL_THE_SLOT;
    bool unsure = collect && (diagnosis->doubt || diagnosis->inferred);
    return names_printf(story->names, "%s%s; to avoid it, %s%s%s",
                        diagnosis->inferred ? "most likely " : "", words->why, words->remedy,
                        unsure ? "; to be sure, " : "", unsure ? collect : "");
}

static void tell_figure(Teller *teller, const Attempt *attempt, const Diagnosis *diagnosis,
                        double estimate) {
    Story *story = teller->story;
    const Account *run = &attempt->run;
    Event event =
        attempt_event(story, attempt, EVENT_USAGE,
                      is_dated(run->end) ? run->end : stamp_of_seconds(run->seen), run->figure.ref);
    event.flags = diagnosis->doubt ? EVENT_DOUBT : 0;
    Detail *detail = event_new_detail(&event, story->reconciler->arena);
    detail->metric = teller->metric;
    detail->value = run->figure.presence == ABSENT ? NAN : run->figure.value;
    detail->reference = diagnosis->slot;
    detail->estimate = estimate;
    detail->count = MAX(run->gpu_count, 0);
    if (diagnosis->cause) {
        detail->cause = names_add_string(story->names, CAUSES[diagnosis->cause].name);
        detail->text = describe(story, diagnosis);
        detail_cite(detail, diagnosis->slot_ref);
        detail_cite(detail, diagnosis->ref);
    }
    emit(story->reconciler, &event);
}

static Diagnosis diagnose_run(Teller *teller, const Attempt *attempt) {
    const Account *run = &attempt->run;
    if (!has_figure(run)) {
        teller->unknown += run->gpu_count > 0;
        return (Diagnosis){.slot = NAN, .best = NAN};
    }
    UsageFacts facts = usage_gather(teller->story, attempt);
    facts.pool_reports_memory = teller->pool_reports_memory;
    Diagnosis diagnosis = usage_diagnose(&facts);
    diagnosis.slot_ref = facts.last ? facts.last->ref : (Ref){0};
    teller->judged++;
    teller->uncompared += !facts.last;
    return diagnosis;
}

static void tell_job(Teller *teller, const CondorJob *job) {
    const Attempt *attempts = teller->story->attempts.items + job->first_run;
    teller->diagnoses.count = 0;
    for (uint32_t i = 0; i < job->run_count; i++)
        vec_push(&teller->diagnoses, diagnose_run(teller, &attempts[i]));
    double estimate = weigh_runs(teller, job, attempts);
    for (uint32_t i = 0; i < job->run_count; i++) {
        const Diagnosis *diagnosis = &teller->diagnoses.items[i];
        /* An earlier run's sound figure is not meant to be the whole job's. */
        bool speaks_for_job = diagnosis->cause || i + 1 == job->run_count;
        if (has_figure(&attempts[i].run))
            tell_figure(teller, &attempts[i], diagnosis, speaks_for_job ? estimate : NAN);
    }
}

static void tell_limits(const Teller *teller) {
    Reconciler *reconciler = teller->story->reconciler;
    if (teller->uncompared)
        emit_coverage(reconciler, "usage-wrong", "partial", false,
                      "%" PRIu64 " of %" PRIu64
                      " figures have no slot's value to be compared with; " POLL_THE_SLOT,
                      teller->uncompared, teller->judged);
    if (teller->unknown)
        emit_coverage(reconciler, USAGE_CHECKS, teller->judged ? "partial" : "not-checked", false,
                      "%" PRIu64 " of %" PRIu64
                      " GPU runs have no record of their usage at the end; "
                      "collect epoch_history or startd_history",
                      teller->unknown, teller->unknown + teller->judged);
}

void story_tell_usage(Story *story) {
    Teller teller = {story, .metric = names_add_string(story->names, "GPUsAverageUsage")};
    bool monitored = story->condor->has_monitor, any_gpus = false;
    VEC_EACH (attempt, &story->attempts) {
        const Figure *figure = &attempt->run.figure;
        any_gpus = any_gpus || attempt->run.gpu_count > 0;
        monitored = monitored || figure->presence >= ROUNDED || figure->memory_presence != UNSEEN;
        teller.pool_reports_memory |= figure->memory_presence >= ROUNDED;
    }
    if (any_gpus && !monitored)
        emit_coverage(
            story->reconciler, USAGE_CHECKS, "not-checked", false,
            "no run has a GPUsAverageUsage, and nothing shows that the GPU monitor is on; "
            "collect the job ads (`condor_history -long`) and the StartLog");
    VEC_EACH (job, &story->condor->jobs)
        if (monitored && job->run_count)
            tell_job(&teller, job);
    tell_limits(&teller);
    vec_free(&teller.diagnoses);
}
