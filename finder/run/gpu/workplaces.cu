/* The GPU strategies' workplaces. Each chunk in flight has pinned host memory, but borrows the card's arrays
 * only while it runs there. So many chunks can be at the host's steps, at no cost in device memory. */
#include "finder/run/carve.h"
#include "finder/run/gpu/gpu.cuh"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* A card works on eight streams at a time; the others are on their way in or out. Large chunks do with fewer
 * of those, which keeps the default search under 4 GiB. */
enum { MOST_CHUNKS_ON_CARD = 12, MOST_LARGE_CHUNKS_ON_CARD = 10, LARGE_CHUNK_HITS = 1 << 20 };

/* The card's arrays for one chunk, once they have been needed. */
struct Berth {
    BunchCtx *context;
    Room room;
};

struct Pool {
    GlobalCtx *global;
    pthread_mutex_t lock;
    pthread_cond_t returned;
    uint64_t asked, served; /* chunks take their turns, since the oldest holds up all results */
    int32_t workplace_count, idle_count;
    Berth idle[MOST_CHUNKS_ON_CARD];
    Room room; /* enough for every workplace */
};

struct Workplace {
    Pool *pool;
    HostChunk host;
    char *pinned;
    Tally tally;
};

static bool open_pool(const Plan *plan, void **opened, TfError *error)
{
    Pool *pool = (Pool *)allocate_zeroed(1, sizeof *pool, error);
    *opened = pool;
    if (!pool)
        return false;
    *pool = {NULL,
             PTHREAD_MUTEX_INITIALIZER,
             PTHREAD_COND_INITIALIZER,
             0,
             0,
             0,
             plan->sizes.chunk_hits > LARGE_CHUNK_HITS ? MOST_LARGE_CHUNKS_ON_CARD : MOST_CHUNKS_ON_CARD};
    return open_global_ctx(plan, &pool->global, error);
}

static void close_pool(void *pool)
{
    if (pool)
        close_global_ctx(((Pool *)pool)->global);
    free(pool);
}

static bool pin(void *argument, TfError *error)
{
    Workplace *place = (Workplace *)argument;
    HostChunk *host = &place->host;
    bool bunches_on_host = place->pool->global->plan->bunching == TF_BUNCHING_HOST;
    size_t input_bytes = carve_input(NULL, &host->room, bunches_on_host, &host->chunk);
    CUDA_TRY(cudaMallocHost(&place->pinned, input_bytes + carve_output(NULL, &host->room, &host->output)));
    carve_input(place->pinned, &host->room, bunches_on_host, &host->chunk);
    carve_output(place->pinned + input_bytes, &host->room, &host->output);
    host->output.tally = &place->tally;
    return true;
}

/* Rooms differ a little from chunk to chunk, and opening a berth is slow, so it gets more than is asked. */
static int32_t grown(int32_t own, int32_t wanted)
{
    return wanted <= own ? own : min(wanted + wanted / 32, (int32_t)MAX_CAPACITY);
}

static Room room_for_both(const Room *own, Room wanted)
{
    wanted.chunk_hits = grown(own->chunk_hits, wanted.chunk_hits);
    wanted.bunches = grown(own->bunches, wanted.bunches);
    for (int32_t list = 0; list < LIST_COUNT; list++)
        wanted.capacity[list] = grown(own->capacity[list], wanted.capacity[list]);
    return wanted;
}

static bool open_workplace(void *context, const Room *room, void **opened, TfError *error)
{
    Workplace *place = (Workplace *)allocate_zeroed(1, sizeof *place, error);
    *opened = place;
    if (!place)
        return false;
    Pool *pool = place->pool = (Pool *)context;
    place->host.room = *room;
    pthread_mutex_lock(&pool->lock);
    pool->workplace_count++;
    pool->room = room_for_both(&pool->room, *room);
    pthread_mutex_unlock(&pool->lock);
    return run_on_card(pool->global->plan->card, pin, place, error);
}

static bool unpin(void *pinned, TfError *)
{
    cuda_ignore(cudaFreeHost(pinned));
    return true;
}

static void clear_berth(Berth *berth)
{
    close_bunch_ctx(berth->context);
    *berth = {};
}

/* The last one frees the card's arrays too, as a shortage of memory needs. */
static void close_workplace(void *opened)
{
    Workplace *place = (Workplace *)opened;
    TfError ignored;
    if (!place)
        return;
    Pool *pool = place->pool;
    run_on_card(pool->global->plan->card, unpin, place->pinned, &ignored);
    free(place);
    pthread_mutex_lock(&pool->lock);
    if (!--pool->workplace_count) {
        for (Berth &berth : pool->idle)
            clear_berth(&berth);
        pool->room = {};
    }
    pthread_mutex_unlock(&pool->lock);
}

static Hit *input(void *place)
{
    return (Hit *)((Workplace *)place)->host.chunk.raw;
}

static float *energies(void *place)
{
    return (float *)((Workplace *)place)->host.chunk.edep_kev;
}

/* The one that came back last, so that no more are opened than are needed at once. */
static Berth borrow_berth(Pool *pool, Room *wanted)
{
    pthread_mutex_lock(&pool->lock);
    for (uint64_t turn = pool->asked++; turn != pool->served || !pool->idle_count;)
        pthread_cond_wait(&pool->returned, &pool->lock);
    Berth berth = pool->idle[--pool->idle_count];
    *wanted = pool->room;
    pool->served++;
    if (pool->idle_count)
        pthread_cond_broadcast(&pool->returned);
    pthread_mutex_unlock(&pool->lock);
    return berth;
}

static void return_berth(Pool *pool, Berth berth)
{
    pthread_mutex_lock(&pool->lock);
    pool->idle[pool->idle_count++] = berth;
    pthread_cond_broadcast(&pool->returned);
    pthread_mutex_unlock(&pool->lock);
}

static bool suit_berth(GlobalCtx *global, const Room *room, Berth *berth, TfError *error)
{
    if (memcmp(room, &berth->room, sizeof *room) == 0)
        return true;
    clear_berth(berth);
    berth->room = *room;
    if (open_bunch_ctx(global, room, &berth->context, error))
        return true;
    clear_berth(berth);
    return false;
}

static bool run(void *opened, const ChunkHeader *header, ChunkOutput *output, TfError *error)
{
    Workplace *place = (Workplace *)opened;
    Room room;
    Berth berth = borrow_berth(place->pool, &room);
    bool ran = suit_berth(place->pool->global, &room, &berth, error) &&
               run_bunch_ctx(berth.context, &place->host, header, error);
    return_berth(place->pool, berth);
    /* Scratch that another chunk has grown spares this one a second run. */
    for (int32_t list = 0, *needed = place->tally.needed; list < BUNCH_LIST_COUNT; list++)
        if (needed[list] <= room.capacity[list])
            needed[list] = min(needed[list], place->host.room.capacity[list]);
    *output = place->host.output;
    return ran;
}

const Strategy *gpu_strategy(void)
{
    static const Strategy strategy = {open_pool, close_pool, open_workplace, close_workplace, input,
                                      energies,  run};
    return &strategy;
}
