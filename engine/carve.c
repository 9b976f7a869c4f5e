#include "engine/carve.h"

#include <string.h>

static void *take(char *block, size_t *used, size_t count, size_t item_bytes)
{
    char *start = block ? block + *used : NULL;
    *used += (count * item_bytes + BLOCK_ALIGNMENT - 1) / BLOCK_ALIGNMENT * BLOCK_ALIGNMENT;
    return start;
}

#define TAKE(array, count) ((array) = take(block, &used, (size_t)(count), sizeof *(array)))

size_t carve_chunk(char *block, const Room *room, Chunk *chunk, Tally **tally)
{
    size_t used = 0;
    TAKE(chunk->ordered, room->chunk_hits);
    TAKE(chunk->raw_index, room->chunk_hits);
    TAKE(chunk->bunches, room->bunches);
    TAKE(*tally, 1);
    TAKE(chunk->header, 1);
    TAKE(chunk->raw, room->chunk_hits);
    return used;
}

size_t carve_output(char *block, const Room *room, ChunkOutput *output)
{
    size_t used = 0;
    TAKE(output->tracks, room->capacity[LIST_TRACKS]);
    TAKE(output->track_hits, room->capacity[LIST_TRACK_HITS]);
    return used;
}

size_t carve_scratch(char *block, const Room *room, Bunch *bunch)
{
    const int32_t *capacity = room->capacity;
    size_t used = 0, slots = (size_t)capacity[LIST_HITS], frames = slots / FRAME_HITS;
    memcpy(bunch->capacity, capacity, sizeof bunch->capacity);
    TAKE(bunch->state, 1);
    TAKE(bunch->hits, slots);
    TAKE(bunch->claims, slots);
    TAKE(bunch->frames, frames);
    TAKE(bunch->latest, frames * (size_t)bunch->detector.table_stride);
    TAKE(bunch->triplet_bins, slots);
    TAKE(bunch->half_skewlet_bins, slots);
    TAKE(bunch->skewlet_bins, slots);
    TAKE(bunch->half_skewlets, capacity[LIST_HALF_SKEWLETS]);
    TAKE(bunch->skewlets, capacity[LIST_SKEWLETS]);
    TAKE(bunch->pivots, capacity[LIST_PIVOTS]);
    TAKE(bunch->triplets, capacity[LIST_TRIPLETS]);
    TAKE(bunch->seeds, capacity[LIST_SEEDS]);
    TAKE(bunch->candidates, capacity[LIST_CANDIDATES]);
    TAKE(bunch->circles, capacity[LIST_CIRCLES]);
    TAKE(bunch->fits, capacity[LIST_FITS]);
    TAKE(bunch->fit_hits, capacity[LIST_FIT_HITS]);
    TAKE(bunch->winners, capacity[LIST_WINNERS]);
    return used;
}
