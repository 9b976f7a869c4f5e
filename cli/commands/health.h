/* Signs that a run's hits do not match its settings. */
#ifndef COMMANDS_HEALTH_H
#define COMMANDS_HEALTH_H

#include "cli/calibrate/energy_scale.h"

/* Hits and tracks have members of their own, so they may come on different threads. */
typedef struct {
    bool seeks_only_prompt;
    double wall_cm;         /* of the widest cell, into its corner */
    double hits_in_company; /* an estimate of those that are no lone noise */
    uint64_t radii, radii_beyond_wall;
    float largest_radius_cm;
    uint64_t hits_on_helices, long_tracks, rough_tracks;
    bool has_dedx;
    DedxSpectrum dedx;
} Health;

enum { MAX_WARNINGS = 4 };
typedef struct {
    TfError lines[MAX_WARNINGS];
    size_t count;
} Warnings;

void health_start(Health *health, const TfSettings *settings);
void health_add_hits(Health *health, TfHitKind kind, const TfHits *hits);
void health_add_tracks(Health *health, const TfTracks *tracks);
Warnings health_warnings(const Health *health, const TfTally *tally);

#endif
