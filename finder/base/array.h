/* An array that grows at its end. It starts as `(Array){0}`, and free(items) ends it. */
#ifndef BASE_ARRAY_H
#define BASE_ARRAY_H

#include "tripletfinder.h"

typedef struct {
    void *items;
    size_t count, capacity;
} Array;

/* The first of `count` new items, or NULL. Earlier items may move. */
void *array_extend(Array *array, size_t count, size_t item_bytes, TfError *error);

/* The same after forgetting the earlier items. */
void *array_reset(Array *array, size_t count, size_t item_bytes, TfError *error);

bool array_append(Array *array, const void *items, size_t count, size_t item_bytes, TfError *error);

/* For an array with a type of its own: gives it with room for `count` items, or NULL, which leaves it as it
 * was. */
void *with_room(void *items, size_t count, size_t *capacity, size_t item_bytes, TfError *error);

void array_drop_front(Array *array, size_t count, size_t item_bytes);

#endif
