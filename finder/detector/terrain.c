#include "finder/detector/terrain.h"

#include "finder/base/error.h"

#include <math.h>

enum { STRIDES_ACROSS = 5 }; /* from the beam line to the outermost tubes */

static GridAxis grid_axis(TfFieldAxis axis)
{
    return (GridAxis){(float)axis.first_cm, (float)(1 / axis.step_cm), (int32_t)axis.count};
}

static bool add_field(const TfSettings *settings, Detector *detector, TfError *error)
{
    const TfFieldMap *map = &settings->field_map;
    size_t count = map->r.count * map->z.count;
    FieldShare *field = allocate_zeroed(count, sizeof *field, error);
    for (size_t i = 0; field && i < count; i++)
        field[i] = (FieldShare){(float)(map->values[i].br_tesla / settings->field_tesla),
                                (float)(map->values[i].bz_tesla / settings->field_tesla)};
    detector->terrain.r = grid_axis(map->r);
    detector->terrain.z = grid_axis(map->z);
    return (detector->field = field);
}

bool terrain_build(const TfSettings *settings, const Physics *physics, const TubeTable *table,
                   const TubePlaces *places, Detector *detector, TfError *error)
{
    Terrain *terrain = &detector->terrain;
    *terrain = (Terrain){.wire_count = detector->tube_count,
                         .inner_cm = detector->layers->n_cm - physics->drift.wall_cm,
                         .outer_cm = detector->outer_radius_cm + physics->drift.wall_cm};
    terrain->stride_cm = terrain->outer_cm / STRIDES_ACROSS;
    for (const Layer *layer = detector->layers; layer < detector->layers + detector->layer_count; layer++) {
        terrain->back_z_cm = fminf(terrain->back_z_cm, layer->z_min_cm);
        terrain->front_z_cm = fmaxf(terrain->front_z_cm, layer->z_max_cm);
    }
    OwnWire *wires = allocate_zeroed((size_t)terrain->wire_count, sizeof *wires, error);
    for (const TfTube *tube = table->tubes; wires && tube < table->tubes + table->count; tube++) {
        double dx_dz = tube->dx / tube->dz, dy_dz = tube->dy / tube->dz;
        wires[TUBE_OF(tube_place(places, tube->tube_id))] =
            (OwnWire){(float)(tube->x_cm - dx_dz * tube->z_cm), (float)(tube->y_cm - dy_dz * tube->z_cm),
                      (float)dx_dz, (float)dy_dz};
    }
    return (detector->own_wires = wires) &&
           (!settings->field_map.values || add_field(settings, detector, error));
}
