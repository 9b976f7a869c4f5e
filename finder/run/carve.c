#include "finder/run/carve.h"

#include "finder/stages/particles/records.h"

#include <string.h>

static void *take(char *block, size_t *used, size_t count, size_t item_bytes)
{
    char *start = block ? block + *used : NULL;
    *used += (count * item_bytes + BLOCK_ALIGNMENT - 1) / BLOCK_ALIGNMENT * BLOCK_ALIGNMENT;
    return start;
}

#define TAKE(array, count) ((array) = take(block, &used, (size_t)(count), sizeof *(array)))

size_t carve_input(char *block, const Room *room, bool with_bunching, Chunk *chunk)
{
    size_t used = 0;
    TAKE(chunk->raw, room->chunk_hits);
    TAKE(chunk->edep_kev, room->particles ? room->chunk_hits : 0);
    TAKE(chunk->ordered, with_bunching ? room->chunk_hits : 0);
    TAKE(chunk->raw_index, with_bunching ? room->chunk_hits : 0);
    TAKE(chunk->bunches, with_bunching ? room->bunches : 0);
    return used;
}

size_t carve_output(char *block, const Room *room, ChunkOutput *output)
{
    size_t used = 0;
    TAKE(output->tracks, room->capacity[LIST_TRACKS]);
    TAKE(output->hit_ids, room->hit_lists ? room->capacity[LIST_TRACK_HITS] : 0);
    TAKE(output->details, room->track_details ? room->capacity[LIST_TRACKS] : 0);
    TAKE(output->starts, room->track_details ? room->capacity[LIST_TRACKS] : 0);
    TAKE(output->particles, room->particles ? room->capacity[LIST_TRACKS] : 0);
    TAKE(output->hit_details, room->hit_details ? room->capacity[LIST_TRACK_HITS] : 0);
    return used;
}

static size_t room_for(const Room *room, const Bunch *bunch, List list)
{
#define SCOPE_OF(NAME, name, item, member, guess, scope) scope,
    static const ListScope scopes[] = {EACH_LIST(SCOPE_OF)};
    bool is_unused = (scopes[list] == WHEN_FOLLOWING && !bunch->physics.follows) ||
                     (scopes[list] == WITH_SKEWLETS && !bunch->physics.needs_skewlets);
    return is_unused ? 0 : (size_t)room->capacity[list];
}

/* What the lengths in layout.h's tables are made of. */
#define ROOM(NAME) room_for(room, bunch, LIST_##NAME)
#define TABLE_STRIDE (size_t) bunch->detector.table_stride
#define TRACK_DETAILS (size_t) room->track_details
#define OUTLINES (size_t) bunch->physics.has_outlines
#define PARTICLES (size_t) room->particles
#define HIT_DETAILS (size_t) room->hit_details
#define TAKE_LIST(NAME, name, item, member, ...) TAKE(owner->member, ROOM(NAME));
#define TAKE_ARRAY(item, member, length) TAKE(owner->member, length);

size_t carve_whole_chunk(char *block, const Room *room, Bunch *bunch)
{
    size_t used = carve_input(block, room, true, &bunch->chunk);
    TAKE(bunch->output.sums_before, bucket_count(room));
    TAKE(bunch->output.tally, 1);
    TAKE(bunch->output.bucket_sums, bucket_count(room));
    TAKE(bunch->output.bucket_heads, bucket_count(room));
    TAKE(bunch->chunk.header, 1);
    used += carve_output(block ? block + used : NULL, room, &bunch->output);
    memcpy(bunch->capacity, room->capacity, sizeof bunch->capacity);
    ChunkOutput *owner = &bunch->output;
    CHUNK_LISTS(TAKE_LIST, TAKE_ARRAY)
    return used;
}

size_t carve_scratch(char *block, const Room *room, Bunch *bunch)
{
    size_t used = 0;
    Bunch *owner = bunch;
    TAKE(bunch->state, 1);
    BUNCH_LISTS(TAKE_LIST, TAKE_ARRAY)
    return used;
}

void begin_chunk(const Chunk *chunk, const ChunkOutput *output, const ChunkHeader *header)
{
    memset(output->tally, 0, (size_t)((const char *)chunk->header - (char *)output->tally));
    *(ChunkHeader *)chunk->header = *header;
}
