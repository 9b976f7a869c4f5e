#include "cli/commands/find.h"

#include "cli/commands/command.h"
#include "cli/commands/live.h"
#include "cli/commands/progress.h"
#include "cli/commands/ranks/ranks.h"
#include "cli/io/output.h"
#include "finder/base/clock.h"
#include "finder/base/error.h"

#include <pthread.h>
#include <string.h>
#include <sys/stat.h>

enum {
    COVARIANCE = FIRST_OWN_OPTION,
    REPORT,
    SHARD,
    TIME_RANGE,
    EVENT_RANGE,
    NO_SEEK,
    NO_HIT_LISTS,
    KEPT_NS,
    LIVE,
    ROLL_SECONDS,
    ROLL_BYTES,
    SILENCE,
    STATUS_INTERVAL,
    METRICS,
    TABLE_OUT /* plus a ResultTable */
};

static bool take_live_option(LiveOptions *live, int code, const char *text, TfError *error)
{
    switch (code) {
    case ROLL_SECONDS:
        return option_number(live->lone_option = "--roll-s", text, 0.01, 1e6, &live->roll.seconds, error);
    case ROLL_BYTES:
        return option_integer(live->lone_option = "--roll-bytes", text, 1, INT64_MAX, &live->roll.bytes,
                              error);
    case SILENCE:
        return option_number(live->lone_option = "--silence-s", text, 0.1, 1e9, &live->silence_s, error);
    case STATUS_INTERVAL:
        return option_number(live->lone_option = "--status-s", text, 0.01, 1e6, &live->status_s, error);
    case METRICS:
        live->lone_option = "--metrics";
        live->metrics_path = text;
        return true;
    default:
        live->is_on = true;
        return true;
    }
}

static bool take_option(void *context, int code, const char *text, TfError *error)
{
    FindRequest *own = context;
    if (code >= LIVE && code <= METRICS)
        return take_live_option(&own->live, code, text, error);
    if (code == SHARD || code == TIME_RANGE || code == EVENT_RANGE)
        return part_take_option(&own->part,
                                code == SHARD        ? BY_SHARD
                                : code == TIME_RANGE ? BY_TIME
                                                     : BY_EVENT,
                                text, error);
    if (code == KEPT_NS) {
        own->has_kept_window = true;
        return take_kept_window(text, &own->options.settings, error);
    }
    own->part.never_seeks |= code == NO_SEEK;
    if (code == REPORT)
        own->report_path = text;
    if (code == COVARIANCE)
        own->column_groups |= COVARIANCE_COLUMNS;
    if (code == NO_HIT_LISTS)
        own->column_groups &= ~(unsigned)HIT_LIST_COLUMN;
    if (code >= TABLE_OUT)
        own->paths.of[code - TABLE_OUT] = text;
    return true;
}

static const FinderCommand find_command = {
    .name = "find",
    .help =
        "Usage: tripletfinder [find] [OPTIONS] HITS...\n"
        "\n"
        "Finds and fits the tracks in a hit file: CSV, .npy or .tfh; - is standard input. The file holds\n"
        "a stream (tube_id, time_ns) or separate events (event_id, tube_id, and drift_cm or time_ns).\n"
        "Several files, in any of the formats, are read as one.\n"
        "\n"
        "  -o, --output FILE            CSV, or .npy by extension (default: CSV on standard output)\n"
        "      --no-hit-lists           leave out each track's hit ids, which are most of the output\n"
        "      --covariance             add each track's covariance, and its fit without the target\n"
        "      --hits-out FILE          a row for each hit on a track: side, radius, residual, position\n"
        "      --events-out FILE        a row for each interaction: time, tracks, fitted primary vertex\n"
        "      --v0-out FILE            a row for each displaced pair: vertex, masses as K0S and Lambda\n"
        "      --report FILE            the version, settings, counts, skipped ranges and warnings, as JSON\n"
        "\n"
        "A run that is left running:\n"
        "      --live                   drop and count bad hits; finish the outputs on SIGINT or SIGTERM\n"
        "      --roll-s S               close the output files S seconds after their first row, and go on\n"
        "      --roll-bytes N           the same once they hold N bytes in all; the files get numbers\n"
        "      --silence-s S            with no hits for so long, pending tracks come out (default 1)\n"
        "      --status-s S             between two status lines (default 1)\n"
        "      --metrics FILE           the status in Prometheus's text format, replaced as often\n"
        "\n"
        "A part of the run, for 'tripletfinder merge':\n"
        "      --shard I/N              one of N equal shares of a file, with I from 0\n"
        "      --time-range A:B         of a stream, from A to before B ns; either may be left out\n"
        "      --event-range A:B        the same for separate events, by event_id\n"
        "      --no-seek                read the whole file, if stray rows lie far out of order\n"
        "\n"
        "A trigger, which decides what events to keep, gives each line's rate, and implies --particles:\n"
        "      --trigger-out FILE       a row for each event and line that fired, with its best candidate\n"
        "      --kept-out FILE          the raw hits around the kept events, each once, as a hit file\n"
        "      --kept-ns BEFORE,AFTER   how far those reach from an event's time (default 600,600)\n",
    .examples =
        "Examples:\n"
        "  tripletfinder data/stream-20mhz.hits.csv > tracks.csv\n"
        "  tripletfinder find -B 1 -s graph -o tracks.npy hits.npy\n"
        "  tripletfinder find -o tracks.npy run7.*.tfh\n"
        "  tripletfinder find --trigger panda --beam-gev 6.99 -o /dev/null --kept-out kept.npy hits.npy\n"
        "  tripletfinder find --live --roll-s 60 --metrics beam.prom -o tracks.npy beam.fifo\n"
        "  tripletfinder find --shard 3/16 -o part3.npy hits.npy\n"
        "  zcat run.csv.gz | tripletfinder find -g tubes.csv --timing -o tracks.csv -\n",
    .options = {{"covariance", no_argument, NULL, COVARIANCE},
                {"no-hit-lists", no_argument, NULL, NO_HIT_LISTS},
                {"hits-out", required_argument, NULL, TABLE_OUT + RESULT_HITS},
                {"events-out", required_argument, NULL, TABLE_OUT + RESULT_EVENTS},
                {"v0-out", required_argument, NULL, TABLE_OUT + RESULT_V0S},
                {"trigger-out", required_argument, NULL, TABLE_OUT + RESULT_DECISIONS},
                {"kept-out", required_argument, NULL, TABLE_OUT + RESULT_KEPT_HITS},
                {"kept-ns", required_argument, NULL, KEPT_NS},
                {"report", required_argument, NULL, REPORT},
                {"live", no_argument, NULL, LIVE},
                {"roll-s", required_argument, NULL, ROLL_SECONDS},
                {"roll-bytes", required_argument, NULL, ROLL_BYTES},
                {"silence-s", required_argument, NULL, SILENCE},
                {"status-s", required_argument, NULL, STATUS_INTERVAL},
                {"metrics", required_argument, NULL, METRICS},
                {"shard", required_argument, NULL, SHARD},
                {"time-range", required_argument, NULL, TIME_RANGE},
                {"event-range", required_argument, NULL, EVENT_RANGE},
                {"no-seek", no_argument, NULL, NO_SEEK}},
    .take = take_option,
    .takes_trigger = true,
};

typedef struct {
    const FinderOptions *options;
    const ResultPaths *paths;
    unsigned column_groups;
    Part *part;
    bool (*must_stop)(void);
    HitSource *source;
    ResultWriter *writer;
    Output *graph; /* of --dump-graph, or NULL */
    const char *report_path;
    Output *report;
    Findings findings;
    TfFinder *finder;
    Progress progress;
    bool starts_card;
    pthread_t starter; /* if starts_card */
} Run;

static bool write_tracks(void *context, const TfTracks *tracks, TfError *error)
{
    Run *run = context;
    findings_add_tracks(&run->findings, tracks);
    return result_writer_write(run->writer, tracks, NULL, error);
}

static bool note_skip(void *context, const TfSkip *skip, TfError *error)
{
    return skips_add(&((Run *)context)->findings.skips, skip, error);
}

static bool open_writer(Run *run, TfError *error)
{
    const FinderOptions *options = run->options;
    const char *graph_path = options->settings.graph_dot_path;
    if (graph_path && !run->graph && !(run->graph = output_open(graph_path, options->inputs, error)))
        return false;
    if (run->report_path && !run->report &&
        !(run->report = output_open(run->report_path, options->inputs, error)))
        return false;
    return (run->writer = result_writer_open(run->paths, run->column_groups, options->inputs,
                                             options->settings.threads, error));
}

static bool open_finder(Run *run, TfError *error)
{
    TfSettings settings =
        findings_begin(&run->findings, hit_source_kind(run->source), hit_source_may_restart(run->source));
    settings.on_skip = note_skip;
    settings.graph_dot_path = run->graph ? output_open_path(run->graph) : NULL;
    return part_check_kind(run->part, settings.kind, error) &&
           (run->finder = tf_create(&settings, write_tracks, run, error));
}

static void drop_tracks(Run *run)
{
    tf_destroy(run->finder);
    result_writer_discard(run->writer);
    run->finder = NULL;
    run->writer = NULL;
}

static void show_progress(Run *run)
{
    HitSourceCounts counts = hit_source_counts(run->source);
    progress_show(&run->progress, counts.hits, counts.progress);
}

static void *start_cuda(void *unused)
{
    TfError error; /* the finder meets the same fault, and reports it or does without the card */
    (void)tf_can_run(TF_GRAPH, 0, &error);
    return unused;
}

/* Negative unless all are regular files with a name. */
static int64_t input_bytes(const FinderOptions *options)
{
    int64_t bytes = 0;
    const char *const *more = options->source.more_paths;
    for (const char *path = options->hits_path; path; path = more ? *more++ : NULL) {
        struct stat file;
        if (strcmp(path, "-") == 0 || stat(path, &file) != 0 || !S_ISREG(file.st_mode))
            return -1;
        bytes += file.st_size;
    }
    return bytes;
}

/* CUDA takes long to start, so it does that beside the rest where a file is sure to go to the card. */
static void start_card(Run *run)
{
    enum { MOST_USUAL_BYTES_PER_HIT = 64 };
    TfStrategy strategy = run->options->settings.strategy;
    int64_t bytes = strategy == TF_CPU ? -1 : input_bytes(run->options);
    if (bytes >= 0 && (strategy != TF_AUTO ||
                       (!run->part->cutting && bytes / MOST_USUAL_BYTES_PER_HIT >= TF_GPU_WORTHY_HITS)))
        run->starts_card = pthread_create(&run->starter, NULL, start_cuda, NULL) == 0;
}

static bool find_tracks(Run *run, TfError *error)
{
    /* A pipe may be silent for long, so there a missing card is named first. */
    if (!open_writer(run, error) ||
        (!run->starts_card && !tf_can_run(run->options->settings.strategy, 0, error)))
        return false;
    HitSourceOptions source_options = run->options->source;
    source_options.never_restart = !result_writer_is_staged(run->writer);
    source_options.reports_pauses = true;
    source_options.drops_ids = !needs_hit_ids(run->findings.request);
    if (!(run->source = hit_source_open(run->options->hits_path, &source_options, error)) ||
        !open_finder(run, error))
        return false;
    TfHits batch;
    for (HitSourceStep step; (step = hit_source_next(run->source, &batch, error)) != HIT_SOURCE_END;
         show_progress(run)) {
        if (run->must_stop && run->must_stop())
            return fail(error, "the run was stopped");
        if (step == HIT_SOURCE_FAILED || (step == HIT_SOURCE_BATCH && !tf_push(run->finder, &batch, error)))
            return false;
        if (step == HIT_SOURCE_BATCH)
            health_add_hits(&run->findings.health, hit_source_kind(run->source), &batch);
        if (!hit_source_can_rewind(run->source))
            calm_idle_threads(hit_source_counts(run->source).hits);
        if (step == HIT_SOURCE_PAUSE &&
            !tf_catch_up(run->finder, hit_source_counts(run->source).horizon, error))
            return false;
        if (step == HIT_SOURCE_RESTART) {
            drop_tracks(run);
            if (!open_writer(run, error) || !open_finder(run, error))
                return false;
        }
    }
    Findings *findings = &run->findings;
    findings->source = hit_source_counts(run->source);
    if (!tf_flush(run->finder, &findings->tally, error) ||
        (run->report && !findings_write_report(findings, run->report, error)) ||
        !output_commit_all(&run->graph, 1, error))
        return false;
    part_finish(run->part, run->writer, &findings->tally, findings->source, findings->kind);
    ResultWriter *writer = run->writer;
    run->writer = NULL;
    return result_writer_commit(writer, error) && output_commit_all(&run->report, 1, error);
}

/* A rank is quiet, and its launcher gives it no terminal. The shares are equal, so the first speaks for all.
 */
static Progress start_progress(const FindRequest *request)
{
    const Part *part = &request->part;
    if (part->is_unlabelled && !part->label.shard && !request->is_quiet_as_a_whole)
        return progress_start_logged("hit", "rank 0");
    return progress_start("hit", request->options.quiet);
}

int find_run(FindRequest *request, TfError *error)
{
    if (request->live.is_on && request->part.cutting) {
        fail(error, "--live does not go with several ranks, which cannot share a pipe");
        return EXIT_FAILED;
    }
    if (request->live.is_on)
        return live_run(request, error);
    Run run = {.options = &request->options,
               .paths = &request->paths,
               .column_groups = request->column_groups,
               .part = &request->part,
               .must_stop = request->must_stop,
               .report_path = request->report_path,
               .findings = {.request = request, .start_ns = clock_ns()},
               .progress = start_progress(request)};
    start_card(&run);
    bool found = part_plan(run.part, &request->options, error) && find_tracks(&run, error) &&
                 part_write_labels(run.part, run.paths, run.options->inputs, error);
    if (run.starts_card)
        pthread_join(run.starter, NULL);
    clear_progress();
    request->rates = run.findings.rates;
    int status = found ? findings_summarize(&run.findings) : EXIT_FAILED;
    if (found && request->ends_program && run.findings.tally.strategy != TF_CPU)
        run.finder = NULL;
    drop_tracks(&run);
    output_discard(run.graph);
    output_discard(run.report);
    hit_source_close(run.source);
    findings_free(&run.findings);
    return status;
}

int find_alone(FindRequest *request)
{
    TfError error;
    request->ends_program = true;
    int status = find_run(request, &error);
    return status == EXIT_FAILED ? report_failure(&error) : status;
}

/* Whether a file would be replaced by the label of one of the tables. */
static bool is_a_label(const char *path, const ResultPaths *tables)
{
    for (const char *const *table = tables->of; path && table < tables->of + RESULT_TABLES; table++)
        if (*table && strncmp(path, *table, strlen(*table)) == 0 &&
            strcmp(path + strlen(*table), LABEL_SUFFIX) == 0)
            return true;
    return false;
}

static bool check_outputs(const FindRequest *request, TfError *error)
{
    const TfSettings *settings = &request->options.settings;
    const ResultPaths *tables = &request->paths;
    if (settings->search == TF_SEARCH_CLASSIC && (tables->of[RESULT_EVENTS] || tables->of[RESULT_V0S]))
        return fail(error, "--events-out and --v0-out do not go with --search classic, which fits nothing");
    if (settings->field_tesla == 0 && tables->of[RESULT_V0S])
        return fail(error, "--v0-out does not go with -B 0, which gives no charges or momenta");
    if (tables->of[RESULT_HITS] && !(request->column_groups & HIT_LIST_COLUMN))
        return fail(error, "--hits-out does not go with --no-hit-lists, as it has a row for each listed hit");
    if (!settings->trigger && (tables->of[RESULT_DECISIONS] || tables->of[RESULT_KEPT_HITS]))
        return fail(error, "--trigger-out and --kept-out go with --trigger");
    if (request->has_kept_window && !tables->of[RESULT_KEPT_HITS])
        return fail(error, "--kept-ns goes with --kept-out");
    const char *paths[RESULT_TABLES + 2] = {request->report_path, settings->graph_dot_path};
    memcpy((void *)(paths + 2), (void *)tables->of, sizeof tables->of);
    for (int i = 0; request->part.cutting && i < RESULT_TABLES + 2; i++)
        if (is_a_label(paths[i], tables))
            return fail(error, "%s is the name of a part's label", paths[i]);
    return check_one_standard_output(paths, RESULT_TABLES + 2, error);
}

static bool check_live(const FindRequest *request, TfError *error)
{
    const LiveOptions *live = &request->live;
    if (!live->is_on)
        return !live->lone_option || fail(error, "%s goes with --live", live->lone_option);
    if (request->part.cutting || request->options.settings.graph_dot_path)
        return fail(error, "--live goes neither with a part of a run nor with --dump-graph");
    if (live->metrics_path && !can_roll(live->metrics_path))
        return fail(error, "--metrics takes a regular file, which is replaced whole each time");
    bool has_file = false;
    for (int table = 0; table < RESULT_TABLES; table++)
        has_file |= can_roll(request->paths.of[table]);
    return has_file || (live->roll.seconds == 0 && !live->roll.bytes) ||
           fail(error, "only regular files can roll over; name one with -o");
}

int command_find(int argc, char **argv)
{
    int status = EXIT_DONE;
    FindRequest request = {.column_groups = HIT_LIST_COLUMN, .live = {.silence_s = 1, .status_s = 1}};
    if (!read_finder_options(&find_command, &request, argc, argv, &request.options, &status))
        return status;
    request.paths.of[RESULT_TRACKS] = request.options.output_path ? request.options.output_path : "-";
    if (path_discards(request.paths.of[RESULT_TRACKS]) && !request.paths.of[RESULT_HITS])
        request.column_groups &= ~(unsigned)HIT_LIST_COLUMN;
    request.column_groups |= request.options.settings.particles ? PARTICLE_COLUMNS : 0;
    request.options.settings.kept_hits = request.paths.of[RESULT_KEPT_HITS];
    request.is_quiet_as_a_whole = request.options.quiet;
    output_catch_signals();
    TfError error;
    if (!check_outputs(&request, &error) || !check_live(&request, &error))
        status = report_usage("find", "%s", error.text);
    else
        status = request.part.cutting ? find_alone(&request) : find_on_ranks(&request);
    free_finder_options(&request.options);
    return status;
}
