/* This table describes each check for every output. */
#include "core/model/check_info.h"

#include "core/base/text.h"

const CheckInfo CHECK_INFO[CHECK_COUNT] = {
    [CHECK_DOUBLE_ALLOCATION] = {.name = "double-allocation",
                                 .causes = "missing-lease stale-lease expired-lease lease-lost "
                                           "lease-ignored controller-restart too-many-shares",
                                 .headline = "a GPU was given to two jobs at once",
                                 .remedy =
                                     "Keep a GPU on record as taken until the job's processes are "
                                     "gone, across restarts, reconfiguration and preemption.",
                                 .is_clash = true,
                                 .about_start = true,
                                 .lasts = true},
    [CHECK_GPU_OVERCOMMIT] = {.name = "gpu-overcommit",
                              .headline = "a node ran jobs on more GPUs than it has",
                              .remedy = "Count the GPUs of every running job against its node, "
                                        "across restarts and reconfiguration.",
                              .is_clash = true,
                              .about_start = true,
                              .lasts = true},
    [CHECK_MEMORY_OVERCOMMIT] =
        {.name = "memory-overcommit",
         .causes = "memory-not-reserved request-too-large",
         .headline = "more memory was promised than there is",
         .remedy = "Reserve memory: compare the sum of the requests with what the node or GPU has.",
         .is_clash = true,
         .about_start = true,
         .about_memory = true,
         .lasts = true},
    [CHECK_MISSING_LEASE] =
        {.name = "missing-lease",
         .causes = "lease-not-written lease-not-updated lease-lost",
         .headline = "a job ran without a lease on its GPU",
         .remedy = "Make assigning a GPU and writing its lease one step, on every path.",
         .about_start = true,
         .about_lease = true,
         .lasts = true},
    [CHECK_EXPIRED_LEASE] = {.name = "expired-lease",
                             .causes = "not-renewed renewed-late",
                             .headline = "a job ran on after its lease expired",
                             .remedy = "Renew the lease while the job runs, and evict a job whose "
                                       "lease has lapsed before its GPU is used again.",
                             .about_lease = true,
                             .lasts = true},
    [CHECK_LEAKED_LEASE] = {.name = "leaked-lease",
                            .causes = "not-released",
                            .headline = "a GPU stayed reserved for a job that had stopped",
                            .remedy = "Release the lease on every path by which a job can stop.",
                            .about_lease = true,
                            .lasts = true},
    [CHECK_INELIGIBLE_PLACEMENT] =
        {.name = "ineligible-placement",
         .causes = "wrong-type too-little-memory not-allowed unhealthy too-few-gpus",
         .headline = "a job got a GPU that does not meet its request",
         .remedy = "Filter by health, type, memory and constraints before ranking the GPUs.",
         .about_start = true},
    [CHECK_PREFERENCE_VIOLATION] =
        {.name = "preference-violation",
         .causes = "preferred-gpu-free preferred-type-free higher-rank-free",
         .headline = "a job's preference was ignored",
         .remedy = "Rank the free, eligible GPUs by the job's preference first.",
         .about_start = true},
    [CHECK_PRIORITY_INVERSION] = {.name = "priority-inversion",
                                  .causes = "equal-priority higher-priority class-not-listed",
                                  .headline = "a job was preempted for one of no higher priority",
                                  .remedy = "Preempt only jobs of strictly lower priority.",
                                  .is_preemption = true,
                                  .about_start = true},
    [CHECK_NEEDLESS_PREEMPTION] = {.name = "needless-preemption",
                                   .causes = "free-gpu",
                                   .headline = "a job was preempted while a suitable GPU was free",
                                   .remedy =
                                       "Try every free, eligible placement before preempting.",
                                   .is_preemption = true,
                                   .about_start = true},
    [CHECK_WRONG_VICTIM] =
        {.name = "wrong-victim",
         .causes = "lower-priority fewer-victims preferred-gpu",
         .headline = "the wrong job was preempted",
         .remedy =
             "Rank all possible victims: lowest priority, then fewest, then the preferred GPU.",
         .is_preemption = true,
         .about_start = true,
         .fixed_causes = true},
    [CHECK_USAGE_MISSING] =
        {.name = "usage-missing",
         .causes = "no-update-during-run refused-claim started-before-monitor no-report",
         .headline = "GPU usage was not recorded",
         .remedy = "Sample the GPUs more often than the shortest job lasts, "
                   "and treat a missing figure as unknown, not as zero.",
         .about_usage = true,
         .not_replayable = true,
         .fixed_causes = true},
    [CHECK_USAGE_WRONG] = {.name = "usage-wrong",
                           .causes = "no-update-during-run reused-claim previous-run last-run-only "
                                     "refused-claim monitor-outage short-run shared-device",
                           .headline = "reported GPU usage is not the job's own",
                           .remedy = "Start each run's usage afresh, and check the figure against "
                                     "the device's before billing by it.",
                           .about_usage = true,
                           .not_replayable = true,
                           .fixed_causes = true},
    [CHECK_LEDGER_MISMATCH] = {.name = "ledger-mismatch",
                               .causes = "wrong-device process-outlived-job unaccounted-use",
                               .headline = "a GPU was in use without the scheduler knowing",
                               .remedy = "Confine jobs to the devices that they were given, and "
                                         "end stray processes when a job ends.",
                               .lasts = true,
                               .not_replayable = true,
                               .needs_no_runs = true},
    [CHECK_DOUBLE_BOOKING] = {.name = "double-booking",
                              .headline = "a GPU was promised to two jobs at once",
                              .remedy = "Let one scheduler own each GPU, and have it count a GPU "
                                        "as taken from the moment that it chooses it.",
                              .is_clash = true,
                              .about_start = true,
                              .lasts = true,
                              .needs_no_runs = true},
    [CHECK_STARVED_JOB] = {.name = "starved-job",
                           .causes = "not-started not-restarted",
                           .headline = "a job waited while a suitable GPU was free",
                           .remedy = "Put every preempted job back in the queue, and go on to the "
                                     "next job when one cannot start.",
                           .lasts = true},
};

CauseSet check_cause_bit(CheckId check, Slice cause) {
    if (!CHECK_INFO[check].causes)
        return 0;
    CauseSet bit = 1;
    for (Slice rest = slice_of(CHECK_INFO[check].causes), word; slice_take_word(&rest, &word);
         bit <<= 1)
        if (slice_equal(word, cause))
            return bit;
    return 0;
}

static bool refuse_check(Slice name, Error *error) {
    Text known = {0};
    for (int check = 0; check < CHECK_COUNT; check++)
        text_printf(&known, "%s%s", check ? ", " : "", check_name(check));
    error_set(error, "there is no check '%.*s'\n  the checks are %s", SLICE_ARG(name),
              text_string(&known));
    vec_free(&known);
    return false;
}

bool check_set_parse(Slice list, CheckSet *set, Error *error) {
    for (Slice name; slice_take_field(&list, ',', &name);) {
        name = slice_trim(name);
        int check = 0;
        while (check < CHECK_COUNT && !slice_is(name, check_name(check)))
            check++;
        if (check == CHECK_COUNT && !slice_is(name, "all"))
            return refuse_check(name, error);
        *set |= check == CHECK_COUNT ? ALL_CHECKS : CHECK_BIT(check);
    }
    return true;
}
