/* What a calibration knows of each tube, and what it concludes about one: its state and its time offset. */
#ifndef CALIBRATE_STRAWS_H
#define CALIBRATE_STRAWS_H

#include "layout.h"

enum { LEAST_TIMED_HITS = 10, ROWS = MAX_LAYERS * SECTORS };
_Static_assert((int)MAX_RING_LAYERS <= ROWS, "each ring is a row");

/* Of one round. */
typedef struct {
    uint64_t hits, used_hits;     /* on tracks, and on those that time them */
    double lateness, information; /* sums over the used hits, in 1/ns and 1/ns^2 */
} StrawSums;

typedef struct {
    TfTube tube;
    TfTubeStatus status;
    int32_t layer, row; /* from 0; a hexagon's layer has a row in each sector, and a ring is one */
    bool is_skewed;
    double radius_cm;
    double base_offset_ns; /* as given, with its wedge's delay */
    uint64_t hits;
    double due_hits; /* as its peers have */
    StrawSums sums;
} StrawRecord;

typedef struct {
    int32_t label; /* in the tube table */
    double cell_radius_cm, wall_cm;
} LayerRecord;

typedef struct {
    StrawRecord *records; /* by id */
    size_t count;
    LayerRecord layers[MAX_RING_LAYERS];
    int32_t layer_count, shape;
    double inner_radius_cm, x0_per_cm;
    bool has_skewed;
} Straws;

/* Free straws->records afterwards, after a failure too. */
bool straws_open(const TfSettings *settings, Straws *straws, TfError *error);
void straws_count_hits(Straws *straws, const TfHits *hits);

/* NULL for a tube that the geometry lacks. */
StrawRecord *straw_with_id(const Straws *straws, int32_t tube_id);

/* Sets due_hits, and marks the tubes that are far short of it. Returns how many are due too few to tell. */
size_t mark_dead_tubes(Straws *straws, bool is_lit_all_around);

/* Marks the tubes that have far more than is due, unless tracks account for that. */
void mark_noisy_tubes(Straws *straws);

/* A straight track from the axis to this tube misses the first layer, as along the target pipe. The search
 * for a beam's tracks seldom finds it. */
bool is_behind_gap(const Straws *straws, const StrawRecord *straw);

/* Moves the offsets by what the sums call for, and returns the root mean square of the steps. */
double step_offsets(Straws *straws);

#endif
