/* Chooses what to keep of a history that is too long to show whole: what is nearest to a finding,
 * in time and on its node. With no finding, the latest. */
#pragma once

#include "analysis/incident/incident.h"

typedef struct Anchor {
    Name node;
    Time time;
} Anchor;

/* Each finding is there twice: under its node, and under ANY_NODE. */
typedef VEC(Anchor) Focus;

Focus focus_create(const Incident *incident);

/* Each returns the indexes of at most `budget` items, for vec_free. */
Bitset focus_holds(const Focus *focus, const Timeline *timeline, size_t budget);
Bitset focus_leases(const Focus *focus, const Timeline *timeline, size_t budget);
Bitset focus_marks(const Focus *focus, const TimelineMarks *marks, size_t budget);
