/* A Kalman filter in its information form, which runs against the flight, and the smoother that runs back
 * along it. Both work on small changes to a reference track. The filter needs no first guess and only adds
 * while it takes hits in, so floats are enough. */
#ifndef PARTICLES_SMOOTHER_H
#define PARTICLES_SMOOTHER_H

#include "finder/stages/fit/covariance.h"
#include "finder/stages/particles/stride.h"

#define KINK_RAD2 0.02f
#define KINK_SHARE2 0.05f /* of the curvature */

/* A change x has the chi2: chi2 - 2 pull . x + x . matrix x. */
typedef struct {
    alignas(16) float matrix[COVARIANCE_CELLS];
    float pull[HELIX_PARAMETERS], chi2;
} Information;

/* What the later hits say of a kick: that it is its variance, times (pull - by_change . change). */
typedef struct {
    alignas(16) float by_change[HELIX_PARAMETERS];
    float pull, information;
} KickGain;

/* A change to the reference, with its covariance. */
typedef struct {
    float change[HELIX_PARAMETERS], covariance[COVARIANCE_CELLS];
} Smoothed;

INLINE float dot_product(const float *one, const float *other)
{
    float sum = one[0] * other[0];
    UNROLL
    for (int32_t row = 1; row < HELIX_PARAMETERS; row++)
        sum = mad(one[row], other[row], sum);
    return sum;
}

/* That slopes . change is `miss`. */
INLINE void inform(const float *slopes, float miss, float weight, Information *sums)
{
    sums->chi2 = mad(weight * miss, miss, sums->chi2);
    UNROLL
    for (int32_t row = 0; row < HELIX_PARAMETERS; row++) {
        float weighted = weight * slopes[row];
        sums->pull[row] = mad(weighted, miss, sums->pull[row]);
        UNROLL
        for (int32_t column = 0; column <= row; column++)
            sums->matrix[cell(row, column)] = mad(weighted, slopes[column], sums->matrix[cell(row, column)]);
    }
}

INLINE void add_prior(int32_t parameter, float mean, float weight, Information *sums)
{
    sums->chi2 = mad(weight * mean, mean, sums->chi2);
    sums->pull[parameter] = mad(weight, mean, sums->pull[parameter]);
    sums->matrix[cell(parameter, parameter)] += weight;
}

INLINE void apply_change(const float *change, Pose *pose)
{
    float time_ns = pose->time_ns + change[T0]; /* a slow gas needs more than the search's limit */
    shift_pose(pose, change);
    pose->time_ns = time_ns;
}

/* The change that takes one pose to another beside it. */
INLINE void change_between(const Pose *from, const Pose *to, float *change)
{
    float sin_turn = left_part(from, to->cos_phi, to->sin_phi);
    change[PHI] = mad(sin_turn * (1.0f / 6), square(sin_turn), sin_turn);
    change[CURVATURE] = to->curvature_per_cm - from->curvature_per_cm;
    change[D0] = left_of_cm(from, to->x_cm, to->y_cm);
    change[T0] = to->time_ns - from->time_ns;
    change[TAN_LAMBDA] = to->tan_lambda - from->tan_lambda;
    change[Z0] = to->z_cm - from->z_cm;
}

/* Takes information to a stride's start from a node that lies `offset` from the stride's end. */
INLINE void filter_stride(const Stride *stride, const float *offset, Information *known, KickGain *gains)
{
    float moved_pull[HELIX_PARAMETERS];
    known->chi2 += mad(2.0f, dot_product(offset, known->pull), spread_of(known->matrix, offset, moved_pull));
    UNROLL
    for (int32_t row = 0; row < HELIX_PARAMETERS; row++)
        known->pull[row] += moved_pull[row];
    UNROLL
    for (int32_t kick = KICKS - 1; kick >= 0; kick--) {
        float lever[HELIX_PARAMETERS], variance = stride->kick_variances[kick];
        UNROLL
        for (int32_t row = 0; row < HELIX_PARAMETERS; row++) {
            float line[HELIX_PARAMETERS];
            UNROLL
            for (int32_t column = 0; column < HELIX_PARAMETERS; column++)
                line[column] = known->matrix[cell(row, column)];
            lever[row] = along_kick(stride, kick, line);
        }
        float information = greater(along_kick(stride, kick, lever), 0.0f),
              pull = along_kick(stride, kick, known->pull);
        float kept = 1.0f / mad(variance, information, 1.0f);
        correct(known->matrix, known->pull, lever, variance * kept, pull);
        known->chi2 = mad(-variance * kept * pull, pull, known->chi2);
        UNROLL
        for (int32_t row = 0; row < HELIX_PARAMETERS; row++)
            gains[kick].by_change[row] = kept * lever[row];
        gains[kick].pull = kept * pull;
        gains[kick].information = kept * information;
    }
    carry_back(stride, known->pull);
    carry_matrix(stride, true, known->matrix);
}

/* Returns the least chi2. */
INLINE float solve_information(const Information *known, Smoothed *best)
{
    NormalEquations equations;
    UNROLL
    for (int32_t row = 0; row < HELIX_PARAMETERS; row++) {
        UNROLL
        for (int32_t column = 0; column <= row; column++)
            equations.matrix[row][column] = known->matrix[cell(row, column)];
    }
    Covariance inverse = invert(&equations, HELIX_PARAMETERS);
    UNROLL
    for (int32_t row = 0; row < HELIX_PARAMETERS; row++) {
        UNROLL
        for (int32_t column = 0; column <= row; column++)
            best->covariance[cell(row, column)] = inverse.at[row][column];
    }
    return known->chi2 - spread_of(best->covariance, known->pull, best->change);
}

/* By how much a decay may turn a track, or change its curvature. */
INLINE float kink_variance(const Stride *stride, int32_t kick)
{
    float secant2 = mad(stride->tan_lambda, stride->tan_lambda, 1.0f);
    return kick == KICK_LOSS ? mad(KINK_SHARE2, square(stride->bend_per_cm), 1e-12f)
                             : KINK_RAD2 * (kick == KICK_TURN ? secant2 : square(secant2));
}

INLINE void allow_kink(Stride *stride)
{
    UNROLL
    for (int32_t kick = 0; kick < KICKS; kick++)
        stride->kick_variances[kick] += kink_variance(stride, kick);
}

/* What all the hits say of one stride's kicks. */
typedef struct {
    float kicks[KICKS], pulls[KICKS], informations[KICKS];
    float mixed_information; /* of the turn and the loss */
} Bend;

/* What a kink in azimuth and curvature saves, or would save. The tubes see little of one in slope. */
INLINE float kink_chi2(const Stride *stride, const Bend *bend, bool has_kink)
{
    const float sign = has_kink ? -1.0f : 1.0f, mixed = sign * bend->mixed_information;
    const float per_turn2 = square(inverse_root(kink_variance(stride, KICK_TURN))),
                per_loss2 = square(inverse_root(kink_variance(stride, KICK_LOSS)));
    float per_turn =
        reciprocal(greater(mad(sign, bend->informations[KICK_TURN], per_turn2), 1e-4f * per_turn2));
    float loss = greater(mad(-mixed * per_turn, mixed, mad(sign, bend->informations[KICK_LOSS], per_loss2)),
                         1e-4f * per_loss2);
    return mad(square(bend->pulls[KICK_TURN]), per_turn,
               square(mad(-mixed * per_turn, bend->pulls[KICK_TURN], bend->pulls[KICK_LOSS])) *
                   reciprocal(loss));
}

/* From a stride's start to its end. */
INLINE Bend smooth_stride(const Stride *stride, const KickGain *gains, Smoothed *track)
{
    carry_on(stride, track->change);
    carry_matrix(stride, false, track->covariance);
    Bend bend;
    UNROLL
    for (int32_t kick = 0; kick < KICKS; kick++) {
        const KickGain *gain = &gains[kick];
        float variance = stride->kick_variances[kick], shared[HELIX_PARAMETERS];
        bend.pulls[kick] = gain->pull - dot_product(gain->by_change, track->change);
        bend.informations[kick] = gain->information - spread_of(track->covariance, gain->by_change, shared);
        float left_share = mad(-variance, bend.informations[kick], 1.0f);
        if (kick == KICK_TURN)
            bend.mixed_information = mad(left_share, along_kick(stride, kick, gains[KICK_LOSS].by_change),
                                         -dot_product(gains[KICK_LOSS].by_change, shared));
        UNROLL
        for (int32_t row = 0; row < HELIX_PARAMETERS; row++)
            shared[row] *= -variance;
        add_kick(stride, kick, bend.kicks[kick] = variance * bend.pulls[kick], track->change);
        add_kick_variance(stride, kick, variance * left_share, shared, track->covariance);
    }
    return bend;
}

#endif
