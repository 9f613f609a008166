cdef extern from *:
    """
    #if defined(__x86_64__) && defined(__GLIBC__) && __GNUC__ >= 12 && !defined(__clang__)
    #define dispatched __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default"))) void
    #define dispatched_by_lane __attribute__((optimize("no-tree-loop-vectorize"))) dispatched
    #else
    #define dispatched void
    #define dispatched_by_lane void
    #endif
    typedef float* __restrict unshared_floats;
    """
    # A function of this "type" returns nothing, and is compiled once per instruction set.
    ctypedef void dispatched
    # The same, where the loops over LANES are to become vectors: GCC would pick the loop around them.
    ctypedef void dispatched_by_lane
    # Memory that no other argument reaches, so that a loop which writes to it can become vectors.
    ctypedef float* unshared_floats

ctypedef Py_ssize_t index

cdef enum:
    LANES = 8  # small matrices have a multiple of this many doubles per column
    MOST_MEMBERS = 32  # of a row of a Vecchia factor: a unit and its neighbours, a multiple of LANES in all
    CHUNK = 496  # rows that it whitens at once, which stay in cache
    ROTATED = 4  # rows in one pass over an eigenbasis
    BLOCK = 16  # vectors over units are padded with zeros to a multiple of this

cdef void inner_products(
    const double* left, index m, const double* right, index n, index length, double* out, index stride,
    bint lower,
) noexcept nogil
cdef void rotate(
    const float* vectors, index m, const double* rows, index n, index length, float* scratch, double* out
) noexcept nogil
cdef void gemv(
    const double* A, index rows, index columns, index stride, const double* x, double* out
) noexcept nogil
cdef void trsm(const double* L, index n, index stride, double* B, index rows, index step) noexcept nogil
cdef void scale_rows(
    const double* weights, const double* rows, index n, index length, double* out
) noexcept nogil
cdef void exp_negative(double* x, index n) noexcept nogil
cdef double shifted_inverse(const double* values, double ratio, index length, double* weights) noexcept nogil
cdef double whiten(
    const float** corners, const float* blend, const int* members, index count, const float* X, index first,
    index n, index width, double* out,
) noexcept nogil
