#include "finder/events/vertices.h"

#include <math.h>
#include <stdlib.h>

static const TfVertex no_vertex = {NAN, NAN, NAN, NAN, NAN, NAN, NAN, -1};

static bool is_measured(const TfFit *fit, TfParameter parameter)
{
    return isfinite(fit->values[parameter]) && isfinite(fit->covariance[parameter][parameter]);
}

/* Keeps the tracks that have a circle with errors, if there are `least` of them. */
static bool queue_event(Vertices *vertices, WaitingEvent event, const Member *members, size_t least,
                        TfError *error)
{
    if (event.count < least)
        return true;
    size_t count = 0;
    event.first = vertices->members.count;
    Member *kept = array_extend(&vertices->members, event.count, sizeof *kept, error);
    if (!kept)
        return false;
    for (const Member *member = members; member < members + event.count; member++)
        if (member->track->kind != TF_TRACK_STUB && is_measured(member->fit, TF_PHI) &&
            is_measured(member->fit, TF_D0))
            kept[count++] = *member;
    event.count = count < least ? 0 : count;
    vertices->members.count = event.first + event.count;
    if (!event.count)
        return true;
    WaitingEvent *waiting = array_extend(&vertices->waiting, 1, sizeof *waiting, error);
    if (waiting)
        *waiting = event;
    return waiting;
}

bool vertices_add(Vertices *vertices, const TfSettings *settings, TfEvent event, int64_t time_ps,
                  const Member *members, TfError *error)
{
    WaitingEvent waiting = {event.event_id, time_ps, vertices->events.count, 0, (size_t)event.n_tracks};
    if (!queue_event(vertices, waiting, members, pairs_neighbours(settings) ? 1 : 2, error))
        return false;
    if (!settings->events)
        return true;
    TfEvent *added = array_extend(&vertices->events, 1, sizeof *added, error);
    if (added) {
        *added = event;
        added->vertex = no_vertex;
    }
    return added;
}

bool vertices_add_neighbour(Vertices *vertices, int64_t time_ps, const Member *members, int32_t count,
                            TfError *error)
{
    return queue_event(vertices, (WaitingEvent){0, time_ps, NO_ROW, 0, (size_t)count}, members, 1, error);
}

bool vertices_finish(Vertices *vertices, const TfSettings *settings, TfError *error)
{
    bool (*fit_waiting)(Vertices *, const TfSettings *, TfError *) = fit_waiting_plain;
#ifdef __x86_64__
    TfVector vector = settings->vector == TF_VECTOR_AUTO ? tf_fastest_vector() : settings->vector;
    if (vector != TF_VECTOR_NONE)
        fit_waiting = vector == TF_VECTOR_AVX512 ? fit_waiting_avx512 : fit_waiting_avx2;
#endif
    bool fitted = !vertices->waiting.count || fit_waiting(vertices, settings, error);
    vertices->waiting.count = vertices->members.count = 0;
    return fitted;
}

void vertices_clear(Vertices *vertices)
{
    vertices->events.count = vertices->v0s.count = vertices->v0_details.count = 0;
    vertices->waiting.count = vertices->members.count = 0;
}

bool vertices_append(Vertices *vertices, const Vertices *later, TfError *error)
{
    return array_append(&vertices->events, later->events.items, later->events.count, sizeof(TfEvent),
                        error) &&
           array_append(&vertices->v0s, later->v0s.items, later->v0s.count, sizeof(TfV0), error) &&
           array_append(&vertices->v0_details, later->v0_details.items, later->v0_details.count,
                        sizeof(TfV0Detail), error);
}

void vertices_attach(const Vertices *vertices, TfTracks *batch)
{
    batch->event_count = vertices->events.count;
    batch->events = vertices->events.items;
    batch->v0_count = vertices->v0s.count;
    batch->v0s = vertices->v0s.items;
    batch->v0_details = vertices->v0_details.items;
}

void vertices_renumber(Vertices *vertices, int64_t first_track_id, int64_t first_event_id)
{
    TfEvent *events = vertices->events.items;
    TfV0 *v0s = vertices->v0s.items;
    for (size_t i = 0; i < vertices->events.count; i++)
        events[i].event_id += first_event_id;
    for (size_t i = 0; i < vertices->v0s.count; i++) {
        v0s[i].event_id += first_event_id;
        v0s[i].positive_track_id += first_track_id;
        v0s[i].negative_track_id += first_track_id;
    }
}

void vertices_free(Vertices *vertices)
{
    free(vertices->events.items);
    free(vertices->v0s.items);
    free(vertices->v0_details.items);
    free(vertices->by_size.items);
    free(vertices->waiting.items);
    free(vertices->members.items);
    free(vertices->legs.items);
    free(vertices->rings.items);
    free(vertices->pairing.items);
}
