"""Conformance checks for plugins. The built-in ones pass them too."""

from mottle.checks.check import Check
from mottle.checks.suite import check_plugin, checks_for

__all__ = ["Check", "check_plugin", "checks_for"]
