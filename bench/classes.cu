#include "harness.hpp"
void bench::run_classes() {}
