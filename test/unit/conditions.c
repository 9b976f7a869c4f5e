/* The screen against a plain sort, the drift polynomials against their table, and the interface's checks. */
#include "finder/detector/drift.h"
#include "finder/stages/fit/helix.h"
#include "finder/stream/screen.h"
#include "test/unit/stage_support.h"

#include <string.h>

enum { TUBES = 4542, HITS = 100000 };

typedef struct {
    TfHit hit;
    int64_t id;
} Numbered;

static TfTubeStatus status[TUBES];
static TfHit hits[HITS];
static Numbered wanted[HITS];
static size_t wanted_count;

static int compare_numbered(const void *left, const void *right)
{
    const Numbered *a = left, *b = right;
    if (a->hit.time_ns != b->hit.time_ns)
        return a->hit.time_ns < b->hit.time_ns ? -1 : 1;
    if (a->hit.time_frac_as != b->hit.time_frac_as)
        return a->hit.time_frac_as < b->hit.time_frac_as ? -1 : 1;
    return a->id < b->id ? -1 : 1;
}

static TfHit hit_at(int64_t eighths, int32_t tube_id)
{
    return (TfHit){eighths >> 3, (uint32_t)(eighths & 7) * (TF_AS_PER_NS / 8), tube_id};
}

/* Whole eighths of a ns, so that many hits tie. They start below 0, and one stretch is a crowd. */
static void draw_hits(double reach_ns)
{
    for (int32_t i = 0; i < TUBES; i++)
        status[i] = (TfTubeStatus){i + 1, i % 50 < 3 ? (TfTubeState)(i % 50) : TF_TUBE_GOOD,
                                   floor(8 * uniform(-reach_ns, reach_ns)) / 8};
    int64_t eighths = -100000;
    wanted_count = 0;
    for (int64_t i = 0; i < HITS; i++) {
        eighths += i / 10000 == 3 ? 0 : (int64_t)uniform(0, 12);
        const TfTubeStatus *tube = &status[(int)uniform(0, TUBES)];
        hits[i] = hit_at(eighths, tube->tube_id);
        if (tube->state == TF_TUBE_GOOD)
            wanted[wanted_count++] =
                (Numbered){hit_at(eighths - (int64_t)(8 * tube->time_offset_ns), tube->tube_id), i};
    }
    qsort(wanted, wanted_count, sizeof *wanted, compare_numbered);
}

static bool come_next(const TfHits *passed, size_t *seen)
{
    for (size_t i = 0; i < passed->count; i++, ++*seen)
        if (*seen == wanted_count || passed->hit_ids[i] != wanted[*seen].id ||
            memcmp(&passed->hits[i], &wanted[*seen].hit, sizeof(TfHit)) != 0)
            return false;
    return true;
}

static void screen_in_pieces(Screen *screen, const Channels *channels, const TfSettings *settings,
                             double most)
{
    TfError error;
    size_t seen = 0;
    bool agrees = true;
    for (size_t first = 0, count; agrees && first < HITS; first += count) {
        count = (size_t)fmin(uniform(most / 2, most), (double)(HITS - first));
        TfHits piece = {.count = count, .hits = hits + first}, passed, settled = {0};
        bool last = first + count == HITS;
        agrees = screen_hits(screen, channels, settings, &piece, last, &passed, &error) &&
                 come_next(&passed, &seen);
        if (agrees && !last && uniform(0, 1) < 0.3) {
            int64_t promised_ns = screen_catch_up(screen, channels, hits[first + count].time_ns, &settled);
            agrees = come_next(&settled, &seen) &&
                     (seen == wanted_count || wanted[seen].hit.time_ns >= promised_ns);
        }
    }
    TfTally tally = {0};
    screen_tally(screen, &tally);
    CHECK(agrees && seen == wanted_count);
    CHECK(tally.dead_tube_hits && tally.noisy_tube_hits && tally.hits == HITS - wanted_count);
}

static void test_screen(Fixture *fixture, double reach_ns)
{
    draw_hits(reach_ns);
    TfSettings settings = {.status = status,
                           .status_count = TUBES,
                           .threads = 3,
                           .range_begin = INT64_MIN,
                           .range_end = INT64_MAX};
    Channels channels;
    TfError error;
    require(channels_build(&settings, fixture->table.tubes, fixture->table.count, &(Drift){0},
                           &fixture->bunch.detector, fixture->places, &channels, &error),
            "the channels");
    CHECK(fixture->bunch.detector.dead_count == 2 * 91);
    Screen screen = {0};
    screen_in_pieces(&screen, &channels, &settings, reach_ns < 100 ? 20 : 2000);
    screen_in_pieces(&screen, &channels, &settings, 2 * HITS);

    TfHits passed, backwards = {.count = 2, .hits = (TfHit[]){{5, 0, 1}, {4, 0, 4}}};
    CHECK(!screen_hits(&screen, &channels, &settings, &backwards, false, &passed, &error));
    CHECK(strstr(error.text, "hit 1 is not in time order"));
    screen_free(&screen);
    channels_free(&channels);
}

static void test_drift(double factor)
{
    TfDriftPoint table[51];
    for (int row = 0; row <= 50; row++)
        table[row] = (TfDriftPoint){0.01 * row, factor * drift_ns(0.01 * row), 0.02 - 0.0002 * row};
    TfError error;
    CHECK(drift_check(table, 51, &error));
    Drift drift = drift_for(table, 51);
    CHECK_NEAR(drift.wall_ns, table[50].time_ns, 1e-3);
    for (int row = 0; row <= 50; row++) {
        CHECK_NEAR(isochrone(&drift, (float)table[row].time_ns).radius_cm, table[row].drift_cm, 0.004);
        CHECK_NEAR(sqrtf(hit_variance_cm2(&drift, (float)table[row].drift_cm, 0)), table[row].sigma_cm, 1e-4);
    }
    /* A hit out of time must fit nowhere. */
    bool rises = true;
    for (int time_ns = -500; time_ns < 500; time_ns++)
        rises &=
            isochrone(&drift, (float)time_ns + 1).radius_cm > isochrone(&drift, (float)time_ns).radius_cm;
    CHECK(rises);
}

static void refused(TfSettings settings, const char *cause)
{
    TfError error = {""};
    TfFinder *finder = tf_create(&settings, NULL, NULL, &error);
    check(!finder && strstr(error.text, cause), cause, __FILE__, __LINE__);
    tf_destroy(finder);
}

static void test_refusals(void)
{
    TfSettings settings = tf_default_settings();
    settings.status_count = 2;
    refused(settings, "a count but no items");
    settings.status = (TfTubeStatus[]){{7, TF_TUBE_DEAD, 0}, {7, TF_TUBE_GOOD, 1}};
    refused(settings, "tube 7 is in the status list twice");
    settings.status = (TfTubeStatus[]){{7, TF_TUBE_DEAD, 0}, {8, TF_TUBE_GOOD, NAN}};
    refused(settings, "tube 8 has a time offset");

    settings = tf_default_settings();
    settings.drift_count = 2;
    settings.drift = (TfDriftPoint[]){{0, 0, 0}, {0.5, TF_MAX_SLOW_DRIFT_NS + 1, 0}};
    refused(settings, "from the wall is 1001 ns");

    settings = tf_default_settings();
    settings.cut_count = 1;
    settings.cuts = &(TfCut){"road", 1};
    refused(settings, "no setting 'road'");
    settings.cuts = &(TfCut){"road_cm", NAN};
    refused(settings, "road_cm takes a number");
}

int main(void)
{
    Fixture fixture;
    open_fixture(&fixture);
    test_screen(&fixture, 10);
    test_screen(&fixture, 3000);
    close_fixture(&fixture);
    test_drift(0.5);
    test_drift(1.98);
    test_refusals();
    return checks_result();
}
