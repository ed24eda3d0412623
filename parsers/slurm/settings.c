/* What the configuration, or its absence, means for the checks of Slurm's choices. A choice that it
 * was configured to make is no fault, and one that a setting may explain is only suspected. */
#include "parsers/slurm/reconcile.h"

#define NODE_CHECKS "preference-violation,needless-preemption,wrong-victim"
#define VICTIM_CHECKS "priority-inversion,needless-preemption,wrong-victim"

static Event doubt_at(Ref ref) {
    Event note = event_of(EVENT_NOTE, (Moment){UNDATED, .ref = ref});
    note.flags |= EVENT_DOUBT;
    return note;
}

static bool has_controller_log(const Site *site) {
    VEC_EACH (log, &site->logs)
        if (log->of_controller)
            return true;
    return false;
}

static void doubt_for_missing_sources(Work *work) {
    const Site *site = work->site;
    if (!site->config.ref.source)
        emit_note(work->reconciler, doubt_at((Ref){0}), NODE_CHECKS, NULL,
                  "a setting may have ruled the other choice out; collect slurm.conf");
    if (!site->lists_reservations && !has_controller_log(site))
        emit_note(work->reconciler, doubt_at((Ref){0}), NODE_CHECKS, NULL,
                  "a reservation may have ruled the other choice out; collect slurmctld.log or "
                  "`scontrol show reservation`");
    bool has_lists = false;
    VEC_EACH (qos, &site->qos)
        has_lists |= qos->preempts != NO_NAME;
    if (site->config.preempt_by == PREEMPT_QOS && site->qos.count && !has_lists)
        emit_note(
            work->reconciler, doubt_at(site->qos.items->ref), "priority-inversion,wrong-victim",
            NULL,
            "the QOS table does not show who may preempt whom; collect it with the Preempt column");
}

void slurm_settings_emit(Work *work) {
    const Site *site = work->site;
    if (site->config.youngest_first.source)
        emit_coverage(
            work->reconciler, "wrong-victim", "waived", false,
            "youngest_first makes Slurm choose victims by their age, and not by priority");
    if (!work->has_choices)
        return;
    doubt_for_missing_sources(work);
    VEC_EACH (setting, &site->unmodelled)
        emit_note(work->reconciler, doubt_at(setting->ref),
                  setting->choice == CHOICE_OF_NODE ? NODE_CHECKS : VICTIM_CHECKS, NULL,
                  "%s bears on this choice, and leasetrace does not model it",
                  names_text(work->names, setting->text));
}
