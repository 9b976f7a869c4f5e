/* Chooses among the routes that can explain a track's hits. Each round's fit plans the next. */
#ifndef PARTICLES_TRIALS_H
#define PARTICLES_TRIALS_H

#include "finder/stages/particles/seeds.h"

/* What speaks against a route before its hits do, as a chi2. */
#define DISPLACED_COST 14.0f
#define OTHER_SLOPE_COST 2.0f
#define SURELY_PROMPT_CHI2 10.0f
#define KINK_HINT_CHI2 16.0f /* a fit without the kink shows only a part of what that would save */
#define POINTING_CHI2 18.0f  /* against the target, up to which a fit from there may still win */
#define INNERMOST_DEPTH 0.2f
#define OTHER_PT_SHARE 0.15f
#define NO_RIVAL_CHI2 60.0f

enum { POINTING_HITS = 12 }; /* fewer must start among the innermost tubes to be from the target */
enum { TRIED_TARGET = 1, TRIED_FIRST_HIT = 2, TRIED_OTHER_SLOPE = 4, TRIED_KINK = 8 };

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
        return TRIED_KINK;
    }
    if (next->is_from_target)
        return 0;
    next->is_from_target = true;
    bool may_point = next->hit_count >= POINTING_HITS ||
                     depth_of(&bunch->detector.terrain, &next->first) < INNERMOST_DEPTH;
    return !(tried & TRIED_TARGET) && next->has_slope && may_point && best->target_chi2 < POINTING_CHI2
               ? TRIED_TARGET
               : 0;
}

/* The same hits the other way round. */
INLINE Premise reversed_premise(const Explanation *onward)
{
    Premise premise = onward->premise;
    int32_t count = premise.hit_count;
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

/* Whether each side of a kink has the hits for a track, and the fit has had them all. Another piece might be
 * of either. */
INLINE bool has_two_arms(const Finding *finding, const Premise *premise)
{
    return earlier(premise->kink_hit, premise->hit_count - premise->kink_hit) >= MIN_TRACK_HITS &&
           premise->hit_count == finding->own_hits && finding->own_hits == finding->all_hits;
}

/* Queues the next fit, if there is one to try. A kink's arms get the last round. */
INLINE void plan_trial(const Bunch *bunch, int32_t rank, int32_t round, int32_t tried,
                       const Explanation *best)
{
    Inquiry *inquiry = &bunch->output.inquiries[rank];
    Premise next;
    int32_t trial = vary_premise(bunch, tried, best, &next);
    inquiry->tried = tried | trial;
    if (round == FIT_ROUNDS)
        return;
    const bool is_done = round == FIT_ROUNDS - 1 || (round == TURNING_ROUND && !trial);
    if (is_done && has_two_arms(&inquiry->finding, &best->premise)) {
        bunch->output.kinked[chunk_count(&bunch->output.tally->kinked_tracks)] = rank;
    } else if (trial) {
        inquiry->handicap = trial == TRIED_OTHER_SLOPE ? OTHER_SLOPE_COST : 0.0f;
        queue_trial(bunch, round, rank, &next);
    }
}

/* Where a track's first fit has failed. */
INLINE void plan_second_start(const Bunch *bunch, int32_t rank, int32_t round, Premise failed)
{
    if (!failed.is_from_target)
        return;
    failed.is_from_target = false;
    queue_trial(bunch, round, rank, &failed);
}

/* A curler that flew the other way began with its last arc. */
INLINE void plan_turn(const Bunch *bunch, int32_t rank)
{
    const Finding *finding = &bunch->output.inquiries[rank].finding;
    const int32_t index = finding->index;
    const Explanation *onward = &bunch->output.inquiries[rank].best;
    Premise next = onward->premise.hit_count < finding->arc_hits
                       ? premise_of_search(bunch, index, last_arc_of(&bunch->output, index), -1)
                       : reversed_premise(onward);
    next.species = onward->premise.species;
    next.log_kev_per_cm = onward->premise.log_kev_per_cm;
    queue_trial(bunch, TURNING_ROUND, rank, &next);
}

/* Where that fit has failed, the arc that did fit still gives the right charge. */
INLINE void plan_second_turn(const Bunch *bunch, int32_t rank, const Explanation *onward)
{
    Premise next = reversed_premise(onward);
    next.passes = MANY_PASSES;
    queue_trial(bunch, TURNING_ROUND + 1, rank, &next);
}

/* A fit can stray from its tubes and settle there, by disowning their hits. */
INLINE bool holds(const Explanation *way)
{
    return 2 * way->hits.met >= way->premise.hit_count;
}

INLINE bool is_better(const Explanation *tried, float handicap, const Explanation *best)
{
    if (tried->premise.sense != best->premise.sense)
        return holds(tried);
    return tried->premise.hit_count == best->premise.hit_count &&
           cost_with_origin(tried) + handicap < cost_with_origin(best);
}

/* What a track's first good fit has ruled out. A curler's bends are hardly ever decays. */
INLINE int32_t tried_at_first(const Finding *finding, const Premise *premise, int32_t round)
{
    return (premise->is_from_target || round > FIRST_ROUND ? TRIED_TARGET : 0) |
           (premise->is_from_target ? 0 : TRIED_FIRST_HIT) |
           (finding->kind == TF_TRACK_CURLER ? TRIED_KINK : 0);
}

/* Only routes over the same hits can be compared. */
INLINE void note_rival(const Explanation *tried, const Explanation *best, Inquiry *inquiry)
{
    float ratio = tried->start.pose.curvature_per_cm / best->start.pose.curvature_per_cm;
    if (tried->premise.sense == best->premise.sense && tried->premise.hit_count == best->premise.hit_count &&
        !(magnitude(ratio - 1.0f) < OTHER_PT_SHARE))
        inquiry->rival_chi2 =
            lesser(magnitude(cost_with_origin(tried) - cost_with_origin(best)), inquiry->rival_chi2);
}

/* What is ruled out once a route has beaten the best. */
INLINE int32_t tried_after_win(const Premise *winner, const Inquiry *inquiry)
{
    const Premise *loser = &inquiry->best.premise;
    if (winner->sense != loser->sense)
        return TRIED_FIRST_HIT | TRIED_KINK |
               (winner->hit_count == inquiry->finding.arc_hits ? TRIED_OTHER_SLOPE : 0);
    /* A new slope or kink may point at the target where the old did not. */
    return inquiry->tried &
           (inquiry->handicap > 0.0f || winner->kink_hit != loser->kink_hit ? ~TRIED_TARGET : ~0);
}

/* Keeps the better of the new route and the best so far, and plans the next fit. */
INLINE void weigh_trial(const Bunch *bunch, int32_t rank, int32_t round, bool has_fit, Explanation *result)
{
    Inquiry *inquiry = &bunch->output.inquiries[rank];
    Premise premise = inquiry->next;
    const bool has_rival = round > FIRST_ROUND && bunch->output.sketches[rank].hits;
    if (!has_fit && !has_rival) {
        plan_second_start(bunch, rank, round + 1, premise);
        return;
    }
    const bool wins = !has_rival || (has_fit && is_better(result, inquiry->handicap, &inquiry->best));
    const int32_t tried = !has_rival ? tried_at_first(&inquiry->finding, &premise, round)
                          : wins     ? tried_after_win(&premise, inquiry)
                                     : inquiry->tried;
    if (!has_rival || (wins && premise.sense != inquiry->best.premise.sense))
        inquiry->rival_chi2 = NO_RIVAL_CHI2;
    else if (has_fit)
        note_rival(result, &inquiry->best, inquiry);
    if (wins)
        inquiry->best = *result;
    else
        *result = inquiry->best;
    if (wins && bunch->physics.hit_details)
        inquiry->given = premise;
    if (wins && round < TURNING_ROUND)
        draw_sketch(&bunch->physics, &inquiry->finding, result, &bunch->output.sketches[rank]);

    if (!wins && round == TURNING_ROUND && premise.sense < 0)
        plan_second_turn(bunch, rank, result);
    else if (round + 1 == TURNING_ROUND)
        inquiry->tried = tried; /* choose_direction() plans its next */
    else
        plan_trial(bunch, rank, round + 1, tried, result);
}

INLINE void try_premise(const Bunch *bunch, int32_t round, int32_t rank)
{
    Premise premise = bunch->output.inquiries[rank].next;
    prefetch(&bunch->output.inquiries[rank].finding);
    Explanation result = {0};
    RouteRoom room;
    bool has_fit = fit_route(bunch, &premise, &room, &result, NULL);
    weigh_trial(bunch, rank, round, has_fit, &result);
}

#endif
