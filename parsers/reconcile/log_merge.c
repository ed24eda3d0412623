#include "parsers/reconcile/log_merge.h"

/* Moves the file's undated events to `undated`, and notes the times of the others. */
static void separate_undated(Events *events, FileRecord *file, Events *undated) {
    size_t kept = file->first_event;
    Time first = FOREVER, last = NO_TIME;
    for (size_t i = file->first_event; i < file->end_event; i++) {
        const Event *event = &events->items[i];
        if (event->time == UNDATED) {
            vec_push(undated, *event);
            continue;
        }
        first = MIN(first, event->time);
        last = MAX(last, event->time);
        if (kept++ != i)
            events->items[kept - 1] = *event;
    }
    file->end_event = kept;
    file->first = last != NO_TIME ? first : file->first;
    file->last = last != NO_TIME ? last : file->last;
}

/* Whether the last item of the list is how a longer name begins. */
static bool could_be_longer(const Names *names, Name list) {
    Slice item = names_slice(names, list);
    slice_cut_last(item, ',', NULL, &item);
    for (Name name = 1; item.length && name <= names->count; name++) {
        Slice other = names_slice(names, name);
        if (other.length > item.length && other.data[item.length] != ',' &&
            slice_equal(slice_first(other, item.length), item))
            return true;
    }
    return false;
}

/* A last line with no newline may have been cut, and gpu-12 cut to gpu-1 would be misread. */
static void doubt_last_line(Reconciler *reconciler, const FileRecord *file) {
    History *history = reconciler->history;
    Event *event = &reconciler->logged.items[file->end_event - 1];
    if (event->ref.line != history->sources.items[file->source - 1].lines)
        return;
    const Name fields[] = {event->job, event->gpu, event->by};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (slice_ends(slice_of(file->last_words), names_text(reconciler->names, fields[i])) &&
            could_be_longer(reconciler->names, fields[i]))
            event->flags |= EVENT_DOUBT;
}

static void warn_of_hole(History *history, const Event *before, const Event *after) {
    history_warn(history,
                 "%s:%u does not carry on from %s:%u; records seem to be missing from %s to %s",
                 history->sources.items[after->ref.source - 1].path, after->ref.line,
                 history->sources.items[before->ref.source - 1].path, before->ref.line,
                 time_readable(before->time).text, time_readable(after->time).text);
}

/* Where another log goes on through the hole, a second gap marks its start. */
static void add_gap(Events *events, Time from, Time until) {
    size_t start = events->count;
    while (start && events->items[start - 1].time > from &&
           events->items[start - 1].kind != EVENT_GAP)
        start--;
    if (start < events->count) {
        vec_add(events);
        memmove(events->items + start + 1, events->items + start,
                (events->count - 1 - start) * sizeof(Event));
        events->items[start] = (Event){.time = events->items[start + 1].time, .kind = EVENT_GAP};
    }
    vec_push(events, (Event){.time = until, .kind = EVENT_GAP});
}

static void insert_gaps(History *history, Events *events, const FileBoundaries *boundaries) {
    Events with_gaps = {0};
    size_t copied = 0;
    VEC_EACH (boundary, boundaries) {
        if (boundary->succession != SUCCESSION_HOLE || boundary->index >= events->count)
            continue;
        for (; copied < boundary->index; copied++)
            vec_push(&with_gaps, events->items[copied]);
        add_gap(&with_gaps, boundary->from, events->items[copied].time);
        if (boundary->file)
            rotations_report_hole(boundary->file, history);
        if (boundary->inferred)
            warn_of_hole(history, &events->items[copied - 1], &events->items[copied]);
    }
    if (!with_gaps.count)
        return;
    for (; copied < events->count; copied++)
        vec_push(&with_gaps, events->items[copied]);
    vec_free(events);
    *events = with_gaps;
}

/* A file that stops short is followed by a hole, unless another copy goes further. */
static void open_after_cuts(const History *history, const Events *events,
                            FileBoundaries *boundaries) {
    VEC_EACH (boundary, boundaries)
        if (history->sources.items[events->items[boundary->index - 1].ref.source - 1].cut)
            boundary->succession = SUCCESSION_HOLE;
}

static void merge(History *history, Events *events, Segments *segments) {
    Events merged = {0};
    FileBoundaries boundaries = {0};
    segments_merge(segments, &merged, &boundaries);
    vec_free(events);
    *events = merged;
    open_after_cuts(history, events, &boundaries);
    boundaries_find_holes(&boundaries, events, history);
    insert_gaps(history, events, &boundaries);
    vec_free(&boundaries);
}

void logs_merge(Reconciler *reconciler, FileRecords *files) {
    History *history = reconciler->history;
    Events undated = {0};
    Time end = NO_TIME;
    VEC_EACH (file, files) {
        separate_undated(&reconciler->logged, file, &undated);
        end = file->end_event > file->first_event ? MAX(end, file->last) : end;
    }
    rotations_find_holes(files, history);
    Segments segments = {0};
    VEC_EACH (file, files) {
        if (file->end_event == file->first_event)
            continue;
        if (file->last_words && file->last == end)
            doubt_last_line(reconciler, file);
        segments_of_file(reconciler, file, &segments);
    }
    if (segments.count > 1 || undated.count)
        merge(history, &reconciler->logged, &segments);
    VEC_EACH (event, &undated)
        vec_push(&reconciler->logged, *event);
    vec_free(&undated);
    vec_free(&segments);
}
