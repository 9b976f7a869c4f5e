#include "cli/commands/command.h"
#include "cli/commands/timed_run.h"
#include "cli/io/output.h"
#include "finder/base/error.h"

#include <inttypes.h>

enum { REPEAT = FIRST_OWN_OPTION, HITS, RUNS, VERIFY, BARE_COPY, NO_HIT_LISTS };

typedef struct {
    int64_t copies, least_hits, runs;
    bool verify, bare_copy, no_hit_lists;
} BenchOptions;

static bool take_option(void *context, int code, const char *text, TfError *error)
{
    BenchOptions *bench = context;
    bench->verify |= code == VERIFY;
    bench->bare_copy |= code == BARE_COPY;
    bench->no_hit_lists |= code == NO_HIT_LISTS;
    return code == REPEAT ? option_integer("--repeat", text, 1, INT32_MAX, &bench->copies, error)
           : code == HITS ? option_integer("--hits", text, 1, (int64_t)1 << 40, &bench->least_hits, error)
           : code == RUNS ? option_integer("--runs", text, 1, MAX_RUNS, &bench->runs, error)
                          : true;
}

static const FinderCommand bench_command = {
    .name = "bench",
    .help =
        "Usage: tripletfinder bench [OPTIONS] HITS...\n"
        "\n"
        "Times the finder from raw hits in host memory to final tracks and hit lists in host memory, and\n"
        "prints a CSV row for each strategy: those that -s lists with commas, or all that can run here.\n"
        "realtime is beam time over wall time. Times are medians, after one run to warm up.\n"
        "\n"
        "      --repeat N               lay N copies of the input end to end (default 1)\n"
        "      --hits N                 or as many as make N hits\n"
        "      --runs N                 timed runs (default 5)\n"
        "      --no-hit-lists           time the tracks without their hit lists\n"
        "      --verify                 fail unless each strategy's tracks are the CPU's, bit for bit\n"
        "      --bare-copy              add a row for only copying the same bytes to the GPU and back\n"
        "  -o, --output FILE            default: standard output\n"
        "\n"
        "With a trigger, the times include its decisions, and --verify compares them too:\n",
    .examples = "Examples:\n"
                "  tripletfinder bench --hits 1e8 data/stream-20mhz.hits.csv\n"
                "  tripletfinder bench -s graph,tblock --verify --repeat 500 -B 1 hits.npy\n",
    .options = {{"repeat", required_argument, NULL, REPEAT},
                {"hits", required_argument, NULL, HITS},
                {"runs", required_argument, NULL, RUNS},
                {"no-hit-lists", no_argument, NULL, NO_HIT_LISTS},
                {"verify", no_argument, NULL, VERIFY},
                {"bare-copy", no_argument, NULL, BARE_COPY}},
    .take = take_option,
    .takes_trigger = true,
    .takes_many_strategies = true,
};

static bool print_row(Output *output, const char *name, const Workload *load, const Timing *timing,
                      const char *verdict, TfError *error)
{
    const TfTally *tally = &timing->tally;
    return output_printf(output, error, "%s,%" PRIu64 ",%" PRIu64 ",%.6f,%.3f,", name, tally->hits,
                         tally->tracks, timing->seconds, 1e-6 * (double)tally->hits / timing->seconds) &&
           (load->beam_s == 0 || output_printf(output, error, "%.5g", load->beam_s / timing->seconds)) &&
           (tally->chunks ? output_printf(output, error, ",%.3f,%.3f",
                                          1e3 * tally->latency_sum_s / (double)tally->chunks,
                                          1e3 * tally->latency_max_s)
                          : output_printf(output, error, ",,")) &&
           output_printf(output, error, ",%s\n", verdict) && output_flush(output, error);
}

static bool print_bare_copy(Output *output, const Workload *load, const TfTally *tally, TfError *error)
{
    Timing timing = {.tally = {.hits = tally->hits, .tracks = tally->tracks}};
    return tf_time_bare_copy(tally, &timing.seconds, error) &&
           print_row(output, "bare-copy", load, &timing, "", error);
}

/* Takes the CPU first, whose tracks the others are held against. */
static bool time_strategies(const FinderOptions *options, const BenchOptions *bench, unsigned strategies,
                            const Workload *load, Output *output, TfError *error)
{
    TfSettings settings = options->settings;
    Timing timing = {0};
    uint64_t cpu_digest = 0;
    const char *differing = NULL;
    for (settings.strategy = TF_CPU; settings.strategy < TF_STRATEGIES; settings.strategy++) {
        bool is_cpu = settings.strategy == TF_CPU, wanted = strategies >> settings.strategy & 1;
        if (!wanted && !(is_cpu && bench->verify))
            continue;
        if (!time_finder(&settings, load, wanted ? (int32_t)bench->runs : 0, bench->verify, &timing, error))
            return false;
        const char *name = tf_strategy_names[settings.strategy];
        cpu_digest = is_cpu ? timing.digest : cpu_digest;
        differing = bench->verify && timing.digest != cpu_digest ? name : differing;
        if (wanted && !print_row(output, name, load, &timing,
                                 !bench->verify      ? ""
                                 : differing == name ? "no"
                                                     : "yes",
                                 error))
            return false;
        if (wanted && options->timing)
            print_timing(&timing.tally);
    }
    if (!settings.hit_lists)
        timing.tally.hits_on_tracks = 0; /* none are copied back */
    return (!bench->bare_copy || print_bare_copy(output, load, &timing.tally, error)) &&
           (!differing || fail(error, "the tracks of %s differ from the CPU's", differing));
}

static bool run_bench(const FinderOptions *options, const BenchOptions *bench, TfError *error)
{
    unsigned strategies = 0;
    if (!choose_strategies(options, &strategies, error))
        return false;
    Workload load = {0};
    Output *output = output_open(options->output_path, options->inputs, error);
    bool done =
        output && workload_load(options, bench->copies, bench->least_hits, &load, error) &&
        output_printf(
            output, error,
            "strategy,hits,tracks,seconds,mhit_per_s,realtime,latency_ms,max_latency_ms,same_as_cpu\n") &&
        time_strategies(options, bench, strategies, &load, output, error);
    hit_buffer_release(&load.buffer);
    if (done)
        return output_commit(output, error);
    output_discard(output);
    return false;
}

int command_bench(int argc, char **argv)
{
    BenchOptions bench = {.copies = 1, .runs = 5};
    FinderOptions options;
    int status = EXIT_DONE;
    if (!read_finder_options(&bench_command, &bench, argc, argv, &options, &status))
        return status;
    options.settings.hit_lists = !bench.no_hit_lists;
    options.settings.primary_vertices = false; /* as in find without --events-out */
    TfError error;
    bool done = run_bench(&options, &bench, &error);
    free_finder_options(&options);
    return done ? EXIT_DONE : report_failure(&error);
}
