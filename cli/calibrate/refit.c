#include "cli/calibrate/refit.h"

#include "finder/stages/fit/helix.h"

#include <math.h>

enum { KINK = TF_PARAMETERS, KINKS = LOCALS - KINK, STEPS = 5, BEAM_STEPS = 3 };
#define FIELDLESS_GEV 1.0 /* for the scattering of a track whose momentum is unknown */
#define PION_GEV 0.13957
#define SCATTER_GEV 0.0121
#define CAUCHY_PULL2 6.0 /* where a hit's weight has halved */
#define OUTLIER_PULL2 25.0
#define MOST_OUTLIER_SHARE 0.15
#define LEAST_STEEPNESS 0.2 /* the sine of a track's angle to the horizontal, for it to be a cosmic ray's */

/* Added to each hit's error: the finder's helix may be far off at a long track's other end. */
static const double doubts_cm[STEPS] = {0.15, 0.05, 0.02, 0, 0};

typedef struct {
    double at[LOCALS]; /* by TfParameter, and then the kinks to the left */
    double cos_phi, sin_phi;
    double ns_per_cm; /* of flight, along the path; negative against it */
    double kink_cm[KINKS], kink_rad2;
    double target_cm2[2]; /* across the beam and along it */
} Trajectory;

typedef struct {
    const StrawRecord *straw;
    double dx_dz, dy_dz;
    double measured;      /* ns from the found t0, or a radius */
    double path_cm, side; /* 1 if the wire is on the left */
} Reading;

/* A point of the plane, as the track passes it. */
typedef struct {
    double left_cm, path_cm;
    double cos_turn, sin_turn, cos_way, sin_way;
} Passing;

/* slopes . step = miss, with this weight. */
typedef struct {
    double slopes[LOCALS], miss, weight;
    double by_x, by_y, variance;
} Term;

typedef struct {
    double lower[LOCALS][LOCALS], gradient[LOCALS];
} Normals;

static Passing pass(const Trajectory *track, double x_cm, double y_cm)
{
    double curvature = track->at[TF_CURVATURE], ahead = x_cm * track->cos_phi + y_cm * track->sin_phi;
    double left = y_cm * track->cos_phi - x_cm * track->sin_phi - track->at[TF_D0];
    double along = 1 - curvature * left, across = curvature * ahead,
           norm = sqrt(along * along + across * across);
    Passing at = {.left_cm = (2 * left - curvature * (ahead * ahead + left * left)) / (1 + norm),
                  .path_cm = curvature == 0 ? ahead : atan2(across, along) / curvature,
                  .cos_turn = along / norm,
                  .sin_turn = across / norm};
    at.cos_way = track->cos_phi * at.cos_turn - track->sin_phi * at.sin_turn;
    at.sin_way = track->sin_phi * at.cos_turn + track->cos_phi * at.sin_turn;
    return at;
}

static double z_of(const Trajectory *track, double path_cm)
{
    return track->at[TF_Z0] + track->at[TF_TAN_LAMBDA] * path_cm;
}

/* Takes the wire at the z of the reading's last path, and brings that path up to date. */
static Passing pass_wire(const Trajectory *track, Reading *reading, double *x_cm, double *y_cm)
{
    const TfTube *tube = &reading->straw->tube;
    double rise_cm = z_of(track, reading->path_cm) - tube->z_cm;
    Passing at = pass(track, tube->x_cm + reading->dx_dz * rise_cm, tube->y_cm + reading->dy_dz * rise_cm);
    double more_cm = track->at[TF_TAN_LAMBDA] * (at.path_cm - reading->path_cm);
    at.left_cm += more_cm * (reading->dy_dz * at.cos_way - reading->dx_dz * at.sin_way);
    *x_cm = tube->x_cm + reading->dx_dz * (rise_cm + more_cm);
    *y_cm = tube->y_cm + reading->dy_dz * (rise_cm + more_cm);
    reading->path_cm = at.path_cm;
    return at;
}

/* The miss is the distance in space from the track to a line through (x, y). */
static Term distance_term(const Trajectory *track, Passing at, double x_cm, double y_cm, double dx_dz,
                          double dy_dz)
{
    double slope = track->at[TF_TAN_LAMBDA], path = at.path_cm;
    double lean_left = dy_dz * at.cos_way - dx_dz * at.sin_way;
    /* The unit vector across both, in the track's frame. */
    double ahead = slope * lean_left, left = 1 - slope * (dx_dz * at.cos_way + dy_dz * at.sin_way),
           up = -lean_left;
    double scale = 1 / sqrt(ahead * ahead + left * left + up * up);
    ahead *= scale, left *= scale, up *= scale;
    Term term = {.miss = left * at.left_cm,
                 .by_x = ahead * at.cos_way - left * at.sin_way,
                 .by_y = ahead * at.sin_way + left * at.cos_way};
    double turn2 = pow(track->at[TF_CURVATURE] * path, 2);
    term.slopes[TF_PHI] = term.by_y * x_cm - term.by_x * y_cm + ahead * at.left_cm;
    term.slopes[TF_CURVATURE] = left * path * path * (0.5 - turn2 / 24 + turn2 * turn2 / 720);
    term.slopes[TF_D0] = left * at.cos_turn + ahead * at.sin_turn;
    term.slopes[TF_TAN_LAMBDA] = up * path;
    term.slopes[TF_Z0] = up;
    for (int kink = 0; kink < KINKS; kink++) {
        term.slopes[KINK + kink] = path > track->kink_cm[kink] ? left * (path - track->kink_cm[kink]) : 0;
        term.miss -= term.slopes[KINK + kink] * track->at[KINK + kink];
    }
    return term;
}

static double robust_weight(double miss, double variance)
{
    return 1 / (variance + miss * miss / CAUCHY_PULL2);
}

static Term hit_term(const RefitSetup *setup, const Trajectory *track, Reading *reading, int step,
                     TfHitDetail *detail)
{
    const TfTube *tube = &reading->straw->tube;
    double x_cm = 0, y_cm = 0;
    Passing at = pass_wire(track, reading, &x_cm, &y_cm);
    Term term = distance_term(track, at, x_cm, y_cm, reading->dx_dz, reading->dy_dz);
    double z_cm = z_of(track, at.path_cm), drift_ns = NAN, distance_cm = term.miss;
    const Drift *gas = &setup->drifts[reading->straw->layer];
    Isochrone drift = {(float)reading->measured, 0};
    if (setup->settings->kind != TF_EVENT_DRIFTS) {
        drift_ns = reading->measured - track->at[TF_T0] - track->ns_per_cm * at.path_cm -
                   setup->wire_ns_per_cm * (z_cm - tube->z_cm + tube->half_length_cm);
        drift = isochrone(gas, (float)drift_ns);
    }
    term.variance = hit_variance_cm2(gas, drift.radius_cm, (float)pow(doubts_cm[step], 2));
    /* Close to the wire both sides are likely, and count by their odds. */
    if (doubts_cm[step] < 0.03) {
        double odds = fabsf(drift.radius_cm) * distance_cm / term.variance;
        reading->side = fabs(odds) > 5 ? copysign(1, odds) : tanh(odds);
    }
    term.miss -= reading->side * drift.radius_cm;
    term.slopes[TF_T0] = -reading->side * drift.speed_cm_per_ns;
    double residual_cm = drift.radius_cm - fabs(distance_cm),
           reach_cm = copysign(drift.radius_cm, distance_cm);
    term.weight = robust_weight(doubts_cm[step] < 0.03 ? residual_cm : term.miss, term.variance);
    *detail = (TfHitDetail){.tube_id = tube->tube_id,
                            .drift_ns = (float)drift_ns,
                            .drift_cm = drift.radius_cm,
                            .residual_cm = (float)residual_cm,
                            .x_cm = (float)(x_cm - reach_cm * term.by_x),
                            .y_cm = (float)(y_cm - reach_cm * term.by_y),
                            .z_cm = (float)z_cm};
    return term;
}

static void add_term(Normals *normals, const Term *term)
{
    for (int row = 0; row < LOCALS; row++) {
        double weighted = term->weight * term->slopes[row];
        normals->gradient[row] += weighted * term->miss;
        for (int column = 0; column < LOCALS; column++)
            normals->lower[row][column] += weighted * term->slopes[column];
    }
}

static Normals priors_of(const RefitSetup *setup, const Trajectory *track)
{
    const TfSettings *settings = setup->settings;
    /* These only hold what the hits leave free. */
    Normals normals = {.lower = {[TF_PHI][TF_PHI] = 1,
                                 [TF_CURVATURE][TF_CURVATURE] = settings->field_tesla == 0 ? 1e30 : 1,
                                 [TF_D0][TF_D0] = 1e-2,
                                 [TF_T0][TF_T0] = 1e-4,
                                 [TF_TAN_LAMBDA][TF_TAN_LAMBDA] = 1e-2,
                                 [TF_Z0][TF_Z0] = 1e-5}};
    for (int kink = KINK; kink < LOCALS; kink++) {
        normals.lower[kink][kink] = 1 / track->kink_rad2;
        normals.gradient[kink] = -track->at[kink] / track->kink_rad2;
    }
    if (!setup->is_beam)
        return normals;
    const TfTarget *target = &settings->target;
    Passing at = pass(track, target->x_cm, target->y_cm);
    Term terms[2] = {distance_term(track, at, target->x_cm, target->y_cm, 0, 0),
                     {.slopes = {[TF_TAN_LAMBDA] = at.path_cm, [TF_Z0] = 1},
                      .miss = target->z_cm - z_of(track, at.path_cm)}};
    for (int i = 0; i <= setup->holds_z0; i++) {
        terms[i].weight = robust_weight(terms[i].miss / 2, track->target_cm2[i]);
        add_term(&normals, &terms[i]);
    }
    return normals;
}

/* Cholesky's, with the diagonal inverted. */
static void factorize(Normals *normals)
{
    for (int row = 0; row < LOCALS; row++)
        for (int column = 0; column <= row; column++) {
            double sum = normals->lower[row][column];
            for (int k = 0; k < column; k++)
                sum -= normals->lower[row][k] * normals->lower[column][k];
            normals->lower[row][column] = column < row ? sum * normals->lower[column][column] : 1 / sqrt(sum);
        }
}

static void solve_forwards(const Normals *normals, double *values)
{
    for (int row = 0; row < LOCALS; row++) {
        for (int column = 0; column < row; column++)
            values[row] -= normals->lower[row][column] * values[column];
        values[row] *= normals->lower[row][row];
    }
}

/* Leaves the step in the gradient. */
static void take_step(Normals *normals, Trajectory *track)
{
    double *step = normals->gradient;
    factorize(normals);
    solve_forwards(normals, step);
    for (int row = LOCALS - 1; row >= 0; row--) {
        for (int below = row + 1; below < LOCALS; below++)
            step[row] -= normals->lower[below][row] * step[below];
        step[row] *= normals->lower[row][row];
        track->at[row] += step[row];
    }
    track->cos_phi = cos(track->at[TF_PHI]);
    track->sin_phi = sin(track->at[TF_PHI]);
}

/* Two kinks stand for all the scattering between the first hit and the last. */
static void add_matter(const RefitSetup *setup, double pt_gev, double first_cm, double last_cm,
                       Trajectory *track)
{
    const TfSettings *settings = setup->settings;
    double secant2 = 1 + pow(track->at[TF_TAN_LAMBDA], 2), inner_cm = setup->straws->inner_radius_cm;
    double slowness2 = 1 + pow(PION_GEV / pt_gev, 2) / secant2;
    double rad2_per_x0 = pow(SCATTER_GEV / pt_gev, 2) * slowness2 * sqrt(secant2); /* across the beam */
    double x0 = setup->straws->x0_per_cm * (last_cm - first_cm + 1);
    if (first_cm < 0 && last_cm > 0)
        x0 += 2 * settings->material_x0 * sqrt(fmax(1 - pow(track->at[TF_D0] / inner_cm, 2), 0));
    track->kink_rad2 = rad2_per_x0 * x0 / KINKS;
    for (int kink = 0; kink < KINKS; kink++)
        track->kink_cm[kink] = first_cm + (last_cm - first_cm) * (3 + 2 * kink) / 8;
    double scatter_cm2 = rad2_per_x0 * settings->material_x0 * inner_cm * inner_cm / 3 + 1e-5;
    track->target_cm2[1] = pow(settings->target.length_cm, 2) / 12 + scatter_cm2 * secant2;
    track->target_cm2[0] = pow(settings->target.diameter_cm, 2) / 16 + scatter_cm2;
    double sense = setup->is_beam                           ? 1
                   : fabs(track->sin_phi) > LEAST_STEEPNESS ? -copysign(1, track->sin_phi)
                                                            : 0;
    track->ns_per_cm = sense * sqrt(secant2 * slowness2) / LIGHT_CM_PER_NS;
}

/* Returns the number of readings. A track without z has no use for its skewed hits. */
static int32_t start_fit(const RefitSetup *setup, const TfTracks *tracks, const TfTrack *found,
                         Trajectory *track, Reading *readings)
{
    double tesla = setup->settings->field_tesla, pt_gev = tesla == 0 ? FIELDLESS_GEV : found->pt_gev;
    bool has_z = !isnan(found->tan_lambda);
    *track = (Trajectory){.at = {[TF_PHI] = found->phi_rad,
                                 [TF_CURVATURE] = -found->charge * TF_GEV_PER_TESLA_CM * tesla / pt_gev,
                                 [TF_D0] = found->d0_cm,
                                 [TF_TAN_LAMBDA] = has_z ? found->tan_lambda : 0,
                                 [TF_Z0] = has_z ? found->z0_cm : setup->settings->target.z_cm},
                          .cos_phi = cos((double)found->phi_rad),
                          .sin_phi = sin((double)found->phi_rad)};
    int32_t count = 0;
    double first_cm = INFINITY, last_cm = -INFINITY, x_cm = 0, y_cm = 0;
    for (int64_t i = found->first_hit; i < found->first_hit + found->n_hits && count < MOST_REFIT_HITS; i++) {
        const StrawRecord *straw = straw_with_id(setup->straws, tracks->hit_details[i].tube_id);
        const TfHit *hit = &setup->hits->hits[tracks->hit_ids[i]];
        if (!has_z && straw->is_skewed)
            continue;
        Reading *reading = &readings[count++];
        *reading = (Reading){.straw = straw,
                             .dx_dz = straw->tube.dx / straw->tube.dz,
                             .dy_dz = straw->tube.dy / straw->tube.dz,
                             .side = -tracks->hit_details[i].side};
        if (setup->settings->kind == TF_EVENT_DRIFTS)
            reading->measured = setup->hits->drift_cm[tracks->hit_ids[i]];
        else
            reading->measured = (double)(hit->time_ns - found->t0_ns) - straw->status.time_offset_ns +
                                ((double)hit->time_frac_as - found->t0_frac_as) / TF_AS_PER_NS;
        for (int turn = 0; turn <= straw->is_skewed; turn++)
            pass_wire(track, reading, &x_cm, &y_cm);
        first_cm = fmin(first_cm, reading->path_cm);
        last_cm = fmax(last_cm, reading->path_cm);
    }
    add_matter(setup, pt_gev, first_cm, last_cm, track);
    return count;
}

/* The last step is taken in the linear model alone. False if the hit is an outlier. */
static bool finish_hit(const Normals *normals, Term *term, int32_t index, Refit *refit)
{
    TfHitDetail *detail = &refit->details[index];
    Equation *equation = &refit->equations[index];
    double scale = sqrt(term->weight), leverage = 0;
    for (int row = 0; row < LOCALS; row++)
        term->miss -= term->slopes[row] * normals->gradient[row];
    solve_forwards(normals, term->slopes);
    for (int row = 0; row < LOCALS; row++) {
        equation->locals[row] = (float)(scale * term->slopes[row]);
        leverage += term->weight * term->slopes[row] * term->slopes[row];
    }
    equation->by_x = (float)(scale * term->by_x);
    equation->by_y = (float)(scale * term->by_y);
    refit->misses[index] = (float)(scale * term->miss);
    detail->sigma_residual_cm = (float)sqrt(term->variance * fmax(1 - leverage, 0.01));
    return term->miss * term->miss < OUTLIER_PULL2 * term->variance;
}

bool refit_track(const RefitSetup *setup, const TfTracks *tracks, const TfTrack *found, Refit *refit)
{
    Trajectory track;
    Reading readings[MOST_REFIT_HITS];
    Term terms[MOST_REFIT_HITS];
    Normals normals;
    refit->count = start_fit(setup, tracks, found, &track, readings);
    if (refit->count < LEAST_TRACK_HITS)
        return false;
    for (int step = setup->is_beam ? STEPS - BEAM_STEPS : 0; step < STEPS; step++) {
        normals = priors_of(setup, &track);
        for (int32_t i = 0; i < refit->count; i++) {
            terms[i] = hit_term(setup, &track, &readings[i], step, &refit->details[i]);
            add_term(&normals, &terms[i]);
        }
        take_step(&normals, &track);
    }
    int32_t outliers = 0; /* every hit, if the fit has run away */
    for (int32_t i = 0; i < refit->count; i++) {
        refit->equations[i].straw = (int32_t)(readings[i].straw - setup->straws->records);
        outliers += !finish_hit(&normals, &terms[i], i, refit);
    }
    return outliers <= MOST_OUTLIER_SHARE * refit->count;
}
