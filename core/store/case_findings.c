/* Writes the findings, and reads back those of one job. */
#include "core/store/case_writer.h"

static uint64_t add_number(uint64_t sum, int64_t number) {
    return checksum_of(SLICE(""), sum ^ (uint64_t)number);
}

/* Of all that is read back. */
static int64_t finding_checksum(const Names *names, int64_t id, const Finding *finding) {
    uint64_t sum = checksum_of(slice_of(finding->message), finding->key);
    sum = checksum_of(slice_of(finding->explanation ? finding->explanation : ""), sum);
    const Name named[] = {finding->node, finding->gpu, finding->cause};
    for (size_t i = 0; i < COUNT_OF(named); i++)
        sum = checksum_of(names_slice(names, named[i]), sum);
    const int64_t numbers[] = {id, finding->check, finding->proven, finding->start,
                               finding->end == FOREVER ? NO_TIME : finding->end};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sum = add_number(sum, numbers[i]);
    for (size_t i = 0; i < finding->party_count; i++)
        sum =
            checksum_of(names_slice(names, finding->parties[i].job), sum ^ finding->parties[i].run);
    for (size_t i = 0; i < finding->evidence_count; i++)
        sum = add_number(add_number(sum, finding->evidence[i].source), finding->evidence[i].line);
    return (int64_t)(sum & INT32_MAX);
}

static void write_finding(Rows *rows, const Names *names, int64_t id, const Finding *finding,
                          Text *jobs) {
    KeyText key = finding_key(finding);
    jobs->count = 0;
    for (size_t i = 0; i < finding->party_count; i++)
        text_add_item(jobs, names_slice(names, finding->parties[i].job));
    rows_int(rows, id);
    rows_string(rows, key.text);
    rows_string(rows, check_name(finding->check));
    rows_int(rows, finding->proven);
    rows_name(rows, names, finding->party_count ? finding->parties[0].job : NO_NAME);
    rows_string(rows, jobs->count ? text_string(jobs) : NULL);
    rows_name(rows, names, finding->node);
    rows_name(rows, names, finding->gpu);
    rows_period(rows, finding->start, finding->end);
    rows_name(rows, names, finding->cause);
    rows_string(rows, finding->message);
    rows_string(rows, finding->explanation);
    rows_int(rows, finding_checksum(names, id, finding));
}

static void write_coverage(Database *database, const Assessment *assessment) {
    Rows rows = rows_begin(database, "lt_coverage", 3, 1);
    for (int check = 0; check < CHECK_COUNT; check++) {
        rows_string(&rows, check_name(check));
        rows_string(&rows, coverage_name(assessment->coverage[check].status));
        rows_string(&rows, assessment->coverage[check].reason);
    }
    rows_end(&rows);
}

void case_write_findings(Database *database, const Names *names, const Assessment *assessment,
                         const Quotes *quotes) {
    Rows findings = rows_begin(database, "lt_finding", 14, 1), /* its text does not last */
        parties = rows_begin(database, "lt_party", 4, ROWS_AT_ONCE),
         evidence = rows_begin(database, "lt_evidence", 5, ROWS_AT_ONCE);
    Text jobs = {0};
    VEC_EACH (finding, &assessment->findings) {
        int64_t id = finding - assessment->findings.items + 1;
        write_finding(&findings, names, id, finding, &jobs);
        for (size_t i = 0; i < finding->party_count; i++) {
            rows_int(&parties, id);
            rows_int(&parties, (int64_t)i + 1);
            rows_name(&parties, names, finding->parties[i].job);
            rows_known(&parties, finding->parties[i].run, 0);
        }
        for (size_t i = 0; i < finding->evidence_count; i++) {
            rows_int(&evidence, id);
            rows_int(&evidence, (int64_t)i + 1);
            rows_ref(&evidence, finding->evidence[i]);
            rows_string(&evidence, quotes_text(quotes, finding->evidence[i]));
        }
    }
    rows_end(&findings);
    rows_end(&parties);
    rows_end(&evidence);
    vec_free(&jobs);
    database_run(database, "CREATE INDEX lt_party_by_job ON lt_party (job)");
    write_coverage(database, assessment);
}

typedef struct FindingReader {
    CaseFile *file;
    Names *names;
    Arena *arena;
    sqlite3_stmt *parties, *evidence; /* by finding */
} FindingReader;

static void read_parties(const FindingReader *reader, int64_t id, Finding *finding) {
    Database *database = &reader->file->database;
    sqlite3_stmt *row = reader->parties;
    VEC(Party) parties = {0};
    for (bool more = database_seek(database, row, id); more; more = database_step(database, row))
        vec_push(&parties, (Party){names_add(reader->names, column_slice(row, 0)),
                                   (uint32_t)sqlite3_column_int64(row, 1)});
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
                     .explanation = column_string(row, 10, reader->arena)};
}

bool case_file_findings(CaseFile *file, const char *job, Names *names, Assessment *assessment) {
    Database *database = &file->database;
    FindingReader reader = {
        file, names, &assessment->arena,
        database_prepare(database,
                         "SELECT job, run FROM lt_party WHERE finding = ?1 ORDER BY place"),
        database_prepare(database,
                         "SELECT source, line FROM lt_evidence WHERE finding = ?1 ORDER BY place")};
    sqlite3_stmt *row = database_prepare(
        database, "SELECT id, key, check_name, proven, node, gpu, start, span, cause, message, "
                  "explanation, checksum FROM lt_finding "
                  "WHERE id IN (SELECT finding FROM lt_party WHERE job = ?1) ORDER BY id");
    sqlite3_bind_text(row, 1, job, -1, SQLITE_STATIC);
    VEC(uint32_t) ids = {0};
    while (database_step(database, row)) {
        int64_t id = sqlite3_column_int64(row, 0);
        Finding finding = finding_in(&reader, row);
        read_parties(&reader, id, &finding);
        read_evidence(&reader, id, &finding);
        if (finding_checksum(names, id, &finding) != sqlite3_column_int64(row, 11))
            database_damaged(database, "a finding is wrong");
        vec_push(&assessment->findings, finding);
        vec_push(&ids, (uint32_t)id);
    }
    if (ids.count)
        assessment->ids = arena_copy(reader.arena, ids.items, ids.count * sizeof *ids.items);
    vec_free(&ids);
    sqlite3_finalize(row);
    sqlite3_finalize(reader.parties);
    sqlite3_finalize(reader.evidence);
    return !database->failed;
}
