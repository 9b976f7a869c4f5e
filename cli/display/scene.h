/* All that a picture shows, in the detector's coordinates. gather.c fills in the hits and tracks; trace.c,
 * line.c and skewlets.c place them in space; picture.c draws them. */
#ifndef DISPLAY_SCENE_H
#define DISPLAY_SCENE_H

#include "cli/score/v0_score.h"
#include "finder/base/array.h"
#include "finder/detector/channels.h"

enum { MAX_SCENE_HITS = 100000, MAX_SCENE_NS = 10000000 };

/* An event, or the times from `from` up to, but without, `to`. */
typedef struct {
    bool is_event;
    int64_t event_id;
    TfHit from, to;
} Selection;

typedef struct {
    double x_cm, y_cm, z_cm;
} Spot;

typedef struct {
    int64_t id;
    TfHit raw;
    const TfTube *tube;
    Channel channel;
    float drift_cm; /* NaN unless the file gives it */
    bool is_selected, is_on_track;
    uint32_t particle; /* an index into Truth.particles, or NO_PARTICLE */
} SceneHit;

/* A hit as one track sees it. A number that is not known is NaN. */
typedef struct {
    const SceneHit *hit;
    Spot wire; /* where the track passes it */
    double path_cm, drift_cm;
    double left_cm;                  /* of the wire, from the track */
    double wire_z_cm, wire_reach_cm; /* a skewed wire meets the track's circle here, give or take the drift */
} Touch;

typedef struct {
    double phi_rad, curvature_per_cm, tan_lambda;
} Leg;

/* Two pieces of helix, before and after a joint. Paths are across the beam, from the closest approach to it.
 */
typedef struct {
    Spot joint;
    double joint_cm;
    Leg legs[2]; /* at the joint */
} Line;

typedef enum { VERDICT_NONE, VERDICT_MATCHED, VERDICT_CLONE, VERDICT_GHOST } Verdict;

typedef struct {
    int64_t id;
    TfTrack track; /* first_hit counts in Scene.track_hit_ids */
    TfParticle as_particle;
    Verdict verdict;
    uint32_t particle;
    int64_t shared_hits;

    Touch *touches;
    int32_t touch_count, helix_touches; /* the first so many follow the helix; the rest are only joined up */
    Line line;
    double from_cm, to_cm;
} SceneTrack;

typedef struct {
    Spot spot;
    double first_ns, last_ns; /* of its four hits, from Scene.origin_ns */
    int32_t inner_layer;
} SceneSkewlet;

/* An event's primary vertex, or a V0's. A number that is not known is NaN. */
typedef struct {
    bool is_v0;
    int64_t event_id, track_ids[2];
    Spot spot, sigma;
    double masses_gev[V0_PARENTS], sigmas_gev[V0_PARENTS], flight_significance, evidence, quality;
} SceneVertex;

typedef struct {
    const char *hits_name;
    Selection selection;
    TfSettings settings;
    Detector detector;
    TubePlaces places;
    Physics physics;
    Channels channels;
    const TfTube **tubes_by_number;

    bool has_truth;
    Truth truth;
    Matching matching;

    int64_t origin_ns;  /* the floor of the selection's first time */
    Array hits;         /* SceneHit */
    Array tracks;       /* SceneTrack */
    bool has_particles; /* the tracks came with a TfParticle */
    bool has_vertices;  /* they were looked for */
    Array vertices;     /* SceneVertex */
    Array track_hit_ids, touches, skewlets;
    size_t selected_hits, missed_particles;
    int64_t lost_hits;    /* that the tracks name and the hit file lacks */
    int64_t stray_tracks; /* whose helices miss their hits */
} Scene;

/* For hits of this kind. The scene starts as zeros but for its first three members. */
bool scene_set_up(Scene *scene, TfHitKind kind, TfError *error);
void scene_free(Scene *scene);

/* NULL if the geometry lacks it. */
const TfTube *scene_tube(const Scene *scene, int32_t tube_id);

/* From the origin. The first is as the file has it; the second is less the tube's delay. */
double scene_raw_ns(const Scene *scene, const SceneHit *hit);
double scene_true_ns(const Scene *scene, const SceneHit *hit);

bool scene_is_missed(const Scene *scene, uint32_t particle);
bool scene_count_missed(Scene *scene, TfError *error);

double cell_radius_cm(const Scene *scene, const TfTube *tube);
bool tube_is_skewed(const TfTube *tube);

/* The point of the wire at this z, or its nearer end; its centre for NaN. */
Spot wire_at(const TfTube *tube, double z_cm);

bool has_kink(const SceneTrack *track);

/* line.c */
Line reported_line(const TfTrack *track, double field_tesla);
Spot line_at(const Line *line, double path_cm);
Leg leg_at(const Line *line, double path_cm);
void move_joint(Line *line, double path_cm); /* of a line whose legs are alike */
/* One step towards the wires of its helix_touches, or towards the nearer sides of their drift circles. */
void bend_to_hits(SceneTrack *track, bool takes_sides);

/* trace.c */
void trace_tracks(Scene *scene);

/* The path to where the track passes the spot, on the turn of its first hit. */
double path_to(const SceneTrack *track, Spot spot);

/* vertices.c */
/* Adds those of the batch's vertices that the scene's tracks from `first_track` on come from. */
bool take_vertices(Scene *scene, const TfTracks *batch, size_t first_track, TfError *error);
/* The same from a file of `find --events-out` or `--v0-out`, for all of the scene's tracks. */
bool read_vertices(Scene *scene, const char *path, bool are_v0s, TfError *error);
void drop_vertices_without_tracks(Scene *scene);
bool comes_from(const SceneTrack *track, const SceneVertex *vertex);

/* skewlets.c */
bool find_scene_skewlets(Scene *scene, TfError *error);

#endif
