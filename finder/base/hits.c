#include "finder/base/hits.h"

#include "finder/base/error.h"
#include "finder/base/parallel.h"

#include <stdlib.h>

enum { ALL_SIDES = (1 << HIT_SIDES) - 1, INSERTION_HITS = 16, MOST_TIED_HITS = 32 };

static void set_side_array(TfHits *batch, int side, const void *array)
{
    memcpy((char *)batch + side_facts(side)->batch_offset, (const void *)&array, sizeof array);
}

Sides sides_of_batch(const TfHits *batch, TfHitKind kind)
{
    Sides sides = 0;
    EACH_SIDE (side, sides_of_kind(kind) | ~sides_of_kind(TF_EVENT_DRIFTS))
        sides |= side_array(batch, side) ? 1u << side : 0;
    return sides;
}

TfHits take_piece(TfHits *rest, size_t most)
{
    TfHits piece = *rest;
    piece.count = rest->count < most ? rest->count : most;
    if (!(rest->count -= piece.count))
        return piece;
    rest->hits += most;
    for (int side = 0; side < HIT_SIDES; side++)
        if (side_array(rest, side))
            set_side_array(rest, side, side_array(rest, side) + most * side_facts(side)->item_bytes);
    return piece;
}

void hit_buffer_release(HitBuffer *buffer)
{
    free(buffer->hits);
    EACH_SIDE (side, ALL_SIDES)
        free(buffer->arrays[side]);
    *buffer = (HitBuffer){.kind = buffer->kind, .sides = buffer->sides & ~WITH_IDS};
}

bool hit_buffer_reserve(HitBuffer *buffer, size_t count, Sides more_sides, TfError *error)
{
    bool grows = count > buffer->capacity || !buffer->hits;
    size_t capacity = grows ? count + count / 4 : buffer->capacity;
    TfHit *hits = grows ? reallocate(buffer->hits, capacity, sizeof *hits, error) : buffer->hits;
    if (!hits)
        return false;
    buffer->hits = hits;
    for (int side = 0; side < HIT_SIDES; side++) {
        if (buffer->arrays[side] ? !grows : !((buffer->sides | more_sides) >> side & 1))
            continue;
        void *array = reallocate(buffer->arrays[side], capacity, side_facts(side)->item_bytes, error);
        if (!array)
            return false;
        buffer->arrays[side] = array;
    }
    buffer->capacity = capacity;
    return true;
}

static void count_up(int64_t *ids, size_t count, int64_t first_id, int threads)
{
#pragma omp parallel for simd num_threads(slice_count(count, LEAST_SLICE_HITS, threads))
    for (size_t i = 0; i < count; i++)
        ids[i] = first_id + (int64_t)i;
}

bool hit_buffer_list_ids(HitBuffer *buffer, int threads, TfError *error)
{
    if (buffer->sides & WITH_IDS)
        return true;
    if (!hit_buffer_reserve(buffer, buffer->count, WITH_IDS, error))
        return false;
    count_up(buffer->hit_ids, buffer->count, buffer->first_id, threads);
    buffer->sides |= WITH_IDS;
    return true;
}

bool hit_buffer_extend(HitBuffer *buffer, size_t count, bool listed, int64_t first_id, int threads,
                       TfError *error)
{
    if (!count)
        return true;
    if (!buffer->count) {
        buffer->sides &= ~WITH_IDS;
        buffer->first_id = first_id;
    }
    if (listed || buffer->sides & WITH_IDS || first_id != hit_buffer_id(buffer, buffer->count)) {
        if (!hit_buffer_list_ids(buffer, threads, error))
            return false;
        if (!listed)
            count_up(buffer->hit_ids + buffer->count, count, first_id, threads);
    }
    buffer->count += count;
    return true;
}

static void copy_batch(const HitBuffer *to, size_t index, const TfHits *batch, Sides sides)
{
    memmove(to->hits + index, batch->hits, batch->count * sizeof(TfHit));
    EACH_SIDE (side, sides)
        memmove(side_item(to, side, index), side_array(batch, side),
                batch->count * side_facts(side)->item_bytes);
}

bool hit_buffer_append(HitBuffer *buffer, const TfHits *batch, int64_t first_id, TfError *error)
{
    return hit_buffer_append_by(1, buffer, batch, first_id, error);
}

bool hit_buffer_append_by(int threads, HitBuffer *buffer, const TfHits *batch, int64_t first_id,
                          TfError *error)
{
    if (!batch->count)
        return true;
    if (!hit_buffer_reserve(buffer, buffer->count + batch->count, 0, error))
        return false;
    int slices = slice_count(batch->count, LEAST_SLICE_HITS, threads);
#pragma omp parallel for num_threads(slices) if (slices > 1)
    for (int i = 0; i < slices; i++) {
        size_t begin = slice_start(batch->count, i, slices);
        TfHits rest = *batch;
        take_piece(&rest, begin);
        TfHits piece = take_piece(&rest, slice_start(batch->count, i + 1, slices) - begin);
        copy_batch(buffer, buffer->count + begin, &piece,
                   buffer->sides & sides_of_batch(batch, buffer->kind));
    }
    if (buffer->sides & WITH_IDS && !batch->hit_ids)
        count_up(buffer->hit_ids + buffer->count, batch->count, first_id, 1);
    buffer->count += batch->count;
    return true;
}

static TfHits part_with(const HitBuffer *buffer, size_t begin, size_t end, Sides sides)
{
    TfHits batch = {.count = end - begin, .hits = begin < end ? buffer->hits + begin : NULL};
    EACH_SIDE (side, begin < end ? sides : 0)
        set_side_array(&batch, side, side_item(buffer, side, begin));
    return batch;
}

void hit_buffer_move(const HitBuffer *to, size_t to_index, const HitBuffer *from, size_t from_index,
                     size_t count, Sides sides)
{
    TfHits moved = part_with(from, from_index, from_index + count, sides);
    if (count && moved.hits != to->hits + to_index)
        copy_batch(to, to_index, &moved, sides);
}

bool hit_buffer_carry_over(HitBuffer *to, const HitBuffer *from, size_t begin, TfError *error)
{
    size_t count = from->count - begin;
    to->first_id = count ? hit_buffer_id(from, begin) : 0;
    to->kind = from->kind;
    to->sides = from->sides;
    if (!hit_buffer_reserve(to, count, 0, error))
        return false;
    hit_buffer_move(to, 0, from, begin, count, from->sides);
    to->count = count;
    return true;
}

TfHits hit_buffer_part(const HitBuffer *buffer, size_t begin, size_t end)
{
    return part_with(buffer, begin, end, buffer->sides);
}

bool hit_buffer_view(HitBuffer *buffer, size_t begin, size_t end, int64_t hits_before, int threads,
                     TfHits *batch, TfError *error)
{
    bool ok = begin == end || hit_buffer_id(buffer, begin) == hits_before ||
              hit_buffer_list_ids(buffer, threads, error);
    *batch = hit_buffer_part(buffer, begin, ok ? end : begin);
    return ok;
}

bool hits_are_tidy(const TfHit *hits, size_t begin, size_t end)
{
    for (size_t i = begin; i < end; i++)
        for (size_t back = 1; back <= i && !is_earlier(hits[i - back], hits[i]); back++)
            if (back == MOST_TIED_HITS || hits[i - back].tube_id == hits[i].tube_id ||
                is_earlier(hits[i], hits[i - back]))
                return false;
    return true;
}

bool hits_join_tidily(const TfHit *hits, size_t seam, size_t end)
{
    return hits_are_tidy(hits, seam, end - seam < MOST_TIED_HITS ? end : seam + MOST_TIED_HITS);
}

static inline bool precedes(const HitBuffer *one, size_t one_index, const HitBuffer *other,
                            size_t other_index)
{
    return one->event_ids ? one->event_ids[one_index] < other->event_ids[other_index]
                          : is_earlier(one->hits[one_index], other->hits[other_index]);
}

static inline void copy_hit(const HitBuffer *to, size_t to_index, const HitBuffer *from, size_t from_index)
{
    to->hits[to_index] = from->hits[from_index];
    EACH_SIDE (side, to->sides)
        memcpy(side_item(to, side, to_index), side_item(from, side, from_index),
               side_facts(side)->item_bytes);
}

/* Joins two neighbouring sorted runs, and touches only the hits where they overlap. Taking the buffers by
 * value lets their pointers stay in registers. */
static void merge(HitBuffer hits, HitBuffer spare, size_t begin, size_t middle, size_t end)
{
    size_t to = middle;
    while (to > begin && precedes(&hits, middle, &hits, to - 1))
        to--;
    size_t left = begin, left_end = begin + middle - to;
    for (size_t i = left; i < left_end; i++)
        copy_hit(&spare, i, &hits, to + i - left);
    for (size_t right = middle; left < left_end; to++) {
        if (right < end && precedes(&hits, right, &spare, left))
            copy_hit(&hits, to, &hits, right++);
        else
            copy_hit(&hits, to, &spare, left++);
    }
}

static void sort_slice(HitBuffer hits, HitBuffer spare, size_t begin, size_t end)
{
    for (size_t next = begin + 1; next < end; next++) {
        size_t run = next - (next - begin) % INSERTION_HITS, at = next;
        if (next == run || !precedes(&hits, next, &hits, next - 1))
            continue;
        copy_hit(&spare, begin, &hits, next);
        for (; at > run && precedes(&spare, begin, &hits, at - 1); at--)
            copy_hit(&hits, at, &hits, at - 1);
        copy_hit(&hits, at, &spare, begin);
    }
    for (size_t length = INSERTION_HITS; length < end - begin; length *= 2)
        for (size_t run = begin; run + length < end; run += 2 * length)
            merge(hits, spare, run, run + length, end - run < 2 * length ? end : run + 2 * length);
}

/* The usual stream gets a copy of the sort in which its sides are constants. */
__attribute__((flatten)) static void sort_slice_quickly(HitBuffer hits, HitBuffer spare, size_t begin,
                                                        size_t end)
{
    if (hits.sides == WITH_IDS && !hits.event_ids)
        sort_slice((HitBuffer){.sides = WITH_IDS, .hits = hits.hits, .hit_ids = hits.hit_ids},
                   (HitBuffer){.sides = WITH_IDS, .hits = spare.hits, .hit_ids = spare.hit_ids}, begin, end);
    else
        sort_slice(hits, spare, begin, end);
}

bool hit_sort(HitBuffer *buffer, HitBuffer *spare, int threads, TfError *error)
{
    size_t count = buffer->count;
    spare->sides = buffer->sides | WITH_IDS;
    if (!hit_buffer_list_ids(buffer, threads, error) || !hit_buffer_reserve(spare, count, 0, error))
        return false;
    int slices = slice_count(count, LEAST_SLICE_HITS, threads);
#pragma omp parallel for num_threads(slices)
    for (int slice = 0; slice < slices; slice++)
        sort_slice_quickly(*buffer, *spare, slice_start(count, slice, slices),
                           slice_start(count, slice + 1, slices));
    for (int run = 1; run < slices; run *= 2) {
#pragma omp parallel for num_threads(slices)
        for (int first = 0; first < slices - run; first += 2 * run)
            merge(*buffer, *spare, slice_start(count, first, slices), slice_start(count, first + run, slices),
                  slice_start(count, first + 2 * run < slices ? first + 2 * run : slices, slices));
    }
    return true;
}
