/* This finds which job a record means, and collects the facts of its runs. Jobs with one id form a
 * list from the newest to the oldest. */
#include "parsers/htcondor/condor.h"

/* Looking further among jobs with one id would make a hostile log quadratic. */
enum { MOST_JOBS_AN_ID = 64 };

void job_note_submission(CondorJob *job, Stamp at, Ref ref, bool is_local) {
    if (!is_dated(at) || (is_dated(job->submitted) && (is_local || !job->submit_is_local)))
        return;
    job->submitted = at;
    job->submit_ref = ref;
    job->submit_is_local = is_local;
}

Name condor_job_id(Condor *condor, int64_t cluster, int64_t proc) {
    enum { MOST_RECENT_IDS = 2048 };
    /* The table grows with the jobs, since a pool may have thousands of logs of one job each. */
    vec_extend(&condor->recent_ids, MIN(condor->jobs.count + 1, MOST_RECENT_IDS));
    uint32_t hash = (uint32_t)cluster * 31 + (uint32_t)proc;
    RecentId *recent = &condor->recent_ids.items[hash % (uint32_t)condor->recent_ids.count];
    if (recent->id && recent->cluster == cluster && recent->proc == proc)
        return recent->id;
    condor->text.count = 0;
    text_add_int(&condor->text, cluster);
    text_add_char(&condor->text, '.');
    text_add_int(&condor->text, proc);
    *recent = (RecentId){cluster, proc, names_add(condor->names, text_slice(&condor->text))};
    return recent->id;
}

/* Two times agree if they differ only by a time zone. */
static bool times_agree(Time a, Time b) {
    return a != NO_TIME && b != NO_TIME &&
           (llabs(written_face(a) - written_face(b)) + 2 * SECOND) % QUARTER_HOUR <= 4 * SECOND;
}

static bool could_be(const CondorJob *job, JobOrigin origin) {
    const JobOrigin *like = &job->origins[origin.logged], *unlike = &job->origins[!origin.logged];
    if (like->schedd && origin.schedd && like->schedd != origin.schedd)
        return false;
    if (like->time != NO_TIME && origin.time != NO_TIME && !like->loose && !origin.loose)
        return times_agree(like->time, origin.time);
    /* A schedd's name need not be its host's, which is all that an event gives. */
    return like->schedd || !unlike->schedd || !origin.schedd || unlike->schedd == origin.schedd ||
           times_agree(unlike->time, origin.time);
}

static uint32_t add_job(Condor *condor, Name id) {
    vec_push(&condor->jobs, (CondorJob){.id = id,
                                        .name = id,
                                        .origins = {{.time = NO_TIME}, {.time = NO_TIME}},
                                        .same_id = name_table_get(&condor->job_of_id, id),
                                        .asked_gpus = UNKNOWN_COUNT,
                                        .submitted = NO_STAMP,
                                        .end = NO_STAMP});
    name_table_set(&condor->job_of_id, id, (uint32_t)condor->jobs.count);
    return (uint32_t)condor->jobs.count;
}

uint32_t condor_job_of_origin(Condor *condor, Name id, JobOrigin origin) {
    uint32_t entry = name_table_get(&condor->job_of_id, id);
    for (int tried = 1; entry && !could_be(&condor->jobs.items[entry - 1], origin); tried++)
        entry = tried < MOST_JOBS_AN_ID ? condor->jobs.items[entry - 1].same_id : 0;
    entry = entry ? entry : add_job(condor, id);
    JobOrigin *known = &condor->jobs.items[entry - 1].origins[origin.logged];
    if (known->time == NO_TIME || (known->loose && origin.time != NO_TIME))
        *known = (JobOrigin){known->schedd, origin.time, origin.logged, origin.loose};
    known->logged = origin.logged;
    known->is_known = true;
    known->schedd = known->schedd ? known->schedd : origin.schedd;
    return entry - 1;
}

static Time origin_time(const CondorJob *job) {
    return job->origins[job->origins[0].time == NO_TIME].time;
}

uint32_t condor_job_at(Condor *condor, Name id, uint32_t source, Time time) {
    uint32_t entry = name_table_get(&condor->job_of_id, id), best = entry;
    int64_t best_score = INT64_MIN;
    for (int tried = 0; entry && tried < MOST_JOBS_AN_ID; tried++) {
        const CondorJob *job = &condor->jobs.items[entry - 1];
        assert(job->id == id && job->same_id < entry);
        int64_t score = origin_time(job) > time ? -1 : MAX(origin_time(job), 0);
        score += job->source == source && score >= 0 ? LATEST_TIME : 0;
        best = score > best_score ? entry : best;
        best_score = MAX(best_score, score);
        entry = job->same_id;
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

FileExtent *condor_extent(Condor *condor, uint32_t source) {
    uint32_t *entry = map_slot(&condor->extent_of_source, source);
    if (!*entry) {
        vec_push(&condor->extents, (FileExtent){source});
        *entry = (uint32_t)condor->extents.count;
    }
    return &condor->extents.items[*entry - 1];
}

FileExtent *condor_extend_file(Condor *condor, Ref ref, Time time) {
    FileExtent *extent = condor_extent(condor, ref.source);
    if (!written_marks(time)) {
        extent->last_record = MAX(extent->last_record, time);
    } else if (time >= extent->last_written) {
        extent->last_written = time;
        extent->last_written_ref = ref;
    }
    return extent;
}

void extent_count_record(FileExtent *extent, Ref ref, bool is_used) {
    if (is_used)
        extent->has_facts = true;
    else if (!extent->first_skipped.source)
        extent->first_skipped = ref;
}

RunFacts run_facts_of(uint32_t job, SourceKind source_kind) {
    return (RunFacts){.job = job,
                      .gpu_count = UNKNOWN_COUNT,
                      .asked_gpus = UNKNOWN_COUNT,
                      .start = NO_STAMP,
                      .end = NO_STAMP,
                      .activated = NO_TIME,
                      .seen = NO_TIME,
                      .exit = {UNKNOWN_COUNT, UNKNOWN_COUNT, NO_TIME},
                      .source_kind = (uint8_t)source_kind,
                      .end_source_kind = (uint8_t)source_kind,
                      .gpus_source_kind = (uint8_t)source_kind,
                      .source_kinds = (uint8_t)SOURCE_BIT(source_kind)};
}

Name condor_gpu_list(Condor *condor, Slice ids) {
    condor->text.count = 0;
    for (Slice id; slice_take_field(&ids, ',', &id);)
        if (slice_trim(id).length)
            text_add_item(&condor->text, slice_trim(id));
    return names_add(condor->names, text_slice(&condor->text));
}

void run_set_gpus(Condor *condor, RunFacts *facts, Slice ids, Ref ref) {
    Name list = condor_gpu_list(condor, ids);
    if (!list)
        return;
    facts->gpus = list;
    facts->gpu_count = (int32_t)slice_count_byte(names_slice(condor->names, list), ',') + 1;
    facts->gpus_ref = ref;
}

void run_read_assigned_gpus(Condor *condor, RunFacts *facts, const Record *record) {
    run_set_gpus(condor, facts, record_string(record, "AssignedGPUs"),
                 record_ref(record, "AssignedGPUs"));
}

/* A start spells a GPU as the name of an attribute, so only plain ids can be compared. */
bool run_ends_on_other_gpus(Names *names, const RunFacts *run, const RunFacts *ending) {
    if (!run->gpus || !ending->gpus || run->gpus == ending->gpus)
        return false;
    NameList began_on = names_list(names, run->gpus);
    Name ended_on = names_list(names, ending->gpus).items[0];
    Slice id = names_slice(names, ended_on);
    bool is_comparable = !slice_contains(id, "/") && !slice_contains(id, "_") &&
                         id.length == names_slice(names, began_on.items[0]).length;
    return is_comparable && !names_list_has(names, run->gpus, ended_on);
}

void run_read_exit_time(RunFacts *facts, const Record *record) {
    Slice when;
    int64_t seconds;
    if (slice_cut(record_text(record, "ToE"), "When = ", NULL, &when) &&
        slice_take_int(&when, &seconds))
        time_from_epoch(seconds, &facts->exit.exited_at);
}

static bool continues(const RunFacts *earlier, const RunFacts *poll) {
    return earlier->source_kind == poll->source_kind && earlier->activated == poll->activated &&
           earlier->start_ref.source == poll->start_ref.source &&
           earlier->place.host == poll->place.host && earlier->seen <= poll->seen;
}

void condor_add_run(Condor *condor, const RunFacts *facts) {
    CondorJob *job = &condor->jobs.items[facts->job];
    RunFacts *open = job->open ? &condor->run_facts.items[job->open - 1] : NULL;
    condor->source_kinds |= facts->source_kinds;
    assert(!open || open->job == facts->job);
    if (is_poll(facts->source_kind) && open && continues(open, facts)) {
        *open = *facts;
        return;
    }
    vec_push(&condor->run_facts, *facts);
    job->open = (uint32_t)condor->run_facts.count;
}
