/* Puts a live run's hits in order, and drops those whose time cannot be right. It has no thread and reads no
 * clock, so the same rows and silences give the same hits, however they are cut into batches.
 *
 * A key is a stream's whole ns, or else an event_id, and the clock is the highest key that has passed. */
#ifndef LIVE_GATE_H
#define LIVE_GATE_H

#include "finder/base/hits.h"

enum {
    WITNESS_ROWS = 64,  /* that follow a leap of the clock, and decide whether it is real */
    RESET_ROWS = 1000,  /* in a row far behind the clock set it back */
    RESET_EVENTS = 1000 /* is far behind, as is RESET_NS */
};
#define RESET_NS 1000000000

typedef struct {
    /* Given; the rest starts as zeros. */
    TfHitKind kind;
    uint64_t window;  /* by how much a key may lag behind the clock */
    int64_t reach_ns; /* how far past a stream's clock the finder's horizon must be to settle every track */
    int threads;

    int64_t late_hits, wild_hits, repeats; /* dropped */
    bool has_clock;
    int64_t clock, horizon; /* no hit to come out has a key below the latter */

    HitBuffer hits;  /* those released, then those held for their order, then those not yet judged */
    HitBuffer leaps; /* between calls, the last of these */
    HitBuffer ids;   /* room for those of the hits that go straight through */
    size_t released, judged;
    int64_t released_before; /* since the clock was set */
    int64_t rows_far_behind;
} Gate;

typedef enum {
    GATE_FLOWING,
    GATE_SILENT, /* lets out all but a leap that nothing bears out, and moves the horizon past them */
    GATE_ENDING
} GateMood;

/* Ids that the batch lacks count up from first_id. gate_release comes next. */
bool gate_add(Gate *gate, const TfHits *batch, int64_t first_id, TfError *error);

/* For a batch that is in order and has no repeats, before gate_add. Takes off its front the hits that need
 * not be looked at or copied. They come out in released[1], after those that were held. Both may be empty. */
bool gate_wave_through(Gate *gate, TfHits *batch, int64_t first_id, TfHits released[2], TfError *error);

/* The hits are valid until the next call. With *is_reset they are the last of the old clock: the finder must
 * start a new input after them, and this be called again. */
bool gate_release(Gate *gate, GateMood mood, TfHits *released, bool *is_reset, TfError *error);

void gate_free(Gate *gate);

#endif
