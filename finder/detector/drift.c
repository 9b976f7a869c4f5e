#include "finder/detector/drift.h"

#include "finder/base/error.h"
#include "finder/base/polynomial.h"

#include <math.h>
#include <string.h>

enum { SAMPLES = 100, EARLY_NS = 8, LATE_NS = 15, VARIANCE_TERMS = 3, STRETCHED_ROWS = 26 };
#define END_SLACK_CM 0.05  /* a table's ends may miss the wire and the wall by this much */
#define MIN_WIRE_NS (-5.0) /* the stages allow little more before t0 */
#define MAX_WIRE_NS 20.0   /* for a signal to rise to its threshold */
#define MIN_WALL_NS 20.0
#define MAX_MISS_CM 0.02 /* of the polynomial: about a straw's resolution */
#define CORNER_TIME_SHARE 1.25
#define LEAST_SIGMA_CM 0.001
#define MOST_SIGMA_CM 0.2

/* The inverse, to 25 um, of PandaRoot's t = -0.1014 + 146.3 r - 169.4 r^2 + 2424.8 r^3 - 1793 r^4, and
 * a parabola through the squares of its resolution: 188, 186, 166, 138, 118 and 87 um at r = 0 to 5 mm. */
static const Drift panda_drift = {
    .radius_cm = {-1.461695e-3f, 8.101876e-3f, -1.067178e-4f, 1.009331e-6f, -5.555068e-9f, 1.608089e-11f,
                  -1.886653e-14f},
    .variance_cm2 = {3.6751e-4f, -4.1655e-4f, -3.6348e-4f},
    .wall_cm = (float)WALL_CM,
    .wall_ns = 222,
    .early_ns = -100,
};

/* When a signal crosses the threshold in PandaRoot's digitisation: the values of its TimnsToDiscm for 2 bar.
 * That levels off within 0.1 mm of the wire, and this goes on straight. */
static const TfDriftPoint threshold_times[] = {
    {0.000, 12.6, 0},  {0.025, 17.5, 0},  {0.050, 22.1, 0},  {0.075, 26.2, 0},  {0.100, 30.3, 0},
    {0.125, 34.8, 0},  {0.150, 39.9, 0},  {0.175, 45.6, 0},  {0.200, 52.6, 0},  {0.225, 60.1, 0},
    {0.250, 68.6, 0},  {0.275, 78.4, 0},  {0.300, 89.4, 0},  {0.325, 101.5, 0}, {0.350, 114.5, 0},
    {0.375, 128.7, 0}, {0.400, 143.7, 0}, {0.425, 160.5, 0}, {0.450, 179.4, 0}, {0.475, 200.6, 0},
    {0.500, 224.9, 0},
};

const TfDriftPoint *drift_named(const char *name, size_t *count)
{
    *count = sizeof threshold_times / sizeof *threshold_times;
    return strcmp(name, "pandaroot-threshold") == 0 ? threshold_times : NULL;
}

/* A table, as far as it is used. */
typedef struct {
    const TfDriftPoint *rows;
    size_t count;
    double wall_cm;
} Relation;

static TfDriftPoint sample(Relation table, int index)
{
    return drift_at(table.rows, table.count, table.wall_cm * index / SAMPLES);
}

/* Light points beyond an end keep the polynomial going straight, where a hit's time can stray. */
static void hold_end(PolynomialFit *fit, TfDriftPoint end, TfDriftPoint inside, double reach_ns,
                     double wall_ns)
{
    double speed_cm_per_ns = fmin((end.drift_cm - inside.drift_cm) / (end.time_ns - inside.time_ns), 0.01);
    for (int step = 1; step <= 4; step++) {
        double beyond_ns = reach_ns * step / 4;
        polynomial_add(fit, (end.time_ns + beyond_ns) / wall_ns, end.drift_cm + speed_cm_per_ns * beyond_ns,
                       0.1);
    }
}

static void fit_radius(Relation table, Drift *drift)
{
    PolynomialFit fit = {.terms = DRIFT_TERMS};
    TfDriftPoint wall = sample(table, SAMPLES);
    for (int index = 0; index <= SAMPLES; index++) {
        TfDriftPoint point = sample(table, index);
        polynomial_add(&fit, point.time_ns / wall.time_ns, point.drift_cm, 1);
    }
    hold_end(&fit, sample(table, 0), sample(table, 5), -EARLY_NS, wall.time_ns);
    hold_end(&fit, wall, sample(table, SAMPLES - 5), LATE_NS, wall.time_ns);
    double coefficients[DRIFT_TERMS], scale = 1;
    polynomial_solve(&fit, coefficients);
    for (int power = 0; power < DRIFT_TERMS; power++) {
        drift->radius_cm[power] = (float)(coefficients[power] * scale);
        scale /= wall.time_ns;
    }
    drift->wall_ns = (float)wall.time_ns;
    drift->early_ns = (float)(sample(table, 0).time_ns - EARLY_NS);
}

static void fit_variance(Relation table, Drift *drift)
{
    PolynomialFit fit = {.terms = VARIANCE_TERMS};
    double least_cm2 = INFINITY, coefficients[VARIANCE_TERMS], lift_cm2 = 0;
    for (int index = 0; index <= SAMPLES; index++) {
        TfDriftPoint point = sample(table, index);
        double variance_cm2 = point.sigma_cm * point.sigma_cm;
        polynomial_add(&fit, point.drift_cm, variance_cm2, 1 / variance_cm2);
        least_cm2 = fmin(least_cm2, variance_cm2);
    }
    polynomial_solve(&fit, coefficients);
    /* A parabola through a sharp peak can dip below zero. */
    for (int index = 0; index <= SAMPLES; index++)
        lift_cm2 = fmax(lift_cm2, least_cm2 / 2 - polynomial_at(coefficients, VARIANCE_TERMS,
                                                                table.wall_cm * index / SAMPLES));
    coefficients[0] += lift_cm2;
    for (int power = 0; power < VARIANCE_TERMS; power++)
        drift->variance_cm2[power] = (float)coefficients[power];
}

Drift drift_for(const TfDriftPoint *table, size_t count)
{
    Drift drift = panda_drift;
    if (count)
        fit_radius((Relation){table, count, WALL_CM}, &drift);
    if (count && table->sigma_cm != 0)
        fit_variance((Relation){table, count, WALL_CM}, &drift);
    return drift;
}

static double radius_at(const Drift *drift, double time_ns)
{
    double coefficients[DRIFT_TERMS];
    for (int power = 0; power < DRIFT_TERMS; power++)
        coefficients[power] = drift->radius_cm[power];
    return polynomial_at(coefficients, DRIFT_TERMS, time_ns);
}

TfDriftPoint built_in_drift_at(double radius_cm)
{
    const float *variance = panda_drift.variance_cm2;
    double early_ns = -LATE_NS, late_ns = panda_drift.wall_ns + LATE_NS;
    while (late_ns - early_ns > 1e-4) {
        double middle_ns = (early_ns + late_ns) / 2;
        *(radius_at(&panda_drift, middle_ns) < radius_cm ? &early_ns : &late_ns) = middle_ns;
    }
    return (TfDriftPoint){radius_cm, early_ns,
                          sqrt(variance[0] + radius_cm * (variance[1] + radius_cm * variance[2]))};
}

void lay_out_radii(double widest_wall_cm, Drift *drift)
{
    for (int power = 0; power < DRIFT_TERMS; power++)
        drift->radius_cm[power] = power == 1 ? (float)(1 / radius_ns_per_cm(widest_wall_cm)) : 0;
    drift->wall_ns = (float)(panda_drift.wall_ns * (drift->wall_cm / widest_wall_cm));
    drift->early_ns = panda_drift.early_ns;
}

/* Of a table for cells of up to `widest_cm`, whose ends may lie `slack_cm` further out. */
static bool check_rows(const TfDriftPoint *table, size_t count, double widest_cm, double slack_cm,
                       TfError *error)
{
    for (const TfDriftPoint *row = table; row < table + count; row++) {
        if (!(row->drift_cm >= 0 && row->drift_cm <= widest_cm + slack_cm))
            return fail(error, "the drift table has a radius of %g cm, but a tube's is %s%g cm%s",
                        row->drift_cm, widest_cm == WALL_CM ? "" : "at most ", widest_cm,
                        row->drift_cm < 0 ? ""
                        : widest_cm == WALL_CM
                            ? "; is it in mm? Wider cells need cell_radius_cm in the tube table"
                            : "; is it in mm?");
        if (!isfinite(row->time_ns))
            return fail(error, "the drift table has no time at %g cm", row->drift_cm);
        if (row > table && !(row->drift_cm > row[-1].drift_cm && row->time_ns > row[-1].time_ns))
            return fail(error,
                        "the drift table must rise in radius and time, but goes from %g cm and %g ns to %g "
                        "cm and %g ns",
                        row[-1].drift_cm, row[-1].time_ns, row->drift_cm, row->time_ns);
    }
    for (const TfDriftPoint *row = table; row < table + count; row++)
        if ((row->sigma_cm != 0 || table->sigma_cm != 0) &&
            !(row->sigma_cm >= LEAST_SIGMA_CM && row->sigma_cm <= MOST_SIGMA_CM))
            return fail(error, "the drift table has a sigma of %g cm at %g cm; it must be from %g to %g cm",
                        row->sigma_cm, row->drift_cm, LEAST_SIGMA_CM, MOST_SIGMA_CM);
    return true;
}

static bool check_times(Relation table, TfError *error)
{
    double wire_ns = sample(table, 0).time_ns, wall_ns = sample(table, SAMPLES).time_ns;
    if (wire_ns < MIN_WIRE_NS || wire_ns > MAX_WIRE_NS)
        return fail(error,
                    "the drift time at the wire is %g ns, but must be from %g to %g ns; a delay belongs in "
                    "the tubes' time offsets",
                    wire_ns, MIN_WIRE_NS, MAX_WIRE_NS);
    return (wall_ns >= fmin(MIN_WALL_NS, MIN_WALL_NS * table.wall_cm / WALL_CM) &&
            wall_ns <= TF_MAX_SLOW_DRIFT_NS) ||
           fail(error, "the drift time from the wall is %g ns, but must be from %g to %d ns", wall_ns,
                fmin(MIN_WALL_NS, MIN_WALL_NS * table.wall_cm / WALL_CM), TF_MAX_SLOW_DRIFT_NS);
}

/* Adds up the squares of the polynomial's misses, in their mean. */
static bool check_polynomial(Relation table, const Drift *drift, double *miss_cm2, TfError *error)
{
    for (int index = 0; index <= SAMPLES; index++) {
        TfDriftPoint point = sample(table, index);
        double miss_cm = fabs(radius_at(drift, point.time_ns) - point.drift_cm);
        *miss_cm2 += miss_cm * miss_cm / (SAMPLES + 1);
        if (!(miss_cm <= fmax(MAX_MISS_CM * fmax(table.wall_cm / WALL_CM, 1), point.sigma_cm)))
            return fail(error,
                        "the drift table is not smooth enough: a polynomial of degree %d misses it by %.3f "
                        "cm at %g cm",
                        DRIFT_TERMS - 1, miss_cm, point.drift_cm);
    }
    return true;
}

bool drift_check(const TfDriftPoint *table, size_t count, TfError *error)
{
    if (!check_rows(table, count, WALL_CM, END_SLACK_CM, error))
        return false;
    if (count < 2 || table->drift_cm > END_SLACK_CM || table[count - 1].drift_cm < WALL_CM - END_SLACK_CM)
        return fail(
            error,
            "the drift table must reach from the wire to the wall: from %g cm or less to %g cm or more",
            END_SLACK_CM, WALL_CM - END_SLACK_CM);
    Relation used = {table, count, WALL_CM};
    if (!check_times(used, error))
        return false;
    Drift drift = drift_for(table, count);
    return check_polynomial(used, &drift, &(double){0}, error);
}

bool drift_check_any(const TfDriftPoint *table, size_t count, TfError *error)
{
    return check_rows(table, count, TF_MAX_CELL_RADIUS_CM, TF_MAX_CELL_RADIUS_CM, error) &&
           ((count >= 2 && table->drift_cm <= END_SLACK_CM) ||
            fail(error, "the drift table needs a first row at %g cm or less, and at least one more",
                 END_SLACK_CM));
}

/* An open cell's corners are followed only a little past the table's end: their times grow without bound. */
static double wall_of(DriftRows table, double radius_cm, double reach_cm)
{
    double most_ns = fmax(CORNER_TIME_SHARE * table.rows[table.count - 1].time_ns,
                          drift_at(table.rows, table.count, 0.9 * radius_cm).time_ns);
    double wall_cm = reach_cm;
    while (reach_cm > radius_cm && drift_at(table.rows, table.count, wall_cm).time_ns > most_ns)
        wall_cm -= radius_cm / SAMPLES;
    return wall_cm;
}

bool drift_for_cells(DriftRows table, double radius_cm, double half_depth_cm, Drift *drift, TfError *error)
{
    TfDriftPoint stretched[STRETCHED_ROWS];
    for (int row = 0; row < STRETCHED_ROWS; row++) {
        TfDriftPoint own = built_in_drift_at(WALL_CM * row / (STRETCHED_ROWS - 1));
        stretched[row] = (TfDriftPoint){own.drift_cm * radius_cm / WALL_CM, own.time_ns * radius_cm / WALL_CM,
                                        own.sigma_cm};
    }
    table = table.count ? table : (DriftRows){stretched, STRETCHED_ROWS};
    if (!drift_check_any(table.rows, table.count, error))
        return false;
    double reach_cm = hypot(radius_cm, half_depth_cm), last_cm = table.rows[table.count - 1].drift_cm;
    if (last_cm < radius_cm / 2 || last_cm > 4 * reach_cm)
        return fail(error, "the drift table ends at %g cm, but the cells have a radius of %g cm", last_cm,
                    radius_cm);
    Relation used = {table.rows, table.count, wall_of(table, radius_cm, reach_cm)};
    double miss_cm2 = 0;
    if (!check_times((Relation){table.rows, table.count, fmin(last_cm, radius_cm)}, error))
        return false;
    while (sample(used, SAMPLES).time_ns > CORNER_TIME_SHARE * TF_MAX_SLOW_DRIFT_NS)
        used.wall_cm -= radius_cm / SAMPLES;
    *drift = (Drift){.wall_cm = (float)used.wall_cm,
                     .half_width_cm = half_depth_cm > 0 ? (float)radius_cm : 0,
                     .half_depth_cm = (float)half_depth_cm};
    fit_radius(used, drift);
    fit_variance(table.rows->sigma_cm != 0 ? used : (Relation){stretched, STRETCHED_ROWS, used.wall_cm},
                 drift);
    bool is_smooth = check_polynomial(used, drift, &miss_cm2, error);
    drift->variance_cm2[0] += (float)miss_cm2;
    return is_smooth;
}
