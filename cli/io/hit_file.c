#include "cli/io/hit_file.h"

#include "finder/base/compare.h"
#include "finder/base/error.h"
#include "finder/base/parallel.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { WHOLE_FILE_STEP_HITS = 1 << 21 };

#define FORMAT_ADDRESS(name) &hit_format_##name,
#define FORMAT_NAME(name) #name,
const HitFormat *const hit_formats[] = {HIT_FORMATS(FORMAT_ADDRESS) NULL};
const char *const hit_format_names[] = {HIT_FORMATS(FORMAT_NAME) NULL};

const HitFormat *hit_format_of_path(const char *path)
{
    for (const HitFormat *const *format = hit_formats; *format; format++)
        if (has_extension(path, (*format)->extension))
            return *format;
    return hit_formats[0];
}

static const char mapping_advice[] = "--columns maps other names";

/* The aliases are PandaRoot's and LOTF's names. */
#define SIDE_COLUMN(tag, member, Type, column, others)                                                       \
    {.name = (column), .optional = true, .is_lenient = (tag) == SIDE_EDEP, .aliases = (others)},
static const Column standard_columns[HIT_COLUMN_COUNT] = {
    [HIT_TUBE] = {.name = "tube_id", .aliases = "fTubeID detID", .advice = mapping_advice},
    [HIT_TIME] = {.name = "time_ns", .optional = true, .aliases = "fTimeStamp"},
    [HIT_TIME_FRAC] = {.name = "time_frac_ns", .optional = true},
    HIT_SIDE_ARRAYS(SIDE_COLUMN)};

static bool map_column(HitReader *reader, Text pair, TfError *error)
{
    const char *equals = memchr(pair.begin, '=', text_length(pair));
    Text ours = {pair.begin, equals}, theirs = equals ? text_trim((Text){equals + 1, pair.end}) : pair;
    for (int i = 0; equals && text_length(theirs) < MAX_COLUMN_NAME_BYTES && i < HIT_COLUMN_COUNT; i++) {
        int position = NO_COLUMN;
        if (!columns_find(&standard_columns[i], 1, &ours, 1, &position) ||
            (i == HIT_TUBE && !text_length(theirs)))
            continue;
        (void)snprintf(reader->mapped_names[i], MAX_COLUMN_NAME_BYTES, "%.*s", (int)text_length(theirs),
                       theirs.begin);
        reader->columns[i] = (Column){.name = reader->mapped_names[i],
                                      .optional = !text_length(theirs),
                                      .replaces = &standard_columns[i]};
        return true;
    }
    char names[HIT_COLUMN_COUNT * MAX_COLUMN_NAME_BYTES], *end = names;
    for (int i = 0; i < HIT_COLUMN_COUNT; i++)
        end = stpcpy(stpcpy(end, !i                         ? ""
                                 : i + 1 < HIT_COLUMN_COUNT ? ", "
                                                            : " or "),
                     standard_columns[i].name);
    return fail(error, "--columns takes pairs such as tube_id=straw, for %s, not '%s'", names,
                text_excerpt(pair).text);
}

static bool name_columns(HitReader *reader, const char *map, TfError *error)
{
    memcpy(reader->columns, standard_columns, sizeof standard_columns);
    while (map && *map) {
        const char *end = map + strcspn(map, ",");
        if (!map_column(reader, (Text){map, end}, error))
            return false;
        map = *end ? end + 1 : end;
    }
    return true;
}

bool hit_column_map_check(const char *column_map, TfError *error)
{
    HitReader reader;
    return name_columns(&reader, column_map, error);
}

static bool allow_tubes(HitReader *reader, const TfTube *tubes, size_t tube_count, TfError *error)
{
    memset(reader->is_dense_tube, !tubes, sizeof reader->is_dense_tube);
    if (!tubes)
        return true;
    reader->tube_ids = allocate_zeroed(tube_count, sizeof(int32_t), error);
    if (!reader->tube_ids)
        return false;
    for (size_t i = 0; i < tube_count; i++) {
        reader->tube_ids[i] = tubes[i].tube_id;
        if ((uint32_t)tubes[i].tube_id < DENSE_TUBE_IDS)
            reader->is_dense_tube[tubes[i].tube_id] = true;
    }
    qsort(reader->tube_ids, tube_count, sizeof(int32_t), compare_int32);
    return true;
}

bool hit_reader_choose_kind(HitReader *reader, const UnusedColumns *unused, TfError *error)
{
    const char *name = input_name(reader->input);
    bool *used = reader->used;
    if (used[HIT_DRIFT] && !used[HIT_EVENT] && used[HIT_TIME]) {
        used[HIT_DRIFT] = false;
        hit_reader_warn(reader, WARN_SPARE, "%s: drift_cm is not used, as drift radii need event_id", name);
    }
    reader->kind = used[HIT_DRIFT] ? TF_EVENT_DRIFTS : used[HIT_EVENT] ? TF_EVENT_TIMES : TF_STREAM;
    for (int side = 0; side < HIT_SIDES; side++)
        reader->sides |= used[HIT_FIRST_SIDE + side] ? 1u << side : 0;
    const char *missing = used[HIT_DRIFT]  ? (used[HIT_EVENT] ? NULL : "event_id, which drift radii need")
                          : used[HIT_TIME] ? NULL
                                           : "time_ns or drift_cm";
    if (missing)
        return fail(error, "%s: no column is named %s; %s", name, missing, mapping_advice);
    if (used[HIT_TIME_FRAC] && !used[HIT_TIME])
        hit_reader_warn(reader, WARN_SPARE, "%s: time_frac_ns is not used, as there is no time_ns", name);
    used[HIT_TIME_FRAC] &= used[HIT_TIME];
    if (unused->count)
        hit_reader_warn(reader, WARN_UNUSED, "%s: %s%s", name, unused->warning.text,
                        unused->has_near_miss ? ", or map it with --columns" : "");
    return true;
}

void hit_reader_warn(HitReader *reader, HitWarning kind, const char *format, ...)
{
    if (!reader->options.warn || reader->warned >> kind & 1)
        return;
    reader->warned |= 1u << kind;
    TfError line;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line.text, sizeof line.text, format, arguments);
    va_end(arguments);
    reader->options.warn(reader->options.warn_context, line.text);
}

bool hit_reader_fail_at_row(const HitReader *reader, size_t index, const char *cause, TfError *error)
{
    return fail(error, "%s[%" PRId64 "]: %s", input_name(reader->input),
                reader->hits_before_latest + (int64_t)index, cause);
}

const char *rare_tube_fault(const HitReader *reader, int64_t tube_id)
{
    int32_t key = (int32_t)tube_id;
    bool is_id = tube_id >= 0 && tube_id <= INT32_MAX;
    if (!reader->tube_ids)
        return is_id ? NULL : "is not from 0 to 2147483647";
    if (is_id && bsearch(&key, reader->tube_ids, reader->options.tube_count, sizeof key, compare_int32))
        return NULL;
    return "is not a tube of the geometry; give the right one with -g, or list a spare channel as dead in "
           "--status";
}

static void forget_format(HitReader *reader)
{
    if (reader->state)
        reader->format->release(reader->state);
    free(reader->state);
    reader->state = NULL;
}

static bool read_header(HitReader *reader, TfError *error)
{
    reader->hits_read = reader->timeless_hits = reader->sides = 0;
    reader->has_real_times = false;
    reader->format = hit_formats[0];
    for (const HitFormat *const *format = hit_formats + 1; *format; format++) {
        bool matches = false;
        if (!input_starts_with(reader->input, (*format)->signature, &matches, error))
            return false;
        reader->format = matches ? *format : reader->format;
    }
    reader->state = allocate_zeroed(1, reader->format->state_bytes, error);
    if (!reader->state || !reader->format->open(reader, error))
        return false;
    if (reader->options.dropped_rows) {
        memset(reader->options.dropped_rows, 0, DROP_CAUSES * sizeof(int64_t));
        reader->extent = -1;
    }
    return true;
}

HitReader *hit_reader_open(const char *path, const HitReaderOptions *options, TfError *error)
{
    HitReader *reader = allocate_zeroed(1, sizeof *reader, error);
    if (!reader)
        return NULL;
    reader->options = *options;
    if (name_columns(reader, options->column_map, error) &&
        allow_tubes(reader, options->tubes, options->tube_count, error))
        reader->input = input_open(path, error);
    if (!reader->input || !read_header(reader, error)) {
        hit_reader_close(reader);
        return NULL;
    }
    reader->batch = hit_reader_empty_buffer(reader);
    return reader;
}

void hit_reader_close(HitReader *reader)
{
    if (!reader)
        return;
    forget_format(reader);
    free(reader->tube_ids);
    hit_buffer_release(&reader->batch);
    input_close(reader->input);
    free(reader);
}

static bool ids_count_up(const int64_t *ids, size_t count, int64_t first_id, int threads)
{
    if (ids[0] != first_id)
        return false;
    int64_t differing_bits = 0;
#pragma omp parallel for simd reduction(|                                                                    \
                                        : differing_bits)                                                    \
    num_threads(slice_count(count, LEAST_SLICE_HITS, threads))
    for (size_t i = 0; i < count; i++)
        differing_bits |= ids[i] ^ (first_id + (int64_t)i);
    return !differing_bits;
}

static void clear_spare_times(HitReader *reader, TfHit *hits, size_t count)
{
    for (size_t i = 0; i < count; i++)
        hits[i] = (TfHit){.tube_id = hits[i].tube_id};
    if (reader->has_real_times)
        hit_reader_warn(
            reader, WARN_SPARE,
            "%s: time_ns is not used, as there are drift radii; --columns drift_cm= picks the times, and "
            "--columns time_ns= the radii",
            input_name(reader->input));
}

/* PandaRoot fills the time column with -1 or 0 where it has no times. */
static bool check_times_are_real(HitReader *reader, TfHit *hits, size_t count, TfError *error)
{
    if (!reader->used[HIT_TIME])
        return true;
    for (size_t i = 0; i < count && !reader->has_real_times; i++)
        reader->has_real_times =
            hits[i].time_frac_as || (hits[i].time_ns != 0 && hits[i].time_ns != NO_TIME_NS);
    if (reader->kind == TF_EVENT_DRIFTS) {
        if (!reader->options.keeps_spare_times)
            clear_spare_times(reader, hits, count);
        return true;
    }
    reader->timeless_hits += (int64_t)count;
    return count || reader->has_real_times || reader->timeless_hits < 2 ||
           fail(error,
                "%s: every time is -1 or 0, which means that there are no times; without them, hits need "
                "event_id and drift_cm",
                input_name(reader->input));
}

/* Counts the dropped rows among those past the end of the buffer, and closes up the others, with their ids.
 */
static bool close_holes(const HitReader *reader, HitBuffer *buffer, size_t *count, TfError *error)
{
    size_t first = buffer->count, rows = *count;
    if (!hit_buffer_reserve(buffer, first + rows, WITH_IDS, error))
        return false;
    *count = 0;
    for (size_t row = 0; row < rows; row++) {
        int32_t tube_id = buffer->hits[first + row].tube_id;
        if (tube_id < 0) {
            reader->options.dropped_rows[-1 - tube_id]++;
            continue;
        }
        if (!reader->used[HIT_ID])
            buffer->hit_ids[first + row] = reader->hits_before_latest + (int64_t)row;
        hit_buffer_move(buffer, first + (*count)++, buffer, first + row, 1, reader->sides | WITH_IDS);
    }
    return true;
}

bool hit_reader_append_once(HitReader *reader, size_t wanted, HitBuffer *buffer, size_t *count,
                            TfError *error)
{
    int threads = reader->options.threads;
    reader->latest_are_tidy = reader->latest_have_holes = false;
    if (!reader->format->read(reader, wanted, buffer, count, error))
        return false;
    reader->hits_before_latest = reader->hits_read;
    reader->hits_read += (int64_t)*count;
    if (reader->latest_have_holes && !close_holes(reader, buffer, count, error))
        return false;
    if (reader->latest_have_holes && !*count)
        return true;
    if (!check_times_are_real(reader, *count ? buffer->hits + buffer->count : NULL, *count, error))
        return false;
    bool listed = *count && (reader->used[HIT_ID] || reader->latest_have_holes) &&
                  !ids_count_up(buffer->hit_ids + buffer->count, *count, reader->hits_before_latest, threads);
    return hit_buffer_extend(buffer, *count, listed, reader->hits_before_latest, threads, error);
}

bool hit_reader_append(HitReader *reader, size_t wanted, HitBuffer *buffer, size_t *count, TfError *error)
{
    do
        if (!hit_reader_append_once(reader, wanted, buffer, count, error))
            return false;
    while (reader->latest_have_holes && !*count);
    return true;
}

bool hit_reader_next(HitReader *reader, size_t wanted, TfHits *batch, TfError *error)
{
    size_t count = reader->batch.count = 0;
    return hit_reader_append(reader, wanted, &reader->batch, &count, error) &&
           hit_buffer_view(&reader->batch, 0, count, reader->hits_before_latest, reader->options.threads,
                           batch, error);
}

bool hit_reader_append_all(HitReader *reader, size_t most_hits, HitBuffer *buffer, TfError *error)
{
    for (size_t count = 1; count && buffer->count <= most_hits;)
        if (!hit_reader_append(reader, WHOLE_FILE_STEP_HITS, buffer, &count, error))
            return false;
    return true;
}

bool hit_reader_select(HitReader *reader, Stretch stretch, bool needs_ids, TfError *error)
{
    reader->hits_read = 0;
    reader->has_real_times |= reader->kind != TF_EVENT_DRIFTS; /* a stretch is too little to tell */
    return reader->format->select(reader, stretch, needs_ids, error);
}

bool hit_reader_rewind(HitReader *reader, TfError *error)
{
    Sides sides = reader->sides;
    TfHitKind kind = reader->kind;
    forget_format(reader);
    return input_rewind(reader->input, error) && read_header(reader, error) &&
           ((reader->sides == sides && reader->kind == kind) ||
            fail(error, "%s: the file changed while it was being read", input_name(reader->input)));
}

HitLayout hit_layout_widest(TfHitKind kind, Sides sides)
{
    return (HitLayout){kind, sides | sides_of_kind(kind), true, true, true, .hit_count = UNKNOWN_ROW_COUNT};
}

void hit_layout_include(HitLayout *layout, const TfHits *batch, int threads)
{
    const uint32_t binary_step_as = TF_AS_PER_NS / 512; /* the finest power of two that is whole in as */
    bool wide_tubes = false, fractions = false, fine_fractions = false;
#pragma omp parallel for reduction(|                                                                         \
                                   : wide_tubes, fractions, fine_fractions)                                  \
    num_threads(slice_count(batch->count, LEAST_SLICE_HITS, threads))
    for (size_t i = 0; i < batch->count; i++) {
        wide_tubes |= batch->hits[i].tube_id != (int16_t)batch->hits[i].tube_id;
        fractions |= batch->hits[i].time_frac_as != 0;
        fine_fractions |= batch->hits[i].time_frac_as % binary_step_as != 0;
    }
    layout->sides |= sides_of_kind(layout->kind) | sides_of_batch(batch, layout->kind);
    layout->has_wide_tubes |= wide_tubes;
    layout->has_fractions |= fractions;
    layout->has_fine_fractions |= fine_fractions;
    layout->hit_count += (int64_t)batch->count;
}

HitWriter *hit_writer_open(const char *path, const char *const *input_paths, const HitFormat *format,
                           const HitLayout *layout, int threads, TfError *error)
{
    HitWriter *writer = allocate_zeroed(1, sizeof *writer, error);
    if (!writer)
        return NULL;
    *writer = (HitWriter){.file = row_file_open(path, input_paths, threads, error),
                          .layout = *layout,
                          .format = format,
                          .threads = threads};
    if (writer->file && (writer->state = allocate_zeroed(1, format->state_bytes, error)) &&
        format->start(writer, error))
        return writer;
    hit_writer_discard(writer);
    return NULL;
}

bool hit_writer_write(HitWriter *writer, const TfHits *batch, TfError *error)
{
    writer->batch = *batch;
    bool ok = writer->format->write(writer, error);
    writer->hit_count += (int64_t)batch->count;
    return ok;
}

bool hit_writer_commit(HitWriter *writer, TfError *error)
{
    bool ok = !writer->format->finish || writer->format->finish(writer, error);
    if (ok) {
        ok = row_file_commit_all(&writer->file, 1, error);
        writer->file = NULL;
    }
    hit_writer_discard(writer);
    return ok;
}

void hit_writer_discard(HitWriter *writer)
{
    if (!writer)
        return;
    row_file_discard(writer->file);
    if (writer->state)
        writer->format->release(writer->state);
    free(writer->state);
    free(writer);
}
