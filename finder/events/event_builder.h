/* Builds the events of a stream's chunk.
 *
 * A chunk also reconstructs the tracks seeded in a halo around its core. So it sees whole every interaction
 * that it has a share in, just as its neighbours do, and needs nothing from them but how many tracks and
 * events came before. Those are added when the chunks are handed over in order. */
#ifndef EVENTS_EVENT_BUILDER_H
#define EVENTS_EVENT_BUILDER_H

#include "finder/events/backlog.h"
#include "finder/events/vertices.h"
#include "finder/stages/hits/windows.h"

enum {
    /* A track is grouped as if its t0 lay within these of its seed hit, which every sound one does. */
    LEAST_T0_BEFORE_SEED_NS = 640,
    T0_AFTER_SEED_NS = 16
};

static inline int32_t t0_before_seed_ns(const Physics *physics)
{
    int32_t slowest_ns = physics->windows.after_t0_ticks / TICKS_PER_NS + MAX_FLIGHT_NS;
    return slowest_ns > LEAST_T0_BEFORE_SEED_NS ? slowest_ns : LEAST_T0_BEFORE_SEED_NS;
}

/* Separate events have their interactions, and classic tracks too rough a t0. */
static inline bool builds_interactions(const TfSettings *settings)
{
    return settings->kind == TF_STREAM && settings->search != TF_SEARCH_CLASSIC;
}

/* The events whose windows reach the chunk's own hits lie so far beyond those that it owns. */
static inline int32_t kept_reach_ns(const TfSettings *settings)
{
    int32_t back_ns = settings->kept_after_ns + T0_AFTER_SEED_NS + 2;
    return !settings->kept_hits ? 0 : back_ns > settings->kept_before_ns ? back_ns : settings->kept_before_ns;
}

/* A track is whole only where the chunk has all the arcs that may be joined to it. */
static inline int32_t halo_ns(const TfSettings *settings, const Physics *physics)
{
    int32_t events_ns = t0_before_seed_ns(physics) + T0_AFTER_SEED_NS + JOIN_NS + INTERACTION_REACH_NS;
    return (builds_interactions(settings) ? events_ns + kept_reach_ns(settings) : 0) +
           (physics->follows ? ARC_REACH_NS : 0) + (settings->particles ? COMPANY_NS : 0);
}

typedef struct {
    int64_t tracks, events;
} Numbering;

/* The tracks seeded in (after, until], and the events up to T0_AFTER_SEED_NS later. */
typedef struct {
    int32_t after_ticks, until_ticks;
} Tenure;

/* A stretch of the chunk's tracks or interactions. */
typedef struct {
    size_t begin, end;
} Stretch;

/* Starts zeroed, and serves one chunk after another. */
typedef struct {
    Tenure owned, watched; /* it describes the second's events, which with kept hits are more */
    int32_t first_ticks;   /* of its first hit */
    Grouping grouping;
    Array members, member_ends; /* int32_t: the tracks by interaction, and where each one's end */
    EventList all;              /* with the halo's tracks; ids count from the chunk's first own track */
    int64_t origin_ns;
    Stretch described;                    /* the interactions to be described, if any */
    Stretch track_stretch, event_stretch; /* its own */
    TfTrack *own_tracks;
    const int32_t *own_labels; /* NULL where no interactions are built */
    Numbering own;
    /* The first and the last place in the batch that no event reaches over, if there is any. Where no events
     * are asked for, they are its ends. */
    bool has_borders;
    Border first_border, last_border;
} EventBuilder;

/* Notes what the chunk owns, while `hits` are still all there. */
void event_builder_claim(EventBuilder *builder, const TfSettings *settings, const Hit *hits, HitRange range);

/* The same for one of the pieces into which a widened core is cut. */
void event_builder_claim_piece(EventBuilder *piece, const EventBuilder *whole, const Hit *hits,
                               HitRange range, int32_t core_begin, int32_t core_end);

/* Lets the core take in the halo. */
void event_builder_widen(const EventBuilder *builder, const TfSettings *settings, const Physics *physics,
                         const Hit *hits, HitRange *range);

/* Groups the tracks of `batch`, which are `tracks`, and cuts it down to the chunk's own. It is ready only
 * once it is finished and numbered. */
bool event_builder_group(EventBuilder *builder, const TfSettings *settings, const Physics *physics,
                         int64_t origin_ns, TfTrack *tracks, TfTracks *batch, TfError *error);

/* Leaves in vertices->list the events and V0s that the settings ask for, of some of the interactions that are
 * to be described. Several threads may do so at once. */
bool event_builder_describe(const EventBuilder *builder, const TfSettings *settings, Stretch some,
                            Vertices *vertices, TfError *error);

/* Lends the batch those of the events, V0s and decisions in `described` that are the chunk's own. */
void event_builder_finish(EventBuilder *builder, const TfSettings *settings, const TfTracks *described,
                          TfTracks *batch);

/* Numbers the batch's tracks and events on from `before`. The hit lists then count from the first border.
 * This is the only pass that writes to the tracks, as each such pass costs a trip to memory. */
void event_builder_number(EventBuilder *builder, Numbering before, const TfTracks *batch);
void event_builder_free(EventBuilder *builder);

#endif
