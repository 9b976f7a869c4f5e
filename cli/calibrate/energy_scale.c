#include "cli/calibrate/energy_scale.h"

#include "finder/detector/species.h"

#include <math.h>

/* Here pions are near their minimum, and all other species lie 30% and more above them. */
#define LEAST_GEV 0.25
#define MOST_GEV 0.6

#define BIN_WIDTH 0.02
#define PEAK_WIDTH 0.08 /* about one track's resolution */
#define LEAST_PEAK_SHARE 0.4
#define SETTLED_STEP 0.01

enum { LEAST_DEPOSITS = 12, LEAST_PIONS = 40, PEAK_REACH_BINS = 7, CLIMBING_STEPS = 20 };
enum { MOST_TRACKS = 100000 }; /* more would only hold up the thread that writes the results */
enum { MOST_HITS = 200000, MOST_ROUNDS = 6 };

/* A pion loses little on its way, so its momentum stands for that in the tubes. */
static void add_as(TfSpecies species, const TfParticle *particle, uint64_t *bins)
{
    double log_excess =
        log((double)particle->dedx_kev_per_cm) - usual_log_dedx(species, particle->p_gev_as[TF_PION]);
    double bin = round(log_excess / BIN_WIDTH) + EXCESS_BINS / 2.;
    if (bin >= 0 && bin < EXCESS_BINS)
        bins[(int)bin]++;
}

void spectrum_add_tracks(DedxSpectrum *spectrum, const TfTracks *tracks)
{
    for (size_t i = 0; tracks->particles && i < tracks->count && spectrum->tracks < MOST_TRACKS; i++) {
        const TfParticle *particle = &tracks->particles[i];
        float p_gev = particle->p_gev_as[TF_PION];
        if (tracks->tracks[i].kind != TF_TRACK_PROMPT || tracks->tracks[i].n_hits < LEAST_DEPOSITS ||
            !(particle->dedx_kev_per_cm > 0 && p_gev > LEAST_GEV && p_gev < MOST_GEV))
            continue;
        spectrum->tracks++;
        add_as(TF_PION, particle, spectrum->as_pions);
        add_as(TF_KAON, particle, spectrum->as_kaons);
        add_as(TF_PROTON, particle, spectrum->as_protons);
    }
}

static uint64_t count_around(const uint64_t *bins, int middle)
{
    uint64_t count = 0;
    for (int bin = middle - PEAK_REACH_BINS; bin <= middle + PEAK_REACH_BINS; bin++)
        count += bin >= 0 && bin < EXCESS_BINS ? bins[bin] : 0;
    return count;
}

/* To the top of the spectrum as smoothed by a Gaussian, which the other species' tails hardly move. */
static double climb_from(const uint64_t *bins, double top)
{
    for (int step = 0; step < CLIMBING_STEPS; step++) {
        double sum = 0, weights = 0;
        for (int bin = 0; bin < EXCESS_BINS; bin++) {
            double weight =
                bins[bin] ? (double)bins[bin] * exp(-pow((bin - top) * BIN_WIDTH / PEAK_WIDTH, 2) / 2) : 0;
            sum += weight * bin;
            weights += weight;
        }
        top = sum / weights;
    }
    return top;
}

PionPeak find_pion_peak(const DedxSpectrum *spectrum)
{
    PionPeak peak = {.excess = NAN};
    int fullest = 0, usual = EXCESS_BINS / 2;
    for (int bin = 0; spectrum->tracks && bin < EXCESS_BINS; bin++) {
        uint64_t count = count_around(spectrum->as_pions, bin);
        if (count > peak.pions) {
            peak.pions = count;
            fullest = bin;
        }
    }
    if (peak.pions < LEAST_PIONS || (double)peak.pions < LEAST_PEAK_SHARE * (double)spectrum->tracks)
        return peak;
    peak.excess = exp((climb_from(spectrum->as_pions, fullest) - usual) * BIN_WIDTH);
    peak.may_be_heavier = (double)count_around(spectrum->as_kaons, usual) > 0.8 * (double)peak.pions ||
                          (double)count_around(spectrum->as_protons, usual) > 0.8 * (double)peak.pions;
    return peak;
}

static bool take_tracks(void *spectrum, const TfTracks *tracks, TfError *error)
{
    (void)error;
    spectrum_add_tracks(spectrum, tracks);
    return true;
}

static bool measure_peak(const TfSettings *settings, const TfHits *hits, PionPeak *peak, TfError *error)
{
    DedxSpectrum spectrum = {0};
    TfFinder *finder = tf_create(settings, take_tracks, &spectrum, error);
    bool ran = finder && tf_push(finder, hits, error) && tf_flush(finder, NULL, error);
    tf_destroy(finder);
    *peak = find_pion_peak(&spectrum);
    return ran;
}

/* The weights of a track's deposits, and the species that it is fitted as, depend on the scale itself. */
bool find_energy_scale(TfSettings settings, TfHits hits, EnergyScale *scale, TfError *error)
{
    *scale = (EnergyScale){.factor = NAN};
    settings.particles = true;
    hits.count = hits.count < MOST_HITS ? hits.count : MOST_HITS;
    for (int round = 0; round < MOST_ROUNDS; round++) {
        PionPeak peak;
        if (!measure_peak(&settings, &hits, &peak, error))
            return false;
        settings.edep_scale /= peak.excess;
        if (!(settings.edep_scale >= TF_MIN_EDEP_SCALE && settings.edep_scale <= TF_MAX_EDEP_SCALE))
            break;
        if (fabs(peak.excess - 1) < SETTLED_STEP) {
            *scale = (EnergyScale){settings.edep_scale, peak.pions};
            break;
        }
    }
    return true;
}
