#include "finder/detector/rows.h"

#include "finder/base/compare.h"
#include "finder/base/error.h"
#include "finder/detector/nominal.h"

#include <math.h>
#include <stdlib.h>

#define MAX_RADIUS_CM 100.0
#define TOUCHING_CM 1.3 /* between the wires of neighbours, at most; the next are 1.75 cm apart */

static bool describe_straw(const TfTube *source, Straw *straw, TfError *error)
{
    double dx_dz = source->dx / source->dz, dy_dz = source->dy / source->dz, lean = hypot(dx_dz, dy_dz);
    if (!(lean < 0.3 && hypot(source->x_cm, source->y_cm) < MAX_RADIUS_CM && source->half_length_cm > 0 &&
          fabs(source->z_cm) + source->half_length_cm < 1e3))
        return fail(error, "tube %d is not a straw along the beam, within %g cm of it (mm for cm?)",
                    source->tube_id, MAX_RADIUS_CM);
    double half_z_cm = source->half_length_cm / sqrt(1 + dx_dz * dx_dz + dy_dz * dy_dz);
    *straw = (Straw){.source = source,
                     .layer = source->layer,
                     .sector = source->sector,
                     .x_cm = source->x_cm - dx_dz * source->z_cm,
                     .y_cm = source->y_cm - dy_dz * source->z_cm,
                     .dx_dz = dx_dz,
                     .dy_dz = dy_dz,
                     .z_min_cm = source->z_cm - half_z_cm,
                     .z_max_cm = source->z_cm + half_z_cm};
    return true;
}

static int compare_straws(const void *left, const void *right)
{
    const Straw *a = left, *b = right;
    if (a->layer != b->layer)
        return a->layer < b->layer ? -1 : 1;
    if (a->sector != b->sector)
        return a->sector < b->sector ? -1 : 1;
    return ORDER_OF(a->u_cm, b->u_cm);
}

static double apart2_cm2(const Straw *a, const Straw *b)
{
    return (a->x_cm - b->x_cm) * (a->x_cm - b->x_cm) + (a->y_cm - b->y_cm) * (a->y_cm - b->y_cm);
}

bool straws_touch(const Straw *a, const Straw *b)
{
    return apart2_cm2(a, b) < TOUCHING_CM * TOUCHING_CM;
}

Row stretch_beside(const Rows *rows, int32_t layer, int32_t sector, const Straw *straw)
{
    Row row = rows->rows[layer][sector];
    double u_cm = straw->y_cm * rows->normal_x[sector] - straw->x_cm * rows->normal_y[sector];
    const Straw *begin = row.begin, *end = row.end;
    while (begin != end) {
        const Straw *middle = begin + (end - begin) / 2;
        if (middle->u_cm < u_cm - TOUCHING_CM)
            begin = middle + 1;
        else
            end = middle;
    }
    while (end != row.end && end->u_cm <= u_cm + TOUCHING_CM)
        end++;
    return (Row){begin, end, row.start_u_cm};
}

/* The widest pair of tubes in a row gives its direction, and the median row the hexagon's orientation: an
 * angle from 0 to 60 degrees, rounded so that the last digits of a table cannot tilt the rows. */
static bool find_orientation(const Rows *rows, double *degrees, TfError *error)
{
    size_t count = 0;
    for (const Straw *begin = rows->straws, *end = begin; begin < rows->straws + rows->count; begin = end) {
        const Straw *from = begin, *to = begin;
        for (; end < rows->straws + rows->count && in_one_row(begin, end); end++)
            for (const Straw *other = begin; other < end; other++)
                if (apart2_cm2(other, end) > apart2_cm2(from, to))
                    from = other, to = end;
        if (from == to)
            continue;
        double own = atan2(from->x_cm - to->x_cm, to->y_cm - from->y_cm) * 180 / M_PI;
        rows->scratch[count] = count ? *rows->scratch + remainder(own - *rows->scratch, 60) : own;
        count++;
    }
    if (!count)
        return fail(error, "the tube table has no row: no two tubes share a layer and a sector");
    *degrees = fmod(round(100 * median(rows->scratch, count)) + 36000, 6000) / 100;
    return true;
}

/* Numbers the layers from 0, and the sectors by the normal that each row faces. */
static bool number_rows(Rows *rows, double degrees, TfError *error)
{
    for (int32_t sector = 0; sector < SECTORS; sector++) {
        double angle = (degrees + 60 * sector) * M_PI / 180;
        rows->normal_x[sector] = round(cos(angle) * 1e9) / 1e9;
        rows->normal_y[sector] = round(sin(angle) * 1e9) / 1e9;
    }
    Straw *last = rows->straws + rows->count;
    rows->layer_count = 0;
    for (Straw *begin = rows->straws, *end = begin; begin < last; begin = end) {
        rows->layer_count += begin == rows->straws || begin[-1].source->layer != begin->source->layer;
        if ((rows->is_past_limits = rows->layer_count > MAX_LAYERS))
            return fail(error, "the tube table has more than %d layers", MAX_LAYERS);
        double x_cm = 0, y_cm = 0;
        for (; end < last && in_one_row(begin, end); end++)
            x_cm += end->source->x_cm, y_cm += end->source->y_cm;
        int32_t sector =
            (int32_t)lround((atan2(y_cm, x_cm) * 180 / M_PI - degrees) / 60 + 4 * SECTORS) % SECTORS;
        double normal_x = rows->normal_x[sector], normal_y = rows->normal_y[sector];
        for (Straw *straw = begin; straw < end; straw++) {
            straw->layer = rows->layer_count - 1;
            straw->sector = sector;
            straw->n_cm = straw->x_cm * normal_x + straw->y_cm * normal_y;
            straw->u_cm = straw->y_cm * normal_x - straw->x_cm * normal_y;
            straw->du_dz = straw->dy_dz * normal_x - straw->dx_dz * normal_y;
        }
    }
    qsort(rows->straws, (size_t)rows->count, sizeof *rows->straws, compare_straws);
    for (int32_t index = 0; index < MAX_LAYERS * SECTORS; index++)
        rows->rows[index / SECTORS][index % SECTORS] = (Row){NULL, NULL, 0};
    for (const Straw *straw = rows->straws; straw < last; straw++) {
        Row *row = &rows->rows[straw->layer][straw->sector];
        *row = (Row){row->begin ? row->begin : straw, straw + 1, 0};
        if (straw == rows->straws || straw[-1].layer != straw->layer)
            rows->first_of_layer[straw->layer] = straw;
    }
    return true;
}

/* The sector before which the fewest layers go on round the corner: PANDA's target pipe. */
static int32_t sector_after_gap(const Rows *rows)
{
    int32_t best = 0, fewest = INT32_MAX;
    for (int32_t sector = 0; sector < SECTORS; sector++) {
        int32_t joined = 0;
        for (int32_t layer = 0; layer < rows->layer_count; layer++) {
            Row own = rows->rows[layer][sector], before = rows->rows[layer][(sector + SECTORS - 1) % SECTORS];
            joined +=
                own.begin && before.begin && own.begin->du_dz == 0 && straws_touch(own.begin, before.end - 1);
        }
        if (joined < fewest)
            fewest = joined, best = sector;
    }
    return best;
}

static bool find_skewed_block(Rows *rows, TfError *error)
{
    rows->skewed_begin = rows->skewed_end = rows->layer_count;
    for (int32_t layer = rows->layer_count - 1; layer >= 0; layer--)
        if (rows->layers[layer].du_dz != 0) {
            rows->skewed_end = rows->skewed_begin == rows->layer_count ? layer + 1 : rows->skewed_end;
            rows->skewed_begin = layer;
        }
    int32_t layers = rows->skewed_end - rows->skewed_begin;
    const char *cause = NULL;
    int32_t culprit = rows->skewed_begin;
    if (rows->skewed_begin < 4)
        cause = layers ? "is skewed" : "is the last", culprit -= !layers;
    else if (layers % 2 || layers > 2 * MAX_DOUBLE_LAYERS)
        cause = layers % 2 ? "ends an odd number of layers" : "ends too many", culprit = rows->skewed_end - 1;
    for (int32_t layer = rows->skewed_begin; layer < rows->skewed_end; layer++)
        if (rows->layers[layer].du_dz == 0)
            cause = "is axial between skewed ones", culprit = layer;
    rows->is_past_limits = cause;
    return !cause || fail(error,
                          "the tube table must start with 4 or more axial layers and have its skewed tubes "
                          "in one block of up to %d double layers, but tube %d's layer %s",
                          MAX_DOUBLE_LAYERS, rows->first_of_layer[culprit]->source->tube_id, cause);
}

static bool sort_into_rows(const TfTube *table, Rows *rows, TfError *error)
{
    for (int32_t i = 0; i < rows->count; i++)
        if (!describe_straw(&table[i], &rows->straws[i], error))
            return false;
    qsort(rows->straws, (size_t)rows->count, sizeof *rows->straws, compare_straws);
    double degrees = 0;
    if (!find_orientation(rows, &degrees, error) || !number_rows(rows, degrees, error))
        return false;
    share_leans(rows);
    return number_rows(rows, degrees + 60 * sector_after_gap(rows), error) && even_out_layers(rows, error) &&
           find_skewed_block(rows, error);
}

bool rows_from_table(const TfTube *table, size_t count, Rows *rows, TfError *error)
{
    *rows = (Rows){.count = (int32_t)count, .is_past_limits = count > MAX_TUBES};
    if (!count || count > MAX_TUBES)
        return fail(error, "the tube table has %zu tubes; the finder takes 1 to %d", count, MAX_TUBES);
    bool sorted = (rows->straws = allocate_zeroed(count, sizeof *rows->straws, error)) &&
                  (rows->scratch = allocate_zeroed(count, sizeof *rows->scratch, error)) &&
                  sort_into_rows(table, rows, error);
    free(rows->scratch);
    rows->scratch = NULL;
    return sorted;
}
