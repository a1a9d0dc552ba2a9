# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""The tuned kernel. With counts that leave it out, a token of word w in document j draws

    p(topic = k)     ∝  phi[w, k] · (n[j, k] + α)
    p(document = j)  ∝  prior[j] · (n[j, k] + α) / (n[j] + Kα)

where phi is a given table or, if w lies in a word block b,

    phi[w, k]  =  (n[w, k] + β[w, k]) · psi[b, k] / (n[b, k] + β[b, k]).

The tokens of a batch share no count (see schedule.py). Each step is done for all of them before
the next, which hides its latency and lets one vector instruction serve LANES draws.
"""

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport uint16_t, uint64_t

import numpy as np

from mottle.plugins.samplers.schedule import TOKEN

cdef extern from "vector.h" nogil:
    enum: LANES
    ctypedef struct floats:
        pass
    floats load(const float *source)
    floats load_counts(const int *source)
    floats repeat(float x)
    void store(float *target, floats x)
    floats add(floats x, floats y)
    floats multiply(floats x, floats y)
    void count_below(int *counts, const float *rising, int step, int n, floats threshold)
    void transpose(float *target, int step, const float *source)
    floats uniforms(const int *counters, uint64_t key)
    unsigned flush_subnormals()
    void restore_subnormals(unsigned mode)
    void fetch(const void *numbers, Py_ssize_t n)

cdef enum:
    BATCH = 32  # The most tokens in a batch, as in schedule.py.
    COLUMNS = 4 * LANES

cdef struct Token:  # As in schedule.py.
    int word, document, site
    uint16_t topic, choice

cdef struct Chain:  # schedule.py and tables.py describe the arrays.
    bint spatial, word_blocks
    Py_ssize_t width, n_candidates, beta_step
    float alpha, alpha_sum
    uint64_t keys[3]  # One for each random number that a token needs in this sweep.
    Token *tokens
    const int *counters
    const int *candidates
    const float *prior
    int *n_jk
    int *n_j
    float *inverse_size
    int *n_wk
    const float *phi
    const float *beta
    const int *block_row
    int *n_bk
    const float *beta_bk
    const float *psi
    float *scale
    float *mass  # Scratch: (outcomes, BATCH).
    float *topic_mass  # Scratch: (BATCH, lines · COLUMNS), zero past `width`.
    float *column_mass  # Scratch: (COLUMNS / LANES, BATCH, LANES).

cdef struct Rows:  # One token's rows of those tables.
    const int *n_j
    const int *n_w
    const float *phi
    const float *beta
    const float *scale

cdef struct Batch:
    Token *tokens
    const int *counters
    Py_ssize_t size


cdef inline void pick(
    int *picked, float *mass, Py_ssize_t n, Batch batch, uint64_t key
) noexcept nogil:
    """For each token, draw one of `n` outcomes in proportion to its column of `mass`."""
    cdef floats total
    cdef Py_ssize_t t, i
    for t from 0 <= t < batch.size by LANES:
        total = load(mass + t)
        for i in range(1, n):
            total = add(total, load(mass + i * BATCH + t))
            store(mass + i * BATCH + t, total)
        total = multiply(total, uniforms(batch.counters + t, key))
        count_below(picked + t, mass + t, BATCH, n - 1, total)


cdef inline void count(const Chain *c, Batch batch, int change) noexcept nogil:
    """Add the tokens to the counts, or take them out, and renew the factors that they touch."""
    cdef Py_ssize_t t, w, j, k, bk
    cdef int n_j, n_bk
    for t in range(batch.size):
        w, j, k = batch.tokens[t].word, batch.tokens[t].document, batch.tokens[t].topic
        c.n_jk[j * c.width + k] += change
        c.n_wk[w * c.width + k] += change
        if c.spatial:
            n_j = c.n_j[j] = c.n_j[j] + change
            c.inverse_size[j] = <float>1 / (n_j + c.alpha_sum)
        if c.word_blocks:
            bk = c.block_row[w] + k
            n_bk = c.n_bk[bk] = c.n_bk[bk] + change
            c.scale[bk] = c.psi[bk] / (n_bk + c.beta_bk[bk])


cdef inline floats topic_mass(const Chain *c, Rows rows, Py_ssize_t k) noexcept nogil:
    """phi[w, k] · (n[j, k] + α) for the LANES topics from k on."""
    cdef floats phi
    if c.word_blocks:
        phi = multiply(add(load_counts(rows.n_w + k), load(rows.beta + k)), load(rows.scale + k))
    else:
        phi = load(rows.phi + k)
    return multiply(phi, add(load_counts(rows.n_j + k), repeat(c.alpha)))


cdef inline Rows rows_of(const Chain *c, Token token) noexcept nogil:
    cdef Rows rows
    rows.n_j = c.n_jk + token.document * c.width
    if c.word_blocks:
        rows.n_w = c.n_wk + token.word * c.width
        rows.beta = c.beta + token.word * c.beta_step
        rows.scale = c.scale + c.block_row[token.word]
    else:
        rows.phi = c.phi + token.word * c.width
    return rows


cdef inline void fetch_rows(const Chain *c, Token token) noexcept nogil:
    """Start loading what a later token will need: a text's tables outgrow the cache."""
    fetch(c.n_wk + token.word * c.width, c.width)
    fetch(c.n_jk + token.document * c.width, c.width)
    fetch(c.block_row + token.word, 1)


cdef inline void draw_topics(const Chain *c, Batch batch) noexcept nogil:
    """Lay the topics out in lines of COLUMNS; draw a column, and then a line within it."""
    cdef Py_ssize_t n_columns = min(c.width, COLUMNS), n_lines = (c.width - 1) // COLUMNS + 1
    cdef Py_ssize_t t, k, column, line
    cdef int columns[BATCH]
    cdef int lines[BATCH]
    cdef float *masses
    cdef floats mass, total
    cdef Rows rows
    for t in range(batch.size):
        if c.word_blocks:
            fetch_rows(c, batch.tokens[t + batch.size])
        rows, masses = rows_of(c, batch.tokens[t]), c.topic_mass + t * n_lines * COLUMNS
        for column from 0 <= column < n_columns by LANES:
            total = topic_mass(c, rows, column)
            if n_lines > 1:
                store(masses + column, total)
                for k from column + COLUMNS <= k < c.width by COLUMNS:
                    mass = topic_mass(c, rows, k)
                    store(masses + k, mass)
                    total = add(total, mass)
            store(c.column_mass + column * BATCH + t * LANES, total)
    for column from 0 <= column < n_columns by LANES:
        for t from 0 <= t < batch.size by LANES:
            k = column * BATCH
            transpose(c.mass + k + t, BATCH, c.column_mass + k + t * LANES)
    pick(columns, c.mass, n_columns, batch, c.keys[0])

    if n_lines > 1:
        for t in range(batch.size):
            masses = c.topic_mass + t * n_lines * COLUMNS + columns[t]
            for line in range(n_lines):
                c.mass[line * BATCH + t] = masses[line * COLUMNS]
        pick(lines, c.mass, n_lines, batch, c.keys[1])
        for t in range(batch.size):
            columns[t] += lines[t] * COLUMNS
    for t in range(batch.size):
        batch.tokens[t].topic = columns[t]


cdef inline void draw_documents(const Chain *c, Batch batch) noexcept nogil:
    """Draw a candidate for each token, given the topic that it has just drawn."""
    cdef Py_ssize_t t, i, j
    cdef int choices[BATCH]
    cdef const int *candidates
    cdef const float *prior
    cdef const int *n_k
    for t in range(batch.size):
        candidates = c.candidates + batch.tokens[t].site * c.n_candidates
        prior = c.prior + batch.tokens[t].site * c.n_candidates
        n_k = c.n_jk + batch.tokens[t].topic
        for i in range(c.n_candidates):
            j = candidates[i]
            c.mass[i * BATCH + t] = prior[i] * (n_k[j * c.width] + c.alpha) * c.inverse_size[j]
    pick(choices, c.mass, c.n_candidates, batch, c.keys[2])
    for t in range(batch.size):
        batch.tokens[t].choice = choices[t]
        batch.tokens[t].document = c.candidates[batch.tokens[t].site * c.n_candidates + choices[t]]


cdef inline void redraw(Chain c, const int *bounds, Py_ssize_t n_batches) noexcept nogil:
    cdef Batch batch
    cdef Py_ssize_t b
    for b in range(n_batches):
        batch = Batch(c.tokens + bounds[b], c.counters + bounds[b], bounds[b + 1] - bounds[b])
        count(&c, batch, -1)
        draw_topics(&c, batch)
        if c.spatial:
            draw_documents(&c, batch)
        count(&c, batch, +1)


# The branches below make the same call. In each, the compiler knows more of the chain's shape,
# and inlines a copy of `redraw` without the tests and loops that this shape does not need.

cdef inline void redraw_by_width(Chain c, const int *bounds, Py_ssize_t n) noexcept nogil:
    if c.width == LANES:
        redraw(c, bounds, n)
    elif c.width == 2 * LANES:
        redraw(c, bounds, n)
    elif c.width == 3 * LANES:
        redraw(c, bounds, n)
    else:
        redraw(c, bounds, n)


cdef void redraw_by_shape(Chain c, const int *bounds, Py_ssize_t n) noexcept nogil:
    if c.word_blocks:
        c.spatial = False
        redraw_by_width(c, bounds, n)
    elif c.spatial:
        redraw_by_width(c, bounds, n)
    else:
        redraw_by_width(c, bounds, n)


cdef void *address(array, dtype) except NULL:
    cdef Py_buffer view
    if array.dtype != dtype:
        raise TypeError(f"the kernel needs {np.dtype(dtype)}, not {array.dtype}")
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS)
    cdef void *start = view.buf
    PyBuffer_Release(&view)
    return start


cdef class Kernel:
    """One thread's view of a chain's arrays, which it keeps alive. Change them only in place."""

    cdef Chain c
    cdef const int *bounds
    cdef object owners

    def __init__(self, schedule, documents, topics, thread):
        cdef Chain *c = &self.c
        c.width, c.n_candidates = documents.n_jk.shape[1], documents.n_candidates
        c.spatial, c.word_blocks = c.n_candidates > 1, hasattr(topics, "psi")
        scratch = np.zeros((3, max(c.width + COLUMNS, c.n_candidates) * BATCH), np.float32)
        self.owners = schedule, documents, topics, scratch
        self.bounds = <int *>address(schedule.bounds, np.int32)
        c.mass = <float *>address(scratch[0], np.float32)
        c.topic_mass = <float *>address(scratch[1], np.float32)
        c.column_mass = <float *>address(scratch[2], np.float32)
        c.tokens = <Token *>address(schedule.tokens, TOKEN)
        c.counters = <int *>address(schedule.counters, np.int32)

        c.alpha, c.alpha_sum = documents.alpha, documents.alpha_sum
        c.n_jk = <int *>address(documents.n_jk, np.int32)
        if c.spatial:
            c.candidates = <int *>address(documents.candidates, np.int32)
            c.prior = <float *>address(documents.prior, np.float32)
            c.n_j = <int *>address(documents.n_j, np.int32)
            c.inverse_size = <float *>address(documents.inverse_size, np.float32)

        c.n_wk = <int *>address(topics.n_wk[0 if c.word_blocks else thread], np.int32)
        if c.word_blocks:
            c.beta = <float *>address(topics.beta, np.float32)
            c.beta_step = c.width if len(topics.beta) > 1 else 0
            c.block_row = <int *>address(topics.block_row, np.int32)
            c.n_bk = <int *>address(topics.n_bk, np.int32)
            c.beta_bk = <float *>address(topics.beta_bk, np.float32)
            c.psi = <float *>address(topics.psi, np.float32)
            c.scale = <float *>address(topics.scale, np.float32)
        else:
            c.phi = <float *>address(topics.phi, np.float32)

    def redraw(self, Py_ssize_t first, Py_ssize_t last, keys):
        """Redraw the batches from `first` up to `last`."""
        cdef unsigned mode
        self.c.keys = keys
        with nogil:
            mode = flush_subnormals()
            redraw_by_shape(self.c, self.bounds + first, last - first)
            restore_subnormals(mode)
