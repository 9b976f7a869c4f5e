/* CSV as people save it: its lines, its header and cells, and a reader that goes row by row. */
#ifndef IO_TABLE_H
#define IO_TABLE_H

#include "cli/io/input.h"
#include "cli/io/text.h"
#include "finder/base/array.h"

enum { MAX_LINE_BYTES = 1 << 20 };

/* Cuts an input into whole lines, to be taken one by one or as a block. Starts as `(Lines){.input = input}`.
 */
typedef struct {
    Input *input;
    int64_t taken; /* lines so far, and so the number of the latest */
    char *buffer;
    size_t capacity, next, whole_end, end;
    enum { BREAK_UNKNOWN, BREAK_LF, BREAK_CR } line_break;
    bool outlasts_long_lines; /* such a line then comes as "?", and is no error */
} Lines;

void lines_release(Lines *lines);

/* For an input that has been moved to the start of another line. */
static inline void lines_forget(Lines *lines)
{
    lines->next = lines->whole_end = lines->end = 0;
}

/* The next line without its break, valid until the next call. line->begin is NULL at the end. */
bool lines_next(Lines *lines, Text *line, TfError *error);

/* Words an error as "FILE:LINE: CAUSE", and returns false. */
bool lines_fail(const Lines *lines, int64_t line_number, const char *cause, TfError *error);

/* About `bytes` of whole lines, each ending in '\n'; empty at the end. The caller adds to lines->taken. */
bool lines_next_block(Lines *lines, size_t bytes, int threads, Text *block, TfError *error);

enum { MAX_CSV_CELLS = 1024 };

typedef struct {
    char separator;                    /* ' ' stands for any run of spaces and tabs */
    int cell_count;                    /* 0 if the input has nothing but blank lines and comments */
    int positions[MAX_WANTED_COLUMNS]; /* of each wanted column, or NO_COLUMN */
    DecimalStyle decimal;
    UnusedColumns unused;
} CsvLayout;

/* Reads past titles and comments to the header: the first line that names the required columns. */
bool csv_read_header(Lines *lines, const Column *columns, int column_count, CsvLayout *layout,
                     TfError *error);

/* Blank lines, comments and rows of nothing but separators. */
bool csv_holds_no_data(Text line);

/* Splits a row into layout->cell_count cells, without quotes or padding. Fails with the cause alone, which
 * may be NULL. */
bool csv_split_row(const CsvLayout *layout, Text line, Text cells[MAX_CSV_CELLS], TfError *cause);

/* False for a cell that is empty, or says nan, NA or null. */
bool csv_has_value(Text cell);

/* Words to follow the fault of a cell in this row; mostly none. */
const char *csv_row_advice(Text line);

/* Words what a parse_ function found wrong with a cell, and returns false. */
bool csv_fail_cell(TfError *cause, const char *column, Text cell, const char *fault);

/* Where the warnings of this thread's tables go from now on. NULL is standard error, as at first. */
void table_warnings_go_to(void (*warn)(void *context, const char *line), void *context);

/* Words a warning as "FILE: ...". */
void warn_of_file(const char *name, const char *format, ...) __attribute__((format(printf, 2, 3)));
#define warn_of_input(input, ...) warn_of_file(input_name(input), __VA_ARGS__)

/* Warns at most once. A reader that picks a few columns of a wide table is warned only of a near miss. */
void warn_of_unused_columns(const Input *input, UnusedColumns *unused, bool expects_all_used);

/* A row-by-row CSV reader for the small tables. Every error names the file, the line and the cause.
 *
 *     enum { ID, X, COLUMN_COUNT };
 *     static const Column columns[] = {[ID] = {.name = "tube_id"}, [X] = {.name = "x_cm", .optional = true}};
 *     Table *table = table_open(path, columns, COLUMN_COUNT, error);
 *     bool ok = table != NULL;
 *     while (ok && table_next(table, &ok, error))
 *         ok = table_integer(table, ID, 0, INT32_MAX, &id, error) && ...;
 *     table_close(table);
 */
typedef struct Table Table;

/* "-" is standard input. `columns` must outlive the table; `column` below is an index into it.
 * An empty file is a table with no rows. */
Table *table_open(const char *path, const Column *columns, int column_count, TfError *error);
/* The same from an open input, which stays the caller's to close. */
Table *table_open_input(Input *input, const Column *columns, int column_count, TfError *error);
void table_close(Table *table);

bool table_has_column(const Table *table, int column);

/* For a reader that knows all the columns of its table. Any other is warned of a near miss at its first row.
 */
void table_warn_of_unused(Table *table);

/* Moves to the next row. False at the end, and on an error, which also clears *ok. */
bool table_next(Table *table, bool *ok, TfError *error);

/* As csv_has_value, and false for an absent column. */
bool table_has_value(const Table *table, int column);

/* The cell without quotes or padding, valid until the next row; empty for an absent column. */
Text table_text(const Table *table, int column);

/* Each fails on an empty cell. */
bool table_integer(Table *table, int column, int64_t least, int64_t most, int64_t *value, TfError *error);
bool table_index(Table *table, int column, int32_t *value, TfError *error); /* not negative */
bool table_number(Table *table, int column, double *value, TfError *error); /* finite */
bool table_number_within(Table *table, int column, double least, double most, double *value, TfError *error);
bool table_time(Table *table, int column, int64_t *time_ns, uint32_t *time_frac_as, TfError *error);

/* Whole numbers separated by spaces, perhaps none. *values is valid until the next such call. */
bool table_integer_list(Table *table, int column, const int64_t **values, size_t *count, TfError *error);

/* Words an error as "FILE:LINE: ..." for the current row, and returns false. */
bool table_fail(const Table *table, TfError *error, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* A CSV file whose rows become the items of an array. */
typedef struct {
    const Column *columns;
    int column_count;
    size_t item_bytes, most_rows;
    const char *too_many; /* follows "there are over N" */
    bool needs_header;
    bool (*read_row)(Table *file, void *item, void *context, TfError *error); /* the item starts as zeros */
} RowsFile;

/* Adds to `rows`, and warns of every column that is not used. */
bool table_load_rows(const char *path, const RowsFile *kind, void *context, Array *rows, TfError *error);

#endif
