/* Where a circle crosses a layer, and which tubes lie there.
 *
 *       n ^         /
 *         |  o o (o/o) o o     the row; only the cells in brackets are looked at
 *         |       /
 *         +------/-----> u
 */
#ifndef STAGES_RASTER_H
#define STAGES_RASTER_H

#include "stages/helix.h"

/* A grazing track is looked for over no more than 1 / MIN_COS_INCIDENCE times the road's width. */
#define MIN_COS_INCIDENCE 0.25f

typedef struct {
    Mask crosses; /* on its way out */
    Int sector;
    Real u_cm, path_cm;
    Real cos_incidence;
} Crossing;

INLINE Int sector_of(const Detector *detector, Real x_cm, Real y_cm)
{
    Real first = mad(x_cm, detector->normal_x[0], y_cm * detector->normal_y[0]);
    Real second = mad(x_cm, detector->normal_x[1], y_cm * detector->normal_y[1]);
    Real third = second - first;
    Mask not_first = magnitude(second) > magnitude(first);
    Real best = pick(not_first, second, first);
    Mask is_third = magnitude(third) > magnitude(best);
    return pick_int(is_third, 2, count_of(not_first)) + pick_int(pick(is_third, third, best) < 0.0f, 3, 0);
}

/* A track leaves a hexagon through the sector in which it meets the circle through the corners. */
INLINE Int exit_sector(const Detector *detector, const Track *track, float corner_radius_cm)
{
    Real sin_half_turn = clamp(0.5f * corner_radius_cm * track->curvature_per_cm, -1.0f, 1.0f);
    Real ahead = root(mad(-sin_half_turn, sin_half_turn, 1.0f)) * corner_radius_cm;
    Real left = mad(sin_half_turn, corner_radius_cm, track->d0_cm);
    return sector_of(detector, mad(ahead, track->cos_phi, -left * track->sin_phi),
                     mad(ahead, track->sin_phi, left * track->cos_phi));
}

INLINE Crossing cross_plane(const Detector *detector, const Track *track, Int sector, Real n_cm)
{
    Real normal_x = by_sector(detector->normal_x, sector), normal_y = by_sector(detector->normal_y, sector);
    Real start_cos = mad(track->cos_phi, normal_x, track->sin_phi * normal_y);
    Real start_sin = mad(track->sin_phi, normal_x, -track->cos_phi * normal_y);
    Real rise_cm = mad(track->d0_cm, start_sin, n_cm);
    Real end_sin = mad(track->curvature_per_cm, rise_cm, start_sin);
    Real end_cos2 = mad(-end_sin, end_sin, 1.0f), end_cos = root(greater(end_cos2, 0.0f));
    Real run_cm = rise_cm * (start_sin + end_sin) / greater(start_cos + end_cos, 0.01f);
    Crossing crossing;
    crossing.crosses = (end_cos2 > 0.0f) & (start_cos + end_cos > 0.01f);
    crossing.sector = sector;
    crossing.u_cm = mad(track->d0_cm, start_cos, run_cm);
    crossing.path_cm = arc_cm(track, mad(rise_cm, rise_cm, square(run_cm)));
    crossing.cos_incidence = greater(end_cos, MIN_COS_INCIDENCE);
    return crossing;
}

INLINE Crossing cross_layer(const Detector *detector, const Track *track, const Layer *layer)
{
    Int sector = exit_sector(detector, track, layer->corner_radius_cm);
    return cross_plane(detector, track, sector, by_sector(layer->n_cm, sector));
}

/* A stretch of one row: the cells whose place is in [from, to]. [cell, last] holds them all. */
typedef struct {
    Real from_cm, to_cm;
    Int cell, last;
} Stretch;

#ifdef __CUDACC__
extern __shared__ int4 block_memory[];

/* By a whole thread block, before a stage that tests every tube. */
INLINE void share_cell_places(const Detector *detector)
{
    for (int32_t cell = threadIdx.x; cell < detector->cell_count; cell += blockDim.x)
        ((float *)block_memory)[cell] = detector->cells[cell].place_cm;
    __syncthreads(); /* all places are there */
}

INLINE float cell_place_cm(const Detector *, int32_t cell)
{
    return ((const float *)block_memory)[cell];
}
#else
INLINE float cell_place_cm(const Detector *detector, int32_t cell)
{
    return detector->cells[cell].place_cm;
}
#endif

INLINE void test_every_cell(const Detector *detector, const Layer *layer, Stretch *stretch)
{
    stretch->cell = integer(layer->cell_begin);
    stretch->last = stretch->cell - 1;
    NO_UNROLL for (int32_t cell = layer->cell_begin; cell < layer->cell_end; cell++)
    {
        float place_cm = cell_place_cm(detector, cell);
        Mask inside = (place_cm >= stretch->from_cm) & (place_cm <= stretch->to_cm);
        stretch->cell = pick_int(inside & (stretch->last < stretch->cell), cell, stretch->cell);
        stretch->last = pick_int(inside, cell, stretch->last);
    }
}

/* The tubes whose wires, at z = 0, lie between two values of u. */
INLINE Stretch stretch_between(const Bunch *bunch, const Layer *layer, Int sector, Real from_u_cm,
                               Real to_u_cm, Mask wanted)
{
    const float half_sector_cm = 0.45f * SECTOR_PLACE_CM;
    Real offset_cm = to_real(sector * SECTOR_PLACE_CM);
    Stretch stretch;
    stretch.from_cm = offset_cm + clamp(from_u_cm, -half_sector_cm, half_sector_cm);
    stretch.to_cm = offset_cm + clamp(to_u_cm, -half_sector_cm, half_sector_cm);
    if (bunch->physics.evaluate_all) {
        test_every_cell(&bunch->detector, layer, &stretch);
    } else {
        Real start_cm = by_sector(layer->first_place_cm, sector),
             density = by_sector(layer->cells_per_cm, sector);
        Real first = by_sector(layer->first_cell, sector), last = by_sector(layer->last_cell, sector);
        Real from = mad(stretch.from_cm - start_cm - layer->slack_cm, density, first + 1.0f);
        Real to = mad(stretch.to_cm - start_cm + layer->slack_cm, density, first + 1.0f);
        stretch.cell = whole(clamp(from, first, last + 1.0f));
        stretch.last = whole(clamp(to, first, last + 1.0f)) - 1;
    }
    stretch.last = pick_int(wanted, stretch.last, -1);
    return stretch;
}

/* The tubes that can be within `road_cm` of the track. */
INLINE Stretch stretch_at(const Bunch *bunch, const Layer *layer, const Track *track,
                          const Crossing *crossing, Real road_cm, Mask wanted)
{
    Real u_cm =
        mad(-by_sector(layer->du_dz, crossing->sector), z_at(track, crossing->path_cm), crossing->u_cm);
    Real half_width_cm = road_cm / crossing->cos_incidence;
    return stretch_between(bunch, layer, crossing->sector, u_cm - half_width_cm, u_cm + half_width_cm,
                           wanted & crossing->crosses);
}

/* A wire, with its position at z = 0. */
typedef struct {
    Mask exists;
    Int tube;
    Real x_cm, y_cm, place_cm;
} Straw;

INLINE bool next_straw(const Detector *detector, Stretch *stretch, Straw *straw)
{
    Mask remains = stretch->cell <= stretch->last;
    if (!any_lane(remains))
        return false;
    Int cell = pick_int(remains, stretch->cell, 0);
    stretch->cell += 1;
    straw->x_cm = GATHER(detector->cells, cell, x_cm);
    straw->y_cm = GATHER(detector->cells, cell, y_cm);
    straw->place_cm = GATHER(detector->cells, cell, place_cm);
    straw->tube = GATHER_INT(detector->cells, cell, tube);
    straw->exists = remains & (straw->place_cm >= stretch->from_cm) & (straw->place_cm <= stretch->to_cm) &
                    (straw->tube != detector->tube_count);
    return true;
}

INLINE bool is_skewed(const Detector *detector, int32_t layer)
{
    return layer >= detector->skewed_begin && layer < detector->skewed_end;
}

#endif
