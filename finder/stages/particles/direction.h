/* Which way a track flew that is displaced or curls: by its loss of energy, its flight time and its place.
 */
#ifndef PARTICLES_DIRECTION_H
#define PARTICLES_DIRECTION_H

#include "finder/stages/particles/network.h"
#include "finder/stages/particles/trials.h"

enum { ROUTE_CLUES = 15, SHARED_CLUES = 13, DIRECTION_CLUES = 2 * ROUTE_CLUES + SHARED_CLUES };

WEIGHTS direction_weights[WEIGHT_COUNT(DIRECTION_CLUES)] = {
#include "finder/stages/particles/direction_weights.inc"
};

INLINE float target_clue(const Explanation *way)
{
    return size_clue(way->target_chi2 >= 0.0f ? way->target_chi2 : 1e3f);
}

INLINE void describe_start(const Bunch *bunch, const Explanation *way, float *clues)
{
    const Terrain *terrain = &bunch->detector.terrain;
    const Premise *premise = &way->premise;
    const Pose *first = &premise->first;
    const float own[ROUTE_CLUES] = {
        depth_of(terrain, first),
        outward_share(first),
        0.1f * room_to_end_cm(terrain, first),
        premise->has_slope ? 0.025f * first->z_cm : 0.0f,
        signed_clue(first->tan_lambda),
        size_clue(300.0f * magnitude(first->curvature_per_cm)),
        0.5f * target_clue(way),
        size_clue(radius_at(&way->free.pose)),
        signed_clue(premise->has_slope ? 0.2f * way->free.pose.z_cm : 0.0f),
        size_clue(way->cost / to_real(premise->hit_count)),
        to_real(premise->kink_hit != 0),
        to_real(premise->is_from_target),
        size_clue(0.25f * to_real(premise->hit_count)),
        size_clue(100.0f * momentum_doubt_of(&way->start)),
        to_real(first->curvature_per_cm * to_real(bunch->physics.field.sign) < 0.0f)};
    UNROLL
    for (int32_t i = 0; i < ROUTE_CLUES; i++)
        clues[i] = own[i];
}

INLINE bool choose_direction_wants(const Bunch *bunch, Step step, int32_t index)
{
    (void)step;
    return is_explained(&bunch->output.inquiries[index].ways[BACKWARD]);
}

/* The two routes have the same hits, or are the first and the last arc. */
INLINE void choose_direction(const Bunch *bunch, Step step, int32_t index)
{
    (void)step;
    Inquiry *inquiry = &bunch->output.inquiries[index];
    const Explanation *onward = &inquiry->ways[ONWARD], *backward = &inquiry->ways[BACKWARD];
    const Pose *start = &onward->premise.first, *end = &backward->premise.first;
    int32_t later_hits = all_hits_of(bunch, index) - onward->premise.hit_count;
    bool has_dedx = onward->dedx.weight > 0.0f;
    float clues[DIRECTION_CLUES] = {
        later_hits ? 0.0f : signed_clue(backward->cost - onward->cost),
        to_real(!later_hits),
        size_clue(to_real(later_hits)),
        signed_clue(end->time_ns - start->time_ns),
        signed_clue(20.0f * (magnitude(end->curvature_per_cm / start->curvature_per_cm) - 1.0f)),
        size_clue(onward->hits.path_cm * magnitude(onward->start.pose.curvature_per_cm)),
        to_real(onward->premise.has_slope),
        to_real(bunch->physics.t0_known),
        to_real(has_dedx),
        onward->identity.probabilities[TF_ELECTRON],
        onward->identity.probabilities[TF_PROTON],
        has_dedx ? 0.5f * onward->dedx.log_kev_per_cm : 0.0f,
        signed_clue(onward->dedx.rise_pull)};
    describe_start(bunch, onward, clues + SHARED_CLUES);
    describe_start(bunch, backward, clues + SHARED_CLUES + ROUTE_CLUES);
    inquiry->direction_probability = judge(direction_weights, clues, DIRECTION_CLUES);
}

/* Once the direction is chosen; NULL for a stub, and where no fit holds. A fit can stray from its tubes and
 * settle there, by disowning their hits. */
INLINE const Explanation *verdict_of(const Inquiry *inquiry)
{
    const Explanation *way = &inquiry->ways[inquiry->direction_probability < 0.5f ? BACKWARD : ONWARD];
    return is_explained(way) && 2 * way->hits.met >= way->premise.hit_count ? way : NULL;
}

#endif
