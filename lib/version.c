#include "config.h"

#include <vtfix/status.h>

const char *vtfix_version(void)
{
    return PACKAGE_VERSION;
}
