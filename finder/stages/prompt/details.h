/* On request, after the final fit: a prompt track's covariance, its fit without the target, and a row for
 * each of its hits. Doing the final fit over again here keeps all this out of the usual path. */
#ifndef PROMPT_DETAILS_H
#define PROMPT_DETAILS_H

#include "finder/stages/prompt/final_fit.h"

enum { FREE_STEPS = 3 };

/* The share of a hit's variance that the fit has taken out of its residual. */
INLINE Real leverage(const Covariance *inverse, const Real *slopes, Real weight)
{
    Real sum = real(0.0f);
    UNROLL
    for (int32_t row = 0; row < HELIX_PARAMETERS; row++) {
        UNROLL
        for (int32_t column = 0; column <= row; column++)
            sum = mad((column < row ? 2.0f : 1.0f) * slopes[row] * slopes[column], inverse->at[row][column],
                      sum);
    }
    return sum * weight;
}

/* The row of a reported track's hit. Sorting by path has left most hits where they were. */
INLINE TfHitDetail *row_of(const Bunch *bunch, int32_t index, int32_t slot, int32_t hit)
{
    const ChunkOutput *output = &bunch->output;
    int32_t first = output->found[index].first_hit, wanted = hit + bunch->state->range.begin;
    if (output->found_hits[first + slot] != wanted)
        for (slot = 0; output->found_hits[first + slot] != wanted;)
            slot++;
    return &output->found_hit_details[first + slot];
}

INLINE void report_hits(const Bunch *bunch, Int index, const FinalFit *fit, const HitList *list)
{
    const Detector *detector = &bunch->detector;
    const Physics *physics = &bunch->physics;
    const Track *track = &fit->track;
    Gauge gauge = gauge_for(physics, track, list, 0, real(1e3f));
    Real wiggle = wiggle_cm2(physics, track, fit->flight);
    EACH_LISTED (hit, i, list) {
        Mask listed = list->count > i;
        Residual at = residual_of(bunch, track, &gauge, &hit, HELIX_PARAMETERS);
        Real side = pick(at.point.distance_cm > 0.0f, -1.0f, 1.0f), slopes[HELIX_PARAMETERS];
        slopes_of(track, &hit, &at, -side, HELIX_PARAMETERS, slopes);
        Real variance = hit_variance_cm2(&physics->drift, at.drift.radius_cm, wiggle);
        Real sigma_cm = root(variance * greater(1.0f - leverage(&fit->inverse, slopes, at.weight), 0.01f));

        Int own = pick_int(listed, labelled_hit(hit.label, fit->seed_hit), fit->seed_hit);
        Straw straw = straw_at(detector, GATHER_INT(bunch->hits, own, place));
        Real path = path_cm_of(&hit);
        move_straw(detector, track, &straw, &path);
        /* The way to the track's left, where it passes the wire. */
        Sighting wire = sight(track, straw.x_cm, straw.y_cm);
        Real forward = -track->curvature_per_cm * wire.ahead_cm,
             left = mad(-track->curvature_per_cm, wire.left_cm, 1.0f);
        Real reach_cm = side * clamp(at.drift.radius_cm, 0.0f, physics->drift.wall_cm) *
                        inverse_root(greater(mad(forward, forward, square(left)), 1e-6f));
        Real x_cm = mad(reach_cm, mad(forward, track->cos_phi, -left * track->sin_phi), straw.x_cm);
        Real y_cm = mad(reach_cm, mad(forward, track->sin_phi, left * track->cos_phi), straw.y_cm);
        Real z_cm = pick(fit->outcome.has_z, z_at(track, path), NAN);
        Real drift_ns = mad(-gauge.flight_ns_per_cm, path_cm_of(&hit), time_ns_of(&hit) - track->t0_ns);
        EACH_LANE (lane, listed & (index >= 0)) {
            TfHitDetail row = {0,
                               (int32_t)LANE(side, lane),
                               physics->t0_known ? NAN : LANE(drift_ns, lane),
                               LANE(at.drift.radius_cm, lane),
                               -LANE(at.miss_cm, lane),
                               LANE(sigma_cm, lane),
                               LANE(x_cm, lane),
                               LANE(y_cm, lane),
                               LANE(z_cm, lane)};
            *row_of(bunch, LANE(index, lane), i, LANE(own, lane)) = row;
        }
    }
}

/* Leaves `track` without the target's pull. */
INLINE Covariance fit_freely(const Bunch *bunch, Track *track, Flight flight, Int ndf, const HitList *list)
{
    const Physics *physics = &bunch->physics;
    NormalEquations equations;
    NO_UNROLL
    for (int32_t i = 0; i < FREE_STEPS; i++) {
        equations = damping(physics, track);
        fit_step_with(bunch, track, list, HELIX_PARAMETERS, 0, real(1e3f), &equations);
    }
    track->t0_ns -= physics->t0_bias_ns;
    Covariance covariance = invert(&equations, HELIX_PARAMETERS);
    scale_covariance(&covariance, true_variance_share(physics, track, flight, ndf));
    add_scattering(physics, track, flight, NULL, &covariance);
    return covariance;
}

INLINE void detail_tracks(const Bunch *bunch, Step step, Int item, Mask active)
{
    (void)step;
    Int winner = gather_int(bunch->winners, item);
    Int index = pick_int(active, GATHER_INT(bunch->fits, winner, reported), -1);
    HitSlots room;
    HitList list = empty_list(&room);
    FinalFit fit = fit_finally(bunch, winner, &list);
    if (bunch->physics.hit_details)
        report_hits(bunch, index, &fit, &list);
    if (!bunch->physics.search_details)
        return;
    report_fits(bunch, index, false, &fit.reported, &fit.covariance);
    Covariance covariance = fit_freely(bunch, &fit.track, fit.flight, fit.outcome.ndf, &list);
    report_fits(bunch, index, true, &fit.track, &covariance);
}

#endif
