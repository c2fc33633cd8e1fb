#include "links.h"

CHECKED_KERNEL(check_shared_library)
