/* The same chamber, as a walk in any direction sees it.
 *
 *       n ^   o o o o(o o)o        only the tubes in brackets are looked at
 *         |  o o o(o o)o o
 *         |   o(o o)o o o o
 *         +----------------> u
 */
#ifndef CHAMBER_HEXAGON_WALK_H
#define CHAMBER_HEXAGON_WALK_H

#include "finder/stages/chamber/hexagon.h"

enum { MAX_ROWS = MAX_LAYERS };

/* A point in the frame of a sector. */
typedef struct {
    float n_cm, u_cm;
} SectorPoint;

/* A sector's, along which n runs. */
typedef struct {
    float x, y;
} Normal;

INLINE Normal normal_of(const Detector *detector, int32_t sector)
{
    Normal normal = {detector->layers->normal_x[sector], detector->layers->normal_y[sector]};
    return normal;
}

INLINE SectorPoint spot_in(Normal normal, const Pose *pose)
{
    SectorPoint spot = {mad(pose->x_cm, normal.x, pose->y_cm * normal.y),
                        mad(pose->y_cm, normal.x, -pose->x_cm * normal.y)};
    return spot;
}

/* How many layers lie inside n, to a fraction of a millimetre. */
INLINE int32_t layers_inside(const Detector *detector, float n_cm)
{
    return detector->layers_inside[whole(clamp(n_cm * detector->depth_bins_per_cm, 0.0f, DEPTH_BINS - 1.0f))];
}

INLINE const RowGuide *guide_to(const Detector *detector, int32_t sector, int32_t layer)
{
    return &detector->guides[sector * MAX_LAYERS + layer];
}

INLINE int32_t sector_at(const Detector *detector, const Pose *pose)
{
    return sector_of(detector, pose->x_cm, pose->y_cm);
}

/* The radius of a circle that lies wholly in a region without tubes, and close to them. */
INLINE float rim_cm(const Detector *detector, Region region)
{
    return region == IN_CENTRE ? detector->layers->n_cm - 1.5f * TRACKER_RIM_CM
                               : detector->outer_radius_cm + 1.5f * TRACKER_RIM_CM;
}

/* A corridor is searched in one sector only, so a step must not reach far into another. */
INLINE bool is_long_step(const Detector *detector, const Pose *pose, float length_cm)
{
    return sector_at(detector, pose) != sector_of(detector, mad(length_cm, pose->cos_phi, pose->x_cm),
                                                  mad(length_cm, pose->sin_phi, pose->y_cm));
}

INLINE Ground ground_at(const Bunch *bunch, const Pose *pose, float z_sigma_cm)
{
    const Detector *detector = &bunch->detector;
    int32_t sector = sector_at(detector, pose);
    SectorPoint spot = spot_in(normal_of(detector, sector), pose);
    int32_t layer = earlier(layers_inside(detector, spot.n_cm - ROW_DEPTH_CM), detector->layer_count - 1);
    RowGuide row = *guide_to(detector, sector, layer);
    Ground ground = {IN_TUBES, 0.0f, greater(row.z_min_cm - pose->z_cm, pose->z_cm - row.z_max_cm)};
    if (!layer && spot.n_cm < row.n_cm - TRACKER_RIM_CM)
        ground.region = IN_CENTRE;
    else if (radius2_cm2(pose) > square(detector->outer_radius_cm + TRACKER_RIM_CM))
        ground.region = OUTSIDE;
    else if ((magnitude(spot.n_cm - row.n_cm) < LIVE_DEPTH_CM) & (spot.u_cm > row.full_from_cm) &
             (spot.u_cm < row.full_to_cm) &
             (-ground.beyond_cm > lesser(z_sigma_cm, bunch->physics.cuts.tube_end_slack_cm) + LIVE_END_CM))
        ground.liveliness = row.du_dz == 0 ? 1.0f : bunch->physics.follow.skewed_liveliness;
    return ground;
}

/* What a corridor needs to know to place the skewed wires of any row. */
typedef struct {
    Normal normal;
    float ahead_per_u, left_per_u, u_per_left;
    float low_z_cm, high_z_cm;
} Leanings;

/* The rectangle around a corridor. A layer at dn from its centre meets the band between its ends, and that
 * between its sides, each at du = slope * dn, give or take a reach. */
typedef struct {
    int32_t sector;
    SectorPoint centre;
    Leanings leanings;
    float n_reach_cm, ends_slope, ends_reach_cm, sides_slope, sides_reach_cm;
} Frontage;

INLINE Frontage frontage_of(const Detector *detector, const Corridor *corridor)
{
    int32_t sector =
        sector_of(detector, corridor->from.x_cm + corridor->to.x_cm, corridor->from.y_cm + corridor->to.y_cm);
    Normal normal = normal_of(detector, sector);
    const float slack_cm = 0.1f; /* for uneven rows, and their corners */
    SectorPoint from = spot_in(normal, &corridor->from), to = spot_in(normal, &corridor->to);
    float n = to.n_cm - from.n_cm, u = to.u_cm - from.u_cm, scale = rough_inverse_root(mad(n, n, u * u));
    n *= scale;
    u *= scale;
    float bend = magnitude(corridor->from.curvature_per_cm), span_cm = corridor->length_cm + LOOK_BACK_CM;
    float half_width_cm = mad(0.125f * bend, square(span_cm), corridor->half_width_cm + slack_cm);
    float half_length_cm = mad(0.5f * span_cm, mad(bend, corridor->half_width_cm, 1.0f), slack_cm);
    float per_n = rough_inverse_root(mad(n, n, 1e-6f)), per_u = rough_inverse_root(mad(u, u, 1e-6f));
    float ahead_cm = 0.5f * (corridor->length_cm - LOOK_BACK_CM);
    const Pose *pose = &corridor->from;
    float left_per_u = mad(normal.x, pose->cos_phi, normal.y * pose->sin_phi);
    Leanings leanings = {normal,
                         mad(normal.x, pose->sin_phi, -normal.y * pose->cos_phi),
                         left_per_u,
                         left_per_u * reciprocal(mad(left_per_u, left_per_u, 0.008f)),
                         lesser(pose->z_cm, corridor->to.z_cm) - corridor->z_doubt_cm,
                         greater(pose->z_cm, corridor->to.z_cm) + corridor->z_doubt_cm};
    Frontage frontage = {sector,
                         {mad(n, ahead_cm, from.n_cm), mad(u, ahead_cm, from.u_cm)},
                         leanings,
                         mad(half_length_cm, magnitude(n), half_width_cm * magnitude(u)),
                         -n * u * square(per_u),
                         half_length_cm * per_u,
                         n * u * square(per_n),
                         half_width_cm * per_n};
    return frontage;
}

INLINE Leaning leaning_of(const Leanings *leanings, Lean own)
{
    float du_dz = mad(own.dy_dz, leanings->normal.x, -own.dx_dz * leanings->normal.y);
    float low_cm = du_dz * leanings->low_z_cm, high_cm = du_dz * leanings->high_z_cm;
    Leaning leaning = {leanings->ahead_per_u, leanings->left_per_u, leanings->u_per_left,
                       lesser(low_cm, high_cm), greater(low_cm, high_cm)};
    return leaning;
}

/* The row's tubes that are in the rectangle at some z of the corridor. Its tag is its lean. */
INLINE RowStretch stretch_in(const Detector *detector, const Frontage *frontage, int32_t layer, bool wanted)
{
    const RowGuide guide = *guide_to(detector, frontage->sector, wanted ? layer : 0), *row = &guide;
    float dn_cm = row->n_cm - frontage->centre.n_cm;
    float from_cm = greater(mad(frontage->ends_slope, dn_cm, -frontage->ends_reach_cm),
                            mad(frontage->sides_slope, dn_cm, -frontage->sides_reach_cm));
    float to_cm = lesser(mad(frontage->ends_slope, dn_cm, frontage->ends_reach_cm),
                         mad(frontage->sides_slope, dn_cm, frontage->sides_reach_cm));
    float low_cm = row->du_dz * clamp(frontage->leanings.low_z_cm, row->z_min_cm, row->z_max_cm);
    float high_cm = row->du_dz * clamp(frontage->leanings.high_z_cm, row->z_min_cm, row->z_max_cm);
    float centre = mad(frontage->centre.u_cm, row->tubes_per_cm, row->tube_at_0);
    Stretch stretch = {whole(clamp(mad(from_cm - greater(low_cm, high_cm), row->tubes_per_cm, centre),
                                   row->first_tube, row->end_tube)),
                       whole(clamp(mad(to_cm - lesser(low_cm, high_cm), row->tubes_per_cm, centre),
                                   row->first_tube, row->end_tube))};
    RowStretch own = {stretch, row->lean};
    return own;
}

INLINE int32_t tagged_place(int32_t tag, int32_t tube)
{
    return HIT_PLACE(tag, 0, tube);
}

INLINE float lesser_reach_cm(const Bunch *bunch, int32_t tag)
{
    (void)bunch, (void)tag;
    return 0.0f;
}

/* The layers that reach into the rectangle. */
INLINE Stretch rows_of(const Detector *detector, const Frontage *frontage)
{
    Stretch layers = {layers_inside(detector, frontage->centre.n_cm - frontage->n_reach_cm),
                      layers_inside(detector, frontage->centre.n_cm + frontage->n_reach_cm)};
    return layers;
}

#endif
