/* A chamber's drift relations: one for each group of layers. */
#ifndef CALIBRATE_GASES_H
#define CALIBRATE_GASES_H

#include "cli/calibrate/gas.h"
#include "cli/calibrate/straws.h"
#include "cli/io/setup_files.h"

/* As TfSettings takes them. */
typedef struct {
    int32_t count;
    Gas of[MAX_RING_LAYERS];
    int32_t first_layers[MAX_RING_LAYERS][GAS_ROWS];
} Gases;

/* The groups of the settings' drift table. Without one, each run of layers whose cells are alike. */
Gases gases_for(const TfSettings *settings, const Straws *straws);

/* The one that holds in a layer, as the tube table numbers those. */
int32_t gas_in(const Gases *gases, int32_t layer);

/* The settings then point into the gases. */
void gases_apply(const Gases *gases, TfSettings *settings);

/* Call drift_free afterwards. */
bool gases_copy(const Gases *gases, DriftTable *table, TfError *error);

Gases gases_slowed(const Gases *gases, double factor);
Gases gases_blurred(const Gases *gases, double sigma_cm);

#endif
