#include "cli/simulate/detector.h"

#include "cli/simulate/cell_layout.h"
#include "finder/base/error.h"

#include <stdlib.h>

bool simulated_detector_init(SimulatedDetector *detector, const SimulationSettings *settings,
                             const TubeTable *table, TfError *error)
{
    *detector = (SimulatedDetector){.settings = settings,
                                    .tube_count = table->count,
                                    .strongest_tesla = settings->field_map.values
                                                           ? field_map_strongest_tesla(&settings->field_map)
                                                           : fabs(settings->field_tesla),
                                    .target_tesla = field_tesla_at(settings, settings->target_cm).z,
                                    .cells = allocate_zeroed(table->count, sizeof *detector->cells, error),
                                    .drift_ns = {INFINITY, -INFINITY}};
    if (!detector->cells || !cells_lay_out(settings, table, detector->cells, error))
        return false;
    for (const Cell *cell = detector->cells; cell < detector->cells + table->count; cell++) {
        detector->drift_ns.low = lesser(detector->drift_ns.low, cell_drift_time_ns(cell, 0));
        detector->drift_ns.high = greater(detector->drift_ns.high, cell_drift_time_ns(cell, cell->radius_cm));
    }
    /* PANDA's vertex detector stays where it is, wherever the vertex is put. */
    double target_z_cm = table->cell_radii_cm ? settings->target_cm.z : 0;
    detector->material =
        material_map(detector->cells, table->count, settings->inner_material_x0, target_z_cm);
    if (settings->has_surroundings)
        add_surroundings(&detector->material, detector->cells, table->count);
    return tube_grid_build(&detector->grid, detector->cells, table->count, error);
}

void simulated_detector_free(SimulatedDetector *detector)
{
    free(detector->cells);
    tube_grid_free(&detector->grid);
}
