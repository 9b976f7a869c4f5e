/* The hits near a track, kept by the thread or lane that fits it. */
#ifndef STAGES_HIT_LIST_H
#define STAGES_HIT_LIST_H

#include "stages/helix.h"

typedef struct {
    alignas(LANES == 1 ? 16 : 4 * LANES) Real x_cm; /* the wire at z = 0 */
    Real y_cm;
    Real time_ns; /* from the seed hit */
    Real path_cm;
    Real dx_dz, dy_dz;
    Int hit;
} ListedHit;

/* The slots stand apart from their count so that a GPU can keep the count in a register. */
typedef struct {
    ListedHit *slots; /* [MAX_TRACK_HITS] */
    Int count;
    int32_t opened; /* slots that hold numbers in every lane */
} HitList;

INLINE HitList empty_list(ListedHit *slots)
{
    HitList list = {slots, integer(0), 0};
    return list;
}

/* Returns the lanes that had room. */
INLINE Mask list_hit(HitList *list, Mask wanted, ListedHit hit)
{
    wanted &= list->count < MAX_TRACK_HITS;
#if LANES > 1
    /* A lane with a shorter list still computes on the slots past its end. */
    if (any_lane(wanted & (list->count == list->opened)))
        list->slots[list->opened++] = (ListedHit){0};
#endif
    EACH_LANE(lane, wanted)
    {
        ListedHit *slot = &list->slots[LANE(list->count, lane)];
        LANE(slot->x_cm, lane) = LANE(hit.x_cm, lane);
        LANE(slot->y_cm, lane) = LANE(hit.y_cm, lane);
        LANE(slot->time_ns, lane) = LANE(hit.time_ns, lane);
        LANE(slot->path_cm, lane) = LANE(hit.path_cm, lane);
        LANE(slot->dx_dz, lane) = LANE(hit.dx_dz, lane);
        LANE(slot->dy_dz, lane) = LANE(hit.dy_dz, lane);
        LANE(slot->hit, lane) = LANE(hit.hit, lane);
    }
    list->count += count_of(wanted);
    return wanted;
}

/* A listed wire, at the z at which the track passes it. */
INLINE Sighting sight_skewed(const Track *track, const ListedHit *wire)
{
    Real z_cm = z_at(track, wire->path_cm);
    return sight(track, mad(wire->dx_dz, z_cm, wire->x_cm), mad(wire->dy_dz, z_cm, wire->y_cm));
}

#endif
