/* BunchCtx: the card's arrays for one chunk and its bunches, and the GPU strategies over them. */
#include "finder/run/carve.h"
#include "finder/run/gpu/gpu.cuh"

#include <stdlib.h>
#include <string.h>

struct BunchCtx {
    GlobalCtx *global;
    Room room;

    /* The chunk's counters as they start and its header, carved as on the device; and then its tally. */
    char *pinned, *device;
    size_t opening_bytes;
    ChunkHeader *header;
    Tally *tally;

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
    size_t whole_bytes = carve_whole_chunk(NULL, room, &bunch),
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

    size_t counter_bytes = (size_t)((const char *)bunch.chunk.header - (char *)bunch.output.tally);
    context->opening_bytes = counter_bytes + BLOCK_ALIGNMENT;
    static_assert(sizeof(ChunkHeader) <= BLOCK_ALIGNMENT);
    CUDA_TRY(cudaMallocHost(&context->pinned, context->opening_bytes + sizeof(Tally)));
    memset(context->pinned, 0, context->opening_bytes);
    context->header = (ChunkHeader *)(context->pinned + counter_bytes);
    context->tally = (Tally *)(context->pinned + context->opening_bytes);
    return true;
}

template <typename Item>
static bool copy(const BunchCtx *context, const Item *to, const Item *from, int32_t count, TfError *error)
{
    if (count)
        CUDA_TRY(cudaMemcpyAsync((void *)to, from, sizeof *to * (size_t)count, cudaMemcpyDefault,
                                 context->streams[0]));
    return true;
}

static bool send_hits(const BunchCtx *context, const HostChunk *host, TfError *error)
{
    const Chunk *device = &context->bunches->chunk;
    Chunk chunk = host->chunk;
    int32_t count = context->header->range.end;
    if (!copy(context, device->edep_kev, chunk.edep_kev, host->room.particles * count, error))
        return false;
    if (!bunches_on_host(context))
        return copy(context, device->raw, chunk.raw, count, error);
    Tally *opening = (Tally *)context->pinned;
    chunk.header = context->header;
    opening->bunch_count = 0;
    bunch_on_host(&chunk, opening, !context->graph);
    return copy(context, device->ordered, chunk.ordered, count, error) &&
           copy(context, device->raw_index, chunk.raw_index, count, error) &&
           copy(context, device->bunches, chunk.bunches, opening->bunch_count, error);
}

static bool open_chunk(const BunchCtx *context, TfError *error)
{
    const Bunch *bunch = context->bunches;
    return copy(context, (char *)bunch->output.tally, context->pinned, (int32_t)context->opening_bytes,
                error) &&
           (bunches_on_host(context) ||
            launch_bunching(&bunch->chunk, bunch->output.tally, context->room.chunk_hits,
                            context->global->plan->strategy != TF_GRAPH, context->streams[0], error));
}

static bool finish_chunk(const BunchCtx *context, TfError *error)
{
    return launch_output(context->bunches, context->global, context->tally, context->streams[0], error);
}

static bool wait_for(const BunchCtx *context, cudaStream_t stream, TfError *error)
{
    CUDA_TRY(cudaEventRecord(context->finished, stream));
    CUDA_TRY(cudaEventSynchronize(context->finished));
    return true;
}

/* Once the tally has told the sizes. A kernel could copy without that wait, but its writes to the host would
 * hold up the other kernels. */
static bool fetch_tracks(const BunchCtx *context, const HostChunk *chunk, TfError *error)
{
    const Room *room = &chunk->room;
    const ChunkOutput *host = &chunk->output, *device = &context->bunches->output;
    *host->tally = *context->tally;
    int32_t found = host->tally->needed[LIST_TRACKS], hits = host->tally->needed[LIST_TRACK_HITS];
    if ((uint32_t)found > (uint32_t)room->capacity[LIST_TRACKS] ||
        (uint32_t)hits > (uint32_t)room->capacity[LIST_TRACK_HITS])
        return true;
    int32_t tracks = found - host->tally->unreported_tracks;
    hits -= host->tally->dropped_hits;
    return copy(context, host->tracks, device->tracks, tracks, error) &&
           copy(context, host->hit_ids, device->hit_ids, room->hit_lists * hits, error) &&
           copy(context, host->details, device->details, room->track_details * tracks, error) &&
           copy(context, host->starts, device->starts, room->track_details * tracks, error) &&
           copy(context, host->particles, device->particles, room->particles * tracks, error) &&
           copy(context, host->hit_details, device->hit_details, room->hit_details * hits, error) &&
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
    bool made =
        open_chunk(context, error) &&
        FOR_CHAMBER(context->global, launch_bunch)(context->bunches, -1, context->global, stream, error) &&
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

static bool set_up(void *argument, TfError *error)
{
    BunchCtx *context = (BunchCtx *)argument;
    CUDA_TRY(cudaEventCreateWithFlags(&context->finished, cudaEventBlockingSync | cudaEventDisableTiming));
    for (int32_t i = 0; i < context->stream_count; i++)
        CUDA_TRY(cudaStreamCreateWithFlags(&context->streams[i], cudaStreamNonBlocking));
    return allocate(context, error) &&
           (context->global->plan->strategy != TF_GRAPH || capture_graph(context, error));
}

bool open_bunch_ctx(GlobalCtx *global, const Room *room, BunchCtx **opened, TfError *error)
{
    BunchCtx *context = (BunchCtx *)allocate_zeroed(1, sizeof *context, error);
    *opened = context;
    if (!context)
        return false;
    context->global = global;
    context->room = *room;
    const Plan *plan = context->global->plan;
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

static bool tear_down(void *argument, TfError *)
{
    BunchCtx *context = (BunchCtx *)argument;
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

void close_bunch_ctx(BunchCtx *context)
{
    TfError ignored;
    if (!context)
        return;
    run_on_card(context->global->plan->card, tear_down, context, &ignored);
    free(context->bunches);
    free(context->streams);
    free(context);
}

/* Also waits until the chunk is ready for other streams. */
static bool count_bunches(const BunchCtx *context, int32_t *count, TfError *error)
{
    int32_t *landing = &context->tally->bunch_count;
    if (!copy(context, landing, &context->bunches->output.tally->bunch_count, 1, error) ||
        !wait_for(context, context->streams[0], error))
        return false;
    *count = *landing;
    return true;
}

static bool launch_on_stream(const BunchCtx *context, int32_t index, TfError *error)
{
    int32_t own = index % context->stream_count;
    return FOR_CHAMBER(context->global, launch_bunch)(&context->bunches[own], index, context->global,
                                                      context->streams[own], error);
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
        if (!FOR_CHAMBER(context->global, launch_drivers)(context->device_bunches, first,
                                                          min(context->scratch_count, count - first),
                                                          context->global, context->streams[0], error))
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

bool run_bunch_ctx(const BunchCtx *context, const HostChunk *chunk, const ChunkHeader *header, TfError *error)
{
    *context->header = *header;
    if (!use_card(context->global->plan->card, error) || !send_hits(context, chunk, error))
        return false;
    if (context->graph)
        CUDA_TRY(cudaGraphLaunch(context->graph, context->streams[0]));
    else if (!open_chunk(context, error) || !run_bunches(context, error) || !finish_chunk(context, error))
        return false;
    return wait_for(context, context->streams[0], error) &&
           cuda_check((cudaError_t)context->tally->launch_error, "a launch from the device", error) &&
           fetch_tracks(context, chunk, error);
}
