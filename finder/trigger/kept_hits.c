#include "finder/trigger/kept_hits.h"

#include "finder/base/compare.h"

#include <stdlib.h>

void kept_hits_start(KeptHits *hits)
{
    hits->times_ns.count = hits->core.count = 0;
    hits->core.sides = WITH_EDEPS;
}

bool kept_hits_add(KeptHits *hits, const TfHits *piece, int64_t first_id, TfError *error)
{
    HitBuffer *core = &hits->core;
    if (!core->count)
        core->first_id = first_id;
    bool counts_on = !piece->hit_ids && first_id == core->first_id + (int64_t)core->count;
    return !piece->count || ((counts_on || hit_buffer_list_ids(core, 1, error)) &&
                             hit_buffer_append(core, piece, first_id, error));
}

bool kept_hits_note(KeptHits *hits, const TfDecision *decisions, size_t count, TfError *error)
{
    int64_t *times_ns = array_extend(&hits->times_ns, count, sizeof *times_ns, error);
    for (size_t i = 0; times_ns && i < count; i++)
        times_ns[i] = decisions[i].t0_ns;
    return times_ns;
}

static TfHit as_pushed(TfHit hit, const Channels *channels)
{
    if (!channels->shifts)
        return hit;
    Channel channel = channel_of(channels, hit.tube_id);
    bool borrows = hit.time_frac_as < channel.shift_frac_as;
    hit.time_frac_as += (borrows ? TF_AS_PER_NS : 0) - channel.shift_frac_as;
    hit.time_ns -= channel.shift_ns + borrows;
    return hit;
}

/* The first hit from `begin` on that comes `offset_ns` or more after `time_ns`. Times may lie near either end
 * of their type, but those of one chunk are near each other. */
static size_t first_after(const HitBuffer *core, size_t begin, int64_t time_ns, int64_t offset_ns)
{
    for (size_t end = core->count; begin < end;) {
        size_t middle = begin + (end - begin) / 2;
        if ((int64_t)((uint64_t)core->hits[middle].time_ns - (uint64_t)time_ns) < offset_ns)
            begin = middle + 1;
        else
            end = middle;
    }
    return begin;
}

bool kept_hits_pick(KeptHits *hits, const TfSettings *settings, const Channels *channels, TfError *error)
{
    const HitBuffer *core = &hits->core;
    int64_t *times_ns = hits->times_ns.items;
    if (hits->times_ns.count)
        qsort(times_ns, hits->times_ns.count, sizeof *times_ns, compare_int64);
    hits->kept.count = 0;
    for (size_t i = 0, next = 0; i < hits->times_ns.count; i++) {
        next = first_after(core, next, times_ns[i], -settings->kept_before_ns);
        size_t end = first_after(core, next, times_ns[i], settings->kept_after_ns + 1);
        TfKeptHit *kept = array_extend(&hits->kept, end - next, sizeof *kept, error);
        if (!kept)
            return false;
        for (; next < end; next++)
            *kept++ = (TfKeptHit){as_pushed(core->hits[next], channels), hit_buffer_id(core, next),
                                  core->edep_kev[next]};
    }
    return true;
}

void kept_hits_free(KeptHits *hits)
{
    hit_buffer_release(&hits->core);
    free(hits->times_ns.items);
    free(hits->kept.items);
}
