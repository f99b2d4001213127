"""The compiled core. Each module is built from the file of the same name in `src/`."""
