/* Where the wires are. Look-ups go by the nominal wires, whose rows are even and lean alike; fits go by each
 * wire's own place. In hexagons they take one lean for a row, which the last fit of a track corrects. In
 * rings each wire has its own lean, and each layer its own drift. */
#ifndef HITS_WIRES_H
#define HITS_WIRES_H

#include "finder/stages/simt/lanes.h"

/* In Detector.leans. */
#define LEAN_INDEX(tube, row) (CHAMBER == RINGS ? (tube) : (row))

/* At a height where a layer's neighbours lie beside it. */
INLINE Wire nominal_wire(const Detector *detector, int32_t tube)
{
    return (CHAMBER == RINGS ? detector->middles : detector->wires)[tube];
}

/* Hexagons have one relation, which a GPU reads fastest from the settings. */
INLINE const Drift *drift_in(const Physics *physics, const Drift *layers_own)
{
    return CHAMBER == RINGS ? layers_own : &physics->drift;
}

/* By which the lengths that suit PANDA's straws grow. */
INLINE float coarseness_of(const Detector *detector)
{
    return CHAMBER == RINGS ? detector->coarseness : 1.0f;
}

/* Where a wire meets z = 0. */
typedef struct {
    Real x_cm, y_cm;
    Int tube, row;
} Straw;

/* `place` is a Hit's. */
INLINE Straw straw_at(const Detector *detector, Int place)
{
    Straw straw = {GATHER(detector->wires, TUBE_OF(place), x_cm),
                   GATHER(detector->wires, TUBE_OF(place), y_cm), TUBE_OF(place), ROW_OF(place)};
    return straw;
}

typedef struct {
    Real dx_dz, dy_dz;
} Tilt;

INLINE Tilt tilt_of(const Detector *detector, const Straw *straw)
{
    Int index = LEAN_INDEX(straw->tube, straw->row);
    Tilt tilt = {GATHER(detector->leans, index, dx_dz), GATHER(detector->leans, index, dy_dz)};
    return tilt;
}

/* Moves a wire aside, so that its row's lean takes it to where it is at this z. */
INLINE void allow_for_sway(const Detector *detector, Real z_cm, Straw *straw)
{
    Real rise_cm = z_cm - GATHER(detector->sways, straw->tube, centre_z_cm);
    straw->x_cm = mad(GATHER(detector->sways, straw->tube, dx_dz), rise_cm, straw->x_cm);
    straw->y_cm = mad(GATHER(detector->sways, straw->tube, dy_dz), rise_cm, straw->y_cm);
}

/* Whether its place across the beam depends on z. */
INLINE Mask is_tilted(const Straw *straw)
{
    return straw->row != 0;
}

#endif
