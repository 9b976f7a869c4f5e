/* The finder's C interface: push time-ordered hits in, get fitted tracks back.
 * Units are cm, ns, GeV/c, tesla and radians. */
#ifndef TRIPLETFINDER_H
#define TRIPLETFINDER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TF_VERSION "0.1.0"

/* A time is whole ns (the floor) plus attoseconds, so that Unix-epoch times keep their fraction. */
#define TF_AS_PER_NS 1000000000u

/* A function that can fail returns false or NULL and leaves one line here. */
typedef struct {
    char text[512];
} TfError;

typedef struct {
    int32_t tube_id, layer, sector;
    double x_cm, y_cm, z_cm; /* the centre */
    double dx, dy, dz;       /* the wire's direction */
    double half_length_cm;
} TfTube;

typedef enum {
    TF_STREAM,      /* hits in time order; equal times in any order */
    TF_EVENT_TIMES, /* hits in event_id order, with times; each event's time is fitted */
    TF_EVENT_DRIFTS /* hits in event_id order, with drift radii; times are ignored */
} TfHitKind;

typedef struct {
    int64_t time_ns;
    uint32_t time_frac_as;
    int32_t tube_id;
} TfHit;

typedef struct {
    size_t count;
    const TfHit *hits;
    const int64_t *hit_ids;   /* NULL: a hit's id is the number of hits pushed before it */
    const int64_t *event_ids; /* by-event kinds only */
    const float *drift_cm;    /* TF_EVENT_DRIFTS only */
} TfHits;

/* Helix parameters at the closest approach to the beam line. A float that was not measured is NaN. */
typedef struct {
    int64_t event_id; /* if has_event_id */
    int64_t t0_ns;    /* if has_t0 */
    uint32_t t0_frac_as;
    int8_t charge; /* 1, -1, or 0 if not measured */
    bool has_event_id, has_t0;
    float pt_gev, phi_rad, tan_lambda, d0_cm, z0_cm, chi2;
    int32_t ndf; /* negative if the track was not fitted */
    int32_t n_hits;
    int64_t first_hit; /* index into TfTracks.hit_ids; lists follow each other without gaps */
} TfTrack;

typedef struct {
    size_t count, hit_id_count;
    const TfTrack *tracks;
    const int64_t *hit_ids; /* each track's hits, in order along it */
} TfTracks;

#ifdef __cplusplus
}
#endif
#endif
