/* BunchCtx: the arrays for one chunk in flight and its bunches, and the GPU strategies over them. */
#include "finder/run/carve.h"
#include "finder/run/gpu/gpu.cuh"

#include <stdlib.h>
#include <string.h>

struct BunchCtx {
    GlobalCtx *global;
    Room room;
    Widths widths;

    /* The host's chunk and the device's are carved alike, so one copy moves any run of their arrays. */
    char *pinned, *device;
    Chunk host_chunk;
    ChunkOutput host_counters; /* the zeros that the device starts from */
    ChunkOutput host_output;
    size_t upload_offset, upload_bytes;

    int32_t scratch_count;
    Bunch *bunches, *device_bunches; /* [scratch_count] */
    cudaStream_t *streams;           /* [stream_count]; the first also serves the chunk */
    int32_t stream_count;
    cudaEvent_t finished; /* waits asleep, leaving the cores to reading and writing */
    cudaGraphExec_t graph;
};

static bool bunches_on_host(const BunchCtx *context)
{
    return context->global->plan->bunching == TF_BUNCHING_HOST;
}

static bool allocate(BunchCtx *context, TfError *error)
{
    const Room *room = &context->room;
    Bunch bunch = {context->global->detector, context->global->plan->physics};
    size_t chunk_bytes = carve_chunk(NULL, room, &bunch.chunk, &bunch.output),
           whole_bytes = carve_whole_chunk(NULL, room, &bunch);
    size_t output_bytes = carve_output(NULL, room, &bunch.output),
           scratch_bytes = carve_scratch(NULL, room, &bunch);
    size_t count = (size_t)context->scratch_count;
    CUDA_TRY(cudaMalloc(&context->device, whole_bytes + count * (scratch_bytes + sizeof bunch)));
    carve_whole_chunk(context->device, room, &bunch);
    char *scratch = context->device + whole_bytes;
    for (size_t i = 0; i < count; i++, scratch += scratch_bytes) {
        context->bunches[i] = bunch;
        carve_scratch(scratch, room, &context->bunches[i]);
    }
    context->device_bunches = (Bunch *)scratch;
    CUDA_TRY(cudaMemcpyAsync(scratch, context->bunches, count * sizeof bunch, cudaMemcpyDefault,
                             context->streams[0]));
    CUDA_TRY(cudaStreamSynchronize(context->streams[0]));

    /* Pinning is slow, so the host leaves out the arrays that only the device fills. */
    bool on_host = bunches_on_host(context);
    context->upload_offset = on_host ? 0 : (size_t)((char *)bunch.output.tally - context->device);
    context->upload_bytes =
        (on_host ? (size_t)((const char *)bunch.chunk.raw - context->device) : chunk_bytes) -
        context->upload_offset;
    size_t input_bytes = chunk_bytes - context->upload_offset;
    CUDA_TRY(cudaMallocHost(&context->pinned, input_bytes + output_bytes + sizeof(Tally)));
    carve_chunk(context->pinned - context->upload_offset, room, &context->host_chunk,
                &context->host_counters);
    carve_output(context->pinned + input_bytes, room, &context->host_output);
    context->host_output.tally = (Tally *)(context->pinned + input_bytes + output_bytes);
    return true;
}

static bool send_chunk(const BunchCtx *context, TfError *error)
{
    const Bunch *bunch = context->bunches;
    CUDA_TRY(cudaMemcpyAsync(context->device + context->upload_offset, context->pinned, context->upload_bytes,
                             cudaMemcpyHostToDevice, context->streams[0]));
    return bunches_on_host(context) ||
           launch_bunching(&bunch->chunk, bunch->output.tally, context->room.chunk_hits,
                           context->global->plan->strategy != TF_GRAPH, context->streams[0], error);
}

template <typename Item>
static bool fetch(const BunchCtx *context, Item *host, const Item *device, int32_t count, TfError *error)
{
    if (count)
        CUDA_TRY(cudaMemcpyAsync(host, device, sizeof *host * (size_t)count, cudaMemcpyDeviceToHost,
                                 context->streams[0]));
    return true;
}

static bool finish_chunk(const BunchCtx *context, TfError *error)
{
    return launch_output(context->bunches, context->global, context->widths, context->host_output.tally,
                         context->streams[0], error);
}

static bool wait_for(const BunchCtx *context, cudaStream_t stream, TfError *error)
{
    CUDA_TRY(cudaEventRecord(context->finished, stream));
    CUDA_TRY(cudaEventSynchronize(context->finished));
    return true;
}

/* Once the tally has told the sizes. A kernel could copy without that wait, but its writes to the host would
 * hold up the other kernels. */
static bool fetch_tracks(const BunchCtx *context, TfError *error)
{
    const Room *room = &context->room;
    const ChunkOutput *host = &context->host_output, *device = &context->bunches->output;
    int32_t found = host->tally->needed[LIST_TRACKS], hits = host->tally->needed[LIST_TRACK_HITS];
    if ((uint32_t)found > (uint32_t)room->capacity[LIST_TRACKS] ||
        (uint32_t)hits > (uint32_t)room->capacity[LIST_TRACK_HITS])
        return true;
    int32_t tracks = found - host->tally->unreported_tracks;
    return fetch(context, host->tracks, device->tracks, tracks, error) &&
           fetch(context, host->hit_ids, device->hit_ids, room->hit_lists * hits, error) &&
           fetch(context, host->details, device->details, room->track_details * tracks, error) &&
           fetch(context, host->starts, device->starts, room->track_details * tracks, error) &&
           fetch(context, host->particles, device->particles, room->particles * tracks, error) &&
           fetch(context, host->hit_details, device->hit_details, room->hit_details * hits, error) &&
           wait_for(context, context->streams[0], error);
}

/* A kernel gets the higher a priority the later it comes. Otherwise the chunks in flight keep step, and all
 * want the same part of the card, or of the host, at once. */
static bool prefer_later_kernels(cudaGraph_t graph, TfError *error)
{
    cudaGraphNode_t nodes[2 * MAX_STEPS];
    size_t count = sizeof nodes / sizeof *nodes;
    int lowest = 0, highest = 0;
    CUDA_TRY(cudaGraphGetNodes(graph, nodes, &count));
    CUDA_TRY(cudaDeviceGetStreamPriorityRange(&lowest, &highest));
    for (size_t i = 0; i < count; i++) {
        cudaGraphNodeType type = cudaGraphNodeTypeEmpty;
        cudaKernelNodeAttrValue value = {};
        value.priority = lowest - (lowest - highest + 1) * (int)i / (int)count;
        CUDA_TRY(cudaGraphNodeGetType(nodes[i], &type));
        if (type == cudaGraphNodeTypeKernel)
            CUDA_TRY(cudaGraphKernelNodeSetAttribute(nodes[i], cudaKernelNodeAttributePriority, &value));
    }
    return true;
}

static bool capture_graph(BunchCtx *context, TfError *error)
{
    const char *dot_path = context->global->plan->graph_dot_path;
    cudaStream_t stream = context->streams[0];
    cudaGraph_t graph = NULL;
    CUDA_TRY(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    bool made = send_chunk(context, error) &&
                FOR_CHAMBER(context->global, launch_bunch)(context->bunches, -1, context->global,
                                                           context->widths, stream, error) &&
                finish_chunk(context, error);
    cudaError_t ended = cudaStreamEndCapture(stream, &graph);
    made = made && cuda_check(ended, "cudaStreamEndCapture", error) && prefer_later_kernels(graph, error) &&
           cuda_check(cudaGraphInstantiate(&context->graph, graph, cudaGraphInstantiateFlagUseNodePriority),
                      "cudaGraphInstantiate", error);
    if (made && dot_path && cudaGraphDebugDotPrint(graph, dot_path, 0) != cudaSuccess)
        made = fail(error, "cannot write the graph to %s", dot_path);
    if (graph)
        cuda_ignore(cudaGraphDestroy(graph));
    return made;
}

static bool set_up(void *workplace, TfError *error)
{
    BunchCtx *context = (BunchCtx *)workplace;
    CUDA_TRY(cudaEventCreateWithFlags(&context->finished, cudaEventBlockingSync | cudaEventDisableTiming));
    for (int32_t i = 0; i < context->stream_count; i++)
        CUDA_TRY(cudaStreamCreateWithFlags(&context->streams[i], cudaStreamNonBlocking));
    return allocate(context, error) &&
           (context->global->plan->strategy != TF_GRAPH || capture_graph(context, error));
}

bool open_bunch_ctx(void *global, const Room *room, void **workplace, TfError *error)
{
    BunchCtx *context = (BunchCtx *)allocate_zeroed(1, sizeof *context, error);
    *workplace = context;
    if (!context)
        return false;
    context->global = (GlobalCtx *)global;
    context->room = *room;
    const Plan *plan = context->global->plan;
    context->widths = {plan->sizes.block_threads, 16 * context->global->multiprocessors};
    /* Long bunches are few, and scratch for more of them than a chunk holds would only cost memory. */
    int32_t filling = min(room->bunches, 2 * room->chunk_hits / room->capacity[LIST_HITS] + 1);
    context->scratch_count = plan->strategy == TF_GRAPH ? 1 : min(plan->sizes.streams, filling);
    context->stream_count =
        plan->strategy == TF_HSTREAM || plan->strategy == TF_HTHREAD ? context->scratch_count : 1;
    context->bunches = (Bunch *)allocate_zeroed((size_t)context->scratch_count, sizeof(Bunch), error);
    context->streams =
        (cudaStream_t *)allocate_zeroed((size_t)context->stream_count, sizeof(cudaStream_t), error);
    return context->bunches && context->streams && run_on_card(plan->card, set_up, context, error);
}

static bool tear_down(void *workplace, TfError *)
{
    BunchCtx *context = (BunchCtx *)workplace;
    cuda_ignore(cudaFree(context->device)); /* waits for whatever still runs */
    cuda_ignore(cudaFreeHost(context->pinned));
    if (context->graph)
        cuda_ignore(cudaGraphExecDestroy(context->graph));
    if (context->finished)
        cuda_ignore(cudaEventDestroy(context->finished));
    for (int32_t i = 0; context->streams && i < context->stream_count && context->streams[i]; i++)
        cuda_ignore(cudaStreamDestroy(context->streams[i]));
    return true;
}

void close_bunch_ctx(void *workplace)
{
    BunchCtx *context = (BunchCtx *)workplace;
    TfError ignored;
    if (!context)
        return;
    run_on_card(context->global->plan->card, tear_down, context, &ignored);
    free(context->bunches);
    free(context->streams);
    free(context);
}

Hit *bunch_ctx_input(void *workplace)
{
    return (Hit *)((BunchCtx *)workplace)->host_chunk.raw;
}

float *bunch_ctx_energies(void *workplace)
{
    return (float *)((BunchCtx *)workplace)->host_chunk.edep_kev;
}

/* Also waits until the chunk is ready for other streams. */
static bool count_bunches(const BunchCtx *context, int32_t *count, TfError *error)
{
    int32_t *landing = &context->host_output.tally->bunch_count;
    if (!fetch(context, landing, &context->bunches->output.tally->bunch_count, 1, error) ||
        !wait_for(context, context->streams[0], error))
        return false;
    *count = *landing;
    return true;
}

static bool launch_on_stream(const BunchCtx *context, int32_t index, TfError *error)
{
    int32_t own = index % context->stream_count;
    return FOR_CHAMBER(context->global, launch_bunch)(&context->bunches[own], index, context->global,
                                                      context->widths, context->streams[own], error);
}

static bool run_streams(const BunchCtx *context, int32_t count, TfError *error)
{
    for (int32_t index = 0; index < count; index++)
        if (!launch_on_stream(context, index, error))
            return false;
    return true;
}

static bool run_threads(const BunchCtx *context, int32_t count, TfError *error)
{
    bool launched = true;
#pragma omp parallel for num_threads(context->stream_count) schedule(static, 1)
    for (int32_t own = 0; own < context->stream_count; own++) {
        TfError reason;
        bool ok = use_card(context->global->plan->card, &reason);
        for (int32_t index = own; ok && index < count; index += context->stream_count)
            ok = launch_on_stream(context, index, &reason);
        if (!ok) {
#pragma omp critical
            {
                *error = reason;
                launched = false;
            }
        }
    }
    return launched;
}

static bool run_dynamic(const BunchCtx *context, int32_t count, TfError *error)
{
    for (int32_t first = 0; first < count; first += context->scratch_count)
        if (!FOR_CHAMBER(context->global, launch_drivers)(
                context->device_bunches, first, min(context->scratch_count, count - first), context->global,
                context->widths, context->streams[0], error))
            return false;
    return true;
}

static bool run_bunches(const BunchCtx *context, TfError *error)
{
    TfStrategy strategy = context->global->plan->strategy;
    if (strategy == TF_TBLOCK)
        return FOR_CHAMBER(context->global, launch_blocks)(context->device_bunches, context->scratch_count,
                                                           context->global, context->streams[0], error);
    int32_t count = 0;
    if (!count_bunches(context, &count, error) ||
        !(strategy == TF_DYN       ? run_dynamic
          : strategy == TF_HSTREAM ? run_streams
                                   : run_threads)(context, count, error))
        return false;
    for (int32_t own = 1; own < min(count, context->stream_count); own++) {
        CUDA_TRY(cudaEventRecord(context->finished, context->streams[own]));
        CUDA_TRY(cudaStreamWaitEvent(context->streams[0], context->finished));
    }
    return true;
}

bool run_bunch_ctx(void *workplace, const ChunkHeader *header, ChunkOutput *output, TfError *error)
{
    const BunchCtx *context = (const BunchCtx *)workplace;
    if (!use_card(context->global->plan->card, error))
        return false;
    begin_chunk(&context->host_chunk, &context->host_counters, header);
    if (bunches_on_host(context))
        bunch_on_host(&context->host_chunk, context->host_counters.tally, !context->graph);
    if (context->graph)
        CUDA_TRY(cudaGraphLaunch(context->graph, context->streams[0]));
    else if (!send_chunk(context, error) || !run_bunches(context, error) || !finish_chunk(context, error))
        return false;
    *output = context->host_output;
    return wait_for(context, context->streams[0], error) &&
           cuda_check((cudaError_t)output->tally->launch_error, "a launch from the device", error) &&
           fetch_tracks(context, error);
}
