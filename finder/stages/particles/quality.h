/* The probability that a track is sound, from clues in its own fit and in the tracks around it. */
#ifndef PARTICLES_QUALITY_H
#define PARTICLES_QUALITY_H

#include "finder/stages/particles/direction.h"

enum { FIT_CLUES = 57, INQUIRY_CLUES = 23, TRACK_CLUES = FIT_CLUES + INQUIRY_CLUES + 2 * JUNCTIONS_CLUES };

WEIGHTS track_weights[WEIGHT_COUNT(TRACK_CLUES, WIDE_UNITS, 1)] = {
#include "finder/stages/particles/track_weights.inc"
};

#define COPY_CLUES(from, count, to)                                                                          \
    static_assert(sizeof(from) == (count) * sizeof(float), "the clues are miscounted");                      \
    UNROLL                                                                                                   \
    for (int32_t i = 0; i < (count); i++)                                                                    \
    (to)[i] = (from)[i]

/* What the search and one pass of the filter tell. */
INLINE void describe_fitted(const Bunch *bunch, const Finding *finding, const Explanation *best, float *clues)
{
    const Terrain *terrain = &bunch->detector.terrain;
    const Premise *premise = &best->premise;
    const HitSummary *hits = &best->hits;
    const Pose *first = &premise->first, *last = &best->last;
    const Estimate *start = &best->start, *free = &best->free;
    const Pose perigee = coasted(&bunch->physics, free->pose, 0.0f, path_towards(&free->pose, 0.0f, 0.0f));
    const float d0_cm = left_part(&perigee, perigee.x_cm, perigee.y_cm);
    bool has_dedx = best->dedx.weight > 0.0f;
    float per_hit = reciprocal(to_real(premise->hit_count)),
          radius_cm = reciprocal(magnitude(start->pose.curvature_per_cm) + 1e-9f);
    const float own[] = {
        size_clue(0.25f * to_real(premise->hit_count)),
        size_clue(to_real(hits->skewed)),
        size_clue(hits->strangers),
        size_clue(best->chi2 * reciprocal(to_real(later(hits->believed - 3, 1)))),
        size_clue(hits->skewed_chi2 * reciprocal(to_real(hits->skewed + 1))),
        size_clue(hits->worst_pull2),
        size_clue(to_real(hits->beyond_wall)),
        clamp(hits->drift_walls * per_hit, 0.0f, 1.0f),
        size_clue(hits->path_cm * per_hit),
        size_clue(hits->longest_gap_cm),
        size_clue(to_real(hits->skipped_layers - hits->skipped_by_skewed)),
        size_clue(to_real(hits->skipped_by_skewed)),

        size_clue(hits->path_cm * magnitude(first->curvature_per_cm)),
        size_clue(10.0f * reciprocal(inverse_pt_at(&bunch->physics, &start->pose))),
        size_clue(100.0f * radius_cm * quick_root(start->covariance[cell(CURVATURE, CURVATURE)])),
        size_clue(100.0f * radius_cm * quick_root(free->covariance[cell(CURVATURE, CURVATURE)])),
        signed_clue(20.0f * (free->pose.curvature_per_cm / first->curvature_per_cm - 1.0f)),
        size_clue(best->target_chi2 >= 0.0f ? best->target_chi2 : 1e3f),
        size_clue(radius_at(&perigee)),
        signed_clue(first->curvature_per_cm < 0.0f ? -2.0f * d0_cm : 2.0f * d0_cm),
        size_clue(20.0f * quick_root(free->covariance[cell(TAN_LAMBDA, TAN_LAMBDA)])),
        size_clue(quick_root(free->covariance[cell(Z0, Z0)])),
        size_clue(10.0f * hits->side_shares * per_hit),
        to_real(hits->believed_skewed) * per_hit,
        signed_clue(premise->has_slope ? 0.2f * perigee.z_cm : 0.0f),
        signed_clue(first->tan_lambda),
        size_clue(20.0f * quick_root(start->covariance[cell(TAN_LAMBDA, TAN_LAMBDA)])),
        size_clue(quick_root(free->covariance[cell(T0, T0)])),
        to_real(bunch->physics.t0_known),

        clamp(depth_of(terrain, first), -1.0f, 2.0f),
        clamp(depth_of(terrain, last), -1.0f, 2.0f),
        outward_share(first),
        outward_share(last),
        0.1f * room_to_end_cm(terrain, first),
        0.1f * room_to_end_cm(terrain, last),
        0.03f * first->z_cm,
        size_clue(magnitude(first->x_cm)),

        to_real(has_dedx),
        has_dedx ? clamp(best->dedx.log_kev_per_cm, -2.0f, 5.0f) : 0.0f,
        size_clue(best->dedx.scatter),
        signed_clue(best->identity.pull),
        best->identity.probabilities[TF_ELECTRON],
        best->identity.probabilities[TF_KAON],
        best->identity.probabilities[TF_PROTON],

        size_clue(20.0f * magnitude(start->pose.curvature_per_cm / finding->curvature_per_cm - 1.0f)),
        signed_clue(premise->is_from_target ? start->pose.time_ns - finding->t0_ns : 0.0f),
        size_clue(magnitude(last->x_cm)),
        size_clue(3.0f * magnitude(magnitude(first->tan_lambda) - magnitude(finding->tan_lambda)))};
    COPY_CLUES(own, FIT_CLUES - FINDING_CLUES, clues);
    COPY_CLUES(finding->clues, FINDING_CLUES, clues + FIT_CLUES - FINDING_CLUES);
}

/* What the smoother, the other routes and the other tracks add. */
INLINE void describe_inquiry(const Bunch *bunch, int32_t rank, float direction_probability, float *clues)
{
    const Inquiry *inquiry = &bunch->output.inquiries[rank];
    const Sketch *sketch = &bunch->output.sketches[rank];
    const Finding *finding = &inquiry->finding;
    const Explanation *best = &inquiry->best;
    const Premise *premise = &best->premise;
    const Company *company = &inquiry->company;
    float late_ns = lateness_ns(company, start_ns_of(&bunch->physics, best));
    const float own[] = {
        to_real(premise->has_slope),
        to_real(premise->is_from_target),
        to_real(premise->sense < 0),
        to_real(premise->kink_hit != 0),
        to_real(finding->was_followed),
        to_real(finding->kind == TF_TRACK_PROMPT),
        to_real(finding->is_curler),
        size_clue(to_real(finding->all_hits - premise->hit_count)),
        size_clue(100.0f * (1.0f - direction_probability)),
        size_clue(inquiry->rival_chi2),
        size_clue(best->other_slope.gain_chi2),
        size_clue(best->likely_kink.chi2),
        to_real(best->hits.side_changes) * reciprocal(to_real(premise->hit_count)),
        best->pace.loss_slope * reciprocal(best->pace.loss_width + 1e-3f),
        signed_clue(best->pace.time_pull),
        signed_clue(best->dedx.rise_pull),
        signed_clue(20.0f * (best->last.curvature_per_cm / premise->first.curvature_per_cm - 1.0f)),
        size_clue(company->in_time),
        size_clue(company->from_target_in_time),
        reciprocal(mad(100.0f, company->longer_twin, 1.0f)),
        size_clue(magnitude(late_ns) * inverse_root(sketch->t0_ns2 + 1.0f)),
        signed_clue(0.5f * late_ns),
        size_clue(0.1f * best->kink_chi2)};
    COPY_CLUES(own, INQUIRY_CLUES, clues);
}

INLINE float quality_of(const Bunch *bunch, int32_t rank, float direction_probability)
{
    const Inquiry *inquiry = &bunch->output.inquiries[rank];
    float clues[TRACK_CLUES];
    describe_fitted(bunch, &inquiry->finding, &inquiry->best, clues);
    describe_inquiry(bunch, rank, direction_probability, clues + FIT_CLUES);
    UNROLL
    for (int32_t end = FIRST_END; end <= LAST_END; end++)
        describe_junctions(&bunch->detector.terrain,
                           &inquiry->company.ends[end ^ (inquiry->best.premise.sense < 0)],
                           clues + FIT_CLUES + INQUIRY_CLUES + (ptrdiff_t)end * JUNCTIONS_CLUES);
    return judge(track_weights, WIDE_UNITS, clues, TRACK_CLUES, bunch->physics.cuts.quality_caution);
}

#endif
