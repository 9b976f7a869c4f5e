/* Grouping, vertices and V0s, on tracks made by hand. */
#include "finder/detector/cuts.h"
#include "finder/events/interactions.h"
#include "finder/events/vertex_fit.h"
#include "finder/events/vertices.h"
#include "test/unit/check.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_TRACKS = 4000 };

static TfSettings settings;
static EventCuts cuts;
static TfError error;

typedef struct {
    double t0_ns;
    float sigma_ns;
    TfTrackKind kind;
} Arrival;

/* Valid until the next call. */
static const Grouping *grouped(const Arrival *arrivals, size_t count)
{
    static Grouping grouping = {.cuts = &cuts};
    CHECK(grouping_start(&grouping, count, &error));
    for (size_t i = 0; i < count; i++)
        grouping_add(&grouping,
                     &(TfTrack){.sigma_t0_ns = arrivals[i].sigma_ns, .kind = (uint8_t)arrivals[i].kind},
                     llround(arrivals[i].t0_ns * PS_PER_NS));
    grouping_finish(&grouping);
    return &grouping;
}

static const Interaction *interaction_of(const Grouping *grouping, size_t track)
{
    return (const Interaction *)grouping->interactions.items +
           ((const int32_t *)grouping->labels.items)[track];
}

static void rough_tracks_join_and_never_bridge(void)
{
    const Arrival arrivals[] = {
        {110, 1, TF_TRACK_PROMPT},     {100, 1, TF_TRACK_PROMPT},    {101, 1, TF_TRACK_PROMPT},
        {111, 1, TF_TRACK_PROMPT},     {103, 2, TF_TRACK_DISPLACED}, {105, 2, TF_TRACK_CURLER},
        {107, 2, TF_TRACK_DISPLACED},  {140, NAN, TF_TRACK_STUB},    {-500, 2, TF_TRACK_DISPLACED},
        {-496, 2, TF_TRACK_DISPLACED}, {900, NAN, TF_TRACK_STUB}};
    const int32_t wanted[] = {2, 1, 1, 2, 1, 1, 2, 2, 0, 0, 3};
    const Grouping *grouping = grouped(arrivals, sizeof wanted / sizeof *wanted);
    for (size_t i = 0; i < sizeof wanted / sizeof *wanted; i++)
        CHECK(((const int32_t *)grouping->labels.items)[i] == wanted[i]);
    CHECK(interaction_of(grouping, 1)->time_ps == 100500 && interaction_of(grouping, 1)->track_count == 4);
    TfEvent event = {0};
    time_event(&event, &(Interaction){.time_ps = -250, .variance_ns2 = 4}, 1000);
    CHECK(event.t0_ns == 999 && event.t0_frac_as == 750000000 && event.sigma_t0_ns == 2);
}

/* Even where no gap is wide, tracks beyond the reach change nothing. */
static void membership_depends_on_a_bounded_time(void)
{
    static Arrival arrivals[MOST_TRACKS];
    static Interaction whole[MOST_TRACKS];
    unsigned short seed[3] = {1, 2, 3};
    for (int spacing_ns = 1; spacing_ns <= 16; spacing_ns *= 2) {
        for (size_t i = 0; i < MOST_TRACKS; i++)
            arrivals[i] =
                (Arrival){(i ? arrivals[i - 1].t0_ns : -3000) + 2 * spacing_ns * erand48(seed),
                          (float)(4 * erand48(seed)), (TfTrackKind)(nrand48(seed) % TF_TRACK_KINDS)};
        const Grouping *grouping = grouped(arrivals, MOST_TRACKS);
        for (size_t i = 0; i < MOST_TRACKS; i++)
            whole[i] = *interaction_of(grouping, i);
        size_t begin = 500, end = MOST_TRACKS - 500, compared = 0, same = 0;
        grouping = grouped(arrivals + begin, end - begin);
        for (size_t i = begin; i < end; i++) {
            const Interaction *own = interaction_of(grouping, i - begin);
            if (arrivals[i].t0_ns - arrivals[begin].t0_ns < INTERACTION_REACH_NS + JOIN_NS ||
                arrivals[end - 1].t0_ns - arrivals[i].t0_ns < INTERACTION_REACH_NS + JOIN_NS)
                continue;
            compared++;
            same += own->time_ps == whole[i].time_ps && own->track_count == whole[i].track_count;
        }
        CHECK(compared > 500 && same == compared);
    }
}

typedef struct {
    TfTrack track;
    TfFit fit;
    TfTrackStart start;
} Made;

/* Valid until the next call. Each track's place is its member's, and the ids count from 100. */
static EventList list_of(const Made *made, int32_t count)
{
    static TfTrack tracks[MOST_TRACKS];
    static TfTrackDetail details[MOST_TRACKS];
    static TfTrackStart starts[MOST_TRACKS];
    static int32_t members[MOST_TRACKS];
    for (int32_t i = 0; i < count; i++) {
        tracks[i] = made[i].track;
        details[i].free = made[i].fit;
        starts[i] = made[i].start;
        members[i] = i;
    }
    return (EventList){{(size_t)count, .tracks = tracks, .details = details, .starts = starts}, members, 100};
}

/* The helix of a particle that is born at a point, from the centre of its circle. Its hits start 8 cm later.
 */
static Made born_at(const double at_cm[AXES], int charge, double px_gev, double py_gev, double pz_gev)
{
    static const float sigmas[TF_PARAMETERS] = {0.004f, 1e-4f, 0.05f, 1, 0.01f, 0.3f};
    double pt_gev = hypot(px_gev, py_gev),
           radius_cm = -charge * pt_gev / (TF_GEV_PER_TESLA_CM * settings.field_tesla);
    double x_cm = at_cm[X] - radius_cm * py_gev / pt_gev, y_cm = at_cm[Y] + radius_cm * px_gev / pt_gev;
    double phi_rad = atan2(-x_cm / radius_cm, y_cm / radius_cm);
    double path_cm = remainder(atan2(py_gev, px_gev) - phi_rad, 2 * M_PI) * radius_cm;
    Made made = {.track = {.charge = (int8_t)charge},
                 .fit.values = {(float)phi_rad, (float)(1 / radius_cm),
                                (float)(copysign(hypot(x_cm, y_cm), radius_cm) - radius_cm), 0,
                                (float)(pz_gev / pt_gev), (float)(at_cm[Z] - path_cm * pz_gev / pt_gev)}};
    double heading_rad = atan2(py_gev, px_gev) + 8 / radius_cm;
    made.start = (TfTrackStart){(float)(x_cm + radius_cm * sin(heading_rad)),
                                (float)(y_cm - radius_cm * cos(heading_rad))};
    for (int i = 0; i < TF_PARAMETERS; i++)
        made.fit.covariance[i][i] = sigmas[i] * sigmas[i];
    return made;
}

static void lane_functions_match_libm(void)
{
    for (int i = -4000; i <= 4000; i++) {
        double angle_rad = i * M_PI / 1000, x = 3 * cos(angle_rad), y = 3 * sin(angle_rad), power = i / 40.0;
        CHECK_NEAR(angle_of(all_of(y), all_of(x))[1], atan2(y, x), 1e-13);
        CHECK_NEAR(direction_of(all_of(angle_rad)).x[1], cos(angle_rad), 1e-13);
        CHECK_NEAR(direction_of(all_of(angle_rad)).y[1], sin(angle_rad), 1e-13);
        CHECK_NEAR(exp_of(all_of(power))[1] / exp(power), 1, 1e-13);
        CHECK_NEAR(log_of(all_of(exp(fabs(power))))[1], fabs(power), 1e-13);
    }
    CHECK(angle_of(all_of(0), all_of(0))[0] == 0);
}

static double miss_cm(Leg *leg, const double point_cm[AXES], int miss)
{
    aim_legs(leg, 1, (Doubles[]){all_of(point_cm[X]), all_of(point_cm[Y]), all_of(point_cm[Z])});
    pass_legs(leg, 1);
    return miss == ACROSS ? leg->at.left_cm[0] : point_cm[Z] - leg->at.z_cm[0];
}

static void slopes_match_differences(void)
{
    const double point_cm[AXES] = {14, 9, 20}, step = 1e-7;
    Made made = born_at(point_cm, -1, 0.1, 0.15, 0.3);
    Leg leg = {0};
    trajectory_from((const TfFit *[]){&made.fit, &made.fit}, &leg.trajectory);
    for (int miss = 0; miss < MISSES; miss++) {
        double own_cm = miss_cm(&leg, point_cm, miss);
        CHECK_NEAR(own_cm, 0, 1e-4);
        for (int parameter = 0; parameter < HELIX_PARAMETERS; parameter++) {
            Leg moved = leg;
            moved.trajectory.values[parameter] += step;
            follow_values(&moved.trajectory);
            CHECK_NEAR((miss_cm(&moved, point_cm, miss) - own_cm) / step, leg.at.by_track[miss][parameter][0],
                       0.02);
        }
        for (int axis = 0; axis < AXES; axis++) {
            Leg moved = leg;
            double moved_cm[AXES] = {point_cm[X], point_cm[Y], point_cm[Z]};
            moved_cm[axis] += step;
            CHECK_NEAR((miss_cm(&moved, moved_cm, miss) - own_cm) / step,
                       axis == Z ? miss == ALONG_Z : leg.at.by_point[miss][axis][0], 1e-4);
        }
    }
}

/* Valid until the next call. */
static const Vertices *vertices_of(const Made *made, int32_t count)
{
    static Vertices vertices;
    vertices_start(&vertices, &cuts, list_of(made, count));
    CHECK(vertices_add(&vertices, &settings, (TfEvent){.event_id = 7, .n_tracks = count}, 0, &error));
    CHECK(vertices_finish(&vertices, &settings, &error));
    return &vertices;
}

static void check_point(TfVertex vertex, const double wanted_cm[AXES])
{
    CHECK_NEAR(vertex.x_cm, wanted_cm[X], 0.002);
    CHECK_NEAR(vertex.y_cm, wanted_cm[Y], 0.002);
    CHECK_NEAR(vertex.z_cm, wanted_cm[Z], 0.002);
    CHECK_NEAR(vertex.chi2, 0, 0.01);
}

static void a_vertex_off_the_target_is_found_despite_strangers(void)
{
    const double at_cm[AXES] = {0.6, -0.4, 8}, elsewhere_cm[AXES] = {0, 0, 0}, far_cm[AXES] = {6, 3, 9};
    Made made[] = {born_at(elsewhere_cm, 1, 0.3, 0.1, 0.2), born_at(at_cm, 1, 0.4, 0.1, 0.3),
                   born_at(at_cm, -1, -0.2, 0.3, 0.5),      born_at(far_cm, -1, -0.1, 0.3, 0.1),
                   born_at(at_cm, 1, -0.1, -0.5, -0.1),     born_at(at_cm, -1, 0.2, -0.2, 0.4)};
    made[5].fit.values[TF_TAN_LAMBDA] = made[5].fit.values[TF_Z0] = NAN;
    const TfEvent *event = vertices_of(made, 6)->events.items;
    check_point(event->vertex, at_cm);
    CHECK(event->n_tracks == 6 && event->n_vertex_tracks == 4 && event->vertex.ndf == 4);
    CHECK_NEAR(event->vertex.sigma_z_cm, 0.3 / sqrt(3), 0.01);

    event = vertices_of(made, 1)->events.items;
    CHECK(event->n_vertex_tracks == 0 && isnan(event->vertex.x_cm) && event->vertex.ndf == -1);
    made[4].fit.values[TF_TAN_LAMBDA] = made[4].fit.values[TF_Z0] = NAN;
    event = vertices_of(made + 4, 2)->events.items;
    CHECK_NEAR(event->vertex.x_cm, at_cm[X], 0.002);
    CHECK(isnan(event->vertex.z_cm) && isnan(event->vertex.sigma_z_cm));
}

/* Both daughters fly 0.5 GeV/c along x and 0.25 along z, and apart by `apart_gev` along y. */
static const Vertices *decay_at(const double at_cm[AXES], double apart_gev, int second_charge)
{
    const Made made[] = {born_at(at_cm, second_charge, 0.5, -apart_gev, 0.25),
                         born_at(at_cm, 1, 0.5, apart_gev, 0.25)};
    return vertices_of(made, 2);
}

static void a_decay_gives_its_place_and_masses(void)
{
    const double at_cm[AXES] = {8, 0, 4}, pion_gev = 0.13957039, apart_gev = 0.206;
    double pion_energy_gev = sqrt(0.3125 + apart_gev * apart_gev + pion_gev * pion_gev);
    double proton_energy_gev = sqrt(0.3125 + apart_gev * apart_gev + 0.93827209 * 0.93827209);
    for (int side = -1; side <= 1; side += 2) { /* the tracks bend apart, or cross again */
        const Vertices *vertices = decay_at(at_cm, side * apart_gev, -1);
        const TfV0 *v0 = vertices->v0s.items;
        if (!CHECK(vertices->v0s.count == 1))
            return;
        check_point(v0->vertex, at_cm);
        CHECK(v0->event_id == 7 && v0->positive_track_id == 101 && v0->negative_track_id == 100);
        CHECK_NEAR(v0->mass_k0s_gev, 2 * hypot(apart_gev, pion_gev), 1e-4);
        CHECK_NEAR(v0->mass_lambda_gev, sqrt(pow(pion_energy_gev + proton_energy_gev, 2) - 1.25), 1e-4);
        CHECK_NEAR(v0->px_gev, 1, 1e-3);
        CHECK_NEAR(v0->cos_pointing, 1, 1e-5);
    }
    CHECK(decay_at(at_cm, apart_gev, 1)->v0s.count == 0);
    CHECK(decay_at((double[]){0, 0, 0}, apart_gev, -1)->v0s.count == 0);
    CHECK(decay_at((double[]){0, 8, 4}, apart_gev, -1)->v0s.count == 0); /* it does not point back */
    CHECK(decay_at(at_cm, 0.02, -1)->v0s.count == 0);                    /* a photon's conversion */

    /* Half of 0.1 X0 is ahead, where a fast pion loses about 3 MeV. */
    settings.material_x0 = 0.1;
    const Vertices *vertices = decay_at(at_cm, apart_gev, -1);
    if (CHECK(vertices->v0s.count == 1))
        CHECK_NEAR(((const TfV0 *)vertices->v0s.items)->px_gev, 1.006, 0.002);
    settings.material_x0 = 0;
}

/* Tracks that bend towards each other meet again. With one slope they do so in z too, and their sum points to
 * the target as well as before. Here they even miss each other in z at the true vertex. */
static void the_vertex_lies_before_the_hits(void)
{
    for (int apart_mev = 50; apart_mev <= 100; apart_mev += 10) {
        double apart_gev = apart_mev / 1000.0;
        Made made[] = {born_at((double[]){3, 0, 0}, 1, 0.5, apart_gev, 0),
                       born_at((double[]){3, 0, 0.8}, -1, 0.5, -apart_gev, 0)};
        made[1].fit.values[TF_TAN_LAMBDA] = -0.025f;
        for (int i = 0; i < 2; i++)
            made[i].fit.covariance[TF_D0][TF_D0] = made[i].fit.covariance[TF_PHI][TF_PHI] = 1e-6f;
        const Vertices *vertices = vertices_of(made, 2);
        if (CHECK(vertices->v0s.count == 1))
            CHECK_NEAR(((const TfV0 *)vertices->v0s.items)->vertex.x_cm, 3, 0.05);
        made[1].start = (TfTrackStart){-6, 1}; /* before both crossings */
        CHECK(vertices_of(made, 2)->v0s.count == 0);
    }
}

/* Smears a decay's tracks by their own errors. */
static void errors_match_the_scatter(void)
{
    enum { TRIES = 1000, MASSES = 3 };
    const double at_cm[AXES] = {9, 0, 4.5};
    const Made exact[] = {born_at(at_cm, 1, 0.7, 0.1, 0.45), born_at(at_cm, -1, 0.3, -0.1, 0.05)};
    settings.target = (TfTarget){0};
    const TfV0 truth = *(const TfV0 *)vertices_of(exact, 2)->v0s.items;
    double mass_pulls[MASSES] = {0}, flight_pull = 0, pointing_chi2 = 0, count = 0;
    unsigned short seed[3] = {7, 8, 9};
    for (int try = 0; try < TRIES; try++) {
        Made made[] = {exact[0], exact[1]};
        for (Made *own = made; own < made + 2; own++)
            for (int i = 0; i < TF_PARAMETERS; i++)
                own->fit.values[i] += (float)(sqrt(-2 * own->fit.covariance[i][i] * log(1 - erand48(seed))) *
                                              cos(2 * M_PI * erand48(seed)));
        const Vertices *vertices = vertices_of(made, 2);
        const TfV0 *v0 = vertices->v0s.items;
        const TfV0Detail *detail = vertices->v0_details.items;
        if (!vertices->v0s.count)
            continue;
        count++;
        mass_pulls[0] += pow((v0->mass_k0s_gev - truth.mass_k0s_gev) / detail->sigma_mass_k0s_gev, 2);
        mass_pulls[1] +=
            pow((v0->mass_lambda_gev - truth.mass_lambda_gev) / detail->sigma_mass_lambda_gev, 2);
        mass_pulls[2] +=
            pow((v0->mass_antilambda_gev - truth.mass_antilambda_gev) / detail->sigma_mass_antilambda_gev, 2);
        flight_pull += pow((1 - hypot(9, 4.5) / detail->flight_cm) * detail->flight_significance, 2);
        pointing_chi2 += detail->pointing_chi2;
    }
    CHECK(count > 0.97 * TRIES);
    for (int i = 0; i < MASSES; i++)
        CHECK_NEAR(sqrt(mass_pulls[i] / count), 1, 0.07);
    CHECK_NEAR(sqrt(flight_pull / count), 1, 0.07);
    CHECK_NEAR(pointing_chi2 / count, 2, 0.2);
    settings.target = tf_default_settings().target;
}

/* Each daughter is an interaction's only track, and the second has the better t0. */
static void daughters_meet_across_interactions(void)
{
    const double at_cm[AXES] = {8, 0, 4};
    Made made[] = {born_at(at_cm, 1, 0.5, 0.2, 0.25), born_at(at_cm, -1, 0.5, -0.2, 0.25)};
    made[0].track.sigma_t0_ns = 3;
    made[1].track.sigma_t0_ns = 1;
    Vertices vertices = {0};
    for (made[1].track.t0_ns = 8; made[1].track.t0_ns < 30; made[1].track.t0_ns += 12)
        for (int neighbour = -1; neighbour < 2; neighbour++) { /* the one that belongs to another chunk */
            vertices_start(&vertices, &cuts, list_of(made, 2));
            for (int i = 0; i < 2; i++) {
                int64_t time_ps = made[i].track.t0_ns * PS_PER_NS;
                CHECK(i == neighbour
                          ? vertices_add_neighbour(&vertices, time_ps, 1, &error)
                          : vertices_add(&vertices, &settings, (TfEvent){.event_id = 5 + i, .n_tracks = 1},
                                         time_ps, &error));
            }
            CHECK(vertices_finish(&vertices, &settings, &error));
            CHECK(vertices.v0s.count == (made[1].track.t0_ns == 8 && neighbour != 1));
            CHECK(!vertices.v0s.count || ((const TfV0 *)vertices.v0s.items)->event_id == 6);
        }
    vertices_free(&vertices);
}

static bool same_bits(const void *one, const void *other, size_t bytes)
{
    return memcmp(one, other, bytes) == 0;
}

/* With one event whose crossings alone are more than are taken at once. */
static void fits_depend_on_neither_neighbours_nor_vector(void)
{
    enum { EVENTS = EVENTS_AT_ONCE + 99, LARGEST = 70 };
    static Made made[MOST_TRACKS];
    unsigned short seed[3] = {4, 5, 6};
    for (int i = 0; i < MOST_TRACKS; i++) {
        double flight_cm = i / 2 % 3 * 4;
        made[i] = born_at((double[]){flight_cm, 0, flight_cm / 2}, i % 2 * 2 - 1, 0.2 + erand48(seed),
                          erand48(seed) - 0.5, erand48(seed) / 2);
        if (i % 7 == 0)
            made[i].fit.values[TF_Z0] = NAN;
    }
    Vertices alone = {0}, together = {0};
    const EventList list = list_of(made, MOST_TRACKS);
    for (settings.vector = TF_VECTOR_AUTO; settings.vector <= tf_fastest_vector(); settings.vector++) {
        bool is_first = settings.vector == TF_VECTOR_AUTO;
        Vertices *vertices = is_first ? &alone : &together;
        vertices_start(vertices, &cuts, list);
        for (int32_t i = 0; i < EVENTS; i++) {
            TfEvent event = {.event_id = i, .n_tracks = i == 100 ? LARGEST : i % 11};
            CHECK(vertices_add(vertices, &settings, event, 1000000L * i, &error));
            if (is_first || i == EVENTS - 1)
                CHECK(vertices_finish(vertices, &settings, &error));
        }
        if (!CHECK(vertices->events.count == EVENTS && alone.v0s.count > 100 &&
                   vertices->v0s.count == alone.v0s.count))
            break;
        const TfEvent *events = vertices->events.items, *wanted_events = alone.events.items;
        for (size_t i = 0; i < EVENTS; i++)
            CHECK(same_bits(&events[i].vertex, &wanted_events[i].vertex, sizeof(TfVertex)));
        const TfV0 *v0s = vertices->v0s.items, *wanted_v0s = alone.v0s.items;
        for (size_t i = 0; i < alone.v0s.count; i++)
            CHECK(same_bits(&v0s[i], &wanted_v0s[i], offsetof(TfV0, mass_antilambda_gev) + sizeof(float)));
        CHECK(same_bits(vertices->v0_details.items, alone.v0_details.items,
                        alone.v0s.count * sizeof(TfV0Detail)));
    }
    settings.vector = TF_VECTOR_AUTO;
    vertices_free(&alone);
    vertices_free(&together);
}

int main(void)
{
    settings = tf_default_settings();
    settings.events = settings.v0s = true;
    settings.material_x0 = 0;
    cuts = default_cuts_and_passes().events;
    rough_tracks_join_and_never_bridge();
    membership_depends_on_a_bounded_time();
    lane_functions_match_libm();
    slopes_match_differences();
    a_vertex_off_the_target_is_found_despite_strangers();
    a_decay_gives_its_place_and_masses();
    the_vertex_lies_before_the_hits();
    errors_match_the_scatter();
    daughters_meet_across_interactions();
    cuts.v0_min_cos_pointing = 0; /* so that chance pairs pass */
    fits_depend_on_neither_neighbours_nor_vector();
    return checks_result();
}
