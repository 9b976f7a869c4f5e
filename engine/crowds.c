#include "engine/crowds.h"

#include "base/error.h"

enum { TEST_STRIDE = MAX_CROWD_HITS / 4 };

bool may_be_crowded(const Hit *hits, int32_t count, int32_t window_ticks)
{
    for (int32_t last = MAX_CROWD_HITS - TEST_STRIDE; last < count; last += TEST_STRIDE)
        if (hits[last].time_ticks - hits[last - (MAX_CROWD_HITS - TEST_STRIDE)].time_ticks <= window_ticks)
            return true;
    return false;
}

bool tf_join_skips(TfSkip *skip, const TfSkip *next)
{
    if (skip->event_id != next->event_id || (uint64_t)next->first_ns - (uint64_t)skip->last_ns > TF_CROWD_NS)
        return false;
    skip->last_ns = next->last_ns;
    skip->hits += next->hits;
    return true;
}

static bool note_skipped(Crowds *crowds, int64_t time_ns, TfError *error)
{
    TfSkip skip = {time_ns, time_ns, 0, 1};
    if (crowds->count && tf_join_skips(&crowds->skips[crowds->count - 1], &skip))
        return true;
    if (crowds->count == crowds->capacity) {
        TfSkip *skips = reallocate(crowds->skips, 2 * crowds->count + 1, sizeof *skips, error);
        if (!skips)
            return false;
        crowds->skips = skips;
        crowds->capacity = 2 * crowds->count + 1;
    }
    crowds->skips[crowds->count++] = skip;
    return true;
}

bool remove_crowds(ChunkHeader *header, Hit *hits, int64_t *ids, int32_t window_ticks, Crowds *crowds,
                   TfError *error)
{
    HitRange old = header->range, kept = {0, 0, 0, 0};
    int32_t crowded_until_ticks = -1;
    /* A run's first hit sees the whole run. Hits of its time that come before it start a run too. */
    for (int32_t index = 0; index < old.end; index++) {
        Hit hit = hits[index];
        if (old.end - index > MAX_CROWD_HITS &&
            hits[index + MAX_CROWD_HITS].time_ticks - hit.time_ticks <= window_ticks)
            crowded_until_ticks = hits[index + MAX_CROWD_HITS].time_ticks;
        if (hit.time_ticks > crowded_until_ticks) {
            ids[kept.end] = ids[index];
            hits[kept.end++] = hit;
            kept.core_begin += index < old.core_begin;
            kept.core_end += index < old.core_end;
        } else if (index >= old.core_begin && index < old.core_end &&
                   !note_skipped(crowds, header->origin_ns + hit.time_ticks / TICKS_PER_NS, error)) {
            return false;
        }
    }
    header->range = kept;
    return true;
}
