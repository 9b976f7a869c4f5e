/* A claim on a hit is one integer, so that the strongest wins whatever the order of claiming. */
#ifndef SELECT_CLAIMS_H
#define SELECT_CLAIMS_H

#include "finder/stages/simt/lists.h"

enum { SCORE_BITS = 11, SCORE_STEPS_PER_UNIT = 12, ROUNDS_PER_PASS = 2 /* seeds, then fits */ };

/* Later rounds outbid earlier ones, so claims need no clearing. The two pivots break ties, and hits keep
 * their order in every bunch. */
INLINE uint64_t claim_for(int32_t round, float score, int32_t seed_hit, int32_t partner_hit)
{
    uint64_t claim = (uint64_t)round << SCORE_BITS |
                     (uint64_t)earlier((int32_t)(score * SCORE_STEPS_PER_UNIT), (1 << SCORE_BITS) - 1);
    return (claim << HIT_INDEX_BITS | (uint64_t)seed_hit) << HIT_INDEX_BITS | (uint64_t)partner_hit;
}

INLINE uint64_t circle_claim(const Circle *circle, Step step)
{
    return claim_for(step.pass * ROUNDS_PER_PASS, circle->score, circle->seed_hit, circle->partner_hit);
}

INLINE uint64_t lead_claim(const Lead *lead, Step step)
{
    return claim_for(step.pass * ROUNDS_PER_PASS, 16.0f * lead->score, lead->seed_hit, 0);
}

/* Whether that is the claim of one of the leads of the same chain. */
INLINE bool is_of_chain(uint64_t claim, const Lead *lead, Step step)
{
    const uint64_t score_bits = (uint64_t)((1 << SCORE_BITS) - 1) << 2 * HIT_INDEX_BITS;
    return (claim & ~score_bits) == (lead_claim(lead, step) & ~score_bits);
}

INLINE uint64_t fit_claim(const Bunch *bunch, const Fit *fit, Step step)
{
    float scale =
        bunch->physics.passes[step.pass].kind == PASS_FROM_TARGET ? 1.0f : 0.25f; /* curlers are long */
    return claim_for(step.pass * ROUNDS_PER_PASS + 1, scale * fit->score, fit->seed_hit, fit->partner_hit);
}

/* Stores one of a new fit's hits, and claims it. */
INLINE void enter_hit(const Bunch *bunch, Step step, const Fit *fit, int32_t index, int32_t hit)
{
    bunch->fit_hits[fit->first_hit + index] = hit;
    bunch_raise(&bunch->claims[hit], fit_claim(bunch, fit, step));
}

#endif
