#include "finder/events/backlog.h"

#include <stdlib.h>

#define ITS_POINTER(array, count) +sizeof(void *) /* NOLINT(bugprone-macro-parentheses) */
_Static_assert(sizeof(TfTracks) == sizeof(Border) BATCH_ARRAYS(ITS_POINTER),
               "BATCH_ARRAYS lacks an array of TfTracks");

Border border_after(const TfTracks *batch, size_t tracks)
{
    return (Border){.count = tracks,
                    .hit_id_count = tracks < batch->count
                                        ? (size_t)(batch->tracks[tracks].first_hit - batch->tracks->first_hit)
                                        : batch->hit_id_count};
}

TfTracks batch_between(const TfTracks *batch, Border from, Border to)
{
    TfTracks part = {0};
#define NARROW(array, count)                                                                                 \
    part.array = batch->array ? batch->array + from.count : NULL;                                            \
    part.count = to.count - from.count;
    BATCH_ARRAYS(NARROW)
    return part;
}

TfTracks with_events(TfTracks batch, const TfTracks *lender)
{
#define LEND(array, count)                                                                                   \
    batch.array = lender->array;                                                                             \
    batch.count = lender->count;
    EVENT_ARRAYS(LEND)
    return batch;
}

static void start_lists_at(TfTrack *tracks, size_t count, size_t first_hit)
{
    int64_t shift = count ? (int64_t)first_hit - tracks->first_hit : 0;
    for (size_t i = 0; i < count; i++)
        tracks[i].first_hit += shift;
}

bool backlog_add(Backlog *backlog, const TfTracks *more, TfError *error)
{
    Border before = end_of_batch(&backlog->batch);
    bool ok = true;
#define APPEND(array, count)                                                                                 \
    ok = ok && (!more->array ||                                                                              \
                array_append(&backlog->array, more->array, more->count, sizeof *more->array, error));        \
    backlog->batch.array = backlog->array.items;                                                             \
    backlog->batch.count = before.count + more->count;
    BATCH_ARRAYS(APPEND)
    if (ok && more->count)
        start_lists_at((TfTrack *)backlog->tracks.items + before.count, more->count, before.hit_id_count);
    return ok;
}

void backlog_drop(Backlog *backlog, Border until)
{
    Border all = end_of_batch(&backlog->batch);
#define DROP(array, count)                                                                                   \
    if (backlog->array.items)                                                                                \
        array_drop_front(&backlog->array, until.count, sizeof *backlog->batch.array);                        \
    backlog->batch.count = all.count - until.count;
    BATCH_ARRAYS(DROP)
    start_lists_at(backlog->tracks.items, backlog->batch.count, 0);
}

void backlog_free(Backlog *backlog)
{
#define FREE(array, count) free(backlog->array.items);
    BATCH_ARRAYS(FREE)
}
