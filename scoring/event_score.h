/* How well the found primaries were grouped into interactions, and how well those were measured. */
#ifndef SCORING_EVENT_SCORE_H
#define SCORING_EVENT_SCORE_H

#include "scoring/score.h"

/* Without `events_path` only the grouping is rated. */
bool score_events(const Truth *truth, const Matching *matching, const char *events_path, Score *score,
                  TfError *error);

#endif
