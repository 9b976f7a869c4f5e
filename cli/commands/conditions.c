#include "cli/commands/conditions.h"

#include "cli/commands/command.h"
#include "finder/base/error.h"

#include <stdlib.h>

static bool list_channels(Conditions *conditions, const TubeTable *geometry, TfError *error)
{
    const StatusTable *status = &conditions->status;
    TubeTable *channels = &conditions->channels;
    bool *is_known = allocate_zeroed(status->count + 1, sizeof *is_known, error);
    if (!is_known ||
        !(channels->tubes = allocate_zeroed(geometry->count + status->count, sizeof(TfTube), error))) {
        free(is_known);
        return false;
    }
    for (const TfTube *tube = geometry->tubes; tube < geometry->tubes + geometry->count; tube++) {
        const TfTubeStatus *listed = status_of(status, tube->tube_id);
        if (listed)
            is_known[listed - status->rows] = true;
        channels->tubes[channels->count++] = *tube;
    }
    size_t strangers = 0;
    int32_t first_id = 0;
    for (size_t i = 0; i < status->count; i++) {
        if (is_known[i])
            continue;
        first_id = strangers++ ? first_id : status->rows[i].tube_id;
        if (status->rows[i].state != TF_TUBE_GOOD)
            channels->tubes[channels->count++].tube_id = status->rows[i].tube_id;
    }
    free(is_known);
    if (strangers)
        note("warning: the geometry lacks %zu of the tubes in %s, first tube %d; do the two belong together?",
             strangers, conditions->status_path, first_id);
    return true;
}

bool conditions_load(Conditions *conditions, const TubeTable *geometry, TfError *error)
{
    conditions->geometry = geometry;
    return (!conditions->status_path || status_load(conditions->status_path, &conditions->status, error)) &&
           (!conditions->drift_path ||
            drift_load(conditions->drift_path, geometry, &conditions->drift, error)) &&
           (!conditions->config_path || config_load(conditions->config_path, &conditions->cuts, error)) &&
           list_channels(conditions, geometry, error);
}

void conditions_free(Conditions *conditions)
{
    free(conditions->status.rows);
    drift_free(&conditions->drift);
    tubes_free(&conditions->channels);
}

void conditions_apply(const Conditions *conditions, TfSettings *settings)
{
    TfError warning;
    if (tubes_need_warning(conditions->geometry, &warning))
        note("warning: %s", warning.text);
    settings->status = conditions->status.rows;
    settings->status_count = conditions->status.count;
    settings->drift = conditions->drift.rows;
    settings->drift_count = conditions->drift.count;
    settings->drift_first_layers = conditions->drift.first_layers;
    settings->cuts = conditions->cuts.cuts;
    settings->cut_count = conditions->cuts.count;
}

bool conditions_print(const Conditions *conditions, const TfSettings *settings, TfError *error)
{
    Output *output = output_open(NULL, NULL, error);
    if (!output)
        return false;
    /* A failed write shows again at the commit. */
    (void)output_printf(output, error, "# tripletfinder %s: the cuts in force. --config reads this back.\n",
                        TF_VERSION);
    (void)output_printf(
        output, error, "# Set by options: --search %s, --field %g, %s tube status, %s drift relation.\n",
        tf_search_names[settings->search], settings->field_tesla, conditions->status_path ? "a file's" : "no",
        conditions->drift_path ? "a file's" : "the built-in");
    (void)config_write(settings, output, error);
    return output_commit(output, error);
}
