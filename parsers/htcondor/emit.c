/* Makes a run record of each run, and emits them with each job's submission and end. */
#include "parsers/htcondor/story.h"

/* The shadow logs a start or an end a moment after it happens. */
#define LOG_LAG 250

static uint8_t clock_flag(const Story *story, Witness witness) {
    return story->several_schedds || stamped_by_startd(witness) ? EVENT_OTHER_CLOCK : 0;
}

static Name gpu_keys(Story *story, const Account *run) {
    NameList ids = names_list(story->names, run->gpus);

    Text *keys = &story->condor->text;
    keys->count = 0;
    for (size_t i = 0; i < ids.count; i++) {
        Name key = condor_device(story->condor, run->place.host, ids.items[i])->key;
        text_add_item(keys, names_slice(story->names, key));
    }
    return names_add(story->names, text_slice(keys));
}

static Placement placement_of(Story *story, const Attempt *attempt) {
    const Account *run = &attempt->run;
    Placement placement = {.gpus = gpu_keys(story, run), .shares = attempt->sharing == SHARED};
    if (run->gpus)
        return placement;
    if (run->place.host && run->gpu_count != UNKNOWN_COUNT) {
        placement.nodes = names_printf(story->names, "%s:%d",
                                       names_text(story->names, run->place.host), run->gpu_count);
    } else {
        placement.nodes = run->place.host;
        placement.count = run->gpu_count;
    }
    return placement;
}

/* While a job's files are moved, its GPUs are neither in use nor free. */
static void tell_preparation(Story *story, const Attempt *attempt, RunRecord *record) {
    Moment *start = &record->start;
    const Account *run = &attempt->run;
    if (!record->placement.gpus || run->activated == NO_TIME ||
        start->time - run->activated <= 2 * SECOND)
        return;
    start->early = slack_of(start->time - run->activated);
    Event lease = attempt_event(story, attempt, EVENT_LEASE, stamp_of_seconds(run->activated),
                                run->start_ref),
          release = attempt_event(story, attempt, EVENT_RELEASE, run->start, run->start_ref);
    lease.gpu = release.gpu = record->placement.gpus;
    lease.expires = FOREVER;
    emit(story->reconciler, &lease);
    emit(story->reconciler, &release);
}

static void record_start(Story *story, const Attempt *attempt, RunRecord *record) {
    const Account *run = &attempt->run;
    /* A StartLog's ids may be any schedd's, and the queue's GPUs may be an earlier run's. */
    bool inferred =
        run->witness == BY_START_LOG || (run->gpus_witness == BY_QUEUE && run->number > 1);
    record->start = moment_of(run->start, run->start_ref);
    record->start_flags = clock_flag(story, run->witness) | (inferred ? EVENT_DOUBT : 0);
    record->placement = placement_of(story, attempt);
    if (run->gpus)
        record->evidence[0] = run->gpus_ref;
    tell_preparation(story, attempt, record);
}

static void tell_surplus(Story *story, const Attempt *attempt) {
    const Account *run = &attempt->run;
    if (run->asked_gpus == UNKNOWN_COUNT || run->gpu_count <= run->asked_gpus)
        return;
    Event note = attempt_event(story, attempt, EVENT_NOTE, run->start, run->start_ref);
    emit_note(story->reconciler, note, NULL, NULL, "it asked for %d GPU%s and holds %d%s",
              run->asked_gpus, run->asked_gpus == 1 ? "" : "s", run->gpu_count,
              attempt_reuses_claim(attempt) ? ", because it reuses another job's claim" : "");
}

static void record_still_running(Story *story, const Account *run, RunRecord *record) {
    Time reach = condor_reach(story->condor, run->start_ref.source)->last_record;
    Time until = run->witness == BY_EVENT_LOG ? MAX(reach, run->seen) : run->seen;
    record->followed_until = (Moment){MAX(until, run->start.time), .ref = run->start_ref};
    record->end_may_be_lost = until < story->last_start;
}

static Name status_of(Story *story, const Account *run) {
    static const char *const WORDS[] = {
        [RUN_EVICTED] = "evicted", [RUN_PREEMPTED] = "preempted", [RUN_RETRIED] = "retried",
        [RUN_VACATED] = "vacated", [RUN_HELD] = "held",           [RUN_REMOVED] = "removed",
        [RUN_LOST] = "lost"};
    return names_add_string(story->names, WORDS[run->outcome]);
}

static bool ends_the_job(const CondorJob *job, const Account *run) {
    if (job->end.time >= run->start.time)
        return job->end.time <= run->end.time + run->end.late + 2 * SECOND;
    return run->outcome <= RUN_EXITED || run->outcome == RUN_REMOVED;
}

static void record_end(Story *story, const Attempt *attempt, RunRecord *record) {
    const CondorJob *job = attempt_job(story, attempt);
    const Account *run = &attempt->run;
    record->ends_job = attempt_is_last(story, attempt) && job->starts <= (int32_t)run->number &&
                       ends_the_job(job, run);
    record->end = moment_of(run->end, run->end_ref);
    record->end.early = MAX(record->end.early, LOG_LAG);
    record->end_flags = clock_flag(story, run->end_witness);
    record->status = record->ends_job && job->status ? job->status : status_of(story, run);
}

/* Returns whether the job is over with it. */
static bool emit_run(Story *story, const Attempt *attempt) {
    RunRecord record = {attempt_job(story, attempt)->name, attempt->run.number};
    record_start(story, attempt, &record);
    if (is_dated(attempt->run.end))
        record_end(story, attempt, &record);
    else
        record_still_running(story, &attempt->run, &record);
    tell_surplus(story, attempt);
    story_explain_placement(story, attempt);
    run_emit(story->reconciler, &record);
    return record.ends_job;
}

static bool same_request(const Request *a, const Request *b) {
    bool same_priority = a->priority == b->priority || (isnan(a->priority) && isnan(b->priority));
    return same_priority && a->gpus == b->gpus && a->shares == b->shares && a->cpus == b->cpus &&
           a->host_mem_mb == b->host_mem_mb && a->only == b->only && a->ranks == b->ranks &&
           a->job_class == b->job_class && a->uncertain == b->uncertain;
}

/* A request is emitted at submission, and again before each run for which it has changed. */
static void tell_job(Story *story, const CondorJob *job) {
    const Attempt *attempts = job->run_count ? story->attempts.items + job->first_run : NULL;
    Request told = story_request(story, job, attempts);
    Stamp at = job->submitted;
    bool over = false;
    if (is_dated(at)) {
        at.time = attempts ? MIN(at.time, attempts->run.start.time) : at.time;
        story_tell_request(story, job, attempts, &told, at);
    }
    Time now = at.time;
    for (uint32_t i = 0; i < job->run_count; i++) {
        const Attempt *attempt = &attempts[i];
        Request request = i ? story_request(story, job, attempt) : told;
        /* A preemption leaves its own priorities in the job's last request. */
        if (i && (!same_request(&request, &told) || attempt[-1].in_preemption))
            story_tell_request(story, job, attempt, &request, attempt->run.start);
        told = request;
        over = emit_run(story, attempt);
        now = attempt_end(attempt);
    }
    if (!over && is_dated(job->end) && job->end.time >= now)
        job_emit_end(story->reconciler, job->name, moment_of(job->end, job->end_ref), job->status);
}

static int compare_marks(const void *left, const void *right) {
    const Mark *a = left, *b = right;
    int order = COMPARE(a->job, b->job);
    order = order ? order : COMPARE(a->at.time / SECOND, b->at.time / SECOND);
    return order ? order : compare_refs(a->ref, b->ref);
}

static void tell_mark(Story *story, const Mark *mark) {
    static const char *const WORDS[] = {[MARK_HELD] = "put on hold",
                                        [MARK_RELEASED] = "released from hold",
                                        [MARK_DISCONNECTED] = "the access point lost touch with it",
                                        [MARK_RECONNECTED] = "the access point reached it again"};
    Event event = event_at(EVENT_NOTE, mark->at, mark->ref);
    event.job = story->condor->jobs.items[mark->job].name;
    if (WORDS[mark->kind]) {
        emit_note(story->reconciler, event, NULL, NULL, "%s", WORDS[mark->kind]);
    } else {
        event.kind = mark->kind == MARK_SUSPENDED ? EVENT_SUSPEND : EVENT_RESUME;
        emit(story->reconciler, &event);
    }
}

/* A second log's marks of the same second are the same marks. */
static void tell_marks(Story *story) {
    Condor *condor = story->condor;
    vec_sort(&condor->marks, compare_marks);
    const Mark *told = NULL;
    VEC_EACH (mark, &condor->marks) {
        bool is_copy = told && told->job == mark->job &&
                       told->at.time / SECOND == mark->at.time / SECOND &&
                       told->ref.source != mark->ref.source;
        if (mark->kind == MARK_SUBMITTED || is_copy)
            continue;
        tell_mark(story, mark);
        told = mark;
    }
}

void story_tell_jobs(Story *story) {
    VEC_EACH (job, &story->condor->jobs)
        tell_job(story, job);
    tell_marks(story);
}
