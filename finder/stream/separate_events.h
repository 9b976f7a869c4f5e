/* Lays separate events end to end as a stream, too far apart to mix, and gives their tracks back their
 * event ids and times. So the stages know only streams. */
#ifndef STREAM_SEPARATE_EVENTS_H
#define STREAM_SEPARATE_EVENTS_H

#include "finder/stream/receiver.h"
#include "layout.h"

#define MAX_EVENT_NS 1e12 /* from its first hit to its last */

typedef struct Events Events;

/* Puts itself between the stream's results and `receiver`. The settings must outlive it. */
Events *events_open(const TfSettings *settings, const Physics *physics, Receiver *receiver, TfError *error);

/* `stream` gets the events that these hits complete (with `last`, all), valid until the next call. */
bool events_lay_out(Events *events, const TfHits *hits, bool last, TfHits *stream, TfError *error);

/* The same once no event before `next_event_id` can go on. */
bool events_settle(Events *events, int64_t next_event_id, TfHits *stream, TfError *error);

/* Once the receiver has every track, hands it the last events. */
bool events_finish(Events *events, TfError *error);

/* Takes NULL. */
void events_close(Events *events);

#endif
