/* Each variation is a replay of its own, with the user's allocator started afresh. */
#include "replay/gate/vary.h"

#include <inttypes.h>

/* A job that no longer fits any GPU, as after one was replaced, is not the allocator's loss. */
static Verdict verdict_of(const Replay *replay) {
    return replay_lost_a_job(replay) ? VERDICT_FAULTY : replay->checked.verdict;
}

static void trial_destroy(Trial *trial) {
    if (!trial)
        return;
    replay_free(&trial->replay);
    workload_free(&trial->workload);
    free(trial);
}

static void take_result(Variations *variations, Trial *trial, Replay *as_recorded) {
    variations->replayed++;
    for (int check = 0; check < CHECK_COUNT; check++)
        as_recorded->chances[check] += trial->replay.chances[check];
    Verdict verdict = verdict_of(&trial->replay);
    if (verdict == VERDICT_CLEAN || verdict == as_recorded->verdict) {
        trial_destroy(trial);
        return;
    }
    as_recorded->verdict = verdict;
    as_recorded->why = verdict == VERDICT_FAULTY
                           ? "a variation of the history fails"
                           : "a variation of the history has only suspected findings";
    trial_destroy(variations->worst);
    variations->worst = trial;
}

bool variations_run(Variations *variations, const Workload *workload, const ReplayOptions *options,
                    Replay *as_recorded, Error *error) {
    while (variations->replayed < variations->wanted && as_recorded->verdict != VERDICT_FAULTY) {
        Trial *trial = xcalloc(1, sizeof *trial);
        trial->seed = variations->first_seed + variations->replayed;
        trial->changes = workload_vary(&trial->workload, workload, trial->seed);
        Error cause;
        if (!replay_run(&trial->replay, &trial->workload, options, &cause)) {
            error_set(error, "in the variation with seed %" PRIu64 ", %s", trial->seed,
                      cause.message);
            trial_destroy(trial);
            return false;
        }
        take_result(variations, trial, as_recorded);
    }
    return true;
}

void variations_free(Variations *variations) {
    trial_destroy(variations->worst);
}
