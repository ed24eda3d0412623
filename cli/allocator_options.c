#include "cli/allocator_options.h"

bool allocator_options_read(const Invocation *invocation, ExternalAllocator *allocator,
                            DefectSet *defects, Error *error) {
    *allocator = (ExternalAllocator){option_value(invocation, "allocator")};
    *defects = 0;
    VEC_EACH (given, &invocation->options)
        if (strcmp(given->name, "defect") == 0 &&
            !defect_set_parse(slice_of(given->value), defects, error))
            return false;
    const char *timeout = option_value(invocation, "timeout");
    if (timeout &&
        (!duration_parse(slice_of(timeout), &allocator->timeout) || allocator->timeout <= 0))
        return FAIL(error, "--timeout takes a length of time such as 30s, not '%s'", timeout);
    if (allocator->command && !slice_trim(slice_of(allocator->command)).length)
        return FAIL(error, "--allocator takes a command, such as 'python3 allocator.py'");
    return !allocator->command || !*defects ||
           FAIL(error, "--defect changes the built-in allocator, so it cannot go with --allocator");
}
