/* Stage 5. Neighbouring hits in the two rows of a skewed double layer make a half-skewlet: a line
 * along their wires. The lines of adjacent double layers lean opposite ways, and where two of them come
 * closest is a point in space: a skewlet.
 *
 *     u ^   \   /     inner and outer half-skewlet, seen from the beam
 *       |     X       the skewlet
 *       |   /   \
 *       +-----------> z
 */
#ifndef STAGES_SKEWLETS_H
#define STAGES_SKEWLETS_H

#include "stages/double_layers.h"
#include "stages/triplets.h"

/* The closest approach is the true z only for a track along the sector's normal. One that crosses at
 * 55 degrees moves 3 cm between the double layers, which shifts it by this much. */
#define SKEWLET_Z_SLACK_CM 30.0f

INLINE void find_half_skewlets(const Bunch *bunch, Step step, int32_t slot)
{
    const Detector *detector = &bunch->detector;
    const Tube *tube = &detector->tubes[bunch->hits[slot].tube];
    int32_t row = tube->layer - detector->skewed_begin;
    if (row < 0 || row % 2 || tube->layer >= detector->skewed_end)
        return;
    Window window = neighbour_window(bunch, slot);
    for (int32_t side = 0; side < MAX_NEIGHBOURS && tube->neighbours[side] != detector->tube_count; side++) {
        EACH_HIT(walk, bunch, &window, tube->neighbours[side], true)
        {
            int32_t index = walk.free ? append(bunch, step.pass, LIST_HALF_SKEWLETS, 1) : -1;
            if (index < 0)
                continue;
            HalfSkewlet half;
            half.u_cm = 0.5f * (tube->u_cm + detector->tubes[tube->neighbours[side]].u_cm);
            half.t0 = overlap(t0_interval(window.seed_ticks), t0_interval(walk.time_ticks));
            half.hit = slot;
            half.next = put_in_bin(bunch->half_skewlet_bins, slot, row / 2 * SECTORS + tube->sector, index);
            bunch->half_skewlets[index] = half;
        }
    }
}

/* The lines lie in parallel planes, so they come closest where their u is the same. */
INLINE float closest_approach_z_cm(float inner_u_cm, float inner_du_dz, float outer_u_cm, float outer_du_dz)
{
    return (outer_u_cm - inner_u_cm) / (inner_du_dz - outer_du_dz);
}

INLINE void find_skewlets(const Bunch *bunch, Step step, int32_t item)
{
    const Detector *detector = &bunch->detector;
    HalfSkewlet inner = bunch->half_skewlets[item];
    const Tube *tube = &detector->tubes[bunch->hits[inner.hit].tube];
    int32_t sector = tube->sector, index = (tube->layer - detector->skewed_begin) / 2;
    if (index + 1 >= double_layer_count(detector))
        return;
    const Layer *lower = double_layer(detector, index), *upper = lower + 2;
    if (lower->du_dz[sector] * upper->du_dz[sector] >= 0)
        return;
    int32_t place = index * SECTORS + sector;
    Window window = neighbour_window(bunch, inner.hit);
    for (int32_t frame = first_frame(bunch, inner.hit / FRAME_HITS, window.from_ticks); frame <= window.frame;
         frame++) {
        int32_t other = bunch->half_skewlet_bins[frame * FRAME_HITS + place + SECTORS];
        for (; other >= 0; other = bunch->half_skewlets[other].next) {
            const HalfSkewlet *outer = &bunch->half_skewlets[other];
            Skewlet skewlet = {inner.u_cm, outer->u_cm, overlap(inner.t0, outer->t0), -1, place};
            float z_cm =
                closest_approach_z_cm(inner.u_cm, lower->du_dz[sector], outer->u_cm, upper->du_dz[sector]);
            if (is_empty(skewlet.t0) || z_cm < tube->z_min_cm - SKEWLET_Z_SLACK_CM ||
                z_cm > tube->z_max_cm + SKEWLET_Z_SLACK_CM)
                continue;
            int32_t slot = append(bunch, step.pass, LIST_SKEWLETS, 1);
            if (slot < 0)
                continue;
            int32_t bin = skewlet_bin(place, 0.5f * (inner.u_cm + outer->u_cm), middle_n_cm(lower, sector));
            skewlet.next = put_in_bin(bunch->skewlet_bins, inner.hit, bin, slot);
            bunch->skewlets[slot] = skewlet;
        }
    }
}

#endif
