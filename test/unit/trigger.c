/* Trigger lines on hand-made events, and the mistakes that their text can have. */
#include "finder/trigger/decide.h"
#include "test/unit/check.h"

#include <stdlib.h>
#include <string.h>

#define BEAM_GEV 6.99
#define KAON_GEV 0.493677
#define MUON_GEV 0.10565838

enum { MOST_TRACKS = 300, MOST_EVENTS = 20000 };

static struct {
    TfTrack tracks[MOST_TRACKS];
    TfTrackDetail details[MOST_TRACKS];
    TfParticle particles[MOST_TRACKS];
    int32_t members[MOST_TRACKS];
    TfEvent events[MOST_EVENTS];
    TfV0 v0;
    TfV0Detail v0_detail;
    EventList list;
} made;

static Decider decider;

static void start_event(void)
{
    made.events[0] = (TfEvent){.event_id = 7, .t0_ns = 1000, .has_t0 = true, .vertex = {3, 4, .z_cm = 5}};
    made.list = (EventList){{.tracks = made.tracks,
                             .details = made.details,
                             .particles = made.particles,
                             .event_count = 1,
                             .events = made.events,
                             .v0s = &made.v0,
                             .v0_details = &made.v0_detail},
                            made.members,
                            .first_track_id = 100};
}

static TfParticle *add_track(int8_t charge, float px_gev, float py_gev, float pz_gev)
{
    size_t i = made.list.batch.count++;
    float p_gev = sqrtf(px_gev * px_gev + py_gev * py_gev + pz_gev * pz_gev);
    made.events[0].n_tracks++;
    made.tracks[i] = (TfTrack){.charge = charge, .n_hits = 20};
    made.details[i] = (TfTrackDetail){.free.covariance[TF_Z0][TF_Z0] = 1};
    made.members[i] = (int32_t)i;
    made.particles[i] = (TfParticle){.quality = 0.5F,
                                     .px_gev = px_gev,
                                     .py_gev = py_gev,
                                     .pz_gev = pz_gev,
                                     .species = TF_NO_SPECIES,
                                     .p_gev_as = {p_gev, p_gev, p_gev, p_gev}};
    return &made.particles[i];
}

static size_t count_decisions(const char *text, TfHitKind kind)
{
    TfError error = {""};
    TfTrigger *trigger = tf_read_trigger(text, "test", BEAM_GEV, &error);
    if (!CHECK(trigger && decide(&decider, trigger, kind, &made.list, &error))) {
        puts(error.text);
        exit(checks_result());
    }
    tf_free_trigger(trigger);
    return decider.decisions.count;
}

/* Of the one line with this definition; zeros if it does not fire. */
static TfDecision decision_of(const char *definition)
{
    char text[1000];
    (void)snprintf(text, sizeof text,
                   "selections: {phi: {combine: [K+, K-], cuts: mass_gev < 1.05}}\nlines: {own: {%s}}",
                   definition);
    return count_decisions(text, TF_STREAM) ? *(TfDecision *)decider.decisions.items : (TfDecision){0};
}

static int32_t candidates(const char *definition)
{
    return decision_of(definition).n_candidates;
}

static void test_a_pair(void)
{
    start_event();
    add_track(1, 1.5F, 0, 2)->quality = 0.8F;
    add_track(0, 1, 1, 1); /* as a stub */
    add_track(-1, -1.5F, 0, 2);
    made.details[2].free.values[TF_Z0] = 4;
    TfDecision got = decision_of("combine: [mu+, mu-]");
    double energy_gev = 2 * hypot(2.5, MUON_GEV), total_gev = hypot(BEAM_GEV, 0.93827209) + 0.93827209;
    CHECK(got.event_id == 7 && got.t0_ns == 1000 && got.has_t0 && strcmp(got.line, "own") == 0);
    CHECK(got.n_candidates == 1 && !got.cut_short && got.charge == 0 && got.pz_gev == 4 && got.px_gev == 0);
    CHECK(got.track_ids[0] == 100 && got.track_ids[1] == 102 && got.has_track_id[1] && !got.has_track_id[2]);
    CHECK_NEAR(got.mass_gev, 2 * hypot(1.5, MUON_GEV), 1e-6);
    CHECK_NEAR(got.missing_mass_gev, -sqrt(pow(BEAM_GEV - 4, 2) - pow(total_gev - energy_gev, 2)), 1e-5);
    CHECK_NEAR(got.quality, 0.4, 1e-6);
    CHECK_NEAR(got.z_cm, 2, 1e-6);
    CHECK(candidates("combine: [mu+, mu-], cuts: [vertex_chi2 == 8, 2.98 < missing_pz_gev < 3]") == 1);
    CHECK(candidates("combine: [mu+, mu-], cuts: [-4.8 < missing_energy_gev < 2.9]") == 0);
    /* By hand, with gamma = 2.0636 and beta gamma = 1.8051. */
    CHECK(candidates("from: mu, cuts: [1.54 < p_cms_gev < 1.56, -0.26 < cos_theta_cms < -0.24]") == 2);
    CHECK(candidates("from: mu, cuts: pt_gev >= 1.5") == 2 &&
          candidates("from: mu, cuts: pt_gev > 1.5") == 0);
    CHECK(candidates("from: mu, cuts: 1.5 >= pt_gev") == 2 && candidates("from: mu, cuts: 1.5>pt_gev") == 0);
    CHECK(candidates("from: mu, cuts: 2 > pt_gev > 1") == 2 && candidates("from: [mu-, K]") == 3);
    CHECK(candidates("from: mu, at_least: 2") == 2 && candidates("from: mu, at_least: 3") == 0);
    CHECK(candidates("from: mu, at_most: 2") == 2 && candidates("from: mu, at_most: 1") == 0);
    CHECK(candidates("from: event, cuts: [event_tracks == 3, r_cm == 5]") == 1);
    CHECK(isnan(decision_of("from: event").mass_gev) && !decision_of("from: event").has_track_id[0]);
}

static void test_a_track_without_a_dip(void)
{
    start_event();
    add_track(1, 1.5F, 0, 9);
    add_track(-1, 0, 1.5F, NAN);
    CHECK(candidates("from: mu, cuts: pt_gev > 1.49") == 2 && candidates("from: mu, cuts: p_gev > 0") == 1);
    /* The root of (2 x 1.5037)^2 - 4.5. */
    TfDecision got = decision_of(
        "combine: [mu+, mu-], cuts: [tracks_without_dip == 1, 2.131 < transverse_mass_gev < 2.133]");
    CHECK(got.n_candidates == 1 && isnan(got.mass_gev) && got.py_gev == 1.5F);
}

static void test_species(void)
{
    start_event();
    TfParticle *particle = add_track(1, 0.3F, 0, 0);
    particle->dedx_kev_per_cm = NAN;
    CHECK(candidates("from: K, cuts: probability > 0.9") == 1);
    CHECK(candidates("from: K, cuts: dedx_kev_per_cm < 1e9") == 0);
    particle->species = TF_PION;
    particle->probabilities[TF_PION] = 0.75F;
    particle->probabilities[TF_KAON] = 0.25F;
    particle->p_gev_as[TF_KAON] = 0.33F;
    CHECK(candidates("from: K, cuts: probability > 0.5") == 0 &&
          candidates("from: mu, cuts: probability > 0.5"));
    CHECK_NEAR(decision_of("from: K").px_gev, 0.33, 1e-6);
    CHECK_NEAR(decision_of("from: [K, pi]").px_gev, 0.3, 1e-6);
}

static void test_combinations_of_combinations(void)
{
    start_event();
    add_track(1, 1, 0.1F, 1);
    add_track(-1, 1, -0.1F, 1);
    add_track(1, -1, 0.1F, 1);
    CHECK(candidates("from: phi") == 1 && candidates("combine: [phi, phi]") == 0);
    add_track(-1, -1, -0.1F, 1);
    CHECK(candidates("from: phi") == 2 && candidates("combine: [phi, phi]") == 1);
    CHECK_NEAR(decision_of("combine: [phi, phi]").mass_gev, 4 * sqrt(1.01 + KAON_GEV * KAON_GEV), 1e-5);
    CHECK(candidates("combine: [K, K]") == 6 && candidates("combine: [K+, K-]") == 4);
    CHECK(candidates("combine: [K, K+]") == 5 && candidates("combine: [K+, K-, K+]") == 2);
    CHECK(candidates("combine: [K, pi]") == 12 && candidates("combine: [phi, pi]") == 4);
}

static void test_v0s(void)
{
    start_event();
    add_track(1, 1, 0, 1);
    add_track(-1, 0.2F, 0, 0.2F);
    add_track(-1, 0, 0.2F, 0.2F);
    made.list.batch.v0_count = 1;
    made.v0 = (TfV0){7, 100, 101, {6, 8, .z_cm = 9}, 1.2F, 0, 1.2F, 1, 0.4F, 1.116F, 1.8F};
    made.v0_detail = (TfV0Detail){.flight_cm = 12, .quality = 0.9F};
    TfDecision got =
        decision_of("from: [Lambda, anti_Lambda], cuts: [mass_gev < 1.2, r_cm == 10, flight_cm > 5]");
    CHECK(got.n_candidates == 1 && got.z_cm == 9 && got.quality == 0.9F && got.track_ids[1] == 101);
    CHECK_NEAR(got.mass_gev, 1.116, 1e-6);
    CHECK_NEAR(decision_of("from: K0S").mass_gev, 0.4, 1e-6);
    got = decision_of("combine: [Lambda, pi-]");
    CHECK(got.n_candidates == 1 && got.charge == -1 && got.track_ids[2] == 102);
}

static void test_limits(void)
{
    start_event();
    for (int i = 0; i < 40; i++)
        add_track(1, 1, 0, 1);
    TfDecision got = decision_of("combine: [pi, pi]");
    CHECK(got.cut_short && got.n_candidates == TF_MAX_CANDIDATES);
    got = decision_of("combine: [pi, pi, pi, pi, pi, pi, pi, pi], cuts: mass_gev > 99");
    CHECK(got.cut_short && got.n_candidates == 0 && isnan(got.mass_gev));
    CHECK(!*decision_of("combine: [pi, pi], cuts: mass_gev > 99").line);
    while (made.list.batch.count < MOST_TRACKS)
        add_track(1, 1, 0, 1);
    CHECK(decision_of("from: pi, cuts: pt_gev > 9").cut_short && !*decision_of("combine: [pi, K0S]").line);
}

/* A track that no line can use is left out early, but not from a selection that counts it. */
static void test_cuts_are_handed_down(void)
{
    start_event();
    add_track(1, 1, 0, 1)->quality = 1;
    add_track(-1, 1, 0, 1)->target_chi2 = 5;
    add_track(-1, 1, 0, 1)->quality = 0.1F;
    CHECK(candidates("combine: [pi+, pi-], cuts: [quality >= 0.5, target_chi2 <= 5]") == 1);
    CHECK(candidates("combine: [pi+, pi-], cuts: [quality < 0.2, target_chi2 < 5]") == 1);
    CHECK(count_decisions("lines: {a: {from: pi, cuts: quality > 0.9}, b: {from: pi, at_least: 3}}",
                          TF_STREAM) == 2);
    CHECK(count_decisions(
              "selections: {a: {from: pi, at_least: 3}}\nlines: {b: {from: a, cuts: quality > 0.9}}",
              TF_STREAM) == 1);
    CHECK(
        count_decisions("selections: {a: {from: pi, at_most: 2}}\nlines: {b: {from: a, cuts: quality > 0.9}}",
                        TF_STREAM) == 0);
    while (made.list.batch.count < MOST_TRACKS)
        add_track(1, 1, 0, 1);
    TfDecision got = decision_of("from: pi, cuts: quality > 0.9");
    CHECK(got.n_candidates == 1 && !got.cut_short);
}

/* The lines ask for `pi` and `K` in some events first, and in the others later. */
static void test_events_together(void)
{
    enum { EVENTS = 100 };
    static const char lines[] = "selections: {some: {from: pi, prescale: 2}, both: {from: [K-, some]}}\n"
                                "lines: {a: {combine: [some+, K-]}, b: {combine: [both, both, pi+]},\n"
                                "        c: {from: pi, at_least: 3, at_most: 4}, d: {combine: [K, K]}}";
    start_event();
    for (int32_t event = EVENTS - 1; event >= 0; event--) {
        made.events[0].n_tracks = 0;
        for (int32_t i = 0; i < event % 6; i++)
            add_track((event / 6 + i * i) % 3 ? 1 : -1, 1, (float)i, (float)event)->quality =
                0.1F * (float)(1 + i % 3);
        made.events[EVENTS - event] =
            (TfEvent){.event_id = EVENTS - event, .n_tracks = made.events[0].n_tracks};
    }
    made.list.batch.events++;
    made.list.batch.event_count = EVENTS;
    static TfDecision together[4 * EVENTS];
    size_t count = count_decisions(lines, TF_EVENT_TIMES), next = 0;
    memcpy(together, decider.decisions.items, count * sizeof *together);
    made.list.batch.event_count = 1;
    for (int32_t event = 0; event < EVENTS; event++) {
        size_t own = count_decisions(lines, TF_EVENT_TIMES);
        CHECK(next + own <= count &&
              !memcmp(&together[next], decider.decisions.items, own * sizeof *together));
        next += own;
        made.list.members += made.list.batch.events++->n_tracks;
    }
    CHECK(next == count && count > EVENTS / 2);
}

/* Regular times must not fall in step with it, and two lines must draw apart. */
static void test_prescales(void)
{
    start_event();
    made.list.batch.event_count = MOST_EVENTS;
    for (int64_t i = 0; i < MOST_EVENTS; i++)
        made.events[i] = (TfEvent){.event_id = i, .t0_ns = 1000 * i};
    for (TfHitKind kind = TF_STREAM; kind <= TF_EVENT_TIMES; kind++) {
        CHECK_NEAR(count_decisions("lines: {a: {from: event, prescale: 8}}", kind), MOST_EVENTS / 8.0, 150);
        CHECK_NEAR(count_decisions("selections: {a: {from: event, prescale: 10}}\n"
                                   "lines: {b: {from: a, prescale: 10}}",
                                   kind),
                   MOST_EVENTS / 100.0, 45);
    }
}

static void refuses(const char *text, const char *message)
{
    TfError error = {""};
    TfTrigger *trigger = tf_read_trigger(text, "f", 0, &error);
    if (!CHECK(!trigger && strncmp(error.text, message, strlen(message)) == 0))
        printf("wanted: %s\ngot: %s\n", message, error.text);
    tf_free_trigger(trigger);
}

#define LINE "lines:\n  a:\n    from: pi\n"

static void test_mistakes(void)
{
    refuses("", "f:1: a trigger has 'selections:' and 'lines:'");
    refuses("lines:\n", "f:1: nothing is defined under 'lines:'");
    refuses("line:\n", "f:1: 'line' is unknown here");
    refuses("lines:\n  a:\n\tfrom: pi\n", "f:3: this is no YAML");
    refuses("lines:\n  a:\n  from: pi\n", "f:2: 'a' needs 'from' or 'combine', indented");
    refuses("lines:\n  =a:\n    from: pi\n", "f:2: '=a' is no name");
    refuses("lines:\n  pi:\n    from: K\n", "f:2: 'pi' is a built-in name");
    refuses("lines:\n  a:\n    from: a\n", "f:3: 'a' is not defined above");
    refuses("lines:\n  a:\n    from: μ\n", "f:3: 'μ' is not defined above");
    refuses("lines:\n  a:\n    from: K0S+\n", "f:3: 'K0S' has no charge");
    refuses("lines:\n  a:\n    from: [pi, pi+]\n", "f:3: 'pi' is listed twice");
    refuses("lines:\n  a:\n    combine: [pi]\n", "f:3: 'combine' needs two");
    refuses("lines:\n  a:\n    combine: [pi, event]\n", "f:3: 'event' holds events");
    refuses("lines:\n  a:\n    combine: [K0S, K0S, K0S, K0S, pi]\n", "f:3: a candidate can have at most 8");
    refuses(LINE "  a:\n    from: K\n", "f:4: 'a' is defined twice");
    refuses(LINE "    from: K\n", "f:4: 'from' is given twice");
    refuses(LINE "    combine: [K, K]\n", "f:4: 'from' and 'combine' do not go together");
    refuses(LINE "    prescale: 0.5\n", "f:4: 'prescale' takes a whole number");
    refuses(LINE "    at_least: 3\n    at_most: 2\n", "f:2: 'at_least' of 'a'");
    refuses(LINE "    cuts:\n      - p_gev > 1\n      - pt > 1\n",
            "f:6: 'pt' is none of the quantities: mass_gev");
    refuses(LINE "    cuts: [p_gev > 0,5]\n", "f:4: '5' is no cut");
    refuses(LINE "    cuts: p_gev > 0,5\n", "f:4: '0,5' is no number");
    refuses(LINE "    cuts: p_gev > 500 MeV\n", "f:4: '500 MeV' is no number");
    refuses(LINE "    cuts: p_gev > nan\n", "f:4: 'nan' is no number");
    refuses(LINE "    cuts: p_gev = 1\n", "f:4: '=' is none of");
    refuses(LINE "    cuts: 1 < p_gev > 2\n", "f:4: '1 < p_gev > 2' is no cut");
    refuses(LINE "    cuts: 2 < p_gev < 1\n", "f:4: nothing can pass");
    refuses(LINE "    cuts: [[p_gev > 1]]\n", "f:4: 'cuts' takes a list");
    refuses(LINE "    cuts: flight_cm > 1\n", "f:4: 'a' holds tracks, which have no flight_cm");
    refuses(LINE "    cuts: missing_p_gev < 1\n", "f:4: missing_p_gev needs the beam's momentum");
    refuses(LINE "  # \xB5\n", "f:4: this is no text in UTF-8");
    refuses("lines:\n  a:\n    from:\xC2\xA0pi\n", "f:3: the text has a no-break space");
    refuses(LINE "---\n" LINE, "f:4: a trigger is one YAML document");
}

int main(void)
{
    test_a_pair();
    test_a_track_without_a_dip();
    test_species();
    test_combinations_of_combinations();
    test_v0s();
    test_limits();
    test_cuts_are_handed_down();
    test_events_together();
    test_prescales();
    test_mistakes();
    decider_free(&decider);
    return checks_result();
}
