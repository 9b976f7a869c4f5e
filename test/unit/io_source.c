/* The hit source against a plain model (qsort, then drop repeats), on seeded files of every kind, one or
 * several. */
#include "cli/io/hit_file.h"
#include "cli/io/hit_source.h"
#include "cli/io/pipe.h"
#include "test/unit/io_support.h"

#include <sys/stat.h>
#include <unistd.h>

enum { MOST_HITS = 150000, WINDOW = 40 };

typedef enum { ORDERED, WITHIN_WINDOW, LAST_IS_LATE, SHUFFLED, DISORDER_COUNT } Disorder;

/* Compared in this order. */
typedef struct {
    int64_t event_id, time_ns, frac_as, tube_id, drift_um, id;
} Hit;

static Hit written[MOST_HITS], delivered[MOST_HITS];

static int compare_fields(const Hit *one, const Hit *other, bool with_id)
{
    int64_t differences[] = {one->event_id - other->event_id, one->time_ns - other->time_ns,
                             one->frac_as - other->frac_as,   one->tube_id - other->tube_id,
                             one->drift_um - other->drift_um, with_id ? one->id - other->id : 0};
    for (size_t i = 0; i < sizeof differences / sizeof *differences; i++)
        if (differences[i])
            return differences[i] < 0 ? -1 : 1;
    return 0;
}

static int compare_hits(const void *one, const void *other)
{
    return compare_fields(one, other, true);
}

static int compare_order(TfHitKind kind, const Hit *one, const Hit *other)
{
    bool timed = kind == TF_STREAM;
    return compare_hits(
        &(Hit){.event_id = one->event_id, .time_ns = timed * one->time_ns, .frac_as = timed * one->frac_as},
        &(Hit){.event_id = other->event_id,
               .time_ns = timed * other->time_ns,
               .frac_as = timed * other->frac_as});
}

/* Few tubes and coarse times, so that equal keys and exact repeats are common. */
static void invent(TfHitKind kind, Disorder disorder, size_t count, bool has_ids)
{
    size_t group = 1 + random_below(30), tubes = random_below(3) ? 20 : 1000000;
    for (size_t i = 0; i < count; i++) {
        size_t place = disorder == SHUFFLED                         ? random_below(count)
                       : disorder == LAST_IS_LATE && i + 1 == count ? 0
                                                                    : i;
        int64_t key = (int64_t)(place / group) - 100 -
                      (disorder == WITHIN_WINDOW ? (int64_t)random_below(WINDOW + 1) : 0);
        Hit hit = {.tube_id = (int64_t)random_below(tubes),
                   .id = has_ids ? (int64_t)(7 * (count - i)) : (int64_t)i};
        hit.event_id = kind == TF_STREAM ? 0 : key;
        hit.time_ns = kind == TF_STREAM ? key : kind == TF_EVENT_TIMES ? 5 + (int64_t)random_below(2) : 0;
        hit.frac_as = kind == TF_EVENT_DRIFTS ? 0 : (int64_t)(place % group * 2 / group) * 123456789;
        hit.drift_um = kind == TF_EVENT_DRIFTS ? (int64_t)random_below(2) * 1234 : 0;
        written[i] = hit;
    }
}

static void save(const char *path, TfHitKind kind, const Hit *rows, size_t count, bool has_ids, bool as_npy)
{
    static TfHit hits[MOST_HITS];
    static int64_t ids[MOST_HITS], event_ids[MOST_HITS];
    static float drift_cm[MOST_HITS], edep_kev[MOST_HITS];
    for (size_t i = 0; i < count; i++) {
        hits[i] = (TfHit){rows[i].time_ns, (uint32_t)rows[i].frac_as, (int32_t)rows[i].tube_id};
        ids[i] = rows[i].id;
        event_ids[i] = rows[i].event_id;
        drift_cm[i] = (float)rows[i].drift_um * 1e-4F;
        edep_kev[i] = (float)i; /* which must not keep a repeat */
    }
    TfHits batch = {.count = count,
                    .hits = hits,
                    .hit_ids = ids,
                    .event_ids = event_ids,
                    .drift_cm = drift_cm,
                    .edep_kev = edep_kev};
    (void)remove(path);
    TfError error;
    HitLayout layout =
        hit_layout_widest(kind, (has_ids ? WITH_IDS : 0) | (kind == TF_EVENT_TIMES ? 0 : WITH_EDEPS));
    HitWriter *writer =
        hit_writer_open(path, NULL, as_npy ? &hit_format_npy : &hit_format_csv, &layout, 3, &error);
    require(writer && hit_writer_write(writer, &batch, &error) && hit_writer_commit(writer, &error), &error);
}

static size_t take_batch(TfHitKind kind, const TfHits *batch, size_t count)
{
    bool ordered = true;
    require(count + batch->count <= MOST_HITS, NULL);
    for (size_t i = 0; i < batch->count; i++, count++) {
        delivered[count] = (Hit){batch->event_ids ? batch->event_ids[i] : 0,
                                 batch->hits[i].time_ns,
                                 batch->hits[i].time_frac_as,
                                 batch->hits[i].tube_id,
                                 batch->drift_cm ? lroundf(batch->drift_cm[i] * 1e4F) : 0,
                                 batch->hit_ids ? batch->hit_ids[i] : (int64_t)count};
        /* A batch starts with a new key. */
        ordered &= !count || compare_order(kind, &delivered[count - 1], &delivered[count]) < (i ? 1 : 0);
    }
    CHECK(ordered);
    return count;
}

static void check_against_model(size_t written_count, size_t delivered_count, int64_t repeats)
{
    qsort(written, written_count, sizeof(Hit), compare_hits);
    qsort(delivered, delivered_count, sizeof(Hit), compare_hits);
    size_t kept = 0;
    bool same = true;
    for (size_t i = 0; i < written_count; i++)
        if (!i || compare_fields(&written[i - 1], &written[i], false))
            same &= compare_hits(&written[i], &delivered[kept++]) == 0;
    CHECK(same && kept == delivered_count && repeats == (int64_t)(written_count - kept));
}

static void source_agrees_with_model(TfHitKind kind, Disorder disorder, size_t count, size_t batch_hits)
{
    bool has_ids = random_below(2);
    invent(kind, disorder, count, has_ids);
    const char *paths[] = {"hits", "more", "last", NULL};
    size_t file_count = 1 + random_below(3);
    paths[file_count] = NULL;
    for (size_t file = 0, begin = 0, end = 0; file < file_count; file++, begin = end) {
        end = file + 1 == file_count ? count : begin + random_below(count - begin + 1);
        save(paths[file], kind, written + begin, end - begin, has_ids, random_below(2));
    }
    HitSourceOptions options = {.reader = {.threads = 1 + (int)random_below(4)},
                                .more_paths = paths + 1,
                                .window_ns = WINDOW,
                                .never_restart = random_below(2),
                                .batch_hits = batch_hits};
    TfError error;
    HitSource *source = hit_source_open("hits", &options, &error);
    require(source, &error);
    size_t taken = 0;
    int restarts = 0;
    TfHits batch;
    for (HitSourceStep step; (step = hit_source_next(source, &batch, &error)) != HIT_SOURCE_END;) {
        require(step != HIT_SOURCE_FAILED, &error);
        restarts += step == HIT_SOURCE_RESTART;
        taken = step == HIT_SOURCE_RESTART ? 0 : take_batch(kind, &batch, taken);
    }
    HitSourceCounts counts = hit_source_counts(source);
    CHECK(hit_source_kind(source) == kind && counts.hits == (int64_t)taken);
    CHECK(restarts <= (!options.never_restart && counts.sorted_in_memory));
    CHECK(disorder > (kind == TF_STREAM ? WITHIN_WINDOW : ORDERED) || !counts.sorted_in_memory);
    hit_source_close(source);
    check_against_model(count, taken, counts.repeats);
    if (count == MOST_HITS)
        return;
    HitBuffer all;
    require(hit_source_load("hits", &options, &all, &counts.repeats, &error) &&
                hit_buffer_view(&all, 0, all.count, 0, 1, &batch, &error),
            &error);
    check_against_model(count, take_batch(kind, &batch, 0), counts.repeats);
    hit_buffer_release(&all);
}

static void a_file_too_large_to_sort_is_refused(void)
{
    write_text("hits", "tube_id,time_ns\n1,30\n1,20\n1,10\n");
    TfError error;
    HitSource *source =
        hit_source_open("hits", &(HitSourceOptions){.sort_limit_bytes = 2 * SORT_BYTES_PER_HIT}, &error);
    require(source, &error);
    CHECK(hit_source_next(source, &(TfHits){0}, &error) == HIT_SOURCE_FAILED);
    CHECK_CONTAINS(error.text, "hits: has over 2 hits");
    CHECK_CONTAINS(error.text, "sort them first");
    hit_source_close(source);
}

static void a_jobs_memory_limit_counts(void)
{
    const char *folders[] = {"groups", "groups/job", "groups/job/task", "groups/memory", "groups/memory/job"};
    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++)
        require(mkdir(folders[i], 0777) == 0, NULL);
    write_text("groups/job/task/memory.max", "max\n");
    write_text("groups/job/memory.max", "5000\n");
    write_text("groups/memory/job/memory.limit_in_bytes", "9000\n");
    write_text("groups/memory/memory.limit_in_bytes", "7000\n");
    write_text("list", "0::/job/task\n");
    CHECK(control_group_limit_bytes("list", "groups") == 5000);
    write_text("list", "5:cpu:/job\n4:memory:/job\n0::/\n");
    CHECK(control_group_limit_bytes("list", "groups") == 7000);
    write_text("list", "0::/other\n");
    CHECK(control_group_limit_bytes("list", "groups") == SIZE_MAX);
}

static void an_unknown_tube_is_named(void)
{
    const TfTube tubes[] = {{.tube_id = 900000}, {.tube_id = 3}};
    HitSourceOptions options = {.reader = {.tubes = tubes, .tube_count = 2}};
    TfError error;
    write_text("hits", "tube_id,time_ns\n3,1\n900000,2\n\n4,3\n");
    CHECK(!hit_source_load("hits", &options, &(HitBuffer){0}, &(int64_t){0}, &error));
    CHECK_CONTAINS(error.text, "hits:5: tube_id '4' is not a tube of the geometry");
    written[0] = (Hit){.tube_id = 900001};
    save("hits", TF_STREAM, written, 1, false, true);
    CHECK(!hit_source_load("hits", &options, &(HitBuffer){0}, &(int64_t){0}, &error));
    CHECK_CONTAINS(error.text, "hits[0]: tube_id 900001 is not a tube of the geometry");
}

static void send(int descriptor, const char *text)
{
    require(write(descriptor, text, strlen(text)) == (ssize_t)strlen(text), NULL);
}

/* The pipe stays open throughout, so waiting for more would hang. */
static void a_live_pipe_yields_what_is_settled(bool sends_late_hit)
{
    int ends[2];
    require(pipe(ends) == 0 && dup2(ends[0], STDIN_FILENO) >= 0, NULL);
    send(ends[1], "tube_id,time_ns\n1,105\n2,100\n3,111.5\n4,11");
    TfError error;
    HitSource *source = hit_source_open("-", &(HitSourceOptions){.window_ns = 10}, &error);
    require(source, &error);
    TfHits batch;
    CHECK(hit_source_next(source, &batch, &error) == HIT_SOURCE_BATCH && batch.count == 1 &&
          batch.hit_ids[0] == 1);
    send(ends[1], "6\n");
    CHECK(hit_source_next(source, &batch, &error) == HIT_SOURCE_BATCH && batch.count == 1 &&
          batch.hits[0].time_ns == 105);
    if (sends_late_hit) {
        send(ends[1], "5,106\n# a comment\n6,105\n");
        CHECK(hit_source_next(source, &batch, &error) == HIT_SOURCE_FAILED);
        CHECK_CONTAINS(error.text, "standard input:8: this hit is 11 ns behind");
    }
    hit_source_close(source);
    require(close(ends[0]) == 0 && close(ends[1]) == 0, NULL);
}

static void counting_ids_are_left_out(void)
{
    write_text("hits", "hit_id,tube_id,time_ns\n0,1,10\n1,2,10.5\n2,3,14.25\n");
    HitBuffer original, laid_out = {0};
    HitCopies copies;
    TfHits batch;
    TfError error;
    require(hit_source_load("hits", &(HitSourceOptions){0}, &original, &(int64_t){0}, &error) &&
                hit_copies_plan(&original, 4, &copies, &error) &&
                hit_copies_lay_out(&copies, 5, 7, 2, &laid_out, &batch, &error),
            &error);
    CHECK(copies.period_ns == 7 && copies.hit_count == 12); /* 4.25 + 4.25 / 2, rounded up */
    CHECK(!batch.hit_ids && batch.hits[0].time_ns == 21 && batch.hits[6].time_ns == 35 &&
          batch.hits[6].tube_id == 3);
    hit_buffer_release(&original);
    hit_buffer_release(&laid_out);
}

static void files_agree_on_energies_where_those_are_read(void)
{
    write_text("hits", "tube_id,time_ns\n1,5\n");
    write_text("more", "tube_id,time_ns,edep_kev\n1,9,2\n");
    HitSourceOptions options = {.more_paths = (const char *[]){"more", NULL}};
    HitBuffer hits;
    TfError error;
    CHECK(!hit_source_load("hits", &options, &hits, &(int64_t){0}, &error));
    CHECK_CONTAINS(error.text, "only one of hits and more has the column edep_kev");
    options.drops_energies = true;
    require(hit_source_load("hits", &options, &hits, &(int64_t){0}, &error), &error);
    CHECK(hits.count == 2 && !hits.edep_kev);
    hit_buffer_release(&hits);
}

static void a_stopped_spool_gives_up_all_that_it_took(void)
{
    int ends[2];
    atomic_size_t held = 0;
    char text[8] = "";
    size_t count = sizeof text;
    TfError error;
    Crew *crew = crew_open(1, &error);
    Spool *spool = crew && pipe(ends) == 0 ? spool_open(ends[0], &held) : NULL;
    if (!CHECK(spool != NULL))
        return;
    CHECK(write(ends[1], "hits", 4) == 4 && spool_wait(spool, 60000) == SPOOL_READY && held == 4);
    spool_stop(spool);
    CHECK(spool_wait(spool, 0) == SPOOL_READY && spool_read(spool, crew, text, &count, &error));
    CHECK(count == 4 && strcmp(text, "hits") == 0 && held == 0 && spool_wait(spool, 60000) == SPOOL_ENDED);
    spool_close(spool);
    crew_close(crew);
    CHECK(close(ends[0]) == 0 && close(ends[1]) == 0);
}

int main(void)
{
    for (int kind = TF_STREAM; kind <= TF_EVENT_DRIFTS; kind++) {
        for (int disorder = ORDERED; disorder < DISORDER_COUNT; disorder++) {
            for (int i = 0; i < 12; i++)
                source_agrees_with_model(kind, disorder, i ? random_below(3000) : 0, 1 + random_below(300));
            if (kind == TF_STREAM || disorder == kind) /* enough hits for several threads */
                source_agrees_with_model(kind, disorder, MOST_HITS, 0);
        }
    }
    files_agree_on_energies_where_those_are_read();
    a_file_too_large_to_sort_is_refused();
    a_jobs_memory_limit_counts();
    an_unknown_tube_is_named();
    a_live_pipe_yields_what_is_settled(false);
    a_live_pipe_yields_what_is_settled(true);
    a_stopped_spool_gives_up_all_that_it_took();
    counting_ids_are_left_out();
    return checks_result();
}
