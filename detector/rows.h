/* Works a tube table into the layers, rows and neighbours that the stages use. */
#ifndef DETECTOR_ROWS_H
#define DETECTOR_ROWS_H

#include "layout.h"
#include "tripletfinder.h"

/* From a tube's id to its number in Detector.tubes. */
typedef struct {
    int32_t *tubes; /* [id_count]; -1 where the table has no such id */
    int32_t first_id;
    uint32_t id_count;
} TubeNumbers;

static inline int32_t tube_number(const TubeNumbers *numbers, int32_t tube_id)
{
    uint32_t offset = (uint32_t)tube_id - (uint32_t)numbers->first_id;
    return offset < numbers->id_count ? numbers->tubes[offset] : -1;
}

/* Everything comes from positions and the layer and sector columns; ids may be any numbers.
 * Call detector_free after a failure too. */
bool detector_build(const TfTube *table, size_t count, Detector *detector, TubeNumbers *numbers,
                    TfError *error);
void detector_free(Detector *detector, TubeNumbers *numbers);

#endif
