/* Cuts a stream, pushed in pieces of any size, into chunks with margins. Only the hits that no chunk
 * can take yet are copied. */
#ifndef ENGINE_CHUNKER_H
#define ENGINE_CHUNKER_H

#include "pipeline.h"

typedef struct {
    TfHit *hits; /* kept from earlier pushes */
    int64_t *ids;
    size_t count, capacity;
    size_t core_begin; /* those before it are only the next chunk's margin */
    int64_t pushed;
} Chunker;

/* Submits every chunk that is complete; with `last`, all the rest too, and starts afresh.
 * With no pipeline yet, it keeps all. */
bool chunker_push(Chunker *chunker, const Engine *engine, Pipeline *pipeline, const TfHits *hits, bool last,
                  TfError *error);
void chunker_free(Chunker *chunker);

#endif
