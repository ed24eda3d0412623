/* Feeds each event to the cluster and to the checks that want it. */
#include "core/checks/check.h"
#include "core/checks/clash.h"

extern const Check check_double_allocation, check_eligibility, check_leases, check_ledger,
    check_overcommit, check_preemption, check_preference, check_usage;

/* Their hooks are called in this order. */
static const Check *const CHECKS[] = {
    &check_double_allocation, &check_eligibility, &check_leases,     &check_ledger,
    &check_overcommit,        &check_preemption,  &check_preference, &check_usage};

_Static_assert(COUNT_OF(CHECKS) <= MOST_CHECKS, "Judge.states is too short");

#define CALL_HOOKS_IF(checker, condition, hook, ...)                                               \
    for (size_t at = 0; at < COUNT_OF(CHECKS); at++) {                                             \
        const Check *check = CHECKS[at];                                                           \
        if (check->hook && (condition) && (checker)->states[at])                                   \
            check->hook((checker)->states[at], __VA_ARGS__);                                       \
    }
#define CALL_HOOKS(checker, hook, ...) CALL_HOOKS_IF(checker, true, hook, __VA_ARGS__)

CheckOptions check_defaults(void) {
    return (CheckOptions){POLICY_DEFAULT, ALL_CHECKS, 0};
}

static void run_ending(void *context, Run *run, const Event *event) {
    Checker *checker = context;
    if (run->mark)
        clashes_end_run(checker, run, event);
    CALL_HOOKS(checker, run_ending, checker, run, event)
}

static void lease_changing(void *context, const Gpu *gpu, const Event *event) {
    Checker *checker = context;
    CALL_HOOKS(checker, lease_changing, checker, gpu, event)
}

Checker *checker_create(Names *names, const CheckOptions *options) {
    Checker *checker = xcalloc(1, sizeof *checker);
    checker->names = names;
    checker->options = *options;
    checker->fit.cluster = checker->cluster = cluster_create(names);
    checker->cluster->observer = (ClusterObserver){run_ending, lease_changing, checker};
    checker->result.first_time = NO_TIME;
    checker->remind_after = FOREVER;
    CheckSet built = 0;
    for (size_t i = 0; i < COUNT_OF(CHECKS); i++) {
        built |= CHECKS[i]->reports;
        if (CHECKS[i]->reports & options->checks)
            checker->states[i] = xcalloc(1, CHECKS[i]->state_size);
    }
    for (int check = 0; check < CHECK_COUNT; check++)
        if (!(options->checks & built & CHECK_BIT(check)))
            checker_limit(checker, check, COVERAGE_NONE, "left out by --only or --skip");
    return checker;
}

void checker_remind(Checker *checker, Time time) {
    checker->remind_after = MIN(checker->remind_after, time);
}

static void remind(Checker *checker, Time next) {
    checker->remind_after = FOREVER;
    CALL_HOOKS(checker, remind, checker, next)
}

static void keep_remark(Checker *checker, const Event *event) {
    if (event->kind == EVENT_GAP)
        checker->gaps += checker->cluster->totals.jobs > 0;
    else if (event_detail(event)->check)
        vec_push(&checker->notes, *event);
}

static const Request *keep_request(Checker *checker, const Request *request) {
    if (request == &REQUEST_UNKNOWN)
        return request;
    Request *copy = checker->spare_requests.count
                        ? checker->spare_requests.items[--checker->spare_requests.count]
                        : arena_new(&checker->arena, Request);
    *copy = *request;
    return copy;
}

static void forget_request(Checker *checker, Job *job) {
    if (job->state != JOB_ENDED || job->request == &REQUEST_UNKNOWN)
        return;
    vec_push(&checker->spare_requests, (Request *)job->request);
    job->request = &REQUEST_UNKNOWN;
}

static void take(Checker *checker, const Event *event) {
    EventKind kind = event->kind;
    Event submit;
    if (kind == EVENT_SUBMIT) {
        submit = *event;
        submit.request = keep_request(checker, event->request);
        event = &submit;
    }
    if (kind == EVENT_GAP || kind == EVENT_NOTE || kind == EVENT_COVERAGE)
        keep_remark(checker, event);
    CALL_HOOKS_IF(checker, check->before_kinds & KIND_BIT(kind), before, checker, event)
    cluster_apply(checker->cluster, event);
    CALL_HOOKS_IF(checker, check->after_kinds & KIND_BIT(kind), after, checker, event)
    if (kind == EVENT_END)
        forget_request(checker, cluster_job(checker->cluster, event->job));
}

void checker_event(Checker *checker, const Event *event) {
    if (checker->result.first_time == NO_TIME)
        checker->result.first_time = event->time;
    if (event->time > checker->remind_after)
        remind(checker, event->time);
    take(checker, event);
}

static void accept(void *checker, const Event *event) {
    checker_event(checker, event);
}

EventSink checker_sink(Checker *checker) {
    return (EventSink){accept, checker};
}

static void destroy(Checker *checker) {
    for (size_t i = 0; i < COUNT_OF(CHECKS); i++)
        free(checker->states[i]);
    vec_free(&checker->notes);
    vec_free(&checker->spare_requests);
    vec_free(&checker->gpu_labels);
    map_free(&checker->cause_of_literal);
    arena_free(&checker->arena);
    vec_free(&checker->draft.message);
    vec_free(&checker->draft.explanation);
    vec_free(&checker->draft.parties);
    vec_free(&checker->draft.evidence);
    clashes_destroy(checker->clashes);
    fit_free(&checker->fit);
    cluster_destroy(checker->cluster);
    free(checker);
}

void checker_finish(Checker *checker, const History *history, CheckResult *checked) {
    for (size_t i = 0; history && i < history->sources.count; i++)
        checker->damaged = checker->damaged || history->sources.items[i].malformed ||
                           history->sources.items[i].cut;
    remind(checker, FOREVER);
    for (Run *run = checker->cluster->live_runs; run; run = run->next_live)
        run_ending(checker, run, NULL);
    VEC_EACH (gpu, &checker->cluster->gpus)
        if (gpu->lease.present)
            lease_changing(checker, gpu, NULL);
    CALL_HOOKS(checker, finish, checker)
    checker_conclude(checker, history);
    *checked = checker->result;
    destroy(checker);
}

void checker_destroy(Checker *checker) {
    CheckResult unwanted;
    checker_finish(checker, NULL, &unwanted);
    check_result_free(&unwanted);
}

void check_history(const History *history, const CheckOptions *options, CheckResult *checked) {
    Checker *checker = checker_create(history->names, options);
    history_play(history, checker_sink(checker));
    checker_finish(checker, history, checked);
}
