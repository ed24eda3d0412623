/* Feeds each event to the cluster and to the checks that want it. */
#include "replay/checks/check.h"
#include "replay/checks/clash.h"

#define ENTRY(name) extern const Check check_##name;
#include "generated/checks.def"
#undef ENTRY

#define ENTRY(name) &check_##name,
static const Check *const CHECKS[] = {
#include "generated/checks.def"
};
#undef ENTRY

JudgeOptions judge_defaults(void) {
    return (JudgeOptions){POLICY_DEFAULT, ALL_CHECKS, 0};
}

static void run_ending(void *context, Run *run, const Event *event) {
    Judge *judge = context;
    if (run->mark)
        clashes_end_run(judge, run, event);
    VEC_EACH (active, &judge->checks)
        if (active->check->run_ending)
            active->check->run_ending(active->state, judge, run, event);
}

static void lease_changing(void *context, const Gpu *gpu, const Event *event) {
    Judge *judge = context;
    VEC_EACH (active, &judge->checks)
        if (active->check->lease_changing)
            active->check->lease_changing(active->state, judge, gpu, event);
}

static void activate(Judge *judge, const Check *check) {
    ActiveCheck active = {check, xcalloc(1, check->state_size)};
    vec_push(&judge->checks, active);
    for (int kind = 0; kind < EVENT_KIND_COUNT; kind++) {
        if (check->before_kinds & KIND_BIT(kind))
            vec_push(&judge->before[kind], active);
        if (check->after_kinds & KIND_BIT(kind))
            vec_push(&judge->after[kind], active);
    }
}

Judge *judge_create(Names *names, const JudgeOptions *options) {
    Judge *judge = xcalloc(1, sizeof *judge);
    judge->names = names;
    judge->options = *options;
    judge->fit.cluster = judge->cluster = cluster_create(names);
    judge->cluster->observer = (ClusterObserver){run_ending, lease_changing, judge};
    judge->result.first_time = NO_TIME;
    judge->remind_after = FOREVER;
    CheckSet built = 0;
    for (size_t i = 0; i < COUNT_OF(CHECKS); i++) {
        built |= CHECKS[i]->reports;
        if (CHECKS[i]->reports & options->checks)
            activate(judge, CHECKS[i]);
    }
    for (int check = 0; check < CHECK_COUNT; check++)
        if (!(options->checks & built & CHECK_BIT(check)))
            judge_limit(judge, check, COVERAGE_NONE, "left out by --only or --skip");
    return judge;
}

void judge_remind(Judge *judge, Time time) {
    judge->remind_after = MIN(judge->remind_after, time);
}

static void remind(Judge *judge, Time next) {
    judge->remind_after = FOREVER;
    VEC_EACH (active, &judge->checks)
        if (active->check->remind)
            active->check->remind(active->state, judge, next);
}

static void keep_remark(Judge *judge, const Event *event) {
    if (event->kind == EVENT_GAP)
        judge->gaps += judge->cluster->totals.jobs > 0;
    else if (event_detail(event)->check)
        vec_push(&judge->notes, *event);
}

static const Request *keep_request(Judge *judge, const Request *request) {
    if (request == &REQUEST_UNKNOWN)
        return request;
    Request *copy = judge->spare_requests.count
                        ? judge->spare_requests.items[--judge->spare_requests.count]
                        : arena_new(&judge->requests, Request);
    *copy = *request;
    return copy;
}

static void forget_request(Judge *judge, Job *job) {
    if (job->state != JOB_ENDED || job->request == &REQUEST_UNKNOWN)
        return;
    vec_push(&judge->spare_requests, (Request *)job->request);
    job->request = &REQUEST_UNKNOWN;
}

void judge_event(Judge *judge, const Event *event) {
    Event submit;
    if (event->kind == EVENT_SUBMIT) {
        submit = *event;
        submit.request = keep_request(judge, event->request);
        event = &submit;
    }
    if (judge->result.first_time == NO_TIME)
        judge->result.first_time = event->time;
    if (event->time > judge->remind_after)
        remind(judge, event->time);
    if (KIND_BIT(event->kind) &
        (KIND_BIT(EVENT_GAP) | KIND_BIT(EVENT_NOTE) | KIND_BIT(EVENT_COVERAGE)))
        keep_remark(judge, event);
    VEC_EACH (active, &judge->before[event->kind])
        active->check->before(active->state, judge, event);
    cluster_apply(judge->cluster, event);
    VEC_EACH (active, &judge->after[event->kind])
        active->check->after(active->state, judge, event);
    if (event->kind == EVENT_END)
        forget_request(judge, cluster_job(judge->cluster, event->job));
}

static void accept(void *judge, const Event *event) {
    judge_event(judge, event);
}

EventSink judge_sink(Judge *judge) {
    return (EventSink){accept, judge};
}

static void destroy(Judge *judge) {
    VEC_EACH (active, &judge->checks)
        free(active->state);
    for (int kind = 0; kind < EVENT_KIND_COUNT; kind++) {
        vec_free(&judge->before[kind]);
        vec_free(&judge->after[kind]);
    }
    vec_free(&judge->checks);
    vec_free(&judge->notes);
    vec_free(&judge->spare_requests);
    vec_free(&judge->gpu_labels);
    arena_free(&judge->requests);
    vec_free(&judge->draft.message);
    vec_free(&judge->draft.explanation);
    vec_free(&judge->draft.parties);
    vec_free(&judge->draft.evidence);
    clashes_destroy(judge->clashes);
    fit_free(&judge->fit);
    cluster_destroy(judge->cluster);
    free(judge);
}

void judge_finish(Judge *judge, const History *history, Assessment *assessment) {
    for (size_t i = 0; history && i < history->sources.count; i++)
        judge->damaged =
            judge->damaged || history->sources.items[i].malformed || history->sources.items[i].cut;
    remind(judge, FOREVER);
    for (Run *run = judge->cluster->live_runs; run; run = run->next_live)
        run_ending(judge, run, NULL);
    VEC_EACH (gpu, &judge->cluster->gpus)
        if (gpu->lease.present)
            lease_changing(judge, gpu, NULL);
    VEC_EACH (active, &judge->checks)
        if (active->check->finish)
            active->check->finish(active->state, judge);
    judge_conclude(judge, history);
    *assessment = judge->result;
    destroy(judge);
}

void judge_destroy(Judge *judge) {
    Assessment unwanted;
    judge_finish(judge, NULL, &unwanted);
    assessment_free(&unwanted);
}

void judge_history(const History *history, const JudgeOptions *options, Assessment *assessment) {
    Judge *judge = judge_create(history->names, options);
    history_play(history, judge_sink(judge));
    judge_finish(judge, history, assessment);
}
