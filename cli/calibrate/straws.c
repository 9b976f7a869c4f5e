#include "cli/calibrate/straws.h"

#include "finder/base/compare.h"
#include "finder/base/error.h"
#include "finder/detector/chamber.h"
#include "finder/detector/rows.h"

#include <math.h>
#include <stdlib.h>

enum { PEERS = 24 };
#define LEAST_DUE_HITS 20.0 /* a live tube that is due only half as many is silent once in 20,000 times */
#define RADIUS_WEIGHT 4.0
#define DEAD_SHARE 0.1
#define NOISY_FACTOR 3.0
#define LEAST_SPREAD_NS 0.3

static int compare_ids(const void *left, const void *right)
{
    int32_t a = ((const StrawRecord *)left)->tube.tube_id, b = ((const StrawRecord *)right)->tube.tube_id;
    return ORDER_OF(a, b);
}

StrawRecord *straw_with_id(const Straws *straws, int32_t tube_id)
{
    size_t guess = (uint32_t)tube_id - (uint32_t)straws->records->tube.tube_id; /* most tables have no gaps */
    if (guess < straws->count && straws->records[guess].tube.tube_id == tube_id)
        return &straws->records[guess];
    StrawRecord key = {.tube.tube_id = tube_id};
    return bsearch(&key, straws->records, straws->count, sizeof key, compare_ids);
}

static void list_straws(const TubeTable *table, const Detector *detector, const TubePlaces *places,
                        Straws *straws)
{
    for (size_t i = 0; i < table->count; i++) {
        const TfTube *tube = &table->tubes[i];
        int32_t place = tube_place(places, tube->tube_id), layer = LAYER_OF(place);
        straws->records[straws->count++] = (StrawRecord){.tube = *tube,
                                                         .status.tube_id = tube->tube_id,
                                                         .layer = layer,
                                                         .row = layer,
                                                         .is_skewed = ROW_OF(place),
                                                         .radius_cm = hypot(tube->x_cm, tube->y_cm)};
        double radius_cm =
            detector->shape == RINGS && table->cell_radii_cm ? table->cell_radii_cm[i] : WALL_CM;
        straws->layers[layer] =
            (LayerRecord){tube->layer, fmax(straws->layers[layer].cell_radius_cm, radius_cm),
                          detector->drifts[layer].wall_cm};
        straws->has_skewed |= ROW_OF(place) != 0;
    }
    straws->layer_count = detector->layer_count;
    straws->shape = detector->shape;
    straws->inner_radius_cm = detector->layers->n_cm;
    straws->x0_per_cm = detector->x0_per_cm;
}

/* While the records are in the table's order. */
static bool find_sectors(const TubeTable *table, Straws *straws, TfError *error)
{
    Rows rows;
    bool found = rows_from_table(table->tubes, table->count, &rows, error);
    for (const Straw *straw = rows.straws; found && straw < rows.straws + rows.count; straw++)
        straws->records[straw->source - table->tubes].row = straw->layer * SECTORS + straw->sector;
    free(rows.straws);
    return found;
}

bool straws_open(const TfSettings *settings, Straws *straws, TfError *error)
{
    *straws = (Straws){0};
    TubeTable table = table_in(settings);
    Detector detector;
    TubePlaces places;
    bool built = chamber_build(settings, &table, &detector, &places, error) &&
                 (straws->records = allocate_zeroed(table.count, sizeof *straws->records, error));
    if (built)
        list_straws(&table, &detector, &places, straws);
    detector_free(&detector, &places);
    if (!built || (straws->shape == HEXAGON && !find_sectors(&table, straws, error)))
        return false;
    qsort(straws->records, straws->count, sizeof *straws->records, compare_ids);
    for (size_t i = 0; i < settings->status_count; i++) {
        StrawRecord *straw = straw_with_id(straws, settings->status[i].tube_id);
        if (straw) {
            straw->status = settings->status[i];
            straw->base_offset_ns = straw->status.time_offset_ns;
        }
    }
    return true;
}

void straws_count_hits(Straws *straws, const TfHits *hits)
{
    for (size_t i = 0; i < hits->count; i++) {
        StrawRecord *straw = straw_with_id(straws, hits->hits[i].tube_id);
        if (straw)
            straw->hits++;
    }
}

/* A beam lights alike the tubes that are as far from it and span the same z. Those lie all around it, so
 * even a dead sector stands out. Other sources light alike only the tubes that are near each other. */
static double unlikeness_cm(const StrawRecord *a, const StrawRecord *b, bool is_lit_all_around)
{
    double apart_cm = is_lit_all_around
                          ? fabs(a->radius_cm - b->radius_cm)
                          : sqrt(pow(a->tube.x_cm - b->tube.x_cm, 2) + pow(a->tube.y_cm - b->tube.y_cm, 2));
    return RADIUS_WEIGHT * apart_cm + fabs(a->tube.z_cm - b->tube.z_cm) +
           fabs(a->tube.half_length_cm - b->tube.half_length_cm);
}

typedef struct {
    double key, value;
} Ranked;

/* Keeps the PEERS of least key, in order. */
static void rank(Ranked *list, size_t *count, Ranked item)
{
    if (*count == PEERS && item.key >= list[PEERS - 1].key)
        return;
    size_t at = *count < PEERS ? (*count)++ : PEERS - 1;
    for (; at > 0 && list[at - 1].key > item.key; at--)
        list[at] = list[at - 1];
    list[at] = item;
}

/* The records are in order of radius, so the search for peers spreads from the tube and soon ends. */
static double hits_due(const Straws *straws, const StrawRecord *straw, bool is_lit_all_around)
{
    Ranked peers[PEERS], by_hits[PEERS];
    size_t count = 0, sorted = 0, own = (size_t)(straw - straws->records);
    for (size_t step = 1, open_sides = 2; open_sides; step++) {
        open_sides = 0;
        for (int side = 0; side < 2; side++) {
            size_t index = side ? own + step : own - step;
            const StrawRecord *other = index < straws->count ? &straws->records[index] : NULL;
            if (!other || (count == PEERS &&
                           RADIUS_WEIGHT * fabs(other->radius_cm - straw->radius_cm) >= peers[PEERS - 1].key))
                continue;
            open_sides++;
            if (other->status.state == TF_TUBE_GOOD)
                rank(peers, &count,
                     (Ranked){unlikeness_cm(straw, other, is_lit_all_around), (double)other->hits});
        }
    }
    for (size_t i = 0; i < count; i++)
        rank(by_hits, &sorted, (Ranked){peers[i].value, 0});
    /* At a test beam's edge, half of a tube's neighbours are lit and it is not. */
    return sorted ? by_hits[sorted / (is_lit_all_around ? 2 : 6)].key : 0;
}

static int compare_radii(const void *left, const void *right)
{
    const StrawRecord *a = left, *b = right;
    return a->radius_cm != b->radius_cm ? ORDER_OF(a->radius_cm, b->radius_cm) : compare_ids(a, b);
}

size_t mark_dead_tubes(Straws *straws, bool is_lit_all_around)
{
    size_t unjudged = 0;
    StrawRecord *end = straws->records + straws->count;
    qsort(straws->records, straws->count, sizeof *straws->records, compare_radii);
    for (StrawRecord *straw = straws->records; straw < end; straw++)
        straw->due_hits = hits_due(straws, straw, is_lit_all_around);
    qsort(straws->records, straws->count, sizeof *straws->records, compare_ids);
    for (StrawRecord *straw = straws->records; straw < end; straw++) {
        if (straw->status.state != TF_TUBE_GOOD)
            continue;
        if (straw->due_hits < LEAST_DUE_HITS)
            unjudged += !straw->hits;
        else if ((double)straw->hits <= DEAD_SHARE * (straw->due_hits - LEAST_DUE_HITS))
            straw->status.state = TF_TUBE_DEAD;
    }
    return unjudged;
}

void mark_noisy_tubes(Straws *straws)
{
    for (StrawRecord *straw = straws->records; straw < straws->records + straws->count; straw++) {
        double usual = NOISY_FACTOR * fmax(straw->due_hits, (double)straw->sums.hits);
        if (straw->status.state == TF_TUBE_GOOD &&
            (double)straw->hits > usual + 5 * sqrt(usual + LEAST_DUE_HITS))
            straw->status.state = TF_TUBE_NOISY;
    }
}

bool is_behind_gap(const Straws *straws, const StrawRecord *straw)
{
    double cos_way = straw->tube.x_cm / straw->radius_cm, sin_way = straw->tube.y_cm / straw->radius_cm;
    for (const StrawRecord *other = straws->records; other < straws->records + straws->count; other++)
        if (!other->layer && other->tube.x_cm * cos_way + other->tube.y_cm * sin_way > 0 &&
            fabs(other->tube.y_cm * cos_way - other->tube.x_cm * sin_way) <
                2 * straws->layers->cell_radius_cm)
            return false;
    return true;
}

static bool is_timed(const StrawRecord *straw)
{
    return straw->status.state == TF_TUBE_GOOD && straw->sums.information > 0;
}

/* How far the tube's own hits say that it is from its base offset. */
static double seen_ns(const StrawRecord *straw, double common_ns)
{
    return straw->status.time_offset_ns - straw->base_offset_ns +
           straw->sums.lateness / straw->sums.information - common_ns;
}

/* The variance of the true corrections: that of those seen, less their noise. */
static double spread_ns2(const Straws *straws, double common_ns)
{
    double spread = 25;
    for (int turn = 0; turn < 8; turn++) {
        double sum = 0, weights = 0;
        for (const StrawRecord *straw = straws->records; straw < straws->records + straws->count; straw++)
            if (is_timed(straw)) {
                double noise = 1 / straw->sums.information,
                       weight = 1 / ((spread + noise) * (spread + noise));
                sum += weight * (fmin(pow(seen_ns(straw, common_ns), 2), 9 * (spread + noise)) - noise);
                weights += weight;
            }
        spread = fmax(weights > 0 ? sum / weights : 0, LEAST_SPREAD_NS * LEAST_SPREAD_NS);
    }
    return spread;
}

/* A delay of all tubes alike is part of every t0, so the corrections average to nothing. Each is drawn
 * towards 0 as far as its noise outweighs the spread of all: a detector without offsets then gets none. */
double step_offsets(Straws *straws)
{
    StrawRecord *end = straws->records + straws->count;
    double sum = 0, information = 0, steps_ns2 = 0;
    for (const StrawRecord *straw = straws->records; straw < end; straw++)
        if (is_timed(straw)) {
            sum += straw->sums.information * seen_ns(straw, 0);
            information += straw->sums.information;
        }
    if (information == 0)
        return 0;
    double common_ns = sum / information, spread = spread_ns2(straws, common_ns);
    for (StrawRecord *straw = straws->records; straw < end; straw++) {
        if (!is_timed(straw))
            continue;
        double seen = seen_ns(straw, common_ns), noise = 1 / straw->sums.information;
        /* One tube may be far out, but it takes more than a stray hit to say so. */
        bool may_stand_out = straw->sums.used_hits >= LEAST_TIMED_HITS;
        double own_spread = spread + (may_stand_out ? fmax(seen * seen - 9 * (spread + noise), 0) : 0);
        double offset_ns = straw->base_offset_ns + seen * own_spread / (own_spread + noise);
        offset_ns = fmin(fmax(offset_ns, -TF_MAX_OFFSET_NS), TF_MAX_OFFSET_NS);
        steps_ns2 += straw->sums.information * pow(offset_ns - straw->status.time_offset_ns, 2);
        straw->status.time_offset_ns = offset_ns;
    }
    return sqrt(steps_ns2 / information);
}
