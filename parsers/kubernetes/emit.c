/* Emits one pod: its request, its room on its node, its run, and why it waited. */
#include "parsers/kubernetes/reconcile.h"

static Name room_id(Work *work, const Pod *pod) {
    return pod->uid ? pod->uid
                    : names_printf(work->names, "%s#%u", text_of(work, pod->job), pod->run);
}

static int32_t counted_gpus(const Pod *pod) {
    return pod->spec && !pod->is_backed_by_claim ? pod->spec->gpus : 0;
}

static void emit_room(Work *work, const Pod *pod, const PodRequest *asked, Moment end) {
    Event event = run_event(EVENT_BOOK, pod->job, pod->run,
                            moment_between(pod->chosen_after, pod->bound.time,
                                           moment_latest(pod->bound), pod->bound.ref));
    Detail *detail = event_new_detail(&event, work->reconciler->arena);
    detail->booking = room_id(work, pod);
    detail->node = pod->node;
    detail->cpus = asked->request.cpus;
    detail->mem_mb = asked->request.host_mem_mb;
    detail->count = counted_gpus(pod);
    detail->type = detail->count ? pod->spec->resource : NO_NAME;
    event.flags = asked->is_judged && detail->count && !pod->allocations.count ? EVENT_CHOSEN : 0;
    emit(work->reconciler, &event);
    if (!known(end))
        return;
    Event unbook = run_event(EVENT_UNBOOK, pod->job, 0, end);
    unbook.detail = detail;
    unbook.flags = pod->is_leaving_assumed ? EVENT_DOUBT : 0;
    emit(work->reconciler, &unbook);
}

static bool is_time_sliced(const Work *work, const Pod *pod) {
    const NodeState *state = node_state_at(work, pod->node, pod->started.time);
    return counted_gpus(pod) && (slice_ends(slice_of_name(work, pod->spec->resource), ".shared") ||
                                 (state && node_slices_time(work, state)));
}

static void emit_hold(Work *work, RunRecord run, Placement placement, uint8_t flags) {
    run.placement = placement;
    run.start_flags |= flags;
    if (placement.gpus)
        run_emit_start(work->reconciler, &run);
}

/* It returns the claim's own names for some of its GPUs, or NO_NAME if they are the first names. */
static Name names_in_claim(Work *work, const Allocation *allocation, Name gpus) {
    NameList keys = names_list(work->names, allocation->keys),
             names = names_list(work->names, allocation->device_names);
    Name called = NO_NAME;
    for (size_t i = 0; allocation->is_renamed && i < keys.count; i++)
        if (names_list_has(work->names, gpus, keys.items[i]))
            called = list_with(work, called, names.items[i]);
    return called;
}

static void emit_claimed_hold(Work *work, RunRecord run, const Allocation *allocation,
                              Placement placement, uint8_t flags) {
    run.booking = allocation->id;
    run.evidence[0] = allocation->first->version.ref;
    run.called = names_in_claim(work, allocation, placement.gpus);
    emit_hold(work, run, placement, flags);
}

static void emit_claimed_gpus(Work *work, const Pod *pod, RunRecord run) {
    VEC_EACH (index, &pod->allocations) {
        const Allocation *allocation = &work->allocations.items[*index];
        emit_claimed_hold(work, run, allocation, (Placement){allocation->whole}, 0);
        emit_claimed_hold(work, run, allocation, (Placement){allocation->shared, .shares = 1}, 0);
        emit_claimed_hold(work, run, allocation, (Placement){allocation->watched},
                          EVENT_ADMIN_ACCESS);
    }
}

/* Each GPU is assigned by itself, with the shares and the memory that the pod has of it. */
static void emit_shares(Work *work, RunRecord run, const NamedGpus *named) {
    NameList keys = names_list(work->names, named->placement.gpus);
    for (size_t i = 0; i < keys.count; i++) {
        Placement placement = {
            .shares = 1, .mem_mb = whole_amount(map_get(&named->mem_mb_of_key, keys.items[i]))};
        bool is_repeated = false;
        for (size_t j = 0; j < keys.count; j++)
            if (keys.items[j] == keys.items[i]) {
                is_repeated |= j < i;
                placement.gpus = list_with(work, placement.gpus, keys.items[i]);
            }
        if (!is_repeated)
            emit_hold(work, run, placement, 0);
    }
}

static bool has_claimed_gpus(const Work *work, const Pod *pod) {
    VEC_EACH (index, &pod->allocations)
        if (work->allocations.items[*index].device_names)
            return true;
    return false;
}

/* These are the GPUs that no claim names. */
static void emit_other_gpus(Work *work, const Pod *pod, RunRecord run, const Request *request,
                            const NamedGpus *named) {
    int32_t count = has_claimed_gpus(work, pod) ? counted_gpus(pod) : request->gpus;
    if (has_claimed_gpus(work, pod) && !count)
        return;
    run.booking = room_id(work, pod);
    run.evidence[0] = named->placement.ref;
    run.start_flags |= is_time_sliced(work, pod) ? EVENT_TIME_SLICED : 0;
    if (named->placement.gpus && named->placement.shares) {
        emit_shares(work, run, named);
        return;
    }
    run.placement = (Placement){named->placement.gpus, pod->node};
    if (count != UNKNOWN_COUNT)
        run.placement.nodes = names_printf(work->names, "%s:%d", text_of(work, pod->node),
                                           MAX(count - named->placement.count, 0));
    run_emit_start(work->reconciler, &run);
}

static RunStop stop_of(const Pod *pod, const RunRecord *run) {
    if (!known(pod->stopped) || (known(run->end) && run->end.time <= pod->stopped.time) ||
        pod->stopped.time <= run->start.time)
        return (RunStop){0};
    RunStop stop = {pod->stopped, pod->is_preempted, pod->is_preemptor_inferred};
    if (!pod->preemptor)
        return stop;
    /* The victims are chosen a moment before the first is stopped. */
    Time chosen = MAX(pod->preemptor->created.time, moment_earliest(pod->stopped) - 2 * SECOND);
    stop.at = moment_between(MIN(chosen, moment_earliest(stop.at)),
                             MAX(stop.at.time, pod->preemptor->created.time),
                             moment_latest(stop.at), stop.at.ref);
    stop.preemptor = pod->preemptor->job;
    POD_REMARKS_EACH (remark, pod)
        if (remark->kind == REMARK_PREEMPTED)
            stop.evidence[0] = remark->ref;
    return stop;
}

static Name status_of(Work *work, const Pod *pod) {
    if (pod->is_preempted)
        return names_add_string(work->names, "Preempted");
    if (known(pod->stopped) && (!known(pod->finished) || pod->stopped.time < pod->finished.time))
        return names_add_string(work->names, "Deleted");
    return pod->phase;
}

/* It returns the run's end, which is unknown if it stays open. */
static Moment emit_run(Work *work, const Pod *pod, const Request *request, const NamedGpus *named) {
    RunRecord run = {pod->job, pod->run, pod->uid, .start = pod->started};
    Moment seen;
    pod_settle_end(work, pod, &run, &seen);
    /* A pod may be given other GPUs when its node restarts. */
    bool may_have_moved = pod->has_restarted && named->placement.ref.source;
    run.start_flags = pod->is_start_estimated || may_have_moved ? EVENT_DOUBT : 0;
    run.evidence[1] = known(pod->finished) ? (Ref){0} : seen.ref;
    run.stop = stop_of(pod, &run);
    run.status = status_of(work, pod);
    run.ends_job = !known(pod->successor_created) || pod->successor_created.time > run.end.time;
    emit_claimed_gpus(work, pod, run);
    emit_other_gpus(work, pod, run, request, named);
    run_emit_ending(work->reconciler, &run);
    if (!known(run.end))
        run_emit_last_seen(work->reconciler, &run, seen);
    return run.end;
}

/* A pod that was bound, and is gone from the next poll, may have run in between. */
static void emit_end_without_run(Work *work, const Pod *pod) {
    if (!known(pod->left) ||
        (known(pod->successor_created) && pod->successor_created.time <= pod->left.time))
        return;
    bool is_seen_over = pod->phase || pod->first_number_over != INT64_MAX;
    Event end = run_event(EVENT_END, pod->job, pod->run, pod->left);
    end.time = MAX(end.time, pod->created.time + 1);
    end.status = status_of(work, pod);
    end.flags = pod->node && !is_seen_over ? EVENT_RAN : 0;
    emit(work->reconciler, &end);
}

void pod_emit(Work *work, Pod *pod) {
    PodRequest asked = pod_request(work, pod);
    Request *request = &asked.request;
    NamedGpus named = pod_counted_gpus(work, pod);
    Placement *placement = &named.placement;
    request->mem_mb = named.least_mem_mb;
    if (placement->gpus && (placement->shares || is_time_sliced(work, pod))) {
        placement->shares = request->shares = 1;
        request->gpus = placement->count;
        asked.is_judged = false;
    }
    asked.may_have_time_slices = named.may_be_time_slices && !placement->shares;
    work->has_preferences |= request->ranks != NO_NAME;
    job_emit_submit(work->reconciler, pod->job, pod->created,
                    arena_copy(work->reconciler->arena, request, sizeof *request));
    pod_emit_waits(work, pod);
    claims_emit(work, pod, asked.is_judged);
    Moment end = {0};
    if (known(pod->started))
        end = emit_run(work, pod, request, &named);
    else
        emit_end_without_run(work, pod);
    if (known(pod->bound))
        emit_room(work, pod, &asked, known(pod->left) ? pod->left : end);
    pod_emit_causes(work, pod, &asked);
    pod->is_emitted = true;
    map_free(&named.mem_mb_of_key);
}
