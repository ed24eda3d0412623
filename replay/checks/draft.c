/* Puts findings and coverage into the judge's result. */
#include "replay/checks/check.h"

#include <inttypes.h>

enum { MAX_EVIDENCE = 24, MAX_PARTIES = 1024 };

Draft *finding_begin(Judge *judge, CheckId check, Time start) {
    Draft *draft = &judge->draft;
    draft->finding = (Finding){.check = check, .proven = true, .start = start, .end = NO_TIME};
    draft->message.count = draft->explanation.count = draft->parties.count = draft->evidence.count =
        0;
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

void finding_at_gpu(Judge *judge, uint32_t index) {
    const Gpu *gpu = &judge->cluster->gpus.items[index];
    judge->draft.finding.node = judge->cluster->nodes.items[gpu->node].name;
    judge->draft.finding.gpu = gpu->id;
}

void finding_cause(Judge *judge, const char *literal) {
    /* The names are locked while the parser adds to them, so they are asked only once. */
    Name *known = map_slot(&judge->cause_of_literal, (uintptr_t)literal);
    *known = *known ? *known : names_add_string(judge->names, literal);
    judge->draft.finding.cause = *known;
}

void finding_file(Judge *judge) {
    Draft *draft = &judge->draft;
    Finding finding = draft->finding;
    if (!(judge->options.checks & CHECK_BIT(finding.check)))
        return;
    Arena *arena = &judge->result.arena;
    finding.message = arena_string(arena, draft->message.items, draft->message.count);
    if (draft->explanation.count)
        finding.explanation =
            arena_string(arena, draft->explanation.items, draft->explanation.count);
    finding.party_count = (uint16_t)draft->parties.count;
    finding.parties = arena_copy(arena, draft->parties.items, draft->parties.count * sizeof(Party));
    finding.evidence_count = (uint16_t)draft->evidence.count;
    finding.evidence =
        arena_copy(arena, draft->evidence.items, draft->evidence.count * sizeof(Ref));
    vec_push(&judge->result.findings, finding);
}

void judge_limit(Judge *judge, CheckId check, CoverageStatus status, const char *format, ...) {
    Coverage *coverage = &judge->result.coverage[check];
    if (status <= coverage->status)
        return;
    Text reason = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&reason, format, arguments);
    va_end(arguments);
    *coverage = (Coverage){status, arena_string(&judge->result.arena, reason.items, reason.count)};
    vec_free(&reason);
}

void judge_limit_by_share(Judge *judge, CheckId check, uint64_t known, uint64_t unknown,
                          const char *lack) {
    if (unknown)
        judge_limit(judge, check, known ? COVERAGE_PARTIAL : COVERAGE_NONE,
                    "%" PRIu64 " of %" PRIu64 " %s", unknown, known + unknown, lack);
}

const char *judge_gpu_label(Judge *judge, uint32_t index) {
    vec_extend(&judge->gpu_labels, (size_t)index + 1);
    const char **label = &judge->gpu_labels.items[index];
    const Gpu *gpu = &judge->cluster->gpus.items[index];
    const char *node = judge_text(judge, judge->cluster->nodes.items[gpu->node].name);
    if (*label)
        return *label;
    const char *id = judge_text(judge, gpu->id);
    Text text = {0};
    text_printf(&text, "%s%s%s%s", node, *node ? " " : "", gpu_title(id), id);
    *label = arena_string(&judge->arena, text.items, text.count);
    vec_free(&text);
    return *label;
}
