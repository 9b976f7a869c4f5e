/* The tables that the stages read about the detector. */
#ifndef DETECTOR_TABLES_H
#define DETECTOR_TABLES_H

#include "layout.h"

#define STRAWS_X0_PER_CM 5.2e-4f /* PANDA's */

/* From a tube's id to its Hit.place. */
typedef struct {
    int32_t *places; /* [id_count]; -1 where the table has no such id */
    int32_t *ids;    /* the way back, by tube number */
    int32_t first_id;
    uint32_t id_count;
} TubePlaces;

static inline int32_t tube_place(const TubePlaces *table, int32_t tube_id)
{
    uint32_t offset = (uint32_t)tube_id - (uint32_t)table->first_id;
    return offset < table->id_count ? table->places[offset] : -1;
}

static inline int32_t lean_count(const Detector *detector)
{
    return detector->shape == RINGS ? detector->tube_count
                                    : 1 + (detector->skewed_end - detector->skewed_begin) * SECTORS;
}

#ifndef __cplusplus
/* For up to `numbers` tubes, which are then added one by one. */
bool places_open(const TfTube *table, size_t count, int32_t numbers, TubePlaces *places, TfError *error);
bool places_add(TubePlaces *places, int32_t tube_id, int32_t place, TfError *error);

/* For hexagons with PANDA's gas; chamber.h takes any chamber. Call detector_free after a failure too. */
bool detector_build(const TfTube *table, size_t count, Detector *detector, TubePlaces *places,
                    TfError *error);
void detector_free(Detector *detector, TubePlaces *places);
#endif

#endif
