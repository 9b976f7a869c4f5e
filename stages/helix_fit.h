/* Stage 7, in space: a circle gets its slope, is fitted to the hits of all layers, and is scored. */
#ifndef STAGES_HELIX_FIT_H
#define STAGES_HELIX_FIT_H

#include "stages/drift_fit.h"
#include "stages/evaluation.h"
#include "stages/slope.h"

enum { HELIX_STEPS = 3 };

/* z is known to a few cm, so a tube's end is not sharp. */
#define TUBE_END_SLACK_CM 5.0f
/* Closer to the wall than this a track may miss the gas, for all that the fit can tell. */
#define SURE_RADIUS_CM 0.44f

/* What following a track needs, worked out once. */
typedef struct {
    Window window;
    Real flight_ns_per_cm, variance_cm2, fitted_path_cm;
    Mask has_slope;
} Following;

/* Lists the tube's hit that agrees best with the track, and returns what the tube adds to the score:
 * a gain for a hit, a cost for a crossed tube that was live and stayed silent. */
INLINE Real match_straw(const Bunch *bunch, const Track *track, const Following *following,
                        const Straw *straw, Passage *passage, HitList *list)
{
    const Physics *physics = &bunch->physics;
    const Cuts *cuts = &physics->cuts;
    Real distance_cm = magnitude(passage->point.distance_cm);
    Real variance =
        following->variance_cm2 + extrapolation_cm2(cuts, passage->wire.path_cm, following->fitted_path_cm);
    variance = hit_variance_cm2(&physics->drift, distance_cm, variance);
    Real limit_cm2 = variance * (cuts->hit_sigmas * cuts->hit_sigmas), best_cm2 = limit_cm2;
    Mask near = straw->exists & (passage->to_end_cm > -TUBE_END_SLACK_CM) &
                (square(greater(distance_cm - TUBE_RADIUS_CM, 0.0f)) < limit_cm2);
    Mask silent = near & (distance_cm < SURE_RADIUS_CM) & (passage->to_end_cm > TUBE_END_SLACK_CM);
    Real arrival_ns = mad(following->flight_ns_per_cm, passage->wire.path_cm, track->t0_ns);
    EACH_HIT(walk, bunch, &following->window, straw->tube, near)
    {
        Real time_ns = ns_of(walk.time_ticks - following->window.seed_ticks);
        Real miss_cm = isochrone(&physics->drift, time_ns - arrival_ns).radius_cm - distance_cm;
        Mask better =
            walk.free & (square(miss_cm) < best_cm2) & (time_ns >= track->t0_ns - (float)BEFORE_T0_NS);
        best_cm2 = pick(better, square(miss_cm), best_cm2);
        passage->wire.time_ns = pick(better, time_ns, passage->wire.time_ns);
        passage->wire.hit = pick_int(better, walk.hit, passage->wire.hit);
        /* An earlier hit kept the tube from seeing this track, unless it had woken up again. */
        Real woken_cm = isochrone(&physics->drift, time_ns - arrival_ns + cuts->dead_ns).radius_cm;
        Mask blinded = walk.more & (walk.time_ticks <= following->window.to_ticks) & (miss_cm < 0.05f) &
                       (woken_cm > distance_cm - 0.02f);
        silent &= blinded == 0;
    }
    Mask matched = list_hit(list, passage->wire.hit != 0, passage->wire);
    return pick(matched, mad(-0.5f, best_cm2 / variance, cuts->hit_gain),
                pick(silent, -cuts->hole_cost, 0.0f));
}

/* Lists the track's hits from the inside out and returns its score. A particle can stop, decay or
 * scatter away, so at a cost the list ends with the layer where the score was best. */
INLINE Real follow_track(const Bunch *bunch, const Track *track, Int seed_hit, Mask has_slope, float doubt_cm,
                         Real fitted_path_cm, HitList *list)
{
    const Detector *detector = &bunch->detector;
    const Cuts *cuts = &bunch->physics.cuts;
    Int t0_ticks = GATHER_INT(bunch->hits, seed_hit, time_ticks) + ticks_of(track->t0_ns);
    Following following;
    following.window = open_window(bunch, seed_hit, t0_ticks - (int32_t)(cuts->dead_ns * TICKS_PER_NS),
                                   t0_ticks + AFTER_T0_NS * TICKS_PER_NS);
    following.flight_ns_per_cm = flight_ns_per_cm(&bunch->physics, track);
    following.variance_cm2 = track_variance_cm2(&bunch->physics, track, doubt_cm);
    following.fitted_path_cm = fitted_path_cm;
    Real score = real(0.0f), best = real(0.0f);
    Int best_count = integer(0);
    list->count = integer(0);
    NO_UNROLL for (int32_t index = 0; index < detector->layer_count; index++)
    {
        const Layer *layer = &detector->layers[index];
        Crossing crossing = cross_layer(detector, track, layer);
        Real road_cm =
            mad(2.0f * cuts->extrapolation_cm_per_cm, greater(crossing.path_cm - fitted_path_cm, 0.0f),
                TUBE_RADIUS_CM + 0.05f + doubt_cm);
        Stretch stretch = stretch_at(bunch, layer, track, &crossing, road_cm,
                                     is_skewed(detector, index) ? has_slope : every_lane());
        for (Straw straw; next_straw(detector, &stretch, &straw);) {
            Passage passage = pass_straw(detector, index, track, &crossing, &straw);
            score += match_straw(bunch, track, &following, &straw, &passage, list);
        }
        score = pick(best > 0.0f, score, greater(score, -cuts->late_start_cost));
        best_count = pick_int(score > best, list->count, best_count);
        best = greater(best, score);
    }
    Mask ends_early = best - cuts->early_end_cost > score;
    list->count = pick_int(ends_early, best_count, list->count);
    return pick(ends_early, best - cuts->early_end_cost, score);
}

INLINE void fit_helices(const Bunch *bunch, Step step, Int item, Mask active)
{
    const Physics *physics = &bunch->physics;
    const Pass *pass = &physics->passes[step.pass];
    Track track = GATHER_TRACK(bunch->circles, item);
    Int seed_hit = GATHER_INT(bunch->circles, item, seed_hit);
    Real fitted_path_cm = GATHER(bunch->circles, item, last_path_cm), score = real(0.0f);
    Mask has_slope = find_slope(bunch, pass, &track, seed_hit, fitted_path_cm);

    ListedHit slots[MAX_TRACK_HITS];
    HitList list = empty_list(slots);
    /* A loop, so that the code of follow_track stands once in the instruction cache. */
    NO_UNROLL for (float doubt_cm = physics->cuts.helix_doubt_cm;; doubt_cm = 0)
    {
        score = follow_track(bunch, &track, seed_hit, has_slope, doubt_cm, fitted_path_cm, &list);
        if (doubt_cm == 0)
            break;
        NO_UNROLL for (int32_t i = 0; i < HELIX_STEPS; i++, doubt_cm *= 0.5f)
        {
            fit_step(physics, &track, &list, HELIX_PARAMETERS, doubt_cm, fitted_path_cm);
            fitted_path_cm = i ? real(1e3f) : fitted_path_cm + 10.0f;
        }
    }
    score -= pick(has_slope, 0.0f, physics->cuts.short_track_cost);

    EACH_LANE(lane, active & (score >= pass->min_score) & (list.count >= MIN_TRACK_HITS))
    {
        int32_t count = LANE(list.count, lane), first = append(bunch, step.pass, LIST_FIT_HITS, count);
        int32_t index = append(bunch, step.pass, LIST_FITS, 1);
        Fit fit = {HELIX_OF_LANE(track, lane),
                   LANE(seed_hit, lane),
                   bunch->circles[LANE(item, lane)].partner_hit,
                   LANE(score, lane),
                   later(first, 0),
                   count,
                   first < 0 ? 0 : count,
                   0};
        for (int32_t i = 0; i < fit.hit_count; i++)
            bunch->fit_hits[first + i] = LANE(slots[i].hit, lane);
        if (index >= 0)
            bunch->fits[index] = fit;
    }
}

#endif
