#include "cli/commands/command.h"
#include "cli/commands/timed_run.h"
#include "cli/io/setup_files.h"

#include <stdio.h>

enum { HITS = FIRST_OWN_OPTION, RUNS_PER_TRIAL = 3 };

/* A smaller gain is within the scatter of repeated runs. */
#define LEAST_GAIN 0.97

static bool take_option(void *least_hits, int code, const char *text, TfError *error)
{
    (void)code;
    return option_integer("--hits", text, 1, (int64_t)1 << 40, least_hits, error);
}

static const FinderCommand tune_command = {
    .name = "tune",
    .help =
        "Usage: tripletfinder tune [OPTIONS] HITS...\n"
        "\n"
        "Measures block sizes, stream counts, bunch lengths and chunk sizes on this machine, with copies\n"
        "of hits like yours, and saves the fastest for later runs. The tracks never depend on them.\n"
        "It tunes the strategies that -s lists with commas, or the one that auto picks. Each\n"
        "--search has sizes of its own.\n"
        "\n"
        "      --hits N                 hits in each trial (default 5e7 on a GPU, 4e6 without)\n"
        "  -o, --output FILE            default: $TRIPLETFINDER_TUNING, or else\n"
        "                               ~/.config/tripletfinder/tuning.csv, where later runs look\n",
    .examples = "Examples:\n"
                "  tripletfinder tune data/stream-20mhz.hits.csv\n"
                "  tripletfinder tune -s graph,tblock --search prompt -B 1 run.npy\n",
    .options = {{"hits", required_argument, NULL, HITS}},
    .take = take_option,
    .takes_many_strategies = true,
};

typedef struct {
    const FinderOptions *options;
    const Workload *load;
    TfSettings settings;
    double best_s;
} Search;

static bool time_trial(Search *search, double *seconds, TfError *error)
{
    Timing timing;
    if (!time_finder(&search->settings, search->load, RUNS_PER_TRIAL, false, &timing, error))
        return false;
    const TfSizes *sizes = &search->settings.sizes[search->settings.strategy];
    if (!search->options->quiet)
        note("%s: %d chunks of %d hits, %d streams, bunches of %d hits, blocks of %d: %.1f Mhit/s",
             tf_strategy_names[search->settings.strategy], sizes->chunks_in_flight, sizes->chunk_hits,
             sizes->streams, sizes->bunch_hits, sizes->block_threads,
             1e-6 * (double)timing.tally.hits / timing.seconds);
    *seconds = timing.seconds;
    return true;
}

/* Doubles a size while that pays, or else halves it. A size that does not fit in memory does not pay. */
static void climb(Search *search, int32_t *size, int32_t least, int32_t most)
{
    int32_t first = *size;
    for (int32_t rising = 1; rising >= 0 && *size == first; rising--)
        for (int32_t best = *size;; best = *size) {
            double seconds = 0;
            TfError error;
            *size = rising ? 2 * best : best / 2;
            bool allowed = *size >= least && *size <= most,
                 ran = allowed && time_trial(search, &seconds, &error);
            if (allowed && !ran)
                note("warning: left out a trial: %s", error.text);
            if (!ran || seconds > LEAST_GAIN * search->best_s) {
                *size = best;
                break;
            }
            search->best_s = seconds;
        }
}

/* Sizes that were given as options stay as they are. */
static bool tune_strategy(const FinderOptions *options, const Workload *load, TfStrategy strategy,
                          TfSizes *best, TfError *error)
{
    Search search = {options, load, options->settings, 0};
    const TfSizes *fixed = &options->sizes;
    TfSizes *sizes = &search.settings.sizes[search.settings.strategy = strategy];
    *sizes = tf_merge_sizes(*fixed,
                            tf_default_sizes(strategy, options->settings.search, options->settings.threads));
    if (!time_trial(&search, &search.best_s, error))
        return false;
    if (!fixed->chunk_hits)
        climb(&search, &sizes->chunk_hits, 1 << 16, TF_MAX_CHUNK_HITS);
    if (!fixed->chunks_in_flight)
        climb(&search, &sizes->chunks_in_flight, 1, 48);
    if (!fixed->bunch_hits && !options->settings.bunch_ns && strategy != TF_GRAPH)
        climb(&search, &sizes->bunch_hits, 1 << 13, sizes->chunk_hits);
    if (!fixed->streams && strategy != TF_GRAPH && strategy != TF_CPU)
        climb(&search, &sizes->streams, 1, 256);
    if (!fixed->block_threads && strategy != TF_TBLOCK && strategy != TF_CPU)
        climb(&search, &sizes->block_threads, 32, 1024);
    *best = *sizes;
    return true;
}

static bool tune(FinderOptions *options, int64_t least_hits, TfError *error)
{
    unsigned strategies = 0;
    options->strategies = options->strategies ? options->strategies : 1u << TF_AUTO;
    if (!choose_strategies(options, &strategies, error))
        return false;
    if (!least_hits)
        least_hits = strategies == 1u << TF_CPU ? 4000000 : 50000000;
    Tuning tuning;
    TfError damage; /* already warned of, and about to be replaced */
    (void)tuning_load(&tuning, &damage);
    TfSizes *sizes = tuning.sizes[options->settings.search];
    Workload load;
    bool tuned = workload_load(options, 1, least_hits, &load, error);
    for (TfStrategy strategy = TF_CPU; tuned && strategy < TF_STRATEGIES; strategy++)
        tuned =
            !(strategies >> strategy & 1) || tune_strategy(options, &load, strategy, &sizes[strategy], error);
    hit_buffer_release(&load.buffer);
    char path[TUNING_PATH_BYTES];
    if (!tuned || !tuning_save(options->output_path, options->inputs, &tuning, error))
        return false;
    if (!options->quiet && (options->output_path || tuning_path(path)))
        note("saved the sizes in %s", options->output_path ? options->output_path : path);
    return true;
}

int command_tune(int argc, char **argv)
{
    int64_t least_hits = 0;
    FinderOptions options;
    int status = EXIT_DONE;
    if (!read_finder_options(&tune_command, &least_hits, argc, argv, &options, &status))
        return status;
    TfError error;
    bool tuned = tune(&options, least_hits, &error);
    free_finder_options(&options);
    return tuned ? EXIT_DONE : report_failure(&error);
}
