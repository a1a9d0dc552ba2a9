from mottle.arrays import Bytes, Floats

def upsample(
    scores: Floats, winners: Bytes, colours: Bytes, image: Bytes, labels: Bytes
) -> None: ...
