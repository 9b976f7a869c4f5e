#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include "tripletfinder.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Words the error and returns false, for `return fail(error, ...)`. */
bool fail(TfError *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The same where more memory, on the host or a device, would have helped. The words go on from "out of
 * memory". */
bool fail_for_memory(TfError *error, const char *format, ...) __attribute__((format(printf, 2, 3)));
bool is_out_of_memory(const TfError *error);

/* For a pointer from the library's caller. */
bool is_given(const void *argument, const char *name, TfError *error);

/* As realloc for count items, but frees nothing and words the error when there is no room. */
void *reallocate(void *old, size_t count, size_t item_bytes, TfError *error);

/* Large arrays are streamed through, and with small pages address translation is most of the cost. */
void ask_for_huge_pages(void *memory, size_t bytes);

/* As calloc, but words the error. */
void *allocate_zeroed(size_t count, size_t item_bytes, TfError *error);

#ifdef __cplusplus
}
#endif
#endif
