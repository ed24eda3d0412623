/* Holes that the names of rotated files show. */
#include "parsers/reconcile/log_merge.h"

static bool has_events(const FileRecord *file) {
    return file->end_event > file->first_event;
}

/* The days from one dated rotation to the next, if at least two steps agree on it; otherwise 0. */
static int64_t period_of(const FileRecord *first, const FileRecord *end) {
    int64_t period = 0, votes = 0;
    for (const FileRecord *file = first + 1; file < end; file++) {
        int64_t step = file->name.number - file[-1].name.number;
        if (file->name.kind != ROTATION_DATED || step == 0 || (period && step > period))
            continue;
        votes = step == period ? votes + 1 : 1;
        period = step;
    }
    return votes >= 2 ? period : 0;
}

void rotations_report_hole(const FileRecord *newer, History *history) {
    const FileRecord *older = newer->previous;
    Source *source = &history->sources.items[older->source - 1];
    if (source->problem)
        return;
    source->cut = true;
    source->problem = history_printf(
        history, "a rotation is missing between it and %s, so nothing is known from %s to %s",
        newer->path, time_readable(older->last).text, time_readable(newer->first).text);
}

/* `a` and `b` are neighbours by name among the files that have stamps. */
static void link_files(FileRecord *a, FileRecord *b, Succession succession, History *history) {
    bool in_order = has_events(a) && has_events(b);
    /* Numbers that rise with time are parts of one log only where lines are events. Elsewhere
     * they, and numbers inside the name, are as likely to be the ids of jobs. */
    if (!in_order && (a->name.number_inside || b->name.number_inside))
        return;
    bool rising = in_order && b->name.kind == ROTATION_NUMBERED && b->first < a->first;
    FileRecord *older = rising ? b : a, *newer = rising ? a : b;
    if (older->last > newer->first)
        return;
    newer->previous = older;
    newer->succession =
        history->sources.items[older->source - 1].cut ? SUCCESSION_HOLE : succession;
    if (newer->succession == SUCCESSION_HOLE && !has_events(newer))
        rotations_report_hole(newer, history);
}

static void link_series(FileRecord *first, FileRecord *end, History *history) {
    int64_t period = period_of(first, end);
    FileRecord *stamped = NULL;
    Succession since = SUCCESSION_DIRECT;
    for (FileRecord *file = first; file < end; file++) {
        Succession step =
            file > first ? succession_by_name(file - 1, file, period) : SUCCESSION_DIRECT;
        if (since != SUCCESSION_HOLE && step != SUCCESSION_DIRECT)
            since = step;
        if (file->first == NO_TIME) {
            /* An empty rotation hides nothing; one that cannot be read does. */
            since = history->sources.items[file->source - 1].cut ? SUCCESSION_HOLE : since;
            continue;
        }
        if (stamped)
            link_files(stamped, file, since, history);
        stamped = file;
        since = SUCCESSION_DIRECT;
    }
}

void rotations_find_holes(FileRecords *files, History *history) {
    for (size_t first = 0, end = 0; first < files->count; first = end) {
        while (end < files->count &&
               rotations_related(&files->items[first].name, &files->items[end].name))
            end++;
        link_series(files->items + first, files->items + end, history);
    }
}

static bool is_about_a_run(const Event *event) {
    return event->kind >= EVENT_STOP && event->kind <= EVENT_ASSIGN;
}

/* The one log that all runs are known from, or NULL. */
static const Rotation *sole_source(const FileRecords *files, const Reconciler *reconciler) {
    const Rotation **names = xcalloc(files->count, sizeof(const Rotation *));
    VEC_EACH (file, files)
        names[file->source - 1] = &file->name;
    const Rotation *sole = NULL;
    bool several = reconciler->logged.count;
    VEC_EACH (event, &reconciler->pending) {
        if (several || !event->ref.source || !is_about_a_run(event))
            continue;
        const Rotation *name = names[event->ref.source - 1];
        several = sole && !rotations_related(sole, name);
        sole = name;
    }
    free(names);
    return several ? NULL : sole;
}

/* Where other sources show the runs too, a gap would throw away what they know. The hole then
 * only marks the record as damaged, which already keeps a run with no end from proving anything. */
void rotations_emit_gaps(const FileRecords *files, Reconciler *reconciler) {
    const Rotation *sole = NULL;
    bool looked = false;
    VEC_EACH (file, files) {
        if (file->succession != SUCCESSION_HOLE || has_events(file))
            continue;
        sole = looked ? sole : sole_source(files, reconciler);
        looked = true;
        if (sole && rotations_related(sole, &file->name))
            emit(reconciler, &(Event){.time = file->first - 1, .kind = EVENT_GAP});
    }
}
