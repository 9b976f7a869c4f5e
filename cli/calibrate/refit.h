/* Fits a found track once more, to each wire's own place and direction. What its parameters can take up is
 * then known for each hit, which is all that an alignment needs of it. */
#ifndef CALIBRATE_REFIT_H
#define CALIBRATE_REFIT_H

#include "cli/calibrate/straws.h"
#include "finder/stages/settings.h"

enum { LEAST_TRACK_HITS = 12, MOST_REFIT_HITS = 128, LOCALS = TF_PARAMETERS + 2 /* kinks */ };

/* One hit, in units of its error. The `locals` of a track's hits are orthonormal columns, but for its priors.
 */
typedef struct {
    float locals[LOCALS];
    float by_x, by_y; /* for a cm that the wire moves */
    int32_t straw;
} Equation;

typedef struct {
    int32_t count;
    TfHitDetail details[MOST_REFIT_HITS]; /* without a side */
    Equation equations[MOST_REFIT_HITS];
    float misses[MOST_REFIT_HITS]; /* the track's distance from the wire less the drift radius, both signed */
} Refit;

/* Of one run of the finder. */
typedef struct {
    const TfSettings *settings;
    const TfHits *hits;
    const Straws *straws;
    const Drift *drifts; /* by layer */
    double wire_ns_per_cm;
    bool is_beam; /* else tracks are not held to the target, and the steep ones fly downwards */
    /* To the target's z as well. Decay products, which all come from downstream, bias that by a millimetre or
     * two: of no harm to a beam alone, but at odds with cosmic rays. */
    bool holds_z0;
} RefitSetup;

/* False for a track that does not fit well. */
bool refit_track(const RefitSetup *setup, const TfTracks *tracks, const TfTrack *track, Refit *refit);

#endif
