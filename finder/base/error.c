#include "finder/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* TfError may not grow, so its code lies in the last byte, behind the end of the longest text. */
typedef enum { ERROR_PLAIN, ERROR_OUT_OF_MEMORY } ErrorCode;
enum { CODE_BYTE = sizeof(TfError) - 1 };

static void word_error(TfError *error, ErrorCode code, const char *opening, const char *format,
                       va_list arguments)
{
    if (!error)
        return;
    size_t length = (size_t)(stpcpy(error->text, opening) - error->text);
    (void)vsnprintf(error->text + length, CODE_BYTE - length, format, arguments);
    error->text[CODE_BYTE] = (char)code;
}

bool fail(TfError *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    word_error(error, ERROR_PLAIN, "", format, arguments);
    va_end(arguments);
    return false;
}

bool fail_for_memory(TfError *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    word_error(error, ERROR_OUT_OF_MEMORY, "out of memory", format, arguments);
    va_end(arguments);
    return false;
}

bool is_given(const void *argument, const char *name, TfError *error)
{
    return argument || fail(error, "%s must not be NULL", name);
}

bool is_out_of_memory(const TfError *error)
{
    return error->text[CODE_BYTE] == ERROR_OUT_OF_MEMORY;
}

void ask_for_huge_pages(void *memory, size_t bytes)
{
#ifdef MADV_HUGEPAGE
    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE), lead_bytes = (uintptr_t)memory % page_bytes;
    if (bytes >= 1 << 22) /* only advice: a refusal costs speed */
        (void)madvise((char *)memory - lead_bytes, bytes + lead_bytes, MADV_HUGEPAGE);
#endif
}

static void *checked(void *memory, size_t count, size_t item_bytes, TfError *error)
{
    if (!memory)
        fail_for_memory(error, ": no room for %zu items of %zu bytes", count, item_bytes);
    return memory;
}

void *reallocate(void *old, size_t count, size_t item_bytes, TfError *error)
{
    bool fits = count <= SIZE_MAX / item_bytes;
    void *memory =
        checked(fits ? realloc(old, (count ? count : 1) * item_bytes) : NULL, count, item_bytes, error);
    if (memory)
        ask_for_huge_pages(memory, count * item_bytes);
    return memory;
}

void *allocate_zeroed(size_t count, size_t item_bytes, TfError *error)
{
    return checked(calloc(count ? count : 1, item_bytes), count, item_bytes, error);
}
