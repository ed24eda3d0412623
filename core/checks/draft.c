/* This file puts findings and coverage into the checker's result. */
#include "core/checks/announcer.h"
#include "core/checks/impact.h"
#include "core/checks/notes.h"

#include <inttypes.h>

enum { MAX_EVIDENCE = 24, MAX_PARTIES = 1024 };

Draft *finding_begin(Checker *checker, CheckId check, Time start) {
    Draft *draft = &checker->draft;
    draft->finding =
        (Finding){.check = check, .proven = true, .start = start, .end = NO_TIME, .gpu_hours = NAN};
    draft->fault = NO_FAULT;
    draft->message.count = draft->explanation.count = 0;
    draft->parties.count = draft->evidence.count = 0;
    return draft;
}

void finding_party(Draft *draft, Name job, uint32_t run) {
    if (job && draft->parties.count < MAX_PARTIES)
        vec_push(&draft->parties, (Party){job, run});
}

void finding_cite(Draft *draft, Ref ref) {
    VEC_EACH (cited, &draft->evidence)
        if (cited->source == ref.source && cited->line == ref.line)
            return;
    if (ref.source && draft->evidence.count < MAX_EVIDENCE)
        vec_push(&draft->evidence, ref);
}

void finding_rest_on(Draft *draft, const Event *event) {
    finding_cite(draft, event->ref);
    for (size_t i = 0; event->detail && i < MAX_ALSO; i++)
        finding_cite(draft, event->detail->also[i]);
    if (event->flags & EVENT_DOUBT)
        draft->finding.proven = false;
}

void finding_doubt(Draft *draft, const char *reason) {
    draft->finding.proven = false;
    text_printf(&draft->explanation, "%s%s", draft->explanation.count ? "; " : "", reason);
}

void finding_rest_on_gpu(Draft *draft, const Gpu *gpu, Time since) {
    if (!gpu->doubt || gpu->doubt->time < since)
        return;
    finding_cite(draft, gpu->doubt->ref);
    finding_doubt(draft, "a change to that GPU may be missing from the log");
}

void finding_at_gpu(Checker *checker, uint32_t index) {
    checker->draft.finding.node = cluster_node_of_gpu(checker->cluster, index)->name;
    checker->draft.finding.gpu = checker->cluster->gpus.items[index].id;
}

void finding_at(Checker *checker, uint32_t node, uint32_t gpu) {
    if (gpu == NO_INDEX)
        checker->draft.finding.node = checker->cluster->nodes.items[node].name;
    else
        finding_at_gpu(checker, gpu);
}

void finding_cause(Checker *checker, const char *literal) {
    /* The names are locked while the parser adds to them, so they are asked only once. */
    Name *known = map_slot(&checker->cause_of_literal, (uintptr_t)literal);
    if (!*known)
        *known = names_add_string(checker->names, literal);
    checker->draft.finding.cause = *known;
}

void finding_explain(Checker *checker, const char *cause, const char *format, ...) {
    finding_cause(checker, cause);
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&checker->draft.explanation, format, arguments);
    va_end(arguments);
}

Finding draft_finding(Draft *draft) {
    Finding finding = draft->finding;
    finding.message = text_string(&draft->message);
    finding.explanation = draft->explanation.count ? text_string(&draft->explanation) : NULL;
    finding.party_count = (uint16_t)draft->parties.count;
    finding.parties = draft->parties.items;
    finding.evidence_count = (uint16_t)draft->evidence.count;
    finding.evidence = draft->evidence.items;
    return finding;
}

static bool is_wanted(const Checker *checker) {
    CheckId check = checker->draft.finding.check;
    const char *cause = checker_text(checker, checker->draft.finding.cause);
    return checker->options.checks & CHECK_BIT(check) && !notes_waive(checker, check) &&
           !policy_skips(&checker->options.policy, check, cause);
}

void finding_announce(Checker *checker, FaultStage stage) {
    if (!checker->announcer || !is_wanted(checker))
        return;
    impact_see_draft(checker);
    Finding finding = draft_finding(&checker->draft);
    announcer_put(checker->announcer, checker->draft.fault, &finding, stage);
}

void finding_withdraw(Checker *checker, FaultId fault, Time twins_until) {
    if (checker->announcer)
        announcer_remove(checker->announcer, fault, twins_until);
}

void finding_file(Checker *checker) {
    if (!is_wanted(checker))
        return;
    impact_see_draft(checker);
    Finding finding = draft_finding(&checker->draft);
    finding_move_parts(&finding, arena_alloc(&checker->result.arena, finding_parts_size(&finding)));
    vec_push(&checker->result.findings, finding);
    finding_announce(checker, FAULT_FILED);
}

void checker_limit(Checker *checker, CheckId check, CoverageStatus status, const char *format,
                   ...) {
    Coverage *coverage = &checker->result.coverage[check];
    if (status <= coverage->status)
        return;
    va_list arguments;
    va_start(arguments, format);
    coverage->status = status;
    coverage->reason = arena_vprintf(&checker->result.arena, format, arguments);
    va_end(arguments);
}

void checker_limit_by_count(Checker *checker, CheckId check, uint64_t known, uint64_t unknown,
                            const char *lack) {
    if (unknown)
        checker_limit(checker, check, known ? COVERAGE_PARTIAL : COVERAGE_NONE,
                      "%" PRIu64 " of %" PRIu64 " %s", unknown, known + unknown, lack);
}

void checker_cover(Checker *checker, CheckId check, RunTally tally, const char *lack,
                   const char *none) {
    Coverage *coverage = &checker->result.coverage[check];
    coverage->runs = tally.judged + tally.unjudged;
    coverage->runs_covered = tally.judged;
    checker->why_no_runs[check] = none;
    if (lack)
        checker_limit_by_count(checker, check, tally.judged, tally.unjudged, lack);
}

const char *checker_gpu_label(Checker *checker, uint32_t index) {
    const char *node = checker_text(checker, cluster_node_of_gpu(checker->cluster, index)->name);
    const char *id = checker_text(checker, checker->cluster->gpus.items[index].id);
    checker->gpu_label.count = 0;
    text_printf(&checker->gpu_label, "%s%s%s%s", node, *node ? " " : "", gpu_title(id), id);
    return text_string(&checker->gpu_label);
}

const char *checker_place_label(Checker *checker, uint32_t node, uint32_t gpu) {
    if (gpu != NO_INDEX)
        return checker_gpu_label(checker, gpu);
    checker->gpu_label.count = 0;
    text_printf(&checker->gpu_label, "a GPU of %s",
                checker_text(checker, checker->cluster->nodes.items[node].name));
    return text_string(&checker->gpu_label);
}
