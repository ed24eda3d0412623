/* The API server's audit log. Most of its lines are about other things, and are skipped without
 * being parsed. What a line gives depends on its level: the object as it was stored, the request
 * alone, or only who wrote to which object. */
#include "parsers/input/fields.h"
#include "parsers/kubernetes/objects.h"

/* One successful write. */
typedef struct Write {
    Dom about, request, response;
    Slice verb, resource, subresource, user;
    Stamp at;
} Write;

static bool is_followed(Slice resource) {
    return slice_is(resource, "pods") || slice_is(resource, "resourceclaims") ||
           slice_is(resource, "nodes") || slice_is(resource, "events") ||
           slice_is(resource, "resourceslices") || slice_is(resource, "deviceclasses") ||
           slice_is(resource, "poddisruptionbudgets");
}

static bool only_reads(Slice verb) {
    return slice_is(verb, "get") || slice_is(verb, "list") || slice_is(verb, "watch");
}

static AuditSpan *cover(ObjectReader *reader, Time time) {
    Kubernetes *facts = reader->facts;
    if (!reader->audit) {
        vec_push(&facts->audits, (AuditSpan){time, time});
        reader->audit = (uint32_t)facts->audits.count;
    }
    AuditSpan *span = &facts->audits.items[reader->audit - 1];
    span->from = MIN(span->from, time);
    span->until = MAX(span->until, time);
    return span;
}

static void remark(ObjectReader *reader, const Write *write, RemarkKind kind, Slice node) {
    Remark made = {write->at,
                   reader->ref,
                   object_word(reader, dom_get(write->about, "uid")),
                   object_name(reader, write->about),
                   names_add(reader->names, node),
                   .kind = (uint8_t)kind,
                   .is_audited = true};
    if (made.name)
        vec_push(&reader->facts->remarks, made);
}

static void read_pod_write(ObjectReader *reader, const Write *write) {
    Slice node = write->user;
    if (!slice_take(&node, "system:node:"))
        node.length = 0;
    bool is_status = slice_is(write->subresource, "status");
    bool creates = slice_is(write->verb, "create") && !write->subresource.length;
    if (slice_is(write->verb, "delete")) {
        double grace_s = NAN;
        dom_number(dom_get(write->request, "gracePeriodSeconds"), &grace_s);
        RemarkKind by_other = grace_s == 0 ? REMARK_FORCED_OUT : REMARK_STOPPING;
        remark(reader, write, node.length ? REMARK_REMOVED : by_other, node);
    } else if (dom_exists(write->request) && (creates || is_status)) {
        Version version = version_read(reader, write->request);
        if (version.name)
            pod_object_read(reader, write->request, &version, NULL);
    } else if (creates) {
        remark(reader, write, REMARK_CREATED, node);
    }
    if (is_status && node.length)
        remark(reader, write, REMARK_STATUS, node);
}

/* Without the response, a whole object is known only where the request replaced it. */
static void read_request(ObjectReader *reader, const Write *write) {
    Kubernetes *facts = reader->facts;
    bool is_whole = dom_exists(dom_get(write->request, "spec")) &&
                    (slice_is(write->verb, "create") || slice_is(write->verb, "update"));
    reader->given.number = reader->newest_number + 1;
    if (slice_is(write->resource, "pods")) {
        read_pod_write(reader, write);
    } else if (is_whole || slice_is(write->resource, "events")) {
        object_read(reader, write->request);
    } else if (slice_is(write->resource, "nodes") && reader->given.name) {
        /* The answer to a node's deletion is only a Status, at any level. */
        NodeVersion node = {reader->given, .is_unread = !reader->given.is_removal};
        node.version.ref = reader->ref;
        vec_push(&facts->nodes, node);
    } else if (slice_is(write->resource, "poddisruptionbudgets")) {
        facts->has_unread_budget = true;
    }
}

static void read_response(ObjectReader *reader, const Write *write) {
    Kubernetes *facts = reader->facts;
    size_t nodes = facts->nodes.count;
    if (slice_is(write->resource, "pods"))
        cover(reader, write->at.time)->has_pods = true;
    object_read(reader, write->response);
    DOM_EACH (item, dom_get(write->response, "items")) /* A whole collection was deleted. */
        object_read(reader, item.value);
    if (facts->nodes.count > nodes && slice_is(write->verb, "patch"))
        facts->nodes.items[nodes].changes_spec = dom_exists(dom_get(write->request, "spec"));
}

static void note_writer(ObjectReader *reader, const Write *write, Slice agent) {
    Kubernetes *facts = reader->facts;
    Slice release;
    if (slice_starts(agent, "kube-controller-manager/"))
        vec_push(&facts->controller_writes, write->at.time);
    else if (slice_take(&agent, "kube-scheduler/") && slice_take_word(&agent, &release))
        facts->release = names_add(reader->names, release);
}

static void read_write(ObjectReader *reader, const Write *write) {
    bool has_response = dom_exists(dom_get(write->response, "metadata")) &&
                        !slice_is(dom_get_text(write->response, "kind"), "Status");
    reader->given = (Version){.name = object_name(reader, write->about),
                              .received = write->at.time,
                              .answered = write->at.time + write->at.late,
                              .is_creation = slice_is(write->verb, "create"),
                              .is_removal = slice_starts(write->verb, "delete"),
                              .is_by_node = slice_starts(write->user, "system:node:")};
    if (slice_is(write->subresource, "binding"))
        remark(reader, write, REMARK_BOUND,
               dom_get_text(dom_get(write->request, "target"), "name"));
    else if (slice_is(write->subresource, "eviction"))
        remark(reader, write, REMARK_STOPPING, SLICE(""));
    else if (has_response)
        read_response(reader, write);
    else if (!write->subresource.length || slice_is(write->subresource, "status"))
        read_request(reader, write);
}

static bool took_effect(Dom entry) {
    enum { FIRST_FAILURE = 300 };
    double code = 0;
    dom_number(dom_get(dom_get(entry, "responseStatus"), "code"), &code);
    return code < FIRST_FAILURE && slice_is(dom_get_text(entry, "stage"), "ResponseComplete") &&
           !slice_contains(dom_get_text(entry, "requestURI"), "dryRun=");
}

void audit_entry_read(ObjectReader *reader, Dom entry) {
    Time received = object_time(dom_get(entry, "requestReceivedTimestamp"));
    Time answered = object_time(dom_get(entry, "stageTimestamp"));
    if (!received || !answered) {
        series_malformed(reader->reading->series, reader->ref,
                         "this audit entry lacks requestReceivedTimestamp or stageTimestamp");
        return;
    }
    cover(reader, answered);
    Write write = {.about = dom_get(entry, "objectRef"),
                   .request = dom_get(entry, "requestObject"),
                   .response = dom_get(entry, "responseObject"),
                   .verb = dom_get_text(entry, "verb"),
                   .user = dom_get_text(dom_get(entry, "user"), "username"),
                   /* The stamps are cut to milliseconds. */
                   .at = {received, 0, slack_of(answered + 1 - received)}};
    write.resource = dom_get_text(write.about, "resource");
    write.subresource = dom_get_text(write.about, "subresource");
    if (!is_followed(write.resource) || !took_effect(entry))
        return;
    if (only_reads(write.verb)) {
        reader->facts->audits_budget_listing |=
            slice_is(write.resource, "poddisruptionbudgets") && slice_is(write.verb, "list") &&
            slice_starts(dom_get_text(entry, "userAgent"), "kubectl") &&
            !dom_exists(dom_get(write.about, "namespace"));
        return;
    }
    cover(reader, received);
    note_writer(reader, &write, dom_get_text(entry, "userAgent"));
    read_write(reader, &write);
}

/* It finds the string after `key`, which is written out to its opening quote. A quote inside a
 * string is escaped, so no text that a user chose can pass for the key. */
static bool peek(Slice *line, const char *key, Slice *value) {
    return slice_cut(*line, key, NULL, line) && slice_take_field(line, '"', value);
}

static bool can_be_skipped(Slice line) {
    Slice verb, resource;
    bool is_as_written = slice_starts(line, "{\"kind\":\"Event\",") && slice_ends(line, "}");
    if (!is_as_written || !peek(&line, "\"verb\":\"", &verb))
        return false;
    if (only_reads(verb) && !slice_is(verb, "list"))
        return true;
    if (!peek(&line, "\"objectRef\":{\"resource\":\"", &resource))
        return false;
    if (slice_is(verb, "list"))
        return !slice_is(resource, "poddisruptionbudgets");
    return !is_followed(resource);
}

static void read_line(ObjectReader *reader, Slice line) {
    Dom entry;
    const char *problem = dom_parse(reader->parser, line, &entry);
    reader->ref = reader->reading->ref;
    if (problem && !slice_ends(line, "}"))
        reading_malformed(reader->reading, "this audit entry is cut short");
    else if (problem)
        reading_malformed(reader->reading, "not valid JSON: %s", problem);
    else
        audit_entry_read(reader, entry);
}

static bool read_audit(void *facts, Reading *reading) {
    ObjectReader reader = object_reader_open(facts, reading);
    reading->long_lines = true;
    /* The first and last line of each block are read for their times. */
    for (Slice line; reading_line(reading, &line);) {
        line = slice_trim(line);
        bool is_at_edge = !reader.audit || !reading->rest.length;
        if (line.length && (is_at_edge || !can_be_skipped(line)))
            read_line(&reader, line);
    }
    if (reader.audit) {
        const AuditSpan *span = &reader.facts->audits.items[reader.audit - 1];
        reading->first_stamp = (Stamp){span->from};
        reading->last_stamp = (Stamp){span->until};
    }
    object_reader_close(&reader);
    return true;
}

static bool is_entry(Slice line) {
    return slice_starts(line, "{") && slice_contains(line, "\"auditID\"") &&
           !slice_contains(slice_first(line, strlen("{\"kind\": \"EventList")), "EventList");
}

static int detect(Slice head, const char *path) {
    return head_count(head, 5, is_entry) ? 95 : 0;
}

const Format kubernetes_audit_format = {
    "kubernetes-audit", "the Kubernetes API server's audit log, at any level", detect, read_audit};
