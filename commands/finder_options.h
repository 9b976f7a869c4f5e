/* The options that find, bench and tune share. */
#ifndef COMMANDS_FINDER_OPTIONS_H
#define COMMANDS_FINDER_OPTIONS_H

#include "detector/tubes.h"
#include "io/hit_source.h"

#include <getopt.h>

typedef struct {
    TfSettings settings;
    TfSizes sizes;       /* those given as options, for every strategy */
    unsigned strategies; /* a bit for each one named */
    HitSourceOptions source;
    TubeTable tubes;
    const char *hits_path, *geometry_path, *output_path;
    bool timing, quiet;
} FinderOptions;

/* A command's own long options, whose codes start at FIRST_OWN_OPTION. */
enum { FIRST_OWN_OPTION = 1024, MAX_OWN_OPTIONS = 8 };
typedef struct {
    const char *name, *help, *examples;
    struct option options[MAX_OWN_OPTIONS];
    bool (*take)(void *context, int code, const char *value, TfError *error);
    void *context;
    bool takes_many_strategies;
} FinderCommand;

/* False if the command is over, with *status to exit with. Free options->tubes after a success. */
bool read_finder_options(const FinderCommand *command, int argc, char **argv, FinderOptions *options,
                         int *status);

/* Prints each stage's items and time, and any reruns, on standard error. */
void print_timing(const TfTally *tally);

#endif
