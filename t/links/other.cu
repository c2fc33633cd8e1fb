#include "links.h"

CHECKED_KERNEL(check_other_file)
