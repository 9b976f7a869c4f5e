/* Sums up a fitted track for the tracks around it. */
#ifndef PARTICLES_SKETCH_H
#define PARTICLES_SKETCH_H

#include "finder/stages/particles/records.h"
#include "finder/stages/select/ordering.h"

enum { LONG_TRACK_HITS = 16 }; /* a track that points at the target with so many began there */

/* In the order of the hit list. */
INLINE int32_t last_arc_of(const ChunkOutput *output, int32_t index)
{
    int32_t last = index;
    NO_UNROLL
    for (int32_t arc = output->joints[index].later_pieces - 1; arc >= 0; arc = output->joints[arc].next - 1)
        if (output->joints[arc].is_arc && (last == index || comes_before(output, last, arc)))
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

/* That of the search, in the time of the first arc. */
INLINE Pose end_of_last_arc(const ChunkOutput *output, int32_t index)
{
    const int32_t arc = last_arc_of(output, index);
    Pose end = output->outlines[output->joints[arc].rank].last;
    end.time_ns += seeds_apart_ns(&output->found[arc], &output->found[index]);
    return end;
}

INLINE bool is_under_inquiry(const Sketch *sketch)
{
    return sketch->hits && !sketch->is_plain;
}

/* Where the fit has not reached the last arc, the sketch keeps the search's end of that. */
INLINE void draw_sketch(const Physics *physics, const Finding *finding, const Explanation *way,
                        Sketch *sketch)
{
    const Premise *premise = &way->premise;
    const bool has_more_arcs = physics->follows && premise->hit_count < finding->arc_hits;
    sketch->seed_ticks = finding->seed_ticks;
    sketch->hits = finding->all_hits;
    sketch->t0_ns = start_ns_of(physics, way);
    sketch->t0_ns2 = clamp(way->start.covariance[cell(T0, T0)], 0.0f, 1e4f);
    sketch->log_kev_per_cm = way->dedx.log_kev_per_cm;
    sketch->species = premise->species;
    sketch->is_from_target = premise->is_from_target;
    sketch->has_slope = premise->has_slope;
    sketch->has_more_arcs = has_more_arcs;
    sketch->ends[FIRST_END] = reversed(premise->first);
    if (!has_more_arcs)
        sketch->ends[LAST_END] = way->last;
}

#endif
