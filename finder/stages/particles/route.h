/* Fits one premise about a track's hits: where it began, which way it flew and whether it has a kink.
 *
 * The reference track is a row of nodes, with a few hits around each. A pass goes along it twice. Outwards it
 * moves each node onto the smoothed track, weighs each hit's two sides and its being a stranger, and sums the
 * hits into their node. Inwards it filters those sums through the field and the matter. */
#ifndef PARTICLES_ROUTE_H
#define PARTICLES_ROUTE_H

#include "finder/stages/particles/other_slope.h"

#define KINK_CHI2 22.0f
#define NODE_STRIDES 1.4f /* the longest stretch of hits that share a node */
#define GAP_STRIDES 1.8f  /* a longer way between two nodes gets one without hits */
#define FIRST_PASS_DOUBT_CM 0.02f

/* The passes of a fit that starts near its end, and of any other. */
enum { FEW_PASSES = 2, MANY_PASSES = 3 };
enum { NODE_HITS = 5, MOST_NODES = 22, KINK_ARM_HITS = 4, LEAST_ROUTE_HITS = 5 };

typedef struct {
    alignas(16) Pose pose;
    float field_share, path_cm; /* the latter from the first hit */
    float x0;                   /* from the start */
    int32_t end_hit;
    Stride stride;                  /* that leads here, */
    float offset[HELIX_PARAMETERS]; /* and from its end to the pose */
    union {
        Information hits;      /* after the way out */
        KickGain gains[KICKS]; /* after the way in */
    };
} Node;

/* A thread's room for one route. */
typedef struct {
    Node nodes[MOST_NODES];
    Information at_first_hit; /* what the hits alone say */
    Stance stances[MOST_ROUTE_HITS];
    StereoHits skewed;
} RouteRoom;

typedef struct {
    Premise premise;
    const Pulse *pulses; /* the first; the others follow by premise.sense */
    int32_t node_count, first_hit_node, kink_node;
    Smoothed start;
    SkewedList skewed;
} Route;

INLINE Pulse pulse_of(const Route *route, int32_t index)
{
    return route->pulses[route->premise.sense * index];
}

INLINE void add_node(const Pose *pose, float field_share, float path, int32_t end_hit, Route *route,
                     RouteRoom *room)
{
    Node *node = &room->nodes[route->node_count++];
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
    return 1 + whole(clamp(mad(path, reciprocal(longest_cm), -0.75f), 0.0f, MOST_NODES / 3));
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
        room->nodes[index].pose = pose;
    }
}

/* Gives the node at `pose` the next hits, and returns the path to their middle. */
INLINE float gather_hits(const Route *route, const Pose *pose, float longest_cm, int32_t most,
                         int32_t *end_hit)
{
    const Premise *premise = &route->premise;
    int32_t first = *end_hit, limit = first < premise->kink_hit ? premise->kink_hit : premise->hit_count;
    OwnWire wire = pulse_of(route, first).wire;
    float near_cm = path_to_wire(pose, wire, path_to_wire(pose, wire, 0.0f)), far_cm = near_cm;
    NO_UNROLL
    for (*end_hit = earlier(first + most, limit); *end_hit > first + 1; --*end_hit) {
        float last_cm = path_to_wire(pose, pulse_of(route, *end_hit - 1).wire, near_cm);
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
    add_node(&pose, deflection_ahead(&bunch->detector, &pose, 0.0f).bend, 0.0f, end_hit, route, room);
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
        add_node(&pose, deflection.bend, walked_cm += path, end_hit, route, room);
    }
    premise->hit_count = end_hit;
}

INLINE void note_hit(const Pulse *pulse, const Reading *at, float side, float belief, bool is_at_end,
                     float path, HitSummary *hits)
{
    float radius_cm = at->drift.radius_cm;
    hits->skewed += is_stereo(pulse);
    hits->believed += belief > 0.5f;
    hits->believed_skewed += belief > 0.5f && is_stereo(pulse);
    hits->met += belief > 0.5f && magnitude(at->distance_cm) < 2.0f * at->wall_cm;
    hits->beyond_wall += radius_cm < 0.0f || radius_cm > at->wall_cm;
    hits->strangers += 1.0f - belief;
    hits->strangers_at_ends += is_at_end ? 1.0f - belief : 0.0f;
    hits->longest_gap_cm = greater(path - hits->path_cm, hits->longest_gap_cm);
    hits->path_cm = path;
    hits->drift_walls = mad(radius_cm, reciprocal(at->wall_cm), hits->drift_walls);
    hits->doubtful_sides += mad(-side, side, 1.0f);
    hits->worst_pull2 = greater(square(radius_cm - magnitude(at->distance_cm)) * reciprocal(at->variance_cm2),
                                hits->worst_pull2);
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

/* The first pass has no smoothed track yet. Fills the hits' `rows`, unless that is NULL. */
INLINE void go_outwards(const Bunch *bunch, int32_t pass, Route *route, RouteRoom *room, Explanation *result,
                        TfHitDetail *rows)
{
    Premise *premise = &route->premise;
    const bool is_first = pass == 1, is_last = pass == premise->passes;
    const HitSummary no_hits = {0};
    const SkewedList no_skewed = {0};
    Smoothed track = route->start;
    Deposits deposits = no_deposits(premise->log_kev_per_cm);
    float per_hit = 2.0f * reciprocal(to_real(premise->hit_count));
    uint64_t on_left = 0;
    result->hits = no_hits;
    route->skewed = no_skewed;
    Pulse next = pulse_of(route, 0); /* loaded a hit ahead */
    Stance next_stance = {0.0f, 0.0f};
    if (!is_first)
        next_stance = room->stances[0];
    NO_UNROLL
    for (int32_t index = 0, hit = 0; index < route->node_count; index++) {
        Node *node = &room->nodes[index];
        Lookout lookout = {node->pose, node->field_share, 0.0f};
        if (!is_first) {
            if (index)
                smooth_node(route, index, hit, node, &track, result);
            apply_change(track.change, &lookout.pose);
            node->pose = lookout.pose;
        }
        if (index < route->first_hit_node)
            continue;
        lookout.ns_per_cm =
            flight_ns_per_cm_at(&bunch->physics, &lookout.pose, mass_gev_of(premise->species));
        Information sums = {{0}, {0}, 0.0f};
        float node_cm = node->path_cm;
        NO_UNROLL
        for (int32_t end_hit = node->end_hit; hit < end_hit; hit++) {
            Pulse pulse = next;
            Stance stance = next_stance;
            next = pulse_of(route, earlier(hit + 1, premise->hit_count - 1));
            if (!is_first)
                next_stance = room->stances[earlier(hit + 1, premise->hit_count - 1)];
            Reading at = read_pulse(bunch, &lookout, &pulse);
            float belief = 1.0f, track_cm2 = 0.0f;
            if (is_first) {
                stance.side = (premise->knows_sides ? premise->on_left >> hit & 1 : at.distance_cm > 0.0f)
                                  ? 1.0f
                                  : -1.0f;
                stance.weight_per_cm2 = reciprocal(at.variance_cm2 + square(FIRST_PASS_DOUBT_CM));
            } else {
                float gains[HELIX_PARAMETERS];
                float miss_cm = take_side(stance.side, &at);
                track_cm2 = greater(spread_of(track.covariance, at.slopes, gains), 0.0f);
                belief = weigh_reading(&at, miss_cm, track_cm2, &stance);
            }
            if (is_last) {
                note_hit(&pulse, &at, stance.side, belief, hit < 2 || hit >= premise->hit_count - 2,
                         node_cm + at.path_cm, &result->hits);
                result->hits.side_shares =
                    mad(side_variance_cm2(&at, stance.side), stance.weight_per_cm2, result->hits.side_shares);
                list_skewed(&at, hit, node_cm + at.path_cm, &room->skewed, &route->skewed);
                on_left |= (uint64_t)(stance.side > 0.0f) << hit;
            }
            room->stances[hit] = stance;
            float miss_cm = take_side(stance.side, &at);
            inform(at.slopes, miss_cm, stance.weight_per_cm2, &sums);
            if (!is_first && pulse.log_kev > NO_ENERGY && belief > 0.5f && premise->has_slope) {
                const Drift *cell = &bunch->detector.drifts[LAYER_OF(pulse.place)];
                float lateness = mad(to_real(hit) + 0.5f, per_hit, -1.0f);
                if (bunch->detector.shape == RINGS && cell->half_depth_cm > 0.0f)
                    add_open_chord(cell, &lookout.pose, &pulse, &at, track_cm2, lateness, &deposits);
                else
                    add_chord(&pulse, &at, track_cm2, lateness, &deposits);
            }
            if (rows)
                rows[hit] = row_of_reading(bunch, &lookout, &pulse, &at, track_cm2, premise->has_slope);
        }
        node->hits = sums;
    }
    result->dedx = dedx_of(&deposits);
    premise->log_kev_per_cm = result->dedx.log_kev_per_cm;
    premise->on_left = on_left;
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

/* Returns what is known at the start. */
INLINE Information go_inwards(const Bunch *bunch, bool is_last, const Route *route, RouteRoom *room)
{
    Information known = {{0}, {0}, 0.0f};
    Pose pose = room->nodes[route->node_count - 1].pose;
    float x0 = 0.0f;
    NO_UNROLL
    for (int32_t index = route->node_count - 1;; index--) {
        Node *node = &room->nodes[index];
        if (index >= route->first_hit_node)
            add_information(&node->hits, &known);
        if (index == route->first_hit_node)
            room->at_first_hit = known;
        node->x0 = x0;
        if (!index)
            return known;
        Pose before = node[-1].pose, end = before;
        float rough_cm = ahead_part(&end, pose.x_cm - end.x_cm, pose.y_cm - end.y_cm),
              offset[HELIX_PARAMETERS];
        Deflection deflection = deflection_ahead(&bunch->detector, &end, 0.5f * rough_cm);
        float path = path_on_circle(&end, deflection.bend * end.curvature_per_cm, pose.x_cm, pose.y_cm);
        Stride stride = take_stride(bunch, mass_gev_of(route->premise.species), LOSES_ENERGY, deflection,
                                    clamp(path, -1e3f, 1e3f), &end, &x0);
        if (index == route->kink_node)
            allow_kink(&pose, &stride);
        change_between(&end, &pose, offset);
        KickGain gains[KICKS];
        filter_stride(&stride, offset, &known, gains);
        pose = before;
        if (is_last) /* no smoother follows */
            continue;
        node->stride = stride;
        UNROLL
        for (int32_t row = 0; row < HELIX_PARAMETERS; row++)
            node->offset[row] = offset[row];
        UNROLL
        for (int32_t kick = 0; kick < KICKS; kick++)
            node->gains[kick] = gains[kick];
    }
}

INLINE Estimate estimate_of(Pose pose, const Smoothed *fit)
{
    Estimate estimate;
    estimate.pose = pose;
    UNROLL
    for (int32_t i = 0; i < COVARIANCE_CELLS; i++)
        estimate.covariance[i] = fit->covariance[i];
    return estimate;
}

INLINE Estimate changed_estimate(Pose pose, const Smoothed *fit)
{
    apply_change(fit->change, &pose);
    return estimate_of(pose, fit);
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

INLINE const Node *middle_node(const Route *route, const RouteRoom *room)
{
    return &room->nodes[(route->first_hit_node + route->node_count) / 2];
}

INLINE void choose_species(const Physics *physics, Route *route, const RouteRoom *room, Explanation *result)
{
    Estimate start = estimate_of(room->nodes[0].pose, &route->start);
    result->middle_inverse_gev = inverse_gev_at(physics, &middle_node(route, room)->pose);
    result->identity = identify(result->dedx, result->middle_inverse_gev, momentum_doubt_of(&start),
                                route->premise.is_from_target);
    route->premise.species = (int8_t)result->identity.species;
}

/* Completes the result of the last pass. */
INLINE bool conclude(const Bunch *bunch, const Route *route, const RouteRoom *room, float chi2,
                     Explanation *result)
{
    const Physics *physics = &bunch->physics;
    const Node *last = &room->nodes[route->node_count - 1];
    Premise *premise = &result->premise;
    result->chi2 = chi2;
    result->start = changed_estimate(room->nodes[0].pose, &route->start);
    result->middle_x0 = clamp(room->nodes[0].x0 - middle_node(route, room)->x0, 0.0f, 1.0f);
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
        free = changed_estimate(premise->first, &fit);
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

/* `result` starts as zeros. Also chooses the species, if there are energies. False if the fit has run away.
 * With `rows`, it ends on the way out that fills them, and concludes nothing. */
INLINE bool fit_route(const Bunch *bunch, const Premise *premise, RouteRoom *room, Explanation *result,
                      TfHitDetail *rows)
{
    const Physics *physics = &bunch->physics;
    Route route = {0};
    route.premise = *premise;
    route.pulses = bunch->output.pulses + premise->first_pulse;
    lay_nodes(bunch, &route, room);
    if (route.premise.hit_count < LEAST_ROUTE_HITS)
        return false;
    NO_UNROLL
    for (int32_t pass = 1;; pass++) {
        go_outwards(bunch, pass, &route, room, result, pass > premise->passes ? rows : NULL);
        if (pass > premise->passes)
            return true;
        if (pass > 1)
            choose_species(physics, &route, room, result);
        Information known = go_inwards(bunch, pass == premise->passes && !rows, &route, room);
        add_priors(physics, &room->nodes[0].pose, premise->is_from_target, premise->has_slope, &known);
        float chi2 = solve_information(&known, &route.start);
        if (!(chi2 > -1.0f && chi2 < 1e9f))
            return false;
        if (pass == premise->passes && !rows)
            return conclude(bunch, &route, room, greater(chi2, 0.0f), result);
    }
}

#endif
