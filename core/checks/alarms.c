/* This file finds who was on an alarm's node when it was raised. */
#include "core/checks/alarms.h"

#include "core/checks/impact.h"

enum { MOST_BYSTANDERS = 64 };

static const NodeAllocation *allocations_on(const Cluster *cluster, Name node) {
    uint32_t index = node ? cluster_node(cluster, node) : NO_INDEX;
    return index == NO_INDEX ? NULL : cluster->nodes.items[index].allocations;
}

static void add_parties(Checker *checker, const Event *note, Alarm *alarm) {
    Party parties[1 + MOST_BYSTANDERS];
    uint32_t count = 0;
    if (note->job)
        parties[count++] = (Party){note->job, note->run, impact_user(checker, note->job)};
    LIST_EACH (allocation, allocations_on(checker->cluster, alarm->node), next_on_node) {
        const Run *run = allocation->run;
        if (run->job->id != note->job && count < COUNT_OF(parties))
            parties[count++] = (Party){run->job->id, run->number, run->request->user};
    }
    alarm->party_count = count;
    alarm->parties = arena_copy(&checker->result.arena, parties, count * sizeof *parties);
}

static void add_alarm(Checker *checker, const Event *event) {
    const Detail *detail = event_detail(event);
    Alarm alarm = {detail->advisory, detail->text, detail->node, NO_TIME, event->ref};
    if (event->kind == EVENT_NOTE) {
        alarm.time = event->time;
        add_parties(checker, event, &alarm);
    }
    vec_push(&checker->result.alarms, alarm);
}

bool alarms_see(Checker *checker, const Event *event) {
    const Detail *detail = event_detail(event);
    Occasions *occasions = &checker->result.occasions;
    if (event->kind == EVENT_RESTART) {
        occasions->restarts += !detail->node && checker->cluster->live_runs;
    } else if (event->kind == EVENT_HEALTH) {
        bool is_node_outage = !(event->flags & EVENT_HEALTHY) && !event->gpu;
        occasions->outages += is_node_outage && allocations_on(checker->cluster, detail->node);
    } else if (detail->advisory) {
        add_alarm(checker, event);
        return !detail->check;
    }
    return false;
}
