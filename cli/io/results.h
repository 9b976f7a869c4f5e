/* The result tables, as CSV or .npy. result_tables.c declares them, and the writer, the reader, merge and the
 * Python package follow that declaration. */
#ifndef IO_RESULTS_H
#define IO_RESULTS_H

#include "cli/io/table.h"

#include <string.h>

/* In the order in which they are put in place: who sees the tracks finds the others there. */
typedef enum {
    RESULT_EVENTS,
    RESULT_V0S,
    RESULT_HITS,
    RESULT_DECISIONS,
    RESULT_KEPT_HITS, /* a hit file, which only the readers of those read */
    RESULT_HIT_IDS,   /* STEM.hit_ids.npy, which goes with tracks in STEM.npy that have hit lists */
    RESULT_TRACKS,
    RESULT_TABLES
} ResultTable;

/* The arrays that columns are taken from. */
typedef struct {
    TfTracks found;
    const int64_t *track_ids; /* for each track */
    const int64_t *owner_ids; /* for each hit, its track's id */
} ResultBatch;

/* A column's type: in memory; and what stands in .npy where the CSV cell is empty. */
typedef enum {
    VALUE_ID,          /* int64_t */
    VALUE_OPTIONAL_ID, /* int64_t with a flag; INT64_MIN */
    VALUE_INT32,       /* int32_t */
    VALUE_COUNT,       /* int32_t; -1 */
    VALUE_SIGN,        /* int8_t or int32_t; 0, as one byte */
    VALUE_NAME,        /* uint8_t, an index into `names`; NO_NAME */
    VALUE_LINE,        /* char[TF_LINE_NAME_BYTES], filled up with zeros */
    VALUE_FLOAT,       /* float; NaN */
    VALUE_ANGLE,       /* the same, kept within (-pi, pi] */
    VALUE_TIME,        /* int64_t ns and then uint32_t as, with a flag; 0, and NaN in T0_FRACTION_FIELD */
    VALUE_HIT_LIST     /* a TfTrack's ids in CSV, and their place in RESULT_HIT_IDS in .npy */
} ValueType;

enum { NO_NAME = 255, ALL_DIGITS = 0 };
#define T0_FRACTION_FIELD "t0_frac_ns"

/* Columns that a file may lack, as bits. */
enum { COVARIANCE_COLUMNS = 1, HIT_LIST_COLUMN = 2, PARTICLE_COLUMNS = 4 };

/* What a column's numbers count from the start of the run. Merging parts moves them on. */
typedef enum { COUNTS_NOTHING, COUNTS_TRACKS, COUNTS_EVENTS, COUNTS_HIT_IDS } Numbering;

typedef struct {
    const char *name, *npy_name; /* the second only if it differs */
    size_t array_offset;         /* of the array's pointer in ResultBatch */
    size_t item_bytes;
    size_t offset, bytes, flag_offset; /* in an item; the flag is a bool that says there is a value */
    ValueType type;
    int decimals;      /* in CSV: 1 to 9, or ALL_DIGITS */
    bool merges_zeros; /* writes -0 as 0, where processors differ in the sign */
    unsigned group;    /* 0 if every file has it */
    Numbering numbering;
    int name_count;
    const char *const *names;  /* ends with NULL */
    const char *fraction_name; /* of a time that has no flag and is never missing, in .npy */
} ResultColumn;

typedef struct {
    const char *name, *option;
    size_t count_offset; /* of its number of rows in ResultBatch */
    const ResultColumn *columns;
    int column_count;
} ResultSchema;

extern const ResultSchema result_schemas[RESULT_TABLES];

/* Each table's file, or NULL if it has none. "-" is standard output. RESULT_HIT_IDS stays NULL. */
typedef struct {
    const char *of[RESULT_TABLES];
} ResultPaths;

/* Rows for this path are counted, but not made. */
static inline bool path_discards(const char *path)
{
    return strcmp(path, "/dev/null") == 0;
}

typedef struct ResultWriter ResultWriter;

/* A path that ends in .npy gets that format. Every batch must bring what the tables and the column `groups`
 * need. `input_paths` is as for output_open. threads = 0: one for each core. */
ResultWriter *result_writer_open(const ResultPaths *paths, unsigned groups, const char *const *input_paths,
                                 int threads, TfError *error);

/* True if nobody has seen the rows: the writer can be discarded and opened anew. */
bool result_writer_is_staged(const ResultWriter *writer);

/* Without `track_ids` the tracks are numbered on from 0. Is done with the batch when it returns, and writes
 * it in the background, so a failure may show only in a later call. One thread at a time. */
bool result_writer_write(ResultWriter *writer, const TfTracks *tracks, const int64_t *track_ids,
                         TfError *error);

/* So far, also of a table that has no file. */
int64_t result_writer_row_count(const ResultWriter *writer, ResultTable table);

/* Of the rows so far, in all files. */
int64_t result_writer_bytes(const ResultWriter *writer);

/* Each frees the writer. result_writer_discard takes NULL. */
bool result_writer_commit(ResultWriter *writer, TfError *error);
void result_writer_discard(ResultWriter *writer);

/* Reads chosen columns of any result table, CSV or .npy by content, as a Table does for CSV. There
 * must be fewer than MAX_WANTED_COLUMNS. */
typedef struct RowReader RowReader;

RowReader *row_reader_open(const char *path, const Column *columns, int column_count, TfError *error);
void row_reader_close(RowReader *rows); /* takes NULL */
bool row_next(RowReader *rows, bool *ok, TfError *error);
bool row_reader_expect_end(RowReader *rows, TfError *error);

/* Fails if there is no value. */
bool row_integer(RowReader *rows, int column, int64_t least, int64_t most, int64_t *value, TfError *error);
/* NaN if there is none. A column named t0_ns has its T0_FRACTION_FIELD added, here and in row_time. */
bool row_number(RowReader *rows, int column, double *value, TfError *error);
bool row_time(RowReader *rows, int column, int64_t *time_ns, uint32_t *time_frac_as, TfError *error);

/* A trigger line's, from a column that is_text. */
bool row_line_name(RowReader *rows, int column, char name[TF_LINE_NAME_BYTES], TfError *error);

/* Words an error as "FILE:LINE: ..." or "FILE[ROW]: ...", and returns false. */
bool row_fail(const RowReader *rows, const char *subject, const char *fault, TfError *error);

#define NOT_THE_HIT_COUNT "is not the number of hit_ids; is the row cut off?"
#define TOO_FEW_TRACKS "is less than the number of tracks with this event_id; are the files from one run?"
#define HIT_LISTS_ADVICE "this needs the tracks' hit lists, which --no-hit-lists leaves out"

/* Reads all columns of a track file, in batches. */
typedef struct TrackReader TrackReader;

/* Whether the path is a regular file with a hit_ids or first_hit column, or with track_id and n_hits. */
bool is_track_file(const char *path);

/* Only the hit lists must be there; any other column that is absent counts as not measured. */
TrackReader *track_reader_open(const char *path, TfError *error);
/* The same, but a regular file may have track_id and n_hits in place of the lists. */
TrackReader *track_reader_open_any(const char *path, TfError *error);
void track_reader_close(TrackReader *reader);

/* The groups of which the file has any column. Its batches come with their arrays. */
unsigned track_reader_groups(const TrackReader *reader);

/* Both results are valid until the next call. batch->count is 0 at the end. */
bool track_reader_next(TrackReader *reader, TfTracks *batch, const int64_t **track_ids, TfError *error);

#endif
