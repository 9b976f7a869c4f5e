/* Runs a trigger's lines on events. A decision rests on its event alone, prescales too, so it does not
 * matter which thread, chunk or rank takes it. */
#ifndef TRIGGER_DECIDE_H
#define TRIGGER_DECIDE_H

#include "finder/events/vertices.h"
#include "finder/trigger/lines.h"

/* Starts zeroed, and serves one batch after another. */
typedef struct {
    Array decisions; /* TfDecision */
    /* Room for a round: see round.h. */
    Array tracks, v0s, events;                                     /* Listed, with places in the batch */
    Array candidates;                                              /* Candidate, of all selections */
    Array lists[MAX_SELECTIONS], choices[TF_MAX_CANDIDATE_TRACKS]; /* Listed */
} Decider;

/* Replaces decider->decisions with those on the events. */
bool decide(Decider *decider, const TfTrigger *trigger, TfHitKind kind, const EventList *list,
            TfError *error);

/* The same for a stream, on up to so many threads, with a decider for each. The first gets all decisions. */
bool decide_in_shares(Decider deciders[MOST_SHARES], int32_t threads, const TfTrigger *trigger,
                      const EventList *list, TfError *error);

/* Lends them to the batch. */
void decider_attach(const Decider *decider, TfTracks *batch);
void decider_renumber(Decider *decider, int64_t first_track_id, int64_t first_event_id);
void decider_free(Decider *decider);

#endif
