#include "case/advisories.h"

#include "core/base/map.h"

enum { OF_NODE, OF_JOB, OF_USER, ROLE_COUNT };

typedef struct Grouping {
    Advisories advisories;
    Map index_of_kind; /* plus 1 */
    Map listed;        /* by advisory and role, and name */
} Grouping;

static void list_once(Grouping *grouping, uint32_t list, NameSet *set, Name name) {
    uint32_t *is_listed = map_slot(&grouping->listed, map_key(list, name));
    if (name && !*is_listed)
        vec_push(set, name);
    *is_listed = true;
}

/* Each Xid's own text names one code and one GPU, so it cannot speak for the group. */
static const char *message_of(const Names *names, const Alarm *alarm) {
    if (slice_is(names_slice(names, alarm->kind), "xid-error"))
        return "The NVIDIA driver reported errors. Xid 13, 31 and 43 usually come from the job's "
               "own code; after 48, 74, 79, 94 or 95, drain the node and test the GPU.";
    return names_text(names, alarm->text ? alarm->text : alarm->kind);
}

static void add_alarm(Grouping *grouping, const Names *names, const Alarm *alarm) {
    uint32_t *slot = map_slot(&grouping->index_of_kind, alarm->kind);
    if (!*slot) {
        const char *message = message_of(names, alarm);
        vec_push(&grouping->advisories,
                 (Advisory){alarm->kind, message, .start = NO_TIME, .end = NO_TIME});
        *slot = (uint32_t)grouping->advisories.count;
    }
    Advisory *advisory = &grouping->advisories.items[*slot - 1];
    uint32_t lists = *slot * ROLE_COUNT;
    advisory->count++;
    if (advisory->start == NO_TIME)
        advisory->start = alarm->time;
    advisory->end = MAX(advisory->end, alarm->time);
    if (alarm->ref.source && advisory->evidence_count < MOST_ADVISORY_EVIDENCE)
        advisory->evidence[advisory->evidence_count++] = alarm->ref;
    list_once(grouping, lists + OF_NODE, &advisory->nodes, alarm->node);
    for (size_t i = 0; i < alarm->party_count; i++) {
        list_once(grouping, lists + OF_JOB, &advisory->jobs, alarm->parties[i].job);
        list_once(grouping, lists + OF_USER, &advisory->users, alarm->parties[i].user);
    }
}

static int compare_advisories(const void *left, const void *right) {
    const Advisory *a = left, *b = right;
    int order = COMPARE(a->start == NO_TIME, b->start == NO_TIME);
    order = order ? order : COMPARE(b->count, a->count);
    return order ? order : strcmp(a->message, b->message);
}

Advisories advisories_of(const Names *names, const CheckResult *checked) {
    Grouping grouping = {0};
    VEC_EACH (alarm, &checked->alarms)
        add_alarm(&grouping, names, alarm);
    map_free(&grouping.index_of_kind);
    map_free(&grouping.listed);
    vec_sort(&grouping.advisories, compare_advisories);
    return grouping.advisories;
}

void advisories_free(Advisories *advisories) {
    VEC_EACH (advisory, advisories) {
        vec_free(&advisory->nodes);
        vec_free(&advisory->jobs);
        vec_free(&advisory->users);
    }
    vec_free(advisories);
}
