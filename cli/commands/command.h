/* What the subcommands share: exit codes, messages and option values. */
#ifndef COMMANDS_COMMAND_H
#define COMMANDS_COMMAND_H

#include "tripletfinder.h"

#include <getopt.h>

enum { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_USAGE = 2, EXIT_SKIPPED = 3 };

/* Each takes its own name as argv[0] and returns the exit status. */
int command_find(int argc, char **argv);
int command_calibrate(int argc, char **argv);
int command_merge(int argc, char **argv);
int command_display(int argc, char **argv);
int command_bench(int argc, char **argv);
int command_tune(int argc, char **argv);
int command_info(int argc, char **argv);
int command_simulate(int argc, char **argv);
int command_score(int argc, char **argv);
int command_geometry(int argc, char **argv);
int command_convert(int argc, char **argv);

/* Prints one line on standard error, after the program's name. */
void note(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* For HitReaderOptions.warn. */
void note_warning(void *context, const char *line);

/* For a terminal: a line that the next one, or a note, takes the place of. */
void note_progress(const char *format, ...) __attribute__((format(printf, 1, 2)));
void clear_progress(void);

/* Prints the error and returns EXIT_FAILED. */
int report_failure(const TfError *error);

/* Prints the message with a pointer to the command's help and returns EXIT_USAGE. */
int report_usage(const char *command, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* As getopt_long, but a shortened name is unknown: a later option could take it over, and find's --hits would
 * be --hits-out. `letters` must start with ':'. */
int next_option(int argc, char **argv, const char *letters, const struct option *options);

/* The usage error for its '?' or ':'. */
int report_bad_option(const char *command, int code, char **argv);

/* For the main thread, as it takes hits from a pipe. Once they are many, idle threads stop spinning on the
 * cores that the chunks and the pipe's writer need. */
void calm_idle_threads(int64_t hits);

/* Flushes standard output: EXIT_DONE, or EXIT_FAILED with a message if any write to it failed. */
int finish_standard_output(void);

/* Returns the same. */
int print_help(const char *help);

/* Option values. Each words the error, naming the option, if the text is no such value. */
bool option_integer(const char *option, const char *text, int64_t least, int64_t most, int64_t *value,
                    TfError *error);
bool option_number(const char *option, const char *text, double least, double most, double *value,
                   TfError *error);
/* Exactly `count` lengths in cm, with commas between them. */
bool option_lengths(const char *option, const char *text, double least_cm, double *const *values, int count,
                    TfError *error);
/* `names` ends with NULL. */
bool option_choice(const char *option, const char *text, const char *const *names, int *index,
                   TfError *error);

#endif
