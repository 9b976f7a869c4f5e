/* Turns a trace into a fit: tells which way the particle flew, and whether it came from the target. */
#ifndef FOLLOW_TRACES_H
#define FOLLOW_TRACES_H

#include "finder/stages/follow/branching.h"
#include "finder/stages/follow/leads.h"
#include "finder/stages/select/free_fits.h"

INLINE bool heads_outwards(const Pose *pose)
{
    return mad(pose->x_cm, pose->cos_phi, pose->y_cm * pose->sin_phi) > 0.3f * root(radius2_cm2(pose));
}

/* The log odds that the particle flew along the sweep, from `first` to `last`. Particles
 * tend to leave the target, their circles shrink, and time passes. */
INLINE float odds_of_sense(const Bunch *bunch, const Estimate *first, const Estimate *last, float path)
{
    const Physics *physics = &bunch->physics;
    const Detector *detector = &bunch->detector;
    const Pose *from = &first->pose, *to = &last->pose;
    float outwards_cm = root(radius2_cm2(to)) - root(radius2_cm2(from));
    float end_z_cm = to->z_cm - physics->target.z_cm,
          away_cm = magnitude(end_z_cm) - magnitude(mad(-to->tan_lambda, path, end_z_cm));
    float bend = magnitude(to->curvature_per_cm) - magnitude(from->curvature_per_cm);
    float usual_bend = magnitude(to->curvature_per_cm) * lesser(0.002f * path, 0.3f);
    float bend_variance = variance_of(first->covariance, CURVATURE) +
                          variance_of(last->covariance, CURVATURE) + 0.3f * square(usual_bend) + 1e-9f;
    bool is_cosmic = path * magnitude(to->curvature_per_cm) < 1.0f && heads_outwards(from) &&
                     heads_outwards(to) && path > detector->outer_radius_cm;
    return (is_cosmic ? physics->follow.downward_odds * (from->y_cm - to->y_cm) / path : 0.0f) +
           clamp(0.15f * outwards_cm, -1.5f, 1.5f) + clamp(0.05f * away_cm, -1.5f, 1.5f) +
           clamp(2.0f * bend * usual_bend / bend_variance, -6.0f, 6.0f) +
           clamp(0.01f * (to->time_ns - from->time_ns) * path, -5.0f, 5.0f);
}

/* Stores the trace's `count` hits in the order of the flight. */
INLINE void store_fit(const Bunch *bunch, Step step, const Trace *trace, int32_t count, bool flew_along,
                      float score)
{
    const int32_t *marks = bunch->marks + trace->first_mark;
    int32_t end_path = steps_of(trace->path_cm, MARKS_PER_CM);
    Course course = {reversed(flew_along ? trace->first.pose : trace->last.pose),
                     flew_along ? trace->last.pose : trace->first.pose, trace->path_cm, trace->turn_rad};
    float t0_ns = clamp(course.start.time_ns, -bunch->physics.windows.after_t0_ns, (float)BEFORE_T0_NS);
    Fit fit = add_free_fit(bunch, step, trace->seed_hit, trace->rank, course, t0_ns, score, count, 2);
    int32_t last = trace->mark_count - 1;
    NO_UNROLL
    for (int32_t first = 0, kept = 0; kept < fit.hit_count; first += LOADS_AT_ONCE) {
        int32_t own[LOADS_AT_ONCE];
        UNROLL
        for (int32_t i = 0; i < LOADS_AT_ONCE; i++)
            own[i] = first + i > last ? 0 : marks[flew_along ? first + i : last - first - i];
        UNROLL
        for (int32_t i = 0; i < LOADS_AT_ONCE; i++) {
            int32_t mark = own[i], from_seed = mark >> 18;
            if (choice_of(mark) == WITHOUT)
                continue;
            enter_hit(bunch, step, &fit, kept, trace->seed_hit + from_seed);
            bunch->fit_hits[fit.first_hit + count + kept++] =
                halves(2 * from_seed + ((choice_of(mark) == TO_THE_LEFT) == flew_along),
                       flew_along ? mark : end_path - (int16_t)mark);
        }
    }
}

/* Two things in rings fit as well as any track. Noise that is common to a board fires cells side by side at
 * one time, but a track goes on from layer to layer. And one stereo view alone fits at any z, but is half a
 * track. */
INLINE bool is_deceptive(const Bunch *bunch, const Trace *trace, int32_t count)
{
    int32_t last = -1, before = -1, onward = 0, axial = 0;
    NO_UNROLL
    for (int32_t i = 0; i < trace->mark_count; i++) {
        int32_t mark = bunch->marks[trace->first_mark + i];
        int32_t place = bunch->hits[trace->seed_hit + (mark >> 18)].place, layer = LAYER_OF(place);
        if (choice_of(mark) == WITHOUT || layer == last)
            continue;
        onward += layer != before;
        axial += !ROW_OF(place);
        before = last;
        last = layer;
    }
    float z_cm2 = lesser(variance_of(trace->first.covariance, Z0), variance_of(trace->last.covariance, Z0));
    return onward < MIN_TRACK_HITS || (float)onward < ONWARD_SHARE * (float)count ||
           (!axial && z_cm2 > square(ONE_VIEW_Z_CM));
}

/* An aimed sweep that has gone far has overruled its aim, and spares the free passes a sweep. A search that
 * has none of those wants no such track. */
INLINE bool may_miss_target(const Physics *physics, Step step, float score)
{
    return !aims_chains(physics, step) || (!physics->passes[physics->pass_count - 1].aims_chains &&
                                           score > OVERRULING_SCORES * physics->passes[step.pass].min_score);
}

INLINE void judge_trace(const Bunch *bunch, Step step, int32_t item)
{
    const Physics *physics = &bunch->physics;
    const Trace *trace = &bunch->traces[item];
    /* No track gains more than this from the target. */
    if (!trace->mark_count ||
        trace->score + 2.0f * physics->follow.target_odds < physics->passes[step.pass].min_score)
        return;
    int32_t count = 0;
    for (int32_t i = 0; i < trace->mark_count; i++)
        count += choice_of(bunch->marks[trace->first_mark + i]) != WITHOUT;
    if (count < MIN_TRACK_HITS || (CHAMBER == RINGS && is_deceptive(bunch, trace, count)))
        return;

    /* Of a track that does not curl, only the inner end can come from the target. */
    bool is_curled = magnitude(trace->turn_rad) > physics->follow.either_sense_rad;
    int32_t from = !is_curled && trace->sense < 0.0f, to = is_curled ? 1 : from;
    float first_odds = 0.0f, last_odds = 0.0f;
    NO_UNROLL
    for (int32_t is_last = from; is_last <= to; is_last++) {
        float odds = greater(target_odds(physics, *(is_last ? &trace->last : &trace->first)), 0.0f);
        first_odds = is_last ? first_odds : odds;
        last_odds = is_last ? odds : last_odds;
    }
    bool flew_along =
        odds_of_sense(bunch, &trace->first, &trace->last, trace->path_cm) + first_odds > last_odds;
    float at_target = flew_along ? first_odds : last_odds;
    if (trace->score + at_target >= physics->passes[step.pass].min_score &&
        (at_target > 0.0f || may_miss_target(physics, step, trace->score)))
        store_fit(bunch, step, trace, count, flew_along, trace->score + at_target);
}

#endif
