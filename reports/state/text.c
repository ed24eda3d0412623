/* The result of `state` as text, which cuts long tables short. */
#include "core/model/state.h"
#include "reports/state/report.h"

#include <inttypes.h>

/* Past these, a table has only its first rows, and that of GPUs only those with something amiss. */
enum { MOST_GPUS = 64, MOST_ROWS = 24 };

bool state_shows_node(const StateReport *report, const Node *node) {
    return !report->gpu && (node->name || node->unnamed_max) &&
           (!report->node ||
            strcmp(report->node, names_text(report->cluster->names, node->name)) == 0);
}

bool state_has_place(const StateReport *report) {
    VEC_EACH (gpu, &report->cluster->gpus)
        if (gpu_is_at(report->cluster, gpu, report->node, report->gpu))
            return true;
    VEC_EACH (node, &report->cluster->nodes)
        if (state_shows_node(report, node))
            return true;
    return !report->node && !report->gpu;
}

static bool shows_all(const StateReport *report) {
    return report->all || report->node || report->gpu;
}

/* Prints the table if it has rows, and says how many were left out. */
static void end_table(const StateReport *report, Table *table, size_t shown, size_t count,
                      const char *what, const Terminal *terminal) {
    if (shown) {
        terminal_print(terminal, PLAIN, "\n");
        table_print(table, terminal, 0);
    }
    vec_free(&table->cells);
    if (shown < count)
        terminal_print(terminal, DIM,
                       shown ? "%zu %s%s not shown; %s\n" : "\n%zu %s%s not shown; %s\n",
                       count - shown, what, plural(count - shown), report->how_to_see_all);
}

/* The clock alone, on the day of the moment. */
static TimeText moment(const Cluster *cluster, Time time) {
    if (time / DAY == cluster->now / DAY)
        return time_of_day(time);
    TimeText text = time_readable(time);
    text.text[strlen("2026-03-01 10:00:01")] = '\0';
    return text;
}

static void describe_run(const Names *names, const Run *run, Text *notes) {
    if (run->preemptor)
        text_printf(notes, "; being preempted by %s", names_text(names, run->preemptor));
    else if (run->stopping)
        text_add_string(notes, "; stopping");
    if (run->suspended)
        text_add_string(notes, "; suspended");
}

static void describe_health(const Names *names, const Event *health, const char *subject,
                            Text *notes) {
    const Detail *detail = health ? event_detail(health) : &DETAIL_NONE;
    Name why = detail->text ? detail->text : detail->cause;
    text_printf(notes, "; %s%s%s", subject, why ? ": " : "", names_text(names, why));
}

/* Each note begins with "; ". */
static void notes_cell(Table *table, Text *notes) {
    table_cell(table, "%s", notes->count ? text_string(notes) + 2 : "");
    notes->count = 0;
}

static void lease_cell(Table *table, const Cluster *cluster, const Gpu *gpu) {
    Lease record = gpu_record(cluster, gpu);
    const Lease *lease = &record;
    const char *owner = lease->job ? names_text(cluster->names, lease->job) : "unknown job";
    if (!lease->present)
        table_cell(table, "%s", cluster->has_leases ? "-" : "");
    else if (lease->expires == FOREVER)
        table_cell(table, "%s", owner);
    else
        table_cell(table, "%s %s %s", owner,
                   lease_is_live(lease, cluster->now) ? "until" : "expired",
                   moment(cluster, lease->expires).text);
}

/* `run` may be NULL. */
static void job_cell(Table *table, const Names *names, const Run *run) {
    if (run && run->request->user)
        table_cell(table, "%s (%s)", names_text(names, run->job->id),
                   names_text(names, run->request->user));
    else
        table_cell(table, "%s", run ? names_text(names, run->job->id) : "-");
}

static void holder_cells(Table *table, const Cluster *cluster, const Hold *hold, Text *notes) {
    const Run *run = hold ? hold->run : NULL;
    job_cell(table, cluster->names, run);
    table_cell(table, "%s", run ? moment(cluster, hold->start.time).text : "");
    if (!run)
        return;
    if (hold->shares)
        text_printf(notes, "; %d share%s", hold->shares, plural((uint64_t)hold->shares));
    if (!hold_is_leased(cluster, hold))
        text_add_string(notes, "; no live lease");
    describe_run(cluster->names, run, notes);
}

/* A row for each holder. */
static void gpu_rows(Table *table, const Cluster *cluster, const Gpu *gpu, Text *notes) {
    const Names *names = cluster->names;
    const Node *node = &cluster->nodes.items[gpu->node];
    table_cell(table, "%s", or_dash(names_text(names, node->name)));
    table_cell(table, "%s", names_text(names, gpu->id));
    table_cell(table, "%s", or_dash(names_text(names, gpu->type)));
    table_cell(table, "%s",
               gpu_is_overbooked(gpu) ? "OVERBOOKED" : gpu_state_name(gpu_state(cluster, gpu)));
    holder_cells(table, cluster, gpu->holds, notes);
    lease_cell(table, cluster, gpu);
    if (!gpu->healthy)
        describe_health(names, gpu->health, "unhealthy", notes);
    else if (!node->healthy)
        describe_health(names, node->health, "its node is down", notes);
    if (lease_is_live(&gpu->lease, cluster->now) && gpu->lease.job_stopped_at != NO_TIME)
        text_printf(notes, "; the lease's job stopped at %s",
                    moment(cluster, gpu->lease.job_stopped_at).text);
    notes_cell(table, notes);
    for (const Hold *hold = gpu->holds; hold && (hold = hold->next_on_gpu);) {
        for (int column = 0; column < 4; column++)
            table_cell(table, "%s", "");
        holder_cells(table, cluster, hold, notes);
        table_cell(table, "%s", "");
        notes_cell(table, notes);
    }
}

static bool is_amiss(const Cluster *cluster, const Gpu *gpu) {
    return gpu_is_overbooked(gpu) || gpu_state(cluster, gpu) == GPU_LEASED || !gpu->healthy ||
           (gpu->holds && !hold_is_leased(cluster, gpu->holds));
}

static void print_gpus(const StateReport *report, const Terminal *terminal) {
    const Cluster *cluster = report->cluster;
    bool every = shows_all(report) || cluster->gpus.count <= MOST_GPUS;
    Table table = {0};
    table_head(&table, cluster->has_leases || cluster->has_bookings
                           ? "NODE\tGPU\tTYPE\tSTATE\tJOB\tSINCE\tLEASE\tNOTES"
                           : "NODE\tGPU\tTYPE\tSTATE\tJOB\tSINCE\t\tNOTES");
    Text notes = {0};
    size_t count = 0, shown = 0;
    VEC_EACH (gpu, &cluster->gpus) {
        if (!gpu_is_at(cluster, gpu, report->node, report->gpu))
            continue;
        count++;
        if (every || (shown < MOST_GPUS && is_amiss(cluster, gpu))) {
            gpu_rows(&table, cluster, gpu, &notes);
            shown++;
        }
    }
    vec_free(&notes);
    end_table(report, &table, shown, count, "GPU", terminal);
}

/* `allocation` is NULL for a node that is listed only because it is down. */
static void node_row(Table *table, const Cluster *cluster, const Node *node,
                     const NodeAllocation *allocation) {
    Text notes = {0};
    int32_t count = allocation ? allocation_unnamed_count(allocation) : 0;
    int64_t total = MAX(node->gpu_count, (int64_t)node->gpus.count);
    table_cell(table, "%s", or_dash(names_text(cluster->names, node->name)));
    text_printf(&notes, count == UNKNOWN_COUNT ? "some" : "%d", count);
    table_cell(table, total ? "%s of %" PRId64 : "%s", text_string(&notes), total);
    notes.count = 0;
    job_cell(table, cluster->names, allocation ? allocation->run : NULL);
    table_cell(table, "%s", allocation ? moment(cluster, allocation->run->start.time).text : "");
    if (allocation)
        describe_run(cluster->names, allocation->run, &notes);
    if (!node->healthy)
        describe_health(cluster->names, node->health, "the node is down", &notes);
    notes_cell(table, &notes);
    vec_free(&notes);
}

/* What the table of GPUs cannot show. */
static void print_nodes(const StateReport *report, const Terminal *terminal) {
    Table table = {0};
    table_head(&table, "NODE\tUNNAMED GPUS\tJOB\tSINCE\tNOTES");
    size_t count = 0, most = shows_all(report) ? SIZE_MAX : MOST_ROWS;
    VEC_EACH (node, &report->cluster->nodes) {
        if (!state_shows_node(report, node))
            continue;
        if (!node->healthy && !node->unnamed_max && !node->gpus.count && count++ < most)
            node_row(&table, report->cluster, node, NULL);
        for (const NodeAllocation *allocation = node->allocations; allocation;
             allocation = allocation->next_on_node)
            if (allocation->unnamed_max && count++ < most)
                node_row(&table, report->cluster, node, allocation);
    }
    end_table(report, &table, MIN(count, most), count, "row", terminal);
}

static void waiting_row(Table *table, const Cluster *cluster, const Job *job) {
    const Request *request = job->request;
    table_cell(table, "%s", names_text(cluster->names, job->id));
    table_cell(table, "%s", or_dash(names_text(cluster->names, request->user)));
    table_cell(table, isnan(request->priority) ? "-" : "%.10g", request_written_priority(request));
    table_cell(table, request->gpus == UNKNOWN_COUNT ? "-" : "%d", request->gpus);
    table_cell(table, "%s", or_dash(names_text(cluster->names, request->types)));
    table_cell(table, "%s", moment(cluster, job->since).text);
    table_cell(table, "%s", duration_readable(cluster->now - job->since).text);
    if (job->last_run)
        table_cell(table, "after run %u", job->last_run);
    else
        table_cell(table, "%s", "");
}

void state_queue_text(const StateReport *report, const Terminal *terminal) {
    Queue queue = cluster_queue(report->cluster);
    Table table = {0};
    table_head(&table, "WAITING\tUSER\tPRIORITY\tGPUS\tTYPES\tSINCE\tFOR\tNOTES");
    size_t shown = report->all ? queue.count : MIN(queue.count, MOST_ROWS);
    for (size_t i = 0; i < shown; i++)
        waiting_row(&table, report->cluster, queue.items[i]);
    end_table(report, &table, shown, queue.count, "waiting job", terminal);
    if (!queue.count)
        terminal_print(terminal, PLAIN, "\nno job is waiting\n");
    vec_free(&queue);
}

static void print_summary(const Cluster *cluster, const Terminal *terminal) {
    size_t in_state[GPU_STATE_COUNT] = {0}, overbooked = 0, running = 0, waiting = 0;
    VEC_EACH (gpu, &cluster->gpus) {
        in_state[gpu_state(cluster, gpu)]++;
        overbooked += gpu_is_overbooked(gpu);
    }
    VEC_EACH (job, &cluster->jobs) {
        running += (*job)->runs != NULL;
        waiting += (*job)->state == JOB_WAITING;
    }
    uint64_t total = cluster_gpu_total(cluster);
    terminal_print(terminal, BOLD, "%s", time_readable(cluster->now).text);
    terminal_print(terminal, PLAIN, "  %zu job%s running, %zu waiting; %" PRIu64 " GPU%s", running,
                   plural(running), waiting, total, plural(total));
    for (int state = 0, listed = 0; state < GPU_STATE_COUNT; state++)
        if (in_state[state])
            terminal_print(terminal, PLAIN, "%s %zu %s", listed++ ? "," : ":", in_state[state],
                           gpu_state_name(state));
    if (overbooked)
        terminal_print(terminal, RED, "; %zu overbooked", overbooked);
    terminal_print(terminal, PLAIN, "\n");
}

void state_text(const StateReport *report, const Terminal *terminal) {
    print_summary(report->cluster, terminal);
    if (report->caveat)
        terminal_print(terminal, YELLOW, "%s\n", report->caveat);
    print_gpus(report, terminal);
    print_nodes(report, terminal);
    if (!report->node && !report->gpu)
        state_queue_text(report, terminal);
}
