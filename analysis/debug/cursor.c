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
