/* Turns a lead into a fit: one sweep finds the nearer end, and one back from there chooses the hits. */
#ifndef STAGES_FOLLOWING_H
#define STAGES_FOLLOWING_H

#include "stages/chains.h"
#include "stages/free_fits.h"
#include "stages/perigee.h"
#include "stages/sweep.h"

/* Of the chains that share a hit, the best one through each's own seed is followed. */
INLINE void merge_leads(const Bunch *bunch, Step step, int32_t item)
{
    const Lead *lead = &bunch->leads[item];
    bool is_distinct = lead->source != FROM_CHAIN || bunch->claims[lead->seed_hit] == lead_claim(lead, step);
    int32_t index = append(bunch, step.pass, LIST_DISTINCT_LEADS, is_distinct);
    if (is_distinct && index >= 0)
        bunch->distinct_leads[index] = item;
}

/* The doubts are those of a trial circle, and say nothing of z. */
INLINE void start_from_chain(const Bunch *bunch, const Lead *lead, Sweep *sweep)
{
    const Detector *detector = &bunch->detector;
    const Layer *layer = &detector->layers[LAYER_OF(bunch->hits[lead->seed_hit].place)];
    const float sigmas[HELIX_PARAMETERS] = {0.04f, 0.016f, 0.06f,
                                            6.0f,  1.5f,   0.3f * (layer->z_max_cm - layer->z_min_cm)};
    NO_UNROLL
    for (int32_t start = 0; !start || start < lead->start_count; start++) {
        Estimate estimate;
        estimate.pose = lead->starts[start];
        set_doubts(&bunch->physics, &estimate, sigmas);
        /* A skewed chain tells where the track is only together with z. */
        Lean lean = detector->leans[ROW_OF(bunch->hits[lead->seed_hit].place)];
        float cm_per_z = mad(lean.dy_dz, estimate.pose.cos_phi, -lean.dx_dz * estimate.pose.sin_phi);
        estimate.covariance[cell(D0, Z0)] = cm_per_z * square(sigmas[Z0]);
        estimate.covariance[cell(D0, D0)] += square(cm_per_z * sigmas[Z0]);
        add_branch(sweep, &estimate);
    }
}

/* A fit from the target is taken up just before its first hit. */
INLINE void start_from_target(const Bunch *bunch, const Lead *lead, Sweep *sweep)
{
    Estimate estimate;
    estimate.pose = lead->starts[0];
    Wire wire = wire_of(bunch, lead->seed_hit);
    Track track = track_at(&estimate.pose);
    float path = path_cm(&track, sight_from(&estimate.pose, wire.x_cm, wire.y_cm)) - 1.0f;
    estimate.pose.time_ns += path * delay_ns_per_cm(&bunch->physics, &estimate.pose, 1.0f);
    NO_UNROLL
    for (int32_t quarter = 0; quarter < 4; quarter++)
        estimate.pose = moved(estimate.pose, 0.25f * path);
    float slope_sigma = lead->source == FROM_HELIX ? 0.1f : 1.0f;
    const float sigmas[HELIX_PARAMETERS] = {0.012f, 0.003f, 0.04f, 2.5f, slope_sigma, slope_sigma * path};
    set_doubts(&bunch->physics, &estimate, sigmas);
    estimate.covariance[cell(TAN_LAMBDA, Z0)] = 0.95f * slope_sigma * sigmas[Z0];
    add_branch(sweep, &estimate);
}

/* Just beyond the last hit of the sweep's track, facing back. */
INLINE Estimate far_end(const Physics *physics, const Sweep *sweep)
{
    Estimate estimate = sweep->best.estimate;
    float last_cm = to_real(sweep->links[sweep->best.link].mark.path) * (1 / MARKS_PER_CM);
    coast(physics, &estimate, sweep->sense, last_cm + 0.5f - sweep->best.path_cm);
    turn_round(&estimate);
    return estimate;
}

/* The log odds that the particle flew along the sweep, from `first` to `last`, which faces back. Particles
 * tend to leave the target, their circles shrink, and time passes. */
INLINE float odds_of_sense(const Physics *physics, const Estimate *first, const Estimate *last, float path)
{
    const Pose *from = &first->pose, *to = &last->pose;
    float outwards_cm = root(radius2_cm2(to)) - root(radius2_cm2(from));
    float end_z_cm = to->z_cm - physics->target.z_cm,
          away_cm = magnitude(end_z_cm) - magnitude(mad(to->tan_lambda, path, end_z_cm));
    float bend = magnitude(to->curvature_per_cm) - magnitude(from->curvature_per_cm);
    float usual_bend = magnitude(to->curvature_per_cm) * lesser(0.002f * path, 0.3f);
    float bend_variance =
        variance_of(first, CURVATURE) + variance_of(last, CURVATURE) + 0.3f * square(usual_bend) + 1e-9f;
    return clamp(0.15f * outwards_cm, -1.5f, 1.5f) + clamp(0.05f * away_cm, -1.5f, 1.5f) +
           clamp(2.0f * bend * usual_bend / bend_variance, -6.0f, 6.0f) +
           clamp(0.01f * (to->time_ns - from->time_ns) * path, -5.0f, 5.0f);
}

/* Stores the sweep's hits in the order of the flight. `start` is where the sweep began, and `end` faces back
 * from where it ended. */
INLINE void store_fit(const Bunch *bunch, Step step, const Lead *lead, const Sweep *sweep, const Pose *start,
                      const Pose *end, bool flew_along, float score)
{
    Link link = sweep->links[sweep->best.link];
    int32_t count = sweep->best.hit_count, end_path = link.mark.path + (int32_t)(0.5f * MARKS_PER_CM);
    float t0_ns =
        clamp((flew_along ? start : end)->time_ns, -bunch->physics.windows.after_t0_ns, (float)BEFORE_T0_NS);
    Course course = {flew_along ? *start : *end, sweep->best.turn_rad, lead->source};
    int32_t *hits = add_free_fit(bunch, step, lead->seed_hit, course, t0_ns, score, count, 2);
    NO_UNROLL
    for (int32_t i = 0; hits && i < count; i++, link = sweep->links[later(link.before, 0)]) {
        Mark mark = link.mark;
        if (!flew_along) {
            mark.hit_and_side ^= 1;
            mark.path = (int16_t)(end_path - mark.path);
        }
        int32_t place = flew_along ? count - 1 - i : i;
        hits[place] = lead->seed_hit + (mark.hit_and_side >> 1);
        hits[place + count] = halves(mark.hit_and_side, mark.path);
    }
}

/* The sweep back meets the same hits again, and must be free to choose otherwise. What the first did not
 * measure is doubtful enough. */
INLINE void widen(Estimate *estimate)
{
    float across = 2.5f, along = doubt_of(estimate, Z0) > 10.0f ? 1.0f : across;
    UNROLL
    for (int32_t row = 0; row < HELIX_PARAMETERS; row++) {
        UNROLL
        for (int32_t column = 0; column <= row; column++)
            estimate->covariance[cell(row, column)] *=
                (row < CIRCLE_PARAMETERS ? across : along) * (column < CIRCLE_PARAMETERS ? across : along);
    }
}

INLINE void follow_lead(const Bunch *bunch, Step step, int32_t item)
{
    const Physics *physics = &bunch->physics;
    const Lead *lead = &bunch->leads[bunch->distinct_leads[item]];
    bool is_chain = lead->source == FROM_CHAIN;
    Sweep sweep;
    sweep.seed_hit = lead->seed_hit;
    int32_t from_ticks =
        bunch->hits[lead->seed_hit].time_ticks +
        ticks_of(clamp(lead->starts[0].time_ns, -physics->windows.after_t0_ns, 0.0f) - physics->cuts.dead_ns);
    sweep.window =
        open_window(bunch, lead->seed_hit, from_ticks, from_ticks + physics->windows.history_ticks);
    begin_sweep(&sweep, is_chain && starts_inwards(bunch, lead->seed_hit) ? -1.0f : 1.0f);
    if (is_chain)
        start_from_chain(bunch, lead, &sweep);
    else
        start_from_target(bunch, lead, &sweep);

    /* Both face into the track. A lead from the target starts at its first hit, and needs no sweep back. */
    Estimate first = sweep.slots[0].estimate, last;
    float score = 0.0f, at_target = is_chain ? 0.0f : physics->follow.target_gain;
    NO_UNROLL
    for (int32_t way = 0; way < 1 + is_chain; way++) {
        if (way) {
            first = last;
            begin_sweep(&sweep, -sweep.sense);
            widen(&last);
            add_branch(&sweep, &last);
        }
        score -= run_sweep(bunch, &sweep);
        if (sweep.best.score < physics->follow.min_first_score)
            return;
        last = far_end(physics, &sweep);
    }
    if (sweep.best.hit_count < MIN_TRACK_HITS)
        return;

    /* A curler's way back points at the target too, so even a lead from there may run against the flight. */
    bool flew_along = true, is_curled = magnitude(sweep.best.turn_rad) > 2.0f;
    if (is_chain || is_curled) {
        float first_odds = at_target, last_odds = 0.0f; /* of coming from the target */
        NO_UNROLL
        for (int32_t is_last = !is_chain; is_last < 2; is_last++) {
            if (!is_curled && is_last != (sweep.sense < 0.0f)) /* the outer end */
                continue;
            Estimate end = is_last ? last : first;
            turn_round(&end);
            float odds = greater(target_odds(physics, end), 0.0f);
            first_odds = is_last ? first_odds : odds;
            last_odds = is_last ? odds : last_odds;
        }

        flew_along = odds_of_sense(physics, &first, &last, sweep.best.path_cm) + first_odds > last_odds;
        at_target = !is_chain || flew_along ? first_odds : last_odds;
    }
    score += sweep.best.score + at_target;
    if (score >= physics->passes[step.pass].min_score)
        store_fit(bunch, step, lead, &sweep, &first.pose, &last.pose, flew_along, score);
}

#endif
