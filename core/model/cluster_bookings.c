/* This part of the reducer keeps the bookings. Each is kept on its node as the event that made it,
 * and none overwrites another. */
#include "core/model/cluster_internal.h"

static Event *find_booking(const Node *node, Name id) {
    VEC_EACH (booking, &node->bookings)
        if (event_detail(booking)->booking == id)
            return booking;
    return NULL;
}

void cluster_book(Cluster *cluster, const Event *event) {
    uint32_t index = cluster_need_node(cluster, event_detail(event)->node);
    Event *known = find_booking(&cluster->nodes.items[index], event_detail(event)->booking);
    cluster->has_bookings = true;
    if (known) { /* It passes to another job. */
        known->job = event->job;
        known->run = event->run;
        return;
    }
    vec_push(&cluster->nodes.items[index].bookings, *event);
    NAME_EACH (key, cluster_gpu_keys(cluster, event)) {
        uint32_t gpu = cluster_need_gpu(cluster, *key);
        cluster->gpus.items[gpu].booking_count++;
        cluster->gpus.items[gpu].seen_in_use = true;
    }
}

static void end_booking(Cluster *cluster, Node *node, const Event *booking, const Event *event) {
    if (cluster->observer.booking_ending)
        cluster->observer.booking_ending(cluster->observer.context, booking, event);
    NAME_EACH (key, cluster_gpu_keys(cluster, booking)) {
        Gpu *gpu = &cluster->gpus.items[cluster_gpu(cluster, *key)];
        gpu->booking_count--;
        gpu_mark_freed(gpu, event);
    }
    const Detail *room = event_detail(booking);
    if (room->count || room->cpus || room->mem_mb)
        node->unbooked_at = MAX(node->unbooked_at, event_latest(event));
}

void cluster_unbook(Cluster *cluster, const Event *event) {
    uint32_t index = cluster_need_node(cluster, event_detail(event)->node);
    Node *node = &cluster->nodes.items[index];
    const Event *ending = find_booking(node, event_detail(event)->booking);
    if (!ending)
        return;
    end_booking(cluster, node, ending, event);
    vec_keep_if(booking, &node->bookings, booking != ending);
}

void cluster_forget_bookings(Cluster *cluster, const Event *event) {
    VEC_EACH (node, &cluster->nodes) {
        VEC_EACH (booking, &node->bookings)
            end_booking(cluster, node, booking, event);
        node->bookings.count = 0;
        node->unbooked_at = NO_TIME;
    }
}

const Event *gpu_booking(const Cluster *cluster, const Gpu *gpu) {
    if (!gpu->booking_count)
        return NULL;
    VEC_EACH (booking, &cluster->nodes.items[gpu->node].bookings)
        if (names_list_has(cluster->names, booking->gpu, gpu->key))
            return booking;
    return NULL;
}

bool run_was_chosen(const Cluster *cluster, const Run *run) {
    VEC_EACH (booking, &cluster->nodes.items[run->allocations->node].bookings)
        if (booking->job == run->job->id && booking->flags & EVENT_CHOSEN)
            return true;
    return false;
}

NodeRoom node_booked_room(const Node *node, Name type, Name except_job) {
    NodeRoom booked = {0};
    VEC_EACH (booking, &node->bookings) {
        const Detail *room = event_detail(booking);
        if (except_job && booking->job == except_job)
            continue;
        booked.gpus += room->type == type ? room->count : 0;
        booked.cpus += room->cpus;
        booked.mem_mb += room->mem_mb;
    }
    return booked;
}
