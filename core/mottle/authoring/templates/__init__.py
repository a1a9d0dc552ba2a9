"""A working plugin of each kind. `mottle plugins new` copies one and renames its class."""
