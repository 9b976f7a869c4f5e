/* Follows a track from hit to hit. A few branches walk side by side, each with its own choice of hits and
 * sides; after each hit only the best go on.
 *
 *                 .-- left of it ----.-- left
 *     branch ----+--- right of it    '-- right
 *                 '-- without it --------- ...
 */
#ifndef STAGES_SWEEP_H
#define STAGES_SWEEP_H

#include "stages/terrain.h"

enum {
    BRANCHES = 4,
    MAX_LINKS = 512,
    MAX_SWEEP_STEPS = 400,
    RECENT_HITS = 8,
    LINKED_WORDS = 16,
    REMEMBERED_CHOICES = 5
};
#define STEP_CM 2.5f
#define GAP_STEP_CM 5.0f

/* A hit on a branch. Branches share the links that they have in common. */
typedef struct {
    Mark mark;
    int16_t before; /* or -1 */
} Link;

typedef struct {
    Estimate estimate;
    float score;
    float heard_cm; /* the live path at its last hit, or at one that excused it */
    int16_t link;   /* its last, or -1 */
    int16_t hit_count;
    uint32_t choices; /* two bits for each recent hit */
} Branch;

/* The best track so far ends at a hit. */
typedef struct {
    Estimate estimate;
    float score, path_cm, turn_rad;
    int32_t link, hit_count;
} Ending;

typedef struct {
    Branch slots[2 * BRANCHES];
    Link links[MAX_LINKS];
    int32_t recent[RECENT_HITS];
    uint32_t linked[LINKED_WORDS]; /* a bit for each hit that a link may have; distant hits share one */
    Ending best;
    uint8_t order[BRANCHES]; /* the slots in use, best first */
    int32_t branch_count, link_count, seen_count;
    int32_t seed_hit;
    Window window;
    float idle_cm;                    /* in the tubes, since the best ending */
    float hurdle;                     /* by which the next ending must be better */
    float sense;                      /* as in delay_ns_per_cm() */
    float path_cm, live_cm, turn_rad; /* so far; the second counts only where hits are owed */
} Sweep;

INLINE void begin_sweep(Sweep *sweep, float sense)
{
    sweep->branch_count = sweep->link_count = sweep->seen_count = 0;
    sweep->sense = sense;
    for (int32_t word = 0; word < LINKED_WORDS; word++)
        sweep->linked[word] = 0;
    sweep->hurdle = sweep->idle_cm = 0.0f;
    sweep->path_cm = sweep->live_cm = sweep->turn_rad = 0.0f;
    sweep->best.score = -1e3f;
    sweep->best.link = -1;
}

INLINE void add_branch(Sweep *sweep, const Estimate *estimate)
{
    int32_t slot = sweep->branch_count++;
    Branch branch = {*estimate, 0.0f, 1e3f, -1, 0, (uint32_t)slot};
    sweep->slots[slot] = branch;
    sweep->order[slot] = (uint8_t)slot;
}

INLINE float silence_cost(const FollowCuts *cuts, const Branch *branch, float live_cm)
{
    return cuts->silence_cost_per_cm * greater(live_cm - branch->heard_cm - cuts->free_silence_cm, 0.0f);
}

/* A hit that is taken or too early has kept its tube from seeing this track, and so excuses the silence. */
INLINE void excuse(const FollowCuts *cuts, Branch *branch, float live_cm)
{
    if (branch->link < 0)
        return;
    branch->score -= silence_cost(cuts, branch, live_cm);
    branch->heard_cm = greater(live_cm, branch->heard_cm);
}

/* A way for a branch to go on. */
typedef struct {
    float rank;
    uint32_t choices; /* the last of them is this one */
    int32_t slot;
} Offer;

enum { WITHOUT, TO_THE_LEFT, TO_THE_RIGHT };

/* Keeps the best offers in order. Of two that have long chosen alike, the worse has no future. */
INLINE void make_offer(Offer *offers, int32_t *count, Offer offer)
{
    const uint32_t memory = (1u << 2 * REMEMBERED_CHOICES) - 1;
    int32_t at = 0;
    while (at < *count && (offers[at].choices ^ offer.choices) & memory)
        at++;
    if (at == *count && at < BRANCHES) {
        ++*count;
    } else {
        at = earlier(at, BRANCHES - 1);
        if (offers[at].rank >= offer.rank)
            return;
    }
    for (; at > 0 && offers[at - 1].rank < offer.rank; at--)
        offers[at] = offers[at - 1];
    offers[at] = offer;
}

/* Returns whether the branch could take the hit. */
INLINE bool weigh_hit(const Physics *physics, Sweep *sweep, int32_t slot, const Signal *signal, float live_cm,
                      Offer *offers, int32_t *count)
{
    const FollowCuts *cuts = &physics->follow;
    Branch *branch = &sweep->slots[slot];
    Encounter at = encounter(physics, &branch->estimate, signal, sweep->sense);
    float gains[HELIX_PARAMETERS],
        spread = greater(spread_of(&branch->estimate, at.measurement.slopes, gains), 0.0f);
    float rank = branch->score - silence_cost(cuts, branch, live_cm),
          distance_cm = at.passage.point.distance_cm;
    float by_time = mad(square(at.drift.speed_cm_per_ns), variance_of(&branch->estimate, T0),
                        at.measurement.own_variance);
    bool could = false, is_sure = false;
    bool is_in_time = square(greater(greater(-at.drift.radius_cm, at.drift.radius_cm - TUBE_RADIUS_CM),
                                     0.0f)) < 9.0f * by_time;
    NO_UNROLL
    for (int32_t choice = TO_THE_LEFT; is_in_time && choice <= TO_THE_RIGHT; choice++) {
        float side = choice == TO_THE_LEFT ? 1.0f : -1.0f;
        float variance = greater(mad(2.0f * side * at.drift.speed_cm_per_ns, gains[T0], spread + by_time),
                                 at.measurement.own_variance);
        float chi2 = square(mad(-side, at.drift.radius_cm, distance_cm)) * reciprocal(variance);
        /* Close to the wire the two sides are one. */
        if (chi2 > square(cuts->hit_sigmas) ||
            (side * distance_cm < 0.0f && at.drift.radius_cm < cuts->one_side_cm))
            continue;
        Offer offer = {rank + cuts->hit_gain - 0.5f * (chi2 + rough_log(variance * (1 / square(0.02f)))),
                       branch->choices << 2 | (uint32_t)choice, slot};
        make_offer(offers, count, offer);
        could = true;
        is_sure |= offer.rank > rank + cuts->sure_gain;
    }
    if (!could && at.drift.radius_cm < magnitude(distance_cm) &&
        square(greater(magnitude(distance_cm) - TUBE_RADIUS_CM, 0.0f)) <= lesser(spread, 4.0f))
        excuse(cuts, branch, live_cm);
    Offer without = {rank, branch->choices << 2 | WITHOUT, slot};
    if (!is_sure)
        make_offer(offers, count, without);
    return could;
}

INLINE void take_hit(const Physics *physics, Sweep *sweep, Branch *branch, int32_t hit, const Signal *signal,
                     Offer offer, float live_cm)
{
    bool is_left = (offer.choices & 3) == TO_THE_LEFT;
    Encounter at = encounter(physics, &branch->estimate, signal, sweep->sense);
    choose_side(&at, is_left ? 1.0f : -1.0f);
    absorb(&branch->estimate, &at.measurement);
    float path = sweep->path_cm + at.passage.path_cm;
    Link link = {{(int16_t)(2 * (hit - sweep->seed_hit) + is_left), (int16_t)steps_of(path, MARKS_PER_CM)},
                 branch->link};
    branch->link = (int16_t)sweep->link_count++;
    sweep->links[branch->link] = link;
    branch->hit_count++;
    branch->score = offer.rank;
    branch->heard_cm = live_cm;
    if (branch->score > sweep->best.score + sweep->hurdle) {
        sweep->hurdle = sweep->idle_cm = 0.0f;
        Ending ending = {branch->estimate, branch->score, sweep->path_cm,
                         sweep->turn_rad,  branch->link,  branch->hit_count};
        sweep->best = ending;
    }
}

/* Steps overlap. */
INLINE bool is_recent(Sweep *sweep, int32_t hit)
{
    for (int32_t i = 0; i < earlier(sweep->seen_count, RECENT_HITS); i++)
        if (sweep->recent[i] == hit)
            return true;
    sweep->recent[sweep->seen_count++ % RECENT_HITS] = hit;
    return false;
}

/* Whether a branch has the hit already, as a curler may from an earlier turn. */
INLINE bool holds_hit(const Sweep *sweep, int32_t hit)
{
    int32_t offset = hit - sweep->seed_hit;
    if (!(sweep->linked[offset >> 5 & (LINKED_WORDS - 1)] >> (offset & 31) & 1))
        return false;
    for (int32_t i = 0; i < sweep->branch_count; i++)
        for (int32_t link = sweep->slots[sweep->order[i]].link; link >= 0; link = sweep->links[link].before)
            if (sweep->links[link].mark.hit_and_side >> 1 == offset)
                return true;
    return false;
}

INLINE void meet_hit(const Bunch *bunch, Sweep *sweep, int32_t hit, float live_cm)
{
    const Physics *physics = &bunch->physics;
    Signal signal = signal_of(bunch, hit, sweep->window.seed_ticks);
    Offer offers[BRANCHES];
    int32_t count = 0;
    uint32_t used_slots = 0;
    bool is_wanted = false;
    NO_UNROLL
    for (int32_t i = 0; i < sweep->branch_count; i++) {
        int32_t slot = sweep->order[i];

        is_wanted |= weigh_hit(physics, sweep, slot, &signal, live_cm, offers, &count);
        used_slots |= 1u << slot;
    }
    if (!is_wanted)
        return;
    int32_t offset = hit - sweep->seed_hit;
    sweep->linked[offset >> 5 & (LINKED_WORDS - 1)] |= 1u << (offset & 31);
    sweep->branch_count = 0;
    NO_UNROLL
    for (int32_t i = 0, spare = 0; i < count && offers[i].rank >= offers[0].rank - physics->follow.branch_lag;
         i++) {
        int32_t slot = offers[i].slot;
        if (offers[i].choices & 3) {
            while (used_slots >> spare & 1)
                spare++;
            Branch branch = sweep->slots[slot];
            take_hit(physics, sweep, &branch, hit, &signal, offers[i], live_cm);
            sweep->slots[slot = spare++] = branch;
        }
        sweep->slots[slot].choices = offers[i].choices;
        sweep->order[sweep->branch_count++] = (uint8_t)slot;
    }
}

/* Along the best branch, and wide enough for the others. */
INLINE Corridor corridor_of(const Physics *physics, const Sweep *sweep, float length_cm)
{
    const Pose *lead = &sweep->slots[sweep->order[0]].estimate.pose;
    Corridor corridor = {*lead, moved(*lead, length_cm), length_cm, 0.0f, 0.0f, {0, 0}, 0.0f};
    float time_doubt_ns = 0.0f;
    NO_UNROLL
    for (int32_t i = 0; i < sweep->branch_count; i++) {
        const Estimate *own = &sweep->slots[sweep->order[i]].estimate;
        float doubt_cm = mad(length_cm, doubt_of(own, PHI), doubt_of(own, D0));
        corridor.half_width_cm = greater(
            corridor.half_width_cm,
            mad(2.0f, doubt_cm, magnitude(sight_from(lead, own->pose.x_cm, own->pose.y_cm).distance_cm)));
        time_doubt_ns = greater(time_doubt_ns,
                                mad(2.0f, doubt_of(own, T0), magnitude(own->pose.time_ns - lead->time_ns)));
        corridor.z_doubt_cm = greater(corridor.z_doubt_cm,
                                      mad(2.5f, doubt_of(own, Z0), magnitude(own->pose.z_cm - lead->z_cm)));
    }
    corridor.times.from_ticks =
        sweep->window.seed_ticks + ticks_of(lead->time_ns - time_doubt_ns - 0.5f * BEFORE_T0_NS);
    corridor.times.to_ticks = sweep->window.seed_ticks +
                              ticks_of(lead->time_ns + time_doubt_ns + physics->drift.wall_ns + BEFORE_T0_NS);
    corridor.blinding_cm =
        TUBE_RADIUS_CM + lesser(doubt_of(&sweep->slots[sweep->order[0]].estimate, D0), 0.5f);
    corridor.half_width_cm =
        lesser(corridor.half_width_cm, physics->follow.max_road_cm) + TUBE_RADIUS_CM + 0.05f;
    return corridor;
}

/* Whether the track passes the target within the next step. It was born there, unless z says otherwise. */
INLINE bool meets_target(const Physics *physics, const Estimate *estimate, float length_cm)
{
    Sighting point = sight_from(&estimate->pose, physics->target.x_cm, physics->target.y_cm);
    return point.ahead_cm > 0.0f && point.ahead_cm <= length_cm &&
           magnitude(point.left_cm) < physics->follow.stop_at_target_cm &&
           magnitude(mad(estimate->pose.tan_lambda, point.ahead_cm, estimate->pose.z_cm) -
                     physics->target.z_cm) < mad(3.0f, doubt_of(estimate, Z0), 5.0f);
}

INLINE bool is_lost(const Bunch *bunch, const Estimate *estimate, Ground ground, float length_cm)
{
    const Physics *physics = &bunch->physics;
    const Pose *pose = &estimate->pose;
    const Layer *layer = &bunch->detector.layers[ground.layer];
    float beyond_cm = greater(layer->z_min_cm - pose->z_cm, pose->z_cm - layer->z_max_cm);
    if (beyond_cm > mad(2.0f, doubt_of(estimate, Z0), physics->cuts.tube_end_slack_cm) ||
        doubt_of(estimate, D0) > physics->follow.lost_cm)
        return true;
    if (ground.region == IN_CENTRE)
        return meets_target(physics, estimate, length_cm);
    if (ground.region == IN_TUBES)
        return false;
    /* Its circle reaches as far as its centre and a radius more. */
    float x = mad(pose->curvature_per_cm, pose->x_cm, -pose->sin_phi),
          y = mad(pose->curvature_per_cm, pose->y_cm, pose->cos_phi);
    return root(mad(x, x, y * y)) + 1.0f >
           magnitude(pose->curvature_per_cm) *
               (bunch->detector.outer_radius_cm + physics->follow.excursion_cm);
}

/* A branch that has fallen silent may have met a kink, or have chosen a wrong side earlier on. */
INLINE void allow_for_kink(const Physics *physics, Estimate *estimate)
{
    float kink_rad = physics->follow.kink_rad, *covariance = estimate->covariance;
    covariance[cell(PHI, PHI)] += square(kink_rad);
    covariance[cell(D0, D0)] += square(0.5f * STEP_CM * kink_rad);
    covariance[cell(CURVATURE, CURVATURE)] +=
        physics->field_sign ? square(kink_rad * (0.25f / STEP_CM)) : 0.0f;
    covariance[cell(T0, T0)] += physics->t0_known ? 0.0f : 4.0f;
}

/* Returns the best score, less what the silence so far will cost. */
INLINE float advance_branches(const Physics *physics, Sweep *sweep, float path, Region region, bool is_live)
{
    const FollowCuts *cuts = &physics->follow;
    float rank = -1e3f;
    NO_UNROLL
    for (int32_t i = 0; i < sweep->branch_count; i++) {
        Branch *branch = &sweep->slots[sweep->order[i]];
        Estimate estimate = branch->estimate;
        coast(physics, &estimate, sweep->sense, path);
        blur(physics, &estimate, path, cuts->search_matter * x0_per_cm(physics, &estimate.pose, region),
             cuts->mass_gev);
        float cost = silence_cost(cuts, branch, sweep->live_cm);
        if (is_live && cost > 0.0f)
            allow_for_kink(physics, &estimate);
        branch->estimate = estimate;
        rank = greater(rank, branch->score - cost);
    }
    return rank;
}

/* Leaves the track in sweep->best, and returns what it costs that it ends there. */
INLINE float run_sweep(const Bunch *bunch, Sweep *sweep)
{
    const Physics *physics = &bunch->physics;
    const FollowCuts *cuts = &physics->follow;
    const Estimate *lead = &sweep->slots[sweep->order[0]].estimate;
    Ground here = ground_at(bunch, &lead->pose, doubt_of(lead, Z0), 0);
    float rank = 0.0f;
    NO_UNROLL
    for (int32_t step = 0; step < MAX_SWEEP_STEPS; step++) {
        Corridor corridor = corridor_of(
            physics, sweep, step_cm_for(&lead->pose, here.region == IN_TUBES ? STEP_CM : GAP_STEP_CM));
        if (is_lost(bunch, lead, here, corridor.length_cm))
            break;
        Ground there = ground_at(bunch, &corridor.to, doubt_of(lead, Z0), here.layer);
        Sightings found;
        found.count = found.has_dead_tube = 0;
        NO_UNROLL
        for (int32_t end = 0; end < 1 + (there.sector != here.sector); end++)
            search_sector(bunch, &sweep->window, sweep->seed_hit, &corridor, end ? there.sector : here.sector,
                          here.layer, &found);
        float liveliness = lesser(here.liveliness, there.liveliness) * (found.has_dead_tube ? 0.5f : 1.0f);
        NO_UNROLL
        for (int32_t i = 0; i < found.count; i++) {
            if (sweep->link_count > MAX_LINKS - BRANCHES)
                return 0.0f;
            int32_t hit = found.hits[i];
            float live_cm = mad(liveliness, found.paths_cm[i], sweep->live_cm);
            if (hit >= 0 && is_recent(sweep, hit))
                continue;
            if (hit >= 0 && !holds_hit(sweep, hit))
                meet_hit(bunch, sweep, hit, live_cm);
            else
                for (int32_t k = 0; k < sweep->branch_count; k++)
                    excuse(cuts, &sweep->slots[sweep->order[k]], live_cm);
        }

        sweep->path_cm += corridor.length_cm;
        sweep->live_cm = mad(liveliness, corridor.length_cm, sweep->live_cm);
        sweep->turn_rad = mad(corridor.from.curvature_per_cm, corridor.length_cm, sweep->turn_rad);
        /* Half of a step across a boundary lies in the tubes, whose matter is the best guess for it. */
        rank = advance_branches(physics, sweep, corridor.length_cm,
                                here.region == there.region ? here.region : IN_TUBES, liveliness > 0.0f);
        lead = &sweep->slots[sweep->order[0]].estimate;
        /* A curler's earlier turns blind it for long stretches. */
        float patience_cm = cuts->give_up_cm * clamp(magnitude(sweep->turn_rad), 1.0f, 4.0f);
        if (there.region != IN_TUBES && here.region != IN_TUBES) {
            if (sweep->best.score < cuts->min_gap_score || sweep->idle_cm > 0.7f * patience_cm)
                break;
            sweep->hurdle = cuts->reentry_cost;
            sweep->branch_count = 1;
        } else {
            sweep->idle_cm += corridor.length_cm * (liveliness > 0.0f ? 1.0f : 0.5f);
        }
        here = there;
        if (rank < sweep->best.score - cuts->give_up_cost ||
            sweep->idle_cm > patience_cm + 1.5f * sweep->hurdle)
            break;
    }
    return clamp(sweep->best.score - rank, 0.0f, cuts->end_cost);
}

#endif
