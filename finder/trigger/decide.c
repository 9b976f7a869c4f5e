#include "finder/trigger/decide.h"

#include "finder/base/hash.h"
#include "finder/trigger/round.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool gather(Round *round, int32_t index, EventSet events)
{
    Decider *decider = round->decider;
    const Source *source = &sources[index];
    const Array *origins = source->kind == OF_TRACK ? &decider->tracks
                           : source->kind == OF_V0  ? &decider->v0s
                                                    : &decider->events;
    Listed *entries = array_extend(&decider->lists[index], origins->count, sizeof *entries, round->error);
    if (!entries)
        return false;
    size_t count = copy_entries(origins->items, origins->count, 0, events, entries);
    if (source->kind == OF_TRACK)
        count = sift_tracks(source, round->trigger->selections[index].demand, round->around.batch, entries,
                            count);
    decider->lists[index].count -= origins->count - count;
    size_t first = decider->candidates.count;
    if (!array_extend(&decider->candidates, count, sizeof(Candidate), round->error))
        return false;
    make_candidates(source, &round->around, entries, count, decider->candidates.items, first);
    return true;
}

static bool take_all(Round *round, int32_t index, EventSet events)
{
    const Selection *selection = &round->trigger->selections[index];
    Array *list = &round->decider->lists[index];
    for (int32_t i = 0; i < selection->ingredient_count; i++) {
        const Array *part = &round->decider->lists[selection->ingredients[i].selection];
        Listed *entries = array_extend(list, part->count, sizeof *entries, round->error);
        if (!entries)
            return false;
        size_t count =
            copy_entries(part->items, part->count, selection->ingredients[i].sign, events, entries);
        for (const Limit *limit = selection->limits; limit < selection->limits + selection->limit_count;
             limit++)
            count = limit->quantity->sift(round->decider->candidates.items, entries, count, limit->least,
                                          limit->most, &round->around);
        list->count -= part->count - count;
    }
    return true;
}

/* A counting sort, which keeps the order within an event. */
static bool sort_by_event(Round *round, Array *list)
{
    Listed *entries = list->items,
           *copy = array_reset(&round->decider->choices[0], list->count, sizeof *copy, round->error);
    if (!copy)
        return false;
    int32_t starts[ROUND_EVENTS + 1] = {0};
    for (size_t i = 0; i < list->count; i++)
        starts[(copy[i] = entries[i]).event + 1]++;
    for (int32_t event = 1; event < ROUND_EVENTS; event++)
        starts[event] += starts[event - 1];
    for (size_t i = 0; i < list->count; i++)
        entries[starts[copy[i].event]++] = copy[i];
    return true;
}

static EventSet events_with_at_least(const Array *list, int64_t count)
{
    const Listed *entries = list->items;
    EventSet events = 0;
    for (size_t last = (size_t)count - 1; last < list->count; last++)
        events |=
            event_if(entries[last + 1 - (size_t)count].event == entries[last].event, entries[last].event);
    return events;
}

/* Cuts short the events that are over full, and empties those with too few or too many for the selection. */
static void apply_counts(const Selection *selection, Array *list, Chosen *chosen)
{
    Listed *entries = list->items;
    EventSet over_full = events_with_at_least(list, TF_MAX_CANDIDATES + 1);
    if (over_full) {
        size_t kept = 0;
        for (size_t i = 0; i < list->count; i++)
            if (!is_full(entries, kept, entries[i].event))
                entries[kept++] = entries[i];
        list->count = kept;
        chosen->cut_short |= over_full;
    }
    EventSet too_many = events_with_at_least(list, selection->at_most + 1);
    chosen->filled = events_with_at_least(list, selection->at_least) & ~too_many;
    if (too_many || selection->at_least > 1)
        list->count = copy_entries(entries, list->count, 0, chosen->filled, entries);
}

/* A line that counts an event's tracks need not look at those that have too few. */
static EventSet with_enough_tracks(const Round *round, const Selection *selection)
{
    bool counts_tracks = selection->at_least > 1 && selection->ingredient_count == 1 &&
                         selection->ingredients->selection < SOURCE_COUNT && selection->kinds == OF_TRACK;
    return counts_tracks ? events_with_at_least(&round->decider->tracks, selection->at_least) : ~(EventSet)0;
}

static EventSet after_prescale(const Round *round, const Selection *selection, EventSet events)
{
    if (selection->prescale <= 1 || !events)
        return events;
    EventSet drawn = 0;
    size_t name_bytes = strlen(selection->name);
    for (int32_t place = 0; place < round->event_count; place++) {
        const TfEvent *event = &round->around.events[place];
        /* A stream's event ids count from the start of a part of the run, and its times do not. */
        uint64_t identity = round->kind == TF_STREAM
                                ? stir(stir(0, (uint64_t)event->t0_ns), event->t0_frac_as)
                                : stir(0, (uint64_t)event->event_id);
        uint64_t draw = stir(stir(stir_bytes(identity, selection->name, name_bytes), 0), 0);
        drawn |= event_if(draw % (uint64_t)selection->prescale == 0, place);
    }
    return events & drawn;
}

/* Works a selection out for the events in which it is first asked for, so that a combination that lacks its
 * first ingredient costs no more. It recurses only to earlier selections. */
static bool choose(Round *round, int32_t index, EventSet asked) // NOLINT(misc-no-recursion)
{
    const Selection *selection = &round->trigger->selections[index];
    Chosen *chosen = &round->chosen[index];
    EventSet tried = after_prescale(round, selection, asked & ~chosen->known), cut_short = 0;
    tried &= with_enough_tracks(round, selection);
    chosen->known |= asked;
    for (int32_t i = 0; tried && i < selection->ingredient_count; i++) {
        const Chosen *part = &round->chosen[selection->ingredients[i].selection];
        if (!choose(round, selection->ingredients[i].selection, tried))
            return false;
        cut_short |= part->cut_short;
        if (selection->combines)
            tried &= part->filled | part->cut_short;
    }
    if (!tried)
        return true;
    chosen->cut_short |= cut_short & tried;
    Array *list = &round->decider->lists[index];
    bool may_mingle = list->count || (!selection->combines && selection->ingredient_count > 1);
    if (!(index < SOURCE_COUNT  ? gather
          : selection->combines ? combine
                                : take_all)(round, index, tried) ||
        (may_mingle && list->count > 1 && !sort_by_event(round, list)))
        return false;
    apply_counts(selection, list, chosen);
    return true;
}

/* Never by its mass, which would make a peak of anything. */
static Candidate likeliest(const Round *round, int32_t index, int32_t event, int32_t *count)
{
    const Candidate *all = round->decider->candidates.items, *best = NULL;
    const Array *list = &round->decider->lists[index];
    for (size_t i = 0; i < list->count; i++) {
        Listed entry = ((const Listed *)list->items)[i];
        if (entry.event != event)
            continue;
        const Candidate *other = &all[entry.place];
        ++*count;
        if (!best || other->quality * other->probability > best->quality * best->probability)
            best = other;
    }
    return best ? *best : no_particle(event);
}

static bool write_decisions(const Round *round, int32_t place)
{
    const TfTrigger *trigger = round->trigger;
    const TfEvent *event = &round->around.events[place];
    for (int32_t index = SOURCE_COUNT, line = -1; index < trigger->count; index++) {
        const Chosen *chosen = &round->chosen[index];
        line += trigger->selections[index].is_line;
        if (!trigger->selections[index].is_line || !is_in(chosen->filled | chosen->cut_short, place))
            continue;
        TfDecision *decision = array_extend(&round->decider->decisions, 1, sizeof *decision, round->error);
        if (!decision)
            return false;
        memset(decision, 0, sizeof *decision); /* so that its padding has no stray bytes */
        decision->event_id = event->event_id;
        decision->t0_ns = event->t0_ns;
        decision->t0_frac_as = event->t0_frac_as;
        decision->has_t0 = event->has_t0;
        memcpy(decision->line, trigger->selections[index].name, sizeof decision->line);
        decision->line_index = line;
        decision->cut_short = is_in(chosen->cut_short, place);
        Candidate best = likeliest(round, index, place, &decision->n_candidates);
        describe_candidate(&best, &round->around, decision);
    }
    return true;
}

static bool try_lines(Round *round)
{
    const TfTrigger *trigger = round->trigger;
    memset(round->chosen, 0, (size_t)trigger->count * sizeof *round->chosen);
    round->decider->candidates.count = 0;
    for (int32_t index = 0; index < trigger->count; index++)
        round->decider->lists[index].count = 0;
    EventSet fired = 0;
    for (int32_t index = SOURCE_COUNT; index < trigger->count; index++) {
        if (!trigger->selections[index].is_line)
            continue;
        if (!choose(round, index, ~(EventSet)0 >> (ROUND_EVENTS - round->event_count)))
            return false;
        fired |= round->chosen[index].filled | round->chosen[index].cut_short;
    }
    for (; fired; fired &= fired - 1)
        if (!write_decisions(round, __builtin_ctzll(fired)))
            return false;
    return true;
}

/* Lists the charged tracks of the round's events, and moves `members` past them. */
static bool list_tracks(Round *round, const int32_t **members)
{
    const TfTracks *batch = round->around.batch;
    size_t total = 0, count = 0;
    for (int32_t event = 0; event < round->event_count; event++)
        total += (size_t)round->around.events[event].n_tracks;
    Listed *tracks = array_reset(&round->decider->tracks, total + 1, sizeof *tracks, round->error);
    if (!tracks)
        return false;
    memset(tracks, 0, total * sizeof *tracks);
    for (int32_t event = 0, first = 0; event < round->event_count;
         first += round->around.events[event++].n_tracks)
        tracks[first].event = (int16_t)event;
    for (int32_t i = 0, event = 0; (size_t)i < total; i++) {
        const int32_t place = (*members)[i];
        event = tracks[i].event > event ? tracks[i].event : event;
        tracks[count] = (Listed){place, (int16_t)event, batch->tracks[place].charge};
        count += batch->tracks[place].charge != 0;
    }
    *members += total;
    round->decider->tracks.count = count;
    return true;
}

static bool list_events_and_v0s(Round *round, size_t *next_v0)
{
    const TfTracks *batch = round->around.batch;
    Decider *decider = round->decider;
    Listed *events = array_reset(&decider->events, (size_t)round->event_count, sizeof *events, round->error);
    if (!events || !array_reset(&decider->v0s, 0, sizeof(Listed), round->error))
        return false;
    for (int32_t event = 0; event < round->event_count; event++) {
        events[event] = (Listed){event, (int16_t)event, 0};
        while (*next_v0 < batch->v0_count &&
               batch->v0s[*next_v0].event_id == round->around.events[event].event_id) {
            Listed *v0 = array_extend(&decider->v0s, 1, sizeof *v0, round->error);
            if (!v0)
                return false;
            *v0 = (Listed){(int32_t)(*next_v0)++, (int16_t)event, 0};
        }
    }
    return true;
}

bool decide(Decider *decider, const TfTrigger *trigger, TfHitKind kind, EventList *list, TfError *error)
{
    TfTracks *batch = &list->batch;
    Round round = {trigger, kind, decider, error, .around = {batch, list->first_track_id}};
    round.around.collision =
        trigger->beam_gev > 0 ? collision_at(trigger->beam_gev) : no_particle(0).momentum;
    decider->decisions.count = 0;
    const int32_t *members = list->members;
    for (size_t first = 0, next_v0 = 0; first < batch->event_count; first += ROUND_EVENTS) {
        size_t left = batch->event_count - first;
        round.around.events = batch->events + first;
        round.event_count = left < ROUND_EVENTS ? (int32_t)left : ROUND_EVENTS;
        if (!list_tracks(&round, &members) || !list_events_and_v0s(&round, &next_v0) || !try_lines(&round))
            return false;
    }
    batch->decision_count = decider->decisions.count;
    batch->decisions = decider->decisions.items;
    return true;
}

void decider_free(Decider *decider)
{
    free(decider->decisions.items);
    free(decider->tracks.items);
    free(decider->v0s.items);
    free(decider->events.items);
    free(decider->candidates.items);
    for (int32_t index = 0; index < MAX_SELECTIONS; index++)
        free(decider->lists[index].items);
    for (int32_t depth = 0; depth < TF_MAX_CANDIDATE_TRACKS; depth++)
        free(decider->choices[depth].items);
}
