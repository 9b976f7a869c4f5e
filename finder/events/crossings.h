/* Where two tracks may have been born: at a crossing of their circles. Most pairs end here, before any fit.
 */
#ifndef EVENTS_CROSSINGS_H
#define EVENTS_CROSSINGS_H

#include "finder/events/v0.h"
#include "finder/events/vertices.h"

#define MOST_MISS_CM 1.5      /* of the target by the parent's line, across the beam */
#define PAST_START_CM 3.0     /* how far a vertex may seem to lie beyond a daughter's first hit */
#define CROSSING_DOUBT_CM 2.0 /* how far the fit may move a vertex along the flight */

/* By this the cuts on chi2 are looser with particles, whose V0s' quality tells more. */
#define QUALITY_SLACK 3.0

/* How far a pair's mass before its fit may lie from a K0S, and above a Lambda, if its dips are sure. */
#define K0S_WINDOW_GEV 0.08
#define LAMBDA_WINDOW_GEV 0.03

/* What pairing needs of a track. */
typedef struct {
    double x_cm, y_cm, radius_cm; /* of its circle; the radius has the curvature's sign */
    /* Its chi2 from the target is a parabola in the shift from the centre along z. */
    double chi2, half_slope_per_cm, weight_per_cm2;
    double power_cm2; /* of the target, to its circle */
    float pz_gev, pz_variance_gev2, energy_gev[SPECIES];
    int32_t charge; /* 0 without a z */
    int32_t event;  /* in Vertices.waiting */
} Ring;

typedef struct {
    size_t members[DAUGHTERS]; /* among the list's, and in Vertices.rings */
    int64_t event_id;
    double point_cm[AXES];
    double most_chi2; /* that its fit may give */
    bool is_shared;   /* by two interactions */
} Crossing;

/* A cut that lets V0s point anywhere says that their parents need not come from the target. */
static inline bool parents_point(const EventCuts *cuts)
{
    return cuts->v0_min_cos_pointing > 0;
}

/* One instruction each, where fmax and fmin are calls. */
INLINE double larger(double a, double b)
{
    return a > b ? a : b;
}

INLINE double smaller(double a, double b)
{
    return a < b ? a : b;
}

/* At the place along the target that suits it best. */
INLINE double chi2_from_target(const TfTarget *target, double chi2, double half_slope, double weight)
{
    double most_cm = target->length_cm / 2,
           shift_cm = larger(smaller(-half_slope / weight, most_cm), -most_cm);
    return chi2 + shift_cm * (2 * half_slope + shift_cm * weight);
}

/* How far a point on the circle lies beyond the track's first hit, along its direction there. */
INLINE double past_start_cm(const Ring *ring, const TfTrackStart *start, const double point_cm[AXES])
{
    return ((point_cm[X] - start->x_cm) * (ring->y_cm - start->y_cm) -
            (point_cm[Y] - start->y_cm) * (ring->x_cm - start->x_cm)) /
           ring->radius_cm;
}

/* No particle leaves hits before it is born. */
INLINE bool precedes_hits(const Vertices *vertices, const size_t pair[DAUGHTERS], const double point_cm[AXES],
                          double doubt_cm)
{
    const Ring *rings = vertices->rings.items;
    const TfTrackStart *starts = vertices->list.batch.starts;
    const int32_t *places = vertices->list.members;
    size_t one = pair[POSITIVE], other = pair[NEGATIVE];
    return larger(past_start_cm(&rings[one], &starts[places[one]], point_cm),
                  past_start_cm(&rings[other], &starts[places[other]], point_cm)) < PAST_START_CM + doubt_cm;
}

static inline double most_miss_of(const EventCuts *cuts, const TfTarget *target)
{
    return parents_point(cuts) ? MOST_MISS_CM + target->diameter_cm / 2 : INFINITY;
}

/* The sum of two opposite charges' momenta is at right angles to the line between their circles' centres. So
 * the parent's line is the circles' radical axis. It goes through both crossings: pointing cannot tell them
 * apart. */
INLINE bool may_point(double most_miss_cm, const Ring *a, const Ring *b)
{
    double x = b->x_cm - a->x_cm, y = b->y_cm - a->y_cm, excess_cm2 = a->power_cm2 - b->power_cm2;
    return excess_cm2 * excess_cm2 < 4 * most_miss_cm * most_miss_cm * (x * x + y * y);
}

/* The chi2 that a pair's vertex must stay under, to beat the target. */
INLINE double chi2_to_beat(const EventCuts *cuts, const TfSettings *settings, const Ring *a, const Ring *b)
{
    const double slack = settings->particles ? QUALITY_SLACK : 1;
    double chi2 =
        chi2_from_target(&settings->target, a->chi2 + b->chi2, a->half_slope_per_cm + b->half_slope_per_cm,
                         a->weight_per_cm2 + b->weight_per_cm2) -
        cuts->v0_min_displaced_chi2 / slack;
    return smaller(cuts->v0_max_chi2 * slack, chi2);
}

/* Whether the fit may bring the pair into a peak. By the above, its pT is that of the line between the
 * centres.
 */
INLINE bool may_peak(const TfSettings *settings, const Ring *a, const Ring *b)
{
    double x = b->x_cm - a->x_cm, y = b->y_cm - a->y_cm,
           gev_per_cm = TF_GEV_PER_TESLA_CM * settings->field_tesla;
    double pz_gev = a->pz_gev + b->pz_gev,
           p_gev2 = gev_per_cm * gev_per_cm * (x * x + y * y) + pz_gev * pz_gev;
    double doubt_gev = sqrtf(a->pz_variance_gev2 + b->pz_variance_gev2);
    double pions_gev = a->energy_gev[PION] + b->energy_gev[PION],
           with_proton_gev = smaller(a->energy_gev[PROTON] + b->energy_gev[PION],
                                     a->energy_gev[PION] + b->energy_gev[PROTON]);
    double most_lambda_gev = LAMBDA_MASS_GEV + LAMBDA_WINDOW_GEV + doubt_gev / 2;
    return (fabs(sqrt(pions_gev * pions_gev - p_gev2) - K0S_MASS_GEV) < K0S_WINDOW_GEV + doubt_gev) |
           (with_proton_gev * with_proton_gev - p_gev2 < most_lambda_gev * most_lambda_gev);
}

/* Copies `pair` to the two crossings of its circles, or to the place where they nearly touch, and returns how
 * many are worth a fit. */
INLINE size_t cross(const Vertices *vertices, const TfTarget *target, const Crossing *pair,
                    Crossing crossings[2])
{
    const EventCuts *cuts = vertices->cuts;
    const Ring *rings = vertices->rings.items, *a = &rings[pair->members[POSITIVE]],
               *b = &rings[pair->members[NEGATIVE]];
    double x = b->x_cm - a->x_cm, y = b->y_cm - a->y_cm, apart_cm = sqrt(x * x + y * y);
    double outer_cm = fabs(a->radius_cm) + fabs(b->radius_cm),
           inner_cm = fabs(a->radius_cm) - fabs(b->radius_cm);
    double per_cm = 1 / apart_cm, along_cm = 0.5 * (apart_cm + inner_cm * outer_cm * per_cm);
    /* Half way between the crossings, from the target; and the parent's direction. */
    double middle_x = a->x_cm + along_cm * per_cm * x - target->x_cm,
           middle_y = a->y_cm + along_cm * per_cm * y - target->y_cm;
    double way_x = copysign(per_cm, a->radius_cm) * -y, way_y = copysign(per_cm, a->radius_cm) * x;
    double miss_cm = middle_x * way_y - middle_y * way_x, ahead_cm = middle_x * way_x + middle_y * way_y;
    double gap_cm = larger(apart_cm - outer_cm, fabs(inner_cm) - apart_cm);
    double aside_cm = sqrt(larger(a->radius_cm * a->radius_cm - along_cm * along_cm, 0));
    size_t count = 0;
    UNROLL
    for (int32_t side = -1; side <= 1; side += 2) {
        double flight_cm = ahead_cm + side * aside_cm;
        const double point_cm[AXES] = {target->x_cm + middle_x + side * aside_cm * way_x,
                                       target->y_cm + middle_y + side * aside_cm * way_y};
        crossings[count] = (Crossing){{pair->members[POSITIVE], pair->members[NEGATIVE]},
                                      pair->event_id,
                                      {point_cm[X], point_cm[Y]},
                                      pair->most_chi2,
                                      pair->is_shared};
        count += (gap_cm < cuts->v0_max_gap_cm) & ((side < 0) | (gap_cm < 0)) &
                 (flight_cm * flight_cm + miss_cm * miss_cm <
                  (double)cuts->v0_max_radius_cm * cuts->v0_max_radius_cm) &
                 (!parents_point(cuts) | (flight_cm >= -CROSSING_DOUBT_CM)) &
                 precedes_hits(vertices, pair->members, point_cm, CROSSING_DOUBT_CM);
    }
    return count;
}

#endif
