#include "simulation/readout.h"

#include "base/error.h"
#include "simulation/grow.h"

#include <stdlib.h>

bool readout_init(Readout *readout, const SimulationSettings *settings, size_t tube_count, Random noise,
                  TfError *error)
{
    *readout = (Readout){.settings = settings, .tube_count = tube_count, .noise = noise};
    readout->live_from_ps = allocate_zeroed(tube_count, sizeof *readout->live_from_ps, error);
    if (!readout->live_from_ps)
        return false;
    for (size_t tube = 0; tube < tube_count; tube++)
        readout->live_from_ps[tube] = INT64_MIN;
    return true;
}

void readout_free(Readout *readout)
{
    free(readout->live_from_ps);
    free(readout->pending);
    *readout = (Readout){0};
}

static int64_t nearest_tick_ps(int64_t time_ps)
{
    int64_t shifted_ps = time_ps + TICK_PS / 2;
    return shifted_ps - (shifted_ps % TICK_PS + TICK_PS) % TICK_PS;
}

static bool is_earlier(const SimulatedHit *a, const SimulatedHit *b)
{
    return a->time_ps != b->time_ps ? a->time_ps < b->time_ps : a->tube < b->tube;
}

static bool push_pending(Readout *readout, SimulatedHit hit, TfError *error)
{
    SimulatedHit *heap = grow_for_one_more(readout->pending, readout->pending_count,
                                           &readout->pending_capacity, sizeof *heap, error);
    if (!heap)
        return false;
    readout->pending = heap;
    size_t place = readout->pending_count++;
    for (; place > 0 && is_earlier(&hit, &heap[(place - 1) / 2]); place = (place - 1) / 2)
        heap[place] = heap[(place - 1) / 2];
    heap[place] = hit;
    return true;
}

static SimulatedHit pop_pending(Readout *readout)
{
    SimulatedHit *heap = readout->pending;
    size_t count = --readout->pending_count, place = 0;
    SimulatedHit earliest = heap[0], last = heap[count];
    for (size_t child = 1; child < count; place = child, child = 2 * child + 1) {
        child += child + 1 < count && is_earlier(&heap[child + 1], &heap[child]);
        if (!is_earlier(&heap[child], &last))
            break;
        heap[place] = heap[child];
    }
    heap[place] = last;
    return earliest;
}

bool readout_add(Readout *readout, const Crossing *crossing, int64_t event_ps, int64_t particle_id,
                 Random *random, TfError *error)
{
    /* Both are always drawn, so that switching one effect leaves the other's numbers alone. */
    const SimulationSettings *settings = readout->settings;
    bool fires = random_chance(random, settings->efficiency);
    double widths = settings->resolution_scale * random_gaussian(random);
    if (!fires && settings->with[EFFECT_INEFFICIENCY])
        return true;

    double drift_cm = crossing->distance_cm;
    if (settings->with[EFFECT_RESOLUTION]) /* folded back at the wire and at the wall */
        drift_cm = fabs(remainder(drift_cm + widths * straw_resolution_cm(drift_cm), 2 * TUBE_RADIUS_CM));
    double delay_ns =
        straw_drift_time_ns(drift_cm) + (settings->with[EFFECT_FLIGHT_TIME] ? crossing->time_ns : 0);
    int64_t time_ps = nearest_tick_ps(event_ps + llround(delay_ns * PS_PER_NS));
    return push_pending(readout, (SimulatedHit){time_ps, particle_id, crossing->tube, drift_cm}, error);
}

static void draw_next_noise(Readout *readout)
{
    const SimulationSettings *settings = readout->settings;
    double all_tubes_khz =
        settings->with[EFFECT_NOISE] ? settings->noise_khz * (double)readout->tube_count : 0;
    double gap_ps = all_tubes_khz > 0 ? 1e9 * random_exponential(&readout->noise) / all_tubes_khz : INFINITY;
    if (gap_ps < (double)(readout->noise_end_ps - readout->next_noise_ps))
        readout->next_noise_ps += llround(gap_ps);
    else
        readout->next_noise_ps = readout->noise_end_ps;
}

void readout_set_noisy_interval(Readout *readout, int64_t from_ps, int64_t to_ps)
{
    readout->next_noise_ps = from_ps;
    readout->noise_end_ps = to_ps;
    draw_next_noise(readout);
}

static bool next_signal(Readout *readout, int64_t before_ps, SimulatedHit *hit)
{
    int64_t pending_ps = readout->pending_count ? readout->pending[0].time_ps : INT64_MAX;
    int64_t noise_ps =
        readout->next_noise_ps < readout->noise_end_ps ? nearest_tick_ps(readout->next_noise_ps) : INT64_MAX;
    if (pending_ps >= before_ps && noise_ps >= before_ps)
        return false;
    if (pending_ps <= noise_ps) {
        *hit = pop_pending(readout);
    } else {
        *hit = (SimulatedHit){.time_ps = noise_ps,
                              .tube = random_index(&readout->noise, (int)readout->tube_count)};
        draw_next_noise(readout);
    }
    return true;
}

bool readout_next(Readout *readout, int64_t before_ps, SimulatedHit *hit)
{
    const SimulationSettings *settings = readout->settings;
    while (next_signal(readout, before_ps, hit)) {
        if (hit->time_ps >= readout->live_from_ps[hit->tube]) {
            if (settings->with[EFFECT_DEAD_TIME])
                readout->live_from_ps[hit->tube] = hit->time_ps + llround(settings->dead_ns * PS_PER_NS);
            return true;
        }
        readout->lost_to_dead_time++;
    }
    return false;
}
