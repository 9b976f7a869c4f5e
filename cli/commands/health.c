#include "cli/commands/health.h"

#include "finder/base/error.h"
#include "finder/detector/drift_table.h"

#include <inttypes.h>
#include <math.h>

/* Fewer than these say nothing. */
enum { LEAST_HITS = 1000, LEAST_TRACKS = 40, LEAST_NDF = 8, LEAST_HITS_ON_TRACKS = 100 };

/* A particle leaves so many hits within the drift time, or in its event. Noise between particles does not. */
enum { COMPANY_HITS = 8, COMPANY_NS = 300, MOST_CHANCE_HITS = 15, SAMPLED_HITS = 1 << 13 };

/* So many of a batch stand for all, which would only hold up the thread that writes the results. */
enum { SAMPLED_TRACKS = 1 << 12 };

#define MOST_DEDX_ERROR 0.1
#define BEYOND_WALL 1.1
#define MOST_SHARE_BEYOND_WALL 0.05
#define LEAST_SHARE_ON_TRACKS 0.25 /* sound runs have 0.55 and more */
#define ROUGH_CHI2_PER_NDF 1.4f    /* the median of sound runs is 0.5 to 0.9; the cuts keep it under 2.4 */

/* A stream's own rate brings hits together by chance. A rate past the limit is a beam's, not noise. */
static size_t least_company(TfHitKind kind, const TfHit *hits, size_t count)
{
    if (kind != TF_STREAM || !count)
        return COMPANY_HITS;
    uint64_t span_ns = (uint64_t)hits[count - 1].time_ns - (uint64_t)hits->time_ns;
    return COMPANY_HITS +
           (size_t)(2 * fmin((double)count * COMPANY_NS / ((double)span_ns + 1), MOST_CHANCE_HITS));
}

static double share_in_company(TfHitKind kind, const TfHits *hits)
{
    size_t count = hits->count < SAMPLED_HITS ? hits->count : SAMPLED_HITS, in_company = 0, counted_end = 0;
    for (size_t first = 0, last = least_company(kind, hits->hits, count) - 1; last < count; first++, last++) {
        if (kind == TF_STREAM
                ? (uint64_t)hits->hits[last].time_ns - (uint64_t)hits->hits[first].time_ns > COMPANY_NS
                : hits->event_ids[last] != hits->event_ids[first])
            continue;
        in_company += last + 1 - (counted_end > first ? counted_end : first);
        counted_end = last + 1;
    }
    return count ? (double)in_company / (double)count : 0;
}

void health_start(Health *health, const TfSettings *settings)
{
    *health = (Health){.seeks_only_prompt = settings->search != TF_SEARCH_ALL,
                       .wall_cm = settings->cell_radii_cm ? 0 : WALL_CM};
    for (size_t i = 0; settings->cell_radii_cm && i < settings->tube_count; i++)
        health->wall_cm = fmax(health->wall_cm, M_SQRT2 * settings->cell_radii_cm[i]);
}

void health_add_hits(Health *health, TfHitKind kind, const TfHits *hits)
{
    health->hits_in_company += share_in_company(kind, hits) * (double)hits->count;
    for (size_t i = 0; kind == TF_EVENT_DRIFTS && i < hits->count; i++) {
        health->radii++;
        health->radii_beyond_wall += hits->drift_cm[i] > BEYOND_WALL * health->wall_cm;
        if (hits->drift_cm[i] > health->largest_radius_cm)
            health->largest_radius_cm = hits->drift_cm[i];
    }
}

void health_add_tracks(Health *health, const TfTracks *tracks)
{
    const size_t stride = tracks->count / SAMPLED_TRACKS + 1;
    for (size_t i = 0; i < tracks->count; i += stride) {
        const TfTrack *track = &tracks->tracks[i];
        bool is_long = track->kind == TF_TRACK_PROMPT && track->ndf >= LEAST_NDF;
        health->hits_on_helices += track->kind == TF_TRACK_STUB ? 0 : stride * (uint64_t)track->n_hits;
        health->long_tracks += stride * is_long;
        health->rough_tracks += stride * (is_long && track->chi2 > ROUGH_CHI2_PER_NDF * (float)track->ndf);
    }
    for (size_t i = 0; tracks->particles && i < tracks->count && !health->has_dedx; i++)
        health->has_dedx = !isnan(tracks->particles[i].dedx_kev_per_cm);
    spectrum_add_tracks(&health->dedx, tracks);
}

Warnings health_warnings(const Health *health, const TfTally *tally)
{
    Warnings warnings = {.count = 0};
    if ((double)health->radii_beyond_wall > MOST_SHARE_BEYOND_WALL * (double)health->radii)
        fail(&warnings.lines[warnings.count++],
             "%" PRIu64 " of %" PRIu64 " drift radii lie beyond the tube's %g cm, up to %g; are they in mm?",
             health->radii_beyond_wall, health->radii, health->wall_cm, health->largest_radius_cm);
    uint64_t hits = tally->hits - tally->skipped_hits - tally->dead_tube_hits - tally->noisy_tube_hits;
    /* Between cosmic rays, most hits are noise. */
    bool is_only_sparse = health->hits_on_helices >= LEAST_HITS_ON_TRACKS &&
                          (double)health->hits_on_helices >= LEAST_SHARE_ON_TRACKS * health->hits_in_company;
    if (hits >= LEAST_HITS && (double)health->hits_on_helices < LEAST_SHARE_ON_TRACKS * (double)hits &&
        !is_only_sparse)
        fail(
            &warnings.lines[warnings.count++],
            "only %.1f%% of the hits are on tracks; %scheck the geometry, the field, the units and the drift "
            "relation, and for noisy tubes",
            100 * (double)health->hits_on_helices / (double)hits,
            health->seeks_only_prompt
                ? "those that miss the target, as cosmic rays do, need --search all; or else "
                : "");
    if (health->long_tracks >= LEAST_TRACKS && 2 * health->rough_tracks > health->long_tracks)
        fail(&warnings.lines[warnings.count++],
             "the residuals are far too wide: %.0f%% of the long tracks have chi2/ndf over %g; "
             "'tripletfinder calibrate' finds time offsets and the drift relation, and with --align the "
             "wires' places",
             100 * (double)health->rough_tracks / (double)health->long_tracks, ROUGH_CHI2_PER_NDF);
    PionPeak peak = find_pion_peak(&health->dedx);
    if (fabs(peak.excess - 1) > MOST_DEDX_ERROR && !peak.may_be_heavier)
        fail(&warnings.lines[warnings.count++],
             "the pions' dE/dx is %.3g times the usual, which spoils the species; 'tripletfinder calibrate' "
             "finds the factor for --edep-scale",
             peak.excess);
    return warnings;
}
