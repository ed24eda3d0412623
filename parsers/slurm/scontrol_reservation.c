/* One reservation of `scontrol show reservation`. */
#include "parsers/slurm/scontrol.h"

enum { NAME, START, END, NODES, FLAGS, KEY_COUNT };
static const char *const KEY_NAMES[] = {"ReservationName", "StartTime", "EndTime", "Nodes",
                                        "Flags"};

static bool moves(Slice flags) {
    static const char *const MOVING[] = {"HOURLY", "DAILY", "WEEK", "TIME_FLOAT", "REPLACE"};
    for (size_t i = 0; i < COUNT_OF(MOVING); i++)
        if (slice_contains(flags, MOVING[i]))
            return true;
    return false;
}

/* Polls repeat each reservation, and only the first of those that agree is needed. */
static bool is_known(const Site *site, const Reservation *listed) {
    for (size_t i = site->reservations.count; i-- > 0;) {
        const Reservation *known = &site->reservations.items[i];
        if (known->name == listed->name)
            return known->nodes == listed->nodes && known->start.time == listed->start.time &&
                   known->end.time == listed->end.time;
    }
    return false;
}

const char *slurm_read_reservation_entry(Scontrol *scontrol) {
    Site *site = scontrol->site;
    Slice values[KEY_COUNT];
    slurm_entry_values(scontrol, KEY_NAMES, KEY_COUNT, values);
    Stamp start, end;
    bool epoch = false;
    if (!slurm_time(scontrol->reading, values[START], &start, &epoch) || start.time == NO_TIME ||
        !slurm_time(scontrol->reading, values[END], &end, &epoch) || !values[NODES].data)
        return "this reservation is cut short, or one of its times cannot be read";
    Reservation listed = {.at = {.ref = scontrol->ref},
                          .news = RESERVATION_LISTED,
                          .name = slurm_name(site, values[NAME]),
                          .nodes = slurm_name(site, values[NODES]),
                          .start = moment_of(start, scontrol->ref),
                          .end = moment_of(end, scontrol->ref),
                          .moves = moves(values[FLAGS])};
    listed.at.time = known(scontrol->poll) ? scontrol->poll.time : UNDATED;
    site->lists_reservations = true;
    if (!is_known(site, &listed))
        vec_push(&site->reservations, listed);
    return NULL;
}
