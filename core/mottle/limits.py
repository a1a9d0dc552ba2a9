"""The largest inputs that Mottle accepts. Anything beyond is refused before the work starts."""

MAX_SEED = 2**32 - 1
MAX_ITEMS = 5_000_000
"""Files in one corpus."""
MAX_PIXELS = 250_000_000
"""Pixels in one image or frame."""
MAX_IMAGE_TOPICS = 255
"""Topics of `discover`: a label image holds one byte a pixel."""
MAX_TOPICS = 10_000
"""Topics of text."""
MAX_WORDS = 20_000
"""Visual words in a codebook."""
MAX_TOKENS = 500_000_000
"""Tokens in one fit."""
MAX_CANDIDATES = 256
"""Documents that a prior may offer one site."""
MAX_MODEL_BYTES = 16 * 2**30
MAX_MODEL_EXPANSION = 20
"""How many times its own size a model may expand to. Mottle itself does not compress them."""
MAX_ARRAY_BYTES = 4 * 2**30
"""Bytes of numbers in one image, matrix or training set."""
MAX_TABLE_BYTES = 2**31 - 2**20
"""Bytes in one table, once decompressed."""
MAX_CATEGORIES = 20_000
"""Cell types in a table of points."""
MAX_CLASSES = 10_000
"""Classes of one classifier."""
MAX_RANK = 2_000
"""Singular vectors in a basis or an index."""
MAX_SAMPLE_VALUES = 2**22
"""Values in one sample of a classifier."""
MAX_TERMS = 5_000_000
"""Terms in a vocabulary of text."""
MAX_EXPANSION = 200
"""How many times its own size an archive or a compressed table may expand to."""
FREE_EXPANSION = 256 * 2**20
"""Bytes that any archive may expand to, however small it is."""


def expansion(size: int) -> int:
    """The most bytes that a compressed file of `size` bytes may expand to."""
    return max(MAX_EXPANSION * size, FREE_EXPANSION)
