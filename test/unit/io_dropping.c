/* Bad rows, dropped or refused, and repeats. Row r of a damaged file has tube r % 100 and time 10 r ns. */
#include "cli/io/hit_source.h"
#include "cli/io/hit_tfh.h"
#include "cli/io/table.h"
#include "test/unit/io_support.h"

enum { TUBES = 100, ROWS = 5 * BLOCK_HITS, MOST_BYTES = 1 << 17 };

typedef struct {
    int64_t dropped[DROP_CAUSES], kept, last_id;
    int warnings;
} Reading;

static void count_warning(void *reading, const char *line)
{
    CHECK_CONTAINS(line, "is cut off");
    ((Reading *)reading)->warnings++;
}

static Reading read_dropping(const char *path, size_t wanted)
{
    TfTube tubes[TUBES] = {0};
    for (int i = 0; i < TUBES; i++)
        tubes[i].tube_id = i;
    Reading reading = {.last_id = -1};
    HitReaderOptions options = {tubes,
                                TUBES,
                                .threads = 2,
                                .warn = count_warning,
                                .warn_context = &reading,
                                .dropped_rows = reading.dropped};
    TfError error;
    HitReader *reader = hit_reader_open(path, &options, &error);
    require(reader, &error);
    HitBuffer hits = hit_reader_empty_buffer(reader);
    for (size_t count = 1; count;)
        require(hit_reader_append(reader, wanted, &hits, &count, &error), &error);
    bool are_right = true;
    for (size_t i = 0; i < hits.count; i++) {
        int64_t id = hit_buffer_id(&hits, i);
        are_right &=
            id > reading.last_id && hits.hits[i].time_ns == 10 * id && hits.hits[i].tube_id == id % TUBES;
        reading.last_id = id;
    }
    CHECK(are_right);
    reading.kept = (int64_t)hits.count;
    hit_buffer_release(&hits);
    hit_reader_close(reader);
    return reading;
}

static void expect(const char *path, Reading wanted, int line)
{
    for (size_t step = 1; step <= 10000; step *= 100) {
        Reading got = read_dropping(path, step);
        check(memcmp(got.dropped, wanted.dropped, sizeof got.dropped) == 0, "the counts", __FILE__, line);
        check(got.kept == wanted.kept && got.last_id == wanted.last_id, "the hits", __FILE__, line);
        check(got.warnings == wanted.warnings, "the warnings", __FILE__, line);
    }
}

#define EXPECT(path, ...) expect(path, (Reading){__VA_ARGS__}, __LINE__)

static void test_csv(void)
{
    write_text("a.csv", "tube_id,time_ns\n0,0\n100,10\n-1,20\n3,nan\n4,1e30\n5,-inf\n\n# a remark\n6,60\n"
                        "\x01\xFF\n8,80,1\n9,\"90\nx,100\n11,\ntube_id,time_ns\n13,\"1,5e30\"\n14,140.0\n15");
    EXPECT("a.csv", {2, 4, 7}, .kept = 3, .last_id = 14);
    write_text("a.csv", "hit_id,event_id,tube_id,drift_cm\n0,1,0,0.1\n1,1,1,-0.1\n2,1.5,2,0.1\n");
    EXPECT("a.csv", {0, 1, 1}, .kept = 1, .last_id = 0);
    write_text("a.csv", "tube_id,time_ns\na\nb\nc\n");
    EXPECT("a.csv", {0, 0, 3}, .kept = 0, .last_id = -1);
}

static void test_long_line(void)
{
    FILE *file = fopen("a.csv", "w");
    require(file && fprintf(file, "tube_id,time_ns\n0,0\n%0*d\n2,20\n", 4 * MAX_LINE_BYTES, 1) > 0 &&
                fclose(file) == 0,
            NULL);
    EXPECT("a.csv", {0, 0, 1}, .kept = 2, .last_id = 2);
    Lines lines = {.input = input_open("a.csv", &(TfError){{0}}), .outlasts_long_lines = true};
    for (Text line = text_of(""); line.begin;)
        require(lines.input && lines_next(&lines, &line, &(TfError){{0}}), NULL);
    CHECK(lines.taken == 4 && lines.capacity < 2 * (size_t)MAX_LINE_BYTES);
    input_close(lines.input);
    lines_release(&lines);
}

static void write_hits(const HitFormat *format, const TfHit *hits, size_t count)
{
    TfError error;
    HitWriter *writer =
        hit_writer_open("a", NULL, format, &(HitLayout){.hit_count = (int64_t)count}, 1, &error);
    require(writer && hit_writer_write(writer, &(TfHits){.count = count, .hits = hits}, &error) &&
                hit_writer_commit(writer, &error),
            &error);
}

/* Row 7 and the last are on no tube. Returns the file's bytes. */
static size_t write_rows(const HitFormat *format, int64_t time_in_row_600_ns, char *bytes)
{
    static TfHit hits[ROWS];
    for (int row = 0; row < ROWS; row++)
        hits[row] = (TfHit){10 * (int64_t)row, 0, row == 7 || row == ROWS - 1 ? TUBES : row % TUBES};
    hits[600].time_ns = time_in_row_600_ns;
    write_hits(format, hits, ROWS);
    return read_file("a", bytes, MOST_BYTES);
}

static void test_npy(void)
{
    enum { ROW_BYTES = 10 };
    static char bytes[MOST_BYTES];
    size_t count = write_rows(&hit_format_npy, INT64_MAX, bytes);
    EXPECT("a", {2, 1, 0}, .kept = ROWS - 3, .last_id = ROWS - 2);
    write_file("a", bytes, count - ROW_BYTES - 1);
    EXPECT("a", {1, 1, 1}, .kept = ROWS - 4, .last_id = ROWS - 3, .warnings = 1);
}

static void test_tfh(void)
{
    static char bytes[MOST_BYTES], changed[MOST_BYTES];
    size_t count = write_rows(&hit_format_tfh, 6000, bytes), third = 2 * sizeof(Block);
    EXPECT("a", {2, 0, 0}, .kept = ROWS - 2, .last_id = ROWS - 2);
    write_file("a", bytes, count - 1);
    EXPECT("a", {1, 0, BLOCK_HITS}, .kept = ROWS - BLOCK_HITS - 1, .last_id = ROWS - BLOCK_HITS - 1,
           .warnings = 1);

    memcpy(mempcpy(mempcpy(changed, bytes, third), "\x89TFH?", 5), bytes + third, count - third);
    write_file("a", changed, count + 5);
    EXPECT("a", {2, 0, 1}, .kept = ROWS - 2, .last_id = ROWS - 2);
    memcpy(mempcpy(changed, bytes, third + 99), bytes + third + 102, count - third - 102);
    write_file("a", changed, count - 3);
    EXPECT("a", {2, 0, BLOCK_HITS}, .kept = ROWS - BLOCK_HITS - 2, .last_id = ROWS - 2);
    memcpy(changed, bytes, count);
    changed[third + 99] ^= 1; /* with every header sound */
    write_file("a", changed, count);
    EXPECT("a", {2, 0, BLOCK_HITS}, .kept = ROWS - BLOCK_HITS - 2, .last_id = ROWS - 2);

    Block block;
    memcpy(&block, bytes + third, sizeof block);
    block.words[500] |= htole64(0xFFFF0000);
    block.checksum = htole64(checksum_of(&block));
    memcpy(bytes + third, &block, sizeof block);
    write_file("a", bytes, count);
    EXPECT("a", {2, 1, 0}, .kept = ROWS - 3, .last_id = ROWS - 2);
}

/* As a file and from a pipe, by a reader that drops nothing. */
static void expect_refusal(const char *bytes, size_t count, const char *cause)
{
    write_file("a", bytes, count);
    FILE *pipe = popen("cat a", "r"); // NOLINT(cert-env33-c)
    require(pipe, NULL);
    char pipe_path[32];
    (void)snprintf(pipe_path, sizeof pipe_path, "/dev/fd/%d", fileno(pipe));
    for (int from_pipe = 0; from_pipe < 2; from_pipe++) {
        TfError error = {""};
        HitReader *reader = hit_reader_open(from_pipe ? pipe_path : "a", &(HitReaderOptions){0}, &error);
        bool ok = reader;
        for (TfHits batch = {.count = 1}; ok && batch.count;)
            ok = hit_reader_next(reader, ROWS, &batch, &error);
        CHECK(!ok);
        CHECK_CONTAINS(error.text, cause);
        hit_reader_close(reader);
    }
    (void)pclose(pipe);
}

static void test_refused_tfh(void)
{
    static char bytes[MOST_BYTES], changed[MOST_BYTES];
    size_t count = write_rows(&hit_format_tfh, 6000, bytes), block = sizeof(Block);
    for (const size_t *cut = (const size_t[]){5, block, block + 8, count - 1, 0}; *cut; cut++)
        expect_refusal(bytes, *cut, "is cut off");
    memcpy(mempcpy(changed, bytes, count), bytes, count);
    expect_refusal(changed, 2 * count, "does not follow the one before");
    memcpy(changed + block, bytes + 2 * block, count - 2 * block);
    expect_refusal(changed, count - block, "does not follow the one before");
    for (const size_t *at = (const size_t[]){6, 17, 5000, 8191, 8192, 9000, 0}; *at; at++) {
        ((char *)memcpy(changed, bytes, count))[*at] = 0x55;
        expect_refusal(changed, count,
                       *at < block ? "the block at byte 0 fails its checksum"
                                   : "the block at byte 8192 fails its checksum");
    }
}

/* The hit at `first` comes again `span` rows later, and those between share its time. */
static void test_repeat_in_tfh(int first, int span)
{
    static TfHit hits[2000];
    enum { COUNT = sizeof hits / sizeof *hits };
    for (int row = 0; row < COUNT; row++)
        hits[row] = (TfHit){300 * (int64_t)(row >= first && row <= first + span ? first : row), 0,
                            1 + (row == first + span ? first : row) * 61 % 4500};
    write_hits(&hit_format_tfh, hits, COUNT);
    TfError error;
    HitSource *source = hit_source_open(
        "a", &(HitSourceOptions){.reader.threads = 2, .window_ns = DEFAULT_WINDOW_NS}, &error);
    require(source, &error);
    HitSourceStep step = HIT_SOURCE_BATCH;
    while (step == HIT_SOURCE_BATCH)
        step = hit_source_next(source, &(TfHits){0}, &error);
    HitSourceCounts counts = hit_source_counts(source);
    CHECK(step == HIT_SOURCE_END && counts.repeats == 1 && counts.hits == COUNT - 1);
    hit_source_close(source);
}

static void test_bad_header(void)
{
    int64_t dropped[DROP_CAUSES];
    TfError error;
    write_text("a.csv", "straw,time_ns\n1,2\n");
    CHECK(!hit_reader_open("a.csv", &(HitReaderOptions){.dropped_rows = dropped}, &error));
    CHECK_CONTAINS(error.text, "no column is named tube_id");
}

int main(void)
{
    test_csv();
    test_long_line();
    test_npy();
    test_tfh();
    test_refused_tfh();
    static const int places[][2] = {{0, 1},    {2, 2},    {500, 1},  {500, 2},  {500, 3},  {500, 4},
                                    {500, 40}, {1017, 3}, {1019, 1}, {1019, 6}, {1000, 50}};
    for (size_t i = 0; i < sizeof places / sizeof *places; i++)
        test_repeat_in_tfh(places[i][0], places[i][1]);
    test_bad_header();
    return checks_result();
}
