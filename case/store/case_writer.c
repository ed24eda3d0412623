/* Writes the parts of a case file that leasetrace reads back. */
#include "case/store/case_writer.h"

#include "case/store/event_codec.h"
#include "case/store/frame.h"

enum { BLOCK_EVENTS = 1024 };

static const char SCHEMA[] = {
#include "generated/case_schema.inc"
    0};

void case_layout(Text *text) {
    text_printf(text, "%s %08x", LEASETRACE_VERSION, (uint32_t)checksum_of(slice_of(SCHEMA), 0));
    for (int kind = 0; kind < EVENT_KIND_COUNT; kind++)
        text_printf(text, " %s", event_kind_name(kind));
    for (const EventKey *key = EVENT_KEYS; key < EVENT_KEYS + EVENT_KEY_COUNT; key++)
        text_printf(text, " %s:%d:%d", key->name.data, key->home, key->type);
    for (int check = 0; check < CHECK_COUNT; check++)
        text_printf(text, " %s", check_name(check));
    snapshot_describe(text);
}

static void write_about(Database *database, const char *key, int64_t number, const char *text) {
    Rows rows = rows_begin(database, "lt_about", 2, 1);
    rows_string(&rows, key);
    if (text)
        rows_string(&rows, text);
    else
        rows_int(&rows, number);
    rows_end(&rows);
}

/* Spells out each ISO(x), since the views may use only what every SQLite has. */
static void add_schema(Text *sql) {
    Slice rest = slice_of(SCHEMA), before, argument;
    while (slice_cut(rest, "ISO(", &before, &rest) && slice_cut(rest, ")", &argument, &rest)) {
        text_add(sql, before);
        text_printf(sql, "strftime('%%Y-%%m-%%dT%%H:%%M:%%fZ', (%.*s) / 1000.0, 'unixepoch')",
                    SLICE_ARG(argument));
    }
    text_add(sql, rest);
}

static void write_vocabulary(Database *database) {
    static const char *const types[] = {
        [KEY_NAME] = "name",     [KEY_LIST] = "name", [KEY_INT] = "count", [KEY_SLACK] = "count",
        [KEY_NUMBER] = "number", [KEY_BOOL] = "bool", [KEY_FLAG] = "bool", [KEY_TIME] = "time"};
    Rows rows = rows_begin(database, "lt_kind", 2, 1);
    for (int kind = 0; kind < EVENT_KIND_COUNT; kind++) {
        rows_int(&rows, kind);
        rows_string(&rows, event_kind_name(kind));
    }
    rows_end(&rows);
    rows = rows_begin(database, "lt_field", 3, 1);
    for (size_t i = 0; i < EVENT_KEY_COUNT; i++) {
        rows_int(&rows, (int64_t)i);
        rows_text(&rows, EVENT_KEYS[i].name);
        rows_string(&rows, types[EVENT_KEYS[i].type]);
    }
    rows_end(&rows);
}

void case_write_begin(Database *database) {
    Text text = {0};
    text_printf(&text,
                "PRAGMA page_size = 16384; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
                "PRAGMA temp_store = MEMORY; BEGIN;"
                "PRAGMA application_id = %d; PRAGMA user_version = %d;",
                CASE_APPLICATION_ID, CASE_VERSION);
    add_schema(&text);
    database_run(database, text_string(&text));
    text.count = 0;
    case_layout(&text);
    write_about(database, "layout", 0, text_string(&text));
    vec_free(&text);
    write_vocabulary(database);
}

void case_write_end(Database *database) {
    database_run(database, "COMMIT");
}

static void write_source(Rows *rows, int64_t id, const StoredSource *stored) {
    const Source *source = &stored->source;
    rows_int(rows, id);
    rows_string(rows, source->path);
    rows_int(rows, stored->settings.named);
    rows_int(rows, stored->settings.modified);
    rows_string(rows, stored->settings.zone);
    rows_known(rows, stored->settings.year, 0);
    rows_string(rows, stored->settings.columns);
    rows_string(rows, source->format);
    rows_string(rows, source->format_text);
    rows_known(rows, stored->has_text ? (int64_t)stored->bytes : -1, -1);
    rows_string(rows, stored->read_error);
    rows_string(rows, source->zone);
    rows_known(rows, source->year, 0);
    rows_string(rows, source->problem);
    rows_int(rows, source->cut);
    rows_int(rows, (int64_t)source->lines);
    rows_int(rows, (int64_t)source->malformed);
    rows_int(rows, stored->torn);
}

void case_write_sources(Database *database, const PackedCase *packed, const History *history) {
    write_about(database, "sources", (int64_t)packed->sources.count, NULL);
    if (packed->policy)
        write_about(database, "policy", 0, packed->policy);
    Rows rows = rows_begin(database, "lt_source", 18, 1);
    VEC_EACH (stored, &packed->sources)
        write_source(&rows, stored - packed->sources.items + 1, stored);
    rows_end(&rows);
    rows = rows_begin(database, "lt_text", 3, 1);
    VEC_EACH (piece, &packed->pieces) {
        rows_int(&rows, piece->source);
        rows_int(&rows, piece->first_line);
        rows_blob(&rows, piece->frame);
    }
    rows_end(&rows);
    rows = rows_begin(database, "lt_warning", 1, 1);
    VEC_EACH (warning, &history->warnings)
        rows_string(&rows, *warning);
    rows_end(&rows);
    rows = rows_begin(database, "lt_phrase", 2, 1);
    VEC_EACH (phrase, &history->phrases) {
        rows_string(&rows, phrase->key);
        rows_string(&rows, phrase->text);
    }
    rows_end(&rows);
}

static bool same_string(const char *a, const char *b) {
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool same_source(const StoredSource *a, const StoredSource *b) {
    return a->bytes == b->bytes && a->settings.year == b->settings.year &&
           same_string(a->settings.zone, b->settings.zone) &&
           same_string(a->settings.columns, b->settings.columns) &&
           same_string(a->source.path, b->source.path) &&
           same_string(a->source.format, b->source.format) &&
           same_string(a->source.format_text, b->source.format_text) &&
           same_string(a->source.problem, b->source.problem);
}

bool case_sources_match(const PackedCase *packed, const CaseFile *file) {
    bool same =
        packed->sources.count == file->sources.count && same_string(packed->policy, file->policy);
    for (size_t i = 0; same && i < packed->sources.count; i++)
        same = same_source(&packed->sources.items[i], &file->sources.items[i]);
    return same;
}

void packed_case_free(PackedCase *packed) {
    vec_free(&packed->sources);
    vec_free(&packed->pieces);
    vec_free(&packed->snapshots);
    arena_free(&packed->arena);
}

void case_write_events(Database *database, const Events *events) {
    write_about(database, "events", (int64_t)events->count, NULL);
    if (events->count) {
        write_about(database, "first_time", events->items[0].time, NULL);
        write_about(database, "last_time", events->items[events->count - 1].time, NULL);
    }
    EventEncoder encoder = event_encoder();
    Text text = {0};
    Rows rows = rows_begin(database, "lt_block", 4, 1);
    for (size_t at = 0; at < events->count && !database->failed; at += BLOCK_EVENTS) {
        Time base = events->items[at].time;
        text.count = 0;
        events_encode(&encoder, events->items + at, MIN(events->count - at, BLOCK_EVENTS), base,
                      &text);
        rows_int(&rows, (int64_t)at);
        rows_int(&rows, base);
        rows_int(&rows, (int64_t)checksum_of(text_slice(&text), (uint64_t)base));
        rows_text(&rows, text_slice(&text));
    }
    rows_end(&rows);
    vec_free(&text);
}

void case_write_names(Database *database, const Names *names) {
    Rows rows = rows_begin(database, "lt_name", 3, 64);
    for (Name name = 1; name <= names->count; name++) {
        rows_null(&rows); /* the next id, which SQLite finds faster than it checks a given one */
        rows_name(&rows, names, name);
        rows_int(&rows, name_checksum(names_slice(names, name), name));
    }
    rows_end(&rows);
}

void snapshots_pack(const Snapshots *snapshots, PackedCase *packed) {
    EventEncoder encoder = event_encoder();
    Packer packer = {0};
    Text text = {0};
    VEC_EACH (snapshot, &snapshots->taken) {
        text.count = 0;
        snapshot_encode(&encoder, snapshot, &text);
        vec_push(&packed->snapshots, frame_pack(&packer, text_slice(&text), &packed->arena));
    }
    vec_free(&text);
    packer_free(&packer);
}

void case_write_snapshots(Database *database, const Snapshots *snapshots,
                          const PackedCase *packed) {
    Rows rows = rows_begin(database, "lt_snapshot", 3, 1);
    for (size_t i = 0; i < packed->snapshots.count; i++) {
        rows_int(&rows, (int64_t)snapshots->taken.items[i].position);
        rows_int(&rows, snapshots->taken.items[i].time);
        rows_blob(&rows, packed->snapshots.items[i]);
    }
    rows_end(&rows);
}
