#ifndef IO_MEMORY_LIMIT_H
#define IO_MEMORY_LIMIT_H

#include <stddef.h>

/* The machine's memory, or its container's limit if that is less. Past it the kernel kills without a word. */
size_t memory_limit_bytes(void);

#endif
