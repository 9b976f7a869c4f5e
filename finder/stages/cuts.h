/* Every cut, once. A row makes the member that the stages read, its default, its name in --set and in
 * config files, its range and its line in --print-config:
 *
 *     X(type, name, default, unit, least, most, meaning)
 *
 * Scores are logarithms of how much likelier the hits are to be a track than chance. A pass's own thresholds
 * stand in its row of finder/detector/searches.c. */
#ifndef STAGES_CUTS_H
#define STAGES_CUTS_H

#include "tripletfinder.h"

/* The shapes of chambers. The stages that walk are compiled once for each: see chamber/chamber.h. */
#define HEXAGON 0
#define RINGS 1
#ifndef CHAMBER
#define CHAMBER HEXAGON
#endif

enum { WIDEST_GAP_NS = 32 }; /* between neighbours that found one interaction */

/* clang-format off */
/* For tracks from the target, and the tubes' response. */
#define PROMPT_CUTS(X) \
    X(float, wire_speed_cm_per_ns, 0, "cm/ns", 0, 30, "of the signal, to a tube's upstream end; 0 is off, else 10 or more") \
    X(float, dead_ns, 200, "ns", 0, 500, "a hit this long before t0 may have blinded its tube") \
    X(float, max_curvature_per_cm, 1 / 14.5f, "1/cm", 0.001, 0.2, "of any candidate from the target; see passN.min_radius_cm too") \
    X(float, road_cm, 0.76f, "cm", 0.1, 3, "from a candidate's circle to the wires that it looks at") \
    X(float, slope_road_cm, 0.05f, "cm", 0, 1, "beyond a skewed tube's wall, where a trial slope still looks at its hits") \
    X(float, helix_road_cm, 0.03f, "cm", 0, 1, "the same for a helix and any tube, besides helix_doubt_cm") \
    X(float, start_width_cm, 0.095f, "cm", 0.005, 1, "how near a trial circle must pass a drift circle to gain from it") \
    X(float, sure_radius_cm, 0.44f, "cm", 0, 0.5, "a track that passes a wire this near is owed a hit") \
    X(float, tube_end_slack_cm, 5, "cm", 0, 50, "within this of a tube's end a track may have a hit, and is owed none") \
    X(float, skewlet_z_slack_cm, 30, "cm", 0, 200, "how far beyond the tubes' ends a skewlet may lie") \
    X(float, skewlet_match_cm, 0.7f, "cm", 0.05, 2, "between a skewlet and the circle") \
    X(float, skewlet_slope_range, 0.35f, "tan(lambda)", 0, 20, "how far from a skewlet's slope skewed hits are looked for, with passN.trusts_skewlets") \
    X(float, slope_width_cm, 0.12f, "cm", 0.005, 1, "how near a trial slope must pass a drift circle to gain from it") \
    X(float, slope_support, 1.5f, "hits", 0, 20, "that a slope needs") \
    X(float, slope_slack_cm, 0.06f, "cm", 0, 0.4, "by which the drift radius of a hit that supports it may lie outside the tube") \
    X(float, slope_reach, 0.7f, "ratio", 0, 1, "of the circle's path to its last hit, that a slope must keep within the tubes' ends") \
    X(float, far_start_cost, 0.3f, "hits", 0, 20, "that a slope pays for starting away from a long target's middle") \
    X(float, free_start_cost, 0.8f, "hits", 0, 100, "that it pays for starting anywhere along the beam; not in the search prompt") \
    X(float, free_start_share, 0.82f, "ratio", 0, 2, "of the skewed hits that it is owed, that such a slope needs: a wrong circle fits half") \
    X(float, short_slope_width_cm, 0.17f, "cm", 0.005, 1, "slope_width_cm for a circle that ends before the skewed layers") \
    X(float, short_slope_support, 0.5f, "hits", 0, 20, "that the slope of such a circle needs") \
    X(float, short_slope_hole, 0.3f, "hits", 0, 10, "that it pays for each skewed layer that it would cross") \
    X(float, short_backward_cost, 0.7f, "hits", 0, 20, "and for pointing upstream") \
    X(float, extra_sigma_cm, 0.014f, "cm", 0, 0.5, "added to every hit's resolution, in quadrature") \
    X(float, scatter_cm_gev, 0.003f, "cm GeV/c", 0, 0.1, "the same over pT") \
    X(float, circle_doubt_cm, 0.05f, "cm", 0.001, 0.5, "the same in a circle fit's first step, and a share of it in the next") \
    X(float, helix_doubt_cm, 0.035f, "cm", 0.001, 0.5, "the same for the helix fit") \
    X(float, extrapolation_cm_per_cm, 0.005f, "cm/cm", 0, 0.05, "the same for each cm beyond the hits fitted so far") \
    X(float, outlier_sigmas, 3.5f, "sigmas", 1, 100, "where a hit's weight in a fit has fallen to 0") \
    X(float, hit_sigmas, 3.2f, "sigmas", 1, 100, "where a hit is no longer the track's") \
    X(float, d0_prior_cm, 0.06f, "cm", 0.001, 100, "the width of d0 in the search") \
    X(float, d0_prior_cm_gev, 0.025f, "cm GeV/c", 0, 10, "added to it, over pT") \
    X(float, z0_prior_cm, 0.2f, "cm", 0.001, 100, "the width of z0 in the search") \
    X(float, prior_tail, 0.3f, "ratio", 0, 10, "each prior's variance grows by this times the value's square") \
    X(float, doubted_z0_chi2, 2, "chi2", 0, 1000, "of the hits' own z0 against the target, from which a track's errors reach towards it") \
    X(float, displaced_z0_chi2, 16, "chi2", 1, 10000, "and from which the track is displaced; neither in the search prompt") \
    X(float, hit_gain, 3.0f, "score", 0.1, 10, "a hit gains this, less chi2 / 2, and in a helix the logarithm of its width over 220 um") \
    X(float, speed_gain, 1, "score", 0, 2, "a hit also gains this times the logarithm of its drift speed over the usual one; in any pass, but not in rings or with drift radii") \
    X(float, hole_cost, 4.2f, "score", 0, 100, "of a live layer that is silent") \
    X(float, late_start_cost, 16, "score", 0, 1000, "the most that the holes before all hits cost") \
    X(float, early_end_cost, 10, "score", 0, 1000, "the most that the holes after all hits cost") \
    X(float, min_kept_share, 0.7f, "ratio", 0.51, 1, "of its hits, for a fit to win them") \
    X(float, min_split_odds, 0, "score", -20, 20, "that the arms of a kink are two particles, above which their fit makes them two tracks") \
    X(float, quality_caution, 0.35f, "score", -5, 5, "taken from the log odds of every track's quality; 0 suits the simulation that it has learnt from")

/* follow.NAME: for the passes that do without the target. */
#define FOLLOW_CUTS(X) \
    X(int32_t, chain_stones, 3, "hits", 0, 8, "taken or out of time, that each arm of a chain may step over") \
    X(float, min_cos_onward, -0.1f, "cosine", -0.9, -0.01, "between an arm's heading and its step to the next tube") \
    X(float, min_chord_cm, 2.3f, "cm", 1, 10, "from one end of a chain to the other") \
    X(float, start_span_ns, 44, "ns", 10, 500, "of the trial times for a chain") \
    X(float, start_lag, 2, "hits", 0, 9, "in support, behind the best, of a trial circle that is followed too") \
    X(float, bend_cost_cm, 2.5f, "hits cm", 0, 100, "what a trial circle's support pays for its curvature") \
    X(float, max_bend_cost, 0.7f, "hits", 0, 9, "and at most") \
    X(float, extra_sigma_cm, 0.0105f, "cm", 0, 0.5, "added to every hit's resolution, in quadrature") \
    X(float, hit_sigmas, 4.5f, "sigmas", 1, 100, "where a hit is no longer a branch's") \
    X(float, time_sigmas, 3, "sigmas", 0.1, 100, "by which its drift radius may lie outside the tube") \
    X(float, one_side_cm, 0.025f, "cm", 0, 0.5, "the drift radius below which only the nearer side is tried") \
    X(float, hit_gain, 3.75f, "score", 0.1, 10, "a hit gains this, less chi2 / 2 and the logarithm of its width over 200 um") \
    X(float, sure_gain, 1, "score", -10, 10, "a branch does not pass by a hit that gains more") \
    X(float, skip_cost, 1.6f, "score", 0, 100, "by which one that passes by a fitting hit is ranked lower, as its silence is yet to be paid") \
    X(float, free_silence_cm, 1.2f, "cm", 0, 50, "of path through live tubes without a hit, that costs nothing") \
    X(float, silence_cost_per_cm, 2.2f, "score/cm", 0, 100, "of more") \
    X(float, skewed_liveliness, 0.7f, "ratio", 0, 1, "how much a path through the skewed layers counts for that") \
    X(float, end_cost, 3, "score", 0, 100, "the most that the silence beyond either end costs") \
    X(float, reentry_cost, 6, "score", 0, 1000, "that the hits beyond a stretch outside the tubes must gain to be kept") \
    X(float, branch_lag, 6, "score", 0, 100, "behind the best, at which a branch is dropped") \
    X(float, give_up_cost, 11, "score", 0, 100, "behind its best so far, at which a sweep ends") \
    X(float, give_up_cm, 9.5f, "cm", 1, 1000, "of path in the tubes since its best so far, at which a sweep ends") \
    X(float, give_up_hits, 9, "hits", 1, 1000, "met since then, at which it ends") \
    X(float, patience_score, 22, "score", 1, 1000, "for each of which a sweep waits that many hits more, and a curler that much further") \
    X(float, min_gap_score, 20, "score", 0, 1000, "that a sweep needs to go on outside the tubes") \
    X(float, crossing_radius_cm, 250, "cm", 0, 10000, "of the tightest circle that a sweep follows across the centre of a hexagon") \
    X(float, gap_patience, 0.7f, "ratio", 0, 1, "of the path at which it would give up, that it may have used by then") \
    X(float, min_first_score, 9.5f, "score", 1, 1000, "that a sweep needs before it turns back") \
    X(float, lost_cm, 6, "cm", 0.1, 50, "the doubt in a track's place at which a sweep ends") \
    X(float, road_sigmas, 1.35f, "sigmas", 0, 10, "of that doubt, that are searched") \
    X(float, max_road_cm, 2.5f, "cm", 0.1, 10, "and at most") \
    X(float, excursion_cm, 6, "cm", 0, 200, "beyond the outermost tube, from which a curler is awaited back") \
    X(float, stop_at_target_cm, 1.5f, "cm", 0, 10, "a sweep that passes the target this near ends there") \
    X(float, stop_at_target_z_cm, 5, "cm", 0, 200, "if it is this near in z too, besides three sigmas") \
    X(float, mass_gev, 0.3f, "GeV/c2", 0, 2, "assumed for scattering in a sweep, which meets protons too") \
    X(float, max_slowness2, 5, "ratio", 1, 100, "the most that 1 / beta^2 is taken to be: slower ones are electrons") \
    X(float, electron_pt_gev, 0.03f, "GeV/c", 0.001, 1, "below which flight times are an electron's") \
    X(float, search_matter, 2.2f, "ratio", 0.1, 20, "how much more matter a sweep allows for than there is") \
    X(float, outside_x0_per_cm, 0.0005f, "X0/cm", 0, 0.1, "of the matter around the tubes") \
    X(float, loss_doubt_gev, 0.006f, "GeV", 0, 0.5, "the doubt in the energy lost over one radiation length") \
    X(float, time_doubt_ns, 0.25f, "ns", 0, 5, "the doubt in the flight time over 1 cm") \
    X(float, kink_rad, 0.03f, "rad", 0, 0.5, "by which a branch that has fallen silent may have turned") \
    X(float, either_sense_rad, 2, "rad", 0, 100, "a track that turns by more may have come from the target at either end") \
    X(float, downward_odds, 4, "score", 0, 100, "that a stiff track across the whole tracker came from above, as cosmic muons do") \
    X(float, chain_gain, 5, "score", 0, 100, "of every followed track, whose first hits only serve to fix its circle") \
    X(float, target_odds, 8, "score", 0, 100, "of a track that meets the target with errors of 1 cm") \
    X(float, prompt_chi2, 25, "chi2", 0, 1000, "against the target, below which a track may be prompt") \
    X(float, max_hit_chi2, 25, "chi2", 1, 1000, "the most that one hit counts for in the last fit") \
    X(float, max_chi2_per_hit, 10, "chi2", 1, 25, "above which a followed track is reported as a stub") \
    X(int32_t, min_z_hits, 3, "hits", 2, 64, "skewed ones, that a track needs for a slope unless it is prompt") \
    X(int32_t, first_arc_hits, 10, "hits", 6, 1000, "that a curler's first arc, which alone is fitted, has at least") \
    X(float, first_arc_rad, 3.5f, "rad", 0.5, 7, "of turn, after which it ends") \
    X(float, broken_arc_rad, 1.5f, "rad", 0, 7, "after which it ends at a gap between hits") \
    X(float, arc_gap_cm, 12, "cm", 1, 1000, "of such a gap") \
    X(float, curler_rad, 3.14f, "rad", 0, 100, "a track that turns by more is a curler") \
    X(float, comes_back_cm, 1.5f, "cm", 0, 100, "and so is one whose ends are both this much nearer to the beam than its middle") \
    X(int32_t, min_overlap_hits, 8, "hits", 1, 1000, "that a loser must share with winners for its other hits to be theirs") \
    X(float, overlap_turn_rad, 2.5f, "rad", 0, 100, "and by how much it must turn") \
    X(int32_t, sound_arc_hits, 15, "hits", 6, 1000, "that an arc needs for others to be joined to it") \
    X(float, arc_radius_cm, 60, "cm", 0, 1000, "of the widest circle whose arcs are joined") \
    X(float, arc_tan_lambda, 1.2f, "ratio", 0, 20, "of the steepest track that may come back without being seen to curl") \
    X(float, arc_shift_cm, 4, "cm", 0, 50, "between the centres of two arcs of one curler; 0 joins no tracks at all") \
    X(float, arc_shrinking, 0.65f, "ratio", 0, 1, "the least of their radii's") \
    X(float, arc_ns, 40, "ns", 0, 300, "between their times") \
    X(float, twins_ns, 6, "ns", 0, 300, "within which two prompt tracks on one circle are two particles") \
    X(float, arc_cm_per_rad, 8, "cm/rad", 0, 10000, "along the beam, above which they are two whatever their times") \
    X(float, doubted_score, 34, "score", 0, 10000, "below which even a prompt track with a wide circle may be a piece of another") \
    X(int32_t, doubted_hits, 30, "hits", 0, 10000, "below which a track may be dropped") \
    X(float, kin_reach_cm, 12, "cm", 0, 1000, "roughly, from a track to those that it may be a piece of") \
    X(float, min_kin_odds, 1.7f, "score", -10, 100, "that two tracks are pieces of one particle, above which they are joined") \
    X(float, arc_odds, 0.7f, "score", 0, 100, "added to that for arcs of one circle, which the network often takes for a decay") \
    X(float, min_worth_odds, -0.15f, "score", -100, 10, "that a short track is no ghost or clone, below which it is dropped") \
    X(float, stub_before_ns, 60, "ns", 0, 200, "a hit with a free neighbour this much earlier starts no stub") \
    X(float, stub_contact_gain, 0.5f, "score", 0, 10, "of each contact between a stub's hits beyond those of a ring") \
    X(float, stub_foreign_cost, 0.6f, "score", 0, 10, "of each hit of a stub that touches another track's") \
    X(float, skewed_stub_share, 0.65f, "ratio", 0, 1, "of its score that a stub keeps in the skewed layers, which cut spirals up")

/* follow.NAME too. Nothing reads these, but they have been released, so they are accepted with a warning. */
#define RETIRED_CUTS(X) \
    X(int32_t, whole_hits, 18, "hits", 0, 64, "no effect: tracks from the target are not followed on") \
    X(float, whole_radius_cm, 42, "cm", 0, 1000, "no effect: see passN.min_radius_cm") \
    X(float, target_gain, 5, "score", 0, 100, "no effect: see follow.target_odds")

/* classic.NAME: by the 2014 rule, a track needs fewer axial hits the larger its circle is. */
#define CLASSIC_CUTS(X) \
    X(int32_t, min_triplet_hits, 3, "hits", 1, 7, "in a triplet, its pivot included") \
    X(float, road_cm, 0.6f, "cm", 0.1, 3, "from a circle to the wires of its hits") \
    X(int32_t, min_hits, 16, "hits", 2, MAX_TRACK_HITS, "axial ones, that any circle needs") \
    X(float, medium_radius_cm, 25, "cm", 1, 1000, "above which a circle needs only min_medium_hits") \
    X(int32_t, min_medium_hits, 10, "hits", 2, MAX_TRACK_HITS, "axial ones") \
    X(float, large_radius_cm, 50, "cm", 1, 1000, "above which a circle needs only min_large_hits") \
    X(int32_t, min_large_hits, 7, "hits", 2, MAX_TRACK_HITS, "axial ones")

/* events.NAME: for interactions and vertices. A track's own error in t0 leaves out that its flight times are
 * a pion's from the beam line, so each kind gets an extra one. */
#define EVENT_CUTS(X) \
    X(float, precise_sigma_ns, 2, "ns", 0, 100, "prompt tracks with a better t0 found interactions first") \
    X(int32_t, precise_gap_ns, 12, "ns", 1, WIDEST_GAP_NS, "between two of those, beyond which they are of two interactions") \
    X(float, split_chi2, 13, "chi2", 1, 1000, "that a second interaction must explain") \
    X(float, join_chi2, 20, "chi2", 0, 1000, "below which a track joins an interaction") \
    X(float, prompt_sigma_ns, 1, "ns", 0.1, 100, "added to a prompt track's error in t0") \
    X(float, displaced_sigma_ns, 3, "ns", 0.1, 100, "the same for a displaced track") \
    X(float, curler_sigma_ns, 3, "ns", 0.1, 100, "the same for a curler") \
    X(float, stub_sigma_ns, 15, "ns", 0.1, 100, "the same for a stub") \
    X(float, vertex_track_chi2, 14, "chi2", 1, 1000, "of a track's two misses, above which it is not the primary vertex's") \
    X(float, vertex_max_radius_cm, 10, "cm", 0.01, 100, "from the beam to a primary vertex") \
    X(float, v0_max_chi2, 9, "chi2", 0.1, 1000, "of a V0's vertex fit") \
    X(float, v0_min_displaced_chi2, 12, "chi2", 0, 10000, "that it would add to take both tracks from the target") \
    X(float, v0_min_cos_pointing, 0.9f, "cosine", -1, 0.9999, "between a V0's momentum and its flight") \
    X(float, v0_max_gap_cm, 3, "cm", 0, 50, "between two circles that do not cross") \
    X(float, v0_max_radius_cm, 40, "cm", 0.01, 100, "from the beam to a V0's decay")

/* clang-format on */

#define CUT_MEMBER(type, name, ...) type name;
typedef struct {
    PROMPT_CUTS(CUT_MEMBER)
} Cuts;
typedef struct {
    FOLLOW_CUTS(CUT_MEMBER)
} FollowCuts;
typedef struct {
    RETIRED_CUTS(CUT_MEMBER)
} RetiredCuts;
typedef struct {
    CLASSIC_CUTS(CUT_MEMBER)
} ClassicCuts;
typedef struct {
    EVENT_CUTS(CUT_MEMBER)
} EventCuts;

/* These have no setting. The doubts that a filter starts from are sigmas, in the order of TfParameter. */
#define CHAIN_DOUBTS 0.04f, 0.02f, 0.07f, 5.5f, 1.9f /* z's follows from the tubes' length */
#define CHAIN_SLOPE_SHARE 0.6f /* in a hexagon, of the slope that leads back to the beam line, */
#define USUAL_BIRTH_CM 15.0f   /* this far downstream of the target; */
#define CHAIN_SLOPE_DOUBT 1.5f /* and the doubt that is then left in it */
#define REFIT_OUTWARD_DOUBTS 0.03f, 0.005f, 0.1f, 4.0f, 0.5f, 10.0f
#define REFIT_INWARD_DOUBTS 0.1f, 0.02f, 0.5f, 10.0f, 1.0f, 25.0f
#define ROW_SIDE_DOUBTS 0.0f, 0.0f, 0.1f, 15.0f, 0.08f, 2.0f
#define ROW_SIDE_HITS 12 /* axial ones for each change of side, from which a track has those doubts too */
#define STEP_CM (CHAMBER == RINGS ? 4.2f : 5.0f)        /* of a sweep in the tubes */
#define LEAP_CM 15.0f                                   /* of a sweep outside them */
#define GAP_STEP_CM 5.0f                                /* of the refit */
#define REFIT_REACH_CM (CHAMBER == RINGS ? 3.5f : 1.0f) /* a hit this near is measured without a step */
#define ROW_DEPTH_CM 0.6f   /* beyond a row's plane, where a walk still counts as in that row */
#define LIVE_DEPTH_CM 0.7f  /* from a row's plane, within which a walk is owed hits */
#define TRACKER_RIM_CM 1.0f /* inside the first wires and outside the last, where the tracker ends */
#define LIVE_END_CM 1.0f    /* from a tube's end, besides the doubt in z, where no hit is owed */

/* Up to this score, a sweep takes what it has learnt back to its start. In rings it must have met two views.
 */
#define TURN_SCORE (CHAMBER == RINGS ? 80.0f : 20.0f)

/* A hit pays for no more width, or the first of a new view would never be taken. */
#define WIDEST_PAID_CM (CHAMBER == RINGS ? 0.7f : 0.5f)

/* Only in rings. */
#define AIM_ACROSS_CM 1.0f /* how near to the target an aimed chain's sweep is held at first */
#define AIM_ALONG_CM 5.0f
#define OVERRULING_SCORES 1.5f /* times its pass's least, from which its track may miss the target */
#define ONWARD_SHARE 0.25f     /* of a track's hits, that must take it on to another layer */
#define ONE_VIEW_Z_CM 4.0f     /* the doubt in z above which stereo hits are taken to be of one view */

#endif
