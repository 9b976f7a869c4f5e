/* Every array that the stages read or write, with its extent and unit. The same text serves C and CUDA.
 * Four parts stay apart: conditions (loaded once), input (a chunk), scratch (a bunch) and output. */
#ifndef LAYOUT_H
#define LAYOUT_H

#include <stdalign.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    TICKS_PER_NS = 64,
    SECTORS = 6,
    MAX_LAYERS = 64,
    MAX_CELLS = 11000, /* a word for each tube or cell must fit in 48 KiB of shared memory */
    MAX_DOUBLE_LAYERS = 8,
    MAX_NEIGHBOURS = 6,
    MAX_TRACK_HITS = 64, /* a search stops following a track here */
    MIN_TRACK_HITS = 6,
    MAX_PASSES = 6,
    ORDER_PASS_BITS = 3,
    MAX_PAIRS = 8,
    MAX_STEPS = 96,
    ARBITRATION_ROUNDS = 2,
    DRIFT_TERMS = 7,
    FRAME_HITS = 256,       /* also the number of bins of each kind in a frame */
    HIT_INDEX_BITS = 24,    /* bounds the hits in a chunk, margins included */
    EVENT_PERIOD_NS = 2048, /* events with a known time are laid this far apart */
    SECTOR_PLACE_CM = 256,  /* see Cell.place_cm */
};

/* ---- Conditions ---------------------------------------------------------------------------------- */

/* Tubes are numbered by layer, then sector, then counter-clockwise. One spare tube, far away and never
 * hit, follows the last. */
typedef struct {
    alignas(16) float x_cm; /* where the wire, extended, meets z = 0 */
    float y_cm, dx_dz, dy_dz;
    float z_min_cm, z_max_cm;
    float u_cm; /* along its row, at z = 0 */
    float azimuth_turns;
    int32_t layer, sector;
    int32_t neighbours[MAX_NEIGHBOURS]; /* padded with the spare tube */
} Tube;

/* A place in a row. Axial rows go on round both corners, into the next sector's tubes. */
typedef struct {
    alignas(16) float x_cm; /* copies of the tube's */
    float y_cm;
    float place_cm; /* u + sector * SECTOR_PLACE_CM, so that one interval names a stretch of one row */
    int32_t tube;
} Cell;

/* A hexagon of six straight rows. In a sector, n runs along the normal and u counter-clockwise.
 * The arrays are by sector, padded to a vector's width. */
typedef struct {
    float n_cm[8], du_dz[8];
    float first_place_cm[8], cells_per_cm[8];
    float first_cell[8], last_cell[8]; /* whole numbers */
    float corner_radius_cm;
    float slack_cm; /* how far a cell lies off its row's even spacing, at most */
    float z_min_cm, z_max_cm;
    int32_t cell_begin, cell_end;
} Layer;

typedef struct {
    const Tube *tubes;   /* [tube_count + 1] */
    const Cell *cells;   /* [cell_count] */
    const Layer *layers; /* [layer_count] */
    int32_t tube_count, cell_count, layer_count;
    int32_t skewed_begin, skewed_end; /* the skewed block of layers, in pairs */
    int32_t table_stride;             /* tube_count + 1, rounded up to 16 bytes */
    float normal_x[8], normal_y[8];   /* by sector */
} Detector;

typedef struct {
    float radius_cm[DRIFT_TERMS]; /* polynomial in the drift time in ns, lowest power first */
    float variance_cm2[3];        /* polynomial in the radius */
    float wall_ns;                /* the drift time from the wall */
} Drift;

typedef struct {
    int32_t inner_layer, outer_layer;
    float min_cos_turn; /* limit on the azimuth between the two triplets */
    float max_turns;    /* the same limit, with room to spare, for choosing bins */
} PivotPair;

/* One round of seeding, fitting and arbitration over the hits that earlier passes left. */
typedef struct {
    uint64_t pivot_layers; /* a bit for each */
    PivotPair pairs[MAX_PAIRS];
    int32_t pair_count;
    int32_t min_triplet_hits;
    int32_t max_empty_layers;
    int32_t trusts_skewlets; /* look for skewed hits only at the slopes that skewlets propose */
    float min_axial_score, min_score;
} Pass;

/* Widths and costs of the search; detector/physics.c sets and explains them. */
typedef struct {
    float max_curvature_per_cm, road_cm, start_width_cm, slope_width_cm;
    float skewlet_match_cm, skewlet_slope_range;
    float scatter_cm_gev, extra_sigma_cm, outlier_sigmas, hit_sigmas;
    float d0_prior_cm, d0_prior_cm_gev, z0_prior_cm, extrapolation_cm_per_cm;
    float hit_gain, hole_cost, early_end_cost, late_start_cost, short_track_cost, min_kept_share;
    float circle_doubt_cm, helix_doubt_cm, short_slope_support, short_slope_width_cm, short_slope_hole;
    float dead_ns;
} Cuts;

typedef struct {
    Drift drift;
    Cuts cuts;
    Pass passes[MAX_PASSES];
    int32_t pass_count;
    int32_t classic;      /* the 2014 finder: no fit and no arbitration */
    int32_t t0_known;     /* hits are drift radii, laid out as times from a multiple of EVENT_PERIOD_NS */
    int32_t evaluate_all; /* test every tube and skewlet, without the raster and the bins */
    float inverse_pt_per_curvature; /* cm / (GeV/c); 0 without a field */
} Physics;

/* ---- Input --------------------------------------------------------------------------------------- */

typedef struct {
    alignas(8) int32_t time_ticks; /* from the chunk's origin, under 2^30 */
    int32_t tube;
} ChunkHit;

/* Indices into a chunk's hits: those in [core_begin, core_end) seed the tracks that it owns. */
typedef struct {
    int32_t begin, core_begin, core_end, end;
} HitRange;

typedef struct {
    HitRange range;
    int32_t margin_ticks;
    int32_t bunch_ticks, phase_ticks; /* a hit's bunch is (time + phase) / length */
} ChunkHeader;

typedef struct {
    const ChunkHeader *header;
    const ChunkHit *raw; /* [range.end], in time order */
    ChunkHit *ordered;   /* [range.end], by time, then tube */
    int32_t *raw_index;  /* [range.end], where each ordered hit came from */
    HitRange *bunches;   /* [Tally.bunch_count], in no order */
} Chunk;

/* ---- Scratch ------------------------------------------------------------------------------------- */

/* A bunch's hits take slots 1 to n, by time and then tube. Slot 0 is long ago and ends every chain. */
typedef struct {
    alignas(16) int32_t time_ticks;
    int32_t previous; /* the same tube's hit before this one */
    int32_t taken;    /* by a finished track */
    int32_t tube;
} Hit;

/* FRAME_HITS slots in a row. Frames are cut by count, so quiet times cost nothing. */
typedef struct {
    int32_t last_ticks; /* of its last slot; the last frame never ends */
    int32_t oldest_hit; /* its table leaves out the hits before this one */
} Frame;

typedef struct {
    int32_t from_ticks, to_ticks;
} Interval;

typedef struct {
    alignas(16) float x_cm; /* mean position */
    float y_cm;
    Interval t0;
    int32_t pivot, layer;
    int32_t next; /* in its bin, or -1 */
} Triplet;

typedef struct {
    alignas(16) float u_cm; /* mean of its two wires at z = 0 */
    int32_t next;
    Interval t0;
    int32_t hit; /* the one in the lower row */
} HalfSkewlet;

/* The point in space is kept as the two wires that cross there: a track's own slope then corrects it. */
typedef struct {
    alignas(16) float inner_u_cm;
    float outer_u_cm;
    Interval t0;
    int32_t next;
    int32_t place; /* inner double layer * SECTORS + sector */
} Skewlet;

typedef struct {
    int32_t inner, outer; /* triplets */
} Seed;

/* At the closest approach to the beam line. Positive curvature turns counter-clockwise. */
typedef struct {
    float cos_phi, sin_phi, curvature_per_cm, d0_cm;
    float t0_ns; /* from the seed hit */
    float tan_lambda, z0_cm;
} Helix;

typedef struct {
    Helix helix;
    int32_t seed_hit, partner_hit; /* the inner and outer pivots */
    float last_path_cm;            /* to its last axial hit */
} Circle;

typedef struct {
    Helix helix;
    int32_t seed_hit, partner_hit;
    float score;
    int32_t first_hit;  /* in Bunch.fit_hits */
    int32_t found_hits; /* before arbitration */
    int32_t hit_count;  /* those it still has; 0 once it has lost */
    int32_t won;
} Fit;

/* Lists are filled in no order and counted past their capacity; nothing depends on the order, and a
 * chunk whose lists overflow runs again with more room. */
typedef enum {
    LIST_HITS,
    LIST_HALF_SKEWLETS,
    LIST_SKEWLETS,
    LIST_PIVOTS,
    LIST_TRIPLETS,
    LIST_SEEDS,
    LIST_CANDIDATES,
    LIST_CIRCLES,
    LIST_FITS,
    LIST_FIT_HITS,
    LIST_WINNERS,
    LIST_TRACKS, /* this and the next belong to the chunk */
    LIST_TRACK_HITS,
    LIST_COUNT
} List;

typedef struct {
    HitRange range;
    int32_t counts[MAX_PASSES][LIST_TRACKS]; /* lists made once count under pass 0 */
    uint64_t started_ns[MAX_STEPS];
} BunchState;

/* ---- Output -------------------------------------------------------------------------------------- */

typedef struct {
    alignas(16) uint64_t order; /* seed hit, partner hit, pass: tracks are reported in this order */
    Helix helix;
    float chi2;
    int32_t seed_ticks;
    int32_t first_hit; /* in ChunkOutput.track_hits */
    int32_t hit_count;
    int32_t skewed_hits;
    int32_t padding[2]; /* written too, so that whole records can be copied */
} FoundTrack;

typedef struct {
    alignas(16) int32_t needed[LIST_COUNT]; /* the longest that each list wanted to be */
    int32_t bunch_count;
    int32_t launch_error; /* of a launch from the device */
    uint64_t step_items[MAX_STEPS], step_ns[MAX_STEPS];
} Tally;

typedef struct {
    Tally *tally;
    FoundTrack *tracks;  /* [needed[LIST_TRACKS]], in no order */
    int32_t *track_hits; /* [needed[LIST_TRACK_HITS]], indices into Chunk.raw */
} ChunkOutput;

/* ---- All that a stage sees ----------------------------------------------------------------------- */

typedef struct {
    Detector detector;
    Physics physics;
    Chunk chunk;
    ChunkOutput output;
    int32_t capacity[LIST_COUNT];

    BunchState *state;
    Hit *hits;        /* [LIST_HITS], whole frames */
    uint64_t *claims; /* [LIST_HITS] */
    Frame *frames;    /* [LIST_HITS / FRAME_HITS] */
    int32_t *latest;  /* [frames][table_stride]: each tube's last hit up to the frame's end */
    int32_t *triplet_bins, *half_skewlet_bins, *skewlet_bins; /* [frames][FRAME_HITS]: first item or -1 */
    HalfSkewlet *half_skewlets;
    Skewlet *skewlets;
    int32_t *pivots; /* hits */
    Triplet *triplets;
    Seed *seeds, *candidates; /* before and after track evaluation */
    Circle *circles;
    Fit *fits;
    int32_t *fit_hits; /* hits */
    int32_t *winners;  /* fits */
} Bunch;

/* ---- The schedule -------------------------------------------------------------------------------- */

/* X(NAME, function, the list that it runs over). ITEM stages take one item, LANE stages a vector. */
#define ITEM_STAGES(X)                                                                                       \
    X(LOAD, load_hit, LIST_HITS)                                                                             \
    X(HALF_SKEWLETS, find_half_skewlets, LIST_HITS)                                                          \
    X(SKEWLETS, find_skewlets, LIST_HALF_SKEWLETS)                                                           \
    X(PIVOTS, pick_pivot, LIST_HITS)                                                                         \
    X(TRIPLETS, find_triplet, LIST_PIVOTS)                                                                   \
    X(CANDIDATES, pair_triplets, LIST_TRIPLETS)                                                              \
    X(CLAIM, claim_hits, LIST_FITS)                                                                          \
    X(AWARD, award_hits, LIST_FITS)
#define LANE_STAGES(X)                                                                                       \
    X(CLASSIC, evaluate_classic, LIST_SEEDS)                                                                 \
    X(EVALUATE, evaluate_seeds, LIST_SEEDS)                                                                  \
    X(CIRCLE_FIT, fit_circles, LIST_CANDIDATES)                                                              \
    X(HELIX_FIT, fit_helices, LIST_CIRCLES)                                                                  \
    X(FINAL_FIT, finish_tracks, LIST_WINNERS)

#define STAGE_NAME(NAME, function, list) STAGE_##NAME,
typedef enum { ITEM_STAGES(STAGE_NAME) STAGE_GROUP, LANE_STAGES(STAGE_NAME) STAGE_COUNT } Stage;
#undef STAGE_NAME

typedef struct {
    uint8_t stage, list, pass, round, index;
} Step;

typedef struct {
    Step steps[MAX_STEPS];
    int32_t step_count;
} Schedule;

#endif
