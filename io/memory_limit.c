#include "io/memory_limit.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

size_t memory_limit_bytes(void)
{
    static const char *const container_limits[] = {"/sys/fs/cgroup/memory.max",
                                                   "/sys/fs/cgroup/memory/memory.limit_in_bytes"};
    long pages = sysconf(_SC_PHYS_PAGES);
    size_t least = pages > 0 ? (size_t)pages * (size_t)sysconf(_SC_PAGESIZE) : SIZE_MAX;
    for (size_t i = 0; i < sizeof container_limits / sizeof *container_limits; i++) {
        FILE *file = fopen(container_limits[i], "r");
        if (!file)
            continue;
        char text[32];
        size_t bytes = fgets(text, sizeof text, file) ? strtoull(text, NULL, 10) : 0; /* "max" gives 0 */
        least = bytes && bytes < least ? bytes : least;
        (void)fclose(file);
    }
    return least;
}
