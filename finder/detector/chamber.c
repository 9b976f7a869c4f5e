#include "finder/detector/chamber.h"

#include "finder/base/error.h"
#include "finder/detector/drift.h"
#include "finder/detector/rings.h"
#include "finder/detector/rows.h"

#include <math.h>
#include <stdlib.h>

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

/* Then a table that fails as hexagons has a misplaced tube, which its owner should hear of. */
static bool is_meant_as_hexagons(const TubeTable *table)
{
    int32_t sectors[SECTORS], sector_count = 0;
    double least_cm = INFINITY, most_cm = 0;
    for (const TfTube *tube = table->tubes; tube < table->tubes + table->count; tube++) {
        int32_t known = 0;
        while (known < sector_count && sectors[known] != tube->sector)
            known++;
        if (known == SECTORS)
            return false;
        sectors[known] = tube->sector;
        sector_count += known == sector_count;
        if (tube->layer == table->tubes->layer) {
            least_cm = fmin(least_cm, hypot(tube->x_cm, tube->y_cm));
            most_cm = fmax(most_cm, hypot(tube->x_cm, tube->y_cm));
        }
    }
    return sector_count > 1 && most_cm > 1.05 * least_cm;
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
    if (fabs(settings->target.z_cm) <= FARTHEST_TARGET_CM && has_panda_straws(settings, table) &&
        is_meant_as_hexagons(table)) {
        if (build_hexagons(settings, table, detector, places, error))
            return true;
        if (!is_past_limits_of_hexagons(table))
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
