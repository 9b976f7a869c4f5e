/* What speaks for two tracks' being one particle, and for one track's being none. */
#ifndef SELECT_CLUES_H
#define SELECT_CLUES_H

#include "finder/stages/fit/network.h"
#include "finder/stages/select/outlines.h"

enum { PIECE_CLUES = 18, PAIR_KIN_CLUES = 12, OFFSET_CLUES = 3, HANDOVER_CLUES = 5, LONE_CLUES = 18 };
enum {
    KIN_CLUES = PAIR_KIN_CLUES + 2 * (OFFSET_CLUES + HANDOVER_CLUES + PIECE_CLUES),
    WORTH_CLUES = LONE_CLUES + PIECE_CLUES
};

WEIGHTS kin_weights[WEIGHT_COUNT(KIN_CLUES, MEDIUM_UNITS, 1)] = {
#include "finder/stages/select/kin_weights.inc"
};
WEIGHTS worth_weights[WEIGHT_COUNT(WORTH_CLUES, MEDIUM_UNITS, 1)] = {
#include "finder/stages/select/worth_weights.inc"
};

/* A track and its outline. */
typedef struct {
    const FoundTrack *found;
    const Outline *outline;
} Piece;

INLINE Piece piece_at(const ChunkOutput *output, int32_t rank)
{
    Piece piece = {&output->found[output->outlines[rank].glance.index], &output->outlines[rank]};
    return piece;
}

INLINE float wires_apart_cm(Wire one, Wire other)
{
    return quick_root(wires_apart_cm2(one, other));
}

/* From the other's seed to this one's. */
INLINE float seeds_apart_ns(const FoundTrack *own, const FoundTrack *other)
{
    return (float)(own->seed_ticks - other->seed_ticks) * (1.0f / TICKS_PER_NS);
}

INLINE void describe_piece(const Bunch *bunch, Piece piece, float *clues)
{
    const Physics *physics = &bunch->physics;
    const Pose *first = &piece.outline->first, *last = &piece.outline->last;
    const FoundTrack *found = piece.found;
    const Helix *helix = &found->helix;
    float per_hit = reciprocal((float)found->hit_count);
    clues[0] = size_clue(0.25f * (float)found->hit_count);
    clues[1] = (float)has_helix(found);
    clues[2] = (float)(found->kind == TF_TRACK_PROMPT);
    clues[3] = (float)(found->kind == TF_TRACK_CURLER);
    clues[4] = size_clue(found->score * per_hit);
    clues[5] = size_clue(found->chi2 * per_hit);
    clues[6] = size_clue(100.0f * magnitude(helix->curvature_per_cm));
    clues[7] = found->has_z ? signed_clue(helix->tan_lambda) : 0.0f;
    clues[8] = size_clue(magnitude(helix->d0_cm));
    clues[9] = piece.outline->skewed_share;
    clues[10] = size_clue(10.0f * piece.outline->glance.reach_cm * per_hit);
    clues[11] =
        signed_clue(10.0f * (piece.outline->first_ns - helix->t0_ns) * reciprocal(physics->drift.wall_ns));
    clues[12] = (float)(physics->passes[found->order % MAX_PASSES].kind == PASS_FROM_TARGET);
    float per_cm = 3.0f * reciprocal(bunch->detector.outer_radius_cm);
    clues[13] = per_cm * radius_at(first);
    clues[14] = per_cm * radius_at(last);
    clues[15] = (float)found->has_z;
    clues[16] = found->has_z ? 0.3f * per_cm * (last->z_cm - physics->target.z_cm) : 0.0f;
    clues[17] = size_clue(quick_root(found->variances[T0]));
}

/* How far a point lies inside a track's circle. */
INLINE float inside_cm(const Glance *circle, Wire wire)
{
    Track track = {
        circle->cos_phi, circle->sin_phi, circle->curvature_per_cm, circle->d0_cm, 0.0f, 0.0f, 0.0f};
    Sighting point = sight(&track, wire.x_cm, wire.y_cm);
    float power_cm = mad(-0.5f * circle->curvature_per_cm, point.chord2_cm2, point.left_cm);
    float left_cm =
        2.0f * power_cm *
        reciprocal(1.0f + quick_root(greater(mad(-2.0f * circle->curvature_per_cm, power_cm, 1.0f), 0.0f)));
    return circle->curvature_per_cm < 0.0f ? -left_cm : left_cm;
}

/* How an outline lies to a track's circle. */
INLINE void describe_offsets(const Glance *circle, const Outline *outline, float *clues)
{
    float mean_cm = 0.0f, least_cm = 1e3f, most_cm = -1e3f;
    UNROLL
    for (int32_t i = 0; i < OUTLINE_POINTS; i++) {
        float cm = circle->ndf >= 0 ? inside_cm(circle, outline->points[i]) : 0.0f;
        mean_cm = mad(cm, 1.0f / OUTLINE_POINTS, mean_cm);
        least_cm = lesser(least_cm, cm);
        most_cm = greater(most_cm, cm);
    }
    clues[0] = signed_clue(mean_cm);
    clues[1] = size_clue(greater(most_cm, -least_cm));
    clues[2] = size_clue(most_cm - least_cm);
}

/* How well a track that leaves one piece comes to the start of another. Each time counts from its own seed.
 */
INLINE void describe_handover(const Physics *physics, Pose from, const Pose *to, float seeds_apart_ns,
                              bool has_z, float *clues)
{
    float bend = magnitude(from.curvature_per_cm), path = path_towards(&from, to->x_cm, to->y_cm);
    path = clamp(path * bend < -0.7f ? mad(2 * PI_RAD, reciprocal(bend), path) : path, -300.0f, 300.0f);
    Pose there = coasted(physics, from, physics->mass_gev, path);
    float turning = from.curvature_per_cm < 0.0f ? -1.0f : 1.0f,
          rising = from.tan_lambda < 0.0f ? -1.0f : 1.0f;
    clues[0] = signed_clue(0.1f * path);
    clues[1] = signed_clue(turning * left_of_cm(&there, to->x_cm, to->y_cm));
    clues[2] = signed_clue(5.0f * turning *
                           arctangent(left_part(&there, to->cos_phi, to->sin_phi),
                                      ahead_part(&there, to->cos_phi, to->sin_phi)));
    clues[3] = signed_clue(0.5f * (seeds_apart_ns + to->time_ns - there.time_ns));
    clues[4] = has_z ? signed_clue(0.1f * rising * (to->z_cm - there.z_cm)) : 0.0f;
}

/* The search may have either piece's direction wrong, but a particle keeps turning one way. */
INLINE void describe_handovers(const Physics *physics, const Pose *first, const Pose *last,
                               const Outline *next, float seeds_apart_ns, bool has_z, float *clues)
{
    bool is_alike = last->curvature_per_cm * next->first.curvature_per_cm >= 0.0f;
    Pose one_end = is_alike ? next->first : reversed(next->last),
         other_end = is_alike ? reversed(next->last) : next->first;
    describe_handover(physics, *last, &one_end, seeds_apart_ns, has_z, clues);
    describe_handover(physics, reversed(*first), &other_end, seeds_apart_ns, has_z, clues + HANDOVER_CLUES);
}

#ifdef RECORDS_CLUES
/* By a place in ChunkOutput.found_hits. bench/train-quality knows a track by one of its hits. */
INLINE float id_of_hit(const Bunch *bunch, int32_t found_hit)
{
    return (float)(bunch->chunk.header->first_id +
                   bunch->chunk.raw_index[bunch->output.found_hits[found_hit]]);
}
#endif

/* While bench/train-quality records a network's clues, that one gives `recording_odds`. */
INLINE float odds_on(const Bunch *bunch, const int32_t *weights, int32_t units, const float *clues,
                     int32_t clue_count, int32_t own_hit, int32_t other_hit, float recording_odds)
{
#ifdef RECORDS_CLUES
    float row = 0.0f, hit_ids[2] = {id_of_hit(bunch, own_hit), id_of_hit(bunch, other_hit)};
    if (record_clues(clues, clue_count, hit_ids, &row))
        return recording_odds;
#else
    (void)bunch, (void)own_hit, (void)other_hit, (void)recording_odds;
#endif
    return log_odds_of(weights, units, clues, clue_count);
}

/* How the track that a piece comes nearest to lies to it, as clues. */
typedef struct {
    float least, mean, later;
} Neighbour;

/* The log odds that `own` is a further piece of the particle of `first`. */
INLINE float kin_odds(const Bunch *bunch, Piece first, Piece own, bool are_arcs, Neighbour *neighbour)
{
    const Physics *physics = &bunch->physics;
    const Helix *one = &first.found->helix, *other = &own.found->helix;
    const Wire *ahead = first.outline->points, *behind = own.outline->points;
    float least_cm2 = 1e6f, mean_cm = 0.0f;
    UNROLL
    for (int32_t i = 0; i < OUTLINE_POINTS; i++) {
        float cm2 = 1e6f;
        UNROLL
        for (int32_t k = 0; k < OUTLINE_POINTS; k++)
            cm2 = lesser(cm2, wires_apart_cm2(behind[i], ahead[k]));
        least_cm2 = lesser(least_cm2, cm2);
        mean_cm = mad(quick_root(cm2), 1.0f / OUTLINE_POINTS, mean_cm);
    }
    const int32_t last = OUTLINE_POINTS - 1;
    float from_t0_ns = seeds_apart_ns(own.found, first.found) - one->t0_ns,
          per_ns = reciprocal(physics->drift.wall_ns);
    float clues[KIN_CLUES] = {
        size_clue(quick_root(least_cm2)),
        size_clue(mean_cm),
        size_clue(wires_apart_cm(ahead[last], behind[0])),
        size_clue(wires_apart_cm(ahead[0], behind[0])),
        size_clue(wires_apart_cm(ahead[last], behind[last])),
        signed_clue(20.0f * per_ns * (from_t0_ns + own.outline->first_ns)),
        signed_clue(10.0f * mad(per_ns, from_t0_ns + own.outline->last_ns, -1.0f)),
        signed_clue(10.0f * per_ns *
                    (seeds_apart_ns(own.found, first.found) + own.outline->glance.mean_ns -
                     first.outline->glance.mean_ns)),
        (float)(one->curvature_per_cm * other->curvature_per_cm > 0.0f),
        (float)are_arcs,
        (float)physics->t0_known,
        signed_clue(0.5f * (seeds_apart_ns(own.found, first.found) + own.outline->glance.age_ns -
                            first.outline->glance.age_ns))};
    neighbour->least = clues[0], neighbour->mean = clues[1], neighbour->later = clues[5];
    describe_handovers(physics, &first.outline->first, &first.outline->last, own.outline,
                       seeds_apart_ns(own.found, first.found), first.found->has_z && own.found->has_z,
                       clues + PAIR_KIN_CLUES + 2 * OFFSET_CLUES);
    describe_offsets(&first.outline->glance, own.outline, clues + PAIR_KIN_CLUES);
    describe_offsets(&own.outline->glance, first.outline, clues + PAIR_KIN_CLUES + OFFSET_CLUES);
    describe_piece(bunch, first, clues + KIN_CLUES - 2 * PIECE_CLUES);
    describe_piece(bunch, own, clues + KIN_CLUES - PIECE_CLUES);
    return odds_on(bunch, kin_weights, MEDIUM_UNITS, clues, KIN_CLUES, own.found->first_hit,
                   first.found->first_hit, -50.0f);
}

/* What the tracks around one add up to. */
typedef struct {
    float hits;       /* of all */
    float close_hits; /* of those that may have crossed it */
    float in_time;    /* the tracks with a sharp t0 that agrees with its own */
    float later_ns;   /* than the track from the target whose time suits it best */
    float kin_odds;   /* the best */
    Neighbour nearest;
} Vicinity;

/* The log odds that a track has found a particle, and is no ghost or clone. */
INLINE float worth_odds(const Bunch *bunch, Piece own, const Vicinity *vicinity)
{
    const Physics *physics = &bunch->physics;
    const FoundTrack *found = own.found;
    const Outline *outline = own.outline;
    float per_ns = reciprocal(physics->drift.wall_ns);
    float clues[WORTH_CLUES] = {size_clue(0.005f * vicinity->hits),
                                size_clue(0.05f * vicinity->close_hits),
                                size_clue(2.0f * vicinity->in_time),
                                0.3f * vicinity->kin_odds,
                                size_clue(0.1f * found->score),
                                signed_clue(0.5f * vicinity->later_ns),
                                vicinity->nearest.least,
                                vicinity->nearest.mean,
                                vicinity->nearest.later,
                                size_clue(1e3f * quick_root(found->variances[CURVATURE])),
                                found->has_z ? 0.03f * (outline->first.z_cm - physics->target.z_cm) : 0.0f,
                                found->has_z ? size_clue(magnitude(found->helix.z0_cm - physics->target.z_cm))
                                             : 0.0f,
                                per_ns * (outline->last_ns - outline->first_ns),
                                per_ns * (outline->glance.mean_ns - found->helix.t0_ns),
                                outward_share(&outline->last),
                                size_clue(magnitude(outline->glance.centre.x_cm)),
                                size_clue((float)found->lost_hits),
                                (float)physics->t0_known};
    describe_piece(bunch, own, clues + LONE_CLUES);
    return odds_on(bunch, worth_weights, MEDIUM_UNITS, clues, WORTH_CLUES, found->first_hit, found->first_hit,
                   50.0f);
}

#endif
