#include "finder/trigger/decide.h"

#include "finder/base/hash.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { FETCH_AHEAD_TRACKS = 32 };

/* One selection's candidates in the current event. */
typedef struct {
    bool is_known, is_cut_short;
    int32_t count;
    Candidate *candidates; /* room for TF_MAX_CANDIDATES */
} Chosen;

typedef struct {
    const TfTrigger *trigger;
    const EventList *list;
    Occasion around;
    const Member *members;
    size_t first_v0, v0_end;
    uint64_t identity; /* of the event, for the prescales */
    Chosen chosen[MAX_SELECTIONS];
} Trial;

static const Candidate no_particle = {
    .momentum = {NAN, NAN, NAN, NAN}, .quality = NAN, .probability = NAN, .kind = OF_EVENT};

/* For one more. */
static bool has_room(Chosen *chosen)
{
    chosen->is_cut_short |= chosen->count == TF_MAX_CANDIDATES;
    return chosen->count < TF_MAX_CANDIDATES;
}

static void offer(const Trial *trial, const Selection *selection, const Candidate *candidate, Chosen *chosen)
{
    for (const Limit *limit = selection->limits; limit < selection->limits + selection->limit_count;
         limit++) {
        double value = limit->quantity->of(candidate, &trial->around);
        if (!(value >= limit->least && value <= limit->most))
            return;
    }
    if (has_room(chosen))
        chosen->candidates[chosen->count++] = *candidate;
}

/* A source has no cuts. */
static void gather(const Trial *trial, const Source *source, Chosen *chosen)
{
    const TfTracks *batch = trial->around.batch;
    if (source->kind == OF_EVENT)
        chosen->candidates[chosen->count++] = no_particle;
    for (size_t v0 = trial->first_v0; source->kind == OF_V0 && v0 < trial->v0_end && has_room(chosen); v0++)
        take_v0(source, batch, (int32_t)v0, trial->list->first_track_id,
                &chosen->candidates[chosen->count++]);
    for (int32_t i = 0; source->kind == OF_TRACK && i < trial->around.event->n_tracks; i++) {
        const TfTrack *track = trial->members[i].track;
        if (track->charge && has_room(chosen))
            take_track(source, batch, (int32_t)(track - batch->tracks), &chosen->candidates[chosen->count++]);
    }
}

static bool has_sign(const Candidate *candidate, int32_t sign)
{
    return !sign | (candidate->charge * sign > 0);
}

/* Whether each set that two ingredients of one selection can both take would come twice. */
static bool is_second_order(const Candidate *candidates, Ingredient earlier, int32_t earlier_pick,
                            Ingredient later, int32_t later_pick)
{
    return earlier.selection == later.selection && earlier.sign * later.sign >= 0 &&
           later_pick < earlier_pick && has_sign(&candidates[later_pick], earlier.sign) &&
           has_sign(&candidates[earlier_pick], later.sign);
}

/* The candidates that have an ingredient's sign. */
typedef struct {
    int32_t count;
    int16_t places[TF_MAX_CANDIDATES];
} Choices;

/* Signs come at random, so this sorts them out without a branch. */
static void list_choices(const Chosen *part, int32_t sign, Choices *choices)
{
    int32_t count = 0;
    for (int32_t place = 0; place < part->count; place++) {
        choices->places[count] = (int16_t)place;
        count += has_sign(&part->candidates[place], sign);
    }
    choices->count = count;
}

/* Goes through the ways to take one candidate of each ingredient, depth first. */
static void combine(const Trial *trial, const Selection *selection, Chosen *chosen)
{
    const Ingredient *ingredients = selection->ingredients;
    Choices choices[TF_MAX_CANDIDATE_TRACKS];
    choices->count = 0;
    for (int32_t i = 0; i < selection->ingredient_count; i++) {
        list_choices(&trial->chosen[ingredients[i].selection], ingredients[i].sign, &choices[i]);
        if (!choices[i].count)
            return;
    }
    Candidate room[TF_MAX_CANDIDATE_TRACKS];
    const Candidate *sums[TF_MAX_CANDIDATE_TRACKS];
    int32_t tried[TF_MAX_CANDIDATE_TRACKS] = {0}, picks[TF_MAX_CANDIDATE_TRACKS];
    for (int32_t depth = 0, steps = 0; depth >= 0;) {
        if (tried[depth] == choices[depth].count) {
            tried[depth--] = 0;
            continue;
        }
        if (++steps > TF_MAX_COMBINING_STEPS) {
            chosen->is_cut_short = true;
            return;
        }
        const Candidate *candidates = trial->chosen[ingredients[depth].selection].candidates;
        picks[depth] = choices[depth].places[tried[depth]++];
        const Candidate *picked = &candidates[picks[depth]];
        bool fits = true;
        for (int32_t i = 0; i < depth; i++)
            fits &= !is_second_order(candidates, ingredients[i], picks[i], ingredients[depth], picks[depth]);
        if (!fits || (depth && !join_candidates(sums[depth - 1], picked, &room[depth])))
            continue;
        sums[depth] = depth ? &room[depth] : picked;
        if (depth + 1 < selection->ingredient_count)
            depth++;
        else
            offer(trial, selection, sums[depth], chosen);
    }
}

static bool passes_prescale(const Trial *trial, const Selection *selection)
{
    if (selection->prescale <= 1)
        return true;
    uint64_t draw = stir(stir(stir_bytes(trial->identity, selection->name, strlen(selection->name)), 0), 0);
    return draw % (uint64_t)selection->prescale == 0;
}

/* Works a selection out when it is first asked for, so that a combination that lacks its first ingredient
 * costs no more. It recurses only to earlier selections. */
static const Chosen *choose(Trial *trial, int32_t index) // NOLINT(misc-no-recursion)
{
    const Selection *selection = &trial->trigger->selections[index];
    Chosen *chosen = &trial->chosen[index];
    if (chosen->is_known)
        return chosen;
    *chosen = (Chosen){.is_known = true, .candidates = chosen->candidates};
    if (index < SOURCE_COUNT)
        gather(trial, &sources[index], chosen);
    if (index < SOURCE_COUNT || !passes_prescale(trial, selection))
        return chosen;
    for (int32_t i = 0; i < selection->ingredient_count; i++) {
        const Chosen *part = &trial->chosen[selection->ingredients[i].selection];
        if (!part->is_known)
            choose(trial, selection->ingredients[i].selection);
        if (selection->combines && !part->count && !part->is_cut_short) {
            chosen->is_cut_short = false;
            return chosen;
        }
        chosen->is_cut_short |= part->is_cut_short;
        for (int32_t j = 0; !selection->combines && j < part->count; j++)
            if (has_sign(&part->candidates[j], selection->ingredients[i].sign))
                offer(trial, selection, &part->candidates[j], chosen);
    }
    if (selection->combines)
        combine(trial, selection, chosen);
    if (chosen->count < selection->at_least || chosen->count > selection->at_most)
        chosen->count = 0;
    return chosen;
}

/* Never by its mass, which would make a peak of anything. */
static const Candidate *likeliest(const Chosen *chosen)
{
    const Candidate *best = chosen->count ? chosen->candidates : &no_particle;
    for (const Candidate *other = chosen->candidates; other < chosen->candidates + chosen->count; other++)
        best = other->quality * other->probability > best->quality * best->probability ? other : best;
    return best;
}

static bool try_lines(Trial *trial, Array *decisions, TfError *error)
{
    const TfTrigger *trigger = trial->trigger;
    const TfEvent *event = trial->around.event;
    for (int32_t index = 0; index < trigger->count; index++)
        trial->chosen[index].is_known = false;
    for (int32_t index = SOURCE_COUNT, line = -1; index < trigger->count; index++) {
        if (!trigger->selections[index].is_line)
            continue;
        line++;
        const Chosen *chosen = choose(trial, index);
        if (!chosen->count && !chosen->is_cut_short)
            continue;
        TfDecision *decision = array_extend(decisions, 1, sizeof *decision, error);
        if (!decision)
            return false;
        memset(decision, 0, sizeof *decision); /* so that its padding has no stray bytes */
        decision->event_id = event->event_id;
        decision->t0_ns = event->t0_ns;
        decision->t0_frac_as = event->t0_frac_as;
        decision->has_t0 = event->has_t0;
        memcpy(decision->line, trigger->selections[index].name, sizeof decision->line);
        decision->line_index = line;
        decision->n_candidates = chosen->count;
        decision->cut_short = chosen->is_cut_short;
        describe_candidate(likeliest(chosen), &trial->around, trial->list->first_track_id, decision);
    }
    return true;
}

/* A GPU's results are in no cache. An event's tracks lie near each other, and those of the next after them.
 */
static void fetch_ahead(const TfTracks *batch, const Member *members, int32_t count, size_t *fetched)
{
    size_t end = count ? (size_t)(members[count - 1].track - batch->tracks) + FETCH_AHEAD_TRACKS : 0;
    for (; *fetched < end && *fetched < batch->count; ++*fetched) {
        __builtin_prefetch(&batch->tracks[*fetched].charge);
        __builtin_prefetch(&batch->particles[*fetched]);
        __builtin_prefetch(&batch->particles[*fetched].p_gev_as[TF_PROTON]);
    }
}

bool decide(Decider *decider, const TfTrigger *trigger, TfHitKind kind, const EventList *list, TfError *error)
{
    const TfTracks *batch = &list->batch;
    Trial trial = {trigger, list, {batch, .collision = no_particle.momentum}, .members = list->members};
    if (trigger->beam_gev > 0)
        trial.around.collision = collision_at(trigger->beam_gev);
    Candidate *room =
        array_reset(&decider->room, (size_t)trigger->count * TF_MAX_CANDIDATES, sizeof *room, error);
    if (!room)
        return false;
    for (int32_t index = 0; index < trigger->count; index++, room += TF_MAX_CANDIDATES)
        trial.chosen[index].candidates = room;
    decider->decisions.count = 0;
    for (size_t i = 0, fetched = 0; i < batch->event_count; i++) {
        const TfEvent *event = trial.around.event = &batch->events[i];
        fetch_ahead(batch, trial.members, event->n_tracks, &fetched);
        for (trial.first_v0 = trial.v0_end;
             trial.v0_end < batch->v0_count && batch->v0s[trial.v0_end].event_id == event->event_id;)
            trial.v0_end++;
        /* A stream's event ids count from the start of a part of the run, and its times do not. */
        trial.identity = kind == TF_STREAM ? stir(stir(0, (uint64_t)event->t0_ns), event->t0_frac_as)
                                           : stir(0, (uint64_t)event->event_id);
        if (!try_lines(&trial, &decider->decisions, error))
            return false;
        trial.members += event->n_tracks;
    }
    return true;
}

void decider_attach(const Decider *decider, TfTracks *batch)
{
    batch->decision_count = decider->decisions.count;
    batch->decisions = decider->decisions.items;
}

void decider_renumber(Decider *decider, int64_t first_track_id, int64_t first_event_id)
{
    for (size_t i = 0; i < decider->decisions.count; i++) {
        TfDecision *decision = (TfDecision *)decider->decisions.items + i;
        decision->event_id += first_event_id;
        for (int track = 0; track < TF_MAX_CANDIDATE_TRACKS && decision->has_track_id[track]; track++)
            decision->track_ids[track] += first_track_id;
    }
}

void decider_free(Decider *decider)
{
    free(decider->decisions.items);
    free(decider->room.items);
}
