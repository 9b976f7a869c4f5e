/* Runs the finder's own stages on the scene's hits, as one bunch, as far as the skewlets. */
#include "cli/display/scene.h"

#include "finder/base/error.h"
#include "finder/detector/drift.h"
#include "finder/run/carve.h"
#include "finder/run/cpu_steps.h"
#include "finder/run/schedule.h"
#include "finder/stages/hits/bunching.h"
#include "finder/stages/prompt/skewlets.h"
#include "finder/stream/crowds.h"

#include <stdlib.h>

enum { LEAD_NS = 4 * TF_MAX_OFFSET_NS /* keeps the ticks positive */, MAX_SKEWLETS = 2 * MAX_SCENE_HITS };

static int compare_times(const void *left, const void *right)
{
    return ((const Hit *)left)->time_ticks - ((const Hit *)right)->time_ticks;
}

/* The hits that the finder would see, in its order. */
static bool pack_scene(const Scene *scene, Hit *packed, ChunkHeader *header, TfError *error)
{
    int32_t count = 0;
    for (size_t i = 0; i < scene->hits.count; i++) {
        const SceneHit *hit = (const SceneHit *)scene->hits.items + i;
        double time_ns = isnan(hit->drift_cm) ? scene_true_ns(scene, hit)
                                              : radius_as_ns(&scene->physics.drift, hit->drift_cm);
        if (hit->channel.state == TF_TUBE_GOOD && (hit->is_selected || hit->is_on_track))
            packed[count++] = (Hit){(int32_t)((time_ns + LEAD_NS) * TICKS_PER_NS),
                                    tube_place(&scene->places, hit->raw.tube_id)};
    }
    qsort(packed, (size_t)count, sizeof *packed, compare_times);
    *header = (ChunkHeader){.range = {0, 0, count, count}};
    Crowds crowds = {0};
    int64_t *ids = allocate_zeroed((size_t)count, sizeof *ids, error);
    bool ok = ids && remove_crowds(header, packed, ids, NULL, scene->physics.windows.history_ticks,
                                   &scene->places, &crowds, error);
    free(ids);
    free(crowds.skips);
    return ok;
}

static void run_stages(const Bunch *bunch, const ChunkHeader *header)
{
    begin_chunk(&bunch->chunk, &bunch->output, header);
    bunch_on_host(&bunch->chunk, bunch->output.tally, false);
    open_bunch(bunch, header->range);
    Schedule schedule = schedule_for(&bunch->physics);
    for (const Step *step = schedule.steps; step < schedule.steps + schedule.opening_steps; step++)
        run_items(bunch, *step, 1);
}

static SceneSkewlet place_skewlet(const Scene *scene, const Skewlet *skewlet)
{
    const Layer *lower = double_layer(&scene->detector, double_layer_of(skewlet->panel));
    int32_t sector = skewlet->panel % SECTORS;
    double z_cm =
        closest_approach_z_cm(skewlet->inner_u_cm, lower[0].du_dz, skewlet->outer_u_cm, lower[2].du_dz);
    double u_cm = skewlet->inner_u_cm + lower->du_dz * z_cm,
           n_cm = 0.5 * (middle_n_cm(lower) + middle_n_cm(lower + 2));
    double normal_x = lower->normal_x[sector], normal_y = lower->normal_y[sector];
    int32_t last_ticks = skewlet->t0.from_ticks + scene->physics.windows.neighbour_ticks;
    return (SceneSkewlet){{n_cm * normal_x - u_cm * normal_y, n_cm * normal_y + u_cm * normal_x, z_cm},
                          (double)skewlet->t0.to_ticks / TICKS_PER_NS - LEAD_NS,
                          (double)last_ticks / TICKS_PER_NS - LEAD_NS,
                          (int32_t)(lower - scene->detector.layers)};
}

static bool keep_skewlets(Scene *scene, const Bunch *bunch, TfError *error)
{
    int32_t count = *list_counter(bunch, 0, LIST_SKEWLETS);
    if (count > MAX_SKEWLETS)
        return fail(error, "over %d skewlets are too many for a picture; select fewer hits", MAX_SKEWLETS);
    SceneSkewlet *skewlets = array_reset(&scene->skewlets, (size_t)count, sizeof *skewlets, error);
    for (int32_t i = 0; skewlets && i < count; i++)
        skewlets[i] = place_skewlet(scene, &bunch->skewlets[i]);
    return skewlets;
}

bool find_scene_skewlets(Scene *scene, TfError *error)
{
    if (scene->detector.shape != HEXAGON)
        return true;
    int32_t frames = (int32_t)scene->hits.count / FRAME_HITS + 1, slots = frames * FRAME_HITS;
    /* Only the last list can overflow. */
    Room room = {.chunk_hits = slots,
                 .capacity = {[LIST_HITS] = slots,
                              [LIST_ENTRIES] = frames * MAX_FRAME_ENTRIES,
                              [LIST_HALF_SKEWLETS] = slots,
                              [LIST_SKEWLETS] = MAX_SKEWLETS}};
    Bunch bunch = {.detector = scene->detector, .physics = scene->physics};
    bunch.physics.needs_skewlets = true;
    size_t chunk_bytes = carve_whole_chunk(NULL, &room, &bunch);
    char *block = aligned_alloc(BLOCK_ALIGNMENT, chunk_bytes + carve_scratch(NULL, &room, &bunch));
    if (!block)
        return fail_for_memory(error, " for the skewlets");
    carve_whole_chunk(block, &room, &bunch);
    carve_scratch(block + chunk_bytes, &room, &bunch);
    ChunkHeader header;
    bool ok = pack_scene(scene, (Hit *)bunch.chunk.raw, &header, error);
    if (ok)
        run_stages(&bunch, &header);
    ok = ok && keep_skewlets(scene, &bunch, error);
    free(block);
    return ok;
}
