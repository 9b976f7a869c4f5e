/* The finder's C interface: push time-ordered hits in, get fitted tracks back.
 * Units are cm, ns, GeV/c, tesla and radians.
 *
 * A program built against one release runs with every later one: TfSettings, TfHits, TfTrack, TfTracks,
 * TfTally and the enums grow only at their ends, and the other structs never change. */
#ifndef TRIPLETFINDER_H
#define TRIPLETFINDER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TF_VERSION "0.2.0"

/* That of the library that runs, which may be later than the header's. */
const char *tf_version(void);

/* A time is whole ns (the floor) plus attoseconds, so that Unix-epoch times keep their fraction. */
#define TF_AS_PER_NS 1000000000u

/* A function that can fail returns false or NULL and leaves one line here. A finder's functions refuse a NULL
 * where they need something, and take one for the error. */
typedef struct {
    char text[512];
} TfError;

typedef struct {
    int32_t tube_id, layer, sector;
    double x_cm, y_cm, z_cm; /* the centre */
    double dx, dy, dz;       /* the wire's direction */
    double half_length_cm;
} TfTube;

/* The hits of a dead or noisy tube are left out and counted, and no track is held to have missed it. */
typedef enum { TF_TUBE_GOOD, TF_TUBE_DEAD, TF_TUBE_NOISY } TfTubeState;
enum { TF_MAX_OFFSET_NS = 10000, TF_MAX_CUTS = 256 };

/* Past the first, PANDA's tracker too gets the slower search that serves any chamber. */
enum { TF_MAX_DRIFT_NS = 440, TF_MAX_SLOW_DRIFT_NS = 1000 };
#define TF_MIN_CELL_RADIUS_CM 0.05
#define TF_MAX_CELL_RADIUS_CM 5.0

/* A hit on a tube that the geometry lacks is an error, unless that tube is listed as dead or noisy. */
typedef struct {
    int32_t tube_id;
    TfTubeState state;
    double time_offset_ns; /* how late its hits come: this is taken from their times */
} TfTubeStatus;

/* A row of a drift table, which rises in radius and time from the wire to the wall. */
typedef struct {
    double drift_cm, time_ns;
    double sigma_cm; /* 0 in every row: PANDA's resolution */
} TfDriftPoint;

typedef struct {
    double first_cm, step_cm;
    size_t count; /* at least 2 */
} TfFieldAxis;

typedef struct {
    double br_tesla, bz_tesla;
} TfFieldValue;

/* A solenoid's field, the same all around the beam. It must cover the beam line, the wires and the target. */
typedef struct {
    TfFieldAxis r, z;
    const TfFieldValue *values; /* all z for the first r, and so on */
} TfFieldMap;

typedef struct {
    const char *name; /* as tf_cut_info gives it */
    double value;
} TfCut;

typedef enum {
    TF_STREAM,      /* hits in time order; equal times in any order */
    TF_EVENT_TIMES, /* hits in event_id order, with times; each event's time is fitted */
    TF_EVENT_DRIFTS /* hits in event_id order, with drift radii; times are ignored */
} TfHitKind;

typedef struct {
    int64_t time_ns;
    uint32_t time_frac_as;
    int32_t tube_id;
} TfHit;

typedef struct {
    size_t count;
    const TfHit *hits;
    const int64_t *hit_ids;   /* NULL: a hit's id is the number of hits pushed before it */
    const int64_t *event_ids; /* by-event kinds only */
    const float *drift_cm;    /* TF_EVENT_DRIFTS only */
    const float *edep_kev;    /* the energy left in each tube, or NULL; NaN where it was not measured */
} TfHits;

typedef enum {
    TF_TRACK_PROMPT,    /* from the target, whose position is part of its fit */
    TF_TRACK_DISPLACED, /* fitted without the target */
    TF_TRACK_CURLER,    /* turns back inside the tracker; the parameters are those of its first arc */
    TF_TRACK_STUB,      /* connected hits close in time, with a rough t0 and no helix */
    TF_TRACK_KINDS
} TfTrackKind;

/* Helix parameters at the closest approach to the beam line. A float that was not measured is NaN. */
typedef struct {
    int64_t event_id; /* if has_event_id */
    int64_t t0_ns;    /* if has_t0 */
    uint32_t t0_frac_as;
    int8_t charge; /* 1, -1, or 0 if not measured */
    bool has_event_id, has_t0;
    uint8_t kind; /* a TfTrackKind */
    float pt_gev, phi_rad, tan_lambda, d0_cm, z0_cm, chi2;
    float sigma_t0_ns, sigma_pt_gev, sigma_phi_rad, sigma_tan_lambda, sigma_d0_cm, sigma_z0_cm;
    int32_t ndf; /* negative if the track was not fitted */
    int32_t n_hits;
    int64_t first_hit; /* index into TfTracks.hit_ids; lists follow each other without gaps */
} TfTrack;

/* A fit's parameters, in rad, 1/cm, cm, ns, 1 and cm. Positive curvature turns counter-clockwise, so
 * charge / pT = -curvature / (TF_GEV_PER_TESLA_CM * field). Without a field it is 0. */
typedef enum { TF_PHI, TF_CURVATURE, TF_D0, TF_T0, TF_TAN_LAMBDA, TF_Z0, TF_PARAMETERS } TfParameter;
#define TF_GEV_PER_TESLA_CM 0.00299792458

/* A parameter that was not measured has NaN in its row and column of the covariance. */
typedef struct {
    float values[TF_PARAMETERS]; /* t0 counts from the TfTrack's own */
    float covariance[TF_PARAMETERS][TF_PARAMETERS];
} TfFit;

typedef struct {
    TfFit reported; /* the TfTrack's */
    /* The same hits without the target, for vertices, and never corrected for energy loss. It differs only
     * for a track from the target. */
    TfFit free;
} TfTrackDetail;

/* A hit as its track's fit sees it. A float that was not measured is NaN. */
typedef struct {
    int32_t tube_id;
    int32_t side;      /* 1: the track passes left of the wire, seen along the flight with z up; -1; or 0 */
    float drift_ns;    /* the hit's time less t0 and the flight */
    float drift_cm;    /* the radius for that time */
    float residual_cm; /* that radius less the track's distance from the wire */
    float sigma_residual_cm; /* the width that the residual is expected to have */
    float x_cm, y_cm, z_cm;  /* on the drift circle, where it is nearest to the track */
} TfHitDetail;

/* A point fitted to tracks without the target. Where there is none, the floats are NaN and ndf is -1. */
typedef struct {
    float x_cm, y_cm, z_cm, sigma_x_cm, sigma_y_cm, sigma_z_cm, chi2;
    int32_t ndf;
} TfVertex;

/* One interaction: a stream's tracks of one t0, or a separate event's. */
typedef struct {
    int64_t event_id;
    int64_t t0_ns; /* if has_t0 */
    uint32_t t0_frac_as;
    bool has_t0;
    float sigma_t0_ns;
    int32_t n_tracks, n_vertex_tracks;
    TfVertex vertex;
} TfEvent;

/* Two tracks that come from one point outside the target. */
typedef struct {
    int64_t event_id; /* of the track with the better t0; the other's may be a neighbour */
    int64_t positive_track_id, negative_track_id; /* the number of tracks that came before each */
    TfVertex vertex;
    float px_gev, py_gev, pz_gev; /* the sum at the vertex, as two pions */
    float cos_pointing;           /* between that and the flight from the target */
    float mass_k0s_gev, mass_lambda_gev, mass_antilambda_gev;
} TfV0;

typedef struct {
    float sigma_mass_k0s_gev, sigma_mass_lambda_gev, sigma_mass_antilambda_gev;
    float flight_cm, flight_significance; /* from the target, and that over its error */
    /* Each of two misses of the target: by the line of the momentum, and by either track. */
    float pointing_chi2, positive_target_chi2, negative_target_chi2;
    float evidence; /* for a true decay, from the pair's geometry: the more, the likelier */
    float quality;  /* the probability that it is a true K0S or Lambda, in its peak */
} TfV0Detail;

/* The wire of a track's first hit, seen along the beam. */
typedef struct {
    float x_cm, y_cm;
} TfTrackStart;

/* The tubes cannot tell a muon from a pion. */
typedef enum { TF_ELECTRON, TF_PION, TF_KAON, TF_PROTON, TF_SPECIES, TF_NO_SPECIES = 255 } TfSpecies;

/* A track as a particle. A float that was not measured is NaN. */
typedef struct {
    /* The probability that the track is sound: its particle's best, with the right charge and pT. */
    float quality;
    float px_gev, py_gev, pz_gev; /* at the target, or else where the track begins */
    float x_cm, y_cm, z_cm;       /* that place */
    float sigma_p_gev;
    float dedx_kev_per_cm;
    /* The likeliest TfSpecies. Without a dE/dx it is TF_NO_SPECIES, and the track was fitted as a pion. */
    uint8_t species, spare[3];
    float probabilities[TF_SPECIES];
    float p_gev_as[TF_SPECIES];  /* the momentum's size, were it of each species */
    float fit_probability;       /* of a chi2 as large as the TfTrack's */
    float target_chi2;           /* of its missing the target: 2 degrees of freedom, or 1 without a z */
    float direction_probability; /* that it flew this way; NaN if that is beyond doubt */
    float kink_rad, kink_x_cm, kink_y_cm, kink_z_cm; /* a bend that scattering does not explain */
} TfParticle;

/* The lines of a trigger, which docs/trigger.md describes. */
typedef struct TfTrigger TfTrigger;
enum { TF_MAX_TRIGGER_BYTES = 1 << 16, TF_MAX_SELECTIONS = 64, TF_LINE_NAME_BYTES = 32 };
enum { TF_MAX_CANDIDATE_TRACKS = 8, TF_MAX_CANDIDATES = 256, TF_MAX_COMBINING_STEPS = 1 << 15 };
enum { TF_MAX_KEPT_NS = 10000 };

/* A line has fired in an event. The floats are those of its likeliest candidate, or NaN. */
typedef struct {
    int64_t event_id;
    int64_t t0_ns; /* the event's, if has_t0 */
    uint32_t t0_frac_as;
    bool has_t0;
    char line[TF_LINE_NAME_BYTES];
    int32_t line_index; /* as tf_trigger_line counts */
    int32_t n_candidates;
    int32_t cut_short; /* 1: there were too many to try, so the event is kept unjudged */
    int32_t charge;
    float mass_gev, px_gev, py_gev, pz_gev, missing_mass_gev, quality, x_cm, y_cm, z_cm;
    bool has_track_id[TF_MAX_CANDIDATE_TRACKS];
    int64_t track_ids[TF_MAX_CANDIDATE_TRACKS]; /* as in TfV0 */
} TfDecision;

/* As it was pushed. */
typedef struct {
    TfHit hit;
    int64_t hit_id;
    float edep_kev; /* or NaN */
} TfKeptHit;

typedef struct {
    size_t count, hit_id_count;
    const TfTrack *tracks;
    const int64_t *hit_ids;         /* each track's hits, along it; NULL without TfSettings.hit_lists */
    const TfTrackDetail *details;   /* [count]; NULL without TfSettings.track_details */
    const TfHitDetail *hit_details; /* [hit_id_count]; NULL without TfSettings.hit_details */
    /* On request, in order of event_id. A batch then holds each of its events whole, with all its tracks and
     * V0s. */
    size_t event_count, v0_count;
    const TfEvent *events;
    const TfV0 *v0s;
    const TfV0Detail *v0_details; /* [v0_count] */
    const TfTrackStart *starts;   /* [count]; NULL without TfSettings.v0s */
    const TfParticle *particles;  /* [count]; NULL without TfSettings.particles */
    /* With a trigger: in the order of `events`, and then of the lines. Kept hits come in batches of their
     * own. */
    size_t decision_count, kept_hit_count;
    const TfDecision *decisions;
    const TfKeptHit *kept_hits;
} TfTracks;

/* Where interactions overlap without a pause for so many tracks, a batch ends in the midst of some. */
enum { TF_MAX_WAITING_TRACKS = 1 << 18 };

/* Hits that were left out. Within TF_CROWD_NS, a hot tube has more than TF_MAX_TUBE_HITS, and a crowd more
 * than TF_MAX_CROWD_HITS. */
enum { TF_MAX_CROWD_HITS = 4096, TF_MAX_TUBE_HITS = 32, TF_CROWD_NS = 490 };
enum { TF_SKIP_CROWD = 1, TF_SKIP_HOT_TUBE = 2, TF_SKIP_MORE_HOT_TUBES = 4 };
typedef struct {
    int64_t first_ns, last_ns; /* the floors of their times; with drift radii, of no meaning */
    int64_t event_id;          /* by-event kinds only */
    int64_t hits;
    uint32_t causes;  /* TF_SKIP_ bits */
    int32_t tube_id;  /* of the first hot tube, if there is one */
    int32_t crowd_ns; /* a crowd's window: TF_CROWD_NS, or more with a slow gas */
} TfSkip;

/* Adds `next` to `skip`, and returns true, if it carries on where that ended. */
bool tf_join_skips(TfSkip *skip, const TfSkip *next);
typedef bool (*TfSkipSink)(void *context, const TfSkip *skip, TfError *error);

typedef enum {
    TF_AUTO,
    TF_CPU,
    TF_DYN,
    TF_TBLOCK,
    TF_HSTREAM,
    TF_HTHREAD,
    TF_GRAPH,
    TF_STRATEGIES
} TfStrategy;
typedef enum { TF_SEARCH_PROMPT, TF_SEARCH_CLASSIC, TF_SEARCH_ALL, TF_SEARCHES } TfSearch;
typedef enum { TF_EVAL_RASTER, TF_EVAL_ALL } TfEval;
typedef enum { TF_BUNCHING_DEVICE, TF_BUNCHING_HOST } TfBunching;
typedef enum { TF_VECTOR_AUTO, TF_VECTOR_NONE, TF_VECTOR_AVX2, TF_VECTOR_AVX512 } TfVector;

enum { TF_MAX_LISTS = 24, TF_MAX_STAGES = 32, TF_MAX_CHUNK_HITS = 1 << 23, TF_MAX_CHUNKS_IN_FLIGHT = 64 };

/* TF_AUTO keeps a smaller input on the CPU, which is through with it before CUDA has started.
 * After tf_catch_up it starts there, and moves once the input has grown to this. */
enum { TF_GPU_WORTHY_HITS = 1000000 };

/* The names that the command line uses, each list in its enum's order and ended by NULL. */
enum { TF_MAX_NAMES = 32 }; /* a program's copy of an array keeps the size that it was linked with */
extern const char *const tf_strategy_names[TF_MAX_NAMES];
extern const char *const tf_search_names[TF_MAX_NAMES];
extern const char *const tf_eval_names[TF_MAX_NAMES];
extern const char *const tf_bunching_names[TF_MAX_NAMES];
extern const char *const tf_vector_names[TF_MAX_NAMES];
extern const char *const tf_list_names[TF_MAX_NAMES];
extern const char *const tf_track_kind_names[TF_MAX_NAMES];
extern const char *const tf_species_names[TF_MAX_NAMES];

/* Sizes that change the speed and never the tracks. 0 takes the strategy's default. */
typedef struct {
    int32_t chunk_hits;       /* handed to a strategy at once */
    int32_t chunks_in_flight; /* each has a host thread and buffers of its own */
    int32_t bunch_hits;       /* sets the bunch length from each chunk's hit rate, unless bunch_ns does */
    int32_t streams;          /* bunches of one chunk that are on the GPU at once */
    int32_t block_threads;    /* at most, where the size is free: 32, 64, ... 1024 */
} TfSizes;

/* Interactions fill a cylinder along the beam evenly. */
typedef struct {
    double x_cm, y_cm, z_cm; /* its centre */
    double diameter_cm, length_cm;
} TfTarget;

bool tf_check_target(TfTarget target, TfError *error);

/* The sizes of the structs that can grow, as the program was built. The library keeps to them. */
typedef struct {
    uint32_t settings, hits, track, tally;
} TfStructBytes;

enum { TF_MAX_STRATEGIES = 16 };

#define TF_MIN_EDEP_SCALE 1e-9
#define TF_MAX_EDEP_SCALE 1e9

/* Start from tf_default_settings(). */
typedef struct {
    TfStructBytes struct_bytes;

    /* These decide the tracks. */
    TfHitKind kind;
    TfSearch search;
    double field_tesla;  /* along +z */
    const TfTube *tubes; /* NULL: PANDA's tracker; read only by tf_create */
    size_t tube_count;
    /* These three lists may be empty, and are read only by tf_create. */
    const TfTubeStatus *status; /* in any order; a tube that is not listed is good */
    size_t status_count;
    const TfDriftPoint *drift; /* empty: PandaRoot's relation */
    size_t drift_count;
    const TfCut *cuts; /* those that differ from their defaults; of two with one name, the later counts */
    size_t cut_count;
    TfTarget target;
    double material_x0; /* radiation lengths between the target and the tubes, at right angles to the beam */
    /* Only the part of the input from range_begin to before range_end gives tracks: by their seed hits' ns,
     * less the tubes' offsets, or by event_id. INT64_MAX is no end. A stream's part needs the hits within
     * tf_margin_ns around it. It numbers its events and tracks from its own first, so that those of the part
     * before have negative numbers. */
    int64_t range_begin, range_end;
    /* Give prompt tracks their momentum at the target, as pions, in place of that in the tubes. */
    bool corrects_energy_loss;

    /* These do not. */
    bool track_details, hit_details; /* fill those arrays of TfTracks */
    bool events, v0s;                /* and those; each implies track_details */
    TfStrategy strategy;
    TfEval eval;
    TfBunching bunching;
    TfVector vector;
    int32_t threads;  /* 0: every core */
    int64_t bunch_ns; /* 0: see TfSizes.bunch_hits */
    TfSizes sizes[TF_MAX_STRATEGIES];
    /* By tf_list_names; 0 scales a list from the input. All grow on demand. */
    int32_t first_capacity[TF_MAX_LISTS];
    /* If set, hears of skipped hits in order, with the sink's context and on its thread. A long stretch may
     * come in pieces. */
    TfSkipSink on_skip;
    const char *graph_dot_path; /* where the graph strategy describes its graph, or NULL */
    /* As tf_card counts them. TF_CPU needs none, and TF_AUTO does without card 0 but not without another. */
    int32_t card;
    /* True by default. Without it TfTracks.hit_ids is NULL, and all else is the same. hit_details needs it.
     */
    bool hit_lists;

    /* These decide the tracks too. With `values`, the map takes the place of field_tesla and implies
     * `particles`. It is read only by tf_create. */
    TfFieldMap field_map;
    double edep_scale; /* by which each edep_kev is multiplied */
    bool particles;    /* fit each track again, as its own species, and fill TfTracks.particles */

    /* Or NULL. It implies particles, events and v0s, and is read only by tf_create. */
    const TfTrigger *trigger;
    int32_t kept_before_ns, kept_after_ns; /* around a kept event's t0, in whole ns */
    bool kept_hits;                        /* of a stream: hand over the hits within those, each once */

    /* These decide the tracks too, may be NULL, and are read only by tf_create. */
    const double *cell_radii_cm; /* [tube_count]: a straw's radius, or half of a cell's width; else 0.5 */
    /* [drift_count], rising: the rows with one value are a table, which holds from that layer to the next. */
    const int32_t *drift_first_layers;

    /* True by default. Without it the events may come without their vertex, and all else is the same. */
    bool primary_vertices;
} TfSettings;

/* Takes the next tracks, in order, on a thread of the finder's or within tf_flush; they are valid during
 * the call. A batch may be empty. */
typedef bool (*TfSink)(void *context, const TfTracks *tracks, TfError *error);

typedef struct {
    const char *name;
    uint64_t items;
    double seconds; /* summed over bunches, which may have run at once */
} TfStageTally;

typedef struct {
    TfStrategy strategy; /* the last that ran */
    uint64_t hits, tracks, hits_on_tracks, skipped_hits, chunks, bunches;
    uint64_t chunks_short_of_memory;          /* and so run in pieces */
    uint64_t dead_tube_hits, noisy_tube_hits; /* left out, and counted in `hits` too */
    uint64_t reruns[TF_MAX_LISTS];            /* of a chunk, because this list was too short */
    double latency_sum_s, latency_max_s;      /* from a chunk's last hit to its tracks */
    TfStageTally stages[TF_MAX_STAGES];
    int32_t stage_count;
    uint64_t interactions; /* that were given numbers; none for separate events */
} TfTally;

typedef struct TfFinder TfFinder;

/* For other languages; C and C++ call tf_default_settings. */
void tf_init_settings(TfSettings *settings, TfStructBytes struct_bytes);

static inline TfSettings tf_default_settings(void)
{
    TfSettings settings;
    TfStructBytes struct_bytes = {sizeof(TfSettings), sizeof(TfHits), sizeof(TfTrack), sizeof(TfTally)};
    tf_init_settings(&settings, struct_bytes);
    return settings;
}

/* With a NULL sink, the finder keeps the tracks for tf_pull. */
TfFinder *tf_create(const TfSettings *settings, TfSink sink, void *context, TfError *error);

/* No hit further than this from a range has a say in its results. */
int64_t tf_margin_ns(const TfFinder *finder);

/* The hits may be reused on return. After a failure the finder can only be destroyed. */
bool tf_push(TfFinder *finder, const TfHits *hits, TfError *error);

/* For live data, where tf_push alone would wait for a full chunk. Promises that no hit to come has a time_ns
 * (by event: an event_id) below `next`, and sends on to the sink all tracks that this settles. It does not
 * wait for them, and changes none. */
bool tf_catch_up(TfFinder *finder, int64_t next, TfError *error);

/* Ends the input, waits until the sink has every track, and fills `tally` unless that is NULL.
 * The next push starts a new input. */
bool tf_flush(TfFinder *finder, TfTally *tally, TfError *error);

/* The next batch of tracks, valid until the next tf_pull or tf_destroy; or NULL if none is ready, or there is
 * a sink. It never waits, and one thread may pull while another pushes. After tf_flush all are ready. */
const TfTracks *tf_pull(TfFinder *finder);

/* The same for skipped hits, where there is neither a sink nor on_skip. */
bool tf_pull_skip(TfFinder *finder, TfSkip *skip);

/* Takes NULL. Tracks that were not flushed may never reach the sink. */
void tf_destroy(TfFinder *finder);

/* Reads a trigger's YAML. An error starts with `name` and the line. With a beam_gev of 0, a cut that needs
 * the antiprotons' momentum is an error. */
TfTrigger *tf_read_trigger(const char *text, const char *name, double beam_gev, TfError *error);
void tf_free_trigger(TfTrigger *trigger); /* takes NULL */

/* The text of the built-in lines. */
const char *tf_panda_trigger(void);

/* A line's name, or NULL past the last. */
const char *tf_trigger_line(const TfTrigger *trigger, size_t index);

typedef struct {
    const char *name, *unit, *meaning;
    double value, default_value, least, most;
    bool is_whole;
} TfCutInfo;

/* Describes the cuts one by one, with their values under `settings` or NULL. False past the last. */
bool tf_cut_info(const TfSettings *settings, size_t index, TfCutInfo *info);

/* False, with the reason, for an unknown name or a value out of range. tf_create checks the same. */
bool tf_check_cut(TfCut cut, TfError *error);

/* NULL, or why it is in vain to set this cut under `settings`, as the rest of a sentence that starts with its
 * name. With NULL for the settings, only the cuts of earlier releases that never act get an answer. */
const char *tf_cut_warning(const TfSettings *settings, const char *name);

typedef struct {
    char name[256];
    int32_t major, minor, multiprocessors;
    uint64_t memory_bytes;
} TfCard;

/* False, with the reason, if there is no such card. */
bool tf_card(int32_t index, TfCard *card, TfError *error);

/* False, with the reason, if this build cannot run the strategy on that card. */
bool tf_can_run(TfStrategy strategy, int32_t card, TfError *error);

/* What TF_AUTO takes for a large input on card 0, and TF_VECTOR_AUTO. */
TfStrategy tf_fastest_strategy(void);
TfVector tf_fastest_vector(void);

/* The sizes that 0 stands for. */
TfSizes tf_default_sizes(TfStrategy strategy, TfSearch search, int32_t threads);

/* `sizes`, with each 0 replaced from `fallback`. */
TfSizes tf_merge_sizes(TfSizes sizes, TfSizes fallback);
bool tf_check_sizes(TfSizes sizes, TfError *error);

/* The ceiling of every GPU strategy: the time to only copy a run's hits to card 0 and its tracks back. */
bool tf_time_bare_copy(const TfTally *run, double *seconds, TfError *error);

#ifdef __cplusplus
}
#endif
#endif
