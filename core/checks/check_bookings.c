/* double-booking, and leaked-lease where the scheduler books its GPUs. Each is filed when a booking
 * ends, since only then is it known how long it stood. They cannot see a booking of shares. */
#include "core/checks/check.h"

/* This is one booking of one GPU. */
typedef struct GpuBooking {
    Event start;
    Party owner; /* A booking can pass to another job than that of `start`. */
    /* Each has a line once it has happened: a hold under it ended, and the owner's node was given
     * back. */
    Event stop, left_node;
    bool owner_stopped; /* `stop` may be that of another job under the same booking. */
    Time held_until;    /* A hold under it is in doubt after this. */
} GpuBooking;

/* Two bookings stand on one GPU. */
typedef struct Conflict {
    Event later, earlier;
    Time both_held_from; /* This is the latest time at which their holds met, or FOREVER. */
    bool holds_overlap;
} Conflict;

typedef struct BookedGpu {
    VEC(GpuBooking) bookings;
    VEC(Conflict) conflicts;
} BookedGpu;

typedef struct BookingCheck {
    VEC(BookedGpu) gpus;
    RunTally runs;
} BookingCheck;

/* A log that never frees a GPU would otherwise pair each booking with all before it. */
enum { MOST_RIVALS = 4 };

static Name id_of(const Event *event) {
    return event_detail(event)->booking;
}

static bool has_happened(const Event *event) {
    return event->kind != EVENT_COVERAGE;
}

static BookedGpu *booked_gpu(BookingCheck *state, uint32_t index) {
    vec_extend(&state->gpus, (size_t)index + 1);
    return &state->gpus.items[index];
}

static void book_gpu(BookedGpu *gpu, const Event *event) {
    Party owner = {event->job, event->run};
    VEC_EACH (booking, &gpu->bookings)
        if (id_of(&booking->start) == id_of(event)) {
            *booking = (GpuBooking){booking->start, owner, .held_until = FOREVER};
            return;
        }
    for (size_t i = 0; i < MIN(gpu->bookings.count, MOST_RIVALS); i++)
        vec_push(
            &gpu->conflicts,
            (Conflict){*event, gpu->bookings.items[gpu->bookings.count - 1 - i].start, FOREVER});
    vec_push(&gpu->bookings, (GpuBooking){*event, owner, .held_until = FOREVER});
}

static bool is_held_under(const Gpu *gpu, const Event *booking) {
    LIST_EACH (hold, gpu->holds, next_on_gpu)
        if (hold_booking(hold) == id_of(booking))
            return true;
    return false;
}

static void note_start(BookingCheck *state, const Cluster *cluster, const Event *event) {
    LIST_EACH (hold, cluster->new_holds, next_in_run) {
        const Gpu *gpu = &cluster->gpus.items[hold->gpu];
        VEC_EACH (conflict, &booked_gpu(state, hold->gpu)->conflicts)
            if (is_held_under(gpu, &conflict->later) && is_held_under(gpu, &conflict->earlier))
                conflict->both_held_from = MIN(conflict->both_held_from, event_latest(event));
    }
}

static void note_doubt(BookingCheck *state, const Cluster *cluster, const Event *note) {
    bool is_about_period = note->flags & EVENT_DOUBT && !isnan(event_detail(note)->span_ms);
    const Run *run = is_about_period && cluster->has_bookings
                         ? cluster_run(cluster, note->job, note->run)
                         : NULL;
    LIST_EACH (hold, run ? run->holds : NULL, next_in_run)
        VEC_EACH (booking, &booked_gpu(state, hold->gpu)->bookings)
            if (id_of(&booking->start) == hold_booking(hold))
                booking->held_until = note->time;
}

static void after(void *state, Checker *checker, const Event *event) {
    if (event->kind == EVENT_NOTE) {
        note_doubt(state, checker->cluster, event);
        return;
    }
    if (event->kind == EVENT_ASSIGN) {
        if (id_of(event))
            note_start(state, checker->cluster, event);
        return;
    }
    if (event_detail(event)->shares)
        return;
    NAME_EACH (key, cluster_gpu_keys(checker->cluster, event)) {
        uint32_t index = cluster_gpu(checker->cluster, *key);
        if (index != NO_INDEX)
            book_gpu(booked_gpu(state, index), event);
    }
}

static bool is_party_to(const Conflict *conflict, Name id) {
    return id_of(&conflict->later) == id || id_of(&conflict->earlier) == id;
}

/* It returns the time until which something surely lasted that `end` ended. */
static Time lasted_until(const Checker *checker, const Event *end) {
    return end ? event_earliest(end) : checker->cluster->now;
}

/* A booking that is only no longer seen has no known end. */
static Time end_of(const Event *end) {
    return end && end->late != UNKNOWN_SLACK ? end->time : NO_TIME;
}

static void settle_holds(const BookedGpu *gpu, Conflict *conflict, const Checker *checker,
                         const Event *end) {
    bool is_sure = !end || !(end->flags & EVENT_DOUBT);
    Time until = lasted_until(checker, end);
    VEC_EACH (booking, &gpu->bookings)
        if (is_party_to(conflict, id_of(&booking->start)))
            until = MIN(until, booking->held_until);
    conflict->holds_overlap |= is_sure && until > conflict->both_held_from;
    conflict->both_held_from = FOREVER;
}

static void run_ending(void *context, Checker *checker, Run *run, const Event *event) {
    BookingCheck *state = context;
    if (!id_of(&run->start) || run->gpus == 0)
        return;
    tally_run(&state->runs,
              run->holds &&
                  gpu_booking(checker->cluster, &checker->cluster->gpus.items[run->holds->gpu]));
    LIST_EACH (hold, run->holds, next_in_run) {
        BookedGpu *gpu = booked_gpu(state, hold->gpu);
        VEC_EACH (conflict, &gpu->conflicts)
            if (is_party_to(conflict, hold_booking(hold)))
                settle_holds(gpu, conflict, checker, event);
        VEC_EACH (booking, &gpu->bookings)
            if (event && id_of(&booking->start) == hold_booking(hold)) {
                booking->stop = *event;
                booking->owner_stopped |= !booking->owner.job || booking->owner.job == run->job->id;
            }
    }
}

static void add_owner(Checker *checker, const Event *booking) {
    Text *message = &checker->draft.message;
    if (booking->job)
        text_printf(message, "%s%s", JOB_ARG(checker->names, booking->job));
    else
        text_add_string(message, "an unknown job");
}

/* `end` ends the first of the two bookings to go, or is NULL at the end of the history. */
static void judge_conflict(Checker *checker, uint32_t gpu, const Conflict *conflict,
                           const Event *end) {
    const Event *later = &conflict->later, *earlier = &conflict->earlier;
    Time both_stood_from = MAX(event_latest(later), event_latest(earlier));
    bool is_sure = lasted_until(checker, end) > both_stood_from;
    bool is_likely = !end || end->time > later->time + SECOND;
    if (conflict->holds_overlap || !(is_sure || is_likely))
        return;
    Draft *draft = finding_begin(checker, CHECK_DOUBLE_BOOKING, later->time);
    draft->finding.end = end_of(end);
    finding_party(draft, later->job, later->run);
    finding_party(draft, earlier->job, earlier->run);
    finding_at_gpu(checker, gpu);
    finding_rest_on(draft, earlier);
    finding_rest_on(draft, later);
    if (end)
        finding_rest_on(draft, end);
    text_add_string(&draft->message, "the GPU was booked for ");
    add_owner(checker, later);
    text_add_string(&draft->message, " while it was booked for ");
    add_owner(checker, earlier);
    if (!is_sure)
        finding_doubt(draft, "the logs leave it open whether these bookings overlapped");
    finding_file(checker);
}

static bool keeps_node_room(const Node *node, Party owner) {
    VEC_EACH (booking, &node->bookings)
        if (!booking->gpu && booking->job == owner.job && booking->run == owner.run)
            return true;
    return false;
}

/* A scheduler cannot free what it takes to be in use, so the grace time begins only once it has
 * given the job's node back too. */
static void judge_leak(Checker *checker, uint32_t gpu, const GpuBooking *booking,
                       const Event *end) {
    const Event *stop = has_happened(&booking->stop) ? &booking->stop : &booking->left_node;
    const Event *known = has_happened(&booking->left_node) ? &booking->left_node : stop;
    bool owner_is_gone = booking->owner_stopped || has_happened(&booking->left_node);
    if (!owner_is_gone || checker->cluster->gpus.items[gpu].holder_count > 0 ||
        keeps_node_room(cluster_node_of_gpu(checker->cluster, gpu), booking->owner))
        return;
    Time until = end ? end->time : checker->cluster->now,
         from = MAX(event_latest(known), stop->time);
    Duration grace = checker->options.policy.grace;
    if (from == FOREVER || until <= from + grace)
        return;
    Draft *draft = finding_begin(checker, CHECK_LEAKED_LEASE, stop->time);
    draft->finding.end = end_of(end);
    finding_party(draft, booking->owner.job, booking->owner.run);
    finding_at_gpu(checker, gpu);
    finding_rest_on(draft, &booking->start);
    finding_rest_on(draft, stop);
    finding_rest_on(draft, known);
    if (end)
        finding_rest_on(draft, end);
    finding_cause(checker, "not-released");
    text_printf(&draft->message, "the GPU stayed booked for %s%s for %s after it stopped",
                JOB_ARG(checker->names, booking->owner.job),
                duration_readable(until - stop->time).text);
    if (lasted_until(checker, end) <= from + grace)
        finding_doubt(draft, "the logs do not show it booked for all of that time");
    finding_file(checker);
}

static void unbook_gpu(BookedGpu *gpu, Checker *checker, uint32_t index, Name id,
                       const Event *end) {
    VEC_EACH (conflict, &gpu->conflicts)
        if (is_party_to(conflict, id)) {
            settle_holds(gpu, conflict, checker, end);
            judge_conflict(checker, index, conflict, end);
        }
    vec_keep_if(conflict, &gpu->conflicts, !is_party_to(conflict, id));
    VEC_EACH (booking, &gpu->bookings)
        if (id_of(&booking->start) == id)
            judge_leak(checker, index, booking, end);
    vec_keep_if(booking, &gpu->bookings, id_of(&booking->start) != id);
}

static void note_node_left(BookingCheck *state, const Cluster *cluster, const Event *room,
                           const Event *end) {
    const Node *node = &cluster->nodes.items[cluster_node(cluster, event_detail(room)->node)];
    VEC_EACH (index, &node->gpus)
        VEC_EACH (booking, &booked_gpu(state, *index)->bookings)
            if (booking->owner.job == room->job && booking->owner.run == room->run)
                booking->left_node = *end;
}

static void booking_ending(void *state, Checker *checker, const Event *booking, const Event *end) {
    if (!booking->gpu && booking->job && end && end->kind != EVENT_GAP)
        note_node_left(state, checker->cluster, booking, end);
    NAME_EACH (key, cluster_gpu_keys(checker->cluster, booking)) {
        uint32_t index = cluster_gpu(checker->cluster, *key);
        unbook_gpu(booked_gpu(state, index), checker, index, id_of(booking), end);
    }
}

static void finish(void *context, Checker *checker) {
    BookingCheck *state = context;
    const char *lack = "runs are not on GPUs that the scheduler books by name";
    checker_cover(checker, CHECK_DOUBLE_BOOKING, state->runs, lack,
                  "no GPU is booked apart from its run, so double-allocation covers this");
    if (checker->cluster->has_bookings && !checker->cluster->has_leases)
        checker_cover(checker, CHECK_LEAKED_LEASE, state->runs, lack, "no GPU was booked");
    VEC_EACH (gpu, &state->gpus) {
        vec_free(&gpu->bookings);
        vec_free(&gpu->conflicts);
    }
    vec_free(&state->gpus);
}

const Check check_bookings = {
    .reports = CHECK_BIT(CHECK_DOUBLE_BOOKING) | CHECK_BIT(CHECK_LEAKED_LEASE),
    .state_size = sizeof(BookingCheck),
    .after_kinds = KIND_BIT(EVENT_ASSIGN) | KIND_BIT(EVENT_BOOK) | KIND_BIT(EVENT_NOTE),
    .after = after,
    .run_ending = run_ending,
    .booking_ending = booking_ending,
    .finish = finish,
};
