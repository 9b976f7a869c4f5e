#include "cli/calibrate/gas.h"

#include "cli/calibrate/residuals.h"
#include "finder/base/polynomial.h"
#include "finder/detector/drift.h"

#include <math.h>

enum { TIME_TERMS = 6, SIGMA_TERMS = 3, EDGE_ROWS = 3 };
#define FIRST_RING_CM 0.06 /* nearer to the wire or the wall, residuals are folded and look too narrow */
#define RING_CM 0.05
#define LEAST_SIGMA_CM 0.003
#define MOST_SIGMA_CM 0.1

typedef struct {
    double from, step;
} Axis;

static const Axis pull_axis = {0, 2e-3};

/* Against PANDA's straws, for which the lengths here are given. */
static double stretch_of(const Gas *gas)
{
    return wall_of(gas) / WALL_CM;
}

static Axis time_axis(const Gas *gas)
{
    return (Axis){-64, 0.15625 * ceil(gas->rows[GAS_ROWS - 1].time_ns / TF_MAX_DRIFT_NS)};
}

static Axis length_axis(const Gas *gas)
{
    return (Axis){0, 2e-4 * stretch_of(gas)};
}

static void count_in(Histogram *histogram, Axis axis, double value)
{
    histogram->counts[(size_t)fmin(fmax((value - axis.from) / axis.step, 0), HISTOGRAM_BINS - 1)]++;
    histogram->total++;
}

static double quantile(const Histogram *histogram, Axis axis, double share)
{
    double left = share * (double)histogram->total;
    size_t bin = 0;
    for (; bin + 1 < HISTOGRAM_BINS && left >= (double)histogram->counts[bin]; bin++)
        left -= (double)histogram->counts[bin];
    return axis.from + axis.step * ((double)bin + left / fmax((double)histogram->counts[bin], 1));
}

static double share_below(const Histogram *histogram, Axis axis, double value)
{
    uint64_t below = 0;
    for (long bin = lround((value - axis.from) / axis.step); bin-- > 0;)
        below += histogram->counts[bin];
    return (double)below / (double)histogram->total;
}

/* From the wire to the wall. */
static double share_at(int row)
{
    return (double)row / (GAS_ROWS - 1);
}

Gas gas_from(const TfDriftPoint *table, size_t count, double wall_cm)
{
    Gas gas;
    for (int row = 0; row < GAS_ROWS; row++) {
        TfDriftPoint built_in = built_in_drift_at(WALL_CM * share_at(row));
        built_in.drift_cm = wall_cm * share_at(row);
        built_in.time_ns *= wall_cm / WALL_CM;
        gas.rows[row] = count ? drift_at(table, count, built_in.drift_cm) : built_in;
        if (gas.rows[row].sigma_cm == 0)
            gas.rows[row].sigma_cm = built_in.sigma_cm;
    }
    return gas;
}

Gas gas_slowed(Gas gas, double factor)
{
    double wire_ns = gas.rows->time_ns;
    for (int row = 0; row < GAS_ROWS; row++)
        gas.rows[row].time_ns = wire_ns + (gas.rows[row].time_ns - wire_ns) * factor;
    return gas;
}

Gas gas_blurred(Gas gas, double sigma_cm)
{
    for (int row = 0; row < GAS_ROWS; row++)
        gas.rows[row].sigma_cm = fmin(hypot(gas.rows[row].sigma_cm, sigma_cm), MOST_SIGMA_CM);
    return gas;
}

void gas_add_hit(const Gas *used, GasSums *sums, const TfHitDetail *hit)
{
    double distance_cm = hit->drift_cm - hit->residual_cm;
    double ring = ((distance_cm + 0.5 * hit->residual_cm) / stretch_of(used) - FIRST_RING_CM) / RING_CM;
    count_in(&sums->times, time_axis(used), hit->drift_ns);
    count_in(&sums->distances, length_axis(used), distance_cm);
    if (ring >= 0 && ring < RESOLUTION_RINGS)
        count_in(&sums->pulls[(size_t)ring], pull_axis, fabsf(hit->residual_cm) / hit->sigma_residual_cm);
}

/* As many hits come before a radius's time as tracks pass within that radius. Unlike the mean residual at
 * each time, that holds near the wire and the wall too, and the tubes need not be lit evenly. */
static void refit_times(const Gas *used, const GasSums *sums, Gas *gas)
{
    PolynomialFit fit = {.terms = TIME_TERMS};
    for (int row = EDGE_ROWS; row < GAS_ROWS - EDGE_ROWS; row++) {
        double share = share_below(&sums->distances, length_axis(used), used->rows[row].drift_cm);
        double row_ns = used->rows[row + 1].time_ns - used->rows[row - 1].time_ns + 1;
        polynomial_add(&fit, share_at(row), quantile(&sums->times, time_axis(used), share),
                       1 / (row_ns * row_ns));
    }
    double coefficients[TIME_TERMS];
    polynomial_solve(&fit, coefficients);
    coefficients[0] = used->rows->time_ns; /* a delay at every radius alike would only move each t0 */
    for (int row = 0; row < GAS_ROWS; row++) {
        double time_ns = polynomial_at(coefficients, TIME_TERMS, share_at(row));
        gas->rows[row].time_ns = row ? fmax(time_ns, gas->rows[row - 1].time_ns + 0.05) : time_ns;
    }
}

static void refit_resolution(const Gas *used, const GasSums *sums, Gas *gas)
{
    PolynomialFit fit = {.terms = SIGMA_TERMS};
    for (int ring = 0; ring < RESOLUTION_RINGS; ring++) {
        const Histogram *pulls = &sums->pulls[ring];
        double radius_cm = FIRST_RING_CM + (ring + 0.5) * RING_CM;
        double sigma_cm = drift_at(used->rows, GAS_ROWS, radius_cm * stretch_of(used)).sigma_cm;
        if (pulls->total)
            sigma_cm *= quantile(pulls, pull_axis, 0.5) / MEDIAN_SIGMAS;
        polynomial_add(&fit, radius_cm / WALL_CM, log(fmax(sigma_cm, LEAST_SIGMA_CM)),
                       (double)pulls->total + 1);
    }
    double coefficients[SIGMA_TERMS];
    polynomial_solve(&fit, coefficients);
    for (int row = 0; row < GAS_ROWS; row++) {
        double sigma_cm = exp(polynomial_at(coefficients, SIGMA_TERMS, share_at(row)));
        gas->rows[row].sigma_cm = fmin(fmax(sigma_cm, LEAST_SIGMA_CM), MOST_SIGMA_CM);
    }
}

Gas gas_refitted(const Gas *used, const GasSums *sums)
{
    Gas gas = *used;
    refit_times(used, sums, &gas);
    refit_resolution(used, sums, &gas);
    return gas;
}

bool gas_hold_resolution(Gas *gas, const Gas *first)
{
    int held = 0;
    for (int row = 0; row < GAS_ROWS; row++) {
        double least_cm = first->rows[row].sigma_cm / 2;
        held += gas->rows[row].sigma_cm < least_cm;
        gas->rows[row].sigma_cm = fmax(gas->rows[row].sigma_cm, least_cm);
    }
    return held > GAS_ROWS / 2;
}

double gas_distance_cm(const Gas *one, const Gas *other)
{
    double most_cm = 0;
    for (int row = 1; row < GAS_ROWS; row++) {
        double cm_per_ns = one->rows[1].drift_cm / (one->rows[row].time_ns - one->rows[row - 1].time_ns);
        most_cm = fmax(most_cm, cm_per_ns * fabs(one->rows[row].time_ns - other->rows[row].time_ns));
    }
    return most_cm;
}
