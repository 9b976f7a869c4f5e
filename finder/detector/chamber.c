#include "finder/detector/chamber.h"

#include "finder/base/compare.h"
#include "finder/base/error.h"
#include "finder/detector/drift.h"
#include "finder/detector/rings.h"
#include "finder/detector/rows.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define FARTHEST_TARGET_CM 100.0 /* along the beam, for the passes from the target */

DriftRows drift_rows_for(const TfSettings *settings, int32_t layer)
{
    const int32_t *layers = settings->drift_first_layers;
    if (!layers)
        return (DriftRows){settings->drift, settings->drift_count};
    size_t begin = 0, end = 0;
    for (; end < settings->drift_count && layers[end] <= layer; end++)
        begin = layers[end] == layers[begin] ? begin : end;
    return (DriftRows){settings->drift + begin, end - begin};
}

static bool choose_gas(const TfSettings *settings, const TfTube *tube, DriftRows *gas, TfError *error)
{
    *gas = drift_rows_for(settings, tube->layer);
    return gas->count || !settings->drift_count ||
           fail(error, "the drift relation starts at layer %d, but tube %d is in layer %d",
                *settings->drift_first_layers, tube->tube_id, tube->layer);
}

static bool has_panda_straws(const TfSettings *settings, const TubeTable *table)
{
    for (size_t i = 0; i < table->count; i++)
        if (!is_panda_straw(table, i) ||
            drift_rows_for(settings, table->tubes[i].layer).count != settings->drift_count)
            return false;
    return settings->drift_count < 2 ||
           !(drift_at(settings->drift, settings->drift_count, WALL_CM).time_ns > TF_MAX_DRIFT_NS);
}

static int compare_rows(const void *left, const void *right)
{
    const TfTube *a = left, *b = right;
    return a->layer != b->layer ? ORDER_OF(a->layer, b->layer) : ORDER_OF(a->sector, b->sector);
}

/* Its tubes scatter twenty times less across their main axis than along it. A sixth of a ring bows more. */
static bool is_straight(const TfTube *row, size_t count)
{
    double x = 0, y = 0, xx = 0, xy = 0, yy = 0;
    for (size_t i = 0; i < count; i++)
        x += row[i].x_cm / (double)count, y += row[i].y_cm / (double)count;
    for (size_t i = 0; i < count; i++) {
        double dx = row[i].x_cm - x, dy = row[i].y_cm - y;
        xx += dx * dx, xy += dx * dy, yy += dy * dy;
    }
    double excess = hypot(xx - yy, 2 * xy);
    return 400 * (xx + yy - excess) <= xx + yy + excess;
}

/* Whether most tubes lie in straight rows, of which no layer has more than a hexagon. */
static bool looks_like_hexagons(TfTube *tubes, size_t count)
{
    qsort(tubes, count, sizeof *tubes, compare_rows);
    size_t straight = 0;
    for (size_t begin = 0, end = 0, sectors = 0; begin < count; begin = end) {
        while (end < count && compare_rows(&tubes[begin], &tubes[end]) == 0)
            end++;
        sectors = begin && tubes[begin - 1].layer == tubes[begin].layer ? sectors + 1 : 1;
        if (sectors > SECTORS)
            return false;
        straight += is_straight(tubes + begin, end - begin) ? end - begin : 0;
    }
    return 2 * straight > count;
}

static bool is_past_limits_of_hexagons(const TubeTable *table)
{
    Rows rows;
    TfError cause;
    bool fits = rows_from_table(table->tubes, table->count, &rows, &cause);
    free(rows.straws);
    return !fits && rows.is_past_limits;
}

static bool build_hexagons(const TfSettings *settings, const TubeTable *table, Detector *detector,
                           TubePlaces *places, TfError *error)
{
    if ((settings->drift_count && !drift_check(settings->drift, settings->drift_count, error)) ||
        !detector_build(table->tubes, table->count, detector, places, error))
        return false;
    for (int32_t layer = 0; layer < detector->layer_count; layer++)
        ((Drift *)detector->drifts)[layer] = drift_for(settings->drift, settings->drift_count);
    return true;
}

static bool build_rings(const TfSettings *settings, const TubeTable *table, Detector *detector,
                        TubePlaces *places, TfError *error)
{
    LayerCells cells[MAX_RING_LAYERS];
    if (!rings_build(table, detector, places, cells, error))
        return false;
    if (settings->search == TF_SEARCH_CLASSIC)
        return fail(error,
                    "the classic search needs hexagons of straws like PANDA's, with one drift relation");
    for (int32_t layer = 0; layer < detector->layer_count; layer++) {
        const LayerCells *own = &cells[layer];
        DriftRows gas;
        TfError cause;
        if (!choose_gas(settings, own->tube, &gas, error))
            return false;
        if (!drift_for_cells(gas, own->radius_cm, own->half_depth_cm, (Drift *)&detector->drifts[layer],
                             &cause))
            return fail(error, "in layer %d, %.450s", own->tube->layer, cause.text);
    }
    return true;
}

/* Hexagons like PANDA's have the faster search. */
static bool build_either(const TfSettings *settings, const TubeTable *table, Detector *detector,
                         TubePlaces *places, TfError *error)
{
    if (fabs(settings->target.z_cm) <= FARTHEST_TARGET_CM && has_panda_straws(settings, table)) {
        if (build_hexagons(settings, table, detector, places, error))
            return true;
        /* Hexagons that fail have a misplaced tube, which their owner should hear of. */
        TfTube *copy = reallocate(NULL, table->count, sizeof *copy, error);
        bool is_refused =
            !copy ||
            (looks_like_hexagons(memcpy(copy, table->tubes, table->count * sizeof *copy), table->count) &&
             !is_past_limits_of_hexagons(table));
        free(copy);
        if (is_refused)
            return false;
        detector_free(detector, places);
    }
    return build_rings(settings, table, detector, places, error);
}

bool chamber_build(const TfSettings *settings, const TubeTable *table, Detector *detector, TubePlaces *places,
                   TfError *error)
{
    *detector = (Detector){0};
    *places = (TubePlaces){0};
    if (!build_either(settings, table, detector, places, error))
        return false;
    float widest_cm = 0;
    for (int32_t layer = 0; layer < detector->layer_count; layer++)
        widest_cm = fmaxf(widest_cm, detector->drifts[layer].wall_cm);
    for (int32_t layer = 0; settings->kind == TF_EVENT_DRIFTS && layer < detector->layer_count; layer++)
        lay_out_radii(widest_cm, (Drift *)&detector->drifts[layer]);
    return true;
}
