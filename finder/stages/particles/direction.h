/* Which way a track flew that is displaced or curls: by its loss of energy, its flight time and its place.
 */
#ifndef PARTICLES_DIRECTION_H
#define PARTICLES_DIRECTION_H

#include "finder/stages/particles/company.h"
#include "finder/stages/particles/trials.h"

enum {
    END_CLUES = 12 + JUNCTIONS_CLUES,
    SHARED_CLUES = 30 + NEAR_JOIN_CLUES,
    PACE_CLUES = 6,
    PIECE_WAY_CLUES = 6 + 2 * HANDOVER_CLUES
};
enum { DIRECTION_CLUES = SHARED_CLUES + 2 * END_CLUES + PACE_CLUES + PIECE_WAY_CLUES };

WEIGHTS direction_weights[WEIGHT_COUNT(DIRECTION_CLUES, WIDE_UNITS, 1)] = {
#include "finder/stages/particles/direction_weights.inc"
};

/* How well the track may have begun beyond this end. */
INLINE void describe_end(const Bunch *bunch, const Sketch *sketch, int32_t end, const Company *company,
                         float *clues)
{
    const Physics *physics = &bunch->physics;
    const Terrain *terrain = &bunch->detector.terrain;
    const Continuation own = continuation_of(physics, sketch, end, sketch->seed_ticks);
    const Wire target = {physics->target.x_cm, physics->target.y_cm};
    Pose pose = own.pose;
    pose.time_ns = own.middle_ns - own.half_ns;
    float path = path_towards(&own.pose, target.x_cm, target.y_cm);
    path += path < -own.radius_cm ? 2 * PI_RAD * own.radius_cm : 0.0f;
    clues[0] = depth_of(terrain, &pose);
    clues[1] = outward_share(&pose);
    clues[2] = 0.1f * room_to_end_cm(terrain, &pose);
    clues[3] = own.has_slope ? 0.025f * pose.z_cm : 0.0f;
    clues[4] = signed_clue(pose.tan_lambda);
    clues[5] = size_clue(300.0f * magnitude(pose.curvature_per_cm));
    clues[6] = size_clue(magnitude(pose.x_cm));
    clues[7] = size_clue(magnitude(wires_apart_cm(target, own.centre) - own.radius_cm));
    clues[8] = own.has_slope ? signed_clue(0.2f * (z_after(&own, path) - physics->target.z_cm)) : 0.0f;
    clues[9] = signed_clue(0.1f * path);
    clues[10] = signed_clue(0.5f * lateness_ns(company, latest_start_ns(physics, &pose)));
    clues[11] = signed_clue(0.5f * lateness_ns(company, mad(-own.ns_per_cm, path, pose.time_ns)));
    describe_junctions(terrain, &company->ends[end], clues + END_CLUES - JUNCTIONS_CLUES);
}

/* The longest other piece of the track, which it has most likely flown to. */
INLINE void describe_next_piece(const Bunch *bunch, int32_t index, float *clues)
{
    const ChunkOutput *output = &bunch->output;
    const int32_t piece = next_piece_of(bunch, index);
    if (piece < 0)
        return;
    const FoundTrack *first = &output->found[index], *next = &output->found[piece];
    const Outline *own = &output->outlines[output->joints[index].rank],
                  *other = &output->outlines[output->joints[piece].rank];
    float seeds_ns = seeds_apart_ns(next, first);
    float alike = first->helix.curvature_per_cm * next->helix.curvature_per_cm > 0.0f ? 1.0f : -1.0f;
    clues[0] = alike * size_clue(0.1f * to_real(next->hit_count));
    clues[1] = alike * to_real(next->kind == TF_TRACK_PROMPT);
    clues[2] = signed_clue(0.5f * (seeds_ns + other->glance.age_ns - own->glance.age_ns));
    clues[3] = alike * signed_clue(other->last.time_ns - other->first.time_ns);
    clues[4] =
        alike * signed_clue(20.0f * (other->last.curvature_per_cm / other->first.curvature_per_cm - 1.0f));
    clues[5] = size_clue(0.1f * to_real(next->hit_count));
    describe_handovers(&bunch->physics, &own->first, &own->last, other, seeds_ns, first->has_z && next->has_z,
                       clues + 6);
}

INLINE void describe_pace(const Pace *pace, float ns_per_cm, float *clues)
{
    /* By how many sigmas time passes as the route has it, and not backwards; and the log odds of that. */
    float flight_sigmas = pace->sigmas_per_ns_per_cm * ns_per_cm;
    clues[0] = ns_per_cm > 0.0f ? pace->time_pull + flight_sigmas : 0.0f;
    clues[1] = signed_clue(2.0f * flight_sigmas * clues[0]);
    clues[2] = size_clue(flight_sigmas);
    clues[3] = pace->loss_slope * reciprocal(pace->loss_width + 1e-3f);
    clues[4] = size_clue(0.01f * pace->loss_width);
    clues[5] = signed_clue(pace->own_loss_slope);
}

/* That it flew as the search has it. */
INLINE float direction_probability_of(const Bunch *bunch, int32_t rank, const Explanation *way,
                                      const Company *company)
{
    const Finding *finding = &bunch->output.inquiries[rank].finding;
    const Sketch *own = &bunch->output.sketches[rank];
    const Physics *physics = &bunch->physics;
    const Premise *premise = &way->premise;
    const Pose *start = &premise->first, *end = &own->ends[LAST_END];
    const bool has_dedx = way->dedx.weight > 0.0f;
    const float per_hit = reciprocal(to_real(premise->hit_count));
    float clues[DIRECTION_CLUES] = {
        size_clue(way->hits.path_cm * per_hit),
        size_clue(to_real(way->hits.skipped_layers)),
        size_clue(20.0f * quick_root(way->start.covariance[cell(TAN_LAMBDA, TAN_LAMBDA)])),
        signed_clue(way->identity.pull),
        size_clue(to_real(finding->own_hits - premise->hit_count)),
        to_real(way->hits.side_changes) * per_hit,
        size_clue(to_real(finding->arc_hits - premise->hit_count)),
        size_clue(0.1f * to_real(finding->all_hits - finding->own_hits)),
        signed_clue(end->time_ns - start->time_ns),
        signed_clue(20.0f * (magnitude(end->curvature_per_cm / start->curvature_per_cm) - 1.0f)),
        signed_clue(20.0f * (way->last.curvature_per_cm / start->curvature_per_cm - 1.0f)),
        size_clue(way->hits.path_cm * magnitude(start->curvature_per_cm)),
        to_real(premise->has_slope),
        to_real(physics->t0_known),
        to_real(has_dedx),
        way->identity.probabilities[TF_ELECTRON],
        way->identity.probabilities[TF_PROTON],
        has_dedx ? 0.5f * way->dedx.log_kev_per_cm : 0.0f,
        signed_clue(way->dedx.rise_pull),
        premise->has_slope ? signed_clue(0.2f * (end->z_cm - start->z_cm) * start->tan_lambda) : 0.0f,
        size_clue(company->from_target_in_time),
        0.5f * size_clue(way->target_chi2 >= 0.0f ? way->target_chi2 : 1e3f),
        size_clue(way->cost * per_hit),
        to_real(premise->kink_hit != 0),
        to_real(premise->is_from_target),
        size_clue(0.25f * to_real(premise->hit_count)),
        size_clue(100.0f * momentum_doubt_of(&way->start)),
        to_real(start->curvature_per_cm * to_real(physics->field.sign) < 0.0f),
        to_real(finding->was_followed),
        size_clue(to_real(way->hits.skewed))};
    UNROLL
    for (int32_t i = 0; i < NEAR_JOIN_CLUES; i++)
        clues[SHARED_CLUES - NEAR_JOIN_CLUES + i] = finding->clues[i];
    UNROLL
    for (int32_t which = FIRST_END; which <= LAST_END; which++)
        describe_end(bunch, own, which, company, clues + SHARED_CLUES + which * END_CLUES);
    describe_pace(&way->pace, flight_ns_per_cm_at(physics, start, mass_gev_of(premise->species)),
                  clues + SHARED_CLUES + 2 * END_CLUES);
    if (finding->all_hits > finding->own_hits)
        describe_next_piece(bunch, finding->index, clues + DIRECTION_CLUES - PIECE_WAY_CLUES);
    return judge(direction_weights, WIDE_UNITS, clues, DIRECTION_CLUES, 0.0f);
}

INLINE bool choose_direction_wants(const Bunch *bunch, Step step, int32_t rank)
{
    (void)step;
    return is_under_inquiry(&bunch->output.sketches[rank]);
}

/* A long track that does not come back points at the target by no chance. The network is not asked, as it
 * would rather have a slow antiproton be a proton that flies in. */
INLINE bool has_left_target(const Bunch *bunch, int32_t rank)
{
    const Sketch *own = &bunch->output.sketches[rank];
    const Explanation *way = &bunch->output.inquiries[rank].best;
    return own->is_from_target && own->hits == way->premise.hit_count && own->hits >= LONG_TRACK_HITS &&
           way->hits.believed_skewed >= LEAST_SKEWED_HITS && outward_share(&way->last) > 0.3f;
}

/* Between two rounds of fits. */
INLINE void choose_direction(const Bunch *bunch, Step step, int32_t rank, bool active)
{
    (void)step;
    Inquiry *inquiry = &bunch->output.inquiries[rank];
    const Company company = company_of(bunch, rank);
    const bool is_in_doubt = !has_left_target(bunch, rank);
    const float probability =
        any_in_warp(is_in_doubt) ? direction_probability_of(bunch, rank, &inquiry->best, &company) : NAN;
    if (!active)
        return;
    inquiry->company = company;
    inquiry->direction_probability = is_in_doubt ? probability : NAN;
    if (inquiry->direction_probability < 0.5f)
        plan_turn(bunch, rank);
    else
        plan_trial(bunch, rank, TURNING_ROUND, inquiry->tried, &inquiry->best);
}

#endif
