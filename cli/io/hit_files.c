#include "cli/io/hit_files.h"

#include "finder/base/array.h"
#include "finder/base/error.h"
#include "finder/base/hash.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    UNCOUNTED = -1,
    NO_PIPE = -1,
    USUAL_PIPE_BYTES = 1 << 16,
    TAIL_BYTES = 1 << 16, /* a row starts within these in every format that needs one to tell its place */
    TAIL_BATCH_HITS = 1 << 13,
    SEAM_NS = 1000000 /* two stretches of one stream may overlap by their disorder */
};

typedef struct {
    const char *path;
    bool is_regular;
    int64_t bytes, rows;
    Stretch place; /* of its rows, among those of all files */
    bool has_hits; /* so far as it has been read from its start */
    int64_t first_key, last_key, first_id;
} File;

struct HitFiles {
    bool is_live;
    HitFilesFacts facts;
    TfError joint_name;
    const char *model_path; /* of the file that gave the kind and the sides, or NULL */
    bool has_ids;           /* in all files or none, where there is an extent */

    HitReaderOptions options; /* with copies of the tubes and the map */
    Array said;               /* uint64_t: the hashes of the warnings so far */
    bool has_named_overlap, has_named_ids;

    size_t index; /* of the open file */
    int64_t rows_before;
    int64_t dropped[DROP_CAUSES], dropped_before[DROP_CAUSES];
    bool is_selected, needs_ids;
    Stretch selected;
    int64_t bytes_done, bytes_open, bytes_wanted; /* for the progress */

    pthread_mutex_t lock; /* guards the next three lines against other threads */
    HitReader *reader;
    int pipe; /* of a live run: a second way into the open pipe, to see how full it is */
    bool is_interrupted, is_opening_pipe;

    size_t count;
    File files[];
};

HitFiles *hit_files_new(const char *path, const char *const *more_paths, const HitReaderOptions *options,
                        bool drops_energies, TfError *error)
{
    const char *first_pair = drops_energies ? "edep_kev=," : "",
               *map = options->column_map ? options->column_map : "";
    size_t count = 1, tube_bytes = options->tubes ? options->tube_count * sizeof(TfTube) : 0,
           map_bytes = strlen(first_pair) + strlen(map) + 1;
    while (more_paths && more_paths[count - 1])
        count++;
    HitFiles *files =
        allocate_zeroed(1, sizeof *files + count * sizeof(File) + tube_bytes + map_bytes, error);
    if (!files)
        return NULL;
    *files =
        (HitFiles){.options = *options, .lock = PTHREAD_MUTEX_INITIALIZER, .pipe = NO_PIPE, .count = count};
    for (size_t i = 0; i < count; i++)
        files->files[i] = (File){.path = i ? more_paths[i - 1] : path, .rows = UNCOUNTED};
    char *copies = (char *)(files->files + count);
    if (options->tubes)
        files->options.tubes = memcpy(copies, options->tubes, tube_bytes);
    files->options.column_map = copies + tube_bytes;
    (void)stpcpy(stpcpy(copies + tube_bytes, first_pair), map);
    return files;
}

void hit_files_free(HitFiles *files)
{
    if (!files)
        return;
    hit_reader_close(files->reader);
    if (files->pipe != NO_PIPE)
        (void)close(files->pipe);
    free(files->said.items);
    free(files);
}

/* A file may be opened many times. */
static void warn_once(void *context, const char *line)
{
    HitFiles *files = context;
    uint64_t hash = stir_bytes(0, line, strlen(line)), *said = files->said.items;
    for (size_t i = 0; i < files->said.count; i++)
        if (said[i] == hash)
            return;
    if ((said = array_extend(&files->said, 1, sizeof hash, &(TfError){""}))) /* else it may come again */
        *said = hash;
    if (files->options.warn)
        files->options.warn(files->options.warn_context, line);
}

static const char *name_of(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

static bool is_blank(const HitReader *reader)
{
    return !reader->used[HIT_TUBE];
}

static bool check_likeness(HitFiles *files, const char *path, const HitReader *reader, TfError *error)
{
    static const char *const kind_names[] = {[TF_STREAM] = "a stream",
                                             [TF_EVENT_TIMES] = "separate events with times",
                                             [TF_EVENT_DRIFTS] = "separate events with drift radii"};
    HitFilesFacts *facts = &files->facts;
    if (is_blank(reader))
        return true;
    if (!files->model_path) {
        files->model_path = path;
        facts->kind = reader->kind;
        facts->sides = reader->sides & ~WITH_IDS;
    }
    const char *name = name_of(path), *model = name_of(files->model_path);
    if (reader->kind != facts->kind)
        return fail(error, "%s holds %s, but %s holds %s", name, kind_names[reader->kind], model,
                    kind_names[facts->kind]);
    for (int side = 0; side < HIT_SIDES; side++)
        if (((reader->sides & ~WITH_IDS) ^ facts->sides) >> side & 1)
            return fail(error, "only one of %s and %s has the column %s; --columns %s= leaves it out", model,
                        name, side_facts(side)->column, side_facts(side)->column);
    return true;
}

/* Closes the reader before. Fails once reading has been interrupted. */
static bool set_reader(HitFiles *files, HitReader *reader, int pipe, bool opens_pipe, TfError *error)
{
    pthread_mutex_lock(&files->lock);
    HitReader *before = files->reader;
    bool goes_on = !files->is_interrupted;
    if (files->pipe != NO_PIPE)
        (void)close(files->pipe);
    files->reader = reader;
    files->pipe = pipe;
    files->is_opening_pipe = opens_pipe && goes_on;
    pthread_mutex_unlock(&files->lock);
    hit_reader_close(before);
    return goes_on || fail(error, "%s: reading was stopped", files->facts.name);
}

static bool enter(HitFiles *files, size_t index, TfError *error)
{
    const File *file = &files->files[index];
    HitReaderOptions options = files->options;
    options.warn = warn_once;
    options.warn_context = files;
    options.dropped_rows = files->is_live ? files->dropped : NULL;
    files->index = index;
    files->bytes_open = file->bytes;
    if (!set_reader(files, NULL, NO_PIPE, !file->is_regular, error))
        return false;
    HitReader *reader = hit_reader_open(file->path, &options, error);
    int pipe = NO_PIPE; /* without it, the pipe counts as empty */
    if (reader && files->is_live && !file->is_regular)
        pipe = strcmp(file->path, "-") == 0 ? dup(STDIN_FILENO)
                                            : open(file->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return set_reader(files, reader, pipe, false, error) && reader &&
           check_likeness(files, file->path, reader, error);
}

static bool look_up(HitFiles *files, File *file, TfError *error)
{
    struct stat status;
    if ((strcmp(file->path, "-") == 0 ? fstat(STDIN_FILENO, &status) : stat(file->path, &status)) != 0)
        return fail(error, "%s: cannot open: %s", name_of(file->path), strerror(errno));
    file->is_regular = S_ISREG(status.st_mode);
    file->bytes = status.st_size;
    files->facts.can_rewind &= file->is_regular;
    return true;
}

static void start_pass(HitFiles *files)
{
    files->is_selected = false;
    files->rows_before = files->bytes_done = files->bytes_wanted = 0;
    for (File *file = files->files; file < files->files + files->count; file++) {
        files->bytes_wanted += file->bytes;
        file->has_hits = false;
    }
    files->bytes_open = files->files->bytes;
}

/* Without a count of its rows, a file with ids cannot tell where the ids of one without them begin. */
static void place_open_file(HitFiles *files)
{
    const HitReader *reader = files->reader;
    int64_t *extent = &files->facts.extent;
    if (!files->index)
        files->has_ids = reader->used[HIT_ID];
    if (*extent < 0 || reader->extent < 0 || files->has_ids != reader->used[HIT_ID]) {
        *extent = -1;
        return;
    }
    files->files[files->index].place = (Stretch){*extent, *extent + reader->extent};
    *extent += reader->extent;
}

void hit_files_go_live(HitFiles *files)
{
    files->is_live = true;
}

bool hit_files_open(HitFiles *files, TfError *error)
{
    HitFilesFacts *facts = &files->facts;
    *facts = (HitFilesFacts){name_of(files->files->path), files->count > 1, .can_rewind = true};
    if (facts->are_several) {
        fail(&files->joint_name, "%s to %s", facts->name, name_of(files->files[files->count - 1].path));
        facts->name = files->joint_name.text;
    }
    for (size_t i = 0; i < files->count; i++) {
        File *file = &files->files[i];
        if (!look_up(files, file, error) || (file->is_regular && !enter(files, i, error)))
            return false;
        if (file->is_regular)
            place_open_file(files);
        else
            facts->extent = -1;
    }
    start_pass(files);
    bool ok = (files->reader && !files->index) || enter(files, 0, error);
    while (ok && !files->model_path && files->index + 1 < files->count)
        ok = enter(files, files->index + 1, error);
    return ok;
}

HitFilesFacts hit_files_facts(const HitFiles *files)
{
    return files->facts;
}

HitBuffer hit_files_empty_buffer(const HitFiles *files)
{
    return (HitBuffer){.kind = files->facts.kind, .sides = files->facts.sides};
}

const HitReader *hit_files_reader(const HitFiles *files)
{
    return files->reader;
}

static bool overlap(const File *one, const File *other, TfHitKind kind)
{
    int64_t begin = one->first_key > other->first_key ? one->first_key : other->first_key,
            end = one->last_key < other->last_key ? one->last_key : other->last_key;
    if (begin > end)
        return false;
    uint64_t shared = (uint64_t)end - (uint64_t)begin;
    if (kind != TF_STREAM)
        return shared || one->first_key == other->first_key;
    return shared > SEAM_NS || shared > (uint64_t)(one->last_key - one->first_key) / 2 ||
           shared > (uint64_t)(other->last_key - other->first_key) / 2;
}

/* Files of different runs, each of which counts from 0, can be told from those of one run only by this. */
static void warn_of_strangers(HitFiles *files)
{
    const File *file = &files->files[files->index];
    bool is_stream = files->facts.kind == TF_STREAM;
    TfError warning;
    for (const File *earlier = files->files; file->has_hits && earlier < file; earlier++) {
        if (earlier->has_hits && !files->has_named_overlap && overlap(earlier, file, files->facts.kind)) {
            files->has_named_overlap = true;
            fail(&warning, "%s and %s cover the same %s; give the files of different runs one at a time",
                 name_of(earlier->path), name_of(file->path),
                 is_stream ? "times, so their hits are mixed" : "event ids, so those events are joined");
            warn_once(files, warning.text);
        }
        if (earlier->has_hits && !files->has_named_ids && earlier->first_id == file->first_id &&
            earlier->first_key != file->first_key) {
            files->has_named_ids = true;
            fail(&warning,
                 "%s and %s both have a hit_id %" PRId64 "; --columns hit_id= numbers the rows of all files",
                 name_of(earlier->path), name_of(file->path), file->first_id);
            warn_once(files, warning.text);
        }
    }
}

static void note_span(File *file, const HitBuffer *buffer, size_t added)
{
    if (!file->has_hits) {
        file->first_key = hit_key(buffer, buffer->count - added);
        file->first_id = hit_buffer_id(buffer, buffer->count - added);
    }
    file->has_hits = true;
    file->last_key = hit_key(buffer, buffer->count - 1);
}

/* Wraps round, so that the opposite shift undoes it. */
static void shift_ids(HitBuffer *buffer, int64_t shift)
{
    buffer->first_id += shift;
    for (size_t i = 0; shift && buffer->sides & WITH_IDS && i < buffer->count; i++)
        buffer->hit_ids[i] = (int64_t)((uint64_t)buffer->hit_ids[i] + (uint64_t)shift);
}

static bool select_in_open_file(HitFiles *files, TfError *error)
{
    Stretch place = files->files[files->index].place, wanted = files->selected;
    Stretch own = {wanted.begin > place.begin ? wanted.begin - place.begin : 0,
                   (wanted.end < place.end ? wanted.end : place.end) - place.begin};
    files->bytes_open = own.end - own.begin;
    return hit_reader_select(files->reader, own, files->needs_ids, error);
}

static bool has_next(const HitFiles *files)
{
    return files->index + 1 < files->count &&
           (!files->is_selected || files->files[files->index].place.end < files->selected.end);
}

static bool count_rows(HitFiles *files, size_t index, TfError *error)
{
    File *file = &files->files[index];
    if (file->rows != UNCOUNTED)
        return true;
    int64_t extent = file->place.end - file->place.begin;
    HitBuffer buffer = hit_files_empty_buffer(files);
    bool ok =
        enter(files, index, error) &&
        hit_reader_select(files->reader, (Stretch){extent > TAIL_BYTES ? extent - TAIL_BYTES : 0, extent},
                          true, error);
    for (size_t count = 1; ok && count; buffer.count = 0)
        ok = hit_reader_append(files->reader, TAIL_BATCH_HITS, &buffer, &count, error);
    hit_buffer_release(&buffer);
    file->rows = ok ? files->reader->hits_read : UNCOUNTED;
    return ok;
}

static bool count_rows_before(HitFiles *files, size_t index, TfError *error)
{
    files->rows_before = 0;
    for (size_t i = 0; files->needs_ids && !files->has_ids && i < index; i++) {
        if (!count_rows(files, i, error))
            return false;
        files->rows_before += files->files[i].rows;
    }
    return true;
}

static bool enter_selected(HitFiles *files, size_t index, TfError *error)
{
    return count_rows_before(files, index, error) &&
           ((files->reader && files->index == index) || enter(files, index, error)) &&
           select_in_open_file(files, error);
}

static bool enter_next(HitFiles *files, TfError *error)
{
    files->bytes_done += files->bytes_open;
    if (files->is_selected)
        return enter_selected(files, files->index + 1, error);
    files->rows_before += files->reader->hits_read;
    hit_files_count_drops(files, files->dropped_before);
    memset(files->dropped, 0, sizeof files->dropped);
    return enter(files, files->index + 1, error);
}

bool hit_files_append(HitFiles *files, size_t wanted, HitBuffer *buffer, size_t *count, TfError *error)
{
    for (;;) {
        /* A reader counts from its own first row. */
        int64_t shift = files->reader->used[HIT_ID] ? 0 : files->rows_before;
        shift_ids(buffer, -shift);
        bool ok = hit_reader_append_once(files->reader, wanted, buffer, count, error);
        shift_ids(buffer, shift);
        if (ok && *count && !files->is_selected)
            note_span(&files->files[files->index], buffer, *count);
        if (!ok || *count || files->reader->latest_have_holes)
            return ok;
        if (!files->is_selected && !files->is_live) /* where a wild time may stand first or last */
            warn_of_strangers(files);
        if (!has_next(files))
            return true;
        if (!enter_next(files, error))
            return false;
    }
}

bool hit_files_select(HitFiles *files, Stretch stretch, bool needs_ids, TfError *error)
{
    size_t index = 0;
    while (index + 1 < files->count && files->files[index].place.end <= stretch.begin)
        index++;
    files->is_selected = true;
    files->selected = stretch;
    files->needs_ids = needs_ids;
    files->bytes_done = 0;
    files->bytes_wanted = stretch.end - stretch.begin;
    return enter_selected(files, index, error);
}

bool hit_files_rewind(HitFiles *files, TfError *error)
{
    start_pass(files);
    return files->reader && !files->index ? hit_reader_rewind(files->reader, error) : enter(files, 0, error);
}

double hit_files_progress(const HitFiles *files)
{
    if (!files->facts.can_rewind)
        return -1;
    double done =
        (double)files->bytes_done + input_progress(files->reader->input) * (double)files->bytes_open;
    return done < (double)files->bytes_wanted ? done / (double)files->bytes_wanted : 1;
}

void hit_files_count_drops(const HitFiles *files, int64_t dropped[DROP_CAUSES])
{
    for (int cause = 0; cause < DROP_CAUSES; cause++)
        dropped[cause] = files->dropped_before[cause] + files->dropped[cause];
}

Backlog hit_files_backlog(HitFiles *files)
{
    int bytes = 0;
    pthread_mutex_lock(&files->lock);
    bool is_pipe = files->is_opening_pipe || (files->reader && !input_can_rewind(files->reader->input));
    if (files->pipe == NO_PIPE || ioctl(files->pipe, FIONREAD, &bytes) != 0)
        bytes = 0;
    int capacity = bytes ? fcntl(files->pipe, F_GETPIPE_SZ) : 0; /* negative for a socket */
    size_t spooled = files->reader ? input_spooled_bytes(files->reader->input) : 0;
    pthread_mutex_unlock(&files->lock);
    if (is_pipe && !bytes && !spooled)
        return NO_BACKLOG;
    return is_pipe && bytes < (capacity > 0 ? capacity : USUAL_PIPE_BYTES) / 2 ? SMALL_BACKLOG
                                                                               : LARGE_BACKLOG;
}

bool hit_files_interrupt(HitFiles *files)
{
    pthread_mutex_lock(&files->lock);
    files->is_interrupted = true;
    if (files->reader)
        input_interrupt(files->reader->input);
    bool will_notice = !files->is_opening_pipe;
    pthread_mutex_unlock(&files->lock);
    return will_notice;
}
