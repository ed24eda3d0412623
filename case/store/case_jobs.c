/* Writes a row for each job, and reads back where its events and findings are. */
#include "case/store/case_writer.h"

/* What the cluster forgets about a job. */
typedef struct JobSummary {
    Time submitted, started;
    Time first, last;     /* of the events that name it; NO_TIME if none does */
    Time preemptors_last; /* the last event that names one of its preemptors, or NO_TIME */
    Time since;           /* Its story needs the events from here on. */
    const Event *reason;  /* This note holds for it just now, or is NULL. */
    Name status;
    uint32_t findings; /* the index of its list of them; list 0 is empty */
} JobSummary;

/* A snapshot has neither reservations nor the reasons of waiting jobs. So a job's story begins with
 * the oldest of those that still stand. */
typedef struct Standing {
    VEC(const Event *) events;
    size_t oldest;
} Standing;

static Time oldest_standing(Standing *standing, const JobSummaries *summaries, Time now) {
    for (; standing->oldest < standing->events.count; standing->oldest++) {
        const Event *event = standing->events.items[standing->oldest];
        if (event->kind == EVENT_RESERVE ? event->expires > now
                                         : summaries->items[event->job].reason == event)
            return event->time;
    }
    return now;
}

static void track_standing(Standing *standing, JobSummary *summary, const Event *event) {
    bool is_reason = event_is_wait_reason(event);
    if (is_reason || event->kind == EVENT_ASSIGN || event->kind == EVENT_END)
        summary->reason = is_reason ? event : NULL;
    if (event->kind == EVENT_RESERVE || (is_reason && event_detail(event)->cause))
        vec_push(&standing->events, event);
}

static void note_mention(JobSummary *summary, Time time, Time since) {
    if (summary->first == NO_TIME) {
        summary->first = time;
        summary->since = since;
    }
    summary->last = time;
}

JobSummaries job_summaries(const Events *events, size_t name_count) {
    JobSummaries summaries = {0};
    vec_reserve(&summaries, name_count + 1);
    while (summaries.count <= name_count)
        vec_push(&summaries, (JobSummary){NO_TIME, NO_TIME, NO_TIME, NO_TIME, NO_TIME});
    VEC(const Event *) preemptions = {0};
    Standing standing = {0};
    VEC_EACH (event, events) {
        JobSummary *summary = &summaries.items[event->job];
        track_standing(&standing, summary, event);
        Time since = oldest_standing(&standing, &summaries, event->time);
        note_mention(summary, event->time, since);
        if (event->kind == EVENT_SUBMIT && summary->submitted == NO_TIME)
            summary->submitted = event->time;
        else if (event->kind == EVENT_ASSIGN && summary->started == NO_TIME)
            summary->started = event->time;
        else if (event->kind == EVENT_END)
            summary->status = event->status;
        if (event->by) {
            note_mention(&summaries.items[event->by], event->time, since);
            vec_push(&preemptions, event);
        }
    }
    VEC_EACH (event, &preemptions) {
        JobSummary *victim = &summaries.items[(*event)->job];
        victim->preemptors_last = MAX(victim->preemptors_last, summaries.items[(*event)->by].last);
    }
    vec_free(&preemptions);
    vec_free(&standing.events);
    return summaries;
}

static void write_job(Rows *rows, const Names *names, const Job *job, const JobSummary *summary) {
    static const char *const states[] = {"unknown", "waiting", "running", "lost", "ended"};
    const Request *request = job ? job->request : &REQUEST_UNKNOWN;
    bool ended = job && job->state == JOB_ENDED;
    rows_name(rows, names, request->name);
    rows_name(rows, names, request->user);
    rows_name(rows, names, request->job_class);
    rows_double(rows, request_written_priority(request));
    rows_known(rows, request->gpus, UNKNOWN_COUNT);
    rows_name(rows, names, request->types);
    rows_known(rows, request->mem_mb, 0);
    rows_time(rows, summary->submitted);
    rows_time(rows, summary->started);
    rows_time(rows, ended ? job->since : NO_TIME);
    rows_int(rows, job ? job->last_run : 0);
    rows_string(rows, job ? states[job->state] : NULL);
    rows_name(rows, names, ended ? summary->status : NO_NAME);
    rows_name(rows, names, request->account);
}

typedef VEC(Text) Lists;

static void list_findings(const CheckResult *checked, JobSummary *summaries, size_t name_count,
                          Lists *lists) {
    vec_push(lists, (Text){0});
    VEC_EACH (finding, &checked->findings)
        for (size_t i = 0; i < finding->party_count; i++) {
            Name job = finding->parties[i].job;
            if (job >= name_count)
                continue;
            if (!summaries[job].findings) {
                summaries[job].findings = (uint32_t)lists->count;
                vec_push(lists, (Text){0});
            }
            Text *list = &lists->items[summaries[job].findings];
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
                     JobSummaries *summaries, const CheckResult *checked) {
    Lists lists = {0};
    list_findings(checked, summaries->items, summaries->count, &lists);
    Rows rows = rows_begin(database, "lt_job", 19, ROWS_AT_ONCE);
    for (Name name = 1; name < summaries->count; name++) {
        const JobSummary *summary = &summaries->items[name];
        if (summary->first == NO_TIME)
            continue;
        const Job *job = cluster_job(cluster, name);
        bool lasts = job && (job->runs || job->state != JOB_ENDED);
        JobEntry entry = {summary->since,
                          lasts ? cluster->now : MAX(summary->last, summary->preemptors_last),
                          text_slice(&lists.items[summary->findings])};
        write_entry(&rows, names_slice(history->names, name), &entry);
        write_job(&rows, history->names, job, summary);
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
