#include "cli/display/scene.h"

#include "cli/score/score.h"
#include "finder/base/error.h"
#include "finder/detector/chamber.h"
#include "finder/detector/physics.h"

#include <math.h>
#include <stdlib.h>

bool scene_set_up(Scene *scene, TfHitKind kind, TfError *error)
{
    TfSettings *settings = &scene->settings;
    settings->kind = kind;
    TubeTable table = table_in(settings);
    if (!check_physics_settings(settings, error) ||
        !chamber_build(settings, &table, &scene->detector, &scene->places, error))
        return false;
    scene->physics = physics_for(settings, &scene->detector);
    if (!check_windows(&scene->physics, &scene->detector, error) ||
        !channels_build(settings, settings->tubes, settings->tube_count, &scene->physics.drift,
                        &scene->detector, scene->places, &scene->channels, error) ||
        !(scene->tubes_by_number =
              allocate_zeroed((size_t)scene->detector.tube_count, sizeof(void *), error)))
        return false;
    for (const TfTube *tube = settings->tubes; tube < settings->tubes + settings->tube_count; tube++)
        scene->tubes_by_number[TUBE_OF(tube_place(&scene->places, tube->tube_id))] = tube;
    return true;
}

void scene_free(Scene *scene)
{
    channels_free(&scene->channels);
    detector_free(&scene->detector, &scene->places);
    free((void *)scene->tubes_by_number);
    truth_free(&scene->truth);
    matching_free(&scene->matching);
    free(scene->hits.items);
    free(scene->tracks.items);
    free(scene->track_hit_ids.items);
    free(scene->touches.items);
    free(scene->skewlets.items);
    free(scene->vertices.items);
}

const TfTube *scene_tube(const Scene *scene, int32_t tube_id)
{
    int32_t place = tube_place(&scene->places, tube_id);
    return place < 0 ? NULL : scene->tubes_by_number[TUBE_OF(place)];
}

double scene_raw_ns(const Scene *scene, const SceneHit *hit)
{
    return (double)(hit->raw.time_ns - scene->origin_ns) + (double)hit->raw.time_frac_as / TF_AS_PER_NS;
}

double scene_true_ns(const Scene *scene, const SceneHit *hit)
{
    return scene_raw_ns(scene, hit) + hit->channel.shift_ns +
           (double)hit->channel.shift_frac_as / TF_AS_PER_NS;
}

bool scene_is_missed(const Scene *scene, uint32_t particle)
{
    if (particle == NO_PARTICLE || !scene->matching.matches)
        return false;
    const TrueParticle *truth = &scene->truth.particles[particle];
    ParticleVerdict verdict = judge_particle(truth, &scene->matching.matches[particle]);
    return verdict.counts && !verdict.found;
}

bool scene_count_missed(Scene *scene, TfError *error)
{
    bool *is_counted = allocate_zeroed(scene->truth.particle_count, sizeof *is_counted, error);
    if (!is_counted)
        return false;
    for (size_t i = 0; i < scene->hits.count; i++) {
        const SceneHit *hit = (const SceneHit *)scene->hits.items + i;
        if (hit->is_selected && scene_is_missed(scene, hit->particle) && !is_counted[hit->particle]) {
            is_counted[hit->particle] = true;
            scene->missed_particles++;
        }
    }
    free(is_counted);
    return true;
}

bool has_kink(const SceneTrack *track)
{
    return isfinite(track->as_particle.kink_x_cm + track->as_particle.kink_y_cm);
}

double cell_radius_cm(const Scene *scene, const TfTube *tube)
{
    const double *radii_cm = scene->settings.cell_radii_cm;
    return radii_cm ? radii_cm[tube - scene->settings.tubes] : WALL_CM;
}

bool tube_is_skewed(const TfTube *tube)
{
    return hypot(tube->dx, tube->dy) > 5e-3 * fabs(tube->dz);
}

Spot wire_at(const TfTube *tube, double z_cm)
{
    double reach_cm = tube->half_length_cm * fabs(tube->dz) / hypot(hypot(tube->dx, tube->dy), tube->dz);
    double along_cm = isnan(z_cm) ? 0 : fmax(-reach_cm, fmin(reach_cm, z_cm - tube->z_cm));
    return (Spot){tube->x_cm + along_cm * tube->dx / tube->dz, tube->y_cm + along_cm * tube->dy / tube->dz,
                  tube->z_cm + along_cm};
}
