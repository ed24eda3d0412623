/* Which job a record means, and the accounts of its runs. */
#include "parsers/htcondor/condor.h"

/* Looking further among jobs with one id would make a hostile log quadratic. */
enum { MOST_TWINS = 64 };

void job_note_submission(CondorJob *job, Stamp at, Ref ref, bool is_local) {
    if (!is_dated(at) || (is_dated(job->submitted) && (is_local || !job->submit_is_local)))
        return;
    job->submitted = at;
    job->submit_ref = ref;
    job->submit_is_local = is_local;
}

Name condor_job_id(Condor *condor, int64_t cluster, int64_t proc) {
    condor->text.count = 0;
    text_add_int(&condor->text, cluster);
    text_add_char(&condor->text, '.');
    text_add_int(&condor->text, proc);
    return names_add(condor->names, text_slice(&condor->text));
}

/* Equal but for a time zone. */
static bool times_agree(Time a, Time b) {
    return a != NO_TIME && b != NO_TIME &&
           (llabs(written_face(a) - written_face(b)) + 2 * SECOND) % QUARTER_HOUR <= 4 * SECOND;
}

static bool could_be(const CondorJob *job, Birth birth) {
    const Birth *like = &job->births[birth.logged], *unlike = &job->births[!birth.logged];
    if (like->schedd && birth.schedd && like->schedd != birth.schedd)
        return false;
    if (like->time != NO_TIME && birth.time != NO_TIME && !like->loose && !birth.loose)
        return times_agree(like->time, birth.time);
    /* A schedd's name need not be its host's, which is all that an event gives. */
    return like->schedd || !unlike->schedd || !birth.schedd || unlike->schedd == birth.schedd ||
           times_agree(unlike->time, birth.time);
}

static uint32_t add_job(Condor *condor, Name id) {
    vec_push(&condor->jobs, (CondorJob){.id = id,
                                        .name = id,
                                        .births = {{.time = NO_TIME}, {.time = NO_TIME}},
                                        .twin = name_table_get(&condor->job_of_id, id),
                                        .asked_gpus = UNKNOWN_COUNT,
                                        .submitted = NO_STAMP,
                                        .end = NO_STAMP});
    name_table_set(&condor->job_of_id, id, (uint32_t)condor->jobs.count);
    return (uint32_t)condor->jobs.count;
}

uint32_t condor_job_born(Condor *condor, Name id, Birth birth) {
    uint32_t entry = name_table_get(&condor->job_of_id, id);
    for (int tried = 1; entry && !could_be(&condor->jobs.items[entry - 1], birth); tried++)
        entry = tried < MOST_TWINS ? condor->jobs.items[entry - 1].twin : 0;
    entry = entry ? entry : add_job(condor, id);
    Birth *known = &condor->jobs.items[entry - 1].births[birth.logged];
    if (known->time == NO_TIME || (known->loose && birth.time != NO_TIME))
        *known = (Birth){known->schedd, birth.time, birth.logged, birth.loose};
    known->logged = birth.logged;
    known->is_known = true;
    known->schedd = known->schedd ? known->schedd : birth.schedd;
    return entry - 1;
}

static Time born_at(const CondorJob *job) {
    return job->births[job->births[0].time == NO_TIME].time;
}

uint32_t condor_job_at(Condor *condor, Name id, uint32_t source, Time time) {
    uint32_t entry = name_table_get(&condor->job_of_id, id), best = entry;
    int64_t best_score = INT64_MIN;
    for (int tried = 0; entry && tried < MOST_TWINS; tried++) {
        const CondorJob *job = &condor->jobs.items[entry - 1];
        assert(job->id == id && job->twin < entry);
        int64_t score = born_at(job) > time ? -1 : MAX(born_at(job), 0);
        score += job->source == source && score >= 0 ? LATEST_TIME : 0;
        best = score > best_score ? entry : best;
        best_score = MAX(best_score, score);
        entry = job->twin;
    }
    return (best ? best : add_job(condor, id)) - 1;
}

Name condor_schedd(Condor *condor, Slice name) {
    slice_cut(name, "#", &name, NULL);
    slice_cut_last(name, '@', NULL, &name);
    slice_cut(name, ".", &name, NULL);
    return names_add(condor->names, name);
}

Name condor_user(Condor *condor, Slice name) {
    slice_cut(name, "@", &name, NULL);
    return names_add(condor->names, name);
}

Reach *condor_reach(Condor *condor, uint32_t source) {
    uint32_t *entry = map_slot(&condor->reach_of_source, source);
    if (!*entry) {
        vec_push(&condor->reaches, (Reach){source});
        *entry = (uint32_t)condor->reaches.count;
    }
    return &condor->reaches.items[*entry - 1];
}

void condor_note_reach(Condor *condor, Ref ref, Time time) {
    Reach *reach = condor_reach(condor, ref.source);
    if (!written_marks(time)) {
        reach->last_record = MAX(reach->last_record, time);
    } else if (time >= reach->last_written) {
        reach->last_written = time;
        reach->last_written_ref = ref;
    }
}

Account account_of(uint32_t job, Witness witness) {
    return (Account){.job = job,
                     .gpu_count = UNKNOWN_COUNT,
                     .asked_gpus = UNKNOWN_COUNT,
                     .start = NO_STAMP,
                     .end = NO_STAMP,
                     .activated = NO_TIME,
                     .seen = NO_TIME,
                     .witness = (uint8_t)witness,
                     .end_witness = (uint8_t)witness,
                     .gpus_witness = (uint8_t)witness,
                     .witnesses = (uint8_t)WITNESS_BIT(witness)};
}

Name condor_gpu_list(Condor *condor, Slice ids) {
    condor->text.count = 0;
    for (Slice id; slice_take_field(&ids, ',', &id);)
        if (slice_trim(id).length)
            text_add_item(&condor->text, slice_trim(id));
    return names_add(condor->names, text_slice(&condor->text));
}

void account_set_gpus(Condor *condor, Account *account, Slice ids, Ref ref) {
    Name list = condor_gpu_list(condor, ids);
    if (!list)
        return;
    account->gpus = list;
    account->gpu_count = (int32_t)slice_count_byte(names_slice(condor->names, list), ',') + 1;
    account->gpus_ref = ref;
}

void account_read_assigned_gpus(Condor *condor, Account *account, const Record *record) {
    account_set_gpus(condor, account, record_string(record, "AssignedGPUs"),
                     record_ref(record, "AssignedGPUs"));
}

static bool continues(const Account *earlier, const Account *poll) {
    return earlier->witness == poll->witness && earlier->activated == poll->activated &&
           earlier->start_ref.source == poll->start_ref.source &&
           earlier->place.host == poll->place.host && earlier->seen <= poll->seen;
}

void condor_add_account(Condor *condor, const Account *account) {
    CondorJob *job = &condor->jobs.items[account->job];
    Account *open = job->open ? &condor->accounts.items[job->open - 1] : NULL;
    condor->witnesses |= account->witnesses;
    assert(!open || open->job == account->job);
    if (is_poll(account->witness) && open && continues(open, account)) {
        *open = *account;
        return;
    }
    vec_push(&condor->accounts, *account);
    job->open = (uint32_t)condor->accounts.count;
}
