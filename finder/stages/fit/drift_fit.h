/* Stage 7's engine: one Gauss-Newton step of a track on its hits' drift times, with soft left/right
 * choices and outlier weights. */
#ifndef FIT_DRIFT_FIT_H
#define FIT_DRIFT_FIT_H

#include "finder/stages/fit/hit_list.h"

enum { PHI, CURVATURE, D0, T0, CIRCLE_PARAMETERS, TAN_LAMBDA = CIRCLE_PARAMETERS, Z0, HELIX_PARAMETERS };

typedef struct {
    Real chi2;       /* expected after the step, if no hit was doubted */
    Real score;      /* before it */
    Int first, last; /* the slots of the first and the last hit that agreed */
} Agreement;

typedef struct {
    Real matrix[HELIX_PARAMETERS][HELIX_PARAMETERS]; /* the lower triangle */
    Real gradient[HELIX_PARAMETERS];
} NormalEquations;

INLINE void add_measurement(NormalEquations *equations, int32_t size, const Real *slopes, Real residual,
                            Real weight)
{
    UNROLL
    for (int32_t row = 0; row < size; row++) {
        Real weighted = weight * slopes[row];
        equations->gradient[row] = mad(weighted, residual, equations->gradient[row]);
        UNROLL
        for (int32_t column = 0; column <= row; column++)
            equations->matrix[row][column] = mad(weighted, slopes[column], equations->matrix[row][column]);
    }
}

/* Leaves the solution in `gradient`, by LDL^T. */
INLINE void solve(NormalEquations *equations, int32_t size)
{
    Real inverse[HELIX_PARAMETERS], *x = equations->gradient;
    UNROLL
    for (int32_t pivot = 0; pivot < size; pivot++) {
        inverse[pivot] = 1.0f / greater(equations->matrix[pivot][pivot], 1e-6f);
        UNROLL
        for (int32_t row = pivot + 1; row < size; row++) {
            Real factor = equations->matrix[row][pivot] * inverse[pivot];
            x[row] = mad(-factor, x[pivot], x[row]);
            UNROLL
            for (int32_t column = pivot + 1; column <= row; column++)
                equations->matrix[row][column] =
                    mad(-factor, equations->matrix[column][pivot], equations->matrix[row][column]);
        }
    }
    UNROLL
    for (int32_t pivot = size - 1; pivot >= 0; pivot--) {
        UNROLL
        for (int32_t row = pivot + 1; row < size; row++)
            x[pivot] = mad(-equations->matrix[row][pivot], x[row], x[pivot]);
        x[pivot] *= inverse[pivot];
    }
}

/* Only damps the step where the hits leave a parameter free, and holds those that are known. */
INLINE NormalEquations damping(const Physics *physics, const Track *track)
{
    NormalEquations equations;
    UNROLL
    for (int32_t row = 0; row < HELIX_PARAMETERS; row++) {
        equations.gradient[row] = real(0.0f);
        UNROLL
        for (int32_t column = 0; column <= row; column++)
            equations.matrix[row][column] = real(0.0f);
    }
    equations.matrix[PHI][PHI] = real(1.0f);
    equations.matrix[CURVATURE][CURVATURE] = real(physics->field.inverse_pt_per_curvature > 0 ? 1e2f : 1e16f);
    equations.matrix[D0][D0] = real(1e-2f);
    equations.matrix[T0][T0] = real(physics->t0_known ? 1e12f : 1e-3f);
    equations.matrix[TAN_LAMBDA][TAN_LAMBDA] = real(1e-1f);
    equations.matrix[Z0][Z0] = real(1e-4f);
    if (physics->field.inverse_pt_per_curvature == 0)
        equations.gradient[CURVATURE] = equations.matrix[CURVATURE][CURVATURE] * track->curvature_per_cm;
    return equations;
}

/* How far the track passes to the left of the target's centre, and above it. */
typedef struct {
    Real across_cm, along_cm;
} Miss;

INLINE Miss miss_target(const Target *target, const Track *track)
{
    Real ahead_cm = mad(target->x_cm, track->cos_phi, target->y_cm * track->sin_phi);
    Real left_cm = mad(target->y_cm, track->cos_phi, -target->x_cm * track->sin_phi);
    Miss miss = {mad(0.5f * track->curvature_per_cm * ahead_cm, ahead_cm, track->d0_cm - left_cm),
                 z_at(track, ahead_cm) - target->z_cm};
    return miss;
}

/* How widely tracks from the target miss it, by scattering on the way. */
INLINE Miss usual_miss(const Physics *physics, const Track *track)
{
    const Cuts *cuts = &physics->cuts;
    Real across_cm = mad(cuts->d0_prior_cm_gev, inverse_pt(physics->field, track), cuts->d0_prior_cm);
    Miss miss = {across_cm,
                 mad(2.0f * across_cm, mad(track->tan_lambda, track->tan_lambda, 1.0f), cuts->z0_prior_cm)};
    return miss;
}

/* The target holds d0 and z0, as tightly as its size and scattering on the way allow. A search starts far
 * off, so the other parameters are damped more than in a free fit. */
INLINE NormalEquations priors(const Physics *physics, const Track *track)
{
    const Cuts *cuts = &physics->cuts;
    NormalEquations equations = damping(physics, track);
    Miss miss = miss_target(&physics->target, track);
    Miss usual = usual_miss(physics, track);
    Real d0_sigma_cm = usual.across_cm, z0_sigma_cm = usual.along_cm;
    equations.matrix[PHI][PHI] = real(1e2f);
    equations.matrix[CURVATURE][CURVATURE] = real(physics->field.inverse_pt_per_curvature > 0 ? 1e4f : 1e16f);
    equations.matrix[D0][D0] = reciprocal(mad(cuts->prior_tail * miss.across_cm, miss.across_cm,
                                              mad(d0_sigma_cm, d0_sigma_cm, physics->target.wide_cm2)));
    equations.matrix[T0][T0] = real(physics->t0_known ? 1e12f : 1e-2f);
    equations.matrix[TAN_LAMBDA][TAN_LAMBDA] = real(1.0f);
    equations.matrix[Z0][Z0] = reciprocal(mad(cuts->prior_tail * miss.along_cm, miss.along_cm,
                                              mad(z0_sigma_cm, z0_sigma_cm, physics->target.long_cm2)));
    equations.gradient[D0] = equations.matrix[D0][D0] * miss.across_cm;
    equations.gradient[Z0] = equations.matrix[Z0][Z0] * miss.along_cm;
    return equations;
}

/* The limits keep a runaway fit finite, and its t0 where the bunch margin expects it. */
INLINE void take_step(const Physics *physics, Track *track, int32_t size, const Real *step)
{
    turn(track, clamp(-step[PHI], -0.3f, 0.3f));
    track->curvature_per_cm = clamp(track->curvature_per_cm - step[CURVATURE], -0.25f, 0.25f);
    track->d0_cm = clamp(track->d0_cm - step[D0], -10.0f, 10.0f);
    track->t0_ns = clamp(track->t0_ns - step[T0], -physics->windows.after_t0_ns, (float)BEFORE_T0_NS);
    if (size == CIRCLE_PARAMETERS)
        return;
    track->tan_lambda = clamp(track->tan_lambda - step[TAN_LAMBDA], -MAX_SLOPE, MAX_SLOPE);
    track->z0_cm = clamp(track->z0_cm - step[Z0], -MAX_Z0_CM, MAX_Z0_CM);
}

/* The extra variance of a hit beyond the part of the track that has been fitted. */
INLINE Real extrapolation_cm2(const Cuts *cuts, Real path, Real fitted_path_cm)
{
    return square(cuts->extrapolation_cm_per_cm * greater(path - fitted_path_cm, 0.0f));
}

/* What holding hits against a track needs, worked out once. */
typedef struct {
    Real flight_ns_per_cm, variance_cm2, fitted_path_cm;
    Real slope_change, z0_change_cm; /* since the skewed wires were placed */
    Real foreshortening;
} Gauge;

/* `doubt_cm` widens every hit while the track is still far off. */
INLINE Gauge gauge_for(const Physics *physics, const Track *track, const HitList *list, float doubt_cm,
                       Real fitted_path_cm)
{
    Gauge gauge = {flight_ns_per_cm(physics, usual_hypothesis(physics), track),
                   track_variance_cm2(physics, track, doubt_cm),
                   fitted_path_cm,
                   track->tan_lambda - list->tan_lambda,
                   track->z0_cm - list->z0_cm,
                   0.5f * mad(track->tan_lambda, track->tan_lambda, 1.0f)};
    return gauge;
}

typedef struct {
    Sighting point;
    Isochrone drift;
    Real weight, miss_cm, chi2; /* the miss is positive where the hit came too early */
} Residual;

INLINE Residual residual_of(const Bunch *bunch, const Track *track, const Gauge *gauge, const Listed *hit,
                            int32_t size)
{
    const Physics *physics = &bunch->physics;
    Residual residual;
    Real path = path_cm_of(hit), variance = gauge->variance_cm2;
    Real time_ns = mad(-gauge->flight_ns_per_cm, path, time_ns_of(hit) - track->t0_ns);
    residual.point = sight_placed(&bunch->detector, track, hit);
    if (size == HELIX_PARAMETERS) {
        Real z_change_cm = mad(gauge->slope_change, path, gauge->z0_change_cm), cm_per_z = cm_per_z_of(hit);
        /* In space a skewed wire passes a little closer than it does at equal z. */
        residual.point.distance_cm = mad(cm_per_z, z_change_cm, residual.point.distance_cm) *
                                     mad(-gauge->foreshortening, square(cm_per_z), 1.0f);
        variance += extrapolation_cm2(&physics->cuts, path, gauge->fitted_path_cm);
    }
    residual.drift = isochrone(&physics->drift, time_ns);
    residual.weight = reciprocal(hit_variance_cm2(&physics->drift, residual.drift.radius_cm, variance));
    residual.miss_cm = magnitude(residual.point.distance_cm) - residual.drift.radius_cm;
    residual.chi2 = square(residual.miss_cm) * residual.weight;
    return residual;
}

/* Of the wire's distance less side * radius, by each parameter. `side` is 1 for a wire on the left. */
INLINE void slopes_of(const Track *track, const Listed *hit, const Residual *at, Real side, int32_t size,
                      Real *slopes)
{
    slopes[PHI] = -at->point.ahead_cm * mad(track->curvature_per_cm, track->d0_cm, 1.0f);
    slopes[CURVATURE] = -0.5f * at->point.chord2_cm2;
    slopes[D0] = mad(track->curvature_per_cm, at->point.left_cm, -1.0f);
    slopes[T0] = side * at->drift.speed_cm_per_ns;
    if (size == HELIX_PARAMETERS) {
        slopes[TAN_LAMBDA] = cm_per_z_of(hit) * path_cm_of(hit);
        slopes[Z0] = cm_per_z_of(hit);
    }
}

/* `size` is CIRCLE_PARAMETERS for axial hits, or HELIX_PARAMETERS. With no doubt, all hits count in full.
 * The equations come with the priors, and get the hits added. */
INLINE Agreement fit_step_with(const Bunch *bunch, Track *track, const HitList *list, int32_t size,
                               float doubt_cm, Real fitted_path_cm, NormalEquations *equations)
{
    const Physics *physics = &bunch->physics;
    const Cuts *cuts = &physics->cuts;
    Gauge gauge = gauge_for(physics, track, list, doubt_cm, fitted_path_cm);
    float outlier_scale = doubt_cm > 0 ? 1.0f / (cuts->outlier_sigmas * cuts->outlier_sigmas) : 0.0f;
    Miss miss = miss_target(&physics->target, track);
    Agreement agreement = {
        mad(equations->gradient[D0], miss.across_cm, equations->gradient[Z0] * miss.along_cm), real(0.0f),
        integer(0), integer(0)};
    EACH_LISTED (hit, i, list) {
        Mask listed = list->count > i;
        Residual at = residual_of(bunch, track, &gauge, &hit, size);
        Real side = clamp(at.point.distance_cm * greater(at.drift.radius_cm, 0.02f) * at.weight, -1.0f, 1.0f);
        Real slopes[HELIX_PARAMETERS];
        slopes_of(track, &hit, &at, side, size, slopes);
        Real trust = pick(listed, square(greater(mad(-at.chi2, outlier_scale, 1.0f), 0.0f)), 0.0f);
        add_measurement(equations, size, slopes, mad(-side, at.drift.radius_cm, at.point.distance_cm),
                        at.weight * trust);

        Real gain = pick(
            listed,
            greater(mad(-0.5f, at.chi2, cuts->hit_gain + gain_for_speed(physics, at.drift.radius_cm)), 0.0f),
            0.0f);
        agreement.chi2 += pick(listed, at.chi2, 0.0f);
        agreement.first = pick_int(agreement.score > 0.0f, agreement.first, i);
        agreement.score += gain;
        agreement.last = pick_int(gain > 0.0f, i, agreement.last);
    }
    NormalEquations solved = *equations;
    solve(&solved, size);
    take_step(physics, track, size, solved.gradient);
    UNROLL
    for (int32_t row = 0; row < size; row++)
        agreement.chi2 = mad(-equations->gradient[row], solved.gradient[row], agreement.chi2);
    agreement.chi2 = greater(agreement.chi2, 0.0f);
    return agreement;
}

INLINE Agreement fit_step(const Bunch *bunch, Track *track, const HitList *list, int32_t size, float doubt_cm,
                          Real fitted_path_cm)
{
    NormalEquations equations = priors(&bunch->physics, track);
    return fit_step_with(bunch, track, list, size, doubt_cm, fitted_path_cm, &equations);
}

#endif
