/* Each shape keeps a heap of its jobs, and `awake` orders the shapes by their first job. Stale
 * entries are dropped only when they reach the top of a heap. */
#include "core/allocator/queue.h"

typedef struct Shape {
    const Request *request; /* of any of its jobs */
    Heap jobs;
    bool awake, listed_asleep;
    uint32_t wakings;   /* of its entries in `awake`, only the one with this tag counts */
    double refused_key; /* no job from this key on fits outside `freed`; INFINITY if unknown */
} Shape;

static uint32_t shape_of(Queue *queue, const Request *request) {
    const uint32_t constraints[] = {(uint32_t)request->gpus,
                                    (uint32_t)request->nodes,
                                    (uint32_t)request->shares,
                                    (uint32_t)request->mem_mb,
                                    (uint32_t)request->cpus,
                                    (uint32_t)request->host_mem_mb,
                                    request->types,
                                    request->only,
                                    request->may_preempt,
                                    isnan(request->priority)};
    Name name =
        names_add(&queue->shape_names, (Slice){(const char *)constraints, sizeof constraints});
    if (name > queue->shapes.count)
        vec_push(&queue->shapes, (Shape){.request = request, .refused_key = INFINITY});
    assert(name <= queue->shapes.count);
    return name - 1;
}

/* It drops stale entries; NULL if no job is left. */
static const HeapItem *first_of(Queue *queue, Shape *shape) {
    for (; shape->jobs.count; heap_pop(&shape->jobs)) {
        const HeapItem *first = &shape->jobs.items[0];
        if (first->tag == name_table_get(&queue->ticket_of_job, first->id) &&
            cluster_job(queue->fit->cluster, first->id)->state == JOB_WAITING)
            return first;
    }
    shape->awake = false;
    shape->refused_key = INFINITY;
    return NULL;
}

static void wake(Queue *queue, uint32_t index) {
    Shape *shape = &queue->shapes.items[index];
    const HeapItem *first = first_of(queue, shape);
    shape->awake = first;
    if (first)
        heap_push(&queue->awake, (HeapItem){first->key, first->order, index, ++shape->wakings});
}

void queue_add(Queue *queue, const Job *job) {
    uint32_t index = shape_of(queue, job->request);
    Shape *shape = &queue->shapes.items[index];
    double key = isnan(job->request->priority) ? 0 : -job->request->priority;
    name_table_set(&queue->ticket_of_job, job->id, ++queue->tickets);
    heap_push(&shape->jobs, (HeapItem){key, job->order, job->id, queue->tickets});
    if (shape->awake || key < shape->refused_key)
        wake(queue, index);
}

static bool could_use(Queue *queue, const Request *request, uint32_t node, uint32_t gpu) {
    if (request->cpus || request->host_mem_mb || request->gpus < MAX(request->nodes, 1))
        return fit_allows_node(queue->fit, request, node);
    return gpu != NO_INDEX && fit_gpu(queue->fit, request, gpu) <= MAY_FIT;
}

void queue_offer(Queue *queue, uint32_t node, uint32_t gpu) {
    bitset_put(&queue->freed.nodes, node, true);
    if (gpu != NO_INDEX)
        bitset_put(&queue->freed.gpus, gpu, true);
    size_t kept = 0;
    VEC_EACH (index, &queue->asleep) {
        Shape *shape = &queue->shapes.items[*index];
        assert(shape->listed_asleep);
        if (!shape->awake && shape->jobs.count && could_use(queue, shape->request, node, gpu))
            wake(queue, *index);
        shape->listed_asleep = !shape->awake && shape->jobs.count;
        if (shape->listed_asleep)
            queue->asleep.items[kept++] = *index;
    }
    queue->asleep.count = kept;
}

const Job *queue_next(Queue *queue, const Scope **scope) {
    while (queue->awake.count) {
        HeapItem entry = queue->awake.items[0];
        Shape *shape = &queue->shapes.items[entry.id];
        const HeapItem *first =
            shape->awake && entry.tag == shape->wakings ? first_of(queue, shape) : NULL;
        if (first && first->key == entry.key && first->order == entry.order) {
            queue->current = entry.id;
            *scope = first->key >= shape->refused_key ? &queue->freed : NULL;
            return cluster_job(queue->fit->cluster, first->id);
        }
        heap_pop(&queue->awake);
        if (first)
            wake(queue, entry.id);
    }
    queue->freed.gpus.count = queue->freed.nodes.count = 0;
    return NULL;
}

void queue_refuse(Queue *queue) {
    Shape *shape = &queue->shapes.items[queue->current];
    assert(shape->awake && shape->jobs.count > 0);
    shape->awake = false;
    shape->refused_key = shape->jobs.items[0].key;
    if (!shape->listed_asleep)
        vec_push(&queue->asleep, queue->current);
    shape->listed_asleep = true;
}

void queue_free(Queue *queue) {
    VEC_EACH (shape, &queue->shapes)
        vec_free(&shape->jobs);
    names_free(&queue->shape_names);
    vec_free(&queue->shapes);
    vec_free(&queue->asleep);
    vec_free(&queue->awake);
    vec_free(&queue->ticket_of_job);
    vec_free(&queue->freed.gpus);
    vec_free(&queue->freed.nodes);
}
