/* What the CUDA sources share. */
#ifndef GPU_GPU_CUH
#define GPU_GPU_CUH

#include "finder/base/error.h"
#include "finder/run/strategy.h"

#include <cuda_runtime.h>

/* For a function that returns bool and has a TfError *error. */
#define CUDA_TRY(call)                                                                                       \
    do {                                                                                                     \
        if (!cuda_check((call), #call, error))                                                               \
            return false;                                                                                    \
    } while (0)

bool cuda_check(cudaError_t status, const char *call, TfError *error);

/* For releasing things, where an earlier error has been reported and nothing more can be done. */
void cuda_ignore(cudaError_t status);

/* For a thread of the finder's, before it launches or waits. */
bool use_card(int32_t card, TfError *error);

/* Runs a task that allocates, frees, sets limits or captures a graph, and waits for it. Tasks run one at a
 * time in the process, since whatever waits for the whole card spoils a capture on any thread. Each has a new
 * thread, since a caller's card cannot be put back without starting a context there. */
typedef bool (*CardTask)(void *argument, TfError *error);
bool run_on_card(int32_t card, CardTask task, void *argument, TfError *error);

/* How wide the kernels are launched. */
struct Widths {
    int32_t threads, team_threads; /* the most in a block */
    int32_t grid_threads;
};

/* The device, and the conditions on it. */
struct GlobalCtx {
    const Plan *plan;
    Detector detector; /* with device pointers */
    Schedule *schedule;
    Widths widths;
};

bool open_global_ctx(const Plan *plan, GlobalCtx **opened, TfError *error);
void close_global_ctx(GlobalCtx *global);

/* The sources that hold a bunch's kernels are built once for each CHAMBER. */
#define FOR_CHAMBER(global, function)                                                                        \
    ((global)->detector.shape == RINGS ? function<RINGS> : function<HEXAGON>)

/* triplet.cu: stage 1 on the device, for a chunk of up to `hit_capacity` hits. */
bool launch_bunching(const Chunk *chunk, Tally *tally, int32_t hit_capacity, bool split, cudaStream_t stream,
                     TfError *error);

/* The kernels that run once for a chunk, after all its bunches. The last writes the tally to pinned host
 * memory: a copy that waits for kernels would hold up those of other chunks. */
bool launch_output(const Bunch *bunch, const GlobalCtx *global, Tally *host, cudaStream_t stream,
                   TfError *error);

/* A bunch's kernels, launched from the host. `index` is in Chunk.bunches; -1 takes the
 * whole chunk as one bunch. */
template <int chamber>
bool launch_bunch(const Bunch *bunch, int32_t index, const GlobalCtx *global, cudaStream_t stream,
                  TfError *error);

/* Finds how wide the card can launch them. */
template <int chamber>
bool choose_widths(GlobalCtx *global, TfError *error);

/* block_per_bunch.cu: block b takes bunches b, b + count, ... through every stage in bunches[b]. */
template <int chamber>
bool launch_blocks(const Bunch *bunches, int32_t count, const GlobalCtx *global, cudaStream_t stream,
                   TfError *error);

/* dynamic.cu: the device launches the kernels of bunches first to first + count - 1. */
template <int chamber>
bool launch_drivers(const Bunch *bunches, int32_t first, int32_t count, const GlobalCtx *global,
                    cudaStream_t stream, TfError *error);
bool reserve_device_launches(int32_t launches, TfError *error);
template <int chamber>
bool reserve_device_stack(const Schedule *schedule, TfError *error);
bool try_dynamic_parallelism(TfError *error);

/* A chunk's input and output, in pinned host memory. */
struct HostChunk {
    Room room;
    Chunk chunk;
    ChunkOutput output;
};

/* bunch_ctx.cu. It runs any chunk whose room is no greater than its own. */
struct BunchCtx;
bool open_bunch_ctx(GlobalCtx *global, const Room *room, BunchCtx **opened, TfError *error);
void close_bunch_ctx(BunchCtx *context);
bool run_bunch_ctx(const BunchCtx *context, const HostChunk *chunk, const ChunkHeader *header,
                   TfError *error);

#endif
