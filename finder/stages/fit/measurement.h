/* A hit as a measurement for the filter: how far a walk passes from its wire, less the drift radius. */
#ifndef FIT_MEASUREMENT_H
#define FIT_MEASUREMENT_H

#include "finder/stages/fit/propagation.h"

/* A hit's wire and time. */
typedef struct {
    Wire wire;
    Lean lean;
    float time_ns;      /* from the seed hit */
    const Drift *drift; /* for drift_in() */
} Signal;

INLINE Signal signal_at(const Detector *detector, int32_t place, int32_t ticks_from_seed)
{
    Straw straw = straw_at(detector, place);
    Tilt tilt = tilt_of(detector, &straw);
    Signal signal = {{straw.x_cm, straw.y_cm},
                     {tilt.dx_dz, tilt.dy_dz},
                     ns_of(ticks_from_seed),
                     &detector->drifts[LAYER_OF(place)]};
    return signal;
}

/* For a track's last fit, which passes the wire at about this z. */
INLINE Signal signal_of(const Bunch *bunch, int32_t hit, int32_t seed_ticks, float z_cm)
{
    Hit own = bunch->hits[hit];
    Signal signal = signal_at(&bunch->detector, own.place, own.time_ticks - seed_ticks);
    Straw straw = {signal.wire.x_cm, signal.wire.y_cm, TUBE_OF(own.place), ROW_OF(own.place)};
    if (CHAMBER == HEXAGON && bunch->detector.sway_count)
        allow_for_sway(&bunch->detector, z_cm, &straw);
    signal.wire.x_cm = straw.x_cm;
    signal.wire.y_cm = straw.y_cm;
    return signal;
}

INLINE bool is_skewed(const Signal *signal)
{
    return signal->lean.dx_dz != 0 || signal->lean.dy_dz != 0;
}

/* How a walk passes a wire. */
typedef struct {
    Sighting point; /* its distance is that for the pose's own z */
    float path_cm, cm_per_z;
    float miss_cm; /* the distance at the z where they come closest */
} Passage;

/* The pose's z may be wrong by up to `z_doubt_cm`. A skewed wire is taken where it comes closest within
 * that, so that the linear model starts near the truth. */
INLINE Passage pass_wire(const Pose *pose, const Signal *signal, float z_doubt_cm)
{
    Passage passage;
    passage.point = sight_from(pose, mad(signal->lean.dx_dz, pose->z_cm, signal->wire.x_cm),
                               mad(signal->lean.dy_dz, pose->z_cm, signal->wire.y_cm));
    passage.path_cm = path_to(pose, passage.point);
    passage.cm_per_z = 0.0f;
    passage.miss_cm = passage.point.distance_cm;
    if (!is_skewed(signal))
        return passage;
    float along = mad(signal->lean.dx_dz, pose->cos_phi, signal->lean.dy_dz * pose->sin_phi);
    float across = mad(signal->lean.dy_dz, pose->cos_phi, -signal->lean.dx_dz * pose->sin_phi);
    float rise_cm = pose->tan_lambda * passage.path_cm;
    float off_cm =
        clamp(-passage.point.distance_cm * across * reciprocal(mad(across, across, 2e-5f)) - rise_cm,
              -z_doubt_cm, z_doubt_cm);
    rise_cm = mad(pose->tan_lambda, along * off_cm, rise_cm) *
              reciprocal(greater(mad(-along, pose->tan_lambda, 1.0f), 0.5f));
    float z_cm = pose->z_cm + rise_cm + off_cm;
    passage.point = sight_from(pose, mad(signal->lean.dx_dz, z_cm, signal->wire.x_cm),
                               mad(signal->lean.dy_dz, z_cm, signal->wire.y_cm));
    passage.path_cm = path_to(pose, passage.point);
    passage.cm_per_z = mad(-along, pose->curvature_per_cm * passage.point.ahead_cm,
                           across * mad(-pose->curvature_per_cm, passage.point.left_cm, 1.0f));
    passage.miss_cm = passage.point.distance_cm;
    float shortening = rough_inverse_root(
        mad(square(passage.cm_per_z), mad(pose->tan_lambda, pose->tan_lambda, 1.0f), 1.0f));
    passage.point.distance_cm =
        shortening *
        mad(passage.cm_per_z, mad(pose->tan_lambda, passage.path_cm, pose->z_cm - z_cm), passage.miss_cm);
    return passage;
}

typedef struct {
    Passage passage;
    float drift_ns;
    Isochrone drift;
    Measurement measurement; /* once a side is chosen */
} Encounter;

INLINE float own_variance_cm2(const Physics *physics, const Signal *signal, Isochrone drift)
{
    return hit_variance_cm2(drift_in(physics, signal->drift), drift.radius_cm,
                            square(physics->follow.extra_sigma_cm));
}

INLINE Encounter encounter(const Physics *physics, Hypothesis hypothesis, const Pose *pose, float z_doubt_cm,
                           const Signal *signal, float sense)
{
    Encounter at;
    at.passage = pass_wire(pose, signal, z_doubt_cm);
    at.drift_ns = mad(-delay_ns_per_cm(physics, hypothesis, pose, sense), at.passage.path_cm,
                      signal->time_ns - pose->time_ns);
    at.drift = isochrone(drift_in(physics, signal->drift), at.drift_ns);
    Measurement measurement = {{-at.passage.point.ahead_cm, -0.5f * at.passage.point.chord2_cm2,
                                mad(pose->curvature_per_cm, at.passage.point.left_cm, -1.0f), 0.0f,
                                at.passage.cm_per_z * at.passage.path_cm, at.passage.cm_per_z},
                               at.passage.point.distance_cm,
                               own_variance_cm2(physics, signal, at.drift)};
    at.measurement = measurement;
    return at;
}

/* `side` is 1 where the wire lies to the left of the walk, and -1 to its right. */
INLINE void choose_side(Encounter *at, float side)
{
    at->measurement.slopes[T0] = side * at->drift.speed_cm_per_ns;
    at->measurement.value = mad(-side, at->drift.radius_cm, at->passage.point.distance_cm);
}

#endif
