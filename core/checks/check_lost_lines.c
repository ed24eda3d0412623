/* This file reports no fault. It notices where a log seems to lack a line, and casts doubt on the
 * findings that would rest on that. A job that is assigned again with no stop in between has lost
 * its stop, but that cannot be told from a job that grows unless its GPU was given back or reused.
 */
#include "core/checks/notes.h"

static bool is_still_leased(const Hold *hold) {
    return hold->leased_at != NO_TIME && hold->lease_lost_at == NO_TIME;
}

static bool is_assigned_again(const Cluster *cluster, const Hold *hold, const Event *event) {
    NAME_EACH (key, cluster_gpu_keys(cluster, event))
        if (cluster_gpu(cluster, *key) == hold->gpu)
            return true;
    return false;
}

/* `hold` began before the event. */
static bool may_have_ended(const Cluster *cluster, const Hold *hold, const Event *event) {
    const Run *run = hold->run;
    if (hold->lease_lost_at != NO_TIME && hold->released_by_owner)
        return true;
    if (!hold->overlapped || (is_still_leased(hold) && !hold->own_lease))
        return false;
    bool has_too_many = run->asked_gpus != UNKNOWN_COUNT && run->gpus > run->asked_gpus;
    return has_too_many || is_assigned_again(cluster, hold, event);
}

static void doubt_run(Checker *checker, const Hold *hold, Ref ref, const char *checks, Name text) {
    Event note = {.time = hold->start.time,
                  .kind = EVENT_NOTE,
                  .flags = EVENT_DOUBT,
                  .ref = ref,
                  .job = hold->job,
                  .run = hold->run->number};
    Detail *detail = event_new_detail(&note, &checker->result.arena);
    detail->check = names_add_string(checker->names, checks);
    detail->text = text;
    notes_add(checker, &note);
}

static void report_lost_stop(Checker *checker, const Hold *hold, const Event *event) {
    Name text = names_printf(checker->names,
                             "%s%s is assigned again at %s with no stop in between, so a line "
                             "seems to be lost",
                             JOB_ARG(checker->names, hold->job), time_of_day(event->time).text);
    doubt_run(checker, hold, event->ref, "all", text);
    /* The next job there may have preempted it, and a later one may have found it gone. */
    notes_doubt_gpu(checker, CHECK_PREFERENCE_VIOLATION,
                    checker->cluster->gpus.items[hold->gpu].key, hold->start.time);
    notes_doubt_gpu(checker, CHECK_WRONG_VICTIM, NO_NAME, hold->start.time);
    for (int check = 0; check < CHECK_COUNT; check++)
        checker_limit(checker, check, COVERAGE_PARTIAL, "%s", checker_text(checker, text));
}

static void after_assign(void *state, Checker *checker, const Event *event) {
    const Run *run = checker->cluster->assigned;
    /* A log that numbers its runs says itself that this is the same one. */
    if (run->start.time == event->time || event->run)
        return;
    LIST_EACH (hold, run->holds, next_in_run)
        if (hold->start.time < event->time && may_have_ended(checker->cluster, hold, event)) {
            report_lost_stop(checker, hold, event);
            return;
        }
}

/* A log that begins with a start, before any submission or inventory, has lost its beginning. The
 * lease may have been on the line before. */
static void run_ending(void *state, Checker *checker, Run *run, const Event *event) {
    bool opens_log = run->serial == 0 && run->start.time == checker->result.first_time;
    if (!opens_log || run->request != &REQUEST_UNKNOWN)
        return;
    LIST_EACH (hold, run->holds, next_in_run)
        if (hold->leased_at != hold->start.time &&
            !checker->cluster->gpus.items[hold->gpu].declared_ref.source) {
            doubt_run(checker, hold, hold->start.ref, "missing-lease",
                      names_add_string(checker->names,
                                       "its lease may have been written before the log begins"));
            return;
        }
}

const Check check_lost_lines = {
    .reports = ALL_CHECKS,
    .state_size = 1,
    .after_kinds = KIND_BIT(EVENT_ASSIGN),
    .after = after_assign,
    .run_ending = run_ending,
};
