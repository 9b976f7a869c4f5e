/* Checked output files (output.c), rows in them (row_file.c), and numbers as text (number_text.c). */
#ifndef IO_OUTPUT_H
#define IO_OUTPUT_H

#include "cli/io/npy.h"

#include <limits.h>
#include <stdarg.h>
#include <string.h>

enum { STAGED_PATH_BYTES = PATH_MAX + 64 };

/* What a file's name says about it. In any letter case; false for NULL. `extension` starts with its dot. */
bool has_extension(const char *path, const char *extension);
bool path_is_npy(const char *path);

/* STEM.hit_ids.npy for the track file STEM.npy, for the caller to free. */
char *npy_hit_ids_path(const char *tracks_path, TfError *error);

/* True for NULL too. */
bool is_standard_output(const char *path);

/* Fails if two of the paths are standard output. Here a NULL is no file. */
bool check_one_standard_output(const char *const *paths, size_t count, TfError *error);

/* A file that appears by rename, so that neither a failed run nor a crash damages an earlier result. */
typedef struct Output Output;

/* NULL or "-" is standard output; that, devices and FIFOs are written directly.
 * Refuses to write over any of `input_paths`, which ends with NULL and may be NULL, or another open output.
 */
Output *output_open(const char *path, const char *const *input_paths, TfError *error);

/* What messages call it. */
const char *output_name(const Output *output);

/* True if nobody sees the bytes before output_commit: they can be patched, or discarded and redone. */
bool output_is_staged(const Output *output);

/* Buffered. After a failure every later call fails alike, output_commit too. */
bool output_write(Output *output, const void *bytes, size_t count, TfError *error);
bool output_printf(Output *output, TfError *error, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
bool output_vprintf(Output *output, TfError *error, const char *format, va_list arguments)
    __attribute__((format(printf, 3, 0)));
bool output_flush(Output *output, TfError *error);

/* For a library that insists on opening the file itself. */
const char *output_open_path(const Output *output);

/* Tells another process on this machine where a staged output is. */
typedef struct {
    char name[PATH_MAX], path[STAGED_PATH_BYTES];
    uint64_t device, inode;
} OutputAddress;

/* False if it is not staged. */
bool output_address(const Output *output, OutputAddress *address);

/* A second way into that file, from `offset` on, or NULL if this process cannot reach it. Committing this
 * only closes it, and must come before the owner's commit. */
Output *output_reopen(const OutputAddress *address, int64_t offset);

/* As output_write for a pipe, which gets the pages themselves: see pipe_give(). */
bool output_is_pipe(const Output *output);
bool output_give(Output *output, const char *bytes, size_t count, TfError *error);

/* Linux lets one thread at a time write to a file, but many fill a mapping of it, which pays in memory. So
 * a staged output on tmpfs can be shared: this gives the offset of its end, or else -1. From then on bytes go
 * in by output_place, from any thread, until output_stop_sharing cuts the file to its size. */
int64_t output_share(Output *output);
bool output_place(Output *output, int64_t offset, const void *bytes, size_t count, TfError *error);
bool output_stop_sharing(Output *output, int64_t file_bytes, TfError *error);

/* Writes over the first bytes of a staged output. */
bool output_patch_start(Output *output, const void *bytes, size_t count, TfError *error);

/* Puts the file in place, or removes it on failure. Frees the output either way. */
bool output_commit(Output *output, TfError *error);

/* The same for files that belong together: none appears unless all were written. Any may be NULL, and
 * all are afterwards. */
bool output_commit_all(Output **outputs, size_t count, TfError *error);

/* While they are, a commit does not wait for the disk. */
void outputs_are_scratch(bool they_are);

/* Removes what was staged and frees the output. Takes NULL. */
void output_discard(Output *output);

/* From now on SIGINT, SIGTERM and SIGHUP remove staged files, print one line and end the program.
 * output_open calls this; call it earlier to cover the time before. */
void output_catch_signals(void);

enum { UNKNOWN_ROW_COUNT = -1 };

/* How rows `begin` to `end` become bytes. Both functions are called from several threads at once. */
typedef struct {
    const void *context;
    size_t (*most_bytes)(const void *context, size_t begin, size_t end);
    char *(*format)(const void *context, size_t begin, size_t end, char *to); /* returns the end */
} RowFormat;

/* An output of rows, CSV or .npy. Threads format the rows while the file's own threads write earlier ones. */
typedef struct RowFile RowFile;

/* As output_open. One of the two row_file_start functions comes next. */
RowFile *row_file_open(const char *path, const char *const *input_paths, int threads, TfError *error);
bool row_file_is_staged(const RowFile *file);

bool row_file_start_csv(RowFile *file, const char *header_line, TfError *error);
/* Only a staged file can start with UNKNOWN_ROW_COUNT. */
bool row_file_start_npy(RowFile *file, const NpyType *type, int64_t row_count, TfError *error);

/* Is done with the rows when it returns, but a failure to write them may show only in a later call. */
bool row_file_write(RowFile *file, size_t row_count, const RowFormat *format, TfError *error);

/* Of the rows so far, without the header. */
int64_t row_file_bytes(const RowFile *file);

/* As output_commit_all, for up to MAX_ROW_FILES, of which any may be NULL. They appear in their order. */
enum { MAX_ROW_FILES = 8 };
bool row_file_commit_all(RowFile *const *files, size_t count, TfError *error);
void row_file_discard(RowFile *file);

/* For the fields of .npy rows. */
static inline char *put_bytes(char *to, const void *value, size_t bytes)
{
    memcpy(to, value, bytes);
    return to + bytes;
}

#define PUT_AS(Type, to, value) put_bytes(to, &(Type){(Type)(value)}, sizeof(Type))

/* Numbers as text, whatever the locale. Each function returns the end of what it wrote; there is no NUL. */
enum { MAX_INTEGER_CHARS = 20, MAX_NUMBER_CHARS = 56 };

char *format_integer(char *to, int64_t value);

/* With spaces between. It needs room for MAX_INTEGER_CHARS + 1 for each. */
char *format_integer_list(char *to, const int64_t *values, size_t count);

/* A finite value with 1 to 9 decimals, rounded as printf does, but never "-0.000". */
char *format_fixed(char *to, float value, int decimals);

/* A finite value with the fewest decimals that read back as the same float. */
char *format_exact(char *to, float value);

/* A finite value as 1.23456789e-5: nine digits read back as the same float. */
char *format_scientific(char *to, float value);

/* With 1 to 9 decimals. */
char *format_time_fixed(char *to, int64_t time_ns, uint32_t time_frac_as, int decimals);

/* With as many decimals as it has. */
char *format_time_exact(char *to, int64_t time_ns, uint32_t time_frac_as);

#endif
