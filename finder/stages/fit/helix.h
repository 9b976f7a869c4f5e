/* The track model: a helix about the field, and the drift of a straw's signal. */
#ifndef FIT_HELIX_H
#define FIT_HELIX_H

#include "finder/stages/simt/lanes.h"

#define LIGHT_CM_PER_NS 29.9792458f
#define MAX_CURVATURE_PER_CM 0.7f
#define MAX_SLOPE 20.0f /* of tan(lambda) */
#define MAX_Z0_CM 100.0f

/* A Helix in each lane. */
typedef struct {
    Real cos_phi, sin_phi, curvature_per_cm, d0_cm, t0_ns, tan_lambda, z0_cm;
} Track;

#define GATHER_TRACK(array, index)                                                                           \
    {                                                                                                        \
        GATHER(array, index, helix.cos_phi), GATHER(array, index, helix.sin_phi),                            \
            GATHER(array, index, helix.curvature_per_cm), GATHER(array, index, helix.d0_cm),                 \
            GATHER(array, index, helix.t0_ns), GATHER(array, index, helix.tan_lambda),                       \
            GATHER(array, index, helix.z0_cm)                                                                \
    }

#define HELIX_OF_LANE(track, lane)                                                                           \
    {                                                                                                        \
        LANE((track).cos_phi, lane), LANE((track).sin_phi, lane), LANE((track).curvature_per_cm, lane),      \
            LANE((track).d0_cm, lane), LANE((track).t0_ns, lane), LANE((track).tan_lambda, lane),            \
            LANE((track).z0_cm, lane)                                                                        \
    }

INLINE void set_direction(Track *track, Real x, Real y)
{
    Real scale = 1.0f / root(mad(x, x, y * y));
    track->cos_phi = x * scale;
    track->sin_phi = y * scale;
}

/* Turns by atan(angle), which a fit's next step corrects. */
INLINE void turn(Track *track, Real angle_rad)
{
    set_direction(track, mad(-angle_rad, track->sin_phi, track->cos_phi),
                  mad(angle_rad, track->cos_phi, track->sin_phi));
}

/* Inverting the points in the unit circle turns a circle through the origin into a straight line. */
INLINE Track circle_from_origin(Real inner_x_cm, Real inner_y_cm, Real outer_x_cm, Real outer_y_cm)
{
    Real inner = 1.0f / mad(inner_x_cm, inner_x_cm, square(inner_y_cm));
    Real outer = 1.0f / mad(outer_x_cm, outer_x_cm, square(outer_y_cm));
    Track track;
    set_direction(&track, inner_x_cm * inner - outer_x_cm * outer, inner_y_cm * inner - outer_y_cm * outer);
    track.curvature_per_cm = 2.0f * outer * mad(outer_y_cm, track.cos_phi, -outer_x_cm * track.sin_phi);
    track.d0_cm = track.t0_ns = track.tan_lambda = track.z0_cm = real(0.0f);
    return track;
}

/* The same from the target's centre, and then described at its closest approach to the beam line. */
INLINE Track circle_from_target(const Target *target, Real inner_x_cm, Real inner_y_cm, Real outer_x_cm,
                                Real outer_y_cm)
{
    float x_cm = target->x_cm, y_cm = target->y_cm;
    Track track =
        circle_from_origin(inner_x_cm - x_cm, inner_y_cm - y_cm, outer_x_cm - x_cm, outer_y_cm - y_cm);
    track.z0_cm = real(target->z_cm);
    if (x_cm == 0 && y_cm == 0)
        return track;
    Real curvature = track.curvature_per_cm;
    Real excess_cm =
        mad(curvature, x_cm * x_cm + y_cm * y_cm, 2.0f * mad(y_cm, track.cos_phi, -x_cm * track.sin_phi));
    track.d0_cm = excess_cm / (1.0f + root(greater(mad(curvature, excess_cm, 1.0f), 0.0f)));
    set_direction(&track, mad(curvature, y_cm, track.cos_phi), mad(-curvature, x_cm, track.sin_phi));
    return track;
}

/* From the beam line. */
INLINE float radius2_cm2(const Pose *pose)
{
    return fmaf(pose->x_cm, pose->x_cm, pose->y_cm * pose->y_cm);
}

/* A point as seen from the track's closest approach to the beam line. */
typedef struct {
    Real ahead_cm, left_cm, chord2_cm2;
    Real distance_cm; /* from the circle, positive on its left; for points near it */
} Sighting;

INLINE Sighting sight(const Track *track, Real x_cm, Real y_cm)
{
    Sighting point;
    Real half_curvature = 0.5f * track->curvature_per_cm;
    point.ahead_cm = mad(x_cm, track->cos_phi, y_cm * track->sin_phi);
    point.left_cm = mad(y_cm, track->cos_phi, mad(-x_cm, track->sin_phi, -track->d0_cm));
    point.chord2_cm2 = mad(point.ahead_cm, point.ahead_cm, square(point.left_cm));
    Real power_cm = mad(-half_curvature, point.chord2_cm2, point.left_cm);
    point.distance_cm = mad(half_curvature * power_cm, power_cm, power_cm);
    return point;
}

/* The arc over a chord, for up to half a turn: their ratio as a polynomial in 1 - cos, good to
 * 6 parts in 10^4. */
INLINE Real arc_cm(const Track *track, Real chord2_cm2)
{
    Real cos2_half_turn = greater(mad(-0.25f * square(track->curvature_per_cm), chord2_cm2, 1.0f), 1e-6f);
    Real cos_half_turn = cos2_half_turn * rough_inverse_root(cos2_half_turn);
    Real bend = 1.0f - cos_half_turn;
    Real ratio = mad(mad(mad(mad(0.09798f, bend, -0.01873f), bend, 0.16073f), bend, 0.33041f), bend, 1.0f);
    return chord2_cm2 * inverse_root(greater(chord2_cm2, 1e-6f)) * ratio;
}

/* The path in the transverse plane to the track's closest approach to a point. */
INLINE Real path_cm(const Track *track, Sighting point)
{
    Real inward = track->curvature_per_cm * point.distance_cm;
    return arc_cm(track, (point.chord2_cm2 - square(point.distance_cm)) * mad(inward, 1.0f + inward, 1.0f));
}

INLINE Real z_at(const Track *track, Real path)
{
    return mad(track->tan_lambda, path, track->z0_cm);
}

INLINE Real inverse_pt(Field field, const Track *track)
{
    return magnitude(track->curvature_per_cm) * field.inverse_pt_per_curvature;
}

/* What turns a curvature into a momentum and a speed. */
typedef struct {
    Field field;
    float mass_gev;
} Hypothesis;

/* For one helix through the whole tracker, of an unknown species. */
INLINE Hypothesis usual_hypothesis(const Physics *physics)
{
    Hypothesis usual = {physics->field, physics->mass_gev};
    return usual;
}

/* How much later hits come for each cm of transverse path: the flight, and the signal's way along the wire.
 * Drift radii come with both taken out. */
INLINE Real flight_ns_per_cm(const Physics *physics, Hypothesis hypothesis, const Track *track)
{
    Real slowness2 = mad(track->tan_lambda, track->tan_lambda, 1.0f) +
                     square(hypothesis.mass_gev * inverse_pt(hypothesis.field, track));
    Real flight =
        slowness2 * rough_inverse_root(slowness2) * (physics->t0_known ? 0.0f : 1.0f / LIGHT_CM_PER_NS);
    return mad(track->tan_lambda, physics->drift.wire_ns_per_cm, flight);
}

typedef struct {
    Real radius_cm, speed_cm_per_ns;
} Isochrone;

/* Negative before 0 ns and rising steeply past the wall, so that a hit out of time fits nowhere. */
INLINE Isochrone isochrone(const Drift *drift, Real time_ns)
{
    float late_ns = drift->wall_ns + 15.0f;
    Real inside_ns = clamp(time_ns, drift->early_ns, late_ns);
    Isochrone at = {mad(drift->radius_cm[DRIFT_TERMS - 1], inside_ns, drift->radius_cm[DRIFT_TERMS - 2]),
                    real(drift->radius_cm[DRIFT_TERMS - 1])};
    UNROLL
    for (int32_t power = DRIFT_TERMS - 3; power >= 0; power--) {
        at.speed_cm_per_ns = mad(at.speed_cm_per_ns, inside_ns, at.radius_cm);
        at.radius_cm = mad(at.radius_cm, inside_ns, drift->radius_cm[power]);
    }
    at.radius_cm = mad(time_ns - inside_ns, 0.02f, at.radius_cm);
    return at;
}

/* Good to 0.03, for positive x. */
INLINE Real rough_log(Real x)
{
    return to_real(bits_of(x) - 0x3f7a68c7) * (0.693147f / (1 << 23));
}

/* Where the drift is slow, a chance time is likelier to give a radius that fits. So a hit there says less for
 * a track, by the logarithm of that speed. Without it, any hits fit a t0 so early that all lie near their
 * walls. */
INLINE Real gain_for_speed(const Physics *physics, Real radius_cm)
{
    if (CHAMBER == RINGS) /* where it gains nothing */
        return real(0.0f);
    return mad(physics->gain_per_cm, radius_cm, physics->gain_at_wire);
}

/* The same, as the weight of a hit that supports a trial circle. */
INLINE Real weight_for_speed(const Physics *physics, Real radius_cm)
{
    return mad(0.35f, gain_for_speed(physics, radius_cm), 1.0f);
}

/* What scattering, alignment and a search's own doubt add to the variance of every hit. */
INLINE Real track_variance_cm2(const Physics *physics, const Track *track, float doubt_cm)
{
    const Cuts *cuts = &physics->cuts;
    Real scatter_cm = cuts->scatter_cm_gev * inverse_pt(physics->field, track);
    return mad(scatter_cm, scatter_cm, cuts->extra_sigma_cm * cuts->extra_sigma_cm + doubt_cm * doubt_cm);
}

INLINE Real hit_variance_cm2(const Drift *drift, Real radius_cm, Real track_variance)
{
    Real inside_cm = clamp(radius_cm, 0.0f, drift->wall_cm);
    return mad(mad(drift->variance_cm2[2], inside_cm, drift->variance_cm2[1]), inside_cm,
               drift->variance_cm2[0] + track_variance);
}

#endif
