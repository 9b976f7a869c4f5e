#include "finder/trigger/candidate.h"

#include "finder/base/clones.h"

#include <math.h>
#include <string.h>

#define PROTON_MASS_GEV 0.93827209

const Source sources[SOURCE_COUNT] = {
    {"e", OF_TRACK, TF_ELECTRON, TF_ELECTRON, 0.51099895e-3},
    {"mu", OF_TRACK, TF_PION, TF_PION, 0.10565838},
    {"pi", OF_TRACK, TF_PION, TF_PION, 0.13957039},
    {"K", OF_TRACK, TF_KAON, TF_KAON, 0.493677},
    {"p", OF_TRACK, TF_PROTON, TF_PROTON, PROTON_MASS_GEV},
    {"K0S", OF_V0, TF_PION, TF_PION, 0},
    {"Lambda", OF_V0, TF_PROTON, TF_PION, 0},
    {"anti_Lambda", OF_V0, TF_PION, TF_PROTON, 0},
    {"event", OF_EVENT, TF_PION, TF_PION, 0},
};

static double squared(Momentum momentum)
{
    return momentum.px_gev * momentum.px_gev + momentum.py_gev * momentum.py_gev +
           momentum.pz_gev * momentum.pz_gev;
}

static Momentum with_mass(double px_gev, double py_gev, double pz_gev, double mass_gev)
{
    Momentum momentum = {px_gev, py_gev, pz_gev, 0};
    momentum.energy_gev = sqrt(squared(momentum) + mass_gev * mass_gev);
    return momentum;
}

static inline void set_motion(double px_gev, double py_gev, double pz_gev, double mass_gev,
                              Candidate *candidate)
{
    candidate->momentum = with_mass(px_gev, py_gev, pz_gev, mass_gev);
    candidate->transverse_energy_gev = with_mass(px_gev, py_gev, 0, mass_gev).energy_gev;
}

/* Negative where its square is. */
static double mass_of(Momentum momentum)
{
    double square = momentum.energy_gev * momentum.energy_gev - squared(momentum);
    return copysign(sqrt(fabs(square)), square);
}

static Momentum sum_of(Momentum one, double sign, Momentum other)
{
    return (Momentum){one.px_gev + sign * other.px_gev, one.py_gev + sign * other.py_gev,
                      one.pz_gev + sign * other.pz_gev, one.energy_gev + sign * other.energy_gev};
}

Momentum collision_at(double beam_gev)
{
    Momentum collision = with_mass(0, 0, beam_gev, PROTON_MASS_GEV);
    collision.energy_gev += PROTON_MASS_GEV;
    return collision;
}

/* Without energies in the tubes, nothing speaks against any species. */
static float probability_of(const TfParticle *particle, TfSpecies species)
{
    return particle->species == TF_NO_SPECIES ? 1 : particle->probabilities[species];
}

size_t sift_tracks(const Source *source, Demand demand, const TfTracks *batch, Listed *entries, size_t count)
{
    const TfParticle *particles = batch->particles;
    const TfSpecies species = source->positive;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        Listed entry = entries[i];
        const TfParticle *particle = &particles[entry.place];
        entries[kept] = entry;
        kept += !((particle->quality < demand.least_quality) |
                  ((particle->species != TF_NO_SPECIES) &
                   (particle->probabilities[species] < demand.least_probability)) |
                  (particle->target_chi2 > demand.most_target_chi2));
    }
    return kept;
}

static void take_track(const Source *source, const TfTracks *batch, Listed entry, Candidate *candidate)
{
    const TfParticle *particle = &batch->particles[entry.place];
    Momentum fitted = {particle->px_gev, particle->py_gev, particle->pz_gev, 0};
    double scale = isnan(fitted.pz_gev) ? 1 : particle->p_gev_as[source->positive] / sqrt(squared(fitted));
    set_motion(scale * fitted.px_gev, scale * fitted.py_gev, scale * fitted.pz_gev, source->mass_gev,
               candidate);
    candidate->quality = particle->quality;
    candidate->probability = probability_of(particle, source->positive);
    candidate->target_chi2 = particle->target_chi2;
    candidate->charge = entry.charge;
    candidate->event = entry.event;
    candidate->track_count = 1;
    candidate->tracks_without_dip = isnan(fitted.pz_gev) != 0;
    candidate->tracks[0] = entry.place;
    candidate->lone_tracks = 1;
    candidate->kind = OF_TRACK;
}

static void take_v0(const Source *source, const TfTracks *batch, Listed entry, int64_t first_track_id,
                    Candidate *candidate)
{
    const int32_t v0 = entry.place;
    const TfV0 *pair = &batch->v0s[v0];
    int32_t positive = (int32_t)(pair->positive_track_id - first_track_id),
            negative = (int32_t)(pair->negative_track_id - first_track_id);
    double mass_gev = source->positive == TF_PROTON   ? pair->mass_lambda_gev
                      : source->negative == TF_PROTON ? pair->mass_antilambda_gev
                                                      : pair->mass_k0s_gev;
    *candidate = (Candidate){.quality = batch->v0_details[v0].quality,
                             .probability = probability_of(&batch->particles[positive], source->positive) *
                                            probability_of(&batch->particles[negative], source->negative),
                             .target_chi2 = batch->v0_details[v0].pointing_chi2,
                             .track_count = 2,
                             .tracks = {positive, negative},
                             .v0 = v0,
                             .event = entry.event,
                             .kind = OF_V0};
    set_motion(pair->px_gev, pair->py_gev, pair->pz_gev, mass_gev, candidate);
}

Candidate no_particle(int32_t event)
{
    return (Candidate){.momentum = {NAN, NAN, NAN, NAN},
                       .quality = NAN,
                       .probability = NAN,
                       .event = event,
                       .kind = OF_EVENT};
}

ALSO_FOR("avx2")
void make_candidates(const Source *source, const Occasion *around, Listed *entries, size_t count,
                     Candidate *all, size_t first)
{
    const Source own = *source; /* which the loop then need not read again */
    const TfTracks batch = *around->batch;
    for (size_t i = 0; i < count; i++) {
        if (own.kind == OF_TRACK)
            take_track(&own, &batch, entries[i], &all[first + i]);
        else if (own.kind == OF_V0)
            take_v0(&own, &batch, entries[i], around->first_track_id, &all[first + i]);
        else
            all[first + i] = no_particle(entries[i].event);
        entries[i].place = (int32_t)(first + i);
    }
}

bool share_a_track(const Candidate *one, const Candidate *other)
{
    for (int32_t i = 0; i < one->track_count; i++)
        for (int32_t j = 0; j < other->track_count; j++)
            if (one->tracks[i] == other->tracks[j])
                return true;
    return false;
}

void add_candidates(const Candidate *one, const Candidate *other, Candidate *sum)
{
    sum->momentum = sum_of(one->momentum, 1, other->momentum);
    sum->transverse_energy_gev = one->transverse_energy_gev + other->transverse_energy_gev;
    sum->quality = one->quality * other->quality;
    sum->probability = one->probability * other->probability;
    sum->target_chi2 = one->target_chi2 + other->target_chi2;
    sum->charge = one->charge + other->charge;
    sum->track_count = one->track_count + other->track_count;
    sum->tracks_without_dip = one->tracks_without_dip + other->tracks_without_dip;
    sum->lone_tracks = one->lone_tracks | other->lone_tracks << one->track_count;
    sum->v0 = 0;
    sum->event = one->event;
    sum->kind = OF_COMBINATION;
    memcpy(sum->tracks, one->tracks, sizeof sum->tracks);
    for (int32_t i = 0; i < other->track_count; i++)
        sum->tracks[one->track_count + i] = other->tracks[i];
}

static Momentum missing(const Candidate *candidate, const Occasion *around)
{
    return sum_of(around->collision, -1, candidate->momentum);
}

static Momentum in_cms(const Candidate *candidate, const Occasion *around)
{
    Momentum own = candidate->momentum, frame = around->collision;
    double mass_gev = mass_of(frame);
    return (Momentum){own.px_gev, own.py_gev,
                      (frame.energy_gev * own.pz_gev - frame.pz_gev * own.energy_gev) / mass_gev,
                      (frame.energy_gev * own.energy_gev - frame.pz_gev * own.pz_gev) / mass_gev};
}

static double transverse_mass_of(const Candidate *candidate)
{
    Momentum own = candidate->momentum;
    return mass_of((Momentum){own.px_gev, own.py_gev, 0, candidate->transverse_energy_gev});
}

static double cos_theta(Momentum momentum)
{
    return momentum.pz_gev / sqrt(squared(momentum));
}

static double across_beam(double x, double y)
{
    return sqrt(x * x + y * y);
}

/* Where its tracks meet the beam line, with weights of 1 / sigma_z0^2. */
static TfVertex beam_crossing(const Candidate *candidate, const TfTracks *batch)
{
    double weights = 0, sum_cm = 0, sum_cm2 = 0;
    for (int32_t i = 0; i < candidate->track_count; i++) {
        const TfFit *fit = &batch->details[candidate->tracks[i]].free;
        double weight = 1.0 / fit->covariance[TF_Z0][TF_Z0], z_cm = fit->values[TF_Z0];
        if (candidate->lone_tracks >> i & 1 && isfinite(weight * z_cm)) {
            weights += weight;
            sum_cm += weight * z_cm;
            sum_cm2 += weight * z_cm * z_cm;
        }
    }
    return (TfVertex){NAN, NAN, (float)(sum_cm / weights),
                      .chi2 = (float)(sum_cm2 - sum_cm * sum_cm / weights)};
}

static TfVertex vertex_of(const Candidate *candidate, const Occasion *around)
{
    if (candidate->kind == OF_COMBINATION)
        return beam_crossing(candidate, around->batch);
    if (candidate->kind != OF_TRACK)
        return candidate->kind == OF_V0 ? around->batch->v0s[candidate->v0].vertex
                                        : around->events[candidate->event].vertex;
    const TfParticle *particle = &around->batch->particles[*candidate->tracks];
    return (TfVertex){particle->x_cm, particle->y_cm, particle->z_cm, .chi2 = NAN};
}

#define OF_PARTICLE (OF_TRACK | OF_V0 | OF_COMBINATION)
#define OF_ANY (OF_PARTICLE | OF_EVENT)
#define TRACK around->batch->tracks[*own->tracks]
#define PARTICLE around->batch->particles[*own->tracks]
#define EVENT around->events[own->event]
#define V0 around->batch->v0s[own->v0]
#define V0_DETAIL around->batch->v0_details[own->v0]

/* A row has the name, the kinds that have it, whether it needs the beam, and its value for `own`.
 * docs/trigger.md lists them. Only correctly rounded operations keep the decisions the same everywhere. */
/* clang-format off */
#define QUANTITIES(X) \
    X(mass_gev, OF_PARTICLE, false, mass_of(own->momentum)) \
    X(transverse_mass_gev, OF_PARTICLE, false, transverse_mass_of(own)) \
    X(energy_gev, OF_PARTICLE, false, own->momentum.energy_gev) \
    X(p_gev, OF_PARTICLE, false, sqrt(squared(own->momentum))) \
    X(pt_gev, OF_PARTICLE, false, across_beam(own->momentum.px_gev, own->momentum.py_gev)) \
    X(pz_gev, OF_PARTICLE, false, own->momentum.pz_gev) \
    X(cos_theta, OF_PARTICLE, false, cos_theta(own->momentum)) \
    X(charge, OF_PARTICLE, false, own->charge) \
    X(quality, OF_PARTICLE, false, own->quality) \
    X(probability, OF_PARTICLE, false, own->probability) \
    X(target_chi2, OF_PARTICLE, false, own->target_chi2) \
    X(z_cm, OF_ANY, false, vertex_of(own, around).z_cm) \
    X(r_cm, OF_ANY & ~OF_COMBINATION, false, across_beam(vertex_of(own, around).x_cm, vertex_of(own, around).y_cm)) \
    X(vertex_chi2, OF_ANY & ~OF_TRACK, false, vertex_of(own, around).chi2) \
    X(tracks_without_dip, OF_TRACK | OF_COMBINATION, false, own->tracks_without_dip) \
    X(n_hits, OF_TRACK, false, TRACK.n_hits) \
    X(dedx_kev_per_cm, OF_TRACK, false, PARTICLE.dedx_kev_per_cm) \
    X(flight_cm, OF_V0, false, V0_DETAIL.flight_cm) \
    X(flight_significance, OF_V0, false, V0_DETAIL.flight_significance) \
    X(evidence, OF_V0, false, V0_DETAIL.evidence) \
    X(cos_pointing, OF_V0, false, V0.cos_pointing) \
    X(mass_k0s_gev, OF_V0, false, V0.mass_k0s_gev) \
    X(missing_mass_gev, OF_PARTICLE, true, mass_of(missing(own, around))) \
    X(missing_energy_gev, OF_PARTICLE, true, missing(own, around).energy_gev) \
    X(missing_p_gev, OF_PARTICLE, true, sqrt(squared(missing(own, around)))) \
    X(missing_pz_gev, OF_PARTICLE, true, missing(own, around).pz_gev) \
    X(p_cms_gev, OF_PARTICLE, true, sqrt(squared(in_cms(own, around)))) \
    X(cos_theta_cms, OF_PARTICLE, true, cos_theta(in_cms(own, around))) \
    X(event_tracks, OF_ANY, false, EVENT.n_tracks) \
    X(event_vertex_tracks, OF_ANY, false, EVENT.n_vertex_tracks)
/* clang-format on */

/* Inlined, a sum is worked out only as far as the value reads it. */
#define FUNCTION(name, kinds, needs_beam, value)                                                             \
    static bool has_##name(const Candidate *own, double least, double most, const Occasion *around)          \
    {                                                                                                        \
        (void)own, (void)around;                                                                             \
        double measured = value;                                                                             \
        return (measured >= least) & (measured <= most);                                                     \
    }                                                                                                        \
    __attribute__((flatten)) static size_t sift_by_##name(const Candidate *all, Listed *entries,             \
                                                          size_t count, double least, double most,           \
                                                          const Occasion *around)                            \
    {                                                                                                        \
        size_t kept = 0;                                                                                     \
        for (size_t i = 0; i < count; i++) {                                                                 \
            Listed entry = entries[i];                                                                       \
            entries[kept] = entry;                                                                           \
            kept += has_##name(&all[entry.place], least, most, around);                                      \
        }                                                                                                    \
        return kept;                                                                                         \
    }                                                                                                        \
    __attribute__((flatten)) static size_t sift_sums_by_##name(                                              \
        const Candidate *all, Pair *pairs, size_t count, double least, double most, const Occasion *around)  \
    {                                                                                                        \
        size_t kept = 0;                                                                                     \
        for (size_t i = 0; i < count; i++) {                                                                 \
            Pair pair = pairs[i];                                                                            \
            pairs[kept] = pair;                                                                              \
            Candidate sum;                                                                                   \
            add_candidates(&all[pair.one], &all[pair.other], &sum);                                          \
            kept += has_##name(&sum, least, most, around);                                                   \
        }                                                                                                    \
        return kept;                                                                                         \
    }
QUANTITIES(FUNCTION)

#define ROW(name, kinds, needs_beam, value) {#name, kinds, needs_beam, sift_by_##name, sift_sums_by_##name},
const Quantity quantities[] = {QUANTITIES(ROW){0}};

/* Processors differ in the bits of a NaN. */
static float plain(double value)
{
    return isnan(value) ? NAN : (float)value;
}

void place_decision(TfDecision *decision, TfVertex vertex)
{
    decision->x_cm = plain(vertex.x_cm);
    decision->y_cm = plain(vertex.y_cm);
    decision->z_cm = plain(vertex.z_cm);
}

void describe_candidate(const Candidate *candidate, const Occasion *around, TfDecision *decision)
{
    decision->charge = candidate->charge;
    decision->mass_gev = plain(mass_of(candidate->momentum));
    decision->px_gev = plain(candidate->momentum.px_gev);
    decision->py_gev = plain(candidate->momentum.py_gev);
    decision->pz_gev = plain(candidate->momentum.pz_gev);
    decision->missing_mass_gev = plain(mass_of(missing(candidate, around)));
    decision->quality = plain(candidate->quality);
    place_decision(decision, vertex_of(candidate, around));
    for (int32_t i = 0; i < candidate->track_count; i++) {
        decision->track_ids[i] = around->first_track_id + candidate->tracks[i];
        decision->has_track_id[i] = true;
    }
}
