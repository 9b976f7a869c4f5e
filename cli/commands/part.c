#include "cli/commands/part.h"

#include "cli/commands/command.h"
#include "finder/base/error.h"
#include "finder/base/hash.h"
#include "finder/detector/terrain.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MAX_SHARDS = 100000 };

static const char *const option_names[] = {
    [BY_SHARD] = "--shard", [BY_TIME] = "--time-range", [BY_EVENT] = "--event-range"};

/* An empty text leaves the value as it is. */
static bool take_bound(const char *option, const char *text, size_t length, int64_t *value, TfError *error)
{
    char word[64];
    (void)snprintf(word, sizeof word, "%.*s", (int)length, text);
    return !length || option_integer(option, word, INT64_MIN, INT64_MAX, value, error);
}

bool part_take_option(Part *part, Cutting cutting, const char *text, TfError *error)
{
    if (part->cutting && part->cutting != cutting)
        return fail(error, "%s and %s do not go together", option_names[part->cutting],
                    option_names[cutting]);
    part->cutting = cutting;
    const char *option = option_names[cutting], *middle = strchr(text, cutting == BY_SHARD ? '/' : ':');
    int64_t first = INT64_MIN, second = INT64_MAX;
    bool ok = middle && take_bound(option, text, (size_t)(middle - text), &first, error) &&
              take_bound(option, middle + 1, strlen(middle + 1), &second, error) && first < second;
    if (cutting != BY_SHARD) {
        part->label = (PartLabel){.begin = first, .end = second};
        return ok ||
               fail(error,
                    "%s takes A:B, whole numbers with A below B, of which either may be left out; not '%s'",
                    option, text);
    }
    part->label = (PartLabel){.shard = first, .shards = second};
    return (ok && first >= 0 && second <= MAX_SHARDS) ||
           fail(error, "--shard takes I/N, with I from 0 to N - 1 and N up to %d; not '%s'", MAX_SHARDS,
                text);
}

static uint64_t stir_numbers(uint64_t digest, const double *numbers, size_t count)
{
    return stir_bytes(digest, numbers, count * sizeof *numbers);
}
#define STIR(digest, ...)                                                                                    \
    stir_numbers(digest, (double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}) / sizeof(double))

/* Of all that decides the tracks, but for the hits. */
static int64_t settings_fingerprint(const FinderOptions *options)
{
    const TfSettings *settings = &options->settings;
    const TfTarget *target = &settings->target;
    const char *column_map = options->source.reader.column_map;
    uint64_t digest = stir_bytes(0, TF_VERSION, sizeof TF_VERSION);
    digest = stir_bytes(digest, column_map, column_map ? strlen(column_map) : 0);
    digest = STIR(digest, settings->search, settings->field_tesla, settings->material_x0,
                  settings->corrects_energy_loss, target->x_cm, target->y_cm, target->z_cm,
                  target->diameter_cm, target->length_cm);
    for (const TfTube *tube = settings->tubes; tube != settings->tubes + settings->tube_count; tube++)
        digest = STIR(digest, tube->tube_id, tube->layer, tube->sector, tube->x_cm, tube->y_cm, tube->z_cm,
                      tube->dx, tube->dy, tube->dz, tube->half_length_cm);
    for (size_t i = 0; i < settings->status_count; i++)
        digest = STIR(digest, settings->status[i].tube_id, settings->status[i].state,
                      settings->status[i].time_offset_ns);
    for (size_t i = 0; i < settings->drift_count; i++)
        digest = STIR(digest, settings->drift[i].drift_cm, settings->drift[i].time_ns,
                      settings->drift[i].sigma_cm);
    for (size_t i = 0; settings->cell_radii_cm && i < settings->tube_count; i++)
        digest = STIR(digest, settings->cell_radii_cm[i]);
    for (size_t i = 0; settings->drift_first_layers && i < settings->drift_count; i++)
        digest = STIR(digest, settings->drift_first_layers[i]);
    const TfFieldMap *map = &settings->field_map;
    if (wants_particles(settings))
        digest = STIR(digest, settings->edep_scale, map->r.first_cm, map->r.step_cm, map->z.first_cm,
                      map->z.step_cm);
    for (size_t i = 0; map->values && i < map->r.count * map->z.count; i++)
        digest = STIR(digest, map->values[i].br_tesla, map->values[i].bz_tesla);
    const TriggerOptions *trigger = &options->trigger;
    if (trigger->text)
        digest = STIR(stir_bytes(digest, trigger->text, strlen(trigger->text)), trigger->beam_gev,
                      settings->kept_before_ns, settings->kept_after_ns);
    TfCutInfo cut;
    for (size_t i = 0; tf_cut_info(settings, i, &cut); i++)
        digest = STIR(digest, cut.value);
    return (int64_t)(digest >> 1);
}

/* Negative if any file is a pipe. */
static bool input_fingerprint(const FinderOptions *options, int64_t *all, TfError *error)
{
    if (!file_fingerprint(options->hits_path, all, error))
        return false;
    for (const char *const *path = options->source.more_paths; path && *path && *all >= 0; path++) {
        int64_t own = 0;
        if (!file_fingerprint(*path, &own, error))
            return false;
        *all = own < 0 ? own : (int64_t)(stir(stir(0, (uint64_t)*all), (uint64_t)own) >> 1);
    }
    return true;
}

/* How far beyond its range a part of a stream must read. */
static bool find_margin(Part *part, TfSettings settings, int64_t *margin_ns, TfError *error)
{
    for (size_t i = 0; i < settings.status_count; i++)
        part->longest_delay_ns =
            (int64_t)fmax((double)part->longest_delay_ns, ceil(fabs(settings.status[i].time_offset_ns)));
    settings.kind = TF_STREAM;
    settings.strategy = TF_AUTO; /* which starts no device yet */
    TfFinder *finder = tf_create(&settings, NULL, NULL, error);
    *margin_ns = finder ? tf_margin_ns(finder) : 0;
    tf_destroy(finder);
    return finder;
}

bool part_plan(Part *part, FinderOptions *options, TfError *error)
{
    if (!part->cutting)
        return true;
    PartLabel *label = &part->label;
    HitSourceOptions *source = &options->source;
    label->settings = settings_fingerprint(options);
    if (!input_fingerprint(options, &label->input, error) ||
        !find_margin(part, options->settings, &source->margin_ns, error))
        return false;
    source->range = (KeyRange){label->begin, label->end};
    if (part->cutting == BY_SHARD) {
        if (label->input < 0)
            return fail(error, "a pipe cannot be cut into equal shares; give a regular file");
        if (!hit_shard_keys(options->hits_path, source, label->shard, label->shards, &source->range, error))
            return false;
    }
    source->seeks = !part->never_seeks;
    label->begin = options->settings.range_begin = source->range.begin;
    label->end = options->settings.range_end = source->range.end;
    return true;
}

bool part_check_kind(const Part *part, TfHitKind kind, TfError *error)
{
    if (part->cutting == BY_TIME && kind != TF_STREAM)
        return fail(error, "separate events share no clock; take --event-range or --shard");
    return part->cutting != BY_EVENT || kind != TF_STREAM ||
           fail(error, "a stream's hits have no event ids; take --time-range or --shard");
}

void part_finish(Part *part, const ResultWriter *writer, const TfTally *tally, HitSourceCounts counts,
                 TfHitKind kind)
{
    PartLabel *label = &part->label;
    KeyRange seen = key_range_widened((KeyRange){counts.first_key, counts.last_key},
                                      kind == TF_STREAM ? part->longest_delay_ns : 0);
    label->input = label->input < 0 ? counts.hits : label->input;
    label->hits_before = counts.hits && seen.begin < label->begin;
    label->hits_after = counts.hits && seen.end >= label->end && label->end < INT64_MAX;
    label->seeked = counts.seeked;
    label->unordered = counts.sorted_in_memory;
    label->skipped_hits = (int64_t)tally->skipped_hits;
    label->numbered_events = (int64_t)tally->interactions;
    for (ResultTable table = 0; table < RESULT_TABLES; table++)
        label->rows[table] = result_writer_row_count(writer, table);
}

bool part_write_labels(const Part *part, const ResultPaths *paths, const char *const *input_paths,
                       TfError *error)
{
    for (int table = 0; part->cutting && !part->is_unlabelled && table < RESULT_TABLES; table++)
        if (paths->of[table] &&
            !(part_label_check_room(paths->of[table], paths, error) &&
              part_label_write(paths->of[table], (ResultTable)table, &part->label, input_paths, error)))
            return false;
    return true;
}
