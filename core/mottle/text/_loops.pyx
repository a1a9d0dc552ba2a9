# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False
# cython: cdivision=True
"""The inner loops that NumPy and SciPy lack. Sparse matrices must have been through `as_counts`."""

cimport cython
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.math cimport fabsf
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcmp

import numpy as np

cdef enum:
    WIDTH = 16
    SHORT = 7  # Bytes of a word that fit in a key, beside the bit that marks a long one.

BLOCK = WIDTH
cdef uint64_t SALT = hash("mottle") & (2**63 - 1) | 1  # Differs by process, and changes no result.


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


cdef struct Slot:
    uint64_t key  # 0 if empty
    int64_t number


@cython.final
cdef class Lexicon:
    """Numbers the words of texts without making an object of each token, in an open hash table."""

    cdef readonly list words
    """In the order in which they were first met."""
    cdef Slot[::1] slots

    def __init__(self):
        self.words, self.slots = [], np.zeros(1024, "u8,i8")

    def numbers(self, bytes text):
        """The number of each word of UTF-8 `text`. Spaces and control codes part words."""
        found = np.empty(len(text) // 2 + 1, np.int32)
        cdef int32_t[::1] out = found
        cdef const uint8_t *word = text
        cdef const uint8_t *end = word + len(text)
        cdef Py_ssize_t size, count = 0
        cdef uint64_t key
        while word < end:
            key = size = 0
            while word[size] > 32:  # bytes end in a zero
                key = (key << 8 if size < SHORT else (key ^ key >> 32) * SALT) ^ word[size]
                size += 1
            if size:
                out[count] = self.number(word, size, key if size <= SHORT else key | 1ULL << 63)
                count += 1
            word += size + 1
        return found[:count].copy()

    cdef inline int64_t number(self, const uint8_t *word, Py_ssize_t size, uint64_t key) except -1:
        """A short word is its own key. A long word's key is a hash, which others may share."""
        cdef Py_ssize_t at = self.home(key), known_size
        cdef const char *known
        while self.slots[at].key:
            if self.slots[at].key == key:
                if size <= SHORT:
                    return self.slots[at].number
                known = PyUnicode_AsUTF8AndSize(self.words[self.slots[at].number], &known_size)
                if known_size == size and memcmp(known, word, size) == 0:
                    return self.slots[at].number
            at = (at + 1) & (self.slots.shape[0] - 1)
        self.words.append(word[:size].decode())
        self.slots[at] = Slot(key, len(self.words) - 1)
        if 2 * len(self.words) > self.slots.shape[0]:
            self.grow()
        return len(self.words) - 1

    cdef grow(self):
        cdef Slot[::1] old = self.slots
        cdef Py_ssize_t each, at
        self.slots = np.zeros(2 * old.shape[0], "u8,i8")
        for each in range(old.shape[0]):
            if old[each].key:
                at = self.home(old[each].key)
                while self.slots[at].key:
                    at = (at + 1) & (self.slots.shape[0] - 1)
                self.slots[at] = old[each]

    cdef inline Py_ssize_t home(self, uint64_t key) noexcept:
        key *= SALT
        return ((key ^ key >> 32) * SALT >> 32) & (self.slots.shape[0] - 1)
