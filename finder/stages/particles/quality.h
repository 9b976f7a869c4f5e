/* The probability that a track is sound, from clues in its own fit and in the tracks around it. */
#ifndef PARTICLES_QUALITY_H
#define PARTICLES_QUALITY_H

#include "finder/stages/particles/outcome.h"

enum { TRACK_CLUES = 59 };

WEIGHTS track_weights[WEIGHT_COUNT(TRACK_CLUES, WIDE_UNITS)] = {
#include "finder/stages/particles/track_weights.inc"
};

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

INLINE float apart_cm2(const Pose *one, const Pose *other, float z_share)
{
    float dx_cm = one->x_cm - other->x_cm, dy_cm = one->y_cm - other->y_cm;
    return mad(dx_cm, dx_cm, mad(dy_cm, dy_cm, square(z_share * (one->z_cm - other->z_cm))));
}

typedef struct {
    float in_time, from_target_in_time, hits_around;
    float longer_twin, shorter_twin, earlier_twin;           /* the least unlikeness of each kind */
    float parent_cm2, daughter_cm2, sister_cm2, head_on_cm2; /* the nearest ends */
} Company;

INLINE void meet_track(const Sketch *own, const Sketch *other, Company *company)
{
    float later_ns = to_real(own->seed_ticks - other->seed_ticks) / TICKS_PER_NS + own->t0_ns - other->t0_ns;
    company->hits_around += to_real(other->hits);
    if (!(magnitude(later_ns) < 120.0f))
        return;
    float width_ns2 = mad(2.0f, own->t0_ns2 + other->t0_ns2, 1.0f);
    float in_time = square(width_ns2 * reciprocal(mad(later_ns, later_ns, width_ns2)));
    company->in_time += in_time;
    company->from_target_in_time += other->is_from_target ? in_time : 0.0f;
    Pose first = other->first;
    float twin = unlikeness(&own->first, &first);
    if (other->hits >= own->hits)
        company->longer_twin = lesser(twin, company->longer_twin);
    else
        company->shorter_twin = lesser(twin, company->shorter_twin);
    if (later_ns > 2.0f)
        company->earlier_twin = lesser(twin, company->earlier_twin);
    if (!(magnitude(later_ns) < 40.0f))
        return;
    Pose last = other->last;
    float z_share = own->has_slope && other->has_slope ? 0.3f : 0.0f;
    company->parent_cm2 = lesser(apart_cm2(&own->first, &last, z_share), company->parent_cm2);
    company->daughter_cm2 = lesser(apart_cm2(&own->last, &first, z_share), company->daughter_cm2);
    company->sister_cm2 = lesser(apart_cm2(&own->first, &first, z_share), company->sister_cm2);
    company->head_on_cm2 = lesser(apart_cm2(&own->last, &last, z_share), company->head_on_cm2);
}

/* The sketches are in the order of their seeds. */
INLINE Company company_of(const Bunch *bunch, int32_t rank)
{
    const Sketch *sketches = bunch->output.sketches, own = sketches[rank];
    const int32_t reach_ticks = COMPANY_NS * TICKS_PER_NS, count = reported_track_count(bunch);
    const float far = 1e12f;
    Company company = {0, 0, 0, far, far, far, far, far, far, far};
    int32_t other = rank;
    NO_UNROLL
    while (other && own.seed_ticks - sketches[other - 1].seed_ticks < reach_ticks)
        other--;
    NO_UNROLL
    for (; other < count && sketches[other].seed_ticks - own.seed_ticks < reach_ticks; other++)
        if (other != rank && sketches[other].hits)
            meet_track(&own, &sketches[other], &company);
    return company;
}

INLINE float twin_clue(float unlike)
{
    return reciprocal(mad(100.0f, unlike, 1.0f));
}

INLINE float nearness_clue(float distance_cm2)
{
    return reciprocal(mad(1.0f / 3, quick_root(distance_cm2), 1.0f));
}

INLINE void rate_particle(const Bunch *bunch, Step step, int32_t rank)
{
    (void)step;
    const ChunkOutput *output = &bunch->output;
    if (rank >= reported_track_count(bunch) || !output->sketches[rank].hits)
        return;
    const Terrain *terrain = &bunch->detector.terrain;
    const Company company = company_of(bunch, rank);
    const FoundTrack *found = &output->found[output->sketches[rank].found];
    const Explanation *best = verdict_of(&output->inquiries[output->sketches[rank].found]);
    const Joint joint = joint_of(bunch, output->sketches[rank].found);
    const Premise *premise = &best->premise;
    const HitSummary *hits = &best->hits;
    const Pose *first = &premise->first, *last = &best->last;
    const TfTrack *track = &output->tracks[rank];
    TfParticle *particle = &output->particles[rank];
    bool has_dedx = best->dedx.weight > 0.0f;
    float per_hit = reciprocal(to_real(premise->hit_count));
    float curvature_per_cm = (premise->is_from_target ? best->start : best->free).pose.curvature_per_cm;
    float clues[] = {
        size_clue(company.in_time),
        size_clue(company.from_target_in_time),
        size_clue(0.005f * company.hits_around),
        twin_clue(company.longer_twin),
        twin_clue(company.shorter_twin),
        twin_clue(company.earlier_twin),
        nearness_clue(company.parent_cm2),
        nearness_clue(company.daughter_cm2),
        nearness_clue(company.sister_cm2),
        nearness_clue(company.head_on_cm2),

        0.3f * joint.kin_odds,
        size_clue(0.1f * to_real(joint.later_hits)),
        size_clue(found->score * reciprocal(to_real(found->hit_count))),
        size_clue(to_real(found->lost_hits)),
        to_real(was_followed(&bunch->physics, found)),

        size_clue(0.25f * to_real(premise->hit_count)),
        size_clue(to_real(hits->skewed)),
        size_clue(to_real(track->n_hits - premise->hit_count)),
        size_clue(hits->strangers),
        hits->strangers_at_ends,
        size_clue(best->chi2 * reciprocal(to_real(track->ndf + 1))),
        size_clue(found->chi2 * reciprocal(to_real(found->ndf + 1))),
        size_clue(hits->worst_pull2),
        size_clue(to_real(hits->beyond_wall)),
        hits->doubtful_sides * per_hit,
        clamp(hits->drift_walls * per_hit, 0.0f, 1.0f),
        size_clue(hits->path_cm * per_hit),
        size_clue(hits->longest_gap_cm),
        size_clue(hits->path_cm * magnitude(first->curvature_per_cm)),
        size_clue(300.0f * magnitude(first->curvature_per_cm)),
        size_clue(10.0f * track->pt_gev),
        size_clue(100.0f * track->sigma_pt_gev / track->pt_gev),
        size_clue(20.0f * magnitude(curvature_per_cm / found->helix.curvature_per_cm - 1.0f)),
        signed_clue(20.0f * (last->curvature_per_cm / first->curvature_per_cm - 1.0f)),
        size_clue(track->sigma_t0_ns),
        to_real(bunch->physics.t0_known),
        to_real(premise->is_from_target),
        to_real(premise->has_slope),
        to_real(track->kind == TF_TRACK_CURLER),
        to_real(premise->kink_hit != 0),
        size_clue(20.0f * particle->kink_rad),
        target_clue(best),
        size_clue(100.0f * (1.0f - particle->direction_probability)),
        to_real(premise->sense < 0),
        size_clue(radius_at(&best->free.pose)),
        signed_clue(premise->has_slope ? 0.2f * best->free.pose.z_cm : 0.0f),
        signed_clue(first->tan_lambda),
        size_clue(20.0f * track->sigma_tan_lambda),
        clamp(depth_of(terrain, first), -1.0f, 2.0f),
        clamp(depth_of(terrain, last), -1.0f, 2.0f),
        outward_share(first),
        outward_share(last),
        0.1f * room_to_end_cm(terrain, first),
        0.1f * room_to_end_cm(terrain, last),
        to_real(has_dedx),
        signed_clue(best->identity.pull),
        size_clue(best->dedx.scatter),
        best->identity.probabilities[TF_ELECTRON],
        has_dedx ? clamp(best->dedx.log_kev_per_cm, -2.0f, 5.0f) : 0.0f,
    };
    static_assert(sizeof clues / sizeof *clues == TRACK_CLUES, "count the clues, and train again");
    particle->quality = judge(track_weights, clues, TRACK_CLUES);
}

#endif
