/* Every stage, once, in the order of the work. A row makes the stage's kernel, its loop on the CPU, its place
 * in the schedule of every strategy and its line in --timing. */
#ifndef RUN_STAGES_H
#define RUN_STAGES_H

#include "finder/stages/follow/leads.h"
#include "finder/stages/prompt/circle_fit.h"
#include "finder/stages/prompt/classic.h"
#include "finder/stages/prompt/details.h"
#include "finder/stages/prompt/helix_fit.h"

#if LANES == 1 /* those of the other kinds */
#include "finder/stages/follow/chains.h"
#include "finder/stages/follow/clusters.h"
#include "finder/stages/follow/following.h"
#include "finder/stages/follow/refit.h"
#include "finder/stages/follow/traces.h"
#include "finder/stages/particles/plain.h"
#include "finder/stages/particles/split.h"
#include "finder/stages/prompt/skewlets.h"
#include "finder/stages/prompt/triplets.h"
#include "finder/stages/select/arbitration.h"
#include "finder/stages/select/ordering.h"
#endif

/* What a stage's function takes. */
typedef enum {
    KIND_ITEM,   /* (bunch, step, item) */
    KIND_SIEVED, /* the same, for the few items that pass function_wants() */
    KIND_WALK,   /* the same, where one item takes long */
    KIND_JUDGED, /* (bunch, step, item, active): sieved into whole warps, for finder/stages/fit/network.h */
    KIND_LANES,  /* (bunch, step, items, active): see finder/stages/simt/lanes.h */
    KIND_TEAM,   /* an item for each team of finder/stages/simt/team.h */
    KIND_SHARED, /* (bunch, step, item, portion), by `depth` threads */
    KIND_FRAME,  /* (bunch, step, frame of hits, portion), by a whole thread block */
    KIND_TABLE,  /* (bunch, frame of hits), by a whole thread block, with a table of the tubes */
    KIND_SCAN,   /* (bunch), by one thread block */
} StageKind;

/* When it runs. */
enum {
    TARGET = 1 << PASS_FROM_TARGET, /* in a pass of this kind */
    FOLLOWING = 1 << PASS_FOLLOWING,
    STUBS = 1 << PASS_STUBS,
    CLASSIC = 1 << PASS_CLASSIC,
    ARBITRATED = TARGET | FOLLOWING | STUBS,
    AT_START = 1 << PASS_KINDS,  /* once for a bunch, before the passes */
    AT_END = AT_START << 1,      /* once for a chunk, after all its bunches */
    NOT_FIRST = AT_START << 2,   /* in no search's first pass */
    IF_DETAILS = AT_START << 3,  /* only where they are asked for */
    IF_ARCS = AT_START << 4,     /* only in a search that follows tracks */
    IF_SKEWLETS = AT_START << 5, /* only where a pass uses them */
    IF_PARTICLES = AT_START << 6,
    IF_HIT_ROWS = AT_START << 7,
    IN_ROUNDS = AT_START << 8,   /* in each from FIRST_ROUND on, which Step.pass counts */
    AMID_ROUNDS = AT_START << 9, /* before the TURNING_ROUND */
    IF_OUTLINES = AT_START << 10,
    FITTING = AT_END | IF_PARTICLES,
};

/* Whether the stage is compiled for this CHAMBER. Rings have only passes that follow tracks, and what
 * comes after all bunches is the same for every shape. */
#define SUITS_CHAMBER(when) (CHAMBER == HEXAGON || ((when) & (AT_START | FOLLOWING) && !((when)&IF_SKEWLETS)))

/* On a GPU each thread tests `depth` items of a sieved stage, for about one that is wanted. A block has up to
 * `threads`, and a multiprocessor is to hold `blocks` of them, which caps their registers. Most take a whole
 * one: kernels that share it push each other out of its instruction cache. */
/* clang-format off */
#define STAGES(X) \
    /* function          list              kind    when             depth, threads, blocks, name */ \
    X(load_hit,          HITS,             ITEM,   AT_START,                       1,  768, 2, "bunching") \
    X(group_frame,       HITS,             TABLE,  AT_START,                       1,  256, 6, "tube grouping") \
    X(find_half_skewlet, HITS,             SIEVED, AT_START | IF_SKEWLETS,         6,  768, 2, "half-skewlets") \
    X(find_skewlets,     HALF_SKEWLETS,    ITEM,   AT_START | IF_SKEWLETS,         1,  768, 2, "skewlets") \
    X(refresh_keys,      HITS,             FRAME,  ARBITRATED | NOT_FIRST,         1,  256, 6, "marking taken hits") \
    \
    X(find_triplet,      HITS,             SIEVED, TARGET | CLASSIC,              10,  768, 2, "triplets") \
    X(pair_triplets,     TRIPLETS,         SIEVED, TARGET | CLASSIC,               2,  768, 2, "candidates") \
    X(evaluate_classic,  SEEDS,            LANES,  CLASSIC,                        1,  768, 1, "2014 evaluation") \
    X(evaluate_seeds,    SEEDS,            LANES,  TARGET,                         1,  640, 2, "evaluation") \
    X(fit_circles,       CANDIDATES,       LANES,  TARGET,                         1,  768, 1, "circle fit") \
    X(merge_circles,     CIRCLES,          ITEM,   TARGET,                         1,  768, 2, "merging circles") \
    X(fit_helices,       DISTINCT_CIRCLES, LANES,  TARGET,                         1,  768, 1, "helix fit") \
    \
    X(find_chain,        HITS,             SIEVED, FOLLOWING,                     16, 1024, 1, "chains") \
    X(find_leads,        CHAINS,           LANES,  FOLLOWING,                      1,  640, 1, "trial circles") \
    X(merge_leads,       LEADS,            SIEVED, FOLLOWING,                      1,  768, 1, "merging leads") \
    X(follow_lead,       TRACES,           TEAM,   FOLLOWING,                      1,  512, 1, "following") \
    X(judge_trace,       TRACES,           WALK,   FOLLOWING,                      1,  512, 1, "judging traces") \
    X(find_stub_seed,    HITS,             SIEVED, STUBS,                          8,  768, 2, "clusters") \
    X(find_cluster,      STUB_SEEDS,       WALK,   STUBS,                          1,  512, 1, "clusters") \
    \
    X(award_hits,        FITS,             ITEM,   ARBITRATED,                     1,  768, 2, "awards") \
    X(retire_hits,       FITS,             ITEM,   FOLLOWING,                      1,  768, 2, "retiring hits") \
    X(finish_tracks,     WINNERS,          LANES,  TARGET,                         1,  768, 1, "final fit") \
    X(detail_tracks,     WINNERS,          LANES,  TARGET | IF_DETAILS,            1,  768, 1, "details") \
    X(finish_followed,   FITS,             WALK,   FOLLOWING | STUBS,              1,  512, 1, "refit") \
    \
    X(sum_buckets_early, TRACKS,           SCAN,   AT_END | IF_OUTLINES,   1, SCAN_THREADS, 1, "joining arcs") \
    X(outline_track,     TRACKS,           ITEM,   AT_END | IF_OUTLINES,           1, 1024, 1, "joining arcs") \
    X(link_piece,        TRACKS,           JUDGED, AT_END | IF_ARCS,               3,  512, 1, "joining arcs") \
    X(join_piece,        TRACKS,           ITEM,   AT_END | IF_ARCS,               1,  768, 2, "joining arcs") \
    \
    X(gather_pulses,     TRACKS,           SHARED, FITTING,                        8, 1024, 2, "particle seeds") \
    X(open_inquiry,      TRACKS,           WALK,   FITTING,                        1, 1024, 1, "particle seeds") \
    X(fit_plainly,       TRACKS,           JUDGED, FITTING,              1, PLAIN_THREADS, 1, "plain fits") \
    X(fit_in_round,      TRACKS,           WALK,   FITTING | IN_ROUNDS,    1, FIT_THREADS, 1, "particle fits") \
    X(choose_direction,  TRACKS,           JUDGED, FITTING | AMID_ROUNDS,          2,  640, 1, "directions") \
    X(report_particle,   TRACKS,           JUDGED, FITTING,                        2,  768, 1, "particles") \
    X(report_hit_rows,   TRACKS,           WALK,   FITTING | IF_HIT_ROWS,  1, FIT_THREADS, 1, "details") \
    \
    X(sum_buckets,       TRACKS,           SCAN,   AT_END,                 1, SCAN_THREADS, 1, "ordering") \
    X(place_track,       TRACKS,           ITEM,   AT_END,                         1,  768, 1, "ordering") \
    X(place_hits,        TRACKS,           SHARED, AT_END,                         8, 1024, 2, "ordering")
/* clang-format on */

#define STAGE_CONSTANT(function, ...) STAGE_##function,
typedef enum { STAGES(STAGE_CONSTANT) STAGE_COUNT } Stage;

typedef struct {
    List list;
    StageKind kind;
    int32_t when, depth, threads, blocks;
    const char *name;
} StageRow;

#define STAGE_ROW(function, list, kind, ...) {LIST_##list, KIND_##kind, __VA_ARGS__},

#endif
