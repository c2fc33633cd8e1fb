/* Whole files as text, and the folder for those that vtfix-cc makes. */
#ifndef CC_FILE_H
#define CC_FILE_H

/* NULL if it is no regular file, or cannot be read. */
char *file_read(const char *path);

/* Ends the program if it fails. `mode` is as for fopen. */
void file_write(const char *path, const char *mode, const char *text);

/* Makes the folder, which goes when the program ends. Its name follows from the command, so that a
 * compiler's cache sees the same command again. */
void scratch_open(char *const *arguments);

void scratch_remove(void);

/* The path of `name` in that folder. */
const char *scratch_path(const char *name);

#endif
