/* Carves the arrays of layout.h out of single blocks of memory, on the host or a device. Each function
 * returns the bytes that it used; with a NULL block it only measures. */
#ifndef ENGINE_CARVE_H
#define ENGINE_CARVE_H

#include "engine/strategy.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { BLOCK_ALIGNMENT = 256 };

/* In the order: ordered, raw_index, bunches, tally, header, raw. A device needs the part from the tally
 * on where it does the bunching, and the part before `raw` where the host does. */
size_t carve_chunk(char *block, const Room *room, Chunk *chunk, Tally **tally);

/* In the order: tracks, track_hits. */
size_t carve_output(char *block, const Room *room, ChunkOutput *output);

size_t carve_scratch(char *block, const Room *room, Bunch *bunch);

#ifdef __cplusplus
}
#endif
#endif
