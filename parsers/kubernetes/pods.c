/* Decides which facts are about one pod. Most have its UID. The others have only its name, which a
 * StatefulSet uses again, so they go to the pod that had the name at their time. */
#include "parsers/kubernetes/reconcile.h"

/* Two stamps of one creation can be this far apart. */
#define SAME_CREATION (2 * SECOND)

/* This is a fact without a UID. */
typedef struct NamedFact {
    Name name;
    Time time;
    bool creates;
    uint32_t *pod;
} NamedFact;

Pod *pod_of_uid(const Work *work, Name uid) {
    uint32_t slot = name_table_get(&work->pod_of_uid, uid);
    return slot ? &work->pods.items[slot - 1] : NULL;
}

static uint32_t add_pod(Work *work, Name uid, Name name, Time time) {
    vec_push(&work->pods, (Pod){uid, name, .first_known = time});
    return (uint32_t)work->pods.count - 1;
}

static uint32_t need_pod(Work *work, Name uid, Name name, Time time) {
    if (!pod_of_uid(work, uid))
        name_table_set(&work->pod_of_uid, uid, add_pod(work, uid, name, time) + 1);
    Pod *pod = pod_of_uid(work, uid);
    pod->first_known = MIN(pod->first_known, time);
    return (uint32_t)(pod - work->pods.items);
}

static int compare_by_name(const void *left, const void *right, void *context) {
    const Work *work = context;
    const Pod *a = &work->pods.items[*(const uint32_t *)left],
              *b = &work->pods.items[*(const uint32_t *)right];
    int order = COMPARE(a->job, b->job);
    order = order ? order : COMPARE(a->first_known, b->first_known);
    return order ? order : strcmp(text_of(work, a->uid), text_of(work, b->uid));
}

static void index_names(Work *work) {
    work->pods_by_name.count = 0;
    for (uint32_t i = 0; i < work->pods.count; i++)
        vec_push(&work->pods_by_name, i);
    if (work->pods.count)
        qsort_r(work->pods_by_name.items, work->pods.count, sizeof(uint32_t), compare_by_name,
                work);
}

/* It gives the place in `pods_by_name` after the pods of that name that were known by then. */
static size_t place_after(const Work *work, Name name, Time time) {
    size_t low = 0, high = work->pods_by_name.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        const Pod *pod = &work->pods.items[work->pods_by_name.items[middle]];
        if (pod->job < name || (pod->job == name && pod->first_known <= time))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static Pod *pod_at_place(const Work *work, size_t place, Name name) {
    if (place >= work->pods_by_name.count)
        return NULL;
    Pod *pod = &work->pods.items[work->pods_by_name.items[place]];
    return pod->job == name ? pod : NULL;
}

Pod *pod_named(const Work *work, Name name, Time time) {
    size_t after = place_after(work, name, time == NO_TIME ? FOREVER : time);
    if (time == NO_TIME && pod_at_place(work, after - 2, name))
        return NULL;
    Pod *earlier = pod_at_place(work, after - 1, name);
    return earlier ? earlier : pod_at_place(work, after, name);
}

static int compare_named(const void *left, const void *right) {
    const NamedFact *a = left, *b = right;
    int order = COMPARE(a->name, b->name);
    return order ? order : COMPARE(a->time, b->time);
}

/* A pod that is created without a UID gets one at its binding, unless the name is created again
 * before that. `limit` is that next creation. */
static uint32_t place_creation(Work *work, const NamedFact *fact, Time limit) {
    Pod *next =
        pod_at_place(work, place_after(work, fact->name, fact->time - SAME_CREATION), fact->name);
    if (next && next->first_known < limit)
        return (uint32_t)(next - work->pods.items);
    return add_pod(work, NO_NAME, fact->name, fact->time);
}

/* The facts are of one name, in order of time. */
static void place_named(Work *work, NamedFact *facts, const NamedFact *end) {
    uint32_t created = UINT32_MAX;
    for (NamedFact *fact = facts; fact < end; fact++) {
        if (fact->creates) {
            const NamedFact *next = fact + 1;
            while (next < end && !next->creates)
                next++;
            created = place_creation(work, fact, next < end ? next->time : FOREVER);
        }
        const Pod *pod = pod_named(work, fact->name, fact->time);
        bool has_own_creation =
            created != UINT32_MAX &&
            (!pod || pod->first_known <= work->pods.items[created].first_known ||
             pod->first_known > fact->time);
        if (!pod && created == UINT32_MAX)
            created = add_pod(work, NO_NAME, fact->name, fact->time);
        *fact->pod = has_own_creation || !pod ? created : (uint32_t)(pod - work->pods.items);
    }
}

static void place_facts(Work *work) {
    VEC(NamedFact) named = {0};
    VEC_EACH (pod, &work->facts->pods) {
        const Version *version = &pod->version;
        Time time = version->created ? version->created : version->seen;
        if (version->uid)
            pod->pod = need_pod(work, version->uid, version->name, time);
        else
            vec_push(&named, (NamedFact){version->name, time, version->is_creation, &pod->pod});
    }
    VEC_EACH (remark, &work->facts->remarks)
        if (remark->uid)
            remark->pod = need_pod(work, remark->uid, remark->name, remark->at.time);
        else
            vec_push(&named, (NamedFact){remark->name, remark->at.time,
                                         remark->kind == REMARK_CREATED, &remark->pod});
    index_names(work);
    vec_sort(&named, compare_named);
    for (size_t first = 0, end = 0; first < named.count; first = end) {
        while (end < named.count && named.items[end].name == named.items[first].name)
            end++;
        place_named(work, named.items + first, named.items + end);
    }
    vec_free(&named);
}

static int compare_versions(const void *left, const void *right) {
    const PodVersion *a = left, *b = right;
    int order = COMPARE(a->pod, b->pod);
    order = order ? order : COMPARE(a->version.number, b->version.number);
    order = order ? order : COMPARE(a->version.received, b->version.received);
    return order ? order : compare_refs(a->version.ref, b->version.ref);
}

static int compare_remarks(const void *left, const void *right) {
    const Remark *a = left, *b = right;
    int order = COMPARE(a->pod, b->pod);
    order = order ? order : COMPARE(a->at.time, b->at.time);
    return order ? order : compare_refs(a->ref, b->ref);
}

static void hand_out_facts(Work *work) {
    vec_sort(&work->facts->pods, compare_versions);
    vec_sort(&work->facts->remarks, compare_remarks);
    VEC_EACH (version, &work->facts->pods) {
        Pod *pod = &work->pods.items[version->pod];
        if (!pod->version_count++)
            pod->versions = version;
    }
    VEC_EACH (remark, &work->facts->remarks) {
        Pod *pod = &work->pods.items[remark->pod];
        if (!pod->remark_count++)
            pod->remarks = remark;
    }
}

static int compare_creations(const void *left, const void *right, void *work) {
    const Pod *a = left, *b = right;
    int order = COMPARE(a->created.time, b->created.time);
    order = order ? order : strcmp(text_of(work, a->job), text_of(work, b->job));
    return order ? order : strcmp(text_of(work, a->uid), text_of(work, b->uid));
}

/* The pods are put in an order that does not depend on the order of the files. */
static void number_runs(Work *work) {
    vec_keep_if(pod, &work->pods, known(pod->created));
    if (work->pods.count)
        qsort_r(work->pods.items, work->pods.count, sizeof(Pod), compare_creations, work);
    work->pod_of_uid.count = 0;
    VEC_EACH (pod, &work->pods) {
        pod->first_known =
            moment_earliest(pod->created) ? moment_earliest(pod->created) : pod->created.time;
        if (pod->uid)
            name_table_set(&work->pod_of_uid, pod->uid, (uint32_t)(pod - work->pods.items) + 1);
    }
    index_names(work);
    for (size_t place = 0; place < work->pods.count; place++) {
        Pod *pod = &work->pods.items[work->pods_by_name.items[place]];
        Pod *earlier = pod_at_place(work, place - 1, pod->job);
        pod->run = earlier ? earlier->run + 1 : 1;
        if (earlier)
            earlier->successor_created = pod->created;
    }
}

void pods_gather(Work *work) {
    place_facts(work);
    hand_out_facts(work);
    VEC_EACH (pod, &work->pods) {
        pod_read_times(work, pod);
        work->last_start = MAX(work->last_start, pod->started.time);
    }
    number_runs(work);
}

/* The audit log's remark is the most exact, and then the earliest. */
const Remark *pod_remark(const Pod *pod, RemarkKind kind) {
    const Remark *found = NULL;
    POD_REMARKS_EACH (remark, pod)
        if (remark->kind == kind && (!found || (remark->is_audited && !found->is_audited)))
            found = remark;
    return found;
}
