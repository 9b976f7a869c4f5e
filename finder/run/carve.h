/* Carves the arrays of layout.h out of single blocks of memory, on the host or a device. Each function
 * returns the bytes that it used; with a NULL block it only measures. */
#ifndef RUN_CARVE_H
#define RUN_CARVE_H

#include "finder/run/strategy.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { BLOCK_ALIGNMENT = 256 };

static inline int32_t bucket_count(const Room *room)
{
    return room->chunk_hits / BUCKET_HITS + 1;
}

/* The hits as they come, and if asked the arrays that bunching fills. */
size_t carve_input(char *block, const Room *room, bool with_bunching, Chunk *chunk);

/* The final tracks and hit ids. */
size_t carve_output(char *block, const Room *room, ChunkOutput *output);

/* The two above, and the tracks as they are found. The counters that start at zero lie together, from the
 * tally up to the header. */
size_t carve_whole_chunk(char *block, const Room *room, Bunch *bunch);

/* Sets the header and clears the counters, in host memory. */
void begin_chunk(const Chunk *chunk, const ChunkOutput *output, const ChunkHeader *header);

size_t carve_scratch(char *block, const Room *room, Bunch *bunch);

#ifdef __cplusplus
}
#endif
#endif
