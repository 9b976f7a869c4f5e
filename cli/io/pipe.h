/* Several GB/s through a pipe. Linux copies into and out of one under a single lock, so these only move its
 * pages there, and leave the copying to many threads. Where the system refuses, it costs only speed. */
#ifndef IO_PIPE_H
#define IO_PIPE_H

#include <stdbool.h>
#include <stddef.h>

enum {
    USUAL_MOST_PIPE_BYTES = 1 << 20, /* more takes root, or a higher fs.pipe-max-size */
    HUGE_PAGE_BYTES = 1 << 21,
    MOST_BRANCHES = 16
};

/* Gives it room for `bytes`, or for as many as are allowed. */
void pipe_widen(int pipe, int bytes);

/* Passes the pages themselves, and returns how many of the bytes went. They must not be written to until
 * pipe_disown() has put fresh pages in their place, as nobody can tell when the last reader is done. */
size_t pipe_give(int pipe, const char *bytes, size_t count);
bool pipe_disown(char *page, size_t bytes);

/* Pipes of our own that take over a pipe's pages, for a thread each to read. They start as zeros. */
typedef struct {
    int count, filled; /* the last that is filled may take more */
    int ends[MOST_BRANCHES][2];
    size_t bytes[MOST_BRANCHES];
} Branches;

/* Opens as many as it can, which may be none. */
void branches_open(Branches *branches);
void branches_close(Branches *branches);

/* Takes up to `most` bytes from a pipe that has some. Returns 0 if they are full, or the pipe has ended. */
size_t branches_take(Branches *branches, int pipe, size_t most);

/* Copies out all that they have taken. Sets errno if it fails. */
bool branches_empty(Branches *branches, char *to, int threads);

#endif
