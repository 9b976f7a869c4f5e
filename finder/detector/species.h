/* What the fit of particles expects of each species, for the tools and for Python. */
#ifndef DETECTOR_SPECIES_H
#define DETECTOR_SPECIES_H

#include "tripletfinder.h"

double species_mass_gev(TfSpecies species);

/* The logarithm of the likeliest loss in the gas, in keV/cm. */
double usual_log_dedx(TfSpecies species, double momentum_gev);

TfParticle particle_without_fit(void);

#endif
