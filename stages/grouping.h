/* Stage 2. Each tube's hits in time order, as a chain from the newest to the oldest, and for each frame
 * a table of where the chains stand at its end. A look-up is then one table entry and, mostly, one hit.
 *
 *     latest[frame][tube] --> hit --previous--> hit --previous--> slot 0
 */
#ifndef STAGES_GROUPING_H
#define STAGES_GROUPING_H

#include "stages/lanes.h"
#include "stages/lists.h"
#include "stages/windows.h"

#ifdef __CUDACC__

/* By a whole thread block. `table` is shared memory for table_stride entries. */
INLINE void group_frame(const Bunch *bunch, int32_t frame, int32_t *table)
{
    __shared__ int32_t displaced[FRAME_HITS];
    Hit *hits = bunch->hits;
    int32_t first = frame * FRAME_HITS, spare = bunch->detector.tube_count;
    int32_t quads = bunch->detector.table_stride / 4, thread = threadIdx.x, threads = blockDim.x;
    for (int32_t quad = thread; quad < quads; quad += threads)
        ((int4 *)table)[quad] = make_int4(0, 0, 0, 0);
    __syncthreads(); /* the table is clear */
    for (int32_t hit = bunch->frames[frame].oldest_hit + thread; hit < first; hit += threads)
        atomicMax(&table[hits[hit].tube], hit);
    __syncthreads(); /* it holds the history */
    for (int32_t hit = first + thread; hit < first + FRAME_HITS; hit += threads)
        if (hits[hit].tube != spare)
            displaced[hit - first] = atomicExch(&table[hits[hit].tube], hit);
    __syncthreads(); /* each tube's hits of this frame are chained, in any order */
    for (int32_t hit = first + thread; hit < first + FRAME_HITS; hit += threads) {
        int32_t previous = 0, other = table[hits[hit].tube];
        for (; other && other >= first; other = displaced[other - first])
            previous = other < hit ? later(previous, other) : previous;
        hits[hit].previous = later(previous, other);
    }
    __syncthreads(); /* nobody walks those chains any more */
    for (int32_t hit = first + thread; hit < first + FRAME_HITS; hit += threads)
        if (hits[hit].tube != spare)
            atomicMax(&table[hits[hit].tube], hit);
    __syncthreads(); /* the table is final */
    int4 *latest = (int4 *)(bunch->latest + (int64_t)frame * bunch->detector.table_stride);
    for (int32_t quad = thread; quad < quads; quad += threads)
        latest[quad] = ((int4 *)table)[quad];
    __syncthreads(); /* it is free for the next frame */
}

#else

#include <string.h>

INLINE void group_frame(const Bunch *bunch, int32_t frame)
{
    Hit *hits = bunch->hits;
    int32_t first = frame * FRAME_HITS, spare = bunch->detector.tube_count;
    int32_t *table = bunch->latest + (int64_t)frame * bunch->detector.table_stride;
    memset(table, 0, sizeof *table * (size_t)bunch->detector.table_stride);
    for (int32_t hit = bunch->frames[frame].oldest_hit; hit < first; hit++)
        table[hits[hit].tube] = hit;
    for (int32_t hit = first; hit < first + FRAME_HITS; hit++)
        if (hits[hit].tube != spare)
            hits[hit].previous = bunch_exchange(&table[hits[hit].tube], hit);
}

#endif

/* A stretch of time in which to look for hits. Times in ns count from the seed hit. */
typedef struct {
    Int seed_ticks, from_ticks, to_ticks;
    Int frame; /* the first that ends after to_ticks */
} Window;

INLINE Int ticks_of(Real time_ns)
{
    return whole(time_ns * (float)TICKS_PER_NS);
}
INLINE Real ns_of(Int ticks)
{
    return to_real(ticks) * (1.0f / TICKS_PER_NS);
}

/* The window must not end before the seed hit; its length is cut to what the tables hold. */
INLINE Window open_window(const Bunch *bunch, Int seed_hit, Int from_ticks, Int to_ticks)
{
    Window window;
    Int oldest_ticks = to_ticks - HISTORY_NS * TICKS_PER_NS;
    window.seed_ticks = GATHER_INT(bunch->hits, seed_hit, time_ticks);
    window.from_ticks = pick_int(from_ticks > oldest_ticks, from_ticks, oldest_ticks);
    window.to_ticks = to_ticks;
    window.frame = seed_hit / FRAME_HITS;
    for (;;) {
        Mask too_early = GATHER_INT(bunch->frames, window.frame, last_ticks) <= to_ticks;
        if (!any_lane(too_early))
            return window;
        window.frame += count_of(too_early);
    }
}

/* Walks one tube's hits from the newest back. */
typedef struct {
    Int hit, time_ticks, previous;
    Mask free; /* in the window and not taken */
    Mask more; /* not yet past the window's start */
} HitWalk;

INLINE HitWalk walk_to(const Bunch *bunch, const Window *window, Int hit)
{
    HitWalk walk;
    walk.hit = hit;
    walk.time_ticks = GATHER_INT(bunch->hits, hit, time_ticks);
    walk.previous = GATHER_INT(bunch->hits, hit, previous);
    walk.more = walk.time_ticks >= window->from_ticks;
    walk.free =
        walk.more & (walk.time_ticks <= window->to_ticks) & (GATHER_INT(bunch->hits, hit, taken) == 0);
    return walk;
}

INLINE HitWalk walk_tube(const Bunch *bunch, const Window *window, Int tube, Mask wanted)
{
    Int entry = window->frame * bunch->detector.table_stride + tube;
    return walk_to(bunch, window, pick_int(wanted, gather_int(bunch->latest, entry), 0));
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `walk` is a name being declared */
#define EACH_HIT(walk, bunch, window, tube, wanted)                                                          \
    NO_UNROLL for (HitWalk walk = walk_tube(bunch, window, tube, wanted); any_lane(walk.more);               \
                   walk = walk_to(bunch, window, pick_int(walk.more, walk.previous, 0)))
/* NOLINTEND(bugprone-macro-parentheses) */

/* The first frame that can hold a hit at or after the time. */
INLINE Int first_frame(const Bunch *bunch, Int frame, Int from_ticks)
{
    for (;;) {
        Int before = pick_int(frame > 0, frame - 1, 0);
        Mask reaches = (frame > 0) & (GATHER_INT(bunch->frames, before, last_ticks) >= from_ticks);
        if (!any_lane(reaches))
            return frame;
        frame -= count_of(reaches);
    }
}

#endif
