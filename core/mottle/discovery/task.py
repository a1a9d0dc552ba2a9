"""`discover`: tell pictures from points, and hand over to their plans."""

from typing import Any

from mottle.discovery.options import DiscoverOptions
from mottle.discovery.points.options import DEFAULTS as POINT_DEFAULTS
from mottle.discovery.points.options import holds_points
from mottle.errors import InputError
from mottle.readers.video import is_video
from mottle.registry import Plugins
from mottle.steps import Notes, Plan
from mottle.tasks import Request, Task

_PHOTO_DEFAULTS = {"features": "texture", "prior": "edges", "alpha": 0.1, "beta": 0.01}
_PAPER_DEFAULTS = {"features": "filterbank", "prior": "gaussian", "alpha": 0.5, "beta": 0.1}


def resolve(request: Request[DiscoverOptions]) -> DiscoverOptions:
    options = request.options
    defaults: dict[str, Any]
    if holds_points(request.corpus):
        if options.features or options.paper:
            raise InputError("features and paper are options for pictures, and this is a table")
        defaults = POINT_DEFAULTS
    else:
        if options.topic_counts[0] > options.words:
            raise InputError(f"option topics: should be at most words, got {options.topics}")
        defaults = _PAPER_DEFAULTS if options.paper else _PHOTO_DEFAULTS
        if not options.paper and any(map(is_video, request.corpus)):
            defaults = defaults | {"prior": "spacetime"}
    given = options.model_dump(exclude_none=True)
    return options.model_copy(update={"restarts": 1, "particles": 1} | defaults | given)


def plan(request: Request[DiscoverOptions], plugins: Plugins, notes: Notes) -> Plan:
    # Each side has slow imports that the other does not need.
    if request.options.features:
        from mottle.discovery.pictures import plans as pictures

        return pictures.discover(request, plugins, notes)
    from mottle.discovery.points import plans as points

    return points.discover(request, plugins, notes)


TASK = Task(DiscoverOptions, resolve, plan)
