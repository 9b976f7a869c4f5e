/* What the engine does when a card is short of memory or fails, and how `auto` moves to it. The card is the
 * CPU strategy on a budget: this file takes the place of the library's GPU code.
 * Usage: small_card STREAM.hits.csv */
#include "cli/io/hit_source.h"
#include "finder/base/error.h"
#include "finder/base/hash.h"
#include "finder/run/strategy.h"
#include "test/unit/check.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* Memory is counted in the items of a workplace's lists. */
static struct {
    int64_t memory, most_hits_run, runs_to_fault;
    atomic_llong used, runs;
    int32_t opened_card;
} stand_in;

typedef struct {
    void *on_cpu;
    int64_t size;
} Workplace;

static bool open_card(const Plan *plan, void **context, TfError *error)
{
    stand_in.opened_card = plan->card;
    return cpu_strategy()->open(plan, context, error);
}

static bool open_workplace(void *context, const Room *room, void **opened, TfError *error)
{
    Workplace *place = *opened = allocate_zeroed(1, sizeof *place, error);
    if (!place)
        return false;
    place->size = room->chunk_hits;
    for (int list = 0; list < LIST_COUNT; list++)
        place->size += room->capacity[list];
    if (atomic_fetch_add(&stand_in.used, place->size) + place->size > stand_in.memory)
        return fail_for_memory(error, " on the card");
    Room with_bunches = *room;
    with_bunches.bunches = room->chunk_hits;
    return cpu_strategy()->open_workplace(context, &with_bunches, &place->on_cpu, error);
}

static void close_workplace(void *opened)
{
    Workplace *place = opened;
    if (place) {
        stand_in.used -= place->size;
        cpu_strategy()->close_workplace(place->on_cpu);
    }
    free(place);
}

static float *energies(void *place)
{
    return cpu_strategy()->energies(((Workplace *)place)->on_cpu);
}

static Hit *input(void *place)
{
    return cpu_strategy()->input(((Workplace *)place)->on_cpu);
}

static bool run(void *place, const ChunkHeader *header, ChunkOutput *output, TfError *error)
{
    if (++stand_in.runs == stand_in.runs_to_fault)
        return fail(error, "the card fell off the bus");
    if (stand_in.most_hits_run && header->range.end > stand_in.most_hits_run)
        return fail_for_memory(error, " in a launch");
    return cpu_strategy()->run(((Workplace *)place)->on_cpu, header, output, error);
}

#define gpu_strategy absent_gpu_strategy
#define tf_can_run absent_can_run
#include "finder/run/gpu/absent.c" // NOLINT(bugprone-suspicious-include): for the rest of what the GPU code defines
#undef gpu_strategy
#undef tf_can_run

const Strategy *gpu_strategy(void)
{
    static Strategy strategy;
    strategy = *cpu_strategy();
    strategy.open = open_card;
    strategy.open_workplace = open_workplace;
    strategy.close_workplace = close_workplace;
    strategy.input = input;
    strategy.energies = energies;
    strategy.run = run;
    return &strategy;
}

bool tf_can_run(TfStrategy strategy, int32_t index, TfError *error)
{
    return strategy <= TF_CPU || index < 2 || fail(error, "there is no card %d", index);
}

typedef struct {
    bool done;
    uint64_t digest, decisions, kept_hits;
    TfTally tally;
    TfError error;
} Result;

static bool digest_tracks(void *context, const TfTracks *tracks, TfError *error)
{
    (void)error;
    Result *result = context;
    for (size_t i = 0; i < tracks->count; i++) {
        const TfTrack *track = &tracks->tracks[i];
        uint64_t word = (uint64_t)track->t0_ns * TF_AS_PER_NS + track->t0_frac_as;
        for (int32_t hit = 0; hit < track->n_hits; hit++)
            word = word * 31 + (uint64_t)tracks->hit_ids[track->first_hit + hit];
        result->digest = stir(result->digest, word);
        if (tracks->particles)
            result->digest = stir_bytes(result->digest, &tracks->particles[i], sizeof *tracks->particles);
    }
    for (size_t i = 0; i < tracks->decision_count; i++)
        result->decisions = stir_bytes(result->decisions, &tracks->decisions[i], sizeof *tracks->decisions);
    for (size_t i = 0; i < tracks->kept_hit_count; i++)
        result->kept_hits = stir(result->kept_hits, (uint64_t)tracks->kept_hits[i].hit_id);
    return true;
}

/* With `is_live`, it catches up after each of ten pushes. */
static Result find(const TfSettings *settings, const TfHits *hits, bool is_live)
{
    Result result = {0};
    stand_in.runs = 0;
    TfFinder *finder = tf_create(settings, digest_tracks, &result, &result.error);
    result.done = finder;
    for (size_t pushes = is_live ? 10 : 1, i = 0; result.done && i < pushes; i++) {
        size_t begin = hits->count * i / pushes, end = hits->count * (i + 1) / pushes;
        result.done =
            tf_push(finder, &(TfHits){.count = end - begin, .hits = hits->hits + begin}, &result.error) &&
            (!is_live || tf_catch_up(finder, hits->hits[end - 1].time_ns, &result.error));
    }
    result.done = result.done && tf_flush(finder, &result.tally, &result.error);
    tf_destroy(finder);
    CHECK(stand_in.used == 0);
    return result;
}

static bool is_same(const Result *result, const Result *expected)
{
    if (!result->done)
        puts(result->error.text);
    return result->done && result->digest == expected->digest && result->decisions == expected->decisions &&
           result->kept_hits == expected->kept_hits && result->tally.hits == expected->tally.hits &&
           result->tally.tracks == expected->tally.tracks;
}

static TfSettings on_card(int32_t chunk_hits, int32_t chunks_in_flight)
{
    TfSettings settings = tf_default_settings();
    settings.strategy = TF_GRAPH;
    settings.search = TF_SEARCH_PROMPT;
    settings.sizes[TF_GRAPH] = (TfSizes){.chunk_hits = chunk_hits, .chunks_in_flight = chunks_in_flight};
    return settings;
}

static void check_survives(TfSettings settings, const TfHits *hits, const Result *expected)
{
    for (int is_live = 0; is_live < 2; is_live++) {
        Result result = find(&settings, hits, is_live);
        CHECK(is_same(&result, expected) && (is_live || result.tally.chunks_short_of_memory));
    }
}

static void test_short_memory(const TfHits *hits)
{
    TfSettings whole = on_card((int32_t)hits->count, 1), tight_lists = on_card(20000, 8);
    stand_in.memory = INT64_MAX;
    Result expected = find(&whole, hits, false);
    CHECK(expected.done && expected.tally.tracks > 1000 && !expected.tally.chunks_short_of_memory);

    stand_in.most_hits_run = 30000;
    check_survives(whole, hits, &expected);
    stand_in.most_hits_run = 0;
    stand_in.memory = 3 * (int64_t)hits->count;
    check_survives(whole, hits, &expected);
    check_survives(on_card(20000, 8), hits, &expected);
    for (int list = 0; list < LIST_COUNT; list++) /* memory then runs out in a rerun */
        tight_lists.first_capacity[list] = list == LIST_HITS ? 0 : 1;
    tight_lists.sizes[TF_GRAPH].chunk_hits = (int32_t)hits->count;
    check_survives(tight_lists, hits, &expected);

    stand_in.memory = 1000;
    Result result = find(&whole, hits, false);
    CHECK(!result.done && strstr(result.error.text, "out of memory on the card, even for one chunk of"));
}

/* Its margins are the widest. */
static void test_pieces_of_the_full_search(const TfHits *hits)
{
    TfSettings settings = on_card((int32_t)hits->count, 1);
    settings.search = TF_SEARCH_ALL;
    stand_in.memory = INT64_MAX;
    Result expected = find(&settings, hits, false);
    stand_in.most_hits_run = (int64_t)hits->count - 1;
    Result result = find(&settings, hits, false);
    CHECK(expected.tally.tracks > 100 && is_same(&result, &expected) && result.tally.chunks_short_of_memory);
    stand_in.most_hits_run = 0;
}

/* A window that reaches over a piece's end takes hits that another piece has. */
static void test_pieces_with_a_trigger(const TfHits *bare)
{
    float *edep_kev = calloc(bare->count, sizeof *edep_kev);
    for (size_t i = 0; edep_kev && i < bare->count; i++)
        edep_kev[i] = (float)(1 + i % 7);
    const TfHits *hits = &(TfHits){.count = bare->count, .hits = bare->hits, .edep_kev = edep_kev};
    TfSettings settings = on_card((int32_t)hits->count, 1);
    TfTrigger *trigger = tf_read_trigger("lines: {a: {combine: [pi+, pi-], prescale: 8}}", "test", 0, NULL);
    settings.trigger = trigger;
    settings.kept_hits = true;
    settings.kept_before_ns = 900;
    stand_in.memory = INT64_MAX;
    Result expected = find(&settings, hits, false);
    stand_in.most_hits_run = (int64_t)hits->count - 1;
    Result result = find(&settings, hits, false);
    CHECK(expected.decisions && expected.kept_hits && is_same(&result, &expected) &&
          result.tally.chunks_short_of_memory);
    stand_in.most_hits_run = 0;
    tf_free_trigger(trigger);
    free(edep_kev);
}

/* The pieces of a chunk whose gaps were shortened get their own times back too. */
static void test_pieces_of_a_sparse_stream(TfHit *hits, size_t count)
{
    for (size_t i = 0; i < count; i++)
        hits[i].time_ns += (int64_t)(i / 500) * 100000007;
    TfSettings small = on_card(500, 1), whole = on_card((int32_t)count, 1);
    TfHits sparse = {.count = count, .hits = hits};
    stand_in.memory = INT64_MAX;
    Result expected = find(&small, &sparse, false);
    stand_in.most_hits_run = (int64_t)count / 2 + 1000;
    Result result = find(&whole, &sparse, false);
    CHECK(expected.tally.tracks > 100 && is_same(&result, &expected) && result.tally.chunks_short_of_memory);
    stand_in.most_hits_run = 0;
}

static void test_fault(const TfHits *hits)
{
    TfSettings settings = on_card(10000, 4);
    stand_in.memory = INT64_MAX;
    stand_in.runs_to_fault = 3;
    Result result = find(&settings, hits, false);
    CHECK(!result.done && strcmp(result.error.text, "the card fell off the bus") == 0);
    stand_in.runs_to_fault = 0;
}

/* The sample stands at both ends of a long run of lone hits. */
static void test_auto_moves_to_the_card(const TfHits *sample)
{
    size_t count = TF_GPU_WORTHY_HITS + 2 * sample->count;
    TfHit *hits = calloc(count, sizeof *hits);
    if (!CHECK(hits))
        return;
    for (size_t i = 0; i < count; i++) {
        size_t tail = count - sample->count;
        hits[i] = i < sample->count ? sample->hits[i]
                  : i < tail        ? (TfHit){hits[i - 1].time_ns + 300, 0, 4000 + (int32_t)(i % 500)}
                                    : sample->hits[i - tail];
        hits[i].time_ns += i < tail ? 0 : hits[tail - 1].time_ns + 100000;
    }
    TfSettings settings = tf_default_settings();
    settings.search = TF_SEARCH_PROMPT;
    stand_in.memory = INT64_MAX;
    Result expected = find(&settings, &(TfHits){.count = count, .hits = hits}, false);
    CHECK(expected.tally.strategy == TF_GRAPH && expected.tally.tracks > 100);
    CHECK(stand_in.opened_card == 0);
    settings.card = 1;
    Result live = find(&settings, &(TfHits){.count = count, .hits = hits}, true);
    CHECK(is_same(&live, &expected) && live.tally.strategy == TF_GRAPH && stand_in.opened_card == 1);
    CHECK(stand_in.runs > 0 && (uint64_t)stand_in.runs < live.tally.chunks / 2);
    free(hits);
}

int main(int argc, char **argv)
{
    HitBuffer sample = {0}, buffer = {0};
    HitCopies copies;
    TfHits hits;
    TfError error;
    if (CHECK(argc == 2 && hit_source_load(argv[1], &(HitSourceOptions){0}, &sample, &(int64_t){0}, &error) &&
              hit_copies_plan(&sample, 20, &copies, &error) &&
              hit_copies_lay_out(&copies, 0, (size_t)copies.hit_count, 1, &buffer, &hits, &error))) {
        test_short_memory(&hits);
        test_pieces_of_the_full_search(&(TfHits){.count = hits.count / 5, .hits = hits.hits});
        test_pieces_with_a_trigger(&(TfHits){.count = sample.count, .hits = sample.hits});
        test_fault(&hits);
        test_auto_moves_to_the_card(&(TfHits){.count = sample.count, .hits = sample.hits});
        test_pieces_of_a_sparse_stream(buffer.hits, hits.count / 10);
    }
    hit_buffer_release(&sample);
    hit_buffer_release(&buffer);
    return checks_result();
}
