#include "cli/commands/command.h"
#include "cli/io/setup_files.h"

static const char help[] =
    "Usage: tripletfinder geometry [-g TUBES.csv] [-o FILE]\n"
    "\n"
    "Prints the tube table as CSV: tube_id, layer, sector, the centre (x_cm, y_cm, z_cm), the\n"
    "wire's direction (dx, dy, dz), half_length_cm, and cell_radius_cm if the table has it.\n"
    "Any command's -g reads it back unchanged.\n"
    "\n"
    "  -g, --geometry TUBES.csv  check and print this table (default: PANDA's 4,542 tubes)\n"
    "  -o, --output FILE         default: standard output\n"
    "  -h, --help\n"
    "\n"
    "Examples:\n"
    "  tripletfinder geometry -o tubes.csv\n"
    "  tripletfinder geometry | awk -F, 'NR == 1 || $2 < 8' > inner-layers.csv\n";

static bool print_tubes(const char *geometry_path, const char *output_path, TfError *error)
{
    TubeTable table;
    if (!tubes_load(geometry_path, &table, error))
        return false;
    Output *output = output_open(output_path, (const char *[]){geometry_path, NULL}, error);
    bool written = output && tubes_write(&table, output, error);
    tubes_free(&table);
    if (written)
        return output_commit(output, error);
    output_discard(output);
    return false;
}

int command_geometry(int argc, char **argv)
{
    static const struct option options[] = {{"geometry", required_argument, NULL, 'g'},
                                            {"output", required_argument, NULL, 'o'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    const char *geometry_path = NULL, *output_path = NULL;
    for (int code; (code = next_option(argc, argv, ":g:o:h", options)) != -1;) {
        if (code == 'g') {
            geometry_path = optarg;
        } else if (code == 'o') {
            output_path = optarg;
        } else if (code == 'h') {
            return print_help(help);
        } else {
            return report_bad_option("geometry", code, argv);
        }
    }
    if (optind < argc)
        return report_usage("geometry", "unexpected argument '%s'; a tube table goes after -g", argv[optind]);
    TfError error;
    return print_tubes(geometry_path, output_path, &error) ? EXIT_DONE : report_failure(&error);
}
