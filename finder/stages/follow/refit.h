/* The winners of a pass that follows tracks are fitted once more, on the hits that they kept: from the end of
 * their first arc back to their start. */
#ifndef FOLLOW_REFIT_H
#define FOLLOW_REFIT_H

#include "finder/stages/chamber/terrain.h"
#include "finder/stages/fit/measurement.h"
#include "finder/stages/fit/perigee.h"
#include "finder/stages/select/free_fits.h"
#include "finder/stages/select/report.h"

/* A fit's kept hits, each with the mark that the sweep left for it. */
typedef struct {
    const int32_t *hits, *marks;
    int32_t seed_hit, seed_ticks;
    int32_t kept, mark; /* the current one's places in the two lists */
} Itinerary;

/* `way` is 1 or -1. */
INLINE void go_to_next(Itinerary *stops, int32_t way)
{
    stops->kept += way;
    do
        stops->mark += way;
    while (marked_hit(stops->marks[stops->mark], stops->seed_hit) != stops->hits[stops->kept]);
}

INLINE float marked_cm(const Itinerary *stops)
{
    return low_half(stops->marks[stops->mark]) * (1 / MARKS_PER_CM);
}

typedef struct {
    Estimate estimate;
    Itinerary stops;
    float sense;   /* 1 along the flight, -1 against it */
    float path_cm; /* as the marks count it */
    float mass_gev;
} Walk;

INLINE Encounter meet_on_walk(const Physics *physics, const Walk *walk, const Signal *signal, float side)
{
    const Estimate *estimate = &walk->estimate;
    Encounter at = encounter(physics, hypothesis_at(physics, &estimate->pose, walk->mass_gev),
                             &estimate->pose, 2.0f * doubt_of(estimate->covariance, Z0), signal, walk->sense);
    choose_side(&at, side);
    return at;
}

INLINE void describe_hit(const Physics *physics, const Walk *walk, const Signal *signal, float side,
                         TfHitDetail *detail)
{
    Encounter at = meet_on_walk(physics, walk, signal, side);
    Pose pose = moved(walk->estimate.pose, clamp(at.passage.path_cm, -5.0f, 5.0f));
    float gains[HELIX_PARAMETERS],
        spread = spread_of(walk->estimate.covariance, at.measurement.slopes, gains);
    float left_cm = at.measurement.value, variance = at.measurement.own_variance; /* of the drift circle */
    TfHitDetail row = {0,
                       (int32_t)(-side * walk->sense),
                       physics->t0_known ? NAN : at.drift_ns,
                       at.drift.radius_cm,
                       -side * left_cm,
                       root(greater(variance - spread, 0.05f * variance)),
                       mad(-left_cm, pose.sin_phi, pose.x_cm),
                       mad(left_cm, pose.cos_phi, pose.y_cm),
                       pose.z_cm};
    *detail = row;
}

/* Walks to the current hit, and takes it in. Returns its chi2, and fills its row unless `rows` is NULL. */
INLINE float visit_hit(const Bunch *bunch, Walk *walk, bool is_searching, TfHitDetail *rows)
{
    const Physics *physics = &bunch->physics;
    Estimate *estimate = &walk->estimate;
    NO_UNROLL
    for (float left_cm;
         (left_cm = walk->sense * (marked_cm(&walk->stops) - walk->path_cm)) > REFIT_REACH_CM;) {
        float path = step_cm_for(&estimate->pose, lesser(left_cm, GAP_STEP_CM));
        Ground ground = ground_at(bunch, &estimate->pose, 0.0f);
        propagate(physics, hypothesis_at(physics, &estimate->pose, walk->mass_gev), estimate, walk->sense,
                  path);
        Hypothesis scattering =
            hypothesis_at(physics, &estimate->pose, is_searching ? physics->follow.mass_gev : walk->mass_gev);
        float matter = x0_per_cm(physics, &estimate->pose, ground.region) *
                       (is_searching ? physics->follow.search_matter : 1.0f);
        add_process_noise(process_noise(physics, scattering, &estimate->pose, path, matter), path,
                          estimate->covariance);
        walk->path_cm = mad(walk->sense, path, walk->path_cm);
    }
    Signal signal =
        signal_of(bunch, walk->stops.hits[walk->stops.kept], walk->stops.seed_ticks, estimate->pose.z_cm);
    float side = walk->stops.marks[walk->stops.mark] >> 16 & 1 ? walk->sense : -walk->sense;
    Encounter at = meet_on_walk(physics, walk, &signal, side);
    /* A hit that the sweep took after a kink would drag the fit away. */
    float gains[HELIX_PARAMETERS], spread = spread_of(estimate->covariance, at.measurement.slopes, gains);
    at.measurement.own_variance =
        greater(at.measurement.own_variance,
                square(at.measurement.value) * reciprocal(physics->follow.max_hit_chi2) - spread);
    float chi2 = absorb(estimate, gains, spread, &at.measurement);
    if (rows)
        describe_hit(physics, walk, &signal, side, &rows[walk->stops.kept]);
    return chi2;
}

typedef struct {
    Estimate estimate; /* at the first hit, facing against the flight */
    float chi2;
    int32_t hits, skewed_hits; /* of the first arc */
    int32_t side_changes;      /* from one of its axial hits to the next */
    bool comes_back;           /* towards the beam line */
} Refit;

/* A curler's first arc ends after half a turn, or sooner where it leaves the tubes. */
INLINE bool is_beyond_first_arc(const FollowCuts *cuts, const Course *course, const Walk *walk)
{
    float path = marked_cm(&walk->stops), turn_rad = path * magnitude(course->start.curvature_per_cm);
    return walk->stops.kept >= cuts->first_arc_hits &&
           (turn_rad > cuts->first_arc_rad ||
            (turn_rad > cuts->broken_arc_rad && path > walk->path_cm + cuts->arc_gap_cm));
}

/* Leaves the walk at the first arc's last hit, and fills the `rows` of all hits unless that is NULL. */
INLINE void walk_out(const Bunch *bunch, const Fit *fit, const Course *course, Walk *back, TfHitDetail *rows)
{
    const float narrow[HELIX_PARAMETERS] = {REFIT_OUTWARD_DOUBTS};
    Walk walk = *back;
    set_doubts(&bunch->physics, &walk.estimate, narrow);
    bool is_beyond = false;
    NO_UNROLL
    while (walk.stops.kept + 1 < fit->hit_count) {
        go_to_next(&walk.stops, 1);
        is_beyond = is_beyond || is_beyond_first_arc(&bunch->physics.follow, course, &walk);
        if (is_beyond && !rows)
            return;
        visit_hit(bunch, &walk, true, rows);
        if (!is_beyond) {
            back->estimate.pose = walk.estimate.pose;
            back->stops = walk.stops;
            back->path_cm = walk.path_cm;
        }
    }
}

/* Fills `rows` unless that is NULL. Each is what the hits on one side of it say. */
INLINE Refit refit(const Bunch *bunch, const Fit *fit, const Course *course, TfHitDetail *rows)
{
    const int32_t *hits = bunch->fit_hits + fit->first_hit;
    Walk back = {{course->start, {0}},
                 {hits, hits + fit->found_hits, fit->seed_hit, bunch->hits[fit->seed_hit].time_ticks, -1, -1},
                 1.0f,
                 0.0f,
                 bunch->physics.mass_gev};
    if (may_have_arcs(&bunch->physics.follow, course)) {
        walk_out(bunch, fit, course, &back, rows);
    } else {
        back.estimate.pose = course->end;
        back.path_cm = course->path_cm;
        back.stops.kept = fit->hit_count;
        back.stops.mark = fit->found_hits;
        go_to_next(&back.stops, -1);
    }
    Refit result = {back.estimate, 0.0f, back.stops.kept + 1, 0, -1, false};
    float most_cm2 = 0.0f, last_cm2 = 0.0f;
    const float wide[HELIX_PARAMETERS] = {REFIT_INWARD_DOUBTS};
    back.estimate.pose = reversed(back.estimate.pose);
    back.sense = -1.0f;
    set_doubts(&bunch->physics, &back.estimate, wide);
    NO_UNROLL
    for (int32_t last_side = -1;; go_to_next(&back.stops, -1)) {
        result.chi2 += visit_hit(bunch, &back, false, rows);
        bool is_axial = !ROW_OF(bunch->hits[hits[back.stops.kept]].place);
        int32_t side = is_axial ? back.stops.marks[back.stops.mark] >> 16 & 1 : last_side;
        result.skewed_hits += !is_axial;
        result.side_changes += side != last_side;
        last_side = side;
        last_cm2 = most_cm2 > 0.0f ? last_cm2 : radius2_cm2(&back.estimate.pose);
        most_cm2 = greater(most_cm2, radius2_cm2(&back.estimate.pose));
        if (!back.stops.kept)
            break;
    }
    result.estimate = back.estimate;
    float first_cm2 = radius2_cm2(&back.estimate.pose);
    result.comes_back =
        root(most_cm2) > root(greater(first_cm2, last_cm2)) + bunch->physics.follow.comes_back_cm;
    return result;
}

/* The estimate is at its perigee, and faces against the flight. */
INLINE FoundFit fit_at_perigee(const Physics *physics, Estimate estimate)
{
    turn_round(&estimate);
    const Pose *pose = &estimate.pose;
    float d0_cm = mad(pose->y_cm, pose->cos_phi, -pose->x_cm * pose->sin_phi);
    float cm_per_rad = -d0_cm / greater(mad(pose->curvature_per_cm, d0_cm, 1.0f), 0.05f);
    float ahead_cm = -mad(pose->x_cm, pose->cos_phi, pose->y_cm * pose->sin_phi);
    float flight = delay_ns_per_cm(physics, hypothesis_at(physics, pose, physics->mass_gev), pose, 1.0f);
    Pose at = moved(*pose, clamp(ahead_cm, -1.0f, 1.0f)); /* the target's pull has moved the perigee */
    FoundFit fit = {{at.cos_phi, at.sin_phi, at.curvature_per_cm, d0_cm,
                     clamp(at.time_ns, -physics->windows.after_t0_ns - MAX_FLIGHT_NS, (float)BEFORE_T0_NS),
                     at.tan_lambda, at.z_cm},
                    {{0}}};
    /* A turn moves the perigee along the track. */
    const float by_turn[HELIX_PARAMETERS] = {
        cm_per_rad * pose->curvature_per_cm, 0, 0, cm_per_rad * flight, 0, cm_per_rad * pose->tan_lambda};
    const float *covariance = estimate.covariance;
    UNROLL
    for (int32_t row = 0; row < HELIX_PARAMETERS; row++) {
        UNROLL
        for (int32_t column = 0; column <= row; column++)
            fit.covariance[row][column] = mad(
                by_turn[row], mad(by_turn[column], covariance[cell(PHI, PHI)], covariance[cell(column, PHI)]),
                mad(by_turn[column], covariance[cell(row, PHI)], covariance[cell(row, column)]));
    }
    return fit;
}

/* As in the final fit of a prompt track: the helix is the one in the tubes, held to the target by the
 * search's priors. Its errors, which `scattered` has without those, reach back to the target. */
INLINE Estimate held_loosely(const Physics *physics, Estimate estimate, Estimate scattered)
{
    walk_to_perigee(physics, physics->mass_gev, &estimate, THROUGH_VACUUM);
    Track track = track_at(&estimate.pose);
    track.z0_cm = physics->target.z_cm;
    track.d0_cm = mad(physics->target.y_cm, track.cos_phi, -physics->target.x_cm * track.sin_phi);
    NormalEquations prior = priors(physics, &track);
    NO_UNROLL
    for (int32_t is_along = 0; is_along < 2; is_along++) {
        Measurement measurement = aim_at(&physics->target, &estimate.pose, is_along);
        float variance_cm2 = measurement.own_variance;
        measurement.own_variance = 1.0f / (is_along ? prior.matrix[Z0][Z0] : prior.matrix[D0][D0]);
        pass_on_errors(&estimate, &measurement, variance_cm2, &scattered);
        kalman_update(&estimate, &measurement);
    }
    scattered.pose = estimate.pose;
    return scattered;
}

/* A track that stays on one side of a row of wires could as well pass on the other, or nearer to them and
 * later. The skewed hits can then fit another z, so the search errs for about one in ten. */
INLINE void doubt_side_of_row(const Physics *physics, const Refit *result, FoundFit *fit)
{
    int32_t axial_hits = result->hits - result->skewed_hits;
    if (axial_hits < MIN_TRACK_HITS || ROW_SIDE_HITS * result->side_changes >= axial_hits || CHAMBER == RINGS)
        return;
    const float doubts[HELIX_PARAMETERS] = {ROW_SIDE_DOUBTS};
    UNROLL
    for (int32_t row = 0; row < HELIX_PARAMETERS; row++)
        fit->covariance[row][row] += row == T0 && physics->t0_known ? 0.0f : square(doubts[row]);
}

/* Fills in all that a fit gives, unless it fails: the hits are then a stub. */
INLINE bool measure_track(const Bunch *bunch, const Fit *fit, const Course *course, FoundTrack *found,
                          FoundDetail *detail, FoundEnds *ends, TfHitDetail *rows)
{
    const Physics *physics = &bunch->physics;
    Refit result = refit(bunch, fit, course, rows);
    if (result.chi2 > physics->follow.max_chi2_per_hit * (float)result.hits)
        return false;
    Estimate free = result.estimate;
    bool came_from_there = walk_to_perigee(physics, physics->mass_gev, &free, WITH_SCATTERING) > 0.0f;
    detail->free = fit_at_perigee(physics, free);
    doubt_side_of_row(physics, &result, &detail->free);
    detail->reported = detail->free;
    Estimate held = free;
    Aim aim = hold_to_target(physics, &held);
    bool is_prompt =
        came_from_there && aim.chi2 < physics->follow.prompt_chi2 && aim.odds > -physics->follow.target_odds;
    if (is_prompt && physics->corrects_loss) {
        held = result.estimate;
        walk_to_perigee(physics, physics->mass_gev, &held, WITH_LOSS_TOO);
        hold_to_target(physics, &held);
    } else if (is_prompt) {
        held = held_loosely(physics, result.estimate, free);
    }
    if (is_prompt)
        detail->reported = fit_at_perigee(physics, held);
    ends->first = reversed(result.estimate.pose);
    ends->last = course->end;
    ends->is_from_target = is_prompt;
    bool curls = result.comes_back || result.hits < fit->hit_count ||
                 magnitude(course->turn_rad) > physics->follow.curler_rad;
    found->kind = (int16_t)(curls ? TF_TRACK_CURLER : is_prompt ? TF_TRACK_PROMPT : TF_TRACK_DISPLACED);
    found->has_z = (int16_t)(result.skewed_hits >= (is_prompt ? 1 : physics->follow.min_z_hits));
    found->chi2 = result.chi2 + (is_prompt ? aim.chi2 : 0.0f);
    int32_t parameters = 2 + (physics->field.sign != 0) + !physics->t0_known + earlier(result.skewed_hits, 2);
    found->ndf = later(result.hits - parameters + (is_prompt ? 1 + (result.skewed_hits > 1) : 0), 0);
    found->helix = detail->reported.helix;
    UNROLL
    for (int32_t row = 0; row < HELIX_PARAMETERS; row++)
        found->variances[row] = greater(detail->reported.covariance[row][row], 0.0f);
    return true;
}

/* What the fit of particles starts from. */
INLINE void hand_on_marks(const Bunch *bunch, const Fit *fit, int32_t first_hit)
{
    const int32_t *hits = bunch->fit_hits + fit->first_hit;
    Itinerary stops = {hits, hits + fit->found_hits, fit->seed_hit, 0, -1, -1};
    NO_UNROLL
    while (stops.kept + 1 < fit->hit_count) {
        go_to_next(&stops, 1);
        bunch->output.found_marks[first_hit + stops.kept] = stops.marks[stops.mark];
    }
}

/* Curlers take several times as long as the rest, so they come first, and together. */
INLINE void finish_followed(const Bunch *bunch, Step step, int32_t item)
{
    const ChunkOutput *output = &bunch->output;
    int32_t curlers = list_length(bunch, step.pass, LIST_CURLERS);
    if (item >= curlers + list_length(bunch, step.pass, LIST_WINNERS))
        return;
    int32_t winner = item < curlers ? bunch->curlers[item] : bunch->winners[item - curlers];
    const Fit *fit = &bunch->fits[winner];
    const Course *course = &bunch->courses[winner];
    if (!is_in_core(bunch, fit->seed_hit))
        return;
    int32_t count = fit->hit_count, first = append_many(bunch, step.pass, LIST_TRACK_HITS, count);
    FoundTrack found = {0,  0,    count,      first, 0,          TF_TRACK_STUB,           false,
                        -1, 0.0f, fit->helix, {0},   fit->score, fit->found_hits - count, {0}};
    FoundDetail detail;
    FoundEnds ends;

    TfHitDetail *rows = bunch->physics.hit_details && first >= 0 ? output->found_hit_details + first : NULL;
    bool has_helix = bunch->physics.passes[step.pass].kind == PASS_FOLLOWING &&
                     measure_track(bunch, fit, course, &found, &detail, &ends, rows);
    int32_t index = file_track(bunch, step, fit->seed_hit, fit->partner_hit, &found);
    if (index < 0)
        return;
    if (has_helix && bunch->physics.search_details)
        output->found_details[index] = detail;
    if (has_helix)
        output->found_ends[index] = ends;
    if (has_helix && bunch->physics.particles)
        hand_on_marks(bunch, fit, first);
    for (int32_t i = 0; i < count; i++) {
        output->found_hits[first + i] = bunch->fit_hits[fit->first_hit + i] + bunch->state->range.begin;
        if (rows && !has_helix)
            rows[i] = unmeasured_hit();
        else if (rows && !found.has_z)
            rows[i].z_cm = NAN;
    }
}

#endif
