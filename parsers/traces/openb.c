/* Alibaba's openb pod and node lists (cluster-trace-gpu-v2023). Times count from the trace's start,
 * which is shown as 1970-01-01. */
#include "parsers/input/sheet.h"
#include "parsers/reconcile/columns.h"
#include "parsers/traces/traces.h"

/* A pod asks for thousandths of a GPU. */
enum { WHOLE_GPU = 1000, MOST_GPUS = 1024 };

enum { NAME, CPU_MILLI, MEMORY, GPUS, GPU_MILLI, MODELS, QOS, PHASE, CREATED, DELETED, SCHEDULED };
static const char *const POD_COLUMNS[] = {
    "name", "cpu_milli", "memory_mib",    "num_gpu",       "gpu_milli",     "gpu_spec",
    "qos",  "pod_phase", "creation_time", "deletion_time", "scheduled_time"};
enum { MODEL = GPUS + 1 };
static const char *const NODE_COLUMNS[] = {"sn", "cpu_milli", "memory_mib", "gpu", "model"};

static bool is_pod_header(Slice line) {
    Columns columns;
    return (columns_read_header(&columns, line, POD_COLUMNS, COUNT_OF(POD_COLUMNS)) & 0x1f) == 0x1f;
}

static bool is_node_header(Slice line) {
    Columns columns;
    return columns_read_header(&columns, line, NODE_COLUMNS, COUNT_OF(NODE_COLUMNS)) == 0x1f;
}

static int detect_pods(Slice head, const char *path) {
    return head_count(head, 3, is_pod_header) ? 95 : 0;
}

static int detect_nodes(Slice head, const char *path) {
    return head_count(head, 3, is_node_header) ? 95 : 0;
}

static int32_t amount(const Columns *columns, size_t column) {
    double value = field_number(columns_get(columns, column));
    return value < INT32_MAX ? (int32_t)value : UNKNOWN_COUNT;
}

static Stamp moment(const Columns *columns, size_t column) {
    int32_t seconds = amount(columns, column);
    return seconds == UNKNOWN_COUNT ? NO_STAMP : stamp_of_seconds(seconds * SECOND);
}

/* The trace has classes of service and no priority. This order is ours. */
static double priority_of(Slice qos) {
    return slice_is(qos, "BE")                                  ? 0
           : slice_is(qos, "Burstable")                         ? 1
           : slice_is(qos, "LS") || slice_is(qos, "Guaranteed") ? 2
                                                                : NAN;
}

static const Request *request_of(Traces *traces, Names *names, const Columns *columns) {
    int32_t milli = amount(columns, GPU_MILLI), gpus = MIN(amount(columns, GPUS), MOST_GPUS);
    traces->text.count = 0;
    for (Slice models = columns_get(columns, MODELS), model;
         slice_take_field(&models, '|', &model);)
        text_add_item(&traces->text, model);
    Request request = {.priority = priority_of(columns_get(columns, QOS)),
                       .gpus = gpus,
                       .shares = gpus && milli > 0 && milli < WHOLE_GPU ? milli : 0,
                       .cpus = amount(columns, CPU_MILLI) / 1000,
                       .host_mem_mb = MAX(amount(columns, MEMORY), 0),
                       .types = gpu_list_name(&traces->text, names, false),
                       .job_class = names_add(names, columns_get(columns, QOS))};
    return runs_request(traces->runs, &request);
}

static bool read_pod(Traces *traces, Reading *reading, const Columns *columns) {
    Names *names = reading->load->names;
    Claim claim = claim_of(CLAIM_KNOWN, names_add(names, columns_get(columns, NAME)), reading->ref);
    claim.submitted = moment(columns, CREATED).time;
    if (!claim.job || claim.submitted == NO_TIME || amount(columns, GPUS) == UNKNOWN_COUNT)
        return false;
    claim.start = moment(columns, SCHEDULED);
    claim.at = moment(columns, DELETED);
    if (claim.start.time != NO_TIME)
        claim.kind = claim.at.time != NO_TIME ? CLAIM_ENDED : CLAIM_RUNNING;
    else if (claim.at.time != NO_TIME)
        claim.kind = CLAIM_GONE;
    claim.status = names_add(names, columns_get(columns, PHASE));
    claim.request = request_of(traces, names, columns);
    claim.placement.count = claim.request->gpus;
    runs_claim(traces->runs, &claim);
    return true;
}

static bool read_node(Traces *traces, Reading *reading, const Columns *columns) {
    Load *load = reading->load;
    Slice name = columns_get(columns, NAME);
    int32_t gpus = amount(columns, GPUS);
    if (!name.length || gpus == UNKNOWN_COUNT || gpus > MOST_GPUS)
        return false;
    Event event = {.time = UNDATED, .kind = EVENT_NODE, .ref = reading->ref};
    Detail *node = event_new_detail(&event, load->arena);
    node->node = names_add(load->names, name);
    node->type = names_add(load->names, columns_get(columns, MODEL));
    node->count = gpus;
    node->cpus = amount(columns, CPU_MILLI) / 1000;
    node->mem_mb = MAX(amount(columns, MEMORY), 0);
    load_emit(load, &event);
    traces->text.count = 0;
    for (int32_t i = 0; i < gpus; i++)
        text_printf(&traces->text, "%s%.*s/%d", i ? "," : "", SLICE_ARG(name), i);
    event = (Event){.time = UNDATED,
                    .kind = EVENT_GPU,
                    .ref = reading->ref,
                    .gpu = names_add(load->names, text_slice(&traces->text))};
    Detail *gpu = event_new_detail(&event, load->arena);
    gpu->node = node->node;
    gpu->type = node->type;
    gpu->shares = WHOLE_GPU;
    if (gpus)
        load_emit(load, &event);
    return true;
}

static bool read_list(void *state, Reading *reading) {
    Traces *traces = state;
    bool pods = reading->format == &FORMAT_OPENB_PODS;
    Columns columns = {0};
    for (Slice line; reading_line(reading, &line);) {
        if (sheet_row_is_filler(line))
            continue;
        if (columns.count && columns_read_row(&columns, line, MAX_WANTED) &&
            (pods ? read_pod : read_node)(traces, reading, &columns))
            continue;
        if (!(pods ? is_pod_header : is_node_header)(line)) {
            reading_malformed(reading, "expected the header's fields, with a name, a GPU count%s",
                              pods ? " and a creation_time" : " and a model");
            continue;
        }
        columns_read_header(&columns, line, pods ? POD_COLUMNS : NODE_COLUMNS,
                            pods ? COUNT_OF(POD_COLUMNS) : COUNT_OF(NODE_COLUMNS));
        if (pods && !columns.place[CREATED])
            return reading_refuse(reading, "this pod list has no creation_time column\n  use one "
                                           "that has times, such as openb_pod_list_default.csv");
    }
    traces->has_pods = traces->has_pods || pods;
    return true;
}

const Format FORMAT_OPENB_PODS = {"openb-pods", "Alibaba openb pod list (a workload for replay)",
                                  detect_pods, read_list};
const Format FORMAT_OPENB_NODES = {
    "openb-nodes", "Alibaba openb node list (an inventory for replay)", detect_nodes, read_list};
