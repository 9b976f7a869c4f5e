/* Stage 7's engine: one Gauss-Newton step of a track on its hits' drift times, with soft left/right
 * choices and outlier weights. */
#ifndef STAGES_DRIFT_FIT_H
#define STAGES_DRIFT_FIT_H

#include "stages/helix.h"
#include "stages/hit_list.h"
#include "stages/windows.h"

enum { PHI, CURVATURE, D0, T0, CIRCLE_PARAMETERS, TAN_LAMBDA = CIRCLE_PARAMETERS, Z0, HELIX_PARAMETERS };

/* How the hits agreed with the track before the step. */
typedef struct {
    Real chi2;
    Real score;
    Real last_path_cm; /* to the last hit that agreed */
} Agreement;

typedef struct {
    Real matrix[HELIX_PARAMETERS][HELIX_PARAMETERS]; /* the lower triangle */
    Real gradient[HELIX_PARAMETERS];
} NormalEquations;

INLINE void add_measurement(NormalEquations *equations, int32_t size, const Real *slopes, Real residual,
                            Real weight)
{
    UNROLL for (int32_t row = 0; row < size; row++)
    {
        Real weighted = weight * slopes[row];
        equations->gradient[row] = mad(weighted, residual, equations->gradient[row]);
        UNROLL for (int32_t column = 0; column <= row; column++) equations->matrix[row][column] =
            mad(weighted, slopes[column], equations->matrix[row][column]);
    }
}

/* Leaves the solution in `gradient`, by LDL^T. */
INLINE void solve(NormalEquations *equations, int32_t size)
{
    Real inverse[HELIX_PARAMETERS], *x = equations->gradient;
    UNROLL for (int32_t pivot = 0; pivot < size; pivot++)
    {
        inverse[pivot] = 1.0f / greater(equations->matrix[pivot][pivot], 1e-6f);
        UNROLL for (int32_t row = pivot + 1; row < size; row++)
        {
            Real factor = equations->matrix[row][pivot] * inverse[pivot];
            x[row] = mad(-factor, x[pivot], x[row]);
            UNROLL for (int32_t column = pivot + 1; column <= row; column++) equations->matrix[row][column] =
                mad(-factor, equations->matrix[column][pivot], equations->matrix[row][column]);
        }
    }
    UNROLL for (int32_t pivot = size - 1; pivot >= 0; pivot--)
    {
        UNROLL for (int32_t row = pivot + 1; row < size; row++) x[pivot] =
            mad(-equations->matrix[row][pivot], x[row], x[pivot]);
        x[pivot] *= inverse[pivot];
    }
}

/* The target holds d0 and z0, as tightly as scattering on the way allows. The other diagonal terms only
 * damp the step where the hits leave a parameter free. */
INLINE NormalEquations priors(const Physics *physics, const Track *track)
{
    const Cuts *cuts = &physics->cuts;
    NormalEquations equations;
    UNROLL for (int32_t row = 0; row < HELIX_PARAMETERS; row++)
    {
        equations.gradient[row] = real(0.0f);
        UNROLL for (int32_t column = 0; column <= row; column++) equations.matrix[row][column] = real(0.0f);
    }
    Real d0_sigma_cm = mad(cuts->d0_prior_cm_gev, inverse_pt(physics, track), cuts->d0_prior_cm);
    Real z0_sigma_cm =
        mad(2.0f * d0_sigma_cm, mad(track->tan_lambda, track->tan_lambda, 1.0f), cuts->z0_prior_cm);
    equations.matrix[PHI][PHI] = real(1e2f);
    equations.matrix[CURVATURE][CURVATURE] = real(physics->inverse_pt_per_curvature > 0 ? 1e4f : 1e16f);
    equations.matrix[D0][D0] = 1.0f / square(d0_sigma_cm);
    equations.matrix[T0][T0] = real(physics->t0_known ? 1e12f : 1e-2f);
    equations.matrix[TAN_LAMBDA][TAN_LAMBDA] = real(1.0f);
    equations.matrix[Z0][Z0] = 1.0f / square(z0_sigma_cm);
    equations.gradient[D0] = equations.matrix[D0][D0] * track->d0_cm;
    equations.gradient[Z0] = equations.matrix[Z0][Z0] * track->z0_cm;
    if (physics->inverse_pt_per_curvature == 0)
        equations.gradient[CURVATURE] = equations.matrix[CURVATURE][CURVATURE] * track->curvature_per_cm;
    return equations;
}

/* The limits keep a runaway fit finite, and its t0 where the bunch margin expects it. */
INLINE void take_step(Track *track, int32_t size, const Real *step)
{
    turn(track, clamp(-step[PHI], -0.3f, 0.3f));
    track->curvature_per_cm = clamp(track->curvature_per_cm - step[CURVATURE], -0.25f, 0.25f);
    track->d0_cm = clamp(track->d0_cm - step[D0], -10.0f, 10.0f);
    track->t0_ns = clamp(track->t0_ns - step[T0], -(float)AFTER_T0_NS, (float)BEFORE_T0_NS);
    if (size == CIRCLE_PARAMETERS)
        return;
    track->tan_lambda = clamp(track->tan_lambda - step[TAN_LAMBDA], -20.0f, 20.0f);
    track->z0_cm = clamp(track->z0_cm - step[Z0], -100.0f, 100.0f);
}

/* The extra variance of a hit beyond the part of the track that has been fitted. */
INLINE Real extrapolation_cm2(const Cuts *cuts, Real path, Real fitted_path_cm)
{
    return square(cuts->extrapolation_cm_per_cm * greater(path - fitted_path_cm, 0.0f));
}

/* `size` is CIRCLE_PARAMETERS for axial hits or HELIX_PARAMETERS. `doubt_cm` widens every hit while the
 * track is still far off; with none, all hits count in full. */
INLINE Agreement fit_step(const Physics *physics, Track *track, const HitList *list, int32_t size,
                          float doubt_cm, Real fitted_path_cm)
{
    const Cuts *cuts = &physics->cuts;
    NormalEquations equations = priors(physics, track);
    Real flight = flight_ns_per_cm(physics, track), variance = track_variance_cm2(physics, track, doubt_cm);
    Real lean = 0.5f * mad(track->tan_lambda, track->tan_lambda, 1.0f);
    float outlier_scale = doubt_cm > 0 ? 1.0f / (cuts->outlier_sigmas * cuts->outlier_sigmas) : 0.0f;
    Agreement agreement = {real(0.0f), real(0.0f), real(0.0f)};
    NO_UNROLL for (int32_t i = 0; any_lane(list->count > i); i++)
    {
        Mask listed = list->count > i;
        ListedHit hit = list->slots[i];
        Real slopes[HELIX_PARAMETERS];
        Sighting point =
            size == HELIX_PARAMETERS ? sight_skewed(track, &hit) : sight(track, hit.x_cm, hit.y_cm);
        slopes[PHI] = -point.ahead_cm * mad(track->curvature_per_cm, track->d0_cm, 1.0f);
        slopes[CURVATURE] = -0.5f * point.chord2_cm2;
        slopes[D0] = mad(track->curvature_per_cm, point.left_cm, -1.0f);
        if (size == HELIX_PARAMETERS) {
            Real wire = mad(hit.dx_dz, track->cos_phi, hit.dy_dz * track->sin_phi);
            Real across = mad(hit.dy_dz, track->cos_phi, -hit.dx_dz * track->sin_phi);
            slopes[Z0] = -mad(wire, track->curvature_per_cm * point.ahead_cm, across * slopes[D0]);
            slopes[TAN_LAMBDA] = slopes[Z0] * hit.path_cm;
            /* In space the wire passes a little closer than it does at equal z. */
            point.distance_cm *= mad(-lean, square(slopes[Z0]), 1.0f);
        }
        Isochrone drift = isochrone(&physics->drift, mad(-flight, hit.path_cm, hit.time_ns - track->t0_ns));
        Real weight =
            1.0f / hit_variance_cm2(&physics->drift, drift.radius_cm,
                                    variance + extrapolation_cm2(cuts, hit.path_cm, fitted_path_cm));
        Real miss_cm = magnitude(point.distance_cm) - drift.radius_cm, chi2 = square(miss_cm) * weight;
        Real side = clamp(point.distance_cm * greater(drift.radius_cm, 0.02f) * weight, -1.0f, 1.0f);
        slopes[T0] = side * drift.speed_cm_per_ns;
        Real trust = pick(listed, square(greater(mad(-chi2, outlier_scale, 1.0f), 0.0f)), 0.0f);
        add_measurement(&equations, size, slopes, mad(-side, drift.radius_cm, point.distance_cm),
                        weight * trust);

        Real gain = pick(listed, greater(mad(-0.5f, chi2, cuts->hit_gain), 0.0f), 0.0f);
        agreement.chi2 += pick(listed, chi2, 0.0f);
        agreement.score += gain;
        agreement.last_path_cm = greater(agreement.last_path_cm, pick(gain > 0.0f, hit.path_cm, 0.0f));
    }
    solve(&equations, size);
    take_step(track, size, equations.gradient);
    return agreement;
}

#endif
