/* Half of the tracks are plain: from the target, close to the search's helix, and gone out of the tubes. One
 * pass fits those, a small network rates them, and they are reported at once. Any doubt sends one on to the
 * rounds. */
#ifndef PARTICLES_PLAIN_H
#define PARTICLES_PLAIN_H

#include "finder/stages/particles/outcome.h"

#define LEAST_PLAIN_ODDS 2.1972f /* 90% */
#define SURELY_DISPLACED_CHI2 20.0f
#define PLAIN_SIGMAS 6.0f     /* by which a chi2 may pass its mean */
#define PLAIN_MASS_SHIFT 1.0f /* of (m / p)^2, between the species that was fitted and the one found */

WEIGHTS plain_weights[WEIGHT_COUNT(FIT_CLUES, MEDIUM_UNITS, 1)] = {
#include "finder/stages/particles/plain_weights.inc"
};

INLINE bool is_usual_chi2(float chi2, int32_t degrees)
{
    return chi2 < mad(PLAIN_SIGMAS, quick_root(2.0f * to_real(degrees)), to_real(degrees)) + 1e-3f;
}

INLINE bool is_plain(const Bunch *bunch, const Explanation *way)
{
    const Terrain *terrain = &bunch->detector.terrain;
    float mass_shift =
        (square(mass_gev_of(way->identity.species)) - square(mass_gev_of(way->premise.species))) *
        square(way->middle_inverse_gev);
    return is_usual_chi2(way->cost, way->premise.hit_count) &&
           (way->hits.skewed < LEAST_SKEWED_HITS || is_usual_chi2(way->hits.skewed_chi2, way->hits.skewed)) &&
           way->target_chi2 < SURELY_PROMPT_CHI2 && magnitude(mass_shift) < PLAIN_MASS_SHIFT &&
           (depth_of(terrain, &way->last) > 0.85f || room_to_end_cm(terrain, &way->last) < 10.0f);
}

INLINE bool fit_plainly_wants(const Bunch *bunch, Step step, int32_t item)
{
    (void)step;
    return item < bunch->output.tally->fits[PLAIN_ROUND];
}

INLINE void fit_plainly(const Bunch *bunch, Step step, int32_t item, bool active)
{
    (void)step;
    const ChunkOutput *output = &bunch->output;
    const int32_t rank = queued_track(bunch, PLAIN_ROUND, item);
    const Finding *finding = &output->inquiries[rank].finding;
    prefetch(finding);
    const float caution = bunch->physics.cuts.quality_caution;
    Explanation result = {0};
    Premise premise = output->inquiries[rank].next;
    RouteRoom room;
    float quality = 0.0f;
    const bool has_fit = fit_route_at_once(bunch, &premise, &room, &result);
    const bool is_hopeful = has_fit && is_plain(bunch, &result);
    if (any_in_warp(is_hopeful)) {
        float clues[FIT_CLUES];
        describe_fitted(bunch, finding, &result, clues);
        quality = judge(plain_weights, MEDIUM_UNITS, clues, FIT_CLUES, caution);
    }
    if (!active)
        return;
    if (!is_hopeful || quality < probability_of_odds(LEAST_PLAIN_ODDS - caution)) {
        premise.is_from_target = !has_fit || result.target_chi2 < SURELY_DISPLACED_CHI2;
        queue_trial(bunch, FIRST_ROUND, rank, &premise);
        return;
    }
    draw_sketch(&bunch->physics, finding, &result, &output->sketches[rank]);
    output->sketches[rank].is_plain = true;
    FoundParticle fitted = {particle_of(&bunch->physics, &result)};
    fitted.particle.quality = quality;
    output->found_particles[finding->index] = fitted;
    write_track(bunch, finding, &result);
}

#endif
