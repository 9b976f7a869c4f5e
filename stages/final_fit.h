/* The winners of a pass are fitted once more, on just the hits that they kept. */
#ifndef STAGES_FINAL_FIT_H
#define STAGES_FINAL_FIT_H

#include "stages/drift_fit.h"
#include "stages/report.h"

/* Returns how many of the hits are skewed. */
INLINE Int load_won_hits(const Bunch *bunch, const Track *track, Int first_hit, Int seed_hit, HitList *list)
{
    const Detector *detector = &bunch->detector;
    Int skewed_hits = integer(0), seed_ticks = GATHER_INT(bunch->hits, seed_hit, time_ticks);
    list->tan_lambda = track->tan_lambda;
    list->z0_cm = track->z0_cm;
    NO_UNROLL
    for (int32_t first = 0; any_lane(list->count > first); first += SLOTS_AT_ONCE) {
        Listed hits[SLOTS_AT_ONCE];
        Straw straws[SLOTS_AT_ONCE];
        UNROLL
        for (int32_t i = 0; i < SLOTS_AT_ONCE; i++) {
            Int hit =
                gather_int(bunch->fit_hits, first_hit + pick_int(list->count > first + i, first + i, 0));
            hits[i].slot.time_and_path = GATHER_INT(bunch->hits, hit, time_ticks) - seed_ticks;
            hits[i].label = label_for(integer(0), hit - seed_hit);
            straws[i] = straw_at(detector, GATHER_INT(bunch->hits, hit, place));
        }
        UNROLL
        for (int32_t i = 0; i < SLOTS_AT_ONCE; i++) {
            /* A skewed wire's place depends on z, and z on the path to it: this is the first of two turns. */
            Straw moved = straws[i];
            Real rough_cm = arc_cm(track, sight(track, moved.x_cm, moved.y_cm).chord2_cm2), path = rough_cm;
            if (any_lane(moved.row != 0))
                move_straw(detector, track, &moved, &path);
            hits[i].slot.time_and_path = halves(
                hits[i].slot.time_and_path, steps_of(pick(moved.row != 0, path, rough_cm), 1 / PATH_STEP_CM));
            skewed_hits += count_of((moved.row != 0) & (list->count > first + i));
            place_wire(detector, track, PLACE_EXACT, hits[i], straws[i], list, first + i);
        }
    }
    return skewed_hits;
}

INLINE void finish_tracks(const Bunch *bunch, Step step, Int item, Mask active)
{
    Int fit = gather_int(bunch->winners, item), seed_hit = GATHER_INT(bunch->fits, fit, seed_hit);
    Track track = GATHER_TRACK(bunch->fits, fit);
    HitSlots room;
    HitList list = empty_list(&room);
    list.count = GATHER_INT(bunch->fits, fit, hit_count);
    Int skewed_hits = load_won_hits(bunch, &track, GATHER_INT(bunch->fits, fit, first_hit), seed_hit, &list);
    Real chi2 = fit_step(bunch, &track, &list, HELIX_PARAMETERS, 0, real(1e3f)).chi2;
    report_tracks(bunch, step, &track, seed_hit, GATHER_INT(bunch->fits, fit, partner_hit), chi2, skewed_hits,
                  &list, active);
}

#endif
