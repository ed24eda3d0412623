/* A ring shares out slots between one thread that fills them and one that empties them. The slots
 * are the caller's. Waking a thread is slow, so a side that waits sleeps until it has half of the
 * ring to work on. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct Ring {
    size_t size;            /* even */
    size_t filled, emptied; /* so far */
    bool closed;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
} Ring;

void ring_init(Ring *ring, size_t size);
void ring_destroy(Ring *ring);

/* It waits for an empty slot. It returns false once the ring is closed. */
bool ring_begin_fill(Ring *ring, size_t *slot);
void ring_end_fill(Ring *ring);
/* It waits for a full slot. It returns false once the ring is closed and empty. */
bool ring_begin_empty(Ring *ring, size_t *slot);
void ring_end_empty(Ring *ring);
/* Either side may say that nothing more will be filled. */
void ring_close(Ring *ring);
