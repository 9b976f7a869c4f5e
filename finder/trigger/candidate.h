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
    CandidateKind kind;
} Candidate;

/* What lies around the candidates of one event. */
typedef struct {
    const TfTracks *batch;
    const TfEvent *event;
    Momentum collision; /* of the beam's antiproton and a proton at rest */
} Occasion;

typedef struct {
    const char *name;
    unsigned kinds; /* of the candidates that have it */
    bool needs_beam;
    double (*of)(const Candidate *candidate, const Occasion *around); /* NaN if it was not measured */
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

Momentum collision_at(double beam_gev);

/* These fill a candidate in place, as copying one takes longer than making it. */
void take_track(const Source *source, const TfTracks *batch, int32_t track, Candidate *candidate);
void take_v0(const Source *source, const TfTracks *batch, int32_t v0, int64_t first_track_id,
             Candidate *candidate);

/* False if they share a track. There must be room for the tracks of both. */
bool join_candidates(const Candidate *one, const Candidate *other, Candidate *both);

/* Fills the decision's members that tell of its candidate. */
void describe_candidate(const Candidate *candidate, const Occasion *around, int64_t first_track_id,
                        TfDecision *decision);

#endif
