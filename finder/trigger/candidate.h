/* What trigger lines select and combine, and the quantities that they can cut on. */
#ifndef TRIGGER_CANDIDATE_H
#define TRIGGER_CANDIDATE_H

#include "tripletfinder.h"

/* As bits, since a selection may hold several kinds. */
typedef enum { OF_TRACK = 1, OF_V0 = 2, OF_COMBINATION = 4, OF_EVENT = 8 } CandidateKind;

typedef struct {
    double px_gev, py_gev, pz_gev, energy_gev;
} Momentum;

typedef struct {
    Momentum momentum;
    double transverse_energy_gev; /* summed over its tracks and V0s */
    float quality, probability, target_chi2;
    int32_t charge, track_count, tracks_without_dip;
    int32_t tracks[TF_MAX_CANDIDATE_TRACKS]; /* their places in the batch */
    uint32_t lone_tracks;                    /* a bit for each of those that is no daughter of a V0 */
    int32_t v0;                              /* its place in the batch, if OF_V0 */
    int32_t event;                           /* its place in Occasion.events */
    CandidateKind kind;
} Candidate;

/* Names a candidate by its place among all, with what the lists of them are sorted out by. */
typedef struct {
    int32_t place;
    int16_t event, charge;
} Listed;

static inline Listed entry_of(const Candidate *all, size_t place)
{
    return (Listed){(int32_t)place, (int16_t)all[place].event, (int16_t)all[place].charge};
}

/* Two such places. */
typedef struct {
    int32_t one, other;
} Pair;

/* What lies around the candidates of some events. */
typedef struct {
    const TfTracks *batch;
    int64_t first_track_id; /* of the batch */
    const TfEvent *events;
    Momentum collision; /* of the beam's antiproton and a proton at rest */
} Occasion;

typedef struct {
    const char *name;
    unsigned kinds; /* of the candidates that have it */
    bool needs_beam;
    /* Each keeps, and counts, those for which it was measured and lies from `least` to `most`. */
    size_t (*sift)(const Candidate *all, Listed *entries, size_t count, double least, double most,
                   const Occasion *around);
    size_t (*sift_sums)(const Candidate *all, Pair *pairs, size_t count, double least, double most,
                        const Occasion *around);
} Quantity;

/* Ends with a NULL name. */
extern const Quantity quantities[];

/* The selections that need no definition: each track, V0 or event, taken for one particle. */
typedef struct {
    const char *name;
    CandidateKind kind;
    TfSpecies positive, negative; /* a track's species, or those of a V0's daughters */
    double mass_gev;              /* of a track */
} Source;

enum { SOURCE_COUNT = 9 };
extern const Source sources[SOURCE_COUNT];

/* A combination is no better in these than any of its tracks. */
typedef struct {
    double least_quality, least_probability, most_target_chi2;
} Demand;

/* Keeps, and counts, the batch's tracks that may meet it as the source's species. */
size_t sift_tracks(const Source *source, Demand demand, const TfTracks *batch, Listed *entries, size_t count);

Momentum collision_at(double beam_gev);

/* Makes them of the batch's tracks, V0s or events that the entries name, from all[first] on. The entries then
 * name the candidates. */
void make_candidates(const Source *source, const Occasion *around, Listed *entries, size_t count,
                     Candidate *all, size_t first);
Candidate no_particle(int32_t event);

bool share_a_track(const Candidate *one, const Candidate *other);

/* There must be room for the tracks of both. */
void add_candidates(const Candidate *one, const Candidate *other, Candidate *sum);

/* Fills the decision's members that tell of its candidate. */
void describe_candidate(const Candidate *candidate, const Occasion *around, TfDecision *decision);
void place_decision(TfDecision *decision, TfVertex vertex);

#endif
