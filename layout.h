/* Every array that the stages read or write, with its extent and unit. The same text serves C and CUDA.
 * Four parts stay apart: conditions (loaded once), input (a chunk), scratch (a bunch) and output. */
#ifndef LAYOUT_H
#define LAYOUT_H

#include "finder/stages/settings.h"

#include <stdalign.h>

enum {
    TICKS_PER_NS = 64,
    SECTORS = 6,
    MAX_LAYERS = 32,  /* of hexagons, where a set of layers is one word */
    MAX_TUBES = 8192, /* of hexagons, and of any chamber in a block's shared memory at once */
    MAX_RING_LAYERS = 128,
    MAX_RING_TUBES = 1 << 16,
    MAX_DOUBLE_LAYERS = 6,
    MAX_TRACK_HITS = 64, /* a search stops following a track here */
    MIN_TRACK_HITS = 6,
    MAX_STEPS = 112,
    FIT_QUEUES = 48, /* of like fits, in each round of the particles' */
    AZIMUTH_BINS = 8,
    DEPTH_BINS = 1024,
    SLICE_HITS = 256, /* also the number of bins of each kind in a slice */
    FRAME_SLICES = 4,
    FRAME_HITS = FRAME_SLICES * SLICE_HITS,
    BUCKET_HITS = 64,
    HIT_INDEX_BITS = 24, /* bounds the hits in a chunk, margins included */
    MAX_CROWD_HITS = TF_MAX_CROWD_HITS,
    MAX_FRAME_ENTRIES = FRAME_HITS + MAX_CROWD_HITS, /* its hits and their history */
    EVENT_PERIOD_NS = 2048,                          /* events with a known time are laid this far apart */
};

/* ---- Conditions ---------------------------------------------------------------------------------- */

/* Tubes are numbered by layer, and in a layer counter-clockwise from its widest gap, so that any stretch
 * of a layer is a run of numbers. A missing tube inside a row has a number too, and never a hit. */
typedef struct {
    alignas(8) float x_cm; /* where the wire, extended, meets z = 0 */
    float y_cm;
} Wire;

typedef struct {
    uint16_t begin, end;
} TubeRun;

typedef struct {
    /* The tubes that touch it, and itself: in the layer below, its own and the one above. Axial and skewed
     * tubes do not count as touching, nor do those of different double layers. */
    alignas(16) TubeRun around[3];
    union {
        float azimuth_turns; /* of an axial tube */
        float u_cm;          /* of a skewed one, at z = 0 */
    };
} Surroundings;

typedef struct {
    alignas(8) float dx_dz;
    float dy_dz;
} Lean;

/* How a surveyed wire leans against its row. */
typedef struct {
    alignas(16) float dx_dz;
    float dy_dz, centre_z_cm;
} Sway;

/* A hexagon of six straight rows. In a sector, n runs along the normal and u counter-clockwise.
 * The arrays are by sector, padded to a vector's width. */
typedef struct {
    float normal_x[8], normal_y[8];
    float tube_at_0[8];                   /* floor(u * tubes_per_cm + this) is the first tube beyond u */
    float first_tube[8], end_tube[8];     /* whole numbers; an axial row goes on round its corners */
    float full_from_cm[8], full_to_cm[8]; /* between these, in u, a track always meets a tube */
    float n_cm, du_dz, tubes_per_cm, corner_radius_cm;
    float slack_cm; /* how far a wire lies off its row's even spacing, at most */
    float z_min_cm, z_max_cm;
    int32_t first_edge; /* in Detector.edges_cm */
} Layer;

/* What a walk needs of one sector of a Layer, side by side: the threads of a warp walk in different ones. */
typedef struct {
    alignas(16) float n_cm;
    float du_dz, z_min_cm, z_max_cm;
    float tubes_per_cm, tube_at_0, first_tube, end_tube;
    float full_from_cm, full_to_cm;
    int32_t lean; /* in Detector.leans */
} RowGuide;

/* A layer of any other chamber. At height z its wires have turned by atan(twist_per_cm * (z - waist_z_cm)).
 */
typedef struct {
    alignas(16) float twist_per_cm;
    float waist_z_cm, z_min_cm, z_max_cm;
    float tube_at_0,
        slack_tubes; /* at the waist, the wire at an azimuth is count * turns + this, give or take */
    int32_t first_tube, count;
    float per_count, waist_cm;
    float live_depth_cm, liveliness; /* see Ground */
    float chain_turn_per_cm;         /* how a radial chain through it turns as z rises */
    int32_t pivot_rank, starts_inwards;
} RingGuide;

/* How well a ring's hits seed chains. */
enum { OUTER_PIVOT, MIDDLE_PIVOT, INNER_PIVOT, LAST_PIVOT, NO_PIVOT };

/* The rings at one distance from the beam: how many lie wholly inside it, how many partly, and the nearest.
 */
typedef struct {
    alignas(4) uint8_t inside;
    uint8_t begun, nearest;
} Depth;

/* The length of a table that only one shape has. */
#define IN_SHAPE(own, length) (detector->shape == (own) ? (length) : 0)

/* A wire with its own direction, where the search may take its row's. */
typedef struct {
    alignas(16) float x_cm; /* at z = 0 */
    float y_cm, dx_dz, dy_dz;
} OwnWire;

/* The field, in units of the target's. */
typedef struct {
    alignas(8) float outward;
    float along_z;
} FieldShare;

typedef struct {
    float first_cm, steps_per_cm;
    int32_t count;
} GridAxis;

/* What the fit of particles moves through. Without that fit it is all zeros. */
typedef struct {
    int32_t wire_count;
    GridAxis r, z;                                   /* of the field map, or empty */
    float inner_cm, outer_cm, back_z_cm, front_z_cm; /* the bounds of the tubes */
    float stride_cm;                                 /* the longest */
} Terrain;

/* X(item, member, length), for a Detector *detector. */
/* clang-format off */
#define DETECTOR_TABLES(X) \
    X(Wire, wires, detector->tube_count) \
    X(Surroundings, surroundings, detector->tube_count) \
    X(Layer, layers, detector->layer_count) \
    X(Lean, leans, lean_count(detector))      /* all axial rows, then each skewed row; of rings, each wire's */ \
    X(Sway, sways, detector->sway_count)      /* of each wire; none if no wire sways */ \
    X(Drift, drifts, detector->layer_count) \
    X(float, edges_cm, detector->edge_count)  /* row by row: the least u that is beyond each tube */ \
    X(RowGuide, guides, IN_SHAPE(HEXAGON, SECTORS * MAX_LAYERS)) \
    X(uint8_t, layers_inside, IN_SHAPE(HEXAGON, DEPTH_BINS)) /* by n */ \
    X(RingGuide, rings, IN_SHAPE(RINGS, detector->layer_count)) \
    X(Depth, depths, IN_SHAPE(RINGS, DEPTH_BINS)) \
    X(Wire, middles, IN_SHAPE(RINGS, detector->tube_count)) /* the wires at middle_z_cm */ \
    X(OwnWire, own_wires, detector->terrain.wire_count) \
    X(FieldShare, field, detector->terrain.r.count * detector->terrain.z.count) /* all z for each r */ \
    X(int32_t, dead_before, detector->tube_count + 1) /* the dead or noisy tubes of a lower number */
/* clang-format on */
#define TABLE_MEMBER(item, member, length) const item *member; /* NOLINT(bugprone-macro-parentheses) */

typedef struct {
    DETECTOR_TABLES(TABLE_MEMBER)
    Terrain terrain;
    int32_t tube_count, layer_count, edge_count, dead_count, sway_count;
    int32_t skewed_begin, skewed_end; /* the skewed block of layers, in pairs */
    int32_t table_stride;             /* tube_count + 2, rounded up to 8 */
    float outer_radius_cm;            /* of the outermost tube's centre */
    float step_cm, steps_per_cm;      /* 16 bits of these span the detector */
    float depth_bins_per_cm;
    float normal_x[2], normal_y[2]; /* of the first two sectors */
    float x0_per_cm;                /* among the tubes */
    int32_t shape;                  /* HEXAGON or RINGS, which alone has the rest */
    float inner_radius_cm, middle_z_cm, half_length_cm;
    float seam_turns; /* within this of azimuth 0, a ring's numbers may start again */
    float coarseness; /* the layers' spacing over PANDA's */
} Detector;

/* ---- Input --------------------------------------------------------------------------------------- */

typedef struct {
    alignas(8) int32_t time_ticks; /* from the chunk's origin, under 2^30 */
    int32_t place;                 /* row << 24 | layer << 16 | tube */
} Hit;

/* An axial wire's row is 0. Another's is its place in Detector.leans, or in rings 1. */
#define HIT_PLACE(row, layer, tube) ((row) << 24 | (layer) << 16 | (tube))
#define TUBE_OF(place) ((place)&0xffff)
#define LAYER_OF(place) ((place) >> 16 & 0xff)
#define ROW_OF(place) ((place) >> 24)

/* Indices into a chunk's hits: those in [core_begin, core_end) seed the tracks that it owns. */
typedef struct {
    int32_t begin, core_begin, core_end, end;
} HitRange;

typedef struct {
    int64_t origin_ns;
    int64_t first_id; /* added to an index into Chunk.raw to give the id that is reported */
    HitRange range;
    int32_t margin_ticks;
    int32_t bunch_ticks, phase_ticks; /* a hit's bunch is (time + phase) / length */
    int32_t is_screened;              /* it has no hot tube, however many hits a tube has in a frame */
} ChunkHeader;

typedef struct {
    const ChunkHeader *header;
    const Hit *raw;        /* [range.end], in time order */
    const float *edep_kev; /* [range.end], beside those, with particles */
    Hit *ordered;          /* [range.end], by time, then tube */
    int32_t *raw_index;    /* [range.end], where each ordered hit came from */
    HitRange *bunches;     /* [Tally.bunch_count], in no order */
} Chunk;

/* ---- Scratch ------------------------------------------------------------------------------------- */

/* A bunch's hits are numbered by time, then tube, and padded to whole frames. Slices and frames are cut
 * by count, so quiet times cost nothing. A frame groups its own hits and their recent history by tube. */
typedef struct {
    alignas(16) int32_t oldest_hit;
    int32_t first_entry;
    int32_t entry_count; /* 0 if there was no room */
} Frame;

typedef struct {
    alignas(8) int32_t key; /* ticks * 2 + taken */
    int32_t label;          /* tube << 16 | hit, counted from the frame's oldest */
} Entry;

#define LABELLED_TUBE(label) ((int32_t)((uint32_t)(label) >> 16))

typedef struct {
    int32_t from_ticks, to_ticks;
} Interval;

typedef struct {
    alignas(16) float x_cm; /* mean position */
    float y_cm;
    Interval t0;
    alignas(16) int32_t next; /* in its bin, or -1 */
    int32_t pivot, layer;
    float azimuth_turns;
} Triplet;

typedef struct {
    alignas(16) float u_cm; /* mean of its wires at z = 0 */
    int32_t next;
    Interval t0;
    int32_t hit;   /* the one in the lower row */
    int32_t panel; /* see panel_of() */
} HalfSkewlet;

/* The point in space is kept as the two wires that cross there: a track's own slope then corrects it. */
typedef struct {
    alignas(16) float inner_u_cm;
    float outer_u_cm;
    Interval t0;
    int32_t next;
    int32_t panel; /* the inner one */
} Skewlet;

typedef struct {
    int32_t inner, outer; /* triplets */
} Seed;

/* At the closest approach to the beam line. Positive curvature turns counter-clockwise. */
typedef struct {
    float cos_phi, sin_phi, curvature_per_cm, d0_cm;
    float t0_ns; /* from the seed hit */
    float tan_lambda, z0_cm;
} Helix;

typedef struct {
    Helix helix;
    int32_t seed_hit, partner_hit; /* the inner and outer pivots */
    float last_path_cm;            /* to its last axial hit */
    float score;
    int32_t end_hits[2]; /* the first and the last that agree with it */
} Circle;

typedef struct {
    Helix helix;
    int32_t seed_hit, partner_hit;
    float score;
    int32_t first_hit;  /* in Bunch.fit_hits */
    int32_t found_hits; /* before arbitration */
    int32_t hit_count;  /* after it */
    int32_t won;
    int32_t reported; /* of a winner, for its details: the index in ChunkOutput.found, or -1 */
} Fit;

/* A point of a track, and how a walk along it goes on from there: with the flight or against it. */
typedef struct {
    float x_cm, y_cm, z_cm;
    float cos_phi, sin_phi, curvature_per_cm, tan_lambda;
    float time_ns; /* from the seed hit */
} Pose;

/* Touching hits, grown from a seed in two arms. */
enum { CHAIN_HITS = 9 };
typedef struct {
    alignas(16) Interval times;
    int32_t seed_hit, first_end; /* where the first arm ends */
    int32_t count, first_count;  /* with and without the second arm */
    int32_t hits[CHAIN_HITS];    /* the latest found first; the seed hit fills the rest */
} Chain;

/* How one circle differs from another. */
typedef struct {
    alignas(16) float phi_rad;
    float curvature_per_cm, d0_cm, time_ns;
} Detour;

/* Where following a track begins. */
enum { LEAD_STARTS = 4 };
typedef struct {
    alignas(16) Pose start; /* the likeliest */
    Detour others[LEAD_STARTS - 1];
    int32_t start_count, seed_hit;
    int32_t rank; /* among the leads of its chain */
    int32_t end_hits[2];
    float score;
} Lead;

enum { COVARIANCE_CELLS = TF_PARAMETERS * (TF_PARAMETERS + 1) / 2 }; /* the lower triangle */
typedef struct {
    Pose pose;
    float covariance[COVARIANCE_CELLS];
} Estimate;

/* A lead that is to be followed, and what that has found. */
typedef struct {
    alignas(16) Estimate first; /* just beyond its ends, facing away from it. A sweep starts from `last`. */
    int32_t start_count, seed_hit, rank;
    alignas(16) Estimate last;
    float score, path_cm, turn_rad;
    Detour others[LEAD_STARTS - 1];
    float sense; /* of the way from `first` to `last`: -1 if that went inwards */
    int32_t seed_ticks, from_ticks, frame, oldest_from_seed; /* its Window */
    int32_t first_mark, mark_count; /* in Bunch.marks; none if the lead came to nothing */
} Trace;

/* A followed track's Fit has a word for each hit, behind the hits. The high half is twice the hit, counted
 * from the seed hit, and 1 if its wire is on the left. The low half is the path, in these steps. */
#define MARKS_PER_CM 16.0f

/* What a Fit of the later passes has in place of its helix. */
typedef struct {
    alignas(16) Pose start; /* just before its first hit; the marks' paths count from here */
    Pose end;               /* just after its last */
    float path_cm, turn_rad;
} Course;

/* The work lists, and the arrays beside them. A row makes the enum, the member of Bunch, its memory, its
 * name in --capacity and the first guess of its length, in items for each hit:
 *
 *     LIST(NAME, name, item, member, first guess, scope)
 *     ARRAY(item, member, length)
 *
 * Lists are filled in no order and counted past their capacity; nothing depends on the order, and a chunk
 * whose lists overflow runs again with more room. */
typedef enum { MADE_ONCE, WITH_SKEWLETS /* made once, if at all */, EACH_PASS, WHEN_FOLLOWING } ListScope;

/* clang-format off */
#define BUNCH_LISTS(LIST, ARRAY) \
    LIST(HITS, "hits", Hit, hits, 1, MADE_ONCE) \
    ARRAY(uint8_t, taken, ROOM(HITS))                    /* by a track that has won them */ \
    ARRAY(uint64_t, claims, ROOM(HITS)) \
    ARRAY(int32_t, slice_ends, ROOM(HITS) / SLICE_HITS)  /* the last hit's ticks; the last never ends */ \
    ARRAY(Frame, frames, ROOM(HITS) / FRAME_HITS) \
    ARRAY(uint16_t, tube_starts, ROOM(HITS) / FRAME_HITS * TABLE_STRIDE) /* each tube's first entry */ \
    LIST(ENTRIES, "entries", Entry, entries, 1.55f, MADE_ONCE)           /* by frame, tube and time */ \
    LIST(HALF_SKEWLETS, "half-skewlets", HalfSkewlet, half_skewlets, 0.2f, WITH_SKEWLETS) \
    ARRAY(int32_t, half_skewlet_bins, ROOM(SKEWLETS) ? ROOM(HITS) : 0) /* by slice: each bin's first item, or -1 */ \
    LIST(SKEWLETS, "skewlets", Skewlet, skewlets, 0.4f, WITH_SKEWLETS) \
    ARRAY(int32_t, skewlet_bins, ROOM(SKEWLETS) ? ROOM(HITS) : 0) \
    LIST(TRIPLETS, "triplets", Triplet, triplets, 0.15f, EACH_PASS) \
    ARRAY(int32_t, triplet_bins, ROOM(HITS)) \
    LIST(SEEDS, "seeds", Seed, seeds, 0.5f, EACH_PASS) \
    LIST(CANDIDATES, "candidates", Seed, candidates, 0.2f, EACH_PASS)    /* seeds that passed evaluation */ \
    LIST(CIRCLES, "circles", Circle, circles, 0.1f, EACH_PASS) \
    LIST(DISTINCT_CIRCLES, "distinct-circles", int32_t, distinct_circles, 0.1f, EACH_PASS) \
    LIST(LEADS, "leads", Lead, leads, 0.1f, WHEN_FOLLOWING) \
    LIST(TRACES, "distinct-leads", Trace, traces, 0.03f, WHEN_FOLLOWING) \
    LIST(MARKS, "marks", int32_t, marks, 1.0f, WHEN_FOLLOWING)           /* the hits that sweeps have met */ \
    LIST(FITS, "fits", Fit, fits, 0.08f, EACH_PASS) \
    ARRAY(Course, courses, ROOM(LEADS) ? ROOM(FITS) : 0) \
    LIST(FIT_HITS, "fit-hits", int32_t, fit_hits, 1.5f, EACH_PASS) \
    LIST(WINNERS, "winners", int32_t, winners, 0.06f, EACH_PASS)         /* fits */ \
    LIST(CURLERS, "curlers", int32_t, curlers, 0.02f, WHEN_FOLLOWING)    /* winners, listed apart */ \
    LIST(CHAINS, "chains", Chain, chains, 0.15f, WHEN_FOLLOWING) \
    LIST(STUB_SEEDS, "stub-seeds", int32_t, stub_seeds, 0.04f, WHEN_FOLLOWING)

/* These belong to the chunk, and are members of ChunkOutput. */
#define CHUNK_LISTS(LIST, ARRAY) \
    LIST(TRACKS, "tracks", FoundTrack, found, 0.06f, MADE_ONCE) \
    ARRAY(Joint, joints, OUTLINES * ROOM(TRACKS)) \
    ARRAY(FoundDetail, found_details, TRACK_DETAILS * ROOM(TRACKS)) \
    ARRAY(FoundEnds, found_ends, ROOM(LEADS) ? ROOM(TRACKS) : 0) \
    ARRAY(FoundParticle, found_particles, PARTICLES * ROOM(TRACKS)) \
    ARRAY(Outline, outlines, OUTLINES * ROOM(TRACKS))                    /* these three by rank */ \
    ARRAY(Inquiry, inquiries, PARTICLES * ROOM(TRACKS)) \
    ARRAY(Sketch, sketches, PARTICLES * ROOM(TRACKS)) \
    ARRAY(int32_t, queues, PARTICLES * ROOM(TRACKS) * 2 * FIT_QUEUES)    /* of this round and the next */ \
    ARRAY(int32_t, kinked, PARTICLES * ROOM(TRACKS))                     /* ranks that may be split */ \
    LIST(TRACK_HITS, "track-hits", int32_t, found_hits, 0.9f, MADE_ONCE) /* indices into Chunk.ordered */ \
    ARRAY(int32_t, found_marks, PARTICLES * ROOM(TRACK_HITS))            /* of followed tracks */ \
    ARRAY(Pulse, pulses, PARTICLES * ROOM(TRACK_HITS)) \
    ARRAY(TfHitDetail, found_hit_details, HIT_DETAILS * ROOM(TRACK_HITS))
/* clang-format on */

/* NOLINTBEGIN(bugprone-macro-parentheses): these declare names */
#define NO_ARRAY(item, member, length)
#define EACH_LIST(LIST)                                                                                      \
    BUNCH_LISTS(LIST, NO_ARRAY)                                                                              \
    CHUNK_LISTS(LIST, NO_ARRAY)
#define LIST_CONSTANT(NAME, ...) LIST_##NAME,
#define LIST_MEMBER(NAME, name, item, member, ...) item *member;
#define ARRAY_MEMBER(item, member, length) item *member;
#define ONCE_BIT(NAME, name, item, member, guess, scope) | ((scope) < EACH_PASS) << LIST_##NAME
/* NOLINTEND(bugprone-macro-parentheses) */

typedef enum { EACH_LIST(LIST_CONSTANT) LIST_COUNT } List;
enum { BUNCH_LIST_COUNT = LIST_TRACKS, LISTS_MADE_ONCE = 0 EACH_LIST(ONCE_BIT) };

typedef struct {
    HitRange range;
    int32_t counts[MAX_PASSES][BUNCH_LIST_COUNT]; /* lists made once count under pass 0 */
    int32_t leads_begun[MAX_PASSES];
    uint64_t started_ns[MAX_STEPS];
} BunchState;

/* ---- Output -------------------------------------------------------------------------------------- */

/* What becomes of a track once all bunches are done. */
typedef struct {
    int32_t row, first_hit; /* in ChunkOutput.tracks and .hit_ids */
    int32_t start_hit;      /* of its fit as a particle, counted from its first */
    bool is_fitted, has_free_fit;
    bool is_turned; /* its hits are placed backwards */
} Fate;

typedef struct {
    alignas(16) uint64_t order; /* seed hit, partner hit, pass: tracks are reported in this order */
    int32_t next;               /* in its bucket, counted from 1; 0 ends it */
    int32_t hit_count;
    int32_t first_hit; /* in ChunkOutput.found_hits */
    int32_t seed_ticks;
    int16_t kind, has_z;
    int32_t ndf; /* negative without a fit */
    float chi2;
    Helix helix;
    float variances[TF_PARAMETERS];
    float score;
    int32_t lost_hits; /* in arbitration */
    Fate fate;
} FoundTrack;

#define SUREST_ODDS 12.0f /* that a network gives, as a logarithm */
#define NO_KIN_ODDS (-10.0f)

/* How a FoundTrack hangs together with other pieces of its particle. Indices are into ChunkOutput.found. */
typedef struct {
    int32_t earlier; /* or -1 */
    int32_t first;   /* the one that is reported, which most tracks are themselves; -1 if none is */
    int32_t later_pieces, next;   /* the first's list of the others, counted from 1; 0 ends it */
    int32_t later_hits, arc_hits; /* of all those, and of the later arcs among them */
    bool is_false;                /* it is dropped, with all that are linked to it */
    bool is_arc;                  /* one of those later ones */
    float kin_odds;               /* with the likeliest track that could speak for it, */
    int32_t likeliest;            /* which is this, or -1 */
    float worth_odds;             /* that it is no ghost or clone */
    int32_t heir;                 /* see heir_key() */
    int32_t rank;                 /* of its Outline */
} Joint;

/* Where and when a FoundTrack has its hits. Times count from its seed. It opens with all that is asked of
 * every track nearby, and the outlines lie in the tracks' order, so that those are one run of memory. */
enum { OUTLINE_POINTS = 8 };
typedef struct {
    alignas(16) int32_t seed_ticks;
    int32_t hit_count, ndf;
    float t0_ns, t0_variance_ns2, mean_ns;
    Wire centre;
    float cos_phi, sin_phi, curvature_per_cm, d0_cm;
    float reach_cm;
    float age_ns;  /* which grows from each piece of a particle to the next */
    int32_t index; /* in ChunkOutput.found */
} Glance;

typedef struct {
    Glance glance;
    Pose first, last; /* at those hits */
    float first_ns, last_ns, skewed_share;
    Wire points[OUTLINE_POINTS];
} Outline;

typedef struct {
    Helix helix;
    float covariance[TF_PARAMETERS][TF_PARAMETERS]; /* the lower triangle */
} FoundFit;

typedef struct {
    FoundFit reported, free;
} FoundDetail;

typedef struct {
    alignas(16) TfParticle particle; /* a GPU writes 16 bytes at once */
} FoundParticle;

/* Of a followed track, at its first and its last hit. */
typedef struct {
    alignas(16) Pose first;
    Pose last;
    bool is_from_target;
} FoundEnds;

/* The rounds of the particles' fits. A track's direction is chosen before the turning one. */
enum { PLAIN_ROUND, FIRST_ROUND, TURNING_ROUND = FIRST_ROUND + 2, FIT_ROUNDS = TURNING_ROUND + 2 };

/* finder/stages/particles/records.h */
typedef struct Pulse Pulse;
typedef struct Inquiry Inquiry;
typedef struct Sketch Sketch;

typedef struct {
    alignas(16) int32_t needed[LIST_COUNT]; /* the longest that each list wanted to be */
    int32_t bunch_count;
    int32_t unreported_tracks; /* found ones that have become part of others, or are dropped */
    int32_t dropped_hits;
    int32_t has_hot_tube; /* then the tracks are void: the chunk is screened and runs again */
    int32_t launch_error; /* of a launch from the device */
    int32_t queued[FIT_ROUNDS][FIT_QUEUES], kinked_tracks;
    int32_t fits[FIT_ROUNDS];                           /* in all of a round's queues */
    uint64_t step_items[MAX_STEPS], step_ns[MAX_STEPS]; /* of a chunk's own steps, when they began */
    uint64_t ended_ns;
} Tally;

/* A bucket holds the tracks whose seeds are among BUCKET_HITS hits in a row. */
typedef struct {
    Tally *tally;
    uint64_t *bucket_sums, *sums_before; /* tracks << 32 | hits: of the bucket, and of all before it */
    int32_t *bucket_heads;
    CHUNK_LISTS(LIST_MEMBER, ARRAY_MEMBER)

    /* The same in their final order. A hit's tube_id is its number until the host names it. */
    TfTrack *tracks;
    int64_t *hit_ids;
    TfTrackDetail *details;
    TfTrackStart *starts; /* with those */
    TfHitDetail *hit_details;
    TfParticle *particles;
} ChunkOutput;

/* ---- All that a stage sees ----------------------------------------------------------------------- */

typedef struct {
    Detector detector;
    Physics physics;
    Chunk chunk;
    ChunkOutput output;
    int32_t capacity[LIST_COUNT];

    BunchState *state;
    BUNCH_LISTS(LIST_MEMBER, ARRAY_MEMBER)
} Bunch;

/* ---- The schedule -------------------------------------------------------------------------------- */

/* One run of a stage of finder/run/stages.h. */
typedef struct {
    uint8_t stage, list, pass, index;
} Step;

typedef struct {
    Step steps[MAX_STEPS];
    int32_t opening_steps; /* before the first pass */
    int32_t bunch_steps;   /* the rest run once for a chunk, after all its bunches */
    int32_t step_count;
} Schedule;

#endif
