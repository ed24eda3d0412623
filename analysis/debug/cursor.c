#include "analysis/debug/cursor.h"

void cursor_open(Cursor *cursor, const History *history, size_t spacing) {
    *cursor = (Cursor){&history->events, 0, cluster_create(history->names),
                       cluster_create(history->names)};
    snapshots_take(&cursor->snapshots, cursor->events, cursor->final, spacing);
}

void cursor_close(Cursor *cursor) {
    cluster_destroy(cursor->cluster);
    cluster_destroy(cursor->final);
    snapshots_free(&cursor->snapshots);
}

void cursor_move(Cursor *cursor, size_t position) {
    position = MIN(position, cursor->events->count);
    const Snapshot *snapshot = snapshots_before(&cursor->snapshots, position);
    if (position < cursor->position || snapshot->position > cursor->position + 1) {
        cluster_destroy(cursor->cluster);
        cursor->cluster = cluster_create(cursor->final->names);
        snapshot_restore(snapshot, cursor->cluster);
        cursor->position = snapshot->position;
    }
    while (cursor->position < position)
        cluster_apply(cursor->cluster, &cursor->events->items[cursor->position++]);
}

size_t cursor_position_at(const Cursor *cursor, Time time) {
    size_t low = 0, high = cursor->events->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (cursor->events->items[middle].time <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

EventList cursor_job_events(const Cursor *cursor, Name job) {
    EventList list = {0};
    Mentions mentions = snapshots_mentions(&cursor->snapshots, job);
    for (size_t i = mentions.first; i <= mentions.last && i < cursor->position; i++)
        if (cursor->events->items[i].job == job || cursor->events->items[i].by == job)
            vec_push(&list, &cursor->events->items[i]);
    return list;
}

/* The cluster may have dropped a job that is over, so its events have to show how it ended. */
const char *cursor_job_state(const Cursor *cursor, Name id, const EventList *events) {
    const Job *job = cluster_job(cursor->cluster, id);
    if (job && (job->runs || job->state == JOB_WAITING))
        return job->runs ? "running" : "waiting";
    for (size_t i = events->count; i--;) {
        const Event *event = events->items[i];
        if (event->job == id && (event->kind == EVENT_END || event->kind == EVENT_ASSIGN))
            return event->kind == EVENT_END ? "ended" : "lost";
    }
    return "unseen";
}
