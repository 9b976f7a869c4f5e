/* Stage 6. The free hits in a road along a candidate circle, by tube position alone. */
#ifndef STAGES_EVALUATION_H
#define STAGES_EVALUATION_H

#include "stages/grouping.h"
#include "stages/hit_list.h"
#include "stages/raster.h"

typedef struct {
    Track track; /* through the origin and the two triplets */
    Int seed_hit, partner_hit;
    Int inner_layer, outer_layer;
    Int t0_from_ticks, t0_to_ticks;
    Window window;
} Candidate;

INLINE Candidate load_candidate(const Bunch *bunch, const Seed *seeds, Int item)
{
    const Triplet *triplets = bunch->triplets;
    Int inner = GATHER_INT(seeds, item, inner), outer = GATHER_INT(seeds, item, outer);
    Candidate candidate;
    candidate.track = circle_from_origin(GATHER(triplets, inner, x_cm), GATHER(triplets, inner, y_cm),
                                         GATHER(triplets, outer, x_cm), GATHER(triplets, outer, y_cm));
    candidate.seed_hit = GATHER_INT(triplets, inner, pivot);
    candidate.partner_hit = GATHER_INT(triplets, outer, pivot);
    candidate.inner_layer = GATHER_INT(triplets, inner, layer);
    candidate.outer_layer = GATHER_INT(triplets, outer, layer);
    Int inner_from = GATHER_INT(triplets, inner, t0.from_ticks),
        outer_from = GATHER_INT(triplets, outer, t0.from_ticks);
    Int inner_to = GATHER_INT(triplets, inner, t0.to_ticks),
        outer_to = GATHER_INT(triplets, outer, t0.to_ticks);
    candidate.t0_from_ticks = pick_int(inner_from > outer_from, inner_from, outer_from);
    candidate.t0_to_ticks = pick_int(inner_to < outer_to, inner_to, outer_to);
    candidate.window = open_window(bunch, candidate.seed_hit, candidate.t0_from_ticks,
                                   candidate.t0_to_ticks + NEIGHBOUR_NS * TICKS_PER_NS);
    return candidate;
}

/* A straw of a crossed layer, ready to be listed, and how the track passes it. */
typedef struct {
    ListedHit wire;
    Sighting point;
    Real to_end_cm; /* how far inside the tube's length; negative beyond it */
} Passage;

INLINE Passage pass_straw(const Detector *detector, int32_t layer, const Track *track,
                          const Crossing *crossing, const Straw *straw)
{
    Passage passage;
    ListedHit wire = {straw->x_cm, straw->y_cm, real(0.0f), crossing->path_cm,
                      real(0.0f),  real(0.0f),  integer(0)};
    Real z_min_cm = real(detector->layers[layer].z_min_cm), z_max_cm = real(detector->layers[layer].z_max_cm);
    if (is_skewed(detector, layer)) {
        wire.dx_dz = GATHER(detector->tubes, straw->tube, dx_dz);
        wire.dy_dz = GATHER(detector->tubes, straw->tube, dy_dz);
        z_min_cm = GATHER(detector->tubes, straw->tube, z_min_cm);
        z_max_cm = GATHER(detector->tubes, straw->tube, z_max_cm);
    }
    passage.point = sight_skewed(track, &wire);
    wire.path_cm = path_cm(track, passage.point);
    Real z_cm = z_at(track, wire.path_cm);
    passage.to_end_cm = lesser(z_cm - z_min_cm, z_max_cm - z_cm);
    passage.wire = wire;
    return passage;
}

typedef struct {
    Mask has_tube;
    Int hit_count;
} LayerHits;

/* Lists the hits too, unless `list` is NULL. */
INLINE LayerHits search_road(const Bunch *bunch, const Track *track, const Window *window, int32_t layer,
                             float road_cm, Mask wanted, HitList *list)
{
    const Detector *detector = &bunch->detector;
    Crossing crossing = cross_layer(detector, track, &detector->layers[layer]);
    Stretch stretch = stretch_at(bunch, &detector->layers[layer], track, &crossing, real(road_cm), wanted);
    LayerHits found = {integer(0), integer(0)};
    for (Straw straw; next_straw(detector, &stretch, &straw);) {
        Passage passage = pass_straw(detector, layer, track, &crossing, &straw);
        Mask in_road = straw.exists & (magnitude(passage.point.distance_cm) < road_cm);
        found.has_tube |= in_road;
        EACH_HIT(walk, bunch, window, straw.tube, in_road)
        {
            found.hit_count += count_of(walk.free);
            passage.wire.time_ns = ns_of(walk.time_ticks - window->seed_ticks);
            passage.wire.hit = walk.hit;
            if (list)
                list_hit(list, walk.free, passage.wire);
        }
    }
    return found;
}

INLINE int32_t next_axial_layer(const Detector *detector, int32_t layer)
{
    return layer + 1 == detector->skewed_begin ? detector->skewed_end : layer + 1;
}

/* Keeps the seeds that leave few axial layers empty on the way to their outer triplet. */
INLINE void evaluate_seeds(const Bunch *bunch, Step step, Int item, Mask active)
{
    const Detector *detector = &bunch->detector;
    Candidate candidate = load_candidate(bunch, bunch->seeds, item);
    Int empty_layers = integer(0);
    NO_UNROLL for (int32_t layer = next_axial_layer(detector, -1); layer < detector->layer_count;
                   layer = next_axial_layer(detector, layer))
    {
        Mask wanted = active & (candidate.outer_layer + 1 >= layer);
        if (!any_lane(wanted))
            break;
        wanted &= (candidate.inner_layer != layer) & (candidate.outer_layer != layer);
        if (!any_lane(wanted))
            continue;
        LayerHits found = search_road(bunch, &candidate.track, &candidate.window, layer,
                                      bunch->physics.cuts.road_cm, wanted, NULL);
        empty_layers += count_of(found.has_tube & (found.hit_count == 0));
        active &= empty_layers <= bunch->physics.passes[step.pass].max_empty_layers;
    }
    EACH_LANE(lane, active)
    {
        int32_t index = append(bunch, step.pass, LIST_CANDIDATES, 1);
        if (index >= 0)
            bunch->candidates[index] = bunch->seeds[LANE(item, lane)];
    }
}

#endif
