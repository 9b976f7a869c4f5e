/* The terms in which the stages ask about a chamber of any shape. Along a layer, u runs counter-clockwise. */
#ifndef CHAMBER_TERMS_H
#define CHAMBER_TERMS_H

#include "finder/stages/fit/hit_list.h"

/* Where a circle crosses a layer. */
typedef struct {
    Mask crosses; /* on its way out */
    Int sector;   /* for the chamber alone to read */
    Real u_cm, path_cm;
    Real secant; /* of the angle to the normal */
} Crossing;

/* A run of tubes. */
typedef struct {
    Int begin, end;
} Stretch;

/* The tubes of one row that a corridor has to look at. The tag has 7 bits, for tagged_place(). */
typedef struct {
    Stretch tubes;
    Int tag;
} RowStretch;

/* A circle beside a skewed wire: both in u, the wire at z = 0. */
typedef struct {
    Real track_u_cm, wire_u_cm, du_dz, secant;
} SkewedCrossing;

/* What lies at a point of a walk. */
typedef enum { IN_TUBES, IN_CENTRE, OUTSIDE } Region;

typedef struct {
    Region region;
    float liveliness; /* how surely a track here leaves a hit in each cm */
    float beyond_cm;  /* in z, past the ends of the nearest tubes; negative between them */
} Ground;

/* A fit moves the hits of one step into the one before. */
#define LOOK_BACK_CM (CHAMBER == RINGS ? 1.0f : 0.6f)

/* Along a pose's circle, and anywhere in a range of z. */
typedef struct {
    Pose from, to;
    float length_cm, half_width_cm, z_doubt_cm;
    Interval times;    /* of the hits that can be the track's */
    float blinding_cm; /* how near one that cannot must be, to have kept a tube from seeing the track */
} Corridor;

/* A skewed wire lies further along u than at z = 0, by between these two. */
typedef struct {
    float ahead_per_u, left_per_u, u_per_left;
    float least_cm, most_cm;
} Leaning;

/* Whether any of the tubes is dead or masked. Test Detector.dead_count first, to spare the loads. */
INLINE Mask has_dead_tube(const Detector *detector, Stretch stretch)
{
    return gather_int(detector->dead_before, stretch.end) > gather_int(detector->dead_before, stretch.begin);
}

INLINE Int skewed_layers(const Detector *detector)
{
    return integer(
        (int32_t)(((uint64_t)1 << detector->skewed_end) - ((uint64_t)1 << detector->skewed_begin)));
}

INLINE Int axial_layers(const Detector *detector)
{
    return (int32_t)(((uint64_t)1 << detector->layer_count) - 1) & ~skewed_layers(detector);
}

#endif
