#include "cli/io/input.h"

#include "cli/io/input_layer.h"
#include "cli/io/pipe.h"
#include "finder/base/clock.h"
#include "finder/base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_LAYERS = 4, /* the file, two compressions and UTF-16 */
    MAX_CHARACTER_BYTES = 4,
    /* A pipe that brings so much so soon is worth a spool. */
    BUSY_PIPE_BYTES = 1 << 24,
    BUSY_PIPE_MS = 100,
    GATHER_MS = 20, /* long enough for a fast pipe to fill a large batch, too short for a person to see */
    INTERRUPT_CHECK_MS = 100
};

#define NO_DEADLINE INT64_MAX

struct Input {
    char *name;
    int descriptor;
    bool is_regular, is_fifo, is_busy, is_cut_off;
    int64_t lap_offset, lap_ms; /* when its rate was last taken */
    Crew *crew;                 /* that shares a busy pipe's reads, or NULL */
    Spool *spool;               /* of a busy pipe, or NULL */
    int64_t start_offset, offset, file_bytes;
    int64_t selected_begin, selected_end; /* the end is 0 unless there is a selection */
    atomic_size_t spooled_bytes;
    atomic_bool interrupted;
    int top;
    Layer layers[MAX_LAYERS];
};

static int64_t now_ms(void)
{
    return (int64_t)(clock_ns() / 1000000);
}

static bool fail_to_read(const Input *input, TfError *error)
{
    return fail(error, "%s: cannot read: %s", input->name, strerror(errno));
}

static bool wait_for_pipe(Input *input, int64_t deadline_ms, bool *ready, TfError *error)
{
    *ready = false;
    while (!*ready) {
        if (atomic_load(&input->interrupted)) {
            if (!input->spool) /* with a deadline, the caller has bytes to hand on first */
                return deadline_ms != NO_DEADLINE || fail(error, "%s: reading was stopped", input->name);
            spool_stop(input->spool); /* what it holds is gone from the pipe, so that is still read */
        }
        int64_t left_ms = deadline_ms - now_ms();
        if (left_ms <= 0)
            break;
        int most_ms = left_ms < INTERRUPT_CHECK_MS ? (int)left_ms : INTERRUPT_CHECK_MS;
        if (input->spool) {
            SpoolState state = spool_wait(input->spool, most_ms);
            *ready = state == SPOOL_READY;
            if (state == SPOOL_ENDED) {
                spool_close(input->spool);
                input->spool = NULL;
            }
            continue;
        }
        int events = poll(&(struct pollfd){input->descriptor, POLLIN, 0}, 1, most_ms);
        if (events < 0 && errno != EINTR)
            return fail_to_read(input, error);
        *ready = events > 0;
    }
    return true;
}

static void watch_rate(Input *input)
{
    if (!input->is_fifo || input->is_busy || input->offset - input->lap_offset < BUSY_PIPE_BYTES)
        return;
    input->is_busy = now_ms() - input->lap_ms < BUSY_PIPE_MS;
    input->lap_offset = input->offset;
    input->lap_ms = now_ms();
    if (input->is_busy && input->crew && !input->top)
        input->spool = spool_open(input->descriptor, &input->spooled_bytes);
}

static bool read_spool(Input *input, ByteRange *to, TfError *error)
{
    size_t count = to->left;
    if (!spool_read(input->spool, input->crew, to->next, &count, error))
        return false;
    input->offset += (int64_t)count;
    advance(to, count);
    return true;
}

static bool read_file(Input *input, ByteRange *to, int64_t deadline_ms, TfError *error)
{
    watch_rate(input);
    for (;;) {
        bool ready = true;
        if (!input->is_regular && !wait_for_pipe(input, deadline_ms, &ready, error))
            return false;
        if (!ready)
            return true;
        if (input->spool)
            return read_spool(input, to, error);
        size_t wanted = input->selected_end && (size_t)(input->selected_end - input->offset) < to->left
                            ? (size_t)(input->selected_end - input->offset)
                            : to->left;
        ssize_t count = input->is_regular ? pread(input->descriptor, to->next, wanted, input->offset)
                                          : read(input->descriptor, to->next, to->left);
        if (count >= 0) {
            input->offset += count;
            input->layers[0].ended = count == 0;
            advance(to, (size_t)count);
            return true;
        }
        if (errno != EINTR && errno != EAGAIN)
            return fail_to_read(input, error);
    }
}

static bool top_up(Input *input, int level, int64_t deadline_ms, TfError *error);

/* Adds at least a byte to `to`, unless the layer ends or the deadline passes. */
// NOLINTNEXTLINE(misc-no-recursion): at most MAX_LAYERS deep
static bool produce(Input *input, int level, ByteRange *to, int64_t deadline_ms, TfError *error)
{
    if (level == 0)
        return read_file(input, to, deadline_ms, error);
    Layer *layer = &input->layers[level], *below = layer - 1;
    for (size_t room = to->left;;) {
        size_t offered = below->pending.left;
        const char *damage = layer->step(layer, &below->pending, to);
        if (damage)
            return fail(error, "%s: the %s data is corrupt (%s)", input->name, layer->format, damage);
        if (to->left < room)
            return true;
        if (below->pending.left < offered)
            continue;
        if (below->ended) {
            layer->ended = layer->may_end && !offered;
            input->is_cut_off = !layer->ended;
            /* A caller with a deadline has bytes already, and meets the fault with its next read. */
            return layer->ended || deadline_ms != NO_DEADLINE ||
                   fail(error, "%s: the %s data is cut off", input->name, layer->format);
        }
        if (!top_up(input, level - 1, deadline_ms, error))
            return false;
        if (below->pending.left == offered && !below->ended)
            return true;
    }
}

// NOLINTNEXTLINE(misc-no-recursion): at most MAX_LAYERS deep
static bool top_up(Input *input, int level, int64_t deadline_ms, TfError *error)
{
    Layer *layer = &input->layers[level];
    if (layer->pending.left)
        memmove(layer->buffer, layer->pending.next, layer->pending.left);
    ByteRange room = {layer->buffer + layer->pending.left, sizeof layer->buffer - layer->pending.left};
    bool ok = produce(input, level, &room, deadline_ms, error);
    layer->pending = (ByteRange){layer->buffer, sizeof layer->buffer - room.left};
    return ok;
}

static bool peek(Input *input, size_t bytes, TfError *error)
{
    const Layer *layer = &input->layers[input->top];
    while (layer->pending.left < bytes && !layer->ended)
        if (!top_up(input, input->top, NO_DEADLINE, error))
            return false;
    return true;
}

static bool stack_decoders(Input *input, TfError *error)
{
    for (Layer *layer = input->layers; input->top + 1 < MAX_LAYERS; layer++, input->top++) {
        if (!peek(input, SIGNATURE_BYTES, error) ||
            !start_decoder(layer + 1, layer->pending, input->name, error))
            return false;
        if (!layer[1].step)
            break;
    }
    return true;
}

static void unstack_decoders(Input *input)
{
    for (Layer *layer = input->layers; layer < input->layers + MAX_LAYERS; layer++) {
        if (layer->state)
            layer->release(layer->state);
        memset(layer, 0, offsetof(Layer, buffer));
    }
    input->top = 0;
}

static bool open_file(Input *input, const char *path, TfError *error)
{
    bool is_standard = strcmp(path, "-") == 0;
    input->descriptor = -1;
    input->name = strdup(is_standard ? "standard input" : path);
    if (!input->name)
        return fail_for_memory(error, " for opening %s", path);
    input->descriptor = is_standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (input->descriptor < 0 || fstat(input->descriptor, &status) != 0)
        return fail(error, "%s: cannot open: %s", input->name, strerror(errno));
    input->is_regular = S_ISREG(status.st_mode);
    input->file_bytes = status.st_size;
    if (input->is_regular)
        input->start_offset = input->offset = lseek(input->descriptor, 0, SEEK_CUR);
    if ((input->is_fifo = S_ISFIFO(status.st_mode)))
        pipe_widen(input->descriptor);
    return true;
}

Input *input_open(const char *path, TfError *error)
{
    Input *input = allocate_zeroed(1, sizeof *input, error);
    if (input && open_file(input, path, error) && stack_decoders(input, error))
        return input;
    input_close(input);
    return NULL;
}

void input_close(Input *input)
{
    if (!input)
        return;
    unstack_decoders(input);
    spool_close(input->spool);
    crew_close(input->crew);
    if (input->descriptor >= 0)
        (void)close(input->descriptor);
    free(input->name);
    free(input);
}

const char *input_name(const Input *input)
{
    return input->name;
}

Crew *input_share_reads(Input *input, int threads, TfError *error)
{
    if (!input->crew)
        input->crew = crew_open(half_of(threads), error);
    return input->crew;
}

bool input_can_rewind(const Input *input)
{
    return input->is_regular;
}

bool input_rewind(Input *input, TfError *error)
{
    if (!input->is_regular)
        return fail(error, "%s: a pipe cannot be read twice", input->name);
    unstack_decoders(input);
    input->offset = input->start_offset;
    input->selected_begin = input->selected_end = 0;
    return stack_decoders(input, error);
}

static int64_t end_offset(const Input *input)
{
    return input->selected_end ? input->selected_end : input->file_bytes;
}

double input_progress(const Input *input)
{
    if (!input->is_regular)
        return -1;
    int64_t begin = input->selected_begin, end = end_offset(input);
    return input->offset < end ? (double)(input->offset - begin) / (double)(end - begin) : 1;
}

bool input_starts_with(Input *input, const char *signature, bool *matches, TfError *error)
{
    size_t length = strlen(signature);
    if (!peek(input, length, error))
        return false;
    ByteRange pending = input->layers[input->top].pending;
    *matches = pending.left >= length && memcmp(pending.next, signature, length) == 0;
    return true;
}

static bool read_some(Input *input, ByteRange room, bool fully, size_t *count, TfError *error)
{
    Layer *layer = &input->layers[input->top];
    size_t capacity = room.left;
    int64_t deadline_ms = NO_DEADLINE;
    for (*count = 0; room.left && (layer->pending.left || !layer->ended); *count = capacity - room.left) {
        if (*count && !fully && deadline_ms == NO_DEADLINE)
            deadline_ms = now_ms() + GATHER_MS;
        bool is_tight = input->top && room.left < MAX_CHARACTER_BYTES; /* iconv writes only whole ones */
        if (!layer->pending.left && !(is_tight ? top_up(input, input->top, deadline_ms, error)
                                               : produce(input, input->top, &room, deadline_ms, error)))
            return false;
        size_t taken = layer->pending.left < room.left ? layer->pending.left : room.left;
        if (taken) {
            memcpy(room.next, layer->pending.next, taken);
            advance(&layer->pending, taken);
            advance(&room, taken);
        }
        if (*count == capacity - room.left)
            break;
    }
    return true;
}

bool input_read(Input *input, void *buffer, size_t capacity, size_t *count, TfError *error)
{
    return read_some(input, (ByteRange){buffer, capacity}, false, count, error);
}

bool input_read_fully(Input *input, void *buffer, size_t capacity, size_t *count, TfError *error)
{
    return read_some(input, (ByteRange){buffer, capacity}, true, count, error);
}

bool input_read_rows(Input *input, void *buffer, size_t most_rows, size_t row_bytes, size_t *bytes,
                     TfError *error)
{
    if (!input_read(input, buffer, most_rows * row_bytes, bytes, error))
        return false;
    size_t begun = *bytes % row_bytes, rest = 0;
    if (input_read_fully(input, (char *)buffer + *bytes, begun ? row_bytes - begun : 0, &rest, error)) {
        *bytes += rest;
        return true;
    }
    *bytes -= begun;
    return input->is_cut_off && *bytes; /* the next read fails too */
}

int64_t input_position(const Input *input)
{
    return input->offset - (int64_t)input->layers[0].pending.left;
}

int64_t input_bytes_ahead(const Input *input)
{
    return input->is_regular && input->top == 0 ? end_offset(input) - input_position(input) : -1;
}

bool input_read_ahead(const Input *input, size_t offset, void *buffer, size_t count, TfError *error)
{
    for (size_t done = 0; done < count;) {
        ssize_t got = pread(input->descriptor, (char *)buffer + done, count - done,
                            input_position(input) + (int64_t)(offset + done));
        if (got == 0)
            return fail(error, "%s: the file shrank while it was being read", input->name);
        if (got < 0 && errno != EINTR)
            return fail_to_read(input, error);
        done += got > 0 ? (size_t)got : 0;
    }
    return true;
}

void input_skip(Input *input, size_t count)
{
    input->offset = input_position(input) + (int64_t)count;
    input->layers[0].pending.left = 0;
}

void input_select(Input *input, int64_t begin, int64_t end)
{
    unstack_decoders(input);
    input->offset = input->selected_begin = begin;
    input->selected_end = end;
}

size_t input_spooled_bytes(const Input *input)
{
    return atomic_load(&input->spooled_bytes);
}

void input_interrupt(Input *input)
{
    atomic_store(&input->interrupted, true);
}
