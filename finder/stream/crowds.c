#include "finder/stream/crowds.h"

#include "finder/base/array.h"
#include "finder/base/error.h"

#include <stdlib.h>

enum { HOT_TICKS = TF_CROWD_NS * TICKS_PER_NS, TEST_STRIDE = MAX_CROWD_HITS / 4 };

bool may_have_spark(const Hit *hits, int32_t count, int32_t window_ticks)
{
    for (int32_t last = MAX_CROWD_HITS - TEST_STRIDE; last < count; last += TEST_STRIDE)
        if (hits[last].time_ticks - hits[last - (MAX_CROWD_HITS - TEST_STRIDE)].time_ticks <= window_ticks)
            return true;
    return false;
}

bool tf_join_skips(TfSkip *skip, const TfSkip *next)
{
    if (!skip || !next || skip->event_id != next->event_id ||
        (uint64_t)next->first_ns - (uint64_t)skip->last_ns > TF_CROWD_NS)
        return false;
    if (next->causes & TF_SKIP_HOT_TUBE) {
        if (!(skip->causes & TF_SKIP_HOT_TUBE))
            skip->tube_id = next->tube_id;
        skip->causes |= skip->tube_id != next->tube_id ? TF_SKIP_MORE_HOT_TUBES : 0;
    }
    skip->causes |= next->causes;
    skip->last_ns = next->last_ns;
    skip->hits += next->hits;
    return true;
}

static bool note_skipped(Crowds *crowds, TfSkip skip, TfError *error)
{
    if (crowds->count && tf_join_skips(&crowds->skips[crowds->count - 1], &skip))
        return true;
    TfSkip *skips = with_room(crowds->skips, crowds->count + 1, &crowds->capacity, sizeof *skips, error);
    if (!skips)
        return false;
    crowds->skips = skips;
    crowds->skips[crowds->count++] = skip;
    return true;
}

typedef struct {
    struct {
        int32_t hits_ahead, hot_before_ticks;
    } tubes[MAX_RING_TUBES];
    uint8_t causes[]; /* for each hit; 0 if it stays */
} Marks;

static void mark_hot_hits(const Hit *hits, int32_t count, Marks *marks)
{
    for (int32_t index = 0, ahead = 0; index < count; index++) {
        int32_t tube = TUBE_OF(hits[index].place), last_ticks = hits[index].time_ticks + HOT_TICKS;
        for (; ahead < count && hits[ahead].time_ticks <= last_ticks; ahead++)
            marks->tubes[TUBE_OF(hits[ahead].place)].hits_ahead++;
        if (marks->tubes[tube].hits_ahead-- > TF_MAX_TUBE_HITS)
            marks->tubes[tube].hot_before_ticks = last_ticks + 1;
        if (hits[index].time_ticks < marks->tubes[tube].hot_before_ticks)
            marks->causes[index] = TF_SKIP_HOT_TUBE;
    }
}

/* A run's first hit sees the whole run. Hits of its time that come before it start a run too. */
static void mark_crowded_hits(const Hit *hits, int32_t count, int32_t window_ticks, uint8_t *causes)
{
    int32_t crowded_until_ticks = -1, run_end = 0, run_hits = 0;
    for (int32_t index = 0; index < count; index++) {
        if (causes[index])
            continue;
        for (; run_end < count && run_hits <= MAX_CROWD_HITS; run_end++)
            run_hits += causes[run_end] != TF_SKIP_HOT_TUBE;
        if (run_hits-- > MAX_CROWD_HITS &&
            hits[run_end - 1].time_ticks - hits[index].time_ticks <= window_ticks)
            crowded_until_ticks = hits[run_end - 1].time_ticks;
        if (hits[index].time_ticks <= crowded_until_ticks)
            causes[index] = TF_SKIP_CROWD;
    }
}

bool remove_crowds(ChunkHeader *header, Hit *hits, int64_t *ids, float *edep_kev, int32_t window_ticks,
                   const TubePlaces *places, Crowds *crowds, TfError *error)
{
    HitRange old = header->range, kept = {0, 0, 0, 0};
    Marks *marks = allocate_zeroed(1, sizeof *marks + (size_t)old.end, error);
    if (!marks)
        return false;
    mark_hot_hits(hits, old.end, marks);
    mark_crowded_hits(hits, old.end, window_ticks, marks->causes);
    bool noted = true;
    for (int32_t index = 0; noted && index < old.end; index++) {
        Hit hit = hits[index];
        uint8_t cause = marks->causes[index];
        if (!cause) {
            if (ids)
                ids[kept.end] = ids[index];
            if (edep_kev)
                edep_kev[kept.end] = edep_kev[index];
            hits[kept.end++] = hit;
            kept.core_begin += index < old.core_begin;
            kept.core_end += index < old.core_end;
        } else if (index >= old.core_begin && index < old.core_end) {
            int64_t time_ns = header->origin_ns + hit.time_ticks / TICKS_PER_NS;
            int32_t tube_id = cause == TF_SKIP_HOT_TUBE ? places->ids[TUBE_OF(hit.place)] : 0;
            TfSkip skip = {time_ns, time_ns, 0, 1, cause, tube_id, window_ticks / TICKS_PER_NS};
            noted = note_skipped(crowds, skip, error);
        }
    }
    free(marks);
    header->range = kept;
    return noted;
}
