#include "detector/cuts.h"

#include "base/error.h"
#include "detector/physics.h"

#include <math.h>
#include <string.h>
#include <strings.h>

typedef struct {
    const char *name;
    size_t offset; /* in Physics, of a float or an int32_t */
    bool is_whole;
    const char *unit;
    double least, most;
    const char *meaning;
} NamedCut;

#define NAMED(name, member, ...)                                                                             \
    {                                                                                                        \
        name, offsetof(Physics, member),                                                                     \
            _Generic(((Physics *)0)->member, float                                                           \
                     : false, int32_t                                                                        \
                     : true),                                                                                \
            __VA_ARGS__                                                                                      \
    }
#define CUT(member, ...) NAMED(#member, cuts.member, __VA_ARGS__)
#define CLASSIC_CUT(member, ...) NAMED("classic." #member, classic_cuts.member, __VA_ARGS__)
#define EVENT_CUT(member, ...) NAMED("events." #member, events.member, __VA_ARGS__)
#define PASS_CUT(n, member, ...) NAMED("pass" #n "." #member, passes[(n)-1].member, __VA_ARGS__)

/* clang-format off */
#define PASS_CUTS(n) \
    PASS_CUT(n, min_triplet_hits, "hits", 1, 7, "in a triplet, its pivot included"), \
    PASS_CUT(n, merges_rivals, "flag", 0, 1, "of two pivots side by side, only one seeds"), \
    PASS_CUT(n, max_empty_layers, "layers", 0, MAX_LAYERS, "on a candidate, without a free hit in time"), \
    PASS_CUT(n, max_silent_layers, "layers", 0, MAX_LAYERS, "without even a hit that could have blinded the tube"), \
    PASS_CUT(n, trusts_skewlets, "flag", 0, 1, "look for skewed hits only at the slopes that skewlets propose"), \
    PASS_CUT(n, min_axial_score, "score", 1, 1000, "of a circle"), \
    PASS_CUT(n, min_score, "score", 1, 1000, "of a helix")

static const NamedCut named_cuts[] = {
    CUT(wire_speed_cm_per_ns, "cm/ns", 0, 30, "of the signal, to a tube's upstream end; 0 is off, else 10 or more"),
    CUT(dead_ns, "ns", 0, 500, "a hit this long before t0 may have blinded its tube"),
    CUT(max_curvature_per_cm, "1/cm", 0.001, 0.2, "of a candidate from the target"),
    CUT(road_cm, "cm", 0.1, 3, "from a candidate's circle to the wires that it looks at"),
    CUT(start_width_cm, "cm", 0.005, 1, "how near a trial circle must pass a drift circle to gain from it"),
    CUT(sure_radius_cm, "cm", 0, 0.5, "a track that passes a wire this near is owed a hit"),
    CUT(skewlet_z_slack_cm, "cm", 0, 200, "how far beyond the tubes' ends a skewlet may lie"),
    CUT(skewlet_match_cm, "cm", 0.05, 2, "between a skewlet and the circle"),
    CUT(skewlet_slope_range, "tan(lambda)", 0, 20, "how far from a skewlet's slope skewed hits are looked for"),
    CUT(slope_width_cm, "cm", 0.005, 1, "how near a trial slope must pass a drift circle to gain from it"),
    CUT(slope_support, "hits", 0, 20, "that a slope needs"),
    CUT(short_slope_width_cm, "cm", 0.005, 1, "slope_width_cm for a circle that ends before the skewed layers"),
    CUT(short_slope_support, "hits", 0, 20, "that the slope of such a circle needs"),
    CUT(short_slope_hole, "hits", 0, 10, "that it pays for each skewed layer that it would cross"),
    CUT(extra_sigma_cm, "cm", 0, 0.5, "added to every hit's resolution, in quadrature"),
    CUT(scatter_cm_gev, "cm GeV/c", 0, 0.1, "the same over pT"),
    CUT(circle_doubt_cm, "cm", 0.001, 0.5, "the same in a circle fit's first step, halving with each further one"),
    CUT(helix_doubt_cm, "cm", 0.001, 0.5, "the same for the helix fit"),
    CUT(extrapolation_cm_per_cm, "cm/cm", 0, 0.05, "the same for each cm beyond the hits fitted so far"),
    CUT(outlier_sigmas, "sigmas", 1, 100, "where a hit's weight in a fit has fallen to 0"),
    CUT(hit_sigmas, "sigmas", 1, 100, "where a hit is no longer the track's"),
    CUT(d0_prior_cm, "cm", 0.001, 100, "the width of d0 in the search"),
    CUT(d0_prior_cm_gev, "cm GeV/c", 0, 10, "added to it, over pT"),
    CUT(z0_prior_cm, "cm", 0.001, 100, "the width of z0 in the search"),
    CUT(prior_tail, "ratio", 0, 10, "each prior's variance grows by this times the value's square"),
    CUT(hit_gain, "score", 0.1, 10, "a hit gains this, less chi2 / 2"),
    CUT(hole_cost, "score", 0, 100, "of a live layer that is silent"),
    CUT(late_start_cost, "score", 0, 1000, "the most that the holes before all hits cost"),
    CUT(early_end_cost, "score", 0, 1000, "the most that the holes after all hits cost"),
    CUT(min_kept_share, "ratio", 0.51, 1, "of its hits, for a fit to win them"),
    PASS_CUTS(1),
    PASS_CUTS(2),
    PASS_CUTS(3),

    CLASSIC_CUT(min_triplet_hits, "hits", 1, 7, "in a triplet, its pivot included"),
    CLASSIC_CUT(road_cm, "cm", 0.1, 3, "from a circle to the wires of its hits"),
    CLASSIC_CUT(min_hits, "hits", 2, MAX_TRACK_HITS, "axial ones, that any circle needs"),
    CLASSIC_CUT(medium_radius_cm, "cm", 1, 1000, "above which a circle needs only min_medium_hits"),
    CLASSIC_CUT(min_medium_hits, "hits", 2, MAX_TRACK_HITS, "axial ones"),
    CLASSIC_CUT(large_radius_cm, "cm", 1, 1000, "above which a circle needs only min_large_hits"),
    CLASSIC_CUT(min_large_hits, "hits", 2, MAX_TRACK_HITS, "axial ones"),

    EVENT_CUT(precise_sigma_ns, "ns", 0, 100, "prompt tracks with a better t0 found interactions first"),
    EVENT_CUT(precise_gap_ns, "ns", 1, WIDEST_GAP_NS, "between two of those, beyond which they are of two interactions"),
    EVENT_CUT(split_chi2, "chi2", 1, 1000, "that a second interaction must explain"),
    EVENT_CUT(join_chi2, "chi2", 0, 1000, "below which a track joins an interaction"),
    NAMED("events.prompt_sigma_ns", events.extra_sigma_ns[TF_TRACK_PROMPT], "ns", 0.1, 100, "added to a prompt track's error in t0"),
    NAMED("events.displaced_sigma_ns", events.extra_sigma_ns[TF_TRACK_DISPLACED], "ns", 0.1, 100, "the same for a displaced track"),
    NAMED("events.curler_sigma_ns", events.extra_sigma_ns[TF_TRACK_CURLER], "ns", 0.1, 100, "the same for a curler"),
    NAMED("events.stub_sigma_ns", events.extra_sigma_ns[TF_TRACK_STUB], "ns", 0.1, 100, "the same for a stub"),
    EVENT_CUT(vertex_track_chi2, "chi2", 1, 1000, "of a track's two misses, above which it is not the primary vertex's"),
    EVENT_CUT(vertex_max_radius_cm, "cm", 0.01, 100, "from the beam to a primary vertex"),
    EVENT_CUT(v0_max_chi2, "chi2", 0.1, 1000, "of a V0's vertex fit"),
    EVENT_CUT(v0_min_displaced_chi2, "chi2", 0, 10000, "that it would add to take both tracks from the target"),
    EVENT_CUT(v0_min_cos_pointing, "cosine", -1, 0.9999, "between a V0's momentum and its flight"),
    EVENT_CUT(v0_max_gap_cm, "cm", 0, 50, "between two circles that do not cross"),
    EVENT_CUT(v0_max_radius_cm, "cm", 0.01, 100, "from the beam to a V0's decay"),
};
/* clang-format on */

enum { CUT_COUNT = sizeof named_cuts / sizeof *named_cuts };
_Static_assert((int)CUT_COUNT <= TF_MAX_CUTS, "a list of cuts has room for each");
#define LEAST_WIRE_SPEED_CM_PER_NS 10.0

static const NamedCut *cut_named(const char *name)
{
    for (const NamedCut *cut = named_cuts; name && cut < named_cuts + CUT_COUNT; cut++)
        if (strcasecmp(cut->name, name) == 0)
            return cut;
    return NULL;
}

bool is_named_cut(size_t offset)
{
    for (const NamedCut *cut = named_cuts; cut < named_cuts + CUT_COUNT; cut++)
        if (cut->offset == offset)
            return true;
    return false;
}

bool tf_check_cut(TfCut cut, TfError *error)
{
    const NamedCut *named = cut_named(cut.name);
    if (!named)
        return fail(error, "there is no setting '%s'", cut.name ? cut.name : "");
    /* As floats, so that a value that was read from the finder passes. */
    if (!(fabs(cut.value) < 1e30 && (float)cut.value >= (float)named->least &&
          (float)cut.value <= (float)named->most) ||
        (named->is_whole && cut.value != floor(cut.value)))
        return fail(error, "%s takes a %snumber from %g to %g (%s), not %g", named->name,
                    named->is_whole ? "whole " : "", named->least, named->most, named->unit, cut.value);
    if (named->offset == offsetof(Physics, cuts.wire_speed_cm_per_ns) && cut.value != 0 &&
        cut.value < LEAST_WIRE_SPEED_CM_PER_NS)
        return fail(error, "%s takes 0, or a number from %g to %g, not %g", named->name,
                    LEAST_WIRE_SPEED_CM_PER_NS, named->most, cut.value);
    return true;
}

void apply_cuts(const TfCut *cuts, size_t count, Physics *physics)
{
    for (size_t i = 0; i < count; i++) {
        const NamedCut *named = cut_named(cuts[i].name);
        void *place = (char *)physics + named->offset;
        if (named->is_whole)
            *(int32_t *)place = (int32_t)cuts[i].value;
        else
            *(float *)place = (float)cuts[i].value;
    }
}

bool tf_cut_info(const TfSettings *settings, size_t index, TfCutInfo *info)
{
    if (index >= CUT_COUNT)
        return false;
    const NamedCut *named = &named_cuts[index];
    Physics defaults = default_cuts_and_passes();
    const void *place = (const char *)&defaults + named->offset;
    double value = named->is_whole ? (double)*(const int32_t *)place : *(const float *)place;
    *info = (TfCutInfo){named->name, named->unit,  named->meaning, value,
                        value,       named->least, named->most,    named->is_whole};
    for (size_t i = 0; settings && i < settings->cut_count; i++)
        if (cut_named(settings->cuts[i].name) == named)
            info->value = (float)settings->cuts[i].value;
    return true;
}
