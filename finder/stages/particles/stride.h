/* Takes a particle of a given mass a short way through the field map and the matter. A pose's curvature is
 * the one that it would have in the target's field, and so a measure of charge / pT. */
#ifndef PARTICLES_STRIDE_H
#define PARTICLES_STRIDE_H

#include "finder/stages/fit/places.h"

#define ELECTRON_GEV 0.511e-3f
#define BETHE_GEV_PER_X0 4.2e-3f /* K Z / A, times the 27 g/cm2 of light matter */
#define EXCITATION_GEV 100e-9f
#define PLASMA_GEV 25e-9f
#define SOFT_LOSS_GEV 1e-3f    /* harder collisions are too rare to count in the loss or its spread */
#define MATTER_DOUBT_CM 0.25f  /* a path of this length has a loss that is uncertain by itself */
#define LEAST_RANGE_SHARE 0.2f /* that is left after a stride: a particle that would stop does not */
#define LONGEST_STRIDE_RAD 0.65f
#define AIR_X0_PER_CM 3.3e-5f

/* What matter does by chance: a turn towards +z, one to the left, and more or less than the usual loss. */
enum { KICK_RISE, KICK_TURN, KICK_LOSS, KICKS };

/* How a step passes small changes on, and what it adds to them. Changes are listed as a fit's parameters,
 * where D0 is a shift to the left and Z0 one along the beam. */
typedef struct {
    alignas(16) float path_cm; /* across the beam; negative against the flight */
    float bend_per_cm, bend_by_curvature, tan_lambda;
    Arc arc;
    float curvature_gain;
    float kick_variances[KICKS], curvature_by_rise;
} Stride;

/* The matter near the target needs two, however large the chamber. */
INLINE float longest_stride_cm(const Bunch *bunch, const Pose *pose)
{
    float near_cm = greater(0.5f * radius_at(pose), 0.55f * bunch->physics.matter.to_radius_cm);
    return lesser(LONGEST_STRIDE_RAD * reciprocal(magnitude(pose->curvature_per_cm) + 1e-6f),
                  lesser(near_cm, bunch->detector.terrain.stride_cm));
}

/* Bethe's formula, without the hard collisions, and with the density effect in its high-energy form. */
INLINE float loss_gev_per_x0(float mass2_per_p2)
{
    float slowness = clamp(mass2_per_p2, 0.0f, 200.0f);
    float screening = mad(square(EXCITATION_GEV / (2 * ELECTRON_GEV)), slowness,
                          square(PLASMA_GEV / (2 * ELECTRON_GEV)) / 2.7182818f);
    float stopping = -0.5f * logarithm((slowness + 2 * ELECTRON_GEV / SOFT_LOSS_GEV) * screening);
    return BETHE_GEV_PER_X0 * clamp(mad(stopping, 1.0f + slowness, -1.0f), 1.0f, 1e3f);
}

/* `lost_share` of the momentum would go at the first rate, which grows as the momentum falls. Returns the
 * factor by which it does fall, and in `range_share` what is left of the range. */
INLINE float slowing_factor(float lost_share, float mass2_per_p2, float *range_share)
{
    float steepness = mad(2.6f * mass2_per_p2, reciprocal(1.0f + mass2_per_p2), 1.0f);
    *range_share = clamp(mad(-steepness, lost_share, 1.0f), LEAST_RANGE_SHARE, 1e3f);
    if (magnitude(lost_share) < 0.02f)
        return mad(mad(0.5f * lost_share, 1.0f + steepness, 1.0f), lost_share, 1.0f);
    return exponential(-logarithm(*range_share) * reciprocal(steepness));
}

/* How many times greater a momentum was, `x0` radiation lengths earlier. */
INLINE float momentum_gain_before(float inverse_gev, float mass_gev, float x0)
{
    float gain = 1.0f, range_share = 0.0f;
    NO_UNROLL
    for (int32_t half = 0; half < 2; half++) {
        float mass2_per_p2 = square(mass_gev * inverse_gev);
        float lost_share =
            -0.5f * x0 * loss_gev_per_x0(mass2_per_p2) * inverse_gev * quick_root(1.0f + mass2_per_p2);
        float factor = slowing_factor(lost_share, mass2_per_p2, &range_share);
        inverse_gev *= factor;
        gain /= factor;
    }
    return gain;
}

/* For a step between two radii. */
INLINE float x0_per_cm_between(const Bunch *bunch, float from_cm, float to_cm, float z_cm)
{
    const Matter *matter = &bunch->physics.matter;
    const Terrain *terrain = &bunch->detector.terrain;
    float low_cm = lesser(from_cm, to_cm), per_cm = reciprocal(magnitude(to_cm - from_cm) + 1e-5f);
#define SHARE_WITHIN(radius_cm) clamp(((radius_cm)-low_cm) * per_cm, 0.0f, 1.0f)
    float in_centre = SHARE_WITHIN(matter->to_radius_cm) - SHARE_WITHIN(matter->from_radius_cm);
    float inside = SHARE_WITHIN(terrain->outer_cm), in_tubes = inside - SHARE_WITHIN(terrain->inner_cm);
#undef SHARE_WITHIN
    float density = (z_cm < matter->thins_z_cm ? 0.5f : 0.0f) + (z_cm < matter->ends_z_cm ? 0.5f : 0.0f);
    return mad(in_centre * density, matter->inner_x0_per_cm,
               mad(in_tubes, matter->tubes_x0_per_cm - AIR_X0_PER_CM,
                   mad(1.0f - inside, bunch->physics.follow.outside_x0_per_cm, AIR_X0_PER_CM)));
}

/* The interval that holds the value, and how far along it that is. Beyond the ends, the end. */
INLINE int32_t locate_on(GridAxis axis, float value_cm, float *share)
{
    float steps = clamp((value_cm - axis.first_cm) * axis.steps_per_cm, 0.0f, to_real(axis.count - 1));
    int32_t below = earlier(whole(steps), axis.count - 2);
    *share = steps - to_real(below);
    return below;
}

INLINE FieldShare blend(FieldShare low, FieldShare high, float share)
{
    FieldShare between = {mad(share, high.outward - low.outward, low.outward),
                          mad(share, high.along_z - low.along_z, low.along_z)};
    return between;
}

/* What the field does to a track, for each unit of its curvature. */
typedef struct {
    float bend, rise;
} Deflection;

INLINE Deflection deflection_ahead(const Detector *detector, const Pose *pose, float path)
{
    const Terrain *terrain = &detector->terrain;
    Deflection deflection = {1.0f, 0.0f};
    if (!terrain->r.count)
        return deflection;
    float ahead_cm = ahead_part(pose, pose->x_cm, pose->y_cm) + path,
          left_cm = left_part(pose, pose->x_cm, pose->y_cm);
    float radius2 = mad(ahead_cm, ahead_cm, mad(left_cm, left_cm, 1e-9f)),
          per_cm = rough_inverse_root(radius2);
    float r_share = 0.0f, z_share = 0.0f;
    int32_t inner = locate_on(terrain->r, radius2 * per_cm, &r_share) * terrain->z.count +
                    locate_on(terrain->z, mad(pose->tan_lambda, path, pose->z_cm), &z_share);
    const FieldShare *near = detector->field + inner, *far = near + terrain->z.count;
    FieldShare field = blend(blend(near[0], near[1], z_share), blend(far[0], far[1], z_share), r_share);
    deflection.bend = mad(-pose->tan_lambda * ahead_cm, field.outward * per_cm, field.along_z);
    deflection.rise = -left_cm * field.outward * per_cm;
    return deflection;
}

typedef enum { KEEPS_ENERGY, LOSES_ENERGY } Slowing;

/* Adds the matter that it has met to `x0`. */
INLINE Stride take_stride(const Bunch *bunch, float mass_gev, Slowing slowing, Deflection deflection,
                          float path, Pose *pose, float *x0)
{
    const Physics *physics = &bunch->physics;
    float curvature = pose->curvature_per_cm, secant2 = secant2_at(pose), cos_lambda = inverse_root(secant2);
    float inverse_gev = inverse_pt_at(physics, pose) * cos_lambda,
          mass2_per_p2 = square(mass_gev * inverse_gev);
    float inverse_beta = quick_root(1.0f + mass2_per_p2), share_per_gev = inverse_gev * inverse_beta;
    float way_cm = path * secant2 * cos_lambda;

    float ahead_cm = ahead_part(pose, pose->x_cm, pose->y_cm) + path;
    float left_cm = mad(0.5f * curvature * path, path, left_part(pose, pose->x_cm, pose->y_cm));
    float own_x0 = way_cm * x0_per_cm_between(bunch, radius_at(pose), quick_hypot(ahead_cm, left_cm),
                                              mad(0.5f * path, pose->tan_lambda, pose->z_cm));
    float lost_share = own_x0 * loss_gev_per_x0(mass2_per_p2) * share_per_gev, range_share = 1.0f;
    float gain = slowing == LOSES_ENERGY ? slowing_factor(lost_share, mass2_per_p2, &range_share) : 1.0f;
    float mean_gain = mad(0.5f, gain, 0.5f), exposure = square(share_per_gev) * magnitude(own_x0);
    float scatter_rad2 = lesser(square(physics->matter.scatter_gev) * exposure * gain * gain, 0.1f);
    float straggling =
        mad(square(lost_share) * MATTER_DOUBT_CM, reciprocal(magnitude(path) + MATTER_DOUBT_CM),
            BETHE_GEV_PER_X0 / 2 * SOFT_LOSS_GEV * exposure);
    if (mass_gev < 2 * ELECTRON_GEV) /* of what it radiates, a Gaussian fit can take only the soft part */
        straggling = mad(0.01f, magnitude(own_x0), straggling);
    *x0 += own_x0;

    float bend = deflection.bend * curvature * mean_gain, curvature_gain = gain * reciprocal(range_share);
    Stride stride = {path,
                     bend,
                     deflection.bend * mad(0.5f, curvature_gain, 0.5f),
                     pose->tan_lambda,
                     arc_of(bend, path),
                     curvature_gain,
                     {scatter_rad2 * square(secant2), scatter_rad2 * secant2,
                      lesser(straggling, 0.1f) * square(curvature)},
                     curvature * pose->tan_lambda * square(cos_lambda)};

    /* It bends less in the first half than in the second. */
    float aside_cm = bend * stride.arc.sag_cm2 * mad(gain, -1.0f / 6, 7.0f / 6);
    float rise_rad = curvature * deflection.rise * path;
    pose->x_cm += mad(stride.arc.ahead_cm, pose->cos_phi, -aside_cm * pose->sin_phi);
    pose->y_cm += mad(stride.arc.ahead_cm, pose->sin_phi, aside_cm * pose->cos_phi);
    pose->z_cm = mad(mad(0.5f * secant2, rise_rad, pose->tan_lambda), path, pose->z_cm);
    rotate(pose, stride.arc.cos_turn, bend * stride.arc.ahead_cm);
    pose->curvature_per_cm = clamp(curvature * gain * mad(pose->tan_lambda, rise_rad, 1.0f),
                                   -MAX_CURVATURE_PER_CM, MAX_CURVATURE_PER_CM);
    pose->tan_lambda = mad(secant2, rise_rad, pose->tan_lambda);
    if (!physics->t0_known)
        pose->time_ns = mad(way_cm * (1 / LIGHT_CM_PER_NS),
                            quick_root(mad(mass2_per_p2, square(mean_gain), 1.0f)), pose->time_ns);
    return stride;
}

/* The stride's Jacobian, which leaves out the little that a change does to the time of flight; */
INLINE void carry_on(const Stride *stride, float *change)
{
    const Arc *arc = &stride->arc;
    float bend = stride->bend_by_curvature * change[CURVATURE];
    float overshoot_cm = stride->bend_per_cm * mad(arc->ahead_cm, change[D0], arc->sag_cm2 * change[PHI]);
    change[D0] = mad(arc->cos_turn, change[D0], mad(arc->ahead_cm, change[PHI], arc->sag_cm2 * bend));
    change[PHI] = mad(arc->ahead_cm, bend, mad(-stride->bend_per_cm, overshoot_cm, change[PHI]));
    change[Z0] = mad(stride->path_cm, change[TAN_LAMBDA], mad(-stride->tan_lambda, overshoot_cm, change[Z0]));
    change[CURVATURE] *= stride->curvature_gain;
}

/* and its transpose, for the slopes of a quantity. */
INLINE void carry_back(const Stride *stride, float *slopes)
{
    const Arc *arc = &stride->arc;
    float by_overshoot =
        -stride->bend_per_cm * mad(stride->bend_per_cm, slopes[PHI], stride->tan_lambda * slopes[Z0]);
    slopes[CURVATURE] =
        mad(stride->bend_by_curvature, mad(arc->sag_cm2, slopes[D0], arc->ahead_cm * slopes[PHI]),
            stride->curvature_gain * slopes[CURVATURE]);
    slopes[TAN_LAMBDA] = mad(stride->path_cm, slopes[Z0], slopes[TAN_LAMBDA]);
    slopes[PHI] = mad(arc->ahead_cm, slopes[D0], mad(arc->sag_cm2, by_overshoot, slopes[PHI]));
    slopes[D0] = mad(arc->cos_turn, slopes[D0], arc->ahead_cm * by_overshoot);
}

/* A covariance goes on, and information back. */
INLINE void carry_matrix(const Stride *stride, bool is_back, float *matrix)
{
    float half_way[HELIX_PARAMETERS][HELIX_PARAMETERS];
    UNROLL
    for (int32_t row = 0; row < HELIX_PARAMETERS; row++) {
        UNROLL
        for (int32_t column = 0; column < HELIX_PARAMETERS; column++)
            half_way[row][column] = matrix[cell(row, column)];
        is_back ? carry_back(stride, half_way[row]) : carry_on(stride, half_way[row]);
    }
    UNROLL
    for (int32_t row = 0; row < HELIX_PARAMETERS; row++) {
        float line[HELIX_PARAMETERS];
        UNROLL
        for (int32_t column = 0; column < HELIX_PARAMETERS; column++)
            line[column] = half_way[column][row];
        is_back ? carry_back(stride, line) : carry_on(stride, line);
        UNROLL
        for (int32_t column = 0; column <= row; column++)
            matrix[cell(row, column)] = line[column];
    }
}

/* A kick acts in the middle of its stride. These give the parameters that it has changed at the end, and by
 * how much for each unit. With constant arguments, all that it leaves alone costs nothing. */
INLINE bool is_kicked(int32_t kick, int32_t parameter)
{
    return kick == KICK_TURN   ? parameter == PHI || parameter == D0
           : kick == KICK_RISE ? parameter == TAN_LAMBDA || parameter == Z0 || parameter == CURVATURE
                               : parameter == CURVATURE;
}

INLINE float kick_effect(const Stride *stride, int32_t kick, int32_t parameter)
{
    return parameter == D0 || parameter == Z0            ? 0.5f * stride->path_cm
           : parameter == CURVATURE && kick == KICK_RISE ? stride->curvature_by_rise
                                                         : 1.0f;
}

INLINE float along_kick(const Stride *stride, int32_t kick, const float *slopes)
{
    int32_t own = kick == KICK_TURN ? PHI : kick == KICK_RISE ? TAN_LAMBDA : CURVATURE;
    float sum = slopes[own];
    UNROLL
    for (int32_t row = 0; row < HELIX_PARAMETERS; row++)
        if (row != own && is_kicked(kick, row))
            sum = mad(kick_effect(stride, kick, row), slopes[row], sum);
    return sum;
}

INLINE void add_kick(const Stride *stride, int32_t kick, float size, float *change)
{
    UNROLL
    for (int32_t row = 0; row < HELIX_PARAMETERS; row++)
        if (is_kicked(kick, row))
            change[row] = mad(kick_effect(stride, kick, row), size, change[row]);
}

/* Adds a kick of this variance to a covariance. `shared`, or NULL, is its covariance with the parameters. */
INLINE void add_kick_variance(const Stride *stride, int32_t kick, float variance, const float *shared,
                              float *covariance)
{
    UNROLL
    for (int32_t row = 0; row < HELIX_PARAMETERS; row++) {
        UNROLL
        for (int32_t column = 0; column <= row; column++) {
            float *own = &covariance[cell(row, column)];
            float by_row = kick_effect(stride, kick, row), by_column = kick_effect(stride, kick, column);
            if (is_kicked(kick, row) && is_kicked(kick, column))
                *own = mad(by_row * variance, by_column, *own);
            if (shared && is_kicked(kick, row))
                *own = mad(by_row, shared[column], *own);
            if (shared && is_kicked(kick, column))
                *own = mad(by_column, shared[row], *own);
        }
    }
}

enum { MOST_STRIDES_TO_BEAM = 32 };

/* Takes a fit to its closest approach to the beam line, with the scattering on the way but with the momentum
 * that it has. Returns the path. */
INLINE float walk_to_beam_line(const Bunch *bunch, float mass_gev, Estimate *fit)
{
    Pose *pose = &fit->pose;
    float walked_cm = 0.0f, path = path_towards(pose, 0.0f, 0.0f), x0 = 0.0f;
    NO_UNROLL
    for (int32_t count = 0; count < MOST_STRIDES_TO_BEAM && magnitude(path) > 0.1f; count++) {
        float strides = magnitude(path) * reciprocal(longest_stride_cm(bunch, pose));
        path /= to_real(1 + whole(clamp(strides, 0.0f, 1e3f)));
        Stride stride = take_stride(bunch, mass_gev, KEEPS_ENERGY,
                                    deflection_ahead(&bunch->detector, pose, 0.5f * path), path, pose, &x0);
        carry_matrix(&stride, false, fit->covariance);
        UNROLL
        for (int32_t kick = 0; kick < KICKS; kick++)
            add_kick_variance(&stride, kick, stride.kick_variances[kick], NULL, fit->covariance);
        walked_cm += path;
        path = path_towards(pose, 0.0f, 0.0f);
    }
    *pose = coasted(&bunch->physics, *pose, mass_gev, clamp(path, -1.0f, 1.0f));

    /* A turn moves the closest approach along the track. */
    float d0_cm = left_part(pose, pose->x_cm, pose->y_cm), turning[HELIX_PARAMETERS];
    float cm_per_rad = -d0_cm * reciprocal(greater(mad(pose->curvature_per_cm, d0_cm, 1.0f), 0.05f));
    const float by_turn[HELIX_PARAMETERS] = {cm_per_rad * pose->curvature_per_cm,
                                             0,
                                             0,
                                             cm_per_rad *
                                                 flight_ns_per_cm_at(&bunch->physics, pose, mass_gev),
                                             0,
                                             cm_per_rad * pose->tan_lambda};
    UNROLL
    for (int32_t row = 0; row < HELIX_PARAMETERS; row++)
        turning[row] =
            mad(0.5f * by_turn[row], fit->covariance[cell(PHI, PHI)], fit->covariance[cell(row, PHI)]);
    UNROLL
    for (int32_t row = 0; row < HELIX_PARAMETERS; row++) {
        UNROLL
        for (int32_t column = 0; column <= row; column++)
            fit->covariance[cell(row, column)] +=
                mad(by_turn[row], turning[column], by_turn[column] * turning[row]);
    }
    return walked_cm + path;
}

#endif
