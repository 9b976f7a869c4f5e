/* The least-squares point through which some helices pass. Each lane has a fit of its own. */
#ifndef EVENTS_VERTEX_FIT_H
#define EVENTS_VERTEX_FIT_H

#include "finder/events/doubles.h"

/* Keeps a step finite along what the tracks leave free, and pulls towards no place. */
#define DAMPING_PER_CM2 (1 / (30.0 * 30.0))
#define LEAST_VARIANCE_CM2 1e-8
/* exp(-this) is nothing beside 1, and far from the subnormal numbers, which are slow. */
#define FADED 100.0

enum { X, Y, Z, AXES };
enum { ACROSS, ALONG_Z, MISSES }; /* the two ways in which a track can miss a point */
/* A fit's parameters but for t0. Only the first three move the miss across. */
enum { PHI, CURVATURE, D0, TAN_LAMBDA, Z0, HELIX_PARAMETERS, CIRCLE_PARAMETERS = TAN_LAMBDA };

INLINE Doubles dot(const Doubles one[AXES], const Doubles other[AXES])
{
    return one[X] * other[X] + one[Y] * other[Y] + one[Z] * other[Z];
}

/* A track's fit without the target. What was not measured is 0, and so is its covariance. */
typedef struct {
    Doubles values[HELIX_PARAMETERS];
    Doubles covariance[HELIX_PARAMETERS][HELIX_PARAMETERS]; /* up to the diagonal */
    Direction direction;
    Doubles radius_cm; /* with the curvature's sign */
    Mask has_circle, has_z;
} Trajectory;

/* Sets what is derived from the values. */
INLINE void follow_values(Trajectory *trajectory)
{
    trajectory->direction = direction_of(trajectory->values[PHI]);
    trajectory->radius_cm = 1 / trajectory->values[CURVATURE];
}

INLINE void trajectory_from(const TfFit *const fits[WIDTH], Trajectory *trajectory)
{
    static const TfParameter places[HELIX_PARAMETERS] = {TF_PHI, TF_CURVATURE, TF_D0, TF_TAN_LAMBDA, TF_Z0};
    Mask measured[HELIX_PARAMETERS];
    UNROLL
    for (int32_t row = 0; row < HELIX_PARAMETERS; row++) {
        Floats floats = {0};
        EACH_DOUBLE (lane)
            floats[lane] = fits[lane]->values[places[row]];
        Doubles value = widened(floats), entries[HELIX_PARAMETERS];
        UNROLL
        for (int32_t column = 0; column <= row; column++) {
            EACH_DOUBLE (lane)
                floats[lane] = fits[lane]->covariance[places[row]][places[column]];
            entries[column] = widened(floats);
        }
        measured[row] = (Mask)(size_of(value) + size_of(entries[row]) < INFINITY);
        trajectory->values[row] = only_if(measured[row], value);
        UNROLL
        for (int32_t column = 0; column <= row; column++)
            trajectory->covariance[row][column] = only_if(measured[row] & measured[column], entries[column]);
    }
    follow_values(trajectory);
    trajectory->has_circle = measured[PHI] & measured[D0];
    trajectory->has_z = trajectory->has_circle & measured[TAN_LAMBDA] & measured[Z0];
}

/* A trajectory where it comes closest to a point, seen along the beam. None of it depends on the point's z.
 */
typedef struct {
    Doubles path_cm, z_cm;
    Doubles left_cm; /* the miss across: from the track to the point */
    Doubles by_point[MISSES][Z], by_track[MISSES][HELIX_PARAMETERS]; /* slopes; across, only the circle's */
} Passing;

/* The point in the frame of the track's start, and as seen from the centre of its circle, in radii. */
typedef struct {
    Doubles ahead_cm, aside_cm;
    Direction from_centre;
    Doubles per_reach, per_reach_and_one; /* the reach is its distance from there */
    Doubles turn_rad;
} Bearing;

/* All but the turn. */
INLINE void take_bearing(const Trajectory *trajectory, const Doubles point_cm[AXES], Bearing *bearing)
{
    Direction start = trajectory->direction;
    Doubles curvature = trajectory->values[CURVATURE];
    Doubles ahead = point_cm[X] * start.x + point_cm[Y] * start.y,
            aside = point_cm[Y] * start.x - point_cm[X] * start.y;
    Direction from_centre = {1 - curvature * (aside - trajectory->values[D0]), curvature * ahead};
    Doubles reach = at_least(length_of(from_centre.x, from_centre.y), 1e-9),
            per_both = 1 / (reach * (1 + reach));
    bearing->ahead_cm = ahead;
    bearing->aside_cm = aside;
    bearing->from_centre = from_centre;
    bearing->per_reach = per_both * (1 + reach);
    bearing->per_reach_and_one = per_both * reach;
}

INLINE void pass_by(const Trajectory *trajectory, const Bearing *bearing, Passing *at)
{
    const Doubles *track = trajectory->values, cos_phi = trajectory->direction.x,
                  sin_phi = trajectory->direction.y;
    Doubles curvature = track[CURVATURE], slope = track[TAN_LAMBDA], radius = trajectory->radius_cm;
    Doubles ahead = bearing->ahead_cm, aside = bearing->aside_cm, left = aside - track[D0];
    Doubles turn = bearing->turn_rad, per_reach = bearing->per_reach;
    Doubles cos_turn = bearing->from_centre.x * per_reach, sin_turn = bearing->from_centre.y * per_reach;
    Mask is_straight = (Mask)(size_of(turn) < 1e-4);
    Doubles path = either(is_straight, ahead * per_reach, turn * radius);
    Doubles sag = either(is_straight, path * path / 2, (1 - cos_turn) * (radius * radius));
    Doubles lag = only_if(~is_straight, (turn - sin_turn) * (radius * radius));
    Doubles x = cos_phi * cos_turn - sin_phi * sin_turn, y = sin_phi * cos_turn + cos_phi * sin_turn;
    Doubles drop = -slope * per_reach; /* of the miss along z, as the point moves with the track */
    at->path_cm = path;
    at->z_cm = track[Z0] + slope * path;
    at->left_cm = (2 * left - curvature * (ahead * ahead + left * left)) * bearing->per_reach_and_one;
    at->by_point[ACROSS][X] = -y;
    at->by_point[ACROSS][Y] = x;
    at->by_point[ALONG_Z][X] = drop * x;
    at->by_point[ALONG_Z][Y] = drop * y;
    at->by_track[ACROSS][PHI] = -sin_turn * aside - cos_turn * ahead;
    at->by_track[ACROSS][CURVATURE] = -sag;
    at->by_track[ACROSS][D0] = -cos_turn;
    at->by_track[ALONG_Z][PHI] = drop * (cos_turn * aside - sin_turn * ahead);
    at->by_track[ALONG_Z][CURVATURE] = slope * lag;
    at->by_track[ALONG_Z][D0] = -drop * sin_turn;
    at->by_track[ALONG_Z][TAN_LAMBDA] = -path;
    at->by_track[ALONG_Z][Z0] = all_of(-1);
}

/* The covariance of a parameter with one of the misses. */
INLINE Doubles spread_of(const Trajectory *trajectory, const Passing *at, int32_t miss, int32_t row)
{
    Doubles sum = trajectory->covariance[row][0] * at->by_track[miss][0];
    int32_t columns = miss == ACROSS ? CIRCLE_PARAMETERS : HELIX_PARAMETERS;
    UNROLL
    for (int32_t column = 1; column < columns; column++)
        sum += trajectory->covariance[later(row, column)][earlier(row, column)] * at->by_track[miss][column];
    return sum;
}

/* Less `slope` times the miss across, the miss along z is independent of it, and 0 for a point at `z_cm`. */
typedef struct {
    Doubles per_cm2[MISSES], slope, z_cm;
    Doubles across_chi2;
} Weights;

/* The covariance of the two misses. */
typedef struct {
    Doubles across_cm2, mixed_cm2, along_cm2;
} Doubt;

INLINE Doubt doubt_at(const Trajectory *trajectory, const Passing *at)
{
    Doubt doubt = {{0}, {0}, {0}};
    UNROLL
    for (int32_t row = 0; row < HELIX_PARAMETERS; row++) {
        Doubles spread = spread_of(trajectory, at, ACROSS, row);
        if (row < CIRCLE_PARAMETERS)
            doubt.across_cm2 += at->by_track[ACROSS][row] * spread;
        doubt.mixed_cm2 += at->by_track[ALONG_Z][row] * spread;
        doubt.along_cm2 += at->by_track[ALONG_Z][row] * spread_of(trajectory, at, ALONG_Z, row);
    }
    return doubt;
}

INLINE Doubles chi2_at(const Weights *weights, Doubles z_cm)
{
    return weights->across_chi2 + weights->per_cm2[ALONG_Z] * (z_cm - weights->z_cm) * (z_cm - weights->z_cm);
}

/* One track of each lane's vertex. */
typedef struct {
    Trajectory trajectory;
    Mask is_there;
    Bearing bearing;
    Passing at;
    Doubt doubt;
    Weights weights;
    Doubles chi2, share;
} Leg;

typedef struct {
    Doubles point_cm[AXES], covariance_cm2[AXES][AXES];
    Doubles chi2;
    Mask tracks, tracks_with_z; /* counts */
} VertexFit;

/* Each part of a step has a loop of its own: short ones let the processor overlap several legs. */
static inline void aim_legs(Leg *legs, size_t count, const Doubles point_cm[AXES])
{
    for (Leg *leg = legs; leg < legs + count; leg++)
        take_bearing(&leg->trajectory, point_cm, &leg->bearing);
}

/* By the points that they were aimed at. */
static inline void pass_legs(Leg *legs, size_t count)
{
    for (Leg *leg = legs; leg < legs + count; leg++)
        leg->bearing.turn_rad = angle_of(leg->bearing.from_centre.y, leg->bearing.from_centre.x);
    for (Leg *leg = legs; leg < legs + count; leg++)
        pass_by(&leg->trajectory, &leg->bearing, &leg->at);
    for (Leg *leg = legs; leg < legs + count; leg++)
        leg->doubt = doubt_at(&leg->trajectory, &leg->at);
}

/* The blurs are the point's own variance in each of the two ways. */
INLINE Weights weigh(const Leg *leg, double blur_across_cm2, double blur_along_cm2)
{
    const Passing *at = &leg->at;
    Doubles weight = 1 / at_least(leg->doubt.across_cm2 + blur_across_cm2, LEAST_VARIANCE_CM2),
            slope = leg->doubt.mixed_cm2 * weight;
    Doubles along_cm2 = leg->doubt.along_cm2 + blur_along_cm2 - slope * leg->doubt.mixed_cm2;
    return (Weights){{weight, only_if(leg->trajectory.has_z, 1 / at_least(along_cm2, LEAST_VARIANCE_CM2))},
                     slope,
                     at->z_cm + slope * at->left_cm,
                     weight * at->left_cm * at->left_cm};
}

static inline void weigh_legs(Leg *legs, size_t count, double blur_across_cm2, double blur_along_cm2)
{
    for (Leg *leg = legs; leg < legs + count; leg++)
        leg->weights = weigh(leg, blur_across_cm2, blur_along_cm2);
}

/* A track counts by half where its chi2 is `cut_chi2`, and the change from all to nothing spreads over about
 * `softness`; with 0 it is sharp. */
static inline void share_legs(Leg *legs, size_t count, Doubles z_cm, double cut_chi2, double softness)
{
    for (Leg *leg = legs; leg < legs + count; leg++) {
        Doubles chi2 = leg->chi2 = chi2_at(&leg->weights, z_cm), share = all_of(1);
        if (softness > 0)
            share /= 1 + exp_of(at_least(at_most((chi2 - cut_chi2) * (1 / softness), FADED), -FADED));
        leg->share = only_if(leg->is_there & (Mask)(chi2 < (softness > 0 ? INFINITY : cut_chi2)), share);
    }
}

/* The normal equations, with the matrix up to its diagonal. */
typedef struct {
    Doubles matrix[AXES][AXES], gradient[AXES];
} Equations;

/* By the point, of the miss along z that the weights are for. */
INLINE void slopes_along_z(const Leg *leg, Doubles slopes[AXES])
{
    slopes[X] = leg->at.by_point[ALONG_Z][X] - leg->weights.slope * leg->at.by_point[ACROSS][X];
    slopes[Y] = leg->at.by_point[ALONG_Z][Y] - leg->weights.slope * leg->at.by_point[ACROSS][Y];
    slopes[Z] = all_of(1);
}

/* Follows a small move of the point in a straight line, which is far cheaper than to pass and weigh again. */
static inline void slide_legs(Leg *legs, size_t count, Doubles x_cm, Doubles y_cm)
{
    for (Leg *leg = legs; leg < legs + count; leg++) {
        Doubles along[AXES];
        slopes_along_z(leg, along);
        leg->at.left_cm += leg->at.by_point[ACROSS][X] * x_cm + leg->at.by_point[ACROSS][Y] * y_cm;
        leg->weights.z_cm -= along[X] * x_cm + along[Y] * y_cm;
        leg->weights.across_chi2 = leg->weights.per_cm2[ACROSS] * leg->at.left_cm * leg->at.left_cm;
    }
}

INLINE void add_leg(const Leg *leg, Mask counts, Doubles z_cm, Equations *sums)
{
    const Passing *at = &leg->at;
    const Weights *weights = &leg->weights;
    const Doubles *across = at->by_point[ACROSS];
    Doubles along[AXES];
    slopes_along_z(leg, along);
    UNROLL
    for (int32_t row = 0; row < AXES; row++) {
        Doubles by_z = leg->share * weights->per_cm2[ALONG_Z] * along[row],
                pull = by_z * (z_cm - weights->z_cm);
        Doubles by_left = row < Z ? leg->share * weights->per_cm2[ACROSS] * across[row] : by_z;
        sums->gradient[row] += only_if(counts, row < Z ? pull + by_left * at->left_cm : pull);
        UNROLL
        for (int32_t column = 0; column <= row; column++) {
            Doubles entry = by_z * along[column];
            sums->matrix[row][column] += only_if(counts, row < Z ? entry + by_left * across[column] : entry);
        }
    }
}

INLINE Doubles cofactor(const Equations *sums, int32_t row, int32_t column)
{
#define ENTRY(down, right)                                                                                   \
    sums->matrix[later((row + (down)) % AXES, (column + (right)) % AXES)]                                    \
                [earlier((row + (down)) % AXES, (column + (right)) % AXES)]
    return ENTRY(1, 1) * ENTRY(2, 2) - ENTRY(1, 2) * ENTRY(2, 1);
#undef ENTRY
}

/* One Gauss-Newton step from fit->point_cm, where the legs were weighed. The counts are those before the
 * step. */
static inline void vertex_step(VertexFit *fit, Leg *legs, size_t count, double cut_chi2, double softness)
{
    share_legs(legs, count, fit->point_cm[Z], cut_chi2, softness);
    Equations sums;
    UNROLL
    for (int32_t row = 0; row < AXES; row++) {
        sums.gradient[row] = all_of(0);
        UNROLL
        for (int32_t column = 0; column <= row; column++)
            sums.matrix[row][column] = all_of(column == row ? DAMPING_PER_CM2 : 0);
    }
    Doubles chi2 = {0};
    Mask tracks = {0}, tracks_with_z = {0};
    for (const Leg *leg = legs; leg < legs + count; leg++) {
        Mask counts = (Mask)(leg->share > 0);
        add_leg(leg, counts, fit->point_cm[Z], &sums);
        chi2 += only_if(counts, leg->share * leg->chi2);
        tracks -= counts;
        tracks_with_z -= counts & leg->trajectory.has_z;
    }
    fit->tracks = tracks;
    fit->tracks_with_z = tracks_with_z;
    Doubles scale =
        1 / (sums.matrix[X][X] * cofactor(&sums, X, X) + sums.matrix[Y][X] * cofactor(&sums, Y, X) +
             sums.matrix[Z][X] * cofactor(&sums, Z, X));
    UNROLL
    for (int32_t row = 0; row < AXES; row++) {
        UNROLL
        for (int32_t column = 0; column <= row; column++)
            fit->covariance_cm2[row][column] = fit->covariance_cm2[column][row] =
                cofactor(&sums, row, column) * scale;
    }
    UNROLL
    for (int32_t row = 0; row < AXES; row++) {
        Doubles step_cm = dot(fit->covariance_cm2[row], sums.gradient);
        fit->point_cm[row] -= step_cm;
        chi2 -= step_cm * sums.gradient[row];
    }
    fit->chi2 = either((Mask)(chi2 < 0), all_of(0), chi2);
}

static inline TfVertex vertex_of(const VertexFit *fit, int32_t lane)
{
    const Doubles *at = fit->point_cm, (*covariance)[AXES] = fit->covariance_cm2;
    bool has_z = fit->tracks_with_z[lane] > 0;
    return (TfVertex){.x_cm = (float)at[X][lane],
                      .y_cm = (float)at[Y][lane],
                      .z_cm = has_z ? (float)at[Z][lane] : NAN,
                      .sigma_x_cm = (float)sqrt(covariance[X][X][lane]),
                      .sigma_y_cm = (float)sqrt(covariance[Y][Y][lane]),
                      .sigma_z_cm = has_z ? (float)sqrt(covariance[Z][Z][lane]) : NAN,
                      .chi2 = (float)fit->chi2[lane],
                      .ndf = (int32_t)(fit->tracks[lane] + fit->tracks_with_z[lane]) - 2 - has_z};
}

INLINE Doubles from_beam_cm(const TfTarget *target, const Doubles point_cm[AXES])
{
    return length_of(point_cm[X] - target->x_cm, point_cm[Y] - target->y_cm);
}

#endif
