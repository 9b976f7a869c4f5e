/* A table of straw tubes, and the one that is built in. */
#ifndef DETECTOR_TUBES_H
#define DETECTOR_TUBES_H

#include "tripletfinder.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    TfTube *tubes;
    size_t count;
    double *cell_radii_cm; /* for each tube; NULL if the table gives none */
} TubeTable;

/* PANDA's tracker of 4,542 tubes, in the order of their ids. */
bool tubes_builtin(TubeTable *table, TfError *error);

bool is_panda_straw(const TubeTable *table, size_t index);

/* True, with the words, if the search would miss wires by about a straw's resolution: it takes one direction
 * for each row of a hexagon. False for any other table. */
bool tubes_need_warning(const TubeTable *table, TfError *warning);

/* Leaves an empty table, which may be freed again. */
void tubes_free(TubeTable *table);

#ifdef __cplusplus
}
#endif
#endif
