/* A circle's slope along the beam. Skewlets on the circle propose slopes; the skewed hits there, each
 * of which touches the circle at two values of z, settle it.
 *
 *     z ^        .  : .     two dots: one hit's two solutions
 *       |     _.--:'
 *       | _--'  '
 *       +------------> path
 */
#ifndef STAGES_SLOPE_H
#define STAGES_SLOPE_H

#include "stages/double_layers.h"
#include "stages/grouping.h"
#include "stages/hit_list.h"
#include "stages/raster.h"

typedef struct {
    Int count;
    Real least, most;
    Int sum_per_mille; /* an integer, since skewlets come in no order */
} Proposals;

/* The circle's way through two adjacent double layers. */
typedef struct {
    Int place;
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
    Mask on_track = wanted & (GATHER_INT(skewlets, skewlet, place) == traverse->place) &
                    (0.5f * magnitude(inner_cm + outer_cm) < bunch->physics.cuts.skewlet_match_cm) &
                    (GATHER_INT(skewlets, skewlet, t0.from_ticks) <= traverse->t0_to_ticks) &
                    (GATHER_INT(skewlets, skewlet, t0.to_ticks) >= traverse->t0_from_ticks);
    Real slope = clamp((inner_cm - outer_cm) * traverse->slope_per_cm, -20.0f, 20.0f);
    proposals->count += count_of(on_track);
    proposals->least = pick(on_track, lesser(proposals->least, slope), proposals->least);
    proposals->most = pick(on_track, greater(proposals->most, slope), proposals->most);
    proposals->sum_per_mille += pick_int(on_track, whole(1000.0f * slope), 0);
}

INLINE void weigh_binned_skewlets(const Bunch *bunch, const Traverse *traverse, Real n_cm, Int from_frame,
                                  Int to_frame, Mask wanted, Proposals *proposals)
{
    Real u_cm = 0.5f * (traverse->inner_u_cm + traverse->outer_u_cm);
    float reach_cm = bunch->physics.cuts.skewlet_match_cm + 0.01f;
    Int first_bin = skewlet_bin(traverse->place, u_cm - reach_cm, n_cm);
    Int last_bin = skewlet_bin(traverse->place, u_cm + reach_cm, n_cm);
    NO_UNROLL for (Int frame = from_frame; any_lane(wanted & (frame <= to_frame)); frame += 1)
    {
        NO_UNROLL for (Int bin = first_bin; any_lane(wanted & (bin <= last_bin)); bin += 1)
        {
            Mask more = wanted & (frame <= to_frame) & (bin <= last_bin);
            Int skewlet = gather_int(bunch->skewlet_bins, pick_int(more, frame * FRAME_HITS + bin, 0));
            for (more &= skewlet >= 0; any_lane(more); more &= skewlet >= 0) {
                skewlet = pick_int(more, skewlet, 0);
                weigh_skewlet(bunch, traverse, skewlet, more, proposals);
                skewlet = GATHER_INT(bunch->skewlets, skewlet, next);
            }
        }
    }
}

/* The slopes, from the target, of the skewlets on the circle whose t0 can be in the given interval. */
INLINE Proposals propose_slopes(const Bunch *bunch, const Track *track, Int seed_hit, Int t0_from_ticks,
                                Int t0_to_ticks, Mask wanted)
{
    const Detector *detector = &bunch->detector;
    Proposals proposals = {integer(0), real(20.0f), real(-20.0f), integer(0)};
    Int seed_ticks = GATHER_INT(bunch->hits, seed_hit, time_ticks),
        end_ticks = t0_to_ticks + NEIGHBOUR_NS * TICKS_PER_NS;
    Int to_frame =
        open_window(bunch, seed_hit, t0_from_ticks, pick_int(end_ticks > seed_ticks, end_ticks, seed_ticks))
            .frame;
    Int from_frame = first_frame(bunch, to_frame, t0_from_ticks);
    NO_UNROLL for (int32_t index = 0; index + 1 < double_layer_count(detector); index++)
    {
        const Layer *lower = double_layer(detector, index), *upper = lower + 2;
        Int sector = exit_sector(detector, track, lower[1].corner_radius_cm);
        Real n_cm = middle_n_cm(lower, sector);
        Crossing inner = cross_plane(detector, track, sector, n_cm);
        Crossing outer = cross_plane(detector, track, sector, middle_n_cm(upper, sector));
        Real spread_cm =
            by_sector(lower->du_dz, sector) * inner.path_cm - by_sector(upper->du_dz, sector) * outer.path_cm;
        Traverse traverse = {sector + index * SECTORS, inner.u_cm,    outer.u_cm,
                             1.0f / spread_cm,         t0_from_ticks, t0_to_ticks};
        Mask crosses = wanted & inner.crosses & outer.crosses;
        if (!bunch->physics.evaluate_all)
            weigh_binned_skewlets(bunch, &traverse, n_cm, from_frame, to_frame, crosses, &proposals);
        else
            for (int32_t skewlet = 0; skewlet < list_length(bunch, 0, LIST_SKEWLETS); skewlet++)
                weigh_skewlet(bunch, &traverse, integer(skewlet), crosses, &proposals);
    }
    return proposals;
}

/* A skewed hit as the circle sees it: it misses by |cm_per_slope * (tan(lambda) - slope)| - radius. */
typedef struct {
    alignas(LANES == 1 ? 16 : 4 * LANES) Real slope; /* at which the track meets the wire */
    Real cm_per_slope, radius_cm;
} SkewedHit;

enum { MAX_SKEWED_HITS = 32 }; /* the inner layers' hits have the say where there are more */

typedef struct {
    SkewedHit *slots;
    Int count;
    Real first_path_cm, last_path_cm; /* of the skewed layers that the circle crosses */
    Real layers;                      /* how many */
} SkewedHits;

INLINE void list_skewed_hits(const Bunch *bunch, const Track *track, const Window *window, int32_t index,
                             Real least, Real most, SkewedHits *found)
{
    const Detector *detector = &bunch->detector;
    const Layer *layer = &detector->layers[index];
    Crossing crossing = cross_layer(detector, track, layer);
    found->first_path_cm =
        pick(crossing.crosses, lesser(crossing.path_cm, found->first_path_cm), found->first_path_cm);
    found->last_path_cm = pick(crossing.crosses, crossing.path_cm, found->last_path_cm);
    found->layers += pick(crossing.crosses, 1.0f, 0.0f);

    Real du_dz = by_sector(layer->du_dz, crossing.sector), u_per_slope_cm = du_dz * crossing.path_cm;
    Real low_cm = du_dz * greater(least * crossing.path_cm, layer->z_min_cm);
    Real high_cm = du_dz * lesser(most * crossing.path_cm, layer->z_max_cm);
    Real half_width_cm = (TUBE_RADIUS_CM + 0.05f) / crossing.cos_incidence;
    Stretch stretch = stretch_between(
        bunch, layer, crossing.sector, crossing.u_cm - greater(low_cm, high_cm) - half_width_cm,
        crossing.u_cm - lesser(low_cm, high_cm) + half_width_cm, crossing.crosses);
    Real place_cm = crossing.u_cm + to_real(crossing.sector * SECTOR_PLACE_CM),
         slope_per_cm = 1.0f / u_per_slope_cm;
    for (Straw straw; next_straw(detector, &stretch, &straw);) {
        EACH_HIT(walk, bunch, window, straw.tube, straw.exists)
        {
            Track leaning = *track;
            leaning.tan_lambda = clamp((place_cm - straw.place_cm) * slope_per_cm, -20.0f, 20.0f);
            Real flight_ns = flight_ns_per_cm(&bunch->physics, &leaning) * crossing.path_cm;
            Real time_ns = ns_of(walk.time_ticks - window->seed_ticks) - track->t0_ns - flight_ns;
            Real radius_cm = isochrone(&bunch->physics.drift, time_ns).radius_cm;
            Real cm_per_slope = magnitude(u_per_slope_cm) * crossing.cos_incidence;
            Mask wanted =
                walk.free & (radius_cm > -0.06f) & (radius_cm < 0.56f) & (found->count < MAX_SKEWED_HITS);
            EACH_LANE(lane, wanted)
            {
                SkewedHit *slot = &found->slots[LANE(found->count, lane)];
                LANE(slot->slope, lane) = LANE(leaning.tan_lambda, lane);
                LANE(slot->cm_per_slope, lane) = LANE(cm_per_slope, lane);
                LANE(slot->radius_cm, lane) = LANE(radius_cm, lane);
            }
            found->count += count_of(wanted);
        }
    }
}

/* How many skewed layers a track of this slope crosses before it leaves through an end. */
INLINE Real layers_crossed(const Layer *layer, const SkewedHits *found, Real slope)
{
    Real exit_path_cm =
        pick(slope > 0.0f, layer->z_max_cm, -layer->z_min_cm) / greater(magnitude(slope), 0.01f);
    Real share = (exit_path_cm - found->first_path_cm) / (found->last_path_cm - found->first_path_cm + 1.0f);
    return found->layers * clamp(share, 0.0f, 1.0f);
}

/* Gives the track the best supported slope, and returns the lanes that have one. The others get the
 * slope at which they would leave through the forward end after their last hit. */
INLINE Mask find_slope(const Bunch *bunch, const Pass *pass, Track *track, Int seed_hit, Real last_path_cm)
{
    const Detector *detector = &bunch->detector;
    const Cuts *cuts = &bunch->physics.cuts;
    const Layer *layer = &detector->layers[earlier(detector->skewed_begin, detector->layer_count - 1)];
    Int t0_ticks = GATHER_INT(bunch->hits, seed_hit, time_ticks) + ticks_of(track->t0_ns);
    Real least = real(-20.0f), most = real(20.0f);
    if (pass->trusts_skewlets) {
        Proposals proposals =
            propose_slopes(bunch, track, seed_hit, t0_ticks - 5 * TICKS_PER_NS, t0_ticks, every_lane());
        least = pick(proposals.count > 0, proposals.least - cuts->skewlet_slope_range, least);
        most = pick(proposals.count > 0, proposals.most + cuts->skewlet_slope_range, most);
    }

    Window window = open_window(bunch, seed_hit, t0_ticks - BEFORE_T0_NS * TICKS_PER_NS,
                                t0_ticks + AFTER_T0_NS * TICKS_PER_NS);
    SkewedHit slots[MAX_SKEWED_HITS];
    for (int32_t i = 0; LANES > 1 && i < MAX_SKEWED_HITS; i++) /* short lanes compute on these too */
        slots[i].slope = slots[i].radius_cm = slots[i].cm_per_slope = real(1.0f);
    SkewedHits found = {slots, integer(0), real(1e3f), real(0.0f), real(0.0f)};
    NO_UNROLL for (int32_t index = detector->skewed_begin; index < detector->skewed_end; index++)
        list_skewed_hits(bunch, track, &window, index, least, most, &found);

    /* A track with outer hits has crossed the skewed layers; a shorter one may have ended before them. */
    Mask is_short = last_path_cm < found.first_path_cm;
    Real best = pick(is_short, cuts->short_slope_support, 1.5f), best_slope = real(0.0f);
    Real scale = 1.0f / pick(is_short, cuts->short_slope_width_cm, cuts->slope_width_cm);
    Mask has_slope = integer(0);
    NO_UNROLL for (int32_t i = 0; any_lane(found.count > i); i++)
    {
        Real offset = slots[i].radius_cm / slots[i].cm_per_slope;
        Real slopes[2] = {slots[i].slope - offset, slots[i].slope + offset},
             support[2] = {real(0.0f), real(0.0f)};
        NO_UNROLL for (int32_t j = 0; any_lane(found.count > j); j++)
        {
            SkewedHit other = slots[j];
            Real radius = pick(found.count > j, other.radius_cm * scale, -2.0f),
                 steepness = other.cm_per_slope * scale;
            UNROLL for (int32_t side = 0; side < 2; side++) support[side] +=
                closeness(mad(magnitude(slopes[side] - other.slope), steepness, -radius));
        }
        UNROLL for (int32_t side = 0; side < 2; side++)
        {
            Real value =
                support[side] -
                pick(is_short, cuts->short_slope_hole * layers_crossed(layer, &found, slopes[side]), 0.0f);
            Real z_cm = slopes[side] * last_path_cm;
            Mask better = (found.count > i) & (value > best) & (z_cm < layer->z_max_cm + 40.0f) &
                          (z_cm > layer->z_min_cm - 20.0f);
            best = pick(better, value, best);
            best_slope = pick(better, slopes[side], best_slope);
            has_slope |= better;
        }
    }

    Real flight = flight_ns_per_cm(&bunch->physics, track);
    track->tan_lambda =
        pick(has_slope, best_slope, pick(is_short, layer->z_max_cm / (last_path_cm + 0.5f), 0.0f));
    /* The circle's t0 was that of a flight across the beam; its hits lie at about this path. */
    Real t0_ns =
        mad(flight - flight_ns_per_cm(&bunch->physics, track), 0.5f * (last_path_cm + 17.0f), track->t0_ns);
    track->t0_ns = clamp(t0_ns, -(float)AFTER_T0_NS, (float)BEFORE_T0_NS);
    return has_slope;
}

#endif
