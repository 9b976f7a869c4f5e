/* Hit files, row by row: the reader, the writer, and what a format gives them. */
#ifndef IO_HIT_FILE_H
#define IO_HIT_FILE_H

#include "cli/io/input.h"
#include "cli/io/output.h"
#include "cli/io/text.h"
#include "finder/base/hits.h"

#include <float.h>

/* A hit's own columns, and then one for each side array. */
typedef enum {
    HIT_TUBE,
    HIT_TIME,
    HIT_TIME_FRAC,
    HIT_FIRST_SIDE,
    HIT_ID = HIT_FIRST_SIDE + SIDE_ID,
    HIT_EVENT = HIT_FIRST_SIDE + SIDE_EVENT,
    HIT_DRIFT = HIT_FIRST_SIDE + SIDE_DRIFT,
    HIT_EDEP = HIT_FIRST_SIDE + SIDE_EDEP,
    HIT_COLUMN_COUNT = HIT_FIRST_SIDE + HIT_SIDES
} HitColumn;

enum { DENSE_TUBE_IDS = 1 << 16, MAX_COLUMN_NAME_BYTES = 128 };

/* Why a row was left out of a run that outlasts bad rows. */
typedef enum {
    DROP_UNKNOWN_TUBE,
    DROP_IMPOSSIBLE, /* a time or a measurement that is not finite, or out of range */
    DROP_UNREADABLE, /* rubbish, a wrong number of cells, an over-long line, a row cut short at the end */
    DROP_LATE,       /* counted by whoever puts the hits in order */
    DROP_CAUSES
} DropCause;

/* All may be zero. The tubes and the map are needed only while the file is being opened. */
typedef struct {
    const TfTube *tubes; /* if given, any other tube_id is an error */
    size_t tube_count;
    const char *column_map;                        /* as "tube_id=straw,time_ns=t" */
    int threads;                                   /* 0: one for each core */
    void (*warn)(void *context, const char *line); /* called on the thread that reads */
    void *warn_context;
    /* If given, a bad row is no error: the thread that reads drops it, and counts it here by its DropCause.
     * Ids that count rows count it too. A rewind clears the counts, and no stretch can be selected. */
    int64_t *dropped_rows;
    bool keeps_spare_times; /* those beside drift radii, which are otherwise 0 */
} HitReaderOptions;

/* The rows that start within these bytes, counted from the first row. */
typedef struct {
    int64_t begin, end;
} Stretch;

/* Each is given once for a file, however often that is read. */
typedef enum { WARN_UNUSED, WARN_SPARE, WARN_SPOILED, WARN_COARSE, WARN_CUT } HitWarning;

typedef struct HitFormat HitFormat;

/* Reads a hit file, whose format is known by its content, in the order of its rows and with flat memory. */
typedef struct {
    Input *input;
    const HitFormat *format;
    void *state; /* the format's */
    HitReaderOptions options;

    Column columns[HIT_COLUMN_COUNT];
    char mapped_names[HIT_COLUMN_COUNT][MAX_COLUMN_NAME_BYTES];
    bool used[HIT_COLUMN_COUNT];
    TfHitKind kind;
    Sides sides; /* that the file has columns for */

    bool is_dense_tube[DENSE_TUBE_IDS];
    int32_t *tube_ids; /* sorted; NULL if any id will do */

    int64_t first_row_offset;
    int64_t extent; /* the bytes of all rows; negative for a file that cannot be entered in the middle */
    int64_t hits_read, hits_before_latest; /* with those dropped */
    int64_t timeless_hits;
    bool has_real_times;
    unsigned warned;        /* a bit for each HitWarning */
    bool latest_have_holes; /* set by a format that has written any dropped_hit() */
    bool latest_are_tidy;   /* set by a format that has checked so while it had them in the cache */
    HitBuffer batch;
} HitReader;

/* For telling a wrong --columns from a wrong file. */
bool hit_column_map_check(const char *column_map, TfError *error);

/* "-" is standard input. An empty file is a stream with no hits. */
HitReader *hit_reader_open(const char *path, const HitReaderOptions *options, TfError *error);
void hit_reader_close(HitReader *reader);

static inline HitBuffer hit_reader_empty_buffer(const HitReader *reader)
{
    return (HitBuffer){.kind = reader->kind, .sides = reader->sides & ~WITH_IDS};
}

/* Adds about `wanted` hits to a buffer that started as above; from a pipe, those that have arrived.
 * *count is 0 only at the end. */
bool hit_reader_append(HitReader *reader, size_t wanted, HitBuffer *buffer, size_t *count, TfError *error);

/* The same, but *count is also 0 if all that came was dropped, and then the reader has latest_have_holes. */
bool hit_reader_append_once(HitReader *reader, size_t wanted, HitBuffer *buffer, size_t *count,
                            TfError *error);

/* As hit_reader_append, for a batch that is valid until the next call. */
bool hit_reader_next(HitReader *reader, size_t wanted, TfHits *batch, TfError *error);

/* Adds all the hits that are left, unless there are over `most_hits`: then it stops early. */
bool hit_reader_append_all(HitReader *reader, size_t most_hits, HitBuffer *buffer, TfError *error);

/* Until a rewind, the file has only these rows, and errors name wrong lines. Without `needs_ids`, so may
 * hits have wrong ids. */
bool hit_reader_select(HitReader *reader, Stretch stretch, bool needs_ids, TfError *error);

bool hit_reader_rewind(HitReader *reader, TfError *error);

/* What a file must have room for. With all flags false, a .npy row is at its narrowest. */
typedef struct {
    TfHitKind kind;
    Sides sides;
    bool has_wide_tubes;     /* ids past int16 */
    bool has_fractions;      /* of a ns */
    bool has_fine_fractions; /* that a float32 does not hold */
    int64_t hit_count;       /* negative if not known; .npy can then go only to a regular file */
    bool has_spare_times;    /* beside drift radii; they come last */
} HitLayout;

/* For hits that cannot be looked at in advance. */
HitLayout hit_layout_widest(TfHitKind kind, Sides sides);

/* Widens the layout to hold a batch, and counts its hits. */
void hit_layout_include(HitLayout *layout, const TfHits *batch, int threads);

/* Writes hits with every value exact: labels first, then the tube and the time, then measurements. */
typedef struct {
    RowFile *file;
    const HitFormat *format;
    void *state; /* the format's */
    HitLayout layout;
    int64_t hit_count; /* before the batch */
    TfHits batch;      /* the one being written */
    int threads;
} HitWriter;

/* `path` and `input_paths` are as for output_open. */
HitWriter *hit_writer_open(const char *path, const char *const *input_paths, const HitFormat *format,
                           const HitLayout *layout, int threads, TfError *error);

/* The batch must fit the layout. It is written in the background, so a failure may show only later. */
bool hit_writer_write(HitWriter *writer, const TfHits *batch, TfError *error);

/* Each frees the writer. hit_writer_discard takes NULL. */
bool hit_writer_commit(HitWriter *writer, TfError *error);
void hit_writer_discard(HitWriter *writer);

/* A format is a file that defines one of these, and a row below. */
struct HitFormat {
    const char *extension, *signature;

    size_t state_bytes; /* a reader's or a writer's state starts as zeros */
    void (*release)(void *state);
    /* Reads the header, calls hit_reader_choose_kind, and sets first_row_offset and extent. */
    bool (*open)(HitReader *reader, TfError *error);
    /* Writes about `wanted` hits past the end of the buffer, with their ids if the file has any.
     * *count is 0 only at the end. */
    bool (*read)(HitReader *reader, size_t wanted, HitBuffer *buffer, size_t *count, TfError *error);
    /* Moves the input, and sets hits_read to the number of hits before the stretch. */
    bool (*select)(HitReader *reader, Stretch stretch, bool needs_ids, TfError *error);
    /* Words an error with the place of one of the rows just read, and returns false. */
    bool (*fail_at)(const HitReader *reader, size_t index, const char *cause, TfError *error);

    bool has_fixed_rows; /* so it pays to find the narrowest layout first */
    bool (*start)(const HitWriter *writer, TfError *error);
    bool (*write)(const HitWriter *writer, TfError *error);  /* the batch */
    bool (*finish)(const HitWriter *writer, TfError *error); /* or NULL */
};

/* The first has no signature, and serves where no other fits. */
#define HIT_FORMATS(ROW) ROW(csv) ROW(npy) ROW(tfh)

#define DECLARE_HIT_FORMAT(name) extern const HitFormat hit_format_##name;
HIT_FORMATS(DECLARE_HIT_FORMAT)

/* In the same order. Each ends with NULL. */
extern const HitFormat *const hit_formats[];
extern const char *const hit_format_names[];

const HitFormat *hit_format_of_path(const char *path);

/* For the formats. Given the columns present in `used`, sets the kind and leaves in `used` those to be read,
 * and warns of all others. */
bool hit_reader_choose_kind(HitReader *reader, const UnusedColumns *unused, TfError *error);

/* Hits can do without these. A bad value in one is no error: it gets a WARN_SPOILED, and becomes NaN or no
 * time. */
static inline bool is_spare_column(const HitReader *reader, int column)
{
    return column == HIT_EDEP ||
           (reader->kind == TF_EVENT_DRIFTS && (column == HIT_TIME || column == HIT_TIME_FRAC));
}

#define SPOILED_ADVICE "; such values count as not measured"
enum { NO_TIME_NS = -1 };

bool start_hit_csv(const HitWriter *writer, TfError *error);
bool write_hit_csv(const HitWriter *writer, TfError *error);
bool start_hit_npy(const HitWriter *writer, TfError *error);
bool write_hit_npy(const HitWriter *writer, TfError *error);

/* What a format writes in the place of a row that it drops. */
static inline TfHit dropped_hit(DropCause cause)
{
    return (TfHit){.tube_id = -1 - (int)cause};
}

void hit_reader_warn(HitReader *reader, HitWarning kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* A fail_at for a format without lines. */
bool hit_reader_fail_at_row(const HitReader *reader, size_t index, const char *cause, TfError *error);

/* NULL, or what is wrong with the value. */
const char *rare_tube_fault(const HitReader *reader, int64_t tube_id);

static inline const char *measurement_fault(double value)
{
    return value < 0          ? "is negative"
           : value <= FLT_MAX ? NULL
           : value > 0        ? "is out of range"
                              : "is not a number";
}

static inline const char *tube_fault(const HitReader *reader, int64_t tube_id)
{
    return (uint64_t)tube_id < DENSE_TUBE_IDS && reader->is_dense_tube[tube_id]
               ? NULL
               : rare_tube_fault(reader, tube_id);
}

static inline bool is_label_column(int column)
{
    return column >= HIT_FIRST_SIDE && !side_facts(column - HIT_FIRST_SIDE)->is_float;
}

/* Those of the sides that hold measurements, or else labels. */
static inline Sides sides_of_type(Sides sides, bool is_float)
{
    Sides chosen = 0;
    EACH_SIDE (side, sides)
        chosen |= (Sides)(side_facts(side)->is_float == is_float) << side;
    return chosen;
}

static inline int64_t written_label(const HitWriter *writer, int side, size_t index)
{
    const int64_t *labels = (const int64_t *)side_array(&writer->batch, side);
    return side == SIDE_ID && !labels ? writer->hit_count + (int64_t)index : labels[index];
}

static inline float written_measurement(const HitWriter *writer, int side, size_t index)
{
    return ((const float *)side_array(&writer->batch, side))[index];
}

#endif
