#include "cli/io/pipe.h"

#include "finder/base/error.h"
#include "finder/base/timed_wait.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

enum { READ_END, WRITE_END };
enum { PIPE_BYTES = 1 << 20, BRANCHES = 32, CLOSING_CHECK_MS = 20 };

typedef struct {
    int ends[2];
    size_t bytes; /* it is filled only when it has none */
} Branch;

struct Spool {
    int pipe, branch_count;
    atomic_size_t *held_bytes;
    int oldest; /* the reader's */
    pthread_t thread;
    pthread_mutex_t lock; /* guards these two, and the branches' bytes */
    bool closing, ended;
    pthread_cond_t filled, emptied;
    Branch branches[BRANCHES];
};

void pipe_widen(int pipe)
{
    int now = fcntl(pipe, F_GETPIPE_SZ), bytes = PIPE_BYTES;
    while (now > 0 && bytes > now && fcntl(pipe, F_SETPIPE_SZ, bytes) < 0)
        bytes /= 2;
}

size_t pipe_give(int pipe, const char *bytes, size_t count)
{
    size_t given = 0;
    for (ssize_t more = 0; given < count && more >= 0; given += more > 0 ? (size_t)more : 0)
        more = vmsplice(pipe, &(struct iovec){(void *)(bytes + given), count - given}, 1, 0);
    return given;
}

bool pipe_disown(char *page, size_t bytes)
{
    return madvise(page, bytes, MADV_DONTNEED) == 0;
}

/* 0 if none have come yet, and negative if no more will. */
static ssize_t take_pages(int pipe, const Branch *branch)
{
    if (poll(&(struct pollfd){pipe, POLLIN, 0}, 1, CLOSING_CHECK_MS) == 0)
        return 0;
    ssize_t taken = splice(pipe, NULL, branch->ends[WRITE_END], NULL, PIPE_BYTES, SPLICE_F_NONBLOCK);
    return taken > 0 ? taken : taken < 0 && errno == EAGAIN ? 0 : -1;
}

static void *fill_branches(void *argument)
{
    Spool *spool = argument;
    pthread_mutex_lock(&spool->lock);
    for (int next = 0; !spool->closing && !spool->ended;) {
        Branch *branch = &spool->branches[next];
        if (branch->bytes) {
            pthread_cond_wait(&spool->emptied, &spool->lock);
            continue;
        }
        pthread_mutex_unlock(&spool->lock);
        ssize_t taken = take_pages(spool->pipe, branch);
        pthread_mutex_lock(&spool->lock);
        spool->ended = taken < 0;
        if (taken > 0) {
            branch->bytes = (size_t)taken;
            *spool->held_bytes += (size_t)taken;
            next = (next + 1) % BRANCHES;
        }
        pthread_cond_signal(&spool->filled);
    }
    spool->ended = true;
    pthread_cond_signal(&spool->filled);
    pthread_mutex_unlock(&spool->lock);
    return NULL;
}

static void free_spool(Spool *spool)
{
    for (const Branch *branch = spool->branches; branch < spool->branches + spool->branch_count; branch++) {
        (void)close(branch->ends[READ_END]);
        (void)close(branch->ends[WRITE_END]);
    }
    free(spool);
}

Spool *spool_open(int pipe, atomic_size_t *held_bytes)
{
    Spool *spool = malloc(sizeof *spool);
    if (!spool)
        return NULL;
    *spool = (Spool){pipe, .held_bytes = held_bytes, .lock = PTHREAD_MUTEX_INITIALIZER,
                     .emptied = PTHREAD_COND_INITIALIZER};
    start_timed_condition(&spool->filled);
    while (spool->branch_count < BRANCHES && pipe2(spool->branches[spool->branch_count].ends, O_CLOEXEC) == 0)
        pipe_widen(spool->branches[spool->branch_count++].ends[WRITE_END]);
    if (spool->branch_count == BRANCHES && pthread_create(&spool->thread, NULL, fill_branches, spool) == 0)
        return spool;
    free_spool(spool);
    return NULL;
}

SpoolState spool_wait(Spool *spool, int most_ms)
{
    const uint64_t end_ns = clock_ns() + (uint64_t)most_ms * 1000000;
    const Branch *oldest = &spool->branches[spool->oldest];
    pthread_mutex_lock(&spool->lock);
    while (!oldest->bytes && !spool->ended && wait_until(&spool->filled, &spool->lock, end_ns))
        continue;
    SpoolState state = oldest->bytes ? SPOOL_READY : spool->ended ? SPOOL_ENDED : SPOOL_EMPTY;
    pthread_mutex_unlock(&spool->lock);
    return state;
}

/* Where the bytes of the branches go, from the oldest on. */
typedef struct {
    Spool *spool;
    int oldest;
    char *starts[BRANCHES + 1];
} Emptying;

static bool empty_branch(void *context, LoopShare share, TfError *error)
{
    const Emptying *emptying = context;
    Spool *spool = emptying->spool;
    Branch *branch = &spool->branches[(emptying->oldest + share.index) % BRANCHES];
    char *start = emptying->starts[share.index], *end = emptying->starts[share.index + 1];
    for (char *next = start; next < end;) {
        ssize_t count = read(branch->ends[READ_END], next, (size_t)(end - next));
        if (!count || (count < 0 && errno != EINTR))
            return fail(error, "cannot read from a pipe: %s", strerror(count ? errno : EIO));
        next += count > 0 ? count : 0;
    }
    pthread_mutex_lock(&spool->lock);
    branch->bytes -= (size_t)(end - start);
    pthread_cond_signal(&spool->emptied);
    pthread_mutex_unlock(&spool->lock);
    return true;
}

bool spool_read(Spool *spool, Crew *crew, char *to, size_t *count, TfError *error)
{
    Emptying emptying = {spool, spool->oldest, {to}};
    size_t left = *count;
    int shares = 0;
    pthread_mutex_lock(&spool->lock);
    for (size_t bytes = 0; left && shares < BRANCHES && (bytes = spool->branches[spool->oldest].bytes);) {
        spool->oldest = (spool->oldest + (bytes <= left)) % BRANCHES;
        left -= bytes < left ? bytes : left;
        emptying.starts[++shares] = to + (*count - left);
    }
    pthread_mutex_unlock(&spool->lock);
    *count -= left;
    *spool->held_bytes -= *count;
    return crew_share(crew, 0, shares, empty_branch, &emptying, error);
}

void spool_stop(Spool *spool)
{
    pthread_mutex_lock(&spool->lock);
    spool->closing = true;
    pthread_cond_signal(&spool->emptied);
    pthread_mutex_unlock(&spool->lock);
}

void spool_close(Spool *spool)
{
    if (!spool)
        return;
    spool_stop(spool);
    pthread_join(spool->thread, NULL);
    free_spool(spool);
}
