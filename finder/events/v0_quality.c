#include "finder/events/v0_quality.h"

#include "finder/base/clones.h"
#include "finder/stages/fit/network.h"

#include <string.h>

#define MASS_DOUBT_GEV 0.001f

WEIGHTS weights[WEIGHT_COUNT(V0_CLUES, NARROW_UNITS, 1)] = {
#include "finder/events/v0_weights.inc"
};

INLINE float mass_pull_clue(float excess_gev, float sigma_gev)
{
    return size_clue(magnitude(excess_gev) / (sigma_gev + MASS_DOUBT_GEV));
}

INLINE void add_daughter(const TfV0 *v0, const Member *member, float target_chi2, float *clues)
{
    const TfParticle *particle = member->particle;
    bool is_known = particle && particle->species != TF_NO_SPECIES;
    float start_cm = root(square(member->start->x_cm) + square(member->start->y_cm));
    const float own[DAUGHTER_CLUES] = {
        particle ? particle->quality : 0,
        size_clue(target_chi2),
        size_clue(member->track->pt_gev / 0.1f),
        is_known,
        is_known ? logarithm(particle->probabilities[TF_PION] + 0.003f) / 3 : 0,
        is_known ? logarithm(particle->probabilities[TF_PROTON] + 0.003f) / 3 : 0,
        is_known ? particle->probabilities[TF_ELECTRON] : 0,
        size_clue(start_cm / 10),
        size_clue(root(square(member->start->x_cm - v0->vertex.x_cm) +
                       square(member->start->y_cm - v0->vertex.y_cm)))};
    memcpy(clues, own, sizeof own);
}

/* Without the instruction, each fused multiply-add is a call. */
ALSO_FOR("avx512f,fma")
float v0_quality(const TfV0 *v0, const TfV0Detail *detail, const Member *positive, const Member *negative,
                 bool is_shared)
{
    /* So that the network need not learn both, an anti-Lambda is shown to it as a Lambda. */
    bool is_anti = magnitude(v0->mass_antilambda_gev - (float)LAMBDA_MASS_GEV) <
                   magnitude(v0->mass_lambda_gev - (float)LAMBDA_MASS_GEV);
    float lambda_gev = (is_anti ? v0->mass_antilambda_gev : v0->mass_lambda_gev) - (float)LAMBDA_MASS_GEV;
    float sigma_lambda_gev = is_anti ? detail->sigma_mass_antilambda_gev : detail->sigma_mass_lambda_gev;
    float k0s_gev = v0->mass_k0s_gev - (float)K0S_MASS_GEV,
          pt_gev = root(square(v0->px_gev) + square(v0->py_gev));
    const TfTrack *one = positive->track, *other = negative->track;
    float apart_ns = (float)ps_between(one, other) / PS_PER_NS;
    float all[V0_CLUES] = {
        mass_pull_clue(k0s_gev, detail->sigma_mass_k0s_gev),
        mass_pull_clue(lambda_gev, sigma_lambda_gev),
        size_clue(magnitude(k0s_gev) / 0.01f),
        size_clue(magnitude(lambda_gev) / 0.004f),
        clamp(detail->evidence / 3, -5, 5),
        size_clue(v0->vertex.chi2),
        size_clue(detail->pointing_chi2),
        size_clue(1000 * (1 - v0->cos_pointing)),
        size_clue(detail->flight_significance),
        size_clue(detail->flight_cm),
        size_clue(root(square(v0->vertex.x_cm) + square(v0->vertex.y_cm))),
        size_clue(detail->flight_cm / root(square(pt_gev) + square(v0->pz_gev))),
        size_clue(pt_gev / 0.2f),
        signed_clue(v0->pz_gev),
        size_clue(magnitude(apart_ns)),
        size_clue(magnitude(apart_ns) / root(square(one->sigma_t0_ns) + square(other->sigma_t0_ns))),
        is_shared,
        to_real(positive->particle != NULL),
        to_real((one->kind == TF_TRACK_PROMPT) + (other->kind == TF_TRACK_PROMPT))};
    add_daughter(v0, positive, detail->positive_target_chi2, all + PAIR_CLUES + is_anti * DAUGHTER_CLUES);
    add_daughter(v0, negative, detail->negative_target_chi2, all + PAIR_CLUES + !is_anti * DAUGHTER_CLUES);
    return judge(weights, NARROW_UNITS, all, V0_CLUES, 0.0f);
}
