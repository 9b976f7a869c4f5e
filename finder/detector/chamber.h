/* Chooses the shape that the stages take a chamber for, and builds its tables. */
#ifndef DETECTOR_CHAMBER_H
#define DETECTOR_CHAMBER_H

#include "finder/detector/drift.h"
#include "finder/detector/tables.h"
#include "finder/detector/tubes.h"

/* The settings' tubes, which must be given. */
static inline TubeTable table_in(const TfSettings *settings)
{
    return (TubeTable){(TfTube *)settings->tubes, settings->tube_count, (double *)settings->cell_radii_cm};
}

/* The rows of the settings' drift table that hold for a layer. There are none if it starts further out. */
DriftRows drift_rows_for(const TfSettings *settings, int32_t layer);

/* The settings must have passed check_physics_settings. Call detector_free after a failure too. */
bool chamber_build(const TfSettings *settings, const TubeTable *table, Detector *detector, TubePlaces *places,
                   TfError *error);

#endif
