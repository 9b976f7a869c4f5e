/* Turns a lead into a trace. A sweep goes one way from a chain's start, and then the other. */
#ifndef FOLLOW_FOLLOWING_H
#define FOLLOW_FOLLOWING_H

#include "finder/stages/fit/places.h"
#include "finder/stages/follow/branching.h"
#include "finder/stages/follow/leads.h"
#include "finder/stages/follow/ring_starts.h"

/* Most particles are born near the target or a little downstream, so the further along the beam one is met,
 * the steeper it is. */
INLINE void expect_slope(const Target *target, float cm_per_z, Estimate *start)
{
    Pose *pose = &start->pose;
    float per_z =
        CHAIN_SLOPE_SHARE * ahead_part(pose, pose->x_cm, pose->y_cm) * reciprocal(radius2_cm2(pose) + 1.0f);
    float z_cm2 = start->covariance[cell(Z0, Z0)];
    pose->tan_lambda = per_z * (pose->z_cm - target->z_cm - USUAL_BIRTH_CM);
    start->covariance[cell(TAN_LAMBDA, Z0)] = per_z * z_cm2;
    start->covariance[cell(TAN_LAMBDA, D0)] = per_z * z_cm2 * cm_per_z;
    start->covariance[cell(TAN_LAMBDA, TAN_LAMBDA)] = square(per_z) * z_cm2 + square(CHAIN_SLOPE_DOUBT);
}

/* The doubts are those of a trial circle, and say nothing of z. */
INLINE Estimate start_from_chain(const Bunch *bunch, Hit seed, Pose pose)
{
    const Layer *layer = &bunch->detector.layers[LAYER_OF(seed.place)];
    float sigmas[HELIX_PARAMETERS] = {CHAIN_DOUBTS, 0.27f * (layer->z_max_cm - layer->z_min_cm)};
    if (CHAMBER == RINGS)
        suit_doubts_to_rings(bunch, sigmas);
    Estimate estimate = {pose, {0}};
    set_doubts(&bunch->physics, &estimate, sigmas);
    /* A skewed chain tells where the track is only together with z. */
    Lean lean = bunch->detector.leans[LEAN_INDEX(TUBE_OF(seed.place), ROW_OF(seed.place))];
    float cm_per_z = mad(lean.dy_dz, pose.cos_phi, -lean.dx_dz * pose.sin_phi);
    estimate.covariance[cell(D0, Z0)] = cm_per_z * square(sigmas[Z0]);
    estimate.covariance[cell(D0, D0)] += square(cm_per_z * sigmas[Z0]);
    if (CHAMBER == RINGS)
        allow_for_twist(&bunch->detector.rings[LAYER_OF(seed.place)], cm_per_z, estimate.covariance);
    else if (bunch->physics.field.sign) /* a run without one is mostly of cosmic muons */
        expect_slope(&bunch->physics.target, cm_per_z, &estimate);
    return estimate;
}

/* Of the chains along one track, only the best are followed. One must hold its seed and both its ends. */
INLINE bool merge_leads_wants(const Bunch *bunch, Step step, int32_t item)
{
    const Lead *lead = &bunch->leads[item];
    return is_of_chain(bunch->claims[lead->seed_hit], lead, step) &
           is_of_chain(bunch->claims[lead->end_hits[0]], lead, step) &
           is_of_chain(bunch->claims[lead->end_hits[1]], lead, step);
}

/* Leaves a sweep nothing to look up when it starts: the other teams of its warp would wait for that. */
INLINE void merge_leads(const Bunch *bunch, Step step, int32_t item)
{
    const Physics *physics = &bunch->physics;
    const Lead *lead = &bunch->leads[item];
    int32_t index = append(bunch, step.pass, LIST_TRACES, 1);
    if (index < 0)
        return;
    Hit seed = bunch->hits[lead->seed_hit];
    int32_t from_ticks =
        seed.time_ticks +
        ticks_of(clamp(lead->start.time_ns, -physics->windows.after_t0_ns, 0.0f) - physics->cuts.dead_ns);
    Window window =
        open_window(bunch, lead->seed_hit, from_ticks, from_ticks + physics->windows.history_ticks);
    Trace *trace = &bunch->traces[index];
    trace->last = start_from_chain(bunch, seed, lead->start);
    if (aims_chains(physics, step))
        aim_start(physics, &trace->last);
    for (int32_t i = 0; i + 1 < lead->start_count; i++)
        trace->others[i] = lead->others[i];
    trace->start_count = lead->start_count;
    trace->seed_hit = lead->seed_hit;
    trace->rank = lead->rank;
    trace->sense = starts_inwards(&bunch->detector, seed.place) ? -1.0f : 1.0f;
    trace->seed_ticks = seed.time_ticks;
    trace->from_ticks = from_ticks;
    trace->frame = window.last_slice / FRAME_SLICES;
    trace->oldest_from_seed = window.oldest_from_seed;
    trace->mark_count = 0;
}

INLINE void take_lead(const Bunch *bunch, int32_t item, Sweep *sweep)
{
    const Trace *trace = &bunch->traces[item];
    Window window = {trace->seed_ticks,
                     trace->from_ticks,
                     trace->from_ticks + bunch->physics.windows.history_ticks,
                     0,
                     trace->frame * bunch->detector.table_stride,
                     bunch->frames[trace->frame].first_entry,
                     trace->oldest_from_seed};
    Estimate start = trace->last;
    sweep->window = window;
    sweep->item = item;
    sweep->turns_back = true;
    sweep->sense = trace->sense;
    sweep->path_cm = sweep->turn_rad = 0.0f;
    sweep->best_score = -1e3f;
    sweep->best_count = sweep->best_choices = 0;
    if (!member())
        sweep->notes->first_cm = sweep->notes->first_cost = 0.0f;
    for (int32_t word = member(); word < MET_WORDS; word += TEAM_SIZE)
        sweep->notes->search.met.words[word] = 0;
    begin_sweep(bunch, sweep, &start, 1e3f); /* nothing is owed before the first hit */
    if (!member())
        note_end(sweep, &sweep->notes->turn);
    sweep->branch_count = trace->start_count;
    for (int32_t i = 0; i < OWN_SEATS; i++)
        if (seat_of(i) && seat_of(i) < sweep->branch_count) {
            Detour detour = trace->others[seat_of(i) - 1];
            float(*words)[OWN_SEATS] = sweep->branches.words;
            words[PHI][i] = detour.phi_rad;
            words[CURVATURE][i] = bunch->physics.field.sign ? detour.curvature_per_cm : 0.0f;
            words[D0][i] = detour.d0_cm;
            words[T0][i] = detour.time_ns;
            words[CHOICES_WORD][i] = of_bits(seat_of(i));
            if (CHAMBER == RINGS)
                words[SCORE_WORD][i] =
                    bend_cost(&bunch->detector, start.pose.curvature_per_cm) -
                    bend_cost(&bunch->detector, start.pose.curvature_per_cm + detour.curvature_per_cm);
        }
}

/* Settles the marks up to the best track's last hit as that track has them. */
INLINE void settle_marks(Sweep *sweep, int32_t choices)
{
    UNROLL
    for (int32_t i = 0; i < 16; i += TEAM_SIZE) {
        int32_t age = i + ((sweep->best_count - 1 - member()) & (TEAM_SIZE - 1)),
                count = sweep->best_count - 1 - age;
        if (count < sweep->first_count)
            continue;
        /* One that keep_marks() has let go may be on the track once more. */
        int32_t *mark = &sweep->marks[count / TEAM_SIZE];
        if (count + OPEN_CHOICES >= sweep->met_count || choice_of(*mark) != WITHOUT)
            *mark = with_choice(*mark, choices, age);
    }
}

/* From one end of the track to the other, where `first_steps` is the path before the sweep turned. */
INLINE void store_marks(const Sweep *sweep, int32_t first_steps, int32_t *marks)
{
    NO_UNROLL
    for (int32_t i = member(); i < sweep->best_count; i += TEAM_SIZE) {
        int32_t mark = sweep->marks[i / TEAM_SIZE], path = (int16_t)mark;
        bool is_first = i < sweep->first_count;
        mark = mark >> 16 ^ (is_first && choice_of(mark) != WITHOUT ? TO_THE_LEFT ^ TO_THE_RIGHT : 0);
        marks[is_first ? sweep->first_count - 1 - i : i] =
            halves(mark, earlier(first_steps + (is_first ? -path : path), INT16_MAX));
    }
}

/* Takes what the first hits have shown back to where they began, and goes on from there. */
INLINE void turn_back(const Bunch *bunch, Sweep *sweep, float turned_rad)
{
    const Physics *physics = &bunch->physics;
    End turn = sweep->notes->turn;
    Estimate *estimate = &turn.estimate;
    turn_round(estimate);
    sweep->turns_back = false;
    sweep->sense = -sweep->sense;
    NO_UNROLL
    for (float left_cm = turn.path_cm; left_cm > 0.01f;) {
        float path = step_cm_for(&estimate->pose, left_cm);
        Hypothesis hypothesis = hypothesis_at(physics, &estimate->pose, physics->follow.mass_gev);
        propagate(physics, hypothesis_at(physics, &estimate->pose, physics->mass_gev), estimate, sweep->sense,
                  path);
        add_process_noise(
            process_noise(physics, hypothesis, &estimate->pose, path, physics->matter.tubes_x0_per_cm), path,
            estimate->covariance);
        left_cm -= path;
    }
    sweep->path_cm = 0.0f;
    sweep->turn_rad = -turned_rad;
    begin_sweep(bunch, sweep, estimate, 0.0f);
    if (!member())
        note_end(sweep, &sweep->notes->end);
}

/* For the teams whose sweep `has_ended`; the others only join in. Returns whether it goes on, the other way.
 */
INLINE bool end_sweep(const Bunch *bunch, Step step, Sweep *sweep, bool has_ended)
{
    Trace *trace = &bunch->traces[sweep->item];
    const End *end = &sweep->notes->end;
    bool is_good = has_ended && sweep->best_score >= bunch->physics.follow.min_first_score;
    bool is_whole = is_good && !sweep->turns_back && sweep->best_count >= MIN_TRACK_HITS;
    int32_t first_mark =
        is_whole && !member() ? append_many(bunch, step.pass, LIST_MARKS, sweep->best_count) : -1;
    int32_t choices = FIRST_SEAT(sweep->best_choices);
    team_sync(); /* the ends are noted */
    float first_cm = sweep->notes->first_cm, turn_rad = end->turn_rad;
    if (is_good)
        settle_marks(sweep, choices);
    team_sync(); /* and read */
    if (is_good && !member()) {
        *(sweep->turns_back ? &trace->first : &trace->last) = end->estimate;
        trace->score =
            sweep->best_score + bunch->physics.follow.chain_gain - sweep->notes->first_cost - sweep->end_cost;
        trace->sense = sweep->sense;
        trace->path_cm = first_cm + end->path_cm;
        trace->turn_rad = turn_rad;
        trace->first_mark = first_mark;
        trace->mark_count = first_mark < 0 ? 0 : sweep->best_count;
        sweep->notes->first_cm = end->path_cm;
        sweep->notes->first_cost = sweep->end_cost;
    }
    first_mark = FIRST_SEAT(first_mark);
    if (first_mark >= 0)
        store_marks(sweep, steps_of(first_cm, MARKS_PER_CM), bunch->marks + first_mark);
    if (!is_good || !sweep->turns_back)
        return false;
    turn_back(bunch, sweep, turn_rad);
    return true;
}

/* Returns whether the team still has its lead. */
INLINE bool take_step_on(const Bunch *bunch, Step step, Sweep *sweep, bool has_lead)
{
    team_sync(); /* the notes of a new sweep are clear */
    open_step(bunch, sweep, has_lead);
    NO_UNROLL
    for (int32_t probe = 0; any_team(probe < sweep->probe_count); probe++)
        meet_hit(&bunch->physics, sweep, probe);
    keep_marks(sweep);
    bool has_ended = !close_step(bunch, sweep) && has_lead;
    bool turns = any_team(has_ended) && end_sweep(bunch, step, sweep, has_ended);
    return has_lead && (!has_ended || turns);
}

#ifndef __CUDACC__
/* A GPU takes the same steps, for eight teams at a time: see finder/run/gpu/teams.cuh. */
INLINE void follow_lead(const Bunch *bunch, Step step, int32_t item)
{
    Notes notes;
    int32_t marks[MAX_MET_HITS];
    Sweep sweep;
    sweep.notes = &notes;
    sweep.marks = marks;
    take_lead(bunch, item, &sweep);
    while (take_step_on(bunch, step, &sweep, true)) {
    }
}
#endif

#endif
