/* Seeds without the target. A hit and a chain of touching tubes to either side of it give a short arc;
 * trial times and sides for three of them give the circles that a sweep starts from.
 *
 *     (A)o o        o(C)
 *           o(B)o o
 */
#ifndef STAGES_CHAINS_H
#define STAGES_CHAINS_H

#include "stages/circle_fit.h"
#include "stages/claims.h"
#include "stages/filter.h"
#include "stages/neighbours.h"

enum { ARM_HITS = 4, CHAIN_HITS = 2 * ARM_HITS + 1, MAX_TOUCHING = 8 };

/* The hits in the tubes that touch one. */
typedef struct {
    int32_t hits[MAX_TOUCHING];
    int32_t count;
} Touching;

/* One hit for each tube: its last in the window. */
INLINE Touching touching_hits(const Bunch *bunch, const Window *window, int32_t seed_hit, int32_t hit)
{
    Touching touching;
    touching.count = 0;
    int32_t tube = TUBE_OF(bunch->hits[hit].place), last_tube = -1;
    Surroundings around = bunch->detector.surroundings[tube];
    NO_UNROLL
    for (int32_t row = 0; row < 3; row++) {
        Entries entries = entries_of(bunch, window, around.around[row].begin, around.around[row].end);
        NO_UNROLL
        for (int32_t index = entries.begin; index < entries.end; index++) {
            Entered entry = entry_at(bunch, window, index);
            if (!is_in_window(window, entry.key) || entry.label >> 16 == tube)
                continue;
            touching.count += entry.label >> 16 != last_tube && touching.count < MAX_TOUCHING;
            touching.hits[touching.count - 1] = seed_hit + window->oldest_from_seed + (entry.label & 0xffff);
            last_tube = entry.label >> 16;
        }
    }
    return touching;
}

INLINE Wire wire_of(const Bunch *bunch, int32_t hit)
{
    return bunch->detector.wires[TUBE_OF(bunch->hits[hit].place)];
}

/* Its free hits, from one end to the other. */
typedef struct {
    int32_t hits[CHAIN_HITS];
    int32_t count;
    Interval times;
} Chain;

INLINE bool is_free_for(const Bunch *bunch, Step step, int32_t hit)
{
    return !(bunch->taken[hit] & bunch->physics.passes[step.pass].seeding_mask);
}

/* Walks on from the seed hit, away from `behind` and as straight as it can. Hits that are taken or out of
 * time serve as stepping stones. Returns the first wire that it came to. */
INLINE Wire grow_arm(const Bunch *bunch, Step step, const Window *window, int32_t seed_hit, Wire behind,
                     int32_t most, Chain *chain)
{
    Wire here = wire_of(bunch, seed_hit), first = here;
    float heading_x = here.x_cm - behind.x_cm, heading_y = here.y_cm - behind.y_cm;
    NO_UNROLL
    for (int32_t hit = seed_hit, stones = 0, length = 0;
         chain->count < most && stones <= bunch->physics.follow.chain_stones; length++) {
        Touching touching = touching_hits(bunch, window, seed_hit, hit);
        float scale = rough_inverse_root(mad(heading_x, heading_x, mad(heading_y, heading_y, 1e-6f)));
        float best = -9.0f;
        bool is_free = false;
        NO_UNROLL
        for (int32_t i = 0; i < touching.count; i++) {
            int32_t other = touching.hits[i], ticks = bunch->hits[other].time_ticks;
            Wire wire = wire_of(bunch, other);
            float onward = scale * mad(wire.x_cm - here.x_cm, heading_x, (wire.y_cm - here.y_cm) * heading_y);
            bool fits = is_free_for(bunch, step, other) &&
                        later(ticks, chain->times.to_ticks) - earlier(ticks, chain->times.from_ticks) <=
                            bunch->physics.windows.neighbour_ticks - 10 * TICKS_PER_NS;
            bool is_new = onward > -0.1f;
            for (int32_t k = 0; k < chain->count; k++)
                is_new &= chain->hits[k] != other;
            if (is_new && onward + (float)fits > best) {
                best = onward + (float)fits;
                hit = other;
                is_free = fits;
            }
        }
        if (best < -1.0f)
            break;
        Wire next = wire_of(bunch, hit);
        heading_x = mad(0.6f, heading_x, next.x_cm - here.x_cm);
        heading_y = mad(0.6f, heading_y, next.y_cm - here.y_cm);
        here = next;
        first = length < 2 ? next : first;
        stones += !is_free;
        if (is_free) {
            chain->hits[chain->count++] = hit;
            chain->times.from_ticks = earlier(chain->times.from_ticks, bunch->hits[hit].time_ticks);
            chain->times.to_ticks = later(chain->times.to_ticks, bunch->hits[hit].time_ticks);
        }
    }
    return first;
}

INLINE Chain chain_through(const Bunch *bunch, Step step, int32_t seed_hit)
{
    Window window = neighbour_window(bunch, seed_hit);
    Chain chain = {{seed_hit}, 1, {window.seed_ticks, window.seed_ticks}};
    Wire behind = wire_of(bunch, seed_hit);
    NO_UNROLL
    for (int32_t arm = 0; arm < 2; arm++) {
        behind = grow_arm(bunch, step, &window, seed_hit, behind, arm ? CHAIN_HITS : 1 + ARM_HITS, &chain);
        for (int32_t low = 0, high = chain.count - 1; !arm && low < high; low++, high--) {
            int32_t hit = chain.hits[low];
            chain.hits[low] = chain.hits[high];
            chain.hits[high] = hit;
        }
    }
    return chain;
}

/* A chain in the frame of its chord, which runs from 0 to `length_cm`. */
typedef struct {
    float along_cm[CHAIN_HITS], left_cm[CHAIN_HITS], time_ns[CHAIN_HITS];
    Wire start;
    float cos_phi, sin_phi, length_cm;
} Chord;

/* The circle a (along^2 + left^2) + b along + c = left through three points is linear in their shifts. */
typedef struct {
    float a, b, c;
} Bow;

/* The circle that passes the chain's first, middle and last wire at these distances, to their left. */
INLINE Bow bow_through(const Chord *chord, int32_t middle, const float *shifts_cm)
{
    float along_cm = chord->along_cm[middle], left_cm = chord->left_cm[middle];
    float inverse_length = reciprocal(chord->length_cm), share = along_cm * inverse_length;
    float a = (left_cm + shifts_cm[1] - mad(share, shifts_cm[2] - shifts_cm[0], shifts_cm[0])) *
              -reciprocal(greater(along_cm * (chord->length_cm - along_cm) - square(left_cm), 0.5f));
    Bow bow = {a, mad(shifts_cm[2] - shifts_cm[0], inverse_length, -a * chord->length_cm), shifts_cm[0]};
    return bow;
}

/* The length of the gradient of a circle's equation, inverted. */
INLINE float bow_scale(Bow bow)
{
    return rough_inverse_root(greater(mad(bow.b, bow.b, mad(-4.0f * bow.a, bow.c, 1.0f)), 0.1f));
}

enum { SIDE_CHOICES = 8 };

typedef struct {
    Bow bow;
    float time_ns, support;
} Trial;

/* For each choice of the three sides, finds the best supported time. */
INLINE void try_circles(const Physics *physics, const Chord *chord, int32_t count, int32_t seed_ticks,
                        Trial *trials)
{
    float latest_ns = 1e3f, earliest_ns = -1e3f, scale = 1.0f / physics->cuts.start_width_cm;
    for (int32_t i = 0; i < count; i++) {
        latest_ns = lesser(latest_ns, chord->time_ns[i] + 2.0f);
        earliest_ns = greater(earliest_ns, chord->time_ns[i] - physics->drift.wall_ns - 5.0f);
    }
    /* Among so few hits a tight circle fits by chance, and without a field any circle does. */
    float bend_cost_cm = physics->follow.bend_cost_cm * (physics->field_sign ? 2.0f : 20.0f);
    float max_bend_cost = physics->follow.max_bend_cost * (physics->field_sign ? 1.0f : 3.0f);
    int32_t middle = count / 2;
    const float no_shifts[3] = {0, 0, 0};
    float slant = 1.0f / bow_scale(bow_through(chord, middle, no_shifts));
    for (int32_t sides = 0; sides < SIDE_CHOICES; sides++)
        trials[sides].support = -1.0f;
    NO_UNROLL
    for (int32_t time = 0; time < (physics->t0_known ? 1 : TRIAL_TIMES); time++) {
        float time_ns =
            physics->t0_known
                ? known_t0_ns(seed_ticks)
                : trial_t0_ns(latest_ns, clamp(latest_ns - earliest_ns, 0.0f, physics->follow.start_span_ns),
                              (float)time);
        float radii_cm[CHAIN_HITS];
        for (int32_t i = 0; i < count; i++)
            radii_cm[i] = isochrone(&physics->drift, chord->time_ns[i] - time_ns).radius_cm;
        NO_UNROLL
        for (int32_t sides = 0; sides < SIDE_CHOICES; sides++) {
            float shifts_cm[3] = {(sides & 1 ? slant : -slant) * radii_cm[0],
                                  (sides & 2 ? slant : -slant) * radii_cm[middle],
                                  (sides & 4 ? slant : -slant) * radii_cm[count - 1]};
            Trial trial = {bow_through(chord, middle, shifts_cm), time_ns, 0.0f};
            float to_cm = bow_scale(trial.bow);
            for (int32_t i = 0; i < count; i++) {
                float along_cm = chord->along_cm[i], left_cm = chord->left_cm[i];
                float power = mad(mad(trial.bow.a, along_cm, trial.bow.b), along_cm,
                                  mad(mad(trial.bow.a, left_cm, -1.0f), left_cm, trial.bow.c));
                trial.support += closeness(scale * mad(magnitude(power), to_cm, -radii_cm[i]));
            }

            trial.support -= lesser(magnitude(trial.bow.a) * bend_cost_cm, max_bend_cost);
            if (trial.support > trials[sides].support)
                trials[sides] = trial;
        }
    }
}

/* Beside the chain's first wire, heading along the chain. */
INLINE Pose pose_on(const Chord *chord, const Trial *trial, float z_cm)
{
    float slope = trial->bow.b * reciprocal(greater(mad(-2.0f * trial->bow.a, trial->bow.c, 1.0f), 0.3f));
    float left_cm = mad(trial->bow.a * trial->bow.c, trial->bow.c, trial->bow.c);
    Pose pose = {
        mad(-left_cm, chord->sin_phi, chord->start.x_cm),
        mad(left_cm, chord->cos_phi, chord->start.y_cm),
        z_cm,
        chord->cos_phi,
        chord->sin_phi,
        clamp(2.0f * trial->bow.a * bow_scale(trial->bow), -MAX_CURVATURE_PER_CM, MAX_CURVATURE_PER_CM),
        0.0f,
        trial->time_ns};
    rotate(&pose, 1.0f, slope);
    return moved(pose, -0.3f);
}

INLINE bool starts_inwards(const Bunch *bunch, int32_t seed_hit)
{
    return LAYER_OF(bunch->hits[seed_hit].place) < bunch->detector.skewed_begin;
}

/* The chord runs away from the skewed layers, where the track ends soonest. A skewed chain is taken at the
 * middle of its tubes. */
INLINE Chord chord_of(const Bunch *bunch, const Chain *chain, int32_t seed_ticks, float z_cm, bool inwards)
{
    Wire wires[CHAIN_HITS];
    float times_ns[CHAIN_HITS];
    int32_t last = chain->count - 1;
    for (int32_t i = 0; i <= last; i++) {
        Signal signal = signal_of(bunch, chain->hits[i], seed_ticks);
        wires[i].x_cm = mad(signal.lean.dx_dz, z_cm, signal.wire.x_cm);
        wires[i].y_cm = mad(signal.lean.dy_dz, z_cm, signal.wire.y_cm);
        times_ns[i] = signal.time_ns;
    }
    bool backwards = inwards != (square(wires[0].x_cm) + square(wires[0].y_cm) >
                                 square(wires[last].x_cm) + square(wires[last].y_cm));
    Chord chord;
    chord.start = wires[backwards ? last : 0];
    Wire end = wires[backwards ? 0 : last];
    float x_cm = end.x_cm - chord.start.x_cm, y_cm = end.y_cm - chord.start.y_cm,
          length2 = mad(x_cm, x_cm, mad(y_cm, y_cm, 1e-6f));
    float scale = inverse_root(length2);
    chord.cos_phi = x_cm * scale;
    chord.sin_phi = y_cm * scale;
    chord.length_cm = length2 * scale;
    for (int32_t i = 0; i <= last; i++) {
        int32_t from = backwards ? last - i : i;
        x_cm = wires[from].x_cm - chord.start.x_cm;
        y_cm = wires[from].y_cm - chord.start.y_cm;
        chord.along_cm[i] = mad(x_cm, chord.cos_phi, y_cm * chord.sin_phi);
        chord.left_cm[i] = mad(y_cm, chord.cos_phi, -x_cm * chord.sin_phi);
        chord.time_ns[i] = times_ns[from];
    }
    return chord;
}

INLINE bool find_chain_wants(const Bunch *bunch, Step step, int32_t hit)
{
    return (bunch->physics.passes[step.pass].pivot_layers >> LAYER_OF(bunch->hits[hit].place) & 1) &&
           is_free_for(bunch, step, hit);
}

INLINE void find_chain(const Bunch *bunch, Step step, int32_t seed_hit)
{
    const Physics *physics = &bunch->physics;
    Chain chain = chain_through(bunch, step, seed_hit);
    if (chain.count < physics->passes[step.pass].min_triplet_hits)
        return;
    Hit seed = bunch->hits[seed_hit];
    const Layer *layer = &bunch->detector.layers[LAYER_OF(seed.place)];
    float z_cm = 0.5f * (layer->z_min_cm + layer->z_max_cm);
    Chord chord = chord_of(bunch, &chain, seed.time_ticks, z_cm, starts_inwards(bunch, seed_hit));
    if (chord.length_cm < physics->follow.min_chord_cm)
        return;
    Trial trials[SIDE_CHOICES];
    try_circles(physics, &chord, chain.count, seed.time_ticks, trials);

    Lead lead;
    lead.seed_hit = seed_hit;
    lead.source = FROM_CHAIN;
    lead.start_count = 0;
    NO_UNROLL
    while (lead.start_count < LEAD_STARTS) {
        int32_t best = 0;
        for (int32_t sides = 1; sides < SIDE_CHOICES; sides++)
            best = trials[sides].support > trials[best].support ? sides : best;
        if (!lead.start_count)
            lead.score = trials[best].support;
        if (trials[best].support < greater(lead.score - physics->follow.start_lag, 0.0f))
            break;
        lead.starts[lead.start_count++] = pose_on(&chord, &trials[best], z_cm);
        trials[best].support = -1.0f;
    }
    if (lead.score < physics->passes[step.pass].min_axial_score)
        return;
    int32_t index = append(bunch, step.pass, LIST_LEADS, 1);
    if (index >= 0)
        bunch->leads[index] = lead;
    for (int32_t i = 0; i < chain.count; i++)
        bunch_raise(&bunch->claims[chain.hits[i]], lead_claim(&lead, step));
}

#endif
