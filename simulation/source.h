/* Where an event's first particles come from: the beam on the target, or the gun. */
#ifndef SIMULATION_SOURCE_H
#define SIMULATION_SOURCE_H

#include "simulation/transport.h"

/* Adds one event's particles, all from one vertex, to those that wait in the transport. */
bool source_emit(const SimulationSettings *settings, Random *random, Transport *transport, TfError *error);

#endif
