#include "replay/engine/built_in.h"

static void note_and_pass_on(void *self, const Event *event) {
    BuiltIn *built_in = self;
    unleased_note(&built_in->unleased, event);
    built_in->out.accept(built_in->out.context, event);
}

static bool begin(void *self, Names *names, Arena *arena, EventSink out, Error *error) {
    BuiltIn *built_in = self;
    Policy policy = built_in->options->checker.policy;
    Steps steps =
        defects_apply(built_in->options->defects, &policy, unleased_gpus, &built_in->unleased);
    if (built_in->options->defects) {
        built_in->out = out;
        out = (EventSink){note_and_pass_on, built_in};
    }
    built_in->allocator = allocator_create(names, arena, &policy, &steps, out);
    return true;
}

static bool send_event(void *self, const Event *event, Error *error) {
    allocator_tell(((BuiltIn *)self)->allocator, event);
    return true;
}

static bool decide(void *self, Time now, Time *wake, Error *error) {
    *wake = allocator_decide(((BuiltIn *)self)->allocator, now);
    return true;
}

static bool end(void *self, Error *error) {
    BuiltIn *built_in = self;
    allocator_destroy(built_in->allocator);
    unleased_free(&built_in->unleased);
    return true;
}

AllocatorDriver built_in_driver(BuiltIn *built_in) {
    return (AllocatorDriver){built_in, begin, send_event, decide, end};
}
