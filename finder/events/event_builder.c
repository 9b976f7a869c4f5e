#include "finder/events/event_builder.h"

#include "finder/stages/hits/bunching.h"

#include <stdlib.h>

_Static_assert(EVENT_PERIOD_NS % RUN_CELL_NS == 0, "every chunk's origin lies on the grid of cells");
_Static_assert((int)NEIGHBOUR_NS <= JOIN_NS, "the halo holds an own interaction's neighbours whole");

enum { NO_HIT_TICKS = -(1 << 30), FETCH_AHEAD_TRACKS = 32 };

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
static bool list_members(EventBuilder *builder, const TfTracks *batch, TfError *error)
{
    const Interaction *interactions = builder->grouping.interactions.items;
    const int32_t *labels = builder->grouping.labels.items;
    int32_t *members = array_reset(&builder->members, batch->count, sizeof *members, error);
    int32_t *ends =
        array_reset(&builder->member_ends, builder->grouping.interactions.count, sizeof *ends, error);
    if (!members || !ends)
        return false;
    for (int32_t i = 0, begin = 0; (size_t)i < builder->member_ends.count;
         begin += interactions[i++].track_count)
        ends[i] = begin;
    for (size_t i = 0; i < batch->count; i++)
        members[ends[labels[i]]++] = (int32_t)i;
    builder->all = (EventList){*batch, members, -(int64_t)builder->track_stretch.begin};
    return true;
}

static size_t members_before(const EventBuilder *builder, size_t interaction)
{
    return interaction ? (size_t)((const int32_t *)builder->member_ends.items)[interaction - 1] : 0;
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

bool event_builder_describe(const EventBuilder *builder, const TfSettings *settings, Stretch some,
                            Vertices *vertices, TfError *error)
{
    const Interaction *interactions = builder->grouping.interactions.items;
    Stretch wide = pairs_neighbours(settings) ? with_neighbours(builder, some) : some;
    EventList list = builder->all;
    list.members += members_before(builder, wide.begin);
    vertices_start(vertices, builder->grouping.cuts, list);
    for (size_t i = wide.begin; i < wide.end; i++) {
        TfEvent event = {.event_id = (int64_t)(i - builder->event_stretch.begin),
                         .n_tracks = interactions[i].track_count};
        time_event(&event, &interactions[i], builder->origin_ns);
        if (i >= some.begin && i < some.end
                ? !vertices_add(vertices, settings, event, interactions[i].time_ps, error)
                : !vertices_add_neighbour(vertices, interactions[i].time_ps, event.n_tracks, error))
            return false;
    }
    bool finished = vertices_finish(vertices, settings, error);
    vertices->list.members = builder->all.members + members_before(builder, some.begin);
    return finished;
}

static void keep_own(EventBuilder *builder, TfTrack *tracks, Stretch own, TfTracks *batch)
{
    *batch = batch_between(batch, border_after(batch, own.begin), border_after(batch, own.end));
    builder->own.tracks = (int64_t)batch->count;
    builder->own_tracks = tracks + own.begin;
    builder->last_border = end_of_batch(batch);
}

/* How many of the rows, which start with their event's id, are of earlier events. */
static size_t rows_before(const void *rows, size_t count, size_t row_bytes, int64_t event_id)
{
    size_t before = 0;
    while (before < count) {
        size_t middle = before + (count - before) / 2;
        if (*(const int64_t *)((const char *)rows + middle * row_bytes) < event_id)
            before = middle + 1;
        else
            count = middle;
    }
    return before;
}

static Border border_before(const TfTracks *batch, size_t track, size_t event_id)
{
    Border border = border_after(batch, track);
#define PASS_EARLIER(array, count)                                                                           \
    border.count = rows_before(batch->array, batch->count, sizeof *batch->array, (int64_t)event_id)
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
    size_t first = SIZE_MAX, last = 0;
    for (size_t next = 0, reach = 0; next <= events.end; next++) {
        size_t earlier_tracks = members_before(builder, next);
        size_t its_reach = next ? (size_t)builder->all.members[earlier_tracks - 1] + 1 : 0;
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
            border_before(batch, members_before(builder, first) - tracks.begin, first - events.begin);
        builder->last_border =
            border_before(batch, members_before(builder, last) - tracks.begin, last - events.begin);
    }
}

static bool build_interactions(EventBuilder *builder, const TfSettings *settings, const Physics *physics,
                               TfTrack *tracks, TfTracks *batch, TfError *error)
{
    if (!group(&builder->grouping, physics, batch, builder->origin_ns, error))
        return false;
    Stretch track_stretch = builder->track_stretch = own_tracks(builder, batch);
    Stretch event_stretch = builder->event_stretch = interactions_in(builder, builder->owned);
    if (wants_vertices(settings)) {
        builder->described = interactions_in(builder, builder->watched);
        if (!list_members(builder, batch, error))
            return false;
    }
    keep_own(builder, tracks, track_stretch, batch);
    builder->own.events = (int64_t)(event_stretch.end - event_stretch.begin);
    builder->own_labels = (const int32_t *)builder->grouping.labels.items + track_stretch.begin;
    return true;
}

bool event_builder_group(EventBuilder *builder, const TfSettings *settings, const Physics *physics,
                         int64_t origin_ns, TfTrack *tracks, TfTracks *batch, TfError *error)
{
    builder->own = (Numbering){0};
    builder->own_labels = NULL;
    builder->all = (EventList){0};
    builder->described = (Stretch){0};
    builder->origin_ns = origin_ns;
    builder->grouping.cuts = &physics->events;
    builder->has_borders = true;
    builder->first_border = (Border){0};
    builder->last_border = end_of_batch(batch);
    if (!halo_ns(settings, physics) || !batch->count)
        return true;
    if (builds_interactions(settings))
        return build_interactions(builder, settings, physics, tracks, batch, error);
    keep_own(builder, tracks, own_tracks(builder, batch), batch);
    return true;
}

void event_builder_finish(EventBuilder *builder, const TfSettings *settings, const TfTracks *described,
                          TfTracks *batch)
{
    if (!builder->all.members)
        return;
    *batch = with_events(*batch, described);
    if (settings->kept_hits)
        *batch = batch_between(batch, border_before(batch, 0, 0),
                               border_before(batch, batch->count, (size_t)builder->own.events));
    find_borders(builder, settings, batch);
}

/* The arrays are the chunk's own. */
static void number_events(const TfTracks *batch, Numbering before)
{
    TfEvent *events = (TfEvent *)batch->events;
    TfV0 *v0s = (TfV0 *)batch->v0s;
    TfDecision *decisions = (TfDecision *)batch->decisions;
    for (size_t i = 0; i < batch->event_count; i++)
        events[i].event_id += before.events;
    for (size_t i = 0; i < batch->v0_count; i++) {
        v0s[i].event_id += before.events;
        v0s[i].positive_track_id += before.tracks;
        v0s[i].negative_track_id += before.tracks;
    }
    for (size_t i = 0; i < batch->decision_count; i++) {
        decisions[i].event_id += before.events;
        for (int track = 0; track < TF_MAX_CANDIDATE_TRACKS && decisions[i].has_track_id[track]; track++)
            decisions[i].track_ids[track] += before.tracks;
    }
}

void event_builder_number(EventBuilder *builder, Numbering before, const TfTracks *batch)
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
    number_events(batch, before);
}

void event_builder_free(EventBuilder *builder)
{
    grouping_free(&builder->grouping);
    free(builder->members.items);
    free(builder->member_ends.items);
}
