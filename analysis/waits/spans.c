/* This file puts one wait's spans together, from the groups in which it spent its time. */
#include "analysis/waits/tracker.h"

static void cite_note(WaitSpan *span, const Event *note) {
    span_cite(span, note->ref);
    for (size_t i = 0; i < MAX_ALSO; i++)
        span_cite(span, event_detail(note)->also[i]);
}

/* A span goes on while its reason does, whatever else changes. */
static void add_span(const Waits *waits, WaitSpans *spans, const JobWait *wait,
                     const Segment *segment, const WaitSpan *described, Time start) {
    const WaitSpan *before = spans->count ? &spans->items[spans->count - 1] : NULL;
    if (before && before->is_tentative && before->reason == described->reason &&
        start < before->start + waits->grace)
        start = before->start;
    if (before && before->start == start)
        spans->count--;
    WaitSpan *last = spans->count ? &spans->items[spans->count - 1] : NULL;
    if (last && last->reason == described->reason) {
        last->end = wait->until;
        last->own_reason = last->own_reason ? last->own_reason : described->own_reason;
        return;
    }
    if (last)
        last->end = start;
    WaitSpan *span = vec_add(spans);
    *span = (WaitSpan){start,
                       wait->until,
                       described->reason,
                       described->own_reason,
                       described->idle_gpus,
                       described->message,
                       .is_tentative = described->is_tentative};
    if (segment->note)
        cite_note(span, segment->note);
    for (uint32_t i = 0; i < described->evidence_count; i++)
        span_cite(span, described->evidence[i]);
    if (!span->evidence_count)
        span_cite(span, wait->ref);
}

static void gather_spans(const Waits *waits, const JobWait *wait, WaitSpans *spans) {
    spans->count = 0;
    for (uint32_t slot = wait->first_segment; slot; slot = waits->segments.items[slot - 1].next) {
        const Segment *segment = &waits->segments.items[slot - 1];
        if (spans->count && segment->start >= wait->until)
            break;
        add_span(waits, spans, wait, segment, segment->opening, segment->start);
        for (uint32_t i = segment->first_change; i < segment->end_change; i++) {
            const WaitSpan *change = segment->group->changes.items[i];
            if (change->start < wait->until)
                add_span(waits, spans, wait, segment, change, change->start);
        }
    }
}

const WaitSpan *wait_longest_span(const WaitSpans *spans) {
    const WaitSpan *longest = spans->items;
    VEC_EACH (span, spans)
        if (span->end - span->start > longest->end - longest->start)
            longest = span;
    return longest;
}

/* The grace time of judge.c's record_reason holds too when the scheduler's own reason ends. */
static bool is_handover(const Waits *waits, const WaitSpan *span) {
    return span->reason == REASON_UNEXPLAINED && span->end - span->start < waits->grace;
}

void wait_spans(const Waits *waits, const JobWait *wait, WaitSpans *spans) {
    gather_spans(waits, wait, spans);
    size_t kept = 1;
    for (size_t i = 1; i < spans->count; i++) {
        WaitSpan *last = &spans->items[kept - 1];
        if (is_handover(waits, &spans->items[i]))
            last->end = spans->items[i].end;
        else
            spans->items[kept++] = spans->items[i];
    }
    spans->count = kept;
}
