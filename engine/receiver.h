#ifndef ENGINE_RECEIVER_H
#define ENGINE_RECEIVER_H

#include "tripletfinder.h"

/* Who hears of the results. */
typedef struct {
    TfSink sink;
    TfSkipSink on_skip; /* or NULL */
    void *context;
} Receiver;

#endif
