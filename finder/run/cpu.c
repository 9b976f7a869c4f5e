/* The CPU strategy: OpenMP threads over bunches, vector lanes over candidates. */
#include "finder/base/error.h"
#include "finder/run/carve.h"
#include "finder/run/cpu_steps.h"
#include "finder/run/schedule.h"
#include "finder/stages/hits/bunching.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    char *block;
    size_t bytes;
} Scratch;

/* Chunks share one scratch block for each thread asked for. So the next chunk's bunches fill the cores
 * that this one's last bunches leave idle, and no more than that many run at once. */
typedef struct {
    const Plan *plan;
    RunStep *run_items, *run_lanes, *run_rings;
    pthread_mutex_t lock;
    pthread_cond_t returned;
    int32_t idle_count;
    Scratch idle[];
} Context;

typedef struct {
    Context *context;
    Room room;
    Bunch bunch; /* all but the scratch arrays */
    char *block;
} Workplace;

TfVector tf_fastest_vector(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi"))
        return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") ? TF_VECTOR_AVX512
                                                                                       : TF_VECTOR_AVX2;
#endif
    return TF_VECTOR_NONE;
}

void bunch_on_host(const Chunk *chunk, Tally *tally, bool split)
{
    for (int32_t index = 0; index < chunk->header->range.end; index++)
        order_hit(chunk, index);
    HitRange range = chunk->header->range;
    for (int32_t index = range.core_begin; split && index < range.core_end;
         index = chunk->bunches[tally->bunch_count - 1].core_end)
        split_at_hit(chunk, tally, index);
}

static bool open_context(const Plan *plan, void **opened, TfError *error)
{
    Context *context = allocate_zeroed(1, sizeof *context + (size_t)plan->threads * sizeof(Scratch), error);
    *opened = context;
    if (!context)
        return false;
    *context = (Context){
        plan,         run_items, run_lanes_1, run_rings, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
        plan->threads};
#ifdef __x86_64__
    if (plan->vector != TF_VECTOR_NONE) {
        context->run_rings = run_rings_avx2;
        context->run_items = run_items_avx2;
        context->run_lanes = plan->vector == TF_VECTOR_AVX2 ? run_lanes_8 : run_lanes_16;
    }
#endif
    return true;
}

static void close_context(void *opened)
{
    Context *context = opened;
    for (int32_t i = 0; context && i < context->idle_count; i++)
        free(context->idle[i].block);
    free(context);
}

static char *allocate_block(size_t bytes, TfError *error)
{
    char *block = aligned_alloc(BLOCK_ALIGNMENT, bytes);
    if (!block)
        fail_for_memory(error, ": no room for %zu bytes", bytes);
    else
        ask_for_huge_pages(block, bytes);
    return block;
}

static bool open_workplace(void *context, const Room *room, void **opened, TfError *error)
{
    Workplace *place = allocate_zeroed(1, sizeof *place, error);
    *opened = place;
    if (!place)
        return false;
    place->context = context;
    place->room = *room;
    Bunch *bunch = &place->bunch;
    bunch->detector = place->context->plan->detector;
    bunch->physics = place->context->plan->physics;
    if (!(place->block = allocate_block(carve_whole_chunk(NULL, room, bunch), error)))
        return false;
    carve_whole_chunk(place->block, room, bunch);
    return true;
}

static void close_workplace(void *opened)
{
    Workplace *place = opened;
    if (place)
        free(place->block);
    free(place);
}

static Hit *input(void *opened)
{
    return (Hit *)((Workplace *)opened)->bunch.chunk.raw;
}

static float *energies(void *opened)
{
    return (float *)((Workplace *)opened)->bunch.chunk.edep_kev;
}

static Scratch borrow_scratch(Context *context)
{
    pthread_mutex_lock(&context->lock);
    while (!context->idle_count)
        pthread_cond_wait(&context->returned, &context->lock);
    Scratch scratch = context->idle[--context->idle_count];
    pthread_mutex_unlock(&context->lock);
    return scratch;
}

static void return_scratch(Context *context, Scratch scratch)
{
    pthread_mutex_lock(&context->lock);
    context->idle[context->idle_count++] = scratch;
    pthread_cond_signal(&context->returned);
    pthread_mutex_unlock(&context->lock);
}

static void run_step(const Context *context, const Bunch *bunch, Step step)
{
    if (bunch->detector.shape == RINGS && step.index < context->plan->schedule.bunch_steps)
        context->run_rings(bunch, step, context->plan->threads);
    else
        (has_lanes(step) ? context->run_lanes : context->run_items)(bunch, step, context->plan->threads);
}

static __attribute__((noinline)) void run_bunch(const Context *context, const Bunch *bunch, HitRange range)
{
    const Schedule *schedule = &context->plan->schedule;
    open_bunch(bunch, range);
    for (int32_t index = 0; index < schedule->bunch_steps; index++) {
        start_step(bunch, index);
        run_step(context, bunch, schedule->steps[index]);
    }
    for (int32_t index = 0; index < schedule->bunch_steps; index++)
        tally_step(bunch, schedule, index);
}

static bool run_in_scratch(const Workplace *place, HitRange range, TfError *error)
{
    Bunch bunch = place->bunch;
    size_t bytes = carve_scratch(NULL, &place->room, &bunch);
    Scratch scratch = borrow_scratch(place->context);
    if (scratch.bytes < bytes) {
        free(scratch.block);
        scratch.block = allocate_block(bytes, error);
        scratch.bytes = scratch.block ? bytes : 0;
    }
    if (scratch.block) {
        carve_scratch(scratch.block, &place->room, &bunch);
        run_bunch(place->context, &bunch, range);
    }
    return_scratch(place->context, scratch);
    return scratch.block;
}

static bool run(void *opened, const ChunkHeader *header, ChunkOutput *output, TfError *error)
{
    Workplace *place = opened;
    const Chunk *chunk = &place->bunch.chunk;
    *output = place->bunch.output;
    begin_chunk(chunk, output, header);
    bunch_on_host(chunk, output->tally, true);
    int32_t count = output->tally->bunch_count;
    bool done = true;
#pragma omp parallel for schedule(dynamic) num_threads(earlier(count, place->context->plan->threads))
    for (int32_t index = 0; index < count; index++) {
        TfError own;
        if (!run_in_scratch(place, chunk->bunches[index], &own)) {
#pragma omp critical
            {
                *error = own;
                done = false;
            }
        }
    }
    const Schedule *schedule = &place->context->plan->schedule;
    for (int32_t index = schedule->bunch_steps; done && index < schedule->step_count; index++) {
        start_chunk_step(&place->bunch, index);
        run_step(place->context, &place->bunch, schedule->steps[index]);
    }
    output->tally->ended_ns = clock_ns();
    return done;
}

const Strategy *cpu_strategy(void)
{
    static const Strategy strategy = {
        open_context, close_context, open_workplace, close_workplace, input, energies, run};
    return &strategy;
}
