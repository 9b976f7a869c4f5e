#include "finder/detector/searches.h"

#include <math.h>

enum { PANDA_INNER_LAYERS = 8, PANDA_OUTER_BEGIN = 16, PANDA_LAYERS = 26, MOST_LAYERS = -1 };

typedef struct {
    int32_t inner, outer; /* layers, as numbered in PANDA */
    float min_cos_turn;   /* 0: only the curvature limits the pair */
} PairPlan;

typedef struct {
    Pass pass;
    int32_t cuts_of; /* another pass, in place of its own */
    PairPlan pairs[MAX_PAIRS];
    int32_t chain_layers[3]; /* those whose hits seed chains; 0 ends them */
} PassPlan;

/* By the number in the names of their cuts. */
enum { CLASSIC_PASS = MAX_PASSES + 1, PASS_4_OUTSIDE };
/* clang-format off */
static const PassPlan pass_plans[] = {
    [1] = {{PASS_FROM_TARGET, .min_triplet_hits = 3, .merges_rivals = 1,
            .max_empty_layers = 1, .min_radius_cm = 25, .min_axial_score = 22, .min_score = 39},
           .pairs = {{1, 17, 0}}},
    [2] = {{PASS_FROM_TARGET, .min_triplet_hits = 2,
            .max_empty_layers = 4, .max_silent_layers = 1, .min_radius_cm = 23, .min_axial_score = 22, .min_score = 28},
           .pairs = {{3, 19, 0}, {6, 16, 0}}},
    [3] = {{PASS_FROM_TARGET, .min_triplet_hits = 2,
            .max_empty_layers = 3, .max_silent_layers = 1, .min_axial_score = 14, .min_score = 15},
           .pairs = {{1, 6, 0}, {0, 4, 0}, {2, 7, 0}, {16, 21, 0}}},
    [4] = {{PASS_FOLLOWING, .min_triplet_hits = 6, .min_axial_score = 4.6f, .min_score = 37},
           .chain_layers = {4}},
    [PASS_4_OUTSIDE] = {.cuts_of = 4, .chain_layers = {18, 22}},
    [5] = {{PASS_FROM_TARGET, .min_triplet_hits = 1,
            .max_empty_layers = 4, .max_silent_layers = 1, .min_radius_cm = 20, .min_axial_score = 11, .min_score = 14.5f},
           .pairs = {{1, 6, 0}, {0, 4, 0}, {2, 7, 0}, {16, 21, 0}, {1, 4, 0}, {0, 3, 0}, {3, 7, 0}, {-1, 2, 0},
                     {5, 17, 0}, {7, 19, 0}, {19, 24, 0}}},
    [6] = {{PASS_FOLLOWING, .min_triplet_hits = 4, .min_axial_score = 3.25f, .min_score = 12},
           .chain_layers = {MOST_LAYERS}},
    [7] = {.pass = {PASS_STUBS, .min_score = 3}},
    /* The 2014 limits of 10, 25 and 45 degrees. */
    [CLASSIC_PASS] = {{.kind = PASS_CLASSIC},
           .pairs = {{1, 6, 0.98480775f}, {6, 17, 0.90630779f}, {1, 17, 0.70710678f}}},
};
/* clang-format on */

/* Long, clean tracks go first: they are the cheapest to find, and thin out the hits for the rest. `all`
 * leaves out pass 3, which would cut displaced tracks to pieces, and comes back to the short tracks from the
 * target when the long ones are gone. Pass 4 starts from the inner layers first, so that a track with chains
 * at both ends is followed once. Chains in the skewed layers say least, and come last. */
static const int32_t searches[TF_SEARCHES][MAX_PASSES + 1] = {
    [TF_SEARCH_PROMPT] = {1, 2, 3},
    [TF_SEARCH_ALL] = {1, 2, 4, PASS_4_OUTSIDE, 5, 6, 7},
    [TF_SEARCH_CLASSIC] = {CLASSIC_PASS},
};

/* Pivot layers count from the skewed block, so that they serve every layout. One with too few layers for
 * that has them spread over those that it has. */
static int32_t pivot_layer(const Detector *detector, int32_t pivot)
{
    int32_t inner_layers = detector->skewed_begin,
            outer_layers = detector->layer_count - detector->skewed_end;
    if (!outer_layers)
        return pivot * inner_layers / PANDA_LAYERS;
    if (pivot < PANDA_INNER_LAYERS)
        return inner_layers >= PANDA_INNER_LAYERS ? inner_layers - PANDA_INNER_LAYERS + pivot
                                                  : pivot * inner_layers / PANDA_INNER_LAYERS;
    int32_t depth = pivot - PANDA_OUTER_BEGIN, usual = PANDA_LAYERS - PANDA_OUTER_BEGIN;
    return detector->skewed_end + (outer_layers >= usual ? depth : depth * outer_layers / usual);
}

/* Fewer layers can turn two planned pairs into one, which must not seed each track twice. */
static bool has_pair(const Pass *pass, int32_t inner, int32_t outer)
{
    for (const PivotPair *pair = pass->pairs; pair < pass->pairs + pass->pair_count; pair++)
        if (pair->inner_layer == inner && pair->outer_layer == outer)
            return true;
    return false;
}

/* Every axial layer, and one of each skewed double layer. */
static uint32_t most_layers(const Detector *detector)
{
    uint32_t layers = ~0u;
    for (int32_t layer = detector->skewed_begin; layer < detector->skewed_end; layer++)
        if ((layer - detector->skewed_begin) % 2)
            layers &= ~(1u << layer);
    return layers;
}

static Pass plan_pass(Pass pass, const PassPlan *plan, const Detector *detector, const Cuts *cuts)
{
    float curvature_per_cm = fminf(cuts->max_curvature_per_cm, 1 / fmaxf(pass.min_radius_cm, 1));
    for (const int32_t *layer = plan->chain_layers; *layer; layer++)
        pass.pivot_layers |=
            *layer == MOST_LAYERS ? most_layers(detector) : 1u << pivot_layer(detector, *layer);
    for (const PairPlan *pair = plan->pairs; pair < plan->pairs + MAX_PAIRS; pair++) {
        int32_t inner = pivot_layer(detector, pair->inner), outer = pivot_layer(detector, pair->outer);
        if (inner < 0 || outer <= inner || has_pair(&pass, inner, outer))
            continue;
        /* The widest turn is from the middle of an inner row to an outer corner; a triplet's mean may
         * lie a tube away from its pivot. */
        double inner_cm = fmax(detector->layers[inner].corner_radius_cm * sqrt(3) / 2 - 1, 1);
        double outer_cm = detector->layers[outer].corner_radius_cm + 1;
        double half_curvature = fmin(curvature_per_cm / 2, 1 / outer_cm);
        double turn = fmin(asin(outer_cm * half_curvature) - asin(inner_cm * half_curvature),
                           acos((double)pair->min_cos_turn));
        turn += 1 / inner_cm + 1 / (outer_cm - 1);
        pass.pairs[pass.pair_count++] = (PivotPair){inner, outer, pair->min_cos_turn,
                                                    (float)fmin(turn / (2 * M_PI), 0.4), curvature_per_cm};
        pass.pivot_layers |= 1u << inner | 1u << outer;
        pass.outer_pivot_layers |= 1u << outer;
    }
    return pass;
}

Pass default_pass(int32_t number)
{
    return pass_plans[number].pass;
}

void choose_passes(TfSearch search, const Detector *detector, Physics *physics)
{
    const Physics given = *physics;
    Pass classic = default_pass(CLASSIC_PASS);
    classic.min_triplet_hits = physics->classic_cuts.min_triplet_hits;
    physics->pass_count = 0;
    for (const int32_t *number = searches[search]; *number; number++) {
        int32_t cuts = pass_plans[*number].cuts_of ? pass_plans[*number].cuts_of : *number;
        Pass pass = *number == CLASSIC_PASS ? classic : given.passes[cuts - 1];
        physics->follows |= pass.kind == PASS_FOLLOWING;
        physics->needs_skewlets |= pass.trusts_skewlets || pass.kind == PASS_CLASSIC;
        physics->passes[physics->pass_count++] =
            plan_pass(pass, &pass_plans[*number], detector, &physics->cuts);
    }
}
