/* Gives every fact and record its job's raw id, and chains those of each job. */
#include "parsers/slurm/reconcile.h"

static Name raw_id(const Site *site, Name job) {
    Name raw = name_table_get(&site->raw_id_of, job);
    return raw ? raw : job;
}

static void chain(JobIndex *index, NameTable *first, uint32_t *next, Name job, size_t at) {
    if (!name_table_get(&index->first_fact, job) && !name_table_get(&index->first_record, job))
        vec_push(&index->jobs, job);
    next[at] = name_table_get(first, job);
    assert(!next[at] || next[at] > at + 1); /* A chain runs forwards, so it ends. */
    name_table_set(first, job, (uint32_t)at + 1);
}

static int compare_ids(const void *a, const void *b, void *names) {
    Slice left = names_slice(names, *(const Name *)a), right = names_slice(names, *(const Name *)b);
    int order = COMPARE(left.length, right.length);
    return order ? order : memcmp(left.data, right.data, left.length);
}

/* They were listed last first, and most often that is all that is wrong with their order. */
static void order_jobs(Work *work) {
    Name *jobs = work->index.jobs.items;
    size_t count = work->index.jobs.count, ordered = 1;
    for (size_t i = 0; i < count / 2; i++) {
        Name swapped = jobs[i];
        jobs[i] = jobs[count - 1 - i];
        jobs[count - 1 - i] = swapped;
    }
    while (ordered < count && compare_ids(&jobs[ordered - 1], &jobs[ordered], work->names) < 0)
        ordered++;
    if (ordered < count)
        qsort_r(jobs, count, sizeof(Name), compare_ids, work->names);
}

void slurm_index_jobs(Work *work) {
    Site *site = work->site;
    JobIndex *index = &work->index;
    index->next_fact = xcalloc(site->job_facts.count + 1, sizeof *index->next_fact);
    index->next_record = xcalloc(site->records.count + 1, sizeof *index->next_record);
    /* Backwards, so that each chain is in the order of reading. */
    for (size_t i = site->job_facts.count; i-- > 0;) {
        JobFact *fact = &site->job_facts.items[i];
        fact->job = raw_id(site, fact->job);
        if (fact->kind == FACT_STOP)
            fact->other = raw_id(site, fact->other);
        chain(index, &index->first_fact, index->next_fact, fact->job, i);
    }
    for (size_t i = site->records.count; i-- > 0;) {
        JobRecord *record = &site->records.items[i];
        record->job = raw_id(site, record->job);
        chain(index, &index->first_record, index->next_record, record->job, i);
    }
    order_jobs(work);
}

void slurm_index_free(JobIndex *index) {
    vec_free(&index->jobs);
    vec_free(&index->first_fact);
    vec_free(&index->first_record);
    free(index->next_fact);
    free(index->next_record);
}
