/* The tables of setup_files.h that describe the detector: tubes, drift relations and the tubes' status. */
#include "cli/io/setup_files.h"

#include "cli/io/table.h"
#include "finder/base/compare.h"
#include "finder/base/error.h"
#include "finder/detector/drift.h"
#include "finder/detector/drift_table.h"

#include <float.h>
#include <math.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static bool write_header(const Column *columns, int count, Output *output, TfError *error)
{
    bool ok = true;
    for (int column = 0; ok && column < count; column++)
        ok = output_printf(output, error, "%s%c", columns[column].name, column + 1 < count ? ',' : '\n');
    return ok;
}

/* Anything larger is a damaged number or another unit. */
#define LARGEST_VALUE 1e4
#define SHORTEST_DIRECTION 1e-6

enum { TUBE_ID, LAYER, SECTOR, X, Y, Z, DX, DY, DZ, HALF_LENGTH, CELL_RADIUS, TUBE_COLUMNS };

static const Column tube_columns[TUBE_COLUMNS] = {
    {.name = "tube_id"},
    {.name = "layer"},
    {.name = "sector"},
    {.name = "x_cm"},
    {.name = "y_cm"},
    {.name = "z_cm"},
    {.name = "dx"},
    {.name = "dy"},
    {.name = "dz"},
    {.name = "half_length_cm"},
    {.name = "cell_radius_cm", .optional = true},
};

typedef struct {
    void *seen; /* a tsearch tree of the ids, so that a repeat is found while the file still stands at its
                   line */
    Array radii_cm;
} TubeReading;

static bool read_cell_radius(Table *file, Array *radii_cm, TfError *error)
{
    double radius_cm = WALL_CM, *place = NULL;
    if ((!table_has_value(file, CELL_RADIUS) ||
         table_number_within(file, CELL_RADIUS, TF_MIN_CELL_RADIUS_CM, TF_MAX_CELL_RADIUS_CM, &radius_cm,
                             error)) &&
        (place = array_extend(radii_cm, 1, sizeof *place, error)))
        *place = radius_cm;
    return place;
}

static bool read_tube(Table *file, void *item, void *context, TfError *error)
{
    TubeReading *reading = context;
    TfTube *tube = item;
    int32_t *const labels[] = {&tube->tube_id, &tube->layer, &tube->sector};
    double *const numbers[] = {&tube->x_cm, &tube->y_cm, &tube->z_cm,          &tube->dx,
                               &tube->dy,   &tube->dz,   &tube->half_length_cm};
    for (int column = TUBE_ID; column < X; column++)
        if (!table_index(file, column, labels[column], error))
            return false;
    for (int column = X; column <= HALF_LENGTH; column++) {
        double *number = numbers[column - X];
        if (!table_number(file, column, number, error))
            return false;
        if (fabs(*number) > LARGEST_VALUE)
            return table_fail(file, error, "%s is %g, but must lie within +-%g", tube_columns[column].name,
                              *number, LARGEST_VALUE);
    }
    if (fabs(tube->dx) + fabs(tube->dy) + fabs(tube->dz) < SHORTEST_DIRECTION)
        return table_fail(file, error, "the direction dx, dy, dz of tube %d is zero", tube->tube_id);
    if (tube->half_length_cm <= 0)
        return table_fail(file, error, "half_length_cm is %g, but must be positive", tube->half_length_cm);
    if (table_has_column(file, CELL_RADIUS) && !read_cell_radius(file, &reading->radii_cm, error))
        return false;
    int32_t *const *first = (int32_t *const *)tsearch(&tube->tube_id, &reading->seen, compare_int32);
    if (!first)
        return fail_for_memory(error, " for the tubes' ids");
    return *first == &tube->tube_id ||
           table_fail(file, error, "tube_id %d appears a second time", tube->tube_id);
}

static void leave_key(void *key)
{
    (void)key;
}

bool tubes_load(const char *path_or_null, TubeTable *table, TfError *error)
{
    static const RowsFile kind = {tube_columns, TUBE_COLUMNS, sizeof(TfTube), MAX_RING_TUBES,
                                  "tubes",      false,        read_tube};
    if (!path_or_null)
        return tubes_builtin(table, error);
    /* The tree points into the rows, so they must never move. */
    Array rows = {reallocate(NULL, MAX_RING_TUBES, sizeof(TfTube), error), 0, MAX_RING_TUBES};
    TubeReading reading = {0};
    bool ok = rows.items && table_load_rows(path_or_null, &kind, &reading, &rows, error) &&
              (rows.count || fail(error, "%s: holds no tubes", path_or_null));
    tdestroy(reading.seen, leave_key);
    *table = (TubeTable){.tubes = rows.items, .count = rows.count, .cell_radii_cm = reading.radii_cm.items};
    if (!ok)
        tubes_free(table);
    return ok;
}

static bool write_exactly(Output *output, double value, TfError *error)
{
    char text[32];
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        (void)snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtod(text, NULL) == value)
            break;
    }
    return output_printf(output, error, ",%s", text);
}

bool tubes_write(const TubeTable *table, Output *output, TfError *error)
{
    bool ok = write_header(tube_columns, table->cell_radii_cm ? TUBE_COLUMNS : CELL_RADIUS, output, error);
    for (const TfTube *tube = table->tubes; ok && tube < table->tubes + table->count; tube++) {
        const double numbers[] = {tube->x_cm, tube->y_cm, tube->z_cm,          tube->dx,
                                  tube->dy,   tube->dz,   tube->half_length_cm};
        ok = output_printf(output, error, "%d,%d,%d", tube->tube_id, tube->layer, tube->sector);
        for (int column = X; ok && column <= HALF_LENGTH; column++)
            ok = write_exactly(output, numbers[column - X], error);
        if (ok && table->cell_radii_cm)
            ok = write_exactly(output, table->cell_radii_cm[tube - table->tubes], error);
        ok = ok && output_write(output, "\n", 1, error);
    }
    return ok;
}

enum { RADIUS, TIME, SIGMA, FIRST_LAYER, DRIFT_COLUMNS };

static const Column drift_columns[DRIFT_COLUMNS] = {
    {.name = "drift_cm"},
    {.name = "time_ns"},
    {.name = "sigma_cm", .optional = true, .aliases = "resolution_cm"},
    {.name = "first_layer", .optional = true}};

typedef struct {
    int32_t first_layer;
    TfDriftPoint point;
} DriftRow;

static bool read_drift_row(Table *file, void *item, void *context, TfError *error)
{
    (void)context;
    DriftRow *row = item;
    TfDriftPoint *point = &row->point;
    return (!table_has_column(file, FIRST_LAYER) ||
            table_index(file, FIRST_LAYER, &row->first_layer, error)) &&
           table_number(file, RADIUS, &point->drift_cm, error) &&
           table_number(file, TIME, &point->time_ns, error) &&
           (!table_has_column(file, SIGMA) ||
            (table_number(file, SIGMA, &point->sigma_cm, error) &&
             (point->sigma_cm > 0 ||
              table_fail(file, error, "sigma_cm is %g, but must be positive", point->sigma_cm))));
}

static int compare_drift_rows(const void *left, const void *right)
{
    const DriftRow *a = left, *b = right;
    return a->first_layer != b->first_layer ? ORDER_OF(a->first_layer, b->first_layer)
                                            : ORDER_OF(a->point.drift_cm, b->point.drift_cm);
}

static bool sort_into_layers(const char *path, DriftRow *rows, size_t count, LayerDrifts *drifts,
                             TfError *error)
{
    if (!(drifts->rows = allocate_zeroed(count, sizeof *drifts->rows, error)))
        return false;
    qsort(rows, count, sizeof *rows, compare_drift_rows);
    for (size_t i = 0; i < count; i++) {
        if (!i || rows[i].first_layer != rows[i - 1].first_layer) {
            if (drifts->count == MAX_LAYER_DRIFTS)
                return fail(error, "%s: there are over %d values of first_layer", path, MAX_LAYER_DRIFTS);
            drifts->of[drifts->count++] = (LayerDrift){rows[i].first_layer, {.rows = drifts->rows + i}};
        }
        drifts->rows[i] = rows[i].point;
        drifts->of[drifts->count - 1].table.count++;
    }
    return true;
}

/* For cells of any size. The finder and the simulation each hold it against those. */
static bool check_any_drift(const TfDriftPoint *rows, size_t count, TfError *cause)
{
    return drift_check_any(rows, count, cause) &&
           (drift_at(rows, count, 0).time_ns >= -LARGEST_VALUE ||
            fail(cause, "the drift table starts before %g ns", -LARGEST_VALUE));
}

static bool copy_named(const TfDriftPoint *named, size_t count, LayerDrifts *drifts, TfError *error)
{
    if (!(drifts->rows = allocate_zeroed(count, sizeof *named, error)))
        return false;
    drifts->of[drifts->count++].table =
        (DriftTable){.rows = memcpy(drifts->rows, named, count * sizeof *named), .count = count};
    return true;
}

bool layer_drifts_load(const char *path, bool for_any_cells, LayerDrifts *drifts, TfError *error)
{
    static const RowsFile kind = {
        drift_columns, DRIFT_COLUMNS, sizeof(DriftRow), MAX_DRIFT_ROWS, "rows; is this a drift table?",
        false,         read_drift_row};
    *drifts = (LayerDrifts){0};
    size_t named_count = 0;
    const TfDriftPoint *named = drift_named(path, &named_count);
    if (named && access(path, F_OK) != 0) /* a file goes before a relation of its name */
        return copy_named(named, named_count, drifts, error);
    Array rows = {0};
    bool ok = table_load_rows(path, &kind, NULL, &rows, error) &&
              (rows.count ? sort_into_layers(path, rows.items, rows.count, drifts, error)
                          : fail(error, "%s: holds no drift relation from the wire to the wall", path));
    free(rows.items);
    TfError cause;
    for (const LayerDrift *drift = drifts->of; ok && drift < drifts->of + drifts->count; drift++)
        if (!(for_any_cells ? check_any_drift : drift_check)(drift->table.rows, drift->table.count, &cause))
            ok = drifts->count == 1
                     ? fail(error, "%s: %s", path, cause.text)
                     : fail(error, "%s: from layer %d, %s", path, drift->first_layer, cause.text);
    return ok;
}

/* It is no error, since a table may have only a chamber's inner layers. */
static void warn_of_spare_relations(const char *path, const LayerDrifts *drifts, const TubeTable *tubes)
{
    int32_t last_layer = 0, first_layer = drifts->of[drifts->count - 1].first_layer;
    for (size_t i = 0; i < tubes->count; i++)
        last_layer = tubes->tubes[i].layer > last_layer ? tubes->tubes[i].layer : last_layer;
    if (first_layer > last_layer)
        warn_of_file(path, "the relation from layer %d is not used: the tube table ends with layer %d",
                     first_layer, last_layer);
}

bool drift_load(const char *path, const TubeTable *tubes, DriftTable *table, TfError *error)
{
    LayerDrifts drifts;
    bool ok = layer_drifts_load(path, tubes->cell_radii_cm, &drifts, error);
    if (ok)
        warn_of_spare_relations(path, &drifts, tubes);
    *table = (DriftTable){.rows = drifts.rows};
    for (size_t i = 0; i < drifts.count; i++)
        table->count += drifts.of[i].table.count;
    if (!ok || (drifts.count == 1 && !drifts.of->first_layer))
        return ok;
    int32_t *layer = table->first_layers = allocate_zeroed(table->count, sizeof *layer, error);
    for (const LayerDrift *drift = drifts.of; layer && drift < drifts.of + drifts.count; drift++)
        for (size_t row = 0; row < drift->table.count; row++)
            *layer++ = drift->first_layer;
    return layer;
}

void drift_free(DriftTable *table)
{
    free(table->rows);
    free(table->first_layers);
    *table = (DriftTable){0};
}

bool drift_write(const DriftTable *table, Output *output, TfError *error)
{
    bool ok = write_header(drift_columns, table->first_layers ? DRIFT_COLUMNS : FIRST_LAYER, output, error);
    for (const TfDriftPoint *row = table->rows; ok && row < table->rows + table->count; row++)
        ok = output_printf(output, error, "%.3f,%.3f,%.5f", row->drift_cm, row->time_ns, row->sigma_cm) &&
             (!table->first_layers ||
              output_printf(output, error, ",%d", table->first_layers[row - table->rows])) &&
             output_write(output, "\n", 1, error);
    return ok;
}

enum { STATUS_TUBE, STATUS, OFFSET, STATUS_COLUMNS };
enum { MAX_STATUS_ROWS = 1 << 20 };

static const Column status_columns[STATUS_COLUMNS] = {
    {.name = "tube_id", .aliases = "fTubeID detID"},
    {.name = "status", .optional = true, .aliases = "state"},
    {.name = "time_offset_ns", .optional = true, .aliases = "offset_ns time_offset"}};

/* The first three are in the order of TfTubeState, and are the ones that are written. */
static const char *const state_words[] = {
    [TF_TUBE_GOOD] = "good", [TF_TUBE_DEAD] = "dead", [TF_TUBE_NOISY] = "noisy", "ok", "alive", "hot", NULL};
static const TfTubeState states[] = {TF_TUBE_GOOD, TF_TUBE_DEAD, TF_TUBE_NOISY,
                                     TF_TUBE_GOOD, TF_TUBE_GOOD, TF_TUBE_NOISY};

static bool read_status(Table *file, void *item, void *context, TfError *error)
{
    (void)context;
    TfTubeStatus *row = item;
    if (!table_has_column(file, STATUS) && !table_has_column(file, OFFSET))
        return table_fail(file, error, "there is neither a status nor a time_offset_ns column");
    if (!table_index(file, STATUS_TUBE, &row->tube_id, error))
        return false;
    Text cell = table_text(file, STATUS);
    int word = table_has_value(file, STATUS) ? text_choice(cell, state_words) : TF_TUBE_GOOD;
    if (!state_words[word])
        return table_fail(file, error, "status '%s' is not good, dead or noisy", text_excerpt(cell).text);
    row->state = states[word];
    if (table_has_value(file, OFFSET) && !table_number(file, OFFSET, &row->time_offset_ns, error))
        return false;
    return fabs(row->time_offset_ns) <= TF_MAX_OFFSET_NS ||
           table_fail(file, error, "time_offset_ns is %g, but must lie within +-%d", row->time_offset_ns,
                      TF_MAX_OFFSET_NS);
}

void status_sort(StatusTable *table)
{
    if (table->count)
        qsort(table->rows, table->count, sizeof *table->rows, compare_statuses);
}

const TfTubeStatus *status_of(const StatusTable *table, int32_t tube_id)
{
    TfTubeStatus key = {.tube_id = tube_id};
    return table->count ? bsearch(&key, table->rows, table->count, sizeof key, compare_statuses) : NULL;
}

bool status_load(const char *path, StatusTable *table, TfError *error)
{
    static const RowsFile kind = {
        status_columns, STATUS_COLUMNS, sizeof(TfTubeStatus), MAX_STATUS_ROWS, "rows; is this a status file?",
        true,           read_status};
    Array rows = {0};
    bool ok = table_load_rows(path, &kind, NULL, &rows, error);
    *table = (StatusTable){rows.items, rows.count};
    status_sort(table);
    for (size_t i = 1; ok && i < table->count; i++)
        if (table->rows[i].tube_id == table->rows[i - 1].tube_id)
            ok = fail(error, "%s: tube %d is listed twice", path, table->rows[i].tube_id);
    return ok;
}

bool status_write(const StatusTable *table, Output *output, TfError *error)
{
    bool ok = write_header(status_columns, STATUS_COLUMNS, output, error);
    for (size_t i = 0; ok && i < table->count; i++) {
        const TfTubeStatus *row = &table->rows[i];
        if (row->state != TF_TUBE_GOOD || row->time_offset_ns != 0)
            ok = output_printf(output, error, "%d,%s,%.2f\n", row->tube_id, state_words[row->state],
                               fabs(row->time_offset_ns) < 0.005 ? 0 : row->time_offset_ns); /* no -0.00 */
    }
    return ok;
}
