/* The hits near a track, kept by the thread or lane that fits it. */
#ifndef STAGES_HIT_LIST_H
#define STAGES_HIT_LIST_H

#include "stages/grouping.h"
#include "stages/helix.h"

typedef struct {
    alignas(LANES == 1 ? 16 : 4 * LANES) Real x_cm; /* the wire; a skewed one where the track passes it */
    Real y_cm;
    Real time_ns; /* from the seed hit */
    Int label;    /* the Entry's */
} Spot;

typedef struct {
    alignas(LANES == 1 ? 8 : 4 * LANES) Real path_cm;
    Int tag; /* layer << ENTRY_INDEX_BITS | entry */
} Find;

/* Slot i of each array is one hit. There are spare slots, so that loops can load ahead. */
typedef struct {
    Spot spots[MAX_TRACK_HITS + 1];
    Find finds[MAX_TRACK_HITS + 1];
    Real cm_per_z[MAX_TRACK_HITS + 1]; /* how fast a wire moves to the track's left as z rises */
} HitSlots;

/* The slots stand apart from their count so that a GPU can keep the count in a register. */
typedef struct {
    HitSlots *slots;
    Int count;
    int32_t opened;         /* finds that hold numbers in every lane */
    Real tan_lambda, z0_cm; /* of the track that the skewed wires were placed for */
} HitList;

INLINE HitList empty_list(HitSlots *slots)
{
    HitList list = {slots, integer(0), 0, real(0.0f), real(0.0f)};
    return list;
}

INLINE void add_find(HitList *list, Mask wanted, Real path, Int tag)
{
    wanted &= list->count < MAX_TRACK_HITS;
#if LANES > 1
    /* A lane with a shorter list still computes on the slots past its end. */
    if (any_lane(wanted & (list->count == list->opened)))
        list->slots->finds[list->opened++] = (Find){real(1.0f), integer(0)};
#endif
    EACH_LANE(lane, wanted)
    {
        Find *find = &list->slots->finds[LANE(list->count, lane)];
        LANE(find->path_cm, lane) = LANE(path, lane);
        LANE(find->tag, lane) = LANE(tag, lane);
    }
    list->count += count_of(wanted);
}

/* Fills the spots from the finds, with the wires at z = 0 and each time less flight_ns_per_cm * path. */
INLINE void load_spots(const Bunch *bunch, const Window *window, Real flight_ns_per_cm, HitList *list)
{
    enum { BATCH = LANES == 1 ? LOADS_AT_ONCE : 1 };
    NO_UNROLL for (int32_t first = 0; any_lane(list->count > first); first += BATCH)
    {
        Spot spots[BATCH];
        UNROLL for (int32_t i = 0; i < BATCH; i++)
        {
            Find find = list->slots->finds[any_lane(list->count > first + i) ? first + i : first];
            Int entry = find.tag & ((1 << ENTRY_INDEX_BITS) - 1);
            Real time_ns = ns_of(GATHER_INT(bunch->entries, entry, time_ticks) - window->seed_ticks);
            Spot spot = {GATHER(bunch->entries, entry, x_cm), GATHER(bunch->entries, entry, y_cm),
                         mad(-flight_ns_per_cm, find.path_cm, time_ns),
                         GATHER_INT(bunch->entries, entry, label)};
            spots[i] = spot;
        }
        UNROLL for (int32_t i = 0; i < BATCH; i++) list->slots->spots[first + i] = spots[i];
    }
}

/* A slot's contents, loaded one turn of a loop before they are needed. */
typedef struct {
    Spot spot;
    Find find;
    Real cm_per_z;
} Listed;

INLINE Listed listed_at(const HitList *list, int32_t index)
{
    Listed hit = {list->slots->spots[index], list->slots->finds[index], list->slots->cm_per_z[index]};
    return hit;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `hit` and `index` are names being declared */
#ifdef __CUDACC__
#define EACH_LISTED(hit, index, list)                                                                        \
    for (int32_t index = 0; !index; index = 1)                                                               \
    NO_UNROLL for (Listed hit = listed_at(list, 0), ahead;                                                   \
                   (list)->count > index && (ahead = listed_at(list, index + 1), true);                      \
                   hit = ahead, index++)
#else
#define EACH_LISTED(hit, index, list)                                                                        \
    for (int32_t index = 0; !index; index = 1)                                                               \
        for (Listed hit; any_lane((list)->count > index) && (hit = listed_at(list, index), true); index++)
#endif
/* NOLINTEND(bugprone-macro-parentheses) */

/* Moves a wire from z = 0 to where the track passes it. `*path` must be right to a cm or so, and comes
 * back exact. Returns the wire's cm_per_z. */
INLINE Real place_wire(const Detector *detector, const Track *track, Spot *spot, Real *path)
{
    Real dx_dz = GATHER(detector->leans, ROW_OF(spot->label), dx_dz),
         dy_dz = GATHER(detector->leans, ROW_OF(spot->label), dy_dz);
    Real z_cm = z_at(track, *path);
    Sighting point = sight(track, mad(dx_dz, z_cm, spot->x_cm), mad(dy_dz, z_cm, spot->y_cm));
    *path = path_cm(track, point);
    z_cm = z_at(track, *path);
    spot->x_cm = mad(dx_dz, z_cm, spot->x_cm);
    spot->y_cm = mad(dy_dz, z_cm, spot->y_cm);
    Real along = mad(dx_dz, track->cos_phi, dy_dz * track->sin_phi),
         across = mad(dy_dz, track->cos_phi, -dx_dz * track->sin_phi);
    return mad(-along, track->curvature_per_cm * point.ahead_cm,
               across * mad(-track->curvature_per_cm, point.left_cm, 1.0f));
}

/* For a list whose spots are loaded. Unless `exactly`, an axial wire keeps the path at which its layer was
 * crossed, which is good enough for its flight time but not for the order of the hits. */
INLINE void place_wires(const Detector *detector, const Track *track, bool exactly, HitList *list)
{
    list->tan_lambda = track->tan_lambda;
    list->z0_cm = track->z0_cm;
    EACH_LISTED(hit, i, list)
    {
        Mask moves = exactly ? every_lane() : ROW_OF(hit.spot.label) != 0;
        Real path = hit.find.path_cm, cm_per_z = real(0.0f);
        if (any_lane(moves)) {
            cm_per_z = place_wire(detector, track, &hit.spot, &path);
            list->slots->spots[i] = hit.spot;
            list->slots->finds[i].path_cm = pick(moves, path, hit.find.path_cm);
        }
        list->slots->cm_per_z[i] = cm_per_z;
    }
}

#endif
