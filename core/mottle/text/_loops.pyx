# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False
# cython: cdivision=True
"""The inner loops that BLAS and SciPy lack. Sparse matrices must have been through `as_counts`."""

from libc.math cimport fabsf
from libc.stdint cimport int16_t, int32_t, uint8_t

cdef enum:
    WIDTH = 16

BLOCK = WIDTH


def sparse_times_block(
    const int32_t[::1] starts,
    const int32_t[::1] columns,
    const float[::1] values,
    const float[:, ::1] block,
    float[:, ::1] out,
):
    """out = rows of a CSR matrix · block, whose fixed width keeps the sums in registers."""
    cdef float sums[WIDTH]
    cdef const float* source
    cdef Py_ssize_t row, entry, lane
    if block.shape[1] != WIDTH or out.shape[1] != WIDTH or starts.shape[0] != out.shape[0] + 1:
        raise ValueError("the shapes do not match")
    with nogil:
        for row in range(out.shape[0]):
            for lane in range(WIDTH):
                sums[lane] = 0
            for entry in range(starts[row], starts[row + 1]):
                source = &block[columns[entry], 0]
                for lane in range(WIDTH):
                    sums[lane] += values[entry] * source[lane]
            for lane in range(WIDTH):
                out[row, lane] = sums[lane]


def bytes_times_vector(const uint8_t[:, ::1] codes, const int16_t[::1] vector, int32_t[::1] out):
    """out = codes · vector, for a `vector` small enough that no sum overflows."""
    cdef const uint8_t* code
    cdef const int16_t* weight = &vector[0]
    cdef int32_t total
    cdef Py_ssize_t row, column
    if codes.shape[1] != vector.shape[0] or codes.shape[0] != out.shape[0]:
        raise ValueError("the shapes do not match")
    with nogil:
        for row in range(codes.shape[0]):
            code, total = &codes[row, 0], 0
            for column in range(codes.shape[1]):
                total += <int16_t> code[column] * weight[column]
            out[row] = total


def fold_in(
    const int32_t[::1] starts,
    const int32_t[::1] columns,
    const float[::1] values,
    const float[:, ::1] phi,
    const float[::1] alpha,
    int rounds,
    float tolerance,
    float[:, ::1] out,
):
    """Each document's expected count of each topic, plus alpha, given (W, K) positive `phi`.

    Iterates theta[k] = alpha[k] + sum over w of n[w] · phi[w, k] · theta[k] / (phi[w] · theta),
    until less than `tolerance` of the document moves. K is padded with zeros to whole blocks.
    """
    cdef Py_ssize_t row, entry, k, n_topics = phi.shape[1]
    cdef float[::1] pull = alpha.copy()
    cdef float* theta
    cdef const float* word
    cdef float weight, moved, length, renewed
    if n_topics % WIDTH or not n_topics == alpha.shape[0] == out.shape[1]:
        raise ValueError("the topics do not match")
    if starts.shape[0] != out.shape[0] + 1:
        raise ValueError("the documents do not match")
    with nogil:
        for row in range(out.shape[0]):
            theta = &out[row, 0]
            for k in range(n_topics):
                theta[k], pull[k] = 1, 0
            for _ in range(rounds):
                moved = length = 0
                for entry in range(starts[row], starts[row + 1]):
                    word = &phi[columns[entry], 0]
                    weight = values[entry] / dot(word, theta, n_topics)
                    length += values[entry]
                    for k in range(n_topics):
                        pull[k] += weight * word[k]
                for k in range(n_topics):
                    renewed = alpha[k] + theta[k] * pull[k]
                    moved += fabsf(renewed - theta[k])
                    theta[k], pull[k] = renewed, 0
                if moved <= tolerance * length:
                    break


cdef inline float dot(const float* a, const float* b, Py_ssize_t size) noexcept nogil:
    """Sums in lanes, since a compiler may not reorder one running sum into vectors."""
    cdef float sums[4]
    cdef Py_ssize_t block, lane, k
    for lane in range(4):
        sums[lane] = 0
    for block in range(size // WIDTH):
        for lane in range(4):
            k = block * WIDTH + lane
            sums[lane] += (a[k] * b[k] + a[k + 4] * b[k + 4]) + (
                a[k + 8] * b[k + 8] + a[k + 12] * b[k + 12]
            )
    return (sums[0] + sums[1]) + (sums[2] + sums[3])
