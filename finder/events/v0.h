/* Decays of a neutral particle into two charged ones, away from the target. */
#ifndef EVENTS_V0_H
#define EVENTS_V0_H

#include "finder/events/daughters.h"

#define PION_MASS_GEV 0.13957039
#define PROTON_MASS_GEV 0.93827209
#define ELECTRON_MASS_GEV 0.51099895e-3

/* The matter before the tubes is taken to fill these radii evenly, and to be light. */
#define BEAM_PIPE_CM 1.0
#define FIRST_TUBE_CM 15.0
#define HALF_TRACKER_X0 0.006  /* the search gives the momentum in the middle of the tubes */
#define LOSS_GEV_PER_X0 4.3e-3 /* Bethe's K Z / A, times 28 g/cm2 */
#define EXCITATION_GEV 100e-9
#define MOST_POINTING_CHI2 16.0
#define STEEPEST_PATH 3.0 /* a track that is more forward leaves that matter through its end */

enum { LOSS_STEPS = 4 };
enum { PION, PROTON, SPECIES };
enum { K0S, LAMBDA, ANTILAMBDA, PARENTS };

static const double masses_gev[SPECIES] = {PION_MASS_GEV, PROTON_MASS_GEV};

/* A daughter at the decay, as one species. */
typedef struct {
    Doubles momentum_gev[AXES], energy_gev;
} FourMomentum;

INLINE Doubles thickness_to_tubes_x0(const TfSettings *settings, const Doubles point_cm[AXES], Doubles secant)
{
    if (!(settings->material_x0 > 0))
        return all_of(0);
    Doubles ahead = (FIRST_TUBE_CM - length_of(point_cm[X], point_cm[Y])) / (FIRST_TUBE_CM - BEAM_PIPE_CM);
    return (settings->material_x0 * at_least(at_most(ahead, 1), 0) +
            (settings->particles ? 0 : HALF_TRACKER_X0)) *
           at_most(secant, STEEPEST_PATH);
}

/* Gives back what each species would have lost since the decay, by Bethe's formula. The steps are slow, so
 * those of both daughters overlap. */
static inline void take_momenta(const TfSettings *settings, const Daughter daughters[DAUGHTERS],
                                const Doubles point_cm[AXES], FourMomentum momenta[DAUGHTERS][SPECIES])
{
    Doubles secants[DAUGHTERS], steps_gev[DAUGHTERS];
    for (int32_t i = 0; i < DAUGHTERS; i++) {
        const Doubles *motion = daughters[i].motion;
        secants[i] = length_of(all_of(1), motion[RISE]);
        Doubles in_tubes_gev =
            secants[i] * TF_GEV_PER_TESLA_CM * size_of(settings->field_tesla / motion[BEND]);
        steps_gev[i] = thickness_to_tubes_x0(settings, point_cm, secants[i]) * (LOSS_GEV_PER_X0 / LOSS_STEPS);
        for (int32_t species = 0; species < SPECIES; species++)
            momenta[i][species].energy_gev = length_of(in_tubes_gev, all_of(masses_gev[species]));
    }
    for (int32_t step = 0; step < LOSS_STEPS; step++) {
        UNROLL
        for (int32_t both = 0; both < DAUGHTERS * SPECIES; both++) {
            const int32_t i = both / SPECIES, species = both % SPECIES;
            Doubles *energy = &momenta[i][species].energy_gev;
            Doubles gamma2 = *energy * *energy * (1 / (masses_gev[species] * masses_gev[species]));
            Doubles beta2 = at_least(1 - 1 / gamma2, 0.01);
            *energy +=
                steps_gev[i] * (log_of(2 * ELECTRON_MASS_GEV / EXCITATION_GEV * beta2 * gamma2) / beta2 - 1);
        }
    }
    for (int32_t i = 0; i < DAUGHTERS; i++) {
        Direction heading = direction_of(daughters[i].motion[HEADING]);
        for (int32_t species = 0; species < SPECIES; species++) {
            Doubles energy = momenta[i][species].energy_gev;
            Doubles pt_gev =
                root_of((energy - masses_gev[species]) * (energy + masses_gev[species])) / secants[i];
            momenta[i][species] = (FourMomentum){
                {pt_gev * heading.x, pt_gev * heading.y, pt_gev * daughters[i].motion[RISE]}, energy};
        }
    }
}

INLINE FourMomentum sum_of(const FourMomentum *const pair[DAUGHTERS])
{
    FourMomentum sum = {.energy_gev = pair[POSITIVE]->energy_gev + pair[NEGATIVE]->energy_gev};
    UNROLL
    for (int32_t axis = 0; axis < AXES; axis++)
        sum.momentum_gev[axis] = pair[POSITIVE]->momentum_gev[axis] + pair[NEGATIVE]->momentum_gev[axis];
    return sum;
}

static inline Doubles mass_gev(const Daughter daughters[DAUGHTERS], const FourMomentum *const pair[DAUGHTERS],
                               Slopes *slopes)
{
    FourMomentum sum = sum_of(pair);
    Doubles mass = root_of(sum.energy_gev * sum.energy_gev - dot(sum.momentum_gev, sum.momentum_gev));
    Doubles per_mass = 1 / mass;
    slopes->by_point[X] = slopes->by_point[Y] = slopes->by_point[Z] = all_of(0);
    UNROLL
    for (int32_t i = 0; i < DAUGHTERS; i++) {
        Doubles ratio = sum.energy_gev / pair[i]->energy_gev, by_momentum[AXES];
        UNROLL
        for (int32_t axis = 0; axis < AXES; axis++)
            by_momentum[axis] = (ratio * pair[i]->momentum_gev[axis] - sum.momentum_gev[axis]) * per_mass;
        add_slopes(daughters, i, pair[i]->momentum_gev, by_momentum, slopes);
    }
    return mass;
}

/* Each lane's decay. */
typedef struct {
    Doubles momentum_gev[AXES];
    Doubles mass_gev[PARENTS], sigma_mass_gev[PARENTS];
    Doubles flight_cm, flight_significance, cos_pointing, pointing_chi2;
    Doubles photon_mass_gev; /* as two electrons */
} Decay;

/* The parent's line, drawn back to the beam, and the place along the target that it comes nearest to. With
 * `mass_slopes`, the masses are those of a parent that came from there, if it may have. */
static inline void point_back(const TfTarget *target, const Daughter daughters[DAUGHTERS],
                              const VertexFit *fit, const FourMomentum *const pions[DAUGHTERS],
                              const Slopes *mass_slopes, Decay *decay)
{
    const Doubles *momentum = decay->momentum_gev;
    Doubles per_pt = 1 / length_of(momentum[X], momentum[Y]), rise = momentum[Z] * per_pt;
    Direction way = {momentum[X] * per_pt, momentum[Y] * per_pt};
    Doubles flight[AXES] = {fit->point_cm[X] - target->x_cm, fit->point_cm[Y] - target->y_cm,
                            fit->point_cm[Z] - target->z_cm};
    Doubles ahead_cm = flight[X] * way.x + flight[Y] * way.y, lever = ahead_cm * per_pt;
    flight[Z] -=
        at_least(at_most(flight[Z] - ahead_cm * rise, target->length_cm / 2), -target->length_cm / 2);
    const Doubles misses_cm[MISSES] = {flight[X] * way.y - flight[Y] * way.x, flight[Z] - ahead_cm * rise};
    Slopes slopes[MISSES] = {{.by_point = {way.y, -way.x, all_of(0)}},
                             {.by_point = {-rise * way.x, -rise * way.y, all_of(1)}}};
    const Doubles by_momentum[MISSES][AXES] = {{-lever * way.y, lever * way.x, all_of(0)},
                                               {lever * rise * way.x, lever * rise * way.y, -lever}};
    for (int32_t miss = 0; miss < MISSES; miss++)
        for (int32_t i = 0; i < DAUGHTERS; i++)
            add_slopes(daughters, i, pions[i]->momentum_gev, by_momentum[miss], &slopes[miss]);
    double target_cm2 = target->diameter_cm * target->diameter_cm / 16;
    Doubles across = covariance_of(daughters, fit, &slopes[ACROSS], &slopes[ACROSS]) + target_cm2,
            mixed = covariance_of(daughters, fit, &slopes[ACROSS], &slopes[ALONG_Z]),
            along = covariance_of(daughters, fit, &slopes[ALONG_Z], &slopes[ALONG_Z]);
    Doubles rest_cm = misses_cm[ALONG_Z] - mixed / across * misses_cm[ACROSS];
    decay->pointing_chi2 =
        misses_cm[ACROSS] * misses_cm[ACROSS] / across + rest_cm * rest_cm / (along - mixed * mixed / across);
    Mask points = (Mask)(decay->pointing_chi2 < MOST_POINTING_CHI2);
    for (int32_t parent = 0; mass_slopes && parent < PARENTS; parent++) {
        Doubles with_across = covariance_of(daughters, fit, &mass_slopes[parent], &slopes[ACROSS]);
        Doubles with_rest = covariance_of(daughters, fit, &mass_slopes[parent], &slopes[ALONG_Z]) -
                            mixed / across * with_across;
        Doubles by_across = with_across / across, by_rest = with_rest / (along - mixed * mixed / across);
        Doubles *mass = &decay->mass_gev[parent], *sigma = &decay->sigma_mass_gev[parent];
        *mass = either(points, *mass - by_across * misses_cm[ACROSS] - by_rest * rest_cm, *mass);
        *sigma = either(points,
                        root_of(at_least(*sigma * *sigma - by_across * with_across - by_rest * with_rest, 0)),
                        *sigma);
    }
    Doubles flight_cm2 = dot(flight, flight);
    decay->flight_cm = root_of(flight_cm2);
    decay->flight_significance =
        flight_cm2 / root_of(between(flight, fit->covariance_cm2, flight) + target_cm2 * flight_cm2);
    decay->cos_pointing = dot(flight, momentum) / root_of(flight_cm2 * dot(momentum, momentum));
}

/* The legs were weighed at `from_cm`, for the fit's last step. */
static inline void describe_decay(const TfSettings *settings, const Leg pair[DAUGHTERS],
                                  const Doubles from_cm[AXES], const VertexFit *fit, Decay *decay)
{
    Daughter daughters[DAUGHTERS];
    FourMomentum momenta[DAUGHTERS][SPECIES];
    for (int32_t i = 0; i < DAUGHTERS; i++)
        refit_daughter(&pair[i], from_cm, fit->point_cm, &daughters[i]);
    take_momenta(settings, daughters, fit->point_cm, momenta);
    const FourMomentum *const pairs[PARENTS][DAUGHTERS] = {
        [K0S] = {&momenta[POSITIVE][PION], &momenta[NEGATIVE][PION]},
        [LAMBDA] = {&momenta[POSITIVE][PROTON], &momenta[NEGATIVE][PION]},
        [ANTILAMBDA] = {&momenta[POSITIVE][PION], &momenta[NEGATIVE][PROTON]}};
    Slopes slopes[PARENTS];
    for (int32_t parent = 0; parent < PARENTS; parent++) {
        decay->mass_gev[parent] = mass_gev(daughters, pairs[parent], &slopes[parent]);
        decay->sigma_mass_gev[parent] =
            root_of(covariance_of(daughters, fit, &slopes[parent], &slopes[parent]));
    }
    const Doubles *positive = pairs[K0S][POSITIVE]->momentum_gev,
                  *negative = pairs[K0S][NEGATIVE]->momentum_gev;
    for (int32_t axis = 0; axis < AXES; axis++)
        decay->momentum_gev[axis] = positive[axis] + negative[axis];
    decay->photon_mass_gev = root_of(at_least(
        2 * (root_of(dot(positive, positive) * dot(negative, negative)) - dot(positive, negative)), 0));
    point_back(&settings->target, daughters, fit, pairs[K0S], settings->particles ? slopes : NULL, decay);
}

#endif
