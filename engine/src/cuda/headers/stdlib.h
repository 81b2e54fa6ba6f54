// NVRTC declares malloc, free and abs by itself.
#pragma once
#include <stddef.h>

namespace std {
using ::malloc; using ::free; using ::abs; using ::labs; using ::llabs;
}
