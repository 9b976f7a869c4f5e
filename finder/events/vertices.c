#include "finder/events/vertices.h"

#include <math.h>
#include <stdlib.h>

static const TfVertex no_vertex = {NAN, NAN, NAN, NAN, NAN, NAN, NAN, -1};

void vertices_start(Vertices *vertices, const EventCuts *cuts, EventList list)
{
    vertices->cuts = cuts;
    vertices->list = list;
    vertices->events.count = vertices->v0s.count = vertices->v0_details.count = 0;
    vertices->waiting.count = vertices->next_member = 0;
}

static bool queue_event(Vertices *vertices, WaitingEvent event, TfError *error)
{
    event.first = vertices->next_member;
    vertices->next_member += event.count;
    if (!event.count)
        return true;
    WaitingEvent *waiting = array_extend(&vertices->waiting, 1, sizeof *waiting, error);
    if (waiting)
        *waiting = event;
    return waiting;
}

bool vertices_add(Vertices *vertices, const TfSettings *settings, TfEvent event, int64_t time_ps,
                  TfError *error)
{
    WaitingEvent waiting = {event.event_id, time_ps, vertices->events.count, 0, (size_t)event.n_tracks};
    if (!queue_event(vertices, waiting, error))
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

bool vertices_add_neighbour(Vertices *vertices, int64_t time_ps, int32_t count, TfError *error)
{
    return queue_event(vertices, (WaitingEvent){0, time_ps, NO_ROW, 0, (size_t)count}, error);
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
    vertices->waiting.count = 0;
    TfTracks *batch = &vertices->list.batch;
    batch->event_count = vertices->events.count;
    batch->events = vertices->events.items;
    batch->v0_count = vertices->v0s.count;
    batch->v0s = vertices->v0s.items;
    batch->v0_details = vertices->v0_details.items;
    return fitted;
}

void vertices_free(Vertices *vertices)
{
    free(vertices->events.items);
    free(vertices->v0s.items);
    free(vertices->v0_details.items);
    free(vertices->by_size.items);
    free(vertices->waiting.items);
    free(vertices->legs.items);
    free(vertices->rings.items);
    free(vertices->pairing.items);
}
