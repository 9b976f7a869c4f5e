#include "cli/calibrate/calibrate.h"

#include "cli/calibrate/gases.h"
#include "cli/calibrate/straws.h"
#include "cli/calibrate/wedges.h"
#include "finder/base/error.h"
#include "finder/detector/chamber.h"
#include "finder/detector/physics.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LEAST_USED_HITS = 5000, LEAST_GAS_HITS = 2000, SCAN_HITS = 12000, LEAST_SCANNED_HITS = 500 };
#define LEAST_PT_GEV 0.15 /* slower tracks scatter and lose energy too much */
#define LEAST_ALIGNING_PT_GEV 0.3
#define LEAST_BEAM_SHARE 0.3 /* of the long tracks, that come from the target */
#define TRIAL_TESLA 2.0
#define STRAIGHT_RADIUS_CM 1000.0 /* scattering and misplaced rows seldom bend a track more */
#define LEAST_BENT_SHARE 0.35     /* of the long tracks, in a field */
#define MOST_BENT_SHARE 0.85      /* without one */
#define LEAST_SHARE_ON_TRACKS 0.2
#define SETTLED_OFFSET_NS 0.15
#define SETTLED_DRIFT_CM 0.0005
#define SETTLED_WIRE_SIGMAS 0.2
#define LEAST_GAIN 1.03 /* in hits on tracks, for another speed of the gas to be preferred */

/* Added to the resolution in the first rounds, so that hits far out of time get onto their tracks. */
static const double doubts_cm[] = {0.04, 0.03, 0.02, 0.01};
enum { WIDE_ROUNDS = sizeof doubts_cm / sizeof *doubts_cm };

/* How far apart in t0 two tracks may be and still count as one interaction's. */
static const double reaches_ns[WIDE_ROUNDS] = {50, 35, 25, 18};
#define LEAST_REACH_NS 12.0

typedef struct {
    uint64_t hits; /* that the finder looked at */
    uint64_t on_tracks, on_long_tracks, on_prompt_tracks, on_bent_tracks;
} Yield;

typedef struct {
    const TfSettings *settings;
    Exposure *exposures;
    size_t exposure_count;
    bool are_beams; /* all of them */
    bool has_straight_beam;
    Calibration *result;
    const TfTube *tubes; /* that the finder is given */
    Straws straws;
    Wedges wedges;
    Alignment *alignment; /* or NULL */

    /* Of one round. */
    Gases used;
    GasSums *sums; /* for each */
    Residuals residuals;
    Yield yield;
    RefitSetup setup; /* of the exposure under way */
    bool only_counts;
    Refit refit;
} Survey;

/* A residual shows only the part of a hit's lateness that the fit has not followed. */
static void time_hit(const Gas *gas, const TfHitDetail *hit, StrawSums *sums)
{
    double radius_cm = fmin(fmax(hit->drift_cm - 0.5 * hit->residual_cm, 0.01), wall_of(gas) - 0.01);
    TfDriftPoint inner = drift_at(gas->rows, GAS_ROWS, radius_cm - 0.01),
                 outer = drift_at(gas->rows, GAS_ROWS, radius_cm + 0.01);
    double cm_per_ns = 0.02 / (outer.time_ns - inner.time_ns), variance_cm2 = inner.sigma_cm * outer.sigma_cm;
    double residual_cm2 = pow(hit->sigma_residual_cm, 2), pull2 = pow(hit->residual_cm, 2) / residual_cm2;
    variance_cm2 = fmax(variance_cm2, residual_cm2);
    double weight = cm_per_ns / variance_cm2 / (1 + pull2 / 9);
    sums->used_hits++;
    sums->lateness += weight * hit->residual_cm;
    sums->information += weight * cm_per_ns * residual_cm2 / variance_cm2;
}

static void take_hits(Survey *survey, const TfHitDetail *hits, int32_t count)
{
    for (const TfHitDetail *hit = hits; hit < hits + count; hit++) {
        StrawRecord *straw = straw_with_id(&survey->straws, hit->tube_id);
        if (!(hit->sigma_residual_cm > 0))
            continue;
        residuals_add(&survey->residuals, straw, hit);
        if (!isnan(hit->drift_ns)) {
            int32_t gas = gas_in(&survey->used, straw->tube.layer);
            gas_add_hit(&survey->used.of[gas], &survey->sums[gas], hit);
            time_hit(&survey->used.of[gas], hit, &straw->sums);
        }
    }
}

/* The finder's residuals serve for a beam in hexagons. Those of a followed track each know only the hits on
 * one side, and it may have been followed against its flight. */
static bool take_long_track(Survey *survey, const TfTracks *tracks, const TfTrack *track, TfError *error)
{
    const RefitSetup *setup = &survey->setup;
    const TfHitDetail *hits = tracks->hit_details + track->first_hit;
    bool aligns = survey->alignment && !(track->pt_gev < LEAST_ALIGNING_PT_GEV);
    bool was_followed = !setup->is_beam || survey->straws.shape == RINGS;
    bool is_refitted = (aligns || was_followed) && refit_track(setup, tracks, track, &survey->refit);
    if (!was_followed)
        take_hits(survey, hits, track->n_hits);
    else if (is_refitted)
        take_hits(survey, survey->refit.details, survey->refit.count);
    const StrawRecord *middle = straw_with_id(&survey->straws, hits[track->n_hits / 2].tube_id);
    if (setup->is_beam &&
        !wedges_add_track(&survey->wedges, setup->settings->kind, track, &middle->tube, error))
        return false;
    return !aligns || !is_refitted || alignment_add_track(survey->alignment, &survey->refit, error);
}

static bool take_tracks(void *context, const TfTracks *tracks, TfError *error)
{
    Survey *survey = context;
    double straight_gev =
        TF_GEV_PER_TESLA_CM * fabs(survey->setup.settings->field_tesla) * STRAIGHT_RADIUS_CM;
    for (const TfTrack *track = tracks->tracks; track < tracks->tracks + tracks->count; track++) {
        if (track->kind == TF_TRACK_STUB)
            continue;
        bool is_long = track->n_hits >= LEAST_TRACK_HITS && track->kind != TF_TRACK_CURLER &&
                       !(track->pt_gev < LEAST_PT_GEV) &&
                       !(survey->setup.is_beam && isnan(track->tan_lambda) && survey->straws.has_skewed);
        uint64_t hits = (uint64_t)track->n_hits;
        survey->yield.on_tracks += hits;
        survey->yield.on_long_tracks += is_long ? hits : 0;
        survey->yield.on_prompt_tracks += is_long && track->kind == TF_TRACK_PROMPT ? hits : 0;
        bool is_bent = track->pt_gev < straight_gev;
        survey->yield.on_bent_tracks += is_long && is_bent ? hits : 0;
        if (survey->only_counts)
            continue;
        for (int32_t i = 0; i < track->n_hits; i++)
            straw_with_id(&survey->straws, tracks->hit_details[track->first_hit + i].tube_id)->sums.hits++;
        if (is_long && !take_long_track(survey, tracks, track, error))
            return false;
    }
    return true;
}

/* The tubes that the geometry lacks stay as they were listed. */
static void list_conditions(Survey *survey)
{
    const TfSettings *settings = survey->settings;
    StatusTable *status = &survey->result->status;
    status->count = 0;
    survey->tubes = survey->result->tubes.tubes;
    for (size_t i = 0; i < settings->tube_count; i++) {
        survey->result->tubes.tubes[i] = straw_with_id(&survey->straws, settings->tubes[i].tube_id)->tube;
        status->rows[status->count++] = survey->straws.records[i].status;
    }
    for (size_t i = 0; i < settings->status_count; i++)
        if (!straw_with_id(&survey->straws, settings->status[i].tube_id))
            status->rows[status->count++] = settings->status[i];
    status_sort(status);
}

static float wire_ns_per_cm(const TfSettings *settings)
{
    TfCutInfo cut;
    for (size_t i = 0; tf_cut_info(settings, i, &cut); i++)
        if (strcmp(cut.name, "wire_speed_cm_per_ns") == 0 && cut.value > 0)
            return (float)(1 / cut.value);
    return 0;
}

static TfSettings settings_for(const Survey *survey, const Exposure *exposure)
{
    TfSettings settings = *survey->settings;
    settings.kind = exposure->kind;
    settings.field_tesla = exposure->field_tesla;
    settings.search = exposure->is_beam ? TF_SEARCH_PROMPT : TF_SEARCH_ALL;
    settings.corrects_energy_loss = false;
    settings.tubes = survey->tubes;
    settings.status = survey->result->status.rows;
    settings.status_count = survey->result->status.count;
    gases_apply(&survey->used, &settings);
    return settings;
}

/* Fills `drifts` as the finder would, unless it refuses the settings or takes them for another shape. */
static bool read_drifts(const Survey *survey, const TfSettings *settings, Drift *drifts, TfError *error)
{
    TubeTable table = table_in(settings);
    Detector detector;
    TubePlaces places;
    bool is_taken = chamber_build(settings, &table, &detector, &places, error) &&
                    (detector.shape == survey->straws.shape ||
                     fail(error, "its drift takes %s %d ns; start from a table that does so too",
                          detector.shape == RINGS ? "over" : "at most", TF_MAX_DRIFT_NS));
    if (is_taken)
        memcpy(drifts, detector.drifts, (size_t)detector.layer_count * sizeof *drifts);
    detector_free(&detector, &places);
    return is_taken;
}

static bool finder_takes(const Survey *survey, const Gases *gases, TfError *cause)
{
    TfSettings settings = settings_for(survey, survey->exposures);
    Drift drifts[MAX_RING_LAYERS];
    gases_apply(gases, &settings);
    return read_drifts(survey, &settings, drifts, cause);
}

/* The residuals are those of the search's own fit, in the field at the target. */
static bool run_finder(Survey *survey, const Exposure *exposure, TfError *error)
{
    TfSettings settings = settings_for(survey, exposure);
    settings.particles = false;
    settings.field_map = (TfFieldMap){0};
    settings.hit_details = !survey->only_counts;
    Drift drifts[MAX_RING_LAYERS];
    if (!read_drifts(survey, &settings, drifts, error))
        return false;
    survey->setup =
        (RefitSetup){&settings,         &exposure->hits,  &survey->straws, drifts, wire_ns_per_cm(&settings),
                     exposure->is_beam, survey->are_beams};
    TfTally tally;
    TfFinder *finder = tf_create(&settings, take_tracks, survey, error);
    bool ran = finder && tf_push(finder, &exposure->hits, error) && tf_flush(finder, &tally, error);
    tf_destroy(finder);
    survey->setup = (RefitSetup){0};
    if (ran)
        survey->yield.hits += tally.hits - tally.dead_tube_hits - tally.noisy_tube_hits - tally.skipped_hits;
    return ran;
}

static bool run_round(Survey *survey, const Gases *gas, double doubt_cm, TfError *error)
{
    survey->used = gases_blurred(gas, doubt_cm);
    survey->only_counts = false;
    survey->yield = (Yield){0};
    survey->wedges.tracks.count = 0;
    memset(survey->sums, 0, (size_t)gas->count * sizeof *survey->sums);
    memset(&survey->residuals, 0, sizeof survey->residuals);
    for (size_t i = 0; i < survey->straws.count; i++)
        survey->straws.records[i].sums = (StrawSums){0};
    if (survey->alignment)
        alignment_start_round(survey->alignment);
    for (size_t i = 0; i < survey->exposure_count; i++) {
        survey->wedges.exposure = i;
        if (!run_finder(survey, &survey->exposures[i], error))
            return false;
        if (survey->alignment)
            alignment_end_exposure(survey->alignment);
    }
    return true;
}

/* Leaves the yield of the exposure's first hits. */
static bool try_gas(Survey *survey, Exposure exposure, const Gases *gas, double doubt_cm, TfError *error)
{
    exposure.hits.count = exposure.hits.count < SCAN_HITS ? exposure.hits.count : SCAN_HITS;
    survey->used = gases_blurred(gas, doubt_cm);
    survey->only_counts = true;
    survey->yield = (Yield){0};
    return run_finder(survey, &exposure, error);
}

static bool find_source(Survey *survey, Exposure *exposure, const Gases *gas, TfError *error)
{
    exposure->is_beam = false;
    bool ran = try_gas(survey, *exposure, gas, *doubts_cm, error);
    exposure->is_beam =
        (double)survey->yield.on_prompt_tracks >= LEAST_BEAM_SHARE * (double)survey->yield.on_long_tracks;
    return ran;
}

/* Held straight, bent tracks would bend the tracker instead. Uses the yield of find_source(). */
static bool check_field(Survey *survey, Exposure *exposure, const Gases *gas, TfError *error)
{
    Exposure trial = {.hits = exposure->hits, .field_tesla = TRIAL_TESLA, .kind = exposure->kind};
    if (exposure->field_tesla == 0 && !try_gas(survey, trial, gas, *doubts_cm, error))
        return false;
    if (survey->yield.on_long_tracks < LEAST_SCANNED_HITS)
        return true;
    double bent_share = (double)survey->yield.on_bent_tracks / (double)survey->yield.on_long_tracks;
    exposure->lacks_its_field = exposure->field_tesla != 0 && bent_share < LEAST_BENT_SHARE;
    return exposure->field_tesla != 0 || bent_share < MOST_BENT_SHARE ||
           fail(error, "%.0f%% of the long tracks in %s are bent, but its field is given as 0",
                100 * bent_share, exposure->name);
}

static double share_on_tracks(const Yield *yield)
{
    return (double)yield->on_tracks / fmax((double)yield->hits, 1);
}

/* The rounds converge only from a relation that finds tracks, so it is first scaled as a whole. */
static bool scan_speeds(Survey *survey, Exposure *exposure, Gases *gas, TfError *error)
{
    static const double factors[] = {1, 0.35, 0.5, 0.65, 0.8, 1.2, 1.45, 1.7, 1.95};
    Gases first = *gas;
    double most_hits = 0;
    if (!find_source(survey, exposure, &first, error))
        return false;
    for (size_t i = 0; i < sizeof factors / sizeof *factors; i++) {
        Gases trial = gases_slowed(&first, factors[i]);
        TfError unfit;
        if (!finder_takes(survey, &trial, &unfit))
            continue;
        if (!try_gas(survey, *exposure, &trial, 0, error))
            return false;
        if ((double)survey->yield.on_tracks > most_hits) {
            most_hits = (double)survey->yield.on_tracks * (i ? 1 : LEAST_GAIN);
            *gas = trial;
        }
    }
    return true;
}

static bool check_yield(const Survey *survey, uint64_t used_hits, TfError *error)
{
    if (used_hits < LEAST_USED_HITS)
        return fail(error,
                    "only %" PRIu64 " of the %" PRIu64 " hits are on long tracks, and a calibration needs %d",
                    used_hits, survey->yield.hits, LEAST_USED_HITS);
    return share_on_tracks(&survey->yield) >= LEAST_SHARE_ON_TRACKS ||
           fail(error,
                "only %.0f%% of the hits are on tracks, too few to trust; are the geometry and the target "
                "right?",
                100 * share_on_tracks(&survey->yield));
}

static bool correct_times(Survey *survey, int round, const Gases *first, Gases *gas, CalibrationRound *done,
                          TfError *error)
{
    survey->result->is_too_sharp = false;
    for (int32_t index = 0; index < gas->count; index++) {
        if (survey->sums[index].times.total < LEAST_GAS_HITS)
            continue;
        Gas next = gas_refitted(&survey->used.of[index], &survey->sums[index]);
        survey->result->is_too_sharp |= gas_hold_resolution(&next, &first->of[index]);
        done->drift_step_cm = fmax(done->drift_step_cm, gas_distance_cm(&next, &gas->of[index]));
        gas->of[index] = next;
    }
    double tubes_ns = step_offsets(&survey->straws);
    double wedges_ns = step_wedges(&survey->wedges, round < WIDE_ROUNDS ? reaches_ns[round] : LEAST_REACH_NS,
                                   &survey->straws);
    done->offset_step_ns = hypot(tubes_ns, wedges_ns);
    TfError cause;
    return finder_takes(survey, gas, &cause) ||
           fail(error, "the hits call for a relation that the finder cannot take: %s", cause.text);
}

static bool correct_places(Survey *survey, CalibrationRound *done, TfError *error)
{
    Calibration *result = survey->result;
    if (!alignment_step(survey->alignment, &result->alignment, error))
        return false;
    done->wire_step_cm = result->alignment.step_cm;
    list_conditions(survey);
    TfError cause;
    return finder_takes(survey, &survey->used, &cause) ||
           fail(error, "the hits call for a tube table that the finder cannot take: %s", cause.text);
}

static bool iterate(Survey *survey, const CalibrationOptions *options, bool has_times, Gases *gas,
                    TfError *error)
{
    const Gases first = *gas;
    Calibration *result = survey->result;
    for (int round = 0; round < options->most_rounds && !result->has_settled; round++) {
        list_conditions(survey);
        if (!run_round(survey, gas, round < WIDE_ROUNDS ? doubts_cm[round] : 0, error))
            return false;
        uint64_t used_hits = has_times ? 0 : survey->yield.on_long_tracks;
        for (int32_t index = 0; index < gas->count; index++)
            used_hits += survey->sums[index].times.total;
        if (!round)
            mark_noisy_tubes(&survey->straws);
        else if (!check_yield(survey, used_hits, error))
            return false;
        if (used_hits < LEAST_USED_HITS)
            continue;
        CalibrationRound done = {.round = round + 1,
                                 .share_on_tracks = share_on_tracks(&survey->yield),
                                 .residual_cm = residual_width_cm(&survey->residuals)};
        if ((has_times && !correct_times(survey, round, &first, gas, &done, error)) ||
            (survey->alignment && !correct_places(survey, &done, error)))
            return false;
        result->has_settled = round > WIDE_ROUNDS && done.offset_step_ns < SETTLED_OFFSET_NS &&
                              done.drift_step_cm < SETTLED_DRIFT_CM &&
                              result->alignment.step_sigmas < SETTLED_WIRE_SIGMAS;
        if (options->on_round)
            options->on_round(&done);
    }
    return true;
}

static void count_tubes(const Survey *survey, bool has_times, Calibration *result)
{
    double offsets_ns2 = 0, timed = 0, share = share_on_tracks(&survey->yield);
    for (const StrawRecord *straw = survey->straws.records;
         straw < survey->straws.records + survey->straws.count; straw++) {
        result->dead_tubes += straw->status.state == TF_TUBE_DEAD;
        result->noisy_tubes += straw->status.state == TF_TUBE_NOISY;
        if (straw->status.state != TF_TUBE_GOOD || !has_times)
            continue;
        double expected = share * fmin((double)straw->hits, straw->due_hits);
        bool is_astray = expected > 5 * LEAST_TIMED_HITS && (double)straw->sums.hits < 0.25 * expected &&
                         !(survey->has_straight_beam && is_behind_gap(&survey->straws, straw));
        result->astray_tubes += is_astray;
        result->untimed_tubes += !is_astray && straw->sums.hits < LEAST_TIMED_HITS;
        if (straw->sums.hits >= LEAST_TIMED_HITS) {
            offsets_ns2 += pow(straw->status.time_offset_ns, 2);
            timed++;
        }
    }
    result->offset_spread_ns = sqrt(offsets_ns2 / fmax(timed, 1));
}

/* Before the rounds: the gas's speed, each exposure's source, and the dead tubes. */
static bool look_ahead(Survey *survey, Gases *gas, bool *has_times, TfError *error)
{
    Exposure *begin = survey->exposures, *end = begin + survey->exposure_count;
    survey->are_beams = true;
    list_conditions(survey);
    for (Exposure *exposure = begin; exposure < end; exposure++) {
        if (exposure->kind != TF_EVENT_DRIFTS && !*has_times && !scan_speeds(survey, exposure, gas, error))
            return false;
        if (!find_source(survey, exposure, gas, error) || !check_field(survey, exposure, gas, error))
            return false;
        *has_times |= exposure->kind != TF_EVENT_DRIFTS;
        survey->are_beams &= exposure->is_beam;
        survey->has_straight_beam |=
            exposure->is_beam && (exposure->field_tesla == 0 || exposure->lacks_its_field);
        straws_count_hits(&survey->straws, &exposure->hits);
    }
    survey->result->unjudged_tubes = mark_dead_tubes(&survey->straws, survey->are_beams);
    return true;
}

static bool measure_energies(Survey *survey, TfError *error)
{
    for (const Exposure *exposure = survey->exposures; exposure < survey->exposures + survey->exposure_count;
         exposure++) {
        if (!exposure->hits.edep_kev || !exposure->is_beam || exposure->field_tesla == 0 ||
            exposure->lacks_its_field)
            continue;
        TfSettings settings = settings_for(survey, exposure);
        if (exposure->field_tesla != survey->settings->field_tesla) /* and so not the map's */
            settings.field_map = (TfFieldMap){0};
        return find_energy_scale(settings, exposure->hits, &survey->result->energy, error);
    }
    return true;
}

/* The last round once more, with the wires where they started: only their places then differ. */
static bool measure_unaligned(Survey *survey, TfError *error)
{
    alignment_close(survey->alignment);
    survey->alignment = NULL;
    survey->tubes = survey->settings->tubes;
    for (size_t i = 0; i < survey->straws.count; i++)
        straw_with_id(&survey->straws, survey->tubes[i].tube_id)->tube = survey->tubes[i];
    bool ran = run_round(survey, &survey->used, 0, error);
    survey->result->unaligned_residuals = survey->residuals;
    return ran;
}

static bool survey_detector(Survey *survey, const CalibrationOptions *options, TfError *error)
{
    Calibration *result = survey->result;
    Gases gas = gases_for(survey->settings, &survey->straws);
    result->rows_per_layer = survey->straws.shape == HEXAGON ? SECTORS : 1;
    bool has_times = false;
    if (!(survey->sums = allocate_zeroed((size_t)gas.count, sizeof *survey->sums, error)) ||
        !look_ahead(survey, &gas, &has_times, error) ||
        (options->aligns && !(survey->alignment = alignment_open(&survey->straws, error))))
        return false;
    if (has_times || options->aligns) {
        if (!iterate(survey, options, has_times, &gas, error))
            return false;
    } else {
        list_conditions(survey);
        if (!run_round(survey, &gas, 0, error))
            return false;
        mark_noisy_tubes(&survey->straws);
        result->has_settled = true;
    }
    list_conditions(survey);
    count_tubes(survey, has_times, result);
    result->residuals = survey->residuals;
    if (!measure_energies(survey, error) || (options->aligns && !measure_unaligned(survey, error)))
        return false;
    return !has_times || gases_copy(&gas, &result->drift, error);
}

static bool copy_cell_radii(const TfSettings *settings, TubeTable *table, TfError *error)
{
    return !settings->cell_radii_cm ||
           ((table->cell_radii_cm = allocate_zeroed(table->count, sizeof(double), error)) &&
            memcpy(table->cell_radii_cm, settings->cell_radii_cm, table->count * sizeof(double)));
}

bool calibrate(const TfSettings *settings, Exposure *exposures, size_t count,
               const CalibrationOptions *options, Calibration *result, TfError *error)
{
    *result = (Calibration){.tubes.count = settings->tube_count, .energy.factor = NAN};
    Survey *survey = allocate_zeroed(1, sizeof *survey, error);
    if (!survey)
        return false;
    survey->settings = settings;
    survey->exposures = exposures;
    survey->exposure_count = count;
    survey->result = result;
    size_t listed = settings->tube_count + settings->status_count;
    bool done = (result->status.rows = allocate_zeroed(listed, sizeof(TfTubeStatus), error)) &&
                (result->tubes.tubes = allocate_zeroed(settings->tube_count, sizeof(TfTube), error)) &&
                copy_cell_radii(settings, &result->tubes, error) && check_physics_settings(settings, error) &&
                straws_open(settings, &survey->straws, error) && survey_detector(survey, options, error);
    alignment_close(survey->alignment);
    free(survey->straws.records);
    free(survey->wedges.tracks.items);
    free(survey->sums);
    free(survey);
    return done;
}

void calibration_free(Calibration *result)
{
    free(result->status.rows);
    drift_free(&result->drift);
    tubes_free(&result->tubes);
}
