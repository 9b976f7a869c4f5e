/* Cuts an input into whole lines, to be taken one by one or as a block. */
#ifndef IO_LINES_H
#define IO_LINES_H

#include "io/input.h"
#include "io/text.h"

enum { MAX_LINE_BYTES = 1 << 20 };

/* Starts as `(Lines){.input = input}`. */
typedef struct {
    Input *input;
    int64_t taken; /* lines so far, and so the number of the latest */
    char *buffer;
    size_t capacity, next, whole_end, end;
    enum { BREAK_UNKNOWN, BREAK_LF, BREAK_CR } line_break;
} Lines;

void lines_release(Lines *lines);

/* The next line without its break, valid until the next call. line->begin is NULL at the end. */
bool lines_next(Lines *lines, Text *line, TfError *error);

/* Puts back the line that lines_next just gave. */
void lines_put_back(Lines *lines, Text line);

/* About `bytes` of whole lines, each ending in '\n'; empty at the end. The caller adds to lines->taken. */
bool lines_next_block(Lines *lines, size_t bytes, int threads, Text *block, TfError *error);

#endif
