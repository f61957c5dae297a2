// RIDGELOSS_API marks what a shared library exports. The CMake target and the pkg-config file
// define RIDGELOSS_SHARED where it applies.
#pragma once

#if !defined(RIDGELOSS_SHARED)
#define RIDGELOSS_API
#elif !defined(_WIN32)
#define RIDGELOSS_API __attribute__((visibility("default")))
#elif defined(ridgeloss_EXPORTS)
#define RIDGELOSS_API __declspec(dllexport)
#else
#define RIDGELOSS_API __declspec(dllimport)
#endif
