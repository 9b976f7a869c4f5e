/* Hands finished tracks to the chunk's output. */
#ifndef STAGES_REPORT_H
#define STAGES_REPORT_H

#include "stages/bunching.h"
#include "stages/hit_list.h"

/* A track belongs to the bunch whose core holds its seed hit. Its hits go out in order of path. */
INLINE void report_tracks(const Bunch *bunch, Step step, const Track *track, Int seed_hit, Int partner_hit,
                          Real chi2, Int skewed_hits, const HitList *list, Mask wanted)
{
    EACH_LANE(lane, wanted)
    {
        int32_t seed = LANE(seed_hit, lane), count = LANE(list->count, lane);
        if (in_core(bunch, seed)) {
            int32_t index = append(bunch, step.pass, LIST_TRACKS, 1);
            int32_t first = append(bunch, step.pass, LIST_TRACK_HITS, count);
            uint64_t order = (uint64_t)chunk_index(bunch, seed) << HIT_INDEX_BITS |
                             (uint64_t)chunk_index(bunch, LANE(partner_hit, lane));
            FoundTrack found = {order << ORDER_PASS_BITS | step.pass,
                                HELIX_OF_LANE(*track, lane),
                                LANE(chi2, lane),
                                bunch->hits[seed].time_ticks,
                                first,
                                count,
                                LANE(skewed_hits, lane),
                                {0, 0}};
            if (index >= 0)
                bunch->output.tracks[index] = found;
            ListedHit *slots = list->slots;
            for (int32_t i = 1; i < count; i++) { /* nearly in order already */
                float path = LANE(slots[i].path_cm, lane);
                int32_t hit = LANE(slots[i].hit, lane), at = i;
                for (; at > 0 && LANE(slots[at - 1].path_cm, lane) > path; at--) {
                    LANE(slots[at].path_cm, lane) = LANE(slots[at - 1].path_cm, lane);
                    LANE(slots[at].hit, lane) = LANE(slots[at - 1].hit, lane);
                }
                LANE(slots[at].path_cm, lane) = path;
                LANE(slots[at].hit, lane) = hit;
            }
            for (int32_t i = 0; first >= 0 && i < count; i++)
                bunch->output.track_hits[first + i] =
                    bunch->chunk.raw_index[chunk_index(bunch, LANE(slots[i].hit, lane))];
        }
    }
}

#endif
