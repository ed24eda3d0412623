/* The replay's clock: it delivers arrivals and inventory, ends the jobs, and asks for decisions. */
#include "replay/engine/replay.h"

#include "core/base/heap.h"
#include "core/model/event_queue.h"
#include "replay/engine/built_in.h"
#include "replay/engine/chances.h"
#include "replay/external/external.h"

/* An allocator that keeps preempting and restarting would never let the replay end. */
enum { MOST_STARTS_A_JOB = 10000 };
/* Leases are renewed all along, so a garbled year would cost hours. */
enum { MOST_YEARS = 100 };
#define WITHDRAWAL UINT32_MAX

typedef struct JobProgress {
    enum { NOT_ARRIVED, WAITING, RUNNING, OVER } state;
    uint32_t starts;
} JobProgress;

typedef struct Engine {
    const Workload *workload;
    const ReplayOptions *options;
    AllocatorDriver driver;
    EventSink checker;
    Time now, wake;
    size_t next_inventory, next_arrival;
    JobProgress *progress;    /* by arrival */
    NameTable arrival_of_job; /* index + 1 */
    Heap ends;                /* id is the arrival; tag is its count of starts, or WITHDRAWAL */
    Heap exits;               /* of victims that are stopping; tag is the run's number */
    Starts starts;
    bool failed;
    Error *error;
} Engine;

static void record(Engine *engine, const Event *event) {
    engine->checker.accept(engine->checker.context, event);
    if (engine->options->tap.accept)
        engine->options->tap.accept(engine->options->tap.context, event);
}

static void record_and_send(Engine *engine, Event event) {
    event.ref = (Ref){0};
    record(engine, &event);
    engine->failed =
        engine->failed || !engine->driver.send_event(engine->driver.self, &event, engine->error);
}

static void refuse(Engine *engine, const Event *event, const char *why) {
    if (!engine->failed)
        error_set(engine->error, "at %s the allocator said '%s' for job '%s', %s",
                  time_iso(engine->now).text, event_kind_name(event->kind),
                  names_text(engine->workload->names, event->job), why);
    engine->failed = true;
}

static void start_job(Engine *engine, uint32_t index, const Event *event) {
    const Arrival *arrival = &engine->workload->arrivals.items[index];
    JobProgress *progress = &engine->progress[index];
    progress->state = RUNNING;
    if (++progress->starts > MOST_STARTS_A_JOB)
        refuse(engine, event, "which it has restarted 10000 times");
    /* A job that never ran has no known length: it runs until its withdrawal or the record's end.
     */
    Time end = arrival->runtime ? engine->now + arrival->runtime
                                : MAX(engine->workload->last_time, engine->now) + 1;
    heap_push(&engine->ends,
              (HeapItem){(double)end, engine->starts.count, index, progress->starts});
    vec_push(&engine->starts, (Start){engine->now, event->job, event->gpu, {0}});
}

static void add_to_start(Engine *engine, const Event *event) {
    Names *names = engine->workload->names;
    Start *last = engine->starts.count ? &engine->starts.items[engine->starts.count - 1] : NULL;
    if (last && last->job == event->job && last->time == engine->now)
        last->gpus = names_printf(names, "%s,%s", names_text(names, last->gpus),
                                  names_text(names, event->gpu));
}

static void preempt_job(Engine *engine, uint32_t index, const Event *event) {
    JobProgress *progress = &engine->progress[index];
    bool was_running = progress->state == RUNNING;
    if (was_running)
        progress->state = WAITING;
    if (!engine->driver.awaits_exits || !*engine->driver.awaits_exits) {
        record(engine, event);
        return;
    }
    Event stop = *event;
    stop.kind = EVENT_STOP;
    stop.flags = EVENT_PREEMPTED;
    record(engine, &stop);
    Time exit = engine->now + engine->workload->arrivals.items[index].exit_delay;
    if (was_running)
        heap_push(&engine->exits, (HeapItem){(double)exit, index, index, progress->starts});
}

static void apply_decision(void *context, const Event *event) {
    Engine *engine = context;
    if (event->kind == EVENT_ASSIGN || event->kind == EVENT_PREEMPT) {
        uint32_t slot = name_table_get(&engine->arrival_of_job, event->job);
        JobProgress *progress = slot ? &engine->progress[slot - 1] : NULL;
        if (!progress || (progress->state == OVER && event->kind == EVENT_ASSIGN)) {
            refuse(engine, event, progress ? "which has ended" : "which was never submitted");
            return;
        }
        if (event->kind == EVENT_PREEMPT) {
            preempt_job(engine, slot - 1, event);
            return;
        }
        if (progress->state == WAITING)
            start_job(engine, slot - 1, event);
        else
            add_to_start(engine, event);
    }
    record(engine, event);
}

static bool is_due(const Engine *engine, const HeapItem *end) {
    const JobProgress *progress = &engine->progress[end->id];
    return end->tag == WITHDRAWAL ? progress->state != OVER
                                  : progress->state == RUNNING && progress->starts == end->tag;
}

static Time next_end(Engine *engine) {
    while (engine->ends.count && !is_due(engine, &engine->ends.items[0]))
        heap_pop(&engine->ends);
    return engine->ends.count ? (Time)engine->ends.items[0].key : FOREVER;
}

static void end_jobs(Engine *engine) {
    while (next_end(engine) <= engine->now) {
        uint32_t index = heap_pop(&engine->ends).id;
        const Arrival *arrival = &engine->workload->arrivals.items[index];
        engine->progress[index].state = OVER;
        record_and_send(engine, (Event){.time = engine->now,
                                        .kind = EVENT_END,
                                        .job = arrival->job,
                                        .status = arrival->status});
    }
}

static Time next_exit(const Engine *engine) {
    return engine->exits.count ? (Time)engine->exits.items[0].key : FOREVER;
}

static void requeue_victims(Engine *engine) {
    while (next_exit(engine) <= engine->now) {
        HeapItem exit = heap_pop(&engine->exits);
        if (engine->progress[exit.id].state != OVER)
            record_and_send(engine, (Event){.time = engine->now,
                                            .kind = EVENT_REQUEUE,
                                            .job = engine->workload->arrivals.items[exit.id].job,
                                            .run = exit.tag});
    }
}

static void deliver(Engine *engine) {
    const Workload *workload = engine->workload;
    while (engine->next_inventory < workload->inventory.count &&
           workload->inventory.items[engine->next_inventory].time <= engine->now)
        record_and_send(engine, workload->inventory.items[engine->next_inventory++]);
    while (engine->next_arrival < workload->arrivals.count &&
           workload->arrivals.items[engine->next_arrival].time <= engine->now) {
        uint32_t index = (uint32_t)engine->next_arrival++;
        const Arrival *arrival = &workload->arrivals.items[index];
        name_table_set(&engine->arrival_of_job, arrival->job, index + 1);
        engine->progress[index].state = WAITING;
        if (arrival->withdrawn != NO_TIME)
            heap_push(&engine->ends,
                      (HeapItem){(double)arrival->withdrawn, index, index, WITHDRAWAL});
        record_and_send(engine, (Event){.time = engine->now,
                                        .kind = EVENT_SUBMIT,
                                        .job = arrival->job,
                                        .request = arrival->request});
    }
}

/* FOREVER once nothing runs and nothing more will arrive, whatever wake-up was asked for. */
static Time next_instant(Engine *engine) {
    const Workload *workload = engine->workload;
    Time next = next_end(engine);
    next = MIN(next, next_exit(engine));
    if (engine->next_inventory < workload->inventory.count)
        next = MIN(next, workload->inventory.items[engine->next_inventory].time);
    if (engine->next_arrival < workload->arrivals.count)
        next = MIN(next, workload->arrivals.items[engine->next_arrival].time);
    return next != FOREVER && engine->wake > engine->now ? MIN(next, engine->wake) : next;
}

static void play(Engine *engine) {
    while (!engine->failed && (engine->now = next_instant(engine)) < LATEST_TIME) {
        requeue_victims(engine);
        end_jobs(engine);
        deliver(engine);
        end_jobs(engine);
        engine->wake = FOREVER;
        if (!engine->failed &&
            !engine->driver.decide(engine->driver.self, engine->now, &engine->wake, engine->error))
            engine->failed = true;
    }
}

static void conclude(Replay *replay, const Engine *engine) {
    const Workload *workload = engine->workload;
    for (size_t i = 0; i < workload->arrivals.count; i++) {
        if (workload->arrivals.items[i].finished && engine->progress[i].state == OVER)
            replay->finished++;
        else if (workload->arrivals.items[i].finished)
            vec_push(&replay->unfinished, workload->arrivals.items[i].job);
    }
    if (replay->unfinished.count)
        replay_find_unplaceable(replay, workload);
    replay->divergence = starts_diverge(workload, &engine->starts);
    const CheckResult *checked = &replay->checked;
    bool started_none = workload->starts.count && workload->arrivals.count && !engine->starts.count;
    if (checked->verdict == VERDICT_FAULTY)
        replay->why = "the replayed history has findings";
    else if (started_none)
        replay->why = "the allocator started no job";
    else if (replay->unfinished.count)
        replay->why = "jobs that finished in the record did not finish";
    replay->verdict = replay->why ? VERDICT_FAULTY : checked->verdict;
    if (replay->verdict == VERDICT_UNKNOWN)
        replay->why = checked->totals.runs && checked->gpus
                          ? checked->why_unknown
                          : "the logs show no job that used GPUs, so there is nothing to replay";
}

static bool check_span(const Workload *workload, Error *error) {
    Time first = workload->arrivals.count ? workload->arrivals.items[0].time : workload->last_time;
    return workload->last_time <= first + MOST_YEARS * (366 * DAY) ||
           FAIL(error,
                "the record runs from %s to %s, and a replay covers at most %d years\n  look for a "
                "damaged time with `leasetrace timeline`",
                time_iso(first).text, time_iso(workload->last_time).text, MOST_YEARS);
}

bool replay_with_driver(Replay *replay, const Workload *workload, const ReplayOptions *options,
                        AllocatorDriver driver, Error *error) {
    if (!check_span(workload, error))
        return false;
    Engine engine = {.workload = workload,
                     .options = options,
                     .now = NO_TIME,
                     .wake = FOREVER,
                     .error = error,
                     .driver = driver};
    if (!engine.driver.begin(engine.driver.self, workload->names, &replay->arena,
                             (EventSink){apply_decision, &engine}, error))
        return false;
    Checker *checker = checker_create(workload->names, &options->checker);
    ChanceCounter counter;
    EventSink checks = chances_begin(&counter, checker, replay->chances);
    EventQueue *queue =
        workload->arrivals.count > EVENT_BATCH ? event_queue_start(workload->names, checks) : NULL;
    engine.checker = queue ? event_queue_sink(queue) : checks;
    engine.progress = xcalloc(workload->arrivals.count, sizeof *engine.progress);
    play(&engine);
    if (queue)
        event_queue_finish(queue);
    bool ok = engine.driver.end(engine.driver.self, engine.failed ? NULL : error) && !engine.failed;
    checker_finish(checker, NULL, &replay->checked);
    chances_end(&counter, &replay->checked);
    conclude(replay, &engine);
    free(engine.progress);
    vec_free(&engine.arrival_of_job);
    vec_free(&engine.ends);
    vec_free(&engine.exits);
    vec_free(&engine.starts);
    return ok;
}

bool replay_run(Replay *replay, const Workload *workload, const ReplayOptions *options,
                Error *error) {
    *replay = (Replay){0};
    if (options->external.command)
        return external_replay(replay, workload, options, error);
    return built_in_replay(replay, workload, options, error);
}

void replay_free(Replay *replay) {
    check_result_free(&replay->checked);
    vec_free(&replay->unfinished);
    vec_free(&replay->unplaceable);
    arena_free(&replay->arena);
}

const char *replay_verdict_name(Verdict verdict) {
    static const char *const names[] = {
        [VERDICT_CLEAN] = "pass", [VERDICT_FAULTY] = "fail", [VERDICT_UNKNOWN] = "unknown"};
    return names[verdict];
}
