/* Turns the settings into the numbers that the stages work with. */
#ifndef DETECTOR_PHYSICS_H
#define DETECTOR_PHYSICS_H

#include "layout.h"
#include "tripletfinder.h"

/* physics_for needs settings that have passed the first check, and its result must pass the second. */
bool check_physics_settings(const TfSettings *settings, TfError *error);
Physics physics_for(const TfSettings *settings, const Detector *detector);
bool check_windows(const Physics *physics, const Detector *detector, TfError *error);

#endif
