/* The dyn strategy: the device launches each bunch's kernels, sized from that bunch's counts.
 *
 * A grid cannot wait for its children, and has one tail stream. So each bunch gets a one-thread driver
 * grid, which queues a one-thread launcher for each step on its tail. A launcher starts only when the
 * step before it, children included, is over, and can then read that step's counts.
 *
 *     wave --> driver --tail--> launcher 0 --tail--> launcher 1 ... --tail--> tally
 *          `-> driver ...           `-> stage kernel     `-> stage kernel
 */
#include "finder/run/gpu/kernels.cuh"

INLINE void note_launch(const Bunch *bunch)
{
    cudaError_t status = cudaGetLastError();
    if (status != cudaSuccess)
        chunk_raise(&bunch->output.tally->launch_error, status);
}

static __global__ void launcher_kernel(const Bunch *bunch, Step step, Widths widths)
{
    if (bunch->output.tally->launch_error)
        return;
    Shape shape = shape_for(bunch, step, list_length(bunch, step.pass, step.list), widths);
    cudaStream_t stream = cudaStreamFireAndForget;
    STAGES(LAUNCH_STAGE)
    note_launch(bunch);
}

static __global__ void driver_kernel(const Bunch *bunch, int32_t index, const Schedule *schedule,
                                     Widths widths)
{
    open_bunch(bunch, bunch->chunk.bunches[index]);
    for (int32_t i = 0; i < schedule->bunch_steps; i++) {
        launcher_kernel<<<1, 1, 0, cudaStreamTailLaunch>>>(bunch, schedule->steps[i], widths);
        note_launch(bunch);
    }
    tally_kernel<<<1, schedule->bunch_steps, 0, cudaStreamTailLaunch>>>(*bunch, schedule);
    note_launch(bunch);
}

static __global__ void wave_kernel(const Bunch *bunches, int32_t first, const Schedule *schedule,
                                   Widths widths)
{
    driver_kernel<<<1, 1, 0, cudaStreamFireAndForget>>>(&bunches[blockIdx.x], first + blockIdx.x, schedule,
                                                        widths);
    note_launch(bunches);
}

template <>
bool launch_drivers<CHAMBER>(const Bunch *bunches, int32_t first, int32_t count, const GlobalCtx *global,
                             cudaStream_t stream, TfError *error)
{
    wave_kernel<<<count, 1, 0, stream>>>(bunches, first, global->schedule, global->widths);
    CUDA_TRY(cudaGetLastError());
    return true;
}

/* A launch from the host makes room for its kernel's stack. One from the device cannot. */
template <>
bool reserve_device_stack<CHAMBER>(const Schedule *schedule, TfError *error)
{
    size_t limit = 0, needed = 0;
    CUDA_TRY(cudaDeviceGetLimit(&limit, cudaLimitStackSize));
    for (int32_t i = 0; i < schedule->bunch_steps; i++) {
        cudaFuncAttributes kernel = {};
#define ASK_STAGE(function, ...)                                                                             \
    if (schedule->steps[i].stage == STAGE_##function)                                                        \
        CUDA_TRY(cudaFuncGetAttributes(&kernel, function##_kernel));
        STAGES(ASK_STAGE)
        needed = max(needed, kernel.localSizeBytes);
    }
    if (limit < needed)
        CUDA_TRY(cudaDeviceSetLimit(cudaLimitStackSize, needed));
    return true;
}

#if CHAMBER == HEXAGON /* these serve every shape */

bool reserve_device_launches(int32_t launches, TfError *error)
{
    size_t limit = 0;
    CUDA_TRY(cudaDeviceGetLimit(&limit, cudaLimitDevRuntimePendingLaunchCount));
    if (limit < (size_t)launches)
        CUDA_TRY(cudaDeviceSetLimit(cudaLimitDevRuntimePendingLaunchCount, (size_t)launches));
    return true;
}

static __global__ void trial_child_kernel(int32_t *ran)
{
    *ran = 1;
}

static __global__ void trial_kernel(int32_t *ran)
{
    trial_child_kernel<<<1, 1, 0, cudaStreamTailLaunch>>>(ran);
    *ran = cudaGetLastError() == cudaSuccess ? 0 : -1;
}

static bool run_trial(int32_t *ran, TfError *error)
{
    int32_t result = 0;
    trial_kernel<<<1, 1, 0, cudaStreamPerThread>>>(ran);
    CUDA_TRY(cudaGetLastError());
    CUDA_TRY(cudaMemcpyAsync(&result, ran, sizeof result, cudaMemcpyDeviceToHost, cudaStreamPerThread));
    CUDA_TRY(cudaStreamSynchronize(cudaStreamPerThread));
    return result == 1 || fail(error, "a kernel launched from the device did not run");
}

bool try_dynamic_parallelism(TfError *error)
{
    int32_t *ran = NULL;
    CUDA_TRY(cudaMalloc(&ran, sizeof *ran));
    bool works = run_trial(ran, error);
    cuda_ignore(cudaFree(ran));
    return works;
}

#endif
