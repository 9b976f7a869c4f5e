/* Everything that decides a simulated sample, apart from the tubes. */
#ifndef SIMULATE_SETTINGS_H
#define SIMULATE_SETTINGS_H

#include "cli/io/hepmc_file.h"
#include "cli/io/setup_files.h"
#include "cli/simulate/signals.h"
#include "cli/simulate/vector.h"
#include "finder/detector/field_map.h"

typedef enum {
    EFFECT_SCATTERING,
    EFFECT_ENERGY_LOSS,
    EFFECT_DECAYS,
    EFFECT_INTERACTIONS,
    EFFECT_CONVERSIONS,
    EFFECT_DELTA_RAYS,
    EFFECT_CURLERS,
    EFFECT_FLIGHT_TIME,
    EFFECT_TARGET_SIZE,
    EFFECT_RESOLUTION,
    EFFECT_INEFFICIENCY,
    EFFECT_NOISE,
    EFFECT_DEAD_TIME,
    EFFECT_STRAGGLING,
    EFFECT_COUNT
} Effect;

typedef struct {
    double low, high;
} Range;

typedef enum { CELLS_AS_SPACED, CELLS_STRAWS, CELLS_OPEN } CellShape;

enum { MOST_GUN_SPECIES = 16 };

/* Each shot takes one of the species, and values spread evenly over the ranges. */
typedef struct {
    int species_count; /* 0: no gun, but the beam */
    Species species[MOST_GUN_SPECIES];
    int64_t per_event;
    Range pt_gev, phi_rad, tan_lambda;
} Gun;

/* Each of the built-in signals and the file take an equal part of `fraction` of the events. */
typedef struct {
    int count;
    Signal built_in[SIGNAL_COUNT];
    HepmcFile *file; /* or NULL; the simulation reads it */
    double fraction;
    bool ends_with_file; /* which may then come before `events` */
} SignalMix;

typedef struct {
    int64_t events, seed;
    int64_t threads; /* 0: one for each core */
    TfHitKind kind;
    double rate_mhz; /* TF_STREAM only */
    double field_tesla, beam_gev;
    TfFieldMap field_map; /* with values, it replaces field_tesla */
    Gun gun;
    SignalMix signals;
    Vector target_cm;
    double target_diameter_cm, target_length_cm;
    double inner_material_x0; /* between the beam and the first layer, at right angles */
    double resolution_scale, efficiency, noise_khz, dead_ns;
    StatusTable status;
    LayerDrifts drifts; /* none: PandaRoot's */
    CellShape cell_shape;
    double noisy_tube_khz, wire_speed_cm_per_ns; /* a speed of 0 is off */
    bool has_surroundings, truth_at_first_hit, writes_deposits;
    bool with[EFFECT_COUNT];
} SimulationSettings;

SimulationSettings simulation_defaults(void);

#endif
