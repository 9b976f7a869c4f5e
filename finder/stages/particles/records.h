/* What the stages of the particle fit hand on to each other. layout.h has their arrays. */
#ifndef PARTICLES_RECORDS_H
#define PARTICLES_RECORDS_H

#include "layout.h"

enum { MOST_ROUTE_HITS = 64 }; /* a set of them is one word */

/* A track's hit, with all that a fit reads of it but its wire. */
struct Pulse {
    alignas(16) float time_ns; /* from the track's seed hit, as all times here */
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

/* The likeliest loss in 1 cm. Without a measurement the weight is 0. Without a slope it is too great, by
 * the path along the beam, and serves only as a clue. */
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
    int32_t count, skewed, believed, believed_skewed, beyond_wall;
    int32_t met;                                           /* believed, and near the track */
    int32_t side_changes;                                  /* among the first 32 */
    int32_t last_place, skipped_layers, skipped_by_skewed; /* the last are those beside a skewed hit */
    float strangers;                                       /* the disbelief */
    float side_shares; /* of each hit's variance, that the doubt in its side has */
    float drift_walls; /* the drift radii, over the longest */
    float path_cm, last_cm, longest_gap_cm, worst_pull2, skewed_chi2;
} HitSummary;

/* Whether the hits want time to pass, and the circle to shrink, faster than the route has it. A particle
 * that flew the other way shows the opposite of both. */
typedef struct {
    float time_pull, sigmas_per_ns_per_cm;
    float loss_slope, loss_width; /* of the log likelihood by a share lost in each cm, and its sigma */
    float own_loss_slope;         /* and by a multiple of the route's own loss */
} Pace;

typedef struct {
    float rad, x_cm, y_cm, z_cm;
} Kink;

/* A change to a route at its first hit, and the sides that go with it. */
typedef struct {
    uint64_t on_left;
    float z_cm, tan_lambda;
    float gain_chi2; /* 0 if there is no better line */
} OtherSlope;

/* A fitted route. */
typedef struct {
    Premise premise; /* as the fit has left it */
    Pose last;
    OtherSlope other_slope;
    float chi2, cost;                    /* with strangers and a kink */
    float target_chi2;                   /* NaN if it flies towards the target */
    float middle_inverse_gev, middle_x0; /* in the middle of the hits, and on the way there */
    struct {
        float chi2;
        int32_t hit;
    } likely_kink;
    Kink kink;
    float kink_chi2; /* that it saves */
    Dedx dedx;
    Identity identity;
    HitSummary hits;
    Pace pace;
    Estimate start; /* at the target or the first hit */
    Estimate free;  /* by the hits alone: at the first if it is from the target, or else at the beam line */
} Explanation;

enum { FIRST_END, LAST_END };

/* What may have happened just beyond a track's end, where another track has one too. */
enum {
    JUNCTION_BIRTH,  /* the other is its parent or its sister */
    JUNCTION_RETURN, /* an earlier arc of it */
    JUNCTION_DEATH,  /* its daughter */
    JUNCTION_EXIT,   /* a later arc */
    JUNCTION_DECAY,  /* its daughter by a decay */
    JUNCTION_KINDS
};

typedef struct {
    alignas(16) float odds[JUNCTION_KINDS]; /* the best of each, as logarithms */
    float path_cm, radius_cm, z_cm;         /* of the likeliest */
    Kink decay;
} Junctions;

/* What the tracks around one say of it. */
typedef struct {
    float in_time, from_target_in_time;
    float collision_ns;
    float longer_twin; /* the least unlikeness of a track with more hits */
    Junctions ends[2]; /* in the search's order */
} Company;

/* What the search says of a track and its pieces. It is gathered once, as the stages that need it have too
 * few threads to hide the wait. */
enum { FINDING_CLUES = 9, NEAR_JOIN_CLUES = 3 /* the first ones: of tracks that were nearly joined to it */ };
typedef struct {
    alignas(16) int32_t index; /* in ChunkOutput.found */
    int32_t seed_ticks;
    int32_t own_hits, arc_hits, all_hits; /* of its first piece, with the later arcs, and with all pieces */
    int32_t kind, was_followed;
    int32_t is_curler; /* by its kind or by its pieces */
    float curvature_per_cm, tan_lambda, t0_ns;
    float clues[FINDING_CLUES];
} Finding;

/* The search for one track's best route. */
struct Inquiry {
    Premise next;
    Finding finding;
    int32_t tried;               /* the TRIED_ bits of its present direction */
    float handicap;              /* of the next, as a chi2 */
    float rival_chi2;            /* by which the best has beaten the next route with another pT */
    float direction_probability; /* of the search's; NaN if that is beyond doubt */
    Explanation best;
    Premise given; /* to that fit; kept for the hits' rows */
    Company company;
};

/* A track as the others see it, before its direction is chosen. Without a fit it has no hits. */
struct Sketch {
    alignas(16) int32_t seed_ticks;
    int32_t hits;
    float t0_ns, t0_ns2; /* at the target, at the latest; and its variance */
    float log_kev_per_cm;
    int8_t species;
    bool is_from_target, has_slope;
    bool has_more_arcs;       /* its last end is then the search's */
    bool is_plain;            /* and reported already */
    alignas(16) Pose ends[2]; /* facing away from it */
};

#endif
