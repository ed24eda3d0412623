/* Reads back some of the stored findings. */
#include "case/store/case_file.h"

typedef struct FindingReader {
    CaseFile *file;
    Names *names;
    Arena *arena;
    sqlite3_stmt *finding, *parties, *evidence; /* by the finding's id */
} FindingReader;

static void read_parties(const FindingReader *reader, int64_t id, Finding *finding) {
    Database *database = &reader->file->database;
    sqlite3_stmt *row = reader->parties;
    VEC(Party) parties = {0};
    for (bool more = database_seek(database, row, id); more; more = database_step(database, row))
        vec_push(&parties, (Party){names_add(reader->names, column_slice(row, 0)),
                                   (uint32_t)sqlite3_column_int64(row, 1),
                                   names_add(reader->names, column_slice(row, 2))});
    finding->party_count = (uint16_t)parties.count;
    if (parties.count)
        finding->parties = arena_copy(reader->arena, parties.items, parties.count * sizeof(Party));
    vec_free(&parties);
}

static void read_evidence(const FindingReader *reader, int64_t id, Finding *finding) {
    Database *database = &reader->file->database;
    sqlite3_stmt *row = reader->evidence;
    VEC(Ref) refs = {0};
    for (bool more = database_seek(database, row, id); more; more = database_step(database, row)) {
        Ref ref = {(uint32_t)sqlite3_column_int64(row, 0), (uint32_t)sqlite3_column_int64(row, 1)};
        if (ref.source <= reader->file->sources.count)
            vec_push(&refs, ref);
    }
    finding->evidence_count = (uint16_t)refs.count;
    if (refs.count)
        finding->evidence = arena_copy(reader->arena, refs.items, refs.count * sizeof(Ref));
    vec_free(&refs);
}

static CheckId check_named(Slice name) {
    int check = 0;
    while (check < CHECK_COUNT - 1 && !slice_is(name, check_name(check)))
        check++;
    return check;
}

static Finding finding_in(const FindingReader *reader, sqlite3_stmt *row) {
    const char *key = column_string(row, 1, reader->arena),
               *message = column_string(row, 9, reader->arena);
    Time start = column_time(row, 6);
    Duration span = column_time(row, 7);
    return (Finding){.key = key ? strtoull(key, NULL, 16) : 0,
                     .check = check_named(column_slice(row, 2)),
                     .proven = sqlite3_column_int(row, 3),
                     .node = names_add(reader->names, column_slice(row, 4)),
                     .gpu = names_add(reader->names, column_slice(row, 5)),
                     .start = start,
                     .end = span == NO_TIME ? NO_TIME : (Time)((uint64_t)start + (uint64_t)span),
                     .cause = names_add(reader->names, column_slice(row, 8)),
                     .message = message ? message : "",
                     .explanation = column_string(row, 10, reader->arena),
                     .gpu_hours = sqlite3_column_type(row, 11) == SQLITE_NULL
                                      ? NAN
                                      : sqlite3_column_double(row, 11)};
}

static Finding read_finding(const FindingReader *reader, int64_t id) {
    Database *database = &reader->file->database;
    bool found = database_seek(database, reader->finding, id);
    Finding finding = finding_in(reader, reader->finding);
    read_parties(reader, id, &finding);
    read_evidence(reader, id, &finding);
    if (!found ||
        finding_checksum(reader->names, id, &finding) != sqlite3_column_int64(reader->finding, 0))
        database_damaged(database, "a finding is wrong or missing");
    return finding;
}

bool case_file_findings(CaseFile *file, Slice ids, Names *names, CheckResult *checked) {
    Database *database = &file->database;
    FindingReader reader = {
        file,
        names,
        &checked->arena,
        database_prepare(database,
                         "SELECT checksum, key, check_name, proven, node, gpu, start, span, "
                         "cause, message, explanation, gpu_hours FROM lt_finding WHERE id = ?1"),
        database_prepare(database, "SELECT job, run, user FROM finding_jobs WHERE finding = ?1"),
        database_prepare(database,
                         "SELECT json_extract(value, '$[0]'), json_extract(value, '$[1]') "
                         "FROM json_each((SELECT evidence FROM lt_finding WHERE id = ?1))")};
    VEC(uint32_t) loaded = {0};
    int64_t id, last = 0;
    for (Slice word; slice_take_field(&ids, ',', &word) && slice_to_int(word, &id); last = id)
        if (id != last) { /* a job may be twice in one finding */
            vec_push(&checked->findings, read_finding(&reader, id));
            vec_push(&loaded, (uint32_t)id);
        }
    if (loaded.count)
        checked->ids = arena_copy(reader.arena, loaded.items, loaded.count * sizeof(uint32_t));
    vec_free(&loaded);
    sqlite3_finalize(reader.finding);
    sqlite3_finalize(reader.parties);
    sqlite3_finalize(reader.evidence);
    return !database->failed;
}
