/* Hands finished tracks to the chunk's output. A track belongs to the bunch whose core holds its seed hit. */
#ifndef SELECT_REPORT_H
#define SELECT_REPORT_H

#include "finder/stages/fit/covariance.h"

INLINE TfHitDetail unmeasured_hit(void)
{
    TfHitDetail hit = {0, 0, NAN, NAN, NAN, NAN, NAN, NAN, NAN};
    return hit;
}

/* Completes `found`, whose first_hit must have been appended, and files it under its seed. The hits are
 * numbered as in the bunch. Returns its index, or -1 if there is no room. */
INLINE int32_t file_track(const Bunch *bunch, Step step, int32_t seed_hit, int32_t partner_hit,
                          FoundTrack *found)
{
    const ChunkOutput *output = &bunch->output;
    int32_t index = append(bunch, step.pass, LIST_TRACKS, 1), begin = bunch->state->range.begin;
    if (index < 0 || found->first_hit < 0)
        return -1;
    int32_t seed = seed_hit + begin, bucket = seed / BUCKET_HITS;
    found->order =
        ((uint64_t)seed << HIT_INDEX_BITS | (uint64_t)(partner_hit + begin)) * MAX_PASSES + step.pass;
    found->next = chunk_exchange(&output->bucket_heads[bucket], index + 1);
    found->seed_ticks = bunch->hits[seed_hit].time_ticks;
    output->found[index] = *found;
    if (bunch->physics.has_outlines)
        output->joints[index] = lone_joint(index);
    chunk_sum(&output->bucket_sums[bucket], (uint64_t)1 << 32 | (uint64_t)found->hit_count);

    return index;
}

INLINE Mask is_in_core(const Bunch *bunch, Int hit)
{
    HitRange range = bunch->state->range;
    return (hit >= range.core_begin - range.begin) & (hit < range.core_end - range.begin);
}

/* What a fit knows besides its helix. */
typedef struct {
    Int kind;
    Mask has_z;
    Int ndf; /* negative without a fit */
    Real chi2, variances[HELIX_PARAMETERS];
    Real score;
    Int lost_hits;
} Outcome;

/* For prompt tracks, whose hits go out in order of path. Returns each one's index in the output, or -1. */
INLINE Int report_tracks(const Bunch *bunch, Step step, const Track *track, Int seed_hit, Int partner_hit,
                         const Outcome *outcome, const HitList *list, Mask wanted)
{
    Int seed = seed_hit + bunch->state->range.begin, index = integer(-1), *keys = list->room->labels;
    EACH_LISTED (hit, i, list) { /* the path takes the place of lean and layer */
        keys[i] = (hit.slot.time_and_path & (HALF_WORD - 2)) << (LAYER_SHIFT - 1) |
                  (hit.label & ((1 << LAYER_SHIFT) - 1));
    }
    EACH_LANE (lane, wanted & is_in_core(bunch, seed_hit)) {
        int32_t count = LANE(list->count, lane), first = append(bunch, step.pass, LIST_TRACK_HITS, count);
        FoundTrack found = {0,
                            0,
                            count,
                            first,
                            0,
                            (int16_t)LANE(outcome->kind, lane),
                            (int16_t)(LANE(outcome->has_z, lane) != 0),
                            LANE(outcome->ndf, lane),
                            LANE(outcome->chi2, lane),
                            HELIX_OF_LANE(*track, lane),
                            {0},
                            LANE(outcome->score, lane),
                            LANE(outcome->lost_hits, lane),
                            {0}};
        UNROLL
        for (int32_t row = 0; row < HELIX_PARAMETERS; row++)
            found.variances[row] = LANE(outcome->variances[row], lane);
        LANE(index, lane) = file_track(bunch, step, LANE(seed_hit, lane), LANE(partner_hit, lane), &found);
        if (LANE(index, lane) >= 0) {
            NO_UNROLL
            for (int32_t i = 0; bunch->physics.hit_details && i < count; i++)
                bunch->output.found_hit_details[first + i] = unmeasured_hit();
            for (int32_t i = 0; i < count; i++) { /* an insertion sort: they are nearly in order already */
                int32_t key = LANE(keys[i], lane), at = i;
                for (; at > 0 && LANE(keys[at - 1], lane) > key; at--)
                    LANE(keys[at], lane) = LANE(keys[at - 1], lane);
                if (at < i)
                    LANE(keys[at], lane) = key;
            }
            for (int32_t i = 0; i < count; i++)
                bunch->output.found_hits[first + i] =
                    (LANE(keys[i], lane) & ((1 << LAYER_SHIFT) - 1)) - MAX_FRAME_ENTRIES + LANE(seed, lane);
        }
    }
    return index;
}

/* With Physics.search_details, for the tracks at these indices of the output; -1 stands for none. */
INLINE void report_fits(const Bunch *bunch, Int index, bool is_free, const Track *track,
                        const Covariance *covariance)
{
    EACH_LANE (lane, index >= 0) {
        FoundDetail *detail = &bunch->output.found_details[LANE(index, lane)];
        FoundFit *fit = is_free ? &detail->free : &detail->reported;
        Helix helix = HELIX_OF_LANE(*track, lane);
        fit->helix = helix;
        UNROLL
        for (int32_t row = 0; row < HELIX_PARAMETERS; row++) {
            UNROLL
            for (int32_t column = 0; column <= row; column++)
                fit->covariance[row][column] = LANE(covariance->at[row][column], lane);
        }
    }
}

#endif
