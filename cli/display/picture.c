/* Lays out the picture: a heading, the two views, a legend and a table of the tracks. */
#include "cli/display/picture.h"

#include "cli/display/labels.h"
#include "cli/display/views.h"
#include "finder/base/embed.h"

#include <string.h>

EMBED(picture_style, "cli/display/picture.css");
EMBED(page_markup, "cli/display/page.html");
EMBED(page_style, "cli/display/page.css");
EMBED(page_script, "cli/display/page.js");

enum {
    WIDTH = 1440,
    HEIGHT = 780,
    TOP = 62,
    LEFT = 56,
    ACROSS_PIXELS = 670,
    RIGHT_LEFT = LEFT + ACROSS_PIXELS + 66,
    ALONG_WIDTH = WIDTH - RIGHT_LEFT - 16,
    ALONG_HEIGHT = 300,
    LEGEND_TOP = TOP + ALONG_HEIGHT + 66,
    ROW_PIXELS = 19,
    V0_ROWS = 3
};

#define SAMPLE_TUBE "<circle class=\"tube\" cx=\"10\" r=\"6\"/>"
#define SAMPLE_VERTEX "<path class=\"rim\" d=\"M14 0h0\"/><path class=\"core\" d=\"M14 0h0\"/>"
#define SAMPLE_LINE(class) "<path class=\"" class "\" d=\"M0 0h20\"/>"

/* Returns where it ends. */
static int draw_legend(Output *output, const Scene *scene)
{
    const struct {
        const char *class, *mark, *text;
        bool applies;
    } entries[] = {
        {"c0", SAMPLE_LINE("helix"), "track", true},
        {"c0", SAMPLE_TUBE "<circle class=\"drift\" cx=\"10\" r=\"3.5\"/>", "its hit and drift circle", true},
        {"c0", SAMPLE_LINE("trail"), "stub, or a curler's later turns", true},
        {"", "<path class=\"skewlet\" d=\"M10 0h0\"/>", "skewlet", scene->detector.shape == HEXAGON},
        {"", SAMPLE_TUBE, "any other hit", true},
        {"", SAMPLE_LINE("wire") SAMPLE_TUBE, "skewed hit, along its wire", true},
        {"c0", SAMPLE_LINE("drift"), "skewed hit's z ± drift", true},
        {"primary", SAMPLE_VERTEX, "primary vertex", scene->has_vertices},
        {"v0", SAMPLE_LINE("flight") SAMPLE_VERTEX, "V0, and its flight", scene->has_vertices},
        {"", "<path class=\"kink\" d=\"M10 0" KINK_SHAPE "\"/>", "kink", scene->has_particles},
        {"c0 doubtful", SAMPLE_LINE("helix"), "quality under 0.5", scene->has_particles},
        {"ghost", SAMPLE_LINE("helix"), "ghost", scene->matching.matches},
        {"missed", SAMPLE_TUBE, "hit of a missed particle", scene->matching.matches},
        {"c0 foreign", SAMPLE_TUBE, "hit of another particle", scene->matching.matches},
        {"tubes", "<path class=\"off\" stroke-width=\"12\" d=\"M10 0h0\"/>", "dead or noisy tube",
         scene->detector.dead_count},
    };
    int count = 0;
    put(output, "<g class=\"legend\">\n");
    for (size_t i = 0; i < sizeof entries / sizeof *entries; i++)
        if (entries[i].applies) {
            put(output,
                "<g class=\"%s\" transform=\"translate(%d %d)\">%s<text x=\"27\" y=\"4\">%s</text></g>\n",
                entries[i].class, RIGHT_LEFT + (int[]){0, 200, 410}[count % 3],
                LEGEND_TOP + count / 3 * ROW_PIXELS, entries[i].mark, entries[i].text);
            count++;
        }
    put(output, "</g>\n");
    return LEGEND_TOP + (count + 2) / 3 * ROW_PIXELS;
}

/* The first few; returns where they end. */
static int draw_v0_list(Output *output, const Scene *scene, int top)
{
    const SceneVertex *vertices = scene->vertices.items;
    int rows = 0;
    for (size_t i = 0; i < scene->vertices.count && rows < V0_ROWS; i++)
        if (vertices[i].is_v0) {
            open_vertex_group(output, scene, &vertices[i]);
            put(output, "<text x=\"%d\" y=\"%d\">", RIGHT_LEFT, top + 12 + rows++ * ROW_PIXELS);
            put_v0_line(output, &vertices[i]);
            put(output, "</text></g>\n");
        }
    return top + rows * ROW_PIXELS + (rows ? 6 : 0);
}

/* On the page all rows are there, and its script picks those that show. */
static void draw_table(Output *output, const Scene *scene, int top, bool has_all_rows)
{
    /* 0 leaves a cell out. */
    const int truth_end = scene->has_truth ? ALONG_WIDTH : 0;
    const int plain_ends[TRACK_CELLS] = {72, 150, 188, 280, 330, 430, 495, 0, truth_end};
    const int particle_ends[TRACK_CELLS] = {62, 148, 182, 274, 320, 406, 460, 520, truth_end};
    const int *cell_ends = scene->has_particles ? particle_ends : plain_ends;
    size_t count = scene->tracks.count, most_rows = (size_t)(HEIGHT - top - 8) / ROW_PIXELS - 1;
    if (!count)
        return;
    put(output,
        "<g id=\"table\" class=\"end\" transform=\"translate(%d %d)\" data-rows=\"%zu %d\">\n<g "
        "class=\"bold\">",
        RIGHT_LEFT, top, most_rows, ROW_PIXELS);
    for (int cell = 0; cell < TRACK_CELLS; cell++)
        if (cell_ends[cell])
            put(output, "<text x=\"%d\">%s</text>", cell_ends[cell], track_cell_names[cell]);
    put(output, "</g>\n");
    for (size_t row = 0; row < count && (has_all_rows || row < most_rows); row++) {
        const SceneTrack *track = (const SceneTrack *)scene->tracks.items + row;
        open_track_group(output, scene, track);
        put(output,
            "<g transform=\"translate(0 %zu)\"><rect class=\"row\" y=\"-14\" width=\"%d\" height=\"%d\"/>",
            (row + 1) * ROW_PIXELS, ALONG_WIDTH, ROW_PIXELS);
        put(output, "<path class=\"%s\" d=\"M0 -4h20\"/>", track->helix_touches ? "helix" : "trail");
        for (int cell = 0; cell < TRACK_CELLS; cell++) {
            if (!cell_ends[cell])
                continue;
            put(output, "<text x=\"%d\">", cell_ends[cell]);
            put_track_cell(output, scene, track, cell);
            put(output, "</text>");
        }
        put(output, "</g></g>\n");
    }
    put(output, "<text id=\"more\" class=\"faint\" x=\"%d\" y=\"%zu\">", ALONG_WIDTH,
        (most_rows + 1) * ROW_PIXELS);
    if (count > most_rows)
        put(output, "and %zu more", count - most_rows);
    put(output, "</text>\n</g>\n");
}

static void draw_picture(Output *output, const Scene *scene, bool is_on_page)
{
    put(output,
        "<svg xmlns=\"http://www.w3.org/2000/svg\" id=\"picture\" class=\"truth\" width=\"%d\" height=\"%d\" "
        "viewBox=\"0 0 %d %d\" data-origin=\"",
        WIDTH, HEIGHT, WIDTH, HEIGHT);
    put_time(output, scene->origin_ns, 0);
    put(output, "\">\n<style>\n%s</style>\n<rect width=\"%d\" height=\"%d\" fill=\"white\"/>\n",
        picture_style, WIDTH, HEIGHT);
    put(output, "<text id=\"heading\" x=\"%d\" y=\"28\">", LEFT);
    put_heading(output, scene);
    put(output, "</text>\n<text id=\"counts\" class=\"faint\" x=\"%d\" y=\"49\">", LEFT);
    put_counts(output, scene);
    put(output, "</text>\n");
    View across = view_across(output, scene, ACROSS_PIXELS),
         along = view_along(output, scene, ALONG_WIDTH, ALONG_HEIGHT);
    draw_view(&across, LEFT, TOP);
    draw_view(&along, RIGHT_LEFT, TOP);
    draw_table(output, scene, draw_v0_list(output, scene, draw_legend(output, scene)) + ROW_PIXELS,
               is_on_page);
    put(output, "</svg>\n");
}

void write_picture(Output *output, const Scene *scene)
{
    draw_picture(output, scene, false);
}

/* The markup has {{title}}, {{style}}, {{picture}} and {{script}} where those go. */
void write_page(Output *output, const Scene *scene)
{
    const char *rest = page_markup;
    for (const char *gap; (gap = strstr(rest, "{{")); rest = strstr(gap, "}}") + 2) {
        put(output, "%.*s", (int)(gap - rest), rest);
        if (strstr(gap, "{{title}}") == gap)
            put_heading(output, scene);
        else if (strstr(gap, "{{picture}}") == gap)
            draw_picture(output, scene, true);
        else
            put(output, "%s", strstr(gap, "{{style}}") == gap ? page_style : page_script);
    }
    put(output, "%s", rest);
}
