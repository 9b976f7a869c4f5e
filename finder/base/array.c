#include "finder/base/array.h"

#include "finder/base/error.h"

#include <string.h>

void *with_room(void *items, size_t count, size_t *capacity, size_t item_bytes, TfError *error)
{
    if (items && count <= *capacity)
        return items;
    if ((items = reallocate(items, 2 * count, item_bytes, error)))
        *capacity = 2 * count;
    return items;
}

void *array_extend(Array *array, size_t count, size_t item_bytes, TfError *error)
{
    void *items = with_room(array->items, array->count + count, &array->capacity, item_bytes, error);
    if (!items)
        return NULL;
    array->items = items;
    array->count += count;
    return (char *)array->items + (array->count - count) * item_bytes;
}

void *array_reset(Array *array, size_t count, size_t item_bytes, TfError *error)
{
    array->count = 0;
    return array_extend(array, count, item_bytes, error);
}

bool array_append(Array *array, const void *items, size_t count, size_t item_bytes, TfError *error)
{
    void *added = array_extend(array, count, item_bytes, error);
    if (added && count)
        memcpy(added, items, count * item_bytes);
    return added;
}

void array_drop_front(Array *array, size_t count, size_t item_bytes)
{
    array->count -= count;
    if (count)
        memmove(array->items, (char *)array->items + count * item_bytes, array->count * item_bytes);
}
