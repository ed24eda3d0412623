#include "reports/timeline.h"

#include "core/model/event_keys.h"

#define REMARKS                                                                                    \
    (KIND_BIT(EVENT_GAP) | KIND_BIT(EVENT_RESTART) | KIND_BIT(EVENT_HEALTH) |                      \
     KIND_BIT(EVENT_STOP) | KIND_BIT(EVENT_PREEMPT) | KIND_BIT(EVENT_REQUEUE) |                    \
     KIND_BIT(EVENT_SUSPEND) | KIND_BIT(EVENT_RESUME) | KIND_BIT(EVENT_LEAVE) |                    \
     KIND_BIT(EVENT_NOTE))

static bool lets_through(const char *wanted, const Names *names, Name name) {
    return !wanted || strcmp(wanted, names_text(names, name)) == 0;
}

/* A GPU may be asked for by its id, or as NODE/ID. */
static bool at_place(const TimelineFilter *filter, const Names *names, Name node, Name gpu) {
    Slice full = slice_of(filter->gpu ? filter->gpu : "");
    bool by_full_name = slice_take(&full, names_text(names, node)) && slice_take(&full, "/") &&
                        slice_is(full, names_text(names, gpu));
    return lets_through(filter->node, names, node) &&
           (by_full_name || lets_through(filter->gpu, names, gpu));
}

static bool shows_hold(const TimelineFilter *filter, const Names *names, const HoldSpan *hold) {
    return hold->start < filter->until &&
           (hold->end == NO_TIME || hold->end > filter->since || hold->start >= filter->since) &&
           lets_through(filter->job, names, hold->job) &&
           (at_place(filter, names, hold->node, hold->gpu) ||
            at_place(filter, names, hold->node, hold->called));
}

/* Notes that only explain a finding are left to `check`. */
static bool shows_remark(const TimelineFilter *filter, const Cluster *cluster, const Event *event) {
    const Names *names = cluster->names;
    if (!(REMARKS & KIND_BIT(event->kind)) || event_detail(event)->check ||
        event->time < filter->since || event->time >= filter->until)
        return false;
    if (event_is_wait_reason(event) && !filter->job)
        return false;
    if (event->job && filter->job)
        return lets_through(filter->job, names, event->job) ||
               lets_through(filter->job, names, event->by);
    if (event->job)
        return !filter->node && !filter->gpu;
    uint32_t index = cluster_gpu(cluster, event->gpu);
    if (index != NO_INDEX)
        return !filter->job &&
               at_place(filter, names, cluster->nodes.items[cluster->gpus.items[index].node].name,
                        cluster->gpus.items[index].id);
    Name node = event_detail(event)->node;
    return !filter->job && (!node || lets_through(filter->node, names, node));
}

static const char *bound_words(const char *bound) {
    if (!bound)
        return "";
    if (strcmp(bound, "at-least") == 0)
        return " or later";
    return strcmp(bound, "at-most") == 0 ? " or earlier" : " (estimate)";
}

static void time_cell(Table *table, Time time, const char *bound) {
    TimeText text = time_iso(time);
    text.text[10] = ' ';

    table_cell(table, "%.23s%s", time == NO_TIME ? "still running" : text.text, bound_words(bound));
}

static void hold_row(Table *table, const Names *names, const HoldSpan *hold, bool with_user) {
    table_cell(table, "%s", names_text(names, hold->job));
    table_cell(table, "%u", hold->run);
    if (with_user)
        table_cell(table, "%s", or_dash(names_text(names, hold->user)));
    table_cell(table, "%s", or_dash(names_text(names, hold->node)));
    if (hold->called != hold->gpu)
        table_cell(table, "%s (was %s)", names_text(names, hold->called),
                   names_text(names, hold->gpu));
    else if (hold->gpu && hold->shares)
        table_cell(table, "%s (%d share%s)", names_text(names, hold->gpu), hold->shares,
                   plural((uint64_t)hold->shares));
    else if (hold->gpu || hold->count == UNKNOWN_COUNT)
        table_cell(table, "%s", hold->gpu ? names_text(names, hold->gpu) : "unknown");
    else
        table_cell(table, "%d unnamed", hold->count);
    time_cell(table, hold->start, hold->start_bound);
    time_cell(table, hold->end, hold->end_bound);
    table_cell(table, "%s",
               hold->end == NO_TIME ? "" : duration_readable(hold->end - hold->start).text);
    if (hold->preemptor)
        table_cell(table, "preempted by %s", names_text(names, hold->preemptor));
    else if (hold->status)
        table_cell(table, "%s", names_text(names, hold->status));
    else
        table_cell(table, "%s", hold->ended_by ? hold->ended_by : "");
}

void timeline_text(const History *history, const Timeline *timeline, const TimelineFilter *filter,
                   const Terminal *terminal) {
    Table table = {0};
    bool has_users = false;
    VEC_EACH (hold, &timeline->holds)
        has_users |= hold->user && shows_hold(filter, history->names, hold);
    table_head(&table, has_users ? "JOB\tRUN\tUSER\tNODE\tGPU\tSTART (UTC)\tEND (UTC)\tFOR\tENDED"
                                 : "JOB\tRUN\tNODE\tGPU\tSTART (UTC)\tEND (UTC)\tFOR\tENDED");
    size_t head = table.cells.count;
    VEC_EACH (hold, &timeline->holds)
        if (shows_hold(filter, history->names, hold))
            hold_row(&table, history->names, hold, has_users);
    bool empty = table.cells.count == head;
    table_print(&table, terminal, 0);
    if (empty)
        terminal_print(terminal, PLAIN, "no hold matches\n");
    Text line = {0};
    VEC_EACH (event, &history->events) {
        if (!shows_remark(filter, timeline->cluster, event))
            continue;
        if (!line.items)
            terminal_print(terminal, BOLD, "\nalso:\n");
        text_set_event(&line, history->names, event);
        terminal_print(terminal, PLAIN, "  %s\n", text_string(&line));
    }
    vec_free(&line);
}

static void hold_json(const Names *names, const HoldSpan *hold, JsonWriter *json) {
    jw_object(json, NULL);
    jw_name(json, "job", names, hold->job);
    jw_int(json, "run", hold->run);
    jw_name(json, "user", names, hold->user);
    jw_name(json, "node", names, hold->node);
    jw_name(json, "gpu", names, hold->called);
    if (hold->called != hold->gpu)
        jw_name(json, "first_called", names, hold->gpu);
    jw_double(json, "count", hold->gpu || hold->count == UNKNOWN_COUNT ? NAN : (double)hold->count);
    jw_known(json, "shares", hold->shares, 0);
    jw_time(json, "start", hold->start);
    jw_time(json, "end", hold->end);
    jw_string(json, "start_bound", hold->start_bound);
    jw_string(json, "end_bound", hold->end_bound);
    jw_string(json, "ended_by", hold->ended_by);
    jw_name(json, "status", names, hold->status);
    jw_name(json, "preempted_by", names, hold->preemptor);
    jw_end_object(json);
}

void timeline_json(const History *history, const Timeline *timeline, const TimelineFilter *filter,
                   JsonWriter *json) {
    jw_array(json, "holds");
    VEC_EACH (hold, &timeline->holds)
        if (shows_hold(filter, history->names, hold))
            hold_json(history->names, hold, json);
    jw_end_array(json);
    jw_array(json, "events");
    VEC_EACH (event, &history->events)
        if (shows_remark(filter, timeline->cluster, event)) {
            jw_object(json, NULL);
            event_write_json(json, history->names, event);
            jw_end_object(json);
        }
    jw_end_array(json);
}
