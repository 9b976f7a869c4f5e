/* The winners of a pass are fitted once more, on just the hits that they kept. */
#ifndef STAGES_FINAL_FIT_H
#define STAGES_FINAL_FIT_H

#include "stages/drift_fit.h"
#include "stages/report.h"

#ifndef FINAL_STEPS
#define FINAL_STEPS 1
#endif

/* Returns how many of the hits are skewed. */
INLINE Int load_won_hits(const Bunch *bunch, const Track *track, Int first_hit, Int seed_ticks, HitList *list)
{
    enum { BATCH = LANES == 1 ? LOADS_AT_ONCE : 1 };
    const Detector *detector = &bunch->detector;
    Int skewed_hits = integer(0);
    NO_UNROLL for (int32_t first = 0; any_lane(list->count > first); first += BATCH)
    {
        Spot spots[BATCH];
        UNROLL for (int32_t i = 0; i < BATCH; i++)
        {
            Int hit =
                gather_int(bunch->fit_hits, first_hit + pick_int(list->count > first + i, first + i, 0));
            Int tube = TUBE_OF(GATHER_INT(bunch->hits, hit, place));
            Spot spot = {GATHER(detector->wires, tube, x_cm), GATHER(detector->wires, tube, y_cm),
                         ns_of(GATHER_INT(bunch->hits, hit, time_ticks) - seed_ticks),
                         GATHER_INT(detector->wires, tube, row) << HIT_INDEX_BITS | hit};
            spots[i] = spot;
        }
        UNROLL for (int32_t i = 0; i < BATCH; i++)
        {
            /* A skewed wire's place depends on z, and z on the path to it: this is the first of two turns. */
            Spot moved = spots[i];
            Find find = {arc_cm(track, sight(track, moved.x_cm, moved.y_cm).chord2_cm2), integer(0)};
            Mask is_skewed = ROW_OF(moved.label) != 0;
            Real path = find.path_cm;
            if (any_lane(is_skewed))
                place_wire(detector, track, &moved, &path);
            find.path_cm = pick(is_skewed, path, find.path_cm);
            skewed_hits += count_of(is_skewed & (list->count > first + i));
            list->slots->spots[first + i] = spots[i];
            list->slots->finds[first + i] = find;
        }
    }
    place_wires(detector, track, true, list);
    return skewed_hits;
}

INLINE void finish_tracks(const Bunch *bunch, Step step, Int item, Mask active)
{
    Int fit = gather_int(bunch->winners, item), seed_hit = GATHER_INT(bunch->fits, fit, seed_hit);
    Track track = GATHER_TRACK(bunch->fits, fit);
    HitSlots slots;
    HitList list = empty_list(&slots);
    list.count = GATHER_INT(bunch->fits, fit, hit_count);
    Int skewed_hits = load_won_hits(bunch, &track, GATHER_INT(bunch->fits, fit, first_hit),
                                    GATHER_INT(bunch->hits, seed_hit, time_ticks), &list);
    Real chi2 = real(0.0f);
    NO_UNROLL for (int32_t i = 0; i < FINAL_STEPS; i++) chi2 =
        fit_step(&bunch->physics, &track, &list, HELIX_PARAMETERS, 0, real(1e3f)).chi2;
    report_tracks(bunch, step, &track, seed_hit, GATHER_INT(bunch->fits, fit, partner_hit), chi2, skewed_hits,
                  &list, active);
}

#endif
