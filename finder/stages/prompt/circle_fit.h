/* Stage 7, across the beam: a candidate's circle and t0 from its axial hits.
 *
 * The fit has a false minimum for nearly every wrong left/right choice, so it starts from a search.
 * Each trial t0 gives the two pivots their drift radii, and four circles from the target touch both.
 *
 *     target <======( pivot )========( pivot )======
 */
#ifndef PROMPT_CIRCLE_FIT_H
#define PROMPT_CIRCLE_FIT_H

#include "finder/stages/fit/drift_fit.h"
#include "finder/stages/prompt/evaluation.h"
#include "finder/stages/select/claims.h"

enum { TRIAL_TIMES = 5, TRIAL_SIDES = 4, CIRCLE_STEPS = 3 };

typedef struct {
    Sighting point;
    Real time_ns; /* without the flight */
} Anchor;

INLINE Anchor anchor_at(const Bunch *bunch, const Track *track, const Window *window, Int hit, Real x_cm,
                        Real y_cm)
{
    Anchor anchor;
    anchor.point = sight(track, x_cm, y_cm);
    anchor.time_ns = mad(-flight_ns_per_cm(&bunch->physics, usual_hypothesis(&bunch->physics), track),
                         arc_cm(track, anchor.point.chord2_cm2),
                         ns_of(GATHER_INT(bunch->hits, hit, time_ticks) - window->seed_ticks));
    return anchor;
}

/* With Physics.t0_known, from a hit of the event. */
INLINE Real known_t0_ns(Int hit_ticks)
{
    return -ns_of(hit_ticks % (EVENT_PERIOD_NS * TICKS_PER_NS));
}

/* Trials crowd towards the latest t0: it is the likeliest, and drift radii change fastest there. */
INLINE Real trial_t0_ns(Real latest_ns, Real span_ns, float share)
{
    return mad(-span_ns * share, mad(share, 0.55f, 0.45f), latest_ns);
}

INLINE Track best_start(const Bunch *bunch, const Candidate *candidate, const HitList *list)
{
    const Physics *physics = &bunch->physics;
    Straw first = straw_at(&bunch->detector, GATHER_INT(bunch->hits, candidate->seed_hit, place));
    Straw second = straw_at(&bunch->detector, GATHER_INT(bunch->hits, candidate->partner_hit, place));
    Track track = circle_from_target(&physics->target, first.x_cm, first.y_cm, second.x_cm, second.y_cm);
    Anchor inner = anchor_at(bunch, &track, &candidate->window, candidate->seed_hit, first.x_cm, first.y_cm);
    Anchor outer =
        anchor_at(bunch, &track, &candidate->window, candidate->partner_hit, second.x_cm, second.y_cm);
    Real latest_ns = lesser(inner.time_ns, outer.time_ns) + 1.0f;
    Real span_ns = greater(latest_ns - greater(inner.time_ns, outer.time_ns) + physics->drift.wall_ns, 0.0f);
    if (physics->t0_known) {
        latest_ns = known_t0_ns(candidate->window.seed_ticks);
        span_ns = real(0.0f);
    }

    /* Lengths are in units of the search's width from here on. */
    float scale = 1.0f / physics->cuts.start_width_cm;
    Real t0_ns[TRIAL_TIMES], inner_radius[TRIAL_TIMES], outer_radius[TRIAL_TIMES],
        support[TRIAL_TIMES][TRIAL_SIDES];
    UNROLL
    for (int32_t trial = 0; trial < TRIAL_TIMES; trial++) {
        t0_ns[trial] = trial_t0_ns(latest_ns, span_ns, ((float)trial + 0.5f) / (float)TRIAL_TIMES);
        inner_radius[trial] = isochrone(&physics->drift, inner.time_ns - t0_ns[trial]).radius_cm;
        outer_radius[trial] = isochrone(&physics->drift, outer.time_ns - t0_ns[trial]).radius_cm;
        UNROLL
        for (int32_t sides = 0; sides < TRIAL_SIDES; sides++)
            support[trial][sides] = real(0.0f);
    }
    /* Moving the circle left by a * ahead + b * chord^2 keeps it on the target. */
    Real determinant =
        inner.point.ahead_cm * outer.point.chord2_cm2 - inner.point.chord2_cm2 * outer.point.ahead_cm;
    Real inverse = 1.0f / greater(determinant, 1.0f),
         flight = flight_ns_per_cm(physics, usual_hypothesis(physics), &track);
    EACH_LISTED (hit, i, list) {
        Sighting point = sight_placed(&bunch->detector, &track, &hit);
        Real time_ns = mad(-flight, path_cm_of(&hit), time_ns_of(&hit));
        Real by_inner = (point.ahead_cm * outer.point.chord2_cm2 - point.chord2_cm2 * outer.point.ahead_cm) *
                        (inverse * scale);
        Real by_outer = (inner.point.ahead_cm * point.chord2_cm2 - inner.point.chord2_cm2 * point.ahead_cm) *
                        (inverse * scale);
        Real distance = pick(list->count > i, point.distance_cm * scale, 1e4f);
        UNROLL
        for (int32_t trial = 0; trial < TRIAL_TIMES; trial++) {
            Real radius_cm = isochrone(&physics->drift, time_ns - t0_ns[trial]).radius_cm;
            Real weight = weight_for_speed(physics, radius_cm);
            UNROLL
            for (int32_t sides = 0; sides < TRIAL_SIDES; sides++) {
                Real moved = mad(sides & 1 ? by_inner : -by_inner, inner_radius[trial], distance);
                moved = mad(sides & 2 ? by_outer : -by_outer, outer_radius[trial], moved);
                support[trial][sides] =
                    mad(weight, closeness(mad(radius_cm, -scale, magnitude(moved))), support[trial][sides]);
            }
        }
    }

    Real best = real(-1.0f), inner_cm = real(0.0f), outer_cm = real(0.0f);
    UNROLL
    for (int32_t trial = 0; trial < TRIAL_TIMES; trial++) {
        UNROLL
        for (int32_t sides = 0; sides < TRIAL_SIDES; sides++) {
            Mask better = support[trial][sides] > best;
            best = greater(best, support[trial][sides]);
            inner_cm = pick(better, sides & 1 ? -inner_radius[trial] : inner_radius[trial], inner_cm);
            outer_cm = pick(better, sides & 2 ? -outer_radius[trial] : outer_radius[trial], outer_cm);
            track.t0_ns = pick(better, t0_ns[trial], track.t0_ns);
        }
    }
    turn(&track, (inner_cm * outer.point.chord2_cm2 - outer_cm * inner.point.chord2_cm2) * inverse);
    track.curvature_per_cm +=
        2.0f * (outer_cm * inner.point.ahead_cm - inner_cm * outer.point.ahead_cm) * inverse;
    return track;
}

INLINE void fit_circles(const Bunch *bunch, Step step, Int item, Mask active)
{
    const Detector *detector = &bunch->detector;
    const Physics *physics = &bunch->physics;
    Candidate candidate = load_candidate(bunch, bunch->candidates, item);
    HitSlots room;
    HitList list = empty_list(&room);
    /* Two inner triplets point too roughly to name the outer tubes. */
    Int inner_layers = layers_below(integer(earlier(detector->skewed_begin, MAX_LAYERS - 1)));
    Road road = road_through(
        pick_int(candidate.outer_layer < detector->skewed_begin, inner_layers, axial_layers(detector)),
        physics->cuts.road_cm, &candidate.window);
    walk_road(bunch, &candidate.track, &candidate.window, &road, Z_UNKNOWN, &list);
    place_wires(detector, &candidate.track, PLACE_AXIAL, &list);
    Track track = best_start(bunch, &candidate, &list);
    Agreement agreement = {real(0.0f), real(0.0f), integer(0), integer(0)};
    NO_UNROLL
    for (int32_t i = 0; i < CIRCLE_STEPS; i++)
        agreement = fit_step(bunch, &track, &list, CIRCLE_PARAMETERS,
                             physics->cuts.circle_doubt_cm / (float)(1 + i), real(1e3f));

    Listed ends[2] = {{{integer(0), integer(0)}, integer(0)}, {{integer(0), integer(0)}, integer(0)}};
    active &= agreement.score >= physics->passes[step.pass].min_axial_score;
    EACH_LANE (lane, active) {
        LANE(ends[0].label, lane) = LANE(room.labels[LANE(agreement.first, lane)], lane);
        LANE(ends[1].label, lane) = LANE(room.labels[LANE(agreement.last, lane)], lane);
        LANE(ends[1].slot.time_and_path, lane) =
            LANE(room.slots[LANE(agreement.last, lane)].time_and_path, lane);
    }
    Int first_hit = labelled_hit(ends[0].label, candidate.seed_hit),
        last_hit = labelled_hit(ends[1].label, candidate.seed_hit);
    Real last_path_cm = path_cm_of(&ends[1]);
    EACH_LANE (lane, active) {
        Circle circle = {HELIX_OF_LANE(track, lane),        LANE(candidate.seed_hit, lane),
                         LANE(candidate.partner_hit, lane), LANE(last_path_cm, lane),
                         LANE(agreement.score, lane),       {LANE(first_hit, lane), LANE(last_hit, lane)}};
        int32_t index = append(bunch, step.pass, LIST_CIRCLES, 1);
        if (index >= 0)
            bunch->circles[index] = circle;
        for (int32_t end = 0; end < 2; end++)
            bunch_raise(&bunch->claims[circle.end_hits[end]], circle_claim(&circle, step));
    }
}

#endif
