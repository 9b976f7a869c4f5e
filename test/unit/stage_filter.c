/* The Kalman filter and the chains of the search `all`, against values worked by hand. */
#include "test/unit/stage_support.h"

#include "finder/stages/fit/measurement.h"
#include "finder/stages/fit/perigee.h"
#include "finder/stages/follow/leads.h"

static Estimate estimate_at(const Physics *physics, Pose pose, float phi_rad, float d0_cm)
{
    Estimate estimate = {.pose = pose};
    set_doubts(physics, &estimate, (float[HELIX_PARAMETERS]){[PHI] = phi_rad, [D0] = d0_cm});
    return estimate;
}

/* A quarter of a circle of 10 cm. An error in angle has then become one in place, and the other way round. */
static void test_coasting(const Physics *physics)
{
    Estimate estimate = estimate_at(physics, (Pose){0, 0, 5, 1, 0, 0.1f, 2, 0}, 0.01f, 0.5f);
    for (int32_t step = 0; step < 2; step++)
        propagate(physics, usual_hypothesis(physics), &estimate, 1, 2.5f * (float)M_PI);
    CHECK_NEAR(estimate.pose.x_cm, 10, 1e-3);
    CHECK_NEAR(estimate.pose.y_cm, 10, 1e-3);
    CHECK_NEAR(estimate.pose.sin_phi, 1, 1e-5);
    CHECK_NEAR(estimate.pose.z_cm, 5 + 10 * M_PI, 1e-3);
    /* 60 MeV/c across and 134 in all: beta is 0.693, over 35.1 cm. */
    CHECK_NEAR(estimate.pose.time_ns, 35.12 / 0.693 / 29.98, 0.01);
    CHECK_NEAR(doubt_of(estimate.covariance, D0), 0.1, 1e-3);
    CHECK_NEAR(doubt_of(estimate.covariance, PHI), 0.05, 1e-3);

    turn_round(&estimate);
    for (int32_t step = 0; step < 2; step++)
        propagate(physics, usual_hypothesis(physics), &estimate, -1, 2.5f * (float)M_PI);
    CHECK_NEAR(hypotf(estimate.pose.x_cm, estimate.pose.y_cm), 0, 1e-3);
    CHECK_NEAR(estimate.pose.time_ns, 0, 1e-4);
    CHECK_NEAR(doubt_of(estimate.covariance, D0), 0.5, 1e-3);
}

/* Two measurements of equal width meet half way. */
static void test_absorbing(const Physics *physics)
{
    Estimate estimate = estimate_at(physics, (Pose){0, 0, 0, 1, 0, 0, 0, 0}, 0, 0.1f);
    CHECK_NEAR(kalman_update(&estimate, &(Measurement){{[D0] = -1}, 0.2f, 0.01f}), 2, 1e-5);
    CHECK_NEAR(estimate.pose.y_cm, 0.1, 1e-6);
    CHECK_NEAR(variance_of(estimate.covariance, D0), 0.005, 1e-7);
}

/* The wire crosses the walk's line at z = 20, and leans to its left by 0.05. */
static void test_skewed_wire(void)
{
    Pose pose = {0, 0, 10, 1, 0, 0, 0, 0};
    Signal signal = {{2, -1}, {0, 0.05f}, 0, NULL};
    Passage passage = pass_wire(&pose, &signal, 0);
    CHECK_NEAR(passage.point.distance_cm, -0.5, 2e-3);
    CHECK_NEAR(passage.path_cm, 2, 3e-3);
    CHECK_NEAR(passage.cm_per_z, 0.05, 1e-6);
    CHECK_NEAR(pass_wire(&pose, &signal, 4).miss_cm, -0.3, 1e-3);
    CHECK_NEAR(pass_wire(&pose, &signal, 40).miss_cm, 0, 0.01);
}

/* A circle of 10 cm about (13, 0) comes within 3 cm of the beam line, from either half of it. */
static void test_perigee(const Physics *physics)
{
    for (int32_t half_rad = -6; half_rad <= 6; half_rad++) {
        double turn = 0.5 * half_rad;
        Pose pose = {(float)(13 - 10 * cos(turn)),
                     (float)(-10 * sin(turn)),
                     0,
                     (float)sin(turn),
                     (float)-cos(turn),
                     0.1f,
                     1,
                     0};
        Estimate estimate = estimate_at(physics, pose, 0, 0);
        walk_to_perigee(physics, physics->mass_gev, &estimate, THROUGH_VACUUM);
        CHECK_NEAR(estimate.pose.x_cm, 3, 5e-3);
        CHECK_NEAR(estimate.pose.y_cm, 0, 5e-3);
        CHECK_NEAR(estimate.pose.z_cm, -10 * turn, 5e-3);
    }
}

/* Through (0, 0), (3, 1) and (6, 0) goes a clockwise circle of 5 cm. */
static void test_bow(void)
{
    Chord chord = {.middle = {3, 1, 0}, .cos_phi = 1, .length_cm = 6};
    Bow bow = bow_through(&chord, 0, 0, 0);
    CHECK_NEAR(2 * bow.a * bow_scale(bow), -0.2, 1e-3);
    CHECK_NEAR(bow.b, 0.75, 1e-3);
}

int main(void)
{
    Fixture fixture;
    open_fixture(&fixture);
    set_physics(&fixture, TF_SEARCH_ALL, 2);
    const Physics *physics = &fixture.bunch.physics;
    test_coasting(physics);
    test_absorbing(physics);
    test_skewed_wire();
    test_perigee(physics);
    test_bow();
    for (int32_t step = -40; step <= 40; step++)
        CHECK_NEAR(rough_log((float)exp(0.33 * step)), 0.33 * step, 0.031);
    close_fixture(&fixture);
    return checks_result();
}
