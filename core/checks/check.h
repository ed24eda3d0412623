/* A check is a set of hooks, which report faults through the checker's draft. Each file
 * check_NAME.c defines one Check, which checker.c lists. Its CheckIds have their rows in
 * core/model/check_info.c.
 *
 * To file a finding is to add it to the result. To announce one is to show it to an observer, who
 * follows findings as they open, change and close. A simple check only files. */
#pragma once

#include "core/base/text.h"
#include "core/checks/checker.h"
#include "core/model/fit.h"

typedef struct Announcer Announcer;
typedef struct Clashes Clashes;
typedef struct Notes Notes;

/* Every hook may be NULL. `state` is `state_size` zeroed bytes. */
typedef struct Check {
    CheckSet reports; /* These are the CheckIds that it can file. */
    size_t state_size;
    uint32_t before_kinds, after_kinds; /* These KIND_BITs choose the events for the two hooks. */
    void (*before)(void *state, Checker *checker, const Event *event);
    void (*after)(void *state, Checker *checker, const Event *event);
    /* The time that was given to checker_remind has passed; the next event is not yet applied. */
    void (*remind)(void *state, Checker *checker, Time next);
    /* `event` is NULL when the history ends with the run, lease or booking still there. If it is a
     * gap, the true end is unknown. */
    void (*run_ending)(void *state, Checker *checker, Run *run, const Event *event);
    void (*part_leaving)(void *state, Checker *checker, const RunPart *part, const Event *event);
    void (*lease_changing)(void *state, Checker *checker, const Gpu *gpu, const Event *event);
    void (*booking_ending)(void *state, Checker *checker, const Event *booking, const Event *event);
    /* With an observer, after each event and each advance: announces what is not yet filed. */
    void (*announce)(void *state, Checker *checker);
    /* It files what is left, states the coverage, and frees what the state points to. */
    void (*finish)(void *state, Checker *checker);
} Check;

/* An id names a fault from when its finding is first announced until it is filed or withdrawn. */
typedef uint64_t FaultId;
#define NO_FAULT ((FaultId)0)

/* `number` tells the check's present faults apart: an index or an address will do. */
static inline FaultId fault_id(CheckId check, uint64_t number) {
    return (number + 1) * CHECK_COUNT + check;
}

typedef enum FaultStage { FAULT_LASTS, FAULT_OVER, FAULT_FILED } FaultStage;

/* A draft is a finding that is being put together. There is one at a time: finding_begin, fill in,
 * finding_file. */
typedef struct Draft {
    Finding finding;
    FaultId fault; /* NO_FAULT for a finding that is filed as soon as it is known */
    Text message, explanation;
    VEC(Party) parties;
    VEC(Ref) evidence;
} Draft;

/* impact.c keeps this, to say whom each finding hit and how hard. */
typedef struct ImpactRecord {
    NameTable user_of_job;
    Map gpu_seconds_of_run; /* plus 1, by job and run; only for the runs that a finding may spoil */
    bool has_misplaced_runs; /* An entry of 1 may be waiting for its run to end. */
} ImpactRecord;

enum { MOST_CHECKS = 16 };

struct Checker {
    Names *names;
    CheckOptions options;
    Cluster *cluster;
    Fit fit;
    bool damaged; /* a line was malformed or a file cut short; known only once the history ends */
    CheckResult result;
    Draft draft;
    const char *why_no_runs[CHECK_COUNT];
    bool most_gpu_time_is_named; /* A clean verdict needs this. */
    uint64_t gaps;               /* after the first job */
    Time event_time;             /* of the latest event, from before it is applied */
    Time watermark;              /* A fault that has not ended has lasted until then. */
    Time remind_after;
    void *states[MOST_CHECKS]; /* NULL for a check that is left out */
    Text gpu_label;
    Map cause_of_literal;
    ImpactRecord impact;
    Clashes *clashes;     /* NULL until there is one */
    Notes *notes;         /* likewise */
    Announcer *announcer; /* NULL without an observer */
};

/* It drafts a proven finding that has no place and no end, until the caller says otherwise. */
Draft *finding_begin(Checker *checker, CheckId check, Time start);
void finding_party(Draft *draft, Name job, uint32_t run);
void finding_cite(Draft *draft, Ref ref);
/* It cites the event's lines; if the event is in doubt, so is the finding. */
void finding_rest_on(Draft *draft, const Event *event);
/* It makes it suspected, and adds the reason to its explanation. */
void finding_doubt(Draft *draft, const char *reason);
/* It needs the GPU to have stayed as it was at `since`, which a lost line can put in doubt. */
void finding_rest_on_gpu(Draft *draft, const Gpu *gpu, Time since);
void finding_at_gpu(Checker *checker, uint32_t index);
/* It places the finding at the GPU, or at the node if `gpu` is NO_INDEX. */
void finding_at(Checker *checker, uint32_t node, uint32_t gpu);
void finding_cause(Checker *checker, const char *literal);
/* It gives the cause, which is a literal too, and the sentence that explains it. */
PRINTF_LIKE(3) void finding_explain(Checker *checker, const char *cause, const char *format, ...);
/* It returns the finding as drafted so far. It points into the draft. */
Finding draft_finding(Draft *draft);

/* It puts the draft into the result, and announces it as over. */
void finding_file(Checker *checker);
/* It shows the draft to the observer, if there is one. Only filing puts it into the result. */
void finding_announce(Checker *checker, FaultStage stage);
/* The fault, if it was announced, has turned out to be none. A key is opened only once, so it is
 * not withdrawn before `twins_until`, the last time at which a twin (keys.h) could still need it.
 */
void finding_withdraw(Checker *checker, FaultId fault, Time twins_until);

/* It lowers a check's coverage. The first reason given for the lowest status is kept. */
PRINTF_LIKE(4)
void checker_limit(Checker *checker, CheckId check, CoverageStatus status, const char *format, ...);
/* The check counts as not run if `known` is 0, and as partial if `unknown` is above 0; `lack`
 * follows "N of M ". */
void checker_limit_by_count(Checker *checker, CheckId check, uint64_t known, uint64_t unknown,
                            const char *lack);

/* Of the runs that a check is about, it could judge some and not the others. */
typedef struct RunTally {
    uint64_t judged, unjudged;
} RunTally;

static inline void tally_run(RunTally *tally, bool is_judged) {
    *(is_judged ? &tally->judged : &tally->unjudged) += 1;
}

/* Every check gives its tally as it finishes. `lack` is as above, or NULL if the check limits its
 * coverage itself. `none` says why there was no such run. */
void checker_cover(Checker *checker, CheckId check, RunTally tally, const char *lack,
                   const char *none);
/* It asks for the `remind` hooks to be called before the first event later than `time`. */
void checker_remind(Checker *checker, Time time);

static inline const char *checker_text(const Checker *checker, Name name) {
    return names_text(checker->names, name);
}

/* It returns "gpu01 GPU 0", or "gpu-3" where the node is unknown; the text lasts until the next
 * call. */
const char *checker_gpu_label(Checker *checker, uint32_t index);
/* It does the same, but gives "a GPU of gpu01" if `gpu` is NO_INDEX. */
const char *checker_place_label(Checker *checker, uint32_t node, uint32_t gpu);

/* It says whether the event is stamped exactly, by a scheduler whose own lease table is in the log.
 * Only then does the order of lines show what the scheduler knew. */
static inline bool event_is_exact(const Event *event) {
    return !event->early && !event->late && !(event->flags & (EVENT_LEASED | EVENT_OTHER_CLOCK));
}

/* It applies notes and coverage events, orders the findings, and gives keys and the verdict. */
void checker_conclude(Checker *checker, bool has_cut_file);
