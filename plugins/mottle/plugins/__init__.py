"""The built-in plugins. They import only `mottle.plugin_api`, as anyone else's do."""
