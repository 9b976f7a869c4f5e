#include "cli/display/alignment_plot.h"

#include "cli/display/pen.h"

#include <math.h>
#include <stdio.h>

enum { SIDE = 360, MARGIN = 80, TOP = 90, PANELS = 3, HEIGHT = TOP + SIDE + 60 };
enum { BEFORE, AFTER, STATES };
static const char *const state_names[STATES] = {"before", "after"};

/* The ranges of its axes, and the steps between their ticks. */
typedef struct {
    double from, to, step;
    const char *label;
} Scale;

typedef struct {
    Scale x, y;
} Panel;

static double x_px(const Panel *panel, double x)
{
    return SIDE * (x - panel->x.from) / (panel->x.to - panel->x.from);
}

static double y_px(const Panel *panel, double y)
{
    return SIDE * (panel->y.to - y) / (panel->y.to - panel->y.from);
}

/* The least of 1, 2, 5, 10 and so on that is at least `value`. */
static double round_up(double value)
{
    double power = pow(10, floor(log10(value)));
    return power * (value <= power ? 1 : value <= 2 * power ? 2 : value <= 5 * power ? 5 : 10);
}

static Scale scale_to(double most, bool both_ways, const char *label)
{
    double step = round_up(most / (both_ways ? 4 : 6)), to = step * ceil(most / step);
    return (Scale){both_ways ? -to : 0, to, step, label};
}

static void open_panel(Output *output, int place, const char *title, const Panel *panel)
{
    put(output, "<g transform=\"translate(%d %d)\">\n<text class=\"title\" y=\"-10\">%s</text>\n",
        MARGIN + place * (SIDE + MARGIN), TOP, title);
    for (long tick = lround(ceil(panel->x.from / panel->x.step)); (double)tick * panel->x.step <= panel->x.to;
         tick++) {
        double value = (double)tick * panel->x.step, x = x_px(panel, value);
        put(output,
            "<path class=\"grid\" d=\"M%.1f 0v%d\"/><text class=\"middle\" x=\"%.1f\" y=\"%d\">%g</text>\n",
            x, SIDE, x, SIDE + 17, value);
    }
    for (long tick = lround(ceil(panel->y.from / panel->y.step - 1e-6));
         (double)tick <= panel->y.to / panel->y.step + 1e-6; tick++) {
        double value = (double)tick * panel->y.step, y = y_px(panel, value);
        put(output,
            "<path class=\"grid\" d=\"M0 %.1fh%d\"/><text class=\"end\" x=\"-6\" y=\"%.1f\">%g</text>\n", y,
            SIDE, y + 4, value);
    }
    put(output,
        "<path class=\"border\" d=\"M0 0H%dV%dH0z\"/>\n<text class=\"middle\" x=\"%d\" y=\"%d\">%s</text>\n"
        "<text class=\"middle\" transform=\"translate(-42 %d) rotate(-90)\">%s</text>\n",
        SIDE, SIDE, SIDE / 2, SIDE + 38, panel->x.label, SIDE / 2, panel->y.label);
}

static void put_key(Output *output, int state, double value_cm)
{
    put(output, "<text class=\"%s\" x=\"8\" y=\"%d\">%s: %.0f &#181;m</text>\n", state_names[state],
        18 + 17 * state, state_names[state], 1e4 * value_cm);
}

static void plot_hits(Output *output, const Residuals *const *states)
{
    double reach_um = 1e4 * RESIDUAL_REACH_CM, most_pct = 1;
    for (int state = 0; state < STATES; state++)
        for (int bin = 0; bin < RESIDUAL_BINS; bin++)
            most_pct = fmax(most_pct, 100 * states[state]->bins[bin] / states[state]->hits);
    Panel panel = {{-reach_um, reach_um, reach_um / 2, "residual, &#181;m"},
                   scale_to(most_pct, false, "% of the hits")};
    open_panel(output, 0, "Hits, and their width", &panel);
    for (int state = 0; state < STATES; state++) {
        put(output, "<path class=\"%s\" d=\"M0 %d", state_names[state], SIDE);
        for (int bin = 0; bin < RESIDUAL_BINS; bin++)
            put(output, "V%.1fh%g",
                y_px(&panel, 100 * states[state]->bins[bin] / fmax(states[state]->hits, 1)),
                (double)SIDE / RESIDUAL_BINS);
        put(output, "\"/>\n");
        put_key(output, state, residual_width_cm(states[state]));
    }
    put(output, "</g>\n");
}

static void plot_rows(Output *output, const Residuals *const *states, int32_t rows_per_layer)
{
    double most_um = 10, layers = 1, rms_cm[STATES];
    for (int state = 0; state < STATES; state++) {
        double sum_cm2 = 0, rows = 0;
        for (int row = 0; row < ROWS; row++) {
            double mean_cm = row_mean_cm(&states[state]->rows[row]);
            if (isnan(mean_cm))
                continue;
            most_um = fmax(most_um, 1.25e4 * fabs(mean_cm)); /* with room for the key */
            layers = fmax(layers, ceil((row + 1.0) / rows_per_layer));
            sum_cm2 += mean_cm * mean_cm, rows++;
        }
        rms_cm[state] = sqrt(sum_cm2 / fmax(rows, 1));
    }
    Panel panel = {
        {0, layers, round_up(layers / 6), rows_per_layer > 1 ? "layer, and within it sector" : "layer"},
        scale_to(most_um, true, "mean residual, &#181;m")};
    open_panel(output, 1, "Rows, and their root mean square", &panel);
    for (int state = 0; state < STATES; state++) {
        for (int row = 0; row < ROWS; row++) {
            double mean_cm = row_mean_cm(&states[state]->rows[row]);
            if (!isnan(mean_cm))
                put(output, "<circle class=\"%s\" cx=\"%.1f\" cy=\"%.1f\" r=\"2.2\"/>\n", state_names[state],
                    x_px(&panel, (row + 0.5) / rows_per_layer), y_px(&panel, 1e4 * mean_cm));
        }
        put_key(output, state, rms_cm[state]);
    }
    put(output, "</g>\n");
}

static void plot_wires(Output *output, const TubeTable *after, const TfTube *before)
{
    double reach_cm = 1, most_cm = 1e-3;
    for (size_t i = 0; i < after->count; i++) {
        reach_cm = fmax(reach_cm, hypot(before[i].x_cm, before[i].y_cm));
        most_cm = fmax(most_cm,
                       hypot(after->tubes[i].x_cm - before[i].x_cm, after->tubes[i].y_cm - before[i].y_cm));
    }
    double gain = round_up(1.5 / most_cm);
    char title[64];
    (void)snprintf(title, sizeof title, "The wires' shifts, %g times their length", gain);
    Panel panel = {scale_to(reach_cm, true, "x, cm"), scale_to(reach_cm, true, "y, cm")};
    panel.x.from = panel.y.from = -(panel.x.to = panel.y.to = 1.1 * reach_cm);
    open_panel(output, 2, title, &panel);
    put(output, "<path class=\"shifts\" d=\"");
    for (size_t i = 0; i < after->count; i++) {
        const TfTube *from = &before[i], *to = &after->tubes[i];
        put(output, "M%.1f %.1fL%.1f %.1f\n", x_px(&panel, from->x_cm), y_px(&panel, from->y_cm),
            x_px(&panel, from->x_cm + gain * (to->x_cm - from->x_cm)),
            y_px(&panel, from->y_cm + gain * (to->y_cm - from->y_cm)));
    }
    put(output, "\"/>\n</g>\n");
}

void plot_alignment(const Calibration *result, const TfTube *before, Output *output)
{
    int width = PANELS * (SIDE + MARGIN) + 20;
    const Residuals *states[STATES] = {&result->unaligned_residuals, &result->residuals};
    put(output,
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d "
        "%d\">\n<style>\n"
        "text { font: 13px system-ui, \"DejaVu Sans\", sans-serif; fill: #1f2937; }\n"
        ".title { font-weight: 600; } .middle { text-anchor: middle; } .end { text-anchor: end; }\n"
        "text.before, circle.before { fill: #c2410c; } text.after, circle.after { fill: #1d4ed8; }\n"
        "path { fill: none; stroke-width: 1.5; } path.before { stroke: #c2410c; } path.after { stroke: "
        "#1d4ed8; }\n"
        ".grid { stroke: #eceef1; stroke-width: 1; } .border { stroke: #9ca3af; stroke-width: 1; }\n"
        ".shifts { stroke: #1f2937; stroke-width: 0.6; stroke-linecap: round; }\n"
        "</style>\n<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n"
        "<text class=\"title\" x=\"%d\" y=\"26\">Alignment of %zu tubes</text>\n"
        "<text x=\"%d\" y=\"46\">Fixed, as the hits cannot see them: %s</text>\n",
        width, HEIGHT, width, HEIGHT, MARGIN, result->tubes.count, MARGIN,
        list_modes(result->alignment.is_fixed).text);
    plot_hits(output, states);
    plot_rows(output, states, result->rows_per_layer);
    plot_wires(output, &result->tubes, before);
    put(output, "</svg>\n");
}
