/* Every array that the stages read or write, with its extent and unit. The same text serves C and CUDA.
 * Four parts stay apart: conditions (loaded once), input (a chunk), scratch (a bunch) and output. */
#ifndef LAYOUT_H
#define LAYOUT_H

#include "tripletfinder.h"

#include <stdalign.h>

enum {
    TICKS_PER_NS = 64,
    SECTORS = 6,
    MAX_LAYERS = 32,  /* a set of layers is one word */
    MAX_TUBES = 8192, /* a word for each must fit in a block's shared memory */
    MAX_DOUBLE_LAYERS = 6,
    MAX_TRACK_HITS = 64, /* a search stops following a track here */
    MIN_TRACK_HITS = 6,
    MAX_PASSES = 7,
    MAX_PAIRS = 8,
    MAX_STEPS = 96,
    ARBITRATION_ROUNDS = 2,
    DRIFT_TERMS = 7,
    AZIMUTH_BINS = 8,
    SLICE_HITS = 256, /* also the number of bins of each kind in a slice */
    FRAME_SLICES = 4,
    FRAME_HITS = FRAME_SLICES * SLICE_HITS,
    BUCKET_HITS = 64,
    HIT_INDEX_BITS = 24, /* bounds the hits in a chunk, margins included */
    MAX_CROWD_HITS = TF_MAX_CROWD_HITS,
    MAX_FRAME_ENTRIES = FRAME_HITS + MAX_CROWD_HITS, /* its hits and their history */
    EVENT_PERIOD_NS = 2048,                          /* events with a known time are laid this far apart */
};

/* ---- Conditions ---------------------------------------------------------------------------------- */

/* Tubes are numbered by layer, and in a layer counter-clockwise from its widest gap, so that any stretch
 * of a layer is a run of numbers. A missing tube inside a row has a number too, and never a hit. */
typedef struct {
    alignas(8) float x_cm; /* where the wire, extended, meets z = 0 */
    float y_cm;
} Wire;

typedef struct {
    uint16_t begin, end;
} TubeRun;

typedef struct {
    /* The tubes that touch it, and itself: in the layer below, its own and the one above. Axial and skewed
     * tubes do not count as touching, nor do those of different double layers. */
    alignas(16) TubeRun around[3];
    union {
        float azimuth_turns; /* of an axial tube */
        float u_cm;          /* of a skewed one, at z = 0 */
    };
} Surroundings;

typedef struct {
    alignas(8) float dx_dz;
    float dy_dz;
} Lean;

/* A hexagon of six straight rows. In a sector, n runs along the normal and u counter-clockwise.
 * The arrays are by sector, padded to a vector's width. */
typedef struct {
    float normal_x[8], normal_y[8];
    float tube_at_0[8];                   /* floor(u * tubes_per_cm + this) is the first tube beyond u */
    float first_tube[8], end_tube[8];     /* whole numbers; an axial row goes on round its corners */
    float full_from_cm[8], full_to_cm[8]; /* between these, in u, a track always meets a tube */
    float n_cm, du_dz, tubes_per_cm, corner_radius_cm;
    float slack_cm; /* how far a wire lies off its row's even spacing, at most */
    float z_min_cm, z_max_cm;
    int32_t first_edge; /* in Detector.edges_cm */
} Layer;

typedef struct {
    const Wire *wires;                /* [tube_count] */
    const Surroundings *surroundings; /* [tube_count] */
    const Layer *layers;              /* [layer_count] */
    const Lean *leans;     /* [1 + skewed layers * SECTORS]: all axial rows, then each skewed row */
    const float *edges_cm; /* [edge_count], row by row: the least u that is beyond each tube */
    /* [tube_count + 1]: how many tubes of a lower number give no hits, being dead or masked as noisy */
    const int32_t *dead_before;
    int32_t tube_count, layer_count, edge_count, dead_count;
    int32_t skewed_begin, skewed_end; /* the skewed block of layers, in pairs */
    int32_t table_stride;             /* tube_count + 2, rounded up to 8 */
    float outer_radius_cm;            /* of the outermost tube's centre */
    float step_cm, steps_per_cm;      /* 16 bits of these span the detector */
    float normal_x[2], normal_y[2];   /* of the first two sectors */
} Detector;

typedef struct {
    float radius_cm[DRIFT_TERMS]; /* polynomial in the drift time in ns, lowest power first */
    float variance_cm2[3];        /* polynomial in the radius */
    float wall_ns;                /* the drift time from the wall */
    float early_ns;               /* the polynomial serves from here to 15 ns past the wall */
    float wire_ns_per_cm;         /* how much later a hit comes for each cm of z */
} Drift;

/* How far in time the stages look. They follow from the longest drift time: see stages/windows.h. */
typedef struct {
    int32_t neighbour_ticks; /* between the hits of a triplet or half-skewlet, and from t0 to any of them */
    int32_t after_t0_ticks;  /* a track's hits come no later than this after its t0 */
    int32_t history_ticks;   /* the longest window of one look-up, and that of the test for crowds */
    float after_t0_ns;
} Windows;

typedef struct {
    int32_t inner_layer, outer_layer;
    float min_cos_turn; /* limit on the azimuth between the two triplets */
    float max_turns;    /* the same limit, with room to spare, for choosing bins */
} PivotPair;

/* The bits of Bunch.taken. A track from the target that may go on is only lent its hits: they are free
 * again from the first pass that follows tracks. */
enum { HIT_LENT = 1, HIT_KEPT = 2, HIT_TAKEN = HIT_LENT | HIT_KEPT };

typedef enum { PASS_FROM_TARGET, PASS_FOLLOWING, PASS_STUBS } PassKind;

/* One round of seeding, fitting and arbitration over the hits that earlier passes left. */
typedef struct {
    int32_t kind;                        /* a PassKind */
    int32_t seeding_mask, claiming_mask; /* the bits of Bunch.taken that keep a hit out */

    uint32_t pivot_layers, outer_pivot_layers; /* a bit for each */
    PivotPair pairs[MAX_PAIRS];
    int32_t pair_count;
    int32_t min_triplet_hits;  /* or in a chain */
    int32_t merges_rivals;     /* of two pivots side by side, only one seeds */
    int32_t max_empty_layers;  /* without a free hit in time */
    int32_t max_silent_layers; /* without even a hit that could have blinded the tube */
    int32_t trusts_skewlets;   /* look for skewed hits only at the slopes that skewlets propose */
    float min_axial_score, min_score;
} Pass;

/* Scores are logarithms of how much likelier the hits are to be a track than chance. */
typedef struct {
    float max_curvature_per_cm;
    float road_cm;        /* from a seed's circle to the wires that it looks at */
    float start_width_cm; /* how near a trial circle must pass a drift circle to be supported by it */

    float sure_radius_cm; /* further from the wire a track may miss the gas, for all that a fit can tell */

    float tube_end_slack_cm;   /* z is known to a few cm, so a tube's end is not sharp */
    float skewlet_z_slack_cm;  /* how far beyond the tubes' ends a skewlet may lie */
    float skewlet_match_cm;    /* in u, between a skewlet and the circle */
    float skewlet_slope_range; /* how far from a skewlet's tan(lambda) skewed hits are looked for */
    float slope_width_cm;      /* as start_width_cm, for a trial slope */
    float slope_support;       /* that a slope needs, in hits */
    /* For a circle that ends before the skewed layers, and so points at them less well: the width, the
     * support that a slope needs, and what it pays for each skewed layer that it would cross. */
    float short_slope_width_cm, short_slope_support, short_slope_hole;

    /* Added in quadrature to the drift resolution: always; over pT; in a fit's first step, halving with
     * each further one; and for each cm beyond the hits fitted so far. */
    float extra_sigma_cm, scatter_cm_gev, circle_doubt_cm, helix_doubt_cm, extrapolation_cm_per_cm;
    float outlier_sigmas; /* where a hit's weight in a fit has fallen to 0 */
    float hit_sigmas;     /* where a hit is no longer the track's */

    /* The target. d0's width grows with 1/pT, and z0's with that and the slope. Each variance also grows by
     * prior_tail times the value's square, so that a decay near the target still comes out whole. */
    float d0_prior_cm, d0_prior_cm_gev, z0_prior_cm, prior_tail;

    float hit_gain, hole_cost;             /* a hit gains this less chi2 / 2; a silent layer costs that */
    float late_start_cost, early_end_cost; /* the most that the holes before or after all hits cost */
    float min_kept_share;                  /* of its hits, for a fit to win them */
    float dead_ns;                         /* a hit this long before t0 may have blinded its tube */
    float wire_speed_cm_per_ns;            /* 0: signals take no time along the wire */
} Cuts;

/* The 2014 rule: a track needs fewer axial hits the larger its circle is. */
typedef struct {
    float road_cm, medium_radius_cm, large_radius_cm;
    int32_t min_triplet_hits, min_hits, min_medium_hits, min_large_hits;
} ClassicCuts;

enum { WIDEST_GAP_NS = 32 }; /* between neighbours that found one interaction */

/* For the host, which builds the events. detector/cuts.c says what each means. */
typedef struct {
    float precise_sigma_ns, split_chi2, join_chi2, extra_sigma_ns[TF_TRACK_KINDS];
    int32_t precise_gap_ns;
    float vertex_track_chi2, vertex_max_radius_cm;
    float v0_max_chi2, v0_min_displaced_chi2, v0_min_cos_pointing, v0_max_gap_cm, v0_max_radius_cm;
} EventCuts;

/* For the passes of the search `all` that do without the target. detector/cuts.c says what each means. */
typedef struct {
    int32_t whole_hits;
    float whole_radius_cm;
    int32_t chain_stones;
    float min_chord_cm, start_span_ns, start_lag, bend_cost_cm, max_bend_cost;
    float extra_sigma_cm, hit_sigmas, one_side_cm, hit_gain, sure_gain;
    float free_silence_cm, silence_cost_per_cm, skewed_liveliness, end_cost, reentry_cost;
    float branch_lag, give_up_cost, give_up_cm, min_gap_score, min_first_score, lost_cm, max_road_cm,
        excursion_cm, stop_at_target_cm;
    float mass_gev, max_slowness2, electron_pt_gev, search_matter, outside_x0_per_cm;
    float loss_doubt_gev, time_doubt_ns, kink_rad;
    int32_t min_overlap_hits;
    float overlap_turn_rad;
    float target_gain, target_odds, prompt_chi2, max_chi2_per_hit;
    float stub_before_ns, stub_contact_gain, stub_foreign_cost, skewed_stub_share;
} FollowCuts;

/* One light material, measured in radiation lengths (x0): the vertex detector, and the tubes. */
typedef struct {
    float from_radius_cm, to_radius_cm, inner_x0_per_cm;
    float thins_z_cm, ends_z_cm; /* between these the vertex detector is half as dense */
    float tubes_x0_per_cm;
    float scatter_gev; /* the angle after one x0, times momentum and beta */
    float loss_gev;    /* the least that is lost by ionisation in one x0 */
    float usual_gev;   /* the momentum that is assumed without a field */
} Matter;

typedef struct {
    float x_cm, y_cm, z_cm;
    float across_cm2, along_cm2; /* the variances of an interaction's place */
    float wide_cm2, long_cm2;    /* added to the priors' variances for a target of more than 1 mm */
    int32_t starts;              /* points along it from which slopes are looked for; an odd number */
    float start_spacing_cm;
} Target;

typedef struct {
    Drift drift;
    Windows windows;
    Cuts cuts;
    ClassicCuts classic_cuts;
    EventCuts events;
    FollowCuts follow;
    Matter matter;
    Target target;
    float t0_bias_ns;      /* what the curve of the drift relation does to a fitted t0 */
    int32_t corrects_loss; /* report prompt tracks as they were before they lost energy */
    Pass passes[MAX_PASSES];
    int32_t pass_count;
    int32_t following_pass; /* the first, or 0 if there is none */
    int32_t classic;        /* the 2014 finder: no fit and no arbitration */
    int32_t t0_known;       /* hits are drift radii, laid out as times from a multiple of EVENT_PERIOD_NS */
    int32_t evaluate_all;   /* test every tube and skewlet, without the raster and the bins */
    int32_t track_details, hit_details; /* fill those parts of the output */
    int32_t field_sign;
    float inverse_pt_per_curvature; /* cm / (GeV/c); 0 without a field */
} Physics;

/* ---- Input --------------------------------------------------------------------------------------- */

typedef struct {
    alignas(8) int32_t time_ticks; /* from the chunk's origin, under 2^30 */
    int32_t place;                 /* row << 24 | layer << 16 | tube; the row is in Detector.leans */
} Hit;

#define HIT_PLACE(row, layer, tube) ((row) << 24 | (layer) << 16 | (tube))
#define TUBE_OF(place) ((place)&0xffff)
#define LAYER_OF(place) ((place) >> 16 & 0xff)
#define ROW_OF(place) ((place) >> 24)

/* Indices into a chunk's hits: those in [core_begin, core_end) seed the tracks that it owns. */
typedef struct {
    int32_t begin, core_begin, core_end, end;
} HitRange;

typedef struct {
    int64_t origin_ns;
    int64_t first_id; /* added to an index into Chunk.raw to give the id that is reported */
    HitRange range;
    int32_t margin_ticks;
    int32_t bunch_ticks, phase_ticks; /* a hit's bunch is (time + phase) / length */
} ChunkHeader;

typedef struct {
    const ChunkHeader *header;
    const Hit *raw;     /* [range.end], in time order */
    Hit *ordered;       /* [range.end], by time, then tube */
    int32_t *raw_index; /* [range.end], where each ordered hit came from */
    HitRange *bunches;  /* [Tally.bunch_count], in no order */
} Chunk;

/* ---- Scratch ------------------------------------------------------------------------------------- */

/* A bunch's hits are numbered by time, then tube, and padded to whole frames. Slices and frames are cut
 * by count, so quiet times cost nothing. A frame groups its own hits and their recent history by tube. */
typedef struct {
    alignas(16) int32_t oldest_hit;
    int32_t first_entry;
    int32_t entry_count; /* 0 if there was no room */
} Frame;

typedef struct {
    alignas(8) int32_t key; /* ticks * 2 + taken */
    int32_t label;          /* tube << 16 | hit, counted from the frame's oldest */
} Entry;

typedef struct {
    int32_t from_ticks, to_ticks;
} Interval;

typedef struct {
    alignas(16) float x_cm; /* mean position */
    float y_cm;
    Interval t0;
    alignas(16) int32_t next; /* in its bin, or -1 */
    int32_t pivot, layer;
    float azimuth_turns;
} Triplet;

typedef struct {
    alignas(16) float u_cm; /* mean of its wires at z = 0 */
    int32_t next;
    Interval t0;
    int32_t hit;   /* the one in the lower row */
    int32_t place; /* double layer * SECTORS + sector */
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
    float score;
    int32_t end_hits[2]; /* the first and the last that agree with it */
} Circle;

typedef struct {
    Helix helix;
    int32_t seed_hit, partner_hit;
    float score;
    int32_t first_hit;  /* in Bunch.fit_hits */
    int32_t found_hits; /* before arbitration */
    int32_t hit_count;  /* those it still has; 0 once it has lost */
    int32_t won;
    int32_t reported; /* of a winner, for its details: the index in ChunkOutput.found, or -1 */
} Fit;

/* A point of a track, and how a walk along it goes on from there: with the flight or against it. */
typedef struct {
    float x_cm, y_cm, z_cm;
    float cos_phi, sin_phi, curvature_per_cm, tan_lambda;
    float time_ns; /* from the seed hit */
} Pose;

/* A fit from the target, with or without a slope; a chain of hits; or a stub's cluster. */
typedef enum { FROM_HELIX, FROM_CIRCLE, FROM_CHAIN, FROM_CLUSTER } Source;

/* Where following a track begins. */
enum { LEAD_STARTS = 4 };
typedef struct {
    Pose starts[LEAD_STARTS]; /* the likeliest first */
    int32_t start_count, seed_hit, source;
    float score;
} Lead;

/* A followed track's hit. Its Fit has one for each, as a word, behind the hits. */
#define MARKS_PER_CM 16.0f
typedef struct {
    int16_t hit_and_side; /* twice the hit, counted from the seed hit, and 1 if its wire is on the left */
    int16_t path;
} Mark;

/* What a Fit of the later passes has in place of its helix. */
typedef struct {
    Pose start; /* just before its first hit; the marks' paths count from here */
    float turn_rad;
    int32_t source;
} Course;

/* Lists are filled in no order and counted past their capacity; nothing depends on the order, and a
 * chunk whose lists overflow runs again with more room. */
typedef enum {
    LIST_HITS,
    LIST_ENTRIES,
    LIST_HALF_SKEWLETS,
    LIST_SKEWLETS,
    LIST_TRIPLETS,
    LIST_SEEDS,
    LIST_CANDIDATES,
    LIST_CIRCLES,
    LIST_DISTINCT_CIRCLES,
    LIST_LEADS,
    LIST_DISTINCT_LEADS,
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
    int32_t next;               /* in its bucket, counted from 1; 0 ends it */
    int32_t hit_count;
    int32_t first_hit; /* in ChunkOutput.found_hits */
    int32_t seed_ticks;
    int16_t kind, has_z;
    int32_t ndf; /* negative without a fit */
    float chi2;
    Helix helix;
    float variances[TF_PARAMETERS];
} FoundTrack;

typedef struct {
    Helix helix;
    float covariance[TF_PARAMETERS][TF_PARAMETERS]; /* the lower triangle */
} FoundFit;

typedef struct {
    FoundFit reported, free;
} FoundDetail;

typedef struct {
    alignas(16) int32_t needed[LIST_COUNT]; /* the longest that each list wanted to be */
    int32_t bunch_count;
    int32_t launch_error; /* of a launch from the device */
    uint64_t step_items[MAX_STEPS], step_ns[MAX_STEPS];
} Tally;

/* A bucket holds the tracks whose seeds are among BUCKET_HITS hits in a row. */
typedef struct {
    Tally *tally;
    uint64_t *bucket_sums; /* tracks << 32 | hits: the bucket's own, then those of all before it */
    int32_t *bucket_heads;
    FoundTrack *found;   /* [LIST_TRACKS], in no order */
    int32_t *found_hits; /* [LIST_TRACK_HITS], indices into Chunk.ordered */
    TfTrack *tracks;     /* [LIST_TRACKS], final */
    int64_t *hit_ids;    /* [LIST_TRACK_HITS] */

    /* Only on request, each beside one of the four above. A hit's tube_id is its number until the host
     * names it. */
    FoundDetail *found_details;
    TfHitDetail *found_hit_details;
    TfTrackDetail *details;
    TfHitDetail *hit_details;
} ChunkOutput;

/* ---- All that a stage sees ----------------------------------------------------------------------- */

typedef struct {
    Detector detector;
    Physics physics;
    Chunk chunk;
    ChunkOutput output;
    int32_t capacity[LIST_COUNT];

    BunchState *state;
    Hit *hits;           /* [LIST_HITS] */
    uint8_t *taken;      /* [LIST_HITS], by a track that has won them */
    uint64_t *claims;    /* [LIST_HITS] */
    int32_t *slice_ends; /* [slices], the last hit's ticks; the last slice never ends */
    Frame *frames;
    uint16_t *tube_starts; /* [frames][table_stride], each tube's first entry in the frame */
    Entry *entries;        /* by frame, then tube, then time */
    int32_t *triplet_bins, *half_skewlet_bins, *skewlet_bins; /* [slices][SLICE_HITS], first item or -1 */
    HalfSkewlet *half_skewlets;
    Skewlet *skewlets;
    Triplet *triplets;
    Seed *seeds, *candidates; /* before and after track evaluation */
    Circle *circles;
    int32_t *distinct_circles; /* circles */
    Lead *leads;
    int32_t *distinct_leads; /* leads */
    Fit *fits;
    Course *courses;   /* beside the fits */
    int32_t *fit_hits; /* hits */
    int32_t *winners;  /* fits */
} Bunch;

/* ---- The schedule -------------------------------------------------------------------------------- */

/* X(NAME, function, the list that it runs over). An ITEM stage takes one item, a SIEVED stage one of the
 * few that pass function_wants(), a LANE stage a vector of them, and a WALK stage one that takes long. */
#define ITEM_STAGES(X)                                                                                       \
    X(LOAD, load_hit, LIST_HITS)                                                                             \
    X(SKEWLETS, find_skewlets, LIST_HALF_SKEWLETS)                                                           \
    X(REFRESH, refresh_keys, LIST_HITS)                                                                      \
    X(MERGE, merge_circles, LIST_CIRCLES)                                                                    \
    X(MERGE_LEADS, merge_leads, LIST_LEADS)                                                                  \
    X(RETIRE, retire_hits, LIST_FITS)                                                                        \
    X(CLAIM, claim_hits, LIST_FITS)                                                                          \
    X(AWARD, award_hits, LIST_FITS)
#define SIEVED_STAGES(X)                                                                                     \
    X(HALF_SKEWLETS, find_half_skewlet, LIST_HITS)                                                           \
    X(TRIPLETS, find_triplet, LIST_HITS)                                                                     \
    X(CANDIDATES, pair_triplets, LIST_TRIPLETS)                                                              \
    X(CHAINS, find_chain, LIST_HITS)                                                                         \
    X(CLUSTERS, find_cluster, LIST_HITS)
#define WALK_STAGES(X)                                                                                       \
    X(FOLLOW, follow_lead, LIST_DISTINCT_LEADS)                                                              \
    X(REFIT, finish_followed, LIST_WINNERS)
#define LANE_STAGES(X)                                                                                       \
    X(CLASSIC, evaluate_classic, LIST_SEEDS)                                                                 \
    X(EVALUATE, evaluate_seeds, LIST_SEEDS)                                                                  \
    X(CIRCLE_FIT, fit_circles, LIST_CANDIDATES)                                                              \
    X(HELIX_FIT, fit_helices, LIST_DISTINCT_CIRCLES)                                                         \
    X(FINAL_FIT, finish_tracks, LIST_WINNERS)                                                                \
    X(DETAILS, detail_tracks, LIST_WINNERS)

#define ALL_STAGES(X)                                                                                        \
    ITEM_STAGES(X)                                                                                           \
    SIEVED_STAGES(X)                                                                                         \
    X(GROUP, group_frame, LIST_HITS) LANE_STAGES(X)                                                          \
    WALK_STAGES(X)

#define STAGE_NAME(NAME, function, list) STAGE_##NAME,
typedef enum { ALL_STAGES(STAGE_NAME) STAGE_COUNT } Stage;
#undef STAGE_NAME
#define IS_WALK(stage) ((stage) >= STAGE_FOLLOW)
#define HAS_LANES(stage) ((stage) > STAGE_GROUP && !IS_WALK(stage))

typedef struct {
    uint8_t stage, list, pass, round, index;
} Step;

typedef struct {
    Step steps[MAX_STEPS];
    int32_t step_count;
} Schedule;

#endif
