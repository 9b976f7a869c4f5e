/* Pairs the tracks of the waiting events, and fits their crossings, one in each lane. */
#ifndef EVENTS_V0_SEARCH_H
#define EVENTS_V0_SEARCH_H

#include "finder/events/crossings.h"
#include "finder/events/evidence.h"
#include "finder/events/v0_quality.h"

#include <stdlib.h>
#include <string.h>

#define LEAST_PHOTON_MASS_GEV 0.05 /* a lighter pair of electrons is a conversion */
#define LEAST_QUALITY 0.02f        /* with particles, in place of LEAST_EVIDENCE */
#define ROUGH_CHI2_FACTOR 1.5      /* by which a fit's last step may still lower its chi2 */

/* A pair whose fitted mass lies so far from both peaks is not worth asking for its quality. */
#define FAR_FROM_K0S_GEV 0.06
#define FAR_FROM_LAMBDA_GEV 0.03

enum {
    PAIRING_NS = 1000,
    SHARED_PAIRING_NS = 16, /* between the t0 of daughters in two interactions */
    MOST_COUPLES = 256,
    MOST_CROSSINGS = 224,
    VECTORS_AT_ONCE = 4,
    ROUGH_STEPS = 2
};

/* Two members that may be a V0's daughters. `one` is of the event. */
typedef struct {
    uint32_t one, other;
} Couple;

/* The crossings of one pair follow each other. */
typedef struct {
    size_t count;
    Crossing items[MOST_CROSSINGS + 2 * MOST_COUPLES];
} Crossings;

/* Whether a pair goes on is as good as random, so each test runs over a list of them, without a branch. */
typedef struct {
    size_t count;
    Couple couples[MOST_COUPLES];
    Crossings crossings;
} Pairing;

/* Which only a K0S or Lambda in its peak has. */
static inline bool needs_quality(const EventCuts *cuts, const TfSettings *settings)
{
    return parents_point(cuts) && settings->particles;
}

/* Lanes past the end repeat the last. */
static inline void load_crossings(const Vertices *vertices, const Crossings *crossings, size_t first,
                                  const Crossing *own[WIDTH], Leg pair[DAUGHTERS], Doubles point_cm[AXES])
{
    const EventList *list = &vertices->list;
    EACH_DOUBLE (lane)
        own[lane] = &crossings->items[earlier((int32_t)first + lane, (int32_t)crossings->count - 1)];
    for (int32_t i = 0; i < DAUGHTERS; i++) {
        const TfFit *fits[WIDTH];
        EACH_DOUBLE (lane)
            fits[lane] = member_of(list, own[lane]->members[i]).fit;
        trajectory_from(fits, &pair[i].trajectory);
        pair[i].is_there = ~(Mask){0};
    }
    for (int32_t axis = 0; axis < AXES; axis++) {
        Doubles place_cm = {0};
        EACH_DOUBLE (lane)
            place_cm[lane] = own[lane]->point_cm[axis];
        point_cm[axis] = place_cm;
    }
}

/* Of `count` pairs of legs. The first step knows only the x and y of its fit's point. */
static inline void step_decay_vertices(Leg *pairs, VertexFit *fits, size_t count, bool is_first)
{
    for (size_t i = 0; i < count; i++)
        aim_legs(pairs + DAUGHTERS * i, DAUGHTERS, fits[i].point_cm);
    pass_legs(pairs, DAUGHTERS * count);
    weigh_legs(pairs, DAUGHTERS * count, 0, 0);
    for (size_t i = 0; i < count; i++) {
        if (is_first)
            fits[i].point_cm[Z] = pairs[DAUGHTERS * i + POSITIVE].at.z_cm;
        vertex_step(&fits[i], pairs + DAUGHTERS * i, DAUGHTERS, INFINITY, 0);
    }
}

/* Keeps those that come near to fitting, each at its vertex. */
static inline void fit_roughly(const Vertices *vertices, Crossings *crossings)
{
    size_t kept = 0;
    for (size_t first = 0; first < crossings->count; first += (size_t)VECTORS_AT_ONCE * WIDTH) {
        const Crossing *own[VECTORS_AT_ONCE * WIDTH];
        Leg pairs[VECTORS_AT_ONCE * DAUGHTERS];
        VertexFit fits[VECTORS_AT_ONCE];
        size_t count = (size_t)earlier(VECTORS_AT_ONCE * WIDTH, (int32_t)(crossings->count - first)),
               vectors = 0;
        for (; vectors * WIDTH < count; vectors++)
            load_crossings(vertices, crossings, first + vectors * WIDTH, own + vectors * WIDTH,
                           pairs + vectors * DAUGHTERS, fits[vectors].point_cm);
        for (int32_t step = 0; step < ROUGH_STEPS; step++)
            step_decay_vertices(pairs, fits, vectors, step == 0);
        for (size_t i = 0; i < count; i++) {
            const VertexFit *fit = &fits[i / WIDTH];
            size_t lane = i % WIDTH;
            const double point_cm[AXES] = {fit->point_cm[X][lane], fit->point_cm[Y][lane],
                                           fit->point_cm[Z][lane]};
            const Crossing *crossing = &crossings->items[first + i];
            bool stays = (fit->tracks[lane] == DAUGHTERS) &
                         (fit->chi2[lane] < ROUGH_CHI2_FACTOR * crossing->most_chi2) &
                         precedes_hits(vertices, crossing->members, point_cm, 0);
            crossings->items[kept] = *crossing;
            memcpy(crossings->items[kept].point_cm, point_cm, sizeof point_cm);
            kept += stays;
        }
    }
    crossings->count = kept;
}

static inline Witnesses hear_witnesses(const Vertices *vertices, const TfTarget *target,
                                       const Crossing *const own[WIDTH], const VertexFit *fit)
{
    const EventList *list = &vertices->list;
    const Ring *rings = vertices->rings.items;
    Witnesses pair = {.vertex_chi2 = fit->chi2};
    for (int32_t lane = 0; lane < WIDTH; lane++) {
        const size_t *places = own[lane]->members;
        for (int32_t i = 0; i < DAUGHTERS; i++) {
            const Ring *ring = &rings[places[i]];
            pair.target_chi2[i][lane] =
                chi2_from_target(target, ring->chi2, ring->half_slope_per_cm, ring->weight_per_cm2);
        }
        pair.apart_ns[lane] = (double)ps_between(member_of(list, places[POSITIVE]).track,
                                                 member_of(list, places[NEGATIVE]).track) /
                              PS_PER_NS;
        pair.is_shared[lane] = own[lane]->is_shared;
    }
    return pair;
}

/* A vector of crossings, after the last step of their fits. */
typedef struct {
    const Crossing *crossings[WIDTH];
    VertexFit fit;
    Decay decay;
    Witnesses pair;
    Doubles evidence;
} Candidates;

static inline void describe_v0(const EventList *list, const Candidates *candidates, int32_t lane, TfV0 *v0,
                               TfV0Detail *detail)
{
    const Crossing *crossing = candidates->crossings[lane];
    const Member positive = member_of(list, crossing->members[POSITIVE]),
                 negative = member_of(list, crossing->members[NEGATIVE]);
    const Decay *decay = &candidates->decay;
    memset(v0, 0, sizeof *v0); /* so that no V0 has stray bytes in its padding */
    v0->event_id = crossing->event_id;
    v0->positive_track_id = positive.track_id;
    v0->negative_track_id = negative.track_id;
    v0->vertex = vertex_of(&candidates->fit, lane);
    v0->px_gev = (float)decay->momentum_gev[X][lane];
    v0->py_gev = (float)decay->momentum_gev[Y][lane];
    v0->pz_gev = (float)decay->momentum_gev[Z][lane];
    v0->cos_pointing = (float)decay->cos_pointing[lane];
    v0->mass_k0s_gev = (float)decay->mass_gev[K0S][lane];
    v0->mass_lambda_gev = (float)decay->mass_gev[LAMBDA][lane];
    v0->mass_antilambda_gev = (float)decay->mass_gev[ANTILAMBDA][lane];
    *detail = (TfV0Detail){.sigma_mass_k0s_gev = (float)decay->sigma_mass_gev[K0S][lane],
                           .sigma_mass_lambda_gev = (float)decay->sigma_mass_gev[LAMBDA][lane],
                           .sigma_mass_antilambda_gev = (float)decay->sigma_mass_gev[ANTILAMBDA][lane],
                           .flight_cm = (float)decay->flight_cm[lane],
                           .flight_significance = (float)decay->flight_significance[lane],
                           .pointing_chi2 = (float)decay->pointing_chi2[lane],
                           .positive_target_chi2 = (float)candidates->pair.target_chi2[POSITIVE][lane],
                           .negative_target_chi2 = (float)candidates->pair.target_chi2[NEGATIVE][lane],
                           .evidence = (float)candidates->evidence[lane]};
    detail->quality = v0_quality(v0, detail, &positive, &negative, crossing->is_shared);
}

/* Where both crossings of a pair pass, the likelier one stays. */
static inline bool add_v0(Vertices *vertices, const Candidates *candidates, int32_t lane, float least_quality,
                          TfError *error)
{
    TfV0 v0;
    TfV0Detail detail;
    describe_v0(&vertices->list, candidates, lane, &v0, &detail);
    if (detail.quality < least_quality)
        return true;
    if (vertices->v0s.count) {
        size_t last = vertices->v0s.count - 1;
        const TfV0 *rival = (const TfV0 *)vertices->v0s.items + last;
        if (rival->positive_track_id == v0.positive_track_id &&
            rival->negative_track_id == v0.negative_track_id) {
            if (!(detail.evidence > ((const TfV0Detail *)vertices->v0_details.items)[last].evidence))
                return true;
            vertices->v0s.count = vertices->v0_details.count = last;
        }
    }
    TfV0 *added = array_extend(&vertices->v0s, 1, sizeof v0, error);
    TfV0Detail *its_detail = added ? array_extend(&vertices->v0_details, 1, sizeof detail, error) : NULL;
    if (its_detail) {
        memcpy(added, &v0, sizeof v0);
        *its_detail = detail;
    }
    return its_detail;
}

INLINE Mask is_near_a_peak(const Decay *decay)
{
    return (Mask)(size_of(decay->mass_gev[K0S] - K0S_MASS_GEV) < FAR_FROM_K0S_GEV) |
           (Mask)(size_of(decay->mass_gev[LAMBDA] - LAMBDA_MASS_GEV) < FAR_FROM_LAMBDA_GEV) |
           (Mask)(size_of(decay->mass_gev[ANTILAMBDA] - LAMBDA_MASS_GEV) < FAR_FROM_LAMBDA_GEV);
}

/* Adds the V0s among the crossings, and leaves none. */
static inline bool settle_crossings(Vertices *vertices, const TfSettings *settings, Crossings *crossings,
                                    TfError *error)
{
    const EventCuts *cuts = vertices->cuts;
    double least_evidence = parents_point(cuts) && !settings->particles ? LEAST_EVIDENCE : -INFINITY;
    float least_quality = needs_quality(cuts, settings) ? LEAST_QUALITY : 0;
    fit_roughly(vertices, crossings);
    for (size_t first = 0; first < crossings->count; first += WIDTH) {
        Candidates some;
        Leg pair[DAUGHTERS];
        Doubles from_cm[AXES];
        load_crossings(vertices, crossings, first, some.crossings, pair, from_cm);
        memcpy(some.fit.point_cm, from_cm, sizeof from_cm);
        step_decay_vertices(pair, &some.fit, 1, false);
        describe_decay(settings, pair, from_cm, &some.fit, &some.decay);
        some.pair = hear_witnesses(vertices, &settings->target, some.crossings, &some.fit);
        some.evidence = evidence_for(&some.decay, &some.pair);
        Mask passes = (Mask)(some.fit.tracks == DAUGHTERS) &
                      (Mask)(some.decay.cos_pointing > (double)cuts->v0_min_cos_pointing) &
                      (Mask)(some.decay.photon_mass_gev > LEAST_PHOTON_MASS_GEV) &
                      (Mask)(some.evidence > least_evidence);
        if (needs_quality(cuts, settings))
            passes &= is_near_a_peak(&some.decay);
        for (int32_t lane = 0; lane < WIDTH && first + (size_t)lane < crossings->count; lane++)
            if (passes[lane] && some.fit.chi2[lane] < some.crossings[lane]->most_chi2 &&
                !add_v0(vertices, &some, lane, least_quality, error))
                return false;
    }
    crossings->count = 0;
    return true;
}

INLINE bool is_soon_after(Member one, Member other)
{
    return other.track->t0_ns - one.track->t0_ns < PAIRING_NS;
}

INLINE bool is_better_timed(Member one, Member other)
{
    float own_ns = one.track->sigma_t0_ns, other_ns = other.track->sigma_t0_ns;
    return (own_ns < other_ns) | ((own_ns == other_ns) & (one.track_id < other.track_id));
}

/* A daughter's t0 is that of a pion from the beam line, so it may have gone to the wrong interaction. The V0
 * goes with the better timed one. */
INLINE bool may_be_shared(Member own, Member other)
{
    return is_better_timed(own, other) &
           (llabs(ps_between(own.track, other.track)) < (int64_t)SHARED_PAIRING_NS * PS_PER_NS);
}

/* Turns the couples into crossings, and leaves none. */
static inline bool cross_couples(Vertices *vertices, const TfSettings *settings, Pairing *pairing,
                                 TfError *error)
{
    const EventList *list = &vertices->list;
    const Ring *rings = vertices->rings.items;
    const double most_miss_cm = most_miss_of(vertices->cuts, &settings->target);
    Couple *couples = pairing->couples;
    size_t pointing = 0, displaced = 0, peaking = 0, crossed = pairing->crossings.count;
    for (size_t i = 0, count = pairing->count; i < count; i++) {
        Couple couple = couples[i];
        couples[pointing] = couple;
        pointing += may_point(most_miss_cm, &rings[couple.one], &rings[couple.other]);
    }
    for (size_t i = 0; i < pointing; i++) {
        Couple couple = couples[i];
        couples[displaced] = couple;
        displaced += chi2_to_beat(vertices->cuts, settings, &rings[couple.one], &rings[couple.other]) > 0;
    }
    for (size_t i = 0; i < displaced; i++) {
        Couple couple = couples[i];
        couples[peaking] = couple;
        peaking += !needs_quality(vertices->cuts, settings) ||
                   may_peak(settings, &rings[couple.one], &rings[couple.other]);
    }
    for (const Couple *couple = couples; couple < couples + peaking; couple++) {
        size_t one = couple->one, other = couple->other, positive = rings[one].charge > 0 ? one : other;
        bool is_shared = rings[one].event != rings[other].event;
        if (!(is_shared ? may_be_shared : is_soon_after)(member_of(list, one), member_of(list, other)))
            continue;
        Crossing pair = {{positive, one + other - positive},
                         ((const WaitingEvent *)vertices->waiting.items)[rings[one].event].event_id,
                         .most_chi2 = chi2_to_beat(vertices->cuts, settings, &rings[one], &rings[other]),
                         .is_shared = is_shared};
        crossed += cross(vertices, &settings->target, &pair, &pairing->crossings.items[crossed]);
    }
    pairing->count = 0;
    pairing->crossings.count = crossed;
    return crossed < MOST_CROSSINGS || settle_crossings(vertices, settings, &pairing->crossings, error);
}

/* Pairs a member with those of the opposite charge from `begin` to before `end`. */
INLINE bool pair_member(Vertices *vertices, const TfSettings *settings, size_t one, size_t begin, size_t end,
                        TfError *error)
{
    const Ring *rings = vertices->rings.items;
    Pairing *pairing = vertices->pairing.items;
    const int32_t charge = rings[one].charge;
    size_t count = pairing->count;
    for (size_t other = begin; other < end; other++) {
        pairing->couples[count] = (Couple){(uint32_t)one, (uint32_t)other};
        if ((count += charge * rings[other].charge < 0) < MOST_COUPLES)
            continue;
        pairing->count = count;
        count = 0;
        if (!cross_couples(vertices, settings, pairing, error))
            return false;
    }
    pairing->count = count;
    return true;
}

static inline bool pair_within(Vertices *vertices, const TfSettings *settings, const WaitingEvent *event,
                               TfError *error)
{
    const EventList *list = &vertices->list;
    const size_t own_end = event->first + event->count;
    size_t end =
        is_soon_after(member_of(list, event->first), member_of(list, own_end - 1)) ? own_end : event->first;
    for (size_t one = event->first; one + 1 < own_end; one++) {
        /* A separate event may last long, and tracks come nearly in time order. */
        while (end < own_end && (end <= one || is_soon_after(member_of(list, one), member_of(list, end))))
            end++;
        if (!pair_member(vertices, settings, one, one + 1, end, error))
            return false;
    }
    return true;
}

static inline bool pair_with_neighbours(Vertices *vertices, const TfSettings *settings,
                                        const WaitingEvent *event, TfError *error)
{
    const WaitingEvent *first = vertices->waiting.items, *end = first + vertices->waiting.count,
                       *near = event;
    while (near > first && are_neighbours(near[-1].time_ps, event->time_ps))
        near--;
    for (; near < end && are_neighbours(event->time_ps, near->time_ps); near++)
        for (size_t one = event->first; near != event && one < event->first + event->count; one++)
            if (!pair_member(vertices, settings, one, near->first, near->first + near->count, error))
                return false;
    return true;
}

/* Needs the members' rings. */
static inline bool find_v0s(Vertices *vertices, const TfSettings *settings, TfError *error)
{
    Pairing *pairing = array_reset(&vertices->pairing, 1, sizeof *pairing, error);
    if (!pairing)
        return false;
    pairing->count = pairing->crossings.count = 0;
    const WaitingEvent *waiting = vertices->waiting.items;
    for (const WaitingEvent *event = waiting; event < waiting + vertices->waiting.count; event++)
        if (event->row != NO_ROW &&
            !(pair_within(vertices, settings, event, error) &&
              (!pairs_neighbours(settings) || pair_with_neighbours(vertices, settings, event, error))))
            return false;
    return cross_couples(vertices, settings, pairing, error) &&
           settle_crossings(vertices, settings, &pairing->crossings, error);
}

#endif
