/* A fit's reference track: a row of nodes, with a few hits around each. */
#ifndef PARTICLES_NODES_H
#define PARTICLES_NODES_H

#include "finder/stages/particles/other_slope.h"
#include "finder/stages/particles/pulses.h"

#define NODE_STRIDES 1.4f /* the longest stretch of hits that share a node */
#define GAP_STRIDES 2.2f  /* a longer way between two nodes gets one without hits */

enum { NODE_HITS = 7, MOST_NODES = 20 };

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

#endif
