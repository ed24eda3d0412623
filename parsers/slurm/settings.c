/* What the configuration, or its absence, means for the checks of Slurm's choices. A choice that it
 * was configured to make is no fault, and one that a setting may explain is only suspected. */
#include "parsers/slurm/reconcile.h"

#define NODE_CHECKS "preference-violation,needless-preemption,wrong-victim"
#define VICTIM_CHECKS "priority-inversion,needless-preemption,wrong-victim"

static Event doubt_at(Ref ref) {
    return in_doubt(event_of(EVENT_NOTE, (Moment){UNDATED, .ref = ref}));
}

static void doubt_for_missing_sources(Work *work) {
    const Site *site = work->site;
    if (!site->config.ref.source)
        emit_note(work->reconciler, doubt_at((Ref){0}), NODE_CHECKS, NULL,
                  "a setting may have ruled the other choice out; collect slurm.conf");
    bool has_lists = false;
    VEC_EACH (qos, &site->qos)
        has_lists |= qos->preempts != NO_NAME;
    if (site->config.preempt_by == PREEMPT_QOS && site->qos.count && !has_lists)
        emit_note(
            work->reconciler, doubt_at(site->qos.items->ref), "priority-inversion,wrong-victim",
            NULL,
            "the QOS table does not show who may preempt whom; collect it with the Preempt column");
}

static bool was_read(const History *history, Slice name) {
    VEC_EACH (source, &history->sources) {
        Slice file = slice_of(source->path);
        slice_cut_last(file, '/', NULL, &file);
        if (source->format && slice_equal(file, name))
            return true;
    }
    return false;
}

static void doubt_for_setting(Work *work, const UnmodelledSetting *setting) {
    const char *text = names_text(work->names, setting->text);
    if (!setting->is_include)
        emit_note(work->reconciler, doubt_at(setting->ref),
                  setting->choice == CHOICE_OF_NODE ? NODE_CHECKS : VICTIM_CHECKS, NULL,
                  "%s bears on this choice, and leasetrace does not model it", text);
    else if (!was_read(work->reconciler->history, slice_of(text)))
        emit_note(work->reconciler, doubt_at(setting->ref), NODE_CHECKS, NULL,
                  "slurm.conf includes %s, which was not read and may have a setting that bears on "
                  "this choice",
                  text);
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
        doubt_for_setting(work, setting);
}
