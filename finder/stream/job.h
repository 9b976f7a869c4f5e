/* One chunk's way through the host: pack it, run the strategy with enough room, name its tracks' hits. */
#ifndef STREAM_JOB_H
#define STREAM_JOB_H

#include "finder/base/crew.h"
#include "finder/detector/tables.h"
#include "finder/events/event_builder.h"
#include "finder/run/strategy.h"
#include "finder/stream/crowds.h"
#include "finder/stream/gaps.h"
#include "finder/trigger/decide.h"
#include "finder/trigger/kept_hits.h"

enum { MOST_SHARES = 16 };

/* A thread's room to work on events, which stays in its cache. Starts zeroed. */
typedef struct {
    Vertices vertices;
    Decider decider;
} Desk;

void desk_free(Desk *desk);

/* What all chunks share. */
typedef struct {
    Plan plan;
    TfSettings settings;
    TubePlaces tube_places;
    const Channels *channels;
    const Strategy *strategy;
    void *context;
    Crew *crew;  /* so that a chunk is through the host's steps as soon as the idle cores allow */
    Desk *desks; /* [MAX_SLICES], of its helpers */
} Engine;

typedef struct {
    const TfHit *hits;
    const int64_t *ids; /* NULL: they count up from first_id */
    int64_t first_id;
    size_t count;
    const float *edep_kev; /* with particles */
} HitSpan;

/* A chunk's hits lie in two places at most: those kept from earlier pushes, and the current one's.
 * Where neither lists its ids, they count on from the first to the second. */
typedef struct {
    HitSpan spans[2];
    HitRange range;
    int64_t gap_margin_ns; /* if not 0, the chunk fits only once its gaps are shortened to this */
} Cut;

/* A chunk may not last longer, so that its times fit in 2^30 ticks with their margins. */
enum { MAX_CHUNK_NS = 16000000 };

/* The events, V0s and decisions of some of a chunk's interactions. */
typedef struct {
    Backlog rows;
    uint64_t events_ns, trigger_ns;
} Description;

typedef struct {
    Room room;
    void *workplace;
    Hit *homeless; /* the packed hits while there is no workplace for them; the job then has no result */
    size_t homeless_count; /* with particles, as many energies follow them */
    ChunkHeader header;
    HitRange own_range; /* the header's, before its core was widened by the halo */
    int64_t settled_ns; /* no later chunk owns an earlier hit */
    bool has_ids;
    int64_t *ids;
    size_t id_capacity;
    KeptHits kept;
    Gaps own_gaps;
    const Gaps *gaps; /* those, or of a piece its whole's */
    Desk desk;

    /* The result, until the next chunk is packed. */
    TfTracks tracks;
    EventBuilder events;
    Description shares[MOST_SHARES]; /* the first ends up with all */
    Crowds crowds;
    Tally tally;
    uint32_t reruns[LIST_COUNT];
    double pack_s;
} Job;

static inline size_t clamped(size_t index, size_t least, size_t most)
{
    return index < least ? least : index > most ? most : index;
}

/* Of two spans that are indexed as one. */
void spans_between(const HitSpan whole[2], size_t begin, size_t end, HitSpan part[2]);
void copy_ids(int64_t *ids, const HitSpan *span);

/* Once this returns, the cut's hits are no longer needed. Too little memory for the strategy is no failure,
 * here or below: it leaves the job homeless. */
bool job_pack(Job *job, const Engine *engine, const Cut *given, TfError *error);
bool job_run(Job *job, const Engine *engine, TfError *error);

/* The last step of job_run(). `tracks` are those of job->tracks. */
bool job_build_events(Job *job, const Engine *engine, TfTrack *tracks, TfError *error);

/* Closes the workplace, which drops the result. With `keep_hits` the job is homeless after. */
bool job_move_out(Job *job, const Engine *engine, bool keep_hits, TfError *error);

/* As job_pack, from a part of a homeless job's core. */
bool job_pack_piece(Job *piece, const Engine *engine, const Job *whole, int32_t core_begin, int32_t core_end,
                    TfError *error);

/* Tells a job of the events that it, or a piece of it, has decided to keep. */
bool job_note_kept_events(Job *whole, const Job *piece, const Engine *engine, TfError *error);

/* Once it has been told of all. */
bool job_pick_kept_hits(Job *job, const Engine *engine, TfError *error);

/* Leaves an empty job. */
void job_free(Job *job, const Engine *engine);

#endif
