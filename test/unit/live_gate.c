/* The gate on seeded streams with gaps, disorder and planted faults, cut into batches at random. */
#include "cli/live/gate.h"
#include "test/unit/io_support.h"

enum { ROWS = 3000, WINDOW_NS = 100, REACH_NS = 250, SOUND_TUBE = 1 << 20 };

/* A sound hit's tube is SOUND_TUBE plus its row. */
static TfHit rows[ROWS];
static size_t waved_hits;

typedef struct {
    Gate gate;
    int64_t passed, resets, promised, latest_ns;
    bool is_right; /* every hit so far was sound, in order, and came with its row as its id */
    int64_t passed_since_reset;
} Trial;

static Trial start_trial(void)
{
    return (Trial){.gate = {.kind = TF_STREAM, .window = WINDOW_NS, .reach_ns = REACH_NS, .threads = 1},
                   .promised = INT64_MIN,
                   .latest_ns = INT64_MIN,
                   .is_right = true};
}

static void take(Trial *trial, const TfHits *hits)
{
    for (size_t i = 0; i < hits->count; i++, trial->passed++, trial->passed_since_reset++) {
        TfHit hit = hits->hits[i];
        int64_t id = hits->hit_ids ? hits->hit_ids[i] : trial->passed_since_reset;
        trial->is_right &= id == hit.tube_id - SOUND_TUBE && hit.time_ns >= trial->latest_ns &&
                           hit.time_ns >= trial->promised;
        trial->latest_ns = hit.time_ns;
    }
}

static void release(Trial *trial, GateMood mood)
{
    TfError error;
    for (bool is_reset = true; is_reset;) {
        TfHits hits;
        require(gate_release(&trial->gate, mood, &hits, &is_reset, &error), &error);
        take(trial, &hits);
        trial->promised = trial->gate.has_clock ? trial->gate.horizon : INT64_MIN;
        if (is_reset) {
            trial->resets++;
            trial->latest_ns = INT64_MIN;
            trial->passed_since_reset = 0;
        }
    }
}

static void feed(Trial *trial, size_t begin, size_t end, size_t most_at_once)
{
    TfError error;
    for (size_t count = 0; begin < end; begin += count) {
        count = 1 + random_below(end - begin < most_at_once ? end - begin : most_at_once);
        TfHits batch = {.count = count, .hits = rows + begin}, waved[2];
        if (hits_are_tidy(batch.hits, 0, count)) {
            require(gate_wave_through(&trial->gate, &batch, (int64_t)begin, waved, &error), &error);
            take(trial, &waved[0]);
            take(trial, &waved[1]);
            waved_hits += waved[1].count;
        }
        require(gate_add(&trial->gate, &batch, (int64_t)(begin + count - batch.count), &error), &error);
        release(trial, GATE_FLOWING);
    }
}

static void set_row(size_t row, int64_t time_ns, bool is_sound)
{
    rows[row] = (TfHit){time_ns, 0, (int32_t)row + (is_sound ? SOUND_TUBE : 0)};
}

/* One row in `gap_every` follows a pause. Faults stand apart, and runs of wild times are up to 20 long. */
static void faults_are_dropped(size_t gap_every, bool has_faults, size_t disorder_ns)
{
    int64_t clock_ns = (int64_t)random_below(1000000) - 500000, late = 0, wild = 0;
    for (size_t row = 0; row < ROWS; row++) {
        bool is_due = has_faults && row % 200 == 100;
        if (is_due && random_below(2)) {
            set_row(row, clock_ns - (int64_t)(1000000 + random_below(2000000000)), false);
            late++;
            continue;
        }
        for (size_t left = is_due ? 1 + random_below(20) : 0; left; left--, wild++)
            set_row(row++, clock_ns + (int64_t)(1000000000 + random_below(1000000000000)), false);
        clock_ns += (int64_t)random_below(random_below(gap_every) ? 10 : 1000000);
        set_row(row, clock_ns - (int64_t)random_below(disorder_ns + 1), true);
    }
    Trial trial = start_trial();
    feed(&trial, 0, ROWS, !disorder_ns ? 200 : random_below(2) ? 5 : 1000);
    release(&trial, GATE_ENDING);
    CHECK(trial.is_right && trial.passed == ROWS - late - wild && !trial.resets);
    CHECK(trial.gate.late_hits == late && trial.gate.wild_hits == wild);
    gate_free(&trial.gate);
}

static void a_silence_lets_out_all_but_a_lone_leap(void)
{
    const int64_t times_ns[] = {0, 1, 2, 200, 5000, 440, 5001, 5002, 9000000, 6000, 6001, 6002};
    for (size_t row = 0; row < sizeof times_ns / sizeof *times_ns; row++)
        set_row(row, times_ns[row], row != 5 && row != 8);
    const struct {
        size_t end;
        int64_t passed, horizon;
    } silences[] = {{5, 4, 451}, {8, 7, 5253}, {9, 7, 5253}, {12, 10, 6253}};
    Trial trial = start_trial();
    for (size_t i = 0; i < sizeof silences / sizeof *silences; i++) {
        feed(&trial, i ? silences[i - 1].end : 0, silences[i].end, 3);
        release(&trial, GATE_SILENT);
        CHECK(trial.passed == silences[i].passed && trial.gate.horizon == silences[i].horizon);
    }
    CHECK(trial.is_right && trial.gate.late_hits == 1 && trial.gate.wild_hits == 1);
    gate_free(&trial.gate);
}

static void the_clock_goes_back(int64_t by_ns, bool is_followed)
{
    for (size_t row = 0; row < ROWS; row++)
        set_row(row, (int64_t)row - (row < 100 ? 0 : by_ns), true);
    Trial trial = start_trial();
    feed(&trial, 0, ROWS, 700);
    release(&trial, GATE_ENDING);
    CHECK(trial.is_right && trial.resets == is_followed);
    CHECK(trial.gate.late_hits == (is_followed ? RESET_ROWS : ROWS - 100));
    CHECK(trial.passed == ROWS - trial.gate.late_hits);
    gate_free(&trial.gate);
}

/* A batch starts with the time of the hit before it, on another tube or on the same. */
static void a_tie_between_batches_is_waved_through(bool is_repeat)
{
    enum { SEAM = ROWS / 2 };
    for (size_t row = 0; row < ROWS; row++)
        set_row(row, (int64_t)row - (row == SEAM), true);
    rows[SEAM].tube_id -= is_repeat;
    Trial trial = start_trial();
    feed(&trial, 0, SEAM, 1);
    TfError error;
    TfHits batch = {.count = ROWS - SEAM, .hits = rows + SEAM}, waved[2];
    require(gate_wave_through(&trial.gate, &batch, SEAM, waved, &error), &error);
    CHECK(!waved[1].count == is_repeat);
    gate_free(&trial.gate);
}

int main(void)
{
    for (int i = 0; i < 10; i++) {
        for (size_t disorder_ns = 0; disorder_ns <= WINDOW_NS; disorder_ns += WINDOW_NS) {
            faults_are_dropped(1, false, disorder_ns);
            faults_are_dropped(300, false, disorder_ns);
            faults_are_dropped(300, true, disorder_ns);
            faults_are_dropped(1, true, disorder_ns);
        }
    }
    CHECK(waved_hits > ROWS);
    a_tie_between_batches_is_waved_through(false);
    a_tie_between_batches_is_waved_through(true);
    a_silence_lets_out_all_but_a_lone_leap();
    the_clock_goes_back(2 * (int64_t)RESET_NS, true);
    the_clock_goes_back(RESET_NS / 2, false);
    return checks_result();
}
