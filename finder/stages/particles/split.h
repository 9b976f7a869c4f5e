/* The search follows a particle through a gentle decay, and on along its daughter. Here the two arms of a
 * track with a kink are fitted apart, and become two tracks if they are likely to be two particles. */
#ifndef PARTICLES_SPLIT_H
#define PARTICLES_SPLIT_H

#include "finder/stages/particles/company.h"
#include "finder/stages/particles/trials.h"

enum { PARENT, DAUGHTER };
enum { ARM_CLUES = 8, SPLIT_CLUES = 10 + 2 * ARM_CLUES };

WEIGHTS split_weights[WEIGHT_COUNT(SPLIT_CLUES, NARROW_UNITS, 1)] = {
#include "finder/stages/particles/split_weights.inc"
};

INLINE Premise premise_of_arm(const Bunch *bunch, const Explanation *whole, int32_t arm)
{
    Premise premise = whole->premise;
    const int32_t kink_hit = premise.kink_hit;
    premise.kink_hit = 0;
    premise.passes = FEW_PASSES;
    if (arm == PARENT) {
        premise.hit_count = kink_hit;
    } else {
        const OwnWire wire = wire_of(bunch, &premise, kink_hit);
        const float path = path_to_wire(&whole->last, wire, path_to_wire(&whole->last, wire, 0.0f));
        premise.first =
            coasted(&bunch->physics, whole->last, mass_gev_of(premise.species), clamp(path, -1e3f, 1e3f));
        premise.first_pulse += premise.sense * kink_hit;
        premise.hit_count -= kink_hit;
        premise.on_left >>= kink_hit;
        premise.is_from_target = false;
    }
    const Pulses pulses = pulses_of(bunch, &premise, NULL);
    int32_t skewed = 0;
    NO_UNROLL
    for (int32_t hit = 0; hit < premise.hit_count; hit++)
        skewed += is_stereo(pulse_at(&pulses, hit));
    premise.has_slope =
        premise.has_slope && skewed >= (premise.is_from_target ? 1 : bunch->physics.follow.min_z_hits);
    return premise;
}

INLINE void describe_arm(const Explanation *arm, float *clues)
{
    clues[0] = size_clue(0.25f * to_real(arm->premise.hit_count));
    clues[1] = size_clue(arm->cost * reciprocal(to_real(arm->premise.hit_count)));
    clues[2] = size_clue(100.0f * quick_root(arm->start.covariance[cell(CURVATURE, CURVATURE)]) *
                         reciprocal(magnitude(arm->start.pose.curvature_per_cm) + 1e-9f));
    clues[3] = size_clue(to_real(arm->hits.skewed));
    clues[4] = arm->dedx.weight > 0.0f ? arm->dedx.log_kev_per_cm : 0.0f;
    clues[5] = arm->identity.probabilities[TF_ELECTRON];
    clues[6] = arm->identity.probabilities[TF_PROTON];
    clues[7] = size_clue(arm->hits.longest_gap_cm);
}

/* A daughter has less momentum than its parent, and a pion's has at most 30 MeV/c across. */
INLINE float split_odds(const Bunch *bunch, const Inquiry *inquiry, const Explanation *arms)
{
    const Explanation *whole = &inquiry->best;
    const Pose *before = &arms[PARENT].last, *after = &arms[DAUGHTER].premise.first;
    const float gain_chi2 = whole->cost - arms[PARENT].cost - arms[DAUGHTER].cost;
    float clues[SPLIT_CLUES] = {
        size_clue(30.0f * whole->kink.rad),
        size_clue(10.0f * reciprocal(inverse_gev_at(&bunch->physics, before))),
        signed_clue(10.0f * (before->curvature_per_cm / after->curvature_per_cm - 1.0f)),
        signed_clue(10.0f * (whole->premise.first.curvature_per_cm / whole->last.curvature_per_cm - 1.0f)),
        signed_clue(0.2f * (gain_chi2 - KINK_CHI2)),
        size_clue(0.1f * whole->kink_chi2),
        to_real(whole->premise.is_from_target),
        size_clue(quick_hypot(after->x_cm - before->x_cm, after->y_cm - before->y_cm)),
        size_clue(magnitude(whole->kink.x_cm)),
        to_real(whole->dedx.weight > 0.0f)};
    UNROLL
    for (int32_t arm = PARENT; arm <= DAUGHTER; arm++)
        describe_arm(&arms[arm], clues + SPLIT_CLUES - (ptrdiff_t)(2 - arm) * ARM_CLUES);
    return odds_on(bunch, split_weights, NARROW_UNITS, clues, SPLIT_CLUES, arms[DAUGHTER].premise.first_pulse,
                   arms[PARENT].premise.first_pulse, 50.0f);
}

/* Makes `rank` a track of one arm's hits. It keeps the whole's other end, and the direction. */
INLINE void keep_arm(const Bunch *bunch, int32_t rank, int32_t arm, const Explanation *fit,
                     const Premise *given, float odds)
{
    const ChunkOutput *output = &bunch->output;
    Inquiry *inquiry = &output->inquiries[rank];
    Finding *finding = &inquiry->finding;
    FoundTrack *found = &output->found[finding->index];
    found->first_hit = given->first_pulse - (given->sense < 0 ? given->hit_count - 1 : 0);
    found->hit_count = finding->own_hits = finding->arc_hits = finding->all_hits = given->hit_count;
    draw_sketch(&bunch->physics, finding, fit, &output->sketches[rank]);

    Junctions at_kink = no_junctions();
    at_kink.odds[arm == PARENT ? JUNCTION_DEATH : JUNCTION_BIRTH] = odds;
    at_kink.odds[JUNCTION_DECAY] =
        arm == PARENT ? greater(odds, 0.0f) : NO_JUNCTION_ODDS; /* so it is reported */
    at_kink.decay = inquiry->best.kink;
    at_kink.radius_cm = quick_hypot(at_kink.decay.x_cm, at_kink.decay.y_cm);
    at_kink.z_cm = at_kink.decay.z_cm - bunch->physics.target.z_cm;
    inquiry->company.ends[(arm == PARENT) == (given->sense > 0) ? LAST_END : FIRST_END] = at_kink;
    inquiry->best = *fit;
    inquiry->given = *given;
}

/* Files a copy of a track, with what keep_arm() leaves. Returns its index, which is its rank too, or -1. */
INLINE int32_t file_copy(const Bunch *bunch, int32_t rank)
{
    const ChunkOutput *output = &bunch->output;
    const int32_t copy = append_many(bunch, 0, LIST_TRACKS, 1);
    if (copy < 0)
        return -1;
    FoundTrack found = output->found[output->inquiries[rank].finding.index];
    found.next = chunk_exchange(&output->bucket_heads[bucket_of(&found)], copy + 1);
    chunk_sum(&output->bucket_sums[bucket_of(&found)], (uint64_t)1 << 32);
    output->found[copy] = found;
    output->joints[copy] = lone_joint(copy);
    output->sketches[copy].is_plain = false;
    const Inquiry *whole = &output->inquiries[rank];
    Inquiry *inquiry = &output->inquiries[copy];
    inquiry->finding = whole->finding;
    inquiry->rival_chi2 = whole->rival_chi2;
    inquiry->direction_probability = whole->direction_probability;
    inquiry->best.kink = whole->best.kink;
    inquiry->company = whole->company;
    output->outlines[copy].glance.index = inquiry->finding.index = copy;
    return copy;
}

INLINE void split_at_kink(const Bunch *bunch, int32_t rank)
{
    const Inquiry *inquiry = &bunch->output.inquiries[rank];
    Premise given[2];
    Explanation arms[2] = {0};
    RouteRoom room;
    NO_UNROLL
    for (int32_t arm = PARENT; arm <= DAUGHTER; arm++) {
        given[arm] = premise_of_arm(bunch, &inquiry->best, arm);
        if (!fit_route(bunch, &given[arm], &room, &arms[arm], NULL) || !holds(&arms[arm]))
            return;
    }
    const float odds = split_odds(bunch, inquiry, arms);
    if (!(odds > bunch->physics.cuts.min_split_odds))
        return;
    const int32_t ranks[2] = {rank, file_copy(bunch, rank)};
    NO_UNROLL
    for (int32_t arm = PARENT; arm <= DAUGHTER && ranks[DAUGHTER] >= 0; arm++)
        keep_arm(bunch, ranks[arm], arm, &arms[arm], &given[arm], odds);
}

/* The splits go with the last round: one of their own would hold the chunk up for as long again. */
INLINE void fit_in_round(const Bunch *bunch, Step step, int32_t item)
{
    const Tally *tally = bunch->output.tally;
    const int32_t round = step.pass, beyond = item - tally->fits[round];
    if (beyond < 0)
        try_premise(bunch, round, queued_track(bunch, round, item));
    else if (round == FIT_ROUNDS - 1 && beyond < tally->kinked_tracks)
        split_at_kink(bunch, bunch->output.kinked[beyond]);
}

#endif
