/* What the fit of particles moves through. */
#ifndef DETECTOR_TERRAIN_H
#define DETECTOR_TERRAIN_H

#include "finder/detector/tables.h"
#include "finder/detector/tubes.h"

static inline bool wants_particles(const TfSettings *settings)
{
    return settings->particles || settings->field_map.values;
}

/* Adds the terrain, the wires' own directions and the field map to the detector's tables. */
bool terrain_build(const TfSettings *settings, const Physics *physics, const TubeTable *table,
                   const TubePlaces *places, Detector *detector, TfError *error);

#endif
