/* What lies along a step of a walk, in any direction: tubes or a gap, matter, and hits. */
#ifndef STAGES_TERRAIN_H
#define STAGES_TERRAIN_H

#include "stages/perigee.h"
#include "stages/raster.h"

/* A point in the frame of a sector. */
typedef struct {
    float n_cm, u_cm;
} Spot;

INLINE Spot spot_in(const Detector *detector, int32_t sector, const Pose *pose)
{
    float normal_x = detector->layers->normal_x[sector], normal_y = detector->layers->normal_y[sector];
    Spot spot = {mad(pose->x_cm, normal_x, pose->y_cm * normal_y),
                 mad(pose->y_cm, normal_x, -pose->x_cm * normal_y)};
    return spot;
}

/* The first layer at or beyond n, or the last. The search starts at `layer`. */
INLINE int32_t layer_from(const Detector *detector, float n_cm, int32_t layer)
{
    while (layer > 0 && detector->layers[layer - 1].n_cm >= n_cm)
        layer--;
    while (layer + 1 < detector->layer_count && detector->layers[layer].n_cm < n_cm)
        layer++;
    return layer;
}

typedef enum { IN_TUBES, IN_CENTRE, OUTSIDE } Region;

typedef struct {
    int32_t sector, layer;
    Region region;
    float liveliness; /* how surely a track here leaves a hit in each cm */
} Ground;

INLINE Ground ground_at(const Bunch *bunch, const Pose *pose, float z_sigma_cm, int32_t near_layer)
{
    const Detector *detector = &bunch->detector;
    Ground ground = {sector_of(detector, pose->x_cm, pose->y_cm), 0, IN_TUBES, 0.0f};
    Spot spot = spot_in(detector, ground.sector, pose);
    ground.layer = layer_from(detector, spot.n_cm - 0.6f, near_layer);
    const Layer *layer = &detector->layers[ground.layer];
    float inside_cm = lesser(pose->z_cm - layer->z_min_cm, layer->z_max_cm - pose->z_cm);
    if (spot.n_cm < detector->layers->n_cm - 1.0f)
        ground.region = IN_CENTRE;
    else if (mad(spot.n_cm, spot.n_cm, square(spot.u_cm)) > square(detector->outer_radius_cm + 1.0f))
        ground.region = OUTSIDE;
    else if (magnitude(spot.n_cm - layer->n_cm) < 0.7f && spot.u_cm > layer->full_from_cm[ground.sector] &&
             spot.u_cm < layer->full_to_cm[ground.sector] &&
             inside_cm > lesser(z_sigma_cm, bunch->physics.cuts.tube_end_slack_cm) + 1.0f)
        ground.liveliness = layer->du_dz == 0 ? 1.0f : bunch->physics.follow.skewed_liveliness;
    return ground;
}

INLINE float x0_per_cm(const Physics *physics, const Pose *pose, Region region)
{
    return region == IN_TUBES    ? physics->matter.tubes_x0_per_cm
           : region == IN_CENTRE ? centre_x0_per_cm(&physics->matter, pose)
                                 : physics->follow.outside_x0_per_cm;
}

/* Where hits are looked for: along a pose's circle, and anywhere in a range of z. */
typedef struct {
    Pose from, to;
    float length_cm, half_width_cm, z_doubt_cm;
    Interval times;    /* of the hits that can be the track's */
    float blinding_cm; /* how near one that cannot must be, to have kept a tube from seeing the track */
} Corridor;

enum { MAX_SIGHTINGS = 24 };
#define LOOK_BACK_CM 0.6f /* a fit moves the hits of one step into the one before */

/* In order of path. */
typedef struct {
    int32_t hits[MAX_SIGHTINGS]; /* inverted for one that can only blind */
    float paths_cm[MAX_SIGHTINGS];
    int32_t count;
    bool has_dead_tube;
} Sightings;

/* A full list keeps the nearest. */
INLINE void add_sighting(Sightings *found, int32_t hit, float path)
{
    for (int32_t i = 0; i < found->count; i++)
        if (found->hits[i] == hit)
            return;
    int32_t at = found->count;
    found->count = earlier(at + 1, MAX_SIGHTINGS);
    for (; at > 0 && found->paths_cm[at - 1] > path; at--)
        if (at < MAX_SIGHTINGS) {
            found->hits[at] = found->hits[at - 1];
            found->paths_cm[at] = found->paths_cm[at - 1];
        }
    if (at < MAX_SIGHTINGS) {
        found->hits[at] = hit;
        found->paths_cm[at] = path;
    }
}

INLINE void search_sector(const Bunch *bunch, const Window *window, int32_t seed_hit,
                          const Corridor *corridor, int32_t sector, int32_t near_layer, Sightings *found)
{
    const Detector *detector = &bunch->detector;
    Spot from = spot_in(detector, sector, &corridor->from), to = spot_in(detector, sector, &corridor->to);
    float reach_cm = corridor->half_width_cm + 0.2f, last_n_cm = greater(from.n_cm, to.n_cm) + reach_cm;
    float low_z_cm = lesser(corridor->from.z_cm, corridor->to.z_cm) - corridor->z_doubt_cm;
    float high_z_cm = greater(corridor->from.z_cm, corridor->to.z_cm) + corridor->z_doubt_cm;
    NO_UNROLL
    for (int32_t index = layer_from(detector, lesser(from.n_cm, to.n_cm) - reach_cm, near_layer);
         index < detector->layer_count && detector->layers[index].n_cm <= last_n_cm; index++) {
        const Layer *layer = &detector->layers[index];
        float low_cm = layer->du_dz * clamp(low_z_cm, layer->z_min_cm, layer->z_max_cm);
        float high_cm = layer->du_dz * clamp(high_z_cm, layer->z_min_cm, layer->z_max_cm);
        Stretch stretch =
            raster_between(layer, sector, lesser(from.u_cm, to.u_cm) - reach_cm - greater(low_cm, high_cm),
                           greater(from.u_cm, to.u_cm) + reach_cm - lesser(low_cm, high_cm));
        if (detector->dead_count)
            found->has_dead_tube |= has_dead_tube(detector, stretch) != 0;
        Entries entries = entries_of(bunch, window, stretch.begin, stretch.end);
        NO_UNROLL
        for (int32_t number = entries.begin; number < entries.end; number++) {
            Entered entry = entry_at(bunch, window, number);
            if (!is_in_window(window, entry.key) || entry.key >> 1 > corridor->times.to_ticks)
                continue;
            int32_t hit = seed_hit + window->oldest_from_seed + (entry.label & 0xffff);
            Signal signal = signal_of(bunch, hit, window->seed_ticks);
            Passage passage = pass_wire(&corridor->from, &signal, corridor->z_doubt_cm);
            bool can_be_own = entry.key >> 1 >= corridor->times.from_ticks && !(bunch->taken[hit] & HIT_KEPT);
            if (magnitude(passage.miss_cm) < (can_be_own ? corridor->half_width_cm : corridor->blinding_cm) &&
                passage.path_cm > -LOOK_BACK_CM && passage.path_cm <= corridor->length_cm)
                add_sighting(found, can_be_own ? hit : ~hit, passage.path_cm);
        }
    }
}

#endif
