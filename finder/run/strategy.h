/* What the pipeline asks of a strategy: reconstruct one chunk, in buffers of a given size. */
#ifndef RUN_STRATEGY_H
#define RUN_STRATEGY_H

#include "layout.h"
#include "tripletfinder.h"

#ifdef __cplusplus
extern "C" {
#endif

/* All that stays the same from chunk to chunk. */
typedef struct {
    Detector detector;
    Physics physics;
    Schedule schedule;
    TfStrategy strategy;
    TfBunching bunching;
    TfVector vector;
    TfSizes sizes;
    int32_t threads, card;
    const char *graph_dot_path;
} Plan;

enum { MAX_CAPACITY = 1 << 26 /* keeps every array's word offsets in 31 bits */ };

typedef struct {
    int32_t chunk_hits, bunches;
    int32_t capacity[LIST_COUNT];
    int32_t track_details, hit_details, hit_lists, particles; /* whether the output has them */
} Room;

/* A strategy has one context, and a workplace for each chunk in flight. Each workplace is used by one
 * thread; those of one context run at once. Closing takes what a failed open left. */
typedef struct {
    bool (*open)(const Plan *plan, void **context, TfError *error);
    void (*close)(void *context);
    bool (*open_workplace)(void *context, const Room *room, void **workplace, TfError *error);
    void (*close_workplace)(void *workplace);
    Hit *(*input)(void *workplace);      /* [Room.chunk_hits], for the caller to fill */
    float *(*energies)(void *workplace); /* likewise, with particles */
    /* The output is in host memory, and whole only if no list needed more than its capacity. */
    bool (*run)(void *workplace, const ChunkHeader *header, ChunkOutput *output, TfError *error);
} Strategy;

const Strategy *cpu_strategy(void);
const Strategy *gpu_strategy(void); /* NULL in a build without CUDA */

/* Stage 1 on the host: fills chunk->ordered, raw_index and, if asked, bunches. */
void bunch_on_host(const Chunk *chunk, Tally *tally, bool split);

/* Named ranges for profilers; nothing in a build without CUDA. */
void trace_begin(const char *name);
void trace_end(void);

#ifdef __cplusplus
}
#endif
#endif
