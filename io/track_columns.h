/* The columns of a track file. Reading and writing, CSV and .npy, all follow this one table. */
#ifndef IO_TRACK_COLUMNS_H
#define IO_TRACK_COLUMNS_H

#include "tripletfinder.h"

/* In .npy, where a cell cannot be empty. */
#define NO_EVENT_ID INT64_MIN

typedef enum {
    TRACK_NUMBER, /* not a member of TfTrack */
    TRACK_EVENT,
    TRACK_T0,
    TRACK_CHARGE,
    TRACK_FLOAT, /* any float member; NaN if not measured */
    TRACK_ANGLE, /* the same, kept within (-pi, pi] */
    TRACK_COUNT, /* any int32_t member; negative if not measured */
    TRACK_HIT_LIST
} TrackValue;

typedef struct {
    const char *name;
    TrackValue value;
    int decimals;  /* in CSV */
    size_t offset; /* in TfTrack, for floats, angles and counts */
} TrackColumn;

/* The .npy fields that stand for the second half of t0_ns and for hit_ids. */
#define T0_FRACTION_FIELD "t0_frac_ns"
#define FIRST_HIT_FIELD "first_hit"

static const TrackColumn track_columns[] = {
    {"track_id", TRACK_NUMBER, 0, 0},
    {"event_id", TRACK_EVENT, 0, 0},
    {"t0_ns", TRACK_T0, 3, 0},
    {"charge", TRACK_CHARGE, 0, 0},
    {"pt_gev", TRACK_FLOAT, 5, offsetof(TfTrack, pt_gev)},
    {"phi_rad", TRACK_ANGLE, 5, offsetof(TfTrack, phi_rad)},
    {"tan_lambda", TRACK_FLOAT, 5, offsetof(TfTrack, tan_lambda)},
    {"d0_cm", TRACK_FLOAT, 4, offsetof(TfTrack, d0_cm)},
    {"z0_cm", TRACK_FLOAT, 4, offsetof(TfTrack, z0_cm)},
    {"chi2", TRACK_FLOAT, 2, offsetof(TfTrack, chi2)},
    {"ndf", TRACK_COUNT, 0, offsetof(TfTrack, ndf)},
    {"n_hits", TRACK_COUNT, 0, offsetof(TfTrack, n_hits)},
    {"hit_ids", TRACK_HIT_LIST, 0, 0},
};

enum { TRACK_COLUMN_COUNT = sizeof track_columns / sizeof *track_columns };

#endif
