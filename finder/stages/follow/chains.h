/* Seeds without the target: a hit, and a chain of touching tubes to either side of it. */
#ifndef FOLLOW_CHAINS_H
#define FOLLOW_CHAINS_H

#include "finder/stages/hits/neighbours.h"

enum { ARM_HITS = CHAIN_HITS / 2, LINKS_AT_ONCE = 3, NO_LINK = -1 };

/* No index depends on the count, so that a GPU keeps the hits in registers. */
INLINE void extend_chain(Chain *chain, int32_t hit, int32_t ticks)
{
    UNROLL
    for (int32_t i = CHAIN_HITS - 1; i > 0; i--)
        chain->hits[i] = chain->hits[i - 1];
    chain->hits[0] = hit;
    chain->count++;
    chain->times.from_ticks = earlier(chain->times.from_ticks, ticks);
    chain->times.to_ticks = later(chain->times.to_ticks, ticks);
}

/* The tip of an arm. */
typedef struct {
    int32_t tube;
    Wire wire;
    float heading_x, heading_y;
} Tip;

/* The touching hit that lies most nearly ahead, a fitting one if there is any. One that is taken or out of
 * time serves as a stepping stone, and has its key's last bit set. The label is NO_LINK where there is none.
 */
INLINE Entry next_link(const Bunch *bunch, const Window *window, const Tip *tip, Interval times)
{
    Touching touching = touching_entries(bunch, window, tip->tube);
    float scale =
        rough_inverse_root(mad(tip->heading_x, tip->heading_x, mad(tip->heading_y, tip->heading_y, 1e-6f)));
    scale *= CHAMBER == RINGS ? 0.7f * reciprocal(bunch->detector.coarseness) : 1.0f;
    float best = -9.0f, x = scale * tip->heading_x, y = scale * tip->heading_y;
    int32_t span_ticks = bunch->physics.windows.neighbour_ticks - 10 * TICKS_PER_NS;
    Interval fitting = {times.to_ticks - span_ticks, times.from_ticks + span_ticks};
    Entry chosen = {0, NO_LINK};
    /* An entry that is looked at twice changes nothing. */
    NO_UNROLL
    for (int32_t first = 0; first < touching.ends[2]; first += LINKS_AT_ONCE) {
        UNROLL
        for (int32_t i = 0; i < LINKS_AT_ONCE; i++) {
            Entry entry = touching_entry(bunch, &touching, earlier(first + i, touching.ends[2] - 1));
            Wire wire = nominal_wire(&bunch->detector, LABELLED_TUBE(entry.label));
            float onward = mad(wire.x_cm - tip->wire.x_cm, x, (wire.y_cm - tip->wire.y_cm) * y);
            entry.key |= (entry.key >> 1 < fitting.from_ticks) | (entry.key >> 1 > fitting.to_ticks);
            float merit = onward + (float)(~entry.key & 1);
            bool is_better = is_in_window(window, entry.key) & (LABELLED_TUBE(entry.label) != tip->tube) &
                             (onward > bunch->physics.follow.min_cos_onward) & (merit >= best);
            best = is_better ? merit : best;
            chosen.key = is_better ? entry.key : chosen.key;
            chosen.label = is_better ? entry.label : chosen.label;
        }
    }
    return chosen;
}

INLINE bool find_chain_wants(const Bunch *bunch, Step step, int32_t hit)
{
    int32_t layer = LAYER_OF(bunch->hits[hit].place);
    int32_t pivot = CHAMBER == RINGS ? bunch->detector.rings[layer].pivot_rank : layer;
    return (bunch->physics.passes[step.pass].pivot_layers >> pivot & 1) & !bunch->taken[hit];
}

/* Walks as straight as it can, first one way and then the other, in one flat loop. */
INLINE void find_chain(const Bunch *bunch, Step step, int32_t seed_hit)
{
    Window window = neighbour_window(bunch, seed_hit);
    Chain chain = {{window.seed_ticks, window.seed_ticks}, seed_hit, seed_hit, 1, 0, {0}};
    UNROLL
    for (int32_t i = 0; i < CHAIN_HITS; i++)
        chain.hits[i] = seed_hit;
    int32_t tube = TUBE_OF(bunch->hits[seed_hit].place);
    Tip tip = {tube, nominal_wire(&bunch->detector, tube), 0.0f, 0.0f}, other = tip;
    NO_UNROLL
    for (int32_t most = 1 + ARM_HITS, stones = 0, length = 0;;) {
        Entry link = next_link(bunch, &window, &tip, chain.times);
        if (!length && (link.label == NO_LINK || link.key & 1)) /* the seed has no free neighbour */
            return;
        if (link.label != NO_LINK) {
            Wire wire = nominal_wire(&bunch->detector, LABELLED_TUBE(link.label));
            Tip next = {LABELLED_TUBE(link.label), wire, mad(0.6f, tip.heading_x, wire.x_cm - tip.wire.x_cm),
                        mad(0.6f, tip.heading_y, wire.y_cm - tip.wire.y_cm)};
            tip = next;
            if (length++ < 2) {
                other.heading_x = other.wire.x_cm - wire.x_cm;
                other.heading_y = other.wire.y_cm - wire.y_cm;
            }
            stones += link.key & 1;
            if (!(link.key & 1))
                extend_chain(&chain, seed_hit + window.oldest_from_seed + (link.label & 0xffff),
                             link.key >> 1);
        }
        if (link.label != NO_LINK && chain.count < most && stones <= bunch->physics.follow.chain_stones)
            continue;
        if (most == CHAIN_HITS)
            break;
        most = CHAIN_HITS, stones = 0, tip = other;
        chain.first_end = chain.hits[0];
        chain.first_count = chain.count;
    }
    bool is_long = chain.count >= bunch->physics.passes[step.pass].min_triplet_hits;
    int32_t index = append(bunch, step.pass, LIST_CHAINS, is_long);
    if (is_long && index >= 0)
        bunch->chains[index] = chain;
}

#endif
