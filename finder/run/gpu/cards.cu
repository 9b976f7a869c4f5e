/* Which cards there are, what they can do and how a thread gets to one; CUDA errors in words; ranges for
 * profilers. */
#include "finder/base/clock.h"
#include "finder/run/gpu/gpu.cuh"

#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

bool cuda_check(cudaError_t status, const char *call, TfError *error)
{
    if (status == cudaErrorMemoryAllocation) {
        cuda_ignore(cudaGetLastError()); /* or the next launch on this thread would report it again */
        return fail_for_memory(error, " on the device, or of pinned memory");
    }
    return status == cudaSuccess ||
           fail(error, "CUDA error in %.*s: %s", (int)strcspn(call, "("), call, cudaGetErrorString(status));
}

void cuda_ignore(cudaError_t) {}

void trace_begin(const char *name)
{
    nvtxRangePushA(name);
}
void trace_end(void)
{
    nvtxRangePop();
}

static bool has_card(int32_t index, TfError *error)
{
    int driver = 0, count = 0;
    CUDA_TRY(cudaDriverGetVersion(&driver));
    if (!driver)
        return fail(error, "no NVIDIA driver is installed");
    cudaError_t status = cudaGetDeviceCount(&count);
    if (status != cudaSuccess)
        return fail(error, "%s", cudaGetErrorString(status));
    return (index >= 0 && index < count) || fail(error, "there is no card %d", index);
}

bool use_card(int32_t card, TfError *error)
{
    /* In the default mode, this thread's calls would spoil the program's own captures on other threads. */
    cudaStreamCaptureMode mode = cudaStreamCaptureModeThreadLocal;
    CUDA_TRY(cudaSetDevice(card));
    CUDA_TRY(cudaThreadExchangeStreamCaptureMode(&mode));
    return true;
}

struct Errand {
    int32_t card;
    CardTask task;
    void *argument;
    TfError *error;
    bool succeeded;
};

static void *run_errand(void *argument)
{
    Errand *errand = (Errand *)argument;
    errand->succeeded =
        use_card(errand->card, errand->error) && errand->task(errand->argument, errand->error);
    return NULL;
}

bool run_on_card(int32_t card, CardTask task, void *argument, TfError *error)
{
    static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
    Errand errand = {card, task, argument, error, false};
    pthread_t thread;
    pthread_mutex_lock(&one_at_a_time);
    int code = pthread_create(&thread, NULL, run_errand, &errand);
    if (!code)
        pthread_join(thread, NULL);
    pthread_mutex_unlock(&one_at_a_time);
    return code ? fail(error, "cannot start a thread: %s", strerror(code)) : errand.succeeded;
}

bool tf_card(int32_t index, TfCard *card, TfError *error)
{
    cudaDeviceProp properties;
    if (!is_given(card, "card", error) || !has_card(index, error))
        return false;
    CUDA_TRY(cudaGetDeviceProperties(&properties, index));
    *card = {"", properties.major, properties.minor, properties.multiProcessorCount,
             properties.totalGlobalMem};
    (void)snprintf(card->name, sizeof card->name, "%s", properties.name);
    return true;
}

static __global__ void empty_kernel(void) {}

static bool try_strategy(void *strategy, TfError *error)
{
    cudaFuncAttributes attributes;
    /* This fails where the program holds no code for the card. */
    return cuda_check(cudaFuncGetAttributes(&attributes, empty_kernel), "loading the kernels", error) &&
           (*(TfStrategy *)strategy != TF_DYN || try_dynamic_parallelism(error));
}

bool tf_can_run(TfStrategy strategy, int32_t card, TfError *error)
{
    TfError reason;
    return strategy <= TF_CPU ||
           (has_card(card, &reason) && run_on_card(card, try_strategy, &strategy, &reason)) ||
           fail(error, "strategy %s needs a GPU that can run it: %.400s", tf_strategy_names[strategy],
                reason.text);
}

struct CopyPath {
    char *host, *device;
    cudaStream_t stream;
};

static bool time_copies(CopyPath *paths, const uint64_t *bytes, double *seconds, TfError *error)
{
    const uint64_t piece_bytes = 1 << 24;
    for (CopyPath *path = paths; path < paths + 2; path++) {
        CUDA_TRY(cudaMallocHost(&path->host, piece_bytes));
        CUDA_TRY(cudaMalloc(&path->device, piece_bytes));
        CUDA_TRY(cudaStreamCreateWithFlags(&path->stream, cudaStreamNonBlocking));
        memset(path->host, 1, piece_bytes);
        CUDA_TRY(cudaMemcpyAsync(path->device, path->host, piece_bytes, cudaMemcpyDefault, path->stream));
        CUDA_TRY(cudaStreamSynchronize(path->stream));
    }
    uint64_t start_ns = clock_ns();
    for (uint64_t done = 0; done < max(bytes[0], bytes[1]); done += piece_bytes)
        for (int way = 0; way < 2; way++)
            if (done < bytes[way])
                CUDA_TRY(cudaMemcpyAsync(
                    way ? paths[way].host : paths[way].device, way ? paths[way].device : paths[way].host,
                    min(piece_bytes, bytes[way] - done), cudaMemcpyDefault, paths[way].stream));
    for (CopyPath *path = paths; path < paths + 2; path++)
        CUDA_TRY(cudaStreamSynchronize(path->stream));
    *seconds = 1e-9 * (double)(clock_ns() - start_ns);
    return true;
}

struct BareCopy {
    uint64_t bytes[2]; /* to the card, and back */
    double *seconds;
};

static bool time_bare_copy(void *argument, TfError *error)
{
    const BareCopy *copy = (const BareCopy *)argument;
    CopyPath paths[2] = {};
    bool timed = time_copies(paths, copy->bytes, copy->seconds, error);
    for (CopyPath *path = paths; path < paths + 2 && path->host; path++) {
        cuda_ignore(cudaFreeHost(path->host));
        cuda_ignore(cudaFree(path->device));
        if (path->stream)
            cuda_ignore(cudaStreamDestroy(path->stream));
    }
    return timed;
}

bool tf_time_bare_copy(const TfTally *run, double *seconds, TfError *error)
{
    if (!is_given(run, "run", error) || !is_given(seconds, "seconds", error))
        return false;
    BareCopy copy = {
        {run->hits * sizeof(Hit), run->tracks * sizeof(TfTrack) + run->hits_on_tracks * sizeof(int64_t)},
        seconds};
    return has_card(0, error) && run_on_card(0, time_bare_copy, &copy, error);
}
