/* The small files that set up a run: tubes, the drift relation, the tubes' status, cuts and tuned sizes. */
#ifndef IO_SETUP_FILES_H
#define IO_SETUP_FILES_H

#include "cli/io/output.h"
#include "cli/io/text.h"
#include "finder/detector/tubes.h"

/* NULL gives the built-in table. Tubes keep the file's order, and there is at least one. Ids, layers and
 * sectors are not negative; directions are as written, so they need not have unit length.
 * A failure leaves an empty table. */
bool tubes_load(const char *path_or_null, TubeTable *table, TfError *error);

/* With enough digits that tubes_load gives back the same doubles. */
bool tubes_write(const TubeTable *table, Output *output, TfError *error);

enum { MAX_DRIFT_ROWS = 10000, MAX_LAYER_DRIFTS = 128 };

/* The drift relation as CSV: drift_cm, time_ns and, if known, sigma_cm. */
typedef struct {
    TfDriftPoint *rows; /* by radius */
    size_t count;
    int32_t *first_layers; /* NULL, or as in TfSettings */
} DriftTable;

/* Holds from this layer up to the next one's. */
typedef struct {
    int32_t first_layer;
    DriftTable table;
} LayerDrift;

/* The relations of a file that may also have first_layer. */
typedef struct {
    TfDriftPoint *rows;              /* of them all */
    LayerDrift of[MAX_LAYER_DRIFTS]; /* by layer */
    size_t count;
} LayerDrifts;

/* Gives at least one: a file's, or else the one of that name. Unless they are `for_any_cells`, each must be
 * such as suits PANDA's straws. Free drifts->rows afterwards, after a failure too. */
bool layer_drifts_load(const char *path, bool for_any_cells, LayerDrifts *drifts, TfError *error);

/* The same as the finder takes them. Call drift_free after a failure too. */
bool drift_load(const char *path, const TubeTable *tubes, DriftTable *table, TfError *error);
void drift_free(DriftTable *table);
bool drift_write(const DriftTable *table, Output *output, TfError *error);

/* The tubes' status as CSV: tube_id, and status or time_offset_ns or both. */
typedef struct {
    TfTubeStatus *rows; /* by id */
    size_t count;
} StatusTable;

/* Free table->rows afterwards, after a failure too. */
bool status_load(const char *path, StatusTable *table, TfError *error);

/* Leaves out the good tubes that have no offset. */
bool status_write(const StatusTable *table, Output *output, TfError *error);

/* NULL if the tube is not listed. */
const TfTubeStatus *status_of(const StatusTable *table, int32_t tube_id);

void status_sort(StatusTable *table);

/* Each name once. As text, a line `name = value` for each, perhaps with its unit, and comments after #.
 * Starts as zeros. */
typedef struct {
    TfCut cuts[TF_MAX_CUTS];
    size_t count;
} CutList;

/* Takes one `name = value`, which replaces an earlier value of that name. Fails with the cause alone. */
bool config_set(CutList *list, Text assignment, TfError *error);
bool config_put(CutList *list, TfCut cut, TfError *error); /* its name must outlive the list */

/* Adds the file's cuts, but for those that the list has already. */
bool config_load(const char *path, CutList *list, TfError *error);

/* Every cut with its value under these settings, as config_load reads it. */
bool config_write(const TfSettings *settings, Output *output, TfError *error);

/* The fewest digits that read back as the same value. */
typedef struct {
    char text[MAX_NUMBER_CHARS + 1];
} CutText;
CutText cut_text(double value);

enum { TUNING_PATH_BYTES = 4096 };

/* The sizes that `tune` found, as a small CSV file with a row for each strategy and search. */
typedef struct {
    TfSizes sizes[TF_SEARCHES][TF_STRATEGIES];
} Tuning;

/* $TRIPLETFINDER_TUNING, or else a file in the user's configuration folder. False if there is no place. */
bool tuning_path(char path[TUNING_PATH_BYTES]);

/* Sizes that the file lacks are 0, as are all if there is no file or a damaged one. */
bool tuning_load(Tuning *tuning, TfError *error);

/* A NULL path is the usual place, whose folders are made. `input_paths` is as for output_open. */
bool tuning_save(const char *path_or_null, const char *const *input_paths, const Tuning *tuning,
                 TfError *error);

#endif
