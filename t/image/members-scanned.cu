// The test of members.cu, in a scanned build.
#define LEAVES_MEMBERS_TO_SCAN
#include "t/image/members.cu" // NOLINT(bugprone-suspicious-include)
