#ifndef ENGINE_RESULTS_H
#define ENGINE_RESULTS_H

#include "engine/job.h"

/* Fills job->tracks: in order of their seed hits, in the user's units, with the user's hit ids. */
bool unpack_tracks(Job *job, const Engine *engine, const ChunkOutput *output, TfError *error);

#endif
