/* Words an episode as a finding, and says whether it is proven. */
#include "core/checks/ledger.h"

static void describe(Checker *checker, const Episode *episode, Draft *draft) {
    const Reading *first = &episode->first;
    const Detail *detail = event_detail(&first->event);
    if (episode->whole_node) {
        text_printf(&draft->message, "%lld GPUs were in use, and the node's runs held %lld",
                    (long long)episode->busy, (long long)episode->held);
    } else {
        text_printf(&draft->message, "%s ",
                    detail->text ? checker_text(checker, detail->text) : "something");
        if (detail->mem_mb)
            text_printf(&draft->message, "used %d MiB of a GPU", detail->mem_mb);
        else
            text_add_string(&draft->message, "ran on a GPU");
        text_add_string(&draft->message, episode->stated
                                             ? " that the scheduler listed as unallocated"
                                             : " that no job held");
    }
    if (episode->certain_since == NO_TIME) {
        finding_cause(checker, "wrong-device");
        text_add_string(&draft->explanation,
                        "no more GPUs were busy than held: a job is on the wrong one, or the two "
                        "sides number them differently");
    } else if (first->leaver.job && !episode->whole_node) {
        finding_party(draft, first->leaver.job, first->leaver.run);
        finding_cause(checker, "process-outlived-job");
        text_printf(&draft->explanation, "the GPU stayed in use after job %s had left it",
                    checker_text(checker, first->leaver.job));
    } else if (episode->idle_allocated) {
        finding_cause(checker, "wrong-device");
        const char *idle = checker_text(checker, episode->idle_allocated);
        text_printf(&draft->explanation,
                    "%s%s was allocated and idle, so its job may be running on this one",
                    gpu_title(idle), idle);
    } else {
        finding_cause(checker, "unaccounted-use");
    }
}

void ledger_file(const Ledger *ledger, Checker *checker, const Episode *episode) {
    const Event *first = &episode->first.event;
    if (episode->dropped || (!episode->stated && first->time > ledger->last_record))
        return;
    Draft *draft = finding_begin(checker, CHECK_LEDGER_MISMATCH, first->time);
    draft->finding.node = checker->cluster->nodes.items[episode->node].name;
    draft->finding.gpu = episode->whole_node ? NO_NAME : episode->first.id;
    draft->finding.end = episode->open ? NO_TIME : episode->last.time;
    finding_rest_on(draft, first);
    finding_cite(draft, episode->last.ref);
    if (!episode->whole_node)
        finding_cite(draft, episode->first.freed_ref);
    describe(checker, episode, draft);
    bool confirmed =
        episode->confirmed_at != NO_TIME && episode->confirmed_at <= ledger->last_record;
    draft->finding.proven = episode->stated || confirmed;
    draft->finding.assumes_silence = !episode->stated && !episode->first.known_free;
    if (!draft->finding.proven && episode->certain_since != NO_TIME)
        text_printf(&draft->explanation,
                    "%sit was seen too briefly to rule out a job that the record missed",
                    draft->explanation.count ? "; " : "");
    finding_file(checker);
}
