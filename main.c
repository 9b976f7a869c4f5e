/* The program's own options, and dispatch to a subcommand. */
#include "commands/command.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
} commands[] = {
    {"convert", command_convert},

    {"geometry", command_geometry},
    {"simulate", command_simulate},
    {"score", command_score},
};

int main(int argc, char **argv)
{
    /* A closed pipe then shows as a failed write, which gets a message. */
    (void)signal(SIGPIPE, SIG_IGN);
    for (size_t i = 0; argc > 1 && i < sizeof commands / sizeof *commands; i++)
        if (strcmp(argv[1], commands[i].name) == 0 && commands[i].run)
            return commands[i].run(argc - 1, argv + 1);
    return report_usage("find", "unknown command");
}
