#include "cli/calibrate/gases.h"

#include "finder/base/compare.h"
#include "finder/base/error.h"
#include "finder/detector/chamber.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LIKE_CELLS 1.1 /* the ratio of radii up to which layers share a relation that nobody has given */

static int compare_labels(const void *left, const void *right)
{
    return ORDER_OF(((const LayerRecord *)left)->label, ((const LayerRecord *)right)->label);
}

static bool share_a_gas(const TfSettings *settings, const LayerRecord *first, const LayerRecord *other)
{
    return settings->drift_count
               ? drift_rows_for(settings, first->label).rows == drift_rows_for(settings, other->label).rows
               : fabs(log(other->cell_radius_cm / first->cell_radius_cm)) < log(LIKE_CELLS);
}

Gases gases_for(const TfSettings *settings, const Straws *straws)
{
    Gases gases = {0};
    LayerRecord layers[MAX_RING_LAYERS], *last = layers + straws->layer_count;
    memcpy(layers, straws->layers, sizeof layers);
    qsort(layers, (size_t)straws->layer_count, sizeof *layers, compare_labels);
    for (const LayerRecord *first = layers, *end = first; first < last; first = end, gases.count++) {
        double wall_cm = 0;
        for (; end < last && share_a_gas(settings, first, end); end++)
            wall_cm = fmax(wall_cm, fmin(end->cell_radius_cm, end->wall_cm));
        DriftRows given = drift_rows_for(settings, first->label);
        gases.of[gases.count] = gas_from(given.rows, given.count, wall_cm);
        for (int row = 0; row < GAS_ROWS; row++)
            gases.first_layers[gases.count][row] = gases.count ? first->label : 0;
    }
    return gases;
}

int32_t gas_in(const Gases *gases, int32_t layer)
{
    int32_t index = gases->count - 1;
    while (index && *gases->first_layers[index] > layer)
        index--;
    return index;
}

void gases_apply(const Gases *gases, TfSettings *settings)
{
    settings->drift = (const TfDriftPoint *)gases->of;
    settings->drift_count = (size_t)gases->count * GAS_ROWS;
    settings->drift_first_layers = gases->count > 1 ? (const int32_t *)gases->first_layers : NULL;
}

bool gases_copy(const Gases *gases, DriftTable *table, TfError *error)
{
    size_t count = (size_t)gases->count * GAS_ROWS;
    *table = (DriftTable){.rows = allocate_zeroed(count, sizeof *table->rows, error), .count = count};
    if (!table->rows)
        return false;
    memcpy(table->rows, gases->of, count * sizeof *table->rows);
    return gases->count == 1 ||
           ((table->first_layers = allocate_zeroed(count, sizeof *table->first_layers, error)) &&
            memcpy(table->first_layers, gases->first_layers, count * sizeof *table->first_layers));
}

Gases gases_slowed(const Gases *gases, double factor)
{
    Gases slowed = *gases;
    for (int32_t index = 0; index < gases->count; index++)
        slowed.of[index] = gas_slowed(gases->of[index], factor);
    return slowed;
}

Gases gases_blurred(const Gases *gases, double sigma_cm)
{
    Gases blurred = *gases;
    for (int32_t index = 0; index < gases->count; index++)
        blurred.of[index] = gas_blurred(gases->of[index], sigma_cm);
    return blurred;
}
