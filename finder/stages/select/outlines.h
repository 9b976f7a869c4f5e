/* A finished track in a few numbers, by which it is held against those around it. */
#ifndef SELECT_OUTLINES_H
#define SELECT_OUTLINES_H

#include "finder/stages/fit/places.h"
#include "finder/stages/hits/wires.h"
#include "finder/stages/select/buckets.h"

#define AGE_NS_PER_SHRINKING 5.0f /* of a circle, by a factor of e */

INLINE bool has_helix(const FoundTrack *found)
{
    return found->ndf >= 0;
}

INLINE bool was_followed(const Physics *physics, const FoundTrack *found)
{
    return physics->passes[found->order % MAX_PASSES].kind == PASS_FOLLOWING;
}

INLINE Pose perigee_of(const Helix *helix)
{
    Pose pose = {-helix->d0_cm * helix->sin_phi,
                 helix->d0_cm * helix->cos_phi,
                 helix->z0_cm,
                 helix->cos_phi,
                 helix->sin_phi,
                 helix->curvature_per_cm,
                 helix->tan_lambda,
                 helix->t0_ns};
    return pose;
}

INLINE float wires_apart_cm2(Wire one, Wire other)
{
    return mad(one.x_cm - other.x_cm, one.x_cm - other.x_cm, square(one.y_cm - other.y_cm));
}

/* A skewed wire is taken at a rough z: the helix's on its way out, or else the middle of the tubes. */
INLINE Wire rough_place(const Detector *detector, const FoundTrack *found, int32_t place)
{
    Straw straw = straw_at(detector, place);
    Tilt tilt = tilt_of(detector, &straw);
    const Layer *layer = &detector->layers[LAYER_OF(place)];
    float z_cm = found->has_z && found->kind != TF_TRACK_CURLER
                     ? clamp(mad(found->helix.tan_lambda, layer->n_cm, found->helix.z0_cm), layer->z_min_cm,
                             layer->z_max_cm)
                     : 0.5f * (layer->z_min_cm + layer->z_max_cm);
    Wire wire = {mad(tilt.dx_dz, z_cm, straw.x_cm), mad(tilt.dy_dz, z_cm, straw.y_cm)};
    return wire;
}

/* Of a track that no sweep has followed. A stub has only a place and a time. */
INLINE Pose pose_beside(const Physics *physics, const FoundTrack *found, Wire wire)
{
    Pose pose = perigee_of(&found->helix);
    if (!has_helix(found)) {
        pose.x_cm = wire.x_cm, pose.y_cm = wire.y_cm;
        return pose;
    }
    return coasted(physics, pose, physics->mass_gev, magnitude(path_towards(&pose, wire.x_cm, wire.y_cm)));
}

/* Its hits are sampled evenly along their list.  */
INLINE void outline_track(const Bunch *bunch, Step step, int32_t index)
{
    (void)step;
    const FoundTrack *found = &bunch->output.found[index];
    const int32_t *listed = bunch->output.found_hits + found->first_hit;
    Hit hits[OUTLINE_POINTS];
    UNROLL
    for (int32_t i = 0; i < OUTLINE_POINTS; i++)
        hits[i] = bunch->chunk.ordered[listed[(i * (found->hit_count - 1) + (OUTLINE_POINTS - 1) / 2) /
                                              (OUTLINE_POINTS - 1)]];
    const Helix *helix = &found->helix;
    Outline outline;
    Glance glance = {found->seed_ticks,
                     found->hit_count,
                     found->ndf,
                     helix->t0_ns,
                     found->variances[TF_T0],
                     0.0f,
                     {0.0f, 0.0f},
                     helix->cos_phi,
                     helix->sin_phi,
                     helix->curvature_per_cm,
                     helix->d0_cm,
                     0.0f,
                     0.0f,
                     index};
    outline.skewed_share = 0.0f;
    outline.first_ns = 1e4f, outline.last_ns = -1e4f;
    UNROLL
    for (int32_t i = 0; i < OUTLINE_POINTS; i++) {
        Wire wire = outline.points[i] = rough_place(&bunch->detector, found, hits[i].place);
        float time_ns = (float)(hits[i].time_ticks - found->seed_ticks) * (1.0f / TICKS_PER_NS);
        glance.centre.x_cm = mad(wire.x_cm, 1.0f / OUTLINE_POINTS, glance.centre.x_cm);
        glance.centre.y_cm = mad(wire.y_cm, 1.0f / OUTLINE_POINTS, glance.centre.y_cm);
        glance.mean_ns = mad(time_ns, 1.0f / OUTLINE_POINTS, glance.mean_ns);
        outline.first_ns = lesser(outline.first_ns, time_ns);
        outline.last_ns = greater(outline.last_ns, time_ns);
        outline.skewed_share += ROW_OF(hits[i].place) ? 1.0f / OUTLINE_POINTS : 0.0f;
    }
    UNROLL
    for (int32_t i = 0; i < OUTLINE_POINTS; i++)
        glance.reach_cm = greater(glance.reach_cm, wires_apart_cm2(outline.points[i], glance.centre));
    glance.reach_cm = quick_root(glance.reach_cm);
    if (has_helix(found) && was_followed(&bunch->physics, found)) {
        outline.first = bunch->output.found_ends[index].first;
        outline.last = bunch->output.found_ends[index].last;
    } else {
        outline.first = pose_beside(&bunch->physics, found, outline.points[0]);
        outline.last = pose_beside(&bunch->physics, found, outline.points[OUTLINE_POINTS - 1]);
    }
    glance.age_ns = mad(AGE_NS_PER_SHRINKING,
                        logarithm(magnitude(outline.first.curvature_per_cm) +
                                  magnitude(outline.last.curvature_per_cm) + 0.01f),
                        0.5f * (outline.first.time_ns + outline.last.time_ns));
    outline.glance = glance;
    int32_t rank = rank_of_track(&bunch->output, found);
    bunch->output.outlines[rank] = outline;
    bunch->output.joints[index].rank = rank;
}

/* The list of tracks goes through the chunk once for each pass. In this order their hits are fetched once. */
INLINE int32_t track_in_order(const Bunch *bunch, int32_t item)
{
    return bunch->physics.has_outlines ? bunch->output.outlines[item].glance.index : item;
}

#endif
