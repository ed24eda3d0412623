#include "replay/corpus/outcome.h"

const char *case_status_name(CaseStatus status) {
    static const char *const names[] = {"pass", "updated", "unknown", "fail", "error"};
    return names[status];
}

const char *difference_kind_name(DifferenceKind kind) {
    static const char *const names[] = {"missing", "unexpected", "defects",
                                        "verdict", "replay",     "error"};
    return names[kind];
}

CaseStatus outcome_status(const CaseOutcome *outcome) {
    CaseStatus status = CASE_PASS;
    VEC_EACH (difference, &outcome->differences)
        status = MAX(status, difference->status);
    return status;
}

Text *outcome_add(CaseOutcome *outcome, DifferenceKind kind, CaseStatus status, uint32_t line) {
    Difference *difference = vec_add(&outcome->differences);
    *difference = (Difference){kind, status, line};
    return &difference->message;
}

/* Both ends are the same program, so a struct goes as it is, followed by its message. */
void outcome_pack(const CaseOutcome *outcome, FILE *file) {
    VEC_EACH (difference, &outcome->differences) {
        fwrite(difference, sizeof *difference, 1, file);
        fwrite(text_slice(&difference->message).data, 1, difference->message.count, file);
    }
}

void outcome_unpack(CaseOutcome *outcome, Slice packed) {
    for (Difference head; packed.length >= sizeof head;) {
        memcpy(&head, packed.data, sizeof head);
        packed = slice_from(packed, sizeof head);
        text_add(outcome_add(outcome, head.kind, head.status, head.line),
                 slice_first(packed, head.message.count));
        packed = slice_from(packed, head.message.count);
    }
}

void outcome_free(CaseOutcome *outcome) {
    VEC_EACH (difference, &outcome->differences)
        vec_free(&difference->message);
    vec_free(&outcome->differences);
    vec_free(&outcome->warnings);
}
