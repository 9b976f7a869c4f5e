/* tripletfinder convert: hit and result files from one format to another. */
#include "cli/commands/command.h"
#include "cli/commands/progress.h"
#include "cli/io/hit_file.h"
#include "cli/io/hit_source.h"
#include "cli/io/output.h"
#include "cli/io/result_reader.h"
#include "finder/base/error.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH_HITS = 1 << 20, MAX_THREADS = 1024, MAX_BYTES_PER_HIT = 40 };

static const char help[] =
    "Usage: tripletfinder convert [OPTIONS] IN OUT\n"
    "\n"
    "Converts hits, tracks, events, V0s or hits on tracks between CSV and .npy. Rows keep their order\n"
    "and their ids, and a warning names any column that is left out.\n"
    "A stream's hits may also be .tfh, which takes 8 bytes a hit and is the fastest to read.\n"
    "IN is known by its content, and may be packed by gzip or zstd. OUT is known by its extension.\n"
    "For hits, IN may be - for standard input. OUT may be - for standard output, as CSV.\n"
    "\n"
    "      --repeat N       lay N copies of the hits end to end, at the same rate\n"
    "      --to csv|npy|tfh the format of hits in OUT, whatever its name\n"
    "      --columns MAP    other names of hit columns, as tube_id=straw,time_ns=t\n"
    "  -j, --threads N      default: one for each core, or half as many to repeat as .tfh into -\n"
    "  -q, --quiet          no progress and no summary\n"
    "  -h, --help           print this text\n"
    "\n"
    "Examples:\n"
    "  tripletfinder convert run.hits.csv run.hits.npy\n"
    "  tripletfinder convert --repeat 1000 run.hits.csv long.tfh\n"
    "  tripletfinder convert --repeat 1000 --to npy run.hits.csv - | tripletfinder find -o tracks.npy -\n"
    "  tripletfinder convert tracks.npy tracks.csv      (also reads tracks.hit_ids.npy)\n";

enum { TO_BY_EXTENSION = -1 };

typedef struct {
    const char *in, *out;
    int64_t copy_count;
    int format; /* an index into hit_formats */
    bool quiet, wants_help;
    HitReaderOptions reader;
} Request;

static const HitFormat *format_out(const Request *request)
{
    return request->format == TO_BY_EXTENSION ? hit_format_of_path(request->out)
                                              : hit_formats[request->format];
}

/* In a pipeline the line is left to the next command. */
static Progress start_progress(const Request *request, const char *unit)
{
    return progress_start(unit, request->quiet || is_standard_output(request->out));
}

static HitWriter *open_writer(const Request *request, const HitLayout *layout, TfError *error)
{
    return hit_writer_open(request->out, (const char *[]){request->in, NULL}, format_out(request), layout,
                           request->reader.threads, error);
}

static bool finish_writer(HitWriter *writer, bool ok, TfError *error)
{
    if (ok)
        return hit_writer_commit(writer, error);
    hit_writer_discard(writer);
    return false;
}

/* Times that are all -1 or 0 are none, and are left out. */
static bool has_spare_times(const HitReader *reader)
{
    return reader->kind == TF_EVENT_DRIFTS && reader->has_real_times;
}

/* A first pass over the file finds the narrowest .npy row that holds all of it, and whether there are spare
 * times. */
static bool choose_layout(const Request *request, HitReader *reader, HitLayout *layout, TfError *error)
{
    *layout = hit_layout_widest(reader->kind, reader->sides);
    bool narrows = format_out(request)->has_fixed_rows;
    if (!(narrows || (reader->kind == TF_EVENT_DRIFTS && reader->used[HIT_TIME])) ||
        !input_can_rewind(reader->input))
        return true;
    *layout = (HitLayout){.kind = reader->kind, .sides = narrows ? reader->sides & ~WITH_IDS : reader->sides};
    Progress progress = start_progress(request, "hit");
    for (TfHits batch = {.count = 1}; batch.count;) {
        if (!hit_reader_next(reader, BATCH_HITS, &batch, error))
            return false;
        hit_layout_include(layout, &batch, request->reader.threads);
        progress_show(&progress, layout->hit_count, input_progress(reader->input));
    }
    layout->has_spare_times = has_spare_times(reader);
    return hit_reader_rewind(reader, error);
}

static bool stream_hits(const Request *request, HitReader *reader, int64_t *count, TfError *error)
{
    HitLayout layout;
    TfHits batch;
    if (!choose_layout(request, reader, &layout, error) ||
        !hit_reader_next(reader, BATCH_HITS, &batch, error))
        return false;
    layout.has_spare_times |= has_spare_times(reader); /* of a pipe, only the start is known */
    Progress progress = start_progress(request, "hit");
    HitWriter *writer = open_writer(request, &layout, error);
    bool ok = writer != NULL;
    while (ok && batch.count) {
        progress_show(&progress, *count, input_progress(reader->input));
        *count += (int64_t)batch.count;
        ok = hit_writer_write(writer, &batch, error) && hit_reader_next(reader, BATCH_HITS, &batch, error);
    }
    if (has_spare_times(reader) && !layout.has_spare_times)
        note("warning: %s: time_ns is left out, as its first rows have no times; give a file",
             input_name(reader->input));
    return finish_writer(writer, ok, error);
}

static bool write_copies(const Request *request, const HitCopies *copies, const HitLayout *layout,
                         TfError *error)
{
    Progress progress = start_progress(request, "hit");
    HitWriter *writer = open_writer(request, layout, error);
    HitBuffer buffer = {0};
    bool ok = writer != NULL;
    int64_t first = -1;
    while (ok && writer->format == &hit_format_tfh && first < writer->hit_count) {
        first = writer->hit_count;
        progress_show(&progress, first, (double)first / (double)copies->hit_count);
        ok = hit_copies_write_tfh(copies, writer, error);
    }
    for (first = ok ? writer->hit_count : 0; ok && first < copies->hit_count; first += BATCH_HITS) {
        size_t count =
            copies->hit_count - first < BATCH_HITS ? (size_t)(copies->hit_count - first) : BATCH_HITS;
        TfHits batch;
        progress_show(&progress, first, (double)first / (double)copies->hit_count);
        ok = hit_copies_lay_out(copies, first, count, request->reader.threads, &buffer, &batch, error) &&
             hit_writer_write(writer, &batch, error);
    }
    hit_buffer_release(&buffer);
    return finish_writer(writer, ok, error);
}

static bool repeat_hits(const Request *request, HitReader *reader, int64_t *count, TfError *error)
{
    size_t most_hits = memory_limit_bytes() / 2 / MAX_BYTES_PER_HIT;
    HitBuffer original = hit_reader_empty_buffer(reader);
    HitCopies copies;
    TfHits all;
    bool ok =
        hit_reader_append_all(reader, most_hits, &original, error) &&
        (original.count <= most_hits ||
         fail(error, "%s: has too many hits to hold in memory for --repeat", input_name(reader->input))) &&
        hit_buffer_view(&original, 0, original.count, 0, request->reader.threads, &all, error) &&
        hit_copies_plan(&original, request->copy_count, &copies, error);
    if (ok) {
        HitLayout layout = {.kind = original.kind,
                            .sides = format_out(request)->has_fixed_rows ? original.sides : reader->sides,
                            .has_spare_times = has_spare_times(reader)};
        hit_layout_include(&layout, &all, request->reader.threads);
        *count = layout.hit_count = copies.hit_count;
        ok = write_copies(request, &copies, &layout, error);
    }
    hit_buffer_release(&original);
    return ok;
}

static const char *const row_names[] = {
    [RESULT_EVENTS] = "event",       [RESULT_V0S] = "V0",       [RESULT_HITS] = "track hit",
    [RESULT_DECISIONS] = "decision", [RESULT_TRACKS] = "track", [RESULT_TABLES] = "hit"};

static bool write_results(ResultWriter *writer, ResultBatch batch, TfError *error)
{
    static TfTrack
        owners[RESULT_BATCH_ROWS]; /* the writer takes hits by their tracks, so each gets its own */
    if (!batch.owner_ids)
        return result_writer_write(writer, &batch.found, batch.track_ids, error);
    batch.found.tracks = owners;
    for (batch.found.count = 0; batch.found.count < batch.found.hit_id_count;)
        owners[batch.found.count++].n_hits = 1;
    return result_writer_write(writer, &batch.found, batch.owner_ids, error);
}

static bool convert_results(const Request *request, ResultTable table, int64_t *count, TfError *error)
{
    Progress progress = start_progress(request, row_names[table]);
    char *ids_path = npy_hit_ids_path(request->in, error);
    TrackReader *reader = ids_path ? result_reader_open(request->in, table, error) : NULL;
    const char *inputs[] = {request->in, ids_path, NULL};
    ResultPaths paths = {0};
    paths.of[table] = request->out;
    ResultWriter *writer = reader ? result_writer_open(&paths, track_reader_groups(reader), inputs,
                                                       request->reader.threads, error)
                                  : NULL;
    bool ok = writer != NULL;
    for (size_t rows = 1; ok && rows; *count += (int64_t)rows) {
        ResultBatch batch;
        progress_show(&progress, *count, UNKNOWN_SHARE);
        ok = result_reader_next(reader, &batch, &rows, error) && write_results(writer, batch, error);
    }
    track_reader_close(reader);
    free(ids_path);
    if (ok)
        return result_writer_commit(writer, error);
    result_writer_discard(writer);
    return false;
}

/* Returns EXIT_DONE, or the status of a usage error that it has reported. */
static int parse_request(int argc, char **argv, Request *request)
{
    static const struct option options[] = {{"repeat", required_argument, NULL, 'r'},
                                            {"to", required_argument, NULL, 't'},
                                            {"columns", required_argument, NULL, 'c'},
                                            {"threads", required_argument, NULL, 'j'},
                                            {"quiet", no_argument, NULL, 'q'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    TfError error;
    int64_t threads = 0;
    for (int code; (code = next_option(argc, argv, ":j:qh", options)) != -1;) {
        bool ok = true;
        if (code == 'r')
            ok = option_integer("--repeat", optarg, 1, INT64_MAX, &request->copy_count, &error);
        else if (code == 't')
            ok = option_choice("--to", optarg, hit_format_names, &request->format, &error);
        else if (code == 'c')
            ok = hit_column_map_check(request->reader.column_map = optarg, &error);
        else if (code == 'j')
            ok = option_integer("--threads", optarg, 1, MAX_THREADS, &threads, &error);
        else if (code == 'q')
            request->quiet = true;
        else if (code == 'h')
            request->wants_help = true;
        else
            return report_bad_option("convert", code, argv);
        if (!ok)
            return report_usage("convert", "%s", error.text);
    }
    request->reader.threads = (int)threads;
    if (request->wants_help)
        return EXIT_DONE;
    if (argc - optind != 2)
        return report_usage("convert", "give two files, IN and OUT");
    request->in = argv[optind];
    request->out = argv[optind + 1];
    /* Its reader needs the other cores. */
    if (!threads && request->copy_count > 1 && format_out(request) == &hit_format_tfh &&
        is_standard_output(request->out))
        request->reader.threads = half_of(0);
    return EXIT_DONE;
}

/* The hit reader's advice is of no use for a file that holds no hits. */
static void explain_refusal(const Request *request, TfError *error)
{
    const char *path = request->in;
    TfError cause = *error;
    if (strstr(cause.text, "is a plain array") && strstr(path, ".hit_ids.npy"))
        fail(error, "%s: holds only hit lists; convert the tracks beside it, which brings them along", path);
    else if (strcmp(path, "-") == 0 && !request->reader.column_map &&
             strstr(cause.text, "no column is named"))
        fail(error, "%s, and only hits can come through a pipe", cause.text);
}

int command_convert(int argc, char **argv)
{
    Request request = {.in = "",
                       .out = "",
                       .copy_count = 1,
                       .format = TO_BY_EXTENSION,
                       .reader = {.warn = note_warning, .keeps_spare_times = true}};
    int status = parse_request(argc, argv, &request);
    if (status != EXIT_DONE)
        return status;
    if (request.wants_help)
        return print_help(help);
    output_catch_signals();
    TfError error;
    HitReader *reader = hit_reader_open(request.in, &request.reader, &error);
    ResultTable table = reader ? RESULT_TABLES : result_table_in(request.in);
    bool has_results = table != RESULT_TABLES;
    if (has_results &&
        (request.copy_count > 1 || request.format != TO_BY_EXTENSION || request.reader.column_map))
        return report_usage("convert", "%s holds %ss, but --repeat, --to and --columns are for raw hits",
                            request.in, row_names[table]);
    if (!reader && !has_results)
        explain_refusal(&request, &error);
    int64_t count = 0;
    bool ok = has_results ? convert_results(&request, table, &count, &error)
                          : reader && (request.copy_count > 1 ? repeat_hits : stream_hits)(&request, reader,
                                                                                           &count, &error);
    hit_reader_close(reader);
    if (!ok)
        return report_failure(&error);
    if (!request.quiet)
        note("wrote %" PRId64 " %s%s to %s", count, row_names[table], count == 1 ? "" : "s",
             strcmp(request.out, "-") == 0 ? "standard output" : request.out);
    return EXIT_DONE;
}
