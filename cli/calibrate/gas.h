/* The drift relation and the resolution, from the hits on tracks. */
#ifndef CALIBRATE_GAS_H
#define CALIBRATE_GAS_H

#include "tripletfinder.h"

enum { GAS_ROWS = 51, HISTOGRAM_BINS = 4096, RESOLUTION_RINGS = 8 };

typedef struct {
    TfDriftPoint rows[GAS_ROWS]; /* evenly from the wire to the wall */
} Gas;

typedef struct {
    uint64_t total, counts[HISTOGRAM_BINS];
} Histogram;

/* Of one round. Starts as zeros. */
typedef struct {
    Histogram times, distances, pulls[RESOLUTION_RINGS];
} GasSums;

static inline double wall_of(const Gas *gas)
{
    return gas->rows[GAS_ROWS - 1].drift_cm;
}

/* From a table that has passed the finder's checks, or the built-in relation, stretched, for an empty one. */
Gas gas_from(const TfDriftPoint *table, size_t count, double wall_cm);
Gas gas_slowed(Gas gas, double factor);
Gas gas_blurred(Gas gas, double sigma_cm);

void gas_add_hit(const Gas *used, GasSums *sums, const TfHitDetail *hit);

/* What the hits, as found with `used`, call for. */
Gas gas_refitted(const Gas *used, const GasSums *sums);

/* Keeps each sigma from falling below half of that in `first`, and returns whether it had to for most rows.
 */
bool gas_hold_resolution(Gas *gas, const Gas *first);

/* The most that a time's radius differs between the two. */
double gas_distance_cm(const Gas *one, const Gas *other);

#endif
