/* This file feeds each event to the cluster and to the checks that want it. */
#include "core/checks/alarms.h"
#include "core/checks/announcer.h"
#include "core/checks/clash.h"
#include "core/checks/impact.h"
#include "core/checks/notes.h"

extern const Check check_bookings, check_double_allocation, check_eligibility, check_leases,
    check_ledger, check_lost_lines, check_overcommit, check_preemption, check_preference,
    check_starvation, check_usage;

/* Their hooks are called in this order. */
static const Check *const CHECKS[] = {
    &check_double_allocation, &check_eligibility, &check_leases,     &check_ledger,
    &check_overcommit,        &check_preemption,  &check_preference, &check_usage,
    &check_bookings,          &check_starvation,  &check_lost_lines};

_Static_assert(COUNT_OF(CHECKS) <= MOST_CHECKS, "Checker.states is too short");

/* The loop is unrolled, so that an optimised build knows each hook and calls it directly. */
#define CALL_HOOKS_IF(checker, condition, hook, ...)                                               \
    _Pragma("GCC unroll 16") for (size_t at = 0; at < COUNT_OF(CHECKS); at++) {                    \
        const Check *check = CHECKS[at];                                                           \
        if ((condition) && check->hook && (checker)->states[at])                                   \
            check->hook((checker)->states[at], __VA_ARGS__);                                       \
    }
#define CALL_HOOKS(checker, hook, ...) CALL_HOOKS_IF(checker, true, hook, __VA_ARGS__)

CheckOptions check_defaults(void) {
    return (CheckOptions){POLICY_DEFAULT, ALL_CHECKS, 0};
}

static void run_ending(void *context, Run *run, const Event *event) {
    Checker *checker = context;
    if (run->owner_data)
        clashes_end_run(checker, run, event);
    CALL_HOOKS(checker, run_ending, checker, run, event)
    if (run->preempted || checker->impact.has_misplaced_runs)
        impact_end_run(checker, run, event);
}

static void part_leaving(void *context, const RunPart *part, const Event *event) {
    Checker *checker = context;
    clashes_end_part(checker, part, event);
    CALL_HOOKS(checker, part_leaving, checker, part, event)
}

static void lease_changing(void *context, const Gpu *gpu, const Event *event) {
    Checker *checker = context;
    CALL_HOOKS(checker, lease_changing, checker, gpu, event)
}

static void booking_ending(void *context, const Event *booking, const Event *event) {
    Checker *checker = context;
    CALL_HOOKS(checker, booking_ending, checker, booking, event)
}

Checker *checker_create(Names *names, const CheckOptions *options) {
    Checker *checker = xcalloc(1, sizeof *checker);
    checker->names = names;
    checker->options = *options;
    checker->fit.cluster = checker->cluster = cluster_create(names);
    checker->cluster->observer =
        (ClusterObserver){run_ending, lease_changing, checker, part_leaving, booking_ending};
    checker->cluster->retires_jobs = true;
    checker->result.first_time = checker->event_time = checker->watermark = NO_TIME;
    checker->remind_after = FOREVER;
    for (size_t i = 0; i < COUNT_OF(CHECKS); i++)
        if (CHECKS[i]->reports & options->checks)
            checker->states[i] = xcalloc(1, CHECKS[i]->state_size);
    for (int check = 0; check < CHECK_COUNT; check++)
        if (!(options->checks & CHECK_BIT(check)))
            checker_limit(checker, check, COVERAGE_NONE, "left out by --only or --skip");
        else if (options->policy.skipped_causes[check])
            checker_limit(checker, check, COVERAGE_PARTIAL, "the policy skips some of its causes");
    return checker;
}

void checker_observe(Checker *checker, FindingObserver observer) {
    assert(!checker->announcer && checker->event_time == NO_TIME);
    checker->announcer = announcer_create(checker, observer);
}

void checker_remind(Checker *checker, Time time) {
    checker->remind_after = MIN(checker->remind_after, time);
}

static void remind(Checker *checker, Time next) {
    checker->remind_after = FOREVER;
    CALL_HOOKS(checker, remind, checker, next)
}

static void announce_until(Checker *checker, Time watermark) {
    checker->watermark = MAX(checker->watermark, watermark);
    CALL_HOOKS(checker, announce, checker)
    announcer_advance(checker->announcer);
}

void checker_advance(Checker *checker, Time watermark) {
    if (watermark > checker->remind_after)
        remind(checker, watermark);
    if (checker->announcer)
        announce_until(checker, watermark);
}

static void keep_note(Checker *checker, const Event *event) {
    notes_add(checker, event);
    if (checker->announcer)
        announcer_reconsider(checker->announcer);
}

void checker_event(Checker *checker, const Event *event) {
    uint32_t kind = KIND_BIT(event->kind);
    checker->event_time = event->time;
    if (checker->result.first_time == NO_TIME)
        checker->result.first_time = event->time;
    if (event->time > checker->remind_after)
        remind(checker, event->time);
    if (event->kind == EVENT_GAP && checker->cluster->totals.jobs)
        checker->gaps++;
    if (kind & (KIND_BIT(EVENT_NOTE) | KIND_BIT(EVENT_COVERAGE)) && event_detail(event)->check)
        keep_note(checker, event);
    if (kind & ALARM_KINDS && alarms_see(checker, event))
        return;
    if (event->kind == EVENT_SUBMIT)
        impact_see_submit(checker, event);
    CALL_HOOKS_IF(checker, check->before_kinds & kind, before, checker, event)
    cluster_apply(checker->cluster, event);
    CALL_HOOKS_IF(checker, check->after_kinds & kind, after, checker, event)
    /* This comes last, since the event's bounds may show that a grace time never ran out. */
    if (checker->announcer)
        announce_until(checker, event->time);
}

static void accept(void *checker, const Event *event) {
    checker_event(checker, event);
}

static void look_ahead(void *checker, const Event *events, size_t count) {
    cluster_prefetch(((const Checker *)checker)->cluster, events, count);
}

EventSink checker_sink(Checker *checker) {
    return (EventSink){accept, checker, look_ahead};
}

static void destroy(Checker *checker) {
    for (size_t i = 0; i < COUNT_OF(CHECKS); i++)
        free(checker->states[i]);
    notes_destroy(checker->notes);
    vec_free(&checker->gpu_label);
    map_free(&checker->cause_of_literal);
    impact_free(&checker->impact);
    vec_free(&checker->draft.message);
    vec_free(&checker->draft.explanation);
    vec_free(&checker->draft.parties);
    vec_free(&checker->draft.evidence);
    clashes_destroy(checker->clashes);
    fit_free(&checker->fit);
    cluster_destroy(checker->cluster);
    free(checker);
}

/* It lets the checks file what is still going on where the history stops. */
static void end_history(Checker *checker) {
    checker->watermark = checker->cluster->now;
    remind(checker, FOREVER);
    cluster_report_unfinished(checker->cluster);
    CALL_HOOKS(checker, finish, checker)
}

void checker_finish(Checker *checker, const History *history, CheckResult *checked) {
    /* The observer hears only the outcome of these last steps. */
    Announcer *announcer = checker->announcer;
    checker->announcer = NULL;
    bool has_cut_file = false;
    for (size_t i = 0; history && i < history->sources.count; i++) {
        has_cut_file |= history->sources.items[i].cut;
        checker->damaged |= has_cut_file || history->sources.items[i].malformed;
    }
    end_history(checker);
    checker_conclude(checker, has_cut_file);
    if (announcer)
        announcer_finish(announcer, &checker->result);
    announcer_destroy(announcer);
    *checked = checker->result;
    destroy(checker);
}

void checker_destroy(Checker *checker) {
    announcer_destroy(checker->announcer);
    checker->announcer = NULL;
    CheckResult unwanted;
    checker_finish(checker, NULL, &unwanted);
    check_result_free(&unwanted);
}

void check_history(const History *history, const CheckOptions *options, CheckResult *checked) {
    Checker *checker = checker_create(history->names, options);
    history_play(history, checker_sink(checker));
    checker_finish(checker, history, checked);
}
