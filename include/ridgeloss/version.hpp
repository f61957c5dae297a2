#pragma once

// Macros, so that #if can test them. The build takes its version from here.
// NOLINTBEGIN(modernize-macro-to-enum)
#define RIDGELOSS_VERSION_MAJOR 0
#define RIDGELOSS_VERSION_MINOR 3
#define RIDGELOSS_VERSION_PATCH 0
// NOLINTEND(modernize-macro-to-enum)
