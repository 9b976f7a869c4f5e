/* The plain bytes of a file or pipe, with any gzip, zstd and UTF-16 undone. */
#ifndef IO_INPUT_H
#define IO_INPUT_H

#include "finder/base/crew.h"

typedef struct Input Input;

/* "-" is standard input. */
Input *input_open(const char *path, TfError *error);
void input_close(Input *input);

/* What messages call it. */
const char *input_name(const Input *input);

/* Lets half of these threads (0: each core) copy from a pipe, once it is busy. That is for data with
 * checksums: the pipe seems empty a little early, which misleads a writer that reuses pages after vmsplice.
 * Returns their crew, which lasts as long as the input. */
Crew *input_share_reads(Input *input, int threads, TfError *error);

/* A regular file can be read again after input_rewind; a pipe cannot. */
bool input_can_rewind(const Input *input);
bool input_rewind(Input *input, TfError *error);

/* How much of a regular file has been read, from 0 to 1; negative for a pipe. */
double input_progress(const Input *input);

/* Whether the unread bytes start with these. Consumes nothing. */
bool input_starts_with(Input *input, const char *signature, bool *matches, TfError *error);

/* Fills the buffer, but from a pipe takes only what arrives soon after the first byte.
 * *count is 0 only at the end. */
bool input_read(Input *input, void *buffer, size_t capacity, size_t *count, TfError *error);

/* As input_read, but waits for all of it: *count is short only at the end. */
bool input_read_fully(Input *input, void *buffer, size_t capacity, size_t *count, TfError *error);

/* As input_read, for up to `most_rows`, but waits for the rest of a row: only the end cuts one. */
bool input_read_rows(Input *input, void *buffer, size_t most_rows, size_t row_bytes, size_t *bytes,
                     TfError *error);

/* Random access, for threads that share the reading of a plain regular file: the bytes ahead (negative
 * for any other input), a read at an offset from the current position, and a move past what was read. */
int64_t input_bytes_ahead(const Input *input);
bool input_read_ahead(const Input *input, size_t offset, void *buffer, size_t count, TfError *error);
void input_skip(Input *input, size_t count);

/* For such a file too: the offset of the next byte, and a move that also sets a new end until a rewind. */
int64_t input_position(const Input *input);
void input_select(Input *input, int64_t begin, int64_t end);

/* From another thread: makes a read that waits on a pipe fail. */
void input_interrupt(Input *input);

/* From any thread: those that have left a busy pipe, and are yet to be read. */
size_t input_spooled_bytes(const Input *input);

#endif
