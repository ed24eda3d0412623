/* LSF's GPU requests and allocations, which the logs and the reports spell alike. */
#include "parsers/lsf/lsf.h"

const Caveat LSF_HOST_UNREACHABLE = {
    "host-unreachable",
    "LSF lost touch with its host, so it may have ended before the record says"};

const Caveat LSF_MIGRATED = {"migrated", "it was told to move to another host", FROM_THEN};
const Caveat LSF_GREW = {
    "resized", "it grew, and may have had fewer of these GPUs at first", UNLESS_START_LOGGED,
    .imbalance = "a running job grows, and the GPUs that it gains are not followed"};

/* 2, 2.00, 2/task or 2.00/host, at the front. */
static void read_count(Slice text, GpuNeed *need) {
    int64_t count;
    if (!slice_take_int(&text, &count) || count < 1 || count > MAX_COUNT)
        return;
    while (text.length && (text.data[0] == '.' || is_digit(text.data[0])))
        text = slice_from(text, 1);
    need->count = (int32_t)count;
    need->per_task = need->per_task || slice_starts(text, "/task");
    need->per_host = need->per_host || slice_starts(text, "/host");
}

void lsf_read_gpu_request(Slice text, bool effective, GpuNeed *need) {
    Slice count;
    need->wanted = true;
    if (slice_cut(text, "num=", NULL, &count)) {
        read_count(count, need);
        need->per_host = !need->per_task;
    }
    bool one_process = slice_contains(text, "mode=exclusive_process") &&
                       (slice_contains(text, "mps=no") || !slice_contains(text, "mps="));
    /* Jobs on different MIG instances, or under one MPS daemon, have the same GPU id. */
    bool split = slice_contains(text, "mig=") || slice_contains(text, ",share") ||
                 slice_contains(text, "mps=share");
    bool exclusive = slice_contains(text, "j_exclusive=yes") ||
                     (one_process && (effective || slice_contains(text, "mps=no")));
    if (exclusive && !split)
        need->sharing = SHARING_FORBIDDEN;
    else if (split || effective)
        need->sharing = SHARING_ALLOWED;
}

void lsf_read_resources(Slice text, GpuNeed *need) {
    Slice count;
    if (!slice_contains(text, "ngpus"))
        return;
    need->wanted = true;
    if (slice_cut(text, "ngpus_physical=", NULL, &count))
        read_count(count, need);
}

void lsf_add_host(Batch *lsf, Slice text) {
    Slice slots = SLICE("1");
    slice_cut(text, "*", &slots, &text);
    HostShare *share = hosts_add(&lsf->hosts, lsf->names, text);
    if (share)
        share->cpus = MIN(share->cpus + MAX(field_count(slots), 1), MAX_COUNT);
}

Slice lsf_full_host(const Batch *lsf, Slice name) {
    enum { COLUMN_WIDTH = 15 };
    const Hosts *hosts = &lsf->hosts;
    Name known = names_find(lsf->names, name);
    uint32_t index = name_table_get(&hosts->index_of_host, known);
    if (!hosts->shares.count || (name.length < COLUMN_WIDTH && index < hosts->shares.count &&
                                 hosts->shares.items[index].host == known))
        return name;
    Slice found = {0};
    size_t matches = 0;
    VEC_EACH (share, &hosts->shares) {
        Slice host = names_slice(lsf->names, share->host);
        if (slice_equal(slice_first(host, name.length), name) &&
            (name.length >= COLUMN_WIDTH || slice_starts(slice_from(host, name.length), "."))) {
            found = host;
            matches++;
        }
    }
    return matches == 1 ? found : SLICE("");
}

bool lsf_read_gpu_message(Batch *lsf, Slice message, GpuNeed *need) {
    if (!slice_contains(message, ":gpus="))
        return false;
    lsf->gpus.count = 0;
    need->wanted = true;
    for (Slice part, host, ids, id; slice_take_field(&message, ';', &part);) {
        if (slice_contains(part, "REQ:"))
            lsf_read_gpu_request(part, true, need);
        if (!slice_cut(part, ":gpus=", &host, &ids))
            continue;
        Slice full = lsf_full_host(lsf, slice_trim(host));
        while (slice_take_field(&ids, ',', &id))
            if (field_count(id) != UNKNOWN_COUNT)
                gpu_list_add(&lsf->gpus, full.length ? full : slice_trim(host), id);
    }
    return true;
}

static int32_t gpus_in_all(const GpuNeed *need, size_t hosts) {
    if (!need->wanted)
        return 0;
    if (!need->count || need->per_task || (hosts > 1 && !need->per_host))
        return UNKNOWN_COUNT;
    return (int32_t)MIN((int64_t)need->count * (int64_t)MAX(hosts, 1), MAX_COUNT);
}

void lsf_describe(Batch *lsf, Request request, const GpuNeed *need, JobFact *fact) {
    Names *names = lsf->names;
    size_t hosts = lsf->hosts.shares.count;
    request.gpus = gpus_in_all(need, hosts);
    request.nodes = (int32_t)hosts;
    request.cpus = hosts ? MAX_COUNT : 0;
    Name gpus = gpu_list_name(&lsf->gpus, names, false);
    VEC_EACH (share, &lsf->hosts.shares) {
        request.cpus = MIN(request.cpus, share->cpus);
        share->gpus = gpus || request.gpus <= 0 ? 0 : need->count;
    }
    fact->request = batch_request(lsf, &request);
    fact->sharing = (uint8_t)need->sharing;
    fact->placement.gpus = gpus;
    fact->placement.nodes = hosts_list(&lsf->hosts, names, gpus || request.gpus >= 0);
    fact->placement.count = gpus ? 0 : MAX(request.gpus, 0);
    /* A job cannot leave its only host. */
    fact->slots = hosts > 1 ? hosts_slots(&lsf->hosts, names) : NO_NAME;
    lsf->counts_gpus = lsf->counts_gpus || (hosts && need->wanted && !gpus);
}

void lsf_add_release(Batch *lsf, JobFact *fact) {
    fact->slots = hosts_slots(&lsf->hosts, lsf->names);
    fact->kind = fact->slots ? FACT_RELEASED : FACT_RESIZING;
    batch_add_fact(lsf, fact);
}
