/* How far in time each stage looks. The bunch margin is the sum of these, so they are limits that the
 * stages enforce, not estimates. */
#ifndef HITS_WINDOWS_H
#define HITS_WINDOWS_H

#include "layout.h"

enum {
    BEFORE_T0_NS = 15, /* a track's hits, its seed too, come no earlier than this before its t0 */
    /* A listed hit's time from its seed is 16 bits of ticks. */
    MAX_AFTER_T0_NS = INT16_MAX / TICKS_PER_NS - BEFORE_T0_NS,
    MAX_FLIGHT_NS = 100, /* of a followed track, from its closest approach to its seed */
    ARC_SEED_NS = 320,   /* between the seeds of two arcs that are linked */
    MAX_ARC_LINKS = 4,
    /* From a track to the last of its arcs, and from there to all that it might be linked to. */
    ARC_REACH_NS = (2 * MAX_ARC_LINKS + 1) * ARC_SEED_NS,
    COMPANY_NS = 320, /* a particle's direction, kink and quality depend on those seeded so near to it */
    MAX_HISTORY_NS = EVENT_PERIOD_NS / 2 - 1, /* so that separate events never meet */
};

/* `longest_ns` is from a particle's passing a tube to the latest hit that it can cause there. */
static inline Windows windows_for(int32_t longest_ns, int32_t dead_ns)
{
    int32_t neighbour_ns = longest_ns + 23, after_t0_ns = neighbour_ns + 10; /* for flight and resolution */
    int32_t history_ns = 2 * neighbour_ns > TF_CROWD_NS ? 2 * neighbour_ns : TF_CROWD_NS;
    if (history_ns < dead_ns + after_t0_ns)
        history_ns = dead_ns + after_t0_ns;
    Windows windows = {neighbour_ns * TICKS_PER_NS, after_t0_ns * TICKS_PER_NS, history_ns * TICKS_PER_NS,
                       (float)after_t0_ns};
    return windows;
}

/* In one pass a hit's fate hangs on a chain of tracks that share hits, two links long; the last of
 * them was seeded by triplets with rivals and neighbours of their own. Skewlets, blinding hits and the tests
 * for crowds and hot tubes look further, but only once. */
static inline int32_t margin_ns(const Physics *physics)
{
    const Windows *windows = &physics->windows;
    int32_t neighbour_ns = windows->neighbour_ticks / TICKS_PER_NS,
            after_t0_ns = windows->after_t0_ticks / TICKS_PER_NS,
            history_ns = windows->history_ticks / TICKS_PER_NS;
    int32_t seeding_ns = after_t0_ns + 3 * neighbour_ns;
    int32_t merging_ns = 2 * neighbour_ns; /* between the seeds of circles that share a hit */
    /* A followed track, a stub and all that they look at lie in one window around their seed. Retiring
     * hits adds a link. */
    const int32_t pass_ns[PASS_KINDS] = {2 * (BEFORE_T0_NS + after_t0_ns) + merging_ns + seeding_ns,
                                         3 * history_ns + merging_ns + neighbour_ns, 3 * history_ns};
    int32_t sum_ns = 4 * history_ns + TF_CROWD_NS;
    for (const Pass *pass = physics->passes; pass < physics->passes + physics->pass_count; pass++)
        sum_ns += pass_ns[pass->kind];
    return sum_ns;
}

#endif
