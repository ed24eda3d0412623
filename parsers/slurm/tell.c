/* Emits one job's story: each submission, run, stop and end once. */
#include "parsers/slurm/run.h"

/* A lasting copy; equal objects share one. `hash` is made from the fields that tell them apart. */
static inline const void *share(Work *work, const void *object, size_t size, uint64_t hash) {
    uint32_t *slot = map_slot(&work->shared_of_hash, hash * 256 + size);
    if (!*slot || memcmp(work->shared.items[*slot - 1], object, size) != 0) {
        vec_push(&work->shared, arena_copy(work->reconciler->arena, object, size));
        *slot = (uint32_t)work->shared.count;
    }
    return work->shared.items[*slot - 1];
}

static const Request *share_request(Work *work, const Request *request) {
    return share(work, request, sizeof *request,
                 slice_hash((Slice){(const char *)request, sizeof *request}));
}

static Name status_of(Work *work, Phase phase) {
    if (!work->statuses[phase])
        work->statuses[phase] = names_add_string(work->names, slurm_phase_name(phase));
    return work->statuses[phase];
}

/* Returns the event, until the next one. Filling it in place is much faster than copying it. */
static Event *add_event(Work *work, EventKind kind, Moment at, const SlurmJob *job, uint32_t run) {
    Event *event = vec_add(&work->reconciler->pending);
    event->kind = (uint8_t)kind;
    event->time = at.time;
    event->early = at.early;
    event->late = at.late;
    event->ref = at.ref;
    event->job = job->id;
    event->run = run;
    return event;
}

static void emit_submit(Work *work, const SlurmJob *job, Moment at, const Request *request) {
    add_event(work, EVENT_SUBMIT, at, job, 0)->request = request;
}

static void emit_assign(Work *work, const SlurmJob *job, const Telling *telling) {
    const Holding *holding = &telling->holding;
    Event *assign = add_event(work, EVENT_ASSIGN, telling->run->start, job, telling->number);
    assign->gpu = holding->gpus;
    assign->flags = EVENT_LEASED;
    /* A run that only its nodes know is placed no sooner than the last of them launched it. */
    if (!telling->run->nodes)
        STAYS_EACH (stay, job, telling->run) {
            assign->flags |= EVENT_OTHER_CLOCK;
            assign->late = MAX(assign->late, slack_of(stay->launched.time - assign->time));
        }
    Detail detail;
    memcpy(&detail, &DETAIL_NONE, sizeof detail);
    detail.nodes = holding->nodes;
    detail.count = holding->nodes || !holding->gpus ? MAX(holding->count, 0) : 0;
    detail.shares = holding->shares;
    detail.also[0] = holding->ref;
    assign->detail =
        holding->ref.source
            ? arena_copy(work->reconciler->arena, &detail, sizeof detail)
            : share(work, &detail, sizeof detail,
                    map_key((uint32_t)detail.count ^ (uint32_t)detail.shares << 16, detail.nodes));
}

static void emit_stop(Work *work, const SlurmJob *job, const Telling *telling) {
    const SlurmRun *run = telling->run;
    const Ending *ending = &telling->ending;
    bool preempted = ending->phase == PHASE_PREEMPTED;
    if (!known(ending->ordered) || !phase_is_stop(ending->phase) ||
        (!preempted && ending->gone.time <= ending->ordered.time))
        return;
    /* The choice of a victim is made when its grace time begins, which only a poll shows. */
    bool graced =
        preempted && run->grace && run->grace->at.time < ending->ordered.time - SAME_MOMENT;
    Event *stop = add_event(work, EVENT_STOP, graced ? run->grace->at : ending->ordered, job,
                            telling->number);
    stop->time = MIN(MAX(stop->time, run->start.time), ending->gone.time);
    if (graced)
        detail_cite(event_new_detail(stop, work->reconciler->arena), ending->ordered.ref);
    else if (preempted && slurm_grace_time(work->site, &run->ask))
        stop->early = UNKNOWN_SLACK;
    if (preempted) {
        stop->by = run->stop ? run->stop->other : NO_NAME;
        stop->flags = EVENT_PREEMPTED;
        stop->flags |= telling->request && !isnan(telling->request->priority) ? 0 : EVENT_DOUBT;
    }
}

static void list_stragglers(Work *work, const SlurmJob *job, const Telling *telling) {
    size_t first = work->stragglers.count;
    bool any = false;
    VEC_EACH (node, &job->nodes) {
        Straggler straggler = {work->reconciler->pending.count - 1, *node};
        STAYS_EACH (stay, job, telling->run)
            if (stay->node == *node)
                straggler.left = slurm_left_node(stay, &telling->ending);
        any = any || straggler.left.time > telling->ending.gone.time + SAME_MOMENT;
        vec_push(&work->stragglers, straggler);
    }
    work->stragglers.count = any ? work->stragglers.count : first;
}

static void emit_end(Work *work, const SlurmJob *job, const Telling *telling, bool waits_again) {
    const Ending *ending = &telling->ending;
    Event *end = add_event(work, waits_again ? EVENT_REQUEUE : EVENT_END, ending->gone, job,
                           telling->number);
    end->status = status_of(work, ending->phase);
    end->flags = ending->on_node_clock ? EVENT_OTHER_CLOCK : 0;
    if (job->nodes.count > 1 && telling->run->stays && ending->phase != PHASE_RESIZED)
        list_stragglers(work, job, telling);
}

/* Suspensions, which several sources may repeat, and the controller's complaints. */
static void emit_interludes(Work *work, const SlurmJob *job, const Telling *telling) {
    const SlurmRun *run = telling->run;
    Time end = known(telling->ending.gone) ? telling->ending.gone.time : FOREVER;
    bool suspended = false, any = false, remarked = false;
    VEC_EACH (entry, &job->marks) {
        const Mark *mark = *entry;
        if (slurm_run_at(job, mark->at.time + mark->at.late) != run)
            continue;
        if (mark->kind == (suspended ? MARK_RESUME : MARK_SUSPEND) && mark->at.time < end) {
            Event *event = add_event(work, suspended ? EVENT_RESUME : EVENT_SUSPEND, mark->at, job,
                                     telling->number);
            event->time = MAX(event->time, run->start.time);
            suspended = !suspended;
            any = true;
        } else if (mark->kind == MARK_REMARK && mark->other && !remarked) {
            slurm_note(work, mark->at, NULL, names_text(work->names, mark->other),
                       "the controller's count of GPUs in use had gone wrong")
                ->job = job->id;
            remarked = true;
        }
    }
    if (run->was_suspended && !any)
        slurm_note(work, run->start, NULL, "suspended",
                   "this run was suspended for a while, and kept its GPUs; polls of `scontrol show "
                   "job` would show when")
            ->job = job->id;
}

/* Whether `next` is the same job again, and not another that was given its id. */
static bool goes_on(const Telling *telling, const SlurmRun *next) {
    Phase phase = telling->ending.phase;
    if (next->submit_logged)
        return false;
    if (telling->run->requeued || phase == PHASE_REQUEUED)
        return true;
    if (!known(next->start))
        return next->has_records && known(next->submit) &&
               next->submit.time > telling->run->start.time;
    return phase == PHASE_PREEMPTED || phase == PHASE_NODE_FAIL || phase == PHASE_ABORTED ||
           phase == PHASE_RESIZED || !known(next->submit) ||
           next->submit.time <= telling->run->start.time;
}

/* `before` is the job's previous run, or NULL if this one follows a submission. */
static const Request *tell_request(Work *work, const SlurmJob *job, const Telling *telling,
                                   const Telling *before) {
    const SlurmRun *run = telling->run;
    if (!known(run->submit) && !run->has_records && !(before && before->request))
        return NULL;
    Request wanted = slurm_request(work, job, run, &telling->holding);
    if (before && before->ending.phase == PHASE_RESIZED)
        wanted.gpus = telling->holding.count;
    const Request *request = share_request(work, &wanted);
    Moment at = known(run->submit) && !before ? run->submit : run->start;
    at.time = MIN(at.time, run->start.time);
    at.early = known(run->submit) || before ? at.early : UNKNOWN_SLACK;
    at.ref = known(run->submit) ? run->submit.ref : at.ref;
    if (!before || before->request != request)
        emit_submit(work, job, at, request);
    return request;
}

/* A job that has not run, or a wait after its last run. */
static void tell_waiting(Work *work, const SlurmJob *job, const Telling *before) {
    const SlurmRun *wait = &job->waiting;
    Moment since = before ? before->ending.gone : wait->submit;
    if (!before && known(since) && (!job->runs.count || wait->submit_logged)) {
        Request request = slurm_request(work, job, wait, NULL);
        emit_submit(work, job, since, share_request(work, &request));
    } else if (!before && job->runs.count) {
        return;
    }
    const Mark *mark = wait->complete ? wait->complete
                       : wait->stop   ? wait->stop
                       : known(since) ? wait->kill
                                      : NULL;
    Moment at = wait->ending ? moment_of(wait->ending->end, wait->ending->ref)
                : mark       ? mark->at
                             : (Moment){0};
    if (!known(at) || (before && at.time + at.late < before->run->start.time))
        return;
    Event *end = add_event(work, EVENT_END, at, job, 0);
    end->time = known(since) ? MAX(end->time, since.time) : end->time;
    end->status = status_of(work, wait->ending         ? wait->ending->phase
                                  : mark == wait->kill ? PHASE_CANCELLED
                                                       : mark->phase);
}

void slurm_tell_job(Work *work, SlurmJob *job) {
    Telling before = {0};
    bool continued = false;
    VEC_EACH (run, &job->runs) {
        if (continued) {
            slurm_merge_ask(&run->ask, &before.run->ask);
            run->seen_waiting = run->seen_waiting || before.run->seen_waiting;
        }
        Telling telling = {run, before.number + 1, slurm_run_holding(work, job, run)};
        telling.ending = slurm_run_ending(work, job, run);
        if (before.run && !continued && run->submit_logged)
            slurm_note(work, run->submit, NULL, "id-reused", "from here on the id is another job's")
                ->job = job->id;
        telling.request = tell_request(work, job, &telling, continued ? &before : NULL);
        continued = known(telling.ending.gone) &&
                    goes_on(&telling, telling.number < job->runs.count ? run + 1 : &job->waiting);
        emit_assign(work, job, &telling);
        emit_interludes(work, job, &telling);
        emit_stop(work, job, &telling);
        if (known(telling.ending.gone))
            emit_end(work, job, &telling, continued);
        slurm_explain_run(work, job, &telling);
        slurm_record_presence(work, job, &telling);
        before = telling;
    }
    tell_waiting(work, job, continued ? &before : NULL);
}
