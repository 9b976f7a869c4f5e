/* The search along a sweep's step, the choice of its branches, and the joining of arcs. */
#include "test/unit/stage_support.h"

#include "finder/stages/follow/branching.h"
#include "finder/stages/select/ordering.h"
#include "finder/stages/select/report.h"

enum { TRIALS = 3000, EVERY_NTH_TUBE = 7 };

/* The least distance from the step's arc to a tube's wire, at the step's z, and the path to there. */
static double distance_cm(const Pose *from, float length_cm, const Bunch *bunch, Hit hit, double *path_cm)
{
    Wire wire = bunch->detector.wires[TUBE_OF(hit.place)];
    Lean lean = bunch->detector.leans[ROW_OF(hit.place)];
    double least_cm = INFINITY;
    for (int32_t tenth = -10; tenth <= (int32_t)(10 * length_cm) + 10; tenth++) {
        Pose at = moved(*from, 0.1f * (float)tenth);
        double off_cm =
            hypotf(wire.x_cm + lean.dx_dz * at.z_cm - at.x_cm, wire.y_cm + lean.dy_dz * at.z_cm - at.y_cm);
        *path_cm = off_cm < least_cm ? 0.1 * tenth : *path_cm;
        least_cm = fmin(least_cm, off_cm);
    }
    return least_cm;
}

/* In any direction, away from the corners: every hit well inside a corridor is sighted, and none well
 * outside. They come in order. */
static void test_corridors(Fixture *fixture)
{
    const Bunch *bunch = &fixture->bunch;
    for (size_t i = 0; i < fixture->table.count; i += EVERY_NTH_TUBE)
        add_hit(fixture, &fixture->table.tubes[i], 100);
    load_bunch(fixture);
    Window window = open_window(bunch, 0, 0, 200 * TICKS_PER_NS);
    int32_t owed = 0;
    for (int32_t trial = 0; trial < TRIALS; trial++) {
        double radius_cm = uniform(15, 40), way_rad = uniform(0, 2 * M_PI);
        double place_rad = trial % SECTORS * M_PI / 3 + uniform(-0.3, 0.3);
        const float length_cm = 2.8f; /* glimpse() is rougher in a longer step, and at the corners */
        Pose from = {(float)(radius_cm * cos(place_rad)),
                     (float)(radius_cm * sin(place_rad)),
                     (float)uniform(0, 70),
                     (float)cos(way_rad),
                     (float)sin(way_rad),
                     (float)uniform(-0.1, 0.1),
                     0,
                     0};
        Corridor corridor = {from, moved(from, length_cm), length_cm, 0.9f, 0, {0, window.to_ticks}, 0.5f};
        Search search = {0};
        search_corridor(bunch, &window, &corridor, true, &search, 0);
        bool is_sighted[FIXTURE_HITS] = {false};
        double path_cm = 0, last_cm = -1;
        for (int32_t i = 0; i < STEP_SIGHTINGS && search.nearest[i] != NOTHING_SIGHTED; i++) {
            int32_t sighted = search.nearest[i];
            int32_t hit = bunch->entries[sighted_entry(sighted)].label & 0xffff;
            CHECK(!is_sighted[hit] && sighted_cm(sighted) >= last_cm);
            CHECK(distance_cm(&from, length_cm, bunch, bunch->hits[hit], &path_cm) < 1.05);
            CHECK_NEAR(sighted_cm(sighted), path_cm, 0.2);
            CHECK(sighted_tag(sighted) == ROW_OF(bunch->hits[hit].place));
            is_sighted[hit] = true;
            last_cm = sighted_cm(sighted);
        }
        double end_cm = search.nearest[STEP_SIGHTINGS - 1] == NOTHING_SIGHTED ? length_cm : last_cm;
        for (int32_t hit = 0; hit < hit_count(bunch); hit++) {
            Wire wire = bunch->detector.wires[TUBE_OF(bunch->hits[hit].place)];
            if (hypotf(wire.x_cm - from.x_cm, wire.y_cm - from.y_cm) < 9 &&
                distance_cm(&from, length_cm, bunch, bunch->hits[hit], &path_cm) < 0.8 && path_cm > -0.4 &&
                path_cm < end_cm - 0.2) {
                CHECK(is_sighted[hit]);
                owed++;
            }
        }
    }
    CHECK(owed > TRIALS / 3);
}

static void test_offers(const FollowCuts *cuts)
{
    /* The first and the last have chosen alike for their last four hits. */
    Branch first = {.choices = 0x155}, second = {.choices = 0x156}, third = {.choices = 0x255};
    Offers offers = {{
        [WITHOUT] = {offer_of(40, &first, WITHOUT, 0),
                     offer_of(42.5f - 2 * cuts->branch_lag, &second, WITHOUT, 1)},
        [TO_THE_LEFT] = {offer_of(42, &first, TO_THE_LEFT, 0), NO_OFFER,
                         offer_of(42.5f, &third, TO_THE_LEFT, 2)},
        [TO_THE_RIGHT] = {NO_OFFER, offer_of(41, &second, TO_THE_RIGHT, 1)},
    }};
    int32_t chosen[SEATS], count = 0;
    CHECK_NEAR(rank_of(choose_offers(cuts, &offers, chosen, &count)), 42.5, 0.01);
    CHECK(count == 3);
    CHECK(chosen[0] % SEATS == 2 && offered_choice(chosen[0]) == TO_THE_LEFT);
    CHECK(chosen[1] % SEATS == 1 && offered_choice(chosen[1]) == TO_THE_RIGHT);
    CHECK(chosen[2] % SEATS == 0 && offered_choice(chosen[2]) == WITHOUT);
}

/* A track with the hits from `seed_hit` on, about a centre on the y axis. */
static void file_arc(const Bunch *bunch, int32_t seed_hit, int32_t count, TfTrackKind kind, float centre_cm,
                     float radius_cm, float t0_ns)
{
    FoundTrack found = {.hit_count = count,
                        .first_hit = append_many(bunch, 0, LIST_TRACK_HITS, count),
                        .kind = (int16_t)kind,
                        .helix = {1, 0, 1 / radius_cm, centre_cm - radius_cm, t0_ns, 0.1f, 0}};
    for (int32_t i = 0; i < count; i++)
        bunch->output.found_hits[found.first_hit + i] = seed_hit + i;
    file_track(bunch, (Step){0}, seed_hit, seed_hit, &found);
}

static void test_arcs(Fixture *fixture)
{
    const Bunch *bunch = &fixture->bunch;
    const ChunkOutput *output = &bunch->output;
    for (int32_t i = 0; i < 300; i++)
        add_hit(fixture, &fixture->table.tubes[i], 100);
    load_bunch(fixture);
    file_arc(bunch, 0, 10, TF_TRACK_DISPLACED, 25, 22, 20);    /* the third turn, too far from the first */
    file_arc(bunch, 10, 20, TF_TRACK_PROMPT, -30, -30, 0);     /* another circle */
    file_arc(bunch, 100, 20, TF_TRACK_PROMPT, 30, 30, 0);      /* the first */
    file_arc(bunch, 120, 20, TF_TRACK_PROMPT, -30.5f, -30, 1); /* back to back with the other */
    file_arc(bunch, 200, 30, TF_TRACK_DISPLACED, 27, 26, 10);  /* the second */
    file_arc(bunch, 230, 20, TF_TRACK_CURLER, 30, 30, 200);    /* too late */
    int32_t count = output->tally->needed[LIST_TRACKS];
    sum_buckets_early(bunch);
    for (int32_t index = 0; index < count; index++)
        outline_track(bunch, (Step){0}, index);
    fixture->bunch.detector.shape = RINGS; /* by the circles alone, since these hits lie nowhere near them */
    for (int32_t index = 0; index < count; index++)
        if (link_piece_wants(bunch, (Step){0}, index))
            link_piece(bunch, (Step){0}, index, true);
    fixture->bunch.detector.shape = HEXAGON;
    file_arc(bunch, 250, 7, TF_TRACK_PROMPT, 300, 300, 0); /* a false track, and a piece of it */
    file_arc(bunch, 260, 6, TF_TRACK_PROMPT, 300, 300, 0);
    output->joints[count].is_false = true;
    output->joints[count + 1].earlier = count;
    count += 2;
    for (int32_t index = 0; index < count; index++)
        join_piece(bunch, (Step){0}, index);
    sum_buckets(bunch);
    for (int32_t index = 0; index < count; index++)
        place_track(bunch, (Step){0}, index);
    for (int32_t index = 0; index < count; index++)
        place_hits(bunch, (Step){0}, index, (Portion){0, 1});

    CHECK(output->tally->unreported_tracks == 4 && output->tally->dropped_hits == 13);
    const TfTrack *curler = &output->tracks[1];
    CHECK(output->tracks[0].n_hits == 20 && output->tracks[0].kind == TF_TRACK_PROMPT);
    CHECK(curler->kind == TF_TRACK_CURLER && curler->first_hit == 20 && curler->n_hits == 60);
    CHECK_NEAR(curler->pt_gev, 30 * 2 * TF_GEV_PER_TESLA_CM, 1e-5);
    const int32_t starts[][2] = {{0, 10}, {20, 100}, {40, 200}, {70, 0}, {80, 120}, {100, 230}};
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
        CHECK(output->hit_ids[starts[i][0]] == bunch->chunk.raw_index[starts[i][1]]);
    CHECK(output->tracks[2].first_hit == 80 && output->tracks[3].first_hit == 100);
}

static void test_order_of_arcs(const Physics *physics)
{
    Turn opening = {.radius_cm = 30, .may_curl = true, .is_prompt = true, .has_z = true},
         sound = {.radius_cm = 28,
                  .t0_ticks = 10 * TICKS_PER_NS,
                  .is_sound = true,
                  .may_curl = true,
                  .has_z = true};
    CHECK(!leads_to(physics, opening, sound) && leads_to(physics, sound, opening));

    FoundTrack flat = {.helix = {1, 0, 0.03f, 0, 0, 0.9f * physics->follow.arc_tan_lambda, 0}}, steep = flat;
    steep.helix.tan_lambda *= 1.2f;
    CHECK(turn_of(&physics->follow, &flat).may_curl && !turn_of(&physics->follow, &steep).may_curl);

    opening.is_sound = opening.is_prompt = sound.is_prompt = true;
    CHECK(leads_to(physics, opening, sound));
    opening.moves_on = true;
    CHECK(!leads_to(physics, opening, sound));
    sound.has_z = false;
    CHECK(leads_to(physics, opening, sound));
}

int main(void)
{
    Fixture fixture;
    open_fixture(&fixture);
    set_physics(&fixture, TF_SEARCH_ALL, 2);
    test_corridors(&fixture);
    test_offers(&fixture.bunch.physics.follow);
    test_arcs(&fixture);
    test_order_of_arcs(&fixture.bunch.physics);
    close_fixture(&fixture);
    return checks_result();
}
