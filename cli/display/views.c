#include "cli/display/views.h"

#include "cli/display/labels.h"
#include "cli/score/particle_score.h"

#include <inttypes.h>
#include <math.h>

#define BORDER_CM 1.5
#define LONGEST_STEP_CM 13.0 /* of a trail: enough to cross the skewed layers */
enum { COLOURS = 9 /* in picture.css */, FARTHEST_PIXELS = 100000, MAX_LINE_STEPS = 400 };

typedef struct {
    double x, y;
} Pixel;

typedef struct {
    double least_r_cm, most_r_cm, least_z_cm, most_z_cm;
} Extent;

static Extent extent_of(const Scene *scene, bool skewed_only)
{
    Extent extent = {INFINITY, 0, INFINITY, -INFINITY};
    for (size_t i = 0; i < 3 * scene->settings.tube_count; i++) {
        const TfTube *tube = &scene->settings.tubes[i / 3];
        Spot spot = wire_at(tube, (double[]){-INFINITY, NAN, INFINITY}[i % 3]);
        double r_cm = hypot(spot.x_cm, spot.y_cm), cell_cm = cell_radius_cm(scene, tube);
        if (!skewed_only || tube_is_skewed(tube))
            extent = (Extent){fmin(extent.least_r_cm, r_cm - cell_cm), fmax(extent.most_r_cm, r_cm + cell_cm),
                              fmin(extent.least_z_cm, spot.z_cm), fmax(extent.most_z_cm, spot.z_cm)};
    }
    return extent;
}

View view_across(Output *output, const Scene *scene, int pixels)
{
    double reach_cm = ceil(extent_of(scene, false).most_r_cm + BORDER_CM);
    return (View){
        output, scene, false, {-reach_cm, reach_cm, pixels, "x"}, {-reach_cm, reach_cm, pixels, "y"}};
}

View view_along(Output *output, const Scene *scene, int width, int height)
{
    Extent extent = extent_of(scene, false);
    return (View){output,
                  scene,
                  true,
                  {floor(fmin(extent.least_z_cm, 0) - 3 * BORDER_CM),
                   ceil(fmax(extent.most_z_cm, 0) + 3 * BORDER_CM), width, "z"},
                  {0, ceil(extent.most_r_cm + BORDER_CM), height, "r"}};
}

static double pixels_per_cm(const Axis *axis)
{
    return axis->pixels / (axis->to_cm - axis->from_cm);
}

/* A track file may hold any numbers, and the markup must stay valid. */
static double bounded(double pixels)
{
    return fmax(-FARTHEST_PIXELS, fmin(FARTHEST_PIXELS, pixels));
}

static Pixel pixel_at(const View *view, double right_cm, double up_cm)
{
    return (Pixel){bounded((right_cm - view->right.from_cm) * pixels_per_cm(&view->right)),
                   bounded((view->up.to_cm - up_cm) * pixels_per_cm(&view->up))};
}

static Pixel project(const View *view, Spot spot)
{
    return view->is_along ? pixel_at(view, spot.z_cm, hypot(spot.x_cm, spot.y_cm))
                          : pixel_at(view, spot.x_cm, spot.y_cm);
}

static void put_point(const View *view, char command, Spot spot)
{
    Pixel pixel = project(view, spot);
    put(view->output, "%c%.2f %.2f", command, pixel.x, pixel.y);
}

static void draw_circle(const View *view, const char *class, Spot centre, double radius_cm)
{
    Pixel pixel = project(view, centre);
    put(view->output, "<circle class=\"%s\" cx=\"%.2f\" cy=\"%.2f\" r=\"%.2f\"/>", class, pixel.x, pixel.y,
        bounded(radius_cm * pixels_per_cm(&view->up)));
}

static void draw_line(const View *view, const char *class, Spot from, Spot to)
{
    put(view->output, "<path class=\"%s\" d=\"", class);
    put_point(view, 'M', from);
    put_point(view, 'L', to);
    put(view->output, "\"/>");
}

static const char *tube_class(const Scene *scene, const TfTube *tube)
{
    bool is_off =
        scene->channels.by_number && channel_of(&scene->channels, tube->tube_id).state != TF_TUBE_GOOD;
    return is_off ? "off" : tube_is_skewed(tube) ? "skewed" : "axial";
}

/* Each tube is a line of no length with round ends, which takes a quarter of the bytes of a circle. */
static void draw_tubes(const View *view)
{
    const TfSettings *settings = &view->scene->settings;
    const char *class = NULL;
    Pixel last = {0, 0};
    double width = 0;
    put(view->output, "<g class=\"tubes\">");
    for (const TfTube *tube = settings->tubes; tube < settings->tubes + settings->tube_count; tube++) {
        Pixel pixel = project(view, wire_at(tube, NAN));
        pixel = (Pixel){round(100 * pixel.x) / 100, round(100 * pixel.y) / 100};
        double own_width = 2 * cell_radius_cm(view->scene, tube) * pixels_per_cm(&view->up);
        if (tube_class(view->scene, tube) != class || fabs(own_width - width) > 0.01) {
            width = own_width;
            put(view->output, "%s<path class=\"%s\" stroke-width=\"%.2f\" d=\"", class ? "\"/>\n" : "",
                tube_class(view->scene, tube), width);
            class = tube_class(view->scene, tube);
            last = (Pixel){0, 0};
        }
        put(view->output, "m%g %gh0", pixel.x - last.x, pixel.y - last.y);
        last = pixel;
    }
    put(view->output, "\"/></g>\n");
}

static void draw_block(const View *view, const char *class, Extent extent)
{
    Pixel corner = pixel_at(view, extent.least_z_cm, extent.most_r_cm),
          far = pixel_at(view, extent.most_z_cm, extent.least_r_cm);
    if (extent.most_r_cm > 0)
        put(view->output, "<rect class=\"%s\" x=\"%.2f\" y=\"%.2f\" width=\"%.2f\" height=\"%.2f\"/>", class,
            corner.x, corner.y, far.x - corner.x, far.y - corner.y);
}

static void draw_detector(const View *view)
{
    if (view->is_along) {
        put(view->output, "<g class=\"tubes\">");
        draw_block(view, "axial", extent_of(view->scene, false));
        draw_block(view, "skewed", extent_of(view->scene, true));
        put(view->output, "</g>\n");
    } else {
        draw_tubes(view);
    }
    const TfTarget *target = &view->scene->settings.target;
    put(view->output, "<path class=\"target\" d=\"");
    put_point(view, 'M', (Spot){target->x_cm, target->y_cm, target->z_cm});
    put(view->output, "h0\"/>\n");
}

/* For the page's slider. */
static void put_times(Output *output, const Scene *scene, double first_ns, double last_ns)
{
    if (scene->settings.kind != TF_EVENT_DRIFTS)
        put(output, " data-time=\"%.1f %.1f\"", first_ns, last_ns);
}

static void open_hit(const View *view, const SceneHit *hit, const SceneTrack *track, const Touch *touch)
{
    const Scene *scene = view->scene;
    bool is_foreign = track && track->particle != NO_PARTICLE && track->particle != hit->particle;
    put(view->output, "<g class=\"hit%s%s", scene_is_missed(scene, hit->particle) ? " missed" : "",
        is_foreign ? " foreign" : "");
    if (hit->particle != NO_PARTICLE)
        put(view->output, " p%u\" data-particle=\"%" PRId64, hit->particle % COLOURS,
            scene->truth.particles[hit->particle].id);
    put(view->output, "\"");
    put_times(view->output, scene, scene_raw_ns(scene, hit), scene_raw_ns(scene, hit));
    put(view->output, ">");
    describe_hit(view->output, scene, hit, track, touch);
}

/* `track` and `touch` are NULL for a hit on no track. */
static void draw_hit_across(const View *view, const SceneHit *hit, const SceneTrack *track,
                            const Touch *touch)
{
    Spot wire = touch ? touch->wire : wire_at(hit->tube, NAN);
    double drift_cm = touch ? touch->drift_cm : hit->drift_cm;
    open_hit(view, hit, track, touch);
    if (tube_is_skewed(hit->tube) && !(touch && isfinite(touch->path_cm)))
        draw_line(view, "wire", wire_at(hit->tube, -INFINITY), wire_at(hit->tube, INFINITY));
    draw_circle(view, "tube", wire, cell_radius_cm(view->scene, hit->tube));
    if (isfinite(drift_cm))
        draw_circle(view, "drift", wire, drift_cm);
    put(view->output, "</g>\n");
}

/* Only a skewed hit has a z of its own. */
static void draw_hit_along(const View *view, const SceneTrack *track, const Touch *touch)
{
    if (!isfinite(touch->wire_z_cm))
        return;
    Spot from = line_at(&track->line, touch->path_cm), to = from;
    from.z_cm = touch->wire_z_cm - touch->wire_reach_cm;
    to.z_cm = touch->wire_z_cm + touch->wire_reach_cm;
    open_hit(view, touch->hit, track, touch);
    draw_line(view, "drift", from, to);
    put(view->output, "</g>\n");
}

static void put_leg(const View *view, const Line *line, double from_cm, double to_cm)
{
    double length_cm = to_cm - from_cm, curvature_per_cm = leg_at(line, to_cm).curvature_per_cm,
           bend = fabs(curvature_per_cm);
    bool has_arcs = !view->is_along && bend * FARTHEST_PIXELS > pixels_per_cm(&view->up);
    int steps = 1 + (int)fmin(has_arcs ? length_cm * bend : length_cm / 1.5, MAX_LINE_STEPS);
    for (int step = 1; step <= steps; step++) {
        if (has_arcs)
            put(view->output, "A%.2f %.2f 0 0 %d", pixels_per_cm(&view->up) / bend,
                pixels_per_cm(&view->up) / bend, curvature_per_cm < 0);
        put_point(view, has_arcs ? ' ' : 'L', line_at(line, from_cm + length_cm * step / steps));
    }
}

static void put_helix(const View *view, const SceneTrack *track)
{
    const Line *line = &track->line;
    bool passes_kink = has_kink(track) && track->from_cm < line->joint_cm && line->joint_cm < track->to_cm;
    put_point(view, 'M', line_at(line, track->from_cm));
    if (passes_kink)
        put_leg(view, line, track->from_cm, line->joint_cm);
    put_leg(view, line, passes_kink ? line->joint_cm : track->from_cm, track->to_cm);
}

/* Joins the hits that no helix describes. A skewed hit's place is then too vague, unless it has only those.
 */
static void draw_trail(const View *view, const SceneTrack *track)
{
    int32_t first = track->helix_touches ? track->helix_touches - 1 : 0, axial = 0;
    for (int32_t i = first; i < track->touch_count; i++)
        axial += !tube_is_skewed(track->touches[i].hit->tube);
    const Spot *last = NULL;
    put(view->output, "<path class=\"trail\" d=\"");
    for (int32_t i = first; i < track->touch_count; i++)
        if (axial < 2 || i < track->helix_touches || !tube_is_skewed(track->touches[i].hit->tube)) {
            const Spot *next = &track->touches[i].wire;
            bool joins = last && hypot(next->x_cm - last->x_cm, next->y_cm - last->y_cm) < LONGEST_STEP_CM;
            put_point(view, joins ? 'L' : 'M', *next);
            last = next;
        }
    put(view->output, "\"/>\n");
}

static void widen_to_hits(const Scene *scene, const SceneTrack *track, double *first_ns, double *last_ns)
{
    for (int32_t i = 0; i < track->touch_count; i++) {
        *first_ns = fmin(*first_ns, scene_raw_ns(scene, track->touches[i].hit));
        *last_ns = fmax(*last_ns, scene_raw_ns(scene, track->touches[i].hit));
    }
}

void open_vertex_group(Output *output, const Scene *scene, const SceneVertex *vertex)
{
    const SceneTrack *tracks = scene->tracks.items;
    double first_ns = INFINITY, last_ns = -INFINITY;
    for (const SceneTrack *track = tracks; track < tracks + scene->tracks.count; track++)
        if (comes_from(track, vertex))
            widen_to_hits(scene, track, &first_ns, &last_ns);
    put(output, "<g class=\"vertex %s%s\"", vertex->is_v0 ? "v0" : "primary",
        vertex->quality < ACCEPTED_QUALITY ? " doubtful" : "");
    put_times(output, scene, first_ns, last_ns);
    put(output, ">");
    describe_vertex(output, vertex);
}

void open_track_group(Output *output, const Scene *scene, const SceneTrack *track)
{
    double first_ns = INFINITY, last_ns = -INFINITY;
    widen_to_hits(scene, track, &first_ns, &last_ns);
    put(output, "<g class=\"track c%d%s", (int)((track - (const SceneTrack *)scene->tracks.items) % COLOURS),
        track->verdict == VERDICT_GHOST ? " ghost" : "");
    if (track->as_particle.quality < ACCEPTED_QUALITY)
        put(output, " doubtful");
    if (track->track.has_event_id)
        put(output, " e%d", (int)((uint64_t)track->track.event_id % COLOURS));
    if (track->particle != NO_PARTICLE)
        put(output, " p%u", track->particle % COLOURS);
    put(output, "\" data-track=\"%" PRId64 "\"", track->id);
    put_times(output, scene, first_ns, last_ns);
    put(output, ">");
    describe_track(output, scene, track);
}

static void draw_track(const View *view, const SceneTrack *track)
{
    open_track_group(view->output, view->scene, track);
    if (track->helix_touches && !(view->is_along && isnan(track->track.tan_lambda))) {
        put(view->output, "<path class=\"helix\" d=\"");
        put_helix(view, track);
        put(view->output, "\"/>\n");
        if (has_kink(track)) {
            put(view->output, "<path class=\"kink\" d=\"");
            put_point(view, 'M', track->line.joint);
            put(view->output, KINK_SHAPE "\"/>\n");
        }
    }
    if (!view->is_along && track->helix_touches < track->touch_count)
        draw_trail(view, track);
    for (const Touch *touch = track->touches; touch < track->touches + track->touch_count; touch++)
        if (view->is_along)
            draw_hit_along(view, track, touch);
        else
            draw_hit_across(view, touch->hit, track, touch);
    put(view->output, "</g>\n");
}

/* Its bars are its errors. A V0 also has its parent's flight, and each daughter's way to its hits. */
static void draw_vertex(const View *view, const SceneVertex *vertex)
{
    const Scene *scene = view->scene;
    const SceneTrack *tracks = scene->tracks.items;
    Spot spot = vertex->spot, sigma = vertex->sigma;
    if (view->is_along && isnan(spot.z_cm))
        return;
    open_vertex_group(view->output, scene, vertex);
    const TfTarget *target = &scene->settings.target;
    if (vertex->is_v0)
        draw_line(view, "flight", (Spot){target->x_cm, target->y_cm, target->z_cm}, spot);
    for (const SceneTrack *track = tracks; vertex->is_v0 && track < tracks + scene->tracks.count; track++) {
        if (!comes_from(track, vertex) || !track->helix_touches ||
            (view->is_along && isnan(track->track.tan_lambda)))
            continue;
        SceneTrack stem = *track;
        stem.from_cm = path_to(track, spot);
        stem.to_cm = track->from_cm;
        if (!(stem.from_cm < stem.to_cm))
            continue;
        put(view->output, "<path class=\"stem c%d\" d=\"", (int)((track - tracks) % COLOURS));
        put_helix(view, &stem);
        put(view->output, "\"/>");
    }
    Pixel at = project(view, spot);
    double wide = bounded((view->is_along ? sigma.z_cm : sigma.x_cm) * pixels_per_cm(&view->right)),
           high = bounded((view->is_along ? hypot(sigma.x_cm, sigma.y_cm) / M_SQRT2 : sigma.y_cm) *
                          pixels_per_cm(&view->up));
    if (isfinite(sigma.x_cm + sigma.y_cm + (view->is_along ? sigma.z_cm : 0)))
        put(view->output, "<path class=\"bars\" d=\"M%.2f %.2fh%.2fM%.2f %.2fv%.2f\"/>", at.x - wide, at.y,
            2 * wide, at.x, at.y - high, 2 * high);
    put(view->output,
        "<path class=\"rim\" d=\"M%.2f %.2fh0\"/><path class=\"core\" d=\"M%.2f %.2fh0\"/></g>\n", at.x, at.y,
        at.x, at.y);
}

static void draw_marks(const View *view)
{
    const Scene *scene = view->scene;
    const SceneHit *hits = scene->hits.items;
    put(view->output, "<g class=\"loose\">\n");
    for (size_t i = 0; !view->is_along && i < scene->hits.count; i++)
        if (hits[i].is_selected && !hits[i].is_on_track)
            draw_hit_across(view, &hits[i], NULL, NULL);
    put(view->output, "</g>\n<g class=\"tracks\">\n");
    for (size_t i = 0; i < scene->tracks.count; i++)
        draw_track(view, (const SceneTrack *)scene->tracks.items + i);
    put(view->output, "</g>\n<g class=\"skewlets\">\n");
    for (size_t i = 0; i < scene->skewlets.count; i++) {
        const SceneSkewlet *skewlet = (const SceneSkewlet *)scene->skewlets.items + i;
        put(view->output, "<path class=\"skewlet\" d=\"");
        put_point(view, 'M', skewlet->spot);
        put(view->output, "h0\"");
        put_times(view->output, scene, skewlet->first_ns, skewlet->last_ns);
        put(view->output, ">");
        describe_skewlet(view->output, skewlet);
        put(view->output, "</path>\n");
    }
    put(view->output, "</g>\n<g class=\"vertices\">\n");
    for (size_t i = 0; i < scene->vertices.count; i++)
        draw_vertex(view, (const SceneVertex *)scene->vertices.items + i);
    put(view->output, "</g>\n");
}

/* page.js draws them anew as it zooms. */
static void draw_ticks(const View *view, const Axis *axis)
{
    int step_cm = 10 * (int)ceil(5 / pixels_per_cm(axis)), bottom = view->up.pixels;
    for (int cm = (int)ceil(axis->from_cm / step_cm) * step_cm; cm <= axis->to_cm; cm += step_cm) {
        Pixel at = pixel_at(view, cm, cm);
        if (axis == &view->right)
            put(view->output, "<path d=\"M%.1f %dv5\"/><text x=\"%.1f\" y=\"%d\">%d</text>", at.x, bottom,
                at.x, bottom + 18, cm);
        else
            put(view->output, "<path d=\"M0 %.1fh-5\"/><text class=\"end\" x=\"-8\" y=\"%.1f\">%d</text>",
                at.y, at.y + 4, cm);
    }
}

void draw_view(const View *view, int left, int top)
{
    Output *output = view->output;
    const Axis *right = &view->right, *up = &view->up;
    put(output, "<g class=\"view\" id=\"%s\" transform=\"translate(%d %d)\" data-cm=\"%g %g %g %g\">\n",
        view->is_along ? "along" : "across", left, top, right->from_cm, right->to_cm, up->from_cm, up->to_cm);
    put(output, "<rect class=\"frame\" width=\"%d\" height=\"%d\"/>\n", right->pixels, up->pixels);
    put(output, "<svg width=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\">\n", right->pixels, up->pixels,
        right->pixels, up->pixels);
    draw_detector(view);
    draw_marks(view);
    put(output, "</svg>\n<path class=\"border\" d=\"M0 0h%dv%dH0z\"/>\n<g class=\"ticks\">", right->pixels,
        up->pixels);
    draw_ticks(view, right);
    draw_ticks(view, up);
    put(output, "</g>\n<text class=\"middle\" x=\"%d\" y=\"%d\">%s, cm</text>\n", right->pixels / 2,
        up->pixels + 36, right->name);
    put(output, "<text class=\"middle\" transform=\"translate(-36 %d) rotate(-90)\">%s, cm</text>\n</g>\n",
        up->pixels / 2, up->name);
}
