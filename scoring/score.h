/* The quality figures of a matching. docs/scoring.md defines them. */
#ifndef SCORING_SCORE_H
#define SCORING_SCORE_H

#include "scoring/matching.h"

typedef struct {
    int64_t part, whole;
} Share;

typedef struct {
    int64_t particles, tracks;
    Share eff_primary, eff_secondary, eff_all, eff_loose, ghosts, clones, clones_plain, charge_right;
    /* Over the found primaries; not finite if there is no value. */
    double completeness_pct, pt_pct, lambda_mrad, t0_ns;
} Score;

bool score_compute(const Truth *truth, const Matching *matching, Score *score, TfError *error);

#endif
