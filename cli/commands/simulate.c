#include "cli/commands/command.h"
#include "cli/commands/conditions.h"
#include "cli/commands/progress.h"
#include "cli/io/field_map_file.h"
#include "cli/io/setup_files.h"
#include "cli/io/text.h"
#include "cli/simulate/simulation.h"
#include "finder/base/error.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "Usage: tripletfinder simulate -o STEM [OPTIONS]\n"
    "\n"
    "Simulates antiproton-proton events into STEM.hits.csv, STEM.truth.csv and STEM.particles.csv.\n"
    "With --mhz the hits are one stream in time order. Without it the events are separate, and\n"
    "their hits have drift radii. The same options give the same bytes. Defaults are in brackets.\n"
    "\n"
    "  -o, --output STEM\n"
    "      --events N             how many, those that leave no hit included [1000]\n"
    "      --mhz RATE             a stream, with events at Poisson times\n"
    "      --by-event drift|time  separate events, with drift_cm or time_ns [drift]\n"
    "      --start-ns NS          when the times start [1000]\n"
    "      --seed S               [1]\n"
    "  -g, --geometry TUBES.csv   [PANDA's 4,542 tubes]\n"
    "      --cells auto|straws|open  auto: open where cell_radius_cm leaves no gaps in a layer\n"
    "  -B, --field TESLA          along +z, signed [2]\n"
    "      --field-map FILE       in place of -B: r_cm, z_cm, br_tesla, bz_tesla on a regular grid\n"
    "      --truth-at vertex|first-hit  where a particle's helix is taken [vertex]\n"
    "      --edep, --no-edep      whether hits get edep_kev, the energy left in the tube [only with\n"
    "                             --signal, --hepmc or --field-map]\n"
    "Source:\n"
    "      --beam-gev P           the antiprotons' momentum [6]\n"
    "      --target X,Y,Z         the vertex in cm, for the gun too [0,0,0]\n"
    "      --target-size D,L      diameter and length in cm [0.1,0.1]\n"
    "      --gun SPECIES,...      a gun in place of the beam; each shot takes one of those named:\n"
    "                             e- e+ mu- mu+ pi+ pi- pi0 K+ K- K0S K0L p pbar n nbar Lambda\n"
    "                             Lambdabar Sigma+ Sigma0 Sigma- Xi0 Xi- Omega- (and Xibar+ and so\n"
    "                             on) gamma, or none for noise alone\n"
    "      --per-event N          shots in an event [1]\n"
    "      --pt GEV[:GEV]         a value, or a range to draw from [0.2:2]\n"
    "      --phi RAD[:RAD]        [all around]\n"
    "      --tan-lambda T[:T]     [-0.5:2]\n"
    "Signals, which STEM.events.csv tells from the beam's other events:\n"
    "      --signal NAME,...      jpsi (J/psi pi pi, to muons or electrons), jpsi-mu, jpsi-e, phiphi,\n"
    "                             lambda (with an anti-Lambda) or kshort (with K and pi)\n"
    "      --hepmc FILE           events in HepMC3's ASCII format; without --events, all of them\n"
    "      --signal-fraction F    of the events, shared evenly by those signals and the file [1]\n"
    "Detector:\n"
    "      --material X0          radiation lengths before the first layer [0.1]\n"
    "      --surroundings         adds the tracker's inner wall, frame and end plates, and end caps\n"
    "      --resolution-scale F   times the tubes' 87 to 188 um [1]\n"
    "      --efficiency E         of a tube, from 0 to 1 [0.99]\n"
    "      --noise-khz RATE       of each tube [0.5]\n"
    "      --dead-ns NS           after a hit [200]\n"
    "      --status FILE          dead tubes give no hits, noisy ones fire at random, and each\n"
    "                             tube's hits come later by its time_offset_ns\n"
    "      --noisy-khz RATE       of each tube that is listed as noisy [2000]\n"
    "      --drift FILE           drift time and resolution by radius, or pandaroot-threshold [PandaRoot's]\n"
    "      --wire-speed CM_PER_NS  of the signal, to a tube's upstream end [0: off]\n"
    "      --without EFFECT,...   scattering energy-loss decays interactions conversions delta-rays\n"
    "                             curlers flight-time target-size resolution inefficiency noise\n"
    "                             dead-time straggling\n"
    "      --ideal                without every effect that no option names or sets\n"
    "      --with EFFECT,...      keeps these under --ideal\n"
    "  -j, --threads N            the bytes do not depend on it [one for each core]\n"
    "  -q, --quiet                no progress and no summary\n"
    "  -h, --help\n"
    "\n"
    "Examples:\n"
    "  tripletfinder simulate -o run --events 10000 --mhz 20\n"
    "  tripletfinder simulate -o low --beam-gev 1.5 -B 1 --by-event time\n"
    "  tripletfinder simulate -o muons --gun mu+,mu- --pt 1 --ideal --with resolution\n"
    "  tripletfinder simulate -o rare --mhz 20 --signal jpsi,lambda --signal-fraction 0.05\n"
    "  tripletfinder simulate -o noise --gun none --mhz 1 --noise-khz 100\n";

static const char *const effect_names[EFFECT_COUNT + 1] = {
    [EFFECT_SCATTERING] = "scattering",
    [EFFECT_ENERGY_LOSS] = "energy-loss",
    [EFFECT_DECAYS] = "decays",
    [EFFECT_INTERACTIONS] = "interactions",
    [EFFECT_CONVERSIONS] = "conversions",
    [EFFECT_DELTA_RAYS] = "delta-rays",
    [EFFECT_CURLERS] = "curlers",
    [EFFECT_FLIGHT_TIME] = "flight-time",
    [EFFECT_TARGET_SIZE] = "target-size",
    [EFFECT_RESOLUTION] = "resolution",
    [EFFECT_INEFFICIENCY] = "inefficiency",
    [EFFECT_NOISE] = "noise",
    [EFFECT_DEAD_TIME] = "dead-time",
    [EFFECT_STRAGGLING] = "straggling",
};

enum {
    EVENTS = 256,
    MHZ,
    BY_EVENT,
    START_NS,
    SEED,
    CELLS,
    FIELD_MAP,
    TRUTH_AT,
    EDEP,
    NO_EDEP,
    BEAM_GEV,
    TARGET,
    TARGET_SIZE,
    GUN,
    PER_EVENT,
    PT,
    PHI,
    TAN_LAMBDA,
    SIGNAL,
    HEPMC,
    SIGNAL_FRACTION,
    MATERIAL,
    SURROUNDINGS,
    RESOLUTION_SCALE,
    EFFICIENCY,
    NOISE_KHZ,
    DEAD_NS,
    STATUS,
    NOISY_KHZ,
    DRIFT,
    WIRE_SPEED,
    WITHOUT,
    IDEAL,
    WITH,
    OPTION_CODES
};

static const struct option options[] = {
    {"output", required_argument, NULL, 'o'},
    {"geometry", required_argument, NULL, 'g'},
    {"field", required_argument, NULL, 'B'},
    {"threads", required_argument, NULL, 'j'},
    {"quiet", no_argument, NULL, 'q'},
    {"help", no_argument, NULL, 'h'},
    {"events", required_argument, NULL, EVENTS},
    {"mhz", required_argument, NULL, MHZ},
    {"by-event", required_argument, NULL, BY_EVENT},
    {"start-ns", required_argument, NULL, START_NS},
    {"seed", required_argument, NULL, SEED},
    {"cells", required_argument, NULL, CELLS},
    {"field-map", required_argument, NULL, FIELD_MAP},
    {"truth-at", required_argument, NULL, TRUTH_AT},
    {"edep", no_argument, NULL, EDEP},
    {"no-edep", no_argument, NULL, NO_EDEP},
    {"beam-gev", required_argument, NULL, BEAM_GEV},
    {"target", required_argument, NULL, TARGET},
    {"target-size", required_argument, NULL, TARGET_SIZE},
    {"gun", required_argument, NULL, GUN},
    {"per-event", required_argument, NULL, PER_EVENT},
    {"pt", required_argument, NULL, PT},
    {"phi", required_argument, NULL, PHI},
    {"tan-lambda", required_argument, NULL, TAN_LAMBDA},
    {"signal", required_argument, NULL, SIGNAL},
    {"hepmc", required_argument, NULL, HEPMC},
    {"signal-fraction", required_argument, NULL, SIGNAL_FRACTION},
    {"material", required_argument, NULL, MATERIAL},
    {"surroundings", no_argument, NULL, SURROUNDINGS},
    {"resolution-scale", required_argument, NULL, RESOLUTION_SCALE},
    {"efficiency", required_argument, NULL, EFFICIENCY},
    {"noise-khz", required_argument, NULL, NOISE_KHZ},
    {"dead-ns", required_argument, NULL, DEAD_NS},
    {"status", required_argument, NULL, STATUS},
    {"noisy-khz", required_argument, NULL, NOISY_KHZ},
    {"drift", required_argument, NULL, DRIFT},
    {"wire-speed", required_argument, NULL, WIRE_SPEED},
    {"without", required_argument, NULL, WITHOUT},
    {"ideal", no_argument, NULL, IDEAL},
    {"with", required_argument, NULL, WITH},
    {0},
};

typedef struct {
    SimulationSettings settings;
    const char *stem, *geometry_path, *field_map_path, *hepmc_path, *drift_path;
    Conditions conditions;
    int64_t start_ns;
    bool given[OPTION_CODES];
    bool wanted[EFFECT_COUNT], unwanted[EFFECT_COUNT];
} Request;

static bool read_range(const char *option, char *text, double least, double most, Range *range,
                       TfError *error)
{
    const char *first = strsep(&text, ":");
    if (!option_number(option, first, least, most, &range->low, error) ||
        !option_number(option, text ? text : first, least, most, &range->high, error))
        return false;
    return range->low <= range->high || fail(error, "%s takes the lower end of its range first", option);
}

static bool read_effects(const char *option, char *text, bool *named, TfError *error)
{
    for (int effect = 0; text; named[effect] = true)
        if (!option_choice(option, strsep(&text, ","), effect_names, &effect, error))
            return false;
    return true;
}

static bool read_gun_species(char *text, Gun *gun, TfError *error)
{
    for (gun->species_count = 0; text; gun->species_count++) {
        const char *name = strsep(&text, ",");
        Species species = strcmp(name, "none") == 0 ? NEUTRINO : species_named(name);
        if (species == NO_SPECIES)
            return fail(error, "--gun knows no species '%s'", name);
        if (gun->species_count == MOST_GUN_SPECIES)
            return fail(error, "--gun takes at most %d species", MOST_GUN_SPECIES);
        gun->species[gun->species_count] = species;
    }
    return true;
}

static bool read_signals(char *text, SignalMix *mix, TfError *error)
{
    while (text) {
        int signal = 0;
        if (!option_choice("--signal", strsep(&text, ","), signal_names, &signal, error))
            return false;
        for (int i = 0; i < mix->count; i++)
            if (mix->built_in[i] == (Signal)signal)
                return fail(error, "--signal names %s twice", signal_names[signal]);
        mix->built_in[mix->count++] = (Signal)signal;
    }
    return true;
}

static bool read_option(Request *request, int code, char *text, TfError *error)
{
    SimulationSettings *settings = &request->settings;
    Vector *target_cm = &settings->target_cm;
    int choice = 0;
    bool ok = true;
    switch (code) {
    case 'o':
        request->stem = text;
        return true;
    case 'g':
        request->geometry_path = text;
        return true;
    case 'B':
        return option_number("--field", text, -10, 10, &settings->field_tesla, error);
    case 'j':
        return option_integer("--threads", text, 1, 1024, &settings->threads, error);
    case EVENTS:
        return option_integer("--events", text, 0, MOST_SIMULATED_EVENTS, &settings->events, error);
    case MHZ:
        settings->kind = TF_STREAM;
        return option_number("--mhz", text, LEAST_RATE_MHZ, 1000, &settings->rate_mhz, error);
    case BY_EVENT:
        ok = option_choice("--by-event", text, (const char *[]){"drift", "time", NULL}, &choice, error);
        settings->kind = choice ? TF_EVENT_TIMES : TF_EVENT_DRIFTS;
        return ok;
    case START_NS:
        return option_integer("--start-ns", text, 0, MAX_TIME_NS / 2, &request->start_ns, error);
    case SEED:
        return option_integer("--seed", text, 0, INT64_MAX, &settings->seed, error);
    case CELLS:
        ok = option_choice("--cells", text, (const char *[]){"auto", "straws", "open", NULL}, &choice, error);
        settings->cell_shape = (CellShape)choice;
        return ok;
    case FIELD_MAP:
        request->field_map_path = text;
        return true;
    case TRUTH_AT:
        ok = option_choice("--truth-at", text, (const char *[]){"vertex", "first-hit", NULL}, &choice, error);
        settings->truth_at_first_hit = choice;
        return ok;
    case BEAM_GEV:
        return option_number("--beam-gev", text, 0.1, 30, &settings->beam_gev, error);
    case TARGET:
        return option_lengths("--target", text, -1000,
                              (double *[]){&target_cm->x, &target_cm->y, &target_cm->z}, 3, error);
    case TARGET_SIZE:
        return option_lengths("--target-size", text, 0,
                              (double *[]){&settings->target_diameter_cm, &settings->target_length_cm}, 2,
                              error);
    case GUN:
        return read_gun_species(text, &settings->gun, error);
    case PER_EVENT:
        return option_integer("--per-event", text, 0, 10000, &settings->gun.per_event, error);
    case PT:
        return read_range("--pt", text, 0.001, 100, &settings->gun.pt_gev, error);
    case PHI:
        return read_range("--phi", text, -7, 7, &settings->gun.phi_rad, error);
    case TAN_LAMBDA:
        return read_range("--tan-lambda", text, -50, 50, &settings->gun.tan_lambda, error);
    case SIGNAL:
        return read_signals(text, &settings->signals, error);
    case HEPMC:
        ok = !request->hepmc_path || fail(error, "--hepmc takes one file; join several with cat");
        request->hepmc_path = text;
        return ok;
    case SIGNAL_FRACTION:
        return option_number("--signal-fraction", text, 1e-6, 1, &settings->signals.fraction, error);
    case MATERIAL:
        return option_number("--material", text, 0, 1, &settings->inner_material_x0, error);
    case RESOLUTION_SCALE:
        return option_number("--resolution-scale", text, 0, 10, &settings->resolution_scale, error);
    case EFFICIENCY:
        return option_number("--efficiency", text, 0, 1, &settings->efficiency, error);
    case NOISE_KHZ:
        return option_number("--noise-khz", text, 0, 10000, &settings->noise_khz, error);
    case DEAD_NS:
        return option_number("--dead-ns", text, 0, LONGEST_DEAD_NS, &settings->dead_ns, error);
    case STATUS:
        request->conditions.status_path = text;
        return true;
    case NOISY_KHZ:
        return option_number("--noisy-khz", text, 0, 100000, &settings->noisy_tube_khz, error);
    case DRIFT:
        request->drift_path = text;
        return true;
    case WIRE_SPEED:
        return option_number("--wire-speed", text, 0, 30, &settings->wire_speed_cm_per_ns, error) &&
               tf_check_cut((TfCut){"wire_speed_cm_per_ns", settings->wire_speed_cm_per_ns}, error);
    case WITHOUT:
        return read_effects("--without", text, request->unwanted, error);
    case WITH:
        return read_effects("--with", text, request->wanted, error);
    default: /* the options that have no value */
        return true;
    }
}

static bool settle_signals(Request *request, TfError *error)
{
    const bool *given = request->given;
    SimulationSettings *settings = &request->settings;
    if (given[GUN] && (given[SIGNAL] || given[HEPMC]))
        return fail(error, "--gun replaces the beam, so it cannot go with --signal or --hepmc");
    if (given[SIGNAL_FRACTION] && !given[SIGNAL] && !given[HEPMC])
        return fail(error, "--signal-fraction needs --signal or --hepmc");
    for (int i = 0; i < settings->signals.count; i++) {
        Signal signal = settings->signals.built_in[i];
        if (settings->beam_gev <= signal_least_beam_gev(signal))
            return fail(error, "--signal %s needs a --beam-gev of at least %.3f", signal_names[signal],
                        ceil(1000 * signal_least_beam_gev(signal)) / 1000);
    }
    settings->signals.ends_with_file = given[HEPMC] && !given[EVENTS];
    if (settings->signals.ends_with_file)
        settings->events = MOST_SIMULATED_EVENTS;
    return true;
}

/* What follows from all the options together, so that their order does not matter. */
static bool settle(Request *request, TfError *error)
{
    const bool *given = request->given;
    if (!request->stem || !*request->stem || strcmp(request->stem, "-") == 0)
        return fail(error, "simulate writes three files, so it needs -o STEM");
    if (given[MHZ] && given[BY_EVENT])
        return fail(error, "--mhz makes a stream, so it cannot go with --by-event");
    if (given[FIELD_MAP] && given['B'])
        return fail(error, "--field-map gives the field, so it cannot go with --field");
    if (given[GUN] && given[BEAM_GEV])
        return fail(error, "--gun replaces the beam, so it cannot go with --beam-gev");
    if (!given[GUN] && (given[PER_EVENT] || given[PT] || given[PHI] || given[TAN_LAMBDA]))
        return fail(error, "--per-event, --pt, --phi and --tan-lambda need --gun");
    if (request->settings.kind == TF_EVENT_DRIFTS) {
        if (given[START_NS])
            return fail(error, "--start-ns needs hits with times: --mhz or --by-event time");
        request->start_ns = 0;
    }

    /* Scripts that use only the options of 0.1.0 may count the columns. */
    request->settings.writes_deposits =
        !given[NO_EDEP] && (given[EDEP] || given[SIGNAL] || given[HEPMC] || given[FIELD_MAP]);
    request->settings.has_surroundings = given[SURROUNDINGS];
    request->wanted[EFFECT_TARGET_SIZE] |= given[TARGET_SIZE];
    request->wanted[EFFECT_RESOLUTION] |= given[RESOLUTION_SCALE];
    request->wanted[EFFECT_INEFFICIENCY] |= given[EFFICIENCY];
    request->wanted[EFFECT_NOISE] |= given[NOISE_KHZ];
    request->wanted[EFFECT_DEAD_TIME] |= given[DEAD_NS];
    for (int effect = 0; effect < EFFECT_COUNT; effect++) {
        if (request->wanted[effect] && request->unwanted[effect])
            return fail(error, "--without %s contradicts another option", effect_names[effect]);
        request->settings.with[effect] =
            request->wanted[effect] || !(given[IDEAL] || request->unwanted[effect]);
    }
    return settle_signals(request, error);
}

static void show_progress(void *progress, int64_t hits, double share_of_events)
{
    progress_show(progress, hits, share_of_events);
}

static bool write_sample(const Request *request, const TubeTable *table, TfError *error)
{
    SampleWriter writer;
    SimulationCounts counts;
    Progress progress = progress_start("hit", request->given['q']);
    const char *paths[] = {request->geometry_path, request->field_map_path, request->hepmc_path,
                           request->conditions.status_path, request->drift_path};
    const char *inputs[sizeof paths / sizeof *paths + 1] = {NULL};
    for (size_t i = 0, count = 0; i < sizeof paths / sizeof *paths; i++)
        if (paths[i])
            inputs[count++] = paths[i];
    if (!sample_writer_open(&writer, request->stem, &request->settings, request->start_ns, inputs, error))
        return false;
    if (!simulate(&request->settings, table, &writer, (SimulationWatcher){show_progress, &progress}, &counts,
                  error)) {
        sample_writer_discard(&writer);
        return false;
    }
    if (!sample_writer_commit(&writer, error))
        return false;
    if (!request->given['q'])
        note("%" PRId64 " events, %" PRId64 " particles, %" PRId64 " hits (%" PRId64
             " of them noise; %" PRId64 " more lost to dead time) in %s.{hits,truth,particles%s}.csv",
             counts.events, writer.particles, writer.hits, counts.noise_hits, counts.lost_to_dead_time,
             request->stem, request->given[SIGNAL] || request->given[HEPMC] ? ",events" : "");
    return true;
}

static bool load_inputs(Request *request, TubeTable *table, TfError *error)
{
    SimulationSettings *settings = &request->settings;
    Conditions *conditions = &request->conditions;
    if (!tubes_load(request->geometry_path, table, error) || !conditions_load(conditions, table, error) ||
        (request->drift_path &&
         !layer_drifts_load(request->drift_path, table->cell_radii_cm, &settings->drifts, error)))
        return false;
    settings->status = conditions->status;
    return (!request->field_map_path || field_map_load(request->field_map_path, table, settings->target_cm.z,
                                                       &settings->field_map, error)) &&
           (!request->hepmc_path || (settings->signals.file = hepmc_open(request->hepmc_path, error)));
}

int command_simulate(int argc, char **argv)
{
    Request request = {.settings = simulation_defaults(), .start_ns = 1000};
    TfError error;
    for (int code; (code = next_option(argc, argv, ":o:g:B:j:qh", options)) != -1;) {
        if (code == '?' || code == ':')
            return report_bad_option("simulate", code, argv);
        if (code == 'h')
            return print_help(help);
        request.given[code] = true;
        if (!read_option(&request, code, optarg, &error))
            return report_usage("simulate", "%s", error.text);
    }
    if (optind < argc)
        return report_usage("simulate", "unexpected argument '%s'", argv[optind]);
    if (!settle(&request, &error))
        return report_usage("simulate", "%s", error.text);

    TubeTable table;
    bool ok = load_inputs(&request, &table, &error) && write_sample(&request, &table, &error);
    free(request.settings.drifts.rows);
    hepmc_close(request.settings.signals.file);
    conditions_free(&request.conditions);
    field_map_free(&request.settings.field_map);
    tubes_free(&table);
    return ok ? EXIT_DONE : report_failure(&error);
}
