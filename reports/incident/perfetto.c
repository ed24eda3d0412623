/* The incident as a trace in the Trace Event format, which Perfetto and chrome://tracing open.
 * A node is a process and a GPU's row is a thread, since slices of one thread must not overlap. */
#include "reports/incident/lanes.h"
#include "reports/incident/report.h"

enum { CLUSTER_PROCESS = 1, LEASE_ROW = UINT32_MAX };

typedef struct Trace {
    const Incident *incident;
    const Names *names;
    JsonWriter json;
    Lanes lanes;
    Map process_of; /* by side and node */
    Map thread_of;  /* by lane and row, on the current side */
    uint32_t last_id;
    bool replayed;
    Time origin; /* times count from here: epoch microseconds would lose precision in a viewer */
    Text label;
} Trace;

typedef struct Track {
    uint32_t process, thread;
} Track;

static void begin_event(Trace *trace, const char *phase, const char *name, Track track) {
    jw_object(&trace->json, NULL);
    jw_string(&trace->json, "ph", phase);
    jw_string(&trace->json, "name", name);
    jw_int(&trace->json, "pid", track.process);
    jw_int(&trace->json, "tid", track.thread);
}

static void end_event(Trace *trace) {
    jw_end_object(&trace->json);
    jw_end_object(&trace->json);
}

static void name_track(Trace *trace, const char *what, Track track) {
    begin_event(trace, "M", what, track);
    jw_object(&trace->json, "args");
    jw_slice(&trace->json, "name", text_slice(&trace->label));
    end_event(trace);
}

static const char *label(Trace *trace, const char *first, const char *second) {
    trace->label.count = 0;
    text_printf(&trace->label, "%s%s", first, second);
    return text_string(&trace->label);
}

static uint32_t process_of(Trace *trace, Name node) {
    uint32_t *process = map_slot(&trace->process_of, map_key(trace->replayed, node));
    if (!*process) {
        *process = ++trace->last_id;
        label(trace, trace->replayed ? "replayed: " : "",
              node ? names_text(trace->names, node) : "GPUs");
        name_track(trace, "process_name", (Track){*process, *process});
    }
    return *process;
}

static Track track_of(Trace *trace, uint32_t index, uint32_t row) {
    const Lane *lane = &trace->lanes.list.items[index];
    Track track = {process_of(trace, lane->node), map_get(&trace->thread_of, map_key(index, row))};
    if (track.thread)
        return track;
    track.thread = *map_slot(&trace->thread_of, map_key(index, row)) = ++trace->last_id;
    const char *gpu = names_text(trace->names, lane->gpu);
    label(trace, lane->gpu ? gpu_title(gpu) : "unnamed GPUs", gpu);
    if (row == LEASE_ROW)
        text_add_string(&trace->label, " lease");
    else if (row)
        text_printf(&trace->label, " holder %u", row + 1);
    name_track(trace, "thread_name", track);
    return track;
}

/* Leaves "args" open. Without an end it is an instant. */
static void begin_slice(Trace *trace, Track track, const char *category, Time start, Time end) {
    begin_event(trace, end == NO_TIME ? "i" : "X", text_string(&trace->label), track);
    jw_string(&trace->json, "cat", category);
    jw_int(&trace->json, "ts", (start - trace->origin) * 1000);
    if (end == NO_TIME)
        jw_string(&trace->json, "s", "p");
    else
        jw_int(&trace->json, "dur", MAX(end - start, 0) * 1000);
    jw_object(&trace->json, "args");
    jw_time(&trace->json, "start", start);
}

static void write_holds(Trace *trace, const Timeline *timeline) {
    uint32_t *rows = lanes_stack(&trace->lanes, timeline);
    VEC_EACH (hold, &timeline->holds) {
        Track track = track_of(trace, lanes_find(&trace->lanes, hold->node, hold->gpu),
                               rows[hold - timeline->holds.items]);
        label(trace, JOB_ARG(trace->names, hold->job));
        begin_slice(trace, track, "hold", hold->start,
                    hold->end == NO_TIME ? timeline->cluster->now : hold->end);
        jw_time(&trace->json, "end", hold->end);
        jw_int(&trace->json, "run", hold->run);
        jw_name(&trace->json, "user", trace->names,
                incident_request(trace->incident, hold->job)->user);
        jw_string(&trace->json, "ended_by", hold->ended_by);
        jw_name(&trace->json, "preempted_by", trace->names, hold->preemptor);
        if (hold->booking)
            jw_name(&trace->json, "booking", trace->names, hold->booking);
        if (hold->admin_access)
            jw_bool(&trace->json, "admin_access", true);
        end_event(trace);
    }
    free(rows);
}

static void write_side(Trace *trace, const Timeline *timeline) {
    trace->lanes = lanes_create(timeline, NULL);
    for (uint32_t lane = 0; lane < trace->lanes.list.count; lane++)
        track_of(trace, lane, 0);
    write_holds(trace, timeline);
    VEC_EACH (lease, &timeline->leases) {
        Track track =
            track_of(trace, lanes_find(&trace->lanes, lease->node, lease->gpu), LEASE_ROW);
        label(trace, "lease of ",
              lease->job ? names_text(trace->names, lease->job) : "no known job");
        begin_slice(trace, track, "lease", lease->start,
                    lease->end == NO_TIME ? timeline->cluster->now : lease->end);
        jw_time(&trace->json, "expires", lease->expires);
        end_event(trace);
    }
    lanes_free(&trace->lanes);
    map_free(&trace->thread_of);
    trace->thread_of = (Map){0};
}

static Track track_of_node(Trace *trace, Name node) {
    uint32_t process = node ? process_of(trace, node) : CLUSTER_PROCESS;
    return (Track){process, process};
}

static void write_instants(Trace *trace) {
    const CheckResult *checked = trace->incident->checked;
    VEC_EACH (finding, &checked->findings) {
        Track track = track_of_node(trace, finding->node);
        trace->label.count = 0;
        text_printf(&trace->label, "#%zu %s", finding_id(checked, finding),
                    check_name(finding->check));
        begin_slice(trace, track, "finding", finding->start, NO_TIME);
        jw_time(&trace->json, "end", finding->end);
        jw_string(&trace->json, "confidence", finding_confidence(finding));
        jw_name(&trace->json, "gpu", trace->names, finding->gpu);
        jw_string(&trace->json, "message", finding->message);
        jw_string(&trace->json, "cause", finding->explanation);
        end_event(trace);
    }
    VEC_EACH (mark, &trace->incident->marks) {
        Track track = track_of_node(trace, mark->node);
        trace->label.count = 0;
        mark_describe(&trace->label, trace->names, mark);
        begin_slice(trace, track, mark_kind_name(mark->kind), mark->event->time, NO_TIME);
        end_event(trace);
    }
}

void incident_perfetto(const Incident *incident, FILE *file) {
    Trace trace = {incident, incident->names, jw_result(file), .last_id = CLUSTER_PROCESS,
                   .origin = incident->checked->first_time};
    jw_string(&trace.json, "displayTimeUnit", "ms");
    jw_array(&trace.json, "traceEvents");
    label(&trace, "cluster; time 0 is ",
          trace.origin == NO_TIME ? "unknown" : time_iso(trace.origin).text);
    name_track(&trace, "process_name", (Track){CLUSTER_PROCESS, CLUSTER_PROCESS});
    write_side(&trace, &incident->recorded);
    write_instants(&trace);
    trace.replayed = true;
    if (incident->has_replay)
        write_side(&trace, &incident->replayed);
    jw_end_array(&trace.json);
    jw_end_result(&trace.json);
    map_free(&trace.process_of);
    vec_free(&trace.label);
}
