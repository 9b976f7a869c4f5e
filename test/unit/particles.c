/* The parts of the particle fit against libm, finite differences and sums worked by hand; and energies on
 * their way through the C interface. Usage: particles STREAM.hits.csv, with edep_kev */
#include "cli/io/hit_source.h"
#include "finder/base/hash.h"
#include "finder/stages/particles/plain.h"
#include "finder/stages/particles/split.h"
#include "test/unit/check.h"

#include <stdlib.h>
#include <string.h>

static void test_numbers(void)
{
    for (int32_t step = -26; step <= 26; step++) {
        double value = 0.117 * step;
        CHECK_NEAR(arctangent((float)sin(value), (float)cos(value)), value, 1e-5);
        CHECK_NEAR(exponential((float)(9 * value)) / exp(9 * value), 1, 1e-5);
        CHECK_NEAR(logarithm((float)exp(9 * value)), 9 * value, 2e-5);
    }
    CHECK_NEAR(chi2_tail(3.8415f, 1), 0.05, 1e-4);
    CHECK_NEAR(chi2_tail(18.307f, 10), 0.05, 1e-4);
    CHECK_NEAR(chi2_tail(22.337f, 23), 0.5, 1e-4);
    CHECK_NEAR(chi2_tail(1e6f, 64), 0, 1e-4);
}

static const Bunch bunch = {.detector.terrain = {.inner_cm = 16, .outer_cm = 41},
                            .physics = {.field = {1, (float)(1 / (2 * TF_GEV_PER_TESLA_CM))},
                                        .matter = {.from_radius_cm = 1,
                                                   .to_radius_cm = 15,
                                                   .inner_x0_per_cm = 0.007f,
                                                   .thins_z_cm = 100,
                                                   .ends_z_cm = 100,
                                                   .scatter_gev = 0.0121f}}};

static Stride proton_stride(Slowing slowing, float path, Pose *pose)
{
    float x0 = 0;
    return take_stride(&bunch, mass_gev_of(TF_PROTON), slowing, (Deflection){1, 0}, path, pose, &x0);
}

static void test_stride_carries_changes(void)
{
    const Pose start = {3, 2, 1, 0.8f, 0.6f, -0.015f, 0.7f, 0};
    const float step = 2e-3f;
    Pose end = start;
    Stride stride = proton_stride(KEEPS_ENERGY, 4, &end);
    for (int32_t parameter = 0; parameter < HELIX_PARAMETERS; parameter++) {
        float change[HELIX_PARAMETERS] = {0}, exact[HELIX_PARAMETERS];
        change[parameter] = step;
        Pose other = start;
        shift_pose(&other, change);
        proton_stride(KEEPS_ENERGY, 4, &other);
        proton_stride(KEEPS_ENERGY, path_towards(&other, end.x_cm, end.y_cm), &other);
        carry_on(&stride, change);
        change_between(&end, &other, exact);
        /* The stride leaves out the time of flight, and how far a change of curvature moves its end along the
         * track. */
        for (int32_t row = 0; row < HELIX_PARAMETERS; row++)
            if (row != T0 || parameter == T0)
                CHECK_NEAR(change[row] / step, exact[row] / step,
                           parameter == CURVATURE && row == Z0 ? 0.15 : 0.01);
    }
}

/* Two long strides lose what the same way loses in many short ones, also near the end of the range. */
static void test_loss_of_a_slow_proton(void)
{
    double momenta_gev[2];
    for (int32_t way = 0; way < 2; way++) {
        Pose pose = {2, 0, 0, 1, 0, (float)(2 * TF_GEV_PER_TESLA_CM / 0.32), 0, 0};
        for (int32_t strides = way ? 600 : 2, i = 0; i < strides; i++)
            proton_stride(LOSES_ENERGY, 12.0f / (float)strides, &pose);
        momenta_gev[way] = 1 / inverse_gev_at(&bunch.physics, &pose);
    }
    CHECK(momenta_gev[1] < 0.25);
    CHECK_NEAR(momenta_gev[0] / momenta_gev[1], 1, 0.02);
}

/* Three measurements, 0, 1 and 5, a step apart. The smoothed track's distances, with a turn of this variance
 * half-way to the last. Returns the chi2. */
static float smooth_three(float turn_rad2, float *distances_cm, float *variances_cm2, Bend *last)
{
    const float misses_cm[] = {0, 1, 5}, slopes[HELIX_PARAMETERS] = {[D0] = 1},
                no_offset[HELIX_PARAMETERS] = {0};
    Stride strides[3];
    KickGain gains[3][KICKS];
    Information known = {0};
    for (int32_t i = 2; i >= 0; i--) {
        strides[i] = (Stride){.path_cm = 1,
                              .arc = {1, 1, 0},
                              .curvature_gain = 1,
                              .kick_variances[KICK_TURN] = i == 2 ? turn_rad2 : 0};
        inform(slopes, misses_cm[i], 1, &known);
        if (i)
            filter_stride(&strides[i], no_offset, &known, gains[i]);
    }
    Smoothed track;
    float chi2 = solve_information(&known, &track);
    for (int32_t i = 0; i < 3; i++) {
        if (i)
            *last = smooth_stride(&strides[i], gains[i], &track);
        distances_cm[i] = track.change[D0];
        variances_cm2[i] = track.covariance[cell(D0, D0)];
    }
    return chi2;
}

/* The second difference is 3, and its variance 6, or with the turn 6 + 12 / 4. */
static void test_smoother_fits_a_line(void)
{
    for (int32_t turn_rad2 = 0; turn_rad2 <= 12; turn_rad2 += 12) {
        const double misses_cm[] = {0, 1, 5}, shares[] = {1, -2, 1}, variance = 6 + turn_rad2 / 4.0;
        float distances_cm[3], variances_cm2[3];
        Bend bend;
        CHECK_NEAR(smooth_three((float)turn_rad2, distances_cm, variances_cm2, &bend), 9 / variance, 1e-4);
        for (int32_t i = 0; i < 3; i++) {
            CHECK_NEAR(distances_cm[i], misses_cm[i] - 3 * shares[i] / variance, 1e-4);
            CHECK_NEAR(variances_cm2[i], 1 - shares[i] * shares[i] / variance, 1e-4);
        }
    }
}

/* The fit without a kink foresees what it would save, and the fit with one knows what it has saved. */
static void test_a_kink_saves_the_difference_in_chi2(void)
{
    const Stride stride = {.tan_lambda = 19.975f}; /* for which a kink's variance is 8 */
    for (int32_t has_kink = 0; has_kink < 2; has_kink++) {
        float distances_cm[3], variances_cm2[3];
        Bend bend;
        smooth_three(has_kink ? kink_variance(&stride, KICK_TURN) : 0, distances_cm, variances_cm2, &bend);
        CHECK_NEAR(kink_chi2(&stride, &bend, has_kink), 9 / 6.0 - 9 / 8.0, 1e-3);
    }
}

static void test_dedx_ignores_a_knock_on(void)
{
    float log_kev_per_cm = logf(3.8f);
    for (int32_t step = 0; step < 3; step++) {
        Deposits sums = no_deposits(log_kev_per_cm);
        for (int32_t i = 0; i < 20; i++)
            add_deposit(logf(i == 7 ? 300 : 3), 1, 0, 0, &sums);
        log_kev_per_cm = dedx_of(&sums).log_kev_per_cm;
    }
    CHECK_NEAR(expf(log_kev_per_cm), 3, 0.03);
}

/* Hits 10 cm apart that each tell the time to 2 ns, and come 0.1 ns a cm later than the route has it. */
static void test_pace_is_the_slope_of_the_times(void)
{
    Timing sums = {{0}, {0}};
    Pace pace;
    for (int32_t hit = 0; hit < 3; hit++) {
        float side = hit % 2 ? 1.0f : -1.0f, path = 10.0f * (float)hit;
        Reading at = {.distance_cm = side * 0.2f, .drift = {0.2f + 0.005f * (3 + 0.1f * path), 0.005f}};
        add_timing(&at, (Stance){side, 1e4f}, path, &sums);
    }
    note_timing(&sums, &pace);
    CHECK_NEAR(pace.sigmas_per_ns_per_cm, sqrt(200) / 2, 1e-3);
    CHECK_NEAR(pace.time_pull / pace.sigmas_per_ns_per_cm, 0.1, 1e-3);
}

/* One ends at (0, 0) along x, on a circle of 20 cm about (0, 20). A quarter of a turn on, at (20, 20), it
 * heads along y. The other leaves there along x, and has its first hit at (50, -10), a quarter of its own
 * turn on. */
static void test_two_ends_meet_where_their_circles_cross(void)
{
    const float ns_per_cm = sqrtf(2) / LIGHT_CM_PER_NS, quarter_rad = PI_RAD / 2;
    const Sketch parent = {.has_slope = true, .ends = {{.time_ns = -2}, {0, 0, 5, 1, 0, 1 / 20.0f, 1, 0}}},
                 daughter = {.has_slope = true,
                             .ends = {{50, -10, 5 + 50 * quarter_rad, 0, 1, 1 / 30.0f, -1,
                                       50 * quarter_rad * ns_per_cm},
                                      {.time_ns = 9}}};
    Continuation own = continuation_of(&bunch.physics, &parent, LAST_END, 0),
                 other = continuation_of(&bunch.physics, &daughter, FIRST_END, 0);
    Junction at = junction_of(&own, &other);
    CHECK_NEAR(at.place.x_cm, 20, 1e-2);
    CHECK_NEAR(at.place.y_cm, 20, 1e-2);
    CHECK_NEAR(at.gap_cm + at.z_gap_cm, 0, 0.3);
    CHECK_NEAR(at.late_ns[2], 0, 2e-2);
    float cos_turn = 1;
    Kink kink = kink_at(&own, &other, &at, &cos_turn);
    CHECK_NEAR(kink.rad, PI_RAD / 3, 1e-3);
    CHECK_NEAR(kink.z_cm, 5 + 20 * quarter_rad, 0.1);
}

/* Circles of 20 and 10 cm, about (0, 20) and (9.5, 20), come within 0.5 cm at (20, 20). */
static void test_circles_that_do_not_cross_meet_where_they_come_closest(void)
{
    const Sketch parent = {.ends = {[LAST_END] = {0, 0, 0, 1, 0, 1 / 20.0f, 0, 0}}},
                 daughter = {.ends = {{9.5f, 30, 0, 1, 0, -1 / 10.0f, 0, 0}}};
    Continuation own = continuation_of(&bunch.physics, &parent, LAST_END, 0),
                 other = continuation_of(&bunch.physics, &daughter, FIRST_END, 0);
    Junction at = junction_of(&own, &other);
    CHECK(quick_root(0) == 0);
    CHECK_NEAR(at.place.x_cm, 20, 1e-2);
    CHECK_NEAR(at.place.y_cm, 20, 1e-2);
    CHECK_NEAR(at.gap_cm, 0.5, 1e-2);
}

static void test_pulses_come_in_turn_with_their_wires(void)
{
    enum { COUNT = 7 };
    Pulse stored[COUNT];
    OwnWire wires[COUNT], wire;
    Landing landing;
    for (int32_t i = 0; i < COUNT; i++) {
        stored[i] = (Pulse){.time_ns = (float)i, .place = 3 * i % COUNT};
        wires[3 * i % COUNT].x_cm = (float)i;
    }
    const Pulses backwards = {stored + COUNT - 1, wires, &landing, -1, COUNT - 1};
    for (int32_t way = -1; way <= 1; way += 2) {
        int32_t hit = way > 0 ? 0 : COUNT - 1;
        for (begin_pulses(&backwards, hit, way); hit >= 0 && hit < COUNT; hit += way)
            CHECK(take_pulse(&backwards, hit, way, &wire).time_ns == COUNT - 1 - hit &&
                  wire.x_cm == COUNT - 1 - hit);
    }
}

static void test_a_size_clue_is_nearly_its_logarithm(void)
{
    CHECK(size_clue(0) == 0 && size_clue(-1) == 0 && size_clue(NAN) == 0 &&
          size_clue(INFINITY) == size_clue(1e3f));
    CHECK_NEAR(signed_clue(-7), -log(8), 1e-6);
    CHECK_NEAR(size_clue(5), (log(4) + log(8)) / 2, 1e-6);
}

static void set_scale(int32_t *scale, float gain, float bias)
{
    scale[0] = bits_of(gain);
    scale[1] = bits_of(bias);
}

/* Clue 16 goes through unit 5 and then unit 2: three times it, no less than 0, and less 1. */
static void test_a_network_gives_values_worked_by_hand(void)
{
    enum { CLUES = 17, FIRST = NARROW_UNITS, SECOND = NARROW_UNITS / 2 };
    alignas(16) int32_t weights[WEIGHT_COUNT(CLUES, NARROW_UNITS, 1)] = {0};
    int32_t *first = &weights[(size_t)8 * QUADS(CLUES)], *second = &first[(size_t)LAYER_WORDS(CLUES, FIRST)],
            *last = &second[(size_t)LAYER_WORDS(FIRST, SECOND)];
    set_scale(&weights[32], 10, 0);
    ((int8_t *)&first[(size_t)5 * QUADS(CLUES)])[16] = 3;
    set_scale(&first[FIRST * QUADS(CLUES) + 2 * 5], 1, -128);
    ((int8_t *)&second[(size_t)2 * QUADS(FIRST)])[5] = -100;
    set_scale(&second[SECOND * QUADS(FIRST) + 2 * 2], -0.01f, 0);
    ((int8_t *)last)[2] = 1;
    set_scale(&last[QUADS(SECOND)], 0.1f, 12.8f - 1);
    const float cases[][2] = {{1.5f, 3.5f}, {1.54f, 3.5f}, {1.56f, 3.8f},
                              {-2, -1},     {NAN, -1},     {1e30f, SUREST_ODDS}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const float clues[CLUES] = {7, [16] = cases[i][0]};
        CHECK_NEAR(log_odds_of(weights, NARROW_UNITS, clues, CLUES), cases[i][1], 1e-4);
    }
}

/* C would fill up a table that was trained for fewer clues, and a few more or less fit into its padding. */
static bool is_trained_for(const int32_t *weights, size_t bytes, int32_t clues)
{
    return weights[bytes / sizeof *weights - 1] && weights[2 * clues - 2] &&
           (clues % 16 == 0 || !weights[(size_t)2 * clues]);
}

static void test_networks_are_trained_for_their_clues(void)
{
    CHECK(is_trained_for(kin_weights, sizeof kin_weights, KIN_CLUES));
    CHECK(is_trained_for(worth_weights, sizeof worth_weights, WORTH_CLUES));
    CHECK(is_trained_for(plain_weights, sizeof plain_weights, FIT_CLUES));
    CHECK(is_trained_for(junction_weights, sizeof junction_weights, JUNCTION_CLUES));
    CHECK(is_trained_for(direction_weights, sizeof direction_weights, DIRECTION_CLUES));
    CHECK(is_trained_for(split_weights, sizeof split_weights, SPLIT_CLUES));
    CHECK(is_trained_for(track_weights, sizeof track_weights, TRACK_CLUES));
}

typedef struct {
    uint64_t digest;
    size_t count, identified;
} Seen;

static bool see(void *context, const TfTracks *batch, TfError *error)
{
    (void)error;
    Seen *seen = context;
    for (size_t i = 0; i < batch->count; i++, seen->count++) {
        seen->digest = stir_bytes(seen->digest, &batch->particles[i], sizeof *batch->particles);
        seen->identified += batch->particles[i].species != TF_NO_SPECIES;
    }
    return CHECK(!batch->details && !batch->hit_details);
}

static Seen find_in_two(const TfSettings *settings, TfHits first, TfHits second)
{
    Seen seen = {0};
    TfError error;
    TfFinder *finder = tf_create(settings, see, &seen, &error);
    CHECK(finder && tf_push(finder, &first, &error) && tf_push(finder, &second, &error) &&
          tf_flush(finder, NULL, &error));
    tf_destroy(finder);
    return seen;
}

static void test_a_push_without_energies(HitBuffer *input)
{
    TfSettings settings = tf_default_settings();
    settings.particles = true;
    settings.strategy = TF_CPU;
    size_t half = input->count / 2;
    TfHits first = hit_buffer_part(input, 0, half), second = hit_buffer_part(input, half, input->count),
           bare = first;
    bare.edep_kev = NULL;
    Seen without = find_in_two(&settings, bare, second);
    for (size_t i = 0; i < half; i++)
        input->edep_kev[i] = NAN;
    CHECK(find_in_two(&settings, first, second).digest == without.digest);
    CHECK(without.identified > without.count / 4 && without.identified < without.count * 2 / 3);
}

static void check_refused(TfFieldMap map, const char *cause)
{
    TfSettings settings = tf_default_settings();
    TfError error;
    settings.field_map = map;
    CHECK(!tf_create(&settings, NULL, NULL, &error) && strstr(error.text, cause));
}

static void test_bad_maps(void)
{
    const TfFieldAxis r = {0, 50, 2}, z = {-100, 250, 2};
    const TfFieldValue good[4] = {{0, 2}, {0, 2}, {0, 2}, {0, 2}}, none[4] = {{0}},
                       holed[4] = {[2] = {NAN, 2}};
    check_refused((TfFieldMap){r, {-100, 250, 1}, good}, "2 points or more");
    check_refused((TfFieldMap){r, {-100, NAN, 2}, good}, "2 points or more");
    check_refused((TfFieldMap){{0, 30, 2}, z, good}, "too small");
    check_refused((TfFieldMap){r, z, holed}, "value 2 ");
    check_refused((TfFieldMap){r, z, none}, "no field");
}

int main(int argc, char **argv)
{
    test_numbers();
    test_stride_carries_changes();
    test_loss_of_a_slow_proton();
    test_smoother_fits_a_line();
    test_a_kink_saves_the_difference_in_chi2();
    test_dedx_ignores_a_knock_on();
    test_pace_is_the_slope_of_the_times();
    test_two_ends_meet_where_their_circles_cross();
    test_circles_that_do_not_cross_meet_where_they_come_closest();
    test_pulses_come_in_turn_with_their_wires();
    test_a_size_clue_is_nearly_its_logarithm();
    test_a_network_gives_values_worked_by_hand();
    test_networks_are_trained_for_their_clues();
    test_bad_maps();
    HitBuffer input = {0};
    TfError error;
    int64_t repeats = 0;
    if (CHECK(argc == 2 && hit_source_load(argv[1], &(HitSourceOptions){0}, &input, &repeats, &error)))
        test_a_push_without_energies(&input);
    hit_buffer_release(&input);
    return checks_result();
}
