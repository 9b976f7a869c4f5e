/* A Kalman filter's algebra, for tracks that no single helix from the target describes. It is scalar: each
 * walk goes its own way. The covariance is in the order of drift_fit.h's parameters, where D0 is a shift to
 * the left. */
#ifndef FIT_KALMAN_H
#define FIT_KALMAN_H

#include "finder/stages/fit/drift_fit.h"

INLINE int32_t cell(int32_t row, int32_t column)
{
    return row > column ? row * (row + 1) / 2 + column : column * (column + 1) / 2 + row;
}

INLINE float variance_of(const float *covariance, int32_t parameter)
{
    return clamp(covariance[cell(parameter, parameter)], 1e-12f, 1e6f);
}

INLINE float doubt_of(const float *covariance, int32_t parameter)
{
    float variance = variance_of(covariance, parameter);
    return variance * rough_inverse_root(variance);
}

/* Sets the covariance to that of unrelated parameters. */
INLINE void set_doubts(const Physics *physics, Estimate *estimate, const float *sigmas)
{
    UNROLL
    for (int32_t row = 0; row < HELIX_PARAMETERS; row++) {
        UNROLL
        for (int32_t column = 0; column <= row; column++)
            estimate->covariance[cell(row, column)] = row == column ? square(sigmas[row]) : 0.0f;
    }
    if (physics->t0_known)
        estimate->covariance[cell(T0, T0)] = 0.0f;
    if (!physics->field.sign)
        estimate->covariance[cell(CURVATURE, CURVATURE)] = estimate->pose.curvature_per_cm = 0.0f;
}

INLINE Pose reversed(Pose pose)
{
    pose.cos_phi = -pose.cos_phi;
    pose.sin_phi = -pose.sin_phi;
    pose.curvature_per_cm = -pose.curvature_per_cm;
    pose.tan_lambda = -pose.tan_lambda;
    return pose;
}

INLINE void turn_round(Estimate *estimate)
{
    const int32_t flipped = 1 << CURVATURE | 1 << D0 | 1 << TAN_LAMBDA;
    estimate->pose = reversed(estimate->pose);
    UNROLL
    for (int32_t row = 0; row < HELIX_PARAMETERS; row++) {
        UNROLL
        for (int32_t column = 0; column < row; column++)
            if ((flipped >> row ^ flipped >> column) & 1)
                estimate->covariance[cell(row, column)] = -estimate->covariance[cell(row, column)];
    }
}

INLINE void rotate(Pose *pose, float cos_turn, float sin_turn)
{
    float x = mad(cos_turn, pose->cos_phi, -sin_turn * pose->sin_phi);
    float y = mad(cos_turn, pose->sin_phi, sin_turn * pose->cos_phi), scale = inverse_root(mad(x, x, y * y));
    pose->cos_phi = x * scale;
    pose->sin_phi = y * scale;
}

/* A measurement of one number that should be 0, as an estimate sees it. */
typedef struct {
    float slopes[HELIX_PARAMETERS];
    float value, own_variance;
} Measurement;

/* Fills `gains` with the covariance times the slopes, and returns the value's variance from the estimate. */
INLINE float spread_of(const float *covariance, const float *slopes, float *gains)
{
    float variance = 0.0f;
    UNROLL
    for (int32_t row = 0; row < HELIX_PARAMETERS; row++) {
        gains[row] = covariance[cell(row, 0)] * slopes[0];
        UNROLL
        for (int32_t column = 1; column < HELIX_PARAMETERS; column++)
            gains[row] = mad(covariance[cell(row, column)], slopes[column], gains[row]);
        variance = mad(gains[row], slopes[row], variance);
    }
    return variance;
}

/* Takes in a measurement of this weight, given its gains, and moves the parameters by `offsets`. */
INLINE void correct(float *covariance, float *offsets, const float *gains, float weight, float value)
{
    UNROLL
    for (int32_t row = 0; row < HELIX_PARAMETERS; row++) {
        float share = -gains[row] * weight;
        offsets[row] = mad(share, value, offsets[row]);
        UNROLL
        for (int32_t column = 0; column <= row; column++)
            covariance[cell(row, column)] = mad(share, gains[column], covariance[cell(row, column)]);
    }
}

/* The limits keep a runaway walk finite. */
INLINE void shift_pose(Pose *pose, const float *offsets)
{
    float shift_cm = clamp(offsets[D0], -20.0f, 20.0f);
    pose->x_cm = mad(-shift_cm, pose->sin_phi, pose->x_cm);
    pose->y_cm = mad(shift_cm, pose->cos_phi, pose->y_cm);
    rotate(pose, 1.0f, clamp(offsets[PHI], -1.0f, 1.0f));
    pose->curvature_per_cm =
        clamp(pose->curvature_per_cm + offsets[CURVATURE], -MAX_CURVATURE_PER_CM, MAX_CURVATURE_PER_CM);
    const float longest_ns = CHAMBER == RINGS ? 2000.0f : 900.0f;
    pose->time_ns = clamp(pose->time_ns + offsets[T0], -longest_ns, longest_ns);
    pose->tan_lambda = clamp(pose->tan_lambda + offsets[TAN_LAMBDA], -MAX_SLOPE, MAX_SLOPE);
    pose->z_cm = clamp(pose->z_cm + offsets[Z0], -1e3f, 1e3f);
}

/* Given what spread_of() says of the measurement. Returns its chi2. */
INLINE float absorb(Estimate *estimate, const float *gains, float spread, const Measurement *measurement)
{
    float weight = 1.0f / (greater(spread, 0.0f) + measurement->own_variance),
          offsets[HELIX_PARAMETERS] = {0};
    /* Where rounding has used up the covariance, nothing moves. */
    correct(estimate->covariance, offsets, gains, spread > 0.0f ? weight : 0.0f, measurement->value);
    shift_pose(&estimate->pose, offsets);
    return square(measurement->value) * weight;
}

INLINE float kalman_update(Estimate *estimate, const Measurement *measurement)
{
    float gains[HELIX_PARAMETERS], spread = spread_of(estimate->covariance, measurement->slopes, gains);
    return absorb(estimate, gains, spread, measurement);
}

/* What absorbing a measurement into `used` does to errors whose true covariance is another, where the
 * measurement's true variance is `variance`. */
INLINE void pass_on_errors(const Estimate *used, const Measurement *measurement, float variance,
                           Estimate *truth)
{
    float gains[HELIX_PARAMETERS], shares[HELIX_PARAMETERS];
    float weight = 1.0f / (greater(spread_of(used->covariance, measurement->slopes, gains), 0.0f) +
                           measurement->own_variance);
    variance += spread_of(truth->covariance, measurement->slopes, shares);
    UNROLL
    for (int32_t row = 0; row < HELIX_PARAMETERS; row++) {
        gains[row] *= weight;
        UNROLL
        for (int32_t column = 0; column <= row; column++)
            truth->covariance[cell(row, column)] +=
                mad(gains[row], mad(gains[column], variance, -shares[column]), -shares[row] * gains[column]);
    }
}

#endif
