/* Writes the tables behind the views, for people to query. */
#include "core/store/case_writer.h"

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
    size_t told_by; /* the last event that names one of its preemptors, or 0 */
    Name status;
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

/* A job that is only ever mentioned, as by a lease, has a row without a state. */
void case_write_jobs(Database *database, const Names *names, const Events *events,
                     const Cluster *cluster, const Snapshots *snapshots) {
    Life *lives = find_lives(events, snapshots);
    Rows rows = rows_begin(database, "lt_job", 16, ROWS_AT_ONCE);
    for (Name name = 1; name < snapshots->mentions.count; name++) {
        Mentions mentions = snapshots->mentions.items[name];
        if (mentions.first == SIZE_MAX)
            continue;
        const Job *job = cluster_job(cluster, name);
        bool lasts = job && (job->runs || job->state != JOB_ENDED);
        rows_name(&rows, names, name);
        size_t last = lasts ? events->count - 1 : MAX(mentions.last, lives[name].told_by);
        rows_int(&rows, events->items[mentions.first].time);
        rows_int(&rows, events->items[last].time);
        write_job(&rows, names, job, &lives[name]);
    }
    rows_end(&rows);
    free(lives);
    database_run(database, "CREATE INDEX lt_job_by_id ON lt_job (job)");
}
