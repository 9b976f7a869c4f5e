#include "cli/io/table.h"

#include "finder/base/error.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_TITLE_LINES = 1000, UNCLOSED_QUOTE = -1, TOO_MANY_CELLS = -2 };

static const char separators[] = ",;\t| ";

static bool separates(char letter, char separator)
{
    return letter == separator || (separator == ' ' && letter == '\t');
}

static const char *closing_quote(const char *next, const char *end)
{
    for (; next < end; next++) {
        if (*next != '"')
            continue;
        if (next + 1 == end || next[1] != '"')
            return next;
        next++;
    }
    return NULL;
}

/* Returns the number of cells, UNCLOSED_QUOTE or TOO_MANY_CELLS. */
static int split(Text line, char separator, Text cells[MAX_CSV_CELLS])
{
    if (separator == ' ')
        line = text_trim(line);
    const char *next = line.begin;
    for (int count = 0; count < MAX_CSV_CELLS; next++) {
        while (next < line.end && is_space(*next) && (*next != separator || separator == ' '))
            next++;
        const char *begin = next, *quote = NULL;
        if (next < line.end && *next == '"') {
            next = quote = closing_quote(next + 1, line.end);
            if (!quote)
                return UNCLOSED_QUOTE;
        }
        while (next < line.end && !separates(*next, separator))
            next++;
        Text cell = text_trim((Text){begin, next});
        cells[count++] = quote && quote + 1 == cell.end ? text_trim((Text){begin + 1, quote}) : cell;
        if (next == line.end)
            return count;
    }
    return TOO_MANY_CELLS;
}

static bool consists_of(Text text, const char *letters)
{
    while (text.begin < text.end && *text.begin && strchr(letters, *text.begin))
        text.begin++;
    return text.begin == text.end;
}

static bool is_comment(Text line)
{
    line = text_trim(line);
    line.begin += text_length(line) && *line.begin == '"'; /* a spreadsheet quotes a comment with commas */
    static const char *const spreadsheet_errors[] = {"#DIV/0!", "#N/A",  "#NAME?", "#NULL!",
                                                     "#NUM!",   "#REF!", "#VALUE!"};
    if (!text_length(line) || *line.begin != '#')
        return false;
    for (size_t i = 0; i < sizeof spreadsheet_errors / sizeof *spreadsheet_errors; i++) {
        size_t length = strlen(spreadsheet_errors[i]);
        if (text_length(line) >= length && memcmp(line.begin, spreadsheet_errors[i], length) == 0)
            return false;
    }
    return true;
}

bool csv_holds_no_data(Text line)
{
    return consists_of(line, ",;\t| \r\"\x1A") || is_comment(line); /* DOS ends files with 0x1A */
}

/* Such a line is never skipped as a title. */
static bool is_row_of_numbers(Text line)
{
    line = text_trim(line);
    bool has_digits = !consists_of(line, "+-.eE,;\t| \""), is_date = consists_of(line, "0123456789-.");
    return consists_of(line, "0123456789+-.eE,;\t| \"") && has_digits && !is_date;
}

typedef struct {
    CsvLayout layout;
    int found_columns;
    bool is_complete;
    TfError fault; /* if it is not complete */
} Header;

static Header try_header(const Lines *lines, Text line, const Column *columns, int column_count)
{
    Header header = {.found_columns = -1};
    Text names[MAX_CSV_CELLS];
    TfError cause;
    bool is_too_wide = false;
    fail(&cause, "a quote is not closed");
    for (const char *separator = separators; *separator; separator++) {
        if (separator > separators && *separator != ' ' && !memchr(line.begin, *separator, text_length(line)))
            continue;
        CsvLayout layout = {*separator, split(line, *separator, names), .decimal = {0, *separator == ','}};
        while (layout.cell_count > 1 && !text_length(names[layout.cell_count - 1]))
            layout.cell_count--;
        int found = columns_find(columns, column_count, names, layout.cell_count, layout.positions);
        is_too_wide |= layout.cell_count == TOO_MANY_CELLS && *separator != ' ';
        if (layout.cell_count < 0 || found <= header.found_columns)
            continue;
        header.layout = layout;
        header.found_columns = found;
        header.is_complete = columns_check(columns, column_count, names, layout.cell_count, &cause);
        if (header.is_complete)
            columns_find_unused(columns, column_count, layout.positions, names, layout.cell_count,
                                &header.layout.unused);
    }
    if (is_too_wide)
        fail(&cause, "there are over %d columns", MAX_CSV_CELLS);
    fail(&header.fault, "%s:%" PRId64 ": in the header '%s', %s", input_name(lines->input), lines->taken,
         text_excerpt(text_trim(line)).text, cause.text);
    return header;
}

static Text without_comment_sign(Text line)
{
    line = text_trim(line);
    while (line.begin < line.end && (*line.begin == '#' || *line.begin == ' '))
        line.begin++;
    return line;
}

/* A search for the header among the first lines. */
typedef struct {
    /* Holds unless a header follows: numpy.savetxt writes its header as a comment, but a comment, or a title
     * with spaces, may also just mention the columns. */
    Header tentative;
    bool tentative_is_title;
    Header nearest; /* the best miss, for the message */
    int titles;
} Search;

typedef enum { SEARCH_ON, SEARCH_OVER, SEARCH_OVER_AT_ROW } SearchStep;

static SearchStep consider(Search *search, const Lines *lines, Text line, const Column *columns,
                           int column_count)
{
    bool is_blank = csv_holds_no_data(line);
    if (is_blank && !is_comment(line))
        return SEARCH_ON;
    Header header = try_header(lines, is_blank ? without_comment_sign(line) : line, columns, column_count);
    if (is_blank) {
        if (header.is_complete && !search->tentative_is_title)
            search->tentative = header;
        return SEARCH_ON;
    }
    if (header.is_complete) {
        search->tentative = header;
        search->tentative_is_title = true;
        return header.layout.separator == ' ' ? SEARCH_ON : SEARCH_OVER;
    }
    if (search->tentative.is_complete)
        return SEARCH_OVER_AT_ROW;
    if (is_row_of_numbers(line)) {
        if (!search->titles++)
            fail(&search->nearest.fault,
                 "%s:%" PRId64
                 ": numbers come before any header; add a line that names the columns, such as %s",
                 input_name(lines->input), lines->taken, columns[0].name);
        return SEARCH_OVER;
    }
    if (!search->titles || header.found_columns > search->nearest.found_columns ||
        (header.found_columns == search->nearest.found_columns &&
         header.layout.cell_count > search->nearest.layout.cell_count))
        search->nearest = header;
    return ++search->titles < MAX_TITLE_LINES ? SEARCH_ON : SEARCH_OVER;
}

bool csv_read_header(Lines *lines, const Column *columns, int column_count, CsvLayout *layout, TfError *error)
{
    Search search = {0};
    for (SearchStep step = SEARCH_ON; step == SEARCH_ON;) {
        Text line;
        if (!lines_next(lines, &line, error))
            return false;
        if (!line.begin)
            break;
        if (memchr(line.begin, 0, text_length(line)))
            return fail(error, "%s: holds binary data, not CSV text", input_name(lines->input));
        step = consider(&search, lines, line, columns, column_count);
        if (step == SEARCH_OVER_AT_ROW) {
            lines->next = (size_t)(line.begin - lines->buffer);
            lines->taken--;
        }
    }
    *layout = search.tentative.layout;
    if (search.tentative.is_complete)
        return true;
    for (int i = 0; i < column_count; i++)
        layout->positions[i] = NO_COLUMN;
    return !search.titles || fail(error, "%s", search.nearest.fault.text);
}

bool csv_split_row(const CsvLayout *layout, Text line, Text cells[MAX_CSV_CELLS], TfError *cause)
{
    int count = split(line, layout->separator, cells);
    while (count > layout->cell_count && !text_length(cells[count - 1]))
        count--;
    if (count == layout->cell_count || !cause)
        return count == layout->cell_count;
    if (count == UNCLOSED_QUOTE)
        return fail(cause, "a quote is not closed on its line");
    if (count == TOO_MANY_CELLS)
        return fail(cause, "the row has over %d cells", MAX_CSV_CELLS);
    const char *hint = count < layout->cell_count ? "; is it cut off?"
                       : layout->separator == ',' ? "; decimal commas need quotes or another separator"
                                                  : "";
    return fail(cause, "the header has %d cells but the row '%s' has %d%s", layout->cell_count,
                text_excerpt(text_trim(line)).text, count, hint);
}

bool csv_has_value(Text cell)
{
    static const char *const absent[] = {"", "nan", "-nan", "NA", "N/A", "null", NULL};
    return !absent[text_choice(cell, absent)];
}

const char *csv_row_advice(Text line)
{
    while (line.begin < line.end && !is_digit(*line.begin))
        line.begin++;
    return line.begin < line.end ? "" : "; if this row holds units or a remark, start it with #";
}

bool csv_fail_cell(TfError *cause, const char *column, Text cell, const char *fault)
{
    if (!text_length(cell))
        return fail(cause, "%s is empty", column);
    return fail(cause, "%s '%s' %s", column, text_excerpt(cell).text, fault);
}

static _Thread_local struct {
    void (*warn)(void *context, const char *line);
    void *context;
} listener;

void table_warnings_go_to(void (*warn)(void *context, const char *line), void *context)
{
    listener.warn = warn;
    listener.context = context;
}

void warn_of_file(const char *name, const char *format, ...)
{
    TfError cause, line;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause.text, sizeof cause.text, format, arguments);
    va_end(arguments);
    fail(&line, "%s: %s", name, cause.text);
    if (listener.warn)
        listener.warn(listener.context, line.text);
    else
        (void)fprintf(stderr, "tripletfinder: warning: %s\n", line.text);
}

void warn_of_unused_columns(const Input *input, UnusedColumns *unused, bool expects_all_used)
{
    if (!unused->count || !(expects_all_used || unused->has_near_miss))
        return;
    unused->count = 0;
    warn_of_input(input, "%s", unused->warning.text);
}

struct Table {
    Input *own_input;
    Lines lines;
    const Column *columns;
    CsvLayout layout;
    Text line, cells[MAX_CSV_CELLS];
    int64_t *list;
    size_t list_capacity;
};

Table *table_open_input(Input *input, const Column *columns, int column_count, TfError *error)
{
    if (column_count > MAX_WANTED_COLUMNS) {
        fail(error, "%s: cannot look for more than %d columns", input_name(input), MAX_WANTED_COLUMNS);
        return NULL;
    }
    Table *table = allocate_zeroed(1, sizeof *table, error);
    if (!table)
        return NULL;
    table->lines.input = input;
    table->columns = columns;
    if (csv_read_header(&table->lines, columns, column_count, &table->layout, error))
        return table;
    table_close(table);
    return NULL;
}

Table *table_open(const char *path, const Column *columns, int column_count, TfError *error)
{
    Input *input = input_open(path, error);
    Table *table = input ? table_open_input(input, columns, column_count, error) : NULL;
    if (table)
        table->own_input = input;
    else
        input_close(input);
    return table;
}

void table_close(Table *table)
{
    if (!table)
        return;
    lines_release(&table->lines);
    input_close(table->own_input);
    free(table->list);
    free(table);
}

bool table_fail(const Table *table, TfError *error, const char *format, ...)
{
    TfError cause;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause.text, sizeof cause.text, format, arguments);
    va_end(arguments);
    return lines_fail(&table->lines, table->lines.taken, cause.text, error);
}

bool table_has_column(const Table *table, int column)
{
    return table->layout.positions[column] != NO_COLUMN;
}

void table_warn_of_unused(Table *table)
{
    warn_of_unused_columns(table->lines.input, &table->layout.unused, true);
}

bool table_next(Table *table, bool *ok, TfError *error)
{
    warn_of_unused_columns(table->lines.input, &table->layout.unused, false);
    Text line;
    do
        *ok = lines_next(&table->lines, &line, error);
    while (*ok && line.begin && csv_holds_no_data(line));
    if (!*ok || !line.begin)
        return false;
    table->line = line;
    TfError cause;
    *ok = csv_split_row(&table->layout, line, table->cells, &cause) ||
          table_fail(table, error, "%s", cause.text);
    return *ok;
}

Text table_text(const Table *table, int column)
{
    static const char nothing[] = "";
    return table_has_column(table, column) ? table->cells[table->layout.positions[column]]
                                           : (Text){nothing, nothing};
}

bool table_has_value(const Table *table, int column)
{
    return csv_has_value(table_text(table, column));
}

static bool accept_unless(const Table *table, int column, Text cell, const char *fault, TfError *error)
{
    if (!fault)
        return true;
    TfError cause;
    csv_fail_cell(&cause, table->columns[column].name, cell, fault);
    return table_fail(table, error, "%s%s", cause.text, csv_row_advice(table->line));
}

bool table_integer(Table *table, int column, int64_t least, int64_t most, int64_t *value, TfError *error)
{
    Text cell = table_text(table, column);
    if (!accept_unless(table, column, cell, parse_integer(cell, &table->layout.decimal, value), error))
        return false;
    return (*value >= least && *value <= most) ||
           table_fail(table, error, "%s %" PRId64 " is not from %" PRId64 " to %" PRId64,
                      table->columns[column].name, *value, least, most);
}

bool table_index(Table *table, int column, int32_t *value, TfError *error)
{
    int64_t wide = 0;
    bool ok = table_integer(table, column, 0, INT32_MAX, &wide, error);
    *value = (int32_t)wide;
    return ok;
}

bool table_number(Table *table, int column, double *value, TfError *error)
{
    Text cell = table_text(table, column);
    return accept_unless(table, column, cell, parse_number(cell, &table->layout.decimal, value), error);
}

bool table_number_within(Table *table, int column, double least, double most, double *value, TfError *error)
{
    return table_number(table, column, value, error) &&
           ((*value >= least && *value <= most) ||
            table_fail(table, error, "%s is %g, but must be from %g to %g", table->columns[column].name,
                       *value, least, most));
}

bool table_time(Table *table, int column, int64_t *time_ns, uint32_t *time_frac_as, TfError *error)
{
    Text cell = table_text(table, column);
    return accept_unless(table, column, cell, parse_time(cell, &table->layout.decimal, time_ns, time_frac_as),
                         error);
}

bool table_integer_list(Table *table, int column, const int64_t **values, size_t *count, TfError *error)
{
    Text rest = table_text(table, column);
    int64_t *list =
        with_room(table->list, text_length(rest) / 2 + 1, &table->list_capacity, sizeof *list, error);
    if (!list)
        return false;
    *values = table->list = list;
    for (*count = 0; text_length(rest); ++*count) {
        Text word = text_take_word(&rest, "");
        if (!accept_unless(table, column, word,
                           parse_integer(word, &table->layout.decimal, &table->list[*count]), error))
            return false;
    }
    return true;
}

bool table_load_rows(const char *path, const RowsFile *kind, void *context, Array *rows, TfError *error)
{
    Table *file = table_open(path, kind->columns, kind->column_count, error);
    bool ok = file && (!kind->needs_header || table_has_column(file, 0) ||
                       fail(error, "%s is empty, without even a header", path));
    if (ok)
        table_warn_of_unused(file);
    while (ok && table_next(file, &ok, error)) {
        ok = rows->count < kind->most_rows ||
             table_fail(file, error, "there are over %zu %s", kind->most_rows, kind->too_many);
        void *item = ok ? array_extend(rows, 1, kind->item_bytes, error) : NULL;
        ok = item && kind->read_row(file, memset(item, 0, kind->item_bytes), context, error);
    }
    table_close(file);
    return ok;
}
