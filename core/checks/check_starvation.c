/* starved-job: a job waits while one free, eligible placement stands for longer than the policy's
 * start_within, and no reason is on record. A finding opens when that time runs out, and is filed
 * when the wait ends. A batch scheduler's logs do not show every limit and dependency, so they are
 * judged only if start_within is stated, and never prove this. */
#include "core/checks/starvation_watch.h"

#define DEFAULT_LIMIT (10 * MINUTE)
/* These come from the GPUs or a monitor, and may go on after the scheduler's log has ended. */
#define READINGS (KIND_BIT(EVENT_DEVICE) | KIND_BIT(EVENT_SAMPLE))

typedef struct StarvationCheck {
    StarvationWatch watch;
    VEC(Finding *) open;
    Map open_of_job; /* index + 1 */
    Map excused;     /* It has 1 for a job whose present wait has a reason or a booking. */
    bool is_batch_log;
    Time last_reading, before_readings; /* The second is the time of the last other event. */
    RunTally runs;
} StarvationCheck;

static bool is_judged(const StarvationCheck *state, const Checker *checker) {
    return !state->is_batch_log || checker->options.policy.start_within;
}

static FaultId fault_of(Name job) {
    return fault_id(CHECK_STARVED_JOB, job);
}

static void open_finding(void *context, Checker *checker, const JobWait *wait,
                         const Alternative *place, Time start) {
    StarvationCheck *state = context;
    if (map_get(&state->excused, wait->job) || map_get(&state->open_of_job, wait->job))
        return;
    const Job *job = cluster_job(checker->cluster, wait->job);
    Draft *draft = finding_begin(checker, CHECK_STARVED_JOB, start);
    draft->fault = fault_of(job->id);
    finding_party(draft, job->id, 0);
    finding_at(checker, place->node, place->gpu);
    finding_cite(draft, job->submit_ref);
    finding_cite(draft, job->since_ref);
    text_printf(&draft->message, "%s%s waited while %s, which suited it, was free for more than %s",
                JOB_ARG(checker->names, job->id),
                checker_place_label(checker, place->node, place->gpu),
                duration_readable(state->watch.limit).text);
    if (job->has_run)
        finding_explain(checker, "not-restarted", "it was stopped, and not started again in time");
    else
        finding_explain(checker, "not-started", "no reason for its wait is on record");
    alternative_cite(checker, place);
    if (!checker->options.policy.start_within)
        finding_doubt(draft, "the policy states no start_within");
    else if (state->is_batch_log || !checker->cluster->totals.runs)
        finding_doubt(draft, "the scheduler may have had a reason that these logs do not show");
    else if (wait->in_doubt)
        finding_doubt(draft, "the start of the wait is not known exactly");
    Finding finding = draft_finding(draft);
    vec_push(&state->open, finding_clone(&finding));
    *map_slot(&state->open_of_job, job->id) = (uint32_t)state->open.count;
    finding_announce(checker, FAULT_LASTS);
}

static void file(Checker *checker, const Finding *opened, const Event *end) {
    Draft *draft = finding_begin(checker, CHECK_STARVED_JOB, opened->start);
    draft->finding = *opened;
    draft->fault = fault_of(opened->parties[0].job);
    finding_party(draft, opened->parties[0].job, 0);
    for (size_t i = 0; i < opened->evidence_count; i++)
        finding_cite(draft, opened->evidence[i]);
    text_add_string(&draft->message, opened->message);
    text_add_string(&draft->explanation, opened->explanation);
    if (end && end->kind != EVENT_GAP) {
        draft->finding.end = end->time;
        finding_rest_on(draft, end);
    }
    finding_file(checker);
}

static Time scheduler_last_seen(const StarvationCheck *state, const Cluster *cluster) {
    return cluster->now > state->last_reading ? cluster->now : state->before_readings;
}

/* `end` is the event that ends the wait or explains it, or NULL at the end of the history. */
static bool stands(const StarvationCheck *state, const Checker *checker, const Finding *opened,
                   const Event *end) {
    const Cluster *cluster = checker->cluster;
    bool may_be_batch_log = !end && !cluster->totals.runs; /* No start has shown whose log it is. */
    if ((state->is_batch_log || may_be_batch_log) && !checker->options.policy.start_within)
        return false;
    if (end && (end->kind == EVENT_NOTE || (end->kind == EVENT_END && end->flags & EVENT_RAN)))
        return false;
    Time until =
        end && end->kind != EVENT_GAP ? event_earliest(end) : scheduler_last_seen(state, cluster);
    return until > opened->start + state->watch.limit;
}

static void close_finding(StarvationCheck *state, Checker *checker, Name job, const Event *end) {
    uint32_t slot = map_get(&state->open_of_job, job);
    if (!slot)
        return;
    Finding *opened = state->open.items[slot - 1], *last = state->open.items[--state->open.count];
    state->open.items[slot - 1] = last;
    *map_slot(&state->open_of_job, last->parties[0].job) = slot;
    *map_slot(&state->open_of_job, job) = 0;
    if (stands(state, checker, opened, end))
        file(checker, opened, end);
    else
        finding_withdraw(checker, fault_of(job), opened->start + SECOND);
    free(opened);
}

static void close_all(StarvationCheck *state, Checker *checker, const Event *end) {
    while (state->open.count)
        close_finding(state, checker, state->open.items[0]->parties[0].job, end);
}

static void restart_watch(StarvationCheck *state) {
    watch_free(&state->watch);
    state->watch = (StarvationWatch){state->watch.limit, open_finding, state};
}

static void end_wait(StarvationCheck *state, Checker *checker, const Event *event) {
    if (state->open.count)
        close_finding(state, checker, event->job, event);
    if (state->excused.count && map_get(&state->excused, event->job))
        *map_slot(&state->excused, event->job) = 0;
}

static void excuse_wait(StarvationCheck *state, Checker *checker, const Event *event) {
    if (!event->job || cluster_job_state(checker->cluster, event->job) == JOB_RUNNING)
        return;
    close_finding(state, checker, event->job, event);
    *map_slot(&state->excused, event->job) = 1;
}

/* The parsers of batch schedulers number each run, and make it its own lease. */
static void note_start(StarvationCheck *state, Checker *checker, const Event *event) {
    watch_forget_latest(&state->watch, event->job);
    if (state->is_batch_log || !event->run || !(event->flags & EVENT_LEASED))
        return;
    state->is_batch_log = true;
    if (!is_judged(state, checker)) {
        close_all(state, checker, event);
        restart_watch(state);
    }
}

static void before(void *context, Checker *checker, const Event *event) {
    StarvationCheck *state = context;
    if (!is_judged(state, checker))
        return;
    if (event->kind == EVENT_ASSIGN)
        note_start(state, checker, event);
    if (event->kind == EVENT_ASSIGN || event->kind == EVENT_END) {
        end_wait(state, checker, event);
    } else if (event->kind == EVENT_GAP) { /* Any waiting job may have started in it. */
        close_all(state, checker, event);
        restart_watch(state);
    } else if (KIND_BIT(event->kind) & READINGS) {
        state->before_readings = scheduler_last_seen(state, checker->cluster);
        state->last_reading = event->time;
    } else if (event->kind == EVENT_BOOK || event_detail(event)->reason) {
        excuse_wait(state, checker, event);
    }
}

static void after_queueing(void *context, Checker *checker, const Event *event) {
    StarvationCheck *state = context;
    if (!is_judged(state, checker))
        return;
    if (!state->watch.limit) {
        Duration stated = checker->options.policy.start_within;
        state->watch = (StarvationWatch){stated ? stated : DEFAULT_LIMIT, open_finding, state};
    }
    const Job *job = cluster_job(checker->cluster, event->job);
    if (job && job->state == JOB_WAITING && job->request->gpus > 0)
        watch_add(&state->watch, checker, job, event);
}

static void remind(void *context, Checker *checker, Time next) {
    StarvationCheck *state = context;
    watch_advance(&state->watch, checker, next == FOREVER ? checker->cluster->now : next);
}

static void run_ending(void *context, Checker *checker, Run *run, const Event *event) {
    StarvationCheck *state = context;
    if (run->gpus != 0)
        tally_run(&state->runs, run->request->gpus > 0 && !run->request->uncertain);
}

static void finish(void *context, Checker *checker) {
    StarvationCheck *state = context;
    close_all(state, checker, NULL);
    if (!is_judged(state, checker)) {
        vec_keep_if(finding, &checker->result.findings, finding->check != CHECK_STARVED_JOB);
        checker_limit(checker, CHECK_STARVED_JOB, COVERAGE_NONE,
                      "this scheduler's waits are judged only if the policy states start_within");
    }
    checker_cover(checker, CHECK_STARVED_JOB, state->runs,
                  "runs lack their full request; collect submissions and the inventory", NULL);
    watch_free(&state->watch);
    vec_free(&state->open);
    map_free(&state->open_of_job);
    map_free(&state->excused);
}

const Check check_starvation = {
    .reports = CHECK_BIT(CHECK_STARVED_JOB),
    .state_size = sizeof(StarvationCheck),
    .before_kinds = KIND_BIT(EVENT_ASSIGN) | KIND_BIT(EVENT_END) | KIND_BIT(EVENT_GAP) |
                    KIND_BIT(EVENT_BOOK) | KIND_BIT(EVENT_NOTE) | READINGS,
    .after_kinds = KIND_BIT(EVENT_SUBMIT) | KIND_BIT(EVENT_PREEMPT) | KIND_BIT(EVENT_REQUEUE),
    .before = before,
    .after = after_queueing,
    .remind = remind,
    .run_ending = run_ending,
    .finish = finish,
};
