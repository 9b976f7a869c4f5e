/* GlobalCtx: the device, and the conditions on it. */
#include "finder/detector/tables.h"
#include "finder/run/gpu/gpu.cuh"

#include <stdlib.h>

template <typename Item>
static bool upload(const Item **device, const Item *host, int32_t count, TfError *error)
{
    size_t bytes = sizeof *host * (size_t)count;
    if (!bytes) /* a table of another shape */
        return true;
    CUDA_TRY(cudaMalloc((void **)device, bytes));
    CUDA_TRY(cudaMemcpyAsync((void *)*device, host, bytes, cudaMemcpyHostToDevice, cudaStreamPerThread));
    return true;
}

static bool set_up(void *context, TfError *error)
{
    GlobalCtx *global = (GlobalCtx *)context;
    const Plan *plan = global->plan;
    const Detector *detector = &plan->detector;
    Detector *device = &global->detector;
    if (!FOR_CHAMBER(global, choose_widths)(global, error))
        return false;
    int32_t bunches_at_once = plan->sizes.chunks_in_flight * plan->sizes.streams;
    if (plan->strategy == TF_DYN &&
        !(reserve_device_launches(bunches_at_once * 2 * (plan->schedule.step_count + 2), error) &&
          FOR_CHAMBER(global, reserve_device_stack)(&plan->schedule, error)))
        return false;
#define UPLOAD_TABLE(item, member, length)                                                                   \
    if (!upload(&device->member, detector->member, length, error))                                           \
        return false;
    DETECTOR_TABLES(UPLOAD_TABLE)
    if (!upload((const Schedule **)&global->schedule, &plan->schedule, 1, error))
        return false;
    CUDA_TRY(cudaStreamSynchronize(cudaStreamPerThread));
    return true;
}

bool open_global_ctx(const Plan *plan, GlobalCtx **opened, TfError *error)
{
    GlobalCtx *global = (GlobalCtx *)allocate_zeroed(1, sizeof *global, error);
    *opened = global;
    if (!global)
        return false;
    *global = {plan, plan->detector, NULL, {}};
#define FORGET_TABLE(item, member, length) global->detector.member = NULL;
    DETECTOR_TABLES(FORGET_TABLE)
    return run_on_card(plan->card, set_up, global, error);
}

static bool tear_down(void *context, TfError *)
{
    GlobalCtx *global = (GlobalCtx *)context;
#define FREE_TABLE(item, member, length) cuda_ignore(cudaFree((void *)global->detector.member));
    DETECTOR_TABLES(FREE_TABLE)
    cuda_ignore(cudaFree(global->schedule));
    return true;
}

void close_global_ctx(GlobalCtx *global)
{
    TfError ignored;
    if (global)
        run_on_card(global->plan->card, tear_down, global, &ignored);
    free(global);
}
