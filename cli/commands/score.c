#include "cli/commands/command.h"
#include "cli/commands/progress.h"
#include "cli/score/event_score.h"
#include "cli/score/particle_score.h"
#include "cli/score/report.h"
#include "cli/score/trigger_score.h"
#include "cli/score/v0_score.h"

#include <inttypes.h>
#include <stdlib.h>

static const char help[] =
    "Usage: tripletfinder score STEM TRACKS [--events FILE] [--v0s FILE] [--decisions FILE] [--json]\n"
    "\n"
    "Scores the tracks against STEM.truth.csv and STEM.particles.csv. TRACKS is .npy, or CSV with a\n"
    "hit_ids column; - is standard input.\n"
    "\n"
    "Particles and tracks count if they have 6 or more hits. A track matches the particle that gave\n"
    "it more than 70% of its hits, and is otherwise a ghost. A particle is found if a matching track\n"
    "holds more than half of its hits, or more than 15. Further matching tracks are clones.\n"
    "\n"
    "Tracks from 'find --particles' are also rated by their quality, species and momentum. A track is\n"
    "accepted with a quality of 0.5 or more. It is sound if it is the best of a found particle, with\n"
    "its charge and its pT within 20%.\n"
    "\n"
    "An interaction with two or more found primaries is whole if their tracks have one event_id, and\n"
    "no other found primary has it.\n"
    "\n"
    "      --events FILE  also rate the times and vertices in this file from 'find --events-out'\n"
    "      --v0s FILE     also rate the V0s in this file from 'find --v0-out'\n"
    "      --decisions FILE\n"
    "                     also rate each line in this file from 'find --trigger-out'\n"
    "      --json         one line of JSON in place of the table with binomial errors\n"
    "  -q, --quiet        no progress\n"
    "  -h, --help\n"
    "\n"
    "Examples:\n"
    "  tripletfinder score data/stream-20mhz tracks.csv\n"
    "  tripletfinder find run.hits.csv | tripletfinder score run - --json\n";

typedef struct {
    const char *events_path, *v0s_path, *decisions_path;
    bool is_quiet;
} Request;

/* Each file has a unit, and a rate, of its own. */
static void show_progress(void *context, const char *unit, int64_t rows, double share)
{
    Progress *progress = context;
    if (progress->unit != unit) {
        uint64_t shown_ns = progress->shown_ns;
        *progress = progress_start(unit, !progress->is_wanted);
        progress->shown_ns = shown_ns;
    }
    progress_show(progress, rows, share);
}

static bool score_files(const char *stem, const char *tracks_path, const Request *request, Score *score,
                        TfError *error)
{
    Truth truth;
    Matching matching = {0};
    Progress progress = progress_start(NULL, request->is_quiet);
    bool ok =
        truth_load_watched(stem, (Watcher){show_progress, &progress}, &truth, error) &&
        (request->v0s_path ? match_tracks_by_id : match_tracks)(&truth, tracks_path, &matching, error) &&
        score_compute(&truth, &matching, score, error) &&
        (!matching.has_particles || score_particles(&truth, &matching, &score->as_particles, error)) &&
        score_events(&truth, &matching, request->events_path, score, error) &&
        (!request->v0s_path || score_v0s(&truth, &matching, request->v0s_path, score, error)) &&
        (!request->decisions_path || score_trigger(&truth, stem, request->decisions_path, score, error));
    clear_progress();
    if (ok && truth.hits_of_unlisted_particles)
        note("%" PRId64 " hits count as noise, since their particles are not in %s.particles.csv",
             truth.hits_of_unlisted_particles, stem);
    if (ok && matching.short_tracks)
        note("%" PRId64 " tracks with fewer than %d hits are left out", matching.short_tracks, LEAST_HITS);
    matching_free(&matching);
    truth_free(&truth);
    return ok;
}

/* Most samples number their hits from 0, so another's tracks name hits that exist. */
static bool has_only_ghosts(const Score *score)
{
    enum { LEAST_TRACKS = 20 };
    return score->ghosts.whole >= LEAST_TRACKS && 10 * score->ghosts.part > 9 * score->ghosts.whole;
}

int command_score(int argc, char **argv)
{
    enum { JSON = 256, EVENTS, V0S, DECISIONS };
    static const struct option options[] = {{"json", no_argument, NULL, JSON},
                                            {"events", required_argument, NULL, EVENTS},
                                            {"v0s", required_argument, NULL, V0S},
                                            {"quiet", no_argument, NULL, 'q'},
                                            {"decisions", required_argument, NULL, DECISIONS},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    bool as_json = false;
    Request request = {0};
    for (int code; (code = next_option(argc, argv, ":hq", options)) != -1;) {
        if (code == 'h')
            return print_help(help);
        if (code == JSON)
            as_json = true;
        else if (code == EVENTS)
            request.events_path = optarg;
        else if (code == V0S)
            request.v0s_path = optarg;
        else if (code == DECISIONS)
            request.decisions_path = optarg;
        else if (code == 'q')
            request.is_quiet = true;
        else
            return report_bad_option("score", code, argv);
    }
    if (argc - optind != 2)
        return report_usage("score", "score takes a sample's stem and a tracks file");
    Score score = {0};
    TfError error;
    bool ok = score_files(argv[optind], argv[optind + 1], &request, &score, &error) &&
              (!as_json || score_print_json(&score, stdout, &error));
    if (ok && has_only_ghosts(&score))
        note("warning: hardly a track of %s matches a particle of %s; were they found in another sample?",
             argv[optind + 1], argv[optind]);
    if (ok && !as_json)
        score_print_table(&score, stdout);
    free(score.line_shares.items);
    return ok ? finish_standard_output() : report_failure(&error);
}
