#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

bool fail(TfError *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
    return false;
}

static void *checked(void *memory, size_t count, size_t item_bytes, TfError *error)
{
    if (!memory)
        fail(error, "out of memory: no room for %zu items of %zu bytes", count, item_bytes);
    return memory;
}

void *reallocate(void *old, size_t count, size_t item_bytes, TfError *error)
{
    bool fits = count <= SIZE_MAX / item_bytes;
    return checked(fits ? realloc(old, (count ? count : 1) * item_bytes) : NULL, count, item_bytes, error);
}

void *allocate_zeroed(size_t count, size_t item_bytes, TfError *error)
{
    return checked(calloc(count ? count : 1, item_bytes), count, item_bytes, error);
}
