#include "finder/detector/species.h"

#include "finder/stages/particles/outcome.h"

double species_mass_gev(TfSpecies species)
{
    return mass_gev_of((int32_t)species);
}

double usual_log_dedx(TfSpecies species, double momentum_gev)
{
    return likeliest_log_dedx((int32_t)species, (float)(1 / momentum_gev));
}

TfParticle particle_without_fit(void)
{
    return unmeasured_particle();
}
