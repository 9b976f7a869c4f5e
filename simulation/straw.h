/* One straw tube: its shape, and how it answers a particle. */
#ifndef SIMULATION_STRAW_H
#define SIMULATION_STRAW_H

#include "simulation/vector.h"
#include "tripletfinder.h"

#define TUBE_RADIUS_CM 0.5

typedef struct {
    Vector centre_cm, direction; /* a unit vector */
    double half_length_cm;
} Wire;

Wire wire_of(const TfTube *tube);

double straw_drift_time_ns(double radius_cm);

/* The inverse of straw_drift_time_ns, kept inside the tube. */
double straw_drift_radius_cm(double time_ns);

double straw_resolution_cm(double radius_cm);

#endif
