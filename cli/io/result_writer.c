/* Writes any result table by its schema. */
#include "cli/io/results.h"

#include "cli/io/output.h"
#include "finder/base/array.h"
#include "finder/base/error.h"
#include "finder/base/parallel.h"

#include <math.h>
#include <stdlib.h>

enum { NPY_ROWS_AT_ONCE = 128 }; /* filled column by column, so they must stay in the cache */

typedef struct {
    ResultColumn column;
    const char *items; /* its array in the current batch */
    size_t npy_offset;
} Field;

/* One table's file. */
typedef struct {
    RowFile *file; /* or NULL */
    bool is_npy, is_discarded;
    Field fields[MAX_WANTED_COLUMNS];
    int field_count;
    size_t npy_row_bytes;
    int64_t row_count;
    /* Of the current batch: */
    const TfTracks *lists;   /* NULL if the table has no hit lists */
    int64_t first_hit_shift; /* from an index into its hit ids to one into the file's */
} Sheet;

struct ResultWriter {
    Sheet sheets[RESULT_TABLES];
    bool has_hit_lists;
    Array track_ids, owner_ids; /* int64_t */
};

#define AT(Type, offset) (*(const Type *)(item + (offset)))

static float plain_float(float value, float zero)
{
    return isfinite(value) ? value + zero : NAN; /* one bit pattern, whichever processor made it */
}

static float plain_angle(float value)
{
    const float below_pi = 3.1415925F; /* the float nearest to pi lies above it */
    if (!isfinite(value))
        return NAN;
    if (fabsf(value) <= below_pi)
        return value;
    if (fabsf(value) == (float)M_PI)
        return below_pi;
    return fmaxf(-below_pi, fminf(below_pi, (float)remainder(value, 2 * M_PI)));
}

static int32_t sign_in(const char *item, const ResultColumn *column)
{
    return column->bytes == 1 ? (int32_t)AT(int8_t, column->offset) : AT(int32_t, column->offset);
}

static char *format_float(char *to, float value, int decimals)
{
    if (!isfinite(value))
        return to;
    return decimals == ALL_DIGITS ? format_scientific(to, value) : format_fixed(to, value, decimals);
}

static bool has_time(const char *item, const ResultColumn *column)
{
    return column->fraction_name || AT(bool, column->flag_offset);
}

static char *format_cell(char *to, const Sheet *sheet, const ResultColumn *column, const char *item)
{
    size_t at = column->offset;
    switch (column->type) {
    case VALUE_FLOAT:
        return format_float(to, AT(float, at), column->decimals);
    case VALUE_ANGLE:
        return format_float(to, plain_angle(AT(float, at)), column->decimals);
    case VALUE_ID:
        return format_integer(to, AT(int64_t, at));
    case VALUE_OPTIONAL_ID:
        return AT(bool, column->flag_offset) ? format_integer(to, AT(int64_t, at)) : to;
    case VALUE_INT32:
        return format_integer(to, AT(int32_t, at));
    case VALUE_COUNT:
        return AT(int32_t, at) < 0 ? to : format_integer(to, AT(int32_t, at));
    case VALUE_SIGN:
        return sign_in(item, column) ? format_integer(to, sign_in(item, column)) : to;
    case VALUE_NAME:
        return AT(uint8_t, at) < column->name_count ? stpcpy(to, column->names[AT(uint8_t, at)]) : to;
    case VALUE_LINE:
        return stpcpy(to, item + at);
    case VALUE_TIME:
        if (!has_time(item, column))
            return to;
        if (column->decimals == ALL_DIGITS)
            return format_time_exact(to, AT(int64_t, at), AT(uint32_t, at + sizeof(int64_t)));
        return format_time_fixed(to, AT(int64_t, at), AT(uint32_t, at + sizeof(int64_t)), column->decimals);
    case VALUE_HIT_LIST:
        return format_integer_list(to, sheet->lists->hit_ids + AT(TfTrack, 0).first_hit,
                                   (size_t)AT(TfTrack, 0).n_hits);
    }
    return to;
}

static char *format_csv(const void *context, size_t begin, size_t end, char *to)
{
    const Sheet *sheet = context;
    const Field *fields_end = sheet->fields + sheet->field_count;
    for (size_t row = begin; row < end; row++) {
        for (const Field *field = sheet->fields; field < fields_end; field++) {
            to = format_cell(to, sheet, &field->column, field->items + row * field->column.item_bytes);
            *to++ = ',';
        }
        to[-1] = '\n';
    }
    return to;
}

/* Fills one field of `count` rows. */
static void put_column(char *to, const Sheet *sheet, const Field *field, size_t first, size_t count)
{
    const ResultColumn column = field->column;
    const size_t at = column.offset, row_bytes = sheet->npy_row_bytes;
    const char *item = field->items + first * column.item_bytes;
    const float zero = column.merges_zeros ? 0.0F : -0.0F; /* adding -0 changes nothing */
#define PUT_EACH(Type, value)                                                                                \
    for (; count; count--, to += row_bytes, item += column.item_bytes)                                       \
    PUT_AS(Type, to, value)
    switch (column.type) {
    case VALUE_FLOAT:
        PUT_EACH(float, plain_float(AT(float, at), zero));
        break;
    case VALUE_ANGLE:
        PUT_EACH(float, plain_angle(AT(float, at)));
        break;
    case VALUE_ID:
        PUT_EACH(int64_t, AT(int64_t, at));
        break;
    case VALUE_OPTIONAL_ID:
        PUT_EACH(int64_t, AT(bool, column.flag_offset) ? AT(int64_t, at) : INT64_MIN);
        break;
    case VALUE_INT32:
        PUT_EACH(int32_t, AT(int32_t, at));
        break;
    case VALUE_COUNT:
        PUT_EACH(int32_t, AT(int32_t, at) < 0 ? -1 : AT(int32_t, at));
        break;
    case VALUE_SIGN:
        PUT_EACH(int8_t, sign_in(item, &column));
        break;
    case VALUE_NAME:
        PUT_EACH(uint8_t, AT(uint8_t, at) < column.name_count ? AT(uint8_t, at) : NO_NAME);
        break;
    case VALUE_LINE:
        for (; count; count--, to += row_bytes, item += column.item_bytes)
            memcpy(to, item + at, column.bytes);
        break;
    case VALUE_TIME:
        for (; count; count--, to += row_bytes, item += column.item_bytes) {
            bool is_known = has_time(item, &column);
            double fraction_ns = is_known ? (double)AT(uint32_t, at + sizeof(int64_t)) / TF_AS_PER_NS : NAN;
            PUT_AS(double, PUT_AS(int64_t, to, is_known ? AT(int64_t, at) : 0), fraction_ns);
        }
        break;
    case VALUE_HIT_LIST:
        PUT_EACH(int64_t, AT(TfTrack, 0).first_hit + sheet->first_hit_shift);
        break;
    }
}

static void fetch_share(const char *memory, size_t bytes, ptrdiff_t share, int shares)
{
    enum { LINE_BYTES = 64 };
    for (size_t at = slice_start(bytes, (int)share, shares); at < slice_start(bytes, (int)share + 1, shares);
         at += LINE_BYTES)
        __builtin_prefetch(memory + at);
}

static char *format_npy(const void *context, size_t begin, size_t end, char *to)
{
    const Sheet *sheet = context;
    const Field *fields = sheet->fields;
    size_t row_bytes = sheet->npy_row_bytes;
    if (!fields->column.name) /* a plain array */
        return mempcpy(to, fields->items + begin * row_bytes, (end - begin) * row_bytes);
    for (size_t count = 0; begin < end; begin += count, to += count * row_bytes) {
        count = end - begin < NPY_ROWS_AT_ONCE ? end - begin : NPY_ROWS_AT_ONCE;
        for (const Field *field = fields; field < fields + sheet->field_count; field++) {
            if (end - begin >= 2 * count) { /* each field fetches its share of the next rows */
                fetch_share(field->items + (begin + count) * field->column.item_bytes,
                            count * field->column.item_bytes, field - fields, sheet->field_count);
                fetch_share(to + count * row_bytes, count * row_bytes, field - fields, sheet->field_count);
            }
            put_column(to + field->npy_offset, sheet, field, begin, count);
        }
    }
    return to;
}

static size_t most_bytes(const void *context, size_t begin, size_t end)
{
    const Sheet *sheet = context;
    if (sheet->is_npy)
        return (end - begin) * sheet->npy_row_bytes;
    size_t bytes = (end - begin) * (size_t)sheet->field_count * (MAX_NUMBER_CHARS + 1);
    if (!sheet->lists || begin == end)
        return bytes;
    const TfTrack *first = &sheet->lists->tracks[begin], *last = &sheet->lists->tracks[end - 1];
    return bytes + (size_t)(last->first_hit + last->n_hits - first->first_hit) * (MAX_INTEGER_CHARS + 1);
}

static void add_npy_field(Sheet *sheet, NpyType *type, const char *name, const char *code)
{
    npy_type_add(type, name, code);
    sheet->npy_row_bytes += strtoul(code + 1, NULL, 10);
}

/* Chooses the columns. A .npy header is written now, so that a file that cannot take it fails at once. */
static bool lay_out(Sheet *sheet, const ResultSchema *schema, unsigned groups, TfError *error)
{
    static const char *const codes[] = {
        [VALUE_ID] = "i8",   [VALUE_OPTIONAL_ID] = "i8", [VALUE_INT32] = "i4", [VALUE_COUNT] = "i4",
        [VALUE_SIGN] = "i1", [VALUE_NAME] = "u1",        [VALUE_FLOAT] = "f4", [VALUE_ANGLE] = "f4",
        [VALUE_TIME] = "i8", [VALUE_HIT_LIST] = "i8",    [VALUE_LINE] = "S32"};
    _Static_assert(TF_LINE_NAME_BYTES == 32, "as in its code");
    NpyType type = {0};
    for (int i = 0; i < schema->column_count; i++) {
        const ResultColumn *column = &schema->columns[i];
        if (column->group & ~groups)
            continue;
        sheet->fields[sheet->field_count++] = (Field){.column = *column, .npy_offset = sheet->npy_row_bytes};
        add_npy_field(sheet, &type, column->npy_name ? column->npy_name : column->name, codes[column->type]);
        if (column->type == VALUE_TIME)
            add_npy_field(sheet, &type, column->fraction_name ? column->fraction_name : T0_FRACTION_FIELD,
                          "f8");
    }
    return !sheet->is_npy || row_file_start_npy(sheet->file, &type, UNKNOWN_ROW_COUNT, error);
}

/* Only with the first rows or at the end, so that a run that fails at its start prints nothing. */
static bool start_csv(const Sheet *sheet, TfError *error)
{
    if (!sheet->file || sheet->is_npy || sheet->row_count)
        return true;
    char header[MAX_WANTED_COLUMNS * (MAX_NUMBER_CHARS + 1)], *end = header;
    for (int i = 0; i < sheet->field_count; i++)
        end = stpcpy(stpcpy(end, i ? "," : ""), sheet->fields[i].column.name);
    return row_file_start_csv(sheet->file, header, error);
}

ResultWriter *result_writer_open(const ResultPaths *paths, unsigned groups, const char *const *input_paths,
                                 int threads, TfError *error)
{
    ResultWriter *writer = allocate_zeroed(1, sizeof *writer, error);
    char *ids_path = NULL;
    bool ok = writer && (!path_is_npy(paths->of[RESULT_TRACKS]) || !(groups & HIT_LIST_COLUMN) ||
                         (ids_path = npy_hit_ids_path(paths->of[RESULT_TRACKS], error)));
    for (int table = RESULT_TABLES - 1; ok && table >= 0; table--) {
        Sheet *sheet = &writer->sheets[table];
        const char *path = table == RESULT_HIT_IDS ? ids_path : paths->of[table];
        if (!path)
            continue;
        sheet->is_npy = path_is_npy(path);
        sheet->is_discarded = path_discards(path);
        if (has_extension(path, ".tfh"))
            fail(error, "cannot write %s: %s", path,
                 table == RESULT_KEPT_HITS ? "kept hits go to CSV or .npy, which hold their ids"
                                           : ".tfh is only for a stream's hits");
        else
            sheet->file = row_file_open(path, input_paths, threads, error);
        ok = sheet->file && lay_out(sheet, &result_schemas[table], groups, error);
    }
    free(ids_path);
    if (!ok) {
        result_writer_discard(writer);
        return NULL;
    }
    writer->has_hit_lists = groups & HIT_LIST_COLUMN;
    return writer;
}

bool result_writer_is_staged(const ResultWriter *writer)
{
    for (int table = 0; table < RESULT_TABLES; table++)
        if (writer->sheets[table].file && !row_file_is_staged(writer->sheets[table].file))
            return false;
    return true;
}

int64_t result_writer_row_count(const ResultWriter *writer, ResultTable table)
{
    return writer->sheets[table].row_count;
}

int64_t result_writer_bytes(const ResultWriter *writer)
{
    int64_t bytes = 0;
    for (int table = 0; table < RESULT_TABLES; table++)
        bytes += writer->sheets[table].file ? row_file_bytes(writer->sheets[table].file) : 0;
    return bytes;
}

/* Narrows the batch's hits to those of its tracks. The bounds on the bytes, and first_hit in .npy, rest on
 * lists that follow each other. */
static bool narrow_hits(TfTracks *tracks, TfError *error)
{
    int64_t first = tracks->count ? tracks->tracks->first_hit : 0, next = first;
    bool ok = first >= 0;
    for (size_t i = 0; ok && i < tracks->count; next += tracks->tracks[i++].n_hits)
        ok = tracks->tracks[i].first_hit == next && tracks->tracks[i].n_hits >= 0;
    if (!ok || (size_t)next > tracks->hit_id_count)
        return fail(error, "the tracks' hit lists overlap, have gaps, or pass the end of hit_ids");
    tracks->hit_id_count = (size_t)(next - first);
    tracks->hit_ids = tracks->hit_ids ? tracks->hit_ids + first : NULL;
    tracks->hit_details = tracks->hit_details ? tracks->hit_details + first : NULL;
    return true;
}

/* Adds the arrays that the finder does not bring. */
static bool add_ids(ResultWriter *writer, ResultBatch *batch, TfError *error)
{
    const TfTracks *found = &batch->found;
    if (!batch->track_ids) {
        int64_t *ids = array_reset(&writer->track_ids, found->count, sizeof *ids, error);
        if (!(batch->track_ids = ids))
            return false;
        for (size_t i = 0; i < found->count; i++)
            ids[i] = writer->sheets[RESULT_TRACKS].row_count + (int64_t)i;
    }
    if (!writer->sheets[RESULT_HITS].file)
        return true;
    int64_t *owner = array_reset(&writer->owner_ids, found->hit_id_count, sizeof *owner, error);
    batch->owner_ids = owner;
    for (size_t i = 0; owner && i < found->count; i++)
        for (int32_t hit = 0; hit < found->tracks[i].n_hits; hit++)
            *owner++ = batch->track_ids[i];
    return batch->owner_ids;
}

static bool write_sheet(Sheet *sheet, const ResultBatch *batch, size_t count, TfError *error)
{
    for (Field *field = sheet->fields; field < sheet->fields + sheet->field_count; field++) {
        memcpy((void *)&field->items, (const char *)batch + field->column.array_offset, sizeof field->items);
        if (!field->items)
            return fail(error, "the tracks come without the details that the files were opened for");
    }
    RowFormat format = {sheet, most_bytes, sheet->is_npy ? format_npy : format_csv};
    return start_csv(sheet, error) && row_file_write(sheet->file, count, &format, error);
}

bool result_writer_write(ResultWriter *writer, const TfTracks *tracks, const int64_t *track_ids,
                         TfError *error)
{
    ResultBatch batch = {.found = *tracks, .track_ids = track_ids};
    if ((writer->has_hit_lists && !narrow_hits(&batch.found, error)) || !add_ids(writer, &batch, error))
        return false;
    writer->sheets[RESULT_TRACKS].lists = writer->has_hit_lists ? tracks : NULL;
    writer->sheets[RESULT_TRACKS].first_hit_shift =
        writer->sheets[RESULT_HIT_IDS].row_count - (tracks->count ? tracks->tracks->first_hit : 0);
    for (int table = 0; table < RESULT_TABLES; table++) {
        Sheet *sheet = &writer->sheets[table];
        size_t count = *(const size_t *)((const char *)&batch + result_schemas[table].count_offset);
        if (sheet->file && !sheet->is_discarded && count && !write_sheet(sheet, &batch, count, error))
            return false;
        sheet->row_count += (int64_t)count;
    }
    return true;
}

bool result_writer_commit(ResultWriter *writer, TfError *error)
{
    RowFile *files[RESULT_TABLES];
    bool ok = true;
    for (int table = 0; ok && table < RESULT_TABLES; table++)
        ok = start_csv(&writer->sheets[table], error);
    for (int table = 0; ok && table < RESULT_TABLES; table++) {
        files[table] = writer->sheets[table].file;
        writer->sheets[table].file = NULL;
    }
    result_writer_discard(writer);
    return ok && row_file_commit_all(files, RESULT_TABLES, error);
}

void result_writer_discard(ResultWriter *writer)
{
    if (!writer)
        return;
    for (int table = 0; table < RESULT_TABLES; table++)
        row_file_discard(writer->sheets[table].file);
    free(writer->track_ids.items);
    free(writer->owner_ids.items);
    free(writer);
}
