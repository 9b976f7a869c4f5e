/* What the stages of the particle fit hand on to each other. layout.h has their arrays. */
#ifndef PARTICLES_RECORDS_H
#define PARTICLES_RECORDS_H

#include "layout.h"

enum { MOST_ROUTE_HITS = 64 }; /* a set of them is one word */

/* A track's hit, with all that a fit reads of it. */
struct Pulse {
    OwnWire wire;
    float time_ns; /* from the track's seed hit, as all times here */
    float log_kev;
    int32_t place;
    int32_t stance; /* of the fit that is under way: see stance_of() */
};

/* What a fit takes for granted, and where it starts from. */
typedef struct {
    alignas(16) Pose first; /* at the first hit */
    uint64_t on_left;       /* the hits whose wires are */
    int32_t first_pulse, hit_count;
    int32_t kink_hit; /* the first after the kink, or 0 */
    float log_kev_per_cm;
    float path_cm; /* from the first hit to the last */
    int8_t sense;  /* -1 against the search's hit list */
    int8_t species, passes;
    bool is_from_target, has_slope, knows_sides;
} Premise;

/* The likeliest loss in 1 cm. Without a measurement the weight is 0. */
typedef struct {
    float log_kev_per_cm, weight; /* the latter is 1 / its variance */
    float scatter;                /* of the deposits about it, against the usual */
    float rise_pull;              /* of their growth along the track */
} Dedx;

typedef struct {
    float probabilities[TF_SPECIES];
    int32_t species; /* the likeliest */
    float pull;      /* of the measurement against that species */
} Identity;

/* Sums over a route's hits. */
typedef struct {
    int32_t skewed, believed, believed_skewed, beyond_wall;
    int32_t met;       /* believed, and near the track */
    float strangers;   /* the disbelief */
    float side_shares; /* of each hit's variance, that the doubt in its side has */
    float drift_walls; /* the drift radii, over the longest */
    float path_cm, longest_gap_cm, worst_pull2;
} HitSummary;

/* A change to a route at its first hit, and the sides that go with it. */
typedef struct {
    uint64_t on_left;
    float z_cm, tan_lambda;
    float gain_chi2; /* 0 if there is no better line */
} OtherSlope;

#define NO_EXPLANATION 1e30f

/* A fitted route.
 * NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the fields stand in the fit's order */
typedef struct {
    Premise given, premise;     /* as the fit took it, and as it has left it */
    alignas(16) Estimate start; /* at the target or the first hit */
    alignas(16) Estimate free;  /* by the hits alone, at the closest approach to the beam line */
    alignas(16) Pose last;
    float chi2, cost;                    /* with strangers and a kink; or NO_EXPLANATION */
    float target_chi2;                   /* NaN if it flies towards the target */
    float middle_inverse_gev, middle_x0; /* in the middle of the hits, and on the way there */
    Dedx dedx;
    Identity identity;
    HitSummary hits;
    struct {
        float rad, x_cm, y_cm, z_cm;
    } kink;
    struct {
        float chi2;
        int32_t hit;
    } likely_kink;
    OtherSlope other_slope;
} Explanation;

enum { ONWARD, BACKWARD };

/* The search for one track's best route. */
struct Inquiry {
    Premise next;
    int32_t rank;                /* of its Sketch */
    int32_t way, tried;          /* that is being fitted, and the TRIED_ bits of that */
    float handicap;              /* of the next, as a chi2 */
    float direction_probability; /* of ONWARD; NaN where the other was not fitted */
    Explanation ways[2];         /* the best so far */
};

/* A track as the others see it, before its direction is chosen. Without a fit it has no hits. */
struct Sketch {
    alignas(16) int32_t seed_ticks;
    int32_t hits;
    float t0_ns, t0_ns2; /* at the target, at the latest; and its variance */
    int32_t found;       /* in ChunkOutput.found */
    bool is_from_target, has_slope, has_two_ways;
    bool is_turned; /* in the end, against the search */
    alignas(16) Pose first;
    Pose last;
};

#endif
