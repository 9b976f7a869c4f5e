/* The hits around a chunk's kept events. A chunk gives only those of its own core, so each comes once. To
 * know which, it also decides on the events just beyond its ends. */
#ifndef TRIGGER_KEPT_HITS_H
#define TRIGGER_KEPT_HITS_H

#include "finder/base/array.h"
#include "finder/base/hits.h"
#include "finder/detector/channels.h"

/* Starts zeroed, and serves one chunk after another. */
typedef struct {
    HitBuffer core; /* all of it, in time order and less the tubes' offsets */
    Array times_ns; /* int64_t: of the kept events */
    Array kept;     /* TfKeptHit */
} KeptHits;

/* Starts a chunk. Its core then comes in pieces, whose ids count up from `first_id` where they list none. */
void kept_hits_start(KeptHits *hits);
bool kept_hits_add(KeptHits *hits, const TfHits *piece, int64_t first_id, TfError *error);

/* They may come in any order, and more than once. */
bool kept_hits_note(KeptHits *hits, const TfDecision *decisions, size_t count, TfError *error);

/* Fills hits->kept with those within the settings' window, with the offsets back in their times. */
bool kept_hits_pick(KeptHits *hits, const TfSettings *settings, const Channels *channels, TfError *error);

void kept_hits_free(KeptHits *hits);

#endif
