/* Writes a row for each job, and reads back where its events and findings are. */
#include "core/store/case_writer.h"

/* What the cluster forgets about a job. */
typedef struct Life {
    Time submitted, started;
    size_t told_by; /* the last event that names one of its preemptors, or 0 */
    Name status;
    uint32_t findings; /* the index of its list of them; list 0 is empty */
} Life;

/* By Name; the caller frees it. */
static Life *find_lives(const Events *events, const Snapshots *snapshots) {
    size_t name_count = snapshots->mentions.count;
    Life *lives = xmalloc(name_count * sizeof *lives);
    for (size_t name = 0; name < name_count; name++)
        lives[name] = (Life){NO_TIME, NO_TIME};
    VEC_EACH (event, events) {
        Life *life = &lives[event->job];
        if (event->kind == EVENT_SUBMIT && life->submitted == NO_TIME)
            life->submitted = event->time;
        else if (event->kind == EVENT_ASSIGN && life->started == NO_TIME)
            life->started = event->time;
        else if (event->kind == EVENT_END)
            life->status = event->status;
        if (event->by)
            life->told_by = MAX(life->told_by, snapshots->mentions.items[event->by].last);
    }
    return lives;
}

static void write_job(Rows *rows, const Names *names, const Job *job, const Life *life) {
    static const char *const states[] = {"unknown", "waiting", "running", "lost", "ended"};
    const Request *request = job ? job->request : &REQUEST_UNKNOWN;
    bool ended = job && job->state == JOB_ENDED;
    rows_name(rows, names, request->name);
    rows_name(rows, names, request->user);
    rows_name(rows, names, request->job_class);
    rows_double(rows, request->priority);
    rows_known(rows, request->gpus, UNKNOWN_COUNT);
    rows_name(rows, names, request->types);
    rows_known(rows, request->mem_mb, 0);
    rows_time(rows, life->submitted);
    rows_time(rows, life->started);
    rows_time(rows, ended ? job->since : NO_TIME);
    rows_int(rows, job ? job->last_run : 0);
    rows_string(rows, job ? states[job->state] : NULL);
    rows_name(rows, names, ended ? life->status : NO_NAME);
}

typedef VEC(Text) Lists;

static void list_findings(const Assessment *assessment, Life *lives, size_t name_count,
                          Lists *lists) {
    vec_push(lists, (Text){0});
    VEC_EACH (finding, &assessment->findings)
        for (size_t i = 0; i < finding->party_count; i++) {
            Name job = finding->parties[i].job;
            if (job >= name_count)
                continue;
            if (!lives[job].findings) {
                lives[job].findings = (uint32_t)lists->count;
                vec_push(lists, (Text){0});
            }
            text_printf(&lists->items[lives[job].findings], "%zu,",
                        finding_id(assessment, finding));
        }
}

static int entry_checksum(Slice job, const JobEntry *entry) {
    uint64_t sum = checksum_of(job, (uint64_t)entry->since);
    return (int)(checksum_of(entry->findings, sum ^ (uint64_t)entry->until) & INT16_MAX);
}

static void write_entry(Rows *rows, Slice job, const JobEntry *entry) {
    rows_text(rows, job);
    rows_int(rows, entry->since);
    rows_int(rows, entry->until);
    rows_text(rows, entry->findings);
    rows_int(rows, entry_checksum(job, entry));
}

/* A job that is only ever mentioned, as by a lease, has a row without a state. */
void case_write_jobs(Database *database, const History *history, const Cluster *cluster,
                     const Snapshots *snapshots, const Assessment *assessment) {
    const Events *events = &history->events;
    Life *lives = find_lives(events, snapshots);
    Lists lists = {0};
    list_findings(assessment, lives, snapshots->mentions.count, &lists);
    Rows rows = rows_begin(database, "lt_job", 18, ROWS_AT_ONCE);
    for (Name name = 1; name < snapshots->mentions.count; name++) {
        Mentions mentions = snapshots->mentions.items[name];
        if (mentions.first == SIZE_MAX)
            continue;
        const Life *life = &lives[name];
        const Job *job = cluster_job(cluster, name);
        bool lasts = job && (job->runs || job->state != JOB_ENDED);
        size_t last = lasts ? events->count - 1 : MAX(mentions.last, life->told_by);
        JobEntry entry = {events->items[mentions.first].time, events->items[last].time,
                          text_slice(&lists.items[life->findings])};
        write_entry(&rows, names_slice(history->names, name), &entry);
        write_job(&rows, history->names, job, life);
    }
    rows_end(&rows);
    VEC_EACH (list, &lists)
        vec_free(list);
    vec_free(&lists);
    free(lives);
    database_run(database, "CREATE INDEX lt_job_by_id ON lt_job (job)");
}

bool case_file_find_job(CaseFile *file, const char *job, JobEntry *entry) {
    sqlite3_stmt *row = database_prepare(
        &file->database, "SELECT since, until, findings, checksum FROM lt_job WHERE job = ?1");
    sqlite3_bind_text(row, 1, job, -1, SQLITE_STATIC);
    bool found = database_step(&file->database, row);
    if (found) {
        const char *findings = column_string(row, 2, &file->arena);
        *entry = (JobEntry){sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1),
                            slice_of(findings ? findings : "")};
        found = entry_checksum(slice_of(job), entry) == sqlite3_column_int64(row, 3) ||
                database_damaged(&file->database, "the entry of a job is wrong");
    }
    sqlite3_finalize(row);
    return found;
}
