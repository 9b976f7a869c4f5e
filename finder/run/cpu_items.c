/* Built for each shape of chamber, and on x86 once more with the instructions that come with AVX2. */
#include "finder/run/cpu_steps.h"

#include "finder/run/stages.h"

#define RUN_ITEM(function)                                                                                   \
    for (int32_t item = 0; item < count; item++)                                                             \
        function(bunch, step, item);
enum { TRACKS_AT_ONCE = 64 };
#define IN_THREADS                                                                                           \
    threads = count > 4 * TRACKS_AT_ONCE ? threads : 1;                                                      \
    _Pragma("omp parallel for schedule(dynamic, TRACKS_AT_ONCE) num_threads(threads)")
#define RUN_WALK(function)                                                                                   \
    if (is_chunks) {                                                                                         \
        IN_THREADS RUN_ITEM(function)                                                                        \
    } else {                                                                                                 \
        RUN_ITEM(function)                                                                                   \
    }
#define RUN_JUDGED(function)                                                                                 \
    IN_THREADS for (int32_t item = 0; item < count; item++) if (function##_wants(bunch, step, item))         \
        function(bunch, step, item, true);
#define RUN_TEAM RUN_ITEM
#define RUN_SHARED(function)                                                                                 \
    for (int32_t item = 0; item < count; item++)                                                             \
        function(bunch, step, item, (Portion){0, 1});
#define RUN_FRAME(function)                                                                                  \
    count /= FRAME_HITS;                                                                                     \
    RUN_SHARED(function)
#define RUN_TABLE(function)                                                                                  \
    for (int32_t frame = 0; frame < count / FRAME_HITS; frame++)                                             \
        function(bunch, frame);
#define RUN_SCAN(function) function(bunch);

#if CHAMBER == RINGS
#define RUN_LANES(function)                                                                                  \
    for (int32_t item = 0; item < count; item++)                                                             \
        function(bunch, step, item, true);
#define run_items run_rings
#define run_items_avx2 run_rings_avx2
#else
#define RUN_LANES(function)
#endif

/* Sieving a batch first keeps the unpredictable test out of the branches. */
enum { SIEVE_ITEMS = 256 };
#define RUN_SIEVED(function)                                                                                 \
    int32_t wanted[SIEVE_ITEMS] = {0};                                                                       \
    for (int32_t first = 0; first < count; first += SIEVE_ITEMS) {                                           \
        int32_t kept = 0;                                                                                    \
        for (int32_t item = first; item < earlier(first + SIEVE_ITEMS, count); item++) {                     \
            wanted[kept] = item;                                                                             \
            kept += function##_wants(bunch, step, item);                                                     \
        }                                                                                                    \
        for (int32_t i = 0; i < kept; i++)                                                                   \
            function(bunch, step, wanted[i]);                                                                \
    }

STAGES(DEFINE_STEP)

#ifdef WITH_AVX2
void run_items_avx2(const Bunch *bunch, Step step, int32_t threads)
#else
void run_items(const Bunch *bunch, Step step, int32_t threads)
#endif
{
    STAGES(CALL_STEP)
}
