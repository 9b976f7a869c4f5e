/* Stage 2. Histogram, prefix sum and fill: each frame's hits, with their recent history, by tube and
 * then time. The hits of any stretch of a layer are then one run of entries.
 *
 *     tube_starts[frame]:  | 0 | 0 | 2 | 3 | 3 |
 *     entries:             | a a | b | ...
 */
#ifndef HITS_GROUPING_H
#define HITS_GROUPING_H

#include "finder/stages/hits/bunching.h"
#include "finder/stages/simt/lanes.h"

/* `number` counts from the frame's oldest hit. */
INLINE Entry entry_for(Hit hit, int32_t number)
{
    Entry entry = {2 * hit.time_ticks, (int32_t)((uint32_t)hit.place << 16) | number};
    return entry;
}

/* A hot tube has all its hits of TF_CROWD_NS in one frame. */
INLINE bool may_be_hot(const Bunch *bunch, int32_t tube_hits)
{
    return tube_hits > TF_MAX_TUBE_HITS && !bunch->chunk.header->is_screened;
}

/* A frame at a low rate is long, so a tube that is only noisy has as many hits in it. */
INLINE bool starts_hot_run(const Hit *hits, int32_t first, int32_t end)
{
    int32_t tube = TUBE_OF(hits[first].place), count = 0,
            last_ticks = hits[first].time_ticks + TF_CROWD_NS * TICKS_PER_NS;
    NO_UNROLL
    for (int32_t hit = first; hit < end && hits[hit].time_ticks <= last_ticks && count <= TF_MAX_TUBE_HITS;
         hit++)
        count += TUBE_OF(hits[hit].place) == tube;
    return count > TF_MAX_TUBE_HITS;
}

/* One with a hot tube is left empty, to bound the work. */
INLINE void give_up_frame(const Bunch *bunch, int32_t index)
{
    bunch->frames[index].entry_count = 0;
    chunk_raise(&bunch->output.tally->has_hot_tube, 1);
}

#ifdef __CUDACC__

/* The tubes that a block takes at once: all of a hexagon's. */
enum { TILE_TUBES = MAX_TUBES + 8 };

/* Groups the hits of the tubes from `first_tube` on, behind `before` entries. Returns how many there are
 * then, or -1 for a hot tube. */
template <int threads>
INLINE int32_t group_tile(const Bunch *bunch, int32_t index, int32_t first_tube, int32_t before,
                          int32_t *table)
{
    using Scan = cub::BlockScan<int32_t, threads, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ typename Scan::TempStorage scan_memory;
    Frame frame = bunch->frames[index];
    const Hit *hits = bunch->hits + frame.oldest_hit;
    int32_t count = frame.entry_count, stride = bunch->detector.table_stride;
    uint2 *starts = (uint2 *)(bunch->tube_starts + (int64_t)index * stride + first_tube);
    stride = earlier(stride - first_tube, TILE_TUBES);
    auto tube_of = [&](int32_t hit) { return TUBE_OF(hits[hit].place) - first_tube; };
    auto is_own = [&](int32_t hit) {
        return CHAMBER == HEXAGON || (uint32_t)tube_of(hit) < (uint32_t)stride;
    };
    for (int32_t quad = threadIdx.x; quad < stride / 4; quad += threads)
        ((int4 *)table)[quad] = make_int4(0, 0, 0, 0);
    __syncthreads(); /* the histogram is clear */
    int32_t most = 0;
    for (int32_t hit = threadIdx.x; hit < count; hit += threads)
        if (is_own(hit))
            most = later(most, atomicAdd(&table[tube_of(hit)], 1) + 1);
    bool is_hot = false;
    if (__syncthreads_or(may_be_hot(bunch, most))) { /* and now full */
        NO_UNROLL
        for (int32_t hit = threadIdx.x; hit < count && !is_hot; hit += threads)
            is_hot =
                is_own(hit) && may_be_hot(bunch, table[tube_of(hit)]) && starts_hot_run(hits, hit, count);
        is_hot = __syncthreads_or(is_hot);
    }
    if (is_hot)
        return -1;

    int32_t share = (stride / threads + 1) | 1; /* odd, against bank conflicts */
    int32_t from = earlier(threadIdx.x * share, stride), to = earlier(from + share, stride), start = 0;
    for (int32_t tube = from; tube < to; tube++)
        start += table[tube];
    Scan(scan_memory).ExclusiveSum(start, start);
    start += before;
    for (int32_t tube = from; tube < to; tube++) {
        int32_t own = table[tube];
        table[tube] = start;
        start += own;
    }
    __syncthreads(); /* the table holds each tube's start */
    for (int32_t quad = threadIdx.x; quad < stride / 4; quad += threads) {
        uint4 own = ((uint4 *)table)[quad];
        starts[quad] = make_uint2(own.y << 16 | own.x, own.w << 16 | own.z);
    }
    __syncthreads(); /* it is saved, and may move on to each tube's end */

    /* Filling `order` first makes the writes to global memory fall in a row. */
    uint16_t *order = (uint16_t *)(table + stride);
    for (int32_t hit = threadIdx.x; hit < count; hit += threads)
        if (is_own(hit))
            order[atomicAdd(&table[tube_of(hit)], 1)] = (uint16_t)hit;
    __syncthreads(); /* it holds each tube's hits, in any order */
    int32_t end = table[stride - 1];
    for (int32_t i = before + threadIdx.x; i < end; i += threads) {
        int32_t number = order[i];
        Hit hit = hits[number];
        int32_t tube = tube_of(number), rank = tube ? table[tube - 1] : before;
        NO_UNROLL
        for (int32_t other = rank; other < table[tube]; other++)
            rank += order[other] < number;
        bunch->entries[frame.first_entry + rank] = entry_for(hit, number);
    }
    return end;
}

/* By a whole thread block. `table` is shared: a word for each tube of a tile, and MAX_FRAME_ENTRIES half
 * words. */
template <int threads>
INLINE void group_frame(const Bunch *bunch, int32_t index, int32_t *table)
{
    int32_t stride = bunch->detector.table_stride, before = group_tile<threads>(bunch, index, 0, 0, table);
    for (int32_t first = TILE_TUBES; CHAMBER == RINGS && first < stride && before >= 0; first += TILE_TUBES) {
        __syncthreads(); /* the last tile's table is read */
        before = group_tile<threads>(bunch, index, first, before, table);
    }
    if (before >= 0)
        return;
    for (int32_t tube = threadIdx.x; tube < stride; tube += threads)
        bunch->tube_starts[(int64_t)index * stride + tube] = 0;
    if (threadIdx.x == 0)
        give_up_frame(bunch, index);
}

#else

#include <string.h>

INLINE void group_frame(const Bunch *bunch, int32_t index)
{
    Frame frame = bunch->frames[index];
    const Hit *hits = bunch->hits + frame.oldest_hit;
    int32_t stride = bunch->detector.table_stride;
    uint16_t *table = bunch->tube_starts + (int64_t)index * stride;
    memset(table, 0, sizeof *table * (size_t)stride);
    int32_t most = 0;
    for (int32_t hit = 0; hit < frame.entry_count; hit++)
        most = later(most, ++table[TUBE_OF(hits[hit].place)]);
    bool is_hot = false;
    for (int32_t hit = 0; may_be_hot(bunch, most) && hit < frame.entry_count && !is_hot; hit++)
        is_hot = may_be_hot(bunch, table[TUBE_OF(hits[hit].place)]) &&
                 starts_hot_run(hits, hit, frame.entry_count);
    if (is_hot) {
        memset(table, 0, sizeof *table * (size_t)stride);
        give_up_frame(bunch, index);
        return;
    }
    for (int32_t tube = 0, sum = 0; tube < stride; tube++)
        table[tube] = (uint16_t)(sum += table[tube]);
    for (int32_t hit = frame.entry_count - 1; hit >= 0; hit--)
        bunch->entries[frame.first_entry + --table[TUBE_OF(hits[hit].place)]] = entry_for(hits[hit], hit);
}

#endif

/* Before each later pass: marks the hits that tracks have taken, and empties the triplets' bins. */
INLINE void refresh_keys(const Bunch *bunch, Step step, int32_t index, Portion portion)
{
    enum { KEYS_AT_ONCE = 2 * LOADS_AT_ONCE };
    Frame frame = bunch->frames[index];
    Entry *entries = bunch->entries + frame.first_entry;
    const uint8_t *taken = bunch->taken + frame.oldest_hit;
    if (bunch->physics.passes[step.pass].kind == PASS_FROM_TARGET)
        for (int32_t bin = portion.first; bin < FRAME_HITS; bin += portion.stride)
            bunch->triplet_bins[index * FRAME_HITS + bin] = -1;
    NO_UNROLL
    for (int32_t first = portion.first; first < frame.entry_count; first += KEYS_AT_ONCE * portion.stride) {
        Entry own[KEYS_AT_ONCE];
        int32_t is_new[KEYS_AT_ONCE];
        UNROLL
        for (int32_t i = 0; i < KEYS_AT_ONCE; i++) {
            int32_t number = first + i * portion.stride;
            own[i] = entries[earlier(number, frame.entry_count - 1)];
            is_new[i] =
                (taken[own[i].label & 0xffff] != HIT_FREE) & ~own[i].key & (number < frame.entry_count);
        }
        UNROLL
        for (int32_t i = 0; i < KEYS_AT_ONCE; i++)
            if (is_new[i])
                entries[first + i * portion.stride].key = own[i].key | 1;
    }
}

/* A stretch of time in which to look for hits. Times in ns count from the seed hit. */
typedef struct {
    Int seed_ticks, from_ticks, to_ticks;
    Int last_slice; /* the first that ends after to_ticks */
    Int table;      /* that slice's frame in Bunch.tube_starts */
    Int first_entry;
    Int oldest_from_seed; /* the frame's oldest hit, counted from the seed hit */
} Window;

INLINE Int ticks_of(Real time_ns)
{
    return whole(time_ns * (float)TICKS_PER_NS);
}
INLINE Real ns_of(Int ticks)
{
    return to_real(ticks) * (1.0f / TICKS_PER_NS);
}

/* The window must not end before the seed hit; its length is cut to the history that a frame holds. */
INLINE Window open_window(const Bunch *bunch, Int seed_hit, Int from_ticks, Int to_ticks)
{
    Window window;
    Int oldest_ticks = to_ticks - bunch->physics.windows.history_ticks;
    window.seed_ticks = GATHER_INT(bunch->hits, seed_hit, time_ticks);
    window.from_ticks = pick_int(from_ticks > oldest_ticks, from_ticks, oldest_ticks);
    window.to_ticks = to_ticks;
    window.last_slice = seed_hit / SLICE_HITS;
    for (Mask too_early; any_lane(too_early = gather_int(bunch->slice_ends, window.last_slice) <= to_ticks);)
        window.last_slice += count_of(too_early);
    Int frame = window.last_slice / FRAME_SLICES;
    window.table = frame * bunch->detector.table_stride;
    window.first_entry = GATHER_INT(bunch->frames, frame, first_entry);
    window.oldest_from_seed = GATHER_INT(bunch->frames, frame, oldest_hit) - seed_hit;
    return window;
}

/* The first slice that can hold a hit of the window. */
INLINE Int first_slice(const Bunch *bunch, const Window *window)
{
    for (Int slice = window->last_slice;;) {
        Int before = pick_int(slice > 0, slice - 1, 0);
        Mask reaches = (slice > 0) & (gather_int(bunch->slice_ends, before) >= window->from_ticks);
        if (!any_lane(reaches))
            return slice;
        slice -= count_of(reaches);
    }
}

/* Counted from the first of the window's frame. */
typedef struct {
    Int begin, end;
} Entries;

/* Some of these lie outside the window: only their keys tell. */
INLINE Entries entries_of(const Bunch *bunch, const Window *window, Int begin_tube, Int end_tube)
{
    Entries entries = {gather_half(bunch->tube_starts, window->table + begin_tube),
                       gather_half(bunch->tube_starts, window->table + end_tube)};
    return entries;
}

typedef struct {
    Int key, label;
} Entered;

INLINE Entered entry_at(const Bunch *bunch, const Window *window, Int number)
{
    Int index = window->first_entry + number;
    Entered entry = {GATHER_INT(bunch->entries, index, key), GATHER_INT(bunch->entries, index, label)};
    return entry;
}

INLINE Mask is_in_window(const Window *window, Int key)
{
    return (key >> 1 >= window->from_ticks) & (key >> 1 <= window->to_ticks);
}

INLINE Mask is_free_in_window(const Window *window, Int key)
{
    return is_in_window(window, key) & ((key & 1) == 0);
}

/* Walks the items in a run of bins, slice by slice, in one flat loop: nested loops would make every lane
 * wait for the longest list of each bin. */
typedef struct {
    Int item; /* -1 between bins; the walker sets it to the item's `next` */
    Int slice, last_slice, first_bin, last_step;
    /* Counts from 0, not from first_bin: CUDA 13.0 miscompiles a reset to a value that is kept in a register.
     */
    Int step;
} BinWalk;

INLINE BinWalk walk_bins(Int first_slice, Int last_slice, Int first_bin, Int last_bin)
{
    BinWalk walk = {integer(-1), first_slice, last_slice, first_bin, last_bin - first_bin, integer(0)};
    return walk;
}

/* False when all lanes are through. Otherwise some lanes may have an item. Bin numbers count from `group`
 * and wrap at `wrap`, a power of two. */
INLINE bool next_in_bins(const int32_t *bins, Int group, int32_t wrap, BinWalk *walk)
{
    Mask opens = (walk->item < 0) & (walk->slice <= walk->last_slice);
    if (!any_lane(opens))
        return any_lane(walk->item >= 0);
    Int head =
        pick_int(opens, walk->slice * SLICE_HITS + group + ((walk->first_bin + walk->step) & (wrap - 1)), 0);
    walk->item = pick_int(opens, gather_int(bins, head), walk->item);
    Mask slice_done = opens & (walk->step >= walk->last_step);
    walk->step = pick_int(slice_done, 0, walk->step + count_of(opens));
    walk->slice += count_of(slice_done);
    return true;
}

#endif
