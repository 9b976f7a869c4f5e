#include "cli/commands/command.h"

#include "finder/base/error.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <omp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CLEAR_REST "\033[K"
#define CLEAR_LINE "\r" CLEAR_REST

static atomic_bool shows_progress;

void note(const char *format, ...)
{
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    (void)fprintf(stderr, "%stripletfinder: %s\n", shows_progress ? CLEAR_LINE : "", line);
}

void note_warning(void *context, const char *line)
{
    (void)context;
    note("warning: %s", line);
}

void note_progress(const char *format, ...)
{
    char line[128];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    shows_progress = true;
    (void)fprintf(stderr, "\r%s" CLEAR_REST, line);
}

void clear_progress(void)
{
    if (atomic_exchange(&shows_progress, false))
        (void)fputs(CLEAR_LINE, stderr);
}

int report_failure(const TfError *error)
{
    note("%s", error->text);
    return EXIT_FAILED;
}

int report_usage(const char *command, const char *format, ...)
{
    char cause[512];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    note("%s (see 'tripletfinder %s --help')", cause, command);
    return EXIT_USAGE;
}

int next_option(int argc, char **argv, const char *letters, const struct option *options)
{
    int index = -1, code = getopt_long(argc, argv, letters, options, &index);
    if (index < 0)
        return code;
    int place = optind - 1 - (optarg == argv[optind - 1]);
    if (strcspn(argv[place], "=") == strlen("--") + strlen(options[index].name))
        return code;
    optind = place + 1;
    return '?';
}

int print_help(const char *help)
{
    (void)fputs(help, stdout);
    return finish_standard_output();
}

int report_bad_option(const char *command, int code, char **argv)
{
    const char *word = argv[optind - 1];
    if (code == ':')
        return report_usage(command, "option '%s' needs a value", word);
    if (optopt && strncmp(word, "--", 2) != 0)
        return report_usage(command, "unknown option '-%c'", optopt);
    return report_usage(command, "unknown option '%s'", word);
}

/* OMP_WAIT_POLICY cannot be set once a program runs, but libgomp hardly spins while it has more threads than
 * cores. This team stays, asleep. */
void calm_idle_threads(int64_t hits)
{
    enum { MANY_HITS = 1 << 23 };
    static bool are_calm;
    if (are_calm || hits < MANY_HITS)
        return;
    are_calm = true;
#pragma omp parallel num_threads(omp_get_num_procs() + 1)
    {
#pragma omp barrier
    }
}

int finish_standard_output(void)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return EXIT_DONE;
    note("cannot write to standard output: %s", strerror(errno));
    return EXIT_FAILED;
}

bool option_integer(const char *option, const char *text, int64_t least, int64_t most, int64_t *value,
                    TfError *error)
{
    char *end = NULL;
    errno = 0;
    *value = strtoll(text, &end, 10);
    bool whole = end != text && !*end && !errno;
    if (!whole) { /* people write counts as 1e6 */
        double number = strtod(text, &end);
        whole = end != text && !*end && fabs(number) < 0x1p53 && number == floor(number);
        *value = whole ? (int64_t)number : 0;
    }
    if (whole && *value >= least && *value <= most)
        return true;
    return fail(error, "%s takes a whole number from %" PRId64 " to %" PRId64 ", not '%s'", option, least,
                most, text);
}

bool option_number(const char *option, const char *text, double least, double most, double *value,
                   TfError *error)
{
    char *end = NULL;
    *value = strtod(text, &end);
    if (end != text && !*end && *value >= least && *value <= most)
        return true;
    return fail(error, "%s takes a number from %g to %g, not '%s'", option, least, most, text);
}

bool option_lengths(const char *option, const char *text, double least_cm, double *const *values, int count,
                    TfError *error)
{
    for (int read = 0; read < count; read++, text++) {
        char word[64];
        size_t length = strcspn(text, ",");
        if (length >= sizeof word || (text[length] == ',') != (read + 1 < count))
            return fail(error, "%s takes %d numbers with commas between them", option, count);
        (void)snprintf(word, sizeof word, "%.*s", (int)length, text);
        if (!option_number(option, word, least_cm, 1000, values[read], error))
            return false;
        text += length;
    }
    return true;
}

bool option_choice(const char *option, const char *text, const char *const *names, int *index, TfError *error)
{
    char choices[256] = "";
    for (int i = 0; names[i]; i++) {
        if (strcmp(text, names[i]) == 0) {
            *index = i;
            return true;
        }
        size_t used = strlen(choices);
        (void)snprintf(choices + used, sizeof choices - used, "%s%s", i ? ", " : "", names[i]);
    }
    return fail(error, "%s takes one of %s, not '%s'", option, choices, text);
}
