#include "finder/events/event_builder.h"

#include "finder/stages/hits/bunching.h"

#include <stdlib.h>

_Static_assert(EVENT_PERIOD_NS % RUN_CELL_NS == 0, "every chunk's origin lies on the grid of cells");
_Static_assert((int)NEIGHBOUR_NS <= JOIN_NS, "the halo holds an own interaction's neighbours whole");

enum { NO_HIT_TICKS = -(1 << 30), FETCH_AHEAD_TRACKS = 32, CACHE_LINE_BYTES = 64 };

void event_builder_claim(EventBuilder *builder, const TfSettings *settings, const Hit *hits, HitRange range)
{
    Tenure owned = {range.core_begin ? hits[range.core_begin - 1].time_ticks : NO_HIT_TICKS,
                    hits[range.core_end - 1].time_ticks};
    int32_t reach_ticks = kept_reach_ns(settings) * TICKS_PER_NS;
    builder->first_ticks = hits[range.core_begin].time_ticks;
    builder->owned = builder->watched = owned;
    if (reach_ticks)
        builder->watched = (Tenure){earlier(owned.after_ticks, builder->first_ticks - reach_ticks),
                                    owned.until_ticks + reach_ticks};
}

static int32_t border_ticks(Tenure whole, const Hit *hits, HitRange range, int32_t next_hit)
{
    if (next_hit == range.core_begin || next_hit == range.core_end)
        return next_hit == range.core_begin ? whole.after_ticks : whole.until_ticks;
    return later(whole.after_ticks, earlier(hits[next_hit - 1].time_ticks, whole.until_ticks));
}

static Tenure part_of_tenure(Tenure whole, const Hit *hits, HitRange range, int32_t core_begin,
                             int32_t core_end)
{
    return (Tenure){border_ticks(whole, hits, range, core_begin), border_ticks(whole, hits, range, core_end)};
}

void event_builder_claim_piece(EventBuilder *piece, const EventBuilder *whole, const Hit *hits,
                               HitRange range, int32_t core_begin, int32_t core_end)
{
    piece->owned = part_of_tenure(whole->owned, hits, range, core_begin, core_end);
    piece->watched = part_of_tenure(whole->watched, hits, range, core_begin, core_end);
    piece->first_ticks = hits[core_begin].time_ticks;
}

void event_builder_widen(const EventBuilder *builder, const TfSettings *settings, const Physics *physics,
                         const Hit *hits, HitRange *range)
{
    int32_t halo_ticks = halo_ns(settings, physics) * TICKS_PER_NS;
    if (!halo_ticks)
        return;
    range->core_begin = first_at_or_after(hits, 0, range->end, builder->first_ticks - halo_ticks);
    range->core_end = first_at_or_after(hits, 0, range->end, builder->owned.until_ticks + halo_ticks);
}

static int64_t ps_of_ticks(int64_t ticks)
{
    return ticks * PS_PER_NS / TICKS_PER_NS;
}

/* Until it is numbered, a track has its seed's time in place of its event. */
static int64_t seed_ticks(const TfTrack *track)
{
    return track->event_id;
}

static bool group(Grouping *grouping, const Physics *physics, const TfTracks *batch, int64_t origin_ns,
                  TfError *error)
{
    if (!grouping_start(grouping, batch->count, error))
        return false;
    for (const TfTrack *track = batch->tracks; track != batch->tracks + batch->count; track++) {
        if (batch->tracks + batch->count - track > FETCH_AHEAD_TRACKS) { /* a GPU's are in no cache */
            __builtin_prefetch(track + FETCH_AHEAD_TRACKS);
            __builtin_prefetch(&track[FETCH_AHEAD_TRACKS].sigma_t0_ns);
        }
        int64_t seed_ps = ps_of_ticks(seed_ticks(track)), time_ps = t0_ps_after(track, origin_ns);
        int64_t earliest_ps = seed_ps - (int64_t)t0_before_seed_ns(physics) * PS_PER_NS,
                latest_ps = seed_ps + (int64_t)T0_AFTER_SEED_NS * PS_PER_NS;
        grouping_add(grouping, track,
                     time_ps < earliest_ps ? earliest_ps
                     : time_ps > latest_ps ? latest_ps
                                           : time_ps);
    }
    grouping_finish(grouping);
    return true;
}

static Stretch own_tracks(const EventBuilder *builder, const TfTracks *batch)
{
    Stretch own = {0, batch->count};
    while (own.begin < own.end && seed_ticks(&batch->tracks[own.begin]) <= builder->owned.after_ticks)
        own.begin++;
    while (own.begin < own.end && seed_ticks(&batch->tracks[own.end - 1]) > builder->owned.until_ticks)
        own.end--;
    return own;
}

static Stretch interactions_in(const EventBuilder *builder, Tenure tenure)
{
    const Interaction *interactions = builder->grouping.interactions.items;
    const int64_t lead_ps = (int64_t)T0_AFTER_SEED_NS * PS_PER_NS;
    Stretch own = {0, builder->grouping.interactions.count};
    while (own.begin < own.end &&
           interactions[own.begin].time_ps - lead_ps <= ps_of_ticks(tenure.after_ticks))
        own.begin++;
    while (own.begin < own.end &&
           interactions[own.end - 1].time_ps - lead_ps > ps_of_ticks(tenure.until_ticks))
        own.end--;
    return own;
}

/* A counting sort of the tracks by interaction, which keeps their order within each. */
static bool list_members(EventBuilder *builder, const TfTracks *batch, size_t first_own_track, TfError *error)
{
    const Interaction *interactions = builder->grouping.interactions.items;
    const int32_t *labels = builder->grouping.labels.items;
    Member *members = array_reset(&builder->members, batch->count, sizeof *members, error);
    size_t *ends =
        array_reset(&builder->member_ends, builder->grouping.interactions.count, sizeof *ends, error);
    if (!members || !ends)
        return false;
    for (size_t i = 0, begin = 0; i < builder->member_ends.count;
         begin += (size_t)interactions[i++].track_count)
        ends[i] = begin;
    for (size_t i = 0; i < batch->count; i++)
        members[ends[labels[i]]++] = member_of(batch, i, (int64_t)i - (int64_t)first_own_track);
    return true;
}

/* Unless it is inlined, gcc takes it for one without effect. */
INLINE void fetch_member(const Member *member)
{
    __builtin_prefetch(&member->track->kind);
    if (member->start)
        __builtin_prefetch(member->start);
    UNROLL
    for (size_t offset = 0; offset < sizeof(TfFit) + CACHE_LINE_BYTES / 2; offset += CACHE_LINE_BYTES)
        __builtin_prefetch((const char *)member->fit + earlier((int32_t)offset, sizeof(TfFit) - 1));
}

/* With the interactions around them that may hold a daughter of their V0s. */
static Stretch with_neighbours(const EventBuilder *builder, Stretch some)
{
    const Interaction *interactions = builder->grouping.interactions.items;
    Stretch wide = some;
    while (wide.begin &&
           are_neighbours(interactions[wide.begin - 1].time_ps, interactions[some.begin].time_ps))
        wide.begin--;
    while (wide.end < builder->grouping.interactions.count &&
           are_neighbours(interactions[some.end - 1].time_ps, interactions[wide.end].time_ps))
        wide.end++;
    return wide;
}

static bool describe_some(const EventBuilder *builder, const TfSettings *settings, int64_t origin_ns,
                          Stretch some, Vertices *vertices, TfError *error)
{
    const Interaction *interactions = builder->grouping.interactions.items;
    const size_t *ends = builder->member_ends.items;
    const Member *members = builder->members.items;
    Stretch wide = pairs_neighbours(settings) ? with_neighbours(builder, some) : some;
    for (size_t i = wide.begin, fetched = i ? ends[i - 1] : 0; i < wide.end; i++) {
        for (; fetched < ends[i] + FETCH_AHEAD_TRACKS && fetched < builder->members.count; fetched++)
            fetch_member(&members[fetched]);
        TfEvent event = {.event_id = (int64_t)(i - builder->event_stretch.begin),
                         .n_tracks = interactions[i].track_count};
        time_event(&event, &interactions[i], origin_ns);
        const Member *own = members + ends[i] - event.n_tracks;
        if (i >= some.begin && i < some.end
                ? !vertices_add(vertices, settings, event, interactions[i].time_ps, own, error)
                : !vertices_add_neighbour(vertices, interactions[i].time_ps, own, event.n_tracks, error))
            return false;
    }
    return vertices_finish(vertices, settings, error);
}

static bool describe_share(const EventBuilder *builder, const TfSettings *settings, int64_t origin_ns,
                           Stretch share, Vertices *vertices, TfError *error)
{
    vertices->cuts = builder->grouping.cuts;
    vertices_clear(vertices);
    for (Stretch some = {0, share.begin}; some.end < share.end;) {
        some = (Stretch){some.end,
                         share.end - some.end < EVENTS_AT_ONCE ? share.end : some.end + EVENTS_AT_ONCE};
        if (!describe_some(builder, settings, origin_ns, some, vertices, error))
            return false;
    }
    return true;
}

static bool describe_interactions(EventBuilder *builder, const TfSettings *settings, int64_t origin_ns,
                                  const TfTracks *batch, TfError *error)
{
    const Stretch all = interactions_in(builder, builder->watched);
    const size_t count = all.end - all.begin;
    const int32_t shares = share_count(count, builder->threads);
    SliceOutcome outcomes[MOST_SHARES];
#pragma omp parallel for num_threads(shares)
    for (int32_t i = 0; i < shares; i++) {
        Stretch share = {all.begin + slice_start(count, i, shares),
                         all.begin + slice_start(count, i + 1, shares)};
        outcomes[i].ok =
            describe_share(builder, settings, origin_ns, share, &builder->vertices[i], &outcomes[i].error);
    }
    for (int32_t i = 0; i < shares; i++)
        if (!went_well(&outcomes[i], error) ||
            (i && !vertices_append(builder->vertices, &builder->vertices[i], error)))
            return false;
    size_t earlier_members = all.begin ? ((const size_t *)builder->member_ends.items)[all.begin - 1] : 0;
    builder->described = (EventList){*batch, (const Member *)builder->members.items + earlier_members,
                                     -(int64_t)builder->track_stretch.begin};
    vertices_attach(builder->vertices, &builder->described.batch);
    return true;
}

static void keep_own(EventBuilder *builder, TfTrack *tracks, Stretch own, TfTracks *batch)
{
    *batch = batch_between(batch, border_after(batch, own.begin), border_after(batch, own.end));
    builder->own.tracks = (int64_t)batch->count;
    builder->own_tracks = tracks + own.begin;
    builder->last_border = end_of_batch(batch);
}

static Border border_before(const TfTracks *batch, size_t track, size_t event_id)
{
    Border border = border_after(batch, track);
#define PASS_EARLIER(array, count)                                                                           \
    while (border.count < batch->count && batch->array[border.count].event_id < (int64_t)event_id)           \
    border.count++
    PASS_EARLIER(events, event_count);
    PASS_EARLIER(v0s, v0_count);
    PASS_EARLIER(decisions, decision_count);
    return border;
}

/* There is a border before an interaction if the tracks of all earlier ones come before its own, and no V0
 * can join it to them. */
static void find_borders(EventBuilder *builder, const TfSettings *settings, const TfTracks *batch)
{
    const Stretch tracks = builder->track_stretch, events = builder->event_stretch;
    const Interaction *interactions = builder->grouping.interactions.items;
    const size_t *ends = builder->member_ends.items;
    const Member *members = builder->members.items;
    size_t first = SIZE_MAX, last = 0;
    for (size_t next = 0, reach = 0; next <= events.end; next++) {
        size_t earlier_tracks = next ? ends[next - 1] : 0;
        size_t its_reach =
            next ? (size_t)(members[earlier_tracks - 1].track_id + (int64_t)tracks.begin) + 1 : 0;
        reach = its_reach > reach ? its_reach : reach;
        if (reach != earlier_tracks || next < events.begin || reach < tracks.begin || reach > tracks.end ||
            (settings->v0s && next && next < builder->member_ends.count &&
             are_neighbours(interactions[next - 1].time_ps, interactions[next].time_ps)))
            continue;
        first = next < first ? next : first;
        last = next;
    }
    builder->first_border = builder->last_border = (Border){0};
    if ((builder->has_borders = first <= last)) {
        builder->first_border =
            border_before(batch, (first ? ends[first - 1] : 0) - tracks.begin, first - events.begin);
        builder->last_border =
            border_before(batch, (last ? ends[last - 1] : 0) - tracks.begin, last - events.begin);
    }
}

static bool build_interactions(EventBuilder *builder, const TfSettings *settings, const Physics *physics,
                               int64_t origin_ns, TfTrack *tracks, TfTracks *batch, TfError *error)
{
    if (!group(&builder->grouping, physics, batch, origin_ns, error))
        return false;
    Stretch track_stretch = builder->track_stretch = own_tracks(builder, batch);
    Stretch event_stretch = builder->event_stretch = interactions_in(builder, builder->owned);
    if (wants_vertices(settings) && !(list_members(builder, batch, track_stretch.begin, error) &&
                                      describe_interactions(builder, settings, origin_ns, batch, error)))
        return false;
    keep_own(builder, tracks, track_stretch, batch);
    vertices_attach(builder->vertices, batch);
    builder->own.events = (int64_t)(event_stretch.end - event_stretch.begin);
    builder->own_labels = (const int32_t *)builder->grouping.labels.items + track_stretch.begin;
    return true;
}

bool event_builder_run(EventBuilder *builder, const TfSettings *settings, const Physics *physics,
                       int64_t origin_ns, TfTrack *tracks, TfTracks *batch, TfError *error)
{
    builder->own = (Numbering){0};
    builder->own_labels = NULL;
    builder->described = (EventList){0};
    builder->grouping.cuts = &physics->events;
    vertices_clear(builder->vertices);
    builder->has_borders = true;
    builder->first_border = (Border){0};
    builder->last_border = end_of_batch(batch);
    if (!halo_ns(settings, physics) || !batch->count)
        return true;
    if (builds_interactions(settings))
        return build_interactions(builder, settings, physics, origin_ns, tracks, batch, error);
    keep_own(builder, tracks, own_tracks(builder, batch), batch);
    return true;
}

void event_builder_finish(EventBuilder *builder, const TfSettings *settings, TfTracks *batch)
{
    if (!builder->described.members)
        return;
    if (settings->kept_hits)
        *batch = batch_between(batch, border_before(batch, 0, 0),
                               border_before(batch, batch->count, (size_t)builder->own.events));
    find_borders(builder, settings, batch);
}

void event_builder_number(EventBuilder *builder, Numbering before)
{
    TfTrack *tracks = builder->own_tracks;
    const int32_t *labels = builder->own_labels;
    const int64_t count = builder->own.tracks, first_event = before.events;
    const int64_t first_hit = count ? tracks->first_hit + (int64_t)builder->first_border.hit_id_count : 0;
    const int64_t label_shift = first_event - (int64_t)builder->event_stretch.begin;
    for (int64_t i = 0; i < count; i++) {
        if (i + FETCH_AHEAD_TRACKS < count) /* they may have left the cache */
            __builtin_prefetch(&tracks[i + FETCH_AHEAD_TRACKS], 1);
        tracks[i].first_hit -= first_hit;
        if (labels) {
            tracks[i].event_id = labels[i] + label_shift;
            tracks[i].has_event_id = true;
        }
    }
    vertices_renumber(builder->vertices, before.tracks, first_event);
}

void event_builder_free(EventBuilder *builder)
{
    grouping_free(&builder->grouping);
    for (int32_t share = 0; share < MOST_SHARES; share++)
        vertices_free(&builder->vertices[share]);
    free(builder->members.items);
    free(builder->member_ends.items);
}
