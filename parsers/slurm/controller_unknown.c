/* A line that names a job and that no rule reads may have changed what the job holds. Only those
 * that are known not to are skipped, so that a new release makes leasetrace less sure, not wrong.
 */
#include "parsers/slurm/daemon_log.h"

/* Slurm repeats at the default level whatever it does to a job, if it logs that at all. */
static const char *const HARMLESS_STARTS[] = {"debug",
                                              "Recovered JobId=",
                                              "email msg to",
                                              "Resending TERMINATE_JOB",
                                              "Extending JobId=",
                                              "Resetting JobId=",
                                              "Attempting to requeue failed job",
                                              "Requeue job JobId=",
                                              "Requeue het job leader",
                                              "error: Security violation",
                                              "lua: ",
                                              NULL};

/* Most of these name the function or plugin that writes the line. */
static const char *const HARMLESS_PARTS[] = {
    /* It is about one step, and not about the allocation. */
    "StepId=", "StepID=", "job_step_", "_pick_step_nodes", "step_create",
    /* It answers a request, and another line follows if the job is affected. */
    "_job_complete: ", "_job_signal", "job_str_signal", "_slurm_rpc_kill_job", "_slurm_rpc_requeue",
    "_slurm_rpc_update_job", "_slurm_rpc_complete_", "_slurm_rpc_job_alloc_info",
    "_slurm_rpc_allocate_resources", "_slurm_rpc_submit_", "_slurm_rpc_sbcast",
    "_slurm_rpc_top_job", "_slurm_rpc_epilog_complete", "_hold_job_rec", "_release_job_rec",
    /* It is the scheduler's or a plugin's own bookkeeping. */
    "_pick_best_nodes", "_build_node_list", "select_nodes", "select/", "backfill", "gang",
    "Configuration for", "prolog_running_decr", "cleanup_completing", "_sync_nodes_to_", "find_job",
    "job_submit", "accounting_storage", "jobcomp", "priority/", "burst_buffer", "epilog error",
    "_kill_dependent", "wckey", "step_partial_comp", "Rejecting update of reservation",
    "job_mem_resize_begin: cannot", NULL};

static bool is_harmless(Slice message) {
    for (const char *const *start = HARMLESS_STARTS; *start; start++)
        if (slice_starts(message, *start))
            return true;
    for (const char *const *part = HARMLESS_PARTS; *part; part++)
        if (slice_contains(message, *part))
            return true;
    return false;
}

void slurm_other_line(DaemonLog *log, Slice message) {
    Slice id;
    if (!slice_cut(message, "JobId=", NULL, &id) || !id.length || !is_digit(id.data[0]) ||
        is_harmless(message))
        return;
    bool had_jobs = log->has_jobs;
    slurm_log_job_fact(log, FACT_UNKNOWN, &id);
    log->has_jobs = had_jobs;
    log->file->unknown_lines++;
}
