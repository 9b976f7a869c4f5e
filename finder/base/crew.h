/* Threads that help others with their loops, the oldest first. Unlike an OpenMP team they serve several
 * callers at once and never spin, and a loop does not wait for a helper that finds no free core. */
#ifndef BASE_CREW_H
#define BASE_CREW_H

#include "finder/base/parallel.h"

/* The items from `begin` to before `end`. */
typedef struct {
    int index;
    size_t begin, end;
    int helper; /* who does them: 0 is the caller, and all are below MAX_SLICES */
} LoopShare;
typedef bool (*Task)(void *context, LoopShare share, TfError *error);

typedef struct Crew Crew;

/* `threads` counts the caller; 0 is one for each core. */
Crew *crew_open(int threads, TfError *error);

/* For the shares that are taken from now on. */
void crew_resize(Crew *crew, int threads);

/* For a crew that works beside other busy threads: more would only take turns with those. */
static inline int half_of(int threads)
{
    return (slice_count(MAX_SLICES, 1, threads) + 1) / 2;
}

/* Cuts the items into one or more equal shares, and works on them too. Returns once all are done, with the
 * error of the first that failed. */
bool crew_share(Crew *crew, size_t items, int shares, Task task, void *context, TfError *error);

/* Takes NULL. */
void crew_close(Crew *crew);

#endif
