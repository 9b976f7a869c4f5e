/* Collects a batch's events, each with its primary vertex and its V0s, as far as the settings ask. */
#ifndef EVENTS_VERTICES_H
#define EVENTS_VERTICES_H

#include "finder/events/interactions.h"

#define K0S_MASS_GEV 0.497611
#define LAMBDA_MASS_GEV 1.115683

static inline int64_t ps_between(const TfTrack *first, const TfTrack *second)
{
    return t0_ps_after(second, first->t0_ns) - t0_ps_after(first, first->t0_ns);
}

/* A track of an event. */
typedef struct {
    const TfTrack *track;
    const TfFit *fit;           /* without the target */
    const TfTrackStart *start;  /* with V0s */
    const TfParticle *particle; /* or NULL */
    int64_t track_id;
} Member;

/* Events, with all tracks that they and their V0s may name. */
typedef struct {
    TfTracks batch;
    const int32_t *members; /* the tracks' places in the batch, of one event after the other */
    int64_t first_track_id; /* of the batch */
} EventList;

static inline Member member_of(const EventList *list, size_t index)
{
    const TfTracks *batch = &list->batch;
    const int32_t place = list->members[index];
    return (Member){&batch->tracks[place], &batch->details[place].free,
                    batch->starts ? &batch->starts[place] : NULL,
                    batch->particles ? &batch->particles[place] : NULL, list->first_track_id + place};
}

static inline bool wants_vertices(const TfSettings *settings)
{
    return settings->events || settings->v0s;
}

static inline bool pairs_neighbours(const TfSettings *settings)
{
    return settings->v0s && settings->kind == TF_STREAM;
}

/* Events are best fitted this many at a time: enough to fill vectors with like ones, and few for the cache.
 */
enum { EVENTS_AT_ONCE = 256 };

/* A V0 may have one daughter in another interaction, if that is so near in time. */
enum { NEIGHBOUR_NS = 24 };

static inline bool are_neighbours(int64_t earlier_ps, int64_t later_ps)
{
    return later_ps - earlier_ps < (int64_t)NEIGHBOUR_NS * PS_PER_NS;
}

#define NO_ROW SIZE_MAX

typedef struct {
    int64_t event_id, time_ps;
    size_t row;          /* in Vertices.events, or NO_ROW for a neighbour */
    size_t first, count; /* among the list's members */
} WaitingEvent;

/* Starts zeroed. */
typedef struct {
    const EventCuts *cuts;
    EventList list;                /* whose tracks it reads, and which gets the results */
    Array events, v0s, v0_details; /* TfEvent, TfV0, TfV0Detail */
    Array waiting;                 /* WaitingEvent */
    size_t next_member;
    Array by_size, legs, rings, pairing; /* room for vertex_lanes.c */
} Vertices;

/* Forgets all results. The list's members are those of the events to come, neighbours too. */
void vertices_start(Vertices *vertices, const EventCuts *cuts, EventList list);

/* `event` comes with its id, its time and the number of its members. A stream's events come in the order of
 * `time_ps`. */
bool vertices_add(Vertices *vertices, const TfSettings *settings, TfEvent event, int64_t time_ps,
                  TfError *error);
/* An interaction that only lends its tracks to the V0s of those near it. */
bool vertices_add_neighbour(Vertices *vertices, int64_t time_ps, int32_t count, TfError *error);
/* Completes the results so far, and lends them to the list. */
bool vertices_finish(Vertices *vertices, const TfSettings *settings, TfError *error);
void vertices_free(Vertices *vertices);

/* vertex_lanes.c, for each instruction set. */
bool fit_waiting_plain(Vertices *vertices, const TfSettings *settings, TfError *error);
bool fit_waiting_avx2(Vertices *vertices, const TfSettings *settings, TfError *error);
bool fit_waiting_avx512(Vertices *vertices, const TfSettings *settings, TfError *error);

#endif
