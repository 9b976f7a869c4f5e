/* Finds the times at which far too many tubes fire, as in a spark. No track could be told apart there, and
 * the work would grow with the square of the hits, so those hits are left out and reported.
 *
 * A hit is crowded if its time lies within a run of MAX_CROWD_HITS + 1 hits that lasts a frame's history or
 * less. That depends on the hits alone, so every strategy and chunk size leaves out the same ones. */
#ifndef ENGINE_CROWDS_H
#define ENGINE_CROWDS_H

#include "layout.h"

typedef struct {
    TfSkip *skips; /* of the chunk's core */
    size_t count, capacity;
} Crowds;

/* A quick test that may say yes wrongly, but never no. */
bool may_be_crowded(const Hit *hits, int32_t count, int32_t window_ticks);

/* Closes up `hits` and `ids`, and moves the header's range with them. */
bool remove_crowds(ChunkHeader *header, Hit *hits, int64_t *ids, int32_t window_ticks, Crowds *crowds,
                   TfError *error);

#endif
