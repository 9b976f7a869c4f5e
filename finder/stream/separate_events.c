#include "finder/stream/separate_events.h"

#include "finder/base/compare.h"
#include "finder/base/error.h"
#include "finder/base/hits.h"
#include "finder/detector/drift.h"
#include "finder/events/event_summaries.h"
#include "finder/stages/hits/windows.h"
#include "finder/trigger/decide.h"

#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>

typedef struct {
    int64_t event_id, stream_start_ns, own_start_ns;
} Event;

struct Events {
    const TfSettings *settings;
    const Physics *physics;
    Receiver receiver;
    HitBuffer open; /* the event that may yet go on */
    Array order;    /* size_t: its hits by time */
    HitBuffer stream;
    int64_t event_id, pushed, next_start_ns;

    pthread_mutex_t lock; /* the sink's thread reads the events that the pusher's adds */
    Array laid;           /* Event, from the oldest that can still get a track */

    /* The sink's thread's. */
    int64_t progress_ns;
    Array tracks, complete; /* TfTrack; int64_t, the ids of the events just forgotten */
    EventSummaries summaries;
    Decider decider;
};

/* The least between two events. No stage looks across it, and a track's t0 lies in its nearer half. */
static int64_t gap_ns(const Events *events)
{
    const Windows *windows = &events->physics->windows;
    return windows->history_ticks <= MAX_HISTORY_NS * TICKS_PER_NS &&
                   windows->after_t0_ns < EVENT_PERIOD_NS / 4.0f - MAX_FLIGHT_NS
               ? EVENT_PERIOD_NS / 2
               : windows->history_ticks / TICKS_PER_NS + 4 * MAX_FLIGHT_NS;
}

static int compare_hits(const void *left, const void *right, void *context)
{
    const HitBuffer *open = context;
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    int by_time = is_earlier(open->hits[b], open->hits[a]) - is_earlier(open->hits[a], open->hits[b]);
    int by_id = ORDER_OF(open->hit_ids[a], open->hit_ids[b]);
    return by_time ? by_time : by_id ? by_id : ORDER_OF(a, b);
}

static bool close_event(Events *events, TfError *error)
{
    const TfHits open = hit_buffer_part(&events->open, 0, events->open.count);
    size_t count = open.count;
    if (!count)
        return true;
    size_t *order = array_reset(&events->order, count, sizeof *order, error);
    if (!order)
        return false;
    for (size_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof *order, compare_hits, &events->open);
    Event event = {events->event_id, events->next_start_ns,
                   events->settings->kind == TF_EVENT_TIMES ? open.hits[order[0]].time_ns : 0};
    uint64_t length_ns = (uint64_t)open.hits[order[count - 1]].time_ns - (uint64_t)event.own_start_ns;
    if ((double)length_ns > MAX_EVENT_NS)
        return fail(error, "event %" PRId64 " lasts %.3g s; is this a stream with an event_id column?",
                    event.event_id, 1e-9 * (double)length_ns);
    HitBuffer *stream = &events->stream;
    stream->sides = events->open.sides;
    if (!hit_buffer_reserve(stream, stream->count + count, 0, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        TfHit hit = open.hits[order[i]];
        hit.time_ns = event.stream_start_ns + (hit.time_ns - event.own_start_ns);
        stream->hits[stream->count] = hit;
        copy_sides(stream, stream->count++, &open, order[i], stream->sides);
    }
    events->next_start_ns +=
        ((int64_t)length_ns + gap_ns(events)) / EVENT_PERIOD_NS * EVENT_PERIOD_NS + EVENT_PERIOD_NS;
    events->open.count = 0;
    pthread_mutex_lock(&events->lock);
    Event *laid = array_extend(&events->laid, 1, sizeof *laid, error);
    if (laid)
        *laid = event;
    pthread_mutex_unlock(&events->lock);
    return laid;
}

static bool add_hit(Events *events, const TfHits *hits, size_t index, Sides copied, TfError *error)
{
    HitBuffer *open = &events->open;
    if (!hit_buffer_reserve(open, open->count + 1, 0, error))
        return false;
    TfHit *added = &open->hits[open->count];
    int64_t id = open->hit_ids[open->count] = hits->hit_ids ? hits->hit_ids[index] : events->pushed;
    *added = hits->hits[index];
    copy_sides(open, open->count++, hits, index, copied);
    events->pushed++;
    if (events->settings->kind == TF_EVENT_TIMES)
        return true;
    if (!(hits->drift_cm[index] >= 0))
        return fail(error, "hit %" PRId64 " has a drift radius of %g cm", id, hits->drift_cm[index]);
    int64_t ticks = llround(radius_as_ns(&events->physics->drift, hits->drift_cm[index]) * TICKS_PER_NS);
    added->time_ns = ticks / TICKS_PER_NS;
    added->time_frac_as = (uint32_t)(ticks % TICKS_PER_NS) * (TF_AS_PER_NS / TICKS_PER_NS);
    return true;
}

static bool is_in_range(const TfSettings *settings, int64_t event_id)
{
    int64_t id = event_id - (event_id == INT64_MAX); /* which is no end */
    return id >= settings->range_begin && id < settings->range_end;
}

bool events_lay_out(Events *events, const TfHits *hits, bool last, TfHits *stream, TfError *error)
{
    Sides copied = sides_of_batch(hits, TF_STREAM) & ~WITH_IDS;
    events->open.sides |= copied | WITH_IDS;
    events->stream.count = 0;
    for (size_t i = 0; i < hits->count; i++) {
        if (events->open.count && hits->event_ids[i] < events->event_id)
            return fail(error, "event %" PRId64 " comes after event %" PRId64, hits->event_ids[i],
                        events->event_id);
        if (hits->event_ids[i] != events->event_id && !close_event(events, error))
            return false;
        events->event_id = hits->event_ids[i];
        if (!is_in_range(events->settings, events->event_id))
            events->pushed++;
        else if (!add_hit(events, hits, i, copied, error))
            return false;
    }
    if (last && !close_event(events, error))
        return false;
    events->pushed = last ? 0 : events->pushed;
    *stream = hit_buffer_part(&events->stream, 0, events->stream.count);
    return true;
}

bool events_settle(Events *events, int64_t next_event_id, TfHits *stream, TfError *error)
{
    int64_t pushed = events->pushed;
    bool laid = events_lay_out(events, &(TfHits){0}, events->event_id < next_event_id, stream, error);
    events->pushed = pushed;
    return laid;
}

/* Under the lock. The event, from `event` on, that a time of the stream belongs to. */
static Event *event_at(const Events *events, Event *event, int64_t stream_ns)
{
    const Event *end = (const Event *)events->laid.items + events->laid.count;
    while (event + 1 < end && event[1].stream_start_ns - gap_ns(events) / 2 <= stream_ns)
        event++;
    return event;
}

static int64_t own_time_ns(const Event *event, int64_t stream_ns)
{
    return (int64_t)((uint64_t)event->own_start_ns + (uint64_t)(stream_ns - event->stream_start_ns));
}

static void note_progress(void *events, int64_t stream_ns)
{
    ((Events *)events)->progress_ns = stream_ns;
}

/* Under the lock. */
static bool forget_events(Events *events, size_t count, TfError *error)
{
    const Event *laid = events->laid.items;
    int64_t *ids = array_reset(&events->complete, count, sizeof *ids, error);
    for (size_t i = 0; ids && i < count; i++)
        ids[i] = laid[i].event_id;
    array_drop_front(&events->laid, count, sizeof *laid);
    return ids;
}

static bool run_trigger(Events *events, TfTracks *batch, TfError *error)
{
    const TfSettings *settings = events->settings;
    if (!settings->trigger)
        return true;
    EventList *list = &events->summaries.vertices.list;
    bool decided = decide(&events->decider, settings->trigger, settings->kind, list, error);
    *batch = list->batch;
    return decided;
}

static bool pass_on(Events *events, TfTracks batch, TfError *error)
{
    return (!wants_vertices(events->settings) ||
            event_summaries_add(&events->summaries, events->settings, events->complete.items,
                                events->complete.count, &batch, error)) &&
           run_trigger(events, &batch, error) &&
           events->receiver.sink(events->receiver.context, &batch, error);
}

static bool restore_skip(void *context, const TfSkip *skip, TfError *error)
{
    Events *events = context;
    pthread_mutex_lock(&events->lock);
    const Event *event = event_at(events, events->laid.items, skip->first_ns);
    TfSkip own = *skip;
    own.first_ns = own_time_ns(event, skip->first_ns);
    own.last_ns = own_time_ns(event, skip->last_ns);
    own.event_id = event->event_id;
    pthread_mutex_unlock(&events->lock);
    return events->receiver.on_skip(events->receiver.context, &own, error);
}

static bool restore_tracks(void *context, const TfTracks *tracks, TfError *error)
{
    Events *events = context;
    TfTrack *restored = array_reset(&events->tracks, tracks->count, sizeof *restored, error);
    if (!restored)
        return false;
    pthread_mutex_lock(&events->lock);
    Event *event = events->laid.items;
    for (size_t i = 0; i < tracks->count; i++) {
        TfTrack track = tracks->tracks[i];
        event = event_at(events, event, track.t0_ns);
        track.event_id = event->event_id;
        track.has_event_id = true;
        track.has_t0 = events->settings->kind == TF_EVENT_TIMES;
        track.t0_ns = track.has_t0 ? own_time_ns(event, track.t0_ns) : 0;
        track.t0_frac_as = track.has_t0 ? track.t0_frac_as : 0;
        restored[i] = track;
    }
    Event *laid = events->laid.items;
    bool forgot = forget_events(events, (size_t)(event_at(events, laid, events->progress_ns) - laid), error);
    pthread_mutex_unlock(&events->lock);
    TfTracks own = *tracks;
    own.tracks = restored;
    return forgot && pass_on(events, own, error);
}

bool events_finish(Events *events, TfError *error)
{
    bool finished = forget_events(events, events->laid.count, error) &&
                    (!wants_vertices(events->settings) || pass_on(events, (TfTracks){0}, error));
    events->summaries.tracks_so_far = 0;
    return finished;
}

Events *events_open(const TfSettings *settings, const Physics *physics, Receiver *receiver, TfError *error)
{
    Events *events = allocate_zeroed(1, sizeof *events, error);
    if (events) {
        *events = (Events){.settings = settings,
                           .physics = physics,
                           .receiver = *receiver,
                           .lock = PTHREAD_MUTEX_INITIALIZER};
        events->summaries.grouping.cuts = &physics->events;
        *receiver =
            (Receiver){restore_tracks, receiver->on_skip ? restore_skip : NULL, note_progress, events};
    }
    return events;
}

void events_close(Events *events)
{
    if (!events)
        return;
    hit_buffer_release(&events->open);
    hit_buffer_release(&events->stream);
    free(events->order.items);
    free(events->laid.items);
    free(events->tracks.items);
    free(events->complete.items);
    event_summaries_free(&events->summaries);
    decider_free(&events->decider);
    free(events);
}
