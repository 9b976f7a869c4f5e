/* Sums up a fitted track for the tracks around it. */
#ifndef PARTICLES_SKETCH_H
#define PARTICLES_SKETCH_H

#include "finder/stages/particles/records.h"
#include "finder/stages/select/ordering.h"

enum { LONG_TRACK_HITS = 16 }; /* a track that points at the target with so many began there */

INLINE int32_t reported_track_count(const Bunch *bunch)
{
    return bunch->output.tally->needed[LIST_TRACKS] - bunch->output.tally->unreported_tracks;
}

/* Those of a track's hits that have an order: the other pieces follow them, whichever way it flew. */
INLINE int32_t arc_hits_of(const Bunch *bunch, int32_t index)
{
    return bunch->output.found[index].hit_count + joint_of(bunch, index).arc_hits;
}

/* In the order of the hit list. */
INLINE int32_t last_arc_of(const Bunch *bunch, int32_t index)
{
    const ChunkOutput *output = &bunch->output;
    const FoundTrack *first = &output->found[index];
    const FollowCuts *cuts = &bunch->physics.follow;
    int32_t last = index;
    NO_UNROLL
    for (int32_t arc = joint_of(bunch, index).later_pieces - 1; arc >= 0; arc = output->joints[arc].next - 1)
        if (is_later_arc(cuts, first, &output->found[arc]) &&
            (last == index || comes_before(cuts, first, &output->found[last], &output->found[arc])))
            last = arc;
    return last;
}

/* The longest of a track's other pieces that has a helix, or -1. */
INLINE int32_t next_piece_of(const Bunch *bunch, int32_t index)
{
    const ChunkOutput *output = &bunch->output;
    int32_t longest = -1;
    NO_UNROLL
    for (int32_t at = joint_of(bunch, index).later_pieces - 1; at >= 0; at = output->joints[at].next - 1) {
        const FoundTrack *piece = &output->found[at], *other = &output->found[later(longest, 0)];
        if (has_helix(piece) && (longest < 0 || piece->hit_count > other->hit_count ||
                                 (piece->hit_count == other->hit_count && piece->order < other->order)))
            longest = at;
    }
    return longest;
}

/* When light would have left the target to be there with the particle. */
INLINE float latest_start_ns(const Physics *physics, const Pose *pose)
{
    float way_cm = quick_root(radius2_cm2(pose) + square(pose->z_cm - physics->target.z_cm));
    return physics->t0_known ? pose->time_ns : mad(way_cm, -1 / LIGHT_CM_PER_NS, pose->time_ns);
}

INLINE float start_ns_of(const Physics *physics, const Explanation *way)
{
    return way->premise.is_from_target ? way->start.pose.time_ns
                                       : latest_start_ns(physics, &way->premise.first);
}

/* Until there is a fit it has no hits, and only the end of its last arc. */
INLINE Sketch first_sketch_of(const Bunch *bunch, int32_t index)
{
    const ChunkOutput *output = &bunch->output;
    Sketch sketch = {0};
    sketch.seed_ticks = output->found[index].seed_ticks;
    if (!bunch->physics.follows)
        return sketch;
    const int32_t arc = joint_of(bunch, index).arc_hits ? last_arc_of(bunch, index) : index;
    sketch.ends[LAST_END] = output->outlines[output->joints[arc].rank].last;
    sketch.ends[LAST_END].time_ns += seeds_apart_ns(&output->found[arc], &output->found[index]);
    return sketch;
}

INLINE Sketch sketch_of(const Bunch *bunch, int32_t rank, const Explanation *way)
{
    const ChunkOutput *output = &bunch->output;
    const int32_t index = output->reported[rank];
    const Premise *premise = &way->premise;
    const FoundTrack *found = &output->found[index];
    const Joint joint = joint_of(bunch, index);
    Sketch sketch = {found->seed_ticks,
                     found->hit_count + joint.later_hits,
                     start_ns_of(&bunch->physics, way),
                     clamp(way->start.covariance[cell(T0, T0)], 0.0f, 1e4f),
                     way->dedx.log_kev_per_cm,
                     premise->species,
                     premise->is_from_target,
                     premise->has_slope,
                     bunch->physics.follows && premise->hit_count < found->hit_count + joint.arc_hits,
                     false,
                     false,
                     {reversed(premise->first), way->last}};
    if (sketch.has_more_arcs) /* then so had any earlier fit, which has kept the first sketch's */
        sketch.ends[LAST_END] = output->sketches[rank].ends[LAST_END];
    return sketch;
}

#endif
