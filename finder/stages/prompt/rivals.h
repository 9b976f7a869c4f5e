/* Other helices that explain the hits of a track from the target. Its errors reach towards each, as far as
 * that one is likely. */
#ifndef PROMPT_RIVALS_H
#define PROMPT_RIVALS_H

#include "finder/stages/fit/covariance.h"

typedef struct {
    Shift shift;
    Real probability;
} Rival;

/* What becomes of a fit without one of the target's priors, which has this weight and is missed by this much.
 */
typedef struct {
    Shift column; /* of the inverse normal matrix */
    Real per_weight, miss_cm, variance_cm2;
} Release;

INLINE Release release_of(const Covariance *inverse, int32_t parameter, Real weight, Real miss_cm)
{
    Release release;
    UNROLL
    for (int32_t row = 0; row < HELIX_PARAMETERS; row++)
        release.column.by[row] = SYMMETRIC(inverse->at, row, parameter);
    release.per_weight = 1.0f / greater(mad(-weight, inverse->at[parameter][parameter], 1.0f), 1e-4f);
    release.miss_cm = miss_cm * release.per_weight;
    release.variance_cm2 = inverse->at[parameter][parameter] * release.per_weight;
    return release;
}

/* Takes the prior out of the fit where `wanted`, and returns the weight that is left of it. */
INLINE Real let_go(const Physics *physics, const Release *release, Real weight, Mask wanted, Track *track,
                   Covariance *inverse, Real *chi2)
{
    Real lifted = pick(wanted, weight, 0.0f), step[HELIX_PARAMETERS];
    UNROLL
    for (int32_t row = 0; row < HELIX_PARAMETERS; row++)
        step[row] = -lifted * release->miss_cm * release->column.by[row];
    take_step(physics, track, HELIX_PARAMETERS, step);
    add_shift(inverse, &release->column, lifted * release->per_weight);
    *chi2 = greater(*chi2 - lifted * square(release->miss_cm) / release->per_weight, 0.0f);
    return pick(wanted, 1e-9f, weight);
}

/* Along a row of the lattice all axial wires lie on one line, and the track's mirror image in that line
 * touches the same drift circles. Returns where that is so, and the image comes from the target too. */
INLINE Mask find_mirror_image(const Bunch *bunch, const Track *track, const HitList *list, Track *image)
{
    const Detector *detector = &bunch->detector;
    /* Sums for a line through the wires, with x ahead and y to the left. */
    Real count = real(1e-3f), x = real(0.0f), y = x, xx = x, yy = x, xy = x;
    EACH_LISTED (hit, i, list) {
        Sighting wire = sight_placed(detector, track, &hit);
        Mask counts = (list->count > i) & (magnitude(cm_per_z_of(&hit)) < 0.01f);
        Real ahead_cm = pick(counts, wire.ahead_cm, 0.0f), left_cm = pick(counts, wire.left_cm, 0.0f);
        count += pick(counts, 1.0f, 0.0f);
        x += ahead_cm;
        y += left_cm;
        xx = mad(ahead_cm, ahead_cm, xx);
        yy = mad(left_cm, left_cm, yy);
        xy = mad(ahead_cm, left_cm, xy);
    }
    Real share = 1.0f / count;
    xy = mad(-share * x, y, xy);
    Real slope = xy / greater(mad(-share * x, x, xx), 1.0f);
    Real scatter_cm2 = share * mad(-slope, xy, mad(-share * y, y, yy));
    *image = *track;
    image->d0_cm = mad(2.0f * share, mad(-slope, x, y), track->d0_cm);
    image->curvature_per_cm = -track->curvature_per_cm;
    turn(image, 2.0f * slope);
    Real off_cm = miss_target(&bunch->physics.target, image).across_cm;
    return (scatter_cm2 < square(real(0.2f * bunch->physics.drift.wall_cm))) &
           (square(off_cm) <
            16.0f * (square(usual_miss(&bunch->physics, track).across_cm) + bunch->physics.target.wide_cm2));
}

/* Of the second of two fits, from how much larger its chi2 is. The tail is longer than a Gaussian's. */
INLINE Real probability_behind(Real chi2)
{
    Real odds = square(square(mad(magnitude(chi2), 0.125f, 1.0f)));
    return pick(chi2 > 0.0f, 1.0f, odds) / (1.0f + odds);
}

INLINE Rival mirror_rival(const Bunch *bunch, const Track *track, Real chi2, const HitList *list)
{
    Track image;
    Mask is_mirrored = find_mirror_image(bunch, track, list, &image);
    Real image_chi2 = chi2;
    NO_UNROLL
    for (int32_t i = 0; i < 2 && any_lane(is_mirrored); i++)
        image_chi2 = fit_step(bunch, &image, list, HELIX_PARAMETERS, 0, real(1e3f)).chi2;
    Rival rival = {
        {{mad(image.sin_phi, track->cos_phi, -image.cos_phi * track->sin_phi),
          image.curvature_per_cm - track->curvature_per_cm, image.d0_cm - track->d0_cm,
          image.t0_ns - track->t0_ns, image.tan_lambda - track->tan_lambda, image.z0_cm - track->z0_cm}},
        pick(is_mirrored, probability_behind(image_chi2 - chi2), 0.0f)};
    return rival;
}

#endif
