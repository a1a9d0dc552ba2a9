# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""Equations 1 to 3 of Wang and Grimson (2007), one token at a time, in double precision."""

import numpy as np


cdef int pick(const double[::1] mass, int size, double uniform) noexcept nogil:
    """Draw an index in proportion to `mass`, from a uniform number in (0, 1]."""
    cdef double total = 0, below = 0
    cdef int index
    for index in range(size):
        total += mass[index]
    for index in range(size - 1):
        below += mass[index]
        if below >= uniform * total:
            return index
    return size - 1


def redraw(chain, Py_ssize_t first, const double[:, :, ::1] uniforms):
    """Redraw the tokens of the sites from `first` on, one for each pair of `uniforms`."""
    cdef:
        const int[:, :] words = chain.tokens.words, candidates = chain.tokens.candidates
        const float[:, :] prior = chain.tokens.weights, beta = chain.model.beta
        const double[::1] beta_sum = chain.beta_sum
        double alpha = chain.model.alpha
        bint fixed = chain.model.fixed
        int[:, ::1] topics = chain.topics, choices = chain.choices
        int[:, ::1] n_kw = chain.n_kw, n_jk = chain.n_jk
        int[::1] n_k = chain.n_k, n_j = chain.n_j
        int K = beta.shape[0], C = candidates.shape[1]
        double[::1] mass = np.empty(max(K, C))
        double word_given_topic
        Py_ssize_t s, p
        int w, k, j, c

    with nogil:
        for s in range(first, first + uniforms.shape[0]):
            for p in range(words.shape[1]):
                w, k, j = words[s, p], topics[s, p], candidates[s, choices[s, p]]
                n_kw[k, w] -= 1
                n_k[k] -= 1
                n_jk[j, k] -= 1
                n_j[j] -= 1

                for k in range(K):
                    if fixed:
                        word_given_topic = beta[k, w]
                    else:
                        word_given_topic = (n_kw[k, w] + <double>beta[k, w]) / (n_k[k] + beta_sum[k])
                    mass[k] = word_given_topic * (n_jk[j, k] + alpha)
                k = topics[s, p] = pick(mass, K, uniforms[s - first, p, 0])

                for c in range(C):
                    j = candidates[s, c]
                    mass[c] = prior[s, c] * (n_jk[j, k] + alpha) / (n_j[j] + K * alpha)
                c = choices[s, p] = pick(mass, C, uniforms[s - first, p, 1])

                j = candidates[s, c]
                n_kw[k, w] += 1
                n_k[k] += 1
                n_jk[j, k] += 1
                n_j[j] += 1
