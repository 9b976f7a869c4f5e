/* Finds the hits along one step of a sweep, in any direction. The team shares out the layers. */
#ifndef CHAMBER_CORRIDOR_H
#define CHAMBER_CORRIDOR_H

#include "finder/stages/chamber/chamber.h"
#include "finder/stages/fit/propagation.h"
#include "finder/stages/simt/team.h"

/* The hits that a sweep has met, by their distance from its seed. Hits 1,024 apart share a bit. */
enum { MET_WORDS = 32 };
typedef struct {
    uint32_t words[MET_WORDS];
} MetHits;

INLINE bool was_met(const MetHits *met, int32_t from_seed)
{
    return met->words[from_seed >> 5 & (MET_WORDS - 1)] >> (from_seed & 31) & 1;
}

INLINE void flip_met(MetHits *met, int32_t from_seed)
{
    team_flip_bits(&met->words[from_seed >> 5 & (MET_WORDS - 1)], 1u << (from_seed & 31));
}

/* A sighted hit is one word, which sorts by path:  path << 20 | tag << 13 | entry. */
enum {
    STEP_SIGHTINGS = SEATS + 1,
    NOTHING_SIGHTED = INT32_MAX,
    ENTRY_BITS = 13,
    PATH_SHIFT = ENTRY_BITS + 7
};
#define SIGHTED_STEPS_PER_CM 128.0f
#define LONGEST_STEP_CM 14.0f /* that a sighting's path has room for */
static_assert(MAX_FRAME_ENTRIES <= 1 << ENTRY_BITS, "a frame's entries must fit a sighting");

INLINE int32_t sighting_of(float path)
{
    return whole((path + LOOK_BACK_CM) * SIGHTED_STEPS_PER_CM) << PATH_SHIFT;
}

INLINE int32_t sighted_entry(int32_t sighted)
{
    return sighted & ((1 << ENTRY_BITS) - 1);
}

INLINE int32_t sighted_tag(int32_t sighted)
{
    return (sighted & ((1 << PATH_SHIFT) - 1)) >> ENTRY_BITS;
}

INLINE float sighted_cm(int32_t sighted)
{
    return mad(to_real(sighted >> PATH_SHIFT), 1 / SIGHTED_STEPS_PER_CM, -LOOK_BACK_CM);
}

typedef struct {
    float path_cm, miss_cm;
} Glimpse;

/* One step's search, in the team's memory: any thread of the warp may examine a hit for it. */
typedef struct {
    alignas(16) float x_cm;
    float y_cm, cos_phi, sin_phi;
    float curvature_per_cm, length_cm, half_width_cm, blinding_cm;
    Leanings leanings;
    Interval times;
    int32_t from_ticks, first_entry, oldest_from_seed; /* of the window */

    int32_t nearest[STEP_SIGHTINGS];    /* in order */
    int32_t blind_from, minus_blind_to; /* the first and last hit that can only have blinded a tube */
    int32_t has_no_dead_tube;
    MetHits met;
} Search;

/* A rough and quick pass_wire(). A skewed wire is taken where it comes closest. */
INLINE Glimpse glimpse(const Pose *pose, Wire wire, const Leaning *leaning)
{
    Sighting point = sight_from(pose, wire.x_cm, wire.y_cm);
    float du_cm = clamp(-point.distance_cm * leaning->u_per_left, leaning->least_cm, leaning->most_cm);
    float ahead_cm = mad(du_cm, leaning->ahead_per_u, point.ahead_cm);
    float left_cm = mad(du_cm, leaning->left_per_u, point.left_cm), inward = pose->curvature_per_cm * left_cm;
    Glimpse seen = {ahead_cm * mad(inward, mad(inward, 0.5f, 1.0f), 1.0f),
                    magnitude(mad(-0.5f * pose->curvature_per_cm, square(ahead_cm), left_cm))};
    return seen;
}

/* A suspect is an entry in the corridor's rectangle, spelled as a sighting without its path. */
INLINE Entry entry_of(const Bunch *bunch, const Search *search, int32_t suspect)
{
    return bunch->entries[search->first_entry + sighted_entry(suspect)];
}

INLINE bool is_in_time(const Search *search, Entry entry)
{
    return (entry.key >> 1 >= search->from_ticks) & (entry.key >> 1 <= search->times.to_ticks);
}

/* All that has to be looked up of a suspect. */
typedef struct {
    Wire wire;
    Lean lean;
    int32_t key, is_old;
    float lesser_reach_cm;
} Evidence;

INLINE Evidence evidence_on(const Bunch *bunch, const Search *search, int32_t suspect, Entry entry)
{
    int32_t tube = LABELLED_TUBE(entry.label), tag = sighted_tag(suspect);
    Evidence evidence = {nominal_wire(&bunch->detector, tube), bunch->detector.leans[LEAN_INDEX(tube, tag)],
                         entry.key, was_met(&search->met, search->oldest_from_seed + (entry.label & 0xffff)),
                         lesser_reach_cm(bunch, tag)};
    return evidence;
}

/* Its path as in a sighting, in at most one of these. The others are NOTHING_SIGHTED. */
typedef struct {
    int32_t sighted, blinding;
} Verdict;

INLINE Verdict examine(const Search *search, Evidence evidence)
{
    Pose pose = {search->x_cm, search->y_cm, 0.0f, search->cos_phi, search->sin_phi, search->curvature_per_cm,
                 0.0f,         0.0f};
    Leaning leaning = leaning_of(&search->leanings, evidence.lean);
    Glimpse seen = glimpse(&pose, evidence.wire, &leaning);
    Mask is_barred = evidence.is_old | (evidence.key & 1) | (evidence.key >> 1 < search->times.from_ticks);
    /* Steps overlap, and a hit of the last one is no excuse. */
    Mask is_inside = (seen.path_cm > pick(evidence.is_old, LOOK_BACK_CM, -LOOK_BACK_CM)) &
                     (seen.path_cm <= search->length_cm) &
                     (seen.miss_cm <
                      pick(is_barred, search->blinding_cm, search->half_width_cm) - evidence.lesser_reach_cm);
    int32_t path = pick_int(is_inside, sighting_of(pick(is_inside, seen.path_cm, 0.0f)), NOTHING_SIGHTED);
    Verdict verdict = {pick_int(is_barred, NOTHING_SIGHTED, path),
                       pick_int(is_barred, path, NOTHING_SIGHTED)};
    return verdict;
}

INLINE void note_blinding(Search *search, int32_t blinding)
{
    team_lower(&search->blind_from, blinding);
    team_lower(&search->minus_blind_to, blinding == NOTHING_SIGHTED ? 0 : -blinding);
}

/* In whatever order threads do this, the list ends up with the nearest. */
INLINE void note_sighting(Search *search, int32_t sighted)
{
    UNROLL
    for (int32_t i = 0; i < STEP_SIGHTINGS; i++)
        sighted = later(team_lower(&search->nearest[i], sighted), sighted);
}

/* A row's suspects, which follow one another. */
typedef struct {
    int32_t first, count;
} Run;

INLINE Run run_in(const Bunch *bunch, const Window *window, const Frontage *frontage, int32_t layer,
                  bool wanted, Search *search)
{
    RowStretch row = stretch_in(&bunch->detector, frontage, layer, wanted);
    Stretch stretch = row.tubes;
    if (bunch->detector.dead_count && wanted && has_dead_tube(&bunch->detector, stretch))
        team_lower(&search->has_no_dead_tube, 0);
    Entries entries = entries_of(bunch, window, wanted ? stretch.begin : 0, wanted ? stretch.end : 0);
    Run run = {row.tag << ENTRY_BITS | entries.begin, later(entries.end - entries.begin, 0)};
    return run;
}

#ifdef __CUDACC__

/* One corridor may hold ten times the suspects of the next, so the warp shares out those of all its teams.
 * Their searches lie `stride` bytes apart. */
INLINE void examine_runs(const Bunch *bunch, Search *search, int32_t stride, Run one, Run other)
{
    const Entry *frame = bunch->entries + search->first_entry;
    prefetch(frame + sighted_entry(one.first));
    prefetch(frame + sighted_entry(other.first));
    int32_t lane = threadIdx.x % 32, end = one.count + other.count;
    UNROLL
    for (int32_t distance = 1; distance < 32; distance *= 2) {
        int32_t before = __shfl_up_sync(~0u, end, distance);
        end += lane < distance ? 0 : before;
    }
    int32_t middle = end - other.count, total = __shfl_sync(~0u, end, 31);
    NO_UNROLL
    for (int32_t index = lane; index - lane < total; index += 32) {
        int32_t owner = 0;
        UNROLL
        for (int32_t half = 16; half; half /= 2)
            owner += __shfl_sync(~0u, end, owner + half - 1) <= index ? half : 0;
        int32_t past = index - __shfl_sync(~0u, middle, owner);
        int32_t before = __shfl_sync(~0u, one.first + one.count, owner),
                after = __shfl_sync(~0u, other.first, owner);
        if (index >= total)
            continue;
        Search *own = (Search *)((char *)search + (owner / TEAM_SIZE - lane / TEAM_SIZE) * stride);
        int32_t suspect = past + (past < 0 ? before : after);
        Entry entry = entry_of(bunch, own, suspect);
        Verdict verdict = examine(own, evidence_on(bunch, own, suspect, entry));
        if (is_in_time(own, entry) && verdict.blinding != NOTHING_SIGHTED)
            note_blinding(own, verdict.blinding);
        if (is_in_time(own, entry) && verdict.sighted != NOTHING_SIGHTED)
            note_sighting(own, verdict.sighted | suspect);
    }
}

INLINE void examine_rows(const Bunch *bunch, const Window *window, const Frontage *frontage, Stretch layers,
                         Search *search, int32_t stride)
{
    NO_UNROLL
    for (int32_t layer = layers.begin + member(); any_team(layer < layers.end); layer += 2 * TEAM_SIZE)
        examine_runs(
            bunch, search, stride, run_in(bunch, window, frontage, layer, layer < layers.end, search),
            run_in(bunch, window, frontage, layer + TEAM_SIZE, layer + TEAM_SIZE < layers.end, search));
}

#else

/* Suspects that a core examines together, each in a lane of its vector. */
enum { BATCH_SUSPECTS = 8 };
typedef struct {
    float x_cm[BATCH_SUSPECTS], y_cm[BATCH_SUSPECTS], dx_dz[BATCH_SUSPECTS], dy_dz[BATCH_SUSPECTS],
        lesser_reach_cm[BATCH_SUSPECTS];
    int32_t key[BATCH_SUSPECTS], is_old[BATCH_SUSPECTS], sighted[BATCH_SUSPECTS], blinding[BATCH_SUSPECTS];
} Batch;

INLINE void put_evidence(Batch *batch, int32_t i, Evidence evidence)
{
    batch->x_cm[i] = evidence.wire.x_cm, batch->y_cm[i] = evidence.wire.y_cm;
    batch->dx_dz[i] = evidence.lean.dx_dz, batch->dy_dz[i] = evidence.lean.dy_dz;
    batch->key[i] = evidence.key, batch->is_old[i] = evidence.is_old;
    batch->lesser_reach_cm[i] = evidence.lesser_reach_cm;
}

INLINE void examine_in(Batch *batch, int32_t i, const Search *search)
{
    Evidence evidence = {{batch->x_cm[i], batch->y_cm[i]},
                         {batch->dx_dz[i], batch->dy_dz[i]},
                         batch->key[i],
                         batch->is_old[i],
                         batch->lesser_reach_cm[i]};
    Verdict verdict = examine(search, evidence);
    batch->sighted[i] = verdict.sighted, batch->blinding[i] = verdict.blinding;
}

/* A core first collects the suspects that are in time, with no branch to guess. */
INLINE void examine_rows(const Bunch *bunch, const Window *window, const Frontage *frontage, Stretch layers,
                         Search *search, int32_t stride)
{
    (void)stride;
    Run runs[MAX_ROWS];
    Batch batch = {0};
    int32_t suspects[MAX_FRAME_ENTRIES + 1], count = 0, kept = 0;
    for (int32_t layer = layers.begin; layer < layers.end; layer++)
        runs[layer] = run_in(bunch, window, frontage, layer, true, search);
    for (int32_t layer = layers.begin; layer < layers.end; layer++)
        for (int32_t suspect = runs[layer].first, end = suspect + runs[layer].count; suspect < end;
             suspect++) {
            suspects[count] = suspect;
            count += is_in_time(search, entry_of(bunch, search, suspect));
        }
    for (int32_t first = 0; first < count; first += BATCH_SUSPECTS) {
        int32_t size = earlier(count - first, BATCH_SUSPECTS);
        for (int32_t i = 0; i < size; i++)
            put_evidence(&batch, i,
                         evidence_on(bunch, search, suspects[first + i],
                                     entry_of(bunch, search, suspects[first + i])));
#pragma omp simd
        for (int32_t i = 0; i < BATCH_SUSPECTS; i++)
            examine_in(&batch, i, search);
        for (int32_t i = 0; i < size; i++) {
            note_blinding(search, batch.blinding[i]);
            suspects[kept] = batch.sighted[i] | suspects[first + i];
            kept += batch.sighted[i] != NOTHING_SIGHTED;
        }
    }
    for (int32_t i = 0; i < kept; i++)
        note_sighting(search, suspects[i]);
}

#endif

/* A team that is not `searching` finds nothing. */
INLINE void search_corridor(const Bunch *bunch, const Window *window, const Corridor *corridor,
                            bool searching, Search *search, int32_t stride)
{
    Frontage frontage = frontage_of(&bunch->detector, corridor);
    if (!member()) {
        search->x_cm = corridor->from.x_cm;
        search->y_cm = corridor->from.y_cm;
        search->cos_phi = corridor->from.cos_phi;
        search->sin_phi = corridor->from.sin_phi;
        search->curvature_per_cm = corridor->from.curvature_per_cm;
        search->length_cm = corridor->length_cm;
        search->half_width_cm = corridor->half_width_cm;
        search->blinding_cm = corridor->blinding_cm;
        search->leanings = frontage.leanings;
        search->times = corridor->times;
        search->from_ticks = window->from_ticks;
        search->first_entry = window->first_entry;
        search->oldest_from_seed = window->oldest_from_seed;
        UNROLL
        for (int32_t i = 0; i < STEP_SIGHTINGS; i++)
            search->nearest[i] = NOTHING_SIGHTED;
        search->blind_from = NOTHING_SIGHTED;
        search->minus_blind_to = 0;
        search->has_no_dead_tube = 1;
    }
    team_sync(); /* the search is set up */
    Stretch layers = rows_of(&bunch->detector, &frontage);
    layers.end = searching ? layers.end : 0;
    examine_rows(bunch, window, &frontage, layers, search, stride);
    team_sync(); /* and over */
}

#endif
