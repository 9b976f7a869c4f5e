/* Where the 2014 finder ends: a candidate is a track if enough axial hits lie on its circle. Nothing is
 * fitted, and tracks may share hits. */
#ifndef PROMPT_CLASSIC_H
#define PROMPT_CLASSIC_H

#include "finder/stages/prompt/evaluation.h"
#include "finder/stages/prompt/slope.h"
#include "finder/stages/select/report.h"

INLINE Mask passes_2014_rule(const ClassicCuts *cuts, Int hit_count, Real curvature_per_cm)
{
    Real bend = magnitude(curvature_per_cm);
    return (hit_count >= cuts->min_hits) |
           ((bend < 1.0f / cuts->medium_radius_cm) & (hit_count >= cuts->min_medium_hits)) |
           ((bend < 1.0f / cuts->large_radius_cm) & (hit_count >= cuts->min_large_hits));
}

INLINE void evaluate_classic(const Bunch *bunch, Step step, Int item, Mask active)
{
    const Detector *detector = &bunch->detector;
    Candidate candidate = load_candidate(bunch, bunch->seeds, item);
    Track *track = &candidate.track;
    HitSlots room;
    HitList list = empty_list(&room);
    Road road = road_through(axial_layers(detector), bunch->physics.classic_cuts.road_cm, &candidate.window);
    walk_road(bunch, track, &candidate.window, &road, Z_UNKNOWN, &list);
    active &= passes_2014_rule(&bunch->physics.classic_cuts, list.count, track->curvature_per_cm);
    if (!any_lane(active))
        return;

    Proposals proposals = propose_slopes(bunch, track, &candidate.window, candidate.t0_from_ticks,
                                         candidate.t0_to_ticks, active);
    track->tan_lambda = 0.001f * to_real(proposals.sum_per_mille) / greater(to_real(proposals.count), 1.0f);
    road.layers = pick_int(proposals.count > 0, skewed_layers(detector), 0);
    walk_road(bunch, track, &candidate.window, &road, Z_KNOWN, &list);

    place_wires(detector, track, PLACE_EXACT, &list);
    Int seed_ticks = candidate.window.seed_ticks;
    track->t0_ns =
        0.5f * ns_of((candidate.t0_from_ticks - seed_ticks) + (candidate.t0_to_ticks - seed_ticks));
    Outcome unfitted = {integer(TF_TRACK_PROMPT),
                        proposals.count > 0,
                        integer(-1),
                        real(0.0f),
                        {real(0.0f)},
                        real(0.0f),
                        integer(0)};
    report_tracks(bunch, step, track, candidate.seed_hit, candidate.partner_hit, &unfitted, &list, active);
}

#endif
