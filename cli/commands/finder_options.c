#include "cli/commands/finder_options.h"

#include "cli/commands/command.h"
#include "cli/commands/device.h"
#include "cli/io/field_map_file.h"
#include "cli/io/setup_files.h"
#include "finder/base/error.h"
#include "finder/detector/terrain.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static const char trigger_help[] =
    "      --trigger LINES          a YAML file of trigger lines, or panda for the built-in ones\n"
    "      --beam-gev P             the antiprotons' momentum, for lines that use it\n"
    "      --print-trigger          prints the lines, by default the built-in ones, and ends\n";

static const char shared_help[] =
    "What decides the tracks:\n"
    "      --search all|prompt|classic\n"
    "                               every track (default); those from the target, faster; or the 2014 "
    "finder\n"
    "  -g, --geometry TUBES.csv     any straw or drift chamber; default: PANDA's 4,542 tubes\n"
    "  -B, --field TESLA            along +z, signed (default 2)\n"
    "      --field-map FILE         in its place: r_cm, z_cm, br_tesla, bz_tesla on a regular grid\n"
    "      --particles              fit each track as its own species; adds quality, dE/dx, px, py, pz\n"
    "      --edep-scale FACTOR      turns the hits' edep_kev into keV, as 'calibrate' finds it (default 1)\n"
    "      --status FILE            dead and noisy tubes, and each tube's time offset\n"
    "      --drift FILE             drift time and resolution by radius; default: PandaRoot's. The name\n"
    "                               pandaroot-threshold gives that of its time stamps\n"
    "      --wire-speed CM_PER_NS   of the signal, to a tube's upstream end (default 0: off)\n"
    "      --config FILE            cuts, as lines of NAME = VALUE\n"
    "      --set NAME=VALUE         one cut, over the file's\n"
    "      --print-config           prints the cuts in force, with units and ranges, and ends\n"
    "      --target X,Y,Z           its centre in cm, within 3 cm of the beam line (default 0,0,0)\n"
    "      --target-size D,L        its diameter and length in cm (default 0.1,0.1)\n"
    "      --material X0            radiation lengths between target and tubes (default 0.1)\n"
    "      --energy-loss            give prompt tracks their momentum at the target, not in the tubes\n"
    "      --columns NAME=COLUMN,.. where the file calls a column something else\n"
    "\n"
    "What changes the speed, and never a byte of the tracks:\n"
    "  -s, --strategy NAME          auto (default), cpu, graph, dyn, tblock, hstream or hthread\n"
    "      --device N               the card, as 'tripletfinder info' numbers them (default 0)\n"
    "      --eval raster|all        look at the tubes and skewlets on a circle (default), or at all\n"
    "      --bunching device|host   where a GPU strategy orders and splits the hits (default device)\n"
    "  -j, --threads N              default: every core\n"
    "      --vector NAME            the CPU's instructions: auto (default), none, avx2 or avx512\n"
    "      --bunch-ns NS            the length of a bunch; or --bunch-hits N, to follow the hit rate\n"
    "      --chunk-hits N           hits handed to the strategy at once\n"
    "      --chunks-in-flight N     chunks being worked on at once\n"
    "      --streams N              bunches of a chunk on the GPU at once\n"
    "      --block-threads N        at most, where the size is free: 32, 64, ... 1024\n"
    "      --capacity LIST=N        a work list's first size; lists grow on demand\n"
    "      --window-ns NS           how far out of order a pipe's hits may be (default 10000)\n"
    "Sizes left out come from 'tripletfinder tune', or else from built-in defaults.\n"
    "\n"
    "Reports:\n"
    "      --timing                 each stage's items and time, on standard error\n"
    "      --dump-graph FILE        find only: the graph strategy's CUDA graph, as Graphviz DOT\n"
    "  -q, --quiet                  no progress and no summary\n"
    "  -h, --help\n";

enum {
    SEARCH = 256,
    FIELD_MAP,
    PARTICLES,
    EDEP_SCALE,
    TRIGGER,
    BEAM_GEV,
    PRINT_TRIGGER,
    STATUS,
    DRIFT,
    WIRE_SPEED,
    CONFIG,
    SET,
    PRINT_CONFIG,
    TARGET,
    TARGET_SIZE,
    MATERIAL,
    ENERGY_LOSS,
    COLUMNS,
    DEVICE,
    EVAL,
    BUNCHING,
    VECTOR,
    BUNCH_NS,
    BUNCH_HITS,
    CHUNK_HITS,
    CHUNKS_IN_FLIGHT,
    STREAMS,
    BLOCK_THREADS,
    CAPACITY,
    WINDOW_NS,
    TIMING,
    DUMP_GRAPH
};

static const struct option shared_options[] = {
    {"search", required_argument, NULL, SEARCH},
    {"geometry", required_argument, NULL, 'g'},
    {"field", required_argument, NULL, 'B'},
    {"field-map", required_argument, NULL, FIELD_MAP},
    {"particles", no_argument, NULL, PARTICLES},
    {"edep-scale", required_argument, NULL, EDEP_SCALE},
    {"trigger", required_argument, NULL, TRIGGER},
    {"beam-gev", required_argument, NULL, BEAM_GEV},
    {"print-trigger", no_argument, NULL, PRINT_TRIGGER},
    {"status", required_argument, NULL, STATUS},
    {"drift", required_argument, NULL, DRIFT},
    {"wire-speed", required_argument, NULL, WIRE_SPEED},
    {"config", required_argument, NULL, CONFIG},
    {"set", required_argument, NULL, SET},
    {"print-config", no_argument, NULL, PRINT_CONFIG},
    {"target", required_argument, NULL, TARGET},
    {"target-size", required_argument, NULL, TARGET_SIZE},
    {"material", required_argument, NULL, MATERIAL},
    {"energy-loss", no_argument, NULL, ENERGY_LOSS},
    {"columns", required_argument, NULL, COLUMNS},
    {"strategy", required_argument, NULL, 's'},
    {"device", required_argument, NULL, DEVICE},
    {"eval", required_argument, NULL, EVAL},
    {"bunching", required_argument, NULL, BUNCHING},
    {"threads", required_argument, NULL, 'j'},
    {"vector", required_argument, NULL, VECTOR},
    {"bunch-ns", required_argument, NULL, BUNCH_NS},
    {"bunch-hits", required_argument, NULL, BUNCH_HITS},
    {"chunk-hits", required_argument, NULL, CHUNK_HITS},
    {"chunks-in-flight", required_argument, NULL, CHUNKS_IN_FLIGHT},
    {"streams", required_argument, NULL, STREAMS},
    {"block-threads", required_argument, NULL, BLOCK_THREADS},
    {"capacity", required_argument, NULL, CAPACITY},
    {"window-ns", required_argument, NULL, WINDOW_NS},
    {"timing", no_argument, NULL, TIMING},
    {"dump-graph", required_argument, NULL, DUMP_GRAPH},
    {"output", required_argument, NULL, 'o'},
    {"quiet", no_argument, NULL, 'q'},
    {"help", no_argument, NULL, 'h'},
};
enum { SHARED_OPTIONS = sizeof shared_options / sizeof *shared_options };

static bool take_count(const char *option, const char *text, int32_t most, int32_t *count, TfError *error)
{
    int64_t value = 0;
    bool taken = option_integer(option, text, 1, most, &value, error);
    *count = (int32_t)value;
    return taken;
}

/* The choice that stands before the separator; *text moves to the separator or the end. */
static bool take_word(const char *option, const char **text, const char *separator, const char *const *names,
                      int *index, TfError *error)
{
    char word[64];
    size_t length = strcspn(*text, separator);
    (void)snprintf(word, sizeof word, "%.*s", (int)length, *text);
    *text += length;
    return option_choice(option, word, names, index, error);
}

static bool take_strategies(FinderOptions *options, const char *text, bool many, TfError *error)
{
    options->strategies = 0;
    do {
        int index = 0;
        if (!take_word("--strategy", &text, many ? "," : "", tf_strategy_names, &index, error))
            return false;
        options->settings.strategy = (TfStrategy)index;
        options->strategies |= 1u << index;
    } while (*text++);
    return true;
}

static bool take_capacity(TfSettings *settings, const char *text, TfError *error)
{
    int list = 0;
    return take_word("--capacity", &text, "=", tf_list_names, &list, error) &&
           take_count("--capacity LIST=", text + (*text != 0), 1 << 24, &settings->first_capacity[list],
                      error);
}

static bool take_field(TfSettings *settings, const char *text, TfError *error)
{
    double *tesla = &settings->field_tesla;
    return option_number("--field", text, -100, 100, tesla, error) &&
           (*tesla == 0 || *tesla >= 1e-3 || *tesla <= -1e-3 ||
            fail(error, "--field takes 0, or 0.001 T and more, not '%s'", text));
}

static bool take_wire_speed(CutList *cuts, const char *text, TfError *error)
{
    TfCut cut = {"wire_speed_cm_per_ns", 0};
    return option_number("--wire-speed", text, 0, 30, &cut.value, error) && config_put(cuts, cut, error);
}

static bool take_target(TfTarget *target, int code, const char *text, TfError *error)
{
    return (code == TARGET
                ? option_lengths("--target", text, -1000,
                                 (double *[]){&target->x_cm, &target->y_cm, &target->z_cm}, 3, error)
                : option_lengths("--target-size", text, 0,
                                 (double *[]){&target->diameter_cm, &target->length_cm}, 2, error)) &&
           tf_check_target(*target, error);
}

static bool take_trigger(const FinderCommand *command, TriggerOptions *trigger, int code, const char *text,
                         TfError *error)
{
    if (!command->takes_trigger)
        return fail(error, "--trigger, --beam-gev and --print-trigger go with find and bench");
    trigger->name = code == TRIGGER ? text : trigger->name;
    trigger->is_printed |= code == PRINT_TRIGGER;
    return code != BEAM_GEV || option_number("--beam-gev", text, 0.001, 1000, &trigger->beam_gev, error);
}

static bool take_choice(TfSettings *settings, int code, const char *text, TfError *error)
{
    int index = 0;
    bool taken = false;
    if (code == SEARCH && (taken = option_choice("--search", text, tf_search_names, &index, error)))
        settings->search = (TfSearch)index;
    if (code == EVAL && (taken = option_choice("--eval", text, tf_eval_names, &index, error)))
        settings->eval = (TfEval)index;
    if (code == BUNCHING && (taken = option_choice("--bunching", text, tf_bunching_names, &index, error)))
        settings->bunching = (TfBunching)index;
    if (code == VECTOR && (taken = option_choice("--vector", text, tf_vector_names, &index, error)))
        settings->vector = (TfVector)index;
    return taken;
}

static bool take_option(const FinderCommand *command, FinderOptions *options, int code, const char *text,
                        TfError *error)
{
    TfSettings *settings = &options->settings;
    TfSizes *sizes = &options->sizes;
    switch (code) {
    case SEARCH:
    case EVAL:
    case BUNCHING:
    case VECTOR:
        return take_choice(settings, code, text, error);
    case 's':
        return take_strategies(options, text, command->takes_many_strategies, error);
    case DEVICE:
        options->has_device = true;
        return option_integer("--device", text, 0, MAX_DEVICES - 1, &options->device, error);
    case 'B':
        options->has_field = true;
        return take_field(settings, text, error);
    case FIELD_MAP:
        options->field_map_path = text;
        return true;
    case PARTICLES:
        settings->particles = true;
        return true;
    case TRIGGER:
    case BEAM_GEV:
    case PRINT_TRIGGER:
        return take_trigger(command, &options->trigger, code, text, error);
    case EDEP_SCALE:
        return option_number("--edep-scale", text, TF_MIN_EDEP_SCALE, TF_MAX_EDEP_SCALE,
                             &settings->edep_scale, error);
    case TARGET:
    case TARGET_SIZE:
        return take_target(&settings->target, code, text, error);
    case ENERGY_LOSS:
        settings->corrects_energy_loss = true;
        return true;
    case MATERIAL:
        return option_number("--material", text, 0, 1, &settings->material_x0, error);
    case 'j':
        return take_count("--threads", text, 1024, &settings->threads, error);
    case BUNCH_NS:
        return option_integer("--bunch-ns", text, 1, INT64_MAX, &settings->bunch_ns, error);
    case BUNCH_HITS:
        return take_count("--bunch-hits", text, TF_MAX_CHUNK_HITS, &sizes->bunch_hits, error);
    case CHUNK_HITS:
        return take_count("--chunk-hits", text, TF_MAX_CHUNK_HITS, &sizes->chunk_hits, error);
    case CHUNKS_IN_FLIGHT:
        return take_count("--chunks-in-flight", text, TF_MAX_CHUNKS_IN_FLIGHT, &sizes->chunks_in_flight,
                          error);
    case STREAMS:
        return take_count("--streams", text, 1024, &sizes->streams, error);
    case BLOCK_THREADS:
        return (take_count("--block-threads", text, 1024, &sizes->block_threads, error) &&
                sizes->block_threads % 32 == 0) ||
               fail(error, "--block-threads takes a multiple of 32 up to 1024, not '%s'", text);
    case CAPACITY:
        return take_capacity(settings, text, error);
    case WINDOW_NS:
        return option_integer("--window-ns", text, 0, 1000000000, &options->source.window_ns, error);
    case COLUMNS:
        return hit_column_map_check(options->source.reader.column_map = text, error);
    case 'g':
        options->geometry_path = text;
        return true;
    case STATUS:
        options->conditions.status_path = text;
        return true;
    case DRIFT:
        options->conditions.drift_path = text;
        return true;
    case CONFIG:
        options->conditions.config_path = text;
        return true;
    case WIRE_SPEED:
        return take_wire_speed(&options->conditions.cuts, text, error);
    case SET:
        return config_set(&options->conditions.cuts, text_of(text), error);
    case PRINT_CONFIG:
        options->print_config = true;
        return true;
    case 'o':
        options->output_path = text;
        return true;
    case DUMP_GRAPH:
        settings->graph_dot_path = text;
        return true;
    case TIMING:
        options->timing = true;
        return true;
    default: /* -q */
        options->quiet = true;
        return true;
    }
}

static int read_words(const FinderCommand *command, void *context, int argc, char **argv,
                      FinderOptions *options)
{
    struct option all[SHARED_OPTIONS + MAX_OWN_OPTIONS + 1] = {{0}};
    memcpy(all, shared_options, sizeof shared_options);
    memcpy(all + SHARED_OPTIONS, command->options, sizeof command->options);
    TfError error;
    for (int code; (code = next_option(argc, argv, ":s:g:B:j:o:qh", all)) != -1;) {
        if (code == 'h') {
            printf("%s%s\n%s\n%s", command->help, command->takes_trigger ? trigger_help : "", shared_help,
                   command->examples);
            return finish_standard_output();
        }
        if (code == '?' || code == ':')
            return report_bad_option(command->name, code, argv);
        if (!(code >= FIRST_OWN_OPTION ? command->take(context, code, optarg, &error)
                                       : take_option(command, options, code, optarg, &error)))
            return report_usage(command->name, "%s", error.text);
    }
    if (options->trigger.is_printed)
        return trigger_options_print(&options->trigger);
    if (!trigger_options_check(&options->trigger, &options->settings, &error))
        return report_usage(command->name, "%s", error.text);
    options->settings.particles |= options->trigger.name != NULL;
    if (optind == argc && !options->print_config)
        return report_usage(command->name, "no hit file was given");
    if (command->takes_tracks && optind + 2 == argc)
        options->tracks_path = argv[optind + 1];
    else if (command->takes_tracks && optind + 2 < argc)
        return report_usage(command->name, "one hit file and one track file are expected, not also '%s'",
                            argv[optind + 2]);
    else if (argc - optind > MAX_HIT_FILES)
        return report_usage(command->name, "at most %d hit files make one input, not %d", MAX_HIT_FILES,
                            argc - optind);
    else if (optind + 1 < argc)
        options->source.more_paths = (const char *const *)argv + optind + 1;
    options->hits_path = argv[optind];
    if (options->has_field && options->field_map_path)
        return report_usage(command->name, "--field-map takes the place of -B; give one of them");
    if ((options->settings.particles || options->field_map_path) &&
        (options->settings.search == TF_SEARCH_CLASSIC || options->settings.field_tesla == 0))
        return report_usage(command->name,
                            "--particles and --field-map need momenta: a field, and no --search classic");
    if (options->settings.graph_dot_path) {
        if (strcmp(command->name, "find") != 0)
            return report_usage(command->name, "--dump-graph goes with find");
        if (options->strategies & ~(1u << TF_AUTO) && !(options->strategies & 1u << TF_GRAPH))
            return report_usage(command->name, "--dump-graph goes with the graph strategy");
        if (options->settings.strategy == TF_AUTO)
            options->strategies = 1u << (options->settings.strategy = TF_GRAPH);
    }
    return -1;
}

static bool load_field_map(FinderOptions *options, TfError *error)
{
    TfSettings *settings = &options->settings;
    if (!field_map_load(options->field_map_path, &options->tubes, settings->target.z_cm, &settings->field_map,
                        error))
        return false;
    settings->field_tesla = field_map_target_tesla(&settings->field_map, &settings->target);
    return fabs(settings->field_tesla) >= 1e-3 ||
           fail(error, "%s has no field along the beam at the target", options->field_map_path);
}

static bool load_files(FinderOptions *options, TfError *error)
{
    Conditions *conditions = &options->conditions;
    const char *paths[] = {options->hits_path,      options->tracks_path,
                           options->geometry_path,  conditions->status_path,
                           conditions->drift_path,  conditions->config_path,
                           options->field_map_path, trigger_options_path(&options->trigger)};
    size_t count = 0, pipes = 0;
    for (size_t i = 0; i < sizeof paths / sizeof *paths; i++)
        if (paths[i])
            options->inputs[count++] = paths[i];
    for (const char *const *path = options->source.more_paths; path && *path; path++)
        options->inputs[count++] = *path;
    for (size_t i = 0; i < count; i++)
        pipes += strcmp(options->inputs[i], "-") == 0;
    if (pipes > 1)
        return fail(error, "only one file can come from standard input");
    if (!trigger_options_load(&options->trigger, &options->settings, error) ||
        !tubes_load(options->geometry_path, &options->tubes, error) ||
        !conditions_load(conditions, &options->tubes, error))
        return false;
    conditions_apply(conditions, &options->settings);
    return !options->field_map_path || load_field_map(options, error);
}

void free_finder_options(FinderOptions *options)
{
    tubes_free(&options->tubes);
    field_map_free(&options->settings.field_map);
    conditions_free(&options->conditions);
    trigger_options_free(&options->trigger);
}

bool read_finder_options(const FinderCommand *command, void *context, int argc, char **argv,
                         FinderOptions *options, int *status)
{
    *options = (FinderOptions){.settings = tf_default_settings(), .source.window_ns = DEFAULT_WINDOW_NS};
    if ((*status = read_words(command, context, argc, argv, options)) >= 0)
        return false;
    TfSettings *settings = &options->settings;
    TfError error;
    Tuning tuning;
    if (!tuning_load(&tuning, &error))
        note("warning: using the default sizes: %s", error.text);
    for (int strategy = 0; strategy < TF_STRATEGIES; strategy++)
        settings->sizes[strategy] = tf_merge_sizes(options->sizes, tuning.sizes[settings->search][strategy]);
    bool picks_card = options->has_device && options->strategies != 1u << TF_CPU;
    bool loaded =
        (!picks_card || choose_device((int32_t)options->device, &error)) && load_files(options, &error);
    for (size_t i = 0; loaded && i < settings->cut_count; i++) {
        const char *warning = tf_cut_warning(settings, settings->cuts[i].name);
        if (warning)
            note("warning: the cut %s %s", settings->cuts[i].name, warning);
    }
    if (!loaded || options->print_config) {
        *status = loaded && conditions_print(&options->conditions, settings, &error) ? EXIT_DONE
                                                                                     : report_failure(&error);
        free_finder_options(options);
        return false;
    }
    HitReaderOptions *reader = &options->source.reader;
    settings->tubes = options->tubes.tubes;
    settings->tube_count = options->tubes.count;
    settings->cell_radii_cm = options->tubes.cell_radii_cm;
    reader->tubes = options->conditions.channels.tubes;
    reader->tube_count = options->conditions.channels.count;
    reader->threads = settings->threads;
    reader->warn = note_warning;
    options->source.drops_energies = !wants_particles(settings);
    return true;
}

void print_timing(const TfTally *tally)
{
    double total_s = 0, hits = tally->hits ? (double)tally->hits : 1;
    for (int32_t i = 0; i < tally->stage_count; i++)
        total_s += tally->stages[i].seconds;
    (void)fprintf(stderr,
                  "%s: %" PRIu64 " chunks, %" PRIu64 " bunches; times are summed over those that overlap\n",
                  tf_strategy_names[tally->strategy], tally->chunks, tally->bunches);
    (void)fprintf(stderr, "%-24s %14s %10s %10s %10s %7s\n", "stage", "items", "items/hit", "ms", "ns/hit",
                  "share");
    for (const TfStageTally *stage = tally->stages; stage < tally->stages + tally->stage_count; stage++)
        (void)fprintf(stderr, "%-24s %14" PRIu64 " %10.3f %10.2f %10.3f %6.1f%%\n", stage->name, stage->items,
                      (double)stage->items / hits, 1e3 * stage->seconds, 1e9 * stage->seconds / hits,
                      total_s > 0 ? 100 * stage->seconds / total_s : 0);
    for (int list = 0; tf_list_names[list]; list++)
        if (tally->reruns[list])
            (void)fprintf(stderr, "reruns for more %s: %" PRIu64 "\n", tf_list_names[list],
                          tally->reruns[list]);
}
