/* Where a pose lies: against a point, a wire, the beam line and the chamber's bounds. */
#ifndef FIT_PLACES_H
#define FIT_PLACES_H

#include "finder/stages/fit/propagation.h"
#include "finder/stages/simt/numbers.h"

INLINE float radius_at(const Pose *pose)
{
    return quick_root(radius2_cm2(pose));
}

/* The parts of a vector along the pose's heading, and to its left. */
INLINE float ahead_part(const Pose *pose, float x, float y)
{
    return mad(x, pose->cos_phi, y * pose->sin_phi);
}

INLINE float left_part(const Pose *pose, float x, float y)
{
    return mad(y, pose->cos_phi, -x * pose->sin_phi);
}

INLINE float left_of_cm(const Pose *pose, float x_cm, float y_cm)
{
    return left_part(pose, x_cm - pose->x_cm, y_cm - pose->y_cm);
}

/* The path to a circle's closest approach to a place, within half a turn either way. */
INLINE float path_on_circle(const Pose *pose, float bend_per_cm, float x_cm, float y_cm)
{
    float ahead_cm = ahead_part(pose, x_cm - pose->x_cm, y_cm - pose->y_cm);
    float towards_centre = mad(-bend_per_cm, left_of_cm(pose, x_cm, y_cm), 1.0f);
    if (!(magnitude(bend_per_cm * ahead_cm) < 0.3f * towards_centre))
        return arctangent(bend_per_cm * ahead_cm, towards_centre) / bend_per_cm;
    float straight_cm = ahead_cm * square(inverse_root(towards_centre)),
          tan2_turn = square(bend_per_cm * straight_cm);
    return straight_cm * mad(mad(tan2_turn, 0.188f, -1.0f / 3), tan2_turn, 1.0f);
}

INLINE float path_towards(const Pose *pose, float x_cm, float y_cm)
{
    return path_on_circle(pose, pose->curvature_per_cm, x_cm, y_cm);
}

/* The wire is taken at the height that the track has after `guess_cm`. */
INLINE float path_to_wire(const Pose *pose, OwnWire wire, float guess_cm)
{
    float z_cm = mad(pose->tan_lambda, guess_cm, pose->z_cm);
    return path_towards(pose, mad(wire.dx_dz, z_cm, wire.x_cm), mad(wire.dy_dz, z_cm, wire.y_cm));
}

INLINE float inverse_pt_at(const Physics *physics, const Pose *pose)
{
    return mad(magnitude(pose->curvature_per_cm), physics->field.inverse_pt_per_curvature, 1e-6f);
}

INLINE float secant2_at(const Pose *pose)
{
    return mad(pose->tan_lambda, pose->tan_lambda, 1.0f);
}

INLINE float inverse_gev_at(const Physics *physics, const Pose *pose)
{
    return inverse_pt_at(physics, pose) * inverse_root(secant2_at(pose));
}

/* The momentum's error, as a share of it. */
INLINE float momentum_doubt_of(const Estimate *estimate)
{
    const Pose *pose = &estimate->pose;
    float by_curvature = -pose->curvature_per_cm * reciprocal(square(pose->curvature_per_cm) + 1e-18f);
    float by_slope = pose->tan_lambda * reciprocal(secant2_at(pose));
    float mixed = mad(by_curvature, estimate->covariance[cell(CURVATURE, CURVATURE)],
                      2.0f * by_slope * estimate->covariance[cell(CURVATURE, TAN_LAMBDA)]);
    return quick_root(
        clamp(mad(by_curvature, mixed, square(by_slope) * estimate->covariance[cell(TAN_LAMBDA, TAN_LAMBDA)]),
              0.0f, 1e6f));
}

/* For each cm across the beam. Drift radii come without the flight. */
INLINE float flight_ns_per_cm_at(const Physics *physics, const Pose *pose, float mass_gev)
{
    float slowness2 = secant2_at(pose) + square(mass_gev * inverse_pt_at(physics, pose));
    return physics->t0_known ? 0.0f : quick_root(slowness2) * (1 / LIGHT_CM_PER_NS);
}

/* Along its own helix, for up to a turn. */
INLINE Pose coasted(const Physics *physics, Pose pose, float mass_gev, float path)
{
    float curvature = pose.curvature_per_cm;
    Arc arc = arc_of(curvature, path / 8);
    UNROLL
    for (int32_t doubling = 0; doubling < 3; doubling++) {
        arc.sag_cm2 = 2.0f * square(arc.ahead_cm);
        arc.ahead_cm *= 2.0f * arc.cos_turn;
        arc.cos_turn = mad(-square(curvature), arc.sag_cm2, 1.0f);
    }
    pose.time_ns = mad(flight_ns_per_cm_at(physics, &pose, mass_gev), path, pose.time_ns);
    pose.x_cm += mad(arc.ahead_cm, pose.cos_phi, -curvature * arc.sag_cm2 * pose.sin_phi);
    pose.y_cm += mad(arc.ahead_cm, pose.sin_phi, curvature * arc.sag_cm2 * pose.cos_phi);
    pose.z_cm = mad(pose.tan_lambda, path, pose.z_cm);
    rotate(&pose, arc.cos_turn, curvature * arc.ahead_cm);
    return pose;
}

/* From 0 at the beam's side of the tubes to 1 at their outside. */
INLINE float depth_of(const Terrain *terrain, const Pose *pose)
{
    return (radius_at(pose) - terrain->inner_cm) * reciprocal(terrain->outer_cm - terrain->inner_cm);
}

INLINE float room_to_end_cm(const Terrain *terrain, const Pose *pose)
{
    return clamp(lesser(terrain->front_z_cm - pose->z_cm, pose->z_cm - terrain->back_z_cm), -10.0f, 30.0f);
}

INLINE float outward_share(const Pose *pose)
{
    return ahead_part(pose, pose->x_cm, pose->y_cm) * inverse_root(radius2_cm2(pose) + 1e-9f);
}

#endif
