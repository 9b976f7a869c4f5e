/* One chunk's way through the host: pack its hits, run the strategy with enough room, name its tracks' hits.
 */
#ifndef ENGINE_JOB_H
#define ENGINE_JOB_H

#include "detector/tables.h"
#include "engine/crowds.h"
#include "engine/strategy.h"

/* What all chunks share. */
typedef struct {
    Plan plan;
    TfSettings settings;
    TubePlaces tube_places;
    const Strategy *strategy;
    void *context;
} Engine;

typedef struct {
    const TfHit *hits;
    const int64_t *ids; /* NULL: they count up from first_id */
    int64_t first_id;
    size_t count;
} HitSpan;

/* A chunk's hits lie in two places at most: those kept from earlier pushes, and the current one's. */
typedef struct {
    HitSpan spans[2];
    HitRange range;
} Cut;

/* A chunk may not last longer, so that its times fit in 2^30 ticks with their margins. */
enum { MAX_CHUNK_NS = 16000000 };

typedef struct {
    Room room;
    void *workplace;
    ChunkHeader header;
    bool has_ids;
    int64_t *ids;
    size_t id_capacity;

    /* The result, until the next chunk is packed. */
    TfTracks tracks;
    Crowds crowds;
    Tally tally;
    uint32_t reruns[LIST_COUNT];
    double pack_s;
} Job;

void copy_ids(int64_t *ids, const HitSpan *span);

/* Once this returns, the cut's hits are no longer needed. */
bool job_pack(Job *job, const Engine *engine, const Cut *cut, TfError *error);
bool job_run(Job *job, const Engine *engine, TfError *error);
void job_free(Job *job, const Engine *engine);

#endif
