/* Dates the facts about the queue, and chains those of each job in time order. */
#include "parsers/slurm/queue.h"
#include "parsers/slurm/snapshots.h"

static void extend_record(JobRecord *record, const QueueFact *fact) {
    Stamp last = {fact->last.time, 0, UNKNOWN_SLACK};
    if (fact->kind == QUEUE_RUNNING && !record->nodes) {
        record->nodes = fact->nodes;
        record->start = (Stamp){fact->at.time - fact->ran_s * SECOND, SECOND, SECOND};
        record->submit.time = MIN(record->submit.time, record->start.time);
    }
    record->end = fact->is_gone ? last : NO_STAMP;
    if (fact->is_gone)
        record->phase = PHASE_LOST;
    else
        record->phase = record->nodes ? PHASE_RUNNING : PHASE_PENDING;
}

void slurm_records_from_squeue(Site *site) {
    if (site->records.count || site->job_facts.count)
        return;
    NameTable record_of_job = {0};
    VEC_EACH (fact, &site->queue_facts) {
        if (!fact->requested || fact->kind == QUEUE_RANKED ||
            (fact->kind == QUEUE_RUNNING && !slurm_nodes(site, fact->nodes).count))
            continue;
        if (!name_table_get(&record_of_job, fact->job)) {
            JobRecord record = record_blank(FROM_ACCOUNTING, fact->at.ref);
            record.job = fact->job;
            record.epoch = true;
            record.submit = (Stamp){fact->at.time, UNKNOWN_SLACK};
            record.requested = site->requests.items[fact->requested - 1];
            vec_push(&site->records, record);
            name_table_set(&record_of_job, fact->job, (uint32_t)site->records.count);
        }
        extend_record(&site->records.items[name_table_get(&record_of_job, fact->job) - 1], fact);
    }
    vec_free(&record_of_job);
}

static int compare_facts(const void *left, const void *right) {
    const QueueFact *a = left, *b = right;
    int order = COMPARE(a->at.time, b->at.time);
    return order ? order : compare_refs(a->at.ref, b->at.ref);
}

/* Without these, a GPU that looks idle may have been drained, reserved or held by an unseen job. */
static bool shows_availability(const Site *site) {
    VEC_EACH (log, &site->logs)
        if (log->of_controller)
            return true;
    return site->lists_reservations && (site->lists_outages || site->node_polls.count > 1);
}

void slurm_queue_prepare(Work *work) {
    Site *site = work->site;
    VEC_EACH (fact, &site->queue_facts) {
        Name raw = name_table_get(&site->raw_id_of, fact->job);
        fact->job = raw ? raw : fact->job;
        if (fact->first_snapshot) {
            fact->at.time = slurm_snapshot_time(site, fact->first_snapshot - 1);
            fact->last.time = slurm_snapshot_time(site, fact->last_snapshot - 1);
        }
    }
    vec_sort(&site->queue_facts, compare_facts);
    for (uint32_t entry = (uint32_t)site->queue_facts.count; entry > 0; entry--) {
        QueueFact *fact = &site->queue_facts.items[entry - 1];
        fact->next = name_table_get(&work->first_queue_fact, fact->job);
        name_table_set(&work->first_queue_fact, fact->job, entry);
    }
    work->shows_availability = shows_availability(site);
    work->first_wait = FOREVER;
}
