/* How many threads of this process can run at once. */
#ifndef VT_PROCESSORS_H
#define VT_PROCESSORS_H

/* The least of `most`, the processors that the thread may run on, and its cgroups' CPU quotas,
 * rounded up. `root` is the path that holds proc/ and sys/. */
unsigned vt_usable_processors(const char *root, unsigned most);

#endif
