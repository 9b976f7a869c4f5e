/* When all of a chunk's bunches are done: joins the pieces of a particle that no sweep could follow from one
 * to the next, and drops the short tracks that are likely to be none. Each piece names one that speaks for
 * it, and the first of such a line is reported, with the hits of all.
 *
 * Two networks judge this. They know only hexagons, so in rings arcs are joined by their circles, and nothing
 * is dropped. */
#ifndef SELECT_PIECES_H
#define SELECT_PIECES_H

#include "finder/stages/hits/windows.h"
#include "finder/stages/select/arcs.h"
#include "finder/stages/select/clues.h"
#include "finder/stages/simt/lists.h"

INLINE int32_t bucket_of(const FoundTrack *found)
{
    return (int32_t)(found->order / MAX_PASSES >> HIT_INDEX_BITS) / BUCKET_HITS;
}

/* Of two pieces of a particle, whether `first` has the values to report: the earliest of those that are long
 * enough to be trusted, or else the longest with a helix. Without times, the wider one is the earlier. */
INLINE bool speaks_for(const Physics *physics, const FoundTrack *first, const FoundTrack *next)
{
    int32_t most = physics->follow.sound_arc_hits;
    int32_t first_hits = has_helix(first) ? earlier(first->hit_count, most) : 0,
            next_hits = has_helix(next) ? earlier(next->hit_count, most) : 0;
    float lead = first_hits != next_hits ? (float)(first_hits - next_hits)
                 : first_hits < most     ? (float)(first->hit_count - next->hit_count)
                 : physics->t0_known
                     ? magnitude(next->helix.curvature_per_cm) - magnitude(first->helix.curvature_per_cm)
                     : seeds_apart_ns(next, first) + (next->helix.t0_ns - first->helix.t0_ns);
    return lead > 0.0f || (lead == 0.0f && first->order < next->order);
}

/* Roughly how far `own` lies from the other's hits and from its circle, with the time between them as a
 * length. It only chooses the pairs that the network is asked about. */
INLINE float remoteness_cm(const Physics *physics, Piece other, Piece own)
{
    const Helix *helix = &other.found->helix;
    float hits_cm = mad(-0.7f, other.outline->reach_cm + own.outline->reach_cm,
                        wires_apart_cm(other.outline->centre, own.outline->centre));
    float circle_cm =
        has_helix(other.found) ? magnitude(inside_cm(helix, own.outline->points[OUTLINE_POINTS / 2])) : 2.0f;
    float later_ns = seeds_apart_ns(own.found, other.found) + own.outline->mean_ns - other.outline->mean_ns;
    return mad(greater(hits_cm, 0.0f), may_be_arc(&physics->follow, other.found) ? 0.1f : 0.35f, circle_cm) +
           square(5.5f * later_ns * reciprocal(physics->drift.wall_ns));
}

/* The least remote of the tracks that could speak for one; -1 where there is none. */
enum { RELATIVES = 2 };
typedef struct {
    int32_t indices[RELATIVES];
    float remoteness[RELATIVES];
} Relatives;

INLINE void note_relative(const ChunkOutput *output, int32_t index, float remoteness, Relatives *relatives)
{
    UNROLL
    for (int32_t i = 0; i < RELATIVES; i++) {
        int32_t other = relatives->indices[i];
        float others = relatives->remoteness[i];
        if (remoteness < others || (remoteness == others && index >= 0 && other >= 0 &&
                                    output->found[index].order < output->found[other].order)) {
            relatives->indices[i] = index, relatives->remoteness[i] = remoteness;
            index = other, remoteness = others;
        }
    }
}

/* The tracks come in no order, so each term is a multiple of 1/64, and the sums are exact. */
INLINE void add_to_vicinity(const Physics *physics, Piece other, Piece own, Vicinity *vicinity)
{
    enum { TIMING_HITS = 12 };
    float later_ns =
        seeds_apart_ns(own.found, other.found) + own.found->helix.t0_ns - other.found->helix.t0_ns;
    float variance_ns2 =
        clamp(own.found->variances[TF_T0] + other.found->variances[TF_T0] + 4.0f, 4.0f, 50.0f);
    bool is_close = wires_apart_cm2(other.outline->centre, own.outline->centre) <
                    square(mad(0.8f, other.outline->reach_cm, own.outline->reach_cm + 1.0f));
    vicinity->hits += (float)other.found->hit_count;
    vicinity->close_hits += is_close ? (float)other.found->hit_count : 0.0f;
    if (has_helix(other.found) && other.found->hit_count >= TIMING_HITS && !physics->t0_known)
        vicinity->in_time +=
            to_real(whole(64.0f * closeness(later_ns * rough_inverse_root(9.0f * variance_ns2)))) *
            (1.0f / 64);
}

/* Goes through the tracks seeded within ARC_SEED_NS. */
INLINE Relatives look_around(const Bunch *bunch, Piece own, Vicinity *vicinity)
{
    const ChunkOutput *output = &bunch->output;
    const Physics *physics = &bunch->physics;
    const Hit *hits = bunch->chunk.ordered;
    const int32_t reach_ticks = ARC_SEED_NS * TICKS_PER_NS, seed_ticks = own.found->seed_ticks;
    const bool by_circles = bunch->detector.shape == RINGS;
    Relatives relatives;
    UNROLL
    for (int32_t i = 0; i < RELATIVES; i++) {
        relatives.indices[i] = -1;
        relatives.remoteness[i] =
            by_circles ? square(physics->follow.arc_shift_cm) : physics->follow.kin_reach_cm;
    }
    int32_t bucket = bucket_of(own.found);
    while (bucket > 0 && hits[bucket * BUCKET_HITS - 1].time_ticks >= seed_ticks - reach_ticks)
        bucket--;
    for (; bucket * BUCKET_HITS < bunch->chunk.header->range.end &&
           hits[bucket * BUCKET_HITS].time_ticks <= seed_ticks + reach_ticks;
         bucket++)
        for (int32_t index = output->bucket_heads[bucket] - 1; index >= 0;
             index = output->found[index].next - 1) {
            Piece other = piece_at(output, index);
            if (other.found == own.found || abs(other.found->seed_ticks - seed_ticks) > reach_ticks)
                continue;
            if (by_circles) {
                note_relative(output, index, arc_shift_cm2(physics, other.found, own.found), &relatives);
                continue;
            }
            add_to_vicinity(physics, other, own, vicinity);
            if (speaks_for(physics, other.found, own.found))
                note_relative(output, index, remoteness_cm(physics, other, own), &relatives);
        }
    return relatives;
}

/* A good track from the target whose circle is wide is beyond doubt. */
INLINE bool link_piece_wants(const Bunch *bunch, Step step, int32_t index)
{
    (void)step;
    const FollowCuts *cuts = &bunch->physics.follow;
    const FoundTrack *found = &bunch->output.found[index];
    return bunch->detector.shape == RINGS
               ? may_be_arc(cuts, found)
               : found->kind != TF_TRACK_PROMPT || found->score < cuts->doubted_score ||
                     0.55f * cuts->arc_radius_cm * magnitude(found->helix.curvature_per_cm) > 1.0f;
}

INLINE void link_piece(const Bunch *bunch, Step step, int32_t index)
{
    (void)step;
    const ChunkOutput *output = &bunch->output;
    const FollowCuts *cuts = &bunch->physics.follow;
    Piece own = piece_at(output, index);
    Vicinity vicinity = {0.0f, 0.0f, 0.0f, NO_KIN_ODDS};
    Relatives relatives = look_around(bunch, own, &vicinity);
    int32_t likeliest = relatives.indices[0];
    if (bunch->detector.shape == RINGS) {
        output->joints[index].earlier = likeliest;
        return;
    }
    NO_UNROLL
    for (int32_t i = 0; i < RELATIVES && relatives.indices[i] >= 0; i++) {
        Piece first = piece_at(output, relatives.indices[i]);
        bool are_arcs = arc_shift_cm2(&bunch->physics, first.found, own.found) < square(cuts->arc_shift_cm);
        float odds = kin_odds(bunch, first, own, are_arcs) + (are_arcs ? cuts->arc_odds : 0.0f);
        likeliest = odds > vicinity.kin_odds ? relatives.indices[i] : likeliest;
        vicinity.kin_odds = greater(vicinity.kin_odds, odds);
    }
    output->joints[index].kin_odds = vicinity.kin_odds;
    if (vicinity.kin_odds > cuts->min_kin_odds && cuts->arc_shift_cm > 0.0f)
        output->joints[index].earlier = likeliest;
    else if (own.found->hit_count < cuts->doubted_hits)
        output->joints[index].is_false = worth_odds(bunch, own, &vicinity) < cuts->min_worth_odds;
}

/* Once all are linked: hands a piece's hits over to the first, or drops it with that. One that is too many
 * links from it stays. */
INLINE void join_piece(const Bunch *bunch, Step step, int32_t index)
{
    (void)step;
    const ChunkOutput *output = &bunch->output;
    const FoundTrack *found = &output->found[index];
    Joint *joints = output->joints;
    int32_t first = index;
    for (int32_t link = 0; link < MAX_ARC_LINKS && joints[first].earlier >= 0; link++)
        first = joints[first].earlier;
    if ((first == index && !joints[first].is_false) || joints[first].earlier >= 0)
        return;
    chunk_add_many(&output->tally->unreported_tracks, 1);
    chunk_sum(&output->bucket_sums[bucket_of(found)], 0 - ((uint64_t)1 << 32 | (uint64_t)found->hit_count));
    if (joints[first].is_false) {
        joints[index].first = -1;
        chunk_add_many(&output->tally->dropped_hits, found->hit_count);
        return;
    }
    joints[index].first = first;
    joints[index].next = chunk_exchange(&joints[first].later_pieces, index + 1);
    chunk_add_many(&joints[first].later_hits, found->hit_count);
    if (is_later_arc(&bunch->physics.follow, &output->found[first], found))
        chunk_add_many(&joints[first].arc_hits, found->hit_count);
    chunk_sum(&output->bucket_sums[bucket_of(&output->found[first])], (uint64_t)found->hit_count);
}

#endif
