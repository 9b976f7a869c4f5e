#include "cli/display/gather.h"

#include "cli/io/results.h"
#include "finder/base/error.h"
#include "finder/base/hits.h"
#include "finder/detector/species.h"

#include <inttypes.h>
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    TRACK_REACH_NS = 2048,     /* no two hits of a track lie further apart, nor a hit and its t0 */
    FINDER_REACH_NS = 1000000, /* far beyond the finder's margins */
    FINDER_PIECE_HITS = 1 << 16
};

typedef struct {
    Scene *scene;
    const SceneFiles *files;
    HitSource *source;
    IdMap index_of_hit;

    /* A stream's event has a time only once its tracks are known. */
    bool seeks_event;
    atomic_bool has_passed_event;
    int64_t tracks_seen;
} Gatherer;

static bool is_within(const Selection *selection, int64_t time_ns, int64_t reach_ns)
{
    return time_ns >= selection->from.time_ns - reach_ns && time_ns <= selection->to.time_ns + reach_ns;
}

static bool has_gathered_hit(const Gatherer *gatherer, const int64_t *ids, int32_t count)
{
    for (int32_t i = 0; i < count; i++)
        if (id_map_find(&gatherer->index_of_hit, ids[i], &(uint32_t){0}))
            return true;
    return false;
}

/* The finder's tracks come while the hits are being gathered, and always have an event or a time. */
static bool may_belong(const Gatherer *gatherer, const TfTrack *track, const int64_t *ids)
{
    const Selection *selection = &gatherer->scene->selection;
    if (gatherer->seeks_event || (selection->is_event && gatherer->files->runs_finder))
        return track->has_event_id && track->event_id == selection->event_id;
    return gatherer->files->runs_finder ? is_within(selection, track->t0_ns, TRACK_REACH_NS)
                                        : has_gathered_hit(gatherer, ids, track->n_hits);
}

static bool keep_track(Scene *scene, SceneTrack track, const int64_t *ids, TfError *error)
{
    size_t count = (size_t)track.track.n_hits;
    track.track.first_hit = (int64_t)scene->track_hit_ids.count;
    int64_t *own_ids = array_extend(&scene->track_hit_ids, count, sizeof *own_ids, error);
    SceneTrack *own = own_ids ? array_extend(&scene->tracks, 1, sizeof *own, error) : NULL;
    if (own) {
        *own = track;
        memcpy(own_ids, ids, count * sizeof *ids);
    }
    return own;
}

/* Every track is matched, since one outside the scene may be what finds a particle in it. */
static bool take_tracks(Gatherer *gatherer, const TfTracks *batch, const int64_t *track_ids, TfError *error)
{
    Scene *scene = gatherer->scene;
    TfParticle unmeasured = particle_without_fit();
    unmeasured.quality = NAN;
    scene->has_particles |= batch->particles != NULL;
    for (size_t i = 0; i < batch->count; i++, gatherer->tracks_seen++) {
        SceneTrack track = {.id = track_ids ? track_ids[i] : gatherer->tracks_seen,
                            .track = batch->tracks[i],
                            .as_particle = batch->particles ? batch->particles[i] : unmeasured,
                            .particle = NO_PARTICLE};
        if (!track.track.n_hits)
            continue;
        const int64_t *ids = batch->hit_ids + track.track.first_hit;
        TrackMatch match = {0};
        TfError cause;
        if (scene->has_truth && !match_hits(&scene->truth, ids, (size_t)track.track.n_hits, &(Measurement){0},
                                            &scene->matching, &match, &cause))
            return fail(error, "track %" PRId64 ": %.400s; see --no-truth", track.id, cause.text);
        if (match.counts) {
            track.verdict = match.particle == NO_PARTICLE ? VERDICT_GHOST : VERDICT_MATCHED;
            track.particle = match.particle;
            track.shared_hits = match.shared_hits;
        }
        if (may_belong(gatherer, &track.track, ids) && !keep_track(scene, track, ids, error))
            return false;
        const SceneTrack *first = scene->tracks.items;
        if (gatherer->seeks_event && scene->tracks.count &&
            track.track.t0_ns > first->track.t0_ns + FINDER_REACH_NS)
            atomic_store(&gatherer->has_passed_event, true);
    }
    return true;
}

static bool take_found_tracks(void *gatherer, const TfTracks *batch, TfError *error)
{
    Scene *scene = ((Gatherer *)gatherer)->scene;
    size_t first_track = scene->tracks.count;
    return take_tracks(gatherer, batch, NULL, error) && take_vertices(scene, batch, first_track, error);
}

static bool forget_tracks(Gatherer *gatherer, TfError *error)
{
    Scene *scene = gatherer->scene;
    scene->tracks.count = scene->track_hit_ids.count = scene->vertices.count = 0;
    gatherer->tracks_seen = 0;
    atomic_store(&gatherer->has_passed_event, false);
    matching_free(&scene->matching);
    return !scene->has_truth || matching_open(&scene->truth, &scene->matching, error);
}

static bool read_tracks(Gatherer *gatherer, TfError *error)
{
    TrackReader *reader = track_reader_open(gatherer->files->tracks_path, error);
    bool ok = reader && forget_tracks(gatherer, error);
    TfTracks batch;
    for (const int64_t *ids; ok && (ok = track_reader_next(reader, &batch, &ids, error)) && batch.count;)
        ok = take_tracks(gatherer, &batch, ids, error);
    track_reader_close(reader);
    return ok;
}

static bool take_hit(Gatherer *gatherer, const TfHits *batch, size_t index, int64_t id, TfError *error)
{
    Scene *scene = gatherer->scene;
    const Selection *selection = &scene->selection;
    TfHit raw = batch->hits[index];
    const TfTube *tube = scene_tube(scene, raw.tube_id);
    if (!tube) /* the status list knows it, and so the finder leaves it out */
        return true;
    bool is_selected =
        batch->event_ids || (!is_earlier(raw, selection->from) && is_earlier(raw, selection->to));
    if ((scene->selected_hits += is_selected) > MAX_SCENE_HITS)
        return fail(error, "over %d hits are too many for a picture; select fewer", MAX_SCENE_HITS);
    SceneHit *hit = array_extend(&scene->hits, 1, sizeof *hit, error);
    if (!hit)
        return false;
    *hit = (SceneHit){id,
                      raw,
                      tube,
                      scene->channels.by_number ? channel_of(&scene->channels, raw.tube_id) : (Channel){0},
                      batch->drift_cm ? batch->drift_cm[index] : NAN,
                      is_selected,
                      false,
                      NO_PARTICLE};
    (void)id_map_find(&scene->truth.particle_of_hit, id, &hit->particle);
    return true;
}

static bool take_hits(Gatherer *gatherer, const TfHits *batch, int64_t first_id, TfError *error)
{
    const Selection *selection = &gatherer->scene->selection;
    for (size_t i = 0; !gatherer->seeks_event && i < batch->count; i++) {
        bool is_near = batch->event_ids ? batch->event_ids[i] == selection->event_id
                                        : is_within(selection, batch->hits[i].time_ns, TRACK_REACH_NS);
        if (is_near &&
            !take_hit(gatherer, batch, i, batch->hit_ids ? batch->hit_ids[i] : first_id + (int64_t)i, error))
            return false;
    }
    return true;
}

static bool is_past(Gatherer *gatherer, const TfHits *batch, size_t index)
{
    const Selection *selection = &gatherer->scene->selection;
    return gatherer->seeks_event ? atomic_load(&gatherer->has_passed_event)
           : batch->event_ids    ? batch->event_ids[index] > selection->event_id
                                 : batch->hits[index].time_ns > selection->to.time_ns + FINDER_REACH_NS;
}

/* The finder starts at the file's start, so that tracks and events get the numbers that `find` gives them. */
static bool feed_finder(Gatherer *gatherer, TfFinder *finder, const TfHits *batch, TfError *error)
{
    for (TfHits rest = *batch; rest.count && !is_past(gatherer, &rest, 0);) {
        TfHits piece = take_piece(&rest, FINDER_PIECE_HITS);
        if (!tf_push(finder, &piece, error))
            return false;
    }
    return true;
}

/* A file is read to its end, since rows may be in any order; a pipe only as far as is needed. */
static bool scan_hits(Gatherer *gatherer, bool runs_finder, TfError *error)
{
    TfFinder *finder = NULL;
    TfHits batch = {0};
    bool ok = true;
    for (HitSourceStep step = HIT_SOURCE_RESTART; ok && step != HIT_SOURCE_END;
         step = ok ? hit_source_next(gatherer->source, &batch, error) : step) {
        HitSourceCounts counts = hit_source_counts(gatherer->source);
        if (step == HIT_SOURCE_RESTART) {
            tf_destroy(finder);
            finder = NULL;
            gatherer->scene->hits.count = gatherer->scene->selected_hits = 0;
            ok = !runs_finder ||
                 (forget_tracks(gatherer, error) &&
                  (finder = tf_create(&gatherer->scene->settings, take_found_tracks, gatherer, error)));
            continue;
        }
        ok = step == HIT_SOURCE_BATCH &&
             take_hits(gatherer, &batch, counts.hits - (int64_t)batch.count, error) &&
             (!finder || feed_finder(gatherer, finder, &batch, error));
        if (ok && counts.progress < 0 && is_past(gatherer, &batch, batch.count - 1))
            break;
    }
    ok = ok && (!finder || tf_flush(finder, NULL, error));
    tf_destroy(finder);
    return ok;
}

static bool open_source(Gatherer *gatherer, TfError *error)
{
    hit_source_close(gatherer->source);
    return (gatherer->source =
                hit_source_open(gatherer->files->hits_path, gatherer->files->hit_options, error));
}

/* Selects the time in which the tracks of a stream's event can have hits. */
static bool seek_event(Gatherer *gatherer, TfError *error)
{
    const SceneFiles *files = gatherer->files;
    Scene *scene = gatherer->scene;
    if (!files->tracks_path && !(files->runs_finder && hit_source_can_rewind(gatherer->source)))
        return fail(error, "a stream's events are made from its tracks; give a track file, or --time");
    gatherer->seeks_event = true;
    if (files->tracks_path ? !read_tracks(gatherer, error)
                           : !scan_hits(gatherer, true, error) || !open_source(gatherer, error))
        return false;
    gatherer->seeks_event = false;
    int64_t first_ns = INT64_MAX, last_ns = INT64_MIN;
    for (size_t i = 0; i < scene->tracks.count; i++) {
        const TfTrack *track = &((const SceneTrack *)scene->tracks.items)[i].track;
        first_ns = track->has_t0 && track->t0_ns < first_ns ? track->t0_ns : first_ns;
        last_ns = track->has_t0 && track->t0_ns > last_ns ? track->t0_ns : last_ns;
    }
    if (first_ns > last_ns || last_ns - first_ns > MAX_SCENE_NS)
        return fail(error, "the tracks have no event %" PRId64 " with one time", scene->selection.event_id);
    scene->selection.from.time_ns = first_ns;
    scene->selection.to.time_ns = last_ns + (int64_t)scene->physics.windows.after_t0_ns;
    return true;
}

static bool index_hits(Gatherer *gatherer, TfError *error)
{
    const SceneHit *hits = gatherer->scene->hits.items;
    for (uint32_t i = 0; i < gatherer->scene->hits.count; i++) {
        if (id_map_find(&gatherer->index_of_hit, hits[i].id, &(uint32_t){0}))
            return fail(error, "%s: two hits have the id %" PRId64, gatherer->files->hits_path, hits[i].id);
        if (!id_map_add(&gatherer->index_of_hit, hits[i].id, i, error))
            return false;
    }
    return true;
}

/* Returns whether the track holds a selected hit. */
static bool link_track(Gatherer *gatherer, SceneTrack *track)
{
    Scene *scene = gatherer->scene;
    SceneHit *hits = scene->hits.items;
    const int64_t *ids = (const int64_t *)scene->track_hit_ids.items + track->track.first_hit;
    track->touches = (Touch *)scene->touches.items + track->track.first_hit;
    bool is_selected = false;
    for (int32_t i = 0; i < track->track.n_hits; i++) {
        uint32_t index = 0;
        if (id_map_find(&gatherer->index_of_hit, ids[i], &index)) {
            track->touches[track->touch_count++] = (Touch){.hit = &hits[index]};
            is_selected |= hits[index].is_selected;
        }
    }
    for (int32_t i = 0; is_selected && i < track->touch_count; i++)
        hits[track->touches[i].hit - hits].is_on_track = true;
    scene->lost_hits += is_selected ? track->track.n_hits - track->touch_count : 0;
    return is_selected;
}

/* Of a particle's tracks, the first with the most of its hits is no clone. */
static void judge_clone(const Scene *scene, SceneTrack *tracks, size_t index)
{
    SceneTrack *track = &tracks[index];
    if (track->verdict != VERDICT_MATCHED)
        return;
    bool is_clone = track->shared_hits < scene->matching.matches[track->particle].shared_hits;
    for (size_t i = index; !is_clone && i--;)
        is_clone = tracks[i].verdict == VERDICT_MATCHED && tracks[i].particle == track->particle;
    track->verdict = is_clone ? VERDICT_CLONE : VERDICT_MATCHED;
}

static bool link_tracks(Gatherer *gatherer, TfError *error)
{
    Scene *scene = gatherer->scene;
    SceneTrack *tracks = scene->tracks.items;
    if (!array_reset(&scene->touches, scene->track_hit_ids.count, sizeof(Touch), error))
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < scene->tracks.count; i++)
        if (link_track(gatherer, &tracks[i])) {
            tracks[kept] = tracks[i];
            judge_clone(scene, tracks, kept++);
        }
    scene->tracks.count = kept;
    drop_vertices_without_tracks(scene);
    return true;
}

static bool set_origin(Gatherer *gatherer, TfError *error)
{
    Scene *scene = gatherer->scene;
    const SceneHit *hits = scene->hits.items;
    if (scene->settings.kind == TF_STREAM) {
        scene->origin_ns = scene->selection.from.time_ns;
        return true;
    }
    if (!scene->hits.count)
        return fail(error, "%s has no event %" PRId64, gatherer->files->hits_path, scene->selection.event_id);
    int64_t last_ns = scene->origin_ns = hits->raw.time_ns;
    for (size_t i = 0; i < scene->hits.count; i++) {
        scene->origin_ns = hits[i].raw.time_ns < scene->origin_ns ? hits[i].raw.time_ns : scene->origin_ns;
        last_ns = hits[i].raw.time_ns > last_ns ? hits[i].raw.time_ns : last_ns;
    }
    return last_ns - scene->origin_ns <= MAX_SCENE_NS ||
           fail(error, "event %" PRId64 " lasts over %d ns, too long for a picture",
                scene->selection.event_id, MAX_SCENE_NS);
}

static bool gather(Gatherer *gatherer, TfError *error)
{
    Scene *scene = gatherer->scene;
    const SceneFiles *files = gatherer->files;
    if (!open_source(gatherer, error) || !scene_set_up(scene, hit_source_kind(gatherer->source), error))
        return false;
    bool is_stream = scene->settings.kind == TF_STREAM, has_tracks = is_stream && scene->selection.is_event;
    if (!is_stream && !scene->selection.is_event)
        return fail(error, "%s holds separate events; pick one with --event", files->hits_path);
    scene->has_truth = files->truth_stem;
    scene->settings.events = files->runs_finder && scene->settings.search != TF_SEARCH_CLASSIC;
    scene->settings.v0s = scene->settings.events && scene->settings.field_tesla != 0;
    scene->has_vertices = scene->settings.events || files->events_path || files->v0s_path;
    return (!scene->has_truth || truth_load(files->truth_stem, &scene->truth, error)) &&
           (!has_tracks || seek_event(gatherer, error)) &&
           scan_hits(gatherer, files->runs_finder && !has_tracks, error) && set_origin(gatherer, error) &&
           index_hits(gatherer, error) &&
           (has_tracks || !files->tracks_path || read_tracks(gatherer, error)) &&
           link_tracks(gatherer, error) &&
           (!files->events_path || read_vertices(scene, files->events_path, false, error)) &&
           (!files->v0s_path || read_vertices(scene, files->v0s_path, true, error)) &&
           scene_count_missed(scene, error);
}

bool gather_scene(Scene *scene, const SceneFiles *files, TfError *error)
{
    Gatherer gatherer = {.scene = scene, .files = files};
    bool gathered = gather(&gatherer, error);
    hit_source_close(gatherer.source);
    id_map_free(&gatherer.index_of_hit);
    return gathered;
}
