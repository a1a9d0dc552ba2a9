# cython: boundscheck=False, wraparound=False, cdivision=True
"""Joint bilateral upsampling (Kopf et al. 2007) of topic scores, to one label for each pixel."""

from libc.string cimport memset


cdef enum:
    AROUND = 9  # a patch and its neighbours
    BATCH = 64  # pixels that are voted on together, in loops that the compiler vectorises


cdef struct Mark:
    float red, green, blue, y, x  # the position is in patches


cdef struct Ballot:
    int voters, rivals
    Mark marks[AROUND]
    unsigned char topics[AROUND]
    float scores[AROUND][AROUND]  # by voter and rival


cdef struct Batch:
    int count
    float red[BATCH]
    float green[BATCH]
    float blue[BATCH]
    float y[BATCH]
    float x[BATCH]
    unsigned char* label[BATCH]


cdef inline float affinity(const Batch* pixels, int i, Mark voter) noexcept nogil:
    """Falls with the distance and with the difference in colour."""
    cdef float red = pixels.red[i] - voter.red, green = pixels.green[i] - voter.green
    cdef float blue = pixels.blue[i] - voter.blue
    cdef float light = (red + <float>2 * green + blue) * <float>(1 / 120.0)
    cdef float warm = (red - green) * <float>(1 / 16.0), cool = (blue - green) * <float>(1 / 20.0)
    cdef float dy = pixels.y[i] - voter.y, dx = pixels.x[i] - voter.x
    cdef float near = <float>1 + <float>0.25 * (dy * dy + dx * dx)
    cdef float cost = (<float>1 + light * light + warm * warm + cool * cool) * near * near
    return <float>1 / (cost * cost)


cdef void elect(const Ballot* ballot, Batch* pixels) noexcept nogil:
    """Label the pixels, and empty the batch."""
    cdef float weights[BATCH]
    cdef float votes[AROUND][BATCH]
    cdef int i, voter, rival, best
    memset(votes, 0, ballot.rivals * sizeof(votes[0]))
    for voter in range(ballot.voters):
        for i in range(pixels.count):
            weights[i] = affinity(pixels, i, ballot.marks[voter])
        for rival in range(ballot.rivals):
            for i in range(pixels.count):
                votes[rival][i] += weights[i] * ballot.scores[voter][rival]
    for i in range(pixels.count):
        best = 0
        for rival in range(1, ballot.rivals):
            if votes[rival][i] > votes[best][i]:
                best = rival
        pixels.label[i][0] = ballot.topics[best]
    pixels.count = 0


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
    cdef Py_ssize_t row, column, r, c, y, x, left, right, rival, i
    cdef float down = <float>rows / height, across = <float>columns / width
    cdef const float* offers[AROUND]
    cdef Ballot ballot
    cdef Batch pixels
    pixels.count = 0

    with nogil:
        for row in range(rows):
            for column in range(columns):
                ballot.voters = ballot.rivals = 0
                for r in range(max(row - 1, 0), min(row + 2, rows)):
                    for c in range(max(column - 1, 0), min(column + 2, columns)):
                        offers[ballot.voters] = &scores[r, c, 0]
                        ballot.marks[ballot.voters] = Mark(
                            colours[r, c, 0], colours[r, c, 1], colours[r, c, 2], r + 0.5, c + 0.5
                        )
                        ballot.voters += 1
                        ballot.topics[ballot.rivals] = winners[r, c]
                        rival = 0
                        while ballot.topics[rival] != winners[r, c]:
                            rival += 1
                        ballot.rivals += rival == ballot.rivals
                for i in range(ballot.voters):
                    for rival in range(ballot.rivals):
                        ballot.scores[i][rival] = offers[i][ballot.topics[rival]]

                left, right = column * width // columns, (column + 1) * width // columns
                for y in range(row * height // rows, (row + 1) * height // rows):
                    if ballot.rivals == 1:
                        memset(&labels[y, left], ballot.topics[0], right - left)
                        continue
                    for x in range(left, right):
                        i = pixels.count
                        pixels.red[i], pixels.green[i] = image[y, x, 0], image[y, x, 1]
                        pixels.blue[i], pixels.label[i] = image[y, x, 2], &labels[y, x]
                        pixels.y[i], pixels.x[i] = (y + <float>0.5) * down, (x + <float>0.5) * across
                        pixels.count += 1
                        if pixels.count == BATCH:
                            elect(&ballot, &pixels)
                if pixels.count:
                    elect(&ballot, &pixels)
