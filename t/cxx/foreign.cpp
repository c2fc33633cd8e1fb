// A shared library that hides its symbols, and so has vtables of its own.
#include "zoo.hpp"

const diamond &foreign_diamond()
{
    static const diamond object(31);
    return object;
}
