/* Two counts under one mutex say which slots are full. */
#include "core/base/ring.h"

#include <assert.h>

void ring_init(Ring *ring, size_t size) {
    *ring = (Ring){
        .size = size, .mutex = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
}

void ring_destroy(Ring *ring) {
    pthread_mutex_destroy(&ring->mutex);
    pthread_cond_destroy(&ring->changed);
}

bool ring_begin_fill(Ring *ring, size_t *slot) {
    pthread_mutex_lock(&ring->mutex);
    while (!ring->closed && ring->filled - ring->emptied == ring->size)
        pthread_cond_wait(&ring->changed, &ring->mutex);
    *slot = ring->filled % ring->size;
    bool open = !ring->closed;
    pthread_mutex_unlock(&ring->mutex);
    return open;
}

bool ring_begin_empty(Ring *ring, size_t *slot) {
    pthread_mutex_lock(&ring->mutex);
    while (!ring->closed && ring->filled == ring->emptied)
        pthread_cond_wait(&ring->changed, &ring->mutex);
    *slot = ring->emptied % ring->size;
    bool any = ring->filled > ring->emptied;
    pthread_mutex_unlock(&ring->mutex);
    return any;
}

static void advance(Ring *ring, size_t *count) {
    pthread_mutex_lock(&ring->mutex);
    ++*count;
    assert(ring->filled - ring->emptied <= ring->size);
    if (ring->filled - ring->emptied == ring->size / 2)
        pthread_cond_signal(&ring->changed);
    pthread_mutex_unlock(&ring->mutex);
}

void ring_end_fill(Ring *ring) {
    advance(ring, &ring->filled);
}

void ring_end_empty(Ring *ring) {
    advance(ring, &ring->emptied);
}

void ring_close(Ring *ring) {
    pthread_mutex_lock(&ring->mutex);
    ring->closed = true;
    pthread_cond_signal(&ring->changed);
    pthread_mutex_unlock(&ring->mutex);
}
