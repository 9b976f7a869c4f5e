#include "cli/commands/live.h"

#include "cli/commands/command.h"
#include "cli/live/gate.h"
#include "cli/live/status.h"
#include "finder/base/clock.h"
#include "finder/base/error.h"
#include "finder/base/parallel.h"

#include <inttypes.h>
#include <math.h>
#include <signal.h>

enum {
    TICK_NS = 50000000,        /* how soon it notices a signal, a silence and a file's age */
    LAST_READS_NS = 500000000, /* after a signal, for what the writer has already sent */
    /* The batches that are read ahead bound the memory, and the work that is left after a signal. */
    CARD_BATCH_HITS = 1 << 22,
    BATCH_HITS_PER_THREAD = 1 << 17
};

enum {
    HITS,
    TRACKS,
    FIRST_LOSS,
    SKIPPED = FIRST_LOSS + LOSSES,
    REPEATS,
    SETS,
    SILENCES,
    RESETS,
    PLAIN_COUNTERS
};
enum {
    KEPT_HITS = PLAIN_COUNTERS,
    CUT_SHORT,
    EVENTS,
    KEPT_EVENTS,
    FIRST_LINE,
    COUNTERS = FIRST_LINE + TF_MAX_SELECTIONS
};

typedef struct {
    const FindRequest *request;
    Findings findings;
    Drops drops;
    Counter counters[COUNTERS];
    size_t counter_count;
    HitSource *source;
    Gate gate;
    TfFinder *finder; /* from the first hit on */
    Rolling *rolling;
    Output *report;
    Status *status;

    int64_t promised;   /* the finder's horizon */
    uint64_t due_ns;    /* as for status_set_due */
    bool is_pending;    /* hits have come since the last silence */
    uint64_t quiet_ns;  /* waited for hits; a run that is busy or suspended cannot tell that none are sent */
    int64_t quiet_hits; /* that have come in that time */
    uint64_t stop_ns;   /* when it stops reading, or 0 */
} Live;

static atomic_int stop_signal;

/* A second signal changes nothing, as timeout and launchers send one to the process and one to its group. */
static void ask_to_stop(int number)
{
    stop_signal = number;
}

static void catch_signals(void)
{
    struct sigaction hang_up, action = {.sa_handler = ask_to_stop, .sa_flags = SA_RESTART};
    (void)sigaction(SIGINT, &action, NULL);
    (void)sigaction(SIGTERM, &action, NULL);
    if (sigaction(SIGHUP, NULL, &hang_up) == 0 && hang_up.sa_handler != SIG_IGN) /* nohup stays nohup */
        (void)sigaction(SIGHUP, &action, NULL);
}

static void name_counters(Counter *counters)
{
    counters[HITS] = (Counter){"hits", "Hits read.", .words = "hits", .shown = SHOWN_AS_RATE};
    counters[TRACKS] = (Counter){"tracks", "Tracks found.", .words = "tracks", .shown = SHOWN_AS_RATE};
    for (int loss = 0; loss < LOSSES; loss++)
        counters[FIRST_LOSS + loss] = (Counter){"dropped_hits",
                                                "Rows of the input that were dropped.",
                                                "cause",
                                                loss_names[loss].key,
                                                loss_names[loss].words,
                                                .shown = SHOWN_AS_LOSS};
    counters[SKIPPED] = (Counter){"skipped_hits", "Hits of sparks and hot tubes.", .words = "in crowds",
                                  .shown = SHOWN_AS_LOSS};
    counters[REPEATS] =
        (Counter){"repeated_hits", "Exact repeats of a hit.", .words = "repeated", .shown = SHOWN_AS_LOSS};
    counters[SETS] = (Counter){"closed_file_sets", "Sets of output files closed.", .shown = NOT_IN_LINE};
    counters[SILENCES] =
        (Counter){"silences", "Silences that brought the pending tracks out.", .shown = NOT_IN_LINE};
    counters[RESETS] =
        (Counter){"clock_resets", "Times that the hits' clock went back.", .shown = NOT_IN_LINE};
}

/* Returns the number of all counters. */
static size_t name_trigger_counters(Counter *counters, const TfTrigger *trigger)
{
    if (!trigger)
        return PLAIN_COUNTERS;
    counters[KEPT_HITS] = (Counter){"kept_hits", "Hits kept around the kept events.", .shown = NOT_IN_LINE};
    counters[CUT_SHORT] =
        (Counter){"cut_short", "Times that a line had too many candidates to try.", .shown = NOT_IN_LINE};
    counters[EVENTS] = (Counter){"events", "Events found.", .words = "events", .shown = SHOWN_AS_RATE};
    counters[KEPT_EVENTS] =
        (Counter){"kept_events", "Events that any line kept.", .words = "kept", .shown = SHOWN_AS_RATE};
    size_t count = FIRST_LINE;
    for (const char *name; (name = tf_trigger_line(trigger, count - FIRST_LINE));)
        counters[count++] =
            (Counter){"decisions", "Events that a line kept.", "line", name, name, .shown = SHOWN_AS_RATE};
    return count;
}

static void count_decisions(Live *live)
{
    const LineRates *rates = &live->findings.rates;
    live->counters[KEPT_HITS].count = rates->kept_hits;
    live->counters[CUT_SHORT].count = rates->cut_short;
    live->counters[EVENTS].count = rates->events;
    live->counters[KEPT_EVENTS].count = rates->kept_events;
    for (size_t i = FIRST_LINE; i < live->counter_count; i++)
        live->counters[i].count = rates->fired[i - FIRST_LINE];
}

static void update_counters(Live *live)
{
    HitSourceCounts *counts = &live->findings.source;
    *counts = hit_source_counts(live->source);
    live->counters[REPEATS].count = counts->repeats = live->gate.repeats;
    memcpy(live->drops.hits, counts->dropped, sizeof counts->dropped);
    live->drops.hits[DROP_LATE] = live->gate.late_hits;
    live->drops.hits[LOSS_WILD] = live->gate.wild_hits;
    for (int loss = 0; loss < LOSSES; loss++)
        live->counters[FIRST_LOSS + loss].count = live->drops.hits[loss];
    live->counters[HITS].count = counts->hits;
}

static bool write_tracks(void *context, const TfTracks *tracks, TfError *error)
{
    Live *live = context;
    findings_add_tracks(&live->findings, tracks);
    bool ok = rolling_write(live->rolling, tracks, error);
    live->counters[TRACKS].count += (int64_t)tracks->count;
    count_decisions(live);
    return ok;
}

static bool note_skip(void *context, const TfSkip *skip, TfError *error)
{
    Live *live = context;
    live->counters[SKIPPED].count += skip->hits;
    return skips_add(&live->findings.skips, skip, error);
}

static bool open_finder(Live *live, TfError *error)
{
    TfSettings settings = findings_begin(&live->findings, hit_source_kind(live->source), false);
    settings.on_skip = note_skip;
    if (!(live->finder = tf_create(&settings, write_tracks, live, error)))
        return false;
    live->gate = (Gate){.kind = settings.kind, .threads = settings.threads};
    if (settings.kind != TF_STREAM)
        return true;
    double offset_ns = 0; /* the last hit may move one way by this, and the horizon the other */
    for (size_t i = 0; i < settings.status_count; i++)
        offset_ns = fmax(offset_ns, ceil(fabs(settings.status[i].time_offset_ns)));
    live->gate.window = (uint64_t)live->request->options.source.window_ns;
    live->gate.reach_ns = tf_margin_ns(live->finder) + (int64_t)offset_ns;
    return true;
}

static void add_tally(TfTally *sum, const TfTally *part)
{
    sum->strategy = part->strategy;
    sum->hits += part->hits;
    sum->tracks += part->tracks;
    sum->hits_on_tracks += part->hits_on_tracks;
    sum->skipped_hits += part->skipped_hits;
    sum->chunks += part->chunks;
    sum->bunches += part->bunches;
    sum->chunks_short_of_memory += part->chunks_short_of_memory;
    sum->dead_tube_hits += part->dead_tube_hits;
    sum->noisy_tube_hits += part->noisy_tube_hits;
    for (int list = 0; list < TF_MAX_LISTS; list++)
        sum->reruns[list] += part->reruns[list];
    for (int32_t i = 0; i < part->stage_count; i++)
        sum->stages[i] = (TfStageTally){part->stages[i].name, sum->stages[i].items + part->stages[i].items,
                                        sum->stages[i].seconds + part->stages[i].seconds};
    sum->stage_count = part->stage_count > sum->stage_count ? part->stage_count : sum->stage_count;
}

static bool flush(Live *live, TfError *error)
{
    TfTally tally;
    if (!tf_flush(live->finder, &tally, error))
        return false;
    add_tally(&live->findings.tally, &tally);
    live->promised = INT64_MIN;
    return true;
}

static bool push(Live *live, const TfHits *hits, TfError *error)
{
    health_add_hits(&live->findings.health, live->gate.kind, hits);
    return tf_push(live->finder, hits, error);
}

static bool pass_on(Live *live, GateMood mood, TfError *error)
{
    for (;;) {
        TfHits hits;
        bool is_reset = false;
        if (!gate_release(&live->gate, mood, &hits, &is_reset, error) || !push(live, &hits, error))
            return false;
        if (!is_reset)
            return true;
        note("warning: the hits have gone far back from %s %" PRId64 ", so the run starts afresh with them",
             live->gate.kind == TF_STREAM ? "time_ns" : "event_id", live->gate.clock);
        live->counters[RESETS].count++;
        if (!flush(live, error) || !rolling_start_afresh(live->rolling, error))
            return false;
    }
}

static void set_due(Live *live, uint64_t due_ns)
{
    status_set_due(live->status, live->due_ns = due_ns);
}

/* While the input waits, the run falls behind by the time that passes, less the beam time that it covers.
 * Otherwise it gains as fast, but not at once: a run that takes its hits in gulps empties the pipe with each.
 */
static void make_up_time(Live *live, uint64_t gain_ns)
{
    uint64_t now_ns = clock_ns();
    set_due(live, live->due_ns && gain_ns < now_ns - live->due_ns ? live->due_ns + gain_ns : now_ns);
}

static bool take_batch(Live *live, const TfHits *batch, TfError *error)
{
    if (!live->finder && !open_finder(live, error))
        return false;
    Gate *gate = &live->gate;
    HitSourceCounts counts = hit_source_counts(live->source);
    calm_idle_threads(counts.hits);
    const Gate before = *gate;
    TfHits rest = *batch, waved[2];
    if (counts.is_tidy && !(gate_wave_through(gate, &rest, counts.hits - (int64_t)rest.count, waved, error) &&
                            push(live, &waved[0], error) && push(live, &waved[1], error)))
        return false;
    if (!gate_add(gate, &rest, counts.hits - (int64_t)rest.count, error) ||
        !pass_on(live, GATE_FLOWING, error))
        return false;
    if (gate->kind == TF_STREAM && before.has_clock)
        make_up_time(live, (uint64_t)gate->clock - (uint64_t)before.clock);

    /* Too few hits to judge a leap by are a silence too. */
    live->quiet_hits += (int64_t)batch->count - (gate->late_hits - before.late_hits);
    if (!live->is_pending || live->quiet_hits >= WITNESS_ROWS)
        live->quiet_ns = live->quiet_hits = 0;
    live->is_pending = true;
    return true;
}

/* For when no batch is ready. */
static bool catch_up(Live *live, TfError *error)
{
    if (live->is_pending && 1e-9 * (double)live->quiet_ns >= live->request->live.silence_s &&
        !hit_source_has_unread(live->source)) {
        set_due(live, clock_ns()); /* the sink may hold this up too */
        if (!pass_on(live, GATE_SILENT, error))
            return false;
        live->is_pending = false;
        live->counters[SILENCES].count++;
    }
    if (!live->gate.has_clock || live->gate.horizon == live->promised)
        return true;
    return tf_catch_up(live->finder, live->promised = live->gate.horizon, error);
}

static void heed_signal(Live *live)
{
    int number = stop_signal;
    if (number && !live->stop_ns) {
        live->stop_ns = clock_ns() + LAST_READS_NS;
        if (!live->request->options.quiet)
            note("%s: finishing the hits that have come", number == SIGINT    ? "SIGINT"
                                                          : number == SIGTERM ? "SIGTERM"
                                                                              : "SIGHUP");
    } else if (number && clock_ns() >= live->stop_ns) {
        hit_source_stop(live->source);
    }
}

static bool await_hits(Live *live)
{
    uint64_t start_ns = clock_ns();
    bool is_ready = hit_source_wait(live->source, TICK_NS);
    uint64_t waited_ns = clock_ns() - start_ns;
    live->quiet_ns += waited_ns < TICK_NS ? waited_ns : TICK_NS;
    if (!is_ready && !hit_source_has_unread(live->source))
        set_due(live, 0);
    return is_ready;
}

/* After a failure of the input alone, the hits before it can still be finished. */
static bool follow_input(Live *live, bool *input_failed, TfError *error)
{
    for (;;) {
        bool is_ready = hit_source_wait(live->source, 0);
        if ((!is_ready && !catch_up(live, error)) || !rolling_keep_time(live->rolling, error))
            return false;
        update_counters(live);
        is_ready = is_ready || await_hits(live);
        heed_signal(live);
        if (!is_ready)
            continue;
        TfHits batch;
        HitSourceStep step = hit_source_next(live->source, &batch, error);
        *input_failed = step == HIT_SOURCE_FAILED;
        if (*input_failed || step == HIT_SOURCE_END)
            return !*input_failed;
        make_up_time(live, 2 * hit_source_counts(live->source).unhurried_ns);
        if (step == HIT_SOURCE_BATCH && !take_batch(live, &batch, error))
            return false;
    }
}

static bool open_outputs(Live *live, TfError *error)
{
    const FindRequest *request = live->request;
    const FinderOptions *options = &request->options;
    char report_path[PATH_MAX];
    if (!(live->rolling = rolling_open(&request->paths, request->column_groups, options->inputs,
                                       options->settings.threads, request->live.roll,
                                       &live->counters[SETS].count, error)) ||
        (request->report_path && !(find_free_name(request->report_path, report_path, error) &&
                                   (live->report = output_open(report_path, options->inputs, error)))))
        return false;
    if (rolling_number(live->rolling) && !request->live.roll.bytes && request->live.roll.seconds == 0)
        note("an earlier result stays as it is, so this run's files get the number %06" PRId64,
             rolling_number(live->rolling));
    if (!request->live.metrics_path)
        return true;
    Output *trial = output_open(request->live.metrics_path, options->inputs, error); /* names any clash */
    bool ok = trial;
    output_discard(trial);
    return ok;
}

static bool start(Live *live, TfError *error)
{
    const FindRequest *request = live->request;
    const TfSettings *settings = &request->options.settings;
    if (!open_outputs(live, error))
        return false;
    catch_signals(); /* not before, as opening a FIFO waits for its reader */
    if (!tf_can_run(settings->strategy, 0, error))
        return false;
    /* This also starts CUDA, which would later hold the beam up. */
    bool has_card = settings->strategy != TF_CPU && tf_fastest_strategy() != TF_CPU;
    size_t threads = (size_t)slice_count(CARD_BATCH_HITS, BATCH_HITS_PER_THREAD, settings->threads);
    HitSourceOptions source = request->options.source;
    source.is_live = true;
    source.drops_ids = !needs_hit_ids(request);
    source.batch_hits = has_card ? CARD_BATCH_HITS : threads * BATCH_HITS_PER_THREAD;
    StatusOptions status = {request->live.status_s, request->live.metrics_path, request->options.quiet, note};
    return (live->status = status_start(live->counters, live->counter_count, status, error)) &&
           (live->source = hit_source_open(request->options.hits_path, &source, error));
}

static bool drain(Live *live, TfError *error)
{
    return (live->finder || open_finder(live, error)) && pass_on(live, GATE_ENDING, error) &&
           flush(live, error);
}

int live_run(const FindRequest *request, TfError *error)
{
    Live live = {
        .request = request, .findings = {.request = request, .start_ns = clock_ns()}, .promised = INT64_MIN};
    live.findings.drops = &live.drops;
    name_counters(live.counters);
    live.counter_count = name_trigger_counters(live.counters, request->options.settings.trigger);
    TfError later; /* the first error is the one to tell */
    bool input_failed = false, ok = start(&live, error) && follow_input(&live, &input_failed, error);
    if (ok || (input_failed && live.finder))
        ok = drain(&live, ok ? error : &later) && ok;
    tf_destroy(live.finder);
    if (live.source)
        update_counters(&live);
    ok = rolling_close(live.rolling, ok, ok ? error : &later) && ok;
    status_stop(live.status);
    ok = ok && (!live.report || findings_write_report(&live.findings, live.report, error)) &&
         output_commit_all(&live.report, 1, error);
    int status = ok ? findings_summarize(&live.findings) : EXIT_FAILED;
    if (!ok) {
        skips_finish(&live.findings.skips);
        (void)drops_name(&live.drops);
    }
    output_discard(live.report);
    hit_source_close(live.source);
    gate_free(&live.gate);
    findings_free(&live.findings);
    return status;
}
