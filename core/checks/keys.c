/* This file orders findings and gives them keys. */
#include "core/checks/keys.h"

#include "core/base/map.h"
#include "core/base/task.h"
#include "core/base/time_order.h"

#define FNV_OFFSET_BASIS 0xcbf29ce484222325U
#define FNV_PRIME 0x100000001b3U
#define TWIN_STRIDE 0x9e3779b97f4a7c15U
enum { KEY_BITS = 48, FINDINGS_A_BATCH = 4096 };

static Name subject_of(const Finding *finding) {
    return finding->party_count ? finding->parties[0].job : NO_NAME;
}

/* The hash is FNV-1a, over the text and its NUL. */
static uint64_t hash_text(uint64_t hash, const char *text) {
    do
        hash = (hash ^ (uint8_t)*text) * FNV_PRIME;
    while (*text++);
    return hash;
}

uint64_t finding_identity(const Names *names, const Finding *finding) {
    uint64_t hash = hash_text(FNV_OFFSET_BASIS, check_name(finding->check));
    hash = hash_text(hash, names_text(names, subject_of(finding)));
    hash = hash_text(hash, names_text(names, finding->node));
    hash = hash_text(hash, names_text(names, finding->gpu));
    return hash_text(hash, time_readable(finding->start).text);
}

uint64_t key_of_twin(uint64_t identity, size_t number) {
    uint64_t hash = identity + number * TWIN_STRIDE;
    return (hash ^ hash >> KEY_BITS) & (((uint64_t)1 << KEY_BITS) - 1);
}

static int compare_names(const Names *names, Name a, Name b) {
    return a == b ? 0 : strverscmp(names_text(names, a), names_text(names, b));
}

int findings_compare(const Names *names, const Finding *a, const Finding *b) {
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    if (a->check != b->check)
        return COMPARE(a->check, b->check);
    if (subject_of(a) != subject_of(b))
        return compare_names(names, subject_of(a), subject_of(b));
    if (a->node != b->node)
        return compare_names(names, a->node, b->node);
    if (a->gpu != b->gpu)
        return compare_names(names, a->gpu, b->gpu);
    return strcmp(a->message, b->message);
}

static int compare_for_sort(const void *a, const void *b, void *names) {
    return findings_compare(names, a, b);
}

typedef struct Hashing {
    const Names *names;
    Finding *findings;
    size_t count;
} Hashing;

/* It leaves each finding's identity in the place of its key. */
static void hash_batch(void *context, size_t worker, size_t batch) {
    const Hashing *hashing = context;
    size_t first = batch * FINDINGS_A_BATCH, end = MIN(first + FINDINGS_A_BATCH, hashing->count);
    for (size_t i = first; i < end; i++)
        hashing->findings[i].key = finding_identity(hashing->names, &hashing->findings[i]);
}

void findings_sort_and_key(Names *names, Finding *findings, size_t count) {
    sort_by_time(findings, count,
                 &(TimeOrder){sizeof(Finding), offsetof(Finding, start), compare_for_sort, names});
    size_t batches = count / FINDINGS_A_BATCH + 1;
    task_for_each(batches, MIN(batches, (size_t)thread_count()), hash_batch,
                  &(Hashing){names, findings, count});
    Map twins_so_far = {0};
    Time hour = 0;
    for (size_t i = 0; i < count; i++) {
        Finding *finding = &findings[i];
        /* Twins have the same second, so those of earlier hours can be forgotten. */
        if (finding->start > 0 && finding->start / HOUR != hour) {
            hour = finding->start / HOUR;
            map_free(&twins_so_far);
        }
        uint32_t *twins = map_slot(&twins_so_far, finding->key);
        finding->key = key_of_twin(finding->key, (*twins)++);
    }
    map_free(&twins_so_far);
}
