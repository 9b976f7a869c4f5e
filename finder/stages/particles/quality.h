/* The probability that a track is sound, from clues in its own fit and in the tracks around it. */
#ifndef PARTICLES_QUALITY_H
#define PARTICLES_QUALITY_H

#include "finder/stages/particles/direction.h"

enum { OWN_CLUES = 59, TRACK_CLUES = OWN_CLUES + 2 * JUNCTIONS_CLUES };

WEIGHTS track_weights[WEIGHT_COUNT(TRACK_CLUES, WIDE_UNITS, 1)] = {
#include "finder/stages/particles/track_weights.inc"
};

INLINE float quality_of(const Bunch *bunch, int32_t rank, const Explanation *best, const Company *company,
                        const TfTrack *track, const TfParticle *particle)
{
    const int32_t index = bunch->output.reported[rank];
    const Terrain *terrain = &bunch->detector.terrain;
    const FoundTrack *found = &bunch->output.found[index];
    const Joint joint = joint_of(bunch, index);
    const Premise *premise = &best->premise;
    const HitSummary *hits = &best->hits;
    const Pose *first = &premise->first, *last = &best->last;
    bool has_dedx = best->dedx.weight > 0.0f;
    float per_hit = reciprocal(to_real(premise->hit_count));
    float curvature_per_cm = (premise->is_from_target ? best->start : best->free).pose.curvature_per_cm;
    float late_ns = lateness_ns(company, start_ns_of(&bunch->physics, best)),
          per_hits = reciprocal(to_real(track->n_hits));
    float clues[TRACK_CLUES] = {
        size_clue(hits->skewed_chi2 * reciprocal(to_real(hits->skewed + 1))),
        size_clue(company->in_time),
        reciprocal(mad(100.0f, company->longer_twin, 1.0f)),
        size_clue(magnitude(late_ns) * inverse_root(bunch->output.sketches[rank].t0_ns2 + 1.0f)),
        signed_clue(0.5f * late_ns),
        to_real(hits->side_changes) * per_hit,
        best->pace.loss_slope * reciprocal(best->pace.loss_width + 1e-3f),
        to_real(premise->has_slope),

        0.3f * heir_odds(joint.heir),
        size_clue(2.0f * to_real(joint.heir % HEIR_HITS) * per_hits),
        joint.likeliest < 0
            ? 0.0f
            : size_clue(2.0f * to_real(bunch->output.found[joint.likeliest].hit_count) * per_hits),
        size_clue(best->likely_kink.chi2),
        best->identity.probabilities[TF_KAON],
        best->identity.probabilities[TF_PROTON],
        signed_clue(20.0f * (best->free.pose.curvature_per_cm / first->curvature_per_cm - 1.0f)),
        size_clue(100.0f * quick_root(best->free.covariance[cell(CURVATURE, CURVATURE)]) /
                  magnitude(first->curvature_per_cm)),
        size_clue(3.0f * magnitude(magnitude(first->tan_lambda) - magnitude(found->helix.tan_lambda))),
        size_clue(lesser(magnitude(first->x_cm), magnitude(last->x_cm))),
        0.03f * first->z_cm,
        size_clue(quick_root(best->free.covariance[cell(T0, T0)])),

        0.3f * joint.kin_odds,
        size_clue(0.1f * to_real(joint.later_hits)),
        size_clue(found->score * reciprocal(to_real(found->hit_count))),
        size_clue(to_real(found->lost_hits)),
        to_real(was_followed(&bunch->physics, found)),

        size_clue(0.25f * to_real(premise->hit_count)),
        size_clue(to_real(hits->skewed)),
        size_clue(hits->strangers),
        size_clue(best->chi2 * reciprocal(to_real(track->ndf + 1))),
        size_clue(hits->worst_pull2),
        size_clue(to_real(hits->beyond_wall)),
        clamp(hits->drift_walls * per_hit, 0.0f, 1.0f),
        size_clue(hits->path_cm * per_hit),
        size_clue(hits->longest_gap_cm),
        size_clue(hits->path_cm * magnitude(first->curvature_per_cm)),
        size_clue(10.0f * track->pt_gev),
        size_clue(100.0f * track->sigma_pt_gev / track->pt_gev),
        size_clue(20.0f * magnitude(curvature_per_cm / found->helix.curvature_per_cm - 1.0f)),
        to_real(bunch->physics.t0_known),
        to_real(premise->is_from_target),
        to_real(track->kind == TF_TRACK_CURLER),
        to_real(premise->kink_hit != 0),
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
    UNROLL
    for (int32_t end = FIRST_END; end <= LAST_END; end++)
        describe_junctions(terrain, &company->ends[end ^ (premise->sense < 0)],
                           clues + OWN_CLUES + end * JUNCTIONS_CLUES);
    return judge(track_weights, WIDE_UNITS, clues, TRACK_CLUES);
}

#endif
