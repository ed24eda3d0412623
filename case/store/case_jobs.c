/* Writes a row for each job, and reads back where its events and findings are. */
#include "case/store/case_writer.h"

/* What the cluster forgets about a job. */
typedef struct Life {
    Time submitted, started;
    Time first, last; /* of the events that name it; NO_TIME if none does */
    Time told_by;     /* the last event that names one of its preemptors, or NO_TIME */
    Name status;
    uint32_t findings; /* the index of its list of them; list 0 is empty */
} Life;

static void mention(Life *life, Time time) {
    life->first = life->first == NO_TIME ? time : life->first;
    life->last = time;
}

JobLives job_lives(const Events *events, size_t name_count) {
    JobLives lives = {0};
    vec_reserve(&lives, name_count + 1);
    while (lives.count <= name_count)
        vec_push(&lives, (Life){NO_TIME, NO_TIME, NO_TIME, NO_TIME, NO_TIME});
    VEC(const Event *) preemptions = {0};
    VEC_EACH (event, events) {
        Life *life = &lives.items[event->job];
        mention(life, event->time);
        if (event->kind == EVENT_SUBMIT && life->submitted == NO_TIME)
            life->submitted = event->time;
        else if (event->kind == EVENT_ASSIGN && life->started == NO_TIME)
            life->started = event->time;
        else if (event->kind == EVENT_END)
            life->status = event->status;
        if (event->by) {
            mention(&lives.items[event->by], event->time);
            vec_push(&preemptions, event);
        }
    }
    VEC_EACH (event, &preemptions) {
        Life *victim = &lives.items[(*event)->job];
        victim->told_by = MAX(victim->told_by, lives.items[(*event)->by].last);
    }
    vec_free(&preemptions);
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

static void list_findings(const CheckResult *checked, Life *lives, size_t name_count,
                          Lists *lists) {
    vec_push(lists, (Text){0});
    VEC_EACH (finding, &checked->findings)
        for (size_t i = 0; i < finding->party_count; i++) {
            Name job = finding->parties[i].job;
            if (job >= name_count)
                continue;
            if (!lives[job].findings) {
                lives[job].findings = (uint32_t)lists->count;
                vec_push(lists, (Text){0});
            }
            Text *list = &lists->items[lives[job].findings];
            text_add_int(list, (int64_t)finding_id(checked, finding));
            text_add_char(list, ',');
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
                     JobLives *lives, const CheckResult *checked) {
    Lists lists = {0};
    list_findings(checked, lives->items, lives->count, &lists);
    Rows rows = rows_begin(database, "lt_job", 18, ROWS_AT_ONCE);
    for (Name name = 1; name < lives->count; name++) {
        const Life *life = &lives->items[name];
        if (life->first == NO_TIME)
            continue;
        const Job *job = cluster_job(cluster, name);
        bool lasts = job && (job->runs || job->state != JOB_ENDED);
        JobEntry entry = {life->first, lasts ? cluster->now : MAX(life->last, life->told_by),
                          text_slice(&lists.items[life->findings])};
        write_entry(&rows, names_slice(history->names, name), &entry);
        write_job(&rows, history->names, job, life);
    }
    rows_end(&rows);
    VEC_EACH (list, &lists)
        vec_free(list);
    vec_free(&lists);
}

void case_write_job_index(Database *database) {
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
