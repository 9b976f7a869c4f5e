#include "cli/io/hit_source.h"

#include "finder/base/error.h"
#include "finder/base/timed_wait.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

enum {
    SLOT_COUNT = 3, /* one with the caller, one ready, one being read */
    FIRST_BATCH_HITS = 1 << 16,
    WHOLE_INPUT_STEP_HITS = 1 << 21
};

typedef struct {
    HitBuffer buffer;
    HitSourceStep step;
    TfHits batch;
    HitSourceCounts counts;
} Slot;

struct HitSource {
    HitFiles *files;
    HitFilesFacts facts; /* of a live source, set before its first slot is posted */
    HitSourceOptions options;
    Slot slots[SLOT_COUNT];

    /* The reading thread's. */
    pthread_t thread;
    HitSourceCounts counts;
    HitBuffer whole_file;
    TfError error;

    /* The caller's. */
    const Slot *current;
    HitSourceCounts told;
    int64_t told_horizon;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    uint64_t posted, released; /* slots so far */
    int64_t horizon;           /* of what has been posted */
    bool closing, is_stopping;
    bool ends_early;   /* stopped while the thread waits for a pipe's writer */
    bool is_abandoned; /* closed while the thread waits for a pipe's writer, so the thread frees it */
};

typedef enum { PASS_DONE, PASS_UNORDERED, PASS_FAILED } PassResult;

/* Waits until the next slot is free; NULL if the source is closing. */
static Slot *claim_slot(HitSource *source)
{
    pthread_mutex_lock(&source->lock);
    while (!source->closing && source->posted - source->released == SLOT_COUNT)
        pthread_cond_wait(&source->changed, &source->lock);
    Slot *slot = source->closing ? NULL : &source->slots[source->posted % SLOT_COUNT];
    pthread_mutex_unlock(&source->lock);
    return slot;
}

static void post_slot(HitSource *source, Slot *slot, HitSourceStep step)
{
    slot->step = step;
    slot->counts = source->counts;
    pthread_mutex_lock(&source->lock);
    source->posted++;
    pthread_cond_broadcast(&source->changed);
    pthread_mutex_unlock(&source->lock);
}

static void post_step(HitSource *source, HitSourceStep step)
{
    Slot *slot = claim_slot(source);
    if (slot)
        post_slot(source, slot, step);
}

static bool post_batch(HitSource *source, Slot *slot, HitBuffer *buffer, size_t begin, size_t end)
{
    if (source->options.drops_ids) {
        slot->batch = hit_buffer_part(buffer, begin, end);
        slot->batch.hit_ids = NULL;
    } else if (!hit_buffer_view(buffer, begin, end, source->counts.hits, source->options.reader.threads,
                                &slot->batch, &source->error)) {
        return false;
    }
    source->counts.first_key = source->counts.hits ? source->counts.first_key : hit_key(buffer, begin);
    source->counts.last_key = hit_key(buffer, end - 1);
    source->counts.hits += (int64_t)(end - begin);
    post_slot(source, slot, HIT_SOURCE_BATCH);
    return true;
}

static PassResult report_late_hit(HitSource *source, const HitOrder *order, size_t held, uint64_t window)
{
    if (source->facts.can_rewind)
        return PASS_UNORDERED;
    TfError cause;
    if (hit_source_kind(source) == TF_STREAM)
        fail(&cause,
             "this hit is %" PRIu64
             " ns behind an earlier one, but a pipe may be out of order by only %" PRIu64
             "; sort the hits, widen --window-ns, or give a file",
             order->lateness, window);
    else
        fail(&cause,
             "this hit's event_id is %" PRIu64
             " below an earlier one, but a pipe's events must be in order; sort the hits, or give a file",
             order->lateness);
    const HitReader *reader = hit_files_reader(source->files);
    reader->format->fail_at(reader, order->late_index - held, cause.text, &source->error);
    return PASS_FAILED;
}

static uint64_t disorder_window(const HitSource *source)
{
    return hit_source_kind(source) == TF_STREAM ? (uint64_t)source->options.window_ns : 0;
}

static void post_horizon(HitSource *source, const HitBuffer *buffer)
{
    int64_t horizon = 0;
    if (__builtin_sub_overflow(hit_key(buffer, buffer->count - 1), disorder_window(source), &horizon))
        return;
    pthread_mutex_lock(&source->lock);
    source->horizon = horizon;
    pthread_cond_broadcast(&source->changed);
    pthread_mutex_unlock(&source->lock);
}

/* Adds hits to those held, puts them in order, and says how many are final. */
static PassResult read_batch(HitSource *source, HitBuffer *buffer, size_t wanted, size_t *settled,
                             bool *ended)
{
    uint64_t window = disorder_window(source);
    size_t held = buffer->count, added = 0;
    if (held > MAX_HELD_HITS) {
        fail(&source->error, "%s: over %d hits lie in one event or within the window for disorder",
             source->facts.name, MAX_HELD_HITS);
        return PASS_FAILED;
    }
    HitOrder order = {.late_index = NO_LATE_HIT};
    /* Reading at least as much as is held keeps the work linear. */
    if (!hit_files_append(source->files, wanted > held ? wanted : held, buffer, &added, &source->error))
        return PASS_FAILED;
    bool is_tidy = hit_files_reader(source->files)->latest_are_tidy &&
                   hits_join_tidily(buffer->hits, held, buffer->count);
    if (!is_tidy && !hit_order(buffer, window, source->options.reader.threads, &order, &source->error))
        return PASS_FAILED;
    if (order.late_index != NO_LATE_HIT)
        return report_late_hit(source, &order, held, window);
    source->counts.repeats += (int64_t)order.repeats;
    source->counts.progress = hit_files_progress(source->files);
    *ended = !added;
    *settled = added ? hit_order_settled(buffer, window) : buffer->count;
    return PASS_DONE;
}

/* One pass through the file with flat memory. Without `delivers` it only checks the file. */
static PassResult stream_file(HitSource *source, bool delivers)
{
    size_t most = source->options.batch_hits, settled = 0;
    const HitBuffer empty = hit_files_empty_buffer(source->files), *previous = &empty;
    bool ended = false;
    for (size_t wanted = FIRST_BATCH_HITS; !ended; wanted *= 4) {
        wanted = wanted < most ? wanted : most;
        Slot *slot = claim_slot(source);
        if (!slot || !hit_buffer_carry_over(&slot->buffer, previous, settled, &source->error))
            return PASS_FAILED;
        PassResult result = read_batch(source, &slot->buffer, wanted, &settled, &ended);
        if (result != PASS_DONE)
            return result;
        if (delivers && settled && !post_batch(source, slot, &slot->buffer, 0, settled))
            return PASS_FAILED;
        if (source->options.reports_pauses && !ended && !source->facts.can_rewind)
            post_horizon(source, &slot->buffer);
        previous = &slot->buffer;
    }
    return PASS_DONE;
}

static bool load_in_order(HitFiles *files, const HitSourceOptions *options, const char *purpose,
                          HitBuffer *hits, int64_t *repeats, TfError *error)
{
    size_t limit_bytes = options->sort_limit_bytes ? options->sort_limit_bytes : memory_limit_bytes() / 2;
    size_t most_hits = limit_bytes / SORT_BYTES_PER_HIT;
    *hits = hit_files_empty_buffer(files);
    for (size_t added = 1; added && hits->count <= most_hits;)
        if (!hit_files_append(files, WHOLE_INPUT_STEP_HITS, hits, &added, error))
            return false;
    if (hits->count > most_hits)
        return fail(error, "%s: has over %zu hits, too many for %zu MiB of memory; %s",
                    hit_files_facts(files).name, most_hits, limit_bytes >> 20, purpose);
    HitOrder order;
    bool ok = hit_order(hits, ANY_DISORDER, options->reader.threads, &order, error);
    *repeats = (int64_t)order.repeats;
    return ok;
}

static bool deliver_sorted(HitSource *source)
{
    HitBuffer *hits = &source->whole_file;
    const char *advice =
        source->facts.are_several
            ? "they are out of order, so name the files in their order, or sort the hits first"
            : "they are out of order, so sort them first, or widen the window";
    if (!load_in_order(source->files, &source->options, advice, hits, &source->counts.repeats,
                       &source->error))
        return false;
    for (size_t begin = 0, end = 0; begin < hits->count; begin = end) {
        end = hits->count - begin > source->options.batch_hits ? begin + source->options.batch_hits
                                                               : hits->count;
        while (end < hits->count && hit_keys_equal(hits, end - 1, end))
            end++;
        source->counts.progress = (double)end / (double)hits->count;
        Slot *slot = claim_slot(source);
        if (!slot || !post_batch(source, slot, hits, begin, end))
            return false;
    }
    return true;
}

static bool start_over(HitSource *source, bool sorts_in_memory)
{
    bool has_delivered = source->counts.hits > 0;
    source->counts = (HitSourceCounts){.sorted_in_memory = sorts_in_memory};
    if (has_delivered)
        post_step(source, HIT_SOURCE_RESTART);
    return hit_files_rewind(source->files, &source->error);
}

static bool stream_stretch(HitSource *source, Stretch stretch, bool delivers)
{
    source->counts = (HitSourceCounts){.seeked = true};
    return hit_files_select(source->files, stretch, true, &source->error) &&
           stream_file(source, delivers) == PASS_DONE;
}

/* A bad row or disorder is left to a pass through the whole file, which can name the line or sort. */
static bool deliver_stretch(HitSource *source)
{
    const HitSourceOptions *options = &source->options;
    bool is_stream = source->facts.kind == TF_STREAM;
    Stretch stretch;
    return hit_find_stretch(source->files,
                            key_range_widened(options->range, is_stream ? options->margin_ns : 0),
                            (int64_t)disorder_window(source), &stretch) &&
           (!options->never_restart || stream_stretch(source, stretch, false)) &&
           stream_stretch(source, stretch, true);
}

static bool is_stopping(HitSource *source)
{
    pthread_mutex_lock(&source->lock);
    bool stops = source->is_stopping;
    pthread_mutex_unlock(&source->lock);
    return stops;
}

static bool deliver_live(HitSource *source)
{
    if (!hit_files_open(source->files, &source->error))
        return is_stopping(source);
    source->facts = hit_files_facts(source->files);
    const HitBuffer empty = hit_files_empty_buffer(source->files);
    uint64_t read_ns = clock_ns();
    for (Slot *slot; (slot = claim_slot(source));) {
        /* A pipe's read fails by itself, once all is read that has left the pipe. */
        if (is_stopping(source) && input_can_rewind(hit_files_reader(source->files)->input))
            break;
        size_t count = 0;
        bool is_hurried = hit_files_backlog(source->files) == LARGE_BACKLOG;
        bool ok = hit_buffer_carry_over(&slot->buffer, &empty, 0, &source->error) &&
                  hit_files_append(source->files, source->options.batch_hits, &slot->buffer, &count,
                                   &source->error);
        hit_files_count_drops(source->files, source->counts.dropped);
        source->counts.is_tidy = ok && hit_files_reader(source->files)->latest_are_tidy;
        uint64_t before_ns = read_ns;
        read_ns = clock_ns();
        source->counts.unhurried_ns = is_hurried ? 0 : read_ns - before_ns;
        if (!ok || (!count && !hit_files_reader(source->files)->latest_have_holes))
            return ok || is_stopping(source);
        if (!count)
            post_slot(source, slot, HIT_SOURCE_PAUSE);
        else if (!post_batch(source, slot, &slot->buffer, 0, count))
            return false;
    }
    return true;
}

static bool deliver(HitSource *source)
{
    if (source->options.is_live)
        return deliver_live(source);
    if (source->options.seeks && source->facts.extent >= 0) {
        if (deliver_stretch(source))
            return true;
        if ((source->options.never_restart && source->counts.hits) || !start_over(source, false))
            return false;
    }
    bool checks_first = source->options.never_restart && source->facts.can_rewind;
    PassResult result = stream_file(source, !checks_first);
    if (result == PASS_UNORDERED)
        return start_over(source, true) && deliver_sorted(source);
    if (result == PASS_DONE && checks_first)
        result = start_over(source, false) ? stream_file(source, true) : PASS_FAILED;
    if (result == PASS_UNORDERED)
        fail(&source->error, "%s: the file changed while it was being read", source->facts.name);
    return result == PASS_DONE;
}

static void free_source(HitSource *source)
{
    hit_files_free(source->files);
    for (int i = 0; i < SLOT_COUNT; i++)
        hit_buffer_release(&source->slots[i].buffer);
    hit_buffer_release(&source->whole_file);
    free(source);
}

static void *read_ahead(void *argument)
{
    HitSource *source = argument;
    post_step(source, deliver(source) ? HIT_SOURCE_END : HIT_SOURCE_FAILED);
    pthread_mutex_lock(&source->lock);
    bool is_abandoned = source->is_abandoned;
    pthread_mutex_unlock(&source->lock);
    if (is_abandoned)
        free_source(source);
    return NULL;
}

HitSource *hit_source_open(const char *path, const HitSourceOptions *options, TfError *error)
{
    HitSource *source = allocate_zeroed(1, sizeof *source, error);
    if (!source)
        return NULL;
    *source = (HitSource){
        .files = hit_files_new(path, options->more_paths, &options->reader, options->drops_energies, error),
        .options = *options,
        .horizon = INT64_MIN,
        .told_horizon = INT64_MIN,
        .lock = PTHREAD_MUTEX_INITIALIZER};
    start_timed_condition(&source->changed);
    if (!options->batch_hits)
        source->options.batch_hits = DEFAULT_BATCH_HITS;
    if (source->files && (options->is_live || hit_files_open(source->files, error))) {
        if (options->is_live)
            hit_files_go_live(source->files);
        else
            source->facts = hit_files_facts(source->files);
        int failure = pthread_create(&source->thread, NULL, read_ahead, source);
        if (!failure)
            return source;
        fail(error, "cannot start a thread to read %s: %s", path, strerror(failure));
    }
    free_source(source);
    return NULL;
}

TfHitKind hit_source_kind(const HitSource *source)
{
    return source->facts.kind;
}

bool hit_source_can_rewind(const HitSource *source)
{
    return source->facts.can_rewind;
}

bool hit_source_may_restart(const HitSource *source)
{
    return !source->options.never_restart && hit_source_can_rewind(source);
}

/* Locks, and gives the caller's slot back unless it is the last. */
static void lock_and_release(HitSource *source)
{
    const Slot *slot = source->current;
    pthread_mutex_lock(&source->lock);
    if (slot && slot->step != HIT_SOURCE_END && slot->step != HIT_SOURCE_FAILED) {
        source->released++;
        source->current = NULL;
        pthread_cond_broadcast(&source->changed);
    }
}

/* Under the lock. */
static bool has_step(const HitSource *source)
{
    return source->posted > source->released || source->horizon != source->told_horizon || source->ends_early;
}

bool hit_source_wait(HitSource *source, uint64_t most_ns)
{
    uint64_t end_ns = clock_ns() + most_ns;
    lock_and_release(source);
    while (most_ns && !has_step(source) && wait_until(&source->changed, &source->lock, end_ns))
        continue;
    bool is_ready = has_step(source);
    pthread_mutex_unlock(&source->lock);
    return is_ready;
}

bool hit_source_has_unread(HitSource *source)
{
    return hit_files_backlog(source->files) != NO_BACKLOG;
}

void hit_source_stop(HitSource *source)
{
    pthread_mutex_lock(&source->lock);
    source->is_stopping = true;
    source->ends_early |= !hit_files_interrupt(source->files);
    pthread_mutex_unlock(&source->lock);
}

HitSourceStep hit_source_next(HitSource *source, TfHits *batch, TfError *error)
{
    lock_and_release(source);
    while (!has_step(source))
        pthread_cond_wait(&source->changed, &source->lock);
    const Slot *slot = source->current =
        source->posted > source->released ? &source->slots[source->released % SLOT_COUNT] : NULL;
    if (!slot)
        source->told.horizon = source->told_horizon = source->horizon;
    bool ends_early = source->ends_early;
    pthread_mutex_unlock(&source->lock);
    *batch = (TfHits){0};
    if (!slot)
        return ends_early ? HIT_SOURCE_END : HIT_SOURCE_PAUSE;
    source->told = slot->counts;
    if (slot->step == HIT_SOURCE_BATCH)
        *batch = slot->batch;
    if (slot->step == HIT_SOURCE_FAILED)
        *error = source->error;
    return slot->step;
}

HitSourceCounts hit_source_counts(const HitSource *source)
{
    return source->told;
}

void hit_source_close(HitSource *source)
{
    if (!source)
        return;
    pthread_mutex_lock(&source->lock);
    source->closing = true;
    pthread_t thread = source->thread;
    bool is_abandoned = source->is_abandoned = !hit_files_interrupt(source->files);
    pthread_cond_broadcast(&source->changed);
    pthread_mutex_unlock(&source->lock);
    if (is_abandoned) {
        pthread_detach(thread);
        return;
    }
    pthread_join(thread, NULL);
    free_source(source);
}

bool hit_source_load(const char *path, const HitSourceOptions *options, HitBuffer *hits, int64_t *repeats,
                     TfError *error)
{
    *hits = (HitBuffer){0};
    HitFiles *files =
        hit_files_new(path, options->more_paths, &options->reader, options->drops_energies, error);
    bool ok = files && hit_files_open(files, error) &&
              load_in_order(files, options, "give a shorter file", hits, repeats, error);
    hit_files_free(files);
    if (!ok)
        hit_buffer_release(hits);
    return ok;
}
