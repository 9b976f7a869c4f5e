/* Stage 8. In each round every fit claims its free hits by an integer maximum. A fit that holds enough
 * of its hits wins and takes them; one that has lost too many to winners drops out; the rest wait.
 * A hit ends up on one track at most. */
#ifndef STAGES_ARBITRATION_H
#define STAGES_ARBITRATION_H

#include "stages/lists.h"

enum { SCORE_BITS = 12, SCORE_STEPS_PER_UNIT = 16 };

/* Later rounds outbid earlier ones, so claims need no clearing. The two pivots break ties, and hits
 * keep their order in every bunch. */
INLINE uint64_t claim_of(const Fit *fit, Step step)
{
    uint64_t claim = (uint64_t)step.pass * ARBITRATION_ROUNDS + step.round;
    int32_t score = earlier((int32_t)(fit->score * SCORE_STEPS_PER_UNIT), (1 << SCORE_BITS) - 1);
    claim = claim << SCORE_BITS | (uint64_t)score;
    claim = claim << HIT_INDEX_BITS | (uint64_t)fit->seed_hit;
    return claim << HIT_INDEX_BITS | (uint64_t)fit->partner_hit;
}

INLINE bool keeps_enough(const Bunch *bunch, Step step, const Fit *fit, int32_t kept)
{
    float share = (float)kept / (float)fit->found_hits;
    return kept >= MIN_TRACK_HITS && share >= bunch->physics.cuts.min_kept_share &&
           share * fit->score >= bunch->physics.passes[step.pass].min_score;
}

INLINE void claim_hits(const Bunch *bunch, Step step, int32_t item)
{
    Fit *fit = &bunch->fits[item];
    if (fit->won || !fit->hit_count)
        return;
    int32_t *hits = bunch->fit_hits + fit->first_hit, kept = fit->hit_count;
    if (step.round) { /* the first round's fits were made of free hits */
        int32_t count = kept;
        kept = 0;
        for (int32_t i = 0; i < count; i++)
            if (!bunch->taken[hits[i]])
                hits[kept++] = hits[i];
        fit->hit_count = kept = keeps_enough(bunch, step, fit, kept) ? kept : 0;
    }
    uint64_t claim = claim_of(fit, step);
    for (int32_t i = 0; i < kept; i++)
        bunch_raise(&bunch->claims[hits[i]], claim);
}

INLINE void award_hits(const Bunch *bunch, Step step, int32_t item)
{
    Fit *fit = &bunch->fits[item];
    if (fit->won || !fit->hit_count)
        return;
    int32_t *hits = bunch->fit_hits + fit->first_hit, count = fit->hit_count, held = 0;
    uint64_t claim = claim_of(fit, step), holds = 0;
    for (int32_t first = 0; first < count; first += LOADS_AT_ONCE) {
        uint64_t claims[LOADS_AT_ONCE];
        UNROLL for (int32_t i = 0; i < LOADS_AT_ONCE; i++) claims[i] =
            bunch->claims[hits[earlier(first + i, count - 1)]];
        UNROLL for (int32_t i = 0; i < LOADS_AT_ONCE; i++)
        {
            bool holds_it = first + i < count && claims[i] == claim;
            holds |= (uint64_t)holds_it << (first + i);
            held += holds_it;
        }
    }
    if (!keeps_enough(bunch, step, fit, held))
        return;
    for (int32_t i = 0, kept = 0; i < count; i++)
        if (holds >> i & 1) {
            int32_t hit = hits[i];
            bunch->taken[hit] = 1;
            if (kept++ < i)
                hits[kept - 1] = hit;
        }
    fit->hit_count = held;
    fit->won = 1;
    int32_t index = append(bunch, step.pass, LIST_WINNERS, 1);
    if (index >= 0)
        bunch->winners[index] = item;
}

#endif
