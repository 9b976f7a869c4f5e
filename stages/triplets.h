/* Stages 3 and 4. A hit in a pivot layer and its neighbours make a triplet; two triplets of different
 * layers and the origin make a candidate circle.
 *
 *        o o
 *       o P o      P: the pivot; o: the tubes around it
 *        o o
 */
#ifndef STAGES_TRIPLETS_H
#define STAGES_TRIPLETS_H

#include "stages/grouping.h"

enum { AZIMUTH_BINS = 8, NEIGHBOUR_TICKS = NEIGHBOUR_NS * TICKS_PER_NS };

/* The event times that could have led to a hit. */
INLINE Interval t0_interval(int32_t time_ticks)
{
    Interval t0 = {time_ticks - NEIGHBOUR_TICKS, time_ticks};
    return t0;
}

INLINE Interval overlap(Interval a, Interval b)
{
    Interval both = {later(a.from_ticks, b.from_ticks), earlier(a.to_ticks, b.to_ticks)};
    return both;
}

INLINE bool is_empty(Interval interval)
{
    return interval.from_ticks > interval.to_ticks;
}

INLINE Window neighbour_window(const Bunch *bunch, int32_t hit)
{
    int32_t time_ticks = bunch->hits[hit].time_ticks;
    return open_window(bunch, hit, time_ticks - NEIGHBOUR_TICKS, time_ticks + NEIGHBOUR_TICKS);
}

INLINE int32_t triplet_bin(int32_t layer, int32_t azimuth_bin)
{
    return (layer * AZIMUTH_BINS + azimuth_bin % AZIMUTH_BINS) % FRAME_HITS;
}

INLINE void pick_pivot(const Bunch *bunch, Step step, int32_t slot)
{
    Hit hit = bunch->hits[slot];
    bunch->triplet_bins[slot] = -1;
    if (hit.taken ||
        !(bunch->physics.passes[step.pass].pivot_layers >> bunch->detector.tubes[hit.tube].layer & 1))
        return;
    int32_t item = append(bunch, step.pass, LIST_PIVOTS, 1);
    if (item >= 0)
        bunch->pivots[item] = slot;
}

INLINE void find_triplet(const Bunch *bunch, Step step, int32_t item)
{
    int32_t pivot = bunch->pivots[item];
    const Tube *tubes = bunch->detector.tubes, *tube = &tubes[bunch->hits[pivot].tube];
    Window window = neighbour_window(bunch, pivot);
    Triplet triplet = {tube->x_cm, tube->y_cm, t0_interval(window.seed_ticks), pivot, tube->layer, -1};
    int32_t count = 1;
    for (int32_t side = 0; side < MAX_NEIGHBOURS; side++) {
        int32_t neighbour = tube->neighbours[side];
        EACH_HIT(walk, bunch, &window, neighbour, true)
        {
            Interval t0 = overlap(triplet.t0, t0_interval(walk.time_ticks));
            if (!walk.free || is_empty(t0))
                continue;
            /* One stray neighbour can put the true t0 outside the overlap. A search that fits t0 keeps
             * the pivot's own interval. */
            if (bunch->physics.classic)
                triplet.t0 = t0;
            triplet.x_cm += tubes[neighbour].x_cm;
            triplet.y_cm += tubes[neighbour].y_cm;
            count++;
            break;
        }
    }
    if (count < bunch->physics.passes[step.pass].min_triplet_hits)
        return;
    int32_t index = append(bunch, step.pass, LIST_TRIPLETS, 1);
    if (index < 0)
        return;
    triplet.x_cm /= (float)count;
    triplet.y_cm /= (float)count;
    int32_t bin = triplet_bin(tube->layer, (int32_t)(tube->azimuth_turns * AZIMUTH_BINS));
    triplet.next = put_in_bin(bunch->triplet_bins, pivot, bin, index);
    bunch->triplets[index] = triplet;
}

/* Whether a particle from the origin could pass the inner triplet and then the outer, on its way out. */
INLINE bool can_pair(const Bunch *bunch, const PivotPair *pair, const Triplet *inner, const Triplet *outer)
{
    float dot = mad(inner->x_cm, outer->x_cm, inner->y_cm * outer->y_cm);
    float cross = mad(inner->x_cm, outer->y_cm, -inner->y_cm * outer->x_cm);
    float inner2 = mad(inner->x_cm, inner->x_cm, square(inner->y_cm));
    float outer2 = mad(outer->x_cm, outer->x_cm, square(outer->y_cm));
    float apart2 = inner2 + outer2 - 2 * dot;
    return inner->layer == pair->inner_layer && !is_empty(overlap(inner->t0, outer->t0)) && dot > inner2 &&
           square(dot) >= square(pair->min_cos_turn) * inner2 * outer2 &&
           4 * square(cross) <= square(bunch->physics.cuts.max_curvature_per_cm) * inner2 * outer2 * apart2;
}

INLINE void pair_triplets(const Bunch *bunch, Step step, int32_t item)
{
    const Pass *pass = &bunch->physics.passes[step.pass];
    Triplet outer = bunch->triplets[item];
    Window window = neighbour_window(bunch, outer.pivot);
    int32_t from_frame = first_frame(bunch, outer.pivot / FRAME_HITS, window.from_ticks);
    float turns = bunch->detector.tubes[bunch->hits[outer.pivot].tube].azimuth_turns + 1;
    for (const PivotPair *pair = pass->pairs; pair < pass->pairs + pass->pair_count; pair++) {
        if (pair->outer_layer != outer.layer)
            continue;
        int32_t first_bin = (int32_t)((turns - pair->max_turns) * AZIMUTH_BINS);
        int32_t last_bin = (int32_t)((turns + pair->max_turns) * AZIMUTH_BINS);
        for (int32_t frame = from_frame; frame <= window.frame; frame++)
            for (int32_t bin = first_bin; bin <= last_bin; bin++) {
                Seed seed = {bunch->triplet_bins[frame * FRAME_HITS + triplet_bin(pair->inner_layer, bin)],
                             item};
                for (; seed.inner >= 0; seed.inner = bunch->triplets[seed.inner].next) {
                    if (!can_pair(bunch, pair, &bunch->triplets[seed.inner], &outer))
                        continue;
                    int32_t index = append(bunch, step.pass, LIST_SEEDS, 1);
                    if (index >= 0)
                        bunch->seeds[index] = seed;
                }
            }
    }
}

#endif
