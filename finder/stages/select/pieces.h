/* When all of a chunk's bunches are done: joins the pieces of a particle that no sweep could follow from one
 * to the next, and drops the short tracks that are likely to be none. Each piece names one that speaks for
 * it, and the first of such a line is reported, with the hits of all.
 *
 * Two networks judge this. They know only hexagons, so in rings arcs are joined by their circles, and nothing
 * is dropped. */
#ifndef SELECT_PIECES_H
#define SELECT_PIECES_H

#include "finder/stages/hits/grouping.h"
#include "finder/stages/select/arcs.h"
#include "finder/stages/select/clues.h"
#include "finder/stages/simt/lists.h"

/* Of two pieces of a particle, whether `first` has the values to report: the earliest of those that are long
 * enough to be trusted, or else the longest with a helix. */
INLINE bool speaks_for(const Physics *physics, const Glance *first, const Glance *next, bool wins_tie)
{
    int32_t most = physics->follow.sound_arc_hits;
    int32_t first_hits = first->ndf >= 0 ? earlier(first->hit_count, most) : 0,
            next_hits = next->ndf >= 0 ? earlier(next->hit_count, most) : 0;
    float lead = first_hits != next_hits ? (float)(first_hits - next_hits)
                 : first_hits < most
                     ? (float)(first->hit_count - next->hit_count)
                     : ns_of(next->seed_ticks - first->seed_ticks) + (next->age_ns - first->age_ns);
    return lead > 0.0f || (lead == 0.0f && wins_tie);
}

/* Roughly how far `own` lies from the other's hits and from its circle, with the time between them as a
 * length. It only chooses the pairs that the network is asked about. */
INLINE float remoteness_cm(const Physics *physics, const Glance *other, const Glance *own, Wire own_middle)
{
    float hits_cm = mad(-0.7f, other->reach_cm + own->reach_cm, wires_apart_cm(other->centre, own->centre));
    float circle_cm = other->ndf >= 0 ? magnitude(inside_cm(other, own_middle)) : 2.0f;
    float later_ns = ns_of(own->seed_ticks - other->seed_ticks) + own->mean_ns - other->mean_ns;
    bool may_curl = other->ndf >= 0 && is_tight(&physics->follow, other->curvature_per_cm);
    float by_hits_cm = mad(greater(hits_cm, 0.0f), may_curl ? 0.1f : 0.35f, circle_cm) +
                       square(5.5f * later_ns * reciprocal(physics->drift.wall_ns));
    /* One that comes back out of the matter around the tubes has another circle, but is in time. */
    float older_ns = ns_of(own->seed_ticks - other->seed_ticks) + own->age_ns - other->age_ns;
    float by_time_cm = 6.5f + 0.05f * hits_cm + 0.1f * circle_cm + square(0.2f * (older_ns - 7.0f));
    return own->ndf >= 0 && other->ndf >= 0 ? lesser(by_hits_cm, by_time_cm) : by_hits_cm;
}

/* The least remote of the tracks that could speak for one, and of equals the first; -1 where there is none.
 */
enum { RELATIVES = 4 };
typedef struct {
    int32_t ranks[RELATIVES];
    float remoteness[RELATIVES];
} Relatives;

/* Keeps the `count` least remote, in order. */
INLINE void keep_nearest(int32_t id, float remoteness, int32_t count, int32_t *ids, float *kept)
{
    UNROLL
    for (int32_t i = 0; i < count; i++) {
        int32_t other = ids[i];
        float others = kept[i];
        if (remoteness < others || (remoteness == others && id < other)) {
            ids[i] = id, kept[i] = remoteness;
            id = other, remoteness = others;
        }
    }
}

INLINE void note_relative(int32_t rank, float remoteness, Relatives *relatives)
{
    keep_nearest(rank, remoteness, RELATIVES, relatives->ranks, relatives->remoteness);
}

INLINE void add_to_vicinity(const Physics *physics, const Glance *other, const Glance *own,
                            Vicinity *vicinity)
{
    enum { TIMING_HITS = 12 };
    float later_ns = ns_of(own->seed_ticks - other->seed_ticks) + own->t0_ns - other->t0_ns;
    float variance_ns2 = clamp(own->t0_variance_ns2 + other->t0_variance_ns2 + 4.0f, 4.0f, 50.0f);
    bool is_close = wires_apart_cm2(other->centre, own->centre) <
                    square(mad(0.8f, other->reach_cm, own->reach_cm + 1.0f));
    vicinity->hits += (float)other->hit_count;
    vicinity->close_hits += is_close ? (float)other->hit_count : 0.0f;
    if (other->ndf < 0 || other->hit_count < TIMING_HITS || physics->t0_known)
        return;
    vicinity->in_time += closeness(later_ns * rough_inverse_root(9.0f * variance_ns2));
    if (magnitude(other->d0_cm) < 1.0f && magnitude(later_ns - 2.0f) < magnitude(vicinity->later_ns - 2.0f))
        vicinity->later_ns = later_ns;
}

/* Goes through the tracks seeded within ARC_SEED_NS. */
INLINE Relatives look_around(const Bunch *bunch, int32_t own_rank, Vicinity *vicinity)
{
    const ChunkOutput *output = &bunch->output;
    const Physics *physics = &bunch->physics;
    const Outline *outlines = output->outlines;
    const Glance own = outlines[own_rank].glance;
    const Wire middle = outlines[own_rank].points[OUTLINE_POINTS / 2];
    const int32_t reach_ticks = ARC_SEED_NS * TICKS_PER_NS, count = output->tally->needed[LIST_TRACKS];
    const bool by_circles = bunch->detector.shape == RINGS;
    Relatives relatives;
    UNROLL
    for (int32_t i = 0; i < RELATIVES; i++) {
        relatives.ranks[i] = -1;
        relatives.remoteness[i] =
            by_circles ? square(physics->follow.arc_shift_cm) : physics->follow.kin_reach_cm;
    }
    int32_t rank = own_rank;
    while (rank > 0 && outlines[rank - 1].glance.seed_ticks >= own.seed_ticks - reach_ticks)
        rank = later(rank - 8, 0);
    NO_UNROLL
    for (; rank < count; rank++) {
        const Glance other = outlines[rank].glance;
        if (other.seed_ticks > own.seed_ticks + reach_ticks)
            break;
        if (rank == own_rank || other.seed_ticks < own.seed_ticks - reach_ticks)
            continue;
        if (by_circles) {
            note_relative(rank,
                          arc_shift_cm2(physics, &output->found[other.index], &output->found[own.index]),
                          &relatives);
            continue;
        }
        add_to_vicinity(physics, &other, &own, vicinity);
        if (speaks_for(physics, &other, &own, rank < own_rank))
            note_relative(rank, remoteness_cm(physics, &other, &own, middle), &relatives);
    }
    return relatives;
}

/* A good track from the target whose circle is wide is beyond doubt. */
INLINE bool link_piece_wants(const Bunch *bunch, Step step, int32_t rank)
{
    (void)step;
    const FollowCuts *cuts = &bunch->physics.follow;
    const FoundTrack *found = piece_at(&bunch->output, rank).found;
    return bunch->detector.shape == RINGS
               ? may_be_arc(cuts, found)
               : found->kind != TF_TRACK_PROMPT || found->score < cuts->doubted_score ||
                     0.55f * cuts->arc_radius_cm * magnitude(found->helix.curvature_per_cm) > 1.0f;
}

/* Of the pieces that were nearly joined to a track, the likeliest has the greatest key. */
enum { HEIR_HITS = 1 << 10 };
INLINE int32_t heir_key(float odds, int32_t hit_count)
{
    return whole(16.0f * (odds - NO_KIN_ODDS)) * HEIR_HITS + earlier(hit_count, HEIR_HITS - 1);
}

INLINE float heir_odds(int32_t key)
{
    return mad(to_real(key / HEIR_HITS), 1.0f / 16, NO_KIN_ODDS);
}

/* What it writes may be written twice. */
INLINE void link_piece(const Bunch *bunch, Step step, int32_t rank, bool active)
{
    (void)step, (void)active;
    const ChunkOutput *output = &bunch->output;
    const FollowCuts *cuts = &bunch->physics.follow;
    Piece own = piece_at(output, rank);
    Joint *joint = &output->joints[own.outline->glance.index];
    Vicinity vicinity = {0.0f, 0.0f, 0.0f, 100.0f, NO_KIN_ODDS, {5.0f, 5.0f, 0.0f}};
    Relatives relatives = look_around(bunch, rank, &vicinity);
    int32_t likeliest = relatives.ranks[0] < 0 ? -1 : output->outlines[relatives.ranks[0]].glance.index;
    if (bunch->detector.shape == RINGS) {
        joint->earlier = likeliest;
        return;
    }
    NO_UNROLL
    for (int32_t i = 0; i < RELATIVES && any_in_warp(relatives.ranks[i] >= 0); i++) {
        const bool is_there = relatives.ranks[i] >= 0;
        Piece first = piece_at(output, is_there ? relatives.ranks[i] : rank);
        bool are_arcs = arc_shift_cm2(&bunch->physics, first.found, own.found) < square(cuts->arc_shift_cm);
        Neighbour neighbour;
        float odds = kin_odds(bunch, first, own, are_arcs, &neighbour) + (are_arcs ? cuts->arc_odds : 0.0f);
        if (is_there && neighbour.mean < vicinity.nearest.mean)
            vicinity.nearest = neighbour;
        if (is_there && odds > vicinity.kin_odds) {
            likeliest = first.outline->glance.index;
            vicinity.kin_odds = odds;
        }
    }
    const bool is_joined = vicinity.kin_odds > cuts->min_kin_odds && cuts->arc_shift_cm > 0.0f,
               is_doubted = !is_joined && own.found->hit_count < cuts->doubted_hits;
    const float worth = any_in_warp(is_doubted) ? worth_odds(bunch, own, &vicinity) : SUREST_ODDS;
    joint->kin_odds = vicinity.kin_odds;
    joint->likeliest = likeliest;
    joint->earlier = is_joined ? likeliest : -1;
    joint->worth_odds = is_doubted ? worth : SUREST_ODDS;
    joint->is_false = is_doubted && worth < cuts->min_worth_odds;
    if (likeliest >= 0 && !is_joined && !joint->is_false)
        chunk_raise(&output->joints[likeliest].heir, heir_key(vicinity.kin_odds, own.found->hit_count));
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
    joints[index].is_arc = is_later_arc(&bunch->physics.follow, &output->found[first], found);
    if (joints[index].is_arc)
        chunk_add_many(&joints[first].arc_hits, found->hit_count);
    chunk_sum(&output->bucket_sums[bucket_of(&output->found[first])], (uint64_t)found->hit_count);
}

#endif
