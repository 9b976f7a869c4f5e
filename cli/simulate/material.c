#include "cli/simulate/material.h"

#include <string.h>

#define GRAMS_PER_CM2_PER_X0 28.0
#define BETHE_GEV_PER_X0 (0.1535e-3 * 0.5 * GRAMS_PER_CM2_PER_X0) /* K/2 times Z/A */
#define EXCITATION_GEV 100e-9
#define PLASMA_GEV 25e-9
#define AIR_X0_PER_CM 3.3e-5
#define STRAWS_X0_PER_CM 5.2e-4   /* PANDA's: 4.6e-4 a tube, and a track crosses 1.13 tubes a cm */
#define OPEN_CELLS_X0_PER_CM 3e-5 /* a light gas and its wires */
#define FRAME_X0_PER_CM 0.01      /* a millimetre of aluminium, spread over a centimetre */
#define END_CAP_GAP_CM 15         /* from the tubes */
#define SOFT_ELECTRON_GEV 0.02
#define LEAST_KINETIC_GEV 1e-4
#define LEAST_DELTA_RAY_GEV 5e-4
#define LEAST_RADIATED_SHARE 0.01
#define SPIRAL_REACH_RADII 3 /* the diameter, and some wandering */

/* Highland's 13.6 MeV with its logarithm taken at 0.05 x0, so that the steps add up whatever their size. */
#define SCATTERING_GEV 0.0121

static void widen(Range *range, double value, double margin)
{
    range->low = lesser(range->low, value - margin);
    range->high = greater(range->high, value + margin);
}

static Shell shell_of_tubes(const Cell *cells, size_t count)
{
    Shell shell = {{INFINITY, -INFINITY}, {INFINITY, -INFINITY}, 0};
    double straws = 0, open_cells = 0; /* wider straws count less: their walls are further apart */
    for (const Cell *cell = cells; cell < cells + count; cell++) {
        for (int end = -1; end <= 1; end++) {
            Vector point = vector_plus(cell->centre_cm, end * cell->half_length_cm, cell->direction);
            widen(&shell.radius_cm, vector_transverse(point), cell->radius_cm);
            widen(&shell.z_cm, point.z, cell->radius_cm);
        }
        if (cell->half_height_cm > 0)
            open_cells++;
        else
            straws += PANDA_RADIUS_CM / cell->radius_cm;
    }
    shell.x0_per_cm =
        straws / (double)count * STRAWS_X0_PER_CM + open_cells / (double)count * OPEN_CELLS_X0_PER_CM;
    return shell;
}

MaterialMap material_map(const Cell *cells, size_t count, double inner_material_x0, double target_z_cm)
{
    Shell tubes = shell_of_tubes(cells, count);
    double back_cm = target_z_cm - 20, front_cm = target_z_cm + 24;
    double inner_cm = fmax(2, fmin(15, tubes.radius_cm.low - 1)), outer_cm = tubes.radius_cm.high;
    double inner_x0_per_cm = inner_material_x0 / (inner_cm - 1);
    Range z_cm = {tubes.z_cm.low - 10, tubes.z_cm.high + 10};
    return (MaterialMap){
        .shells =
            {
                tubes,
                /* The silicon vertex detector, its cables upstream, and supports and beam pipe downstream. */
                {{1, inner_cm}, {back_cm, front_cm}, inner_x0_per_cm},
                {{2, inner_cm}, {z_cm.low, back_cm}, 2 * inner_x0_per_cm},
                {{2, inner_cm}, {front_cm, front_cm + 21}, inner_x0_per_cm / 2},
                {{1, 2}, {front_cm, z_cm.high}, 4 * inner_x0_per_cm},
                /* The tracker's outer wall, the Cherenkov bars, and the front of the calorimeter. */
                {{outer_cm, outer_cm + 2}, z_cm, 0.005},
                {{outer_cm + 5, outer_cm + 8}, z_cm, 0.06},
                {{outer_cm + 15, outer_cm + 21}, z_cm, 0.2},
            },
        .shell_count = BARREL_SHELLS,
        .end_radius_cm = outer_cm + 21,
        .end_z_cm = z_cm,
    };
}

/* A plate is spread over a whole step, or paths would miss it. */
void add_surroundings(MaterialMap *map, const Cell *cells, size_t count)
{
    const Range across_cm = map->shells[0].radius_cm, along_cm = map->shells[0].z_cm;
    const Shell added[MOST_SHELLS - BARREL_SHELLS] = {
        {{across_cm.low - 1, across_cm.low}, along_cm, 0.006},
        {across_cm, {along_cm.low - 4, along_cm.low}, 0.012},
        {across_cm, {along_cm.high, along_cm.high + 4}, 0.012},
        {across_cm, {along_cm.low - 20, along_cm.low - 16}, 0.2},
        {{across_cm.low, map->end_radius_cm}, {along_cm.high + 96, along_cm.high + 100}, 0.15},
    };
    memcpy(map->shells + BARREL_SHELLS, added, sizeof added);
    map->shell_count = MOST_SHELLS;
    map->end_z_cm = (Range){along_cm.low - 20, along_cm.high + 100};

    double gap_cm = INFINITY;
    for (const Cell *cell = cells; cell < cells + count; cell++)
        gap_cm = lesser(gap_cm, fabs(cell->centre_cm.x) - cell->radius_cm);
    if (gap_cm > 1)
        map->frame_x_cm = (Range){gap_cm - 1, gap_cm};
}

double material_x0_per_cm(const MaterialMap *map, const Vector *position_cm)
{
    double radius_cm2 = position_cm->x * position_cm->x + position_cm->y * position_cm->y,
           z_cm = position_cm->z;
    if (radius_cm2 < 1)
        return 0; /* the beam pipe's vacuum */
    bool is_in_frame =
        fabs(position_cm->x) > map->frame_x_cm.low && fabs(position_cm->x) < map->frame_x_cm.high;
    for (const Shell *shell = map->shells; shell < map->shells + map->shell_count; shell++)
        if (radius_cm2 < shell->radius_cm.high * shell->radius_cm.high &&
            radius_cm2 >= shell->radius_cm.low * fabs(shell->radius_cm.low) && z_cm >= shell->z_cm.low &&
            z_cm < shell->z_cm.high)
            return shell == map->shells && is_in_frame ? FRAME_X0_PER_CM : shell->x0_per_cm;
    return AIR_X0_PER_CM;
}

bool material_out_of_reach(const MaterialMap *map, const Motion *motion, double field_tesla)
{
    Vector at = motion->position_cm, direction = motion->direction;
    double radius_cm = vector_transverse(at);
    if (species_is_electron(motion->species)) {
        double gap_cm =
            greater(map->shells[0].radius_cm.low - radius_cm, radius_cm - map->shells[0].radius_cm.high);
        if (gap_cm * GEV_PER_TESLA_CM * fabs(field_tesla) > SPIRAL_REACH_RADII * motion->momentum_gev)
            return true;
        /* Nor does a soft one leave an end cap, where without energy loss it would make others for ever. */
        bool is_beyond = at.z < map->shells[0].z_cm.low - END_CAP_GAP_CM ||
                         at.z > map->shells[0].z_cm.high + END_CAP_GAP_CM;
        if (map->shell_count > BARREL_SHELLS && is_beyond && motion->momentum_gev < SOFT_ELECTRON_GEV)
            return true;
    }
    return (at.z > map->end_z_cm.high && direction.z >= 0) ||
           (at.z < map->end_z_cm.low && direction.z <= 0) ||
           (radius_cm > map->end_radius_cm && at.x * direction.x + at.y * direction.y >= 0);
}

static double most_transfer_gev(const Motion *motion)
{
    double mass_gev = species_facts[motion->species].mass_gev,
           electron_gev = species_facts[ELECTRON].mass_gev;
    if (species_is_electron(motion->species))
        return (motion->energy_gev - mass_gev) / 2;
    return 2 * electron_gev * motion->momentum_gev * motion->momentum_gev /
           (mass_gev * mass_gev + electron_gev * (2 * motion->energy_gev + electron_gev));
}

/* Bethe's formula, with the density effect in its high-energy form. */
double ionisation_gev_per_x0(const Motion *motion)
{
    double beta_gamma = motion->momentum_gev / species_facts[motion->species].mass_gev;
    double saturated = lesser(beta_gamma * beta_gamma * (1 / (EXCITATION_GEV * EXCITATION_GEV)),
                              M_E / (PLASMA_GEV * PLASMA_GEV));
    double logarithm = log(2 * species_facts[ELECTRON].mass_gev * most_transfer_gev(motion) * saturated);
    double inverse_beta2 = motion->inverse_beta * motion->inverse_beta;
    return BETHE_GEV_PER_X0 * greater(inverse_beta2, logarithm * inverse_beta2 - 2);
}

bool slow_down(Motion *motion, double loss_gev)
{
    double mass_gev = species_facts[motion->species].mass_gev;
    double energy_gev = motion->energy_gev - loss_gev, kinetic_gev = energy_gev - mass_gev;
    if (kinetic_gev < LEAST_KINETIC_GEV)
        return false;
    motion_set_energy(motion, energy_gev, sqrt(kinetic_gev * (energy_gev + mass_gev)));
    return true;
}

/* A 1/k spectrum that takes the whole energy in one radiation length. */
double bremsstrahlung_gev(const Motion *electron, double thickness_x0, Random *random)
{
    if (random_uniform(random) >= -thickness_x0 * log(LEAST_RADIATED_SHARE))
        return 0;
    return electron->energy_gev * pow(LEAST_RADIATED_SHARE, random_uniform(random));
}

void scatter(Motion *motion, double thickness_x0, Random *random)
{
    double width_rad = SCATTERING_GEV * motion->inverse_beta * motion->inverse_momentum * sqrt(thickness_x0);
    Vector kick = vector_across(random_gaussian_vector(random), motion->direction);
    motion->direction = vector_unit(vector_plus(motion->direction, width_rad, kick));
}

/* A 1/T^2 spectrum. */
double delta_ray_gev(const Motion *motion, double thickness_x0, Random *random)
{
    double scale_gev = BETHE_GEV_PER_X0 * thickness_x0 * motion->inverse_beta * motion->inverse_beta;
    double share = random_uniform(random);
    if (scale_gev < share * LEAST_DELTA_RAY_GEV || scale_gev > share * most_transfer_gev(motion))
        return 0;
    return scale_gev / share;
}
