/* Results that wait for the rest of their events, so that a batch can hold each event whole. */
#ifndef EVENTS_BACKLOG_H
#define EVENTS_BACKLOG_H

#include "finder/base/array.h"

/* The arrays of TfTracks, each with the member that counts its items. */
/* clang-format off */
#define EVENT_ARRAYS(X) \
    X(events, event_count) \
    X(v0s, v0_count) \
    X(v0_details, v0_count) \
    X(decisions, decision_count)
#define BATCH_ARRAYS(X) \
    X(tracks, count) \
    X(details, count) \
    X(starts, count) \
    X(particles, count) \
    X(hit_ids, hit_id_count) \
    X(hit_details, hit_id_count) \
    EVENT_ARRAYS(X) \
    X(kept_hits, kept_hit_count)
/* clang-format on */

/* A place in a batch, by what comes before it. */
typedef struct {
    size_t count, hit_id_count, event_count, v0_count, decision_count, kept_hit_count;
} Border;

/* After `tracks` tracks, and before all else. */
Border border_after(const TfTracks *batch, size_t tracks);

static inline Border end_of_batch(const TfTracks *batch)
{
    return (Border){batch->count,    batch->hit_id_count,   batch->event_count,
                    batch->v0_count, batch->decision_count, batch->kept_hit_count};
}

static inline bool is_empty_batch(const TfTracks *batch)
{
    return !batch->count && !batch->event_count && !batch->v0_count && !batch->kept_hit_count;
}

/* Copies nothing, so the tracks' first_hit stay as they are. */
TfTracks batch_between(const TfTracks *batch, Border from, Border to);

/* The batch, with the lender's EVENT_ARRAYS. */
TfTracks with_events(TfTracks batch, const TfTracks *lender);

/* Starts zeroed. */
typedef struct {
    TfTracks batch; /* all that waits */
#define ROOM_FOR(array, count) Array array;
    BATCH_ARRAYS(ROOM_FOR)
#undef ROOM_FOR
} Backlog;

/* The tracks' first_hit may count from anywhere. */
bool backlog_add(Backlog *backlog, const TfTracks *more, TfError *error);
void backlog_drop(Backlog *backlog, Border until);
void backlog_free(Backlog *backlog);

#endif
