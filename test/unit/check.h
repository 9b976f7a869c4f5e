/* Assertions for the unit tests. A test's main ends with `return checks_result();`. */
#ifndef TEST_UNIT_CHECK_H
#define TEST_UNIT_CHECK_H

#include <math.h>
#include <stdbool.h>
#include <stdio.h>

static int checks_run, checks_failed;

static inline bool check(bool holds, const char *what, const char *file, int line)
{
    checks_run++;
    if (!holds && checks_failed++ < 20)
        printf("%s:%d: failed: %s\n", file, line, what);
    return holds;
}

static inline bool check_near(double got, double wanted, double tolerance, const char *what, const char *file,
                              int line)
{
    char text[256];
    (void)snprintf(text, sizeof text, "%s is %.9g, wanted %.9g +- %g", what, got, wanted, tolerance);
    return check(fabs(got - wanted) <= tolerance, text, file, line);
}

static inline int checks_result(void)
{
    printf("%d checks, %d failed\n", checks_run, checks_failed);
    return checks_failed || !checks_run;
}

#define CHECK(holds) check(holds, #holds, __FILE__, __LINE__)
#define CHECK_NEAR(got, wanted, tolerance) check_near(got, wanted, tolerance, #got, __FILE__, __LINE__)

#endif
