/* Where the detector's matter is, and what it does to a charged particle.
 * All of it is one light material, so an amount of it is a number of radiation lengths (x0). */
#ifndef SIMULATE_MATERIAL_H
#define SIMULATE_MATERIAL_H

#include "cli/simulate/cell.h"
#include "cli/simulate/motion.h"
#include "cli/simulate/random.h"
#include "cli/simulate/settings.h"

#define NUCLEAR_LENGTH_X0 3.5
#define CONVERSION_LENGTH_X0 (9.0 / 7)

/* A hollow cylinder about the beam line. */
typedef struct {
    Range radius_cm, z_cm;
    double x0_per_cm;
} Shell;

enum { BARREL_SHELLS = 8, MOST_SHELLS = BARREL_SHELLS + 5 };

typedef struct {
    Shell shells[MOST_SHELLS]; /* the first holds the tubes */
    int shell_count;
    Range frame_x_cm;     /* the plates on either side of the gap between its halves; or empty */
    double end_radius_cm; /* nothing comes back from beyond these */
    Range end_z_cm;
} MaterialMap;

/* Lays the rest of the detector around the given tubes, and the vertex detector around the target. */
MaterialMap material_map(const Cell *cells, size_t count, double inner_material_x0, double target_z_cm);

/* Adds the thinner and the more distant parts, from which particles enter the tubes by unusual ways. */
void add_surroundings(MaterialMap *map, const Cell *cells, size_t count);

double material_x0_per_cm(const MaterialMap *map, const Vector *position_cm);

/* Whether the particle is leaving the detector, or is an electron that spirals far from the tubes. */
bool material_out_of_reach(const MaterialMap *map, const Motion *motion, double field_tesla);

/* The mean loss by ionisation in one radiation length. */
double ionisation_gev_per_x0(const Motion *motion);

/* Takes kinetic energy away. Returns false if that stops the particle. */
bool slow_down(Motion *motion, double loss_gev);

/* What an electron radiates in a thin layer: mostly nothing. */
double bremsstrahlung_gev(const Motion *electron, double thickness_x0, Random *random);

void scatter(Motion *motion, double thickness_x0, Random *random);

/* The kinetic energy of a delta ray from a thin layer, or 0 if none gets far enough to matter. */
double delta_ray_gev(const Motion *motion, double thickness_x0, Random *random);

#endif
