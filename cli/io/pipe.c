#include "cli/io/pipe.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

enum { READ_END, WRITE_END, BRANCH_BYTES = 1 << 22 };

void pipe_widen(int pipe, int bytes)
{
    int now = fcntl(pipe, F_GETPIPE_SZ);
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

void branches_open(Branches *branches)
{
    while (branches->count < MOST_BRANCHES && pipe2(branches->ends[branches->count], O_CLOEXEC) == 0)
        pipe_widen(branches->ends[branches->count++][WRITE_END], BRANCH_BYTES);
}

void branches_close(Branches *branches)
{
    for (int i = 0; i < branches->count; i++) {
        (void)close(branches->ends[i][READ_END]);
        (void)close(branches->ends[i][WRITE_END]);
    }
    *branches = (Branches){0};
}

size_t branches_take(Branches *branches, int pipe, size_t most)
{
    for (int i = branches->filled ? branches->filled - 1 : 0; i < branches->count; i++) {
        ssize_t taken = splice(pipe, NULL, branches->ends[i][WRITE_END], NULL, most, SPLICE_F_NONBLOCK);
        if (taken > 0) {
            branches->filled = i + 1;
            branches->bytes[i] += (size_t)taken;
            return (size_t)taken;
        }
        if (!taken || errno != EAGAIN)
            break;
    }
    return 0;
}

/* Returns 0, or an errno. */
static int read_all(int pipe, char *to, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t count = read(pipe, to + done, bytes - done);
        if (!count || (count < 0 && errno != EINTR))
            return count ? errno : EIO;
        done += count > 0 ? (size_t)count : 0;
    }
    return 0;
}

bool branches_empty(Branches *branches, char *to, int threads)
{
    const int count = branches->filled;
    char *starts[MOST_BRANCHES];
    int failures[MOST_BRANCHES], failure = 0;
    for (int i = 0; i < count; to += branches->bytes[i++])
        starts[i] = to;
#pragma omp parallel for num_threads(threads) schedule(dynamic) if (count > 1)
    for (int i = 0; i < count; i++)
        failures[i] = read_all(branches->ends[i][READ_END], starts[i], branches->bytes[i]);
    for (int i = 0; i < count; i++) {
        failure = failures[i] ? failures[i] : failure;
        branches->bytes[i] = 0;
    }
    branches->filled = 0;
    errno = failure;
    return !failure;
}
