// NVRTC declares printf by itself.
#pragma once
#include <stddef.h>

namespace std {
using ::printf;
}
