/* The public interface, used as an outside program would. Usage: api STREAM.hits.csv STRATEGY... */
#include "test/unit/check.h"
#include "tripletfinder.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_HITS = 1 << 14, CHUNK_HITS = 1500 };

static TfHit hits[MAX_HITS];
static size_t hit_count;

/* What a sink has seen. */
typedef struct {
    uint64_t digest, tracks, hit_ids;
    int64_t id_offset; /* taken off each hit id */
    bool has_gap, refuses, swaps_ids;
} Seen;

static bool read_hits(const char *path)
{
    FILE *file = fopen(path, "r");
    if (!file)
        return false;
    for (char line[128]; hit_count < MAX_HITS && fgets(line, sizeof line, file);) {
        char *cell = strchr(line, ',');
        long tube_id = cell ? strtol(cell + 1, &cell, 10) : 0;
        if (!tube_id) /* the header */
            continue;
        double time_ns = strtod(cell + 1, NULL), whole_ns = floor(time_ns);
        hits[hit_count++] =
            (TfHit){(int64_t)whole_ns, (uint32_t)((time_ns - whole_ns) * TF_AS_PER_NS), (int32_t)tube_id};
    }
    return fclose(file) == 0 && hit_count > 2 * CHUNK_HITS;
}

static void kalman_update(Seen *seen, int64_t word)
{
    seen->digest = (seen->digest ^ seen->digest >> 31 ^ (uint64_t)word) * 0x100000001b3u;
}

static void absorb_track(Seen *seen, const TfTrack *track)
{
    const float helix[] = {track->pt_gev, track->phi_rad, track->tan_lambda, track->d0_cm, track->z0_cm};
    const int64_t counts[] = {track->t0_ns, track->t0_frac_as, track->charge, track->ndf, track->n_hits};
    for (size_t i = 0; i < sizeof helix / sizeof *helix; i++) {
        int32_t bits = 0;
        memcpy(&bits, &helix[i], sizeof bits);
        kalman_update(seen, bits);
        kalman_update(seen, counts[i]);
    }
}

/* Its own inverse. The ends of a chunk's ids still look like a count. */
static int64_t swapped(const Seen *seen, int64_t id)
{
    return id ^ (seen->swaps_ids && id % 100 / 10 == 5);
}

static bool take_tracks(void *context, const TfTracks *tracks, TfError *error)
{
    Seen *seen = context;
    if (seen->refuses) {
        *error = (TfError){"the sink is full"};
        return false;
    }
    int64_t next = 0;
    for (size_t i = 0; i < tracks->count; i++) {
        const TfTrack *track = &tracks->tracks[i];
        absorb_track(seen, track);
        for (int32_t hit = 0; hit < track->n_hits; hit++)
            kalman_update(seen, swapped(seen, tracks->hit_ids[track->first_hit + hit] - seen->id_offset));
        seen->has_gap |= track->first_hit != next;
        next += track->n_hits;
    }
    seen->has_gap |= (size_t)next != tracks->hit_id_count;
    seen->tracks += tracks->count;
    seen->hit_ids += tracks->hit_id_count;
    return true;
}

static TfFinder *create(TfStrategy strategy, TfHitKind kind, Seen *seen)
{
    TfSettings settings = tf_default_settings();
    settings.strategy = strategy;
    settings.kind = kind;
    for (int i = 0; i < TF_STRATEGIES; i++)
        settings.sizes[i].chunk_hits = CHUNK_HITS;
    TfError error;
    TfFinder *finder = tf_create(&settings, take_tracks, seen, &error);
    if (!finder) {
        printf("tf_create: %s\n", error.text);
        exit(EXIT_FAILURE);
    }
    return finder;
}

/* Spoils its buffer after each push, as a caller may. */
static bool run(TfFinder *finder, size_t push_size, const int64_t *ids, TfTally *tally, TfError *error)
{
    static TfHit buffer[MAX_HITS];
    for (size_t first = 0; first < hit_count; first += push_size) {
        size_t count = hit_count - first < push_size ? hit_count - first : push_size;
        memcpy(buffer, hits + first, count * sizeof *buffer);
        TfHits batch = {.count = count, .hits = buffer, .hit_ids = ids ? ids + first : NULL};
        if (!tf_push(finder, &batch, error) || !tf_push(finder, &(TfHits){0}, error))
            return false;
        memset(buffer, 0xff, count * sizeof *buffer);
    }
    return tf_flush(finder, tally, error);
}

static Seen cpu_tracks(void)
{
    Seen seen = {0};
    TfError error;
    TfFinder *finder = create(TF_CPU, TF_STREAM, &seen);
    CHECK(run(finder, hit_count, NULL, NULL, &error));
    CHECK(seen.tracks > 100);
    tf_destroy(finder);
    return seen;
}

/* One finder takes every run, so this also shows that a flush leaves nothing behind. */
static void test_push_sizes(TfStrategy strategy, const Seen *expected)
{
    const size_t sizes[] = {1, 7, CHUNK_HITS - 1, CHUNK_HITS, CHUNK_HITS + 1, MAX_HITS};
    Seen seen = {0};
    TfError error;
    TfFinder *finder = create(strategy, TF_STREAM, &seen);
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        TfTally tally = {0};
        seen = (Seen){0};
        CHECK(tf_flush(finder, &tally, &error) && !tally.hits && !seen.tracks);
        CHECK(run(finder, sizes[i], NULL, &tally, &error));
        CHECK(seen.digest == expected->digest && !seen.has_gap);
        CHECK(tally.hits == hit_count && tally.tracks == seen.tracks && tally.hits_on_tracks == seen.hit_ids);
        CHECK(tally.strategy == (strategy == TF_AUTO ? TF_CPU : strategy) && tally.chunks > 1);
    }
    tf_destroy(finder);
}

static void test_own_hit_ids(TfStrategy strategy, const Seen *expected, bool swaps_ids)
{
    static int64_t ids[MAX_HITS];
    Seen seen = {.id_offset = (int64_t)1 << 60, .swaps_ids = swaps_ids};
    for (size_t i = 0; i < hit_count; i++)
        ids[i] = seen.id_offset + swapped(&seen, (int64_t)i);
    TfError error;
    TfFinder *finder = create(strategy, TF_STREAM, &seen);
    CHECK(run(finder, 1000, ids, NULL, &error) && seen.digest == expected->digest);
    tf_destroy(finder);
}

static void check_cause(bool succeeded, const TfError *error, const char *cause)
{
    if (!CHECK(!succeeded && strstr(error->text, cause)))
        printf("wanted '%s', got '%s'\n", cause, succeeded ? "success" : error->text);
}

static void check_run_fails(TfStrategy strategy, size_t push_size, Seen seen, const char *cause)
{
    TfError error = {""};
    TfFinder *finder = create(strategy, TF_STREAM, &seen);
    check_cause(run(finder, push_size, NULL, NULL, &error), &error, cause);
    tf_destroy(finder);
}

/* The bad hit comes inside a push, and first in one. */
static void check_hit_refused(TfStrategy strategy, TfHit bad, const char *cause)
{
    TfHit good = hits[CHUNK_HITS];
    hits[CHUNK_HITS] = bad;
    check_run_fails(strategy, MAX_HITS, (Seen){0}, cause);
    check_run_fails(strategy, CHUNK_HITS, (Seen){0}, cause);
    hits[CHUNK_HITS] = good;
}

static void test_failures(TfStrategy strategy)
{
    TfHit good = hits[CHUNK_HITS];
    check_hit_refused(strategy, (TfHit){hits[CHUNK_HITS - 1].time_ns - 1, 0, good.tube_id}, "time order");
    check_hit_refused(strategy, (TfHit){good.time_ns, good.time_frac_as, 99999}, "tube 99999");
    check_hit_refused(strategy, (TfHit){good.time_ns, good.time_frac_as, -1}, "tube -1");
    check_run_fails(strategy, 100, (Seen){.refuses = true}, "the sink is full");
}

static void test_catching_up(TfStrategy strategy, const Seen *expected)
{
    Seen seen = {0};
    TfError error = {""};
    TfFinder *finder = create(strategy, TF_STREAM, &seen);
    bool ok = true;
    for (size_t first = 0, count = 0; ok && first < hit_count; first += count) {
        count = hit_count - first < 97 ? hit_count - first : 97;
        ok = tf_catch_up(finder, hits[first].time_ns, &error) &&
             tf_push(finder, &(TfHits){.count = count, .hits = hits + first}, &error);
    }
    TfTally tally = {0};
    CHECK(ok && tf_flush(finder, &tally, &error) && seen.digest == expected->digest && tally.chunks > 5);
    CHECK(tf_catch_up(finder, hits[0].time_ns + 1, &error));
    check_cause(tf_push(finder, &(TfHits){.count = 1, .hits = hits}, &error), &error, "tf_catch_up");
    tf_destroy(finder);
}

static void test_destroy_without_flush(TfStrategy strategy)
{
    Seen seen = {0};
    TfError error;
    TfFinder *finder = create(strategy, TF_STREAM, &seen);
    CHECK(tf_push(finder, &(TfHits){.count = hit_count, .hits = hits}, &error));
    tf_destroy(finder);
    tf_destroy(NULL);
}

static void check_events_refused(TfHitKind kind, const int64_t *event_ids, const char *cause)
{
    Seen seen = {0};
    TfError error = {""};
    TfFinder *finder = create(TF_CPU, kind, &seen);
    TfHits batch = {.count = 2, .hits = hits, .event_ids = event_ids};
    check_cause(tf_push(finder, &batch, &error) && tf_flush(finder, NULL, &error), &error, cause);
    tf_destroy(finder);
}

static void check_settings_refused(TfSettings *settings, const char *cause)
{
    TfError error = {""};
    settings->struct_bytes = tf_default_settings().struct_bytes;
    settings->edep_scale = 1;
    TfFinder *finder = tf_create(settings, take_tracks, NULL, &error);
    check_cause(finder != NULL, &error, cause);
    tf_destroy(finder);
}

static void test_null_arguments(void)
{
    Seen seen = {0};
    TfError error = {""};
    TfFinder *finder = create(TF_CPU, TF_STREAM, &seen);
    const TfHits some = {.count = 2, .hits = hits};
    check_cause(tf_create(NULL, NULL, NULL, &error), &error, "settings must not be NULL");
    check_cause(tf_push(NULL, &some, &error), &error, "finder must not be NULL");
    check_cause(tf_push(finder, NULL, &error), &error, "hits must not be NULL");
    check_cause(tf_push(finder, &(TfHits){.count = 2}, &error), &error, "TfHits.hits must not be NULL");
    check_cause(tf_catch_up(NULL, 0, &error), &error, "finder must not be NULL");
    check_cause(tf_flush(NULL, NULL, &error), &error, "finder must not be NULL");
    check_settings_refused(&(TfSettings){.status_count = 1}, "status_count");
    check_settings_refused(&(TfSettings){.drift_count = 1}, "drift_count");
    check_settings_refused(&(TfSettings){.cut_count = 1}, "cut_count");
    CHECK(!tf_card(0, NULL, &error) && !tf_time_bare_copy(NULL, &(double){0}, &error) &&
          !tf_time_bare_copy(&(TfTally){0}, NULL, NULL));
    tf_init_settings(NULL, tf_default_settings().struct_bytes);
    CHECK(!tf_margin_ns(NULL) && !tf_pull(NULL) && !tf_pull_skip(NULL, &(TfSkip){0}) &&
          !tf_pull_skip(finder, NULL));
    CHECK(!tf_cut_info(NULL, 0, NULL) && !tf_cut_warning(NULL, NULL) && !tf_check_cut((TfCut){0}, NULL));
    CHECK(!tf_join_skips(NULL, &(TfSkip){0}) && !tf_join_skips(&(TfSkip){0}, NULL));

    /* Without a place for the message, calls work and fail as with one. */
    CHECK(tf_push(finder, &some, NULL) && tf_catch_up(finder, hits[2].time_ns + 1, NULL));
    CHECK(!tf_push(finder, &some, NULL) && !tf_flush(NULL, NULL, NULL) && !tf_create(NULL, NULL, NULL, NULL));
    CHECK(!tf_check_target((TfTarget){.x_cm = 9}, NULL) && !tf_check_sizes((TfSizes){.streams = -1}, NULL));
    tf_destroy(finder);
}

static void test_misuse(void)
{
    check_events_refused(TF_EVENT_TIMES, (const int64_t[]){5, 4}, "event 4");
    check_events_refused(TF_EVENT_TIMES, NULL, "event ids");
    check_events_refused(TF_EVENT_DRIFTS, (const int64_t[]){4, 4}, "drift radii");
    check_settings_refused(&(TfSettings){.field_tesla = NAN}, "field");
    check_settings_refused(&(TfSettings){.field_tesla = 2, .threads = -1}, "threads");
    check_settings_refused(&(TfSettings){.search = TF_SEARCH_CLASSIC, .events = true}, "need fitted tracks");
    check_settings_refused(&(TfSettings){.field_tesla = 0, .v0s = true}, "and so a field");
    check_settings_refused(&(TfSettings){.field_tesla = 2, .sizes[TF_CPU].chunk_hits = -1}, "out of range");
    check_settings_refused(&(TfSettings){.field_tesla = 2, .tubes = &(TfTube){0}}, "tube table");
}

int main(int argc, char **argv)
{
    if (!CHECK(argc > 2 && read_hits(argv[1])))
        return checks_result();
    Seen expected = cpu_tracks();
    test_misuse();
    test_null_arguments();
    for (int word = 2; word < argc; word++) {
        TfStrategy strategy = TF_AUTO;
        while (strategy < TF_STRATEGIES && strcmp(tf_strategy_names[strategy], argv[word]) != 0)
            strategy++;
        printf("%s\n", argv[word]);
        test_push_sizes(strategy, &expected);
        test_own_hit_ids(strategy, &expected, false);
        test_own_hit_ids(strategy, &expected, true);
        test_catching_up(strategy, &expected);
        test_failures(strategy);
        test_destroy_without_flush(strategy);
    }
    return checks_result();
}
