/* Most tracks need one fit and some need many, so the fits run in rounds: each tries one premise for every
 * track that has one left. A round's tracks are sorted by their length, so that the threads of a warp keep
 * step. Tracks go by their ranks in the order of their seeds. */
#ifndef PARTICLES_QUEUES_H
#define PARTICLES_QUEUES_H

#include "finder/stages/particles/route.h"

INLINE int32_t *queue_of(const Bunch *bunch, int32_t round, int32_t queue)
{
    return bunch->output.queues + (ptrdiff_t)(round % 2 * FIT_QUEUES + queue) * bunch->capacity[LIST_TRACKS];
}

/* The longest go first. */
INLINE void queue_fit(const Bunch *bunch, int32_t round, int32_t length, int32_t rank, const Premise *premise)
{
    int32_t queue = later(FIT_QUEUES - 1 - length, 0);
    bunch->output.inquiries[rank].next = *premise;
    chunk_count(&bunch->output.tally->fits[round]);
    queue_of(bunch, round, queue)[chunk_count(&bunch->output.tally->queued[round][queue])] = rank;
}

/* By its passes, the nodes that it is likely to get, and its start. */
INLINE void queue_trial(const Bunch *bunch, int32_t round, int32_t rank, const Premise *premise)
{
    float longest_cm = longest_stride_cm(bunch, &premise->first);
    int32_t nodes = later((premise->hit_count + NODE_HITS / 2 - 1) / NODE_HITS,
                          whole(clamp(1.2f * premise->path_cm * reciprocal(longest_cm), 0.0f, MOST_NODES)));
    if (premise->is_from_target)
        nodes += later(
            nodes_on_way_in(path_from_target(&bunch->physics.target, &premise->first), longest_cm) - 2, 0);
    int32_t length = 2 * earlier(nodes - 1, FIT_QUEUES / 4 - 1) + premise->is_from_target;
    queue_fit(bunch, round, length + (premise->passes == MANY_PASSES ? FIT_QUEUES / 2 : 0), rank, premise);
}

INLINE int32_t queued_track(const Bunch *bunch, int32_t round, int32_t item)
{
    int32_t queue = 0, before = 0;
    UNROLL
    for (int32_t next = 0, sum = 0; next < FIT_QUEUES; next++) {
        sum += bunch->output.tally->queued[round][next];
        queue = sum <= item ? next + 1 : queue;
        before = sum <= item ? sum : before;
    }
    return queue_of(bunch, round, queue)[item - before];
}

#endif
