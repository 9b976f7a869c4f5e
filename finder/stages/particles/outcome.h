/* Writes a track's chosen explanation over what the search gave. */
#ifndef PARTICLES_OUTCOME_H
#define PARTICLES_OUTCOME_H

#include "finder/stages/particles/quality.h"

#define LEAST_DECAY_ODDS (-0.85f) /* 30%; most of the others are collisions that left one daughter */
#define SIDE_DEGREES 1.3f         /* of freedom, that a hit without a side hides; by simulation */

INLINE Estimate at_beam_line(const Bunch *bunch, const Premise *premise, Estimate fit)
{
    if (premise->is_from_target) /* any other is there already */
        walk_to_beam_line(bunch, mass_gev_of(premise->species), &fit);
    return fit;
}

/* As the search has it, whose t0 holds the signal's way along the wire from z0. */
INLINE FoundFit found_fit_of(const Physics *physics, const Estimate *fit, bool has_slope)
{
    const Pose *pose = &fit->pose;
    float wire_ns = has_slope ? pose->z_cm * physics->drift.wire_ns_per_cm : 0.0f;
    FoundFit found = {{pose->cos_phi, pose->sin_phi, pose->curvature_per_cm,
                       left_part(pose, pose->x_cm, pose->y_cm), pose->time_ns + wire_ns - physics->t0_bias_ns,
                       pose->tan_lambda, pose->z_cm},
                      {{0}}};
    UNROLL
    for (int32_t row = 0; row < HELIX_PARAMETERS; row++) {
        UNROLL
        for (int32_t column = 0; column <= row; column++)
            found.covariance[row][column] = fit->covariance[cell(row, column)];
    }
    return found;
}

INLINE int32_t degrees_of_freedom(const Physics *physics, const Explanation *best)
{
    const Premise *premise = &best->premise;
    int32_t skewed = best->hits.believed_skewed;
    int32_t parameters =
        3 + !physics->t0_known + earlier(skewed, premise->has_slope ? 2 : 1) + (premise->kink_hit ? 2 : 0);
    return later(best->hits.believed - parameters + (premise->is_from_target ? 1 + (skewed > 1) : 0), 0);
}

/* A hit near its wire has taken the nearer side, which hides some of its error. */
INLINE float reported_chi2(const Explanation *best, int32_t ndf)
{
    return best->chi2 * mad(SIDE_DEGREES * best->hits.side_shares, reciprocal(to_real(ndf + 1)), 1.0f);
}

INLINE void write_track(const Bunch *bunch, const Finding *finding, const Explanation *best)
{
    const Physics *physics = &bunch->physics;
    const Premise *premise = &best->premise;
    const Estimate held = at_beam_line(bunch, premise, premise->is_from_target ? best->start : best->free);
    const FoundFit reported = found_fit_of(physics, &held, premise->has_slope);
    const int32_t ndf = degrees_of_freedom(physics, best);
    const int32_t index = finding->index;
    FoundTrack *found = &bunch->output.found[index];
    found->kind = (int16_t)(finding->is_curler        ? TF_TRACK_CURLER
                            : premise->is_from_target ? TF_TRACK_PROMPT
                                                      : TF_TRACK_DISPLACED);
    found->has_z = premise->has_slope;
    found->ndf = ndf;
    found->chi2 = reported_chi2(best, ndf);
    found->helix = reported.helix;
    UNROLL
    for (int32_t row = 0; row < HELIX_PARAMETERS; row++)
        found->variances[row] = reported.covariance[row][row];
    found->fate.is_fitted = true;
    found->fate.is_turned = premise->sense < 0;
    if (!physics->track_details)
        return;
    const Estimate walked = at_beam_line(bunch, premise, best->free);
    const FoundDetail detail = {reported, found_fit_of(physics, &walked, premise->has_slope)};
    bunch->output.found_details[index] = detail;
    found->fate.has_free_fit = is_sane(&walked);
    found->fate.start_hit = premise->first_pulse - found->first_hit;
}

INLINE void write_momentum(const Physics *physics, const Explanation *best, TfParticle *particle)
{
    const Pose *start = &best->start.pose;
    float pt_gev = 1.0f / inverse_pt_at(physics, start), p_gev = pt_gev * root(secant2_at(start));
    particle->px_gev = pt_gev * start->cos_phi;
    particle->py_gev = pt_gev * start->sin_phi;
    particle->x_cm = start->x_cm;
    particle->y_cm = start->y_cm;
    if (!best->premise.has_slope)
        return;
    particle->pz_gev = pt_gev * start->tan_lambda;
    particle->z_cm = start->z_cm;
    particle->sigma_p_gev = p_gev * momentum_doubt_of(&best->start);
    float own_gain = 1.0f;
    UNROLL
    for (int32_t species = 0; species < TF_SPECIES; species++) {
        particle->p_gev_as[species] =
            momentum_gain_before(best->middle_inverse_gev, mass_gev_of(species), best->middle_x0);
        own_gain = species == best->premise.species ? particle->p_gev_as[species] : own_gain;
    }
    UNROLL
    for (int32_t species = 0; species < TF_SPECIES; species++)
        particle->p_gev_as[species] *= p_gev / own_gain;
}

/* All that its own fit says, but for a kink. */
INLINE TfParticle particle_of(const Physics *physics, const Explanation *best)
{
    TfParticle particle = unmeasured_particle();
    write_momentum(physics, best, &particle);
    const int32_t ndf = degrees_of_freedom(physics, best);
    particle.fit_probability = ndf ? chi2_tail(reported_chi2(best, ndf), ndf) : NAN;
    particle.target_chi2 = best->target_chi2;
    if (!(best->dedx.weight > 0.0f && best->premise.has_slope))
        return particle;
    particle.dedx_kev_per_cm = exponential(best->dedx.log_kev_per_cm);
    particle.species = (uint8_t)best->identity.species;
    UNROLL
    for (int32_t species = 0; species < TF_SPECIES; species++)
        particle.probabilities[species] = best->identity.probabilities[species];
    return particle;
}

/* A sharp kink has stopped the search, which has found the daughter by itself. */
INLINE void write_kink(const Explanation *best, const Company *company, TfParticle *particle)
{
    const Junctions *end = &company->ends[best->premise.sense < 0 ? FIRST_END : LAST_END];
    bool has_daughter = end->odds[JUNCTION_DECAY] > LEAST_DECAY_ODDS;
    if (!has_daughter && !best->premise.kink_hit)
        return;
    Kink kink = has_daughter ? end->decay : best->kink;
    particle->kink_rad = clamp(kink.rad, 0.0f, PI_RAD);
    particle->kink_x_cm = kink.x_cm;
    particle->kink_y_cm = kink.y_cm;
    particle->kink_z_cm = best->premise.has_slope ? kink.z_cm : NAN;
}

INLINE bool report_particle_wants(const Bunch *bunch, Step step, int32_t rank)
{
    (void)step;
    return is_under_inquiry(&bunch->output.sketches[rank]);
}

INLINE void report_particle(const Bunch *bunch, Step step, int32_t rank, bool active)
{
    (void)step;
    const ChunkOutput *output = &bunch->output;
    const Inquiry *inquiry = &output->inquiries[rank];
    const Explanation *best = &inquiry->best;
    const float direction_probability =
        best->premise.sense < 0 ? 1.0f - inquiry->direction_probability : inquiry->direction_probability;
    const float quality = quality_of(bunch, rank, direction_probability);
    if (!active || !holds(best))
        return;
    FoundParticle fitted = {particle_of(&bunch->physics, best)};
    fitted.particle.direction_probability = direction_probability;
    fitted.particle.quality = quality;
    write_kink(best, &inquiry->company, &fitted.particle);
    output->found_particles[inquiry->finding.index] = fitted;
    write_track(bunch, &inquiry->finding, best);
}

/* On request. Doing the chosen fit over again here keeps the rows out of the usual path. A plain track had no
 * smoother, so it gets the full fit for its rows. */
INLINE void report_hit_rows(const Bunch *bunch, Step step, int32_t rank)
{
    (void)step;
    const ChunkOutput *output = &bunch->output;
    const Inquiry *inquiry = &output->inquiries[rank];
    const Sketch *sketch = &output->sketches[rank];
    if (!sketch->hits || !output->found[inquiry->finding.index].fate.is_fitted)
        return;
    const Premise *given = sketch->is_plain ? &inquiry->next : &inquiry->given;
    RouteRoom room;
    Explanation again = {0};
    fit_route(bunch, given, &room, &again, output->found_hit_details + given->first_pulse);
}

#endif
