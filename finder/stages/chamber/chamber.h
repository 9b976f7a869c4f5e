/* All that the stages know of a chamber's shape. It is chosen when they are compiled, as LANES is, so that
 * one shape pays nothing for another. In the types of terms.h, hexagon.h gives:
 *
 *     for circles, in lanes   cross_layer, is_covered, stretch_between, off_wire, skewed_row,
 *                             cross_skewed_wire, share_edges
 *     for skewlets            double_layer_count, double_layer, middle_n_cm, panel_of, double_layer_of,
 *                             next_panel, cross_panels, skewlet_bin
 *
 * Rings have no passes from the target, and need only what each shape gives for walks:
 *
 *     ground_at, rim_cm, is_long_step, frontage_of, rows_of, stretch_in, leaning_of, tagged_place,
 *     lesser_reach_cm
 */
#ifndef CHAMBER_CHAMBER_H
#define CHAMBER_CHAMBER_H

#include "finder/stages/chamber/hexagon.h"

#if CHAMBER == RINGS
#include "finder/stages/chamber/ring_walk.h"
#elif LANES == 1
#include "finder/stages/chamber/hexagon_walk.h"
#endif

#endif
