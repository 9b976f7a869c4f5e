/* Fits one premise about a track's hits: where it began, which way it flew and whether it has a kink. */
#ifndef PARTICLES_ROUTE_H
#define PARTICLES_ROUTE_H

#include "finder/stages/particles/passes.h"

#define KINK_CHI2 22.0f

/* The passes of most fits, and of one that starts far from its end. */
enum { FEW_PASSES = 2, MANY_PASSES = 3 };
enum { LEAST_ROUTE_HITS = 5 };

/* But for the target's, these only hold what the hits leave free. */
INLINE void add_priors(const Physics *physics, const Pose *pose, bool is_at_target, bool has_slope,
                       Information *known)
{
    const Target *target = &physics->target;
    known->matrix[cell(PHI, PHI)] += 4.0f;
    known->matrix[cell(CURVATURE, CURVATURE)] +=
        reciprocal(square(mad(0.5f, magnitude(pose->curvature_per_cm), 0.02f)));
    known->matrix[cell(T0, T0)] += physics->t0_known ? 1e12f : 1.0f / 900;
    known->matrix[cell(TAN_LAMBDA, TAN_LAMBDA)] += has_slope ? 0.25f : 1e6f;
    /* A start ahead of the centre looks like one that is shifted along the beam. */
    float along_cm2 = mad(square(pose->tan_lambda), target->across_cm2, target->along_cm2 + 1e-6f);
    float ahead_cm = ahead_part(pose, target->x_cm - pose->x_cm, target->y_cm - pose->y_cm);
    add_prior(D0, is_at_target ? left_of_cm(pose, target->x_cm, target->y_cm) : 0.0f,
              is_at_target ? reciprocal(target->across_cm2 + 1e-6f) : 0.25f, known);
    add_prior(Z0, is_at_target ? target->z_cm - mad(pose->tan_lambda, ahead_cm, pose->z_cm) : 0.0f,
              is_at_target ? reciprocal(along_cm2) : 1.0f / 2500, known);
}

INLINE Estimate estimate_of(Pose pose, const Smoothed *fit)
{
    Estimate estimate;
    apply_change(fit->change, &pose);
    estimate.pose = pose;
    UNROLL
    for (int32_t i = 0; i < COVARIANCE_CELLS; i++)
        estimate.covariance[i] = fit->covariance[i];
    return estimate;
}

INLINE float miss_chi2(const Target *target, const Estimate *fit, bool has_slope)
{
    const Pose *pose = &fit->pose;
    float across_cm = left_of_cm(pose, target->x_cm, target->y_cm);
    float across_cm2 = fit->covariance[cell(D0, D0)] + target->across_cm2;
    float mixed = fit->covariance[cell(D0, Z0)] / across_cm2;
    float along_cm =
        target->z_cm - pose->z_cm - mixed * across_cm -
        pose->tan_lambda * ahead_part(pose, target->x_cm - pose->x_cm, target->y_cm - pose->y_cm);
    float along_cm2 = fit->covariance[cell(Z0, Z0)] + target->along_cm2 - square(mixed) * across_cm2;
    return clamp(square(across_cm) / across_cm2 + (has_slope ? square(along_cm) / along_cm2 : 0.0f), 0.0f,
                 1e9f);
}

/* A fit that has run away can take ages over a short way, and one that is all scattering can round a variance
 * to less than 0. */
INLINE bool is_sane(const Estimate *fit)
{
    const Pose *pose = &fit->pose;
    bool holds = magnitude(pose->time_ns) < 1900.0f && radius2_cm2(pose) + square(pose->z_cm) < 1e8f &&
                 magnitude(pose->cos_phi) < 2.0f && magnitude(pose->tan_lambda) < 1e3f;
    UNROLL
    for (int32_t row = 0; row < HELIX_PARAMETERS; row++)
        holds = holds && fit->covariance[cell(row, row)] >= 0.0f && fit->covariance[cell(row, row)] < 1e12f;
    return holds;
}

INLINE void choose_species(const Physics *physics, float momentum_doubt, Route *route, const RouteRoom *room,
                           Explanation *result)
{
    result->middle_inverse_gev = inverse_gev_at(physics, &room->nodes[middle_node(route)].pose);
    Dedx dedx = result->dedx;
    dedx.weight = route->premise.has_slope ? dedx.weight : 0.0f;
    result->identity =
        identify(dedx, result->middle_inverse_gev, momentum_doubt, route->premise.is_from_target);
    route->premise.species = (int8_t)result->identity.species;
}

/* Completes the result of the last pass. */
INLINE bool conclude(const Bunch *bunch, const Route *route, const RouteRoom *room, Explanation *result)
{
    const Physics *physics = &bunch->physics;
    const Node *last = &room->nodes[route->node_count - 1];
    Premise *premise = &result->premise;
    result->middle_x0 = clamp(route->middle_x0, 0.0f, 1.0f);
    *premise = route->premise;
    premise->knows_sides = true;
    premise->path_cm = result->hits.path_cm;
    premise->kink_hit = route->kink_node ? premise->kink_hit : 0;
    premise->first = premise->is_from_target ? room->nodes[route->first_hit_node].pose : result->start.pose;
    float mass_gev = mass_gev_of(premise->species);
    result->last =
        coasted(physics, last->pose, mass_gev, clamp(result->hits.path_cm - last->path_cm, -20.0f, 20.0f));
    result->other_slope = find_other_slope(&room->skewed, &route->skewed, premise->on_left);
    Estimate free = result->start;
    if (premise->is_from_target) {
        Smoothed fit;
        Information known = room->at_first_hit;
        add_priors(physics, &premise->first, false, premise->has_slope, &known);
        result->target_chi2 = clamp(result->chi2 - solve_information(&known, &fit), 0.0f, 1e9f);
        free = estimate_of(premise->first, &fit);
    } else {
        bool came_from_there = walk_to_beam_line(bunch, mass_gev, &free) < 0.0f;
        result->target_chi2 = came_from_there ? miss_chi2(&physics->target, &free, premise->has_slope) : NAN;
    }
    result->free = free;
    result->cost =
        mad(STRANGER_CHI2, result->hits.strangers, result->chi2) + (premise->kink_hit ? KINK_CHI2 : 0.0f);
    return is_sane(&result->start) && is_sane(&free);
}

/* False if it has too few hits. */
INLINE bool open_route(const Bunch *bunch, const Premise *premise, Landing *landing, Route *route,
                       RouteRoom *room)
{
    const Pulses pulses = pulses_of(bunch, premise, landing);
    const Route empty = {*premise, pulses, 0, 0, 0, 0.0f, {0}};
    UNROLL
    for (int32_t hit = 0; hit <= 32; hit += 4)
        prefetch(pulse_at(&pulses, hit));
    *route = empty;
    lay_nodes(bunch, route, room);
    return route->premise.hit_count >= LEAST_ROUTE_HITS;
}

/* False if the fit has run away. */
INLINE bool solve_at_start(const Physics *physics, const Route *route, const RouteRoom *room,
                           Information known, Smoothed *fit, Explanation *result)
{
    Pose start = room->nodes[0].pose;
    add_priors(physics, &start, route->premise.is_from_target, route->premise.has_slope, &known);
    float chi2 = solve_information(&known, fit);
    result->chi2 = greater(chi2, 0.0f);
    result->start = estimate_of(start, fit);
    return chi2 > -1.0f && chi2 < 1e9f;
}

/* `result` starts as zeros. Also chooses the species, if there are energies. False if the fit fails. With
 * `rows`, it ends on the way out that fills them, and concludes nothing. */
INLINE bool fit_route(const Bunch *bunch, const Premise *premise, RouteRoom *room, Explanation *result,
                      TfHitDetail *rows)
{
    ON_CHIP(Landing, landing, FIT_THREADS);
    Route route;
    if (!open_route(bunch, premise, landing, &route, room))
        return false;
    NO_UNROLL
    for (int32_t pass = 1;; pass++) {
        bool is_last = pass == premise->passes;
        Information known = go_inwards(bunch, pass == 1, !is_last || rows, &route, room, NULL);
        Smoothed fit;
        if (!solve_at_start(&bunch->physics, &route, room, known, &fit, result))
            return false;
        if (is_last && !rows)
            return conclude(bunch, &route, room, result);
        float momentum_doubt = momentum_doubt_of(&result->start);
        go_outwards(bunch, pass + 1 == premise->passes, fit, &route, room, result, is_last ? rows : NULL);
        if (is_last)
            return true;
        /* Most hints of a kink come from hits on wrong sides, which more passes mend by themselves. */
        if (pass + 1 == premise->passes && result->kink_chi2 < KINK_CHI2)
            route.kink_node = 0;
        choose_species(&bunch->physics, momentum_doubt, &route, room, result);
    }
}

/* The same in one pass and without a smoother, for a track that keeps close to the search's helix. It looks
 * for no kink and no other slope, and the fit has the premise's species whatever the result's. */
INLINE bool fit_route_at_once(const Bunch *bunch, const Premise *premise, RouteRoom *room,
                              Explanation *result)
{
    ON_CHIP(Landing, landing, PLAIN_THREADS);
    Route route;
    if (!open_route(bunch, premise, landing, &route, room))
        return false;
    SoleSums sums = {no_deposits(premise->log_kev_per_cm), {0}};
    Information known = go_inwards(bunch, false, false, &route, room, &sums);
    Smoothed fit;
    if (!solve_at_start(&bunch->physics, &route, room, known, &fit, result))
        return false;
    result->hits = sums.hits;
    result->dedx = dedx_of(&sums.deposits);
    choose_species(&bunch->physics, momentum_doubt_of(&result->start), &route, room, result);
    route.premise.species = premise->species;
    return conclude(bunch, &route, room, result);
}

#endif
