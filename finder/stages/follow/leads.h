/* Turns a chain into a lead. Trial times, and sides for three of its hits, give the circles that a sweep
 * starts from.
 *
 *     (A)o o        o(C)
 *           o(B)o o
 */
#ifndef FOLLOW_LEADS_H
#define FOLLOW_LEADS_H

#include "finder/stages/prompt/circle_fit.h"
#include "finder/stages/select/claims.h"

typedef struct {
    Real along_cm, left_cm, time_ns;
} Bead;

/* A chain in the frame of its chord, which runs from 0 to `length_cm`. */
typedef struct {
    Bead beads[CHAIN_HITS];
    Bead first, middle, last; /* along the chord */
    Real x_cm, y_cm, cos_phi, sin_phi, length_cm;
    Int count;
    const Drift *drift; /* the seed's serves for all */
    bool is_aimed;      /* the target stands in for the middle hit */
} Chord;

/* The circle a (along^2 + left^2) + b along + c = left through three points is linear in their shifts. */
typedef struct {
    Real a, b, c;
} Bow;

/* The circle that passes the chain's first, middle and last wire at these distances, to their left. */
INLINE Bow bow_through(const Chord *chord, Real first_cm, Real middle_cm, Real last_cm)
{
    Real along_cm = chord->middle.along_cm, left_cm = chord->middle.left_cm;
    Real inverse_length = reciprocal(chord->length_cm), share = along_cm * inverse_length;
    float inside = chord->is_aimed ? -1.0f : 1.0f; /* the circle that has the chord for a diameter */
    Real a = (left_cm + middle_cm - mad(share, last_cm - first_cm, first_cm)) * -inside *
             reciprocal(greater(inside * (along_cm * (chord->length_cm - along_cm) - square(left_cm)), 0.5f));
    Bow bow = {a, mad(last_cm - first_cm, inverse_length, -a * chord->length_cm), first_cm};
    return bow;
}

/* The length of the gradient of a circle's equation, inverted. */
INLINE Real bow_scale(Bow bow)
{
    return rough_inverse_root(greater(mad(bow.b, bow.b, mad(-4.0f * bow.a, bow.c, 1.0f)), 0.1f));
}

enum { SIDE_CHOICES = 8, LEFT_OF_MIDDLE = 0xcc /* a bit for each such choice */ };

/* The best supported time for one choice of the three sides. */
typedef struct {
    Real time_ns, support;
} Trial;

/* The drift radii of the first, middle and last hit, as distances across the chord. */
INLINE void shifts_at(const Chord *chord, Real time_ns, Real *shifts_cm)
{
    Real slant = reciprocal(bow_scale(bow_through(chord, real(0.0f), real(0.0f), real(0.0f))));
    shifts_cm[0] = slant * isochrone(chord->drift, chord->first.time_ns - time_ns).radius_cm;
    shifts_cm[1] = chord->is_aimed
                       ? real(0.0f)
                       : slant * isochrone(chord->drift, chord->middle.time_ns - time_ns).radius_cm;
    shifts_cm[2] = slant * isochrone(chord->drift, chord->last.time_ns - time_ns).radius_cm;
}

INLINE Bow bow_for(const Chord *chord, const Real *shifts_cm, Int sides)
{
    return bow_through(chord, pick((sides & 1) != 0, shifts_cm[0], -shifts_cm[0]),
                       pick((sides & 2) != 0, shifts_cm[1], -shifts_cm[1]),
                       pick((sides & 4) != 0, shifts_cm[2], -shifts_cm[2]));
}

/* The beads past a chain's end support nothing. In rings, which have one lane, those are half of all. */
INLINE bool has_bead(const Chord *chord, int32_t index)
{
    return CHAMBER == HEXAGON || index < LANE(chord->count, 0);
}

/* A core has one chain at a time in rings, and the choices of sides in its vector. That skips nothing. */
#if CHAMBER == RINGS && !defined __CUDACC__
#define SIDES_IN_VECTOR true
#define ACROSS_SIDES _Pragma("omp simd simdlen(8)")
#else
#define SIDES_IN_VECTOR false
#define ACROSS_SIDES UNROLL
#endif

/* `radii` are in widths, of which `scale` make a cm. */
INLINE Real support_for(const Chord *chord, const Real *radii, const Real *weights, float scale, Bow bow,
                        float bend_cost_cm, float max_bend_cost)
{
    Real to_widths = scale * bow_scale(bow),
         support = -lesser(magnitude(bow.a) * bend_cost_cm, max_bend_cost);
    UNROLL
    for (int32_t i = 0; i < CHAIN_HITS; i++) {
        if (!SIDES_IN_VECTOR && !has_bead(chord, i))
            break;
        const Bead *bead = &chord->beads[i];
        Real power = mad(bow.a, mad(bead->along_cm, bead->along_cm, square(bead->left_cm)),
                         mad(bow.b, bead->along_cm, bow.c - bead->left_cm));
        support = mad(weights[i], closeness(mad(magnitude(power), to_widths, -radii[i])), support);
    }
    return support;
}

INLINE void try_circles(const Physics *physics, const Chord *chord, Real latest_ns, Real span_ns,
                        Trial *trials)
{
    float scale = 1.0f / physics->cuts.start_width_cm;
    /* Among so few hits a tight circle fits by chance, and without a field any circle does. */
    float bend_cost_cm = physics->follow.bend_cost_cm * (physics->field.sign ? 2.0f : 20.0f);
    float max_bend_cost = physics->follow.max_bend_cost * (physics->field.sign ? 1.0f : 3.0f);
    /* Rings drift for longer, but an aimed circle depends little on the time. */
    int32_t times = CHAMBER == RINGS && !chord->is_aimed ? 8 : 4;
    UNROLL
    for (int32_t sides = 0; sides < SIDE_CHOICES; sides++)
        trials[sides].support = real(-1.0f), trials[sides].time_ns = real(0.0f);
    NO_UNROLL
    for (int32_t time = 0; time < (physics->t0_known ? 1 : times); time++) {
        Real time_ns = trial_t0_ns(latest_ns, span_ns, ((float)time + 0.5f) * (times == 8 ? 0.125f : 0.25f)),
             shifts_cm[3];
        Real radii[CHAIN_HITS]; /* in widths */
        Real weights[CHAIN_HITS];
        UNROLL
        for (int32_t i = 0; i < CHAIN_HITS; i++) {
            Real radius_cm = isochrone(chord->drift, chord->beads[i].time_ns - time_ns).radius_cm;
            radii[i] = has_bead(chord, i) ? scale * radius_cm : real(-1e3f);
            weights[i] = weight_for_speed(physics, radius_cm);
        }
        shifts_at(chord, time_ns, shifts_cm);
        /* The target has no sides, so its bit parts early times from late ones. */
        int32_t untried_bit = !chord->is_aimed ? -1 : 2 * time < times ? 2 : 0;
        ACROSS_SIDES
        for (int32_t sides = 0; sides < SIDE_CHOICES; sides++) {
            if (!SIDES_IN_VECTOR && (sides & 2) == untried_bit)
                continue;
            Real support =
                support_for(chord, radii, weights, scale, bow_for(chord, shifts_cm, integer(sides)),
                            bend_cost_cm, max_bend_cost);
            support = (sides & 2) == untried_bit ? real(-1.0f) : support;
            trials[sides].time_ns = pick(support > trials[sides].support, time_ns, trials[sides].time_ns);
            trials[sides].support = greater(support, trials[sides].support);
        }
    }
}

/* Takes the best trial out, and returns its sides. */
INLINE Int take_best(Trial *trials, Trial *best)
{
    Int chosen = integer(0);
    *best = trials[0];
    UNROLL
    for (int32_t sides = 1; sides < SIDE_CHOICES; sides++) {
        Mask better = trials[sides].support > best->support;
        best->support = greater(best->support, trials[sides].support);
        best->time_ns = pick(better, trials[sides].time_ns, best->time_ns);
        chosen = pick_int(better, sides, chosen);
    }
    UNROLL
    for (int32_t sides = 0; sides < SIDE_CHOICES; sides++)
        trials[sides].support = pick(chosen == sides, -1.0f, trials[sides].support);
    return chosen;
}

/* Beside the chain's first wire, in the chord's frame. */
typedef struct {
    Real left_cm, slope, curvature_per_cm, time_ns;
} Heading;

INLINE Heading heading_of(const Chord *chord, Int sides, Real time_ns)
{
    Real shifts_cm[3];
    shifts_at(chord, time_ns, shifts_cm);
    Bow bow = bow_for(chord, shifts_cm, sides);
    Heading heading = {
        mad(bow.a * bow.c, bow.c, bow.c), bow.b * reciprocal(greater(mad(-2.0f * bow.a, bow.c, 1.0f), 0.3f)),
        clamp(2.0f * bow.a * bow_scale(bow), -MAX_CURVATURE_PER_CM, MAX_CURVATURE_PER_CM), time_ns};
    return heading;
}

/* A hit's wire at this z, and its time. */
INLINE Bead bead_at(const Bunch *bunch, Int hit, Int seed_ticks, Real z_cm)
{
    Straw straw = straw_at(&bunch->detector, GATHER_INT(bunch->hits, hit, place));
    Tilt tilt = tilt_of(&bunch->detector, &straw);
    Bead bead = {mad(tilt.dx_dz, z_cm, straw.x_cm), mad(tilt.dy_dz, z_cm, straw.y_cm),
                 ns_of(GATHER_INT(bunch->hits, hit, time_ticks) - seed_ticks)};
    return bead;
}

INLINE Bead pick_bead(Mask mask, Bead yes, Bead no)
{
    Bead bead = {pick(mask, yes.along_cm, no.along_cm), pick(mask, yes.left_cm, no.left_cm),
                 pick(mask, yes.time_ns, no.time_ns)};
    return bead;
}

INLINE Bead along_chord(const Chord *chord, Bead bead)
{
    Real x_cm = bead.along_cm - chord->x_cm, y_cm = bead.left_cm - chord->y_cm;
    Bead turned = {mad(x_cm, chord->cos_phi, y_cm * chord->sin_phi),
                   mad(y_cm, chord->cos_phi, -x_cm * chord->sin_phi), bead.time_ns};
    return turned;
}

INLINE Chord chord_of(const Bunch *bunch, Int item, Int seed_ticks, Real z_cm, Mask inwards)
{
    Int count = GATHER_INT(bunch->chains, item, count),
        first_count = GATHER_INT(bunch->chains, item, first_count);
    /* From the second arm's end to the first's, the hits are numbered 0 to second - 1, then count - 1 down to
     * second. */
    Int second = count - first_count, half = count >> 1;
    Int middle = pick_int(half < second, half, count - 1 + second - half),
        near = pick_int(second > 0, 0, count - 1);
    Chord chord;
    chord.count = count;
    UNROLL
    for (int32_t i = 0; i < CHAIN_HITS; i++) {
        Bead bead = bead_at(bunch, GATHER_INT(bunch->chains, item, hits[i]), seed_ticks, z_cm);
        bead.time_ns = pick(count > i, bead.time_ns, -1e4f);
        chord.beads[i] = bead;
        chord.first = i ? pick_bead(near == i, bead, chord.first) : bead;
        chord.middle = i ? pick_bead(middle == i, bead, chord.middle) : bead;
        chord.last = i ? pick_bead(second == i, bead, chord.last) : bead;
    }
    Mask backwards =
        (inwards != 0) ^ (mad(chord.first.along_cm, chord.first.along_cm, square(chord.first.left_cm)) >
                          mad(chord.last.along_cm, chord.last.along_cm, square(chord.last.left_cm)));
    Bead first = pick_bead(backwards, chord.last, chord.first),
         last = pick_bead(backwards, chord.first, chord.last);
    Real x_cm = last.along_cm - first.along_cm, y_cm = last.left_cm - first.left_cm;
    Real length2 = mad(x_cm, x_cm, mad(y_cm, y_cm, 1e-6f)), scale = inverse_root(length2);
    chord.x_cm = first.along_cm;
    chord.y_cm = first.left_cm;
    chord.cos_phi = x_cm * scale;
    chord.sin_phi = y_cm * scale;
    chord.length_cm = length2 * scale;
    UNROLL
    for (int32_t i = 0; i < CHAIN_HITS; i++)
        chord.beads[i] = along_chord(&chord, chord.beads[i]);
    chord.first = along_chord(&chord, first);
    chord.middle = along_chord(&chord, chord.middle);
    chord.last = along_chord(&chord, last);
    return chord;
}

/* A sweep first heads for the skewed layers, which tell it where the tubes end; in rings, for most layers. */
INLINE Mask starts_inwards(const Detector *detector, Int place)
{
#if CHAMBER == RINGS
    return detector->rings[LAYER_OF(place)].starts_inwards;
#else
    return LAYER_OF(place) >= detector->skewed_begin;
#endif
}

/* Makes a lead of the best circles whose times lie within `span_ns` before `latest_ns`. `tried_sides` has a
 * bit for each choice of sides. */
INLINE void add_leads(const Bunch *bunch, Step step, Int item, Mask active, const Chord *chord, Real z_cm,
                      Real latest_ns, Real span_ns, int32_t tried_sides, int32_t rank)
{
    const Physics *physics = &bunch->physics;
    const Chain *chains = bunch->chains;
    Trial trials[SIDE_CHOICES], best;
    try_circles(physics, chord, latest_ns, span_ns, trials);
    UNROLL
    for (int32_t sides = 0; sides < SIDE_CHOICES; sides++)
        trials[sides].support = tried_sides >> sides & 1 ? trials[sides].support : real(-1.0f);
    Int sides = take_best(trials, &best), index = integer(-1);
    Heading first = heading_of(chord, sides, best.time_ns);
    Real secant2 = mad(first.slope, first.slope, 1.0f), cosine = inverse_root(secant2);
    Real x_cm = mad(-first.left_cm, chord->sin_phi, chord->x_cm),
         y_cm = mad(first.left_cm, chord->cos_phi, chord->y_cm);
    Real cos_phi = cosine * mad(-first.slope, chord->sin_phi, chord->cos_phi),
         sin_phi = cosine * mad(first.slope, chord->cos_phi, chord->sin_phi);
    EACH_LANE (lane, active & (chord->length_cm >= physics->follow.min_chord_cm) &
                         (best.support >= physics->passes[step.pass].min_axial_score)) {
        const Chain *chain = &chains[LANE(item, lane)];
        Pose start = {LANE(x_cm, lane),
                      LANE(y_cm, lane),
                      LANE(z_cm, lane),
                      LANE(cos_phi, lane),
                      LANE(sin_phi, lane),
                      LANE(first.curvature_per_cm, lane),
                      0.0f,
                      LANE(first.time_ns, lane)};
        Lead lead = {
            start,
            {{0, 0, 0, 0}},
            1,
            chain->seed_hit,
            rank,
            {chain->first_end, chain->hits[chain->count > chain->first_count ? 0 : chain->count - 1]},
            LANE(best.support, lane)};
        if ((LANE(index, lane) = append(bunch, step.pass, LIST_LEADS, 1)) >= 0)
            bunch->leads[LANE(index, lane)] = lead;
        for (int32_t i = 0; i < chain->count; i++)
            bunch_raise(&bunch->claims[chain->hits[i]], lead_claim(&lead, step));
    }
    Real least_support = greater(best.support - physics->follow.start_lag, 0.0f);
    NO_UNROLL
    for (int32_t count = 1; count < LEAD_STARTS; count++) {
        sides = take_best(trials, &best);
        Heading other = heading_of(chord, sides, best.time_ns);
        Real phi_rad =
            (other.slope - first.slope) * reciprocal(greater(mad(other.slope, first.slope, 1.0f), 0.5f));
        Real d0_cm = cosine * (other.left_cm - first.left_cm);
        EACH_LANE (lane, (index >= 0) & (best.support >= least_support)) {
            Detour detour = {LANE(phi_rad, lane), LANE(other.curvature_per_cm - first.curvature_per_cm, lane),
                             LANE(d0_cm, lane), LANE(other.time_ns - first.time_ns, lane)};
            bunch->leads[LANE(index, lane)].others[count - 1] = detour;
            bunch->leads[LANE(index, lane)].start_count = count + 1;
        }
    }
}

INLINE bool aims_chains(const Physics *physics, Step step)
{
    return CHAMBER == RINGS && physics->passes[step.pass].aims_chains;
}

INLINE void find_leads(const Bunch *bunch, Step step, Int item, Mask active)
{
    const Physics *physics = &bunch->physics;
    const Chain *chains = bunch->chains;
    Int seed_hit = GATHER_INT(chains, item, seed_hit), place = GATHER_INT(bunch->hits, seed_hit, place);
    Int seed_ticks = GATHER_INT(bunch->hits, seed_hit, time_ticks),
        from_ticks = GATHER_INT(chains, item, times.from_ticks);
    /* A skewed chain is taken at the middle of its tubes. */
    const Layer *layers = bunch->detector.layers;
    Real z_cm =
        0.5f * (GATHER(layers, LAYER_OF(place), z_min_cm) + GATHER(layers, LAYER_OF(place), z_max_cm));
    bool is_aimed = aims_chains(physics, step);
    if (is_aimed)
        z_cm = real(physics->target.z_cm);
    Chord chord = chord_of(bunch, item, seed_ticks, z_cm, starts_inwards(&bunch->detector, place));
    Bead target = {real(physics->target.x_cm), real(physics->target.y_cm), real(0.0f)};
    chord.is_aimed = is_aimed;
    chord.middle = is_aimed ? along_chord(&chord, target) : chord.middle;
    /* Rings have one lane. */
    chord.drift = drift_in(physics, &bunch->detector.drifts[LAYER_OF(LANE(place, 0))]);
    Real latest_ns = physics->t0_known ? known_t0_ns(seed_ticks) : ns_of(from_ticks - seed_ticks) + 2.0f;
    Real left_ns = greater(
        chord.drift->wall_ns + 7.0f - ns_of(GATHER_INT(chains, item, times.to_ticks) - from_ticks), 0.0f);
    /* A straight track along a row passes all its wires alike. Any time then fits, on either side, and only
     * the whole track can tell. So without a field each stretch of the possible times gets a lead for each
     * side. The stretches grow, as the drift slows. */
    bool tries_all = !physics->field.sign && !physics->t0_known && !is_aimed;
    Real span_ns = physics->t0_known ? real(0.0f)
                   : tries_all       ? real(0.05f * chord.drift->wall_ns)
                                     : lesser(left_ns, physics->follow.start_span_ns);
    NO_UNROLL
    for (int32_t rank = 0; any_lane(active); rank++) {
        int32_t sides = !tries_all ? -1 : rank % 2 ? LEFT_OF_MIDDLE : ~LEFT_OF_MIDDLE;
        add_leads(bunch, step, item, active, &chord, z_cm, latest_ns, span_ns, sides, rank);
        if (!tries_all)
            return;
        if (rank % 2) {
            latest_ns -= span_ns;
            left_ns -= span_ns;
            span_ns *= 1.2f;
            active &= left_ns > 0.0f;
        }
    }
}

#endif
