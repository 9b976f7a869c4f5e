#ifndef SIMULATION_GROW_H
#define SIMULATION_GROW_H

#include "base/error.h"

/* The array with room for an item after `count`, or NULL, which leaves the old one as it was. */
static inline void *grow_for_one_more(void *items, size_t count, size_t *capacity, size_t item_bytes,
                                      TfError *error)
{
    if (count < *capacity)
        return items;
    size_t larger = 2 * count + 16;
    void *grown = reallocate(items, larger, item_bytes, error);
    if (grown)
        *capacity = larger;
    return grown;
}

#endif
