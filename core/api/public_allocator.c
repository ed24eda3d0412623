/* This file puts the allocator behind the public header. Decisions wait in a list until the caller
 * takes them. */
#include "core/allocator/allocator.h"
#include "core/api/intake.h"
#include "core/model/history.h"

struct leasetrace_allocator {
    Intake intake;
    Allocator *allocator; /* made at the first event, when the policy is settled */
    Events decisions;
    size_t taken;
    Time wake;
};

leasetrace_allocator *leasetrace_allocator_new(void) {
    leasetrace_allocator *allocator = xcalloc(1, sizeof *allocator);
    intake_init(&allocator->intake);
    allocator->wake = FOREVER;
    return allocator;
}

void leasetrace_allocator_free(leasetrace_allocator *allocator) {
    if (!allocator)
        return;
    if (allocator->allocator)
        allocator_destroy(allocator->allocator);
    vec_free(&allocator->decisions);
    intake_free(&allocator->intake);
    free(allocator);
}

const char *leasetrace_allocator_error(const leasetrace_allocator *allocator) {
    return allocator->intake.error.message;
}

int leasetrace_allocator_set_policy(leasetrace_allocator *allocator, const char *yaml) {
    return intake_set_policy(&allocator->intake, yaml) ? 0 : -1;
}

static void keep_decision(void *decisions, const Event *event) {
    vec_push((Events *)decisions, *event);
}

static Allocator *started(leasetrace_allocator *allocator) {
    Intake *intake = &allocator->intake;
    if (!allocator->allocator)
        allocator->allocator =
            allocator_create(&intake->names, &intake->arena, &intake->policy, &CORRECT_STEPS,
                             (EventSink){keep_decision, &allocator->decisions});
    return allocator->allocator;
}

int leasetrace_allocator_tell(leasetrace_allocator *allocator, int64_t time, const char *event,
                              const char *const *keys) {
    const uint32_t kinds = KIND_BIT(EVENT_NODE) | KIND_BIT(EVENT_GPU) | KIND_BIT(EVENT_HEALTH) |
                           KIND_BIT(EVENT_SUBMIT) | KIND_BIT(EVENT_END);
    Event told;
    if (!intake_read(&allocator->intake, time, event, keys, kinds, &told))
        return -1;
    told.run = 0;
    allocator_tell(started(allocator), &told);
    return 0;
}

int leasetrace_allocator_decide(leasetrace_allocator *allocator, int64_t time) {
    if (!intake_advance(&allocator->intake, time))
        return -1;
    allocator->wake = allocator_decide(started(allocator), time);
    return 0;
}

int64_t leasetrace_allocator_wake(const leasetrace_allocator *allocator) {
    return allocator->wake;
}

const leasetrace_record *leasetrace_allocator_next(leasetrace_allocator *allocator) {
    if (allocator->taken == allocator->decisions.count) {
        allocator->taken = allocator->decisions.count = 0;
        return NULL;
    }
    const Event *event = &allocator->decisions.items[allocator->taken++];
    const Names *names = &allocator->intake.names;
    leasetrace_record *record = intake_record(&allocator->intake);
    record_put(record, "time", time_iso(event->time).text);
    record_put(record, "event", event_kind_name(event->kind));
    record_put(record, "job", names_text(names, event->job));
    record_put(record, "gpu", names_text(names, event->gpu));
    record_put(record, "nodes", names_text(names, event_detail(event)->nodes));
    record_put(record, "by", names_text(names, event->by));
    if (event->flags & EVENT_LEASED)
        record_put(record, "leased", "true");
    if (event->kind == EVENT_LEASE)
        record_put(record, "expires", time_iso(event->expires).text);
    return record;
}
