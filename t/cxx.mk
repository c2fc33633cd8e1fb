## Tests of the C++ layer.
