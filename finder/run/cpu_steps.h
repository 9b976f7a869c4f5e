/* One step of the schedule on one bunch. The sources are built once for each instruction set. */
#ifndef RUN_CPU_STEPS_H
#define RUN_CPU_STEPS_H

#include "layout.h"

/* A bunch's steps have one thread, and the chunk's own `threads`. */
typedef void RunStep(const Bunch *bunch, Step step, int32_t threads);
RunStep run_items, run_items_avx2;              /* cpu_items.c */
RunStep run_rings, run_rings_avx2;              /* the same, for all of a bunch's steps */
RunStep run_lanes_1, run_lanes_8, run_lanes_16; /* cpu_lanes.c */

/* For a row of the table of stages. The source says how each kind runs over `count` items. */
#define DEFINE_STEP(function, list, kind, ...)                                                               \
    static __attribute__((noinline)) void run_##function(const Bunch *restrict bunch, Step step,             \
                                                         int32_t threads)                                    \
    {                                                                                                        \
        int32_t count __attribute__((unused)) = item_count(bunch, step.pass, LIST_##list);                   \
        const bool is_chunks __attribute__((unused)) = (int)LIST_##list >= BUNCH_LIST_COUNT;                 \
        (void)threads;                                                                                       \
        RUN_##kind(function)                                                                                 \
    }
#define CALL_STEP(function, list, kind, when, ...)                                                           \
    if (SUITS_CHAMBER(when) && step.stage == STAGE_##function)                                               \
        run_##function(bunch, step, threads);

#endif
