/* What the tracks around one say of it: when their collision was, and whether any ends where it does. */
#ifndef PARTICLES_COMPANY_H
#define PARTICLES_COMPANY_H

#include "finder/stages/particles/junction.h"

#define FAR_UNLIKE 1e5f
#define SAME_COLLISION_NS 13.0f
#define NO_COLLISION_NS (-1e3f)
enum { NEAR_ENDS = 24, RATED_JUNCTIONS = 2 };

/* 0 for two arcs of one circle, and large for unlike ones. Either may run the other way. */
INLINE float unlikeness(const Pose *one, const Pose *other)
{
    float bend = one->curvature_per_cm, other_bend = other->curvature_per_cm, both = bend * other_bend;
    /* Between the centres, times both curvatures. */
    float dx = mad(both, one->x_cm - other->x_cm, mad(bend, other->sin_phi, -other_bend * one->sin_phi));
    float dy = mad(both, one->y_cm - other->y_cm, mad(other_bend, one->cos_phi, -bend * other->cos_phi));
    return mad(dx, dx, mad(dy, dy, square(magnitude(bend) - magnitude(other_bend)))) *
           reciprocal(mad(bend, bend, mad(other_bend, other_bend, 1e-12f)));
}

/* Of a track's t0 against those of the tracks from the target, the nearest in time above all. */
typedef struct {
    float sum_ns, weight;
} Lateness;

/* Returns whether it is near enough in time to be of the same collision. */
INLINE bool hear_track(const Sketch *own, const Sketch *other, Lateness *lateness, Company *company)
{
    int32_t seeds_ticks = own->seed_ticks - other->seed_ticks, hits = other->hits;
    float later_ns = ns_of(seeds_ticks) + own->t0_ns - other->t0_ns;
    bool is_from_target = other->is_from_target;
    float width_ns2 =
        mad(2.0f, own->t0_ns2 + other->t0_ns2, own->is_from_target && is_from_target ? 1.0f : 6.0f);
    float in_time = square(width_ns2 * reciprocal(mad(later_ns, later_ns, width_ns2)));
    if (!hits || abs(seeds_ticks) >= COMPANY_NS * TICKS_PER_NS || !(magnitude(later_ns) < 120.0f))
        return false;
    company->in_time += in_time;
    if (is_from_target) {
        float weight = in_time * reciprocal(other->t0_ns2 + 1.0f) *
                       (own->is_from_target || later_ns > -3.0f ? 1.0f : 0.1f);
        company->from_target_in_time += in_time;
        lateness->weight += weight;
        lateness->sum_ns = mad(weight, later_ns, lateness->sum_ns);
    }
    return magnitude(later_ns) < SAME_COLLISION_NS;
}

/* The least remote of the ends that one may have met, as twice the rank and the end; -1 for none. */
typedef struct {
    int32_t ends[RATED_JUNCTIONS];
    float remoteness_cm[RATED_JUNCTIONS];
} Partners;

/* The sketches are in the order of their seeds. */
INLINE Company company_of(const Bunch *bunch, int32_t rank)
{
    const Physics *physics = &bunch->physics;
    const Sketch *sketches = bunch->output.sketches, *own = &sketches[rank];
    const int32_t reach_ticks = COMPANY_NS * TICKS_PER_NS, count = bunch->output.tally->needed[LIST_TRACKS];
    const Continuation ends[2] = {continuation_of(physics, own, FIRST_END, own->seed_ticks),
                                  continuation_of(physics, own, LAST_END, own->seed_ticks)};
    const Partners nobody = {{-1, -1}, {NO_JUNCTION_CM, NO_JUNCTION_CM}};
    Partners partners[2] = {nobody, nobody};
    Company company = {0, 0, NO_COLLISION_NS, FAR_UNLIKE, {no_junctions(), no_junctions()}};
    Lateness lateness = {0.0f, 0.0f};
    int32_t first = rank, near[NEAR_ENDS], near_count = 0;
    NO_UNROLL
    while (first && own->seed_ticks - sketches[first - 1].seed_ticks < reach_ticks)
        first = later(first - 8, 0);
    /* Few are near, and the threads of a warp meet those together. One that is long and from the target began
     * there. */
    NO_UNROLL
    for (; first < count && sketches[first].seed_ticks - own->seed_ticks < reach_ticks; first++) {
        const Sketch *other = &sketches[first];
        if (first == rank || !hear_track(own, other, &lateness, &company) || near_count + 2 > NEAR_ENDS)
            continue;
        near[near_count++] = 2 * first + LAST_END;
        if (!other->is_from_target || other->hits < LONG_TRACK_HITS)
            near[near_count++] = 2 * first + FIRST_END;
    }
    NO_UNROLL
    for (int32_t i = 0; i < near_count; i++) {
        const Sketch *other = &sketches[near[i] / 2];
        const Continuation others = continuation_of(physics, other, near[i] % 2, own->seed_ticks);
        if (other->hits >= own->hits)
            company.longer_twin =
                lesser(unlikeness(&ends[FIRST_END].pose, &others.pose), company.longer_twin);
        UNROLL
        for (int32_t end = FIRST_END; end <= LAST_END; end++)
            keep_nearest(near[i], junction_of(&ends[end], &others).remoteness_cm, RATED_JUNCTIONS,
                         partners[end].ends, partners[end].remoteness_cm);
    }
    NO_UNROLL
    for (int32_t i = 0; i < 2 * RATED_JUNCTIONS; i++) {
        int32_t end = i % 2, other = partners[end].ends[i / 2];
        if (!any_in_warp(other >= 0))
            continue;
        const Junctions rated =
            rate_junction(bunch, own, end, other < 0 ? own : &sketches[other / 2], other & 1);
        if (other >= 0)
            add_junction(&rated, &company.ends[end]);
    }
    if (lateness.weight > 0.0f)
        company.collision_ns = own->t0_ns - lateness.sum_ns / lateness.weight;
    return company;
}

/* Of a time, after the collision's. */
INLINE float lateness_ns(const Company *company, float time_ns)
{
    return clamp(time_ns - company->collision_ns, -100.0f, 100.0f);
}

#endif
