# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""The passes over all sites or tokens that schedule.py needs."""

import numpy as np


def bands(const int[:, :] candidates, const float[:, :] weights, int n_documents):
    """Cut the documents into bands so wide that a site's candidates lie in at most two.

    Returns each site's first band, and each band's phase: 0 or 1. The sites of two bands in the
    same phase have no candidate in common. Items, which no site spans, fall apart by themselves.
    """
    cdef:
        int[::1] lowest = np.empty(candidates.shape[0], np.int32)
        int[::1] reach = np.zeros(n_documents, np.int32)
        int[::1] band_of = np.empty(n_documents, np.int32)
        int[::1] phases = np.empty(n_documents, np.int32)
        int low, high, j, band = -1, band_end = 0, furthest = -1
        Py_ssize_t s, c
    with nogil:
        for s in range(candidates.shape[0]):
            low, high = n_documents, 0
            for c in range(candidates.shape[1]):
                if weights[s, c] > 0:
                    low, high = min(low, candidates[s, c]), max(high, candidates[s, c])
            lowest[s] = low
            reach[low] = max(reach[low], high)
        for j in range(n_documents):
            if j == band_end:
                band += 1
                phases[band] = 1 - phases[band - 1] if furthest >= j else 0
                band_end = max(furthest, j, reach[j] if furthest < j else 0) + 1
            band_of[j] = band
            furthest = max(furthest, reach[j])
    return np.asarray(band_of)[lowest], np.asarray(phases[: band + 1])


def interleave(
    const int[::1] run_of_token, const int[::1] first_batch, const int[::1] lane, int n_batches
):
    """Put the n-th token of each run in that run's `lane` of batch `first_batch` + n.

    Returns the tokens in their new order, and the bounds of the batches.
    """
    cdef:
        int[::1] ids = np.empty(run_of_token.shape[0], np.int32)
        int[::1] bounds = np.zeros(n_batches + 1, np.int32)
        int[::1] batch = np.array(first_batch)
        int run
        Py_ssize_t i
    with nogil:
        for i in range(run_of_token.shape[0]):
            run = run_of_token[i]
            batch[run] += 1
            bounds[batch[run]] += 1
        for i in range(n_batches):
            bounds[i + 1] += bounds[i]
        batch[:] = first_batch
        for i in range(run_of_token.shape[0]):
            run = run_of_token[i]
            ids[bounds[batch[run]] + lane[run]] = i
            batch[run] += 1
    return np.asarray(ids), np.asarray(bounds)
