/* A sweep follows a track step by step and hit by hit. A few branches walk side by side, each with its own
 * choice of hits and sides. They are small offsets from one reference, which each step moves onto the best
 * of them: all that is not linear is worked out once, for the reference.
 *
 *     open_step      look along the reference, and make a probe of each of the nearest hits
 *     meet_hit       for each probe: see branching.h
 *     close_step     move on to the step's end, and decide whether to take another
 */
#ifndef FOLLOW_SWEEP_H
#define FOLLOW_SWEEP_H

#include "finder/stages/chamber/corridor.h"
#include "finder/stages/chamber/terrain.h"
#include "finder/stages/fit/measurement.h"

/* A chunk waits for its longest sweep, so a curler of many turns is found in pieces, which are joined later.
 */
enum {
    MAX_SWEEP_STEPS = CHAMBER == RINGS ? 80 : 22,
    STEP_PROBES = STEP_SIGHTINGS - 1,
    MAX_MET_HITS = 2 * MAX_SWEEP_STEPS * STEP_PROBES
};

typedef struct {
    float offsets[HELIX_PARAMETERS], covariance[COVARIANCE_CELLS];
    float score;
    float heard_cm;  /* the live path at its last hit, or at one that excused it */
    int32_t choices; /* two bits for each of the last hits met */
} Branch;

/* A branch for each seat, word by word. The best comes first. */
enum {
    COVARIANCE_WORD = HELIX_PARAMETERS,
    SCORE_WORD = COVARIANCE_WORD + COVARIANCE_CELLS,
    HEARD_WORD,
    CHOICES_WORD,
    BRANCH_WORDS
};
typedef struct {
    float words[BRANCH_WORDS][OWN_SEATS];
} Branches;

INLINE Branch branch_at(const Branches *branches, int32_t i)
{
    Branch branch;
    UNROLL
    for (int32_t row = 0; row < HELIX_PARAMETERS; row++)
        branch.offsets[row] = branches->words[row][i];
    UNROLL
    for (int32_t index = 0; index < COVARIANCE_CELLS; index++)
        branch.covariance[index] = branches->words[COVARIANCE_WORD + index][i];
    branch.score = branches->words[SCORE_WORD][i];
    branch.heard_cm = branches->words[HEARD_WORD][i];
    branch.choices = bits_of(branches->words[CHOICES_WORD][i]);
    return branch;
}

INLINE void put_branch(Branches *branches, int32_t i, const Branch *branch)
{
    UNROLL
    for (int32_t row = 0; row < HELIX_PARAMETERS; row++)
        branches->words[row][i] = branch->offsets[row];
    UNROLL
    for (int32_t index = 0; index < COVARIANCE_CELLS; index++)
        branches->words[COVARIANCE_WORD + index][i] = branch->covariance[index];
    branches->words[SCORE_WORD][i] = branch->score;
    branches->words[HEARD_WORD][i] = branch->heard_cm;
    branches->words[CHOICES_WORD][i] = of_bits(branch->choices);
}

/* A hit as the reference sees it. Paths count as Sweep.live_cm does. */
typedef struct {
    alignas(16) float slopes[HELIX_PARAMETERS]; /* with the drift time in place of T0's */
    float distance_cm, own_variance_cm2, live_cm;
    float blind_from_cm, blind_to_cm; /* the tubes before it that other hits have blinded */
    float ahead_cm;                   /* into the step */
    int32_t from_seed;
    const Drift *drift; /* for drift_in() */
} Probe;

typedef struct {
    alignas(16) Estimate estimate;
    float path_cm, turn_rad;
} End;

/* What the members of a team share. */
typedef struct {
    Probe probes[STEP_PROBES];
    End end;  /* of the step in which the best track so far has its last hit */
    End turn; /* the same, while that track was no longer than a chain */
    Search search;
    float first_cm, first_cost; /* the path before it turned, and what the silence at that end costs */
} Notes;

/* All but `branches` is the same for every thread of the team. */
typedef struct {
    Branches branches;
    Pose reference;
    Notes *notes;
    int32_t *marks; /* [MAX_MET_HITS / TEAM_SIZE]: this member's share of the hits met */
    int32_t item;
    bool turns_back;     /* it is to go the other way too */
    int32_t first_count; /* of the hits met before it turned */
    float sense;         /* as in delay_ns_per_cm() */
    Window window;
    int32_t branch_count, step_count, met_count;
    float path_cm, live_cm, turn_rad; /* so far; the second counts only where hits are owed */

    /* The best track so far. */
    float best_score;
    int32_t best_choices;
    int32_t best_count; /* of the hits met up to its last */
    float hurdle;       /* by which the next must be better */
    float idle_cm;      /* in the tubes, since its last hit */
    float end_cost;     /* of the silence after it */

    /* The step under way. */
    Ground here, there;
    float step_cm, liveliness, blind_from_cm, blind_to_cm;
    float floor_score; /* below which no branch is ranked */
    int32_t probe_count;
} Sweep;

/* All branches begin alike. */
INLINE void begin_sweep(const Bunch *bunch, Sweep *sweep, const Estimate *start, float heard_cm)
{
    sweep->reference = start->pose;
    Branch branch = {{0}, {0}, greater(sweep->best_score, 0.0f), heard_cm, 0};
    UNROLL
    for (int32_t index = 0; index < COVARIANCE_CELLS; index++)
        branch.covariance[index] = start->covariance[index];
    EACH_SEAT (i)
        put_branch(&sweep->branches, i, &branch);
    sweep->branch_count = 1;
    sweep->first_count = sweep->met_count = sweep->best_count;
    sweep->step_count = 0;
    sweep->live_cm = sweep->hurdle = sweep->idle_cm = 0.0f;
    sweep->here = ground_at(bunch, &sweep->reference, 1e3f);
    sweep->here.region = IN_TUBES;
}

/* How far from the reference each branch may be. */
typedef struct {
    float across_cm[OWN_SEATS], time_ns[OWN_SEATS], z_cm[OWN_SEATS];
} Reach;

INLINE void find_reach(const FollowCuts *cuts, const Sweep *sweep, float length_cm, int32_t i, Reach *reach)
{
    Branch branch = branch_at(&sweep->branches, i);
    const float *offsets = branch.offsets, *own = branch.covariance;
    bool lives = seat_of(i) < sweep->branch_count;
    float across_cm =
        mad(cuts->road_sigmas, mad(length_cm, doubt_of(own, PHI), doubt_of(own, D0)), magnitude(offsets[D0]));
    reach->across_cm[i] = lesser(across_cm, pick(lives, cuts->max_road_cm, 0.0f));
    reach->time_ns[i] = lesser(mad(2.0f, doubt_of(own, T0), magnitude(offsets[T0])), pick(lives, 1e3f, 0.0f));
    reach->z_cm[i] = lesser(mad(2.5f, doubt_of(own, Z0), magnitude(offsets[Z0])), pick(lives, 1e3f, 0.0f));
}

/* Along the reference, and wide enough for every branch. */
INLINE Corridor corridor_of(const Physics *physics, const Sweep *sweep, float length_cm)
{
    const Pose *pose = &sweep->reference;
    Reach reach;
    EACH_SEAT (i)
        find_reach(&physics->follow, sweep, length_cm, i, &reach);
    float half_width_cm = team_greatest(reach.across_cm), time_doubt_ns = team_greatest(reach.time_ns);
    int32_t seed_ticks = sweep->window.seed_ticks;
    Corridor corridor = {
        *pose,
        moved(*pose, length_cm),
        length_cm,
        half_width_cm + physics->drift.wall_cm + 0.05f,
        team_greatest(reach.z_cm),
        {seed_ticks + ticks_of(pose->time_ns - time_doubt_ns - 0.5f * BEFORE_T0_NS),
         earlier(seed_ticks + ticks_of(pose->time_ns + time_doubt_ns + physics->drift.wall_ns + BEFORE_T0_NS),
                 sweep->window.to_ticks)},
        physics->drift.wall_cm + lesser(0.3f * half_width_cm, 0.5f)};
    return corridor;
}

INLINE float live_cm_at(const Sweep *sweep, float ahead_cm)
{
    return mad(sweep->liveliness, ahead_cm, sweep->live_cm);
}

/* The stretch of blinded tubes up to a point of the step, as live paths. An empty one excuses nothing. */
INLINE void blind_stretch(const Sweep *sweep, float ahead_cm, float *from_cm, float *to_cm)
{
    bool exists = sweep->blind_from_cm <= ahead_cm;
    *from_cm = exists ? live_cm_at(sweep, sweep->blind_from_cm) : -1e3f;
    *to_cm = exists ? live_cm_at(sweep, lesser(sweep->blind_to_cm, ahead_cm)) : -1e3f;
}

INLINE Probe probe_of(const Bunch *bunch, const Sweep *sweep, int32_t sighted, float z_doubt_cm)
{
    const Physics *physics = &bunch->physics;
    const Window *window = &sweep->window;
    Entry entry = bunch->entries[window->first_entry + sighted_entry(sighted)];
    Signal signal =
        signal_at(&bunch->detector, tagged_place(sighted_tag(sighted), LABELLED_TUBE(entry.label)),
                  (entry.key >> 1) - window->seed_ticks);
    Encounter at = encounter(physics, hypothesis_at(physics, &sweep->reference, physics->mass_gev),
                             &sweep->reference, 0.5f * z_doubt_cm, &signal, sweep->sense);
    Probe probe;
    UNROLL
    for (int32_t row = 0; row < HELIX_PARAMETERS; row++)
        probe.slopes[row] = row == T0 ? at.drift_ns : at.measurement.slopes[row];
    probe.distance_cm = at.measurement.value;
    probe.own_variance_cm2 = at.measurement.own_variance;
    probe.ahead_cm = sighted_cm(sighted);
    probe.live_cm = live_cm_at(sweep, probe.ahead_cm);
    blind_stretch(sweep, probe.ahead_cm, &probe.blind_from_cm, &probe.blind_to_cm);
    probe.from_seed = window->oldest_from_seed + (entry.label & 0xffff);
    probe.drift = CHAMBER == RINGS ? signal.drift : NULL;
    return probe;
}

/* How far a walk outside the tubes has to go to the circle at which they begin, or a long way. */
INLINE float gap_cm(const Detector *detector, const Pose *pose, Region region)
{
    /* Along the path s, r^2 grows by about 2 outward s + bend s^2. */
    float sign = region == IN_CENTRE ? 1.0f : -1.0f;
    float left_cm2 = sign * (square(rim_cm(detector, region)) - radius2_cm2(pose));
    float outward_cm = sign * mad(pose->x_cm, pose->cos_phi, pose->y_cm * pose->sin_phi);
    float bend =
        sign * mad(pose->curvature_per_cm, mad(pose->y_cm, pose->cos_phi, -pose->x_cm * pose->sin_phi), 1.0f);
    float root2 = greater(mad(bend, left_cm2, square(outward_cm)), 1e-6f);
    return left_cm2 * reciprocal(greater(mad(root2, rough_inverse_root(root2), outward_cm), 1e-3f));
}

/* A team that has no lead left only joins in. */
INLINE void open_step(const Bunch *bunch, Sweep *sweep, bool has_lead)
{
    const Physics *physics = &bunch->physics;
    const Pose *pose = &sweep->reference;
    float clear_cm =
        sweep->here.region == IN_TUBES ? 0.0f : gap_cm(&bunch->detector, pose, sweep->here.region);
    float usual_cm = lesser(STEP_CM * coarseness_of(&bunch->detector), LONGEST_STEP_CM);
    bool leaps = clear_cm > usual_cm;
    float length_cm = step_cm_for(pose, leaps ? lesser(clear_cm, LEAP_CM)
                                        : is_long_step(&bunch->detector, pose, usual_cm) ? 0.55f * usual_cm
                                                                                         : usual_cm);
    Corridor corridor = corridor_of(physics, sweep, length_cm);
    sweep->there = ground_at(bunch, &corridor.to, 0.4f * corridor.z_doubt_cm);
    Search *search = &sweep->notes->search;
    search_corridor(bunch, &sweep->window, &corridor, has_lead && !leaps, search, sizeof(Notes));
    sweep->liveliness =
        lesser(sweep->here.liveliness, sweep->there.liveliness) * (search->has_no_dead_tube ? 1.0f : 0.5f);
    sweep->blind_from_cm = sighted_cm(search->blind_from);
    sweep->blind_to_cm = sighted_cm(-search->minus_blind_to);
    sweep->floor_score = FIRST_SEAT(sweep->branches.words[SCORE_WORD][0]) - 40.0f;
    sweep->probe_count = 0;
    UNROLL
    for (int32_t i = 0; i < STEP_PROBES; i++)
        sweep->probe_count += search->nearest[i] != NOTHING_SIGHTED;
    /* The step ends at the first hit that finds no room. */
    sweep->step_cm = clamp(sighted_cm(search->nearest[STEP_PROBES]), 0.0f, length_cm);
    if (2.0f * sweep->step_cm < length_cm)
        sweep->there = sweep->here;
    NO_UNROLL
    for (int32_t i = member(); i < sweep->probe_count; i += TEAM_SIZE) {
        Probe probe = probe_of(bunch, sweep, search->nearest[i], corridor.z_doubt_cm);
        sweep->notes->probes[i] = probe;
    }
    team_sync(); /* the probes are there for all */
}

INLINE float silence_cost(const FollowCuts *cuts, const Branch *branch, float live_cm)
{
    return cuts->silence_cost_per_cm * greater(live_cm - branch->heard_cm - cuts->free_silence_cm, 0.0f);
}

/* A hit that is taken or too early has kept its tube from seeing this track, and so excuses the silence. */
INLINE void excuse_blind_tubes(const FollowCuts *cuts, float from_cm, float to_cm, Branch *branch)
{
    branch->score -= silence_cost(cuts, branch, from_cm);
    branch->heard_cm = greater(to_cm, branch->heard_cm);
}

/* A branch that has fallen silent may have met a kink, or have chosen a wrong side earlier on. */
INLINE void allow_for_kink(const Physics *physics, float share, float *covariance)
{
    float kink_rad2 = share * square(physics->follow.kink_rad);
    covariance[cell(PHI, PHI)] += kink_rad2;
    covariance[cell(D0, D0)] += 2.0f * kink_rad2;
    covariance[cell(CURVATURE, CURVATURE)] += (float)(physics->field.sign != 0) * 0.008f * kink_rad2;
    covariance[cell(T0, T0)] += (float)!physics->t0_known * 4.0f * share;
}

/* What a step does to every branch. */
typedef struct {
    float best[HELIX_PARAMETERS]; /* the offsets that the reference has taken over */
    Arc arc;
    ProcessNoise noise;
    float live_cm, blind_from_cm, blind_to_cm;
} Advance;

/* Returns its score, less what the silence so far will cost. */
INLINE float advance_branch(const Physics *physics, const Advance *advance, int32_t i, Sweep *sweep)
{
    Branch branch = branch_at(&sweep->branches, i);
    UNROLL
    for (int32_t row = 0; row < HELIX_PARAMETERS; row++)
        branch.offsets[row] -= advance->best[row];
    carry(&sweep->reference, advance->arc, sweep->step_cm, branch.offsets);
    carry_covariance(&sweep->reference, advance->arc, sweep->step_cm, branch.covariance);
    add_process_noise(advance->noise, sweep->step_cm, branch.covariance);
    excuse_blind_tubes(&physics->follow, advance->blind_from_cm, advance->blind_to_cm, &branch);
    float cost = silence_cost(&physics->follow, &branch, advance->live_cm);
    allow_for_kink(physics, pick(sweep->liveliness * cost > 0.0f, 1.0f, 0.0f), branch.covariance);
    put_branch(&sweep->branches, i, &branch);
    return pick(seat_of(i) < sweep->branch_count, branch.score - cost, -1e3f);
}

/* Moves the reference onto the best branch, and all to the step's end. Returns the best rank. */
INLINE float advance_branches(const Physics *physics, Sweep *sweep)
{
    const FollowCuts *cuts = &physics->follow;
    Pose *pose = &sweep->reference;
    Advance advance;
    UNROLL
    for (int32_t row = 0; row < HELIX_PARAMETERS; row++)
        advance.best[row] = FIRST_SEAT(sweep->branches.words[row][0]);
    shift_pose(pose, advance.best);
    /* Half of a step across a boundary lies in the tubes, whose matter is the best guess for it. */
    Region region = sweep->here.region == sweep->there.region ? sweep->here.region : IN_TUBES;
    float path = sweep->step_cm, ranks[OWN_SEATS];
    advance.live_cm = live_cm_at(sweep, path);
    blind_stretch(sweep, path, &advance.blind_from_cm, &advance.blind_to_cm);
    advance.arc = arc_of(pose->curvature_per_cm, path);
    advance.noise = process_noise(physics, hypothesis_at(physics, pose, cuts->mass_gev), pose, path,
                                  cuts->search_matter * x0_per_cm(physics, pose, region));
    EACH_SEAT (i)
        ranks[i] = advance_branch(physics, &advance, i, sweep);
    sweep->path_cm += path;
    sweep->live_cm = advance.live_cm;
    sweep->turn_rad = mad(pose->curvature_per_cm, path, sweep->turn_rad);
    fly_on(physics, hypothesis_at(physics, pose, physics->mass_gev), pose, sweep->sense, path);
    return team_greatest(ranks);
}

/* Whether the track is about to pass the target. It was born there, unless z says otherwise. */
INLINE bool meets_target(const Physics *physics, const Pose *pose, float z_doubt_cm)
{
    Sighting point = sight_from(pose, physics->target.x_cm, physics->target.y_cm);
    return (point.ahead_cm > 0.0f) & (magnitude(point.distance_cm) < physics->follow.stop_at_target_cm) &
           (magnitude(mad(pose->tan_lambda, point.ahead_cm, pose->z_cm) - physics->target.z_cm) <
            mad(3.0f, z_doubt_cm, physics->follow.stop_at_target_z_cm));
}

INLINE bool is_lost(const Bunch *bunch, const Pose *pose, const float *covariance, Ground ground)
{
    const Physics *physics = &bunch->physics;
    float z_doubt_cm = doubt_of(covariance, Z0);
    if (ground.beyond_cm > mad(2.0f, z_doubt_cm, physics->cuts.tube_end_slack_cm) ||
        variance_of(covariance, D0) > square(physics->follow.lost_cm))
        return true;
    if (ground.region == IN_CENTRE)
        return meets_target(physics, pose, z_doubt_cm);
    /* Its circle reaches as far as its centre and a radius more. */
    float x = mad(pose->curvature_per_cm, pose->x_cm, -pose->sin_phi),
          y = mad(pose->curvature_per_cm, pose->y_cm, pose->cos_phi);
    float room = mad(magnitude(pose->curvature_per_cm),
                     bunch->detector.outer_radius_cm + physics->follow.excursion_cm, -1.0f);
    return ground.region == OUTSIDE && mad(x, x, y * y) > room * magnitude(room);
}

INLINE void note_end(const Sweep *sweep, End *end)
{
    end->estimate.pose = sweep->reference;
    UNROLL
    for (int32_t i = 0; i < COVARIANCE_CELLS; i++)
        end->estimate.covariance[i] = sweep->branches.words[COVARIANCE_WORD + i][0];
    end->path_cm = sweep->path_cm;
    end->turn_rad = sweep->turn_rad;
}

/* A stiff track may be a cosmic muon. Its turn so far says more than a short sweep's curvature. */
INLINE bool may_cross_centre(const FollowCuts *cuts, const Sweep *sweep)
{
    return magnitude(sweep->turn_rad) * cuts->crossing_radius_cm < sweep->notes->first_cm + sweep->path_cm;
}

/* Says whether another step is worth taking. */
INLINE bool close_step(const Bunch *bunch, Sweep *sweep)
{
    const FollowCuts *cuts = &bunch->physics.follow;
    float lag = sweep->best_score - advance_branches(&bunch->physics, sweep);
    int32_t idle_hits = sweep->met_count - sweep->best_count;
    if (idle_hits < sweep->probe_count && !member()) {
        note_end(sweep, &sweep->notes->end);
        if (sweep->met_count <= CHAIN_HITS || sweep->best_score < TURN_SCORE)
            note_end(sweep, &sweep->notes->turn);
    }
    sweep->end_cost = clamp(lag, 0.0f, cuts->end_cost);
    /* A curler's earlier turns blind it for long stretches. Chance hits curl too, but score little. */
    float trust = greater(sweep->best_score, 0.0f) * reciprocal(cuts->patience_score);
    float patience_cm = cuts->give_up_cm * clamp(lesser(magnitude(sweep->turn_rad), trust), 1.0f, 3.0f);
    bool goes_on = lag <= cuts->give_up_cost &&
                   (float)idle_hits < mad(cuts->give_up_hits, trust, cuts->give_up_hits) &&
                   ++sweep->step_count < MAX_SWEEP_STEPS;
    /* Few tracks come back, and the pieces of those that do are joined later. */
    bool is_in_gap = sweep->there.region != IN_TUBES && sweep->here.region != IN_TUBES;
    if (CHAMBER == RINGS ? is_in_gap : sweep->there.region != IN_TUBES)
        goes_on &= sweep->best_score >= cuts->min_gap_score &&
                   sweep->idle_cm <= cuts->gap_patience * patience_cm &&
                   (CHAMBER == RINGS || sweep->there.region == OUTSIDE || may_cross_centre(cuts, sweep));
    if (is_in_gap) {
        sweep->hurdle = cuts->reentry_cost;
        sweep->branch_count = 1;
    } else {
        sweep->idle_cm += sweep->step_cm * (sweep->liveliness > 0.0f ? 1.0f : 0.5f);
    }
    sweep->here = sweep->there;
    Branch first = branch_at(&sweep->branches, 0);
    int32_t lost = is_lost(bunch, &sweep->reference, first.covariance, sweep->here);
    return !FIRST_SEAT(lost) && goes_on && sweep->idle_cm <= patience_cm + 1.5f * sweep->hurdle;
}

#endif
