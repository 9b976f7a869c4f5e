/* A fit's passes along its nodes. The filter goes inwards, through the hits, the field and the matter.
 * Between two such passes the smoother goes outwards: it moves each node onto the smoothed track, and weighs
 * each hit's two sides and its being a stranger. Both read the hits anew, which a GPU does sooner than it
 * would fetch what the other has read. */
#ifndef PARTICLES_PASSES_H
#define PARTICLES_PASSES_H

#include "finder/stages/particles/nodes.h"

#define FIRST_PASS_DOUBT_CM 0.02f
#define HELIX_VARIANCE_SHARE 0.15f /* of a hit's, that the search's helix has beside it */

enum { KINK_ARM_HITS = 3 };

INLINE void note_hit(const Pulse *pulse, const Reading *at, Stance stance, float belief, float path,
                     HitSummary *hits)
{
    float radius_cm = at->drift.radius_cm;
    int32_t skipped =
        hits->count ? later(abs(LAYER_OF(pulse->place) - LAYER_OF(hits->last_place)) - 1, 0) : 0;
    bool is_by_skewed = is_stereo(pulse) || ROW_OF(hits->last_place);
    hits->skipped_layers += skipped;
    hits->skipped_by_skewed += is_by_skewed ? skipped : 0;
    hits->last_place = pulse->place;
    hits->count++;
    hits->skewed += is_stereo(pulse);
    hits->believed += belief > 0.5f;
    hits->believed_skewed += belief > 0.5f && is_stereo(pulse);
    hits->met += belief > 0.5f && magnitude(at->distance_cm) < 2.0f * at->wall_cm;
    hits->beyond_wall += radius_cm < 0.0f || radius_cm > at->wall_cm;
    hits->strangers += 1.0f - belief;
    hits->longest_gap_cm =
        greater(hits->count > 1 ? magnitude(path - hits->last_cm) : 0.0f, hits->longest_gap_cm);
    hits->last_cm = path;
    hits->path_cm = greater(path, hits->path_cm);
    hits->drift_walls = mad(radius_cm, reciprocal(at->wall_cm), hits->drift_walls);
    hits->side_shares = mad(side_variance_cm2(at, stance.side), stance.weight_per_cm2, hits->side_shares);
    float pull2 = square(radius_cm - magnitude(at->distance_cm)) * reciprocal(at->variance_cm2);
    hits->worst_pull2 = greater(pull2, hits->worst_pull2);
    hits->skewed_chi2 += is_stereo(pulse) ? lesser(pull2, MOST_SKEWED_CHI2) : 0.0f;
}

/* Moves a node from the end of the stride before it onto the smoothed track, and listens for a kink. */
INLINE void smooth_node(const Route *route, int32_t index, int32_t hits_before, const Node *node,
                        Smoothed *track, Explanation *result)
{
    Stride stride = node->stride;
    Bend bend = smooth_stride(&stride, node->gains, track);
    UNROLL
    for (int32_t row = 0; row < HELIX_PARAMETERS; row++)
        track->change[row] -= node->offset[row];
    if (hits_before) {
        float turn_rad = stride.bend_per_cm * stride.path_cm;
        result->pace.loss_slope = mad(bend.pulls[KICK_LOSS], turn_rad, result->pace.loss_slope);
        result->pace.loss_width = mad(quick_root(greater(bend.informations[KICK_LOSS], 0.0f)),
                                      magnitude(turn_rad), result->pace.loss_width);
        result->pace.own_loss_slope = mad(bend.pulls[KICK_LOSS] * stride.bend_per_cm,
                                          stride.curvature_gain - 1.0f, result->pace.own_loss_slope);
    }
    const float saved_chi2 = kink_chi2(&stride, &bend, index == route->kink_node);
    if (index == route->kink_node) {
        result->kink_chi2 = saved_chi2;
        float secant2 = mad(stride.tan_lambda, stride.tan_lambda, 1.0f);
        Pose kink = moved(node->pose, -0.5f * stride.path_cm);
        result->kink.rad =
            quick_root(mad(square(bend.kicks[KICK_TURN]), secant2, square(bend.kicks[KICK_RISE]))) / secant2;
        result->kink.x_cm = kink.x_cm;
        result->kink.y_cm = kink.y_cm;
        result->kink.z_cm = kink.z_cm;
    }
    if (hits_before >= KINK_ARM_HITS && route->premise.hit_count - hits_before >= KINK_ARM_HITS &&
        saved_chi2 > result->likely_kink.chi2) {
        result->likely_kink.chi2 = saved_chi2;
        result->likely_kink.hit = hits_before;
    }
}

INLINE Lookout lookout_at(const Bunch *bunch, const Route *route, Pose pose, float field_share)
{
    Lookout lookout = {pose, field_share,
                       flight_ns_per_cm_at(&bunch->physics, &pose, mass_gev_of(route->premise.species))};
    return lookout;
}

INLINE void note_energy(const Bunch *bunch, const Lookout *lookout, const Pulse *pulse, const Reading *at,
                        float track_cm2, float lateness, Deposits *deposits)
{
    const Drift *cell = &bunch->detector.drifts[LAYER_OF(pulse->place)];
    if (bunch->detector.shape == RINGS && cell->half_depth_cm > 0.0f)
        add_open_chord(cell, &lookout->pose, pulse, bunch->detector.own_wires[TUBE_OF(pulse->place)], at,
                       track_cm2, lateness, deposits);
    else
        add_chord(pulse, at, track_cm2, lateness, deposits);
}

/* The last time, it also sums up the hits. Fills their `rows` from the first hit's on, unless that is NULL.
 */
INLINE void go_outwards(const Bunch *bunch, bool is_last, Smoothed track, Route *route, RouteRoom *room,
                        Explanation *result, TfHitDetail *rows)
{
    Premise *premise = &route->premise;
    const HitSummary no_hits = {0};
    const SkewedList no_skewed = {0};
    const Pace no_pace = {0};
    Timing timing = {{0}, {0}};
    Deposits deposits = no_deposits(premise->log_kev_per_cm);
    float per_hit = 2.0f * reciprocal(to_real(premise->hit_count));
    result->hits = no_hits;
    result->pace = no_pace;
    route->skewed = no_skewed;
    premise->on_left = 0;
    begin_pulses(&route->pulses, 0, 1);
    NO_UNROLL
    for (int32_t index = 0, hit = 0; index < route->node_count; index++) {
        Node *node = &room->nodes[index];
        Pose pose = node->pose;
        float field_share = node->field_share, node_cm = node->path_cm;
        int32_t end_hit = node->end_hit;
        if (index)
            smooth_node(route, index, hit, node, &track, result);
        apply_change(track.change, &pose);
        node->pose = pose;
        Lookout lookout = lookout_at(bunch, route, pose, field_share);
        NO_UNROLL
        for (; hit < end_hit; hit++) {
            OwnWire wire;
            Pulse pulse = take_pulse(&route->pulses, hit, 1, &wire);
            Stance stance = stance_of(pulse.stance);
            Reading at = read_pulse(bunch, &lookout, &pulse, &wire);
            float miss_cm = take_side(stance.side, &at), gains[HELIX_PARAMETERS];
            float track_cm2 = greater(spread_of(track.covariance, at.slopes, gains), 0.0f);
            float belief = weigh_reading(&at, miss_cm, track_cm2, &stance);
            pulse_at(&route->pulses, hit)->stance = packed_stance(stance);
            if (pulse.log_kev > NO_ENERGY && belief > 0.5f)
                note_energy(bunch, &lookout, &pulse, &at, track_cm2, mad(to_real(hit) + 0.5f, per_hit, -1.0f),
                            &deposits);
            if (is_last) {
                note_hit(&pulse, &at, stance, belief, node_cm + at.path_cm, &result->hits);
                add_timing(&at, stance, node_cm + at.path_cm, &timing);
                list_skewed(&at, hit, node_cm + at.path_cm, &room->skewed, &route->skewed);
                premise->on_left |= (uint64_t)(stance.side > 0.0f) << hit;
            }
            if (rows)
                rows[(ptrdiff_t)premise->sense * hit] =
                    row_of_reading(bunch, &lookout, &pulse, wire, &at, track_cm2, premise);
        }
    }
    note_timing(&timing, &result->pace);
    result->hits.side_changes = count_bits((int32_t)(premise->on_left ^ premise->on_left >> 1));
    result->dedx = dedx_of(&deposits);
    premise->log_kev_per_cm = result->dedx.log_kev_per_cm;
}

/* Before any smoother. */
INLINE Stance first_stance(const Premise *premise, int32_t hit, const Reading *at)
{
    bool is_on_left = premise->knows_sides ? premise->on_left >> hit & 1 : at->distance_cm > 0.0f;
    Stance stance = {is_on_left ? 1.0f : -1.0f, reciprocal(at->variance_cm2 + square(FIRST_PASS_DOUBT_CM))};
    return stance;
}

/* Takes what is known from a node's pose to the pose before it. Leaves in the node what a smoother needs, if
 * one is to follow. */
INLINE void filter_node(const Bunch *bunch, const Route *route, int32_t index, const Pose *pose, Pose end,
                        bool will_smooth, Node *node, Information *known, float *x0)
{
    float rough_cm = ahead_part(&end, pose->x_cm - end.x_cm, pose->y_cm - end.y_cm), offset[HELIX_PARAMETERS];
    Deflection deflection = deflection_ahead(&bunch->detector, &end, 0.5f * rough_cm);
    float path = path_on_circle(&end, deflection.bend * end.curvature_per_cm, pose->x_cm, pose->y_cm);
    Stride stride = take_stride(bunch, mass_gev_of(route->premise.species), LOSES_ENERGY, deflection,
                                clamp(path, -1e3f, 1e3f), &end, x0);
    if (index == route->kink_node)
        allow_kink(&stride);
    change_between(&end, pose, offset);
    KickGain gains[KICKS];
    filter_stride(&stride, offset, known, gains);
    if (!will_smooth)
        return;
    node->stride = stride;
    UNROLL
    for (int32_t row = 0; row < HELIX_PARAMETERS; row++)
        node->offset[row] = offset[row];
    UNROLL
    for (int32_t kick = 0; kick < KICKS; kick++)
        node->gains[kick] = gains[kick];
}

/* What a fit of one pass sums up on its way in. */
typedef struct {
    Deposits deposits;
    HitSummary hits;
} SoleSums;

/* There the search's helix stands in for the smoothed track. */
INLINE Stance sole_stance(const Bunch *bunch, const Lookout *lookout, const Pulse *pulse, float node_cm,
                          Reading *at, SoleSums *sums)
{
    Stance stance = {at->distance_cm > 0.0f ? 1.0f : -1.0f, reciprocal(at->variance_cm2)};
    float track_cm2 = HELIX_VARIANCE_SHARE * at->variance_cm2;
    float belief = weigh_reading(at, take_side(stance.side, at), track_cm2, &stance);
    if (pulse->log_kev > NO_ENERGY && belief > 0.5f)
        note_energy(bunch, lookout, pulse, at, track_cm2, 0.0f, &sums->deposits);
    note_hit(pulse, at, stance, belief, node_cm + at->path_cm, &sums->hits);
    return stance;
}

/* Returns what is known at the start. `sums` is NULL unless this is the only pass. */
INLINE Information go_inwards(const Bunch *bunch, bool is_first, bool will_smooth, Route *route,
                              RouteRoom *room, SoleSums *sums)
{
    Information known = {{0}, {0}, 0.0f};
    int32_t hit = route->premise.hit_count - 1;
    begin_pulses(&route->pulses, hit, -1);
    Pose pose = room->nodes[route->node_count - 1].pose;
    float field_share = room->nodes[route->node_count - 1].field_share;
    NO_UNROLL
    for (int32_t index = route->node_count - 1;; index--) {
        const Node *earlier_node = &room->nodes[later(index - 1, 0)];
        Lookout lookout = lookout_at(bunch, route, pose, field_share);
        pose = earlier_node->pose;
        field_share = earlier_node->field_share;
        float node_cm = room->nodes[index].path_cm;
        NO_UNROLL
        for (int32_t first_hit = index ? earlier_node->end_hit : 0; hit >= first_hit; hit--) {
            OwnWire wire;
            Pulse pulse = take_pulse(&route->pulses, hit, -1, &wire);
            Reading at = read_pulse(bunch, &lookout, &pulse, &wire);
            if (is_first)
                pulse_at(&route->pulses, hit)->stance = pulse.stance =
                    packed_stance(first_stance(&route->premise, hit, &at));
            Stance stance =
                sums ? sole_stance(bunch, &lookout, &pulse, node_cm, &at, sums) : stance_of(pulse.stance);
            float miss_cm = take_side(stance.side, &at);
            inform(at.slopes, miss_cm, stance.weight_per_cm2, &known);
        }
        if (!index)
            return known;
        if (index == route->first_hit_node && !will_smooth)
            room->at_first_hit = known;
        if (index == middle_node(route))
            route->middle_x0 = 0.0f;
        filter_node(bunch, route, index, &lookout.pose, pose, will_smooth, &room->nodes[index], &known,
                    &route->middle_x0);
    }
}

#endif
