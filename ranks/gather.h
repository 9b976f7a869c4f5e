/* What the ranks say to each other. A failure of MPI itself ends the whole job. */
#ifndef RANKS_GATHER_H
#define RANKS_GATHER_H

#include "io/part_file.h"
#include "io/part_outputs.h"

typedef struct {
    int rank, count;
} World;

/* Tells the others that this rank has failed, so that they need not finish. */
void raise_alarm(World world);
bool alarm_is_raised(void);

/* All ranks call this. True if none has an error; otherwise the first prints its own. `alarmed` says that
 * this rank has raised the alarm. */
bool agree(World world, const TfError *error_or_null, bool alarmed);

/* All ranks call this. `before` is the sum over the lower ranks, and `whole` over all. */
bool share_labels(World world, const PartLabel *own, PartLabel *before, PartLabel *whole, TfError *error);

/* All ranks call this, whatever has failed. Rank 0 has the output, or NULL if it can take no more. */
bool gather_table(World world, PartFile *file, const PartLabel *own, const PartLabel *before, Output *output,
                  TfError *error);

#endif
