/* The search in a chamber of rings, which only follows tracks. */
#ifndef DETECTOR_RING_SEARCH_H
#define DETECTOR_RING_SEARCH_H

#include "layout.h"

/* In place of choose_passes(). The cuts are given for PANDA's straws, and are scaled to the chamber. */
void choose_ring_passes(TfSearch search, const Detector *detector, Physics *physics);

#endif
