# cython: boundscheck=False, wraparound=False, cdivision=True
"""Joint bilateral upsampling (Kopf et al. 2007) of topic scores, to one label for each pixel."""


cdef enum:
    AROUND = 9  # a patch and its neighbours


cdef inline float affinity(const unsigned char* a, const unsigned char* b, float gap) noexcept nogil:
    """Falls with the squared distance `gap`, in patches, and with the difference in colour."""
    cdef float red = a[0] - b[0], green = a[1] - b[1], blue = a[2] - b[2]
    cdef float light = (red + 2 * green + blue) * <float>(1 / 120.0)
    cdef float warm = (red - green) * <float>(1 / 16.0), cool = (blue - green) * <float>(1 / 20.0)
    cdef float near = 1 + <float>0.25 * gap
    cdef float cost = (1 + light * light + warm * warm + cool * cool) * near * near
    return 1 / (cost * cost)


def upsample(
    const float[:, :, ::1] scores,
    const unsigned char[:, ::1] winners,
    const unsigned char[:, :, ::1] colours,
    const unsigned char[:, :, ::1] image,
    unsigned char[:, ::1] labels,
):
    """Let the patches around each pixel vote, among the topics that win in any of them."""
    cdef Py_ssize_t rows = scores.shape[0], columns = scores.shape[1]
    cdef Py_ssize_t height = image.shape[0], width = image.shape[1]
    cdef Py_ssize_t row, column, r, c, y, x, voter, voters, rival, rivals, best
    cdef Py_ssize_t voter_row[AROUND]
    cdef Py_ssize_t voter_column[AROUND]
    cdef unsigned char topics[AROUND]
    cdef float votes[AROUND]
    cdef float weight, dy, dx
    cdef float down = <float>rows / height, across = <float>columns / width

    with nogil:
        for row in range(rows):
            for column in range(columns):
                voters = rivals = 0
                for r in range(max(row - 1, 0), min(row + 2, rows)):
                    for c in range(max(column - 1, 0), min(column + 2, columns)):
                        voter_row[voters], voter_column[voters] = r, c
                        voters += 1
                        topics[rivals] = winners[r, c]
                        rival = 0
                        while topics[rival] != winners[r, c]:
                            rival += 1
                        rivals += rival == rivals

                for y in range(row * height // rows, (row + 1) * height // rows):
                    for x in range(column * width // columns, (column + 1) * width // columns):
                        best = 0
                        if rivals > 1:
                            for rival in range(rivals):
                                votes[rival] = 0
                            for voter in range(voters):
                                r, c = voter_row[voter], voter_column[voter]
                                dy = (y + <float>0.5) * down - r - <float>0.5
                                dx = (x + <float>0.5) * across - c - <float>0.5
                                weight = affinity(&image[y, x, 0], &colours[r, c, 0], dy * dy + dx * dx)
                                for rival in range(rivals):
                                    votes[rival] += weight * scores[r, c, topics[rival]]
                            for rival in range(1, rivals):
                                if votes[rival] > votes[best]:
                                    best = rival
                        labels[y, x] = topics[best]
