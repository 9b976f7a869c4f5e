/* Checks hits and packs them to 8 bytes each. At a billion hits a second this is the host's main work. */
#ifndef STREAM_PACK_H
#define STREAM_PACK_H

#include "finder/detector/tables.h"

typedef struct {
    TubePlaces places;
    int64_t origin_ns;
    bool has_avx2;
    int32_t last_ticks; /* of the hit before */
} Packer;

/* Returns how many were packed: all, or those before the first that is on no tube, out of order, or has a
 * fraction of 1 ns or more. */
size_t pack_hits(Packer *packer, const TfHit *hits, size_t count, Hit *packed);

void pack_energies(const float *edep_kev, size_t count, float *packed);

#endif
