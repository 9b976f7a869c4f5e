/* A track's energy loss in the gas, and the species that it points to. */
#ifndef PARTICLES_DEDX_H
#define PARTICLES_DEDX_H

#include "finder/stages/particles/records.h"
#include "finder/stages/simt/numbers.h"

INLINE float mass_gev_of(int32_t species)
{
    return species == TF_PION     ? 0.13957039f
           : species == TF_KAON   ? 0.493677f
           : species == TF_PROTON ? 0.93827209f
                                  : 0.51099895e-3f;
}

/* Argon with 10% CO2, at 2 bar. Landau's formula rises too steeply for so thin a layer, so the plasma energy
 * and the two constants after it are fitted to Geant4's. */
#define LANDAU_KEV_PER_CM 0.235f
#define GAS_EXCITATION_KEV 0.175f
#define GAS_PLASMA_KEV 0.0017f
#define THIN_GAS_TERM 2.05f
#define THIN_GAS_GAIN 0.94f
#define ELECTRON_KEV 511.0f
#define PATH_POWER 1.09f /* the likeliest loss grows a little faster than the path */

/* The variance of a deposit's logarithm has a constant part, and one that falls with the deposit. */
#define STEADY_VARIANCE 0.03f
#define GRAIN_KEV 0.25f
#define CURVE_DOUBT 0.025f
#define NO_ENERGY (-100.0f) /* in place of a logarithm */

/* One step of weighted least squares on the logarithms, in which the long upper tail counts for little. */
typedef struct {
    float log_kev_per_cm, grain_cm; /* where the step starts */
    float count, weight, trusted, stiffness, shift, scatter, rise;
} Deposits;

INLINE Deposits no_deposits(float log_kev_per_cm)
{
    Deposits none = {log_kev_per_cm, GRAIN_KEV * exponential(-log_kev_per_cm), 0, 0, 0, 0, 0, 0, 0};
    return none;
}

/* `path_doubt2` is the path's relative variance, and `lateness` runs from -1 to 1 along the track. */
INLINE void add_deposit(float log_kev, float path, float path_doubt2, float lateness, Deposits *sums)
{
    float excess = mad(-PATH_POWER, logarithm(path), log_kev) - sums->log_kev_per_cm;
    float weight = path * reciprocal(mad(STEADY_VARIANCE + path_doubt2, path, sums->grain_cm));
    float trust = reciprocal(mad(weight * square(excess), excess > 0.0f ? 1.0f / 3 : 1.0f / 12, 1.0f));
    float trusted = weight * trust;
    float shift = trusted * excess;
    sums->count += 1.0f;
    sums->weight += weight;
    sums->trusted += trusted;
    sums->stiffness = mad(trusted, mad(2.0f, trust, -1.0f), sums->stiffness);
    sums->shift += shift;
    sums->scatter = mad(shift, excess, sums->scatter);
    sums->rise = mad(shift, lateness, sums->rise);
}

INLINE Dedx dedx_of(const Deposits *sums)
{
    /* Newton's step. Far from the peak that would overshoot. */
    float per_trusted = reciprocal(sums->trusted + 1e-9f),
          step = sums->shift * reciprocal(greater(sums->stiffness, 0.6f * sums->trusted) + 1e-9f);
    Dedx dedx = {sums->log_kev_per_cm + step, sums->weight,
                 mad(-step, sums->shift, sums->scatter) * reciprocal(sums->count + 1e-9f),
                 sums->rise * quick_root(3.0f * per_trusted)};
    return dedx;
}

/* Landau's likeliest loss, with the density effect in its high-energy form. */
INLINE float likeliest_log_dedx(int32_t species, float inverse_gev)
{
    float mass2_per_p2 = lesser(square(mass_gev_of(species) * inverse_gev), 100.0f);
    float scale_kev = LANDAU_KEV_PER_CM * (1.0f + mass2_per_p2);
    float screening_kev2 = mad(square(GAS_EXCITATION_KEV), mass2_per_p2, square(GAS_PLASMA_KEV) / 2.7182818f);
    return logarithm(THIN_GAS_GAIN * scale_kev *
                     (logarithm(2 * ELECTRON_KEV * scale_kev * reciprocal(screening_kev2)) + THIN_GAS_TERM -
                      reciprocal(1.0f + mass2_per_p2)));
}

/* How common each species is taken to be. Conversions and knock-on electrons are slow, and nucleons that are
 * knocked out of the matter come from no target. */
INLINE float abundance(int32_t species, float inverse_gev, bool is_from_target)
{
    if (species == TF_ELECTRON)
        return (is_from_target ? 0.015f : 0.15f) + square(square(0.08f * inverse_gev));
    if (species == TF_KAON)
        return is_from_target ? 1.3f : 0.1f;
    return species == TF_PION ? 1.0f : is_from_target ? 0.35f : 0.5f;
}

/* The momentum is that in the tubes. A track's dE/dx follows Student's distribution of 8 degrees. */
INLINE Identity identify(Dedx dedx, float inverse_gev, float momentum_doubt, bool is_from_target)
{
    Identity identity = {{0}, TF_PION, 0.0f};
    if (!(dedx.weight > 0.0f))
        return identity;
    float sum = 0.0f, most = 0.0f, own_variance = reciprocal(dedx.weight) + square(CURVE_DOUBT);
    UNROLL
    for (int32_t species = 0; species < TF_SPECIES; species++) {
        float mass2_per_p2 = square(mass_gev_of(species) * inverse_gev);
        float doubt =
            1.8f * mass2_per_p2 * reciprocal(1.0f + mass2_per_p2) * clamp(momentum_doubt, 0.01f, 1.0f);
        float per_sigma = inverse_root(mad(doubt, doubt, own_variance));
        float pull = (dedx.log_kev_per_cm - likeliest_log_dedx(species, inverse_gev)) * per_sigma;
        float tail = inverse_root(mad(0.125f * pull, pull, 1.0f));
        float likelihood =
            abundance(species, inverse_gev, is_from_target) * per_sigma * tail * square(square(square(tail)));
        sum += identity.probabilities[species] = likelihood;
        if (likelihood > most) {
            most = likelihood;
            identity.species = species;
            identity.pull = pull;
        }
    }
    float scale = 1.0f / greater(sum, 1e-35f);
    UNROLL
    for (int32_t species = 0; species < TF_SPECIES; species++)
        identity.probabilities[species] *= scale;
    return identity;
}

#endif
