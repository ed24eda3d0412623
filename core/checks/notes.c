#include "core/checks/notes.h"

/* Notes chained by the job, or else the node, that they name; entries are an index + 1. */
typedef struct NoteIndex {
    Map first;
    VEC(uint32_t) next;
    VEC(CheckSet) checks;
} NoteIndex;

enum { BY_JOB, BY_NODE };

static CheckSet checks_of(Checker *checker, const Event *note) {
    CheckSet set = 0;
    NameList names = names_list(checker->names, event_detail(note)->check);
    Error unknown_check; /* a later release's check: the note is still good for the others */
    for (size_t i = 0; i < names.count; i++)
        check_set_parse(names_slice(checker->names, names.items[i]), &set, &unknown_check);
    return set;
}

static bool names_the_gpu(Checker *checker, const Event *note, const Finding *finding) {
    const Cluster *cluster = checker->cluster;
    NameList keys = cluster_gpu_keys(cluster, note);
    for (size_t i = 0; i < keys.count; i++) {
        uint32_t index = cluster_gpu(cluster, keys.items[i]);
        const Gpu *gpu = index == NO_INDEX ? NULL : &cluster->gpus.items[index];
        if (gpu && gpu->id == finding->gpu && cluster->nodes.items[gpu->node].name == finding->node)
            return true;
    }
    return keys.count == 0;
}

/* What befell a run after a clash began did not cause it. */
static bool is_hindsight(const Event *note, const Finding *finding) {
    return CHECK_INFO[finding->check].is_clash && !(note->flags & EVENT_DOUBT) &&
           event_earliest(note) > finding->start + SECOND;
}

static bool concerns(Checker *checker, const Event *note, const Finding *finding, uint32_t run) {
    Name node = event_detail(note)->node;
    if (is_hindsight(note, finding))
        return false;
    return (!note->run || !run || note->run == run) && (!node || node == finding->node) &&
           (note->job || note->time <= finding->start) && names_the_gpu(checker, note, finding);
}

static void annotate(Checker *checker, Finding *finding, const Event *note, bool *explained) {
    const Detail *detail = event_detail(note);
    Draft *draft = finding_begin(checker, finding->check, finding->start);
    for (size_t i = 0; i < finding->evidence_count; i++)
        finding_cite(draft, finding->evidence[i]);
    finding_rest_on(draft, note);
    Arena *arena = &checker->result.arena;
    finding->proven = finding->proven && draft->finding.proven;
    finding->evidence_count = (uint16_t)draft->evidence.count;
    finding->evidence =
        arena_copy(arena, draft->evidence.items, draft->evidence.count * sizeof(Ref));
    bool replaces = detail->cause && !*explained && !CHECK_INFO[finding->check].fixed_causes;
    if (replaces) {
        finding->cause = detail->cause;
        finding->explanation = NULL;
        *explained = true;
    }
    const char *text = checker_text(checker, detail->text), *before = finding->explanation;
    if (*text && !(before && strstr(before, text))) {
        text_printf(&draft->explanation, "%s%s%s", before ? before : "", before ? "; " : "", text);
        finding->explanation =
            arena_string(arena, draft->explanation.items, draft->explanation.count);
    }
}

static void annotate_from(Checker *checker, const NoteIndex *index, uint64_t key, uint32_t run,
                          Finding *finding, bool *explained) {
    for (uint32_t entry = map_get(&index->first, key); entry;
         entry = index->next.items[entry - 1]) {
        const Event *note = &checker->notes.items[entry - 1];
        if (index->checks.items[entry - 1] & CHECK_BIT(finding->check) &&
            concerns(checker, note, finding, run))
            annotate(checker, finding, note, explained);
    }
}

/* Returns the checks whose findings it puts in doubt. */
static CheckSet apply_coverage(Checker *checker, const Event *event, CheckSet checks) {
    const char *status_name = checker_text(checker, event->status),
               *text = checker_text(checker, event_detail(event)->text);
    CoverageStatus status = strcmp(status_name, "not-checked") == 0 ? COVERAGE_NONE
                            : strcmp(status_name, "partial") == 0   ? COVERAGE_PARTIAL
                                                                    : COVERAGE_CHECKED;
    for (int check = 0; check < CHECK_COUNT; check++) {
        Coverage *coverage = &checker->result.coverage[check];
        if (!(checks & checker->options.checks & CHECK_BIT(check)))
            continue;
        coverage->status = MAX(coverage->status, status);
        /* The parser knows better than the check what to collect. */
        if (coverage->status != COVERAGE_CHECKED && (*text || !coverage->reason))
            coverage->reason = *text ? text : "the log says that it cannot show this in full";
    }
    return event->flags & EVENT_DOUBT ? checks : 0;
}

void notes_apply(Checker *checker) {
    NoteIndex index = {0};
    CheckSet doubted = 0;
    vec_extend(&index.next, checker->notes.count);
    vec_extend(&index.checks, checker->notes.count);
    for (size_t i = checker->notes.count; i-- > 0;) {
        const Event *note = &checker->notes.items[i];
        index.checks.items[i] = checks_of(checker, note);
        if (note->kind == EVENT_COVERAGE) {
            doubted |= apply_coverage(checker, note, index.checks.items[i]);
            continue;
        }
        uint32_t *first =
            map_slot(&index.first, note->job ? map_key(BY_JOB, note->job)
                                             : map_key(BY_NODE, event_detail(note)->node));
        index.next.items[i] = *first;
        *first = (uint32_t)i + 1;
    }
    for (size_t i = 0; checker->notes.count && i < checker->result.findings.count; i++) {
        Finding *finding = &checker->result.findings.items[i];
        bool explained = false;
        finding->proven = finding->proven && !(doubted & CHECK_BIT(finding->check));
        for (const Party *party = finding->parties; party < finding->parties + finding->party_count;
             party++)
            annotate_from(checker, &index, map_key(BY_JOB, party->job), party->run, finding,
                          &explained);
        if (finding->node)
            annotate_from(checker, &index, map_key(BY_NODE, finding->node), 0, finding, &explained);
        annotate_from(checker, &index, map_key(BY_NODE, NO_NAME), 0, finding, &explained);
    }
    map_free(&index.first);
    vec_free(&index.next);
    vec_free(&index.checks);
}
