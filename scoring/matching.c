#include "scoring/matching.h"

#include "base/error.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define LEAST_PURITY 0.7

enum { HIT_IDS_COLUMN = MEASUREMENT_COLUMNS, TRACK_COLUMNS };

/* One track's distinct hit ids, and then in their place the hits' particles. */
typedef struct {
    int64_t *items;
    size_t count, capacity;
} HitList;

static int compare_ids(const void *a, const void *b)
{
    int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;
    return (first > second) - (first < second);
}

static bool read_distinct_hits(Table *table, HitList *hits, TfError *error)
{
    const int64_t *ids = NULL;
    size_t count = 0;
    hits->count = 0;
    if (!table_integer_list(table, HIT_IDS_COLUMN, &ids, &count, error))
        return false;
    if (!count)
        return true;
    if (count > hits->capacity) {
        int64_t *items = reallocate(hits->items, count, sizeof *items, error);
        if (!items)
            return false;
        *hits = (HitList){.items = items, .capacity = count};
    }
    memcpy(hits->items, ids, count * sizeof *ids);
    qsort(hits->items, count, sizeof *ids, compare_ids);
    for (size_t i = 0; i < count; i++)
        if (!i || hits->items[i] != hits->items[hits->count - 1])
            hits->items[hits->count++] = hits->items[i];
    return true;
}

/* Boyer and Moore's vote: the value that fills more than half of the list, if any does. */
static int64_t majority(const HitList *list, int64_t *occurrences)
{
    int64_t leader = NO_PARTICLE, lead = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (!lead)
            leader = list->items[i];
        lead += list->items[i] == leader ? 1 : -1;
    }
    *occurrences = 0;
    for (size_t i = 0; i < list->count; i++)
        *occurrences += list->items[i] == leader;
    return leader;
}

static bool match_track(Table *table, const Truth *truth, HitList *hits, Matching *matching, TfError *error)
{
    Measurement measurement;
    if (!read_distinct_hits(table, hits, error) || !measurement_read(table, &measurement, error))
        return false;
    if (hits->count < LEAST_HITS) {
        matching->short_tracks++;
        return true;
    }
    for (size_t i = 0; i < hits->count; i++) {
        uint32_t particle = NO_PARTICLE;
        if (!id_map_find(&truth->particle_of_hit, hits->items[i], &particle))
            return table_fail(table, error, "hit %" PRId64 " is not in the sample's truth file",
                              hits->items[i]);
        hits->items[i] = particle;
    }
    matching->tracks++;
    int64_t shared_hits = 0, particle = majority(hits, &shared_hits);
    if (particle == NO_PARTICLE || (double)shared_hits <= LEAST_PURITY * (double)hits->count) {
        matching->ghosts++;
        return true;
    }
    Match *match = &matching->matches[particle];
    match->tracks++;
    if (shared_hits > match->shared_hits) {
        match->shared_hits = shared_hits;
        match->best = measurement;
    }
    return true;
}

bool match_tracks(const Truth *truth, const char *tracks_path, Matching *matching, TfError *error)
{
    static const Column columns[TRACK_COLUMNS] = {MEASUREMENT_COLUMN_LIST, {.name = "hit_ids"}};
    *matching =
        (Matching){.matches = allocate_zeroed(truth->particle_count, sizeof *matching->matches, error)};
    Table *table = matching->matches ? table_open(tracks_path, columns, TRACK_COLUMNS, error) : NULL;
    if (!table)
        return false;
    HitList hits = {0};
    /* Not even a header is what a finder leaves when it fails. */
    bool ok =
        table_has_column(table, HIT_IDS_COLUMN) || fail(error, "the tracks file '%s' is empty", tracks_path);
    while (ok && table_next(table, &ok, error))
        ok = match_track(table, truth, &hits, matching, error);
    free(hits.items);
    table_close(table);
    return ok;
}

void matching_free(Matching *matching)
{
    free(matching->matches);
    *matching = (Matching){0};
}
