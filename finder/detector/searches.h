/* The passes, and the searches that are made of them. */
#ifndef DETECTOR_SEARCHES_H
#define DETECTOR_SEARCHES_H

#include "layout.h"

/* Of the pass with this number, from 1 to MAX_PASSES, before any setting. */
Pass default_pass(int32_t number);

/* Physics.passes comes with the thresholds of all passes by number, and is left with the passes that run. */
void choose_passes(TfSearch search, const Detector *detector, Physics *physics);

#endif
