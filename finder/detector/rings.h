/* Sorts a tube table of any shape into rings, and makes the tables that the stages walk them by. */
#ifndef DETECTOR_RINGS_H
#define DETECTOR_RINGS_H

#include "finder/detector/tables.h"
#include "finder/detector/tubes.h"

/* What the drift relation of a layer has to serve. */
typedef struct {
    const TfTube *tube;   /* one of the layer's */
    double radius_cm;     /* of a straw, or half of a cell's width */
    double half_depth_cm; /* of an open cell; else 0 */
} LayerCells;

/* Fills cells[detector->layer_count], and all tables but `drifts`. Call detector_free after a failure too. */
bool rings_build(const TubeTable *table, Detector *detector, TubePlaces *places,
                 LayerCells cells[MAX_RING_LAYERS], TfError *error);

#endif
