#ifndef VT_GROUPING_H
#define VT_GROUPING_H

#include "lib/placement.h"

/* Gives each block its device offset, with each type's together and in their host order. */
vtfix_status vt_group_blocks(struct vt_placement *placement, struct vt_crew *crew);

#endif
