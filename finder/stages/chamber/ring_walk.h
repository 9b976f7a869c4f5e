/* A chamber whose layers are rings, as a walk in any direction sees it. A corridor is looked up by the radii
 * and azimuths that it spans.
 *
 *         o o(o o o)o o          only the cells in brackets are looked at
 *      o o o (o o o) o o o
 *     o o     \   /     o o
 *
 * A stereo layer turns about the beam as z rises, and flares. A layer that is not evenly round only has more
 * slack, so that any shape can be walked. */
#ifndef CHAMBER_RING_WALK_H
#define CHAMBER_RING_WALK_H

#include "finder/stages/chamber/terms.h"

/* A layer has a second row where a corridor reaches over the start of its numbers. */
enum { MAX_ROWS = 2 * MAX_RING_LAYERS };

/* atan(x) in turns, good to 0.001 for x up to 1. */
INLINE float rough_turns(float x)
{
    return x * rough_inverse_root(mad(0.64f * x, x, 1.0f)) * (1 / 6.2831853f);
}

/* From 0 to 1, good to 0.00002. */
INLINE float azimuth_turns(float x, float y)
{
    float low = lesser(magnitude(x), magnitude(y)), high = greater(magnitude(x), magnitude(y));
    float ratio = low / (high + 1e-9f), ratio2 = square(ratio);
    float turns =
        ratio * mad(mad(mad(-0.0062049f, ratio2, 0.0232788f), ratio2, -0.0511166f), ratio2, 0.1590298f);
    turns = magnitude(y) > magnitude(x) ? 0.25f - turns : turns;
    turns = x < 0.0f ? 0.5f - turns : turns;
    return y < 0.0f ? 1.0f - turns : turns;
}

/* How far a layer has turned at z, from where it is narrowest. */
INLINE float twist_turns(const RingGuide *ring, float z_cm)
{
    return rough_turns(ring->twist_per_cm * (z_cm - ring->waist_z_cm));
}

INLINE float ring_radius_cm(const RingGuide *ring, float z_cm)
{
    float secant2 =
        1.0f + square(ring->twist_per_cm * (clamp(z_cm, ring->z_min_cm, ring->z_max_cm) - ring->waist_z_cm));
    return ring->waist_cm * secant2 * inverse_root(secant2);
}

INLINE Depth depth_at(const Detector *detector, float radius_cm)
{
    return detector->depths[whole(clamp(radius_cm * detector->depth_bins_per_cm, 0.0f, DEPTH_BINS - 1.0f))];
}

INLINE float rim_cm(const Detector *detector, Region region)
{
    return region == IN_CENTRE ? detector->inner_radius_cm - 1.5f * TRACKER_RIM_CM * detector->coarseness
                               : detector->outer_radius_cm + 1.5f * TRACKER_RIM_CM * detector->coarseness;
}

INLINE bool is_long_step(const Detector *detector, const Pose *pose, float length_cm)
{
    (void)detector, (void)pose, (void)length_cm;
    return false;
}

INLINE Ground ground_at(const Bunch *bunch, const Pose *pose, float z_sigma_cm)
{
    const Detector *detector = &bunch->detector;
    float radius2 = radius2_cm2(pose) + 1e-6f, radius_cm = radius2 * inverse_root(radius2);
    /* The layers around a flaring one flare too. */
    const RingGuide *near = &detector->rings[depth_at(detector, radius_cm).nearest];
    RingGuide ring =
        detector->rings[depth_at(detector, radius_cm + near->waist_cm - ring_radius_cm(near, pose->z_cm))
                            .nearest];
    Ground ground = {IN_TUBES, 0.0f, greater(ring.z_min_cm - pose->z_cm, pose->z_cm - ring.z_max_cm)};
    float rim = TRACKER_RIM_CM * detector->coarseness;
    if (radius_cm < detector->inner_radius_cm - rim)
        ground.region = IN_CENTRE;
    else if (radius_cm > detector->outer_radius_cm + rim)
        ground.region = OUTSIDE;
    else if ((magnitude(radius_cm - ring_radius_cm(&ring, pose->z_cm)) < ring.live_depth_cm) &
             (-ground.beyond_cm > lesser(z_sigma_cm, bunch->physics.cuts.tube_end_slack_cm) + LIVE_END_CM))
        ground.liveliness = ring.liveliness;
    return ground;
}

/* What a corridor needs to know to place any wire. */
typedef struct {
    float cos_phi, sin_phi;
    float low_z_cm, high_z_cm; /* from Detector.middle_z_cm */
} Leanings;

/* The sector of an annulus around a corridor. */
typedef struct {
    Leanings leanings;
    float least_cm, most_cm, from_turns, to_turns;
    int32_t first_layer, layer_count;
} Frontage;

INLINE Frontage frontage_of(const Detector *detector, const Corridor *corridor)
{
    const Pose *pose = &corridor->from, *to = &corridor->to;
    float x_cm = mad(-LOOK_BACK_CM, pose->cos_phi, pose->x_cm),
          y_cm = mad(-LOOK_BACK_CM, pose->sin_phi, pose->y_cm);
    float dx_cm = to->x_cm - x_cm, dy_cm = to->y_cm - y_cm;
    float chord2_cm2 = mad(dx_cm, dx_cm, mad(dy_cm, dy_cm, 1e-6f));
    float half_width_cm = mad(0.15f * magnitude(pose->curvature_per_cm), chord2_cm2, corridor->half_width_cm);
    float per_chord_cm = inverse_root(chord2_cm2);
    float share = clamp(-mad(x_cm, dx_cm, y_cm * dy_cm) * square(per_chord_cm), 0.0f, 1.0f);
    float least_cm2 = square(mad(share, dx_cm, x_cm)) + square(mad(share, dy_cm, y_cm)) + 1e-6f;
    float most_cm2 = greater(mad(x_cm, x_cm, y_cm * y_cm), radius2_cm2(to)) + 1e-6f;
    float nearest_cm = least_cm2 * inverse_root(least_cm2);
    /* Its width adds to its radii only as far as the chord passes beside the beam, or its ends are turned. */
    float aside_cm = magnitude(mad(x_cm, dy_cm, -y_cm * dx_cm)) * per_chord_cm,
          inward_cm = lesser(aside_cm, half_width_cm);
    least_cm2 = greater(mad(inward_cm, inward_cm - 2.0f * aside_cm, least_cm2), 1e-6f);
    most_cm2 = mad(half_width_cm, mad(2.0f, aside_cm, half_width_cm), most_cm2);
    float turned_cm = half_width_cm * magnitude(pose->curvature_per_cm) * corridor->length_cm;
    float least_cm = mad(least_cm2, inverse_root(least_cm2), -turned_cm);
    float start_turns = azimuth_turns(x_cm, y_cm), turns = azimuth_turns(to->x_cm, to->y_cm) - start_turns;
    turns += turns > 0.5f ? -1.0f : turns < -0.5f ? 1.0f : 0.0f;
    float spread_turns =
        lesser(0.17f * half_width_cm * reciprocal(greater(nearest_cm - 0.5f * half_width_cm, 1e-3f)), 0.5f);
    float low_z_cm = lesser(pose->z_cm, to->z_cm) - corridor->z_doubt_cm,
          high_z_cm = greater(pose->z_cm, to->z_cm) + corridor->z_doubt_cm;
    float reach_cm = detector->half_length_cm;
    Frontage frontage = {{pose->cos_phi, pose->sin_phi,
                          clamp(low_z_cm - detector->middle_z_cm, -reach_cm, reach_cm),
                          clamp(high_z_cm - detector->middle_z_cm, -reach_cm, reach_cm)},
                         least_cm,
                         mad(most_cm2, inverse_root(most_cm2), turned_cm),
                         start_turns + lesser(turns, 0.0f) - spread_turns,
                         start_turns + greater(turns, 0.0f) + spread_turns,
                         depth_at(detector, least_cm).inside,
                         0};
    frontage.layer_count = later(depth_at(detector, frontage.most_cm).begun - frontage.first_layer, 0);
    return frontage;
}

/* Here u is z, counted from Detector.middle_z_cm. */
INLINE Leaning leaning_of(const Leanings *leanings, Lean own)
{
    float left_per_z = mad(own.dy_dz, leanings->cos_phi, -own.dx_dz * leanings->sin_phi);
    float least_lean2 = mad(0.008f, mad(own.dx_dz, own.dx_dz, square(own.dy_dz)), 1e-12f);
    Leaning leaning = {mad(own.dx_dz, leanings->cos_phi, own.dy_dz * leanings->sin_phi), left_per_z,
                       left_per_z * reciprocal(mad(left_per_z, left_per_z, least_lean2)), leanings->low_z_cm,
                       leanings->high_z_cm};
    return leaning;
}

INLINE Stretch rows_of(const Detector *detector, const Frontage *frontage)
{
    bool may_wrap =
        (frontage->from_turns < detector->seam_turns) | (frontage->to_turns > 1.0f - detector->seam_turns);
    Stretch rows = {0, frontage->layer_count << may_wrap};
    return rows;
}

/* The row's cells that are in the sector at some z of the corridor. Its tag is its layer. */
INLINE RowStretch stretch_in(const Detector *detector, const Frontage *frontage, int32_t row, bool wanted)
{
    bool is_second = row >= frontage->layer_count;
    int32_t layer = wanted ? frontage->first_layer + row - (is_second ? frontage->layer_count : 0) : 0;
    RingGuide ring = detector->rings[layer];
    float low_z_cm = clamp(frontage->leanings.low_z_cm + detector->middle_z_cm, ring.z_min_cm, ring.z_max_cm),
          high_z_cm =
              clamp(frontage->leanings.high_z_cm + detector->middle_z_cm, ring.z_min_cm, ring.z_max_cm);
    float low = twist_turns(&ring, low_z_cm), high = twist_turns(&ring, high_z_cm);
    /* Whole rounds are added, so that whole() rounds down. */
    float count = (float)ring.count, from = mad(frontage->from_turns - greater(low, high) + 3.0f, count,
                                                ring.tube_at_0 - ring.slack_tubes);
    float to = mad(frontage->to_turns - lesser(low, high) + 3.0f, count, ring.tube_at_0 + ring.slack_tubes);
    int32_t begin = whole(from) + 1, length = earlier(whole(to) + 1 - begin, ring.count);
    begin -= ring.count * whole(((float)begin + 0.5f) * ring.per_count);
    int32_t end = earlier(begin + length, ring.count);
    RowStretch own = {{ring.first_tube + (is_second ? 0 : begin),
                       ring.first_tube + (is_second ? begin + length - end : end)},
                      layer};
    return own;
}

INLINE int32_t tagged_place(int32_t tag, int32_t tube)
{
    return HIT_PLACE(0, tag, tube);
}

/* By how much the cells of a row reach less far than the chamber's largest. */
INLINE float lesser_reach_cm(const Bunch *bunch, int32_t tag)
{
    return bunch->physics.drift.wall_cm - bunch->detector.drifts[tag].wall_cm;
}

#endif
