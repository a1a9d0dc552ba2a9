from mottle.plugin_api import Floats
from mottle.plugins.samplers.collapsed import CollapsedChain

def redraw(chain: CollapsedChain, first: int, uniforms: Floats) -> None: ...
