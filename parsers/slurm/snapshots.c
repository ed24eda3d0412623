#include "parsers/slurm/snapshots.h"

void slurm_snapshots_next(Snapshots *snapshots, Time poll) {
    /* Without a stamp, the jobs that it lists still ran together, after the last of them began. */
    Time taken = snapshots->poll ? snapshots->poll : snapshots->floor + SECOND;
    VEC_EACH (index, &snapshots->listed) {
        Record *record = &snapshots->site->records.items[*index];
        record->seen = MAX(record->seen, taken);
        record->first_seen = record->first_seen ? record->first_seen : record->seen;
        record->next_poll = poll;
    }
    snapshots->listed.count = 0;
    snapshots->poll = poll;
    snapshots->floor = 0;
    snapshots->number++;
}

static bool same_grant(const Site *site, Grant a, Grant b) {
    for (uint32_t i = 0; a.count == b.count && i < a.count; i++) {
        const Piece *left = &site->pieces.items[a.first + i],
                    *right = &site->pieces.items[b.first + i];
        if (left->node != right->node || left->index != right->index)
            return false;
    }
    return a.count == b.count;
}

static bool says_the_same(const Site *site, const Record *a, const Record *b) {
    return a->phase == b->phase && a->submit.time == b->submit.time &&
           a->start.time == b->start.time && a->end.time == b->end.time && a->nodes == b->nodes &&
           a->blank_gres == b->blank_gres && same_grant(site, a->grant, b->grant) &&
           memcmp(&a->ask, &b->ask, offsetof(Ask, knows_gpus)) == 0;
}

static void mark_at(Site *site, MarkKind kind, const Record *record, Stamp stamp) {
    if (stamp.time != NO_TIME)
        slurm_mark(site, kind, record->job, moment_of(stamp, record->ref));
}

/* Drops the times that are only forecasts, and returns whether anything is left of the record. */
static bool drop_forecasts(Snapshots *snapshots, Record *record, const LiveJob *live) {
    /* A requeued job shows its next run's forecast while the old one is still exiting. */
    if (record->phase == PHASE_COMPLETING && live->restarts > 0 &&
        (!snapshots->poll || record->end.time == NO_TIME ||
         record->end.time > snapshots->poll + 5 * SECOND)) {
        if (snapshots->poll)
            mark_at(snapshots->site, MARK_LINGERING, record, stamp_of_seconds(snapshots->poll));
        record->phase = PHASE_PENDING;
        record->nodes = NO_NAME;
        return !snapshots->poll;
    }
    return true;
}

static void add_marks(Site *site, const Record *record, const LiveJob *live) {
    if (record->start.time != NO_TIME && !phase_is_over(record->phase))
        mark_at(site, MARK_GRACE, record, live->preempt_time);
    if (live->restarts > 0)
        mark_at(site, MARK_RESUBMITTED, record, record->submit);
}

/* SuspendTime is the last change either way. */
static void add_suspension(Snapshots *snapshots, const Record *record, const LiveJob *live) {
    if (record->start.time == NO_TIME || live->suspend_time.time == NO_TIME)
        return;
    uint32_t *last = map_slot(&snapshots->record_of_job, map_key(1, record->job));
    bool suspended = record->phase == PHASE_SUSPENDED;
    uint32_t change = (uint32_t)(live->suspend_time.time / SECOND) * 2 + suspended;
    if (*last != change)
        mark_at(snapshots->site, suspended ? MARK_SUSPEND : MARK_RESUME, record,
                live->suspend_time);
    *last = change;
}

void slurm_snapshots_add(Snapshots *snapshots, Record *record, const LiveJob *live) {
    Site *site = snapshots->site;
    /* A job that is listed twice shows that a new snapshot has begun without a stamp. */
    if (map_get(&snapshots->snapshot_of_job, record->job) == snapshots->number + 1)
        slurm_snapshots_next(snapshots, 0);
    *map_slot(&snapshots->snapshot_of_job, record->job) = snapshots->number + 1;
    if (!drop_forecasts(snapshots, record, live))
        return;
    if (record->phase == PHASE_PENDING || !record->nodes)
        record->start = NO_STAMP;
    if (!phase_is_over(record->phase))
        record->end = NO_STAMP;
    Time as_of = MAX(MAX(live->as_of, record->submit.time), record->start.time);
    snapshots->floor = MAX(snapshots->floor, MAX(as_of, record->end.time));
    add_suspension(snapshots, record, live);
    uint32_t *slot = map_slot(&snapshots->record_of_job, record->job);
    /* The start of a grace time changes nothing else in the record. */
    bool in_grace = live->preempt_time.time != NO_TIME && !phase_is_over(record->phase);
    if (*slot && says_the_same(site, &site->records.items[*slot - 1], record)) {
        site->pieces.count -= record->grant.count;
        if (in_grace)
            add_marks(site, record, live);
    } else {
        add_marks(site, record, live);
        vec_push(&site->records, *record);
        *slot = (uint32_t)site->records.count;
    }
    vec_push(&snapshots->listed, *slot - 1);
}

void slurm_snapshots_close(Snapshots *snapshots) {
    slurm_snapshots_next(snapshots, 0);
    vec_free(&snapshots->listed);
    map_free(&snapshots->record_of_job);
    map_free(&snapshots->snapshot_of_job);
}
