"""A package, so that its servers stop when the tests move on."""
