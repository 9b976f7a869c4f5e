/* The numbers that the stages work with: drift, cuts, passes, matter, field and target. finder/detector/
 * fills them in. */
#ifndef STAGES_SETTINGS_H
#define STAGES_SETTINGS_H

#include "finder/stages/cuts.h"

enum { MAX_PASSES = 7, MAX_PAIRS = 11, DRIFT_TERMS = 7 };

typedef struct {
    float radius_cm[DRIFT_TERMS];       /* polynomial in the drift time in ns, lowest power first */
    float variance_cm2[3];              /* polynomial in the radius */
    float wall_cm;                      /* a straw's radius, or the longest drift in a cell */
    float wall_ns;                      /* the drift time from the wall */
    float early_ns;                     /* the polynomial serves from here to 15 ns past the wall */
    float half_width_cm, half_depth_cm; /* of an open cell, along its layer and across it; else 0 */
    float wire_ns_per_cm;               /* how much later a hit comes for each cm of z */
} Drift;

/* How far in time the stages look. They follow from the longest drift time: see hits/windows.h. */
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
    float max_curvature_per_cm;
} PivotPair;

/* The values of Bunch.taken. */
enum { HIT_FREE, HIT_WON, HIT_RETIRED /* kept from every track */ };

typedef enum { PASS_FROM_TARGET, PASS_FOLLOWING, PASS_STUBS, PASS_CLASSIC, PASS_KINDS } PassKind;

/* One round of seeding, fitting and arbitration over the hits that earlier passes left. */
typedef struct {
    int32_t kind;                              /* a PassKind */
    uint32_t pivot_layers, outer_pivot_layers; /* a bit for each, or for each rank of rings */
    PivotPair pairs[MAX_PAIRS];
    int32_t pair_count;
    int32_t aims_chains;       /* their trial circles pass through the target; in rings only */
    int32_t min_triplet_hits;  /* or in a chain */
    int32_t merges_rivals;     /* of two pivots side by side, only one seeds */
    int32_t max_empty_layers;  /* without a free hit in time */
    int32_t max_silent_layers; /* without even a hit that could have blinded the tube */
    int32_t trusts_skewlets;   /* look for skewed hits only at the slopes that skewlets propose */
    float min_radius_cm, min_axial_score, min_score;
} Pass;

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

/* The field along the beam, at one place. Both are 0 without one. */
typedef struct {
    int32_t sign;
    float inverse_pt_per_curvature; /* cm / (GeV/c) */
} Field;

typedef struct {
    Drift drift; /* where the layers' differ, it has the greatest of their walls */
    Windows windows;
    Cuts cuts;
    ClassicCuts classic_cuts;
    EventCuts events;
    FollowCuts follow;
    RetiredCuts retired;
    Matter matter;
    Target target;
    float t0_bias_ns;      /* what the curve of the drift relation does to a fitted t0 */
    int32_t corrects_loss; /* report prompt tracks as they were before they lost energy */
    Pass passes[MAX_PASSES];
    int32_t pass_count;
    int32_t follows;      /* some pass does */
    int32_t has_outlines; /* and joints, for each track: where that is so, or with particles */
    int32_t needs_skewlets;
    int32_t classic;      /* the 2014 finder: no fit and no arbitration */
    int32_t t0_known;     /* hits are drift radii, laid out as times from a multiple of EVENT_PERIOD_NS */
    int32_t evaluate_all; /* test every tube and skewlet, without the raster and the bins */
    int32_t track_details, hit_details, hit_lists; /* fill those parts of the output */
    int32_t particles;
    int32_t search_details; /* the tracks' details are the search's, and not that fit's */
    float edep_scale;
    float gain_at_wire, gain_per_cm; /* see gain_for_speed() */
    Field field;                     /* at the target */
    float mass_gev;                  /* that a track is taken to have while its species is unknown */
} Physics;

#endif
