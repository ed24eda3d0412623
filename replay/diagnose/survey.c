#include "replay/diagnose/panel.h"

/* A decision from its first preemption, or else its start, to the end of the start's instant. */
typedef struct Question {
    Name job;
    Time time;
    bool answered;
    Answer answers[VARIANT_COUNT];
    VEC(Party) victims;
    VEC(uint32_t) vacated; /* the GPUs that the victims held under their own leases */
    Run *run;              /* once it has started */
    size_t known_gpus;     /* one that the logs first show at this start was no candidate */
    bool overcommits;
} Question;

typedef struct Surveyor {
    Panel panel;
    Survey *survey;
    Duration grace;
    VEC(Question) open;
    NameTable question_of_job; /* index + 1 */
    VEC(Name) started;         /* in this instant */
    VEC(Time) preempted_at;    /* by GPU, for logs that do not name the preemptor */
} Surveyor;

static Question *question_of(const Surveyor *surveyor, Name job) {
    uint32_t slot = name_table_get(&surveyor->question_of_job, job);
    return slot ? &surveyor->open.items[slot - 1] : NULL;
}

static Question *open_question(Surveyor *surveyor, Name id, Time time) {
    Question *question = vec_add(&surveyor->open);
    name_table_set(&surveyor->question_of_job, id, (uint32_t)surveyor->open.count);
    Cluster *cluster = surveyor->panel.cluster;
    const Job *job = cluster_job(cluster, id);
    *question = (Question){id, time, job && job->request->gpus != UNKNOWN_COUNT};
    question->known_gpus = cluster->gpus.count;
    cluster->now = time;
    if (question->answered)
        panel_ask(&surveyor->panel, job, question->answers);
    return question;
}

static void question_free(Question *question) {
    vec_free(&question->victims);
    vec_free(&question->vacated);
}

static void drop_question(Surveyor *surveyor, Question *question) {
    Name job = question->job;
    question_free(question);
    *question = surveyor->open.items[--surveyor->open.count];
    name_table_set(&surveyor->question_of_job, question->job,
                   (uint32_t)(question - surveyor->open.items) + 1);
    name_table_set(&surveyor->question_of_job, job, 0);
}

/* Whether the scheduler can be taken to have known that the run was still there. */
static bool is_on_the_books(const Cluster *cluster, const NodeAllocation *allocation) {
    const Run *run = allocation->run;
    const Event *health = cluster->nodes.items[allocation->node].health;
    for (const Hold *hold = run->holds; hold; hold = hold->next_in_run)
        if (hold->own_lease && (hold->lease_lost_at != NO_TIME ||
                                (!hold->shares && cluster->gpus.items[hold->gpu].holder_count > 1)))
            return false;
    return !run->stopping && !run->suspended &&
           !(cluster->restart && cluster->restart->time > run->start.time) &&
           !(health && health->time > run->start.time);
}

static bool fits_only_alone(const Cluster *cluster, const NodeAllocation *newcomer) {
    const Node *node = &cluster->nodes.items[newcomer->node];
    if (!newcomer->mem_mb || newcomer->mem_mb > node->mem_mb || node->mem_taken_mb <= node->mem_mb)
        return false;
    int64_t known = 0;
    for (const NodeAllocation *allocation = node->allocations; allocation;
         allocation = allocation->next_on_node)
        known += is_on_the_books(cluster, allocation) ? allocation->mem_mb : 0;
    return known > node->mem_mb;
}

static void weigh_choice(Trial *trial, const Answer *recorded, const Answer *answers) {
    const DefectSet blind = DEFECT_BIT(DEFECT_IGNORE_PREFERENCE),
                    unranked = DEFECT_BIT(DEFECT_UNRANKED_PREEMPTION);
    for (int variant = 0; variant < VARIANT_COUNT; variant++) {
        trial->instead[variant] = answers[variant].place;
        trial->reproduced |= (uint16_t)((answers[variant].places == recorded->places) << variant);
    }
    if (answers[0].place && recorded->tier > answers[0].tier)
        trial->shows |= blind;
    else if (answers[variant_of(blind)].tier > recorded->tier)
        trial->refutes |= blind;
    if (recorded->victims && answers[variant_of(unranked)].victims != recorded->victims)
        trial->refutes |= unranked;
    else if (recorded->victims && answers[0].victims != recorded->victims)
        trial->shows |= unranked;
}

/* For now, which lease defect it would be; run_ending learns whether a lease ever came. */
static void weigh_lease(const Surveyor *surveyor, Trial *trial, const Question *question) {
    const Cluster *cluster = surveyor->panel.cluster;
    const Run *run = question->run;
    bool kept = false;
    VEC_EACH (gpu, &question->vacated) { /* the job need not take the GPUs that its victims leave */
        const Lease *lease = &cluster->gpus.items[*gpu].lease;
        kept = kept || (lease->present && lease->job_stopped_at != NO_TIME);
    }
    for (const Hold *hold = run->holds; hold; hold = hold->next_in_run) {
        const Lease *lease = &cluster->gpus.items[hold->gpu].lease;
        trial->preempted =
            trial->preempted || (hold->gpu < surveyor->preempted_at.count &&
                                 surveyor->preempted_at.items[hold->gpu] == run->start.time);
        kept = kept || (hold->foreign_lease && lease->present && lease->job == hold->foreign_lease);
    }
    if (!trial->preempted || !run->holds || run->holds->own_lease)
        return;
    if (!kept && question->victims.count && !question->vacated.count)
        trial->shows |= LEASE_DEFECTS; /* with no lease to leave behind, the two look alike */
    else
        trial->shows |= DEFECT_BIT(kept ? DEFECT_LEASE_NOT_UPDATED : DEFECT_LEASE_NOT_WRITTEN);
}

static void close_question(Surveyor *surveyor, Question *question) {
    Survey *survey = surveyor->survey;
    const Run *run = question->run;
    Answer recorded = panel_answer_of(&surveyor->panel, run);
    Trial *trial = vec_add(&survey->trials);
    *trial = (Trial){run->start.time,
                     run->start.ref,
                     {run->job->id, run->number},
                     recorded.place,
                     .comparable = question->answered,
                     .preempted = question->victims.count};
    uint32_t slot = (uint32_t)survey->trials.count;
    *map_slot(&survey->trial_of_run, map_key(run->job->id, run->number)) = slot;
    VEC_EACH (victim, &question->victims) {
        recorded.victims += digest_of(victim->job);
        *map_slot(&survey->trial_of_victim, map_key(victim->job, victim->run)) = slot;
    }
    for (const NodeAllocation *allocation = run->allocations; allocation;
         allocation = allocation->next_in_run)
        trial->comparable = trial->comparable && !allocation->unnamed_max;
    for (const Hold *hold = run->holds; hold; hold = hold->next_in_run)
        trial->comparable = trial->comparable && hold->gpu < question->known_gpus;
    if (question->overcommits)
        trial->shows |= DEFECT_BIT(DEFECT_MEMORY_NOT_RESERVED);
    if (trial->comparable)
        weigh_choice(trial, &recorded, question->answers);
    weigh_lease(surveyor, trial, question);
    survey->foreign = survey->foreign || (run->gpus && run->start.flags & EVENT_LEASED);
    drop_question(surveyor, question);
}

static void close_started(Surveyor *surveyor) {
    VEC_EACH (job, &surveyor->started) {
        Question *question = question_of(surveyor, *job);
        if (question && question->run)
            close_question(surveyor, question);
    }
    surveyor->started.count = 0;
}

static void run_ending(void *context, Run *run, const Event *event) {
    Surveyor *surveyor = context;
    Survey *survey = surveyor->survey;
    const Question *question = question_of(surveyor, run->job->id);
    if (question && question->run == run)
        close_started(surveyor);
    uint32_t slot = map_get(&survey->trial_of_run, map_key(run->job->id, run->number));
    Trial *trial = slot ? &survey->trials.items[slot - 1] : NULL;
    if (!trial || !(trial->shows & LEASE_DEFECTS))
        return;
    const Cluster *cluster = surveyor->panel.cluster;
    bool leased = true;
    for (const Hold *hold = run->holds; hold; hold = hold->next_in_run)
        leased = leased && hold->leased_at != NO_TIME;
    trial->brief = cluster->now - run->start.time <= surveyor->grace;
    if (leased || !cluster->has_leases)
        trial->shows &= ~LEASE_DEFECTS;
    if (leased)
        trial->refutes |= LEASE_DEFECTS;
}

static void before_preemption(Surveyor *surveyor, const Event *event) {
    const Cluster *cluster = surveyor->panel.cluster;
    const Run *run = cluster_run(cluster, event->job, event->run);
    if (!run || run->preemptor)
        return;
    vec_extend(&surveyor->preempted_at, cluster->gpus.count);
    for (const Hold *hold = run->holds; hold && !event->by; hold = hold->next_in_run)
        surveyor->preempted_at.items[hold->gpu] = event->time;
    if (!event->by)
        return;
    Question *question = question_of(surveyor, event->by);
    if (question && event->time - question->time > surveyor->grace) {
        drop_question(surveyor, question); /* that attempt came to nothing */
        question = NULL;
    }
    if (!question)
        question = open_question(surveyor, event->by, event->time);
    vec_push(&question->victims, (Party){event->job, run->number});
    for (const Hold *hold = run->holds; hold; hold = hold->next_in_run)
        if (hold_is_leased(cluster, hold))
            vec_push(&question->vacated, hold->gpu);
}

static void take_assign(Surveyor *surveyor, const Event *event) {
    const Cluster *cluster = surveyor->panel.cluster;
    const Run *run = cluster_run(cluster, event->job, event->run);
    bool begins = !run || (run->stopping && !event->run);
    Question *question = question_of(surveyor, event->job);
    if (begins && question && question->run)
        close_started(surveyor);
    if (begins && !question_of(surveyor, event->job))
        open_question(surveyor, event->job, event->time);
    panel_apply(&surveyor->panel, event);
    question = question_of(surveyor, event->job);
    if (begins) {
        question->run = cluster->assigned;
        vec_push(&surveyor->started, event->job);
    }
    for (const NodeAllocation *allocation = cluster->new_allocations; question && allocation;
         allocation = allocation->next_in_run)
        question->overcommits = question->overcommits || fits_only_alone(cluster, allocation);
}

void survey_take(Survey *survey, const History *history, const Policy *policy) {
    *survey = (Survey){0};
    Surveyor surveyor = {.survey = survey, .grace = policy->grace};
    panel_init(&surveyor.panel, history->names, policy);
    Cluster *cluster = surveyor.panel.cluster;
    cluster->observer = (ClusterObserver){run_ending, NULL, &surveyor};
    VEC_EACH (event, &history->events) {
        if (event->time != cluster->now)
            close_started(&surveyor);
        if (event_is_preemption(event))
            before_preemption(&surveyor, event);
        if (event->kind == EVENT_ASSIGN)
            take_assign(&surveyor, event);
        else
            panel_apply(&surveyor.panel, event);
    }
    close_started(&surveyor);
    for (Run *run = cluster->live_runs; run; run = run->next_live)
        run_ending(&surveyor, run, NULL);
    VEC_EACH (question, &surveyor.open)
        question_free(question);
    panel_free(&surveyor.panel);
    vec_free(&surveyor.open);
    vec_free(&surveyor.question_of_job);
    vec_free(&surveyor.started);
    vec_free(&surveyor.preempted_at);
}

const Trial *survey_find(const Survey *survey, const Map *index, Party party) {
    uint32_t slot = map_get(index, map_key(party.job, party.run));
    return slot ? &survey->trials.items[slot - 1] : NULL;
}

void survey_free(Survey *survey) {
    vec_free(&survey->trials);
    map_free(&survey->trial_of_run);
    map_free(&survey->trial_of_victim);
}
