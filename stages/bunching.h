/* Stage 1. Orders a chunk's hits, cuts it into bunches, and loads a bunch into its scratch arrays.
 *
 *        margin |   core of bunch k   | margin
 *     ----------+---------------------+----------> time
 *               kL                 (k+1)L
 */
#ifndef STAGES_BUNCHING_H
#define STAGES_BUNCHING_H

#include "stages/lists.h"
#include "stages/windows.h"

enum { LONG_AGO_TICKS = -(1 << 30), NEVER_TICKS = INT32_MAX };

/* Hits of equal time are ranked by tube, so the order of the input's rows never shows. */
INLINE void order_hit(const Chunk *chunk, int32_t index)
{
    const ChunkHit *raw = chunk->raw;
    ChunkHit hit = raw[index];
    int32_t rank = index, end = chunk->header->range.end;
    for (int32_t other = index - 1; other >= 0 && raw[other].time_ticks == hit.time_ticks; other--)
        rank -= raw[other].tube > hit.tube;
    for (int32_t other = index + 1; other < end && raw[other].time_ticks == hit.time_ticks; other++)
        rank += raw[other].tube < hit.tube;
    chunk->ordered[rank] = hit;
    chunk->raw_index[rank] = index;
}

INLINE int32_t first_at_or_after(const ChunkHit *hits, int32_t begin, int32_t end, int64_t time_ticks)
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
    const ChunkHit *raw = chunk->raw;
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
    for (int32_t pass = 0; pass < MAX_PASSES; pass++)
        for (int32_t list = 0; list < LIST_TRACKS; list++)
            state->counts[pass][list] = 0;
    /* Slot 0, the hits, and at least one slot of padding that ends the last frame. */
    state->counts[0][LIST_HITS] = ((range.end - range.begin + 1) / FRAME_HITS + 1) * FRAME_HITS;
}

INLINE void start_step(const Bunch *bunch, int32_t index)
{
    bunch->state->started_ns[index] = clock_ns();
}

/* Adds one step's demand and time to the chunk's tally, once the last step is over. */
INLINE void tally_step(const Bunch *bunch, const Schedule *schedule, int32_t index)
{
    Tally *tally = bunch->output.tally;
    const uint64_t *started_ns = bunch->state->started_ns;
    Step step = schedule->steps[index];
    uint64_t ended_ns = index + 1 < schedule->step_count ? started_ns[index + 1] : clock_ns();
    chunk_sum(&tally->step_ns[index], ended_ns - started_ns[index]);
    chunk_sum(&tally->step_items[index], (uint64_t)list_length(bunch, step.pass, step.list));
    chunk_raise(&tally->needed[step.list], *list_counter(bunch, step.pass, step.list));
    if (step.list == LIST_FITS)
        chunk_raise(&tally->needed[LIST_FIT_HITS], *list_counter(bunch, step.pass, LIST_FIT_HITS));
}

/* A slot's index into Chunk.ordered. */
INLINE int32_t chunk_index(const Bunch *bunch, int32_t slot)
{
    return bunch->state->range.begin + slot - 1;
}

INLINE bool in_core(const Bunch *bunch, int32_t slot)
{
    int32_t index = chunk_index(bunch, slot);
    return index >= bunch->state->range.core_begin && index < bunch->state->range.core_end;
}

INLINE void load_hit(const Bunch *bunch, Step step, int32_t slot)
{
    (void)step;
    HitRange range = bunch->state->range;
    const ChunkHit *ordered = bunch->chunk.ordered;
    int32_t index = chunk_index(bunch, slot);
    Hit hit = {slot ? NEVER_TICKS : LONG_AGO_TICKS, 0, 1, bunch->detector.tube_count};
    if (slot && index < range.end) {
        hit.time_ticks = ordered[index].time_ticks;
        hit.tube = ordered[index].tube;
        hit.taken = 0;
    }
    bunch->hits[slot] = hit;
    bunch->claims[slot] = 0;
    bunch->half_skewlet_bins[slot] = bunch->skewlet_bins[slot] = -1;
    if (slot % FRAME_HITS != FRAME_HITS - 1)
        return;

    /* A look-up that ends in this frame ends no earlier than the frame before it does. */
    Frame frame = {hit.time_ticks, 1};
    int32_t before = index - FRAME_HITS;
    if (before >= range.begin) {
        int32_t from_ticks = ordered[before].time_ticks - HISTORY_NS * TICKS_PER_NS;
        frame.oldest_hit += first_at_or_after(ordered, range.begin, before, from_ticks) - range.begin;
    }
    bunch->frames[slot / FRAME_HITS] = frame;
}

#endif
