/* Finds the tubes' status, the drift relation, the wires' places and the energy scale from hits alone. It
 * runs the finder over them again and again, each time with the conditions that the residuals of the run
 * before call for. */
#ifndef CALIBRATE_CALIBRATE_H
#define CALIBRATE_CALIBRATE_H

#include "cli/calibrate/alignment.h"
#include "cli/calibrate/energy_scale.h"
#include "cli/calibrate/residuals.h"
#include "cli/io/setup_files.h"

/* Hits that were taken under one set of conditions. They must have no ids. */
typedef struct {
    const char *name;
    TfHits hits;
    double field_tesla;
    TfHitKind kind;
    /* Set by the calibration. */
    bool is_beam;         /* its tracks come from the target */
    bool lacks_its_field; /* they are straight, though field_tesla is not 0 */
} Exposure;

typedef struct {
    int round;
    double share_on_tracks, residual_cm;
    double offset_step_ns, drift_step_cm; /* the root mean square, and the largest */
    double wire_step_cm;
} CalibrationRound;

typedef struct {
    int most_rounds;
    bool aligns;
    void (*on_round)(const CalibrationRound *round); /* or NULL */
} CalibrationOptions;

typedef struct {
    StatusTable status; /* of every tube */
    DriftTable drift;   /* empty for hits that have radii in place of times */
    TubeTable tubes;    /* in the settings' order; moved only by an alignment */
    EnergyScale energy; /* of the first beam in a field that has energies */
    AlignmentStep alignment;
    Residuals residuals, unaligned_residuals; /* of the last round; the latter only after an alignment */
    int32_t rows_per_layer;
    size_t dead_tubes, noisy_tubes;
    size_t unjudged_tubes; /* too few hits were due to tell if they are dead */
    size_t untimed_tubes;  /* good, but with too few hits on tracks to tell their offsets */
    size_t astray_tubes;   /* good and busy, but their hits are seldom on tracks */
    double offset_spread_ns;
    bool has_settled;
    bool is_too_sharp; /* the residuals are under half the starting resolution, as when events repeat */
} Calibration;

/* Starts from the settings' status and drift table, and needs their tubes. Call calibration_free after a
 * failure too. */
bool calibrate(const TfSettings *settings, Exposure *exposures, size_t count,
               const CalibrationOptions *options, Calibration *result, TfError *error);
void calibration_free(Calibration *result);

#endif
