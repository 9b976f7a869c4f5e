/* Takes a walk back to its closest approach to the beam line, and holds it against the target. */
#ifndef FIT_PERIGEE_H
#define FIT_PERIGEE_H

#include "finder/stages/fit/matter.h"
#include "finder/stages/fit/propagation.h"

enum { MAX_PERIGEE_STEPS = 24 };

/* Of the vertex detector, as in inner_slab(). */
INLINE float centre_x0_per_cm(const Matter *matter, const Pose *pose)
{
    if (radius2_cm2(pose) > square(matter->to_radius_cm))
        return 0.0f;
    return matter->inner_x0_per_cm * 0.5f *
           (float)((pose->z_cm < matter->thins_z_cm) + (pose->z_cm < matter->ends_z_cm));
}

/* What the walk to the perigee allows for. */
typedef enum { THROUGH_VACUUM, WITH_SCATTERING, WITH_LOSS_TOO } Passing;

/* The estimate faces against the flight, and may have to go either way. Returns the path, which is
 * negative where the particle was yet to come there. */
INLINE float walk_to_perigee(const Physics *physics, float mass_gev, Estimate *estimate, Passing passing)
{
    Pose *pose = &estimate->pose;
    float walked_cm = 0.0f;
    NO_UNROLL
    for (int32_t step = 0; step < MAX_PERIGEE_STEPS; step++) {
        Sighting origin = sight_from(pose, 0.0f, 0.0f);
        /* A large chamber's track may begin far out, where there is no matter to sample. */
        float clear_cm = CHAMBER == RINGS ? root(radius2_cm2(pose)) - physics->matter.to_radius_cm : 0.0f;
        float most_cm = step_cm_for(pose, greater(clear_cm, 4.0f)),
              path = clamp(path_to(pose, origin), -most_cm, most_cm);
        if (pose->curvature_per_cm * origin.left_cm > 1.0f) /* on the far half of the circle */
            path = origin.ahead_cm < 0.0f ? -most_cm : most_cm;
        else if (magnitude(path) < 1e-3f)
            break;
        walked_cm += path;
        Pose middle = moved(*pose, 0.5f * path);
        float x0_per_cm =
            path > 0.0f && passing != THROUGH_VACUUM ? centre_x0_per_cm(&physics->matter, &middle) : 0.0f;
        Hypothesis hypothesis = hypothesis_at(physics, &middle, mass_gev);
        propagate(physics, hypothesis, estimate, -1.0f, path);
        float onward_cm = greater(path, 0.0f);
        add_process_noise(process_noise(physics, hypothesis, pose, onward_cm, x0_per_cm), onward_cm,
                          estimate->covariance);
        if (passing == WITH_LOSS_TOO) {
            Track track = track_at(pose);
            Motion motion = motion_of(physics, hypothesis, &track);
            pose->curvature_per_cm /=
                1.0f + lesser(x0_per_cm * path * motion.secant * lost_share_per_x0(physics, &motion), 0.5f);
        }
    }
    return walked_cm;
}

/* That a walk at its perigee meets the target: across the beam, or along it. */
INLINE Measurement aim_at(const Target *target, const Pose *pose, bool is_along)
{
    Sighting point = sight_from(pose, target->x_cm, target->y_cm);
    Measurement across = {{-point.ahead_cm, 0, -1, 0, 0, 0}, point.distance_cm, target->across_cm2 + 1e-4f};
    Measurement along = {{0, 0, 0, 0, point.ahead_cm, 1},
                         mad(pose->tan_lambda, point.ahead_cm, pose->z_cm) - target->z_cm,
                         target->along_cm2 + 1e-4f};
    return is_along ? along : across;
}

typedef struct {
    float chi2;
    float odds; /* their logarithm, that the track comes from the target and not from anywhere */
} Aim;

/* Pulls an estimate at its perigee towards the target. */
INLINE Aim hold_to_target(const Physics *physics, Estimate *estimate)
{
    float chi2 = 0.0f, variance_cm4 = 1.0f;
    NO_UNROLL
    for (int32_t is_along = 0; is_along < 2; is_along++) {
        Measurement measurement = aim_at(&physics->target, &estimate->pose, is_along);
        variance_cm4 *=
            (is_along ? variance_of(estimate->covariance, Z0) : variance_of(estimate->covariance, D0)) +
            measurement.own_variance;
        chi2 += kalman_update(estimate, &measurement);
    }
    Aim aim = {chi2, physics->follow.target_odds - 0.5f * (chi2 + rough_log(variance_cm4))};
    return aim;
}

INLINE float target_odds(const Physics *physics, Estimate estimate)
{
    return walk_to_perigee(physics, physics->mass_gev, &estimate, WITH_SCATTERING) > 0.0f
               ? hold_to_target(physics, &estimate).odds
               : 0.0f;
}

#endif
