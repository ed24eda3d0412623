/* Says who can keep a finding from happening again, and how. The developers of a home-grown
 * scheduler can mend the rule that it broke. Those who run Slurm or the like can only change its
 * settings and their own habits, or report the fault. It cannot see which they have tried. */
#include "analysis/incident/incident.h"

#include "parsers/parser.h"

#include <ctype.h>

#define CLASHES (CHECK_BIT(CHECK_DOUBLE_ALLOCATION) | CHECK_BIT(CHECK_GPU_OVERCOMMIT))
#define VICTIMS (CHECK_BIT(CHECK_NEEDLESS_PREEMPTION) | CHECK_BIT(CHECK_WRONG_VICTIM))
#define PREEMPTIONS (VICTIMS | CHECK_BIT(CHECK_PRIORITY_INVERSION))

typedef struct Remedy {
    const char *scheduler; /* NULL for any */
    CheckSet checks;
    const char *cause; /* NULL for any */
    const char *action;
} Remedy;

/* The first row that fits is taken. */
static const Remedy REMEDIES[] = {
    {"Slurm", CLASHES, "controller-restart",
     "keep gpu in GresTypes whenever slurmctld starts. If it has started without, drain the nodes "
     "until the jobs that were running have ended"},
    {"Slurm", ALL_CHECKS, "node-resumed-while-exiting",
     "drain a node that is stuck in COMPLETING. Do not set it DOWN and resume it until its "
     "processes are gone"},
    {"Slurm", ALL_CHECKS, "job-survived-node-down",
     "before you resume a node that was DOWN, make sure that no job's processes are left on it"},
    {"Slurm", ALL_CHECKS, "still-exiting",
     "find in slurmctld's log what returned the node to service while the job was exiting, and "
     "drain such a node until it is empty"},
    {"Slurm", ALL_CHECKS, "job-lost",
     "after a cold start or a restore of old state, keep the nodes drained until they have "
     "registered"},
    {"Slurm", ALL_CHECKS, "exit-not-seen",
     "look on the node for processes that are left, and set ProctrackType=proctrack/cgroup so that "
     "none escapes its job"},
    {"Slurm", ALL_CHECKS, "split-brain",
     "stop a stalled primary slurmctld before the backup takes over"},
    {"Slurm", CLASHES, "two-node-names",
     "give each node name of that host its own File= in gres.conf, and set ConstrainDevices=yes"},
    {"Slurm", ALL_CHECKS, "two-node-names",
     "share the host's memory out between the RealMemory of its node names"},
    {"Slurm", ALL_CHECKS, "devices-not-confined",
     "set TaskPlugin=task/cgroup, and ConstrainDevices=yes in cgroup.conf"},
    {"Slurm", ALL_CHECKS, "memory-not-reserved",
     "make sure that SelectTypeParameters has CR_Core_Memory or CR_CPU_Memory, so that Slurm adds "
     "up the requests on a node"},
    {"Slurm", ALL_CHECKS, "gres-not-freed",
     "restart slurmctld, which then counts the GPUs in use again"},
    {"Slurm", CHECK_BIT(CHECK_PREFERENCE_VIOLATION), NULL,
     "have users ask for a feature that matters with --constraint, since --prefer does not bind"},
    {"Slurm", PREEMPTIONS, NULL,
     "compare PreemptType, PreemptParameters and the partitions' PriorityTier or the QOS Preempt "
     "lists with the order that you intend. If they agree, report the evidence to SchedMD"},
    {"Slurm", CHECK_BIT(CHECK_LEDGER_MISMATCH), NULL,
     "end the stray processes. Set ProctrackType=proctrack/cgroup, TaskPlugin=task/cgroup and "
     "ConstrainDevices=yes, so that a job reaches only its own GPUs"},

    {"HTCondor", ALL_CHECKS, "two-startds", "give each startd of that host its own GPUs"},
    {"HTCondor", ALL_CHECKS, "may-be-shared",
     "take -repeat out of the GPU discovery, or stop offering that GPU to a backfill slot"},
    {"HTCondor", ALL_CHECKS, "claim-reuse",
     "set CLAIM_WORKLIFE = 0, so that the negotiator matches every job"},
    {"HTCondor", ALL_CHECKS, "best-fit-first",
     "set NEGOTIATOR_PRE_JOB_RANK = (RemoteOwner =?= UNDEFINED), so that a free slot comes first "
     "and then the job's Rank decides"},
    {"HTCondor", CHECK_BIT(CHECK_WRONG_VICTIM), NULL,
     "have PREEMPTION_RANK order the victims as you intend, as by the machine's CurrentRank of "
     "them"},
    {"HTCondor", PREEMPTIONS, NULL,
     "compare the machines' RANK, PREEMPTION_REQUIREMENTS and NEGOTIATOR_PRE_JOB_RANK with the "
     "order that you intend"},

    {"PBS", CLASHES, NULL,
     "take the node offline with pbsnodes -o until one of the jobs has left it, and compare what "
     "pbsnodes says of it with qstat -f. If the server has lost track of a job, report the "
     "evidence to its vendor"},
    {"LSF", CLASHES, NULL,
     "close the host with badmin hclose until one of the jobs has left it, and compare bhosts -gpu "
     "with bjobs -l. If LSF has lost track of a job, report the evidence to IBM"},

    {"Kubernetes", CLASHES | CHECK_BIT(CHECK_DOUBLE_BOOKING), NULL,
     "cordon the node until one of the pods has left it. Let one scheduler place the pods that use "
     "its GPUs, and do not force the deletion of a running pod"},
    {"Kubernetes", PREEMPTIONS, NULL,
     "compare the pods' PriorityClasses, disruption budgets and affinities with the order that you "
     "intend"},

    {NULL, CLASHES | CHECK_BIT(CHECK_DOUBLE_BOOKING), NULL,
     "drain the node until one of the jobs has left it, and compare the GPUs that are configured "
     "for it with nvidia-smi. If they agree, report the evidence to the scheduler's maintainers"},
    {NULL, CHECK_BIT(CHECK_MEMORY_OVERCOMMIT), NULL,
     "have the scheduler reserve the memory that jobs ask for, and make sure that the node's "
     "configured memory is right"},
    {NULL, CHECK_BIT(CHECK_LEAKED_LEASE), NULL,
     "once no process is left on the GPU, clear the scheduler's record of the job that had it"},
    {NULL, CHECK_BIT(CHECK_INELIGIBLE_PLACEMENT), NULL,
     "compare the GPUs, features and health that are configured for the node with what it has. If "
     "they agree, report the evidence to the scheduler's maintainers"},
    {NULL, CHECK_BIT(CHECK_LEDGER_MISMATCH), NULL,
     "end the stray processes, and confine each job to its own GPUs with cgroups"},
    {NULL, CHECK_BIT(CHECK_USAGE_MISSING) | CHECK_BIT(CHECK_USAGE_WRONG), NULL,
     "do not bill or judge these jobs by their figures, and poll the GPUs more often than the "
     "shortest job lasts"},
    {NULL, ALL_CHECKS, NULL,
     "compare the scheduler's settings with what you intend. If they agree, report the evidence to "
     "its maintainers"},
};

static const char *scheduler_of_format(const char *name) {
    for (const Parser *const *parser = PARSERS; name && *parser; parser++)
        for (const Format *const *format = (*parser)->formats; *format; format++)
            if (strcmp((*format)->name, name) == 0)
                return (*parser)->scheduler;
    return NULL;
}

/* A finding may cite only a tool's output, such as nvidia-smi's, so the other sources count too. */
static const char *scheduler_of(const History *history, const Finding *finding) {
    const char *scheduler = NULL;
    for (size_t i = 0; i < finding->evidence_count && !scheduler; i++)
        scheduler =
            scheduler_of_format(history->sources.items[finding->evidence[i].source - 1].format);
    for (size_t i = 0; i < history->sources.count && !scheduler; i++)
        scheduler = scheduler_of_format(history->sources.items[i].format);
    return scheduler;
}

/* A parser that knows the remedy for a cause ends its note with "; to avoid it, REMEDY". */
static bool take_noted_remedy(const Finding *finding, Slice *action) {
    if (!finding->explanation ||
        !slice_cut(slice_of(finding->explanation), "; to avoid it, ", NULL, action))
        return false;
    slice_cut(*action, "; ", action, NULL);
    return true;
}

static bool fits(const Remedy *remedy, const char *scheduler, CheckId check, const char *cause) {
    if (remedy->scheduler && strcmp(remedy->scheduler, scheduler) != 0)
        return false;
    if (remedy->cause && strcmp(remedy->cause, cause) != 0)
        return false;
    return remedy->checks & CHECK_BIT(check);
}

Fix incident_fix(const Incident *incident, const Finding *finding) {
    Fix fix = {scheduler_of(incident->history, finding)};
    if (take_noted_remedy(finding, &fix.action))
        return fix;
    if (!fix.scheduler) {
        fix.action = slice_of(CHECK_INFO[finding->check].remedy);
        return fix;
    }
    const Remedy *remedy = REMEDIES;
    while (
        !fits(remedy, fix.scheduler, finding->check, names_text(incident->names, finding->cause)))
        remedy++;
    fix.action = slice_of(remedy->action);
    return fix;
}

void fix_describe_owner(Text *text, const Fix *fix) {
    if (fix->scheduler)
        text_printf(text, "the %s administrator", fix->scheduler);
    else
        text_add_string(text, "the scheduler's developers");
}

void fix_describe_action(Text *text, const Fix *fix, bool proven) {
    if (!proven)
        text_add_string(text, "If it is confirmed: ");
    size_t first = text->count;
    text_add(text, fix->action);
    if (fix->action.length)
        text->items[first] = (char)toupper((uint8_t)text->items[first]);
    if (!slice_ends(fix->action, "."))
        text_add_char(text, '.');
}
