#include "cli/commands/findings.h"

#include "finder/base/clock.h"

#include <inttypes.h>
#include <stdlib.h>

TfSettings findings_begin(Findings *findings, TfHitKind kind, bool may_restart)
{
    const FindRequest *request = findings->request;
    TfSettings settings = request->options.settings;
    findings_free(findings);
    findings->kind = settings.kind = kind;
    findings->skips = (Skips){.kind = kind, .waits = may_restart, .keeps_all = request->report_path != NULL};
    health_start(&findings->health, &settings);
    findings->rates = (LineRates){.is_stream = kind == TF_STREAM};
    settings.track_details |= (request->column_groups & COVARIANCE_COLUMNS) != 0;
    settings.hit_lists = request->column_groups & HIT_LIST_COLUMN;
    settings.events = settings.primary_vertices = request->paths.of[RESULT_EVENTS];
    settings.v0s = request->paths.of[RESULT_V0S];
    settings.hit_details = request->paths.of[RESULT_HITS];
    return settings;
}

void findings_add_tracks(Findings *findings, const TfTracks *tracks)
{
    health_add_tracks(&findings->health, tracks);
    line_rates_add(&findings->rates, tracks);
    skips_see_tracks(&findings->skips, tracks);
}

static double seconds_of(const Findings *findings)
{
    return 1e-9 * (double)(clock_ns() - findings->start_ns);
}

bool findings_write_report(const Findings *findings, Output *report, TfError *error)
{
    Warnings warnings = health_warnings(&findings->health, &findings->tally);
    RunReport contents = {.options = &findings->request->options,
                          .kind = findings->kind,
                          .source = findings->source,
                          .tally = &findings->tally,
                          .skips = findings->skips.kept.items,
                          .skip_count = findings->skips.kept.count,
                          .drops = findings->drops,
                          .rates = &findings->rates,
                          .warnings = &warnings,
                          .seconds = seconds_of(findings)};
    return run_report_write(&contents, report, error);
}

int findings_summarize(Findings *findings)
{
    const FinderOptions *options = &findings->request->options;
    const TfTally *tally = &findings->tally;
    double seconds = seconds_of(findings), hits = (double)tally->hits;
    skips_finish(&findings->skips);
    Warnings warnings = health_warnings(&findings->health, tally);
    for (size_t i = 0; i < warnings.count; i++)
        note("warning: %s", warnings.lines[i].text);
    if (options->settings.particles && findings->health.hits_on_helices && !findings->health.has_dedx &&
        !options->quiet)
        note("no track's hits give a dE/dx, so the species are left empty and all are fitted as pions; that "
             "takes the column edep_kev");
    if (findings->source.repeats)
        note("warning: dropped %" PRId64 " exact repeats of a hit", findings->source.repeats);
    bool has_dropped = findings->drops && drops_name(findings->drops);
    if (tally->chunks_short_of_memory && !options->quiet)
        note(
            "memory ran short, so the chunks were made smaller; --chunk-hits sets their size from the start");
    if (!options->quiet && tally->dead_tube_hits + tally->noisy_tube_hits)
        note("left out %" PRIu64 " hits of noisy tubes and %" PRIu64 " of dead ones", tally->noisy_tube_hits,
             tally->dead_tube_hits);
    if (options->settings.trigger && !findings->request->part.is_unlabelled) /* the ranks add theirs up */
        line_rates_print(&findings->rates, &options->settings, options->quiet);
    if (options->timing)
        print_timing(tally);
    if (!options->quiet)
        note("%" PRIu64 " tracks from %" PRIu64 " hits in %.3f s (%.2f Mhit/s, %s%s)", tally->tracks,
             tally->hits, seconds, 1e-6 * hits / seconds, tf_strategy_names[tally->strategy],
             findings->source.sorted_in_memory ? ", sorted in memory" : "");
    return tally->skipped_hits || has_dropped ? EXIT_SKIPPED : EXIT_DONE;
}

void findings_free(Findings *findings)
{
    free(findings->skips.kept.items);
    findings->skips = (Skips){0};
}
