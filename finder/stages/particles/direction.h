/* Which way a track flew that is displaced or curls: by its loss of energy, its flight time and its place.
 */
#ifndef PARTICLES_DIRECTION_H
#define PARTICLES_DIRECTION_H

#include "finder/stages/fit/network.h"
#include "finder/stages/particles/trials.h"

enum { ROUTE_CLUES = 15, SHARED_CLUES = 15, CONTRARY_CLUES = 5 };
enum { DIRECTION_CLUES = SHARED_CLUES + 2 * ROUTE_CLUES + CONTRARY_CLUES };

WEIGHTS direction_weights[WEIGHT_COUNT(DIRECTION_CLUES, WIDE_UNITS)] = {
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

/* The longest of a curler's arcs that the search has taken to fly the other way. One of the two is wrong. */
INLINE void describe_contrary_arc(const Bunch *bunch, int32_t index, float *clues)
{
    const ChunkOutput *output = &bunch->output;
    const FollowCuts *cuts = &bunch->physics.follow;
    const FoundTrack *first = &output->found[index], *arc = NULL;
    NO_UNROLL
    for (int32_t at = joint_of(bunch, index).later_pieces - 1; at >= 0; at = output->joints[at].next - 1) {
        const FoundTrack *piece = &output->found[at];
        if (is_other_arc(cuts, first, piece) && !is_later_arc(cuts, first, piece) &&
            (!arc || piece->hit_count > arc->hit_count ||
             (piece->hit_count == arc->hit_count && piece->order < arc->order)))
            arc = piece;
    }
    if (!arc)
        return;
    clues[0] = size_clue(0.1f * to_real(arc->hit_count));
    clues[1] = to_real(arc->kind == TF_TRACK_PROMPT);
    clues[2] = signed_clue(seeds_apart_ns(arc, first) + (arc->helix.t0_ns - first->helix.t0_ns));
    clues[3] =
        signed_clue(20.0f * (magnitude(arc->helix.curvature_per_cm / first->helix.curvature_per_cm) - 1.0f));
    if (arc->has_z && first->has_z)
        clues[4] = signed_clue(0.2f * (arc->helix.z0_cm - first->helix.z0_cm) * first->helix.tan_lambda);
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
    int32_t later_hits = arc_hits_of(bunch, index) - onward->premise.hit_count;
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
        signed_clue(onward->dedx.rise_pull),
        onward->premise.has_slope && backward->premise.has_slope
            ? signed_clue(0.2f * (end->z_cm - start->z_cm) * start->tan_lambda)
            : 0.0f,
        size_clue(0.1f * to_real(joint_of(bunch, index).later_hits))};
    describe_contrary_arc(bunch, index, clues + DIRECTION_CLUES - CONTRARY_CLUES);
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
