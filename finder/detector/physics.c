#include "finder/detector/physics.h"

#include "finder/base/error.h"
#include "finder/detector/cuts.h"
#include "finder/detector/drift.h"
#include "finder/detector/ring_search.h"
#include "finder/detector/searches.h"
#include "finder/stages/fit/helix.h"
#include "finder/stages/hits/windows.h"
#include "finder/stages/simt/numbers.h"

#include <math.h>

#define PION_GEV 0.13957f

/* PANDA's vertex detector, out to the tubes. Highland's 13.6 MeV has its logarithm taken at 0.05 x0. */
static Matter matter_for(const TfSettings *settings, const Detector *detector)
{
    float to_radius_cm = fmaxf(2, fminf(15, detector->layers->n_cm - 1));
    bool is_panda = detector->shape == HEXAGON; /* whose vertex detector stays, wherever the target is */
    float target_z_cm = is_panda ? 0 : (float)settings->target.z_cm;
    return (Matter){
        .from_radius_cm = 1,
        .to_radius_cm = to_radius_cm,
        .inner_x0_per_cm = (float)settings->material_x0 / (to_radius_cm - 1),
        .thins_z_cm = target_z_cm + 24,
        .ends_z_cm = target_z_cm + 45,
        .tubes_x0_per_cm = detector->x0_per_cm,
        .scatter_gev = 0.0121f,
        .loss_gev = 0.0516f,
        .usual_gev = 0.5f,
    };
}

static Target target_for(const TfTarget *target)
{
    /* Over the skewed layers, a track from 4 cm away still looks like one from a start. */
    int32_t starts = (int32_t)ceil(target->length_cm / 8) | 1;
    return (Target){.starts = starts,
                    .start_spacing_cm = (float)(target->length_cm / starts),
                    .x_cm = (float)target->x_cm,
                    .y_cm = (float)target->y_cm,
                    .z_cm = (float)target->z_cm,
                    .across_cm2 = (float)(target->diameter_cm * target->diameter_cm / 16),
                    .along_cm2 = (float)(target->length_cm * target->length_cm / 12)};
}

/* A hit that was measured too near its wire also seems to have drifted faster, and so counts for more in
 * t0. That makes t0 early, however many hits there are. Simulation shows 0.8 of what this works out. */
static float t0_bias_ns(const Drift *drift, const Cuts *cuts)
{
    enum { STEPS = 64 };
    double pull = 0, information = 0, last_cm = 0, last_say = 0, step_ns = drift->wall_ns / STEPS;
    for (int32_t step = 0; step <= STEPS; step++) {
        double radius_cm = 0, speed = 0;
        for (int32_t power = DRIFT_TERMS - 1; power >= 0; power--) {
            speed = speed * step * step_ns + radius_cm;
            radius_cm = radius_cm * step * step_ns + drift->radius_cm[power];
        }
        double variance = drift->variance_cm2[0] +
                          radius_cm * (drift->variance_cm2[1] + radius_cm * drift->variance_cm2[2]);
        double say = speed / (variance + cuts->extra_sigma_cm * cuts->extra_sigma_cm);
        pull += step ? variance * (say - last_say) : 0;
        information += step ? say * speed * (radius_cm - last_cm) : 0;
        last_cm = radius_cm;
        last_say = say;
    }
    return information > 0 ? (float)fmax(-1, fmin(0.8 * pull / information, 1)) : 0;
}

static void set_drift_and_windows(const Detector *detector, Physics *physics)
{
    Drift *drift = &physics->drift;
    *drift = detector->drifts[detector->layer_count - 1];
    if (!physics->t0_known && physics->cuts.wire_speed_cm_per_ns > 0)
        drift->wire_ns_per_cm = 1 / physics->cuts.wire_speed_cm_per_ns;
    float end_cm = 0;
    for (int32_t layer = 0; layer < detector->layer_count; layer++) {
        end_cm = fmaxf(end_cm, detector->layers[layer].z_max_cm);
        drift->wall_cm = fmaxf(drift->wall_cm, detector->drifts[layer].wall_cm);
        drift->wall_ns = fmaxf(drift->wall_ns, detector->drifts[layer].wall_ns);
    }
    physics->windows = windows_for((int32_t)ceilf(drift->wall_ns + end_cm * drift->wire_ns_per_cm),
                                   (int32_t)ceilf(physics->cuts.dead_ns));
}

/* The logarithm of the drift speed, as a straight line in the radius that is 0 halfway. */
static void set_gain_for_speed(Physics *physics)
{
    const Drift *drift = &physics->drift;
    float fall = isochrone(drift, 0.04f * drift->wall_ns).speed_cm_per_ns /
                 isochrone(drift, 0.9f * drift->wall_ns).speed_cm_per_ns;
    physics->gain_at_wire = 0.5f * physics->cuts.speed_gain * logarithm(clamp(fall, 0.1f, 10.0f));
    physics->gain_per_cm = -2 * physics->gain_at_wire / drift->wall_cm;
}

bool check_physics_settings(const TfSettings *settings, TfError *error)
{
    const char *bare_count = settings->status_count && !settings->status ? "status_count"
                             : settings->drift_count && !settings->drift ? "drift_count"
                             : settings->cut_count && !settings->cuts    ? "cut_count"
                                                                         : NULL;
    if (bare_count)
        return fail(error, "a list in the settings has a count but no items: see %s", bare_count);
    for (size_t i = 0; i < settings->cut_count; i++)
        if (!tf_check_cut(settings->cuts[i], error))
            return false;
    if (settings->cell_radii_cm && !settings->tubes)
        return fail(error, "cell_radii_cm goes with tubes");
    for (size_t i = 1; settings->drift_first_layers && i < settings->drift_count; i++)
        if (settings->drift_first_layers[i] < settings->drift_first_layers[i - 1])
            return fail(error, "drift_first_layers must not fall");
    return true;
}

/* Those of rings are bounded by the limits on the drift time and the wires' length. */
bool check_windows(const Physics *physics, const Detector *detector, TfError *error)
{
    const Windows *windows = &physics->windows;
    return detector->shape == RINGS ||
           (windows->after_t0_ns <= MAX_AFTER_T0_NS &&
            windows->history_ticks <= MAX_HISTORY_NS * TICKS_PER_NS) ||
           fail(error,
                "drift and the signal's way along the wire need a time window of %g ns; the limit is %d ns",
                windows->after_t0_ns, MAX_AFTER_T0_NS);
}

Physics physics_for(const TfSettings *settings, const Detector *detector)
{
    Physics physics = default_cuts_and_passes();
    apply_cuts(settings->cuts, settings->cut_count, &physics);
    physics.matter = matter_for(settings, detector);
    physics.target = target_for(&settings->target);
    physics.target.wide_cm2 = fmaxf(physics.target.across_cm2 - 1e-3f, 0);
    physics.target.long_cm2 = fmaxf(physics.target.along_cm2 - 1e-3f, 0);
    physics.particles = settings->particles;
    physics.track_details = settings->track_details;
    physics.search_details = settings->track_details && !settings->particles;
    physics.edep_scale = (float)settings->edep_scale;
    physics.hit_details = settings->hit_details;
    physics.hit_lists = settings->hit_lists;
    physics.mass_gev = PION_GEV;
    physics.field.sign = (settings->field_tesla > 0) - (settings->field_tesla < 0);
    physics.classic = settings->search == TF_SEARCH_CLASSIC;
    physics.t0_known = settings->kind == TF_EVENT_DRIFTS;
    physics.evaluate_all = settings->eval == TF_EVAL_ALL;
    if (settings->field_tesla != 0)
        physics.field.inverse_pt_per_curvature =
            (float)(1 / (TF_GEV_PER_TESLA_CM * fabs(settings->field_tesla)));
    set_drift_and_windows(detector, &physics);
    physics.t0_bias_ns = physics.t0_known ? 0 : t0_bias_ns(&physics.drift, &physics.cuts);
    if (!physics.t0_known)
        set_gain_for_speed(&physics);
    physics.corrects_loss = settings->corrects_energy_loss && !settings->particles;
    if (detector->shape == RINGS)
        choose_ring_passes(settings->search, detector, &physics);
    else
        choose_passes(settings->search, detector, &physics);
    physics.has_outlines = physics.follows || physics.particles;
    return physics;
}
