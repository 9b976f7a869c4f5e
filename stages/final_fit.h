/* The winners of a pass are fitted once more, on just the hits that they kept. */
#ifndef STAGES_FINAL_FIT_H
#define STAGES_FINAL_FIT_H

#include "stages/drift_fit.h"
#include "stages/grouping.h"
#include "stages/report.h"

enum { FINAL_STEPS = 2 };

INLINE void finish_tracks(const Bunch *bunch, Step step, Int item, Mask active)
{
    const Tube *tubes = bunch->detector.tubes;
    Int fit = gather_int(bunch->winners, item);
    Track track = GATHER_TRACK(bunch->fits, fit);
    Int seed_hit = GATHER_INT(bunch->fits, fit, seed_hit),
        seed_ticks = GATHER_INT(bunch->hits, seed_hit, time_ticks);
    Int first = GATHER_INT(bunch->fits, fit, first_hit), skewed_hits = integer(0);
    ListedHit slots[MAX_TRACK_HITS];
    HitList list = {slots, GATHER_INT(bunch->fits, fit, hit_count), 0};
    NO_UNROLL for (int32_t i = 0; any_lane(list.count > i); i++)
    {
        Int hit = gather_int(bunch->fit_hits, first + pick_int(list.count > i, i, 0));
        Int tube = GATHER_INT(bunch->hits, hit, tube);
        ListedHit wire = {GATHER(tubes, tube, x_cm),
                          GATHER(tubes, tube, y_cm),
                          ns_of(GATHER_INT(bunch->hits, hit, time_ticks) - seed_ticks),
                          real(0.0f),
                          GATHER(tubes, tube, dx_dz),
                          GATHER(tubes, tube, dy_dz),
                          hit};
        /* A skewed wire's place depends on z, and z on the path to it. */
        wire.path_cm = arc_cm(&track, sight(&track, wire.x_cm, wire.y_cm).chord2_cm2);
        wire.path_cm = arc_cm(&track, sight_skewed(&track, &wire).chord2_cm2);
        wire.path_cm = path_cm(&track, sight_skewed(&track, &wire));
        skewed_hits += count_of((list.count > i) & ((wire.dx_dz != 0.0f) | (wire.dy_dz != 0.0f)));
        slots[i] = wire;
    }
    Real chi2 = real(0.0f);
    NO_UNROLL for (int32_t i = 0; i < FINAL_STEPS; i++) chi2 =
        fit_step(&bunch->physics, &track, &list, HELIX_PARAMETERS, 0, real(1e3f)).chi2;
    report_tracks(bunch, step, &track, seed_hit, GATHER_INT(bunch->fits, fit, partner_hit), chi2, skewed_hits,
                  &list, active);
}

#endif
