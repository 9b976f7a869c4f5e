/* The public interface: checks the settings, picks a strategy, and joins the parts of the engine. */
#include "tripletfinder.h"

#include "finder/base/error.h"
#include "finder/detector/chamber.h"
#include "finder/detector/field_map.h"
#include "finder/detector/physics.h"
#include "finder/detector/terrain.h"
#include "finder/detector/tubes.h"
#include "finder/run/schedule.h"
#include "finder/stream/chunker.h"
#include "finder/stream/outlet.h"
#include "finder/stream/screen.h"
#include "finder/stream/separate_events.h"

#include <inttypes.h>
#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_THREADS = 1024 };

const char *const tf_strategy_names[] = {"auto", "cpu", "dyn", "tblock", "hstream", "hthread", "graph", NULL};
const char *const tf_search_names[] = {"prompt", "classic", "all", NULL};
const char *const tf_track_kind_names[] = {"prompt", "displaced", "curler", "stub", NULL};
const char *const tf_species_names[] = {"e", "pi", "K", "p", NULL};
const char *const tf_eval_names[] = {"raster", "all", NULL};
const char *const tf_bunching_names[] = {"device", "host", NULL};
const char *const tf_vector_names[] = {"auto", "none", "avx2", "avx512", NULL};
#define NAME_OF(NAME, name, ...) name,
const char *const tf_list_names[] = {EACH_LIST(NAME_OF) NULL};
_Static_assert((int)LIST_COUNT <= TF_MAX_LISTS,
               "more lists need arrays at the ends of TfSettings and TfTally");

struct TfFinder {
    Outlet *outlet; /* NULL where the sink can take the tracks as they are */
    Engine engine;
    Desk desks[MAX_SLICES];
    Receiver receiver; /* of the stream's results */
    Events *events;    /* NULL for a stream */
    TfTrigger trigger; /* if the settings have one */
    Channels channels;
    Screen screen;
    Chunker chunker;
    Pipeline *pipeline; /* NULL until `auto` has chosen */
    Array no_energies;  /* NaNs, for hits that come without */
    uint64_t hit_count; /* of this input */
    int64_t promised;   /* by tf_catch_up, or NO_HORIZON */
};

/* For a caller that wants no message. It lasts until the end of the block. */
#define OR_SPARE(error) ((error) ? (error) : &(TfError){""})

const char *tf_version(void)
{
    return TF_VERSION;
}

static TfSettings built_in_settings(void)
{
    return (TfSettings){.search = TF_SEARCH_ALL,
                        .field_tesla = 2,
                        .target = {.diameter_cm = 0.1, .length_cm = 0.1},
                        .material_x0 = 0.1,
                        .range_begin = INT64_MIN,
                        .range_end = INT64_MAX,
                        .hit_lists = true,
                        .primary_vertices = true,
                        .edep_scale = 1,
                        .kept_before_ns = 600,
                        .kept_after_ns = 600};
}

void tf_init_settings(TfSettings *settings, TfStructBytes struct_bytes)
{
    if (!settings)
        return;
    TfSettings defaults = built_in_settings();
    defaults.struct_bytes = struct_bytes;
    memset(settings, 0, struct_bytes.settings);
    memcpy(settings, &defaults,
           struct_bytes.settings < sizeof defaults ? struct_bytes.settings : sizeof defaults);
}

/* Members that were added since the program was built keep their defaults. */
static bool widen_settings(const TfSettings *given, TfSettings *settings, TfError *error)
{
    TfStructBytes bytes = given->struct_bytes;
    *settings = built_in_settings();
    if (bytes.settings < sizeof bytes || !bytes.hits || !bytes.track || !bytes.tally)
        return fail(error, "the settings must start from tf_default_settings()");
    if (bytes.settings > sizeof(TfSettings) || bytes.hits > sizeof(TfHits) || bytes.track > sizeof(TfTrack) ||
        bytes.tally > sizeof(TfTally))
        return fail(error, "this program was built for a later libtripletfinder than " TF_VERSION);
    memcpy(settings, given, bytes.settings);
    if (settings->trigger) {
        settings->particles = settings->events = settings->v0s = true;
        settings->primary_vertices |=
            settings->kind != TF_STREAM || needs_primary_vertices(settings->trigger);
    }
    return true;
}

TfSizes tf_default_sizes(TfStrategy strategy, TfSearch search, int32_t threads)
{
    switch (strategy) {
    case TF_GRAPH:
        /* Following tracks wants wide kernels. On slow cores, half the chunks are at the host's steps. */
        return search == TF_SEARCH_ALL ? (TfSizes){5 << 18, 20, 5 << 18, 1, 1024}
                                       : (TfSizes){5 << 17, 24, 5 << 17, 1, 1024};
    case TF_TBLOCK:
        return (TfSizes){3 << 19, 6, 1 << 16, 26, 128};
    case TF_DYN:
    case TF_HSTREAM:
    case TF_HTHREAD:
        return (TfSizes){3 << 19, 8, 1 << 19, 4, 128};
    default:
        threads = threads ? threads : omp_get_num_procs();
        if (threads == 1) /* it has nothing to share out, and a long bunch wastes less on its margins */
            return (TfSizes){1 << 19, 1, 1 << 19, 1, 128};
        /* Two bunches a thread in each chunk; another chunk is being packed or ordered meanwhile. */
        return (TfSizes){(threads < 16 ? threads : 16) << 18, 2 + (threads < 512 ? threads : 512) / 24,
                         1 << 17, 1, 128};
    }
}

TfStrategy tf_fastest_strategy(void)
{
    TfError reason;
    return tf_can_run(TF_GRAPH, 0, &reason) ? TF_GRAPH : TF_CPU;
}

bool tf_check_sizes(TfSizes sizes, TfError *error)
{
    return (sizes.chunk_hits >= 0 && sizes.chunk_hits <= TF_MAX_CHUNK_HITS && sizes.chunks_in_flight >= 0 &&
            sizes.chunks_in_flight <= TF_MAX_CHUNKS_IN_FLIGHT && sizes.bunch_hits >= 0 &&
            sizes.streams >= 0 && sizes.streams <= 1024 && sizes.block_threads >= 0 &&
            sizes.block_threads <= 1024 && sizes.block_threads % 32 == 0) ||
           fail(OR_SPARE(error),
                "a size is out of range: at most %d hits a chunk, 64 chunks in flight, 1024 streams, "
                "and 1024 threads a block, in steps of 32",
                TF_MAX_CHUNK_HITS);
}

/* Further out, the raster's circles would no longer start near the middle of its hexagons. */
bool tf_check_target(TfTarget target, TfError *error)
{
    error = OR_SPARE(error);
    if (!(hypot(target.x_cm, target.y_cm) <= 3 && fabs(target.z_cm) <= 900))
        return fail(error, "the target's centre must be within 3 cm of the beam line, and 900 cm of z = 0");
    return (target.diameter_cm >= 0 && target.diameter_cm <= 2 && target.length_cm >= 0 &&
            target.length_cm <= 100) ||
           fail(error, "the target must be from 0 to 2 cm in diameter, and from 0 to 100 cm long");
}

static bool check_card(const TfSettings *settings, TfError *error)
{
    if (settings->card < 0)
        return fail(error, "card must not be negative");
    if (!settings->card)
        return tf_can_run(settings->strategy, 0, error);
    TfError cause;
    return tf_can_run(settings->strategy == TF_AUTO ? TF_GRAPH : settings->strategy, settings->card,
                      &cause) ||
           fail(error, "cannot use card %d: %.450s", settings->card, cause.text);
}

static bool check_kept_hits(const TfSettings *settings, TfError *error)
{
    if ((unsigned)settings->kept_before_ns > TF_MAX_KEPT_NS ||
        (unsigned)settings->kept_after_ns > TF_MAX_KEPT_NS)
        return fail(error, "the kept hits must reach from 0 to %d ns each way", TF_MAX_KEPT_NS);
    if (settings->kept_hits && !settings->trigger)
        return fail(error, "kept hits go with a trigger");
    return !settings->kept_hits || settings->kind == TF_STREAM ||
           fail(error, "kept hits need a stream; pick those of separate events by the decisions' event_id");
}

static bool check_settings(const TfSettings *settings, TfError *error)
{
    if ((unsigned)settings->kind > TF_EVENT_DRIFTS || (unsigned)settings->search >= TF_SEARCHES ||
        (unsigned)settings->strategy >= TF_STRATEGIES || (unsigned)settings->eval > TF_EVAL_ALL ||
        (unsigned)settings->bunching > TF_BUNCHING_HOST || (unsigned)settings->vector > TF_VECTOR_AVX512)
        return fail(error, "kind, search, strategy, eval, bunching or vector is out of range");
    if ((unsigned)settings->threads > MAX_THREADS)
        return fail(error, "threads must be from 0 to %d", MAX_THREADS);
    if (settings->bunch_ns < 0)
        return fail(error, "bunch_ns must not be negative");
    if (settings->range_begin > settings->range_end)
        return fail(error, "range_begin must not be after range_end");
    if (!(fabs(settings->field_tesla) <= 100) ||
        (settings->field_tesla != 0 && fabs(settings->field_tesla) < 1e-3))
        return fail(error, "the field must be 0, or from 0.001 to 100 T in either direction");
    if (settings->search == TF_SEARCH_CLASSIC && wants_vertices(settings))
        return fail(error, "events and V0s need fitted tracks, which the classic search does not give");
    if (settings->v0s && !settings->field_map.values && settings->field_tesla == 0)
        return fail(error, "V0s need charges and momenta, and so a field");
    if (settings->search == TF_SEARCH_CLASSIC && wants_particles(settings))
        return fail(error,
                    "particles and field maps need fitted tracks, which the classic search does not give");
    if (settings->particles && !settings->field_map.values && settings->field_tesla == 0)
        return fail(error, "particles need momenta, and so a field");
    if (!(settings->edep_scale >= TF_MIN_EDEP_SCALE && settings->edep_scale <= TF_MAX_EDEP_SCALE))
        return fail(error, "the energy scale must be from %g to %g", TF_MIN_EDEP_SCALE, TF_MAX_EDEP_SCALE);
    if (settings->hit_details && !settings->hit_lists)
        return fail(error, "hit_details needs hit_lists");
    if (!tf_check_target(settings->target, error))
        return false;
    if (!(settings->material_x0 >= 0 && settings->material_x0 <= 1))
        return fail(error, "the material before the tubes must be from 0 to 1 radiation length");
    if (settings->vector > tf_fastest_vector())
        return fail(error, "this processor has no %s", tf_vector_names[settings->vector]);
    for (int32_t list = 0; list < LIST_COUNT; list++)
        if ((unsigned)settings->first_capacity[list] > 1u << HIT_INDEX_BITS)
            return fail(error, "the first capacity for %s must be from 0 to %u", tf_list_names[list],
                        1u << HIT_INDEX_BITS);
    for (int32_t strategy = 0; strategy < TF_STRATEGIES; strategy++)
        if (!tf_check_sizes(settings->sizes[strategy], error))
            return false;
    return check_kept_hits(settings, error) && check_physics_settings(settings, error) &&
           check_card(settings, error);
}

/* The search takes the field to be everywhere what it is at the target. */
static bool adopt_field_map(TfSettings *settings, TfFieldMap given, const TubeTable *table, TfError *error)
{
    if (!given.values)
        return true;
    settings->field_map = given;
    if (!field_map_adopt(&settings->field_map, table, settings->target.z_cm, error))
        return false;
    settings->field_tesla = field_map_target_tesla(&settings->field_map, &settings->target);
    return fabs(settings->field_tesla) >= 1e-3 ||
           fail(error, "the map has no field along the beam at the target");
}

static bool load_conditions(Engine *engine, TfFieldMap map, Channels *channels, TfError *error)
{
    TfSettings *settings = &engine->settings;
    Plan *plan = &engine->plan;
    TubeTable builtin = {0};
    if (!settings->tubes && !tubes_builtin(&builtin, error))
        return false;
    const TubeTable table = settings->tubes ? table_in(settings) : builtin;
    bool built = chamber_build(settings, &table, &plan->detector, &engine->tube_places, error) &&
                 adopt_field_map(settings, map, &table, error);
    if (built) {
        plan->physics = physics_for(settings, &plan->detector);
        plan->schedule = schedule_for(&plan->physics);
        built = check_windows(&plan->physics, &plan->detector, error) &&
                (!settings->particles || terrain_build(settings, &plan->physics, &table, &engine->tube_places,
                                                       &plan->detector, error)) &&
                channels_build(settings, table.tubes, table.count, &plan->physics.drift, &plan->detector,
                               engine->tube_places, channels, error);
    }
    tubes_free(&builtin);
    return built;
}

static int32_t or_else(int32_t value, int32_t fallback)
{
    return value ? value : fallback;
}

TfSizes tf_merge_sizes(TfSizes sizes, TfSizes fallback)
{
    return (TfSizes){or_else(sizes.chunk_hits, fallback.chunk_hits),
                     or_else(sizes.chunks_in_flight, fallback.chunks_in_flight),
                     or_else(sizes.bunch_hits, fallback.bunch_hits), or_else(sizes.streams, fallback.streams),
                     or_else(sizes.block_threads, fallback.block_threads)};
}

static bool start(TfFinder *finder, TfStrategy strategy, TfError *error)
{
    Engine *engine = &finder->engine;
    const TfSettings *settings = &engine->settings;
    Plan *plan = &engine->plan;
    plan->strategy = strategy;
    plan->bunching = settings->bunching;
    plan->vector = settings->vector == TF_VECTOR_AUTO ? tf_fastest_vector() : settings->vector;
    plan->threads = or_else(settings->threads, omp_get_num_procs());
    plan->card = settings->card;
    plan->graph_dot_path = settings->graph_dot_path;
    plan->sizes = tf_merge_sizes(settings->sizes[strategy],
                                 tf_default_sizes(strategy, settings->search, plan->threads));
    engine->strategy = strategy == TF_CPU ? cpu_strategy() : gpu_strategy();
    return engine->strategy->open(plan, &engine->context, error) &&
           (finder->pipeline || (finder->pipeline = pipeline_open(engine, finder->receiver, error)));
}

static TfFinder *create(const TfSettings *settings, TfSink sink, void *context, TfError *error)
{
    TfFinder *finder = check_settings(settings, error) ? allocate_zeroed(1, sizeof *finder, error) : NULL;
    if (!finder)
        return NULL;
    finder->engine.settings = *settings;
    finder->engine.desks = finder->desks;
    finder->engine.channels = &finder->channels;
    if (settings->trigger)
        finder->engine.settings.trigger = memcpy(&finder->trigger, settings->trigger, sizeof finder->trigger);
    finder->promised = NO_HORIZON;
    finder->engine.settings.track_details |= wants_vertices(settings);
    finder->engine.settings.particles = wants_particles(settings);
    finder->engine.settings.field_map.values = NULL; /* until it has a copy */
    finder->receiver = (Receiver){sink, settings->on_skip, NULL, context};
    if ((!sink || settings->struct_bytes.track < sizeof(TfTrack)) &&
        !(finder->outlet = outlet_open(settings->struct_bytes.track, &finder->receiver, error))) {
        free(finder);
        return NULL;
    }
    if (settings->kind != TF_STREAM)
        finder->events =
            events_open(&finder->engine.settings, &finder->engine.plan.physics, &finder->receiver, error);
    if ((settings->kind == TF_STREAM || finder->events) &&
        (finder->engine.crew = crew_open(half_of(settings->threads), error)) &&
        load_conditions(&finder->engine, settings->field_map, &finder->channels, error) &&
        (settings->strategy == TF_AUTO || start(finder, settings->strategy, error)))
        return finder;
    tf_destroy(finder);
    return NULL;
}

TfFinder *tf_create(const TfSettings *settings, TfSink sink, void *context, TfError *error)
{
    TfSettings own;
    error = OR_SPARE(error);
    return is_given(settings, "settings", error) && widen_settings(settings, &own, error)
               ? create(&own, sink, context, error)
               : NULL;
}

static bool choose_strategy(TfFinder *finder, size_t new_hits, bool has_to, TfError *error)
{
    Engine *engine = &finder->engine;
    bool was_small = finder->hit_count < TF_GPU_WORTHY_HITS;
    finder->hit_count += new_hits;
    if (!finder->pipeline && engine->strategy)
        return fail(error, "the finder failed to start, and can only be destroyed");
    if (engine->settings.strategy != TF_AUTO || !was_small || finder->hit_count < TF_GPU_WORTHY_HITS)
        return finder->pipeline || !has_to || start(finder, TF_CPU, error);
    TfStrategy fastest = engine->settings.card ? TF_GRAPH : tf_fastest_strategy(); /* see check_card() */
    if (finder->pipeline) {
        if (engine->plan.strategy == fastest)
            return true;
        if (!pipeline_vacate(finder->pipeline, error))
            return false;
        engine->strategy->close(engine->context);
    }
    return start(finder, fastest, error);
}

static bool push_stream(TfFinder *finder, const TfHits *stream, int64_t horizon_ns, TfError *error)
{
    return choose_strategy(finder, stream->count, horizon_ns != NO_HORIZON, error) &&
           chunker_push(&finder->chunker, &finder->engine, finder->pipeline, stream, horizon_ns, error);
}

static bool push_screened(TfFinder *finder, const TfHits *hits, bool last, TfError *error)
{
    TfHits stream = *hits;
    if (finder->events && !events_lay_out(finder->events, hits, last, &stream, error))
        return false;
    return push_stream(finder, &stream, last ? END_OF_INPUT : NO_HORIZON, error);
}

static bool push(TfFinder *finder, const TfHits *hits, bool last, TfError *error)
{
    if (hits->count && finder->events &&
        (!hits->event_ids || (finder->engine.settings.kind == TF_EVENT_DRIFTS && !hits->drift_cm)))
        return fail(error, "by-event hits need their event ids, and drift radii where they have no times");
    if (hits->count && (finder->events ? hits->event_ids[0] : hits->hits->time_ns) < finder->promised)
        return fail(error, "a hit comes before %" PRId64 ", which tf_catch_up was told that none would",
                    finder->promised);
    if (!finder->channels.by_number)
        return push_screened(finder, hits, last, error);
    TfHits rest = *hits, passed;
    do
        if (!screen_hits(&finder->screen, &finder->channels, &finder->engine.settings, &rest, last, &passed,
                         error) ||
            !push_screened(finder, &passed, last && !rest.count, error))
            return false;
    while (rest.count);
    return true;
}

int64_t tf_margin_ns(const TfFinder *finder)
{
    return !finder || finder->events
               ? 0
               : chunk_margin_ns(&finder->engine) + 1 + finder->channels.longest_shift_ns;
}

/* So that either all of an input's hits have energies, or none. */
static bool even_energies(TfFinder *finder, TfHits *hits, TfError *error)
{
    if (!finder->engine.settings.particles)
        hits->edep_kev = NULL;
    if (!finder->engine.settings.particles || hits->edep_kev || !hits->count)
        return true;
    float *none = array_reset(&finder->no_energies, hits->count, sizeof *none, error);
    for (size_t i = 0; none && i < hits->count; i++)
        none[i] = NAN;
    return (hits->edep_kev = none);
}

bool tf_push(TfFinder *finder, const TfHits *hits, TfError *error)
{
    TfHits own = {0};
    error = OR_SPARE(error);
    if (!is_given(finder, "finder", error) || !is_given(hits, "hits", error))
        return false;
    memcpy(&own, hits, finder->engine.settings.struct_bytes.hits);
    return (!own.count || is_given(own.hits, "TfHits.hits", error)) && even_energies(finder, &own, error) &&
           push(finder, &own, false, error);
}

bool tf_catch_up(TfFinder *finder, int64_t next, TfError *error)
{
    TfHits stream = {0};
    error = OR_SPARE(error);
    if (!is_given(finder, "finder", error))
        return false;
    finder->promised = next > finder->promised ? next : finder->promised;
    if (finder->events && !events_settle(finder->events, next, &stream, error))
        return false;
    if (!finder->events && finder->channels.shifts)
        next = screen_catch_up(&finder->screen, &finder->channels, next, &stream);
    /* Events never mix, so a whole one needs no margin. */
    return push_stream(finder, &stream, finder->events || next == END_OF_INPUT ? END_OF_INPUT - 1 : next,
                       error);
}

bool tf_flush(TfFinder *finder, TfTally *tally, TfError *error)
{
    TfTally own;
    error = OR_SPARE(error);
    if (!is_given(finder, "finder", error) || !push(finder, &(TfHits){0}, true, error) ||
        !pipeline_drain(finder->pipeline, &own, error) ||
        (finder->events && !events_finish(finder->events, error)))
        return false;
    finder->hit_count = 0;
    finder->promised = NO_HORIZON;
    own.strategy = finder->engine.plan.strategy;
    screen_tally(&finder->screen, &own);
    if (tally)
        memcpy(tally, &own, finder->engine.settings.struct_bytes.tally);
    return true;
}

const TfTracks *tf_pull(TfFinder *finder)
{
    return finder && finder->outlet ? outlet_pull(finder->outlet) : NULL;
}

bool tf_pull_skip(TfFinder *finder, TfSkip *skip)
{
    return finder && skip && finder->outlet && outlet_pull_skip(finder->outlet, skip);
}

void tf_destroy(TfFinder *finder)
{
    if (!finder)
        return;
    Engine *engine = &finder->engine;
    pipeline_close(finder->pipeline);
    crew_close(engine->crew);
    for (int32_t helper = 0; helper < MAX_SLICES; helper++)
        desk_free(&finder->desks[helper]);
    outlet_close(finder->outlet);
    if (engine->strategy)
        engine->strategy->close(engine->context);
    chunker_free(&finder->chunker);
    screen_free(&finder->screen);
    channels_free(&finder->channels);
    events_close(finder->events);
    detector_free(&engine->plan.detector, &engine->tube_places);
    field_map_free(&engine->settings.field_map);
    free(finder->no_energies.items);
    free(finder);
}
