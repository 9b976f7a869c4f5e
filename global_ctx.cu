/* GlobalCtx: the device, the conditions on it, and what is done once for a whole chunk. */
#include "gpu/gpu.cuh"
#include "stages/bunching.h"

#include <stdlib.h>

enum { CHUNK_THREADS = 256, COPY_BLOCKS = 16 };

template <typename Item>
static bool upload(const Item **device, const Item *host, int32_t count, TfError *error)
{
    size_t bytes = sizeof *host * (size_t)count;
    CUDA_TRY(cudaMalloc((void **)device, bytes));
    CUDA_TRY(cudaMemcpy((void *)*device, host, bytes, cudaMemcpyHostToDevice));
    return true;
}

bool open_global_ctx(const Plan *plan, void **context, TfError *error)
{
    GlobalCtx *global = (GlobalCtx *)allocate_zeroed(1, sizeof *global, error);
    *context = global;
    if (!global)
        return false;
    const Detector *host = &plan->detector;
    Detector *device = &global->detector;
    *global = {plan, *host, NULL, 0, PTHREAD_MUTEX_INITIALIZER};
    device->tubes = NULL, device->cells = NULL, device->layers = NULL;
    CUDA_TRY(cudaDeviceGetAttribute(&global->multiprocessors, cudaDevAttrMultiProcessorCount, 0));
    int32_t bunches_at_once = plan->sizes.chunks_in_flight * plan->sizes.streams;
    if (plan->strategy == TF_DYN &&
        !reserve_device_launches(bunches_at_once * 2 * (plan->schedule.step_count + 2), error))
        return false;
    if (!upload(&device->tubes, host->tubes, host->tube_count + 1, error) ||
        !upload(&device->cells, host->cells, host->cell_count, error) ||
        !upload(&device->layers, host->layers, host->layer_count, error) ||
        !upload((const Schedule **)&global->schedule, &plan->schedule, 1, error))
        return false;
    CUDA_TRY(cudaDeviceSynchronize()); /* a copy from pageable memory may return before it has landed */
    return true;
}

void close_global_ctx(void *context)
{
    GlobalCtx *global = (GlobalCtx *)context;
    if (!global)
        return;
    cuda_ignore(cudaFree((void *)global->detector.tubes));
    cuda_ignore(cudaFree((void *)global->detector.cells));
    cuda_ignore(cudaFree((void *)global->detector.layers));
    cuda_ignore(cudaFree(global->schedule));
    free(global);
}

const Strategy *gpu_strategy(void)
{
    static const Strategy strategy = {open_global_ctx, close_global_ctx, open_bunch_ctx,
                                      close_bunch_ctx, bunch_ctx_input,  run_bunch_ctx};
    return &strategy;
}

static __global__ void bunching_kernel(Chunk chunk, Tally *tally, bool split)
{
    int32_t index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index >= chunk.header->range.end)
        return;
    order_hit(&chunk, index);
    if (split)
        split_at_hit(&chunk, tally, index);
}

bool launch_bunching(const Chunk *chunk, Tally *tally, int32_t hit_capacity, bool split, cudaStream_t stream,
                     TfError *error)
{
    bunching_kernel<<<hit_capacity / CHUNK_THREADS + 1, CHUNK_THREADS, 0, stream>>>(*chunk, tally, split);
    CUDA_TRY(cudaGetLastError());
    return true;
}

INLINE void copy_words(void *to, const void *from, size_t bytes)
{
    size_t thread = blockIdx.x * blockDim.x + threadIdx.x, quads = bytes / sizeof(int4);
    for (size_t quad = thread; quad < quads; quad += gridDim.x * blockDim.x)
        ((int4 *)to)[quad] = ((const int4 *)from)[quad];
    if (4 * quads + thread < bytes / sizeof(int32_t))
        ((int32_t *)to)[4 * quads + thread] = ((const int32_t *)from)[4 * quads + thread];
}

static __global__ void output_copy_kernel(ChunkOutput host, ChunkOutput device, int32_t tracks,
                                          int32_t track_hits)
{
    const int32_t *needed = device.tally->needed;
    copy_words(host.tally, device.tally, sizeof(Tally));
    if ((uint32_t)needed[LIST_TRACKS] > (uint32_t)tracks ||
        (uint32_t)needed[LIST_TRACK_HITS] > (uint32_t)track_hits)
        return;
    copy_words(host.tracks, device.tracks, sizeof(FoundTrack) * (size_t)needed[LIST_TRACKS]);
    copy_words(host.track_hits, device.track_hits, sizeof(int32_t) * (size_t)needed[LIST_TRACK_HITS]);
}

bool launch_output_copy(const Bunch *bunch, const ChunkOutput *host, cudaStream_t stream, TfError *error)
{
    output_copy_kernel<<<COPY_BLOCKS, CHUNK_THREADS, 0, stream>>>(
        *host, bunch->output, bunch->capacity[LIST_TRACKS], bunch->capacity[LIST_TRACK_HITS]);
    CUDA_TRY(cudaGetLastError());
    return true;
}
