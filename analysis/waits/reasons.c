/* These tables hold the words that suit any scheduler. */
#include "analysis/waits/reasons.h"

static const Phrase REMEDIES[REASON_COUNT] = {
    [REASON_GPUS_BUSY] = {"gpus-busy", "only more GPUs, or smaller or shorter jobs, would help"},
    [REASON_CPUS] = {"cpus", "cap the CPUs that a job may take for each GPU"},
    [REASON_MEMORY] = {"memory", "cap the host memory that a job may take for each GPU"},
    [REASON_EXCLUSIVE] = {"exclusive", "keep whole nodes for the jobs that use all their GPUs"},
    [REASON_FRAGMENTATION] = {"fragmentation", "pack small jobs onto as few nodes as possible"},
    [REASON_NOT_PREEMPTED] = {"not-preempted", "change the setting that spares the lower jobs"},
    [REASON_BACKFILL] = {"backfill", "ask for time limits close to what the jobs need"},
    [REASON_RESERVATION] = {"reservation", "shrink the reservation, or end it once it is unused"},
    [REASON_DRAINED_NODE] = {"drained-node", "mend the node, and return it to service"},
    [REASON_PARTITION_DOWN] = {"partition-down", "bring the partition up, or move its jobs"},
    [REASON_LEAKED_GPU] = {"leaked-gpu", "clear the scheduler's record of the GPU; see `check`"},
    [REASON_UNEXPLAINED] = {"unexplained", "if these spans are short, schedule more often"},
    [REASON_UNKNOWN] = {"unknown", "collect what the messages ask for"},
    [REASON_QOS_LIMIT] = {"qos-limit", "raise the limit, or allow preemptible jobs beyond it"},
    [REASON_ASSOCIATION_LIMIT] = {"association-limit", "raise the user's or the account's limit"},
    [REASON_ARRAY_LIMIT] = {"array-limit", "let the array run more tasks at once"},
    [REASON_QUOTA] = {"quota", "raise the quota, or ask for less"},
    [REASON_DEPENDENCY] = {"dependency", "nothing: the job was told to wait for another"},
    [REASON_HOLD] = {"hold", "release the job, or cancel it"},
    [REASON_BEGIN_TIME] = {"begin-time", "nothing: the job was told to start later"},
    [REASON_NO_SUCH_GPU] = {"no-such-gpu", "change the request, or cancel the job"},
};

static const Phrase DEFAULT_PHRASES[PHRASE_COUNT] = {
    [PHRASE_COLLECT] = {"collect", "the list of nodes and GPUs, each job's request, and the "
                                   "scheduler's own reasons"},
    [PHRASE_CLASS] = {"class", "class"},
    [PHRASE_PREEMPT_LIST] = {"preempt-list", "may_preempt list"},
    [PHRASE_EXEMPT_TIME] = {"exempt-time", "exempt time"},
    [PHRASE_UNPREEMPTABLE] = {"unpreemptable", "it is marked as not to be preempted"},
    [PHRASE_OTHER_RANK] = {"other-rank", "a ranking that the scheduler does not preempt by"},
    [PHRASE_RANKS] = {"ranks", "the priorities of the classes"},
};

const char *reason_name(WaitReason reason) {
    return REMEDIES[reason].key;
}

WaitReason reason_named(Slice name) {
    WaitReason reason = 0;
    while (reason < REASON_COUNT && !slice_is(name, REMEDIES[reason].key))
        reason++;
    return reason;
}

static const char *own_or_default(const History *history, const Phrase *phrase) {
    const char *own = history_phrase(history, phrase->key);
    return own ? own : phrase->text;
}

const char *reason_remedy(const History *history, WaitReason reason) {
    return own_or_default(history, &REMEDIES[reason]);
}

const char *phrase_text(const History *history, PhraseKey key) {
    return own_or_default(history, &DEFAULT_PHRASES[key]);
}
