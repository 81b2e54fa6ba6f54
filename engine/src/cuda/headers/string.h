// NVRTC declares memcpy and memset by itself.
#pragma once
#include <stddef.h>

namespace std {
using ::memcpy; using ::memset;
}
