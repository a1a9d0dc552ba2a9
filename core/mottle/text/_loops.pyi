from mottle.arrays import Bytes, Floats, Integers

BLOCK: int

def sparse_times_block(
    starts: Integers, columns: Integers, values: Floats, block: Floats, out: Floats
) -> None: ...
def bytes_times_vector(codes: Bytes, vector: Integers, out: Integers) -> None: ...
def fold_in(
    starts: Integers,
    columns: Integers,
    values: Floats,
    phi: Floats,
    alpha: Floats,
    rounds: int,
    tolerance: float,
    out: Floats,
) -> None: ...

class Lexicon:
    words: list[str]
    def numbers(self, text: bytes) -> Integers: ...
