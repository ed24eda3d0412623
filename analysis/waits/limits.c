/* This file reads each REASON:RESOURCE:MOST:WHOSE once, and counts the runs against it. */
#include "analysis/waits/limits.h"

static Limit read_limit(const Names *names, Name item) {
    static const char *const RESOURCES[LIMITED_COUNT] = {"gpus", "cpus", "jobs"};
    Limit limit = {item, NO_REASON};
    Slice rest = names_slice(names, item), reason, resource, most;
    if (!slice_take_field(&rest, ':', &reason) || !slice_take_field(&rest, ':', &resource) ||
        !slice_take_field(&rest, ':', &most) || !slice_to_int(most, &limit.most))
        return limit;
    limit.whose = rest;
    for (LimitedResource each = 0; each < LIMITED_COUNT; each++)
        if (slice_is(resource, RESOURCES[each])) {
            limit.resource = each;
            limit.reason = reason_named(reason);
        }
    return limit;
}

static Limit *need_limit(Limits *limits, Name item) {
    uint32_t *slot = map_slot(&limits->limit_of_item, item);
    if (!*slot) {
        vec_push(&limits->all, read_limit(limits->names, item));
        *slot = (uint32_t)limits->all.count;
    }
    return &limits->all.items[*slot - 1];
}

static int64_t amount_of(const Request *request, LimitedResource resource) {
    if (resource == LIMITED_GPUS)
        return request->shares ? 0 : (int64_t)MAX(request->gpus, 0) + request->unasked_gpus;
    if (resource == LIMITED_CPUS)
        return (int64_t)request->cpus * MAX(request->nodes, 1);
    return 1;
}

static void count_request(Limits *limits, const Request *request, int sign) {
    NAME_EACH (item, names_list(limits->names, request->limits)) {
        Limit *limit = need_limit(limits, *item);
        limit->used += sign * amount_of(request, limit->resource);
    }
}

void limits_begin_run(Limits *limits, Run *run) {
    if (run->owner_data || !run->request->limits)
        return;
    /* The run's request may be replaced before it ends. */
    run->owner_data = (void *)run->request;
    count_request(limits, run->request, 1);
}

void limits_end_run(Limits *limits, const Run *run) {
    if (run->owner_data)
        count_request(limits, run->owner_data, -1);
}

const Limit *limits_in_the_way(Limits *limits, const Request *request) {
    if (!request->limits)
        return NULL;
    NAME_EACH (item, names_list(limits->names, request->limits)) {
        const Limit *limit = need_limit(limits, *item);
        bool is_in_force = limit->reason != NO_REASON && limit->used && limit->used <= limit->most;
        if (is_in_force && limit->used + amount_of(request, limit->resource) > limit->most)
            return limit;
    }
    return NULL;
}

void limits_free(Limits *limits) {
    vec_free(&limits->all);
    map_free(&limits->limit_of_item);
}
