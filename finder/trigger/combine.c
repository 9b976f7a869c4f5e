/* Goes through the ways to take one candidate of each ingredient, a handful at a time. */
#include "finder/trigger/round.h"

#include <string.h>

/* STRIDE choices are paired whether they are there or not, which spares a loop of unknown length. */
enum { HANDFUL = 128, STRIDE = 4, PAIR_ROOM = HANDFUL + STRIDE };

/* One ingredient's part in it. */
typedef struct {
    const Listed *choices;            /* its candidates that have its sign */
    int32_t starts[ROUND_EVENTS + 1]; /* of each event's */
    Pair pairs[PAIR_ROOM];            /* each adds a choice to a sum of the ingredients before */
    int32_t first_sum;                /* the place of the first pair's */
} Level;

typedef struct {
    Round *round;
    int32_t index;
    const Selection *selection;
    Level levels[TF_MAX_CANDIDATE_TRACKS];
    int32_t steps[ROUND_EVENTS];
} Combining;

/* Narrows `events` to those that have a choice. */
static bool list_choices(Combining *combining, int32_t depth, EventSet *events)
{
    Round *round = combining->round;
    const Ingredient ingredient = combining->selection->ingredients[depth];
    const Array *part = &round->decider->lists[ingredient.selection];
    Listed *choices =
        array_reset(&round->decider->choices[depth], part->count + STRIDE, sizeof *choices, round->error);
    if (!choices)
        return false;
    int32_t count = (int32_t)copy_entries(part->items, part->count, ingredient.sign, *events, choices);
    Level *level = &combining->levels[depth];
    level->choices = choices;
    memset(choices + count, 0, STRIDE * sizeof *choices);
    memset(level->starts, 0, sizeof level->starts);
    EventSet filled = 0;
    for (int32_t i = 0; i < count; i++) {
        level->starts[choices[i].event + 1] = i + 1;
        filled |= event_if(true, choices[i].event);
    }
    for (int32_t event = 1, end = 0; event <= ROUND_EVENTS; event++)
        level->starts[event] = end = level->starts[event] > end ? level->starts[event] : end;
    *events = filled;
    return true;
}

/* Whether two ingredients of one selection take this set the other way round too. */
static bool is_second_order(const Combining *combining, int32_t depth, Pair pair)
{
    const Candidate *all = combining->round->decider->candidates.items;
    const Ingredient later = combining->selection->ingredients[depth];
    const int32_t later_place = pair.other;
    while (depth--) {
        const Level *level = &combining->levels[depth];
        pair = depth ? level->pairs[pair.one - level->first_sum] : (Pair){0, pair.one};
        Ingredient earlier = combining->selection->ingredients[depth];
        if (earlier.selection == later.selection && earlier.sign * later.sign >= 0 &&
            later_place < pair.other && has_sign(all[later_place].charge, earlier.sign) &&
            has_sign(all[pair.other].charge, later.sign))
            return true;
    }
    return false;
}

static bool is_a_set(const Combining *combining, int32_t depth, Pair pair)
{
    const Candidate *all = combining->round->decider->candidates.items;
    return !share_a_track(&all[pair.one], &all[pair.other]) && !is_second_order(combining, depth, pair);
}

/* Few pass the cuts, so only those are made. */
static bool finish_pairs(Combining *combining, int32_t depth, size_t count)
{
    Round *round = combining->round;
    const Selection *selection = combining->selection;
    Array *candidates = &round->decider->candidates, *list = &round->decider->lists[combining->index];
    Pair *pairs = combining->levels[depth].pairs;
    for (const Limit *limit = selection->limits; limit < selection->limits + selection->limit_count; limit++)
        count = limit->quantity->sift_sums(candidates->items, pairs, count, limit->least, limit->most,
                                           &round->around);
    size_t listed = list->count, made = candidates->count;
    if (!array_extend(list, count, sizeof(Listed), round->error) ||
        !array_extend(candidates, count, sizeof(Candidate), round->error))
        return false;
    Listed *entries = list->items;
    Candidate *all = candidates->items;
    for (const Pair *pair = pairs; pair < pairs + count; pair++) {
        int32_t event = all[pair->one].event;
        if (!is_a_set(combining, depth, *pair))
            continue;
        if (is_full(entries, listed, event)) {
            round->chosen[combining->index].cut_short |= event_if(true, event);
            continue;
        }
        add_candidates(&all[pair->one], &all[pair->other], &all[made]);
        entries[listed++] = entry_of(all, made++);
    }
    list->count = listed;
    candidates->count = made;
    return true;
}

static bool pair_up(Combining *combining, int32_t depth, const Listed *sums, size_t sum_count);

// NOLINTNEXTLINE(misc-no-recursion): once for each ingredient
static bool pass_pairs_on(Combining *combining, int32_t depth, size_t count)
{
    if (depth + 1 == combining->selection->ingredient_count)
        return finish_pairs(combining, depth, count);
    Candidate *all = combining->round->decider->candidates.items;
    const Level *level = &combining->levels[depth];
    Listed sums[PAIR_ROOM];
    size_t sum_count = 0;
    for (size_t i = 0; i < count; i++)
        if (is_a_set(combining, depth, level->pairs[i])) {
            size_t place = (size_t)level->first_sum + i;
            add_candidates(&all[level->pairs[i].one], &all[level->pairs[i].other], &all[place]);
            sums[sum_count++] = entry_of(all, place);
        }
    return pair_up(combining, depth + 1, sums, sum_count);
}

// NOLINTNEXTLINE(misc-no-recursion)
static bool pair_up(Combining *combining, int32_t depth, const Listed *sums, size_t sum_count)
{
    Level *level = &combining->levels[depth];
    const Listed *choices = level->choices;
    size_t count = 0;
    for (size_t i = 0; i < sum_count; i++) {
        const Listed sum = sums[i];
        ptrdiff_t next = level->starts[sum.event], end = level->starts[sum.event + 1];
        if ((combining->steps[sum.event] += (int32_t)(end - next)) > TF_MAX_COMBINING_STEPS)
            continue;
        do {
            Pair *pairs = level->pairs + count;
#pragma GCC unroll 4
            for (ptrdiff_t k = 0; k < STRIDE; k++)
                pairs[k] = (Pair){sum.place, choices[next + k].place};
            count += (size_t)(end - next < STRIDE ? end - next : STRIDE);
            if (count >= HANDFUL && !pass_pairs_on(combining, depth, count))
                return false;
            count = count >= HANDFUL ? 0 : count;
        } while ((next += STRIDE) < end);
    }
    return pass_pairs_on(combining, depth, count);
}

bool combine(Round *round, int32_t index, EventSet events)
{
    Combining combining; /* too large to be cleared each time */
    combining.round = round;
    combining.index = index;
    combining.selection = &round->trigger->selections[index];
    const int32_t depths = combining.selection->ingredient_count;
    /* The first comes last, and so has choices only where all have. */
    for (int32_t depth = depths - 1; events && depth >= 0; depth--)
        if (!list_choices(&combining, depth, &events))
            return false;
    if (!events || depths < 2)
        return true;
    Array *candidates = &round->decider->candidates, *list = &round->decider->lists[index];
    for (int32_t depth = 1; depth + 1 < depths; depth++) {
        combining.levels[depth].first_sum = (int32_t)candidates->count;
        if (!array_extend(candidates, PAIR_ROOM, sizeof(Candidate), round->error))
            return false;
    }
    const Level *first = combining.levels;
    for (int32_t event = 0; event < ROUND_EVENTS; event++)
        combining.steps[event] = first->starts[event + 1] - first->starts[event];
    if (!pair_up(&combining, 1, first->choices, (size_t)first->starts[ROUND_EVENTS]))
        return false;
    /* Which of their sets were reached depends on the other events. */
    EventSet exhausted = 0;
    for (int32_t event = 0; event < ROUND_EVENTS; event++)
        exhausted |= event_if(combining.steps[event] > TF_MAX_COMBINING_STEPS, event);
    round->chosen[index].cut_short |= exhausted;
    if (exhausted)
        list->count = copy_entries(list->items, list->count, 0, ~exhausted, list->items);
    return true;
}
