/* The winners of a pass are fitted once more, on just the hits that they kept. */
#ifndef PROMPT_FINAL_FIT_H
#define PROMPT_FINAL_FIT_H

#include "finder/stages/chamber/raster.h"
#include "finder/stages/fit/matter.h"
#include "finder/stages/prompt/rivals.h"
#include "finder/stages/select/report.h"

/* Returns how many of the hits are skewed. */
INLINE Int load_won_hits(const Bunch *bunch, const Track *track, Int first_hit, Int seed_hit, HitList *list)
{
    const Detector *detector = &bunch->detector;
    Int skewed_hits = integer(0), seed_ticks = GATHER_INT(bunch->hits, seed_hit, time_ticks);
    list->tan_lambda = track->tan_lambda;
    list->z0_cm = track->z0_cm;
    NO_UNROLL
    for (int32_t first = 0; any_lane(list->count > first); first += SLOTS_AT_ONCE) {
        Listed hits[SLOTS_AT_ONCE];
        Straw straws[SLOTS_AT_ONCE];
        UNROLL
        for (int32_t i = 0; i < SLOTS_AT_ONCE; i++) {
            Int hit =
                gather_int(bunch->fit_hits, first_hit + pick_int(list->count > first + i, first + i, 0));
            hits[i].slot.time_and_path = GATHER_INT(bunch->hits, hit, time_ticks) - seed_ticks;
            hits[i].label = label_for(integer(0), hit - seed_hit);
            straws[i] = straw_at(detector, GATHER_INT(bunch->hits, hit, place));
        }
        UNROLL
        for (int32_t i = 0; i < SLOTS_AT_ONCE; i++) {
            /* A skewed wire's place depends on z, and z on the path to it: this is the first of two turns. */
            Straw moved = straws[i];
            Real rough_cm = arc_cm(track, sight(track, moved.x_cm, moved.y_cm).chord2_cm2), path = rough_cm;
            if (any_lane(is_tilted(&moved)))
                move_straw(detector, track, &moved, &path);
            path = pick(is_tilted(&moved), path, rough_cm);
            hits[i].slot.time_and_path = halves(hits[i].slot.time_and_path, steps_of(path, 1 / PATH_STEP_CM));
            if (detector->sway_count)
                allow_for_sway(detector, z_at(track, path), &straws[i]);
            skewed_hits += count_of((moved.row != 0) & (list->count > first + i));
            place_wire(detector, track, PLACE_EXACT, hits[i], straws[i], list, first + i);
        }
    }
    return skewed_hits;
}

/* The fit's weights are not the hits' true variances. Scattering moves neighbours alike, so it counts
 * several times over, and a track with few hits often has some on the wrong side of their wires. */
INLINE Real true_variance_share(const Physics *physics, const Track *track, Flight flight, Int ndf)
{
    Real radius_cm = real(0.6f * physics->drift.wall_cm);
    return hit_variance_cm2(&physics->drift, radius_cm, 2.5f * wiggle_cm2(physics, track, flight)) *
           reciprocal(hit_variance_cm2(&physics->drift, radius_cm, track_variance_cm2(physics, track, 0))) *
           mad(3.5f, reciprocal(to_real(ndf)), 0.95f);
}

INLINE Flight flight_of(const HitList *list, Hypothesis hypothesis)
{
    Flight flight = {real(0.0f), real(1e3f), real(0.0f), hypothesis};
    EACH_LISTED (hit, i, list) {
        flight.first_hit_cm = lesser(flight.first_hit_cm, pick(list->count > i, path_cm_of(&hit), 1e3f));
        flight.last_hit_cm = greater(flight.last_hit_cm, pick(list->count > i, path_cm_of(&hit), 0.0f));
    }
    return flight;
}

typedef struct {
    Int seed_hit;
    Track track, reported; /* these differ by the energy loss, if that is corrected */
    Flight flight;
    Outcome outcome;
    Covariance inverse;    /* of the normal matrix */
    Covariance covariance; /* of what is reported */
} FinalFit;

/* The errors come from the hits, from the matter and from the target's size. The priors are not the true
 * spread of anything, so they count only through how they pass those three on. */
INLINE void find_errors(const Physics *physics, Real d0_weight, Real z0_weight, FinalFit *fit)
{
    Restraint restraint;
    UNROLL
    for (int32_t row = 0; row < HELIX_PARAMETERS; row++) {
        restraint.d0.by[row] = d0_weight * SYMMETRIC(fit->inverse.at, row, D0);
        restraint.z0.by[row] = z0_weight * SYMMETRIC(fit->inverse.at, row, Z0);
    }
    Real share = true_variance_share(physics, &fit->track, fit->flight, fit->outcome.ndf);
    fit->covariance = fit->inverse;
    scale_covariance(&fit->covariance, share);
    add_shift(&fit->covariance, &restraint.d0, physics->target.across_cm2 - share / d0_weight);
    add_shift(&fit->covariance, &restraint.z0, physics->target.along_cm2 - share / z0_weight);
    add_scattering(physics, &fit->track, fit->flight, &restraint, &fit->covariance);
    fit->reported = fit->track;
    if (physics->corrects_loss)
        fit->reported = at_birth(physics, &fit->track, fit->flight, &restraint);
}

/* The target's priors hold only where the hits agree with them. A track that has its own z0 far from there
 * is displaced, and loses both. One in between gets that z0 as a rival. */
INLINE Rival test_target(const Physics *physics, Mask can_tell, Real *d0_weight, Real *z0_weight,
                         FinalFit *fit)
{
    const Cuts *cuts = &physics->cuts;
    Track *track = &fit->track;
    Release along = release_of(&fit->inverse, Z0, *z0_weight, miss_target(&physics->target, track).along_cm);
    Real chi2 = square(along.miss_cm) /
                mad(true_variance_share(physics, track, fit->flight, fit->outcome.ndf), along.variance_cm2,
                    square(usual_miss(physics, track).along_cm) + physics->target.long_cm2);
    Mask is_displaced = can_tell & (chi2 > cuts->displaced_z0_chi2);
    Rival rival = {along.column, square(*z0_weight * along.miss_cm) *
                                     pick(can_tell & (is_displaced == 0),
                                          clamp(0.2f * (chi2 - cuts->doubted_z0_chi2), 0.0f, 1.0f), 0.0f)};
    *z0_weight = let_go(physics, &along, *z0_weight, is_displaced, track, &fit->inverse, &fit->outcome.chi2);
    Release across =
        release_of(&fit->inverse, D0, *d0_weight, miss_target(&physics->target, track).across_cm);
    *d0_weight = let_go(physics, &across, *d0_weight, is_displaced, track, &fit->inverse, &fit->outcome.chi2);
    fit->outcome.ndf -= 2 * count_of(is_displaced);
    fit->outcome.kind = pick_int(is_displaced, TF_TRACK_DISPLACED, TF_TRACK_PROMPT);
    return rival;
}

INLINE Mask meets_tubes(const Detector *detector, const Track *track, int32_t index)
{
    const Layer *layer = &detector->layers[index];
    Crossing crossing = cross_layer(detector, track, layer);
    return crossing.crosses & is_covered(layer, &crossing);
}

/* A track that ends in the inner layers, and not in the pipe's gap, has left through the forward end.
 * find_slope() has given it that slope, which is as good as the end is sharp. Returns where this holds. */
INLINE Mask measure_exit(const Bunch *bunch, const Track *track, Flight flight, Mask wanted,
                         NormalEquations *equations)
{
    const Detector *detector = &bunch->detector;
    if (detector->skewed_end >= detector->layer_count)
        return integer(0);
    Mask has_left = wanted &
                    (flight.last_hit_cm <
                     cross_layer(detector, track, &detector->layers[detector->skewed_begin]).path_cm) &
                    meets_tubes(detector, track, detector->skewed_begin - 1) &
                    meets_tubes(detector, track, detector->skewed_end);
    Real weight = square(flight.last_hit_cm) * reciprocal(square(0.7f * track->tan_lambda) + 1e-3f);
    equations->matrix[TAN_LAMBDA][TAN_LAMBDA] += pick(has_left, weight, 0.0f);
    return has_left;
}

INLINE FinalFit fit_finally(const Bunch *bunch, Int winner, HitList *list)
{
    const Physics *physics = &bunch->physics;
    FinalFit fit;
    Track track = GATHER_TRACK(bunch->fits, winner);
    fit.seed_hit = GATHER_INT(bunch->fits, winner, seed_hit);
    list->count = GATHER_INT(bunch->fits, winner, hit_count);
    Int skewed_hits =
        load_won_hits(bunch, &track, GATHER_INT(bunch->fits, winner, first_hit), fit.seed_hit, list);
    fit.outcome.score = GATHER(bunch->fits, winner, score);
    fit.outcome.lost_hits = GATHER_INT(bunch->fits, winner, found_hits) - list->count;
    fit.outcome.has_z = skewed_hits > 0;
    fit.outcome.kind = integer(TF_TRACK_PROMPT);
    /* The target's priors stand in for d0 and z0, so those cost no degree of freedom. */
    fit.outcome.ndf =
        list->count - count_of(fit.outcome.has_z) - (1 + (physics->field.sign != 0) + !physics->t0_known);
    NormalEquations equations = priors(physics, &track);
    fit.flight = flight_of(list, usual_hypothesis(physics));
    if (physics->follows)
        fit.outcome.has_z |= measure_exit(bunch, &track, fit.flight, fit.outcome.has_z == 0, &equations);
    Real d0_weight = equations.matrix[D0][D0], z0_weight = equations.matrix[Z0][Z0];
    fit.outcome.chi2 = fit_step_with(bunch, &track, list, HELIX_PARAMETERS, 0, real(1e3f), &equations).chi2;
    Rival mirrored = mirror_rival(bunch, &track, fit.outcome.chi2, list),
          elsewhere = {mirrored.shift, real(0.0f)};
    fit.track = track;
    fit.inverse = invert(&equations, HELIX_PARAMETERS);
    if (physics->follows)
        elsewhere = test_target(physics, skewed_hits >= MIN_TRACK_HITS, &d0_weight, &z0_weight, &fit);
    fit.track.t0_ns -= physics->t0_bias_ns;

    find_errors(physics, d0_weight, z0_weight, &fit);
    add_shift(&fit.covariance, &mirrored.shift, mirrored.probability);
    add_shift(&fit.covariance, &elsewhere.shift, elsewhere.probability);
    UNROLL
    for (int32_t row = 0; row < HELIX_PARAMETERS; row++)
        fit.outcome.variances[row] = fit.covariance.at[row][row];
    return fit;
}

INLINE void finish_tracks(const Bunch *bunch, Step step, Int item, Mask active)
{
    Int winner = gather_int(bunch->winners, item);
    HitSlots room;
    HitList list = empty_list(&room);
    FinalFit fit = fit_finally(bunch, winner, &list);
    Int index = report_tracks(bunch, step, &fit.reported, fit.seed_hit,
                              GATHER_INT(bunch->fits, winner, partner_hit), &fit.outcome, &list, active);
    if (bunch->physics.search_details || bunch->physics.hit_details) {
        EACH_LANE (lane, active) {
            bunch->fits[LANE(winner, lane)].reported = LANE(index, lane);
        }
    }
}

#endif
