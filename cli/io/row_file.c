/* The threads that format rows and write them. */
#include "cli/io/output.h"

#include "cli/io/pipe.h"
#include "finder/base/crew.h"
#include "finder/base/error.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_WRITERS = 6,
    CORES_PER_WRITER = 3, /* more writers do more work in all, so they need cores that are idle */
    SPARE_JOBS = 3,
    MAX_JOBS = MAX_WRITERS + SPARE_JOBS,
    MAX_JOB_BYTES = 1 << 25,
    LEAST_PIECE_BYTES = 1 << 18,
    PIECES_PER_THREAD = 2, /* so that the others can step in for one that is held up */
    NOT_SHARED = -1
};

/* Formatted rows: in pieces, with gaps where rows took less than their bound. */
typedef struct {
    char *memory, *bytes; /* the latter start at a huge page, if they are many */
    size_t capacity;
    size_t gift_bytes; /* of whole pages that a pipe is to get, or 0 */
    bool is_busy;      /* from being queued until it is written */
    int64_t offset;    /* in the file, or NOT_SHARED */
    int piece_count;
    Text pieces[MAX_SLICES];
} Job;

struct RowFile {
    Output *output;
    int threads;
    Crew *crew; /* of those, which format */
    bool is_npy, is_pipe;
    NpyType type;
    int64_t promised_rows, row_count, row_bytes;
    int64_t end_offset; /* after the jobs so far, or NOT_SHARED */
    Job jobs[MAX_JOBS];
    pthread_t writers[MAX_WRITERS];
    int writer_count, most_writers; /* they are added as they fall behind */

    pthread_mutex_t lock;
    pthread_cond_t changed;
    Job *queue[MAX_JOBS];            /* a ring */
    uint64_t queued, taken, written; /* jobs so far */
    bool closing, failed;
    TfError error;
};

static bool write_job(Output *output, const Job *job, TfError *error)
{
    int64_t offset = job->offset;
    for (const Text *piece = job->pieces; piece < job->pieces + job->piece_count;
         offset += (int64_t)text_length(*piece++))
        if (!(job->gift_bytes ? output_give(output, piece->begin, text_length(*piece), error)
              : job->offset == NOT_SHARED
                  ? output_write(output, piece->begin, text_length(*piece), error)
                  : output_place(output, offset, piece->begin, text_length(*piece), error)))
            return false;
    if (job->gift_bytes && !pipe_disown(job->bytes, job->gift_bytes))
        return fail(error, "cannot write to %s: %s", output_name(output), strerror(errno));
    return job->offset != NOT_SHARED || output_flush(output, error); /* a live pipe gets its rows now */
}

static void *write_behind(void *argument)
{
    RowFile *file = argument;
    pthread_mutex_lock(&file->lock);
    while (!file->failed && (file->taken < file->queued || !file->closing)) {
        if (file->taken == file->queued) {
            pthread_cond_wait(&file->changed, &file->lock);
            continue;
        }
        Job *job = file->queue[file->taken++ % MAX_JOBS];
        pthread_mutex_unlock(&file->lock);
        TfError error;
        bool ok = write_job(file->output, job, &error);
        pthread_mutex_lock(&file->lock);
        if (!ok && !file->failed)
            file->error = error;
        file->failed |= !ok;
        job->is_busy = false;
        file->written++;
        pthread_cond_broadcast(&file->changed);
    }
    pthread_mutex_unlock(&file->lock);
    return NULL;
}

/* Returns 0, or an errno. */
static int add_writer(RowFile *file)
{
    int failure = pthread_create(&file->writers[file->writer_count], NULL, write_behind, file);
    file->writer_count += !failure;
    return failure;
}

RowFile *row_file_open(const char *path, const char *const *input_paths, int threads, TfError *error)
{
    Output *output = output_open(path, input_paths, error);
    RowFile *file = output ? allocate_zeroed(1, sizeof *file, error) : NULL;
    if (!file) {
        output_discard(output);
        return NULL;
    }
    threads = slice_count(MAX_SLICES, 1, threads);
    *file = (RowFile){.output = output,
                      .threads = threads,
                      .crew = crew_open(threads, error),
                      .is_pipe = output_is_pipe(output),
                      .end_offset = NOT_SHARED,
                      .most_writers = slice_count((size_t)threads, CORES_PER_WRITER, MAX_WRITERS),
                      .lock = PTHREAD_MUTEX_INITIALIZER,
                      .changed = PTHREAD_COND_INITIALIZER};
    int failure = file->crew ? add_writer(file) : 0;
    if (file->writer_count)
        return file;
    if (failure)
        fail(error, "cannot start a thread to write %s: %s", output_name(output), strerror(failure));
    row_file_discard(file);
    return NULL;
}

bool row_file_is_staged(const RowFile *file)
{
    return output_is_staged(file->output);
}

bool row_file_start_csv(RowFile *file, const char *header_line, TfError *error)
{
    return output_printf(file->output, error, "%s\n", header_line);
}

bool row_file_start_npy(RowFile *file, const NpyType *type, int64_t row_count, TfError *error)
{
    if (type->overflowed)
        return fail(error, "%s: too many fields for a .npy header", output_name(file->output));
    if (row_count == UNKNOWN_ROW_COUNT && !output_is_staged(file->output))
        return fail(error,
                    "cannot write .npy to %s: the row count comes first and is not yet known; write to a "
                    "regular file, or CSV",
                    output_name(file->output));
    file->is_npy = true;
    file->type = *type;
    file->promised_rows = row_count;
    char header[NPY_WRITTEN_HEADER_BYTES];
    return output_write(file->output, header, npy_format_header(type, row_count, header), error);
}

static size_t in_huge_pages(size_t bytes)
{
    return (bytes + HUGE_PAGE_BYTES - 1) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
}

static bool enlarge(Job *job, size_t bytes, TfError *error)
{
    bool is_large = bytes >= HUGE_PAGE_BYTES;
    size_t capacity = is_large ? in_huge_pages(bytes) : bytes;
    char *larger = reallocate(job->memory, capacity + (is_large ? HUGE_PAGE_BYTES : 0), 1, error);
    if (!larger)
        return false;
    job->memory = larger;
    job->bytes = larger + (is_large ? -(uintptr_t)larger % HUGE_PAGE_BYTES : 0);
    job->capacity = capacity;
    return true;
}

static Job *claim_job(RowFile *file, size_t bytes, TfError *error)
{
    pthread_mutex_lock(&file->lock);
    int most_writers = file->end_offset == NOT_SHARED ? 1 : file->most_writers;
    if (file->queued - file->written > (uint64_t)file->writer_count && file->writer_count < most_writers &&
        add_writer(file))
        file->most_writers = file->writer_count; /* that costs only speed */
    while (!file->failed && file->queued - file->written == (uint64_t)file->writer_count + SPARE_JOBS)
        pthread_cond_wait(&file->changed, &file->lock);
    Job *job = file->failed ? NULL : file->jobs;
    while (job && job->is_busy)
        job++;
    pthread_mutex_unlock(&file->lock);
    if (!job)
        *error = file->error;
    return job && (bytes <= job->capacity || enlarge(job, bytes, error)) ? job : NULL;
}

typedef struct {
    const RowFormat *format;
    size_t first;
    Job *job;
} Formatting;

static bool format_piece(void *context, LoopShare share, TfError *error)
{
    (void)error;
    const Formatting *rows = context;
    const RowFormat *format = rows->format;
    size_t begin = rows->first + share.begin, end = rows->first + share.end;
    char *to = rows->job->bytes + format->most_bytes(format->context, rows->first, begin);
    rows->job->pieces[share.index] = (Text){to, format->format(format->context, begin, end, to)};
    return true;
}

static bool queue_rows(RowFile *file, size_t first, size_t count, const RowFormat *format, TfError *error)
{
    size_t bytes = format->most_bytes(format->context, first, first + count);
    Job *job = claim_job(file, bytes, error);
    if (!job)
        return false;
    /* Two threads that fault in one fresh page would both clear it. */
    int slices = job->piece_count = slice_count(bytes, file->is_pipe ? HUGE_PAGE_BYTES : LEAST_PIECE_BYTES,
                                                PIECES_PER_THREAD * file->threads);
    if (!crew_share(file->crew, count, slices, format_piece, &(Formatting){format, first, job}, error))
        return false;
    if (!file->queued && file->most_writers > 1)
        file->end_offset = output_share(file->output);
    job->offset = file->end_offset;
    int64_t job_bytes = 0;
    for (int i = 0; i < slices; i++)
        job_bytes += (int64_t)text_length(job->pieces[i]);
    /* Fresh pages cost more than a copy where the rows are few, or fill them only in part. */
    bool is_gift = file->is_pipe && bytes >= HUGE_PAGE_BYTES && (size_t)job_bytes == bytes;
    job->gift_bytes = is_gift ? in_huge_pages(bytes) : 0;
    file->row_bytes += job_bytes;
    file->end_offset += job->offset == NOT_SHARED ? 0 : job_bytes;
    pthread_mutex_lock(&file->lock);
    job->is_busy = true;
    file->queue[file->queued++ % MAX_JOBS] = job;
    pthread_cond_broadcast(&file->changed);
    pthread_mutex_unlock(&file->lock);
    return true;
}

bool row_file_write(RowFile *file, size_t row_count, const RowFormat *format, TfError *error)
{
    for (size_t first = 0, count = 0; first < row_count; first += count) {
        count = row_count - first;
        while (count > 1 && format->most_bytes(format->context, first, first + count) > MAX_JOB_BYTES)
            count = (count + 1) / 2;
        if (!queue_rows(file, first, count, format, error))
            return false;
    }
    file->row_count += (int64_t)row_count;
    return true;
}

int64_t row_file_bytes(const RowFile *file)
{
    return file->row_bytes;
}

static void finish_jobs(RowFile *file)
{
    pthread_mutex_lock(&file->lock);
    file->closing = true;
    pthread_cond_broadcast(&file->changed);
    pthread_mutex_unlock(&file->lock);
    while (file->writer_count)
        pthread_join(file->writers[--file->writer_count], NULL);
}

static bool complete(RowFile *file, TfError *error)
{
    finish_jobs(file);
    if (file->failed)
        return fail(error, "%s", file->error.text);
    if (file->end_offset != NOT_SHARED && !output_stop_sharing(file->output, file->end_offset, error))
        return false;
    if (!file->is_npy || file->promised_rows == file->row_count)
        return true;
    if (file->promised_rows != UNKNOWN_ROW_COUNT)
        return fail(error, "%s: got %" PRId64 " rows where %" PRId64 " were counted; did the input change?",
                    output_name(file->output), file->row_count, file->promised_rows);
    char header[NPY_WRITTEN_HEADER_BYTES];
    return output_patch_start(file->output, header, npy_format_header(&file->type, file->row_count, header),
                              error);
}

bool row_file_commit_all(RowFile *const *files, size_t count, TfError *error)
{
    bool ok = count <= MAX_ROW_FILES || fail(error, "cannot commit %zu files at once", count);
    for (size_t i = 0; ok && i < count; i++)
        ok = !files[i] || complete(files[i], error);
    Output *outputs[MAX_ROW_FILES] = {0};
    for (size_t i = 0; i < count; i++) {
        if (ok && files[i]) {
            outputs[i] = files[i]->output;
            files[i]->output = NULL;
        }
        row_file_discard(files[i]);
    }
    return ok && output_commit_all(outputs, count, error);
}

void row_file_discard(RowFile *file)
{
    if (!file)
        return;
    finish_jobs(file);
    crew_close(file->crew);
    output_discard(file->output);
    for (int i = 0; i < MAX_JOBS; i++)
        free(file->jobs[i].memory);
    free(file);
}
