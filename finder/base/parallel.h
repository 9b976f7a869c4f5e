/* How loops over hits, rows and bytes are shared among threads. */
#ifndef BASE_PARALLEL_H
#define BASE_PARALLEL_H

#include "tripletfinder.h"

#include <omp.h>
#include <stddef.h>

enum { MAX_SLICES = 64 };

/* One slice for each thread (0: each core), but none so small that waking a thread costs more. */
static inline int slice_count(size_t items, size_t least_items, int threads)
{
    size_t most = (size_t)(threads > 0 ? threads : omp_get_num_procs()), worthwhile = items / least_items;
    most = most < MAX_SLICES ? most : MAX_SLICES;
    return worthwhile < 1 ? 1 : (int)(worthwhile < most ? worthwhile : most);
}

static inline size_t slice_start(size_t items, int slice, int slices)
{
    return items * (size_t)slice / (size_t)slices;
}

#endif
