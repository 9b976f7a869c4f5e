/* Work lists and bins. */
#ifndef STAGES_LISTS_H
#define STAGES_LISTS_H

#include "stages/portable.h"

INLINE int32_t *list_counter(const Bunch *bunch, int32_t pass, int32_t list)
{
    return &bunch->state->counts[list < LIST_PIVOTS ? 0 : pass][list];
}

INLINE int32_t list_length(const Bunch *bunch, int32_t pass, int32_t list)
{
    int32_t wanted = *list_counter(bunch, pass, list);
    /* Half a bunch is of no use, and after any overflow the chunk runs again. */
    return wanted <= bunch->capacity[list] ? wanted : list == LIST_HITS ? 0 : bunch->capacity[list];
}

/* The first of `count` new items, or -1 if they do not fit. */
INLINE int32_t append(const Bunch *bunch, int32_t pass, int32_t list, int32_t count)
{
    int32_t first = list < LIST_TRACKS ? bunch_add(list_counter(bunch, pass, list), count)
                                       : chunk_add(&bunch->output.tally->needed[list], count);
    return first >= 0 && first <= bunch->capacity[list] - count ? first : -1;
}

/* Puts an item at the head of a bin of the hit's frame, and returns the item that follows it. */
INLINE int32_t put_in_bin(int32_t *bins, int32_t hit, int32_t bin, int32_t item)
{
    return bunch_exchange(&bins[hit / FRAME_HITS * FRAME_HITS + bin], item);
}

#endif
