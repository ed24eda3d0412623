#include "cli/replay_options.h"

bool replay_options_read(const Invocation *invocation, ReplayOptions *options, Error *error) {
    VEC_EACH (given, &invocation->options)
        if (setting_is(given, "defect") &&
            !defect_set_parse(slice_of(given->value), &options->defects, error))
            return false;
    if (!option_duration(invocation, "timeout", &options->external.timeout, error))
        return false;
    const char *command = options->external.command = option_value(invocation, "allocator");
    if (command && !slice_trim(slice_of(command)).length)
        return FAIL(error, "--allocator takes a command, such as 'python3 allocator.py'");
    if (command && options->defects)
        return FAIL(error,
                    "--defect changes the built-in allocator, so it cannot go with --allocator");
    return true;
}
