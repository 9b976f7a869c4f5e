/* Turns what the search has found into the premise of a track's first fit. */
#ifndef PARTICLES_SEEDS_H
#define PARTICLES_SEEDS_H

#include "finder/stages/particles/queues.h"
#include "finder/stages/particles/sketch.h"

#define SLOW_MASS_PER_MOMENTUM 2.5f /* a slower particle strays far from any helix */

enum { GUESSING_HITS = 32 };
/* More say nothing of a curler's start, and a round waits for its longest fit. */
enum { ENOUGH_ARC_HITS = 44 };

INLINE OwnWire wire_of(const Bunch *bunch, const Premise *premise, int32_t hit)
{
    const Pulses pulses = pulses_of(bunch, premise, NULL);
    return wire_at(&pulses, hit);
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
                 (turn_rad > cuts->broken_arc_rad &&
                  (path > last_cm + cuts->arc_gap_cm || first + i >= ENOUGH_ARC_HITS))))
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
    OwnWire wire = wire_of(bunch, premise, premise->hit_count - 1);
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
    OwnWire wire = wire_of(bunch, &premise, 0);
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
        premise.path_cm =
            magnitude(path_to_wire(&premise.first, wire_of(bunch, &premise, premise.hit_count - 1), 20.0f));
    return premise;
}

INLINE void gather_pulses(const Bunch *bunch, Step step, int32_t item, Portion portion)
{
    (void)step;
    const int32_t index = track_in_order(bunch, item);
    const ChunkOutput *output = &bunch->output;
    const FoundTrack *found = &output->found[index];
    const int32_t first = joint_of(bunch, index).first;
    if (first < 0)
        return;
    const int32_t seed_ticks = output->found[first].seed_ticks;
    const int32_t end = found->ndf < 0 ? 0 : found->first_hit + found->hit_count;
    NO_UNROLL
    for (int32_t at = found->first_hit + portion.first; at < end; at += LOADS_AT_ONCE * portion.stride) {
        Hit hits[LOADS_AT_ONCE];
        float kev[LOADS_AT_ONCE];
        UNROLL
        for (int32_t i = 0; i < LOADS_AT_ONCE; i++) {
            int32_t hit = output->found_hits[earlier(at + i * portion.stride, end - 1)];
            hits[i] = bunch->chunk.ordered[hit];
            kev[i] = bunch->chunk.edep_kev[bunch->chunk.raw_index[hit]] * bunch->physics.edep_scale;
        }
        UNROLL
        for (int32_t i = 0; i < LOADS_AT_ONCE; i++) {
            Pulse pulse = {ns_of(hits[i].time_ticks - seed_ticks),
                           kev[i] > 0.0f ? logarithm(kev[i]) : NO_ENERGY, hits[i].place, 0};
            if (at + i * portion.stride < end)
                output->pulses[at + i * portion.stride] = pulse;
        }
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
    if (!(count > 0.0f))
        return;
    float chord_cm = 1.68f * bunch->detector.drifts[LAYER_OF(pulses->place)].wall_cm *
                     quick_root(secant2_at(&premise->first));
    premise->log_kev_per_cm = mad(-PATH_POWER, logarithm(chord_cm), sum / count);
    Dedx dedx = {premise->log_kev_per_cm, premise->has_slope ? 2.0f * count : 0.0f, 0.0f, 0.0f};
    premise->species = (int8_t)identify(dedx, inverse_gev_at(&bunch->physics, &premise->first), 0.05f,
                                        premise->is_from_target)
                           .species;
}

INLINE Finding finding_of(const Bunch *bunch, int32_t index)
{
    const FoundTrack *found = &bunch->output.found[index];
    const Joint joint = bunch->output.joints[index];
    const int32_t all_hits = found->hit_count + joint.later_hits,
                  rival_hits = joint.likeliest < 0 ? 0 : bunch->output.found[joint.likeliest].hit_count;
    const float per_hit = reciprocal(to_real(all_hits));
    Finding finding = {index,
                       found->seed_ticks,
                       found->hit_count,
                       found->hit_count + joint.arc_hits,
                       all_hits,
                       found->kind,
                       was_followed(&bunch->physics, found),
                       is_curler(bunch, index),
                       found->helix.curvature_per_cm,
                       found->helix.tan_lambda,
                       found->helix.t0_ns,
                       {0.3f * joint.kin_odds, 0.3f * heir_odds(joint.heir),
                        size_clue(2.0f * to_real(rival_hits) * per_hit),
                        size_clue(2.0f * to_real(joint.heir % HEIR_HITS) * per_hit),
                        size_clue(found->score * reciprocal(to_real(found->hit_count))),
                        size_clue(to_real(found->lost_hits)), size_clue(0.1f * to_real(joint.later_hits)),
                        0.3f * joint.worth_odds,
                        size_clue(100.0f * quick_root(found->variances[CURVATURE]) *
                                  reciprocal(magnitude(found->helix.curvature_per_cm)))}};
    return finding;
}

/* Whether it may be plain: the search has a helix from the target for all its hits, and it is not slow. */
INLINE bool looks_plain(const Finding *finding, const Premise *premise)
{
    return finding->kind == TF_TRACK_PROMPT && finding->all_hits == finding->own_hits &&
           !finding->was_followed && premise->has_slope && premise->passes == FEW_PASSES;
}

/* It goes by the index, as the tracks of one pass are alike. */
INLINE void open_inquiry(const Bunch *bunch, Step step, int32_t index)
{
    (void)step;
    const ChunkOutput *output = &bunch->output;
    const FoundTrack *found = &output->found[index];
    const int32_t rank = output->joints[index].rank;
    const bool is_wanted =
        output->joints[index].first == index && has_helix(found) &&
        magnitude(found->helix.curvature_per_cm) * bunch->physics.field.inverse_pt_per_curvature > 1e-6f;
    Sketch unfitted = {0};
    unfitted.seed_ticks = found->seed_ticks;
    if (is_wanted)
        unfitted.ends[LAST_END] = end_of_last_arc(output, index);
    output->sketches[rank] = unfitted;
    if (!is_wanted)
        return;
    const Finding finding = output->inquiries[rank].finding = finding_of(bunch, index);
    Premise premise = premise_of_search(bunch, index, index, 1);
    guess_species(bunch, &premise);
    if (mass_gev_of(premise.species) * inverse_gev_at(&bunch->physics, &premise.first) >
        SLOW_MASS_PER_MOMENTUM)
        premise.passes = MANY_PASSES;
    if (premise.is_from_target && !premise.has_slope && premise.knows_sides)
        guess_slope(bunch, &premise);
    if (looks_plain(&finding, &premise))
        queue_fit(bunch, PLAIN_ROUND, premise.hit_count, rank, &premise);
    else
        queue_trial(bunch, FIRST_ROUND, rank, &premise);
}

#endif
