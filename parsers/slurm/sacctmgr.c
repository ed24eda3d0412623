/* `sacctmgr show qos`, for the rules of preemption, and `sacctmgr show event`, for outages. */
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
    REASON
};
static const char *const TITLES[] = {"Name",      "Priority",          "Preempt",  "PreemptMode",
                                     "GraceTime", "PreemptExemptTime", "NodeName", "State",
                                     "TRES",      "TimeStart",         "TimeEnd",  "Reason"};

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
