/* Hands finished tracks to the chunk's output. */
#ifndef STAGES_REPORT_H
#define STAGES_REPORT_H

#include "stages/hit_list.h"

/* A track belongs to the bunch whose core holds its seed hit. Its hits go out in order of path. */
INLINE void report_tracks(const Bunch *bunch, Step step, const Track *track, Int seed_hit, Int partner_hit,
                          Real chi2, Int skewed_hits, const HitList *list, Mask wanted)
{
    const ChunkOutput *output = &bunch->output;
    HitRange range = bunch->state->range;
    Int seed = seed_hit + range.begin, *keys = list->room->labels;
    EACH_LISTED (hit, i, list) { /* the path takes the place of lean and layer */
        keys[i] = (hit.slot.time_and_path & (HALF_WORD - 2)) << (LAYER_SHIFT - 1) |
                  (hit.label & ((1 << LAYER_SHIFT) - 1));
    }
    EACH_LANE (lane, wanted & (seed >= range.core_begin) & (seed < range.core_end)) {
        int32_t count = LANE(list->count, lane), bucket = LANE(seed, lane) / BUCKET_HITS;
        int32_t index = append(bunch, step.pass, LIST_TRACKS, 1),
                first = append(bunch, step.pass, LIST_TRACK_HITS, count);
        if (index >= 0 && first >= 0) {
            uint64_t order = (uint64_t)LANE(seed, lane) << HIT_INDEX_BITS |
                             (uint64_t)(LANE(partner_hit, lane) + range.begin);
            FoundTrack found = {order * MAX_PASSES + step.pass,
                                chunk_exchange(&output->bucket_heads[bucket], index + 1),
                                count,
                                first,
                                bunch->hits[LANE(seed_hit, lane)].time_ticks,
                                LANE(skewed_hits, lane),
                                LANE(chi2, lane),
                                HELIX_OF_LANE(*track, lane)};
            output->found[index] = found;
            chunk_sum(&output->bucket_sums[bucket], (uint64_t)1 << 32 | (uint64_t)count);

            for (int32_t i = 0; i < count; i++) { /* an insertion sort: they are nearly in order already */
                int32_t key = LANE(keys[i], lane), at = i;
                for (; at > 0 && LANE(keys[at - 1], lane) > key; at--)
                    LANE(keys[at], lane) = LANE(keys[at - 1], lane);
                if (at < i)
                    LANE(keys[at], lane) = key;
            }
            for (int32_t i = 0; i < count; i++)
                output->found_hits[first + i] =
                    (LANE(keys[i], lane) & ((1 << LAYER_SHIFT) - 1)) - MAX_FRAME_ENTRIES + LANE(seed, lane);
        }
    }
}

#endif
