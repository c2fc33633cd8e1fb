## Tests of the core.
