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

/* Lends the decisions on its events to the list, until the next call. */
bool decide(Decider *decider, const TfTrigger *trigger, TfHitKind kind, EventList *list, TfError *error);
void decider_free(Decider *decider);

#endif
