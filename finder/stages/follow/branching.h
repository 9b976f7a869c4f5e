/* A sweep meets a hit. Each branch offers up to three ways to go on, and the best four offers do.
 *
 *                 .-- left of it ----.-- left
 *     branch ----+--- right of it    '-- right
 *                 '-- without it --------- ...
 *
 * A branch remembers its last 16 choices. Before it forgets one, that is settled as the best branch made it.
 */
#ifndef FOLLOW_BRANCHING_H
#define FOLLOW_BRANCHING_H

#include "finder/stages/follow/sweep.h"

enum { WITHOUT, TO_THE_LEFT, TO_THE_RIGHT, CHOICES, OPEN_CHOICES = 16 - STEP_PROBES, REMEMBERED_CHOICES = 5 };

/* A hit that a sweep has met is one word:  hits from the seed << 18 | choice << 16 | path.
 * The path's last bit says that the hit's bit in MetHits must stay, since another hit has it too. */
enum { SHARES_BIT = 1 };

INLINE int32_t choice_of(int32_t mark)
{
    return mark >> 16 & 3;
}

INLINE int32_t with_choice(int32_t mark, int32_t choices, int32_t age)
{
    return (mark & ~(3 << 16)) | (choices >> 2 * age & 3) << 16;
}

/* An offer is one word, and the greatest is the best: its rank above the floor as a float, whose last bits
 * give way to  last choices << 2 | branch. */
enum { RANK_MASK = -(4 << 2 * REMEMBERED_CHOICES), CHOICES_MASK = ~RANK_MASK - 3, NO_OFFER = 0 };

INLINE int32_t offer_of(float rank, const Branch *branch, int32_t choice, int32_t index)
{
    return (bits_of(rank) & RANK_MASK) | (int32_t)((uint32_t)branch->choices << 4 & CHOICES_MASK) |
           choice << 2 | index;
}

INLINE int32_t offered_choice(int32_t offer)
{
    return offer >> 2 & 3;
}

INLINE float rank_of(int32_t offer)
{
    return of_bits((offer & RANK_MASK) | -RANK_MASK / 2);
}

/* How each branch sees a hit, before a side is chosen. First come the gains. The variance is that of the
 * miss, but for the part whose sign is the side's. */
enum { DISTANCE_WORD = HELIX_PARAMETERS, RADIUS_WORD, SPEED_WORD, VARIANCE_WORD, VIEW_WORDS };
typedef struct {
    float words[VIEW_WORDS][OWN_SEATS];
} Views;

typedef struct {
    int32_t of[CHOICES][OWN_SEATS];
} Offers;

INLINE float miss_variance_cm2(const Views *views, int32_t i, float side)
{
    return greater(
        mad(2.0f * side * views->words[SPEED_WORD][i], views->words[T0][i], views->words[VARIANCE_WORD][i]),
        1e-6f);
}

/* Fills in the gains and the distance, and returns that's variance. */
INLINE float view_wire(const Branch *branch, const Probe *probe, int32_t i, Views *views)
{
    float distance_cm = probe->distance_cm, spread = 0.0f;
    UNROLL
    for (int32_t row = 0; row < HELIX_PARAMETERS; row++) {
        float gain = branch->covariance[cell(row, 0)] * probe->slopes[0];
        UNROLL
        for (int32_t column = 1; column < HELIX_PARAMETERS; column++)
            if (column != T0)
                gain = mad(branch->covariance[cell(row, column)], probe->slopes[column], gain);
        if (row != T0) {
            spread = mad(gain, probe->slopes[row], spread);
            distance_cm = mad(branch->offsets[row], probe->slopes[row], distance_cm);
        }
        views->words[row][i] = gain;
    }
    views->words[DISTANCE_WORD][i] = distance_cm;
    return spread;
}

/* Without a probe it changes nothing. */
INLINE void weigh_hit(const Physics *physics, const Probe *probe, bool has_probe, int32_t i, Sweep *sweep,
                      Views *views, Offers *offers)
{
    const FollowCuts *cuts = &physics->follow;
    Branch branch = branch_at(&sweep->branches, i);
    excuse_blind_tubes(cuts, probe->blind_from_cm, probe->blind_to_cm, &branch);
    float spread = view_wire(&branch, probe, i, views), distance_cm = views->words[DISTANCE_WORD][i];
    const Drift *gas = drift_in(physics, probe->drift);
    Isochrone drift = isochrone(gas, probe->slopes[T0] - branch.offsets[T0]);
    float by_time =
        mad(square(drift.speed_cm_per_ns), branch.covariance[cell(T0, T0)], probe->own_variance_cm2);
    float radius_cm = views->words[RADIUS_WORD][i] = drift.radius_cm;
    views->words[SPEED_WORD][i] = drift.speed_cm_per_ns;
    views->words[VARIANCE_WORD][i] = spread + by_time;
    Mask lives = seat_of(i) < sweep->branch_count, could = 0, is_sure = 0;
    /* Rounding can use up a covariance. */
    Mask can_fit =
        lives & (spread >= 0.0f) &
        (square(radius_cm - clamp(radius_cm, 0.0f, gas->wall_cm)) < square(cuts->time_sigmas) * by_time);
    float most_gain = cuts->hit_gain + gain_for_speed(physics, radius_cm);
    float score = branch.score - silence_cost(cuts, &branch, probe->live_cm),
          rank = greater(score - sweep->floor_score, 16.0f);
    UNROLL
    for (int32_t choice = TO_THE_LEFT; choice <= TO_THE_RIGHT; choice++) {
        float side = choice == TO_THE_LEFT ? 1.0f : -1.0f, variance = miss_variance_cm2(views, i, side);
        float chi2 = square(mad(-side, radius_cm, distance_cm) * rough_inverse_root(variance));
        float paid_cm2 = lesser(variance, square(WIDEST_PAID_CM));
        float gain = mad(-0.5f, chi2 + rough_log(paid_cm2 * (1 / square(0.02f))), most_gain);
        /* Close to the wire the two sides are one. */
        Mask fits = can_fit & (chi2 <= square(cuts->hit_sigmas)) &
                    ((side * distance_cm >= 0.0f) | (radius_cm >= cuts->one_side_cm));
        offers->of[choice][i] = pick_int(fits, offer_of(rank + gain, &branch, choice, seat_of(i)), NO_OFFER);
        could |= fits;
        is_sure |= fits & (gain > cuts->sure_gain);
    }
    offers->of[WITHOUT][i] =
        pick_int(lives & (is_sure == 0),
                 offer_of(rank - pick(could, cuts->skip_cost, 0.0f), &branch, WITHOUT, seat_of(i)), NO_OFFER);
    /* Another particle has passed nearer to the wire, and so has blinded the tube. */
    Mask is_blind = (could == 0) & (radius_cm < magnitude(distance_cm)) &
                    (square(greater(magnitude(distance_cm) - gas->wall_cm, 0.0f)) <= lesser(spread, 4.0f));
    if (has_probe) {
        sweep->branches.words[SCORE_WORD][i] = pick(is_blind, score, branch.score);
        sweep->branches.words[HEARD_WORD][i] =
            greater(pick(is_blind, probe->live_cm, -1e3f), branch.heard_cm);
    }
}

/* Takes the best offer off, with those that have long chosen alike: they have no future. */
INLINE int32_t take_best_offer(Offers *offers)
{
    int32_t own[OWN_SEATS];
    EACH_SEAT (i)
        own[i] =
            later(offers->of[WITHOUT][i], later(offers->of[TO_THE_LEFT][i], offers->of[TO_THE_RIGHT][i]));
    int32_t best = team_latest(own);
    UNROLL
    for (int32_t choice = 0; choice < CHOICES; choice++) {
        EACH_SEAT (i)
            offers->of[choice][i] = pick_int(((offers->of[choice][i] ^ best) & CHOICES_MASK) != 0,
                                             offers->of[choice][i], NO_OFFER);
    }
    return best;
}

/* Gives each seat its offer, and returns the best. `count` of them are near enough to that. */
INLINE int32_t choose_offers(const FollowCuts *cuts, Offers *offers, int32_t *chosen, int32_t *count)
{
    int32_t best = take_best_offer(offers), least = bits_of(greater(of_bits(best) - cuts->branch_lag, 1.0f));
    *count = 1;
    EACH_SEAT (i)
        chosen[i] = best;
    UNROLL
    for (int32_t seat = 1; seat < SEATS; seat++) {
        int32_t offer = take_best_offer(offers);
        *count += offer >= least;
        EACH_SEAT (i)
            chosen[i] = pick_int(seat_of(i) == seat, offer, chosen[i]);
    }
    return best;
}

INLINE void follow_offer(const Probe *probe, const Views *views, int32_t offer, int32_t i, Sweep *sweep)
{
    Branch branch = branch_at(&sweep->branches, i);
    Mask takes = offered_choice(offer) != WITHOUT;
    float side = pick(offered_choice(offer) == TO_THE_LEFT, 1.0f, -1.0f), gains[HELIX_PARAMETERS];
    UNROLL
    for (int32_t row = 0; row < HELIX_PARAMETERS; row++)
        gains[row] =
            mad(side * views->words[SPEED_WORD][i], branch.covariance[cell(row, T0)], views->words[row][i]);
    correct(branch.covariance, branch.offsets, gains,
            pick(takes, reciprocal(miss_variance_cm2(views, i, side)), 0.0f),
            mad(-side, views->words[RADIUS_WORD][i], views->words[DISTANCE_WORD][i]));
    branch.choices = (int32_t)((uint32_t)branch.choices << 2) | offered_choice(offer);
    branch.score = pick(takes, sweep->floor_score + rank_of(offer), branch.score);
    branch.heard_cm = pick(takes, probe->live_cm, branch.heard_cm);
    put_branch(&sweep->branches, i, &branch);
}

/* A team that has no such probe only joins in. */
INLINE void meet_hit(const Physics *physics, Sweep *sweep, int32_t index)
{
    bool has_probe = TEAM_SIZE == 1 || index < sweep->probe_count;
    Probe probe = sweep->notes->probes[index];
    if (CHAMBER == RINGS && !has_probe) /* it is an old one, or none at all */
        probe.drift = &physics->drift;
    Views views;
    Offers offers;
    EACH_SEAT (i)
        weigh_hit(physics, &probe, has_probe, i, sweep, &views, &offers);
    int32_t chosen[OWN_SEATS], count, best = choose_offers(&physics->follow, &offers, chosen, &count);
    if (!has_probe)
        chosen[0] = member();
    UNROLL
    for (int32_t word = 0; word < BRANCH_WORDS; word++)
        change_seats(sweep->branches.words[word], chosen);
    UNROLL
    for (int32_t word = 0; word < VIEW_WORDS; word++)
        change_seats(views.words[word], chosen);
    if (!has_probe)
        return;
    EACH_SEAT (i)
        follow_offer(&probe, &views, chosen[i], i, sweep);
    sweep->branch_count = count;
    sweep->met_count++;
    float score = sweep->floor_score + rank_of(best);
    bool is_best = (offered_choice(best) != WITHOUT) & (score > sweep->best_score + sweep->hurdle);
    sweep->best_score = pick(is_best, score, sweep->best_score);
    /* The first seat's alone counts. */
    sweep->best_choices =
        pick_int(is_best, bits_of(sweep->branches.words[CHOICES_WORD][0]), sweep->best_choices);
    sweep->best_count = pick_int(is_best, sweep->met_count, sweep->best_count);
    sweep->hurdle = pick(is_best, 0.0f, sweep->hurdle);
    sweep->idle_cm = pick(is_best, 0.0f, sweep->idle_cm);
}

/* Whether another probe of the step has the same bit in MetHits: -1 if an earlier one, 1 if only a later. */
INLINE int32_t shares_bit(const Sweep *sweep, int32_t index)
{
    const Probe *probes = sweep->notes->probes;
    int32_t shares = 0;
    UNROLL
    for (int32_t i = STEP_PROBES - 1; i >= 0; i--)
        if (i < sweep->probe_count && i != index &&
            (probes[i].from_seed - probes[index].from_seed) % (32 * MET_WORDS) == 0)
            shares = i < index ? -1 : 1;
    return shares;
}

/* After a step's hits: notes them, and settles those that the branches are about to forget. A curler may take
 * one that stays off the track on a later turn. */
INLINE void keep_marks(Sweep *sweep)
{
    int32_t choices = bits_of(FIRST_SEAT(sweep->branches.words[CHOICES_WORD][0]));
    int32_t first = sweep->met_count - sweep->probe_count;
    MetHits *met = &sweep->notes->search.met;
    NO_UNROLL
    for (int32_t count = first + ((member() - first) & (TEAM_SIZE - 1)); count < sweep->met_count;
         count += TEAM_SIZE) {
        const Probe *probe = &sweep->notes->probes[count - first];
        int32_t *mark = &sweep->marks[count / TEAM_SIZE], shares = shares_bit(sweep, count - first);
        int32_t path = steps_of(sweep->path_cm + probe->ahead_cm, MARKS_PER_CM);
        *mark = halves(4 * probe->from_seed, (path & ~SHARES_BIT) | (shares ? SHARES_BIT : 0));
        if (shares >= 0)
            flip_met(met, probe->from_seed);
        if (count < sweep->first_count + OPEN_CHOICES)
            continue;
        mark -= OPEN_CHOICES / TEAM_SIZE;
        int32_t settled = *mark = with_choice(*mark, choices, sweep->met_count - 1 - count + OPEN_CHOICES);
        if (choice_of(settled) == WITHOUT && !(settled & SHARES_BIT))
            flip_met(met, settled >> 18);
    }
}

#endif
