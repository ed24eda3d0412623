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

_Static_assert(COUNT_OF(CHECKS) <= MOST_CHECKS, "Judge.states is too short");

/* Unrolled, so that an optimised build knows each hook and calls it directly. */
#define CALL_HOOKS_IF(judge, condition, hook, ...)                                                 \
    _Pragma("GCC unroll 16") for (size_t at = 0; at < COUNT_OF(CHECKS); at++) {                    \
        const Check *check = CHECKS[at];                                                           \
        if (check->hook && (condition) && (judge)->states[at])                                     \
            check->hook((judge)->states[at], __VA_ARGS__);                                         \
    }
#define CALL_HOOKS(judge, hook, ...) CALL_HOOKS_IF(judge, true, hook, __VA_ARGS__)

JudgeOptions judge_defaults(void) {
    return (JudgeOptions){POLICY_DEFAULT, ALL_CHECKS, 0};
}

static void run_ending(void *context, Run *run, const Event *event) {
    Judge *judge = context;
    if (run->mark)
        clashes_end_run(judge, run, event);
    CALL_HOOKS(judge, run_ending, judge, run, event)
}

static void lease_changing(void *context, const Gpu *gpu, const Event *event) {
    Judge *judge = context;
    CALL_HOOKS(judge, lease_changing, judge, gpu, event)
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
            judge->states[i] = xcalloc(1, CHECKS[i]->state_size);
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
    CALL_HOOKS(judge, remind, judge, next)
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
                        : arena_new(&judge->arena, Request);
    *copy = *request;
    return copy;
}

static void forget_request(Judge *judge, Job *job) {
    if (job->state != JOB_ENDED || job->request == &REQUEST_UNKNOWN)
        return;
    vec_push(&judge->spare_requests, (Request *)job->request);
    job->request = &REQUEST_UNKNOWN;
}

__attribute__((always_inline)) static inline void take(Judge *judge, const Event *event,
                                                       EventKind kind) {
    Event submit;
    if (kind == EVENT_SUBMIT) {
        submit = *event;
        submit.request = keep_request(judge, event->request);
        event = &submit;
    }
    if (kind == EVENT_GAP || kind == EVENT_NOTE || kind == EVENT_COVERAGE)
        keep_remark(judge, event);
    CALL_HOOKS_IF(judge, check->before_kinds & KIND_BIT(kind), before, judge, event)
    cluster_apply(judge->cluster, event);
    CALL_HOOKS_IF(judge, check->after_kinds & KIND_BIT(kind), after, judge, event)
    if (kind == EVENT_END)
        forget_request(judge, cluster_job(judge->cluster, event->job));
}

void judge_event(Judge *judge, const Event *event) {
    if (judge->result.first_time == NO_TIME)
        judge->result.first_time = event->time;
    if (event->time > judge->remind_after)
        remind(judge, event->time);
    /* Each common kind gets a copy of `take` in which its tests are already decided. */
    if (event->kind == EVENT_LEASE)
        take(judge, event, EVENT_LEASE);
    else if (event->kind == EVENT_SUBMIT)
        take(judge, event, EVENT_SUBMIT);
    else if (event->kind == EVENT_ASSIGN)
        take(judge, event, EVENT_ASSIGN);
    else if (event->kind == EVENT_END)
        take(judge, event, EVENT_END);
    else
        take(judge, event, event->kind);
}

static void accept(void *judge, const Event *event) {
    judge_event(judge, event);
}

static void accept_many(void *context, const Event *events, size_t count) {
    Judge *judge = context;
    for (size_t i = 0; i < count; i++) {
        if (i % WARM_EVENTS == 0)
            cluster_warm(judge->cluster, events + i, count - i);
        judge_event(judge, events + i);
    }
}

EventSink judge_sink(Judge *judge) {
    return (EventSink){accept, judge, accept_many};
}

static void destroy(Judge *judge) {
    for (size_t i = 0; i < COUNT_OF(CHECKS); i++)
        free(judge->states[i]);
    vec_free(&judge->notes);
    vec_free(&judge->spare_requests);
    vec_free(&judge->gpu_labels);
    map_free(&judge->cause_of_literal);
    arena_free(&judge->arena);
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
    CALL_HOOKS(judge, finish, judge)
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
