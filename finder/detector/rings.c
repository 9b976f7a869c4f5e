#include "finder/detector/rings.h"

#include "finder/base/compare.h"
#include "finder/base/error.h"
#include "finder/detector/drift_table.h"
#include "finder/stages/chamber/ring_walk.h"

#define MAX_RADIUS_CM 400.0
#define MAX_Z_CM 900.0
#define MAX_LEAN 0.3
#define LEAST_STEREO 0.005  /* a layer that leans less is axial, and badly aligned */
#define OPEN_FILL 0.995     /* of the way to the next wire; straws leave more for their walls */
#define PANDA_LAYER_CM 0.87 /* the cuts' lengths are for layers this far apart */
#define OPEN_X0_PER_CM 3e-5 /* a light gas and its wires */

enum { LEAST_LAYERS = MIN_TRACK_HITS, LEAST_LAYER_WIRES = 8, LEAST_CHAIN_LAYERS = 4, LONGEST_LINK = 8 };

typedef struct {
    const TfTube *source;
    double cell_radius_cm;
    double dx_dz, dy_dz, z_min_cm, z_max_cm;
    double turns; /* its azimuth at its layer's waist */
    int32_t layer;
} Cell;

/* A layer, as the table has it. */
typedef struct {
    Cell *begin, *end;
    double radius_cm, least_cm, most_cm; /* the mean at the waist, and the bounds anywhere */
    double twist_per_cm, waist_z_cm, z_min_cm, z_max_cm;
    double cell_radius_cm, pitch_cm, spacing_cm; /* the last to the nearest layer */
    bool is_open;
    int32_t below, above; /* the layers that a chain goes on in, or -1 */
} Round;

typedef struct {
    Cell *cells; /* by layer and azimuth, and so by number */
    int32_t count, layer_count;
    Round layers[MAX_RING_LAYERS];
} Builder;

typedef struct {
    double x_cm, y_cm;
} Spot;

static Spot spot_at(const Cell *cell, double z_cm)
{
    const TfTube *tube = cell->source;
    return (Spot){tube->x_cm + cell->dx_dz * (z_cm - tube->z_cm),
                  tube->y_cm + cell->dy_dz * (z_cm - tube->z_cm)};
}

static double turns_at(const Cell *cell, double z_cm)
{
    Spot spot = spot_at(cell, z_cm);
    double turns = atan2(spot.y_cm, spot.x_cm) / (2 * M_PI);
    return turns < 0 ? turns + 1 : turns;
}

static double radius_at(const Cell *cell, double z_cm)
{
    Spot spot = spot_at(cell, z_cm);
    return sqrt(spot.x_cm * spot.x_cm + spot.y_cm * spot.y_cm);
}

static int32_t size_of(const Round *layer)
{
    return (int32_t)(layer->end - layer->begin);
}

static bool describe_cell(const TubeTable *table, size_t index, Cell *cell, TfError *error)
{
    const TfTube *tube = &table->tubes[index];
    double dx_dz = tube->dx / tube->dz, dy_dz = tube->dy / tube->dz, lean = hypot(dx_dz, dy_dz);
    double radius_cm = hypot(tube->x_cm, tube->y_cm), half_z_cm = tube->half_length_cm / hypot(1, lean);
    *cell = (Cell){.source = tube,
                   .cell_radius_cm = table->cell_radii_cm ? table->cell_radii_cm[index] : WALL_CM,
                   .dx_dz = dx_dz,
                   .dy_dz = dy_dz,
                   .z_min_cm = tube->z_cm - half_z_cm,
                   .z_max_cm = tube->z_cm + half_z_cm};
    if (!(lean < MAX_LEAN))
        return fail(error, "tube %d leans from the beam's direction by %g rad; the limit is %.2f",
                    tube->tube_id, atan(lean), atan(MAX_LEAN));
    if (!(radius_cm > 1 && radius_cm < MAX_RADIUS_CM && half_z_cm > 0 &&
          fabs(tube->z_cm) + half_z_cm < MAX_Z_CM))
        return fail(error,
                    "tube %d is not from 1 to %g cm from the beam and within %g cm of z = 0 (mm for cm?)",
                    tube->tube_id, MAX_RADIUS_CM, MAX_Z_CM);
    return (cell->cell_radius_cm >= TF_MIN_CELL_RADIUS_CM && cell->cell_radius_cm <= TF_MAX_CELL_RADIUS_CM) ||
           fail(error, "tube %d has a cell radius of %g cm; it must be from %g to %g cm", tube->tube_id,
                cell->cell_radius_cm, TF_MIN_CELL_RADIUS_CM, TF_MAX_CELL_RADIUS_CM);
}

static int compare_labels(const void *left, const void *right)
{
    const TfTube *a = ((const Cell *)left)->source, *b = ((const Cell *)right)->source;
    return a->layer != b->layer ? ORDER_OF(a->layer, b->layer) : ORDER_OF(a->tube_id, b->tube_id);
}

static int compare_places(const void *left, const void *right)
{
    const Cell *a = left, *b = right;
    return a->layer != b->layer   ? ORDER_OF(a->layer, b->layer)
           : a->turns != b->turns ? ORDER_OF(a->turns, b->turns)
                                  : compare_labels(a, b);
}

static int compare_radii(const void *left, const void *right)
{
    const Round *a = left, *b = right;
    return a->radius_cm != b->radius_cm ? ORDER_OF(a->radius_cm, b->radius_cm) : ORDER_OF(a->begin, b->begin);
}

/* The wires of a layer come closest to the beam at its waist. */
static void measure_layer(Round *layer)
{
    double count = size_of(layer), lean2 = 0, pull = 0, middle_cm = 0;
    layer->z_min_cm = layer->least_cm = INFINITY;
    layer->z_max_cm = -INFINITY;
    for (const Cell *cell = layer->begin; cell < layer->end; cell++) {
        Spot spot = spot_at(cell, 0);
        lean2 += cell->dx_dz * cell->dx_dz + cell->dy_dz * cell->dy_dz;
        pull -= spot.x_cm * cell->dx_dz + spot.y_cm * cell->dy_dz;
        middle_cm += cell->source->z_cm / count;
        layer->z_min_cm = fmin(layer->z_min_cm, cell->z_min_cm);
        layer->z_max_cm = fmax(layer->z_max_cm, cell->z_max_cm);
        layer->cell_radius_cm = fmax(layer->cell_radius_cm, cell->cell_radius_cm);
    }
    bool is_stereo = lean2 / count > LEAST_STEREO * LEAST_STEREO;
    layer->waist_z_cm = is_stereo ? fmax(layer->z_min_cm, fmin(pull / lean2, layer->z_max_cm)) : middle_cm;
    for (Cell *cell = layer->begin; cell < layer->end; cell++) {
        Spot spot = spot_at(cell, layer->waist_z_cm);
        double radius_cm = radius_at(cell, layer->waist_z_cm);
        double ends_cm[2] = {radius_at(cell, cell->z_min_cm), radius_at(cell, cell->z_max_cm)};
        cell->turns = turns_at(cell, layer->waist_z_cm);
        layer->radius_cm += radius_cm / count;
        layer->least_cm = fmin(layer->least_cm, fmin(radius_cm, fmin(ends_cm[0], ends_cm[1])));
        layer->most_cm = fmax(layer->most_cm, fmax(ends_cm[0], ends_cm[1]));
        if (is_stereo)
            layer->twist_per_cm +=
                (spot.x_cm * cell->dy_dz - spot.y_cm * cell->dx_dz) / (radius_cm * radius_cm * count);
    }
}

/* Numbers the layers outwards, and the wires in each counter-clockwise. */
static bool sort_into_layers(Builder *builder, TfError *error)
{
    Cell *last = builder->cells + builder->count;
    qsort(builder->cells, (size_t)builder->count, sizeof(Cell), compare_labels);
    for (Cell *begin = builder->cells, *end = begin; begin < last; begin = end) {
        while (end < last && end->source->layer == begin->source->layer)
            end++;
        if (builder->layer_count == MAX_RING_LAYERS)
            return fail(error, "the tube table has more than %d layers", MAX_RING_LAYERS);
        if (end - begin < LEAST_LAYER_WIRES)
            return fail(error, "tube %d's layer has fewer than %d wires", begin->source->tube_id,
                        LEAST_LAYER_WIRES);
        Round *layer = &builder->layers[builder->layer_count++];
        *layer = (Round){.begin = begin, .end = end, .below = -1, .above = -1};
        measure_layer(layer);
    }
    if (builder->layer_count < LEAST_LAYERS)
        return fail(error, "the tube table has %d layer%s; a track needs %d", builder->layer_count,
                    builder->layer_count == 1 ? "" : "s", LEAST_LAYERS);
    qsort(builder->layers, (size_t)builder->layer_count, sizeof(Round), compare_radii);
    Cell *next = builder->cells;
    for (Round *layer = builder->layers; layer < builder->layers + builder->layer_count; layer++) {
        for (Cell *cell = layer->begin; cell < layer->end; cell++)
            cell->layer = (int32_t)(layer - builder->layers);
        int32_t size = size_of(layer);
        layer->begin = next;
        layer->end = next += size;
    }
    qsort(builder->cells, (size_t)builder->count, sizeof(Cell), compare_places);
    return true;
}

static bool measure_cells(const Builder *builder, Round *layer, TfError *error)
{
    int32_t touching = 0, near = 0;
    double sum_cm = 0;
    for (const Cell *cell = layer->begin + 1; cell < layer->end; cell++) {
        Spot one = spot_at(cell - 1, layer->waist_z_cm), other = spot_at(cell, layer->waist_z_cm);
        double apart_cm = hypot(one.x_cm - other.x_cm, one.y_cm - other.y_cm),
               width_cm = cell[-1].cell_radius_cm + cell->cell_radius_cm;
        bool are_abreast = fmax(cell[-1].z_min_cm, cell->z_min_cm) < fmin(cell[-1].z_max_cm, cell->z_max_cm);
        if (are_abreast && apart_cm < 0.3 * width_cm)
            return fail(error, "tubes %d and %d are %.2f cm apart, but have cells of %g cm in radius",
                        cell[-1].source->tube_id, cell->source->tube_id, apart_cm, cell->cell_radius_cm);
        touching += width_cm >= OPEN_FILL * apart_cm;
        if (apart_cm < 1.5 * width_cm)
            near++, sum_cm += apart_cm;
    }
    layer->is_open = 2 * touching >= size_of(layer);
    layer->pitch_cm = near ? sum_cm / near : 2 * M_PI * layer->radius_cm / size_of(layer);
    double inward_cm = layer > builder->layers ? layer->radius_cm - layer[-1].radius_cm : INFINITY;
    double outward_cm =
        layer + 1 < builder->layers + builder->layer_count ? layer[1].radius_cm - layer->radius_cm : INFINITY;
    layer->spacing_cm =
        fmax(layer->cell_radius_cm, fmin(fmin(inward_cm, outward_cm), 4 * layer->cell_radius_cm));
    return true;
}

/* How far two layers slide past each other, from their middle to where most tracks have left them. */
static double slide_cm(const Round *one, const Round *other)
{
    return fabs(one->twist_per_cm - other->twist_per_cm) * one->radius_cm * (one->z_max_cm - one->z_min_cm) /
           3;
}

/* Of the layers that are linked to this one. */
static int32_t group_size(const Builder *builder, const Round *layer)
{
    int32_t size = 1;
    for (int32_t index = layer->below; index >= 0; index = builder->layers[index].below)
        size++;
    for (int32_t index = layer->above; index >= 0; index = builder->layers[index].above)
        size++;
    return size;
}

/* A chain keeps to one view. Where the views take turns too soon for one, it steps over the others. */
static void link_layers(Builder *builder)
{
    for (int32_t step = 1; step <= LONGEST_LINK; step++)
        for (int32_t index = 0; index + step < builder->layer_count; index++) {
            Round *own = &builder->layers[index], *other = own + step;
            bool is_needed = step <= 2 || group_size(builder, own) < LEAST_CHAIN_LAYERS ||
                             group_size(builder, other) < LEAST_CHAIN_LAYERS;
            bool is_alike = step <= 2 ? slide_cm(own, other) < own->pitch_cm
                                      : ORDER_OF(own->twist_per_cm, 0) == ORDER_OF(other->twist_per_cm, 0);
            if (is_needed && is_alike && own->above < 0 && other->below < 0 &&
                other->radius_cm - own->radius_cm <
                    (1.5 * step + 0.25) * fmax(own->spacing_cm, other->spacing_cm)) {
                own->above = index + step;
                other->below = index;
            }
        }
}

/* The first wire of a layer, or its end, that lies beyond an azimuth at the layer's waist. */
static const Cell *first_beyond(const Round *layer, double turns)
{
    const Cell *begin = layer->begin, *end = layer->end;
    while (begin < end) {
        const Cell *middle = begin + (end - begin) / 2;
        if (middle->turns < turns)
            begin = middle + 1;
        else
            end = middle;
    }
    return begin;
}

/* Those that a track may meet next, at up to 45 degrees. Where a layer closes on itself, the wires beyond the
 * end of the numbering are left out. */
static TubeRun touching_run(const Builder *builder, const Cell *cell, int32_t index)
{
    if (index < 0)
        return (TubeRun){0, 0};
    const Round *own = &builder->layers[cell->layer], *other = &builder->layers[index];
    double turns = turns_at(cell, other->waist_z_cm);
    double reach_cm = own == other ? 1.3 * own->pitch_cm
                                   : 0.5 * fmax(own->pitch_cm, other->pitch_cm) + slide_cm(own, other) +
                                         0.9 * fabs(other->radius_cm - own->radius_cm);
    double reach_turns = reach_cm / (2 * M_PI * radius_at(cell, other->waist_z_cm));
    ptrdiff_t begin = first_beyond(other, turns - reach_turns) - builder->cells,
              end = first_beyond(other, turns + reach_turns) - builder->cells;
    /* The last of 65,536 wires has no end in 16 bits. */
    return (TubeRun){(uint16_t)(begin < UINT16_MAX ? begin : UINT16_MAX),
                     (uint16_t)(end < UINT16_MAX ? end : UINT16_MAX)};
}

/* How the lean grows outwards, over a chain's layers. */
static double chain_turn_per_cm(const Builder *builder, const Round *layer)
{
    const Round *inner = layer, *outer = layer;
    for (int32_t link = 0; link < CHAIN_HITS / 2; link++) {
        inner = inner->below < 0 ? inner : &builder->layers[inner->below];
        outer = outer->above < 0 ? outer : &builder->layers[outer->above];
    }
    return (outer->twist_per_cm * outer->radius_cm - inner->twist_per_cm * inner->radius_cm) /
           fmax(outer->radius_cm - inner->radius_cm, layer->spacing_cm);
}

/* Look-ups take a layer's wires to be evenly spaced and twisted, give or take its slack. */
static RingGuide ring_for(const Builder *builder, const Round *layer)
{
    int32_t count = size_of(layer);
    double cover = fmin(count * layer->pitch_cm / (2 * M_PI * layer->radius_cm), 1) *
                   fmin(2 * layer->cell_radius_cm / layer->pitch_cm, 1);
    double depth_cm = layer->spacing_cm;
    for (const Round *other = layer - 1; other <= layer + 1; other += 2)
        if (other >= builder->layers && other < builder->layers + builder->layer_count)
            depth_cm = fmax(depth_cm, fabs(other->radius_cm - layer->radius_cm));
    RingGuide ring = {.twist_per_cm = (float)layer->twist_per_cm,
                      .waist_z_cm = (float)layer->waist_z_cm,
                      .z_min_cm = (float)layer->z_min_cm,
                      .z_max_cm = (float)layer->z_max_cm,
                      .first_tube = (int32_t)(layer->begin - builder->cells),
                      .count = count,
                      .chain_turn_per_cm = (float)chain_turn_per_cm(builder, layer),
                      .per_count = 1 / (float)count,
                      .waist_cm = (float)layer->radius_cm,
                      .live_depth_cm = (float)fmin(0.55 * depth_cm, 1.5 * layer->spacing_cm),
                      .liveliness = (float)(PANDA_LAYER_CM / depth_cm * cover * cover)};
    double least = INFINITY, most = -INFINITY;
    for (const Cell *cell = layer->begin; cell < layer->end; cell++)
        for (int32_t step = 0; step <= 4; step++) {
            double z_cm = cell->z_min_cm + (cell->z_max_cm - cell->z_min_cm) * step / 4;
            double off_turns = turns_at(cell, z_cm) - twist_turns(&ring, (float)z_cm) - cell->turns;
            double ahead = (double)(cell - layer->begin) - count * (cell->turns + remainder(off_turns, 1));
            least = fmin(least, ahead);
            most = fmax(most, ahead);
        }
    ring.tube_at_0 = (float)((least + most) / 2);
    ring.slack_tubes = (float)((most - least) / 2 + 0.05 + 1e-4 * count);
    return ring;
}

/* Of the groups' middles, the one nearest to a layer. An axial one tells where a track is without knowing z.
 */
static void promote_pivot(const Builder *builder, const bool *is_middle, int32_t wanted, int32_t rank,
                          RingGuide *rings)
{
    int32_t best = -1, least = INT32_MAX;
    for (int32_t index = builder->layer_count - 1; index >= 0; index--) {
        int32_t cost = abs(index - wanted) + (rings[index].twist_per_cm != 0 ? builder->layer_count / 4 : 0);
        if (is_middle[index] && rings[index].pivot_rank != OUTER_PIVOT && cost < least)
            best = index, least = cost;
    }
    if (best >= 0)
        rings[best].pivot_rank = rank;
}

/* Linked layers make a group, whose middle seeds the longest chains. Each pivot that a track passes costs a
 * sweep, so a pass has few, and the first has the one that sees the least noise. */
static bool rank_pivots(const Builder *builder, RingGuide *rings, TfError *error)
{
    int32_t count = builder->layer_count, longest = later(CHAIN_HITS, count / 4), pivots = 0;
    bool is_middle[MAX_RING_LAYERS] = {0}, is_odd[MAX_RING_LAYERS] = {0};
    for (int32_t first = 0; first < count; first++) {
        int32_t group[MAX_RING_LAYERS], size = 0;
        for (int32_t index = first; builder->layers[first].below < 0 && index >= 0;
             index = builder->layers[index].above)
            group[size++] = index;
        for (int32_t member = 0; member < size; member++)
            is_odd[group[member]] = member % 2;
        int32_t parts = size < LEAST_CHAIN_LAYERS ? 0 : (size + longest - 1) / longest;
        for (int32_t part = 0; part < parts; part++, pivots++)
            is_middle[group[size * (2 * part + 1) / (2 * parts)]] = true;
    }
    for (int32_t index = 0; index < count; index++) {
        bool is_inner = 3 * index < count;
        rings[index].pivot_rank = !is_middle[index] && !is_odd[index] ? NO_PIVOT
                                  : is_inner                          ? INNER_PIVOT
                                                                      : LAST_PIVOT;
        rings[index].starts_inwards = !is_inner;
    }
    promote_pivot(builder, is_middle, count - 1, OUTER_PIVOT, rings);
    promote_pivot(builder, is_middle, count / 3, MIDDLE_PIVOT, rings);
    return pivots || fail(error,
                          "the tube table has no %d layers of one stereo angle, each within %d layers of the "
                          "next and as near as their cells are deep: a search starts from those. Is each "
                          "ring of wires a layer of its own, and are places and cell_radius_cm in cm?",
                          LEAST_CHAIN_LAYERS, LONGEST_LINK);
}

static void fill_depths(const Builder *builder, const Detector *detector, Depth *depths)
{
    for (int32_t bin = 0; bin < DEPTH_BINS; bin++) {
        double from_cm = (double)bin / detector->depth_bins_per_cm,
               to_cm = (bin + 1.0) / detector->depth_bins_per_cm;
        Depth *depth = &depths[bin];
        while (depth->inside < builder->layer_count && builder->layers[depth->inside].most_cm < from_cm)
            depth->inside++;
        for (int32_t index = 0; index < builder->layer_count; index++) {
            const Round *layer = &builder->layers[index];
            if (layer->least_cm < to_cm)
                depth->begun = (uint8_t)(index + 1);
            if (fabs(layer->radius_cm - from_cm) < fabs(builder->layers[depth->nearest].radius_cm - from_cm))
                depth->nearest = (uint8_t)index;
        }
    }
}

static Detector outline_of(const Builder *builder)
{
    double inner_cm = INFINITY, outer_cm = 0, back_cm = INFINITY, front_cm = -INFINITY, spacing_cm = 0,
           x0_per_cm = 0;
    for (const Round *layer = builder->layers; layer < builder->layers + builder->layer_count; layer++) {
        inner_cm = fmin(inner_cm, layer->least_cm);
        outer_cm = fmax(outer_cm, layer->most_cm);
        back_cm = fmin(back_cm, layer->z_min_cm);
        front_cm = fmax(front_cm, layer->z_max_cm);
        spacing_cm += layer->spacing_cm / builder->layer_count;
        /* Wider straws have their walls further apart. */
        x0_per_cm += (layer->is_open ? OPEN_X0_PER_CM : STRAWS_X0_PER_CM * WALL_CM / layer->cell_radius_cm) /
                     builder->layer_count;
    }
    return (Detector){.shape = RINGS,
                      .tube_count = builder->count,
                      .layer_count = builder->layer_count,
                      .table_stride = (builder->count + 9) / 8 * 8,
                      .inner_radius_cm = (float)inner_cm,
                      .outer_radius_cm = (float)outer_cm,
                      .depth_bins_per_cm = (float)((DEPTH_BINS - 2) / outer_cm),
                      .middle_z_cm = (float)((back_cm + front_cm) / 2),
                      .half_length_cm = (float)((front_cm - back_cm) / 2),
                      .coarseness = (float)(spacing_cm / PANDA_LAYER_CM),
                      .x0_per_cm = (float)x0_per_cm};
}

static void lay_wires(const Builder *builder, const Detector *detector)
{
    for (int32_t number = 0; number < builder->count; number++) {
        const Cell *cell = &builder->cells[number];
        const Round *layer = &builder->layers[cell->layer];
        Spot origin = spot_at(cell, 0), middle = spot_at(cell, detector->middle_z_cm);
        ((Wire *)detector->wires)[number] = (Wire){(float)origin.x_cm, (float)origin.y_cm};
        ((Wire *)detector->middles)[number] = (Wire){(float)middle.x_cm, (float)middle.y_cm};
        ((Lean *)detector->leans)[number] = (Lean){(float)cell->dx_dz, (float)cell->dy_dz};
        TubeRun *around = ((Surroundings *)detector->surroundings)[number].around;
        around[0] = touching_run(builder, cell, layer->below);
        around[1] = touching_run(builder, cell, cell->layer);
        around[2] = touching_run(builder, cell, layer->above);
    }
}

static void lay_layers(const Builder *builder, Detector *detector, LayerCells *cells)
{
    for (int32_t index = 0; index < builder->layer_count; index++) {
        const Round *layer = &builder->layers[index];
        RingGuide ring = ((RingGuide *)detector->rings)[index] = ring_for(builder, layer);
        ((Layer *)detector->layers)[index] = (Layer){.n_cm = ring.waist_cm,
                                                     .du_dz = ring.twist_per_cm * ring.waist_cm,
                                                     .z_min_cm = ring.z_min_cm,
                                                     .z_max_cm = ring.z_max_cm};
        float twist =
            fmaxf(fabsf(twist_turns(&ring, ring.z_min_cm)), fabsf(twist_turns(&ring, ring.z_max_cm)));
        detector->seam_turns = fmaxf(detector->seam_turns,
                                     twist + (fabsf(ring.tube_at_0) + ring.slack_tubes + 1) * ring.per_count);
        cells[index] = (LayerCells){layer->begin->source, layer->cell_radius_cm,
                                    layer->is_open ? layer->spacing_cm / 2 : 0};
    }
}

static bool map_ids(const Builder *builder, const TubeTable *table, TubePlaces *places, TfError *error)
{
    bool ok = places_open(table->tubes, table->count, builder->count, places, error);
    for (const Cell *cell = builder->cells; ok && cell < builder->cells + builder->count; cell++)
        ok = places_add(places, cell->source->tube_id,
                        HIT_PLACE(builder->layers[cell->layer].twist_per_cm != 0, cell->layer,
                                  (int32_t)(cell - builder->cells)),
                        error);
    return ok;
}

static bool build(Builder *builder, const TubeTable *table, Detector *detector, LayerCells *cells,
                  TfError *error)
{
    for (size_t index = 0; index < table->count; index++)
        if (!describe_cell(table, index, &builder->cells[index], error))
            return false;
    if (!sort_into_layers(builder, error))
        return false;
    for (Round *layer = builder->layers; layer < builder->layers + builder->layer_count; layer++)
        if (!measure_cells(builder, layer, error))
            return false;
    link_layers(builder);
    *detector = outline_of(builder);
#define ALLOCATE_TABLE(item, member, length)                                                                 \
    if ((length) > 0 && !(detector->member = allocate_zeroed((size_t)(length), sizeof(item), error)))        \
        return false;
    DETECTOR_TABLES(ALLOCATE_TABLE)
    lay_wires(builder, detector);
    lay_layers(builder, detector, cells);
    fill_depths(builder, detector, (Depth *)detector->depths);
    return rank_pivots(builder, (RingGuide *)detector->rings, error);
}

bool rings_build(const TubeTable *table, Detector *detector, TubePlaces *places,
                 LayerCells cells[MAX_RING_LAYERS], TfError *error)
{
    *detector = (Detector){0};
    *places = (TubePlaces){0};
    if (!table->count || table->count > MAX_RING_TUBES)
        return fail(error, "the tube table has %zu tubes; the finder takes 1 to %d", table->count,
                    MAX_RING_TUBES);
    Builder builder = {.cells = allocate_zeroed(table->count, sizeof(Cell), error),
                       .count = (int32_t)table->count};
    bool built = builder.cells && build(&builder, table, detector, cells, error) &&
                 map_ids(&builder, table, places, error);
    free(builder.cells);
    return built;
}
