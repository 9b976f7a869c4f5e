/* What the tracks around one say of it: when their collision was, and whether any ends where it does. */
#ifndef PARTICLES_COMPANY_H
#define PARTICLES_COMPANY_H

#include "finder/stages/fit/network.h"
#include "finder/stages/fit/places.h"
#include "finder/stages/particles/records.h"

#define FAR_CM2 1e5f
enum { HEARD_AT_ONCE = 24 };

/* From one end of a track to the nearest end of another: the last hit of one from the target, or either end
 * of any other. Time counts as a length. */
typedef struct {
    float from_target_cm2, other_cm2;
} Contacts;

typedef struct {
    float in_time, from_target_in_time;
    float late_sum_ns, late_weight; /* against the tracks from the target, the nearest in time above all */
    float longer_twin;              /* the least unlikeness of a track with more hits */
    Contacts first, last;
    int32_t daughter; /* the rank of the track that starts nearest to its last hit, or -1 */
} Company;

INLINE int32_t reported_track_count(const Bunch *bunch)
{
    return bunch->output.tally->needed[LIST_TRACKS] - bunch->output.tally->unreported_tracks;
}

/* When light would have left the target to be there with the particle. */
INLINE float latest_start_ns(const Physics *physics, const Pose *pose)
{
    float way_cm = quick_root(radius2_cm2(pose) + square(pose->z_cm - physics->target.z_cm));
    return physics->t0_known ? pose->time_ns : mad(way_cm, -1 / LIGHT_CM_PER_NS, pose->time_ns);
}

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

INLINE float contact_cm2(const Pose *own, const Pose *other, float seeds_apart_ns, float z_share)
{
    float dx_cm = own->x_cm - other->x_cm, dy_cm = own->y_cm - other->y_cm,
          dz_cm = z_share * (own->z_cm - other->z_cm);
    return mad(dx_cm, dx_cm,
               mad(dy_cm, dy_cm,
                   mad(dz_cm, dz_cm, square(0.5f * (seeds_apart_ns + own->time_ns - other->time_ns)))));
}

/* Returns whether it is near enough in time to be of the same collision. */
INLINE bool hear_track(const Sketch *own, const Sketch *other, Company *company)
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
        company->late_weight += weight;
        company->late_sum_ns = mad(weight, later_ns, company->late_sum_ns);
    }
    return magnitude(later_ns) < 25.0f;
}

INLINE void meet_track(const Sketch *own, const Sketch *other, int32_t other_rank, Company *company)
{
    float seeds_ns = ns_of(own->seed_ticks - other->seed_ticks);
    Pose first = other->first, last = other->last;
    if (other->hits >= own->hits)
        company->longer_twin = lesser(unlikeness(&own->first, &first), company->longer_twin);
    float z_share = own->has_slope && other->has_slope ? 0.4f : 0.05f;
    float to_first_cm2 = contact_cm2(&own->first, &last, seeds_ns, z_share),
          to_last_cm2 = contact_cm2(&own->last, &last, seeds_ns, z_share);
    if (other->is_from_target) {
        company->first.from_target_cm2 = lesser(to_first_cm2, company->first.from_target_cm2);
        company->last.from_target_cm2 = lesser(to_last_cm2, company->last.from_target_cm2);
        return;
    }
    float sister_cm2 = contact_cm2(&own->first, &first, seeds_ns, z_share),
          daughter_cm2 = contact_cm2(&own->last, &first, seeds_ns, z_share);
    if (lesser(to_last_cm2, daughter_cm2) < company->last.other_cm2)
        company->daughter = daughter_cm2 < to_last_cm2 ? other_rank : -1;
    company->first.other_cm2 = lesser(lesser(to_first_cm2, sister_cm2), company->first.other_cm2);
    company->last.other_cm2 = lesser(lesser(to_last_cm2, daughter_cm2), company->last.other_cm2);
}

/* The sketches are in the order of their seeds. `own` may be turned against the one at its rank. */
INLINE Company company_of(const Bunch *bunch, const Sketch *own, int32_t rank)
{
    const Sketch *sketches = bunch->output.sketches;
    const int32_t reach_ticks = COMPANY_NS * TICKS_PER_NS, count = reported_track_count(bunch);
    const Contacts none = {FAR_CM2, FAR_CM2};
    Company company = {0, 0, 0, 0, FAR_CM2, none, none, -1};
    int32_t first = rank;
    NO_UNROLL
    while (first && own->seed_ticks - sketches[first - 1].seed_ticks < reach_ticks)
        first = later(first - 8, 0);
    /* Few are met, and the threads of a warp do that together. */
    NO_UNROLL
    for (; first < count && sketches[first].seed_ticks - own->seed_ticks < reach_ticks;
         first += HEARD_AT_ONCE) {
        uint32_t near = 0;
        NO_UNROLL
        for (int32_t i = 0; i < HEARD_AT_ONCE; i++)
            if (first + i < count && first + i != rank)
                near |= (uint32_t)hear_track(own, &sketches[first + i], &company) << i;
        NO_UNROLL
        for (; near; near &= near - 1) {
            int32_t other = first + count_bits((int32_t)(~near & (near - 1)));
            meet_track(own, &sketches[other], other, &company);
        }
    }
    return company;
}

/* Of the track's t0, after its collision's. */
INLINE float lateness_ns(const Company *company)
{
    return company->late_weight > 0.0f ? company->late_sum_ns / company->late_weight : 100.0f;
}

INLINE float contact_clue(float cm2)
{
    return size_clue(0.5f * quick_root(cm2));
}

#endif
