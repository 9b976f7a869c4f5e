#include "detector/rows.h"

#include "base/error.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { CORNER_CELLS = 2, MAX_ID_SPAN = 1 << 24 };
#define STRAIGHT_CM 0.15    /* how far a wire may lie off its row, or off the row's even spacing */
#define NEIGHBOUR_CM 1.1f   /* between the wires of tubes that touch */
#define AXIAL_SLOPE 1e-6    /* a smaller lean is rounding in the table */
#define MAX_RADIUS_CM 100.0 /* keeps a row inside its share of Cell.place_cm */
#define FAR_AWAY_CM 1e3f

typedef struct {
    Tube tube;
    const TfTube *source;
    double n_cm;
} Wire;

typedef struct {
    int32_t begin, end; /* wires */
} Row;

typedef struct {
    Wire *wires;
    Row rows[MAX_LAYERS][SECTORS];
    Cell *cells;
    Detector *detector;
} Builder;

static bool describe_wire(const TfTube *source, Wire *wire, TfError *error)
{
    double dx_dz = source->dx / source->dz, dy_dz = source->dy / source->dz, lean = hypot(dx_dz, dy_dz);
    if (!(lean < 0.3 && hypot(source->x_cm, source->y_cm) < MAX_RADIUS_CM && source->half_length_cm > 0 &&
          fabs(source->z_cm) + source->half_length_cm < 1e3))
        return fail(error, "tube %d is not a straw along the beam, within %g cm of it (mm for cm?)",
                    source->tube_id, MAX_RADIUS_CM);
    if (lean < AXIAL_SLOPE)
        dx_dz = dy_dz = 0;
    double half_z_cm = source->half_length_cm / sqrt(1 + dx_dz * dx_dz + dy_dz * dy_dz);
    wire->source = source;
    wire->tube = (Tube){.x_cm = (float)(source->x_cm - dx_dz * source->z_cm),
                        .y_cm = (float)(source->y_cm - dy_dz * source->z_cm),
                        .dx_dz = (float)dx_dz,
                        .dy_dz = (float)dy_dz,
                        .z_min_cm = (float)(source->z_cm - half_z_cm),
                        .z_max_cm = (float)(source->z_cm + half_z_cm),
                        .layer = source->layer,
                        .sector = source->sector};
    double turns = atan2(source->y_cm, source->x_cm) / (2 * M_PI);
    wire->tube.azimuth_turns = (float)(turns < 0 ? turns + 1 : turns);
    return true;
}

static int compare_wires(const void *left, const void *right)
{
    const Tube *a = &((const Wire *)left)->tube, *b = &((const Wire *)right)->tube;
    if (a->layer != b->layer)
        return a->layer < b->layer ? -1 : 1;
    if (a->sector != b->sector)
        return a->sector < b->sector ? -1 : 1;
    return (a->u_cm > b->u_cm) - (a->u_cm < b->u_cm);
}

/* The widest pair of tubes in one row gives the hexagon's orientation. */
static bool find_normals(const Builder *builder, TfError *error)
{
    Detector *detector = builder->detector;
    double along_x = 0, along_y = 0;
    for (int32_t i = 0; i < detector->tube_count; i++) {
        const Tube *a = &builder->wires[i].tube;
        for (const Wire *other = builder->wires + i + 1; other < builder->wires + detector->tube_count;
             other++) {
            if (other->tube.layer != a->layer || other->tube.sector != a->sector)
                break;
            double x = (double)other->tube.x_cm - a->x_cm, y = (double)other->tube.y_cm - a->y_cm;
            if (x * x + y * y > along_x * along_x + along_y * along_y)
                along_x = x, along_y = y;
        }
    }
    if (along_x == 0 && along_y == 0)
        return fail(error, "the tube table has no row: no two tubes share a layer and a sector");
    /* Rounded, so that the last digits of a table do not tilt the rows or renumber the sectors. */
    double degrees = fmod(round(atan2(-along_x, along_y) * 180 / M_PI * 100) + 36000, 6000) / 100;
    for (int32_t sector = 0; sector < SECTORS; sector++) {
        double angle = (degrees + 60 * sector) * M_PI / 180;
        detector->normal_x[sector] = (float)(round(cos(angle) * 1e9) / 1e9);
        detector->normal_y[sector] = (float)(round(sin(angle) * 1e9) / 1e9);
    }
    return true;
}

/* Renumbers the layers from 0, and the sectors by the normal that each row faces. */
static bool number_rows(const Builder *builder, TfError *error)
{
    Detector *detector = builder->detector;
    Wire *wires = builder->wires;
    for (int32_t begin = 0, end = 0; begin < detector->tube_count; begin = end) {
        const TfTube *first = wires[begin].source;
        detector->layer_count += !begin || wires[begin - 1].source->layer != first->layer;
        if (detector->layer_count > MAX_LAYERS)
            return fail(error, "the tube table has more than %d layers", MAX_LAYERS);
        double x_cm = 0, y_cm = 0;
        for (; end < detector->tube_count && wires[end].source->layer == first->layer &&
               wires[end].source->sector == first->sector;
             end++)
            x_cm += wires[end].source->x_cm, y_cm += wires[end].source->y_cm;
        int32_t sector = 0;
        for (int32_t other = 1; other < SECTORS; other++)
            if (x_cm * detector->normal_x[other] + y_cm * detector->normal_y[other] >
                x_cm * detector->normal_x[sector] + y_cm * detector->normal_y[sector])
                sector = other;
        double normal_x = detector->normal_x[sector], normal_y = detector->normal_y[sector];
        for (Wire *wire = wires + begin; wire < wires + end; wire++) {
            wire->tube.layer = detector->layer_count - 1;
            wire->tube.sector = sector;
            wire->tube.u_cm = (float)(wire->tube.y_cm * normal_x - wire->tube.x_cm * normal_y);
            wire->n_cm = wire->tube.x_cm * normal_x + wire->tube.y_cm * normal_y;
        }
    }
    return true;
}

static bool is_leaning(const Tube *tube)
{
    return tube->dx_dz != 0 || tube->dy_dz != 0;
}

static float apart_cm(const Tube *a, const Tube *b)
{
    return sqrtf((a->x_cm - b->x_cm) * (a->x_cm - b->x_cm) + (a->y_cm - b->y_cm) * (a->y_cm - b->y_cm));
}

static bool find_skewed_block(const Builder *builder, TfError *error)
{
    Detector *detector = builder->detector;
    detector->skewed_begin = detector->skewed_end = detector->layer_count;
    for (const Wire *wire = builder->wires; wire < builder->wires + detector->tube_count; wire++)
        if (is_leaning(&wire->tube)) {
            if (detector->skewed_begin == detector->layer_count)
                detector->skewed_begin = wire->tube.layer;
            detector->skewed_end = wire->tube.layer + 1;
        }
    int32_t layers = detector->skewed_end - detector->skewed_begin;
    bool regular = layers % 2 == 0 && layers <= 2 * MAX_DOUBLE_LAYERS && detector->skewed_begin >= 4;
    for (const Wire *wire = builder->wires; wire < builder->wires + detector->tube_count; wire++)
        regular &= is_leaning(&wire->tube) ==
                   (wire->tube.layer >= detector->skewed_begin && wire->tube.layer < detector->skewed_end);
    return regular || fail(error,
                           "the tube table must start with 4 or more axial layers and have its skewed "
                           "tubes in one block of up to %d double layers",
                           MAX_DOUBLE_LAYERS);
}

static void add_cell(Builder *builder, int32_t wire, double place_cm)
{
    Detector *detector = builder->detector;
    const Tube *tube = &builder->wires[wire].tube;
    builder->cells[detector->cell_count++] = (Cell){tube->x_cm, tube->y_cm, (float)place_cm, wire};
}

/* The tubes that carry an axial layer on past one end of a row, nearest first. */
static int32_t round_corner(const Builder *builder, int32_t layer, int32_t sector, int32_t way,
                            int32_t *found)
{
    Row own = builder->rows[layer][sector], next = builder->rows[layer][(sector + SECTORS + way) % SECTORS];
    int32_t from = way > 0 ? own.end - 1 : own.begin, wire = way > 0 ? next.begin : next.end - 1, count = 0;
    for (; count < CORNER_CELLS && wire >= next.begin && wire < next.end; from = wire, wire += way) {
        const Tube *tube = &builder->wires[wire].tube;
        if (is_leaning(tube) || apart_cm(tube, &builder->wires[from].tube) > NEIGHBOUR_CM)
            break;
        found[count++] = wire;
    }
    return count;
}

/* The spacing of a row that may have gaps. */
static double row_pitch_cm(const Wire *wires, Row row)
{
    double least_cm = 1, cells = 0;
    for (int32_t wire = row.begin + 1; wire < row.end; wire++) {
        double step_cm = wires[wire].tube.u_cm - wires[wire - 1].tube.u_cm;
        least_cm = wire == row.begin + 1 ? step_cm : fmin(least_cm, step_cm);
    }
    least_cm = fmin(fmax(least_cm, 0.9), NEIGHBOUR_CM);
    for (int32_t wire = row.begin + 1; wire < row.end; wire++)
        cells += fmax(1, round((wires[wire].tube.u_cm - wires[wire - 1].tube.u_cm) / fmax(least_cm, 1)));
    return cells ? (wires[row.end - 1].tube.u_cm - wires[row.begin].tube.u_cm) / cells : least_cm;
}

static bool lay_row(Builder *builder, Layer *layer, int32_t index, int32_t sector, TfError *error)
{
    Detector *detector = builder->detector;
    const Wire *wires = builder->wires;
    Row row = builder->rows[index][sector];
    int32_t first_cell = detector->cell_count, before[CORNER_CELLS], after[CORNER_CELLS];
    layer->first_cell[sector] = (float)first_cell;
    layer->last_cell[sector] = (float)first_cell - 1;
    if (row.begin == row.end)
        return true;
    const Tube *first = &wires[row.begin].tube;
    double pitch_cm = row_pitch_cm(wires, row), offset_cm = sector * SECTOR_PLACE_CM;
    if (pitch_cm < 0.9 || pitch_cm > NEIGHBOUR_CM)
        return fail(error, "the tubes in tube %d's row are %.3g cm apart; straws of 1 cm are expected",
                    wires[row.begin].source->tube_id, pitch_cm);
    int32_t count = round_corner(builder, index, sector, -1, before);
    double start_cm = offset_cm + first->u_cm - count * pitch_cm;
    while (count--)
        add_cell(builder, before[count], start_cm + (detector->cell_count - first_cell) * pitch_cm);
    for (int32_t wire = row.begin; wire < row.end; wire++) {
        double place_cm = offset_cm + wires[wire].tube.u_cm, even_cm = 0;
        while ((even_cm = start_cm + (detector->cell_count - first_cell) * pitch_cm) <
               place_cm - pitch_cm / 2)
            add_cell(builder, detector->tube_count, even_cm);
        if (fabs(place_cm - even_cm) > STRAIGHT_CM ||
            fabs(wires[wire].n_cm - wires[row.begin].n_cm) > STRAIGHT_CM)
            return fail(error,
                        "tube %d is not in a straight, evenly spaced row with the others of its layer "
                        "and sector",
                        wires[wire].source->tube_id);
        add_cell(builder, wire, place_cm);
        layer->slack_cm = fmaxf(layer->slack_cm, (float)fabs(place_cm - even_cm) + 0.005f);
        layer->z_min_cm = fminf(layer->z_min_cm, wires[wire].tube.z_min_cm);
        layer->z_max_cm = fmaxf(layer->z_max_cm, wires[wire].tube.z_max_cm);
    }
    count = round_corner(builder, index, sector, 1, after);
    for (int32_t i = 0; i < count; i++)
        add_cell(builder, after[i], start_cm + (detector->cell_count - first_cell) * pitch_cm);
    layer->n_cm[sector] = (float)wires[row.begin].n_cm;
    layer->du_dz[sector] =
        first->dy_dz * detector->normal_x[sector] - first->dx_dz * detector->normal_y[sector];
    layer->first_place_cm[sector] = (float)start_cm;
    layer->cells_per_cm[sector] = (float)(1 / pitch_cm);
    layer->last_cell[sector] = (float)detector->cell_count - 1;
    return true;
}

static bool lay_layer(Builder *builder, Layer *layer, int32_t index, TfError *error)
{
    layer->cell_begin = builder->detector->cell_count;
    layer->z_min_cm = FAR_AWAY_CM;
    layer->z_max_cm = -FAR_AWAY_CM;
    int32_t filled = 0;
    for (int32_t sector = 0; sector < SECTORS; sector++) {
        if (!lay_row(builder, layer, index, sector, error))
            return false;
        filled = layer->cells_per_cm[sector] > 0 ? sector : filled;
    }
    for (int32_t sector = 0; sector < SECTORS; sector++)
        if (layer->cells_per_cm[sector] == 0) { /* a track still crosses the place of a missing row */
            layer->n_cm[sector] = layer->n_cm[filled];
            layer->du_dz[sector] = layer->du_dz[filled];
        }
    layer->cell_end = builder->detector->cell_count;
    layer->corner_radius_cm = layer->n_cm[filled] * 2 / sqrtf(3);
    return !index || layer->corner_radius_cm > layer[-1].corner_radius_cm ||
           fail(error, "layer numbers must rise outwards, but tube %d lies inside the layer before its own",
                builder->wires[builder->rows[index][filled].begin].source->tube_id);
}

/* Axial tubes have all that touch them; skewed ones, those in the other row of their double layer. */
static void find_neighbours(const Builder *builder, Tube *tube)
{
    const Detector *detector = builder->detector;
    int32_t count = 0, partner = detector->skewed_begin + ((tube->layer - detector->skewed_begin) ^ 1);
    for (int32_t layer = tube->layer ? tube->layer - 1 : 0;
         layer <= tube->layer + 1 && layer < detector->layer_count; layer++)
        for (int32_t sector = 0; sector < SECTORS; sector++)
            for (int32_t wire = builder->rows[layer][sector].begin; wire < builder->rows[layer][sector].end;
                 wire++) {
                const Tube *other = &builder->wires[wire].tube;
                bool kin = is_leaning(tube) ? layer == partner && sector == tube->sector : !is_leaning(other);
                if (kin && other != tube && count < MAX_NEIGHBOURS && apart_cm(tube, other) < NEIGHBOUR_CM)
                    tube->neighbours[count++] = wire;
            }
    while (count < MAX_NEIGHBOURS)
        tube->neighbours[count++] = detector->tube_count;
}

static bool number_tubes(const Builder *builder, TubeNumbers *numbers, TfError *error)
{
    int32_t count = builder->detector->tube_count, least = INT32_MAX, most = INT32_MIN;
    for (const Wire *wire = builder->wires; wire < builder->wires + count; wire++) {
        least = wire->source->tube_id < least ? wire->source->tube_id : least;
        most = wire->source->tube_id > most ? wire->source->tube_id : most;
    }
    if ((int64_t)most - least >= MAX_ID_SPAN)
        return fail(error, "tube ids run from %d to %d; they must lie within %d of each other", least, most,
                    MAX_ID_SPAN);
    numbers->first_id = least;
    numbers->id_count = (uint32_t)(most - least + 1);
    if (!(numbers->tubes = reallocate(NULL, numbers->id_count, sizeof *numbers->tubes, error)))
        return false;
    memset(numbers->tubes, -1, numbers->id_count * sizeof *numbers->tubes);
    for (int32_t wire = 0; wire < count; wire++) {
        int32_t tube_id = builder->wires[wire].source->tube_id;
        if (numbers->tubes[tube_id - least] >= 0)
            return fail(error, "tube %d is in the table twice", tube_id);
        numbers->tubes[tube_id - least] = wire;
    }
    return true;
}

static bool build(Builder *builder, const TfTube *table, TubeNumbers *numbers, TfError *error)
{
    Detector *detector = builder->detector;
    size_t count = (size_t)detector->tube_count;
    Wire *wires = builder->wires;
    for (size_t i = 0; i < count; i++)
        if (!describe_wire(&table[i], &wires[i], error))
            return false;
    wires[count].tube = (Tube){.x_cm = FAR_AWAY_CM, .y_cm = FAR_AWAY_CM, .layer = -1};
    qsort(wires, count, sizeof *wires, compare_wires);
    if (!find_normals(builder, error) || !number_rows(builder, error))
        return false;
    qsort(wires, count, sizeof *wires, compare_wires);
    for (int32_t wire = detector->tube_count - 1; wire >= 0; wire--) {
        Row *row = &builder->rows[wires[wire].tube.layer][wires[wire].tube.sector];
        *row = (Row){wire, row->end ? row->end : wire + 1};
    }
    if (!find_skewed_block(builder, error) || !number_tubes(builder, numbers, error))
        return false;

    size_t layer_count = (size_t)detector->layer_count;
    Layer *layers = allocate_zeroed(layer_count, sizeof *layers, error);
    Tube *tubes = allocate_zeroed(count + 1, sizeof *tubes, error);
    /* No row is longer than its share of Cell.place_cm, or denser than two tubes a cm. */
    builder->cells =
        allocate_zeroed(layer_count * SECTORS * SECTOR_PLACE_CM * 2, sizeof *builder->cells, error);
    detector->layers = layers;
    detector->tubes = tubes;
    detector->cells = builder->cells;
    if (!layers || !tubes || !builder->cells)
        return false;
    for (int32_t index = 0; index < detector->layer_count; index++)
        if (!lay_layer(builder, &layers[index], index, error))
            return false;
    for (size_t i = 0; i < count; i++)
        find_neighbours(builder, &wires[i].tube);
    for (size_t i = 0; i <= count; i++)
        tubes[i] = wires[i].tube;
    return detector->cell_count <= MAX_CELLS ||
           fail(error, "the tube table's rows, gaps included, have room for more than %d tubes", MAX_CELLS);
}

bool detector_build(const TfTube *table, size_t count, Detector *detector, TubeNumbers *numbers,
                    TfError *error)
{
    *detector = (Detector){.tube_count = (int32_t)count, .table_stride = (int32_t)(count + 4) / 4 * 4};
    *numbers = (TubeNumbers){0};
    if (!count || count >= MAX_CELLS)
        return fail(error, "the tube table has %zu tubes; the finder takes 1 to %d", count, MAX_CELLS - 1);
    Builder builder = {.wires = allocate_zeroed(count + 1, sizeof *builder.wires, error),
                       .detector = detector};
    bool built = builder.wires && build(&builder, table, numbers, error);
    free(builder.wires);
    return built;
}

void detector_free(Detector *detector, TubeNumbers *numbers)
{
    free((void *)detector->tubes);
    free((void *)detector->cells);
    free((void *)detector->layers);
    free(numbers->tubes);
}
