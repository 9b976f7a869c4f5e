/* A hit as a reference track sees it, and how much of it the fit is to believe. */
#ifndef PARTICLES_READING_H
#define PARTICLES_READING_H

#include "finder/stages/particles/dedx.h"
#include "finder/stages/particles/smoother.h"

#define STRANGER_CHI2 12.0f /* where a hit is as likely another's as the track's own */
#define LEAST_BELIEF 1e-3f

/* A point of the reference, from which the hits around it are read. */
typedef struct {
    Pose pose;
    float field_share, ns_per_cm;
} Lookout;

typedef struct {
    float path_cm;            /* from the lookout */
    float cos_turn, sin_turn; /* of the track over that */
    float distance_cm;        /* in space, and positive if the wire is on the left */
    float per_sine;           /* of the angle between the two */
    float drift_ns, variance_cm2, wall_cm;
    Isochrone drift;
    float slopes[HELIX_PARAMETERS]; /* of the distance, less the drift radius on its side */
} Reading;

INLINE bool is_stereo(const Pulse *pulse)
{
    return ROW_OF(pulse->place) != 0;
}

INLINE void read_drift(const Drift *drift, Reading *at)
{
    at->drift = isochrone(drift, at->drift_ns);
    at->variance_cm2 = hit_variance_cm2(drift, at->drift.radius_cm, 0.0f);
    at->wall_cm = drift->wall_cm;
}

/* Its slopes are whole once it has a side. */
INLINE Reading read_pulse(const Bunch *bunch, const Lookout *lookout, const Pulse *pulse, const OwnWire *wire)
{
    const Pose *pose = &lookout->pose;
    float bend = lookout->field_share * pose->curvature_per_cm, rise = pose->tan_lambda;
    float dx_cm = mad(wire->dx_dz, pose->z_cm, wire->x_cm - pose->x_cm);
    float dy_cm = mad(wire->dy_dz, pose->z_cm, wire->y_cm - pose->y_cm);
    float lean_ahead = ahead_part(pose, wire->dx_dz, wire->dy_dz),
          lean_left = left_part(pose, wire->dx_dz, wire->dy_dz);

    /* The wire at the height where the tangent passes it, against the circle. */
    float ahead_cm = ahead_part(pose, dx_cm, dy_cm) * reciprocal(greater(mad(-rise, lean_ahead, 1.0f), 0.3f));
    float left_cm = mad(lean_left * rise, ahead_cm, left_part(pose, dx_cm, dy_cm));
    float power_cm = mad(-0.5f * bend, mad(ahead_cm, ahead_cm, square(left_cm)), left_cm);
    float reach2 = greater(mad(-2.0f * bend, power_cm, 1.0f), 0.01f), per_reach = inverse_root(reach2);
    float aside_cm = 2.0f * power_cm * reciprocal(mad(reach2, per_reach, 1.0f)),
          along_cm = ahead_cm * per_reach;
    Reading at;
    at.cos_turn = mad(-bend, left_cm, 1.0f) * per_reach;
    at.sin_turn = bend * along_cm;
    at.path_cm = mad(along_cm * square(at.sin_turn), mad(square(at.sin_turn), 0.1f, 1.0f / 6), along_cm);

    float across = mad(lean_left, at.cos_turn, -lean_ahead * at.sin_turn);
    float upright = mad(-rise, mad(lean_ahead, at.cos_turn, lean_left * at.sin_turn), 1.0f);
    float secant2 = secant2_at(pose),
          scale = inverse_root(mad(square(across), secant2, square(upright)) + 1e-6f);
    float by_z = scale * across, by_left = -scale * upright;
    at.distance_cm = mad(by_z * rise, at.path_cm - ahead_cm, -by_left * aside_cm);
    at.per_sine = scale * quick_root(secant2);

    at.drift_ns = mad(-lookout->ns_per_cm, at.path_cm, pulse->time_ns - pose->time_ns) -
                  bunch->physics.drift.wire_ns_per_cm * mad(rise, at.path_cm, pose->z_cm);
    if (bunch->detector.shape == RINGS)
        read_drift(&bunch->detector.drifts[LAYER_OF(pulse->place)], &at);
    else /* a GPU reads this one faster */
        read_drift(&bunch->physics.drift, &at);
    at.slopes[PHI] = by_left * along_cm;
    at.slopes[CURVATURE] = by_left * 0.5f * lookout->field_share * along_cm * at.path_cm;
    at.slopes[D0] = by_left * at.cos_turn;
    at.slopes[T0] = 0.0f;
    at.slopes[TAN_LAMBDA] = by_z * at.path_cm;
    at.slopes[Z0] = by_z;
    return at;
}

/* How the fit takes a hit. */
typedef struct {
    float side; /* 1 if the wire is on the left, -1 on the right, and between them in doubt */
    float weight_per_cm2;
} Stance;

/* It is kept in the hit's record, which a GPU fetches whole, in 16 bits each. */
#define SIDE_STEPS 32767.0f

INLINE int32_t packed_stance(Stance stance)
{
    return (bits_of(clamp(stance.weight_per_cm2, 0.0f, 1e12f)) + 0x8000) / 0x10000 * 0x10000 +
           whole(mad(clamp(stance.side, -1.0f, 1.0f), SIDE_STEPS, SIDE_STEPS + 0.5f));
}

INLINE Stance stance_of(int32_t packed)
{
    Stance stance = {to_real((packed & 0xffff) - (int32_t)SIDE_STEPS) * (1 / SIDE_STEPS),
                     of_bits(packed & ~0xffff)};
    return stance;
}

/* Returns what the reference misses the hit by. */
INLINE float take_side(float side, Reading *at)
{
    at->slopes[T0] = side * at->drift.speed_cm_per_ns;
    return mad(side, at->drift.radius_cm, -at->distance_cm);
}

INLINE float side_variance_cm2(const Reading *at, float side)
{
    return mad(-side, side, 1.0f) * square(at->drift.radius_cm);
}

/* By what the other hits say, where the reference is the smoothed track and has the variance `track_cm2`.
 * Returns the belief that the hit is the track's. */
INLINE float weigh_reading(const Reading *at, float miss_cm, float track_cm2, Stance *stance)
{
    float per_rest = reciprocal(greater(mad(-stance->weight_per_cm2, track_cm2, 1.0f), 0.002f));
    float radius_cm = at->drift.radius_cm, expected_cm = mad(stance->side, radius_cm, -miss_cm * per_rest);
    float per_cm2 = reciprocal(mad(track_cm2, per_rest, at->variance_cm2));
    float nearer = exponential(-0.5f * per_cm2 * square(magnitude(expected_cm) - magnitude(radius_cm)));
    float odds = exponential(-2.0f * per_cm2 * magnitude(expected_cm * radius_cm));
    float sureness = (1.0f - odds) * reciprocal(1.0f + odds), likelihood = mad(nearer, odds, nearer);
    float belief =
        clamp(likelihood * reciprocal(likelihood + exponential(-STRANGER_CHI2 / 2)), LEAST_BELIEF, 1.0f);
    stance->side = expected_cm * radius_cm > 0.0f ? sureness : -sureness;
    stance->weight_per_cm2 = belief * reciprocal(at->variance_cm2 + side_variance_cm2(at, stance->side));
    return belief;
}

/* Sums over the hits, of their weights and their misses as times, by powers of the path. */
typedef struct {
    float weights[3], misses[2];
} Timing;

INLINE void add_timing(const Reading *at, Stance stance, float path, Timing *sums)
{
    float cm_per_ns = stance.side * at->drift.speed_cm_per_ns, lever = stance.weight_per_cm2 * cm_per_ns;
    float weight = lever * cm_per_ns, miss = lever * mad(stance.side, at->drift.radius_cm, -at->distance_cm);
    sums->weights[0] += weight;
    sums->weights[1] = mad(weight, path, sums->weights[1]);
    sums->weights[2] = mad(weight * path, path, sums->weights[2]);
    sums->misses[0] += miss;
    sums->misses[1] = mad(miss, path, sums->misses[1]);
}

/* Fits a line to those. */
INLINE void note_timing(const Timing *sums, Pace *pace)
{
    float middle_cm = sums->weights[1] / (sums->weights[0] + 1e-9f);
    float weight = greater(mad(-middle_cm, sums->weights[1], sums->weights[2]), 1e-3f),
          per_sigma = inverse_root(weight);
    pace->time_pull = mad(-middle_cm, sums->misses[0], sums->misses[1]) * per_sigma;
    pace->sigmas_per_ns_per_cm = weight * per_sigma;
}

/* Near the wall the chord is that of the likely distances inside it. */
INLINE void add_chord(const Pulse *pulse, const Reading *at, float distance_cm2, float lateness,
                      Deposits *sums)
{
    float wall_cm2 = square(at->wall_cm), doubt_cm4 = clamp(distance_cm2, 1e-5f, 1e-3f) * wall_cm2;
    float half2_cm2 = greater(mad(-at->distance_cm, at->distance_cm, wall_cm2), -wall_cm2);
    half2_cm2 = 0.5f * (half2_cm2 + quick_root(mad(half2_cm2, half2_cm2, 8.0f * doubt_cm4)));
    float per_half = rough_inverse_root(half2_cm2);
    add_deposit(pulse->log_kev, 2.0f * half2_cm2 * per_half * at->per_sine,
                doubt_cm4 * square(square(per_half)), lateness, sums);
}

/* An open cell is a rectangle about its wire. A track that passes near its edge has a part of the full path.
 */
INLINE void add_open_chord(const Drift *cell, const Pose *pose, const Pulse *pulse, OwnWire wire,
                           const Reading *at, float distance_cm2, float lateness, Deposits *sums)
{
    float x_cm = mad(wire.dx_dz, pose->z_cm, wire.x_cm), y_cm = mad(wire.dy_dz, pose->z_cm, wire.y_cm);
    float ahead = ahead_part(pose, x_cm, y_cm), left = left_part(pose, x_cm, y_cm),
          scale = inverse_root(mad(x_cm, x_cm, y_cm * y_cm));
    float outward = magnitude(scale * mad(ahead, at->cos_turn, left * at->sin_turn)) + 0.01f,
          along = magnitude(scale * mad(left, at->cos_turn, -ahead * at->sin_turn)) + 0.01f;
    float full_cm =
        2.0f * lesser(cell->half_depth_cm * reciprocal(outward), cell->half_width_cm * reciprocal(along));
    float inside_cm =
        mad(cell->half_width_cm, outward, cell->half_depth_cm * along) - magnitude(at->distance_cm);
    float doubt_cm2 = clamp(distance_cm2, 1e-5f, 1e-3f) + 1e-3f;
    inside_cm = 0.5f * (inside_cm + quick_root(mad(inside_cm, inside_cm, 2.0f * doubt_cm2)));
    add_deposit(pulse->log_kev, lesser(full_cm, inside_cm * reciprocal(outward * along)) * at->per_sine,
                doubt_cm2 * reciprocal(square(inside_cm)), lateness, sums);
}

INLINE TfHitDetail row_of_reading(const Bunch *bunch, const Lookout *lookout, const Pulse *pulse,
                                  OwnWire wire, const Reading *at, float track_cm2, const Premise *premise)
{
    const Pose *pose = &lookout->pose;
    int32_t side = at->distance_cm > 0.0f ? -1 : 1;
    float reach_cm = to_real(side) * clamp(at->drift.radius_cm, 0.0f, at->wall_cm);
    float z_cm = mad(pose->tan_lambda, at->path_cm, pose->z_cm);
    float cos_phi = mad(at->cos_turn, pose->cos_phi, -at->sin_turn * pose->sin_phi);
    float sin_phi = mad(at->cos_turn, pose->sin_phi, at->sin_turn * pose->cos_phi);
    TfHitDetail row = {TUBE_OF(pulse->place),
                       side * premise->sense, /* as the search would have it */
                       bunch->physics.t0_known ? NAN : at->drift_ns,
                       at->drift.radius_cm,
                       at->drift.radius_cm - magnitude(at->distance_cm),
                       root(greater(at->variance_cm2 - track_cm2, 0.01f * at->variance_cm2)),
                       mad(-reach_cm, sin_phi, mad(wire.dx_dz, z_cm, wire.x_cm)),
                       mad(reach_cm, cos_phi, mad(wire.dy_dz, z_cm, wire.y_cm)),
                       premise->has_slope ? z_cm : NAN};
    return row;
}

#endif
