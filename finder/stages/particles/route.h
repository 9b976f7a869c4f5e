/* Fits one premise about a track's hits: where it began, which way it flew and whether it has a kink.
 *
 * The reference track is a row of nodes, with a few hits around each. The filter goes inwards along it,
 * through the hits, the field and the matter. Between two such passes the smoother goes outwards: it moves
 * each node onto the smoothed track, and weighs each hit's two sides and its being a stranger. Both read the
 * hits anew, which a GPU does sooner than it would fetch what the other has read. */
#ifndef PARTICLES_ROUTE_H
#define PARTICLES_ROUTE_H

#include "finder/stages/particles/other_slope.h"
#include "finder/stages/particles/pulses.h"

#define KINK_CHI2 22.0f
#define NODE_STRIDES 1.4f /* the longest stretch of hits that share a node */
#define GAP_STRIDES 2.2f  /* a longer way between two nodes gets one without hits */
#define FIRST_PASS_DOUBT_CM 0.02f
#define HELIX_VARIANCE_SHARE 0.15f /* of a hit's, that the search's helix has beside it */

/* The passes of most fits, and of one that starts far from its end. */
enum { FEW_PASSES = 2, MANY_PASSES = 3 };
enum { NODE_HITS = 7, MOST_NODES = 20, KINK_ARM_HITS = 4, LEAST_ROUTE_HITS = 5 };

typedef struct {
    alignas(16) Pose pose;
    float field_share, path_cm; /* the latter from the first hit */
    int32_t end_hit;
    Stride stride;                  /* that leads here, */
    float offset[HELIX_PARAMETERS]; /* and from its end to the pose */
    KickGain gains[KICKS];
} Node;

/* A thread's room for one route. */
typedef struct {
    Node nodes[MOST_NODES];
    Information at_first_hit; /* what the hits alone say */
    StereoHits skewed;
} RouteRoom;

typedef struct {
    Premise premise;
    Pulses pulses;
    int32_t node_count, first_hit_node, kink_node;
    float middle_x0; /* from the start to the middle node */
    SkewedList skewed;
} Route;

INLINE int32_t middle_node(const Route *route)
{
    return later((route->first_hit_node + route->node_count) / 2, 1);
}

INLINE void set_node(const Pose *pose, float field_share, float path, int32_t end_hit, Node *node)
{
    node->pose = *pose;
    node->field_share = field_share;
    node->path_cm = path;
    node->end_hit = end_hit;
}

INLINE float path_from_target(const Target *target, const Pose *pose)
{
    float path = -path_towards(pose, target->x_cm, target->y_cm);
    return path < 0.0f
               ? lesser(mad(2 * PI_RAD, reciprocal(magnitude(pose->curvature_per_cm) + 1e-6f), path), 1e3f)
               : path;
}

INLINE int32_t nodes_on_way_in(float path, float longest_cm)
{
    return 1 + whole(clamp(mad(path, reciprocal(longest_cm), -0.75f), 0.0f, MOST_NODES / 3.0f));
}

/* Goes back from the first hit to where the track passes the target. */
INLINE void lay_way_in(const Bunch *bunch, Pose pose, Route *route, RouteRoom *room)
{
    const Target *target = &bunch->physics.target;
    float path = path_from_target(target, &pose), x0 = 0.0f;
    route->node_count = nodes_on_way_in(path, longest_stride_cm(bunch, &pose));
    path /= to_real(route->node_count);
    NO_UNROLL
    for (int32_t index = route->node_count - 1; index >= 0; index--) {
        if (!index)
            path = -path_towards(&pose, target->x_cm, target->y_cm);
        take_stride(bunch, mass_gev_of(route->premise.species), LOSES_ENERGY,
                    deflection_ahead(&bunch->detector, &pose, -0.5f * path), -path, &pose, &x0);
        set_node(&pose, 1.0f, 0.0f, 0, &room->nodes[index]);
    }
}

/* Gives the node at `pose` the next hits, and returns the path to their middle. */
INLINE float gather_hits(const Route *route, const Pose *pose, float longest_cm, int32_t most,
                         int32_t *end_hit)
{
    const Premise *premise = &route->premise;
    int32_t first = *end_hit, limit = first < premise->kink_hit ? premise->kink_hit : premise->hit_count;
    OwnWire wire = wire_at(&route->pulses, first),
            far_wire = wire_at(&route->pulses, earlier(first + most, limit) - 1);
    float near_cm = path_to_wire(pose, wire, path_to_wire(pose, wire, 0.0f)), far_cm = near_cm;
    NO_UNROLL
    for (*end_hit = earlier(first + most, limit); *end_hit > first + 1;
         far_wire = wire_at(&route->pulses, --*end_hit - 1)) {
        float last_cm = path_to_wire(pose, far_wire, near_cm);
        if (magnitude(last_cm - near_cm) < longest_cm) {
            far_cm = last_cm;
            break;
        }
    }
    return 0.5f * (near_cm + far_cm);
}

/* Lays the first reference. It leaves the last hits out if the nodes run short. */
INLINE void lay_nodes(const Bunch *bunch, Route *route, RouteRoom *room)
{
    Premise *premise = &route->premise;
    float mass_gev = mass_gev_of(premise->species), walked_cm = 0.0f, x0 = 0.0f;
    Pose pose = premise->first;
    route->node_count = route->kink_node = 0;
    if (premise->is_from_target)
        lay_way_in(bunch, pose, route, room);
    route->first_hit_node = route->node_count;
    int32_t end_hit = 0;
    gather_hits(route, &pose, 0.5f * NODE_STRIDES * longest_stride_cm(bunch, &pose), (NODE_HITS + 1) / 2,
                &end_hit);
    set_node(&pose, deflection_ahead(&bunch->detector, &pose, 0.0f).bend, 0.0f, end_hit,
             &room->nodes[route->node_count++]);
    NO_UNROLL
    while (end_hit < premise->hit_count && route->node_count < MOST_NODES) {
        float longest_cm = longest_stride_cm(bunch, &pose);
        int32_t next_end = end_hit;
        float path =
            greater(gather_hits(route, &pose, NODE_STRIDES * longest_cm, NODE_HITS, &next_end), -longest_cm);
        if (path > GAP_STRIDES * longest_cm) {
            path = lesser(0.5f * path, GAP_STRIDES * longest_cm);
        } else {
            route->kink_node = end_hit == premise->kink_hit ? route->node_count : route->kink_node;
            end_hit = next_end;
        }
        Deflection deflection = deflection_ahead(&bunch->detector, &pose, 0.5f * path);
        if (premise->knows_sides)
            take_stride(bunch, mass_gev, LOSES_ENERGY, deflection, path, &pose, &x0);
        else /* they are those of the search's helix */
            pose = coasted(&bunch->physics, pose, mass_gev, path);
        set_node(&pose, deflection.bend, walked_cm += path, end_hit, &room->nodes[route->node_count++]);
    }
    premise->hit_count = end_hit;
    route->pulses.last = end_hit - 1;
}

INLINE void note_hit(const Pulse *pulse, const Reading *at, Stance stance, float belief, float path,
                     HitSummary *hits)
{
    float radius_cm = at->drift.radius_cm;
    hits->skewed += is_stereo(pulse);
    hits->believed += belief > 0.5f;
    hits->believed_skewed += belief > 0.5f && is_stereo(pulse);
    hits->met += belief > 0.5f && magnitude(at->distance_cm) < 2.0f * at->wall_cm;
    hits->beyond_wall += radius_cm < 0.0f || radius_cm > at->wall_cm;
    hits->strangers += 1.0f - belief;
    hits->longest_gap_cm = greater(path - hits->path_cm, hits->longest_gap_cm);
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
        result->pace.loss_slope = mad(bend.loss_pull, turn_rad, result->pace.loss_slope);
        result->pace.loss_width =
            mad(quick_root(bend.loss_information), magnitude(turn_rad), result->pace.loss_width);
        result->pace.own_loss_slope = mad(bend.loss_pull * stride.bend_per_cm, stride.curvature_gain - 1.0f,
                                          result->pace.own_loss_slope);
    }
    if (index == route->kink_node) {
        float secant2 = mad(stride.tan_lambda, stride.tan_lambda, 1.0f);
        Pose kink = moved(node->pose, -0.5f * stride.path_cm);
        result->kink.rad =
            quick_root(mad(square(bend.kicks[KICK_TURN]), secant2, square(bend.kicks[KICK_RISE]))) / secant2;
        result->kink.x_cm = kink.x_cm;
        result->kink.y_cm = kink.y_cm;
        result->kink.z_cm = kink.z_cm;
    }
    if (hits_before >= KINK_ARM_HITS - 1 && route->premise.hit_count - hits_before >= KINK_ARM_HITS - 1 &&
        bend.kink_chi2 > result->likely_kink.chi2) {
        result->likely_kink.chi2 = bend.kink_chi2;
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

/* The last time, it also sums up the hits. Fills their `rows`, unless that is NULL. */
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
                rows[hit] = row_of_reading(bunch, &lookout, &pulse, wire, &at, track_cm2, premise->has_slope);
        }
    }
    note_timing(&timing, &result->pace);
    result->hits.side_changes = count_bits((int32_t)(premise->on_left ^ premise->on_left >> 1));
    result->dedx = dedx_of(&deposits);
    premise->log_kev_per_cm = result->dedx.log_kev_per_cm;
}

/* But for the target's, these only hold what the hits leave free. */
INLINE void add_priors(const Physics *physics, const Pose *pose, bool is_at_target, bool has_slope,
                       Information *known)
{
    const Target *target = &physics->target;
    known->matrix[cell(PHI, PHI)] += 4.0f;
    known->matrix[cell(CURVATURE, CURVATURE)] +=
        reciprocal(square(mad(0.5f, magnitude(pose->curvature_per_cm), 0.02f)));
    known->matrix[cell(T0, T0)] += physics->t0_known ? 1e12f : 1.0f / 900;
    known->matrix[cell(TAN_LAMBDA, TAN_LAMBDA)] += has_slope ? 0.25f : 1e6f;
    /* A start ahead of the centre looks like one that is shifted along the beam. */
    float along_cm2 = mad(square(pose->tan_lambda), target->across_cm2, target->along_cm2 + 1e-6f);
    float ahead_cm = ahead_part(pose, target->x_cm - pose->x_cm, target->y_cm - pose->y_cm);
    add_prior(D0, is_at_target ? left_of_cm(pose, target->x_cm, target->y_cm) : 0.0f,
              is_at_target ? reciprocal(target->across_cm2 + 1e-6f) : 0.25f, known);
    add_prior(Z0, is_at_target ? target->z_cm - mad(pose->tan_lambda, ahead_cm, pose->z_cm) : 0.0f,
              is_at_target ? reciprocal(along_cm2) : 1.0f / 2500, known);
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
        allow_kink(pose, &stride);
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

INLINE Estimate estimate_of(Pose pose, const Smoothed *fit)
{
    Estimate estimate;
    apply_change(fit->change, &pose);
    estimate.pose = pose;
    UNROLL
    for (int32_t i = 0; i < COVARIANCE_CELLS; i++)
        estimate.covariance[i] = fit->covariance[i];
    return estimate;
}

INLINE float miss_chi2(const Target *target, const Estimate *fit, bool has_slope)
{
    const Pose *pose = &fit->pose;
    float across_cm = left_of_cm(pose, target->x_cm, target->y_cm);
    float across_cm2 = fit->covariance[cell(D0, D0)] + target->across_cm2;
    float mixed = fit->covariance[cell(D0, Z0)] / across_cm2;
    float along_cm =
        target->z_cm - pose->z_cm - mixed * across_cm -
        pose->tan_lambda * ahead_part(pose, target->x_cm - pose->x_cm, target->y_cm - pose->y_cm);
    float along_cm2 = fit->covariance[cell(Z0, Z0)] + target->along_cm2 - square(mixed) * across_cm2;
    return clamp(square(across_cm) / across_cm2 + (has_slope ? square(along_cm) / along_cm2 : 0.0f), 0.0f,
                 1e9f);
}

/* A fit that has run away can take ages over a short way, and one that is all scattering can round a variance
 * to less than 0. */
INLINE bool is_sane(const Estimate *fit)
{
    const Pose *pose = &fit->pose;
    bool holds = magnitude(pose->time_ns) < 1900.0f && radius2_cm2(pose) + square(pose->z_cm) < 1e8f &&
                 magnitude(pose->cos_phi) < 2.0f && magnitude(pose->tan_lambda) < 1e3f;
    UNROLL
    for (int32_t row = 0; row < HELIX_PARAMETERS; row++)
        holds = holds && fit->covariance[cell(row, row)] >= 0.0f && fit->covariance[cell(row, row)] < 1e12f;
    return holds;
}

INLINE void choose_species(const Physics *physics, float momentum_doubt, Route *route, const RouteRoom *room,
                           Explanation *result)
{
    result->middle_inverse_gev = inverse_gev_at(physics, &room->nodes[middle_node(route)].pose);
    Dedx dedx = result->dedx;
    dedx.weight = route->premise.has_slope ? dedx.weight : 0.0f;
    result->identity =
        identify(dedx, result->middle_inverse_gev, momentum_doubt, route->premise.is_from_target);
    route->premise.species = (int8_t)result->identity.species;
}

/* Completes the result of the last pass. */
INLINE bool conclude(const Bunch *bunch, const Route *route, const RouteRoom *room, Explanation *result)
{
    const Physics *physics = &bunch->physics;
    const Node *last = &room->nodes[route->node_count - 1];
    Premise *premise = &result->premise;
    result->middle_x0 = clamp(route->middle_x0, 0.0f, 1.0f);
    *premise = route->premise;
    premise->knows_sides = true;
    premise->path_cm = result->hits.path_cm;
    premise->kink_hit = route->kink_node ? premise->kink_hit : 0;
    premise->first = premise->is_from_target ? room->nodes[route->first_hit_node].pose : result->start.pose;
    float mass_gev = mass_gev_of(premise->species), free_chi2 = result->chi2;
    result->last =
        coasted(physics, last->pose, mass_gev, clamp(result->hits.path_cm - last->path_cm, -20.0f, 20.0f));
    result->other_slope = find_other_slope(&room->skewed, &route->skewed, premise->on_left);
    Estimate free = result->start;
    if (premise->is_from_target) {
        Smoothed fit;
        Information known = room->at_first_hit;
        add_priors(physics, &premise->first, false, premise->has_slope, &known);
        free_chi2 = solve_information(&known, &fit);
        free = estimate_of(premise->first, &fit);
    }
    bool came_from_there = walk_to_beam_line(bunch, mass_gev, &free) < 0.0f;
    result->free = free;
    result->target_chi2 = premise->is_from_target ? clamp(result->chi2 - free_chi2, 0.0f, 1e9f)
                          : came_from_there       ? miss_chi2(&physics->target, &free, premise->has_slope)
                                                  : NAN;
    result->cost =
        mad(STRANGER_CHI2, result->hits.strangers, result->chi2) + (premise->kink_hit ? KINK_CHI2 : 0.0f);
    return is_sane(&result->start) && is_sane(&free);
}

/* False if it has too few hits. */
INLINE bool open_route(const Bunch *bunch, const Premise *premise, Landing *landing, Route *route,
                       RouteRoom *room)
{
    const Pulses pulses = {bunch->output.pulses + premise->first_pulse, bunch->detector.own_wires, landing,
                           premise->sense, premise->hit_count - 1};
    const Route empty = {*premise, pulses, 0, 0, 0, 0.0f, {0}};
    UNROLL
    for (int32_t hit = 0; hit <= 32; hit += 4)
        prefetch(pulse_at(&pulses, hit));
    *route = empty;
    lay_nodes(bunch, route, room);
    return route->premise.hit_count >= LEAST_ROUTE_HITS;
}

/* False if the fit has run away. */
INLINE bool solve_at_start(const Physics *physics, const Route *route, const RouteRoom *room,
                           Information known, Smoothed *fit, Explanation *result)
{
    Pose start = room->nodes[0].pose;
    add_priors(physics, &start, route->premise.is_from_target, route->premise.has_slope, &known);
    float chi2 = solve_information(&known, fit);
    result->chi2 = greater(chi2, 0.0f);
    result->start = estimate_of(start, fit);
    return chi2 > -1.0f && chi2 < 1e9f;
}

/* `result` starts as zeros. Also chooses the species, if there are energies. False if the fit fails. With
 * `rows`, it ends on the way out that fills them, and concludes nothing. */
INLINE bool fit_route(const Bunch *bunch, const Premise *premise, RouteRoom *room, Explanation *result,
                      TfHitDetail *rows)
{
    ON_CHIP(Landing, landing, FIT_THREADS);
    Route route;
    if (!open_route(bunch, premise, landing, &route, room))
        return false;
    NO_UNROLL
    for (int32_t pass = 1;; pass++) {
        bool is_last = pass == premise->passes;
        Information known = go_inwards(bunch, pass == 1, !is_last || rows, &route, room, NULL);
        Smoothed fit;
        if (!solve_at_start(&bunch->physics, &route, room, known, &fit, result))
            return false;
        if (is_last && !rows)
            return conclude(bunch, &route, room, result);
        float momentum_doubt = momentum_doubt_of(&result->start);
        go_outwards(bunch, pass + 1 == premise->passes, fit, &route, room, result, is_last ? rows : NULL);
        if (is_last)
            return true;
        choose_species(&bunch->physics, momentum_doubt, &route, room, result);
    }
}

/* The same in one pass and without a smoother, for a track that keeps close to the search's helix. It looks
 * for no kink and no other slope, and the fit has the premise's species whatever the result's. */
INLINE bool fit_route_at_once(const Bunch *bunch, const Premise *premise, RouteRoom *room,
                              Explanation *result)
{
    ON_CHIP(Landing, landing, PLAIN_THREADS);
    Route route;
    if (!open_route(bunch, premise, landing, &route, room))
        return false;
    SoleSums sums = {no_deposits(premise->log_kev_per_cm), {0}};
    Information known = go_inwards(bunch, false, false, &route, room, &sums);
    Smoothed fit;
    if (!solve_at_start(&bunch->physics, &route, room, known, &fit, result))
        return false;
    result->hits = sums.hits;
    result->dedx = dedx_of(&sums.deposits);
    choose_species(&bunch->physics, momentum_doubt_of(&result->start), &route, room, result);
    route.premise.species = premise->species;
    return conclude(bunch, &route, room, result);
}

#endif
