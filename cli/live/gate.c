#include "cli/live/gate.h"

#include "cli/io/hit_source.h"
#include "finder/base/compare.h"
#include "finder/base/error.h"
#include "finder/base/parallel.h"
#include "finder/stream/separate_events.h"

#include <stdlib.h>

enum { LEAST_FOLLOWERS = 2 }; /* that bear a leap out in a silence; fewer hits make no track, and can wait */

typedef enum { SOUND, LATE, WILD, UNDECIDED } Verdict;

/* How far `key` lies below `other`, or 0. */
static uint64_t behind(int64_t key, int64_t other)
{
    return key < other ? (uint64_t)other - (uint64_t)key : 0;
}

static bool append(HitBuffer *buffer, const TfHits *batch, int64_t first_id, int threads, TfError *error)
{
    if (!batch->count)
        return true;
    if (!buffer->count) {
        buffer->sides &= ~WITH_IDS;
        buffer->first_id = first_id;
    }
    buffer->sides |= sides_of_batch(batch, buffer->kind) & ~WITH_IDS;
    bool counts_on = !batch->hit_ids && first_id == buffer->first_id + (int64_t)buffer->count;
    return (counts_on || hit_buffer_list_ids(buffer, threads, error)) &&
           hit_buffer_append_by(threads, buffer, batch, first_id, error);
}

/* Forgets what was released, and puts the rows that are yet to be judged behind those held. */
static bool resume(Gate *gate, TfError *error)
{
    HitBuffer *hits = &gate->hits, *leaps = &gate->leaps;
    hits->kind = gate->kind;
    if (gate->released && !hit_buffer_carry_over(hits, hits, gate->released, error))
        return false;
    gate->judged -= gate->released;
    gate->released = 0;
    TfHits waiting = hit_buffer_part(leaps, 0, leaps->count);
    leaps->count = 0;
    return append(hits, &waiting, leaps->first_id, gate->threads, error);
}

bool gate_add(Gate *gate, const TfHits *batch, int64_t first_id, TfError *error)
{
    return resume(gate, error) && append(&gate->hits, batch, first_id, gate->threads, error);
}

static bool is_late(const Gate *gate, int64_t key)
{
    return gate->has_clock && key < gate->horizon;
}

/* A leap is wild if dropping it, and those that leap with it, saves more of the next rows from being late. */
static Verdict judge_leap(const Gate *gate, size_t index, GateMood mood)
{
    const HitBuffer *hits = &gate->hits;
    size_t witnesses = hits->count - index - 1;
    if (witnesses < WITNESS_ROWS && mood == GATE_FLOWING)
        return UNDECIDED;
    int64_t leap = hit_key(hits, index);
    int stragglers = 0, followers = 0;
    for (size_t i = 1; i <= witnesses && i <= WITNESS_ROWS; i++) {
        int64_t key = hit_key(hits, index + i);
        if (behind(key, leap) <= gate->window)
            followers++;
        else if (!is_late(gate, key) && ++stragglers > followers + 1)
            return WILD;
    }
    if (stragglers && !followers)
        return WILD;
    /* The silence would make such a hit late, and moves the horizon about as far anyway. */
    bool is_near = gate->has_clock && behind(gate->clock, leap) <= (uint64_t)gate->reach_ns;
    bool is_lonely = witnesses < WITNESS_ROWS && followers < LEAST_FOLLOWERS && !is_near;
    return mood == GATE_SILENT && is_lonely ? UNDECIDED : SOUND;
}

static void raise_horizon(Gate *gate, int64_t horizon)
{
    gate->horizon = gate->has_clock && gate->horizon > horizon ? gate->horizon : horizon;
}

static void advance_clock(Gate *gate, int64_t key)
{
    raise_horizon(gate, key_range_widened((KeyRange){key, key}, (int64_t)gate->window).begin);
    gate->clock = gate->has_clock && gate->clock > key ? gate->clock : key;
    gate->has_clock = true;
    gate->rows_far_behind = 0;
}

/* Passes the hits that lie within the window of the clock, as nearly all do. Returns the first other one. */
static size_t pass_near_hits(Gate *gate, size_t begin)
{
    const HitBuffer hits = gate->hits;
    const uint64_t window = gate->window;
    const int64_t horizon = gate->horizon;
    int64_t clock = gate->clock;
    size_t end = begin;
    for (; gate->has_clock && end < hits.count; end++) {
        int64_t key = hit_key(&hits, end);
        if (key < horizon || (uint64_t)key - (uint64_t)clock + window > 2 * window)
            break;
        clock = key > clock ? key : clock;
    }
    if (end > begin)
        advance_clock(gate, clock);
    return end;
}

/* The same on all threads, for as far as the hits come in order from the clock on. */
static size_t pass_ordered_hits(Gate *gate, size_t begin)
{
    const HitBuffer hits = gate->hits;
    if (!gate->has_clock || begin == hits.count || is_late(gate, hit_key(&hits, begin)))
        return begin;
    const int slices = slice_count(hits.count - begin, LEAST_SLICE_HITS, gate->threads);
    size_t end = hits.count;
#pragma omp parallel for num_threads(slices) reduction(min : end) if (slices > 1)
    for (int slice = 0; slice < slices; slice++) {
        size_t next = begin + slice_start(hits.count - begin, slice, slices);
        const size_t slice_end = begin + slice_start(hits.count - begin, slice + 1, slices);
        for (int64_t before = slice ? hit_key(&hits, next - 1) : gate->clock; next < slice_end; next++) {
            int64_t key = hit_key(&hits, next);
            if (key < before || behind(before, key) > gate->window)
                break;
            before = key;
        }
        end = next < slice_end && next < end ? next : end;
    }
    if (end > begin)
        advance_clock(gate, hit_key(&hits, end - 1));
    return end;
}

static void keep(Gate *gate, size_t begin, size_t end)
{
    hit_buffer_move(&gate->hits, gate->judged, &gate->hits, begin, end - begin, gate->hits.sides);
    gate->judged += end - begin;
}

static void count_drop(Gate *gate, int64_t key, Verdict verdict)
{
    gate->wild_hits += verdict == WILD;
    gate->late_hits += verdict == LATE;
    bool is_far =
        verdict == LATE && behind(key, gate->clock) > (gate->kind == TF_STREAM ? RESET_NS : RESET_EVENTS);
    gate->rows_far_behind = is_far ? gate->rows_far_behind + 1 : 0;
}

/* Leaves the sound hits in `hits`, and the rows that have to wait in `leaps`. */
static bool judge(Gate *gate, GateMood mood, TfError *error)
{
    HitBuffer *hits = &gate->hits;
    size_t next = gate->judged;
    if (gate->rows_far_behind < RESET_ROWS)
        next = gate->judged = pass_ordered_hits(gate, next);
    while (gate->rows_far_behind < RESET_ROWS) {
        size_t begin = next;
        next = pass_near_hits(gate, begin);
        keep(gate, begin, next);
        if (next == hits->count)
            break;
        int64_t key = hit_key(hits, next);
        Verdict verdict = is_late(gate, key) ? LATE : judge_leap(gate, next, mood);
        if (verdict == UNDECIDED)
            break;
        if (verdict == SOUND) {
            advance_clock(gate, key);
            keep(gate, next, next + 1);
        } else if (hit_buffer_list_ids(hits, gate->threads, error)) {
            count_drop(gate, key, verdict);
        } else {
            return false;
        }
        next++;
    }
    bool ok = hit_buffer_carry_over(&gate->leaps, hits, next, error);
    hits->count = gate->judged;
    return ok;
}

/* A leap is sound if all its witnesses come after it, so the clock will reach the hit before the last of
 * them. Returns how many are final by then. */
static size_t count_final_hits(const Gate *gate, const TfHits *batch)
{
    const HitBuffer judged = {.hits = (TfHit *)batch->hits, .count = batch->count - WITNESS_ROWS};
    return hit_order_settled(&judged, gate->window);
}

/* Hits of one time may lie on both sides. */
static bool follows_tidily(const HitBuffer *held, const TfHit next[WITNESS_ROWS])
{
    TfHit seam[2 * WITNESS_ROWS];
    const size_t before = held->count < WITNESS_ROWS ? held->count : WITNESS_ROWS;
    for (size_t i = 0; i < before + WITNESS_ROWS; i++)
        seam[i] = i < before ? held->hits[held->count - before + i] : next[i - before];
    return hits_join_tidily(seam, before, before + WITNESS_ROWS);
}

bool gate_wave_through(Gate *gate, TfHits *batch, int64_t first_id, TfHits released[2], TfError *error)
{
    HitBuffer *held = &gate->hits;
    released[0] = released[1] = (TfHits){0};
    if (gate->kind != TF_STREAM || !gate->has_clock || gate->leaps.count || batch->count <= WITNESS_ROWS ||
        is_late(gate, batch->hits->time_ns))
        return true;
    if (!resume(gate, error))
        return false;
    size_t count = count_final_hits(gate, batch);
    if (!count || !follows_tidily(held, batch->hits))
        return true;
    if (!hit_buffer_view(held, 0, held->count, gate->released_before, gate->threads, &released[0], error))
        return false;
    gate->released = held->count;
    gate->released_before += (int64_t)held->count;
    released[1] = take_piece(batch, count);
    if (!released[1].hit_ids && first_id != gate->released_before) {
        gate->ids.sides = 0;
        gate->ids.count = count;
        gate->ids.first_id = first_id;
        if (!hit_buffer_list_ids(&gate->ids, gate->threads, error))
            return false;
        released[1].hit_ids = gate->ids.hit_ids;
    }
    gate->released_before += (int64_t)count;
    advance_clock(gate, released[1].hits[count - 1].time_ns);
    return true;
}

static bool median_time(const TfHit *hits, size_t count, int64_t *median_ns, TfError *error)
{
    int64_t *times_ns = reallocate(NULL, count, sizeof *times_ns, error);
    if (!times_ns)
        return false;
    for (size_t i = 0; i < count; i++)
        times_ns[i] = hits[i].time_ns;
    qsort(times_ns, count, sizeof *times_ns, compare_int64);
    *median_ns = times_ns[count / 2];
    free(times_ns);
    return true;
}

static bool is_near_in_event(int64_t time_ns, int64_t other_ns)
{
    return (double)(behind(time_ns, other_ns) + behind(other_ns, time_ns)) <= MAX_EVENT_NS / 2;
}

/* Separate events have a clock each, and the finder refuses one that lasts too long. */
static bool drop_wild_times_in_events(Gate *gate, TfError *error)
{
    HitBuffer *hits = &gate->hits;
    size_t kept = 0;
    for (size_t begin = 0, end = 0; begin < gate->released; begin = end) {
        int64_t middle_ns = hits->hits[begin].time_ns;
        bool is_calm = true;
        for (; end < gate->released && hits->event_ids[end] == hits->event_ids[begin]; end++)
            is_calm &= is_near_in_event(hits->hits[end].time_ns, middle_ns);
        if (!is_calm && !(hit_buffer_list_ids(hits, gate->threads, error) &&
                          median_time(hits->hits + begin, end - begin, &middle_ns, error)))
            return false;
        if (is_calm) {
            hit_buffer_move(hits, kept, hits, begin, end - begin, hits->sides);
            kept += end - begin;
        }
        for (size_t i = begin; !is_calm && i < end; i++)
            if (is_near_in_event(hits->hits[i].time_ns, middle_ns))
                hit_buffer_move(hits, kept++, hits, i, 1, hits->sides);
    }
    hit_buffer_move(hits, kept, hits, gate->released, hits->count - gate->released, hits->sides);
    gate->wild_hits += (int64_t)(gate->released - kept);
    hits->count -= gate->released - kept;
    gate->released = kept;
    return true;
}

bool gate_release(Gate *gate, GateMood mood, TfHits *released, bool *is_reset, TfError *error)
{
    HitBuffer *hits = &gate->hits;
    HitOrder order;
    if (!resume(gate, error) || !judge(gate, mood, error) ||
        !hit_order(hits, ANY_DISORDER, gate->threads, &order, error))
        return false;
    gate->repeats += (int64_t)order.repeats;
    *is_reset = gate->rows_far_behind == RESET_ROWS;
    gate->released = *is_reset || mood != GATE_FLOWING ? hits->count : hit_order_settled(hits, gate->window);
    if (hits->count - gate->released > MAX_HELD_HITS)
        return fail(error, "over %d hits lie in one event or within the window for disorder", MAX_HELD_HITS);
    if ((gate->kind == TF_EVENT_TIMES && !drop_wild_times_in_events(gate, error)) ||
        !hit_buffer_view(hits, 0, gate->released, gate->released_before, gate->threads, released, error))
        return false;
    gate->judged = hits->count;
    gate->released_before += (int64_t)gate->released;
    if (mood == GATE_SILENT && gate->has_clock)
        raise_horizon(gate, key_range_widened((KeyRange){0, gate->clock}, gate->reach_ns + 1).end);
    if (*is_reset) {
        gate->has_clock = false;
        gate->released_before = gate->rows_far_behind = 0;
    }
    return true;
}

void gate_free(Gate *gate)
{
    hit_buffer_release(&gate->hits);
    hit_buffer_release(&gate->leaps);
    hit_buffer_release(&gate->ids);
}
