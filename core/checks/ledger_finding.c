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
        finding_explain(checker, "wrong-device",
                        "no more GPUs were busy than held: a job is on the wrong one, or the two "
                        "sides number them differently");
    } else if (first->leaver.job && !episode->whole_node) {
        finding_party(draft, first->leaver.job, first->leaver.run);
        finding_explain(checker, "process-outlived-job",
                        "the GPU stayed in use after %s%s had left it",
                        JOB_ARG(checker->names, first->leaver.job));
    } else if (episode->idle_allocated) {
        const char *idle = checker_text(checker, episode->idle_allocated);
        finding_explain(checker, "wrong-device",
                        "%s%s was allocated and idle, so its job may be running on this one",
                        gpu_title(idle), idle);
    } else {
        finding_cause(checker, "unaccounted-use");
    }
}

static FaultId fault_of(const Ledger *ledger, const Episode *episode) {
    return fault_id(CHECK_LEDGER_MISMATCH, (uint64_t)(episode - ledger->episodes.items));
}

/* Use that began after the record's last event may be a job that the record has yet to show. */
static bool is_fault(const Ledger *ledger, const Episode *episode) {
    return !episode->dropped &&
           (episode->stated || episode->first.event.time <= ledger->last_record);
}

static bool is_proven(const Ledger *ledger, const Episode *episode) {
    bool confirmed =
        episode->confirmed_at != NO_TIME && episode->confirmed_at <= ledger->last_record;
    return episode->stated || confirmed;
}

static void draft_episode(const Ledger *ledger, Checker *checker, const Episode *episode) {
    const Event *first = &episode->first.event;
    Draft *draft = finding_begin(checker, CHECK_LEDGER_MISMATCH, first->time);
    draft->fault = fault_of(ledger, episode);
    draft->finding.node = checker->cluster->nodes.items[episode->node].name;
    draft->finding.gpu = episode->whole_node ? NO_NAME : episode->first.id;
    draft->finding.end = episode->open ? NO_TIME : episode->last.time;
    finding_rest_on(draft, first);
    finding_cite(draft, episode->last.ref);
    if (!episode->whole_node)
        finding_cite(draft, episode->first.freed_ref);
    describe(checker, episode, draft);
    draft->finding.proven = is_proven(ledger, episode);
    draft->finding.assumes_silence = !episode->stated && !episode->first.known_free;
    if (!draft->finding.proven && episode->certain_since != NO_TIME)
        finding_doubt(draft, "it was seen too briefly to rule out a job that the record missed");
}

/* Another source's episode of the same second, which would be a twin, may show at any time. */
static void withdraw(const Ledger *ledger, Checker *checker, const Episode *episode) {
    finding_withdraw(checker, fault_of(ledger, episode), FOREVER);
}

void ledger_file(const Ledger *ledger, Checker *checker, const Episode *episode) {
    if (!is_fault(ledger, episode)) {
        withdraw(ledger, checker, episode);
        return;
    }
    draft_episode(ledger, checker, episode);
    finding_file(checker);
}

/* Whether a start that is still to come is likely to explain the episode. */
static bool may_be_excused(const Checker *checker, const Episode *episode) {
    if (episode->confirmed_at != NO_TIME)
        return false;
    return event_latest(&episode->first.event) >= checker->watermark - ledger_lag(checker);
}

bool ledger_announce(const Ledger *ledger, Checker *checker, Episode *episode) {
    if (episode->dropped) {
        withdraw(ledger, checker, episode);
        return false;
    }
    bool proven = is_proven(ledger, episode);
    bool may_be_proven =
        episode->open ? episode->certain_since != NO_TIME : episode->confirmed_at != NO_TIME;
    if (!is_fault(ledger, episode) || may_be_excused(checker, episode) ||
        (!proven && may_be_proven))
        return true;
    if (episode->open && episode->announced && episode->announced_proven == proven)
        return true;
    episode->announced = true;
    episode->announced_proven = proven;
    draft_episode(ledger, checker, episode);
    finding_announce(checker, episode->open ? FAULT_LASTS : FAULT_OVER);
    return episode->open;
}
