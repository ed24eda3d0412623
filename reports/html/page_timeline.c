/* The timeline's share of the page's data. To keep it small, each hold and lease is an array, its
 * times count from "origin", and its strings are indexes into "strings". */
#include "reports/html/page_data.h"

#include "analysis/incident/focus.h"
#include "reports/incident/lanes.h"

enum { MOST_SPANS = 25000, MOST_MARKS = 3000, MOST_CELLS = 500000, MOST_COLUMNS = 1000 };

typedef struct Writer {
    const Incident *incident;
    const Names *names;
    JsonWriter *json;
    Names strings;
    Lanes lanes;
    Focus focus;
    Time origin, last;
} Writer;

static void put_string(Writer *writer, const char *text) {
    jw_int(writer->json, NULL, names_add_string(&writer->strings, text));
}

static void put_name(Writer *writer, Name name) {
    put_string(writer, names_text(writer->names, name));
}

static void put_time(Writer *writer, Time time) {
    if (time == NO_TIME || time == FOREVER)
        jw_null(writer->json, NULL);
    else
        jw_int(writer->json, NULL, time - writer->origin);
}

static void write_hold(Writer *writer, const HoldSpan *hold, uint32_t row) {
    const Request *request = incident_request(writer->incident, hold->job);
    jw_array(writer->json, NULL);
    jw_int(writer->json, NULL, lanes_find(&writer->lanes, hold->node, hold->gpu));
    jw_int(writer->json, NULL, row);
    put_time(writer, hold->start);
    put_time(writer, hold->end);
    put_name(writer, hold->job);
    jw_int(writer->json, NULL, hold->run);
    put_name(writer, request->user);
    put_name(writer, request->name);
    put_string(writer, hold->ended_by);
    put_name(writer, hold->status);
    put_name(writer, hold->preemptor);
    jw_int(writer->json, NULL, hold->gpu ? hold->shares : hold->count);
    put_name(writer, hold->booking);
    jw_int(writer->json, NULL, hold->admin_access);
    put_string(writer, hold->start_bound);
    put_string(writer, hold->end_bound);
    jw_end_array(writer->json);
}

static void write_leases(Writer *writer, const Timeline *timeline) {
    Bitset kept = focus_leases(&writer->focus, timeline, MOST_SPANS);
    jw_string(writer->json, "lease_word", timeline->cluster->has_bookings ? "booking" : "lease");
    jw_int(writer->json, "lease_count", (int64_t)timeline->leases.count);
    jw_array(writer->json, "leases");
    BITSET_EACH (i, &kept) {
        const LeaseSpan *lease = &timeline->leases.items[i];
        jw_array(writer->json, NULL);
        jw_int(writer->json, NULL, lanes_find(&writer->lanes, lease->node, lease->gpu));
        put_time(writer, lease->start);
        put_time(writer, lease->end);
        put_name(writer, lease->job);
        put_time(writer, lease->expires);
        jw_end_array(writer->json);
    }
    jw_end_array(writer->json);
    vec_free(&kept);
}

/* Adds a span, in columns, to a row of differences whose running sum is each column's cover. */
static void add_cover(double *row, size_t columns, double from, double to) {
    for (int side = 0; side < 2; side++) {
        double at = fmin(fmax(side ? to : from, 0), (double)columns), sign = side ? -1 : 1;
        size_t column = (size_t)at;
        row[column] += sign * (1 - (at - (double)column));
        row[column + 1] += sign * (at - (double)column);
    }
}

/* For each lane a string of digits: how much of each column the holds left out would cover. */
static void write_summary(Writer *writer, const Timeline *timeline, const Bitset *kept) {
    size_t lanes = writer->lanes.list.count;
    size_t columns = MIN(MAX(MOST_CELLS / MAX(lanes, 1), 1), MOST_COLUMNS), stride = columns + 2;
    double *cover = xcalloc(lanes * stride, sizeof *cover);
    double scale = (double)columns / (double)MAX(writer->last - writer->origin, 1);
    VEC_EACH (hold, &timeline->holds)
        if (!bitset_has(kept, (size_t)(hold - timeline->holds.items)))
            add_cover(cover + lanes_find(&writer->lanes, hold->node, hold->gpu) * stride, columns,
                      (double)(hold->start - writer->origin) * scale,
                      (double)((hold->end == NO_TIME ? writer->last : hold->end) - writer->origin) *
                          scale);
    char digits[MOST_COLUMNS];
    jw_array(writer->json, "summary");
    for (size_t lane = 0; lane < lanes; lane++) {
        double sum = 0;
        for (size_t column = 0; column < columns; column++) {
            sum += cover[lane * stride + column];
            digits[column] = (char)('0' + (int)fmin(fmax(ceil(sum * 9 - 1e-6), 0), 9));
        }
        jw_slice(writer->json, NULL, (Slice){digits, columns});
    }
    jw_end_array(writer->json);
    free(cover);
}

static void write_side(Writer *writer, const char *key, const Timeline *timeline) {
    Bitset kept = focus_holds(&writer->focus, timeline, MOST_SPANS);
    uint32_t *rows = lanes_stack(&writer->lanes, timeline);
    jw_object(writer->json, key);
    jw_int(writer->json, "last", MAX(timeline->cluster->now, writer->origin) - writer->origin);
    jw_int(writer->json, "hold_count", (int64_t)timeline->holds.count);
    jw_array(writer->json, "holds");
    BITSET_EACH (i, &kept)
        write_hold(writer, &timeline->holds.items[i], rows[i]);
    jw_end_array(writer->json);
    write_leases(writer, timeline);
    if (timeline->holds.count > MOST_SPANS)
        write_summary(writer, timeline, &kept);
    jw_end_object(writer->json);
    free(rows);
    vec_free(&kept);
}

static void write_lanes(Writer *writer) {
    jw_array(writer->json, "lanes");
    VEC_EACH (lane, &writer->lanes.list) {
        jw_array(writer->json, NULL);
        put_name(writer, lane->node);
        put_name(writer, lane->gpu);
        put_name(writer, lane->type);
        jw_end_array(writer->json);
    }
    jw_end_array(writer->json);
}

static void write_marks(Writer *writer) {
    const TimelineMarks *marks = &writer->incident->marks;
    JsonWriter *json = writer->json;
    Bitset kept = focus_marks(&writer->focus, marks, MOST_MARKS);
    Text words = {0};
    jw_int(json, "mark_count", (int64_t)marks->count);
    jw_array(json, "marks");
    BITSET_EACH (i, &kept) {
        const TimelineMark *mark = &marks->items[i];
        words.count = 0;
        mark_describe(&words, writer->names, mark);
        jw_object(json, NULL);
        jw_string(json, "kind", mark_kind_name(mark->kind));
        jw_time(json, "start", mark->event->time);
        jw_time(json, "end", mark->end);
        jw_name(json, "node", writer->names, mark->node);
        jw_name(json, "gpu", writer->names, mark->gpu);
        jw_name(json, "job", writer->names, mark->event->job);
        jw_slice(json, "text", text_slice(&words));
        jw_int(json, "source", mark->event->ref.source);
        jw_int(json, "line", mark->event->ref.line);
        jw_end_object(json);
    }
    jw_end_array(json);
    vec_free(&words);
    vec_free(&kept);
}

void page_timeline_json(const Incident *incident, JsonWriter *json) {
    const Timeline *replayed = incident->has_replay ? &incident->replayed : NULL;
    Time first = incident->checked->first_time, origin = first == NO_TIME ? 0 : first;
    Writer writer = {incident,
                     incident->names,
                     json,
                     .lanes = lanes_create(&incident->recorded, replayed),
                     .focus = focus_create(incident),
                     .origin = origin,
                     .last = MAX(incident->checked->last_time, origin)};
    if (replayed)
        writer.last = MAX(writer.last, replayed->cluster->now);
    jw_int(json, "origin", origin);
    write_lanes(&writer);
    write_side(&writer, "recorded", &incident->recorded);
    if (replayed)
        write_side(&writer, "replayed", replayed);
    write_marks(&writer);
    jw_array(json, "strings");
    for (Name name = 0; name <= writer.strings.count; name++)
        jw_slice(json, NULL, names_slice(&writer.strings, name));
    jw_end_array(json);
    names_free(&writer.strings);
    lanes_free(&writer.lanes);
    vec_free(&writer.focus);
}
