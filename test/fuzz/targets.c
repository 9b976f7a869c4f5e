/* A libFuzzer target for each parser; --target=NAME picks one. Besides what the sanitizers see, a parser must
 * give sound values, or else an error of one line. test/fuzz/run builds and runs them. */
#include "cli/io/field_map_file.h"
#include "cli/io/hepmc_file.h"
#include "cli/io/hit_source.h"
#include "cli/io/output.h"
#include "cli/io/result_reader.h"
#include "cli/io/setup_files.h"
#include "cli/io/text.h"
#include "cli/io/trigger_file.h"
#include "cli/parts/parts.h"
#include "cli/score/event_score.h"
#include "finder/base/hash.h"
#include "finder/detector/tables.h"
#include "finder/trigger/decide.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void insist(bool holds, const char *what)
{
    if (!holds) {
        (void)fprintf(stderr, "does not hold: %s\n", what);
        abort();
    }
}
#define INSIST(holds) insist(holds, #holds)

static TfError error;

static bool worked(bool ok)
{
    INSIST(ok || (*error.text && !strpbrk(error.text, "\n\r\033")));
    return ok;
}

static void check_warning(void *context, const char *line)
{
    (void)context;
    INSIST(*line && !strpbrk(line, "\n\r\033"));
}

/* In the working directory. */
static const char *save(const char *path, Text data)
{
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    INSIST(file >= 0 && write(file, data.begin, text_length(data)) == (ssize_t)text_length(data) &&
           close(file) == 0);
    return path;
}

/* For formats of several files: takes the first from the data. */
static Text take_file(Text *data)
{
    static const char divider[] = "=====\n";
    const char *end = memmem(data->begin, text_length(*data), divider, strlen(divider));
    Text first = {data->begin, end ? end : data->end};
    data->begin = end ? end + strlen(divider) : data->end;
    return first;
}

static void fuzz_numbers(Text data)
{
    char plain[256];
    double number = 0;
    int64_t whole = 0, time_ns = 0, again_ns = 0;
    uint32_t frac_as = 0, again_as = 0;
    bool is_number = !parse_number(data, &(DecimalStyle){0}, &number);
    if (is_number && text_length(data) < sizeof plain &&
        !memchr(data.begin, '\xE2', text_length(data))) { /* no typeset minus */
        for (size_t i = 0; i <= text_length(data); i++)
            plain[i] = (char)(i == text_length(data) ? 0 : data.begin[i] == ',' ? '.' : data.begin[i]);
        INSIST(isfinite(number) && fabs(number - strtod(plain, NULL)) <= 1e-15 * fabs(number) + 1e-300);
    }
    if (!parse_integer(data, &(DecimalStyle){0}, &whole))
        INSIST(is_number && fabs((double)whole - number) <= 1e-15 * fabs(number));
    if (parse_time(data, &(DecimalStyle){0}, &time_ns, &frac_as))
        return;
    INSIST(is_number && frac_as < TF_AS_PER_NS &&
           fabs((double)time_ns + 1e-9 * frac_as - number) <= 1e-9 + 1e-15 * fabs(number));
    Text written = {plain, format_time_exact(plain, time_ns, frac_as)};
    INSIST(!parse_time(written, &(DecimalStyle){0}, &again_ns, &again_as) && again_ns == time_ns &&
           again_as == frac_as);
}

static void check_sorted_hits(const char *path)
{
    HitSourceOptions options = {.reader = {.threads = 1, .warn = check_warning}, .sort_limit_bytes = 1 << 24};
    HitBuffer hits;
    if (!worked(hit_source_load(path, &options, &hits, &(int64_t){0}, &error)))
        return;
    for (size_t i = 0; i < hits.count; i++) {
        INSIST(hits.hits[i].tube_id >= 0 && hits.hits[i].time_frac_as < TF_AS_PER_NS);
        INSIST(!hits.drift_cm || (isfinite(hits.drift_cm[i]) && hits.drift_cm[i] >= 0));
        INSIST(!hits.edep_kev || (!isinf(hits.edep_kev[i]) && !(hits.edep_kev[i] < 0)));
        INSIST(!i || hit_key(&hits, i - 1) <= hit_key(&hits, i));
    }
    hit_buffer_release(&hits);
}

/* With its checksums mended, which would shut out nearly every change. */
static Text mended_blocks(Text data)
{
    enum { BLOCK_NUMBERS = 2048, SUMMED_NUMBERS = BLOCK_NUMBERS - 2, MOST_BLOCKS = 8 };
    static uint32_t blocks[MOST_BLOCKS][BLOCK_NUMBERS];
    size_t bytes = text_length(data) < sizeof blocks ? text_length(data) : sizeof blocks;
    memcpy(blocks, data.begin, bytes);
    for (size_t block = 0; block < bytes / sizeof *blocks; block++) {
        uint64_t sum = 0;
        for (uint64_t i = 0; i < SUMMED_NUMBERS; i++)
            sum += blocks[block][i] * (2 * i + 1);
        memcpy(&blocks[block][SUMMED_NUMBERS], &sum, sizeof sum);
    }
    return (Text){(const char *)blocks, (const char *)blocks + bytes};
}

/* 0 for a file that is refused. */
static uint64_t digest_of_hits(const char *path, size_t wanted, int64_t *dropped_rows)
{
    HitReaderOptions options = {.threads = 1, .warn = check_warning, .dropped_rows = dropped_rows};
    HitReader *reader = hit_reader_open(path, &options, &error);
    uint64_t digest = worked(reader);
    int64_t total = 0, previous_id = -1;
    for (TfHits batch = {.count = 1}; digest && batch.count; total += (int64_t)batch.count) {
        if (!worked(hit_reader_next(reader, wanted, &batch, &error)) || total > 1 << 18)
            digest = 0;
        for (size_t i = 0; digest && i < batch.count; i++) {
            TfHit hit = batch.hits[i];
            int64_t id = hit_buffer_id(&reader->batch, i);
            INSIST(hit.tube_id >= 0 && hit.time_frac_as < TF_AS_PER_NS &&
                   (reader->used[HIT_ID] || id > previous_id));
            previous_id = id;
            digest = stir_bytes(stir(digest, (uint64_t)id), &hit, sizeof hit) | 1;
        }
    }
    hit_reader_close(reader);
    return digest;
}

/* What is dropped does not depend on the size of the reads, and a sound file loses nothing. */
static void check_dropping(const char *path)
{
    int64_t dropped[DROP_CAUSES] = {0}, again[DROP_CAUSES] = {0}, none[DROP_CAUSES] = {0};
    uint64_t whole = digest_of_hits(path, 1 << 16, dropped), in_pieces = digest_of_hits(path, 3, again),
             strict = digest_of_hits(path, 1 << 16, NULL);
    INSIST(!whole || !in_pieces || (whole == in_pieces && memcmp(dropped, again, sizeof again) == 0));
    INSIST(!strict || (whole == strict && memcmp(dropped, none, sizeof none) == 0));
}

/* Serves every format, each from its own seeds. Half of the .tfh inputs get their checksums mended. */
static void fuzz_hits(Text data)
{
    bool mends = text_length(data) > 1 && memcmp(data.begin, "\x89T", 2) == 0 && data.end[-1] % 2 == 0;
    check_sorted_hits(save("hits", mends ? mended_blocks(data) : data));
    check_dropping("hits");
}

/* 0 for damaged data, or for more than is worth the time. */
static uint64_t digest_of_plain_bytes(const char *path, size_t piece_bytes)
{
    unsigned char piece[4096];
    uint64_t digest = 1;
    Input *input = input_open(path, &error);
    bool ok = worked(input);
    for (size_t total = 0, count = 1; ok && count; total += count) {
        ok = worked(input_read(input, piece, piece_bytes, &count, &error)) && total + count < 1 << 18;
        for (size_t i = 0; ok && i < count; i++)
            digest = digest * 257 + piece[i];
    }
    input_close(input);
    return ok ? digest : 0;
}

static void fuzz_decoders(Text data)
{
    uint64_t whole = digest_of_plain_bytes(save("packed", data), 4096),
             in_pieces = digest_of_plain_bytes("packed", 7);
    INSIST(!whole || !in_pieces || whole == in_pieces);
}

static void fuzz_tubes(Text data)
{
    TubeTable table;
    if (!worked(tubes_load(save("tubes", data), &table, &error)))
        return;
    for (size_t i = 0; table.cell_radii_cm && i < table.count; i++)
        INSIST(table.cell_radii_cm[i] > 0);
    Detector detector = {0};
    TubePlaces places = {0};
    if (worked(detector_build(table.tubes, table.count, &detector, &places, &error)))
        for (size_t i = 0; i < table.count; i++)
            INSIST(tube_place(&places, table.tubes[i].tube_id) >= 0);
    detector_free(&detector, &places);
    tubes_free(&table);
}

static void read_side_table(const char *path, ResultTable table)
{
    TrackReader *reader = result_reader_open(path, table, &error);
    ResultBatch batch;
    for (size_t count = 1; reader && count && worked(result_reader_next(reader, &batch, &count, &error));)
        INSIST(batch.found.event_count + batch.found.v0_count + batch.found.hit_id_count +
                   batch.found.decision_count + batch.found.kept_hit_count ==
               count);
    track_reader_close(reader);
}

static void fuzz_results(Text data)
{
    save("tracks.npy", take_file(&data));
    save("tracks.hit_ids.npy", data);
    ResultTable table = result_table_in("tracks.npy");
    if (table < RESULT_HIT_IDS) {
        read_side_table("tracks.npy", table);
        return;
    }
    TrackReader *reader = track_reader_open("tracks.npy", &error);
    if (!worked(reader))
        return;
    TfTracks batch;
    for (const int64_t *ids; worked(track_reader_next(reader, &batch, &ids, &error)) && batch.count;) {
        int64_t next = 0;
        for (size_t i = 0; i < batch.count; next += batch.tracks[i++].n_hits)
            INSIST(batch.tracks[i].first_hit == next && batch.tracks[i].n_hits >= 0);
        INSIST((size_t)next == batch.hit_id_count);
    }
    track_reader_close(reader);
}

static void fuzz_truth(Text data)
{
    save("sample.particles.csv", take_file(&data));
    save("sample.truth.csv", take_file(&data));
    save("tracks", take_file(&data));
    Truth truth;
    Matching matching = {0};
    Score score;
    if (worked(truth_load("sample", &truth, &error) && match_tracks(&truth, "tracks", &matching, &error) &&
               score_compute(&truth, &matching, &score, &error) &&
               score_events(&truth, &matching, data.begin < data.end ? save("events", data) : NULL, &score,
                            &error)))
        INSIST(score.eff_all.part <= score.eff_all.whole && score.ghosts.part <= score.ghosts.whole);
    matching_free(&matching);
    truth_free(&truth);
}

static void fuzz_tuning(Text data)
{
    Tuning tuning;
    INSIST(setenv("TRIPLETFINDER_TUNING", save("tuning", data), 0) == 0);
    (void)worked(tuning_load(&tuning, &error));
    for (int search = 0; search < TF_SEARCHES; search++)
        for (int strategy = 0; strategy < TF_STRATEGIES; strategy++)
            INSIST(tf_check_sizes(tuning.sizes[search][strategy], &error));
}

static bool ignore_tracks(void *context, const TfTracks *tracks, TfError *unused)
{
    (void)context, (void)tracks, (void)unused;
    return true;
}

/* Conditions that a parser lets through must be taken or refused by the finder, and do it no harm. */
static void try_settings(TfSettings settings)
{
    TfHit hits[200];
    for (int32_t i = 0; i < 200; i++)
        hits[i] = (TfHit){i, 0, 1 + i / 2 * 53 % 4000 + i % 2};
    settings.strategy = TF_CPU;
    settings.threads = 1;
    TfFinder *finder = tf_create(&settings, ignore_tracks, NULL, &error);
    if (worked(finder))
        INSIST(tf_push(finder, &(TfHits){.count = 200, .hits = hits}, &error) &&
               tf_flush(finder, NULL, &error));
    tf_destroy(finder);
}

static void fuzz_status(Text data)
{
    StatusTable table = {0};
    if (worked(status_load(save("status", data), &table, &error)))
        for (size_t i = 0; i < table.count; i++)
            INSIST(status_of(&table, table.rows[i].tube_id) == &table.rows[i] &&
                   fabs(table.rows[i].time_offset_ns) <= TF_MAX_OFFSET_NS);
    free(table.rows);
}

static void fuzz_drift(Text data)
{
    DriftTable table = {0};
    TfSettings settings = tf_default_settings();
    LayerDrifts drifts;
    if (worked(layer_drifts_load(save("drift", data), true, &drifts, &error)))
        for (const LayerDrift *drift = drifts.of; drift < drifts.of + drifts.count; drift++)
            INSIST(drift->table.count >= 2 &&
                   (drift == drifts.of || drift[-1].first_layer < drift->first_layer));
    free(drifts.rows);
    if (worked(drift_load("drift", &(TubeTable){0}, &table, &error))) {
        settings.drift = table.rows;
        settings.drift_count = table.count;
        settings.drift_first_layers = table.first_layers;
        try_settings(settings);
    }
    drift_free(&table);
}

static void fuzz_field_map(Text data)
{
    static TubeTable tubes;
    INSIST(tubes.count || tubes_builtin(&tubes, &error));
    TfFieldMap map = {0};
    if (worked(field_map_load(save("map", data), &tubes, 0, &map, &error)))
        for (int step = -2; step < 9; step++) {
            TfFieldValue value = field_map_at(&map, 7.5 * abs(step), 31.0 * step);
            INSIST(fabs(value.br_tesla) <= STRONGEST_MAPPED_TESLA + 1e-9 &&
                   fabs(value.bz_tesla) <= STRONGEST_MAPPED_TESLA + 1e-9);
        }
    field_map_free(&map);
}

/* The simulation follows mothers by their ids, so each must lie within the event. */
static void fuzz_hepmc(Text data)
{
    HepmcFile *file = hepmc_open(save("events", data), &error);
    HepmcEvent event;
    for (bool found = worked(file); found && worked(hepmc_next(file, &event, &found, &error)) && found;)
        for (size_t i = 0; i < event.count; i++) {
            const HepmcParticle *particle = &event.particles[i];
            INSIST(particle->mother >= 0 && (size_t)particle->mother <= event.count && particle->vertex <= 0);
            for (int axis = 0; axis < 3; axis++)
                INSIST(isfinite(particle->momentum_gev[axis]) && isfinite(particle->birth_cm[axis]));
        }
    hepmc_close(file);
}

static void fuzz_config(Text data)
{
    CutList list = {0};
    TfSettings settings = tf_default_settings();
    if (!worked(config_load(save("config", data), &list, &error)) || !list.count)
        return;
    settings.cuts = list.cuts;
    settings.cut_count = list.count;
    try_settings(settings);
}

static bool check_piece(void *context, const void *bytes, size_t count, TfError *unused)
{
    static char copy[MAX_PART_PIECE_BYTES];
    (void)context, (void)unused;
    INSIST(count <= sizeof copy);
    memcpy(copy, bytes, count);
    return true;
}

/* The label stands alone, as its fingerprint of the rows would shut out every change to them. */
static void fuzz_parts(Text data)
{
    ResultTable table = RESULT_TRACKS;
    PartLabel label, before = {0};
    if (!worked(part_label_read(save("label", take_file(&data)), &table, &label, &error)))
        return;
    part_label_add(&before, &label);
    PartFile *file = part_file_open(save("part", data), table, &error);
    if (worked(file) && worked(part_file_copy(file, &label, &before, check_piece, NULL, &error)))
        INSIST(text_length(part_file_header(file, label.rows[table])));
    part_file_close(file);
}

/* Lines that were read must run, here on an event of made-up tracks and a V0. */
static void fuzz_trigger(Text data)
{
    enum { TRACKS = 6 };
    TfTrack tracks[TRACKS];
    TfTrackDetail details[TRACKS] = {0};
    TfParticle particles[TRACKS];
    int32_t members[TRACKS];
    for (int i = 0; i < TRACKS; i++) {
        tracks[i] = (TfTrack){.charge = (int8_t)(i % 2 ? -1 : 1)};
        particles[i] = (TfParticle){1, (float)i, 1, 1, .species = TF_NO_SPECIES, .p_gev_as = {1, 1, 1, 1}};
        members[i] = i;
    }
    EventList list = {{.tracks = tracks,
                       .details = details,
                       .particles = particles,
                       .event_count = 1,
                       .events = &(TfEvent){.n_tracks = TRACKS},
                       .v0_count = 1,
                       .v0s = &(TfV0){.negative_track_id = 1},
                       .v0_details = &(TfV0Detail){0}},
                      members,
                      0};
    char *text = trigger_text_load(save("trigger", data), &error);
    TfTrigger *trigger = worked(text) ? tf_read_trigger(text, "trigger", 7, &error) : NULL;
    Decider decider = {0};
    INSIST(!worked(trigger) || decide(&decider, trigger, TF_STREAM, &list, &error));
    for (size_t i = 0; i < decider.decisions.count; i++) {
        const TfDecision *decision = (const TfDecision *)decider.decisions.items + i;
        INSIST(strcmp(decision->line, tf_trigger_line(trigger, (size_t)decision->line_index)) == 0);
    }
    decider_free(&decider);
    tf_free_trigger(trigger);
    free(text);
}

static const struct {
    const char *name;
    void (*fuzz)(Text data);
} targets[] = {
    {"numbers", fuzz_numbers}, {"hits-csv", fuzz_hits},       {"hits-npy", fuzz_hits},
    {"hits-tfh", fuzz_hits},   {"decoders", fuzz_decoders},   {"tubes", fuzz_tubes},
    {"results", fuzz_results}, {"truth", fuzz_truth},         {"tuning", fuzz_tuning},
    {"status", fuzz_status},   {"drift", fuzz_drift},         {"config", fuzz_config},
    {"parts", fuzz_parts},     {"field-map", fuzz_field_map}, {"hepmc", fuzz_hepmc},
    {"trigger", fuzz_trigger},
};
static void (*fuzz)(Text data);

/* Without a known target, lists them. */
int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    const char *option = "--target=", *word = *argc > 1 ? (*argv)[1] : "";
    for (size_t i = 0; i < sizeof targets / sizeof *targets; i++)
        if (strncmp(word, option, strlen(option)) == 0 && strcmp(word + strlen(option), targets[i].name) == 0)
            fuzz = targets[i].fuzz;
    for (size_t i = 0; !fuzz && i < sizeof targets / sizeof *targets; i++)
        puts(targets[i].name);
    if (!fuzz)
        exit(*argc > 1);
    return 0;
}

/* zstd may take 2 GiB for such a frame, which libFuzzer would call a finding. */
static bool may_ask_for_long_window(const uint8_t *data, size_t size)
{
    enum { SINGLE_SEGMENT = 0x20, FOUR_BYTE_SIZE = 0x80, WINDOW_OF_128_MIB = 17 << 3 };
    for (size_t at = 0; at + 6 <= size; at++)
        if (memcmp(data + at, "\x28\xB5\x2F\xFD", 4) == 0 &&
            (data[at + 4] & SINGLE_SEGMENT ? data[at + 4] >= FOUR_BYTE_SIZE
                                           : data[at + 5] > WINDOW_OF_128_MIB))
            return true;
    return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (may_ask_for_long_window(data, size))
        return 0;
    table_warnings_go_to(check_warning, NULL);
    error.text[0] = 0;
    fuzz((Text){(const char *)data, (const char *)data + size});
    return 0;
}
