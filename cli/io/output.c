#include "cli/io/output.h"

#include "cli/io/pipe.h"
#include "finder/base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23 /* Linux before 5.14 refuses it */
#endif

enum {
    MAX_STAGED = 16,
    NOT_STAGED = -1,
    MAPPED_STEP_BYTES = 1 << 18, /* the pages that the kernel has cleared are still in the cache */
    GROWTH_BYTES = 1 << 27       /* a file can grow only between writes, so it does that seldom */
};

struct Output {
    FILE *file;
    int failure; /* the errno of the first failed write */
    int slot;    /* in `staged`, or NOT_STAGED */
    char name[PATH_MAX], final_path[PATH_MAX];
    char *mapping; /* while it is shared; as long as its file system, and so past its end */
    size_t mapped_bytes;
    atomic_bool is_being_written;
};

bool has_extension(const char *path, const char *extension)
{
    const char *dot = path ? strrchr(path, '.') : NULL;
    return dot && strcasecmp(dot, extension) == 0;
}

bool path_is_npy(const char *path)
{
    return has_extension(path, ".npy");
}

char *npy_hit_ids_path(const char *tracks_path, TfError *error)
{
    static const char ending[] = ".hit_ids.npy";
    size_t stem_length = strlen(tracks_path) - (path_is_npy(tracks_path) ? strlen(".npy") : 0);
    char *path = allocate_zeroed(stem_length + sizeof ending, 1, error);
    if (path)
        (void)snprintf(path, stem_length + sizeof ending, "%.*s%s", (int)stem_length, tracks_path, ending);
    return path;
}

bool is_standard_output(const char *path)
{
    return !path || strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
}

bool check_one_standard_output(const char *const *paths, size_t count, TfError *error)
{
    size_t standard = 0;
    for (size_t i = 0; i < count; i++)
        standard += paths[i] && is_standard_output(paths[i]);
    return standard < 2 || fail(error, "two outputs cannot both go to standard output");
}

/* Static, so that a signal handler on any thread can read it at any time. */
static struct {
    atomic_bool taken, exists;
    char path[STAGED_PATH_BYTES];
    const Output *owner;
} staged[MAX_STAGED];

static void remove_staged_files(void)
{
    for (int slot = 0; slot < MAX_STAGED; slot++)
        if (atomic_load(&staged[slot].exists))
            (void)unlink(staged[slot].path);
}

static void stop_on_signal(int number)
{
    static atomic_flag stopping = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&stopping))
        return;
    remove_staged_files();
    const char *line = number == SIGINT ? "tripletfinder: interrupted before the output was complete\n"
                                        : "tripletfinder: terminated before the output was complete\n";
    if (write(STDERR_FILENO, line, strlen(line)) < 0)
        errno = 0; /* there is nowhere else to say it */
    /* Dying by the signal itself lets a calling shell stop its loop. */
    (void)signal(number, SIG_DFL);
    (void)raise(number);
}

void output_catch_signals(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        struct sigaction before, action = {.sa_handler = stop_on_signal, .sa_flags = SA_RESTART};
        if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler == SIG_DFL) /* nohup stays nohup */
            (void)sigaction(numbers[i], &action, NULL);
    }
    static atomic_flag registered = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&registered)) /* OpenMP exits by itself if it cannot start a thread */
        (void)atexit(remove_staged_files);
    /* A closed pipe and a file size limit then show as failed writes. */
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
}

static bool is_same_file(const struct stat *one, const struct stat *other)
{
    return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

static bool is_an_input(const struct stat *target, const char *const *input_paths)
{
    for (; input_paths && *input_paths; input_paths++) {
        struct stat input;
        int failed =
            strcmp(*input_paths, "-") == 0 ? fstat(STDIN_FILENO, &input) : stat(*input_paths, &input);
        if (!failed && S_ISREG(input.st_mode) && is_same_file(&input, target))
            return true;
    }
    return false;
}

static int claim_slot(void)
{
    for (int slot = 0; slot < MAX_STAGED; slot++)
        if (!atomic_exchange(&staged[slot].taken, true))
            return slot;
    errno = EMFILE;
    return NOT_STAGED;
}

/* Returns a descriptor, or -1 with errno set. `replaced` is NULL for a new file. */
static int open_staged(Output *output, const char *path, const struct stat *replaced)
{
    /* Resolving the path keeps a symbolic link, and replaces the file behind it. */
    if (replaced && (access(path, W_OK) != 0 || !realpath(path, output->final_path)))
        return -1;
    output->slot = claim_slot();
    if (output->slot == NOT_STAGED)
        return -1;
    staged[output->slot].owner = output;
    const char *slash = strrchr(output->final_path, '/');
    int folder_length = slash ? (int)(slash + 1 - output->final_path) : 0, descriptor = -1;
    char *staged_path = staged[output->slot].path;
    errno = EEXIST;
    for (int attempt = 0; descriptor < 0 && errno == EEXIST; attempt++) {
        (void)snprintf(staged_path, sizeof staged->path, "%.*s.tripletfinder-%ld-%d.part", folder_length,
                       output->final_path, (long)getpid(), attempt);
        descriptor = open(staged_path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    }
    atomic_store(&staged[output->slot].exists, descriptor >= 0);
    if (descriptor >= 0 && replaced) /* some file systems have no modes */
        (void)fchmod(descriptor, replaced->st_mode & 0777);
    return descriptor;
}

/* Cuts the path at its last slash. Returns the file's own name, or NULL if there is no such folder. */
static const char *find_folder(char *path, struct stat *folder)
{
    char *slash = strrchr(path, '/');
    if (slash)
        *slash = 0;
    return stat(!slash ? "." : slash == path ? "/" : path, folder) != 0 ? NULL : slash ? slash + 1 : path;
}

/* The later rename would silently replace the earlier. */
static bool is_staged_twice(const Output *output)
{
    for (int slot = 0; output_is_staged(output) && slot < MAX_STAGED; slot++) {
        if (slot == output->slot || !atomic_load(&staged[slot].exists))
            continue;
        char paths[2][PATH_MAX];
        struct stat folders[2];
        const char *one = find_folder(memcpy(paths[0], output->final_path, PATH_MAX), &folders[0]),
                   *other =
                       find_folder(memcpy(paths[1], staged[slot].owner->final_path, PATH_MAX), &folders[1]);
        if (one && other && strcmp(one, other) == 0 && is_same_file(&folders[0], &folders[1]))
            return true;
    }
    return false;
}

/* Plain text under a name such as tracks.csv.gz would mislead whoever opens it. */
static bool check_extension(const char *path, TfError *error)
{
    static const char *const others[] = {".gz",  ".zst", ".bz2",  ".xz",  ".zip",
                                         ".npz", ".h5",  ".hdf5", ".xlsx"};
    if (has_extension(path, ".root") || has_extension(path, ".parquet"))
        return fail(error, "cannot write %s: only the command of the Python package writes %s", path,
                    strrchr(path, '.'));
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        if (has_extension(path, others[i]))
            return fail(error, "cannot write %s: this program writes no %s files, and packs none", path,
                        others[i]);
    return true;
}

static bool open_file(Output *output, const char *path, const char *const *input_paths, TfError *error)
{
    bool is_standard = !path || strcmp(path, "-") == 0;
    if (!is_standard && (!*path || strlen(path) >= PATH_MAX))
        return fail(error, "the output's name is %s", *path ? "too long" : "empty");
    if (!is_standard && !check_extension(path, error))
        return false;
    (void)snprintf(output->name, sizeof output->name, "%s", is_standard ? "standard output" : path);
    struct stat target, standard;
    bool exists = (is_standard ? fstat(STDOUT_FILENO, &target) : stat(path, &target)) == 0;
    if (exists && is_an_input(&target, input_paths))
        return fail(error, "%s is also an input, and will not be written over", output->name);
    is_standard |= exists && fstat(STDOUT_FILENO, &standard) == 0 && is_same_file(&target, &standard);
    (void)snprintf(output->final_path, sizeof output->final_path, "%s", is_standard ? "/dev/stdout" : path);
    int descriptor = is_standard ? dup(STDOUT_FILENO)
                     : exists && !S_ISREG(target.st_mode)
                         ? open(path, O_WRONLY | O_CLOEXEC)
                         : open_staged(output, path, exists ? &target : NULL);
    output->file = descriptor >= 0 ? fdopen(descriptor, "w") : NULL;
    if (output->file)
        return !is_staged_twice(output) || fail(error, "%s is named for two outputs", output->name);
    fail(error, "cannot write to %s: %s", output->name, strerror(errno));
    if (descriptor >= 0)
        (void)close(descriptor);
    return false;
}

Output *output_open(const char *path, const char *const *input_paths, TfError *error)
{
    output_catch_signals();
    Output *output = allocate_zeroed(1, sizeof *output, error);
    if (!output)
        return NULL;
    output->slot = NOT_STAGED;
    if (open_file(output, path, input_paths, error))
        return output;
    output_discard(output);
    return NULL;
}

const char *output_name(const Output *output)
{
    return output->name;
}

bool output_is_staged(const Output *output)
{
    return output->slot != NOT_STAGED;
}

const char *output_open_path(const Output *output)
{
    return output_is_staged(output) ? staged[output->slot].path : output->final_path;
}

bool output_address(const Output *output, OutputAddress *address)
{
    struct stat status;
    if (!output_is_staged(output) || fstat(fileno(output->file), &status) != 0)
        return false;
    *address = (OutputAddress){.device = status.st_dev, .inode = status.st_ino};
    memcpy(address->name, output->name, sizeof address->name);
    memcpy(address->path, staged[output->slot].path, sizeof address->path);
    return true;
}

Output *output_reopen(const OutputAddress *address, int64_t offset)
{
    Output *output = calloc(1, sizeof *output);
    if (!output)
        return NULL;
    output->slot = NOT_STAGED;
    memcpy(output->name, address->name, sizeof output->name);
    struct stat status;
    if ((output->file = fopen(address->path, "r+e")) && fstat(fileno(output->file), &status) == 0 &&
        status.st_dev == address->device && status.st_ino == address->inode &&
        fseeko(output->file, offset, SEEK_SET) == 0)
        return output;
    output_discard(output);
    return NULL;
}

static bool record(Output *output, bool worked, TfError *error)
{
    if (!worked && !output->failure)
        output->failure = errno ? errno : EIO;
    return !output->failure ||
           fail(error, "cannot write to %s: %s", output->name,
                output->failure == EPIPE ? "its reader closed the pipe" : strerror(output->failure));
}

bool output_write(Output *output, const void *bytes, size_t count, TfError *error)
{
    return record(output, !output->failure && (!count || fwrite(bytes, 1, count, output->file) == count),
                  error);
}

bool output_give(Output *output, const char *bytes, size_t count, TfError *error)
{
    size_t given = output_flush(output, error) ? pipe_give(fileno(output->file), bytes, count) : 0;
    return output_write(output, bytes + given, count - given, error);
}

bool output_is_pipe(const Output *output)
{
    struct stat status;
    return fstat(fileno(output->file), &status) == 0 && S_ISFIFO(status.st_mode);
}

bool output_vprintf(Output *output, TfError *error, const char *format, va_list arguments)
{
    return record(output, !output->failure && vfprintf(output->file, format, arguments) >= 0, error);
}

bool output_printf(Output *output, TfError *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    bool worked = output_vprintf(output, error, format, arguments);
    va_end(arguments);
    return worked;
}

bool output_flush(Output *output, TfError *error)
{
    return record(output, !output->failure && fflush(output->file) == 0, error);
}

int64_t output_share(Output *output)
{
    int descriptor = fileno(output->file);
    struct statfs system;
    struct rlimit addresses;
    TfError kept; /* by the output, for its commit */
    if (!output_is_staged(output) || fstatfs(descriptor, &system) != 0 || system.f_type != TMPFS_MAGIC ||
        getrlimit(RLIMIT_AS, &addresses) != 0 || addresses.rlim_cur != RLIM_INFINITY ||
        !output_flush(output, &kept))
        return -1;
    output->mapped_bytes = (size_t)system.f_blocks * (size_t)system.f_bsize;
    char *mapping = mmap(NULL, output->mapped_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    output->mapping = mapping == MAP_FAILED ? NULL : mapping;
    return output->mapping ? ftello(output->file) : -1;
}

/* False leaves it to a write, which can name the cause. */
static bool fill_mapping(const Output *output, size_t offset, const char *bytes, size_t count)
{
    int descriptor = fileno(output->file);
    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE), end = offset + count;
    struct stat status;
    /* Unlike ftruncate, fallocate cannot cut off what another thread has put further on. */
    bool ok =
        end <= output->mapped_bytes && fstat(descriptor, &status) == 0 &&
        ((size_t)status.st_size >= end || fallocate(descriptor, 0, (off_t)(end + GROWTH_BYTES), 1) == 0);
    if (!ok)
        return false;
    for (size_t at = offset; ok && at < end; at += MAPPED_STEP_BYTES) {
        size_t step = end - at < MAPPED_STEP_BYTES ? end - at : MAPPED_STEP_BYTES, lead = at % page_bytes;
        /* On a full file system this fails, where the copy would end the program by SIGBUS. */
        if ((ok = madvise(output->mapping + at - lead, lead + step, MADV_POPULATE_WRITE) == 0))
            memcpy(output->mapping + at, bytes + (at - offset), step);
    }
    /* The pages stay in the file, and no longer count as this program's memory. */
    size_t lead = offset % page_bytes;
    return madvise(output->mapping + offset - lead, lead + count, MADV_DONTNEED) == 0 && ok;
}

static bool write_at(const Output *output, int64_t offset, const char *bytes, size_t count, TfError *error)
{
    for (size_t done = 0; done < count;) {
        ssize_t taken = pwrite(fileno(output->file), bytes + done, count - done, offset + (int64_t)done);
        if (taken <= 0)
            return fail(error, "cannot write to %s: %s", output->name, strerror(taken ? errno : EIO));
        done += (size_t)taken;
    }
    return true;
}

/* A write takes half the work of the mapping, so that is only for who would have to wait. */
bool output_place(Output *output, int64_t offset, const void *bytes, size_t count, TfError *error)
{
    if (atomic_exchange(&output->is_being_written, true))
        return fill_mapping(output, (size_t)offset, bytes, count) ||
               write_at(output, offset, bytes, count, error);
    bool ok = write_at(output, offset, bytes, count, error);
    atomic_store(&output->is_being_written, false);
    return ok;
}

bool output_stop_sharing(Output *output, int64_t file_bytes, TfError *error)
{
    return record(output, ftruncate(fileno(output->file), file_bytes) == 0, error);
}

bool output_patch_start(Output *output, const void *bytes, size_t count, TfError *error)
{
    return output_flush(output, error) &&
           record(output, pwrite(fileno(output->file), bytes, count, 0) == (ssize_t)count, error);
}

static bool is_scratch;

void outputs_are_scratch(bool they_are)
{
    is_scratch = they_are;
}

/* A file system that cannot do it says so in one of these ways; EBADF is for a folder. */
static bool sync_to_disk(int descriptor)
{
    return is_scratch || fsync(descriptor) == 0 || errno == EINVAL || errno == ENOTSUP || errno == ENOSYS ||
           errno == EBADF;
}

/* The bytes must reach the disk before the name does, or a crash could leave an empty file for the old one.
 */
static bool close_file(Output *output, TfError *error)
{
    if (output_is_staged(output) &&
        !(output_flush(output, error) && record(output, sync_to_disk(fileno(output->file)), error)))
        return false;
    bool worked = fclose(output->file) == 0;
    output->file = NULL;
    return record(output, worked, error);
}

static bool put_in_place(Output *output, TfError *error)
{
    if (!output_is_staged(output))
        return true;
    if (!record(output, rename(staged[output->slot].path, output->final_path) == 0, error))
        return false;
    atomic_store(&staged[output->slot].exists, false);
    return true;
}

static bool sync_folder(Output *output, TfError *error)
{
    char path[PATH_MAX];
    /* A folder that may be written but not read cannot be synced. */
    int folder = output_is_staged(output)
                     ? open(dirname(memcpy(path, output->final_path, sizeof path)), O_RDONLY | O_CLOEXEC)
                     : -1;
    if (folder < 0)
        return true;
    bool ok = record(output, sync_to_disk(folder), error);
    (void)close(folder);
    return ok;
}

bool output_commit_all(Output **outputs, size_t count, TfError *error)
{
    bool ok = true;
    for (size_t i = 0; i < count; i++)
        ok = ok && (!outputs[i] || close_file(outputs[i], error));
    for (size_t i = 0; i < count; i++)
        ok = ok && (!outputs[i] || put_in_place(outputs[i], error));
    for (size_t i = 0; i < count; i++)
        ok = ok && (!outputs[i] || sync_folder(outputs[i], error));
    for (size_t i = 0; i < count; i++) {
        output_discard(outputs[i]);
        outputs[i] = NULL;
    }
    return ok;
}

bool output_commit(Output *output, TfError *error)
{
    return output_commit_all(&output, 1, error);
}

void output_discard(Output *output)
{
    if (!output)
        return;
    if (output->mapping)
        (void)munmap(output->mapping, output->mapped_bytes);
    if (output->file)
        (void)fclose(output->file);
    if (output_is_staged(output)) {
        if (atomic_load(&staged[output->slot].exists))
            (void)unlink(staged[output->slot].path);
        atomic_store(&staged[output->slot].exists, false);
        atomic_store(&staged[output->slot].taken, false);
    }
    free(output);
}
