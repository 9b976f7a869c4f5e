/* Writes a track's chosen explanation in the user's terms, over what the search gave. */
#ifndef PARTICLES_OUTCOME_H
#define PARTICLES_OUTCOME_H

#include "finder/stages/particles/quality.h"

#define LEAST_DECAY_ODDS (-0.85f) /* 30%; most of the others are collisions that left one daughter */
#define SIDE_DEGREES 1.3f         /* of freedom, that a hit without a side hides; by simulation */

INLINE TfParticle unmeasured_particle(void)
{
    /* clang-format off */
    TfParticle particle = {0, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, TF_NO_SPECIES, {0},
                           {NAN, NAN, NAN, NAN}, {NAN, NAN, NAN, NAN}, NAN, NAN, NAN, NAN, NAN, NAN, NAN};
    /* clang-format on */
    return particle;
}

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

/* Returns it too. */
INLINE TfTrack write_track(const Bunch *bunch, const Explanation *best, int32_t rank)
{
    const Physics *physics = &bunch->physics;
    const Premise *premise = &best->premise;
    const TfTrack *track = &bunch->output.tracks[rank];
    const Estimate held = at_beam_line(bunch, premise, premise->is_from_target ? best->start : best->free);
    FoundFit reported = found_fit_of(physics, &held, premise->has_slope);
    int32_t kind = track->kind == TF_TRACK_CURLER ? TF_TRACK_CURLER
                   : premise->is_from_target      ? TF_TRACK_PROMPT
                                                  : TF_TRACK_DISPLACED;
    FoundTrack found = {0};
    found.hit_count = track->n_hits;
    found.seed_ticks = (int32_t)track->event_id;
    found.kind = (int16_t)kind;
    found.has_z = premise->has_slope;
    found.ndf = degrees_of_freedom(physics, best);
    /* A hit near its wire has taken the nearer side, which hides some of its error. */
    found.chi2 =
        best->chi2 * mad(SIDE_DEGREES * best->hits.side_shares, reciprocal(to_real(found.ndf + 1)), 1.0f);
    found.helix = reported.helix;
    UNROLL
    for (int32_t row = 0; row < HELIX_PARAMETERS; row++)
        found.variances[row] = reported.covariance[row][row];
    TfTrack fitted = describe_track(physics, bunch->chunk.header->origin_ns, &found, track->first_hit);
    fitted.event_id = found.seed_ticks;
    bunch->output.tracks[rank] = fitted;
    if (physics->particle_details) {
        bunch->output.starts[rank] =
            start_at(&bunch->detector, &fitted, bunch->output.pulses[premise->first_pulse].place);
        describe_fit(physics, &found, &reported, &bunch->output.details[rank].reported);
        const Estimate walked = at_beam_line(bunch, premise, best->free);
        FoundFit free = found_fit_of(physics, &walked, premise->has_slope);
        found.ndf = is_sane(&walked) ? found.ndf : -1; /* it then takes no part in vertices */
        describe_fit(physics, &found, &free, &bunch->output.details[rank].free);
    }
    return fitted;
}

/* Of a track that keeps the search's helix. It has only its variances, and takes no part in vertices. */
INLINE void write_bare_details(const Physics *physics, FoundTrack found, TfTrackDetail *detail)
{
    FoundFit fit = {found.helix, {{0}}};
    UNROLL
    for (int32_t row = 0; row < HELIX_PARAMETERS; row++) {
        UNROLL
        for (int32_t column = 0; column <= row; column++)
            fit.covariance[row][column] = row == column ? found.variances[row] : NAN;
    }
    describe_fit(physics, &found, &fit, &detail->reported);
    found.ndf = -1;
    describe_fit(physics, &found, &fit, &detail->free);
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
INLINE TfParticle particle_of(const Physics *physics, const Explanation *best, const TfTrack *track)
{
    TfParticle particle = unmeasured_particle();
    write_momentum(physics, best, &particle);
    particle.fit_probability = track->ndf ? chi2_tail(track->chi2, track->ndf) : NAN;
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
    return rank < reported_track_count(bunch) && !bunch->output.sketches[rank].is_plain;
}

INLINE void report_particle(const Bunch *bunch, Step step, int32_t rank)
{
    (void)step;
    const ChunkOutput *output = &bunch->output;
    const Inquiry *inquiry = &output->inquiries[rank];
    const Explanation *best = &inquiry->best;
    if (!output->sketches[rank].hits || !holds(best)) {
        output->particles[rank] = unmeasured_particle();
        if (bunch->physics.particle_details)
            write_bare_details(&bunch->physics, output->found[output->reported[rank]],
                               &output->details[rank]);
        return;
    }
    const TfTrack track = write_track(bunch, best, rank);
    TfParticle particle = particle_of(&bunch->physics, best, &track);
    particle.direction_probability = inquiry->direction_probability;
    if (best->premise.sense < 0) {
        output->sketches[rank].is_turned = true;
        particle.direction_probability = 1.0f - particle.direction_probability;
    }
    write_kink(best, &inquiry->company, &particle);
    particle.quality = quality_of(bunch, rank, particle.direction_probability);
    output->particles[rank] = particle;
}

INLINE void turn_hit_list(const Bunch *bunch, Step step, int32_t rank, Portion portion)
{
    (void)step;
    const ChunkOutput *output = &bunch->output;
    if (!bunch->physics.hit_lists || rank >= reported_track_count(bunch) || !output->sketches[rank].is_turned)
        return;
    const TfTrack *track = &output->tracks[rank];
    int32_t count = arc_hits_of(bunch, output->reported[rank]);
    NO_UNROLL
    for (int32_t i = portion.first; 2 * i < count; i += portion.stride) {
        int64_t front = track->first_hit + i, back = track->first_hit + count - 1 - i;
        int64_t front_id = output->hit_ids[front], back_id = output->hit_ids[back];
        output->hit_ids[front] = back_id;
        output->hit_ids[back] = front_id;
        if (!bunch->physics.hit_details)
            continue;
        TfHitDetail first = output->hit_details[front], last = output->hit_details[back];
        first.side = -first.side;
        last.side = -last.side;
        output->hit_details[front] = last;
        output->hit_details[back] = first;
    }
}

/* On request. Doing the chosen fit over again here keeps the rows out of the usual path. A plain track had no
 * smoother, so it gets the full fit for its rows. */
INLINE void report_hit_rows(const Bunch *bunch, Step step, int32_t rank)
{
    (void)step;
    const ChunkOutput *output = &bunch->output;
    if (rank >= reported_track_count(bunch))
        return;
    const Inquiry *inquiry = &output->inquiries[rank];
    const Sketch *sketch = &output->sketches[rank];
    if (!sketch->hits || !(sketch->is_plain || holds(&inquiry->best)))
        return;
    const Premise *given = sketch->is_plain ? &inquiry->next : &inquiry->given;
    const int32_t index = output->reported[rank];
    /* A turned track's fit starts its list, unless that is of the search's first arc. */
    int32_t along = given->first_pulse - output->found[index].first_hit;
    int32_t before = given->sense < 0 && along >= 0 && along < output->found[index].hit_count
                         ? arc_hits_of(bunch, index) - 1 - along
                         : 0;
    RouteRoom room;
    Explanation again = {0};
    fit_route(bunch, given, &room, &again, output->hit_details + output->tracks[rank].first_hit + before);
}

#endif
