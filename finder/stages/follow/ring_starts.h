/* What a sweep in rings knows when it starts. A chain there is short against its track, and says little. */
#ifndef FOLLOW_RING_STARTS_H
#define FOLLOW_RING_STARTS_H

#include "finder/stages/fit/propagation.h"

/* Larger cells measure a chain's bend over a longer chord, and its place and time less well. */
INLINE void suit_doubts_to_rings(const Bunch *bunch, float *sigmas)
{
    sigmas[CURVATURE] *= reciprocal(bunch->detector.coarseness);
    sigmas[D0] *= bunch->detector.coarseness;
    sigmas[T0] = 0.15f * bunch->physics.follow.start_span_ns;
    sigmas[TAN_LAMBDA] = 1.2f;
}

/* A stereo chain turns as z rises, where its layers' leans differ. It also hides part of a slope. */
INLINE void allow_for_twist(const RingGuide *ring, float cm_per_z, float *covariance)
{
    float z_cm2 = covariance[cell(Z0, Z0)], slope2 = covariance[cell(TAN_LAMBDA, TAN_LAMBDA)];
    covariance[cell(PHI, Z0)] = ring->chain_turn_per_cm * z_cm2;
    covariance[cell(PHI, D0)] = ring->chain_turn_per_cm * cm_per_z * z_cm2;
    covariance[cell(PHI, TAN_LAMBDA)] = cm_per_z * slope2;
    covariance[cell(PHI, PHI)] += mad(square(ring->chain_turn_per_cm), z_cm2, square(cm_per_z) * slope2);
}

/* Holds a start to the target, so loosely that a dozen hits overrule it. */
INLINE void aim_start(const Physics *physics, Estimate *estimate)
{
    const Target *target = &physics->target;
    Track track = track_at(&estimate->pose);
    Sighting point = sight_from(&estimate->pose, target->x_cm, target->y_cm);
    float path = (point.ahead_cm < 0.0f ? -1.0f : 1.0f) * arc_cm(&track, point.chord2_cm2);
    Measurement across = {{-point.ahead_cm, -0.5f * point.chord2_cm2,
                           mad(track.curvature_per_cm, point.left_cm, -1.0f), 0, 0, 0},
                          0.0f,
                          target->across_cm2 + square(AIM_ACROSS_CM)};
    Measurement along = {{0, 0, 0, 0, path, 1}, 0.0f, target->along_cm2 + square(AIM_ALONG_CM)};
    kalman_update(estimate, &across);
    kalman_update(estimate, &along);
}

/* The logarithm of how much rarer a track of this curvature is than a straight one. */
INLINE float bend_cost(const Detector *detector, float curvature_per_cm)
{
    return 2.0f * rough_log(1.0f + square(curvature_per_cm * detector->outer_radius_cm));
}

#endif
