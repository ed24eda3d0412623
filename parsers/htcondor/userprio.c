/* This reads each user's effective priority, where lower is better, from condor_userprio. Only a
 * polled listing has a time, and so only that can bear on a preemption. */
#include "parsers/htcondor/condor.h"
#include "parsers/input/poll_stamp.h"

static int detect(Slice head, const char *path) {
    return slice_contains(head, "Last Priority Update:") && slice_contains(head, "Effective") ? 90
                                                                                              : 0;
}

static bool read_table(void *state, Reading *reading) {
    Condor *condor = state;
    Stamp poll = NO_STAMP;
    bool priority_is_first = false;
    for (Slice line, user, cell; reading_line(reading, &line);) {
        double value;
        if (poll_stamp_read(reading, line, &poll))
            continue;
        if (slice_contains(line, "Effective"))
            priority_is_first = slice_starts(slice_trim(line), "Effective");
        else if (!slice_take_word(&line, &user) || !slice_contains(user, "@"))
            continue;
        else if (!priority_is_first)
            return reading_refuse(reading, "the effective priority is not the first column\n"
                                           "  collect it with: condor_userprio -priority -flat");
        else if (slice_take_word(&line, &cell) && slice_to_double(cell, &value))
            vec_push(&condor->priorities,
                     (UserPriority){condor_user(condor, user), poll.time, value, reading->ref});
        else
            reading_malformed(reading, "this user has no effective priority");
    }
    return true;
}

const Format FORMAT_CONDOR_USERPRIO = {"htcondor-userprio", "condor_userprio, single or polled",
                                       detect, read_table};
