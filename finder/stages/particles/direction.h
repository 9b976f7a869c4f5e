/* Which way a track flew that is displaced or curls: by its loss of energy, its flight time and its place.
 */
#ifndef PARTICLES_DIRECTION_H
#define PARTICLES_DIRECTION_H

#include "finder/stages/fit/network.h"
#include "finder/stages/particles/trials.h"

enum { ROUTE_CLUES = 15, SHARED_CLUES = 24, PIECE_WAY_CLUES = 6 + 2 * HANDOVER_CLUES };
enum { DIRECTION_CLUES = SHARED_CLUES + 2 * ROUTE_CLUES + PIECE_WAY_CLUES };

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

/* The longest other piece of the track, which it has most likely flown to. */
INLINE void describe_next_piece(const Bunch *bunch, int32_t index, float *clues)
{
    const ChunkOutput *output = &bunch->output;
    const FoundTrack *first = &output->found[index], *next = NULL;
    NO_UNROLL
    for (int32_t at = joint_of(bunch, index).later_pieces - 1; at >= 0; at = output->joints[at].next - 1) {
        const FoundTrack *piece = &output->found[at];
        if (has_helix(piece) && (!next || piece->hit_count > next->hit_count ||
                                 (piece->hit_count == next->hit_count && piece->order < next->order)))
            next = piece;
    }
    if (!next)
        return;
    const Outline *own = &output->outlines[output->joints[index].rank],
                  *other = &output->outlines[output->joints[next - output->found].rank];
    float seeds_ns = seeds_apart_ns(next, first);
    bool is_alike = first->helix.curvature_per_cm * next->helix.curvature_per_cm > 0.0f;
    clues[0] = size_clue(0.1f * to_real(next->hit_count)) * (is_alike ? 1.0f : -1.0f);
    clues[1] = to_real(next->kind == TF_TRACK_PROMPT) * (is_alike ? 1.0f : -1.0f);
    clues[2] = signed_clue(0.5f * (seeds_ns + other->glance.age_ns - own->glance.age_ns));
    clues[3] = signed_clue(other->last.time_ns - other->first.time_ns) * (is_alike ? 1.0f : -1.0f);
    clues[4] = signed_clue(20.0f * (other->last.curvature_per_cm / other->first.curvature_per_cm - 1.0f)) *
               (is_alike ? 1.0f : -1.0f);
    clues[5] = size_clue(0.1f * to_real(next->hit_count));
    describe_handovers(&bunch->physics, &own->first, &own->last, other, seeds_ns, first->has_z && next->has_z,
                       clues + 6);
}

INLINE bool choose_direction_wants(const Bunch *bunch, Step step, int32_t rank)
{
    (void)step;
    return rank < reported_track_count(bunch) && bunch->output.sketches[rank].has_two_ways;
}

/* The two routes have the same hits, or are the first and the last arc. */
INLINE void choose_direction(const Bunch *bunch, Step step, int32_t rank)
{
    (void)step;
    const int32_t index = bunch->output.sketches[rank].found;
    Inquiry *inquiry = &bunch->output.inquiries[index];
    const Explanation *onward = &inquiry->ways[ONWARD], *backward = &inquiry->ways[BACKWARD];
    const Pose *start = &onward->premise.first, *end = &backward->premise.first;
    int32_t later_hits = arc_hits_of(bunch, index) - onward->premise.hit_count;
    bool has_dedx = onward->dedx.weight > 0.0f;
    Sketch own = sketch_of(bunch, index, onward);
    own.last = *end;
    own.t0_ns = lesser(latest_start_ns(&bunch->physics, start), latest_start_ns(&bunch->physics, end));
    own.is_from_target = false;
    const Company company = company_of(bunch, &own, rank);
    const float collision_ns = own.t0_ns - lateness_ns(&company);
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
        size_clue(0.1f * to_real(joint_of(bunch, index).later_hits)),
        size_clue(company.from_target_in_time),
        contact_clue(company.first.from_target_cm2),
        contact_clue(company.last.from_target_cm2),
        contact_clue(company.first.other_cm2),
        contact_clue(company.last.other_cm2),
        signed_clue(0.5f * (latest_start_ns(&bunch->physics, start) - collision_ns)),
        signed_clue(0.5f * (latest_start_ns(&bunch->physics, end) - collision_ns)),
        signed_clue(onward->start.pose.time_ns - collision_ns),
        signed_clue(backward->start.pose.time_ns - collision_ns)};
    describe_next_piece(bunch, index, clues + DIRECTION_CLUES - PIECE_WAY_CLUES);
    describe_start(bunch, onward, clues + SHARED_CLUES);
    describe_start(bunch, backward, clues + SHARED_CLUES + ROUTE_CLUES);
    inquiry->direction_probability = judge(direction_weights, WIDE_UNITS, clues, DIRECTION_CLUES);
}

/* Once the direction is chosen; NULL for a stub, and where no fit holds. A fit can stray from its tubes and
 * settle there, by disowning their hits. */
INLINE const Explanation *verdict_of(const Inquiry *inquiry)
{
    const Explanation *way = &inquiry->ways[inquiry->direction_probability < 0.5f ? BACKWARD : ONWARD];
    return is_explained(way) && 2 * way->hits.met >= way->premise.hit_count ? way : NULL;
}

#endif
