#include "links.h"

#ifndef WITH_RDC
#define WITH_RDC 0
#endif
const int files_share_a_link = WITH_RDC;

VTFIX_FN static int shine(void)
{
    return 1;
}

VTFIX_MODULE(beacons, VTFIX_BARE_FUNCTION(shine));

CHECKED_KERNEL(check_beside_module)
