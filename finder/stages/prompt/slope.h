/* A circle's slope along the beam. Skewlets on the circle propose slopes; the skewed hits there, each
 * of which touches the circle at two values of z, settle it.
 *
 *     z ^        .  : .     two dots: one hit's two solutions
 *       |     _.--:'
 *       | _--'  '
 *       +------------> path
 */
#ifndef PROMPT_SLOPE_H
#define PROMPT_SLOPE_H

#include "finder/stages/chamber/raster.h"

typedef struct {
    Int count;
    Real least, most;
    Int sum_per_mille; /* an integer, since skewlets come in no order */
} Proposals;

/* The circle's way through two adjacent double layers. */
typedef struct {
    Int panel;
    Real inner_u_cm, outer_u_cm;
    Real slope_per_cm; /* turns the two half-skewlets' difference in u into tan(lambda) */
    Int t0_from_ticks, t0_to_ticks;
} Traverse;

INLINE void weigh_skewlet(const Bunch *bunch, const Traverse *traverse, Int skewlet, Mask wanted,
                          Proposals *proposals)
{
    const Skewlet *skewlets = bunch->skewlets;
    Real inner_cm = traverse->inner_u_cm - GATHER(skewlets, skewlet, inner_u_cm);
    Real outer_cm = traverse->outer_u_cm - GATHER(skewlets, skewlet, outer_u_cm);
    Mask on_track = wanted & (GATHER_INT(skewlets, skewlet, panel) == traverse->panel) &
                    (0.5f * magnitude(inner_cm + outer_cm) < bunch->physics.cuts.skewlet_match_cm) &
                    (GATHER_INT(skewlets, skewlet, t0.from_ticks) <= traverse->t0_to_ticks) &
                    (GATHER_INT(skewlets, skewlet, t0.to_ticks) >= traverse->t0_from_ticks);
    Real slope = clamp((inner_cm - outer_cm) * traverse->slope_per_cm, -MAX_SLOPE, MAX_SLOPE);
    proposals->count += count_of(on_track);
    proposals->least = pick(on_track, lesser(proposals->least, slope), proposals->least);
    proposals->most = pick(on_track, greater(proposals->most, slope), proposals->most);
    proposals->sum_per_mille += pick_int(on_track, whole(1000.0f * slope), 0);
}

INLINE void weigh_binned_skewlets(const Bunch *bunch, const Traverse *traverse, float n_cm, Int from_slice,
                                  Int last_slice, Proposals *proposals)
{
    Real u_cm = 0.5f * (traverse->inner_u_cm + traverse->outer_u_cm);
    float reach_cm = bunch->physics.cuts.skewlet_match_cm + 0.01f;
    BinWalk walk = walk_bins(from_slice, last_slice, skewlet_bin(u_cm - reach_cm, n_cm),
                             skewlet_bin(u_cm + reach_cm, n_cm));
    while (next_in_bins(bunch->skewlet_bins, traverse->panel * SKEWLET_BINS_PER_SECTOR,
                        SKEWLET_BINS_PER_SECTOR, &walk)) {
        Mask found = walk.item >= 0;
        if (!any_lane(found))
            continue;
        Int skewlet = pick_int(found, walk.item, 0);
        weigh_skewlet(bunch, traverse, skewlet, found, proposals);
        walk.item = pick_int(found, GATHER_INT(bunch->skewlets, skewlet, next), -1);
    }
}

/* The slopes, from the target, of the skewlets on the circle whose t0 can be in the given interval.
 * The window must hold every hit that can follow from that interval. */
INLINE Proposals propose_slopes(const Bunch *bunch, const Track *track, const Window *window,
                                Int t0_from_ticks, Int t0_to_ticks, Mask wanted)
{
    const Detector *detector = &bunch->detector;
    Proposals proposals = {integer(0), real(MAX_SLOPE), real(-MAX_SLOPE), integer(0)};
    Int from_slice = first_slice(bunch, window);
    NO_UNROLL
    for (int32_t index = 0; index + 1 < double_layer_count(detector); index++) {
        const Layer *lower = double_layer(detector, index), *upper = lower + 2;
        Crossing inner, outer;
        Int panel = cross_panels(detector, track, index, &inner, &outer);
        Real spread_cm = lower->du_dz * inner.path_cm - upper->du_dz * outer.path_cm;
        Traverse traverse = {panel,
                             mad(-lower->du_dz, track->z0_cm, inner.u_cm),
                             mad(-upper->du_dz, track->z0_cm, outer.u_cm),
                             1.0f / spread_cm,
                             t0_from_ticks,
                             t0_to_ticks};
        Mask crosses = wanted & inner.crosses & outer.crosses;
        if (!bunch->physics.evaluate_all)
            weigh_binned_skewlets(bunch, &traverse, middle_n_cm(lower), from_slice,
                                  pick_int(crosses, window->last_slice, -1), &proposals);
        else
            for (int32_t skewlet = 0; skewlet < list_length(bunch, 0, LIST_SKEWLETS); skewlet++)
                weigh_skewlet(bunch, &traverse, integer(skewlet), crosses, &proposals);
    }
    return proposals;
}

/* A skewed hit as the circle sees it: a track misses it by |tan(lambda) - slope| * cm_per_slope - radius. */
typedef struct {
    Real slope, cm_per_slope, radius_cm;
} SkewedHit;

#define SKEWED_STEP (1.0f / 1536)
#define NO_RADIUS_CM (-1.0f)

INLINE SkewedHit skewed_hit_in(Slot slot)
{
    SkewedHit hit = {high_half(slot.place) * SKEWED_STEP, low_half(slot.place) * SKEWED_STEP,
                     high_half(slot.time_and_path) * SKEWED_STEP};
    return hit;
}

/* Puts a SkewedHit in each slot, beside its path. */
INLINE void solve_skewed_hits(const Bunch *bunch, const Track *track, HitList *list)
{
    const Detector *detector = &bunch->detector;
    EACH_LISTED (hit, i, list) {
        Straw straw = straw_at(detector, pick_int(list->count > i, hit.slot.place, 0));
        SkewedCrossing crossing = cross_skewed_wire(detector, track, &straw);
        Real u_per_slope_cm = crossing.du_dz * path_cm_of(&hit);
        Track leaning = *track;
        leaning.tan_lambda =
            clamp((mad(-crossing.du_dz, track->z0_cm, crossing.track_u_cm) - crossing.wire_u_cm) *
                      u_per_slope_cm * reciprocal(greater(square(u_per_slope_cm), 1e-4f)),
                  -MAX_SLOPE, MAX_SLOPE);
        Real time_ns = mad(-flight_ns_per_cm(&bunch->physics, usual_hypothesis(&bunch->physics), &leaning),
                           path_cm_of(&hit), time_ns_of(&hit) - track->t0_ns);
        Real radius_cm = isochrone(&bunch->physics.drift, time_ns).radius_cm;
        Real cm_per_slope = greater(magnitude(u_per_slope_cm) * reciprocal(crossing.secant), 0.01f);
        float slack_cm = bunch->physics.cuts.slope_slack_cm;
        radius_cm = pick((list->count > i) & (radius_cm > -slack_cm) &
                             (radius_cm < bunch->physics.drift.wall_cm + slack_cm),
                         radius_cm, NO_RADIUS_CM);
        Slot slot = {
            halves(steps_of(radius_cm, 1 / SKEWED_STEP), hit.slot.time_and_path),
            halves(steps_of(leaning.tan_lambda, 1 / SKEWED_STEP), steps_of(cm_per_slope, 1 / SKEWED_STEP))};
        list->room->slots[i] = slot;
    }
}

/* Makes the slopes those from a point further along the beam. */
INLINE void move_start(Real by_cm, HitList *list)
{
    EACH_LISTED (hit, i, list) {
        Real slope = mad(-by_cm, reciprocal(greater(path_cm_of(&hit), 1.0f)), skewed_hit_in(hit.slot).slope);
        list->room->slots[i].place = halves(steps_of(slope, 1 / SKEWED_STEP), hit.slot.place);
    }
}

/* How well the hits agree with a few slopes. */
enum { SLOPES_AT_ONCE = 8 };

INLINE void weigh_slopes(const HitList *list, Real scale, const Real *slopes, Real *support)
{
    UNROLL
    for (int32_t k = 0; k < SLOPES_AT_ONCE; k++)
        support[k] = real(0.0f);
    EACH_LISTED (hit, i, list) {
        SkewedHit other = skewed_hit_in(hit.slot);
        Real radius = other.radius_cm * scale, steepness = other.cm_per_slope * scale;
        UNROLL
        for (int32_t k = 0; k < SLOPES_AT_ONCE; k++)
            support[k] += closeness(mad(magnitude(slopes[k] - other.slope), steepness, -radius));
    }
}

/* A track in the plane of path and z. It starts this far along the beam from where the hits' slopes count. */
typedef struct {
    Real slope, start_cm, support;
} Rise;

/* How far along the beam from that start the track is, on one side of a skewed wire. */
INLINE Real height_cm(Slot slot, float side)
{
    SkewedHit hit = skewed_hit_in(slot);
    return mad(side * hit.radius_cm, reciprocal(hit.cm_per_slope), hit.slope) * low_half(slot.time_and_path) *
           PATH_STEP_CM;
}

/* The best line from anywhere along the beam, of those through one of the first hits and one of the last. */
INLINE Rise find_free_rise(const HitList *list, Real scale)
{
    enum { END_HITS = 3, SIDES = 4 };
    Rise best = {real(0.0f), real(0.0f), real(0.0f)};
    NO_UNROLL
    for (int32_t end = 0; end < END_HITS && any_lane(list->count > 2 * end + 3); end++) {
        Mask listed = list->count > 2 * end + 3;
        Slot inner = list->room->slots[end], outer = inner;
        EACH_LANE (lane, listed) {
            const Slot *last = &list->room->slots[LANE(list->count, lane) - 1 - end];
            LANE(outer.place, lane) = LANE(last->place, lane);
            LANE(outer.time_and_path, lane) = LANE(last->time_and_path, lane);
        }
        Real inner_cm = low_half(inner.time_and_path) * PATH_STEP_CM;
        Real per_cm = reciprocal(greater(mad(low_half(outer.time_and_path), PATH_STEP_CM, -inner_cm), 1.0f));
        Rise rises[SIDES];
        UNROLL
        for (int32_t k = 0; k < SIDES; k++) {
            Real z_cm = height_cm(inner, k & 1 ? 1.0f : -1.0f);
            rises[k].slope = (height_cm(outer, k & 2 ? 1.0f : -1.0f) - z_cm) * per_cm;
            rises[k].start_cm = mad(-rises[k].slope, inner_cm, z_cm);
            rises[k].support = real(0.0f);
        }
        EACH_LISTED (hit, i, list) {
            SkewedHit other = skewed_hit_in(hit.slot);
            Real radius = other.radius_cm * scale, steepness = other.cm_per_slope * scale;
            Real per_path = reciprocal(greater(path_cm_of(&hit), 1.0f));
            UNROLL
            for (int32_t k = 0; k < SIDES; k++)
                rises[k].support +=
                    closeness(mad(magnitude(mad(rises[k].start_cm, per_path, rises[k].slope - other.slope)),
                                  steepness, -radius));
        }
        UNROLL
        for (int32_t k = 0; k < SIDES; k++) {
            Mask better =
                listed & (rises[k].support > best.support) & (magnitude(rises[k].start_cm) < MAX_Z0_CM);
            best.slope = pick(better, rises[k].slope, best.slope);
            best.start_cm = pick(better, rises[k].start_cm, best.start_cm);
            best.support = pick(better, rises[k].support, best.support);
        }
    }
    return best;
}

/* The first hits of a longer list propose slopes enough. */
enum { MAX_PROPOSING_HITS = 12 };

/* Gives the track the best supported slope, and returns the lanes that have one. The others get the
 * slope at which they would leave through the forward end after their last hit. */
INLINE Mask find_slope(const Bunch *bunch, const Pass *pass, Track *track, Int seed_hit, Real last_path_cm,
                       HitList *list)
{
    const Detector *detector = &bunch->detector;
    const Cuts *cuts = &bunch->physics.cuts;
    const Layer *layer = &detector->layers[earlier(detector->skewed_begin, detector->layer_count - 1)];
    Int t0_ticks = GATHER_INT(bunch->hits, seed_hit, time_ticks) + ticks_of(track->t0_ns);
    Window window = open_window(bunch, seed_hit, t0_ticks - 5 * TICKS_PER_NS,
                                t0_ticks + bunch->physics.windows.after_t0_ticks);
    Road road =
        road_through(skewed_layers(detector), bunch->physics.drift.wall_cm + cuts->slope_road_cm, &window);
    road.least_slope = real(-MAX_SLOPE);
    road.most_slope = real(MAX_SLOPE);
    if (pass->trusts_skewlets) {
        Proposals proposals =
            propose_slopes(bunch, track, &window, window.from_ticks, t0_ticks, every_lane());
        road.least_slope =
            pick(proposals.count > 0, proposals.least - cuts->skewlet_slope_range, road.least_slope);
        road.most_slope =
            pick(proposals.count > 0, proposals.most + cuts->skewlet_slope_range, road.most_slope);
    }
    Real layers =
        to_real(count_bits(walk_road(bunch, track, &window, &road, Z_BETWEEN_SLOPES, list).crossed));

    solve_skewed_hits(bunch, track, list);

    /* A track with outer hits has crossed the skewed layers. A shorter one may have ended before them, so
     * a slope must reach them, and pay for the layers that it would cross before the tubes end. Any stray hit
     * suits some slope, and few particles fly backwards. */
    Crossing entrance = cross_layer(detector, track, layer);
    Mask is_short = (last_path_cm < entrance.path_cm) | (entrance.crosses == 0), has_slope = integer(0);
    Real best = pick(is_short, cuts->short_slope_support, cuts->slope_support), best_slope = real(0.0f);
    Real scale = pick(is_short, 1 / cuts->short_slope_width_cm, 1 / cuts->slope_width_cm);
    Real layer_cost = pick(is_short, cuts->short_slope_hole, 0.0f),
         layers_per_cm = reciprocal(entrance.secant);
    Real backward_cost = pick(is_short, cuts->short_backward_cost, 0.0f),
         least_path_cm = pick(is_short, entrance.path_cm, cuts->slope_reach * last_path_cm);
    /* A long target is tried at a few points, from the middle outwards: 0, 1, -1, 2, -2. */
    const Target *target = &bunch->physics.target;
    Real z0_cm = track->z0_cm, best_z0_cm = z0_cm;
    NO_UNROLL
    for (int32_t start = 0; start < target->starts; start++) {
        float by_cm = (float)(start % 2 ? start : -start) * target->start_spacing_cm,
              handicap = start ? cuts->far_start_cost : 0.0f;
        if (start)
            move_start(real(by_cm), list);
        z0_cm += by_cm;
        NO_UNROLL
        for (int32_t first = 0; first < MAX_PROPOSING_HITS && any_lane(list->count > first);
             first += SLOPES_AT_ONCE / 2) {
            Real slopes[SLOPES_AT_ONCE], support[SLOPES_AT_ONCE];
            UNROLL
            for (int32_t k = 0; k < SLOPES_AT_ONCE; k++) {
                Mask listed = list->count > first + k / 2;
                SkewedHit hit = skewed_hit_in(list->room->slots[any_lane(listed) ? first + k / 2 : first]);
                Real slope =
                    mad(k % 2 ? hit.radius_cm : -hit.radius_cm, reciprocal(hit.cm_per_slope), hit.slope);
                slopes[k] = pick(listed & (hit.radius_cm > 0.5f * NO_RADIUS_CM), slope, 1e3f);
            }
            weigh_slopes(list, scale, slopes, support);
            UNROLL
            for (int32_t k = 0; k < SLOPES_AT_ONCE; k++) {
                Real end_path_cm = pick(slopes[k] > 0.0f, layer->z_max_cm - z0_cm, z0_cm - layer->z_min_cm) *
                                   reciprocal(greater(magnitude(slopes[k]), 0.01f));
                Real cost =
                    mad(layer_cost, clamp((end_path_cm - entrance.path_cm) * layers_per_cm, 0.0f, layers),
                        pick(slopes[k] < 0.0f, backward_cost, 0.0f));
                Real value = support[k] - handicap - cost;
                Mask better = (value > best) & (end_path_cm > least_path_cm);
                best = pick(better, value, best);
                best_slope = pick(better, slopes[k], best_slope);
                best_z0_cm = pick(better, z0_cm, best_z0_cm);
                has_slope |= better;
            }
        }
    }
    /* Half the skewed hits fit some slope from the target wherever the particle was born. */
    if (bunch->physics.follows && any_lane(is_short == 0)) {
        Rise rise = find_free_rise(list, scale);
        Mask better =
            (is_short == 0) &
            (rise.support > greater(best + cuts->free_start_cost,
                                    greater(cuts->free_start_share * layers * entrance.secant, 3.5f)));
        best_slope = pick(better, rise.slope, best_slope);
        best_z0_cm = pick(better, z0_cm + rise.start_cm, best_z0_cm);
        has_slope |= better;
    }
    track->z0_cm = best_z0_cm;

    Real flight = flight_ns_per_cm(&bunch->physics, usual_hypothesis(&bunch->physics), track);
    track->tan_lambda = pick(has_slope, best_slope,
                             pick(is_short, (layer->z_max_cm - track->z0_cm) / (last_path_cm + 0.5f), 0.0f));
    /* The circle's t0 was that of a flight across the beam; its hits lie at about this path. */
    Real mean_path_cm = 0.5f * (last_path_cm + detector->layers->n_cm);
    Real t0_ns = mad(flight - flight_ns_per_cm(&bunch->physics, usual_hypothesis(&bunch->physics), track),
                     mean_path_cm, track->t0_ns);
    track->t0_ns = clamp(t0_ns, -bunch->physics.windows.after_t0_ns, (float)BEFORE_T0_NS);
    return has_slope;
}

#endif
