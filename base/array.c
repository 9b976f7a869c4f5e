#include "base/array.h"

#include "base/error.h"

#include <string.h>

void *array_extend(Array *array, size_t count, size_t item_bytes, TfError *error)
{
    if (!array->items || array->count + count > array->capacity) {
        size_t capacity = 2 * (array->count + count);
        void *items = reallocate(array->items, capacity, item_bytes, error);
        if (!items)
            return NULL;
        array->items = items;
        array->capacity = capacity;
    }
    array->count += count;
    return (char *)array->items + (array->count - count) * item_bytes;
}

void *array_reset(Array *array, size_t count, size_t item_bytes, TfError *error)
{
    array->count = 0;
    return array_extend(array, count, item_bytes, error);
}

void array_drop_front(Array *array, size_t count, size_t item_bytes)
{
    array->count -= count;
    if (count)
        memmove(array->items, (char *)array->items + count * item_bytes, array->count * item_bytes);
}
