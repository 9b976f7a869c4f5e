/* When all of a chunk's bunches are done: puts its tracks in the order of their seed hits, each with the hits
 * of all its pieces. */
#ifndef SELECT_ORDERING_H
#define SELECT_ORDERING_H

#include "finder/stages/select/pieces.h"
#include "finder/stages/select/units.h"

INLINE Joint joint_of(const Bunch *bunch, int32_t index)
{
    return bunch->physics.has_outlines ? bunch->output.joints[index] : lone_joint(index);
}

/* Those of a track's hits that have an order: the other pieces follow them, whichever way it flew. */
INLINE int32_t arc_hits_of(const Bunch *bunch, int32_t index)
{
    return bunch->output.found[index].hit_count + joint_of(bunch, index).arc_hits;
}

INLINE bool is_curler(const Bunch *bunch, int32_t index)
{
    const FollowCuts *cuts = &bunch->physics.follow;
    const FoundTrack *found = &bunch->output.found[index];
    return found->kind == TF_TRACK_CURLER ||
           (joint_of(bunch, index).later_hits >= cuts->first_arc_hits && may_be_arc(cuts, found));
}

/* The tracks and hits that come before a track that is reported. One that was split off another has the same
 * seed, and a greater index. */
INLINE uint64_t count_before(const Bunch *bunch, int32_t index)
{
    const ChunkOutput *output = &bunch->output;
    const FoundTrack *found = &output->found[index];
    uint64_t before = output->sums_before[bucket_of(found)];
    for (int32_t other = output->bucket_heads[bucket_of(found)] - 1; other >= 0;
         other = output->found[other].next - 1) {
        Joint joint = joint_of(bunch, other);
        if (output->found[other].order < found->order + (other < index) && joint.first == other)
            before += (uint64_t)1 << 32 | (uint64_t)(output->found[other].hit_count + joint.later_hits);
    }
    return before;
}

/* Later arcs follow the first in the order of their radii, and then come the other pieces. */
INLINE float place_of_piece(const ChunkOutput *output, int32_t piece)
{
    return output->joints[piece].is_arc ? magnitude(output->found[piece].helix.curvature_per_cm) : 1e3f;
}

INLINE bool comes_before(const ChunkOutput *output, int32_t one, int32_t other)
{
    float place = place_of_piece(output, one), other_place = place_of_piece(output, other);
    return place < other_place ||
           (place == other_place && output->found[one].order < output->found[other].order);
}

/* The hits of a track that come before those of one of its later pieces, in the search's order. */
INLINE int32_t hits_before_piece(const ChunkOutput *output, int32_t first, int32_t own)
{
    int32_t before = output->found[first].hit_count;
    for (int32_t piece = output->joints[first].later_pieces - 1; piece >= 0;
         piece = output->joints[piece].next - 1)
        if (comes_before(output, piece, own))
            before += output->found[piece].hit_count;
    return before;
}

INLINE void write_row(const Bunch *bunch, int32_t index, int32_t row, int64_t first_hit)
{
    const Physics *physics = &bunch->physics;
    const ChunkOutput *output = &bunch->output;
    const FoundTrack found = output->found[index];
    TfTrack track = describe_track(physics, bunch->chunk.header->origin_ns, &found, first_hit);
    track.event_id = physics->classic ? 0 : found.seed_ticks; /* for finder/events/event_builder.c */
    track.n_hits += joint_of(bunch, index).later_hits;
    track.kind = !found.fate.is_fitted && is_curler(bunch, index) ? (uint8_t)TF_TRACK_CURLER : track.kind;
    output->tracks[row] = track;
    if (physics->particles && !found.fate.is_fitted)
        output->particles[row] = unmeasured_particle();
    if (!physics->track_details)
        return;
    const int32_t start_hit = output->found_hits[found.first_hit + found.fate.start_hit];
    output->starts[row] = start_at(&bunch->detector, &track, bunch->chunk.ordered[start_hit].place);
    describe_details(physics, found, &output->found_details[index], &output->details[row]);
}

INLINE void place_track(const Bunch *bunch, Step step, int32_t index)
{
    (void)step;
    const ChunkOutput *output = &bunch->output;
    FoundTrack *found = &output->found[index];
    const Joint joint = joint_of(bunch, index);
    if (joint.first < 0) {
        found->fate.first_hit = -1;
        return;
    }
    const uint64_t before = count_before(bunch, joint.first);
    int32_t along = 0;
    if (joint.first == index) {
        write_row(bunch, index, (int32_t)(before >> 32), (uint32_t)before);
        found->fate.row = (int32_t)(before >> 32);
    } else {
        along = hits_before_piece(output, joint.first, index);
        found->fate.is_turned = joint.is_arc && output->found[joint.first].fate.is_turned;
    }
    found->fate.first_hit = (int32_t)(uint32_t)before +
                            (found->fate.is_turned ? arc_hits_of(bunch, joint.first) - 1 - along : along);
}

INLINE void place_hits(const Bunch *bunch, Step step, int32_t item, Portion portion)
{
    (void)step;
    const ChunkOutput *output = &bunch->output;
    const int32_t index = track_in_order(bunch, item);
    const FoundTrack *found = &output->found[index];
    const int32_t from = found->first_hit, to = found->fate.first_hit, count = to < 0 ? 0 : found->hit_count,
                  sense = found->fate.is_turned ? -1 : 1;
    if (found->fate.is_fitted)
        copy_portion(&output->particles[found->fate.row], &output->found_particles[index], sizeof(TfParticle),
                     portion);
    NO_UNROLL
    for (int32_t first = portion.first; bunch->physics.hit_lists && first < count;
         first += LOADS_AT_ONCE * portion.stride) {
        int32_t rows[LOADS_AT_ONCE];
        UNROLL
        for (int32_t i = 0; i < LOADS_AT_ONCE; i++)
            rows[i] =
                bunch->chunk
                    .raw_index[output->found_hits[from + earlier(first + i * portion.stride, count - 1)]];
        UNROLL
        for (int32_t i = 0; i < LOADS_AT_ONCE; i++)
            if (first + i * portion.stride < count)
                output->hit_ids[to + sense * (first + i * portion.stride)] =
                    bunch->chunk.header->first_id + rows[i];
    }
    NO_UNROLL
    for (int32_t i = portion.first; bunch->physics.hit_details && i < count; i += portion.stride) {
        TfHitDetail hit = output->found_hit_details[from + i];
        hit.tube_id = TUBE_OF(bunch->chunk.ordered[output->found_hits[from + i]].place);
        hit.side *= sense;
        output->hit_details[to + sense * i] = hit;
    }
}

#endif
