/* Stage 8. In each round every fit claims its free hits by an integer maximum. A fit that holds enough
 * of its hits wins and takes them; one that has lost too many to winners drops out; the rest wait.
 * A hit ends up on one track at most. */
#ifndef STAGES_ARBITRATION_H
#define STAGES_ARBITRATION_H

#include "stages/claims.h"

/* Several seeds lead to one track. Before the costly fit in space, a circle drops out if better ones
 * hold both its first and its last hit. */
INLINE void merge_circles(const Bunch *bunch, Step step, int32_t item)
{
    const Circle *circle = &bunch->circles[item];
    uint64_t first = bunch->claims[circle->end_hits[0]], last = bunch->claims[circle->end_hits[1]];
    uint64_t own = circle_claim(circle, step);
    bool is_distinct = first == own || last == own;
    int32_t index = append(bunch, step.pass, LIST_DISTINCT_CIRCLES, is_distinct);
    if (is_distinct && index >= 0)
        bunch->distinct_circles[index] = item;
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
    uint64_t claim = fit_claim(fit, step);
    for (int32_t i = 0; i < kept; i++)
        bunch_raise(&bunch->claims[hits[i]], claim);
}

INLINE void award_hits(const Bunch *bunch, Step step, int32_t item)
{
    Fit *fit = &bunch->fits[item];
    if (fit->won || !fit->hit_count)
        return;
    int32_t *hits = bunch->fit_hits + fit->first_hit, count = fit->hit_count, held = 0;
    uint64_t claim = fit_claim(fit, step), holds = 0;
    for (int32_t first = 0; first < count; first += LOADS_AT_ONCE) {
        uint64_t claims[LOADS_AT_ONCE];
        UNROLL
        for (int32_t i = 0; i < LOADS_AT_ONCE; i++)
            claims[i] = bunch->claims[hits[earlier(first + i, count - 1)]];
        UNROLL
        for (int32_t i = 0; i < LOADS_AT_ONCE; i++) {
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
