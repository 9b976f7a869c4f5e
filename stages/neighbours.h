/* What triplets and skewlets share: a hit's neighbours in space and time, and pairing by bins. */
#ifndef STAGES_NEIGHBOURS_H
#define STAGES_NEIGHBOURS_H

#include "stages/grouping.h"

/* An item's partners are collected and then appended together, which a GPU does far faster. */
enum { PARTNERS_AT_ONCE = 8 };

/* The event times that could have led to a hit. */
INLINE Interval t0_interval(const Bunch *bunch, int32_t time_ticks)
{
    Interval t0 = {time_ticks - bunch->physics.windows.neighbour_ticks, time_ticks};
    return t0;
}

INLINE Interval overlap(Interval a, Interval b)
{
    Interval both = {later(a.from_ticks, b.from_ticks), earlier(a.to_ticks, b.to_ticks)};
    return both;
}

INLINE bool is_empty(Interval interval)
{
    return interval.from_ticks > interval.to_ticks;
}

INLINE Window neighbour_window(const Bunch *bunch, int32_t hit)
{
    int32_t time_ticks = bunch->hits[hit].time_ticks, reach_ticks = bunch->physics.windows.neighbour_ticks;
    return open_window(bunch, hit, time_ticks - reach_ticks, time_ticks + reach_ticks);
}

INLINE Entries entries_around(const Bunch *bunch, const Window *window, TubeRun run)
{
    return entries_of(bunch, window, run.begin, run.end);
}

#endif
