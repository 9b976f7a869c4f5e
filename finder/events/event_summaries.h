/* The times, vertices and V0s of separate events. One may reach over several chunks, so this runs where
 * the chunks are handed over, and keeps each event's tracks until it is complete. */
#ifndef EVENTS_EVENT_SUMMARIES_H
#define EVENTS_EVENT_SUMMARIES_H

#include "finder/events/backlog.h"
#include "finder/events/vertices.h"

/* Starts zeroed but for the cuts of its grouping. */
typedef struct {
    Backlog waiting;
    Border given; /* how much of that the last batch held */
    Array members;
    int64_t tracks_so_far; /* in earlier batches */
    Grouping grouping;
    Vertices vertices; /* its list is that of the last batch */
} EventSummaries;

/* Takes in the batch's tracks, and leaves in it the events that are `complete`, with theirs. */
bool event_summaries_add(EventSummaries *summaries, const TfSettings *settings, const int64_t *complete,
                         size_t complete_count, TfTracks *batch, TfError *error);
void event_summaries_free(EventSummaries *summaries);

#endif
