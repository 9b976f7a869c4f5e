#include "finder/detector/tables.h"

#include "finder/base/error.h"
#include "finder/detector/drift.h"
#include "finder/detector/rows.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { CORNER_TUBES = 2, MAX_ID_SPAN = 1 << 24 };
#define FAR_AWAY_CM 1e3f
#define LEAST_SWAY_CM 0.001 /* at a wire's ends; less is a table's rounding */

typedef struct {
    Rows rows;
    int32_t first_number[MAX_LAYERS][SECTORS];
    Wire *wires;
    Surroundings *surroundings;
    Layer *layers;
    Lean *leans;
    float *edges_cm;
    int32_t edge_count;
} Builder;

static int32_t number_of(const Builder *builder, const Straw *straw)
{
    return builder->first_number[straw->layer][straw->sector] + straw->step;
}

static int32_t lean_at(const Rows *rows, double du_dz, int32_t layer, int32_t sector)
{
    return du_dz == 0 ? 0 : 1 + (layer - rows->skewed_begin) * SECTORS + sector;
}

static int32_t lean_of(const Rows *rows, const Straw *straw)
{
    return lean_at(rows, straw->du_dz, straw->layer, straw->sector);
}

static int32_t row_length(Row row)
{
    return row.begin ? row.end[-1].step + 1 : 0;
}

/* Returns how many numbers it takes. */
static int32_t number_tubes(Builder *builder)
{
    int32_t count = 0;
    for (int32_t layer = 0; layer < builder->rows.layer_count; layer++)
        for (int32_t sector = 0; sector < SECTORS; sector++) {
            builder->first_number[layer][sector] = count;
            count += row_length(builder->rows.rows[layer][sector]);
        }
    return count;
}

/* How many tubes carry an axial layer on past one end of a row. */
static int32_t corner_tubes(const Rows *rows, const Straw *end, int32_t way)
{
    int32_t count = 0;
    for (ptrdiff_t next = end - rows->straws + way; count < CORNER_TUBES && next >= 0 && next < rows->count;
         next += way, count++) {
        const Straw *straw = &rows->straws[next];
        if (straw->layer != end->layer || straw->du_dz != 0 || !straws_touch(straw, straw - way))
            break;
    }
    return count;
}

/* The least u for which the raster's own arithmetic is beyond the tube, so that both ways agree. */
static float edge_cm(const Layer *layer, int32_t sector, int32_t tube)
{
    float below = -FAR_AWAY_CM, beyond = FAR_AWAY_CM, middle = 0;
    while (below < middle && middle < beyond) {
        if (fmaf(middle, layer->tubes_per_cm, layer->tube_at_0[sector]) >= (float)(tube + 1))
            beyond = middle;
        else
            below = middle;
        middle = below + (beyond - below) / 2;
    }
    return beyond;
}

/* The stretch of u that the row covers at every z. A row with gaps promises none. */
static void find_full_stretch(Layer *layer, int32_t sector, Row row, bool joined_before, bool joined_after)
{
    double from_cm = -FAR_AWAY_CM, to_cm = FAR_AWAY_CM, length_cm = layer->z_max_cm - layer->z_min_cm;
    for (int32_t end = 0; end < 2; end++) {
        double z_cm = layer->z_min_cm + length_cm * (end ? 0.99 : 0.01), least_cm = FAR_AWAY_CM,
               most_cm = -FAR_AWAY_CM;
        for (const Straw *straw = row.begin; straw < row.end; straw++)
            if (straw->z_min_cm <= z_cm && z_cm <= straw->z_max_cm) {
                least_cm = fmin(least_cm, straw->u_cm + straw->du_dz * z_cm);
                most_cm = fmax(most_cm, straw->u_cm + straw->du_dz * z_cm);
            }
        from_cm = fmax(from_cm, least_cm);
        to_cm = fmin(to_cm, most_cm);
    }
    if (row_length(row) == row.end - row.begin) {
        layer->full_from_cm[sector] = (float)(from_cm - (joined_before ? 1 : 0));
        layer->full_to_cm[sector] = (float)(to_cm + (joined_after ? 1 : 0));
    }
}

static void lay_row(Builder *builder, int32_t index, int32_t sector)
{
    const Rows *rows = &builder->rows;
    Layer *layer = &builder->layers[index];
    Row row = rows->rows[index][sector];
    layer->normal_x[sector] = (float)rows->normal_x[sector];
    layer->normal_y[sector] = (float)rows->normal_y[sector];
    if (!row.begin)
        return;
    int32_t first = builder->first_number[index][sector];
    int32_t before = corner_tubes(rows, row.begin, -1), after = corner_tubes(rows, row.end - 1, 1);
    layer->tube_at_0[sector] = (float)(first + 1 - row.start_u_cm * layer->tubes_per_cm);
    layer->first_tube[sector] = (float)(first - before);
    layer->end_tube[sector] = (float)(first + row_length(row) + after);
    find_full_stretch(layer, sector, row, before, after);
    for (int32_t tube = first - before; tube < first + row_length(row) + after; tube++)
        builder->edges_cm[builder->edge_count++] = edge_cm(layer, sector, tube);

    builder->leans[lean_of(rows, row.begin)] = (Lean){(float)row.begin->dx_dz, (float)row.begin->dy_dz};
    for (const Straw *straw = row.begin; straw < row.end; straw++)
        builder->wires[number_of(builder, straw)] = (Wire){(float)straw->x_cm, (float)straw->y_cm};
}

static void lay_layer(Builder *builder, int32_t index)
{
    const Rows *rows = &builder->rows;
    const Straw *first = rows->first_of_layer[index];
    Layer *layer = &builder->layers[index];
    const NominalLayer *nominal = &rows->layers[index];
    *layer = (Layer){.n_cm = (float)nominal->n_cm,
                     .du_dz = (float)nominal->du_dz,
                     .tubes_per_cm = (float)(1 / nominal->pitch_cm),
                     .corner_radius_cm = (float)(nominal->n_cm * 2 / sqrt(3)),
                     .slack_cm = (float)nominal->slack_cm,
                     .z_min_cm = FAR_AWAY_CM,
                     .z_max_cm = -FAR_AWAY_CM,
                     .first_edge = builder->edge_count};
    for (const Straw *straw = first; straw < rows->straws + rows->count && straw->layer == index; straw++) {
        layer->z_min_cm = fminf(layer->z_min_cm, (float)straw->z_min_cm);
        layer->z_max_cm = fmaxf(layer->z_max_cm, (float)straw->z_max_cm);
    }
    for (int32_t sector = 0; sector < SECTORS; sector++)
        lay_row(builder, index, sector);
}

/* Where a layer closes on itself, the tubes beyond the end of the numbering are left out. */
static TubeRun touching_run(const Builder *builder, const Straw *straw, int32_t layer)
{
    const Rows *rows = &builder->rows;
    TubeRun run = {0, 0};
    bool is_skewed = straw->du_dz != 0;
    if (layer < 0 || layer >= rows->layer_count || is_skewed != (rows->layers[layer].du_dz != 0) ||
        (is_skewed && (layer - rows->skewed_begin) / 2 != (straw->layer - rows->skewed_begin) / 2))
        return run;
    for (int32_t sector = straw->sector - !is_skewed; sector <= straw->sector + !is_skewed; sector++) {
        if (sector < 0 || sector >= SECTORS)
            continue;
        Row near = stretch_beside(rows, layer, sector, straw);
        for (const Straw *other = near.begin; other != near.end; other++)
            if (straws_touch(straw, other)) {
                run.begin = run.end ? run.begin : (uint16_t)number_of(builder, other);
                run.end = (uint16_t)(number_of(builder, other) + 1);
            }
    }
    return run;
}

static void find_surroundings(const Builder *builder, const Straw *straw)
{
    Surroundings *own = &builder->surroundings[number_of(builder, straw)];
    for (int32_t row = 0; row < 3; row++)
        own->around[row] = touching_run(builder, straw, straw->layer + row - 1);
    double turns = atan2(straw->source->y_cm, straw->source->x_cm) / (2 * M_PI);
    if (straw->du_dz == 0)
        own->azimuth_turns = (float)(turns < 0 ? turns + 1 : turns);
    else
        own->u_cm = (float)straw->u_cm;
}

bool places_open(const TfTube *table, size_t count, int32_t numbers, TubePlaces *places, TfError *error)
{
    int32_t least = INT32_MAX, most = INT32_MIN;
    for (const TfTube *tube = table; tube < table + count; tube++) {
        least = tube->tube_id < least ? tube->tube_id : least;
        most = tube->tube_id > most ? tube->tube_id : most;
    }
    if ((int64_t)most - least >= MAX_ID_SPAN)
        return fail(error, "tube ids run from %d to %d; they must lie within %d of each other", least, most,
                    MAX_ID_SPAN);
    places->first_id = least;
    places->id_count = (uint32_t)(most - least + 1);
    if (!(places->places = reallocate(NULL, places->id_count, sizeof *places->places, error)) ||
        !(places->ids = allocate_zeroed((size_t)numbers, sizeof *places->ids, error)))
        return false;
    memset(places->places, -1, places->id_count * sizeof *places->places);
    return true;
}

bool places_add(TubePlaces *places, int32_t tube_id, int32_t place, TfError *error)
{
    if (tube_place(places, tube_id) >= 0)
        return fail(error, "tube %d is in the table twice", tube_id);
    places->places[tube_id - places->first_id] = place;
    places->ids[TUBE_OF(place)] = tube_id;
    return true;
}

static bool map_ids(const Builder *builder, const TfTube *table, TubePlaces *places, TfError *error)
{
    const Rows *rows = &builder->rows;
    bool ok = places_open(table, (size_t)rows->count, MAX_TUBES, places, error);
    for (const Straw *straw = rows->straws; ok && straw < rows->straws + rows->count; straw++)
        ok = places_add(places, straw->source->tube_id,
                        HIT_PLACE(lean_of(rows, straw), straw->layer, number_of(builder, straw)), error);
    return ok;
}

static bool add_guides(const Rows *rows, Detector *detector, double reach_cm, TfError *error)
{
    RowGuide *guides = allocate_zeroed((size_t)SECTORS * MAX_LAYERS, sizeof *guides, error);
    uint8_t *inside = guides ? allocate_zeroed(DEPTH_BINS, sizeof *inside, error) : NULL;
    detector->guides = guides;
    detector->layers_inside = inside;
    detector->depth_bins_per_cm = (float)(DEPTH_BINS / reach_cm);
    for (int32_t index = 0; inside && index < detector->layer_count; index++) {
        const Layer *layer = &detector->layers[index];
        for (int32_t sector = 0; sector < SECTORS; sector++)
            guides[sector * MAX_LAYERS + index] = (RowGuide){layer->n_cm,
                                                             layer->du_dz,
                                                             layer->z_min_cm,
                                                             layer->z_max_cm,
                                                             layer->tubes_per_cm,
                                                             layer->tube_at_0[sector],
                                                             layer->first_tube[sector],
                                                             layer->end_tube[sector],
                                                             layer->full_from_cm[sector],
                                                             layer->full_to_cm[sector],
                                                             lean_at(rows, layer->du_dz, index, sector)};
        for (int32_t bin = 0; bin < DEPTH_BINS; bin++)
            inside[bin] += layer->n_cm * detector->depth_bins_per_cm < (float)bin + 0.5f;
    }
    return inside;
}

static bool add_sways(const Builder *builder, Detector *detector, TfError *error)
{
    const Straw *begin = builder->rows.straws, *end = begin + builder->rows.count;
    for (const Straw *straw = begin; straw < end; straw++)
        if (straw->stray_cm > LEAST_SWAY_CM)
            detector->sway_count = detector->tube_count;
    if (!detector->sway_count)
        return true;
    Sway *sways = allocate_zeroed((size_t)detector->sway_count, sizeof *sways, error);
    for (const Straw *straw = begin; sways && straw < end; straw++) {
        const TfTube *tube = straw->source;
        sways[number_of(builder, straw)] =
            (Sway){(float)(tube->dx / tube->dz - straw->dx_dz), (float)(tube->dy / tube->dz - straw->dy_dz),
                   (float)tube->z_cm};
    }
    return (detector->sways = sways);
}

static bool build(Builder *builder, Detector *detector, TfError *error)
{
    const Rows *rows = &builder->rows;
    int32_t count = number_tubes(builder);
    if (count > MAX_TUBES)
        return fail(error, "the tube table's rows, gaps included, have room for more than %d tubes",
                    MAX_TUBES);
    double reach_cm = ceil(1.16 * rows->layers[rows->layer_count - 1].n_cm) + 1;
    *detector = (Detector){.tube_count = count,
                           .layer_count = rows->layer_count,
                           .skewed_begin = rows->skewed_begin,
                           .skewed_end = rows->skewed_end,
                           .x0_per_cm = STRAWS_X0_PER_CM,
                           .table_stride = (count + 9) / 8 * 8,
                           .step_cm = (float)(reach_cm / INT16_MAX),
                           .steps_per_cm = (float)(INT16_MAX / reach_cm),
                           .normal_x = {(float)rows->normal_x[0], (float)rows->normal_x[1]},
                           .normal_y = {(float)rows->normal_y[0], (float)rows->normal_y[1]}};
    size_t most_edges = (size_t)count + (size_t)rows->layer_count * SECTORS * 2 * CORNER_TUBES;
    if (!(detector->wires = builder->wires = allocate_zeroed((size_t)count, sizeof(Wire), error)) ||
        !(detector->surroundings = builder->surroundings =
              allocate_zeroed((size_t)count, sizeof(Surroundings), error)) ||
        !(detector->layers = builder->layers =
              allocate_zeroed((size_t)rows->layer_count, sizeof(Layer), error)) ||
        !(detector->leans = builder->leans =
              allocate_zeroed((size_t)lean_count(detector), sizeof(Lean), error)) ||
        !(detector->drifts = allocate_zeroed((size_t)rows->layer_count, sizeof(Drift), error)) ||
        !(detector->dead_before = allocate_zeroed((size_t)count + 1, sizeof(int32_t), error)) ||
        !(detector->edges_cm = builder->edges_cm = allocate_zeroed(most_edges, sizeof(float), error)))
        return false;
    for (int32_t layer = 0; layer < rows->layer_count; layer++) {
        lay_layer(builder, layer);
        ((Drift *)detector->drifts)[layer] = drift_for(NULL, 0);
    }
    for (const Straw *straw = rows->straws; straw < rows->straws + rows->count; straw++)
        find_surroundings(builder, straw);
    detector->edge_count = builder->edge_count;
    for (const Straw *straw = rows->straws; straw < rows->straws + rows->count; straw++)
        detector->outer_radius_cm =
            fmaxf(detector->outer_radius_cm, (float)hypot(straw->source->x_cm, straw->source->y_cm));
    return add_sways(builder, detector, error) && add_guides(rows, detector, reach_cm, error);
}

bool detector_build(const TfTube *table, size_t count, Detector *detector, TubePlaces *places, TfError *error)
{
    *detector = (Detector){0};
    *places = (TubePlaces){0};
    Builder builder = {0};
    bool built = rows_from_table(table, count, &builder.rows, error) && build(&builder, detector, error) &&
                 map_ids(&builder, table, places, error);
    free(builder.rows.straws);
    return built;
}

void detector_free(Detector *detector, TubePlaces *places)
{
#define FREE_TABLE(item, member, length) free((void *)detector->member);
    DETECTOR_TABLES(FREE_TABLE)
    free(places->places);
    free(places->ids);
}
