"""Progress bars on standard error, one for each stage."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NoReturn

from tqdm import tqdm

from mottle.progress import Progress, Watcher

_FORMAT = "{desc:9}{percentage:3.0f}%|{bar:30}| {elapsed}<{remaining}"


@contextmanager
def progress_bars(*, quiet: bool = False) -> Iterator[Watcher]:
    """Bars show only on a terminal, and only for stages that last."""
    bars: dict[str, tqdm[NoReturn]] = {}
    with ExitStack() as shown:

        def watch(progress: Progress) -> None:
            if progress.stage not in bars:
                shown.close()
                bars.clear()
                bar = tqdm(
                    desc=progress.stage,
                    total=1000,
                    bar_format=_FORMAT,
                    delay=0.2,
                    miniters=0,
                    disable=quiet or None,
                )
                bars[progress.stage] = shown.enter_context(bar)
            bar = bars[progress.stage]
            bar.update(round(1000 * progress.fraction) - bar.n)

        yield watch
