#include "finder/run/cpu_steps.h"

#include "finder/run/stages.h"

/* The lanes past the end of a list repeat its first item, and are not active. */
#define RUN_LANES(function)                                                                                  \
    for (int32_t first = 0; first < count; first += LANES) {                                                 \
        Int item = lane_numbers() + first;                                                                   \
        function(bunch, step, pick_int(item < count, item, first), item < count);                            \
    }
#define RUN_ITEM(function)
#define RUN_SIEVED(function)
#define RUN_WALK(function)
#define RUN_JUDGED(function)
#define RUN_TEAM(function)
#define RUN_SHARED(function)
#define RUN_FRAME(function)
#define RUN_TABLE(function)
#define RUN_SCAN(function)

STAGES(DEFINE_STEP)

#define PASTE(prefix, width) prefix##width
#define RUN_WIDTH(width) PASTE(run_lanes_, width)

void RUN_WIDTH(LANES)(const Bunch *bunch, Step step, int32_t threads)
{
    STAGES(CALL_STEP)
}
