/* Sorts a tube table into hexagonal layers of straight rows, and says why where it cannot. Everything
 * comes from positions and the layer and sector columns, never from ids. */
#ifndef DETECTOR_ROWS_H
#define DETECTOR_ROWS_H

#include "layout.h"

typedef struct {
    const TfTube *source;
    int32_t layer, sector;      /* from 0; sectors count counter-clockwise from the widest gap */
    int32_t step;               /* along its row, in pitches from the first */
    double x_cm, y_cm;          /* where a line through its centre, with its row's lean, meets z = 0 */
    double n_cm, u_cm;          /* the same along the sector's normal, and counter-clockwise */
    double dx_dz, dy_dz, du_dz; /* its row's */
    double stray_cm;            /* of its ends from that line */
    double z_min_cm, z_max_cm;
} Straw;

typedef struct {
    const Straw *begin, *end;
    double start_u_cm; /* where even spacing puts its first straw */
} Row;

/* The even hexagon that look-ups take a layer for. */
typedef struct {
    double n_cm, du_dz, pitch_cm;
    double slack_cm; /* by which a look-up must reach further, for the wires that lie off it */
} NominalLayer;

typedef struct {
    Straw *straws; /* by layer, sector and u */
    int32_t count, layer_count, skewed_begin, skewed_end;
    bool is_past_limits; /* it has failed, but not for a misplaced tube */
    double normal_x[SECTORS], normal_y[SECTORS];
    Row rows[MAX_LAYERS][SECTORS];
    const Straw *first_of_layer[MAX_LAYERS];
    NominalLayer layers[MAX_LAYERS];
    double *scratch; /* [count], while they are sorted */
} Rows;

/* Free rows->straws afterwards, after a failure too. */
bool rows_from_table(const TfTube *table, size_t count, Rows *rows, TfError *error);

bool straws_touch(const Straw *a, const Straw *b);

/* The part of a row that holds all of its straws that may touch this one. */
Row stretch_beside(const Rows *rows, int32_t layer, int32_t sector, const Straw *straw);

static inline bool in_one_row(const Straw *a, const Straw *b)
{
    return a->layer == b->layer && a->sector == b->sector;
}

#endif
