/* Stage 1. Orders a chunk's hits, cuts it into bunches, and loads a bunch into its scratch arrays.
 *
 *        margin |   core of bunch k   | margin
 *     ----------+---------------------+----------> time
 *               kL                 (k+1)L
 */
#ifndef HITS_BUNCHING_H
#define HITS_BUNCHING_H

#include "finder/stages/hits/windows.h"
#include "finder/stages/simt/lists.h"

enum { NEVER_TICKS = INT32_MAX };

/* Hits of equal time are ranked by tube, so the order of the input's rows never shows. */
INLINE void order_hit(const Chunk *chunk, int32_t index)
{
    const Hit *raw = chunk->raw;
    Hit hit = raw[index];
    int32_t rank = index, end = chunk->header->range.end;
    for (int32_t other = index - 1; other >= 0 && raw[other].time_ticks == hit.time_ticks; other--)
        rank -= raw[other].place > hit.place;
    for (int32_t other = index + 1; other < end && raw[other].time_ticks == hit.time_ticks; other++)
        rank += raw[other].place < hit.place;
    chunk->ordered[rank] = hit;
    chunk->raw_index[rank] = index;
}

INLINE int32_t first_at_or_after(const Hit *hits, int32_t begin, int32_t end, int64_t time_ticks)
{
    while (begin < end) {
        int32_t middle = begin + (end - begin) / 2;
        if (hits[middle].time_ticks < time_ticks)
            begin = middle + 1;
        else
            end = middle;
    }
    return begin;
}

/* The first hit of each core lists its bunch, so an empty bunch costs nothing. */
INLINE void split_at_hit(const Chunk *chunk, Tally *tally, int32_t index)
{
    const ChunkHeader *header = chunk->header;
    const Hit *raw = chunk->raw;
    if (index < header->range.core_begin || index >= header->range.core_end)
        return;
    int32_t time_ticks = raw[index].time_ticks;
    int32_t start_ticks = time_ticks - (time_ticks + header->phase_ticks) % header->bunch_ticks;
    if (index > header->range.core_begin && raw[index - 1].time_ticks >= start_ticks)
        return;
    HitRange range;
    range.begin = first_at_or_after(raw, 0, index, time_ticks - header->margin_ticks);
    range.core_begin = index;
    range.core_end =
        first_at_or_after(raw, index, header->range.core_end, (int64_t)start_ticks + header->bunch_ticks);
    range.end = first_at_or_after(raw, range.core_end, header->range.end,
                                  (int64_t)raw[range.core_end - 1].time_ticks + header->margin_ticks);
    chunk->bunches[chunk_add(&tally->bunch_count, 1)] = range;
}

INLINE void open_bunch(const Bunch *bunch, HitRange range)
{
    BunchState *state = bunch->state;
    state->range = range;
    for (int32_t pass = 0; pass < MAX_PASSES; pass++) {
        for (int32_t list = 0; list < BUNCH_LIST_COUNT; list++)
            state->counts[pass][list] = 0;
        state->leads_begun[pass] = 0;
    }
    /* At least one hit of padding ends the last slice. */
    state->counts[0][LIST_HITS] = ((range.end - range.begin) / FRAME_HITS + 1) * FRAME_HITS;
}

INLINE void start_step(const Bunch *bunch, int32_t index)
{
    bunch->state->started_ns[index] = clock_ns();
}

INLINE void start_chunk_step(const Bunch *bunch, int32_t index)
{
    bunch->output.tally->step_ns[index] = clock_ns();
}

INLINE void tally_list(const Bunch *bunch, int32_t list)
{
    int32_t most = 0;
    for (int32_t pass = 0; pass < MAX_PASSES; pass++) {
        int32_t count = bunch->state->counts[pass][list];
        most = later(most, count < 0 ? INT32_MAX : count);
    }
    chunk_raise(&bunch->output.tally->needed[list], most);
}

/* Adds one step's time, and its share of the lists' demands, to the chunk's tally, once the last is over. */
INLINE void tally_step(const Bunch *bunch, const Schedule *schedule, int32_t index)
{
    Tally *tally = bunch->output.tally;
    const uint64_t *started_ns = bunch->state->started_ns;
    Step step = schedule->steps[index];
    uint64_t ended_ns = index + 1 < schedule->bunch_steps ? started_ns[index + 1] : clock_ns();
    chunk_sum(&tally->step_ns[index], ended_ns - started_ns[index]);
    chunk_sum(&tally->step_items[index], (uint64_t)list_length(bunch, step.pass, step.list));
    for (int32_t list = index; list < BUNCH_LIST_COUNT; list += schedule->bunch_steps)
        tally_list(bunch, list);
}

INLINE int32_t hit_count(const Bunch *bunch)
{
    return bunch->state->range.end - bunch->state->range.begin;
}

INLINE void open_frame(const Bunch *bunch, int32_t first)
{
    const Hit *hits = bunch->chunk.ordered + bunch->state->range.begin;
    Frame frame = {0, 0, 0};
    /* A look-up that ends in this frame ends no earlier than the frame before it does. */
    if (first) {
        int32_t from_ticks = hits[first - 1].time_ticks - bunch->physics.windows.history_ticks;
        int32_t reach = FRAME_HITS;
        while (reach < first && hits[first - reach].time_ticks >= from_ticks)
            reach *= 4;
        frame.oldest_hit = first_at_or_after(hits, later(first - reach, 0), first, from_ticks);
    }
    int32_t count = earlier(first + FRAME_HITS, hit_count(bunch)) - frame.oldest_hit;
    int32_t first_entry =
        fitting(bunch, LIST_ENTRIES, bunch_add_many(list_counter(bunch, 0, LIST_ENTRIES), count), count);
    frame.first_entry = later(first_entry, 0);
    frame.entry_count = first_entry < 0 ? 0 : count;
    bunch->frames[first / FRAME_HITS] = frame;
}

INLINE void load_hit(const Bunch *bunch, Step step, int32_t index)
{
    (void)step;
    bool is_padding = index >= hit_count(bunch);
    Hit hit = {NEVER_TICKS, 0};
    if (!is_padding)
        hit = bunch->chunk.ordered[bunch->state->range.begin + index];
    bunch->hits[index] = hit;
    bunch->taken[index] = is_padding ? HIT_RETIRED : HIT_FREE;
    bunch->claims[index] = 0;
    bunch->triplet_bins[index] = -1;
    if (bunch->physics.needs_skewlets)
        bunch->half_skewlet_bins[index] = bunch->skewlet_bins[index] = -1;
    if (index % SLICE_HITS == SLICE_HITS - 1)
        bunch->slice_ends[index / SLICE_HITS] = hit.time_ticks;
    /* The first threads open all the frames, so that their searches share a few warps. */
    if (index <= hit_count(bunch) / FRAME_HITS)
        open_frame(bunch, index * FRAME_HITS);
}

#endif
