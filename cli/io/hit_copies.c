/* Copies of some hits laid end to end, as one long run at the same rate. */
#include "cli/io/hit_source.h"
#include "finder/base/error.h"
#include "finder/base/parallel.h"

#include <inttypes.h>

/* Holds any time in attoseconds, and any product of two int64. */
__extension__ typedef __int128 Wide;

typedef struct {
    Wide least, most;
} Range;

static void include(Range *range, Wide value, bool is_first)
{
    range->least = is_first || value < range->least ? value : range->least;
    range->most = is_first || value > range->most ? value : range->most;
}

static bool fits(Wide most, Wide period, int64_t copy_count, int64_t limit)
{
    Wide shift = period * (copy_count - 1);
    return shift <= limit && most + shift <= limit;
}

bool hit_copies_plan(const HitBuffer *original, int64_t copy_count, HitCopies *copies, TfError *error)
{
    *copies = (HitCopies){.original = original};
    Wide count = (Wide)original->count;
    if (!count)
        return true;
    Range time_as = {0}, events = {0}, ids = {0};
    for (size_t i = 0; i < original->count; i++) {
        include(&time_as, (Wide)original->hits[i].time_ns * TF_AS_PER_NS + original->hits[i].time_frac_as,
                !i);
        include(&events, original->event_ids ? original->event_ids[i] : 0, !i);
        include(&ids, hit_buffer_id(original, i), !i);
    }
    Wide span_as = time_as.most - time_as.least,
         spacing_as = span_as ? (span_as + count - 2) / (count - 1) : 1;
    bool is_stream = original->kind == TF_STREAM;
    Wide period_ns = is_stream ? (span_as + spacing_as + TF_AS_PER_NS - 1) / TF_AS_PER_NS : 0;
    Wide period_events = is_stream ? 0 : events.most - events.least + 1,
         period_ids = ids.most - ids.least + 1;
    const char *overflowing =
        !fits(time_as.most / TF_AS_PER_NS, period_ns, copy_count, MAX_TIME_NS - 1) ? "times"
        : !fits(events.most, period_events, copy_count, INT64_MAX)                 ? "event ids"
        : !fits(ids.most, period_ids, copy_count, INT64_MAX) || !fits(count, count, copy_count, INT64_MAX)
            ? "hit ids"
            : NULL;
    if (overflowing)
        return fail(error, "%" PRId64 " copies are too many: their %s would overflow", copy_count,
                    overflowing);
    *copies = (HitCopies){original, (int64_t)(count * copy_count), (int64_t)period_ns, (int64_t)period_events,
                          (int64_t)period_ids};
    return true;
}

static void lay_out_slice(const HitCopies *copies, int64_t first, size_t begin, size_t end, HitBuffer *buffer)
{
    const HitBuffer *original = copies->original;
    while (begin < end) {
        int64_t copy = (first + (int64_t)begin) / (int64_t)original->count,
                shift_ns = copy * copies->period_ns;
        size_t from = ((size_t)first + begin) % original->count;
        size_t count = original->count - from < end - begin ? original->count - from : end - begin;
        TfHit *hits = memcpy(buffer->hits + begin, original->hits + from, count * sizeof *hits);
        for (size_t i = 0; i < count; i++)
            hits[i].time_ns += shift_ns;
        EACH_SIDE (side, original->sides)
            memcpy(side_item(buffer, side, begin), side_item(original, side, from),
                   count * side_facts(side)->item_bytes);
        for (size_t i = begin; original->sides & WITH_EVENTS && i < begin + count; i++)
            buffer->event_ids[i] += copy * copies->period_events;
        for (size_t i = begin; original->sides & WITH_IDS && i < begin + count; i++)
            buffer->hit_ids[i] += copy * copies->period_ids;
        begin += count;
    }
}

bool hit_copies_lay_out(const HitCopies *copies, int64_t first, size_t count, int threads, HitBuffer *buffer,
                        TfHits *batch, TfError *error)
{
    buffer->kind = copies->original->kind;
    buffer->sides = copies->original->sides;
    buffer->first_id = buffer->sides & WITH_IDS ? 0 : copies->original->first_id + first;
    if (!hit_buffer_reserve(buffer, count, 0, error))
        return false;
    buffer->count = count;
    int slices = slice_count(count, LEAST_SLICE_HITS, threads);
#pragma omp parallel for num_threads(slices)
    for (int i = 0; i < slices; i++)
        lay_out_slice(copies, first, slice_start(count, i, slices), slice_start(count, i + 1, slices),
                      buffer);
    return hit_buffer_view(buffer, 0, count, first, threads, batch, error);
}
