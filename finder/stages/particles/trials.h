/* Chooses among the routes that can explain a track's hits. Most tracks need one fit and some need many, so
 * the fits run in rounds: each tries one premise for every track that has one left, and plans the next. A
 * round's tracks are sorted by their length, so that the threads of a warp keep step. */
#ifndef PARTICLES_TRIALS_H
#define PARTICLES_TRIALS_H

#include "finder/stages/particles/company.h"
#include "finder/stages/particles/route.h"
#include "finder/stages/select/ordering.h"

/* What speaks against a route before its hits do, as a chi2. */
#define DISPLACED_COST 14.0f
#define OTHER_SLOPE_COST 2.0f
#define SURELY_PROMPT_CHI2 8.0f
#define KINK_HINT_CHI2 16.0f        /* a fit without the kink shows only a part of what that would save */
#define SLOW_MASS_PER_MOMENTUM 1.1f /* a slower particle strays far from any helix */
#define INNERMOST_DEPTH 0.2f

enum { GUESSING_HITS = 32 };
enum { POINTING_HITS = 12 }; /* fewer must start among the innermost tubes to be from the target */
enum { TRIED_TARGET = 1, TRIED_FIRST_HIT = 2, TRIED_OTHER_SLOPE = 4, TRIED_KINK = 8 };

INLINE int32_t *queue_of(const Bunch *bunch, int32_t round, int32_t queue)
{
    return bunch->output.queues + (ptrdiff_t)(round % 2 * FIT_QUEUES + queue) * bunch->capacity[LIST_TRACKS];
}

/* By the nodes that it is likely to get, the most first; and then by its passes and its start. */
INLINE void queue_trial(const Bunch *bunch, int32_t round, int32_t index, const Premise *premise)
{
    float longest_cm = longest_stride_cm(bunch, &premise->first);
    int32_t nodes = later((premise->hit_count + NODE_HITS / 2 - 1) / NODE_HITS,
                          whole(clamp(1.2f * premise->path_cm * reciprocal(longest_cm), 0.0f, MOST_NODES)));
    if (premise->is_from_target)
        nodes += later(
            nodes_on_way_in(path_from_target(&bunch->physics.target, &premise->first), longest_cm) - 2, 0);
    int32_t kind = 2 * (premise->passes == MANY_PASSES) + premise->is_from_target;
    int32_t queue = FIT_QUEUES - 1 - 4 * earlier(nodes - 1, FIT_QUEUES / 4 - 1) - kind;
    bunch->output.inquiries[index].next = *premise;
    queue_of(bunch, round, queue)[chunk_count(&bunch->output.tally->queued[round][queue])] = index;
}

/* Or -1 past the last. */
INLINE int32_t queued_track(const Bunch *bunch, int32_t round, int32_t item)
{
    int32_t queue = 0, before = 0;
    UNROLL
    for (int32_t next = 0, sum = 0; next < FIT_QUEUES; next++) {
        sum += bunch->output.tally->queued[round][next];
        queue = sum <= item ? next + 1 : queue;
        before = sum <= item ? sum : before;
    }
    return queue < FIT_QUEUES ? queue_of(bunch, round, queue)[item - before] : -1;
}

/* The hits up to the end of a curler's first turn, as the search ends it, and their sides. */
INLINE void take_marks(const Bunch *bunch, Premise *premise)
{
    const FollowCuts *cuts = &bunch->physics.follow;
    const int32_t *marks = bunch->output.found_marks + premise->first_pulse;
    float first_cm = low_half(marks[0]) * (1 / MARKS_PER_CM), last_cm = 0.0f;
    NO_UNROLL
    for (int32_t first = 0; first < premise->hit_count; first += LOADS_AT_ONCE) {
        int32_t own[LOADS_AT_ONCE];
        UNROLL
        for (int32_t i = 0; i < LOADS_AT_ONCE; i++)
            own[i] = marks[premise->sense * earlier(first + i, premise->hit_count - 1)];
        UNROLL
        for (int32_t i = 0; i < LOADS_AT_ONCE; i++) {
            float path = magnitude(mad(low_half(own[i]), 1 / MARKS_PER_CM, -first_cm));
            float turn_rad = path * magnitude(premise->first.curvature_per_cm);
            if (first + i >= cuts->first_arc_hits &&
                (turn_rad > cuts->first_arc_rad ||
                 (turn_rad > cuts->broken_arc_rad && path > last_cm + cuts->arc_gap_cm)))
                premise->hit_count = earlier(first + i, premise->hit_count);
            premise->path_cm = first + i < premise->hit_count ? path : premise->path_cm;
            premise->on_left |= (uint64_t)((own[i] >> 16 & 1) == (premise->sense > 0)) << (first + i);
            last_cm = path;
        }
    }
}

/* A track that ends among the inner tubes, without a skewed hit, has most likely left through their end. */
INLINE void guess_slope(const Bunch *bunch, Premise *premise)
{
    const Terrain *terrain = &bunch->detector.terrain;
    const Target *target = &bunch->physics.target;
    OwnWire wire =
        bunch->output.pulses[premise->first_pulse + premise->sense * (premise->hit_count - 1)].wire;
    Pose *first = &premise->first, end = {wire.x_cm, wire.y_cm, 0, 0, 0, 0, 0, 0};
    float before_cm = magnitude(path_towards(first, target->x_cm, target->y_cm));
    float path = before_cm + magnitude(path_towards(first, wire.x_cm, wire.y_cm));
    first->tan_lambda =
        depth_of(terrain, &end) < 0.5f ? clamp(terrain->front_z_cm / path, 0.0f, 10.0f) : 0.0f;
    first->z_cm = mad(first->tan_lambda, before_cm, target->z_cm);
}

/* What the search says of one of a track's arcs, read along its hit list or against it. */
INLINE Premise premise_of_search(const Bunch *bunch, int32_t index, int32_t arc, int32_t sense)
{
    const Physics *physics = &bunch->physics;
    const ChunkOutput *output = &bunch->output;
    const FoundTrack *track = &output->found[index], *found = &output->found[arc];
    const Helix *helix = &found->helix;
    Pose pose = perigee_of(helix);
    Premise premise = {pose,
                       0,
                       found->first_hit + (sense < 0 ? found->hit_count - 1 : 0),
                       earlier(found->hit_count, MOST_ROUTE_HITS),
                       0,
                       0.0f,
                       0.0f,
                       (int8_t)sense,
                       TF_PION,
                       FEW_PASSES,
                       sense > 0,
                       found->has_z != 0,
                       was_followed(physics, found)};
    if (premise.knows_sides) {
        const FoundEnds *ends = &output->found_ends[arc];
        pose = sense > 0 ? ends->first : ends->last;
        premise.is_from_target = sense > 0 && ends->is_from_target;
    }
    OwnWire wire = output->pulses[premise.first_pulse].wire;
    pose = coasted(physics, pose, physics->mass_gev,
                   clamp(path_to_wire(&pose, wire, path_to_wire(&pose, wire, 0.0f)), -1e3f, 1e3f));
    /* The search's times hold the signal's way along the wire. */
    pose.time_ns += mad(-physics->drift.wire_ns_per_cm, premise.knows_sides ? pose.z_cm : helix->z0_cm,
                        to_real(found->seed_ticks - track->seed_ticks) / TICKS_PER_NS);
    if (!premise.has_slope)
        pose.z_cm = pose.tan_lambda = 0.0f;
    premise.first = sense > 0 ? pose : reversed(pose);
    if (premise.knows_sides)
        take_marks(bunch, &premise);
    else
        premise.path_cm = magnitude(
            path_to_wire(&premise.first,
                         output->pulses[premise.first_pulse + sense * (premise.hit_count - 1)].wire, 20.0f));
    return premise;
}

INLINE void gather_pulses(const Bunch *bunch, Step step, int32_t item, Portion portion)
{
    (void)step;
    const int32_t index = track_in_order(bunch, item);
    const ChunkOutput *output = &bunch->output;
    const FoundTrack *found = &output->found[index];
    const int32_t reported = joint_of(bunch, index).first;
    if (reported < 0)
        return;
    const int32_t seed_ticks = output->found[reported].seed_ticks;
    const int32_t end = found->ndf < 0 ? 0 : found->first_hit + found->hit_count;
    NO_UNROLL
    for (int32_t i = found->first_hit + portion.first; i < end; i += portion.stride) {
        Hit hit = bunch->chunk.ordered[output->found_hits[i]];
        float kev =
            bunch->chunk.edep_kev[bunch->chunk.raw_index[output->found_hits[i]]] * bunch->physics.edep_scale;
        Pulse pulse = {bunch->detector.own_wires[TUBE_OF(hit.place)],
                       to_real(hit.time_ticks - seed_ticks) / TICKS_PER_NS,
                       kev > 0.0f ? logarithm(kev) : NO_ENERGY, hit.place, 0};
        output->pulses[i] = pulse;
    }
}

/* Before there are chords: takes each to be as long as they are on average. */
INLINE void guess_species(const Bunch *bunch, Premise *premise)
{
    const Pulse *pulses = bunch->output.pulses + premise->first_pulse;
    float sum = 0.0f, count = 0.0f;
    NO_UNROLL
    for (int32_t first = 0; first < earlier(premise->hit_count, GUESSING_HITS); first += 2 * LOADS_AT_ONCE) {
        UNROLL
        for (int32_t i = first; i < first + 2 * LOADS_AT_ONCE; i++) {
            float log_kev = pulses[earlier(i, premise->hit_count - 1)].log_kev;
            bool counts = i < premise->hit_count && log_kev > NO_ENERGY;
            sum += counts ? log_kev : 0.0f;
            count += counts ? 1.0f : 0.0f;
        }
    }
    if (!(count > 0.0f && premise->has_slope))
        return;
    float chord_cm = 1.6f * bunch->detector.drifts[LAYER_OF(pulses->place)].wall_cm *
                     quick_root(secant2_at(&premise->first));
    premise->log_kev_per_cm = mad(-PATH_POWER, logarithm(chord_cm), sum / count);
    Dedx dedx = {premise->log_kev_per_cm, 2.0f * count, 0.0f, 0.0f};
    premise->species = (int8_t)identify(dedx, inverse_gev_at(&bunch->physics, &premise->first), 0.05f,
                                        premise->is_from_target)
                           .species;
}

INLINE void open_inquiry(const Bunch *bunch, Step step, int32_t item)
{
    (void)step;
    const int32_t index = track_in_order(bunch, item);
    const FoundTrack *found = &bunch->output.found[index];
    Inquiry *inquiry = &bunch->output.inquiries[index];
    inquiry->ways[ONWARD].cost = inquiry->ways[BACKWARD].cost = NO_EXPLANATION;
    inquiry->way = ONWARD;
    inquiry->direction_probability = NAN;
    if (joint_of(bunch, index).first != index)
        return;
    Sketch sketch = {0};
    sketch.seed_ticks = found->seed_ticks;
    sketch.found = index;
    inquiry->rank = (int32_t)(count_before(bunch, found) >> 32);
    bunch->output.sketches[inquiry->rank] = sketch;
    if (found->ndf < 0 ||
        !(magnitude(found->helix.curvature_per_cm) * bunch->physics.field.inverse_pt_per_curvature > 1e-6f))
        return;
    Premise premise = premise_of_search(bunch, index, index, 1);
    guess_species(bunch, &premise);
    if (mass_gev_of(premise.species) * inverse_gev_at(&bunch->physics, &premise.first) >
        SLOW_MASS_PER_MOMENTUM)
        premise.passes = MANY_PASSES;
    if (premise.is_from_target && !premise.has_slope && premise.knows_sides)
        guess_slope(bunch, &premise);
    inquiry->tried = premise.is_from_target ? TRIED_TARGET : TRIED_FIRST_HIT;
    if (found->kind == TF_TRACK_CURLER) /* whose bends are hardly ever decays */
        inquiry->tried |= TRIED_KINK;
    inquiry->handicap = 0.0f;
    queue_trial(bunch, 0, index, &premise);
}

INLINE bool is_explained(const Explanation *way)
{
    return way->cost < NO_EXPLANATION;
}

INLINE float cost_with_origin(const Explanation *way)
{
    return way->cost + (way->premise.is_from_target ? 0.0f : DISPLACED_COST);
}

/* The next thing to try on the best route of one direction so far, as a TRIED_ bit, or 0. */
INLINE int32_t vary_premise(const Bunch *bunch, int32_t tried, const Explanation *best, Premise *next)
{
    *next = best->premise;
    next->passes = FEW_PASSES;
    if (!(tried & TRIED_OTHER_SLOPE) && next->has_slope && best->other_slope.gain_chi2 > LEAST_SLOPE_GAIN) {
        next->on_left = best->other_slope.on_left;
        next->first.z_cm += best->other_slope.z_cm;
        next->first.tan_lambda =
            clamp(next->first.tan_lambda + best->other_slope.tan_lambda, -MAX_SLOPE, MAX_SLOPE);
        next->is_from_target = false;
        return TRIED_OTHER_SLOPE;
    }
    if (!(tried & TRIED_FIRST_HIT) && next->is_from_target && best->target_chi2 > SURELY_PROMPT_CHI2) {
        next->is_from_target = false;
        return TRIED_FIRST_HIT;
    }
    if (!(tried & TRIED_KINK) && !next->kink_hit && best->likely_kink.chi2 > KINK_HINT_CHI2) {
        next->kink_hit = best->likely_kink.hit;
        next->passes = MANY_PASSES;
        return TRIED_KINK;
    }
    if (next->is_from_target)
        return 0;
    next->is_from_target = true;
    bool may_point = next->hit_count >= POINTING_HITS ||
                     depth_of(&bunch->detector.terrain, &next->first) < INNERMOST_DEPTH;
    return !(tried & TRIED_TARGET) && next->has_slope && may_point && best->target_chi2 < 2 * DISPLACED_COST
               ? TRIED_TARGET
               : 0;
}

/* Those of a track's hits that have an order: the other pieces follow them, whichever way it flew. */
INLINE int32_t arc_hits_of(const Bunch *bunch, int32_t index)
{
    return bunch->output.found[index].hit_count + joint_of(bunch, index).arc_hits;
}

/* In the order of the hit list. */
INLINE int32_t last_arc_of(const Bunch *bunch, int32_t index)
{
    const ChunkOutput *output = &bunch->output;
    int32_t last = index, hits = arc_hits_of(bunch, index);
    NO_UNROLL
    for (int32_t arc = joint_of(bunch, index).later_pieces - 1; arc >= 0; arc = output->joints[arc].next - 1)
        if (hits_before_piece(bunch, index, &output->found[arc]) + output->found[arc].hit_count == hits)
            last = arc;
    return last;
}

/* The same hits the other way round, or a curler's last arc. */
INLINE Premise backward_premise(const Bunch *bunch, int32_t index, const Explanation *onward)
{
    Premise premise = onward->premise;
    int32_t count = premise.hit_count;
    if (count < arc_hits_of(bunch, index)) {
        premise = premise_of_search(bunch, index, last_arc_of(bunch, index), -1);
        premise.species = onward->premise.species;
        premise.log_kev_per_cm = onward->premise.log_kev_per_cm;
        return premise;
    }
    premise.first = reversed(onward->last);
    premise.first_pulse += count - 1;
    premise.sense = -1;
    premise.passes = FEW_PASSES;
    premise.is_from_target = false;
    premise.kink_hit = premise.kink_hit ? count - premise.kink_hit : 0;
    premise.on_left = 0;
    NO_UNROLL
    for (uint64_t on_right = ~onward->premise.on_left; count--; on_right >>= 1)
        premise.on_left = premise.on_left << 1 | (on_right & 1);
    return premise;
}

/* One that starts among the innermost tubes and heads away, and is too quick to have stopped there, would
 * have gone on through the centre if it had come in. */
INLINE bool surely_flies_out(const Bunch *bunch, const Explanation *onward)
{
    const Premise *premise = &onward->premise;
    return depth_of(&bunch->detector.terrain, &premise->first) < INNERMOST_DEPTH &&
           outward_share(&premise->first) > 0.3f && outward_share(&onward->last) > 0.0f &&
           onward->cost < 2.0f * to_real(premise->hit_count) && premise->has_slope &&
           premise->first.tan_lambda * (premise->first.z_cm - bunch->physics.target.z_cm) > -2.0f &&
           radius_at(&onward->free.pose) < 0.75f * bunch->detector.terrain.inner_cm;
}

/* False if the inquiry is over. */
INLINE bool plan_trial(const Bunch *bunch, int32_t index, int32_t rounds_left, Premise *next)
{
    Inquiry *inquiry = &bunch->output.inquiries[index];
    const Explanation *best = &inquiry->ways[inquiry->way];
    int32_t trial = 0;
    if (is_explained(best)) {
        trial = vary_premise(bunch, inquiry->tried, best, next);
    } else if (next->is_from_target) {
        next->is_from_target = false;
        next->passes = MANY_PASSES;
        trial = TRIED_FIRST_HIT;
    }
    inquiry->tried |= trial;
    inquiry->handicap = trial == TRIED_OTHER_SLOPE ? OTHER_SLOPE_COST : 0.0f;
    bool is_curler = bunch->output.found[index].kind == TF_TRACK_CURLER || joint_of(bunch, index).later_hits;
    bool may_turn = inquiry->way == ONWARD && is_explained(best) &&
                    (is_curler || !(best->premise.is_from_target || surely_flies_out(bunch, best)));
    if (!may_turn || (trial && rounds_left > 1))
        return trial && rounds_left;
    *next = backward_premise(bunch, index, best);
    inquiry->way = BACKWARD;
    inquiry->tried =
        TRIED_FIRST_HIT | TRIED_KINK | (next->hit_count == arc_hits_of(bunch, index) ? TRIED_OTHER_SLOPE : 0);
    inquiry->handicap = 0.0f;
    return rounds_left;
}

INLINE Sketch sketch_of(const Bunch *bunch, int32_t index, const Explanation *way)
{
    const Premise *premise = &way->premise;
    Sketch sketch = {bunch->output.found[index].seed_ticks,
                     bunch->output.found[index].hit_count + joint_of(bunch, index).later_hits,
                     premise->is_from_target ? way->start.pose.time_ns
                                             : latest_start_ns(&bunch->physics, &premise->first),
                     clamp(way->start.covariance[cell(T0, T0)], 0.0f, 1e4f),
                     index,
                     premise->is_from_target,
                     premise->has_slope,
                     false,
                     false,
                     premise->first,
                     way->last};
    return sketch;
}

INLINE void try_premise(const Bunch *bunch, Step step, int32_t item)
{
    int32_t index = queued_track(bunch, step.pass, item);
    if (index < 0)
        return;
    Inquiry *inquiry = &bunch->output.inquiries[index];
    Explanation *best = &inquiry->ways[inquiry->way], tried = {0};
    Premise premise = inquiry->next;
    RouteRoom room;
    if (fit_route(bunch, &premise, &room, &tried, NULL) &&
        (!is_explained(best) || (tried.premise.hit_count == best->premise.hit_count &&
                                 cost_with_origin(&tried) + inquiry->handicap < cost_with_origin(best)))) {
        /* A new slope or kink may point at the target where the old did not. */
        if (is_explained(best) && (inquiry->handicap > 0.0f || premise.kink_hit != best->premise.kink_hit))
            inquiry->tried &= ~TRIED_TARGET;
        tried.given = inquiry->next;
        *best = tried;
        if (inquiry->way == ONWARD)
            bunch->output.sketches[inquiry->rank] = sketch_of(bunch, index, &tried);
        else
            bunch->output.sketches[inquiry->rank].has_two_ways = true;
    }
    if (plan_trial(bunch, index, FIT_ROUNDS - 1 - step.pass, &premise))
        queue_trial(bunch, step.pass + 1, index, &premise);
}

#endif
