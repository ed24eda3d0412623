/* Loads the events of a case file: all of them, or a window that starts at a snapshot. */
#include "case/store/case_file.h"
#include "case/store/event_codec.h"
#include "case/store/frame.h"

typedef struct Loader {
    CaseFile *file;
    History *history;
    EventDecoder decoder;
    sqlite3_stmt *name_by_id; /* for a window, with the names fetched so far */
    Map fetched;
} Loader;

static Loader loader_for(CaseFile *file, History *history) {
    return (Loader){file, history, {&history->arena, file->sources.count}};
}

/* Reads a row of id, text and checksum. Returns NO_NAME if it is damaged. */
static Name name_in(Loader *loader, sqlite3_stmt *row) {
    Slice text = column_slice(row, 1);
    bool good = name_checksum(text, sqlite3_column_int64(row, 0)) == sqlite3_column_int(row, 2);
    return good ? names_add(loader->history->names, text) : NO_NAME;
}

static Name fetch_name(void *context, int64_t stored) {
    Loader *loader = context;
    uint32_t *known = map_slot(&loader->fetched, (uint64_t)stored);
    if (!*known && database_seek(&loader->file->database, loader->name_by_id, stored))
        *known = name_in(loader, loader->name_by_id);
    return *known;
}

static Name same_name(void *context, int64_t stored) {
    const Loader *loader = context;
    return (uint64_t)stored <= loader->history->names->count ? (Name)stored : NO_NAME;
}

static void load_names(Loader *loader) {
    Database *database = &loader->file->database;
    sqlite3_stmt *row =
        database_prepare(database, "SELECT id, text, checksum FROM lt_name ORDER BY id");
    while (database_step(database, row))
        if (name_in(loader, row) != sqlite3_column_int64(row, 0))
            database_damaged(database, "a name is wrong");
    sqlite3_finalize(row);
}

/* Reads a row of position, time, checksum and events. */
static bool decode_block(Loader *loader, sqlite3_stmt *row) {
    Time base = sqlite3_column_int64(row, 1);
    Slice text = column_slice(row, 3);
    return checksum_of(text, (uint64_t)base) == (uint64_t)sqlite3_column_int64(row, 2) &&
           events_decode(&loader->decoder, text, base, &loader->history->events);
}

/* Loads the events from `first` on, until it has one later than `until`. */
static bool load_blocks(Loader *loader, size_t first, Time until) {
    Database *database = &loader->file->database;
    Events *events = &loader->history->events;
    sqlite3_stmt *row = database_prepare(
        database, "SELECT position, time, checksum, events FROM lt_block WHERE position >= "
                  "(SELECT max(position) FROM lt_block WHERE position <= ?1) ORDER BY position");
    bool more = database_seek(database, row, (int64_t)first), enough = false;
    size_t from = more ? (size_t)sqlite3_column_int64(row, 0) : 0;
    for (; more; more = !enough && database_step(database, row)) {
        if ((size_t)sqlite3_column_int64(row, 0) != from + events->count ||
            !decode_block(loader, row) || !events->count)
            break;
        enough = events->items[events->count - 1].time > until;
    }
    sqlite3_finalize(row);
    bool whole = !more && (enough || from + events->count == loader->file->event_count);
    if (!whole || from > first || first - from > events->count)
        return database_damaged(database, "a block of events is wrong or missing");
    events->count -= first - from;
    if (first > from)
        memmove(events->items, events->items + (first - from), events->count * sizeof(Event));
    return !database->failed;
}

bool case_file_events(CaseFile *file, History *history) {
    Loader loader = loader_for(file, history);
    loader.decoder.name = same_name;
    loader.decoder.context = &loader;
    load_names(&loader);
    return load_blocks(&loader, 0, FOREVER);
}

static bool holds_together(const Snapshot *snapshot, Names *names) {
    Cluster *cluster = cluster_create(names);
    bool good = snapshot_restore(snapshot, cluster) && cluster->now == snapshot->time;
    cluster_destroy(cluster);
    return good;
}

/* Loads the latest snapshot from before that time, if there is any. */
static void load_snapshot(Loader *loader, Time before, Snapshot *start) {
    Database *database = &loader->file->database;
    sqlite3_stmt *row =
        database_prepare(database, "SELECT position, time, frame FROM lt_snapshot WHERE time < ?1 "
                                   "ORDER BY time DESC, position DESC LIMIT 1");
    Text text = {0};
    if (database_seek(database, row, before)) {
        start->time = sqlite3_column_int64(row, 1);
        if (!frame_unpack(column_slice(row, 2), &text) ||
            !snapshot_decode(&loader->decoder, text_slice(&text), start) ||
            start->position != (size_t)sqlite3_column_int64(row, 0) ||
            !holds_together(start, loader->history->names))
            database_damaged(database, "a snapshot is wrong");
    }
    vec_free(&text);
    sqlite3_finalize(row);
}

bool case_file_period(CaseFile *file, Time since, Time until, History *history, Snapshot *start) {
    Loader loader = loader_for(file, history);
    loader.decoder.name = fetch_name;
    loader.decoder.context = &loader;
    loader.name_by_id =
        database_prepare(&file->database, "SELECT id, text, checksum FROM lt_name WHERE id = ?1");
    load_snapshot(&loader, since, start);
    bool ok = load_blocks(&loader, start->position, until);
    sqlite3_finalize(loader.name_by_id);
    map_free(&loader.fetched);
    return ok;
}
