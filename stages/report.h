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
    Int seed = seed_hit + range.begin;
    EACH_LANE(lane, wanted & (seed >= range.core_begin) & (seed < range.core_end))
    {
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

            /* An insertion sort in the finds, which are nearly in order already. */
            Find *finds = list->slots->finds;
            for (int32_t i = 0; i < count; i++) {
                float path = LANE(finds[i].path_cm, lane);
                int32_t hit = HIT_OF(LANE(list->slots->spots[i].label, lane)), at = i;
                for (; at > 0 && LANE(finds[at - 1].path_cm, lane) > path; at--) {
                    LANE(finds[at].path_cm, lane) = LANE(finds[at - 1].path_cm, lane);
                    LANE(finds[at].tag, lane) = LANE(finds[at - 1].tag, lane);
                }
                LANE(finds[at].path_cm, lane) = path;
                LANE(finds[at].tag, lane) = hit;
            }
            for (int32_t i = 0; i < count; i++)
                output->found_hits[first + i] = LANE(finds[i].tag, lane) + range.begin;
        }
    }
}

#endif
