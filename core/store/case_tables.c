/* Writes the tables behind the views, for people to query. */
#include "core/store/case_writer.h"

enum { ROWS_AT_ONCE = 50 }; /* an older SQLite takes only 999 values in a statement */

/* A start, and the time from it to an end that may be unknown. */
static void rows_period(Rows *rows, Time start, Time end) {
    rows_time(rows, start);
    if (start == NO_TIME || end == NO_TIME || end == FOREVER)
        rows_null(rows);
    else
        rows_int(rows, end - start);
}

static void rows_ref(Rows *rows, Ref ref) {
    rows_known(rows, ref.source, 0);
    rows_known(rows, ref.line, 0);
}

static void write_gpus(Database *database, const Names *names, const Cluster *cluster) {
    Rows rows = rows_begin(database, "lt_gpu", 6, ROWS_AT_ONCE);
    VEC_EACH (gpu, &cluster->gpus) {
        rows_name(&rows, names, cluster->nodes.items[gpu->node].name);
        rows_name(&rows, names, gpu->id);
        rows_name(&rows, names, gpu->type);
        rows_known(&rows, gpu->mem_mb, 0);
        rows_known(&rows, gpu->shares, 0);
        rows_int(&rows, bitset_has(&cluster->usable, (size_t)(gpu - cluster->gpus.items)));
    }
    rows_end(&rows);
}

static void write_hold(Rows *rows, const Names *names, const HoldSpan *hold) {
    rows_name(rows, names, hold->job);
    rows_int(rows, hold->run);
    rows_name(rows, names, hold->node);
    rows_name(rows, names, hold->gpu);
    rows_known(rows, hold->count, UNKNOWN_COUNT);
    rows_known(rows, hold->shares, 0);
    rows_period(rows, hold->start, hold->end);
    rows_string(rows, hold->start_bound);
    rows_string(rows, hold->end_bound);
    rows_string(rows, hold->ended_by);
    rows_name(rows, names, hold->status);
    rows_name(rows, names, hold->preemptor);
    rows_ref(rows, hold->start_ref);
}

void case_write_timeline(Database *database, const Names *names, const Timeline *timeline) {
    write_gpus(database, names, timeline->cluster);
    Rows rows = rows_begin(database, "lt_hold", 15, ROWS_AT_ONCE);
    VEC_EACH (hold, &timeline->holds)
        write_hold(&rows, names, hold);
    rows_end(&rows);
    rows = rows_begin(database, "lt_lease", 8, ROWS_AT_ONCE);
    VEC_EACH (lease, &timeline->leases) {
        rows_name(&rows, names, lease->job);
        rows_name(&rows, names, lease->node);
        rows_name(&rows, names, lease->gpu);
        rows_period(&rows, lease->start, lease->end);
        rows_time(&rows, lease->expires);
        rows_ref(&rows, lease->ref);
    }
    rows_end(&rows);
}

/* What the cluster forgets about a job. */
typedef struct Life {
    Time submitted, started;
    Name status;
} Life;

/* By Name; the caller frees it. */
static Life *find_lives(const Events *events, size_t name_count) {
    Life *lives = xmalloc(name_count * sizeof *lives);
    for (size_t name = 0; name < name_count; name++)
        lives[name] = (Life){NO_TIME, NO_TIME, NO_NAME};
    VEC_EACH (event, events) {
        Life *life = &lives[event->job];
        if (event->kind == EVENT_SUBMIT && life->submitted == NO_TIME)
            life->submitted = event->time;
        else if (event->kind == EVENT_ASSIGN && life->started == NO_TIME)
            life->started = event->time;
        else if (event->kind == EVENT_END)
            life->status = event->status;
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

/* A job that is only ever mentioned, as by a lease, has a row without a state. */
void case_write_jobs(Database *database, const Names *names, const Events *events,
                     const Cluster *cluster, const Snapshots *snapshots) {
    Life *lives = find_lives(events, snapshots->mentions.count);
    Rows rows = rows_begin(database, "lt_job", 16, ROWS_AT_ONCE);
    for (Name name = 1; name < snapshots->mentions.count; name++) {
        Mentions mentions = snapshots->mentions.items[name];
        if (mentions.first == SIZE_MAX)
            continue;
        const Job *job = cluster_job(cluster, name);
        bool lasts = job && job->state != JOB_ENDED;
        rows_name(&rows, names, name);
        rows_int(&rows, (int64_t)mentions.first);
        rows_int(&rows, (int64_t)(lasts ? events->count - 1 : mentions.last));
        write_job(&rows, names, job, &lives[name]);
    }
    rows_end(&rows);
    free(lives);
    database_run(database, "CREATE INDEX lt_job_by_id ON lt_job (job)");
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
    Rows findings = rows_begin(database, "lt_finding", 13, 1), /* its text does not last */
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
