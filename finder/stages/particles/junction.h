/* Whether two tracks, each continued beyond one of its ends, have met: in a vertex, in a decay, or as one
 * particle that left the tubes and came back. Either may have flown either way. */
#ifndef PARTICLES_JUNCTION_H
#define PARTICLES_JUNCTION_H

#include "finder/stages/particles/dedx.h"
#include "finder/stages/particles/sketch.h"

#define NO_JUNCTION_CM 15.0f
#define NO_JUNCTION_ODDS (-7.0f)
#define LEAST_BEND_PER_CM 5e-4f /* of a circle that floats can cross with another */

enum { JUNCTION_CLUES = 27 };

WEIGHTS junction_weights[WEIGHT_COUNT(JUNCTION_CLUES, MEDIUM_UNITS, JUNCTION_KINDS)] = {
#include "finder/stages/particles/junction_weights.inc"
};

/* A track's circle, from one end on. */
typedef struct {
    Pose pose;
    Wire centre;
    float radius_cm;
    float middle_ns, half_ns; /* when it was at its middle, and how long it takes from there to this end */
    float ns_per_cm;
    bool has_slope;
} Continuation;

/* Times count from `seed_ticks`. */
INLINE Continuation continuation_of(const Physics *physics, const Sketch *sketch, int32_t end,
                                    int32_t seed_ticks)
{
    Pose pose = sketch->ends[end];
    float far_ns = sketch->has_more_arcs ? pose.time_ns : sketch->ends[!end].time_ns;
    float bend = greater(magnitude(pose.curvature_per_cm), LEAST_BEND_PER_CM), radius_cm = 1.0f / bend;
    float left_cm = pose.curvature_per_cm < 0.0f ? -radius_cm : radius_cm;
    pose.curvature_per_cm = pose.curvature_per_cm < 0.0f ? -bend : bend;
    Continuation own = {pose,
                        {mad(-left_cm, pose.sin_phi, pose.x_cm), mad(left_cm, pose.cos_phi, pose.y_cm)},
                        radius_cm,
                        mad(0.5f, pose.time_ns + far_ns, ns_of(sketch->seed_ticks - seed_ticks)),
                        0.5f * magnitude(pose.time_ns - far_ns),
                        lesser(flight_ns_per_cm_at(physics, &pose, mass_gev_of(sketch->species)), 0.2f),
                        sketch->has_slope};
    return own;
}

/* A place where they may have met. */
typedef struct {
    Wire place;
    float gap_cm, z_gap_cm, own_cm, other_cm; /* the last two are the paths there */
    float late_ns[3];    /* own's time there against the other's, if both began there, own did, or it ended */
    float remoteness_cm; /* all that, roughly; it only chooses the places that the network is asked about */
} Junction;

/* To a place on or near the circle: up to a radian back, or else ahead. The arc follows from the chord, to
 * 2%, and to 6% at half a turn. */
INLINE float path_beyond(const Continuation *own, Wire place)
{
    float dx_cm = place.x_cm - own->pose.x_cm, dy_cm = place.y_cm - own->pose.y_cm;
    float chord2_cm2 = mad(dx_cm, dx_cm, mad(dy_cm, dy_cm, 1e-6f));
    float sine2 =
        lesser(0.25f * square(own->pose.curvature_per_cm) * chord2_cm2, 1.0f); /* of half the turn */
    float arc_cm = chord2_cm2 * rough_inverse_root(chord2_cm2) *
                   mad(mad(0.27f, square(square(sine2)), 0.21f), sine2, 1.0f);
    return ahead_part(&own->pose, dx_cm, dy_cm) > 0.0f ? arc_cm
           : arc_cm < own->radius_cm                   ? -arc_cm
                                                       : mad(2 * PI_RAD, own->radius_cm, -arc_cm);
}

INLINE float z_after(const Continuation *own, float path)
{
    return mad(own->pose.tan_lambda, path, own->pose.z_cm);
}

INLINE Junction junction_at(const Continuation *own, const Continuation *other, Wire place, float gap_cm)
{
    float own_cm = path_beyond(own, place), other_cm = path_beyond(other, place);
    float own_ns = mad(own_cm, own->ns_per_cm, own->half_ns),
          other_ns = mad(other_cm, other->ns_per_cm, other->half_ns);
    float late_ns = own->middle_ns - other->middle_ns;
    Junction at = {place,
                   gap_cm,
                   own->has_slope && other->has_slope
                       ? magnitude(z_after(own, own_cm) - z_after(other, other_cm))
                       : 6.0f,
                   own_cm,
                   other_cm,
                   {late_ns - own_ns + other_ns, late_ns - own_ns - other_ns, late_ns + own_ns + other_ns},
                   0.0f};
    float least_ns =
        lesser(lesser(magnitude(at.late_ns[0]), magnitude(at.late_ns[1])), magnitude(at.late_ns[2]));
    at.remoteness_cm = mad(2.0f, gap_cm, mad(0.3f, at.z_gap_cm, 0.5f * least_ns)) +
                       greater(0.07f * own_cm, -own_cm) + greater(0.07f * other_cm, -other_cm);
    return at;
}

/* The better of the circles' two crossings, or their closest approach. Circles that only graze cross
 * anywhere, so the other's end is tried too. */
INLINE Junction junction_of(const Continuation *own, const Continuation *other)
{
    float dx_cm = other->centre.x_cm - own->centre.x_cm, dy_cm = other->centre.y_cm - own->centre.y_cm;
    float apart_cm2 = mad(dx_cm, dx_cm, mad(dy_cm, dy_cm, 1e-6f)), per_cm = inverse_root(apart_cm2);
    float apart_cm = apart_cm2 * per_cm, sum_cm = own->radius_cm + other->radius_cm,
          excess_cm = own->radius_cm - other->radius_cm;
    float along_cm =
        clamp(0.5f * per_cm * mad(sum_cm, excess_cm, apart_cm2), -own->radius_cm, own->radius_cm);
    float along = along_cm * per_cm,
          across =
              per_cm * quick_root(greater((own->radius_cm - along_cm) * (own->radius_cm + along_cm), 0.0f));
    float gap_cm = greater(greater(apart_cm - sum_cm, magnitude(excess_cm) - apart_cm), 0.0f);
    const Wire end = {other->pose.x_cm, other->pose.y_cm};
    Junction best =
        junction_at(own, other, end, 0.5f + magnitude(wires_apart_cm(end, own->centre) - own->radius_cm));
    NO_UNROLL
    for (int32_t side = 0; side < 2; side++) {
        float left = side ? -across : across;
        Wire place = {own->centre.x_cm + mad(along, dx_cm, -left * dy_cm),
                      own->centre.y_cm + mad(along, dy_cm, left * dx_cm)};
        Junction at = junction_at(own, other, place, gap_cm);
        if (at.remoteness_cm < best.remoteness_cm)
            best = at;
    }
    return best;
}

/* By which own would have turned there, had it gone on as the other. */
INLINE Kink kink_at(const Continuation *own, const Continuation *other, const Junction *at, float *cos_turn)
{
    *cos_turn = clamp(-own->pose.curvature_per_cm * other->pose.curvature_per_cm *
                          mad(at->place.x_cm - own->centre.x_cm, at->place.x_cm - other->centre.x_cm,
                              (at->place.y_cm - own->centre.y_cm) * (at->place.y_cm - other->centre.y_cm)),
                      -1.0f, 1.0f);
    float rise = own->pose.tan_lambda,
          next_rise = own->has_slope && other->has_slope ? -other->pose.tan_lambda : rise;
    float cosine = mad(rise, next_rise, *cos_turn) *
                   inverse_root(secant2_at(&own->pose) * mad(next_rise, next_rise, 1.0f));
    Kink kink = {arctangent(quick_root(greater(mad(-cosine, cosine, 1.0f), 0.0f)), cosine), at->place.x_cm,
                 at->place.y_cm,
                 own->has_slope     ? z_after(own, at->own_cm)
                 : other->has_slope ? z_after(other, at->other_cm)
                                    : NAN};
    return kink;
}

#ifdef RECORDS_CLUES
/* A hit of the track, and in the sign which way it turns from this end on. */
INLINE float name_of_end(const Bunch *bunch, const Sketch *sketch, int32_t end)
{
    float id = id_of_hit(
        bunch,
        bunch->output.found[track_in_order(bunch, (int32_t)(sketch - bunch->output.sketches))].first_hit);
    return sketch->ends[end].curvature_per_cm > 0.0f ? id : -1.0f - id;
}
#endif

INLINE Junctions no_junctions(void)
{
    const float odds = NO_JUNCTION_ODDS;
    Junctions none = {{odds, odds, odds, odds, odds}, 0, 0, 0, {0, 0, 0, 0}};
    return none;
}

/* What the network says of two ends. */
INLINE Junctions rate_junction(const Bunch *bunch, const Sketch *sketch, int32_t end, const Sketch *others,
                               int32_t other_end)
{
    const Physics *physics = &bunch->physics;
    const Terrain *terrain = &bunch->detector.terrain;
    const Continuation own = continuation_of(physics, sketch, end, sketch->seed_ticks),
                       other = continuation_of(physics, others, other_end, sketch->seed_ticks);
    const Junction at = junction_of(&own, &other);
    float cos_turn = 0.0f, radius_cm = quick_hypot(at.place.x_cm, at.place.y_cm);
    const Kink kink = kink_at(&own, &other, &at, &cos_turn);
    bool has_z = own.has_slope && other.has_slope;
    float z_cm = own.has_slope || other.has_slope ? kink.z_cm - physics->target.z_cm : 0.0f;
    float clues[JUNCTION_CLUES] = {
        size_clue(at.remoteness_cm),
        size_clue(at.gap_cm),
        size_clue(at.z_gap_cm),
        to_real(has_z),
        signed_clue(at.own_cm),
        signed_clue(at.other_cm),
        size_clue(magnitude(at.late_ns[0])),
        signed_clue(at.late_ns[1]),
        signed_clue(at.late_ns[2]),
        to_real(physics->t0_known),
        size_clue(8.0f * radius_cm * reciprocal(terrain->outer_cm)),
        signed_clue(0.05f * z_cm),
        to_real(own.pose.curvature_per_cm * other.pose.curvature_per_cm > 0.0f),
        signed_clue(5.0f * logarithm(other.radius_cm * magnitude(own.pose.curvature_per_cm))),
        size_clue(30.0f * magnitude(own.pose.curvature_per_cm)),
        size_clue(10.0f * kink.rad),
        size_clue(50.0f * (1.0f + cos_turn)),
        has_z ? size_clue(5.0f * magnitude(own.pose.tan_lambda - other.pose.tan_lambda)) : 0.0f,
        signed_clue(sketch->log_kev_per_cm - others->log_kev_per_cm),
        to_real(sketch->species == TF_PROTON) - to_real(sketch->species == TF_ELECTRON),
        to_real(others->species == TF_PROTON) - to_real(others->species == TF_ELECTRON),
        to_real(sketch->is_from_target * (2 * end - 1)),
        to_real(others->is_from_target * (2 * other_end - 1)),
        size_clue(0.1f * to_real(sketch->hits)),
        size_clue(0.1f * to_real(others->hits)),
        to_real(end),
        to_real(other_end)};
#ifdef RECORDS_CLUES
    float row = 0.0f, names[2] = {name_of_end(bunch, sketch, end), name_of_end(bunch, others, other_end)};
    record_clues(clues, JUNCTION_CLUES, names, &row);
#endif
    Junctions rated = {{0}, at.own_cm, radius_cm, z_cm, kink};
    run_network(junction_weights, MEDIUM_UNITS, clues, JUNCTION_CLUES, rated.odds, JUNCTION_KINDS);
    return rated;
}

INLINE void add_junction(const Junctions *rated, Junctions *known)
{
    float best = NO_JUNCTION_ODDS, best_before = NO_JUNCTION_ODDS;
    if (rated->odds[JUNCTION_DECAY] > known->odds[JUNCTION_DECAY])
        known->decay = rated->decay;
    UNROLL
    for (int32_t kind = 0; kind < JUNCTION_KINDS; kind++) {
        best = greater(rated->odds[kind], best);
        best_before = greater(known->odds[kind], best_before);
        known->odds[kind] = greater(rated->odds[kind], known->odds[kind]);
    }
    if (best > best_before) {
        known->path_cm = rated->path_cm;
        known->radius_cm = rated->radius_cm;
        known->z_cm = rated->z_cm;
    }
}

enum { JUNCTIONS_CLUES = JUNCTION_KINDS + 3 };

INLINE void describe_junctions(const Terrain *terrain, const Junctions *known, float *clues)
{
    UNROLL
    for (int32_t kind = 0; kind < JUNCTION_KINDS; kind++)
        clues[kind] = 0.3f * known->odds[kind];
    clues[JUNCTION_KINDS] = signed_clue(0.3f * known->path_cm);
    clues[JUNCTION_KINDS + 1] = size_clue(4.0f * known->radius_cm * reciprocal(terrain->outer_cm));
    clues[JUNCTION_KINDS + 2] = signed_clue(0.05f * known->z_cm);
}

#endif
