/* Matches the tracks of a file to the particles of a sample, by their hits. */
#ifndef SCORING_MATCHING_H
#define SCORING_MATCHING_H

#include "scoring/truth.h"

enum { LEAST_HITS = 6 }; /* of a track that counts, and of a particle that can be found */

typedef struct {
    int64_t tracks;
    int64_t shared_hits; /* of the best track: the first of those with the most */
    Measurement best;
} Match;

typedef struct {
    Match *matches; /* for each particle */
    int64_t tracks, ghosts, short_tracks;
} Matching;

/* The matching must be freed even after a failure. */
bool match_tracks(const Truth *truth, const char *tracks_path, Matching *matching, TfError *error);
void matching_free(Matching *matching);

#endif
