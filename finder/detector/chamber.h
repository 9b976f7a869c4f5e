/* Chooses the shape that the stages take a chamber for, and builds its tables. */
#ifndef DETECTOR_CHAMBER_H
#define DETECTOR_CHAMBER_H

#include "finder/detector/tables.h"
#include "finder/detector/tubes.h"

/* The settings' tubes, which must be given. */
static inline TubeTable table_in(const TfSettings *settings)
{
    return (TubeTable){(TfTube *)settings->tubes, settings->tube_count, (double *)settings->cell_radii_cm};
}

/* The settings must have passed check_physics_settings. Call detector_free after a failure too. */
bool chamber_build(const TfSettings *settings, const TubeTable *table, Detector *detector, TubePlaces *places,
                   TfError *error);

#endif
