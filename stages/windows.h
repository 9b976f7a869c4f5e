/* How far in time each stage looks. The bunch margin is the sum of these, so they are limits that the
 * stages enforce, not estimates. */
#ifndef STAGES_WINDOWS_H
#define STAGES_WINDOWS_H

#include "layout.h"

enum {
    NEIGHBOUR_NS = 245,       /* between the hits of a triplet or half-skewlet, and from t0 to any of them */
    BEFORE_T0_NS = 15,        /* a track's hits, its seed too, come no earlier than this before its t0 */
    AFTER_T0_NS = 255,        /* and no later than this after it */
    HISTORY_NS = TF_CROWD_NS, /* the longest window of one look-up */
    TRACK_SPAN_NS = BEFORE_T0_NS + AFTER_T0_NS,
};

/* In one pass a hit's fate hangs on a chain of tracks that share hits, two links a round; the last of
 * them was seeded by triplets with rivals and neighbours of their own. Skewlets, blinding hits and the test
 * for crowds look further, but only once. */
static inline int32_t margin_ns(const Physics *physics)
{
    int32_t seeding_ns = AFTER_T0_NS + 3 * NEIGHBOUR_NS;
    int32_t merging_ns = 2 * NEIGHBOUR_NS; /* between the seeds of circles that share a hit */
    int32_t pass_ns = 2 * ARBITRATION_ROUNDS * TRACK_SPAN_NS + merging_ns + seeding_ns;
    return (physics->classic ? 0 : physics->pass_count * pass_ns) + 4 * HISTORY_NS;
}

#endif
