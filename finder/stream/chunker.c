#include "finder/stream/chunker.h"

#include "finder/base/error.h"
#include "finder/stages/hits/windows.h"

#include <inttypes.h>

/* A chunk that its length cuts down to fewer hits is mostly overhead. One with shortened gaps has
 * its hits walked and copied, so it takes in only a little of any dense beam that follows. */
enum { SPARSE_CHUNK_HITS = 1 << 14, MOST_SHORTENED_HITS = 1 << 17 };

/* The kept hits and the pushed ones, indexed as one array. */
typedef struct {
    HitSpan spans[2];
    size_t count;
} View;

static int64_t time_at(const View *view, size_t index)
{
    size_t kept = view->spans[0].count;
    return (index < kept ? view->spans[0].hits[index] : view->spans[1].hits[index - kept]).time_ns;
}

/* The first hit in [begin, end) that comes `offset_ns` or more after `from_ns`. */
static size_t first_after(const View *view, size_t begin, size_t end, int64_t from_ns, int64_t offset_ns)
{
    int64_t time_ns = 0;
    if (__builtin_add_overflow(from_ns, offset_ns, &time_ns))
        return offset_ns < 0 ? begin : end;
    while (begin < end) {
        size_t middle = begin + (end - begin) / 2;
        if (time_at(view, middle) < time_ns)
            begin = middle + 1;
        else
            end = middle;
    }
    return begin;
}

/* Fills `to`, which may be `kept`, with the view's hits from `begin` on. Ids that only count stay unlisted.
 */
static bool keep(HitBuffer *to, const HitBuffer *kept, TfHits pushed, int64_t first_id, size_t begin,
                 TfError *error)
{
    size_t dropped = clamped(begin, 0, kept->count);
    take_piece(&pushed, begin - dropped);
    first_id += (int64_t)(begin - dropped);
    if (!hit_buffer_carry_over(to, kept, dropped, error))
        return false;
    if (!to->count) {
        to->first_id = first_id;
        to->sides &= ~WITH_IDS;
    }
    if (!pushed.count)
        return true;
    if (pushed.hit_ids && !hit_buffer_list_ids(to, 1, error))
        return false;
    to->sides |= sides_of_batch(&pushed, TF_STREAM);
    return hit_buffer_append(to, &pushed, first_id, error);
}

/* One more, as whole ns leave the fractions out. */
int64_t chunk_margin_ns(const Engine *engine)
{
    return margin_ns(&engine->plan.physics) + halo_ns(&engine->settings, &engine->plan.physics) + 1;
}

/* The hits from `first` on that lie in the settings' range. Separate events were chosen before. */
static void find_range(const Engine *engine, const View *view, size_t *first, size_t *end)
{
    const TfSettings *settings = &engine->settings;
    bool is_stream = settings->kind == TF_STREAM;
    if (is_stream && settings->range_begin > INT64_MIN)
        *first = first_after(view, *first, view->count, settings->range_begin, 0);
    *end = is_stream && settings->range_end < INT64_MAX
               ? first_after(view, *first, view->count, settings->range_end, 0)
               : view->count;
}

/* How far a core reaches, up to `most_end`, once its gaps are shortened. */
static size_t sparse_core_end(const View *view, size_t first, size_t most_end, int64_t margin_ns)
{
    size_t end = first + 1;
    for (uint64_t length_ns = 0; end < most_end && time_at(view, end) >= time_at(view, end - 1); end++) {
        length_ns +=
            shortened_gap_ns((uint64_t)time_at(view, end) - (uint64_t)time_at(view, end - 1), margin_ns);
        if (length_ns >= MAX_CHUNK_NS)
            break;
    }
    return end;
}

/* Submits chunks from *core_begin on, and leaves it at the first hit that has to wait. */
static bool submit_chunks(const Engine *engine, Pipeline *pipeline, const View *view, int64_t horizon_ns,
                          size_t *core_begin, TfError *error)
{
    int64_t margin = chunk_margin_ns(engine);
    size_t range_end = 0;
    find_range(engine, view, core_begin, &range_end);
    size_t ready_end = horizon_ns == NO_HORIZON || horizon_ns == END_OF_INPUT
                           ? range_end
                           : first_after(view, *core_begin, range_end, horizon_ns, -margin);
    while (*core_begin < ready_end) {
        size_t first = *core_begin, chunk_hits = (size_t)pipeline_chunk_hits(pipeline);
        size_t most_end = clamped(first + chunk_hits, 0, ready_end);
        size_t core_end = first_after(view, first + 1, most_end, time_at(view, first), MAX_CHUNK_NS);
        bool is_sparse = core_end < most_end && core_end - first < SPARSE_CHUNK_HITS;
        if (is_sparse) {
            most_end = clamped(first + MOST_SHORTENED_HITS, 0, most_end);
            if (horizon_ns == NO_HORIZON) /* it does not wait for more hits */
                most_end = first_after(view, core_end, most_end, time_at(view, view->count - 1), -margin);
            core_end = sparse_core_end(view, first, most_end, margin);
        }
        size_t begin = first_after(view, 0, first, time_at(view, first), -margin);
        size_t end = first_after(view, core_end, view->count, time_at(view, core_end - 1), margin + 1);
        if (end - begin >= (1u << HIT_INDEX_BITS) - 2 * FRAME_HITS)
            return fail(error,
                        "the hits near %" PRId64 " ns are too dense: %zu lie in one chunk and its margins",
                        time_at(view, first), end - begin);
        if (end == view->count && horizon_ns == NO_HORIZON)
            break;
        Cut cut = {
            .range = {0, (int32_t)(first - begin), (int32_t)(core_end - begin), (int32_t)(end - begin)},
            .gap_margin_ns = is_sparse ? margin : 0};
        spans_between(view->spans, begin, end, cut.spans);
        if (!pipeline_submit(pipeline, &cut, error))
            return false;
        *core_begin = core_end;
    }
    if (*core_begin == range_end)
        *core_begin = view->count;
    return true;
}

/* The first hit that a later chunk may read. */
static size_t first_needed(const Engine *engine, const View *view, size_t core_begin, int64_t horizon_ns)
{
    if (core_begin < view->count)
        return first_after(view, 0, core_begin, time_at(view, core_begin), -chunk_margin_ns(engine));
    if (view->count && horizon_ns != END_OF_INPUT && engine->settings.kind == TF_STREAM &&
        time_at(view, view->count - 1) < engine->settings.range_begin)
        return first_after(view, 0, core_begin, engine->settings.range_begin, -chunk_margin_ns(engine));
    return view->count;
}

bool chunker_push(Chunker *chunker, const Engine *engine, Pipeline *pipeline, const TfHits *hits,
                  int64_t horizon_ns, TfError *error)
{
    HitBuffer *kept = &chunker->kept;
    View view = {{{kept->hits, kept->sides & WITH_IDS ? kept->hit_ids : NULL, kept->first_id, kept->count,
                   kept->edep_kev},
                  {hits->hits, hits->hit_ids, chunker->pushed, hits->count, hits->edep_kev}},
                 kept->count + hits->count};
    size_t core_begin = chunker->core_begin;
    chunker->pushed = horizon_ns == END_OF_INPUT ? 0 : chunker->pushed + (int64_t)hits->count;
    bool ok = !pipeline || submit_chunks(engine, pipeline, &view, horizon_ns, &core_begin, error);
    size_t begin = first_needed(engine, &view, core_begin, horizon_ns);
    HitBuffer *next = core_begin == chunker->core_begin ? kept : &chunker->spare;
    chunker->core_begin = core_begin - begin;
    ok = ok && keep(next, kept, *hits, view.spans[1].first_id, begin, error);
    /* Even after a failure, nobody may go on reading the caller's hits. */
    if ((pipeline && !pipeline_release_hits(pipeline, error)) || !ok)
        return false;
    if (next != kept) {
        HitBuffer before = *kept;
        *kept = *next;
        *next = before;
    }
    return true;
}

void chunker_free(Chunker *chunker)
{
    hit_buffer_release(&chunker->kept);
    hit_buffer_release(&chunker->spare);
}
