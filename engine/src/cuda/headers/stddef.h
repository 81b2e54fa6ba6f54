// NVRTC declares size_t, ptrdiff_t and NULL by itself.
#pragma once

namespace std {
using ::size_t;
using ::ptrdiff_t;
typedef decltype(nullptr) nullptr_t;
}

#ifndef offsetof
#define offsetof(type, member) ((size_t)__INTADDR__(&((type*)0)->member))
#endif
