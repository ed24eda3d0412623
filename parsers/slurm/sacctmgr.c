/* `sacctmgr show qos`, for the rules of preemption and its limits; `show assoc`, for limits; and
 * `show event`, for outages. */
#include "parsers/slurm/table.h"

enum {
    QOS_NAME,
    PRIORITY,
    PREEMPT,
    PREEMPT_MODE,
    GRACE_TIME,
    EXEMPT_TIME,
    NODE_NAME,
    STATE,
    TRES,
    TIME_START,
    TIME_END,
    REASON,
    ACCOUNT,
    USER,
    PARTITION,
    GROUP_TRES,
    GROUP_JOBS,
    USER_TRES,
    USER_JOBS,
    ACCOUNT_TRES,
    ACCOUNT_JOBS,
    MOST_JOBS
};
static const char *const TITLES[] = {
    "Name",      "Priority",  "Preempt",   "PreemptMode", "GraceTime", "PreemptExemptTime",
    "NodeName",  "State",     "TRES",      "TimeStart",   "TimeEnd",   "Reason",
    "Account",   "User",      "Partition", "GrpTRES",     "GrpJobs",   "MaxTRESPU",
    "MaxJobsPU", "MaxTRESPA", "MaxJobsPA", "MaxJobs"};

static Slice cell(const SlurmTable *table, size_t column) {
    return table_cell(&table->columns, column);
}

static bool read_rows(Site *site, Reading *reading, const char *title,
                      bool (*read_row)(Site *, const SlurmTable *)) {
    SlurmTable *table = xmalloc(sizeof *table);
    slurm_table_open(table, reading, title, (WantedColumns){TITLES, COUNT_OF(TITLES)});
    bool has_header = table->columns.count > 0;
    while (has_header && slurm_table_next(table))
        if (!read_row(site, table))
            series_malformed(site->series, table->ref, "this row's %s cannot be read", title);
    slurm_table_close(table);
    free(table);
    return has_header || reading_refuse(reading,
                                        "this table has no header with %s\n  collect it with "
                                        "sacctmgr -P, and without -n",
                                        title);
}

/* The cell is a count of jobs, or a list such as cpu=8,gres/gpu=2,gres/gpu:a100=1. */
static void read_limits(Site *site, const SlurmTable *table, size_t column, SlurmLimit limit) {
    Slice list = cell(table, column), item, kind, count;
    limit.title = TITLES[column];
    while (!slurm_table_is_cut(table, list) && slice_take_field(&list, ',', &item)) {
        limit.type = NO_NAME;
        count = item;
        if (!slice_cut(item, "=", &kind, &count)) {
            limit.resource = "jobs";
        } else if (slice_is(kind, "cpu")) {
            limit.resource = "cpus";
        } else if (slice_is(kind, "gres/gpu")) {
            limit.resource = "gpus";
        } else if (slice_take(&kind, "gres/gpu:")) {
            limit.resource = "gpus";
            limit.type = slurm_name(site, kind);
        } else {
            continue;
        }
        limit.most = slurm_count(count);
        if (limit.most)
            vec_push(&site->limits, limit);
    }
}

static void read_qos_limits(Site *site, const SlurmTable *table, Name qos) {
    static const LimitScope SCOPES[] = {LIMIT_OF_QOS, LIMIT_OF_QOS_FOR_USER,
                                        LIMIT_OF_QOS_FOR_ACCOUNT};
    for (size_t column = GROUP_TRES; column <= ACCOUNT_JOBS; column++)
        read_limits(site, table, column,
                    (SlurmLimit){.qos = qos, .scope = SCOPES[(column - GROUP_TRES) / 2]});
}

static bool read_association_row(Site *site, const SlurmTable *table) {
    SlurmLimit limit = {.account = slurm_name(site, slice_trim(cell(table, ACCOUNT))),
                        .user = slurm_name(site, cell(table, USER)),
                        .partition = slurm_name(site, cell(table, PARTITION)),
                        .scope = LIMIT_OF_ASSOCIATION};
    if (!limit.account)
        return false;
    vec_push(&site->limits, limit);
    read_limits(site, table, GROUP_TRES, limit);
    read_limits(site, table, GROUP_JOBS, limit);
    /* On an account, MaxJobs is only the default for each of its users, whose rows repeat it. */
    if (limit.user)
        read_limits(site, table, MOST_JOBS, limit);
    return true;
}

static bool read_qos_row(Site *site, const SlurmTable *table) {
    Slice mode = cell(table, PREEMPT_MODE), preempts = cell(table, PREEMPT);
    Qos qos = {.name = slurm_name(site, cell(table, QOS_NAME)),
               .grace = slurm_duration(cell(table, GRACE_TIME)),
               .exempt = slurm_duration(cell(table, EXEMPT_TIME)),
               .has_exempt_column = table_has(&table->columns, EXEMPT_TIME),
               .has_exempt = cell(table, EXEMPT_TIME).length > 0,
               .within = slice_contains(mode, "within"),
               .ref = table->ref,
               .has_mode = slice_contains(mode, "cancel") || slice_contains(mode, "requeue") ||
                           slice_contains(mode, "suspend") || slice_is_nocase(mode, "off"),
               .keeps_gpus = slice_contains(mode, "suspend") || slice_is_nocase(mode, "off")};
    /* An empty list lets it preempt nothing, where NO_NAME would set no limit. */
    if (table_has(&table->columns, PREEMPT) && !slurm_table_is_cut(table, preempts))
        qos.preempts = names_add(site->names, preempts.length ? preempts : SLICE("(none)"));
    if (!qos.name || !slice_to_double(cell(table, PRIORITY), &qos.priority))
        return false;
    if (slice_contains(mode, "priority"))
        vec_push(&site->unmodelled,
                 (UnmodelledSetting){names_add_string(site->names, "PreemptMode=PRIORITY"),
                                     table->ref, CHOICE_OF_VICTIM});
    vec_push(&site->qos, qos);
    read_qos_limits(site, table, qos.name);
    return true;
}

static bool read_event_row(Site *site, const SlurmTable *table) {
    Slice name = cell(table, NODE_NAME), state = cell(table, STATE), text = cell(table, TRES);
    Stamp from, until;
    bool epoch = false;
    if (!slurm_time(table->reading, cell(table, TIME_START), &from, &epoch) ||
        !slurm_time(table->reading, cell(table, TIME_END), &until, &epoch) || from.time == NO_TIME)
        return false;
    /* A row without a node is about the cluster as a whole. */
    NodeSet nodes =
        slurm_nodes(site, slurm_table_is_cut(table, name) ? NO_NAME : slurm_name(site, name));
    Tres tres =
        slurm_tres(site, slurm_table_is_cut(table, text) ? NO_NAME : slurm_name(site, text));
    NODES_EACH (node, nodes) {
        NodeRecord *size = slurm_add_node_record(site, *node, NO_GPU, moment_of(from, table->ref));
        size->gpus = tres.gpus ? tres.gpus : UNKNOWN_COUNT;
        size->cpus = tres.cpus;
        if (slice_starts(state, "DOWN") || slice_starts(state, "DRAIN") ||
            slice_starts(state, "FAIL"))
            vec_push(&site->outages,
                     (Outage){*node, moment_of(from, table->ref), moment_of(until, table->ref),
                              slurm_name(site, cell(table, REASON)), slice_starts(state, "DOWN"),
                              until.time != NO_TIME});
    }
    return true;
}

static int detect_qos(Slice head, const char *path) {
    static const char *const WANTED[] = {"Name", "Priority", "Preempt|PreemptMode|GraceTime", NULL};
    return slurm_table_has(head, WANTED) ? 70 : 0;
}

static int detect_events(Slice head, const char *path) {
    static const char *const WANTED[] = {"NodeName", "TimeStart", "State", NULL};
    return slurm_table_has(head, WANTED) ? 70 : 0;
}

static int detect_associations(Slice head, const char *path) {
    static const char *const WANTED[] = {"Account", "User", "GrpTRES|GrpJobs|MaxJobs", NULL};
    return slurm_table_has(head, WANTED) ? 72 : 0;
}

static bool read_associations(void *site, Reading *reading) {
    return read_rows(site, reading, "Account", read_association_row);
}

static bool read_qos(void *site, Reading *reading) {
    return read_rows(site, reading, "Priority", read_qos_row);
}

static bool read_events(void *facts, Reading *reading) {
    Site *site = facts;
    site->lists_outages = true;
    return read_rows(site, reading, "TimeStart", read_event_row);
}

const Format SLURM_QOS = {"sacctmgr-qos",
                          "`sacctmgr show qos`: priorities and who may preempt whom", detect_qos,
                          read_qos};
const Format SLURM_EVENTS = {"sacctmgr-events", "`sacctmgr show event`: when nodes were out",
                             detect_events, read_events};
const Format SLURM_ASSOCIATIONS = {"sacctmgr-assoc",
                                   "`sacctmgr show assoc`: the limits of users and accounts",
                                   detect_associations, read_associations};
