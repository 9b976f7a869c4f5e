/* A drift table: its checks, and the polynomials that the stages use for it. */
#ifndef DETECTOR_DRIFT_H
#define DETECTOR_DRIFT_H

#include "finder/detector/drift_table.h"
#include "layout.h"

typedef struct {
    const TfDriftPoint *rows;
    size_t count;
} DriftRows;

/* Fails, with the cause, on a table that suits no cell. */
bool drift_check_any(const TfDriftPoint *table, size_t count, TfError *error);

/* For cells of any size, which are straws where they have no depth. An empty table stands for PandaRoot's,
 * stretched to the radius. */
bool drift_for_cells(DriftRows table, double radius_cm, double half_depth_cm, Drift *drift, TfError *error);

/* Fails, with the cause, on a table that does not suit PANDA's straws. drift_for needs one that has passed.
 */
bool drift_check(const TfDriftPoint *table, size_t count, TfError *error);

/* PandaRoot's relation for an empty table, and its resolution for a table without. */
Drift drift_for(const TfDriftPoint *table, size_t count);

TfDriftPoint built_in_drift_at(double radius_cm);

/* The table that goes by this name, with its `count`; or NULL. */
const TfDriftPoint *drift_named(const char *name, size_t *count);

/* Drift radii are laid out as times by a straight relation, which loses nothing on the way back. */
static inline double radius_ns_per_cm(double widest_wall_cm)
{
    return 220 / widest_wall_cm;
}

/* The time for a radius. Anything beyond the wall fits no track. */
static inline double radius_as_ns(const Drift *widest, double radius_cm)
{
    double most_cm = 4 * (double)widest->wall_cm;
    return (radius_cm < most_cm ? radius_cm : most_cm) * radius_ns_per_cm(widest->wall_cm);
}

/* For hits that come as radii: only the wall and the resolution stay. */
void lay_out_radii(double widest_wall_cm, Drift *drift);

#endif
