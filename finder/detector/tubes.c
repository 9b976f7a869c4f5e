#include "finder/detector/tubes.h"

#include "finder/base/compare.h"
#include "finder/base/error.h"
#include "finder/detector/drift_table.h"
#include "finder/detector/rows.h"

#include <math.h>
#include <stdlib.h>

#define PLAINLY_SKEWED 0.02
#define NOTABLE_STRAY_CM 0.025 /* at a wire's ends, which is 150 um rms along it */
#define RADIUS_SLACK_CM 0.01   /* a table may count a straw's wall in */

bool is_panda_straw(const TubeTable *table, size_t index)
{
    return !table->cell_radii_cm || fabs(table->cell_radii_cm[index] - WALL_CM) <= RADIUS_SLACK_CM;
}

/* Spares a table as it was designed the sorting into rows, which would show in every command's start. */
static bool is_plainly_parallel(const TubeTable *table)
{
    for (const TfTube *tube = table->tubes + 1; tube < table->tubes + table->count; tube++) {
        const TfTube *last = tube - 1;
        int order = tube->layer != last->layer ? ORDER_OF(tube->layer, last->layer)
                                               : ORDER_OF(tube->sector, last->sector);
        bool is_turned = tube->dx != last->dx || tube->dy != last->dy || tube->dz != last->dz;
        double lean = (fabs(tube->dx) + fabs(tube->dy)) / fabs(tube->dz);
        if (order < 0 || (order == 0 && is_turned) || (lean != 0 && lean < PLAINLY_SKEWED))
            return false;
    }
    return true;
}

bool tubes_need_warning(const TubeTable *table, TfError *warning)
{
    if (!is_panda_straw(table, 0) || is_plainly_parallel(table))
        return false;
    Rows rows;
    size_t strays = 0;
    if (rows_from_table(table->tubes, table->count, &rows, warning)) {
        const Straw *worst = rows.straws;
        for (const Straw *straw = rows.straws; straw < rows.straws + rows.count; straw++) {
            strays += straw->stray_cm > NOTABLE_STRAY_CM;
            worst = straw->stray_cm > worst->stray_cm ? straw : worst;
        }
        fail(warning,
             "the search takes one direction for each row, and so may lose hits at the ends of %zu wire%s "
             "that stray by over %.0f um, "
             "tube %d's by %.0f um",
             strays, strays == 1 ? "" : "s", 1e4 * NOTABLE_STRAY_CM, worst->source->tube_id,
             1e4 * worst->stray_cm);
    }
    free(rows.straws);
    return strays;
}

void tubes_free(TubeTable *table)
{
    free(table->tubes);
    free(table->cell_radii_cm);
    *table = (TubeTable){0};
}
