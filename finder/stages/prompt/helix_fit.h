/* Stage 7, in space: a circle gets its slope, is fitted to the hits of all layers, and is scored. */
#ifndef PROMPT_HELIX_FIT_H
#define PROMPT_HELIX_FIT_H

#include "finder/stages/fit/drift_fit.h"
#include "finder/stages/prompt/slope.h"
#include "finder/stages/select/claims.h"

enum { HELIX_STEPS = 2 };

/* Lists every free hit that the track could own, and returns the layers that owe it one. */
INLINE Int follow_track(const Bunch *bunch, const Track *track, Int seed_hit, Mask has_slope, float doubt_cm,
                        Real fitted_path_cm, HitList *list)
{
    const Detector *detector = &bunch->detector;
    Int t0_ticks = GATHER_INT(bunch->hits, seed_hit, time_ticks) + ticks_of(track->t0_ns);
    Window window =
        open_window(bunch, seed_hit, t0_ticks - (int32_t)(bunch->physics.cuts.dead_ns * TICKS_PER_NS),
                    t0_ticks + bunch->physics.windows.after_t0_ticks);
    Road road =
        road_through(axial_layers(detector) | pick_int(has_slope, skewed_layers(detector), 0),
                     bunch->physics.drift.wall_cm + bunch->physics.cuts.helix_road_cm + doubt_cm, &window);
    road.fitted_path_cm = fitted_path_cm;
    road.first_ticks = t0_ticks - BEFORE_T0_NS * TICKS_PER_NS;
    list->count = integer(0);
    Trail trail = walk_road(bunch, track, &window, &road, Z_KNOWN, list);

    place_wires(detector, track, PLACE_SKEWED_TOO, list);
    return trail.crossed & ~trail.blinded;
}

/* A tally from the inside out: a gain for each hit, and a cost for each layer that was live and silent. */
typedef struct {
    Real score, best;
    Int count, best_count;
    Int owing; /* the layers ahead that owe a hit */
} Reckoning;

INLINE void charge_holes(const Cuts *cuts, Int layers, Reckoning *reckoning)
{
    Real score = mad(-cuts->hole_cost, to_real(count_bits(reckoning->owing & layers)), reckoning->score);
    reckoning->score = pick(reckoning->best > 0.0f, score, greater(score, -cuts->late_start_cost));
    reckoning->owing &= ~layers;
}

/* Keeps the hits that agree with the track, one a tube, in place of the first labels, and returns
 * the score. A particle can stop, decay or scatter away, so at a cost the list ends where that was best. */
INLINE Real keep_agreeing_hits(const Bunch *bunch, const Track *track, Int seed_hit, Int owing, HitList *list)
{
    const Cuts *cuts = &bunch->physics.cuts;
    Gauge gauge = gauge_for(&bunch->physics, track, list, 0, real(1e3f));
    Reckoning reckoning = {real(0.0f), real(0.0f), integer(0), integer(0), owing};
    Int last_place = integer(0);
    EACH_LISTED (hit, i, list) {
        Residual at = residual_of(bunch, track, &gauge, &hit, HELIX_PARAMETERS);
        Mask listed = list->count > i;
        Mask agrees = listed & (at.chi2 < cuts->hit_sigmas * cuts->hit_sigmas) &
                      (time_ns_of(&hit) <= track->t0_ns + bunch->physics.windows.after_t0_ns) &
                      (time_ns_of(&hit) >= track->t0_ns - (float)BEFORE_T0_NS) &
                      (hit.slot.place != last_place);
        /* An earlier hit kept the tube from seeing this track. */
        Mask blinds =
            listed & (at.miss_cm > 0.0f) & (magnitude(at.point.distance_cm) < bunch->physics.drift.wall_cm);
        Int layer = labelled_layer(hit.label);
        reckoning.owing &= ~pick_int(agrees | blinds, layer_bit(layer), 0);
        charge_holes(cuts, pick_int(agrees, layers_below(layer), 0), &reckoning);
        Int own = labelled_hit(hit.label, seed_hit);
        EACH_LANE (lane, agrees) {
            LANE(list->room->labels[LANE(reckoning.count, lane)], lane) = LANE(own, lane);
        }
        reckoning.count += count_of(agrees);
        Real gain = mad(0.5f, rough_log(at.weight * (0.022f * 0.022f)) - at.chi2, cuts->hit_gain);
        reckoning.score += pick(agrees, gain + gain_for_speed(&bunch->physics, at.drift.radius_cm), 0.0f);
        reckoning.best_count =
            pick_int(reckoning.score > reckoning.best, reckoning.count, reckoning.best_count);
        reckoning.best = greater(reckoning.best, reckoning.score);
        last_place = pick_int(agrees, hit.slot.place, last_place);
    }
    charge_holes(cuts, integer(-1), &reckoning);
    Mask ends_early = reckoning.best - cuts->early_end_cost > reckoning.score;
    list->count = pick_int(ends_early, reckoning.best_count, reckoning.count);
    return pick(ends_early, reckoning.best - cuts->early_end_cost, reckoning.score);
}

INLINE void fit_helices(const Bunch *bunch, Step step, Int item, Mask active)
{
    Int circle = gather_int(bunch->distinct_circles, item);
    const Physics *physics = &bunch->physics;
    const Pass *pass = &physics->passes[step.pass];
    Track track = GATHER_TRACK(bunch->circles, circle);
    Int seed_hit = GATHER_INT(bunch->circles, circle, seed_hit);
    Real fitted_path_cm = GATHER(bunch->circles, circle, last_path_cm);
    HitSlots room;
    HitList list = empty_list(&room);
    Mask has_slope = find_slope(bunch, pass, &track, seed_hit, fitted_path_cm, &list);
    float doubt_cm = physics->cuts.helix_doubt_cm;
    Int owing = follow_track(bunch, &track, seed_hit, has_slope, doubt_cm, fitted_path_cm, &list);
    NO_UNROLL
    for (int32_t i = 0; i < HELIX_STEPS; i++) {
        fit_step(bunch, &track, &list, HELIX_PARAMETERS, doubt_cm / (float)(1 + i), fitted_path_cm);
        fitted_path_cm += 10.0f;
    }
    Real score = keep_agreeing_hits(bunch, &track, seed_hit, owing, &list);

    EACH_LANE (lane, active & (score >= pass->min_score) & (list.count >= MIN_TRACK_HITS)) {
        int32_t count = LANE(list.count, lane), first = append(bunch, step.pass, LIST_FIT_HITS, count);
        int32_t index = append(bunch, step.pass, LIST_FITS, 1);
        Fit fit = {HELIX_OF_LANE(track, lane),
                   LANE(seed_hit, lane),
                   bunch->circles[LANE(circle, lane)].partner_hit,
                   LANE(score, lane),
                   later(first, 0),
                   count,
                   first < 0 ? 0 : count,
                   0,
                   -1};
        for (int32_t i = 0; i < fit.hit_count; i++)
            enter_hit(bunch, step, &fit, i, LANE(room.labels[i], lane));
        if (index >= 0)
            bunch->fits[index] = fit;
    }
}

#endif
