/* A found track in the user's structs and units. */
#ifndef SELECT_UNITS_H
#define SELECT_UNITS_H

#include "finder/stages/fit/helix.h"

#define PI 3.14159265358979323846

/* atan2, which no two maths libraries round alike. Good to 10^-8; in (-pi, pi]. */
INLINE float azimuth_rad(double y, double x)
{
    double low = fabs(y) < fabs(x) ? fabs(y) : fabs(x), high = fabs(y) < fabs(x) ? fabs(x) : fabs(y);
    bool is_steep = low > 0.41421356 * high;
    double tangent = is_steep ? (low - high) / (low + high) : low / high, sum = 0;
    UNROLL
    for (int32_t power = 17; power > 0; power -= 2)
        sum = 1.0 / power - tangent * tangent * sum;
    double angle = tangent * sum + (is_steep ? PI / 4 : 0);
    angle = fabs(y) < fabs(x) ? angle : PI / 2 - angle;
    float size = (float)(x < 0 ? PI - angle : angle);
    return y < 0 && size < (float)PI ? -size : size;
}

INLINE void set_t0(TfTrack *track, const Physics *physics, int64_t origin_ns, const FoundTrack *found)
{
    /* The whole ns stay out of the float, so that t0 keeps its fraction wherever the chunk starts. */
    float offset_ns = (float)(found->seed_ticks % TICKS_PER_NS) / TICKS_PER_NS + found->helix.t0_ns;
    if (found->has_z) /* the fit's t0 holds the signal's way from z0 too */
        offset_ns -= found->helix.z0_cm * physics->drift.wire_ns_per_cm;
    int32_t ahead_ns = 2048, ps = (int32_t)(((double)offset_ns + ahead_ns) * 1000 + 0.5);
    int64_t whole_ns = found->seed_ticks / TICKS_PER_NS + ps / 1000 - ahead_ns;
    track->t0_ns = (int64_t)((uint64_t)origin_ns + (uint64_t)whole_ns);
    track->t0_frac_as = (uint32_t)(ps % 1000) * (TF_AS_PER_NS / 1000);
}

INLINE bool is_measured(const Physics *physics, const FoundTrack *found, int32_t parameter)
{
    bool is_along_beam = parameter == TF_TAN_LAMBDA || parameter == TF_Z0;
    return found->ndf >= 0 && (found->has_z || !is_along_beam) &&
           (physics->field.sign || parameter != TF_CURVATURE) && (!physics->t0_known || parameter != TF_T0);
}

/* The sign of a NaN that comes out of arithmetic differs between devices, so none may. */
INLINE float sigma_of(const Physics *physics, const FoundTrack *found, int32_t parameter, float scale)
{
    float variance = found->variances[parameter];
    return is_measured(physics, found, parameter) && variance >= 0 ? scale * sqrtf(variance) : NAN;
}

INLINE TfTrack describe_track(const Physics *physics, int64_t origin_ns, const FoundTrack *found,
                              int64_t first_hit)
{
    /* clang-format off */
    TfTrack track = {0, 0, 0, 0, false, true, (uint8_t)found->kind,
                     NAN, NAN, NAN, NAN, NAN, NAN,
                     NAN, NAN, NAN, NAN, NAN, NAN,
                     found->ndf, found->hit_count, first_hit};
    /* clang-format on */
    set_t0(&track, physics, origin_ns, found);
    if (found->kind == TF_TRACK_STUB)
        return track;
    const Helix *helix = &found->helix;
    track.phi_rad = azimuth_rad(helix->sin_phi, helix->cos_phi);
    float inverse_pt = fabsf(helix->curvature_per_cm) * physics->field.inverse_pt_per_curvature;
    if (inverse_pt > 1e-6f) {
        track.pt_gev = 1 / inverse_pt;
        track.sigma_pt_gev = sigma_of(physics, found, TF_CURVATURE,
                                      track.pt_gev * track.pt_gev * physics->field.inverse_pt_per_curvature);
        track.charge = (int8_t)(helix->curvature_per_cm < 0 ? physics->field.sign : -physics->field.sign);
    }
    if (found->has_z)
        track.tan_lambda = helix->tan_lambda;
    if (found->ndf < 0)
        return track;
    track.d0_cm = helix->d0_cm;
    if (found->has_z)
        track.z0_cm = helix->z0_cm;
    track.chi2 = found->chi2;
    track.sigma_t0_ns = sigma_of(physics, found, TF_T0, 1);
    track.sigma_phi_rad = sigma_of(physics, found, TF_PHI, 1);
    track.sigma_tan_lambda = sigma_of(physics, found, TF_TAN_LAMBDA, 1);
    track.sigma_d0_cm = sigma_of(physics, found, TF_D0, 1);
    track.sigma_z0_cm = sigma_of(physics, found, TF_Z0, 1);
    return track;
}

INLINE void describe_fit(const Physics *physics, const FoundTrack *found, const FoundFit *own, TfFit *fit)
{
    const Helix *helix = &own->helix;
    if (found->ndf >= 0) { /* or `own` was never written */
        fit->values[TF_PHI] = azimuth_rad(helix->sin_phi, helix->cos_phi);
        fit->values[TF_CURVATURE] = helix->curvature_per_cm;
        fit->values[TF_D0] = helix->d0_cm;
        fit->values[TF_T0] = helix->t0_ns - found->helix.t0_ns;
        fit->values[TF_TAN_LAMBDA] = helix->tan_lambda;
        fit->values[TF_Z0] = helix->z0_cm;
    }
    UNROLL
    for (int32_t row = 0; row < TF_PARAMETERS; row++) {
        bool measured = is_measured(physics, found, row);
        if (!measured)
            fit->values[row] = found->ndf >= 0 && row == TF_CURVATURE ? 0 : NAN;
        UNROLL
        for (int32_t column = 0; column <= row; column++) {
            float value =
                measured && is_measured(physics, found, column) ? own->covariance[row][column] : NAN;
            fit->covariance[row][column] = fit->covariance[column][row] = value == value ? value : NAN;
        }
    }
}

/* Of a track that keeps the search's helix where the others are fitted anew. It has only its variances. */
INLINE FoundFit bare_fit_of(const FoundTrack *found)
{
    FoundFit fit = {found->helix, {{0}}};
    UNROLL
    for (int32_t row = 0; row < HELIX_PARAMETERS; row++) {
        UNROLL
        for (int32_t column = 0; column <= row; column++)
            fit.covariance[row][column] = row == column ? found->variances[row] : NAN;
    }
    return fit;
}

INLINE void describe_details(const Physics *physics, FoundTrack found, const FoundDetail *own,
                             TfTrackDetail *detail)
{
    if (physics->search_details || found.fate.is_fitted) {
        describe_fit(physics, &found, &own->reported, &detail->reported);
    } else {
        const FoundFit bare = bare_fit_of(&found);
        describe_fit(physics, &found, &bare, &detail->reported);
    }
    if (!physics->search_details && !found.fate.has_free_fit)
        found.ndf = -1; /* it then takes no part in vertices */
    describe_fit(physics, &found, &own->free, &detail->free);
}

INLINE TfParticle unmeasured_particle(void)
{
    /* clang-format off */
    TfParticle particle = {0, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, TF_NO_SPECIES, {0},
                           {NAN, NAN, NAN, NAN}, {NAN, NAN, NAN, NAN}, NAN, NAN, NAN, NAN, NAN, NAN, NAN};
    /* clang-format on */
    return particle;
}

/* `place` is that of the track's first hit. */
INLINE TfTrackStart start_at(const Detector *detector, const TfTrack *track, int32_t place)
{
    Wire wire = detector->wires[TUBE_OF(place)];
    TfTrackStart start = {wire.x_cm, wire.y_cm};
    if (ROW_OF(place) && track->z0_cm == track->z0_cm) { /* a wire leans little, so a rough z will do */
        float z_cm = track->z0_cm + track->tan_lambda * sqrtf(wire.x_cm * wire.x_cm + wire.y_cm * wire.y_cm);
        Lean lean = detector->leans[detector->shape == RINGS ? TUBE_OF(place) : ROW_OF(place)];
        start.x_cm += lean.dx_dz * z_cm;
        start.y_cm += lean.dy_dz * z_cm;
    }
    return start;
}

#endif
