// The toolkit's <cuda/std/...> headers define the same macros, with other spellings of the same values.
#pragma once

#if __has_include(<cuda/std/climits>)
#pragma nv_diag_suppress 47
#endif
