/* This file counts the GPU time that stood idle while jobs waited. At each instant the idle GPUs
 * are dealt out among the groups, first to those that would have run in an empty cluster. On a node
 * with several types of GPU, it can count too few. */
#include "analysis/waits/tracker.h"

static IdleTime *row_for(IdleTimes *rows, Map *row_of_name, Name name) {
    uint32_t *slot = map_slot(row_of_name, name);
    if (!*slot) {
        vec_add(rows)->name = name;
        *slot = (uint32_t)rows->count;
    }
    return &rows->items[*slot - 1];
}

static void add_hours(IdleTime *row, WaitReason reason, double hours) {
    row->hours += hours;
    row->hours_by_reason[reason] += hours;
}

void idle_count(Tracker *tracker) {
    IdleLedger *ledger = &tracker->idle;
    Waits *result = &tracker->result;
    Duration passed = tracker->cluster->now - ledger->since;
    ledger->since = tracker->cluster->now;
    for (size_t i = 0; passed && i < ledger->charges.count; i++) {
        const Charge *charge = &ledger->charges.items[i];
        double hours = charge->gpus * (double)passed / HOUR;
        Name node = tracker->cluster->nodes.items[charge->node].name;
        Name user = charge->group->key.request.user;
        add_hours(&result->idle, charge->reason, hours);
        add_hours(row_for(&result->idle_by_node, &ledger->row_of_node, node), charge->reason,
                  hours);
        add_hours(row_for(&result->idle_by_user, &ledger->row_of_user, user), charge->reason,
                  hours);
    }
    ledger->charges.count = 0;
}

/* It returns the part of the group that is to be listed. */
static double share_wanted(const Tracker *tracker, const Group *group) {
    const WaitOptions *options = tracker->options;
    if (!selection_has_user(&options->selection, group->key.request.user))
        return 0;
    if (!options->job)
        return 1;
    const Waiter *waiter = tracker_waiter(tracker, options->job);
    return waiter && waiter->group == group ? 1.0 / group->count : 0;
}

static void charge_group(Tracker *tracker, const Group *group) {
    IdleLedger *ledger = &tracker->idle;
    const Shape *shape = group->shape;
    WaitReason reason = group->latest->reason;
    /* While a new reason is too young to count, it still says where the GPUs are. */
    PlaceStanding standing = standing_of_reason(group->reason);
    bitset_copy(&ledger->candidates, standing == PLACE_FITS ? &shape->with_idle_in_reach
                                                            : &shape->of_standing[standing]);
    bitset_subtract(&ledger->candidates, &ledger->spent);
    int64_t wanted = (int64_t)group->count * group->key.request.gpus;
    double share = share_wanted(tracker, group);
    BITSET_EACH (place, &ledger->candidates) {
        int32_t *charged = &ledger->charged.items[place];
        int32_t idle = shape->views.items[place].idle;
        int32_t gpus = (int32_t)MIN(MAX(idle - *charged, 0), wanted);
        if (gpus && share > 0)
            vec_push(&ledger->charges,
                     (Charge){group, reason, tracker->places.all.items[place].node, share * gpus});
        *charged += gpus;
        bitset_put(&ledger->used, place, true);
        bitset_put(&ledger->spent, place, *charged >= idle);
        wanted -= gpus;
        if (!wanted)
            return;
    }
}

static void charge_groups(Tracker *tracker, WaitReason first, WaitReason end) {
    VEC_EACH (entry, &tracker->queue) {
        const Group *group = *entry;
        if (group->reason >= first && group->reason < end && group->shape &&
            group->by_state != REASON_UNKNOWN && shape_idle_gpus(group->shape, group->reason))
            charge_group(tracker, group);
    }
}

void idle_charge(Tracker *tracker) {
    IdleLedger *ledger = &tracker->idle;
    vec_extend(&ledger->charged, tracker->places.all.count);
    charge_groups(tracker, 0, REASON_QOS_LIMIT);
    charge_groups(tracker, REASON_QOS_LIMIT, REASON_COUNT);
    BITSET_EACH (place, &ledger->used)
        ledger->charged.items[place] = 0;
    ledger->used.count = ledger->spent.count = 0;
}

static int compare_rows(const void *left, const void *right, void *names) {
    const IdleTime *a = left, *b = right;
    if (a->hours != b->hours)
        return COMPARE(b->hours, a->hours);
    return strverscmp(names_text(names, a->name), names_text(names, b->name));
}

static void rank_rows(IdleTimes *rows, Names *names) {
    if (rows->count)
        qsort_r(rows->items, rows->count, sizeof(IdleTime), compare_rows, names);
}

void idle_finish(Tracker *tracker) {
    IdleLedger *ledger = &tracker->idle;
    rank_rows(&tracker->result.idle_by_node, tracker->cluster->names);
    rank_rows(&tracker->result.idle_by_user, tracker->cluster->names);
    vec_free(&ledger->charges);
    vec_free(&ledger->charged);
    vec_free(&ledger->used);
    vec_free(&ledger->spent);
    vec_free(&ledger->candidates);
    map_free(&ledger->row_of_node);
    map_free(&ledger->row_of_user);
}

WaitReason idle_main_reason(const IdleTime *idle) {
    WaitReason longest = 0;
    for (WaitReason reason = 1; reason < REASON_COUNT; reason++)
        if (idle->hours_by_reason[reason] > idle->hours_by_reason[longest])
            longest = reason;
    return longest;
}
