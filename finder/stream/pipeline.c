#include "finder/stream/pipeline.h"

#include "finder/base/clock.h"
#include "finder/base/error.h"
#include "finder/run/schedule.h"
#include "finder/stages/simt/portable.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* Below the first, margins would be most of a chunk. Below the second, halving saves next to nothing. */
enum { LEAST_WORTHY_CHUNK_HITS = 1 << 15, LEAST_PIECE_HITS = 1 << 9 };

/* More would reach the card in any order, and all the others would then wait for the oldest. */
enum { MOST_PACKING = 4 };

typedef enum { SLOT_FREE, SLOT_ASSIGNED, SLOT_PACKED, SLOT_DONE } SlotState;

typedef struct {
    Pipeline *pipeline;
    pthread_t thread;
    bool has_thread;       /* from its first use on */
    pthread_cond_t called; /* its own, so that a change wakes no idle slot */
    SlotState state;
    Cut cut;
    uint64_t serial, assigned_ns;
    Job job;
} Slot;

struct Pipeline {
    const Engine *engine;
    Receiver receiver;
    pthread_t courier;
    Backlog backlog; /* the courier's, unless it is idle */

    /* The lock guards what follows, and each slot's state. */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    uint64_t submitted, numbered, delivered;
    bool closing, failed;
    bool short_of_memory;          /* until the chunks in flight are through */
    int32_t most_hits, most_slots; /* what memory has allowed, or 0 */
    TfError error;                 /* the first */
    TfTally tally;
    Numbering numbering;
    Slot *queue[TF_MAX_CHUNKS_IN_FLIGHT]; /* a ring, in the order of submission */
    Slot slots[TF_MAX_CHUNKS_IN_FLIGHT];
};

/* Under the lock. */
static Slot *oldest_if_done(const Pipeline *pipeline)
{
    Slot *slot = pipeline->queue[pipeline->delivered % TF_MAX_CHUNKS_IN_FLIGHT];
    return pipeline->delivered < pipeline->submitted && slot->state == SLOT_DONE ? slot : NULL;
}

/* Returns false if the pipeline closes first. */
static bool await_work(Pipeline *pipeline, Slot *slot, bool *failed)
{
    pthread_mutex_lock(&pipeline->lock);
    while (slot->state != SLOT_ASSIGNED && !pipeline->closing)
        pthread_cond_wait(&slot->called, &pipeline->lock);
    bool open = !pipeline->closing;
    *failed = pipeline->failed;
    pthread_mutex_unlock(&pipeline->lock);
    return open;
}

/* A slot goes round even after a failure, so that nobody waits for it in vain. */
static void advance(Slot *slot, SlotState state, const TfError *error_or_null)
{
    Pipeline *pipeline = slot->pipeline;
    pthread_mutex_lock(&pipeline->lock);
    if (error_or_null && !pipeline->failed) {
        pipeline->failed = true;
        pipeline->error = *error_or_null;
    }
    slot->state = state;
    pipeline->delivered += state == SLOT_FREE;
    pipeline->numbered += pipeline->numbered < pipeline->delivered;
    pipeline->short_of_memory &= pipeline->delivered < pipeline->submitted;
    pthread_cond_broadcast(&pipeline->changed);
    pthread_mutex_unlock(&pipeline->lock);
}

/* Numbers the job's tracks and events on from those of all before it, whose turn is over. Unlocks. */
static void number_job(Pipeline *pipeline, Job *job, bool ends_turn)
{
    Numbering before = pipeline->numbering;
    pipeline->numbering.tracks += job->events.own.tracks;
    pipeline->numbering.events += job->events.own.events;
    pipeline->numbered += ends_turn;
    pthread_cond_broadcast(&pipeline->changed);
    pthread_mutex_unlock(&pipeline->lock);
    event_builder_number(&job->events, before, &job->tracks);
}

/* On the chunk's own thread, since the courier alone could not touch every track in time. A chunk that is to
 * run in pieces leaves itself, and those that wait behind it, to the courier. */
static void number_in_turn(Slot *slot)
{
    Pipeline *pipeline = slot->pipeline;
    pthread_mutex_lock(&pipeline->lock);
    while (pipeline->numbered < slot->serial && !pipeline->closing &&
           pipeline->queue[pipeline->numbered % TF_MAX_CHUNKS_IN_FLIGHT]->state != SLOT_DONE)
        pthread_cond_wait(&pipeline->changed, &pipeline->lock);
    if (pipeline->numbered == slot->serial && !slot->job.homeless)
        number_job(pipeline, &slot->job, true);
    else
        pthread_mutex_unlock(&pipeline->lock);
}

static void *work(void *argument)
{
    Slot *slot = argument;
    const Engine *engine = slot->pipeline->engine;
    TfError error = {""};
    for (bool failed = false; await_work(slot->pipeline, slot, &failed);) {
        failed = failed || !job_pack(&slot->job, engine, &slot->cut, &error);
        advance(slot, SLOT_PACKED, failed ? &error : NULL);
        failed = failed || !job_run(&slot->job, engine, &error) ||
                 (!slot->job.homeless && !(job_note_kept_events(&slot->job, &slot->job, engine, &error) &&
                                           job_pick_kept_hits(&slot->job, engine, &error)));
        if (!failed)
            number_in_turn(slot);
        advance(slot, SLOT_DONE, failed ? &error : NULL);
    }
    return NULL;
}

/* TfTally cannot get more entries, so stages of one name share one, and the last takes all that are left. */
static void tally_stage(TfTally *tally, const char *name, uint64_t items, double seconds)
{
    TfStageTally *stage = tally->stages, *end = stage + tally->stage_count;
    while (stage < end && strcmp(stage->name, name) != 0)
        stage++;
    if (stage == tally->stages + TF_MAX_STAGES)
        stage--, name = "other stages";
    tally->stage_count += stage == end;
    *stage = (TfStageTally){name, stage->items + items, stage->seconds + seconds};
}

static void tally_chunk(TfTally *tally, const Slot *slot)
{
    const Job *job = &slot->job;
    double latency_s = 1e-9 * (double)(clock_ns() - slot->assigned_ns);
    tally->latency_sum_s += latency_s;
    tally->latency_max_s = fmax(tally->latency_max_s, latency_s);
    tally->hits += (uint64_t)(slot->cut.range.core_end - slot->cut.range.core_begin);
    for (size_t i = 0; i < job->crowds.count; i++)
        tally->skipped_hits += (uint64_t)job->crowds.skips[i].hits;
    tally->chunks++;
}

static void tally_job(TfTally *tally, const Engine *engine, const Job *job)
{
    tally->tracks += job->tracks.count;
    tally->hits_on_tracks += job->tracks.hit_id_count;
    tally->bunches += engine->plan.strategy == TF_GRAPH ? 1 : (uint64_t)job->tally.bunch_count;
    for (int32_t list = 0; list < LIST_COUNT; list++)
        tally->reruns[list] += job->reruns[list];
    tally_stage(tally, "packing (host)", (uint64_t)job->header.range.end, job->pack_s);
    const Schedule *schedule = &engine->plan.schedule;
    const uint64_t *step_ns = job->tally.step_ns;
    for (int32_t index = 0; index < schedule->bunch_steps; index++)
        tally_stage(tally, step_name(schedule->steps[index]), job->tally.step_items[index],
                    1e-9 * (double)step_ns[index]);
    for (int32_t index = schedule->bunch_steps; index < schedule->step_count; index++) {
        uint64_t ended_ns = index + 1 < schedule->step_count ? step_ns[index + 1] : job->tally.ended_ns;
        tally_stage(tally, step_name(schedule->steps[index]), job->tracks.count,
                    1e-9 * (double)(ended_ns - step_ns[index]));
    }
    tally_stage(tally, "events (host)", job->tracks.count, 1e-9 * (double)job->shares->events_ns);
    if (engine->settings.trigger)
        tally_stage(tally, "trigger (host)", job->tracks.event_count, 1e-9 * (double)job->shares->trigger_ns);
}

/* The oldest chunk once it is done, or NULL if the pipeline closes first. */
static Slot *await_oldest(Pipeline *pipeline, bool *failed)
{
    Slot *slot = NULL;
    pthread_mutex_lock(&pipeline->lock);
    while (!pipeline->closing && !(slot = oldest_if_done(pipeline)))
        pthread_cond_wait(&pipeline->changed, &pipeline->lock);
    *failed = pipeline->failed;
    pthread_mutex_unlock(&pipeline->lock);
    return slot;
}

static bool send_backlog(Pipeline *pipeline, TfError *error)
{
    const TfTracks *waiting = &pipeline->backlog.batch;
    if (is_empty_batch(waiting))
        return true;
    bool taken = pipeline->receiver.sink(pipeline->receiver.context, waiting, error);
    backlog_drop(&pipeline->backlog, end_of_batch(waiting));
    return taken;
}

static bool hold_back(Pipeline *pipeline, const TfTracks *batch, Border from, Border to, TfError *error)
{
    TfTracks part = batch_between(batch, from, to);
    return is_empty_batch(&part) || backlog_add(&pipeline->backlog, &part, error);
}

/* Only the events that reach over the chunk's ends are copied. */
static bool send_whole_events(Pipeline *pipeline, const Job *job, TfError *error)
{
    const TfTracks *batch = &job->tracks;
    if (!job->events.has_borders)
        return hold_back(pipeline, batch, (Border){0}, end_of_batch(batch), error) &&
               (pipeline->backlog.batch.count < TF_MAX_WAITING_TRACKS || send_backlog(pipeline, error));
    TfTracks middle = batch_between(batch, job->events.first_border, job->events.last_border);
    return hold_back(pipeline, batch, (Border){0}, job->events.first_border, error) &&
           send_backlog(pipeline, error) &&
           pipeline->receiver.sink(pipeline->receiver.context, &middle, error) &&
           hold_back(pipeline, batch, job->events.last_border, end_of_batch(batch), error);
}

static bool hand_over_tracks(Pipeline *pipeline, Job *job, TfError *error)
{
    tally_job(&pipeline->tally, pipeline->engine, job);
    trace_begin("sink");
    uint64_t start_ns = clock_ns();
    pthread_mutex_lock(&pipeline->lock);
    if (pipeline->numbered == pipeline->delivered)
        number_job(pipeline, job, false);
    else
        pthread_mutex_unlock(&pipeline->lock);
    if (pipeline->receiver.on_progress)
        pipeline->receiver.on_progress(pipeline->receiver.context, job->settled_ns);
    bool taken = send_whole_events(pipeline, job, error);
    tally_stage(&pipeline->tally, "output (host)", job->tracks.count, 1e-9 * (double)(clock_ns() - start_ns));
    trace_end();
    return taken;
}

/* Unlocks, and reports whether all is well so far. */
static bool unlock(Pipeline *pipeline, TfError *error)
{
    bool failed = pipeline->failed;
    if (failed)
        *error = pipeline->error;
    pthread_mutex_unlock(&pipeline->lock);
    return !failed;
}

/* Under the lock. */
static int32_t slot_count(const Pipeline *pipeline)
{
    return pipeline->most_slots ? pipeline->most_slots : pipeline->engine->plan.sizes.chunks_in_flight;
}

int32_t pipeline_chunk_hits(Pipeline *pipeline)
{
    pthread_mutex_lock(&pipeline->lock);
    int32_t most_hits = pipeline->most_hits;
    pthread_mutex_unlock(&pipeline->lock);
    return most_hits ? most_hits : pipeline->engine->plan.sizes.chunk_hits;
}

/* Stops the flow of chunks, and takes the memory of all, whose results are lost with it. */
static bool reclaim_memory(Pipeline *pipeline, int32_t core_hits, TfError *error)
{
    pthread_mutex_lock(&pipeline->lock);
    bool ok = true;
    if (!pipeline->short_of_memory) {
        pipeline->short_of_memory = true;
        if (core_hits >= 2 * LEAST_WORTHY_CHUNK_HITS)
            pipeline->most_hits = (core_hits + 1) / 2;
        else
            pipeline->most_slots = (slot_count(pipeline) + 1) / 2;
        for (Slot *slot = pipeline->slots; ok && slot < pipeline->slots + TF_MAX_CHUNKS_IN_FLIGHT; slot++) {
            while (slot->state != SLOT_FREE && slot->state != SLOT_DONE && !pipeline->closing)
                pthread_cond_wait(&pipeline->changed, &pipeline->lock);
            ok = !pipeline->closing && !pipeline->failed &&
                 job_move_out(&slot->job, pipeline->engine, slot->state == SLOT_DONE, error);
        }
    }
    return unlock(pipeline, error) && ok;
}

static bool halve_chunks(Pipeline *pipeline, int32_t core_hits, TfError *error)
{
    if (core_hits <= LEAST_PIECE_HITS) {
        TfError cause = *error;
        return fail(error, "%.400s, even for one chunk of %d hits", cause.text, core_hits);
    }
    pthread_mutex_lock(&pipeline->lock);
    pipeline->most_hits = (core_hits + 1) / 2;
    return unlock(pipeline, error);
}

static bool run_in_pieces(Pipeline *pipeline, Job *whole, TfError *error)
{
    const Engine *engine = pipeline->engine;
    HitRange range = whole->header.range;
    Job piece = {0};
    bool ok = reclaim_memory(pipeline, range.core_end - range.core_begin, error);
    for (int32_t begin = range.core_begin; ok && begin < range.core_end;) {
        int32_t count = earlier(pipeline_chunk_hits(pipeline), range.core_end - begin);
        ok = job_pack_piece(&piece, engine, whole, begin, begin + count, error) &&
             job_run(&piece, engine, error) &&
             (piece.homeless ? halve_chunks(pipeline, count, error)
                             : job_note_kept_events(whole, &piece, engine, error) &&
                                   hand_over_tracks(pipeline, &piece, error));
        begin += piece.homeless ? 0 : count;
    }
    job_free(&piece, engine);
    pipeline->tally.chunks_short_of_memory++;
    return ok && job_pick_kept_hits(whole, engine, error);
}

static bool hand_over_kept_hits(const Pipeline *pipeline, Job *job, TfError *error)
{
    const TfTracks batch = {.kept_hits = job->kept.kept.items, .kept_hit_count = job->kept.kept.count};
    return !batch.kept_hit_count || pipeline->receiver.sink(pipeline->receiver.context, &batch, error);
}

static bool hand_over(Pipeline *pipeline, Job *job, TfError *error)
{
    const Receiver *receiver = &pipeline->receiver;
    for (size_t i = 0; receiver->on_skip && i < job->crowds.count; i++)
        if (!receiver->on_skip(receiver->context, &job->crowds.skips[i], error))
            return false;
    return (job->homeless ? run_in_pieces(pipeline, job, error) : hand_over_tracks(pipeline, job, error)) &&
           hand_over_kept_hits(pipeline, job, error);
}

static void *deliver(void *argument)
{
    Pipeline *pipeline = argument;
    TfError error = {""};
    bool failed = false;
    for (Slot *slot; (slot = await_oldest(pipeline, &failed));) {
        if (!failed) {
            tally_chunk(&pipeline->tally, slot);
            failed = !hand_over(pipeline, &slot->job, &error);
        }
        advance(slot, SLOT_FREE, failed ? &error : NULL);
    }
    return NULL;
}

static bool start_thread(pthread_t *thread, void *(*body)(void *), void *argument, TfError *error)
{
    int code = pthread_create(thread, NULL, body, argument);
    return !code || fail(error, "cannot start a thread: %s", strerror(code));
}

Pipeline *pipeline_open(const Engine *engine, Receiver receiver, TfError *error)
{
    Pipeline *pipeline = allocate_zeroed(1, sizeof *pipeline, error);
    if (!pipeline)
        return NULL;
    pipeline->engine = engine;
    pipeline->receiver = receiver;
    pipeline->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    pipeline->changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    for (Slot *slot = pipeline->slots; slot < pipeline->slots + TF_MAX_CHUNKS_IN_FLIGHT; slot++)
        slot->called = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    if (start_thread(&pipeline->courier, deliver, pipeline, error))
        return pipeline;
    free(pipeline);
    return NULL;
}

/* Under the lock. A new slot costs memory and time, and is no help while the sink is what holds things up. */
static Slot *free_slot(Pipeline *pipeline)
{
    for (Slot *slot = pipeline->slots; slot < pipeline->slots + slot_count(pipeline); slot++)
        if (slot->state == SLOT_FREE && (slot->has_thread || !oldest_if_done(pipeline)))
            return slot;
    return NULL;
}

/* Under the lock. */
static int32_t packing_count(const Pipeline *pipeline)
{
    int32_t count = 0;
    for (const Slot *slot = pipeline->slots; slot < pipeline->slots + TF_MAX_CHUNKS_IN_FLIGHT; slot++)
        count += slot->state == SLOT_ASSIGNED;
    return count;
}

bool pipeline_submit(Pipeline *pipeline, const Cut *cut, TfError *error)
{
    Slot *slot = NULL;
    pthread_mutex_lock(&pipeline->lock);
    while (pipeline->short_of_memory || packing_count(pipeline) == MOST_PACKING ||
           !(slot = free_slot(pipeline)))
        pthread_cond_wait(&pipeline->changed, &pipeline->lock);
    if (!slot->has_thread) {
        slot->pipeline = pipeline;
        if (!(slot->has_thread = start_thread(&slot->thread, work, slot, error))) {
            pthread_mutex_unlock(&pipeline->lock);
            return false;
        }
    }
    slot->serial = pipeline->submitted++;
    pipeline->queue[slot->serial % TF_MAX_CHUNKS_IN_FLIGHT] = slot;
    slot->cut = *cut;
    slot->assigned_ns = clock_ns();
    slot->state = SLOT_ASSIGNED;
    pthread_cond_signal(&slot->called);
    return unlock(pipeline, error);
}

bool pipeline_release_hits(Pipeline *pipeline, TfError *error)
{
    pthread_mutex_lock(&pipeline->lock);
    while (packing_count(pipeline))
        pthread_cond_wait(&pipeline->changed, &pipeline->lock);
    return unlock(pipeline, error);
}

/* As no more hits are read meanwhile, the last chunks get all cores. */
static void lock_once_idle(Pipeline *pipeline)
{
    const Engine *engine = pipeline->engine;
    crew_resize(engine->crew, engine->settings.threads);
    pthread_mutex_lock(&pipeline->lock);
    while (pipeline->delivered < pipeline->submitted)
        pthread_cond_wait(&pipeline->changed, &pipeline->lock);
    crew_resize(engine->crew, half_of(engine->settings.threads));
}

bool pipeline_vacate(Pipeline *pipeline, TfError *error)
{
    lock_once_idle(pipeline);
    for (Slot *slot = pipeline->slots; slot < pipeline->slots + TF_MAX_CHUNKS_IN_FLIGHT; slot++)
        job_free(&slot->job, pipeline->engine);
    pipeline->most_hits = pipeline->most_slots = 0;
    return unlock(pipeline, error);
}

bool pipeline_drain(Pipeline *pipeline, TfTally *tally, TfError *error)
{
    lock_once_idle(pipeline);
    *tally = pipeline->tally;
    tally->interactions = (uint64_t)pipeline->numbering.events;
    pipeline->tally = (TfTally){0};
    pipeline->numbering = (Numbering){0};
    return unlock(pipeline, error) && send_backlog(pipeline, error);
}

void pipeline_close(Pipeline *pipeline)
{
    if (!pipeline)
        return;
    pthread_mutex_lock(&pipeline->lock);
    pipeline->closing = true;
    for (Slot *slot = pipeline->slots; slot < pipeline->slots + TF_MAX_CHUNKS_IN_FLIGHT; slot++)
        pthread_cond_signal(&slot->called);
    pthread_cond_broadcast(&pipeline->changed);
    pthread_mutex_unlock(&pipeline->lock);

    pthread_join(pipeline->courier, NULL);
    for (Slot *slot = pipeline->slots; slot < pipeline->slots + TF_MAX_CHUNKS_IN_FLIGHT; slot++) {
        if (slot->has_thread)
            pthread_join(slot->thread, NULL);
        job_free(&slot->job, pipeline->engine);
    }
    backlog_free(&pipeline->backlog);
    free(pipeline);
}
