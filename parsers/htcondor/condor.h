/* These are the facts that HTCondor's files state. The readers gather them, and pool.h turns them
 * into events. Memory grows with jobs, runs and samples. An index that may be absent counts from
 * 1. */
#pragma once

#include "parsers/htcondor/record.h"
#include "parsers/parser.h"

#include <assert.h>

/* These are the kinds of file that record a run, from the least trusted to the most. */
typedef enum SourceKind {
    FROM_NO_SOURCE,
    FROM_START_LOG,
    FROM_QUEUE,
    FROM_SLOT_AD,
    FROM_HISTORY,
    FROM_STARTD_HISTORY,
    FROM_EPOCH,
    FROM_EVENT_LOG,
} SourceKind;

#define SOURCE_BIT(source_kind) (1U << (source_kind))

#define QUARTER_HOUR (15 * MINUTE)
/* By default a startd updates the collector, and the GPU monitor reports, this often. */
#define UPDATE_INTERVAL (5 * MINUTE)
#define MONITOR_PERIOD (10 * SECOND)

/* Two records of one moment on one clock may differ this much. */
#define ONE_MOMENT (2 * SECOND)

/* This bounds the work on a list of GPUs, which a broken file could make endless. */
enum { MOST_GPUS_A_HOST = 1024 };

/* slot1_2@short@ep01 is slot "slot1_2" of startd "short@ep01" on host "ep01". */
typedef struct Place {
    Name host, startd, slot;
    Name socket;       /* This separates two startds where slots are not named. */
    bool host_is_bare; /* Only the host's address is known. */
} Place;

/* These are the ways in which a run ends. Where sources differ, the later one in this list wins. */
typedef enum Outcome {
    RUN_OPEN,
    RUN_OVER,
    RUN_EXITED,
    RUN_EVICTED,
    RUN_PREEMPTED,
    RUN_RETRIED,
    RUN_VACATED,
    RUN_HELD,
    RUN_REMOVED,
    RUN_LOST, /* The access point lost touch with the run. */
} Outcome;

/* A figure may be in no source, recorded as undefined, given to two decimals, or given whole. */
typedef enum Presence { UNSEEN, ABSENT, ROUNDED, EXACT } Presence;

/* These are GPUsAverageUsage and GPUsMemoryUsage, as the job's side has them when a run is over. */
typedef struct UsageFigure {
    double value;
    float memory_mb;
    uint8_t presence, memory_presence;
    bool interim;      /* It is from the queue, while the run goes on. */
    bool has_own_line; /* It is from an event in JSON or XML, which still parses without it. */
    Ref ref;
} UsageFigure;

typedef enum Reuse { REUSE_UNKNOWN, CLAIM_FRESH, CLAIM_REUSED } Reuse;

/* The access point may write a run's end long after it. These say when it really was. */
typedef struct ExitTimes {
    int32_t executed_s; /* Its processes ran for this long; or UNKNOWN_COUNT. */
    int32_t busy_s;     /* Its slot was busy for this long, moving files too; or UNKNOWN_COUNT. */
    Time exited_at;     /* The execute host saw it exit then; or NO_TIME. */
} ExitTimes;

/* This is what one file says of one run, or all files once they are merged. Begin with
 * run_facts_of. */
typedef struct RunFacts {
    uint32_t job;       /* This indexes Condor.jobs. */
    uint32_t number;    /* A job's runs count from 1, and 0 is unknown. */
    uint32_t start_log; /* This is the StartLog that records the run, or 0. */
    Place place;
    Name gpus; /* These are ids, and a shared one may repeat. */
    int32_t gpu_count, asked_gpus, cpus, mem_mb;
    Name ad; /* This is in Condor.texts. */
    Stamp start, end;
    Time activated; /* The slot was busy from then, moving the job's files. */
    Time seen;      /* The run was still going then. */
    Time lost_at;   /* The access point noticed then that it had lost touch; 0 is never. */
    Time poll;      /* This is the stamp of the last poll that shows the run, or 0. */
    ExitTimes exit;
    Ref start_ref, seen_ref, gpus_ref, end_ref, ad_ref;
    UsageFigure figure;
    uint8_t source_kind, end_source_kind, gpus_source_kind, outcome, reuse;
    uint8_t source_kinds; /* This is a set of SOURCE_BITs. */
    bool given_up;   /* The access point gave it up at `end`, which the join turns into bounds. */
    bool local_time; /* The start rests on an assumed zone. */
    bool
        end_is_order; /* Only a hold or removal shows its end, and it may have been gone by then. */
} RunFacts;

/* This is a record's evidence of which job an id means, since ids repeat from schedd to schedd. */
typedef struct JobOrigin {
    Name schedd;
    Time time;   /* This may be NO_TIME. */
    bool logged; /* It is from a submit event, and not from an ad. */
    bool loose;  /* The time is only near the submission. */
    bool is_known;
} JobOrigin;

typedef struct CondorJob {
    Name id;   /* This is cluster.proc. */
    Name name; /* This is the id, made unique. */
    Name user, title, status;
    JobOrigin origins[2]; /* The first is from ads, and the second from a submit event. */
    uint32_t same_id;     /* This links to the previous job with this id, counting from 1. */
    uint32_t source;      /* This file has the job's latest submit event. */
    uint32_t open;        /* The current file may add to these run facts, counting from 1. */
    Name ad;
    int32_t asked_gpus, starts;
    Duration wall_time; /* This covers all runs, and 0 is unknown. */
    Stamp submitted, end;
    Ref submit_ref, end_ref, ad_ref;
    bool submit_is_local, end_is_logged, has_own_ad;
    bool was_skipped;              /* Its output was up to date, so it completed without running. */
    bool is_doubted;               /* A flaw puts its runs in doubt. */
    bool ran_unseen;               /* It may have held GPUs in a run whose start no file shows. */
    uint32_t first_run, run_count; /* These index Pool.attempts. */
} CondorJob;

typedef enum StateChangeKind {
    CHANGE_SUBMITTED, /* Only a submission in local time is kept, to learn the zone. */
    CHANGE_HELD,
    CHANGE_RELEASED,
    CHANGE_SUSPENDED,
    CHANGE_RESUMED,
    CHANGE_DISCONNECTED,
    CHANGE_RECONNECTED,
} StateChangeKind;

typedef struct StateChange {
    uint32_t job;
    StateChangeKind kind;
    Stamp at;
    Ref ref;
} StateChange;

/* These are the ways in which the records fail to add up. */
typedef enum FlawKind {
    FLAW_UNKNOWN_EVENT, /* An event of a type that is not known here names a live job. */
    FLAW_OTHER_GPUS,    /* A run ends on other GPUs than it began on. */
    FLAW_NO_START,      /* A job ran, and no file shows its start. */
    FLAW_GUESSED_POLL,  /* Only a poll's stamp, whose zone is assumed, shows how long it ran. */
    FLAW_NOTHING_READ,  /* A file has records, and none is about a job or a slot. */
    FLAW_KIND_COUNT
} FlawKind;

typedef struct Flaw {
    FlawKind kind;
    uint32_t job; /* FLAW_NOTHING_READ has none. */
    Time time;
    Ref ref;
} Flaw;

typedef enum SampleKind { SAMPLE_MEMORY_KB, SAMPLE_JOB_USAGE, SAMPLE_SLOT_USAGE } SampleKind;

/* This is a value that was seen while a job ran. */
typedef struct Sample {
    uint32_t job;
    SampleKind kind;
    Time time;
    double value;        /* This is NAN if the slot had none. */
    double busy_seconds; /* The slot's GPUs were busy this long since the startd began; or NAN. */
    Time reported;       /* The monitor last reported then; or NO_TIME. */
    Ref ref;
    Time counted_since; /* Until the join, `busy_seconds` is an average since then. */
} Sample;

typedef struct Device {
    Name host, id, key, type;
    Name properties; /* This is an ad, in Condor.texts. */
    int32_t mem_mb;
    int32_t parts; /* The option -divide cuts it into this many, or 0. */
    int32_t shares;
    Time since;
    Ref ref;
} Device;

typedef struct Startd {
    Name name, host;
    int32_t cpus, mem_mb;
    bool repeats;   /* It gave one job the same GPU twice. */
    bool backfills; /* A backfill slot has the same GPUs as the others, on purpose. */
    Time since, until;
    Time sized_since;  /* It had that much memory from this start on; or UNDATED. */
    Time listed_since; /* Its list of GPUs is known from this start on. */
    Time last_ad;      /* Its slots were last listed then; 0 is never. */
    Name collectors;   /* This lists the short names of its pool's collectors. */
    Ref ref, inventory_ref, collectors_ref;
    /* These are in local time; the join adds them to `since` and `until`. */
    Time first_poll, last_poll;
    Ref first_poll_ref, last_poll_ref;
} Startd;

/* A startd lists one GPU this many times. */
typedef struct GpuOffer {
    Name startd, id;
    uint32_t copies;
} GpuOffer;

/* This is a partitionable or static slot, which jobs are matched with. */
typedef struct Machine {
    Place place;
    Name ad;          /* This is in Condor.texts. */
    Name rank, start; /* These are in Condor.texts too. */
    Name gpus;
    int32_t cpus, mem_mb;
    double disk_kb;
    bool whole;   /* The ad is not a projection. */
    bool changed; /* Its RANK or START differs from poll to poll. */
    bool partitionable, has_consumption_policy;
    Ref ref;
} Machine;

typedef enum DaemonEventKind {
    SCHEDD_STARTED,
    STARTD_STARTED,
    STARTD_STOPPED,
    SLOT_WITHHELD, /* The slot is drained or with its owner, or has GPUs offline. */
    SLOT_CLAIMED,  /* A schedd keeps the slot and its GPUs, with no job on it. */
    MONITOR_STARTED,
    MONITOR_RESTARTED,
    MONITOR_EXITED,
    CLAIM_REFUSED,
    PREEMPTING_BY_RANK,
    PREEMPTING_BY_USER,
} DaemonEventKind;

/* This is something that happened to a startd or schedd. */
typedef struct DaemonEvent {
    DaemonEventKind kind;
    uint32_t start_log; /* This StartLog gives the host and startd, once they are known. */
    Place place;
    Stamp at;
    Ref ref;
} DaemonEvent;

/* This is what one StartLog says of its startd, which it never names. */
typedef struct StartLog {
    Place place;
    Name local_name;
    Name gpus;
    int32_t offered; /* This count exceeds the list where GPUs are shared. */
    Ref inventory_ref, first_ref, last_ref, listed_ref;
    Time first, last;
    Time listed; /* It first gave its GPUs then. */
    /* It has every run from a start of the startd until a line proves to be lost; 0 is never. */
    Time complete_from, line_lost_at;
    Ref complete_ref, line_lost_ref;
} StartLog;

/* The negotiator gave a busy slot to another job. */
typedef struct PreemptingMatch {
    Name job;
    Place place;
    Stamp at;
    double victim_rank, victim_user_priority, rank, user_priority; /* These may be NAN. */
    Ref ref;
} PreemptingMatch;

typedef struct UserPriority {
    Name user;
    Time time; /* This may be NO_TIME. */
    double value;
    Ref ref;
} UserPriority;

typedef enum Knob { PRE_JOB_RANK, PREEMPTION_RANK, PREEMPTION_REQUIREMENTS } Knob;

typedef struct Setting {
    Knob knob;
    Name value; /* This is in Condor.texts. */
    Time time;
    Ref ref;
} Setting;

/* This says how far in time a file goes, and what it has in that time. */
typedef struct FileExtent {
    uint32_t source;
    Time last_record, last_poll;
    Time last_written; /* This is in local time; the join adds it to `last_record`. */
    Ref last_written_ref;
    /* An event log has no event missing from its first until this one. */
    Moment first_event, last_sound_event;
    uint64_t malformed_at_first_event;
    bool is_global_log, continues_rotation;
    bool loses_lines;  /* It is damaged between two events, and not just cut at either end. */
    Time history_from; /* A history has the runs that ended from then on; 0 if it is none. */
    Name history_of;   /* This is the startd of a startd_history. */
    Ref first_skipped; /* This record is about neither a job nor a slot. */
    bool has_facts;
} FileExtent;

typedef struct RecentId {
    int64_t cluster, proc;
    Name id;
} RecentId;

typedef struct Condor {
    Series *series; /* This is NULL once the facts are joined. */
    Names *names;
    Names texts;    /* These are ads and expressions, which no event names. */
    Text text, ids; /* These are scratch space. */
    VEC(CondorJob) jobs;
    NameTable job_of_id;
    VEC(RecentId) recent_ids; /* These save spelling a job's id again for each of its events. */

    VEC(RunFacts) run_facts;
    VEC(StateChange) state_changes;
    VEC(Flaw) flaws;
    VEC(Sample) samples;
    VEC(Device) devices;
    VEC(Startd) startds;
    VEC(Machine) machines;
    Map device_of_place, machine_of_slot;
    Map copies;           /* This counts how often a startd offers a GPU, by map_key(startd, id). */
    VEC(GpuOffer) offers; /* These list what `copies` holds. */
    NameTable startd_of_name;
    VEC(DaemonEvent) daemon_events;
    VEC(StartLog) start_logs;
    struct DaemonLog *daemon_log; /* This is the one that was read last. */
    VEC(PreemptingMatch) matches;
    VEC(UserPriority) priorities;
    VEC(Setting) settings;
    VEC(FileExtent) extents;
    Map extent_of_source;
    unsigned source_kinds; /* This is a set of SOURCE_BITs. */
    /* One startd's ads name two pools, or else these are zero. */
    Name rival_pools[2];
    Ref rival_pool_refs[2];
    bool has_global_log, has_negotiator_log, has_monitor, has_parallel_jobs;
} Condor;

extern const Format FORMAT_CONDOR_EVENTS, FORMAT_CONDOR_JOB_ADS, FORMAT_CONDOR_SLOT_ADS,
    FORMAT_CONDOR_JSON, FORMAT_CONDOR_XML, FORMAT_CONDOR_DAEMON_LOG, FORMAT_CONDOR_USERPRIO;

/* This bounds the end of a run that the access point lost. A host that died is noticed late, and a
 * run that is only cut off goes on until it is given up. */
static inline Stamp lost_between(Time last_heard, Time noticed, Time given_up) {
    return (Stamp){noticed, slack_of(noticed - last_heard),
                   slack_of(given_up + REST_OF_SECOND - noticed)};
}

static inline Time run_last_seen(const RunFacts *facts) {
    return is_dated(facts->end) ? facts->end.time : facts->seen;
}

static inline Name place_startd(const Place *place) {
    return place->startd ? place->startd : place->host;
}

static inline bool is_poll(SourceKind source_kind) {
    return source_kind == FROM_QUEUE || source_kind == FROM_SLOT_AD;
}

static inline bool stamped_by_startd(SourceKind source_kind) {
    return source_kind == FROM_START_LOG || source_kind == FROM_SLOT_AD ||
           source_kind == FROM_STARTD_HISTORY;
}

/* This is Parser.join. */
void condor_join(void *all_facts, void *facts, const Import *import);

/* jobs.c */
/* The job keeps the first time that it is given, unless a later one needs no zone. */
void job_note_submission(CondorJob *job, Stamp at, Ref ref, bool is_local);
Name condor_job_id(Condor *condor, int64_t cluster, int64_t proc);
/* This gives the index of the job with that id and origin, and adds the job if it is new. */
uint32_t condor_job_of_origin(Condor *condor, Name id, JobOrigin origin);
/* This gives the index of the job that a line of `source` means by the id at that time. */
uint32_t condor_job_at(Condor *condor, Name id, uint32_t source, Time time);
/* The name may be a GlobalJobId, a slot name or a host name. */
Name condor_schedd(Condor *condor, Slice name);
/* This drops the user's domain. */
Name condor_user(Condor *condor, Slice name);
/* It is made when first asked for, which may move the others. */
FileExtent *condor_extent(Condor *condor, uint32_t source);
/* This notes that the line's file has records up to that time. */
FileExtent *condor_extend_file(Condor *condor, Ref ref, Time time);
/* This notes whether the record on that line was of any use. */
void extent_count_record(FileExtent *extent, Ref ref, bool is_used);
RunFacts run_facts_of(uint32_t job, SourceKind source_kind);
/* This gives a comma-separated list without its blanks and empty items. */
Name condor_gpu_list(Condor *condor, Slice ids);
/* An empty list changes nothing. */
void run_set_gpus(Condor *condor, RunFacts *facts, Slice ids, Ref ref);
void run_read_assigned_gpus(Condor *condor, RunFacts *facts, const Record *record);
bool run_ends_on_other_gpus(Names *names, const RunFacts *run, const RunFacts *ending);
/* This reads the time at which the execute host saw the job exit, from its ticket of execution. */
void run_read_exit_time(RunFacts *facts, const Record *record);
/* Successive polls of one run are folded into one. */
void condor_add_run(Condor *condor, const RunFacts *facts);

/* places.c */
void place_set_slot(Condor *condor, Place *place, Slice slot_name);
/* The address is <address?alias=HOST&sock=NAME>. A host from a slot's name is kept. */
void place_set_address(Condor *condor, Place *place, Slice address);
/* This gives slot1 for slot1_2. */
Name condor_parent_slot(Condor *condor, Name slot);
/* These are made when first asked for, which may move the others. */
Device *condor_device(Condor *condor, Name host, Name id);
Startd *condor_startd(Condor *condor, const Place *place);
Machine *condor_machine(Condor *condor, const Place *place);
/* The device must be known already. */
uint32_t condor_device_index(const Condor *condor, Name host, Name id);
void condor_note_offer(Condor *condor, Name startd, Name id, uint32_t copies);
/* The machine keeps its first RANK and START, and notes whether these differ from them. */
void machine_note_policy(Machine *machine, Name rank, Name start);
static inline bool machine_needs_ad(const Machine *machine, bool is_whole) {
    return !machine->ad || (!machine->whole && is_whole);
}
/* This reads a GPU's property ad, and returns its id or NO_NAME. */
Name condor_describe_device(Condor *condor, Name host, Slice text, Ref ref);

/* pools.c */
/* The text is a COLLECTOR_HOST setting. */
Name condor_collector_list(Condor *condor, Slice text);
bool collectors_differ(Names *names, Name a, Name b);
/* The startd keeps the first pool that it is seen in, and a second becomes the rival. */
void startd_note_pool(Condor *condor, Startd *startd, Name collectors, Ref ref);

/* Each of these takes one ad of its kind, and condor_take_record chooses among them. */
void condor_take_record(Condor *condor, const Record *record);
void condor_take_event_ad(Condor *condor, const Record *record);
void condor_take_job_ad(Condor *condor, const Record *record);
void condor_take_slot_ad(Condor *condor, const Record *record);
/* The record is a job ad, or an event that ends a run. */
UsageFigure condor_read_figure(const Record *record);

/* These attributes change as time passes, so they are not kept and evaluate as unknown. */
bool job_attribute_varies(Slice name);
bool slot_attribute_varies(Slice name);
