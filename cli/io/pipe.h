/* Several GB/s through a pipe. Linux copies into and out of one under a single lock, so these only move its
 * pages there, and leave the copying to many threads. Where the system refuses, it costs only speed. */
#ifndef IO_PIPE_H
#define IO_PIPE_H

#include "finder/base/crew.h"

#include <stdatomic.h>

enum { HUGE_PAGE_BYTES = 1 << 21 };

/* Gives it the room that needs no privilege, or as much as is allowed. */
void pipe_widen(int pipe);

/* Passes the pages themselves, and returns how many of the bytes went. They must not be written to until
 * pipe_disown() has put fresh pages in their place, as nobody can tell when the last reader is done. */
size_t pipe_give(int pipe, const char *bytes, size_t count);
bool pipe_disown(char *page, size_t bytes);

/* A thread that moves a pipe's pages on into a ring of pipes of our own. So its writer need not wait while
 * the last bytes are worked on, and many threads can read at once. */
typedef struct Spool Spool;

/* NULL where the system refuses. It keeps the count of the bytes that it holds. */
Spool *spool_open(int pipe, atomic_size_t *held_bytes);

/* It takes no more from the pipe, and ends once it has been read. */
void spool_stop(Spool *spool);

/* SPOOL_ENDED: it is empty for good, and what else there is must be read from the pipe itself. */
typedef enum { SPOOL_EMPTY, SPOOL_READY, SPOOL_ENDED } SpoolState;
SpoolState spool_wait(Spool *spool, int most_ms);

/* Once it is ready. Copies out what it has, up to *count bytes, and leaves there how many. */
bool spool_read(Spool *spool, Crew *crew, char *to, size_t *count, TfError *error);

/* Takes NULL. */
void spool_close(Spool *spool);

#endif
