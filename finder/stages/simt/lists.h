/* Work lists and bins. */
#ifndef SIMT_LISTS_H
#define SIMT_LISTS_H

#include "finder/stages/simt/portable.h"

/* The parts of one item that fall to a thread. A core takes them all. */
typedef struct {
    int32_t first, stride;
} Portion;

/* Of a struct of whole words. A GPU copies one sooner if neighbours take neighbouring words. */
INLINE void copy_portion(void *to, const void *from, int32_t bytes, Portion portion)
{
    typedef int32_t __attribute__((may_alias)) AnyWord;
    AnyWord *__restrict__ copy = (AnyWord *)to;
    const AnyWord *__restrict__ words = (const AnyWord *)from;
    UNROLL
    for (int32_t word = 0; word < bytes / 4; word += portion.stride)
        if (word + portion.first < bytes / 4)
            copy[word + portion.first] = words[word + portion.first];
}

INLINE int32_t *list_counter(const Bunch *bunch, int32_t pass, int32_t list)
{
    return &bunch->state->counts[LISTS_MADE_ONCE >> list & 1 ? 0 : pass][list];
}

/* A list that overflowed has gaps, and its chunk will run again, so it counts as empty. */
INLINE int32_t list_length(const Bunch *bunch, int32_t pass, int32_t list)
{
    int32_t wanted = *list_counter(bunch, pass, list);
    return wanted <= bunch->capacity[list] ? later(wanted, 0) : 0;
}

INLINE bool output_is_whole(const Bunch *bunch)
{
    const int32_t *needed = bunch->output.tally->needed;
    return (uint32_t)needed[LIST_TRACKS] <= (uint32_t)bunch->capacity[LIST_TRACKS] &&
           (uint32_t)needed[LIST_TRACK_HITS] <= (uint32_t)bunch->capacity[LIST_TRACK_HITS];
}

/* Of a bunch's list or a chunk's. */
INLINE int32_t item_count(const Bunch *bunch, int32_t pass, int32_t list)
{
    if (list < BUNCH_LIST_COUNT)
        return list_length(bunch, pass, list);
    return output_is_whole(bunch) ? bunch->output.tally->needed[list] : 0;
}

INLINE int32_t fitting(const Bunch *bunch, int32_t list, int32_t first, int32_t count)
{
    return first >= 0 && first <= bunch->capacity[list] - count ? first : -1;
}

/* The first of up to MAX_TRACK_HITS new items, or -1 if they do not fit. */
INLINE int32_t append(const Bunch *bunch, int32_t pass, int32_t list, int32_t count)
{
    return fitting(bunch, list,
                   list < BUNCH_LIST_COUNT ? bunch_add(list_counter(bunch, pass, list), count)
                                           : chunk_add(&bunch->output.tally->needed[list], count),
                   count);
}

/* The same for any number, at the price of an atomic add for each caller. */
INLINE int32_t append_many(const Bunch *bunch, int32_t pass, int32_t list, int32_t count)
{
    return fitting(bunch, list,
                   list < BUNCH_LIST_COUNT ? bunch_add_many(list_counter(bunch, pass, list), count)
                                           : chunk_add_many(&bunch->output.tally->needed[list], count),
                   count);
}

INLINE Joint lone_joint(int32_t index)
{
    Joint joint = {-1, index, 0, 0, 0, 0, false, false, NO_KIN_ODDS, -1, SUREST_ODDS, 0, 0};
    return joint;
}

/* Puts an item at the head of a bin of the hit's slice, and returns the item that follows it. */
INLINE int32_t put_in_bin(int32_t *bins, int32_t hit, int32_t bin, int32_t item)
{
    return bunch_exchange(&bins[hit / SLICE_HITS * SLICE_HITS + bin], item);
}

#endif
