/* Lays each track's helix along its hits, and gives those their places and drift radii. */
#include "cli/display/scene.h"

#include "finder/detector/drift_table.h"
#include "finder/detector/species.h"
#include "finder/detector/terrain.h"
#include "finder/stages/fit/helix.h"

/* Lengths are for PANDA's straws. A hit this far from the helix, or this far behind the one before, is past a
 * curler's first arc. */
#define ON_HELIX_CM 1.2
#define STEP_BACK_CM 3.0
#define STRAY_CM 2.0
#define MOST_Z_PER_CM 45.0 /* past this a track runs too nearly along a skewed row to tell its z */
#define OVERHANG_CM 1.0    /* of the line, beyond its end hits */

enum { WIRE_ROUNDS = 2, DRIFT_ROUNDS = 4 };

static double or_zero(float value)
{
    return isnan(value) ? 0 : value;
}

typedef struct {
    double path_cm, left_cm;
} Passage;

/* Where the track comes closest to a point across the beam, on the turn nearest to `near_cm`. Unlike the
 * stages' sight(), this holds at any distance and for any number of turns. */
static Passage pass_by(const SceneTrack *track, Spot point, double near_cm)
{
    Spot start = line_at(&track->line, near_cm);
    Leg leg = leg_at(&track->line, near_cm);
    double bend = leg.curvature_per_cm, phi = leg.phi_rad;
    double x_cm = point.x_cm - start.x_cm, y_cm = point.y_cm - start.y_cm;
    double ahead_cm = x_cm * cos(phi) + y_cm * sin(phi), left_cm = y_cm * cos(phi) - x_cm * sin(phi);
    if (bend == 0)
        return (Passage){near_cm + ahead_cm, left_cm};
    return (Passage){near_cm + atan2(bend * ahead_cm, 1 - bend * left_cm) / bend,
                     (1 - hypot(bend * ahead_cm, 1 - bend * left_cm)) / bend};
}

double path_to(const SceneTrack *track, Spot spot)
{
    return pass_by(track, spot, track->touches->path_cm).path_cm;
}

/* Where along z a skewed wire meets the track's circle, and the stretch of z for each cm beside it. */
static void cross_wire(const SceneTrack *track, Touch *touch, double z_cm)
{
    const TfTube *tube = touch->hit->tube;
    for (int round = 0; round < 3; round++) {
        Spot here = wire_at(tube, z_cm),
             on = {here.x_cm + tube->dx / tube->dz, here.y_cm + tube->dy / tube->dz, 0};
        double left_cm = pass_by(track, here, touch->path_cm).left_cm;
        touch->wire_reach_cm = 1 / (pass_by(track, on, touch->path_cm).left_cm - left_cm);
        touch->wire_z_cm = z_cm = here.z_cm - left_cm * touch->wire_reach_cm;
    }
}

/* A skewed wire's place depends on the track's z there. Without a slope, it is where the two cross. */
static void place_touch(const SceneTrack *track, Touch *touch, double near_cm)
{
    const TfTube *tube = touch->hit->tube;
    touch->path_cm = pass_by(track, wire_at(tube, line_at(&track->line, near_cm).z_cm), near_cm).path_cm;
    for (int round = 0; round < 3; round++) {
        double z_cm = line_at(&track->line, touch->path_cm).z_cm;
        if (tube_is_skewed(tube))
            cross_wire(track, touch, z_cm);
        touch->wire = wire_at(tube, isnan(z_cm) ? touch->wire_z_cm : z_cm);
        Passage passage = pass_by(track, touch->wire, touch->path_cm);
        touch->path_cm = passage.path_cm;
        touch->left_cm = passage.left_cm;
    }
}

/* Only a fit's t0 is good enough to turn a time into a radius. */
static double drift_radius_cm(const Scene *scene, const SceneTrack *track, const Touch *touch)
{
    const TfTrack *fit = &track->track;
    if (!isnan(touch->hit->drift_cm) || !fit->has_t0 || (fit->ndf < 0 && isnan(fit->d0_cm)) ||
        isnan(touch->path_cm))
        return touch->hit->drift_cm;
    Track helix = {.curvature_per_cm = (float)track->line.legs->curvature_per_cm,
                   .tan_lambda = (float)or_zero(fit->tan_lambda)};
    Hypothesis hypothesis = usual_hypothesis(&scene->physics);
    if (track->as_particle.species < TF_SPECIES)
        hypothesis.mass_gev = (float)species_mass_gev(track->as_particle.species);
    double t0_ns = (double)(fit->t0_ns - scene->origin_ns) + (double)fit->t0_frac_as / TF_AS_PER_NS;
    double drift_ns = scene_true_ns(scene, touch->hit) - t0_ns -
                      flight_ns_per_cm(&scene->physics, hypothesis, &helix) * touch->path_cm;
    const Drift *drift =
        &scene->detector.drifts[LAYER_OF(tube_place(&scene->places, touch->hit->tube->tube_id))];
    return clamp(isochrone(drift, (float)drift_ns).radius_cm, 0.0f, drift->wall_cm);
}

static Touch bare_touch(const SceneHit *hit)
{
    return (Touch){hit, wire_at(hit->tube, NAN), NAN, NAN, NAN, NAN, NAN};
}

/* Returns how many of the hits lie far from the helix. */
static int32_t follow_helix(SceneTrack *track, double scale)
{
    int32_t strays = 0;
    double first_cm = 0, path_cm = 0, least_cm = INFINITY, most_cm = -INFINITY;
    for (track->helix_touches = 0; track->helix_touches < track->touch_count; track->helix_touches++) {
        Touch touch = track->touches[track->helix_touches];
        place_touch(track, &touch, path_cm);
        first_cm = track->helix_touches ? first_cm : touch.path_cm;
        if (track->track.kind == TF_TRACK_CURLER && track->helix_touches &&
            (fabs(touch.left_cm) > scale * ON_HELIX_CM || touch.path_cm < path_cm - scale * STEP_BACK_CM ||
             fabs(track->line.legs->curvature_per_cm) * (touch.path_cm - first_cm) > 2 * M_PI))
            break;
        track->touches[track->helix_touches] = touch;
        strays += !(fabs(touch.left_cm) < scale * STRAY_CM);
        path_cm = touch.path_cm;
        least_cm = fmin(least_cm, path_cm);
        most_cm = fmax(most_cm, path_cm);
    }
    bool leaves_target = track->track.kind == TF_TRACK_PROMPT ||
                         (track->track.kind != TF_TRACK_DISPLACED && fabs(or_zero(track->track.d0_cm)) < 1);
    track->from_cm = leaves_target && least_cm > 0 ? 0 : least_cm - OVERHANG_CM;
    track->to_cm = most_cm + OVERHANG_CM;
    return strays;
}

static void clear_touches(SceneTrack *track)
{
    for (int32_t i = 0; i < track->touch_count; i++)
        track->touches[i] = bare_touch(track->touches[i].hit);
}

/* The wires alone lead it near enough to tell on which side of each it passes. */
static void refit_line(const Scene *scene, SceneTrack *track)
{
    Spot kink = {track->as_particle.kink_x_cm, track->as_particle.kink_y_cm, NAN};
    double middle_cm = track->touches[track->helix_touches / 2].path_cm;
    double joint_cm = has_kink(track) ? pass_by(track, kink, middle_cm).path_cm : middle_cm;
    move_joint(&track->line, fmax(track->from_cm, fmin(track->to_cm, joint_cm)));
    for (int round = 0; round < WIRE_ROUNDS + DRIFT_ROUNDS; round++) {
        for (int32_t i = 0; i < track->helix_touches; i++)
            track->touches[i].drift_cm = drift_radius_cm(scene, track, &track->touches[i]);
        bend_to_hits(track, round >= WIRE_ROUNDS);
        clear_touches(track);
        follow_helix(track, scene->physics.drift.wall_cm / WALL_CM);
    }
}

static void trace_track(Scene *scene, SceneTrack *track)
{
    const TfTrack *fit = &track->track;
    clear_touches(track);
    track->line = reported_line(fit, scene->settings.field_tesla);
    if (isfinite(fit->phi_rad) && !(fabsf(fit->d0_cm) > 1e4f))
        scene->stray_tracks +=
            3 * follow_helix(track, scene->physics.drift.wall_cm / WALL_CM) > track->touch_count;
    if (track->helix_touches && (scene->has_particles || wants_particles(&scene->settings)))
        refit_line(scene, track);
    for (Touch *touch = track->touches; touch < track->touches + track->touch_count; touch++) {
        touch->drift_cm = drift_radius_cm(scene, track, touch);
        if (!(fabs(touch->wire_reach_cm) < MOST_Z_PER_CM))
            touch->wire_z_cm = NAN;
        touch->wire_reach_cm = fabs(touch->wire_reach_cm) * (isnan(touch->drift_cm) ? 0 : touch->drift_cm);
    }
}

void trace_tracks(Scene *scene)
{
    for (size_t i = 0; i < scene->tracks.count; i++)
        trace_track(scene, (SceneTrack *)scene->tracks.items + i);
}
