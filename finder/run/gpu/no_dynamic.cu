/* Stands in for dynamic.cu under `make DYN=0`. */
#include "finder/run/gpu/gpu.cuh"

#if CHAMBER == HEXAGON
bool try_dynamic_parallelism(TfError *error)
{
    return fail(error, "this build leaves out dynamic parallelism");
}

bool reserve_device_launches(int32_t, TfError *error)
{
    return try_dynamic_parallelism(error);
}
#endif

template <>
bool reserve_device_stack<CHAMBER>(const Schedule *, TfError *error)
{
    return try_dynamic_parallelism(error);
}

template <>
bool launch_drivers<CHAMBER>(const Bunch *, int32_t, int32_t, const GlobalCtx *, cudaStream_t, TfError *error)
{
    return try_dynamic_parallelism(error);
}
