/* Images: a mirror with offsets and names in place of addresses, which another process can load. */
#ifndef VTFIX_IMAGE_H
#define VTFIX_IMAGE_H

#include <stdio.h>
#include <vtfix/mirror.h>

/* Saves all that the device holds of a mirror, and of the mirrors below it. No original is read,
 * and no kernel may write the objects during the call. `roots` hold device addresses; NULL means
 * the mirror's own, of which an arena's has none.
 *
 * *bytes is set to the image's size. If `image` is NULL that is all; if `capacity` is less, the
 * call fails with VTFIX_ERROR_SIZE. */
VTFIX_CHECKED_ vtfix_status vtfix_mirror_save(const vtfix_mirror *mirror, const vtfix_root *roots,
                                              size_t root_count, void *image, size_t capacity,
                                              size_t *bytes);

/* The same in one pass where the size is not known, into the host memory that `allocate` returns.
 * It is called at most once, must not use the mirror, and may fail with NULL. The memory is the
 * caller's to free, also after a failure. */
VTFIX_CHECKED_ vtfix_status vtfix_mirror_save_new(const vtfix_mirror *mirror,
                                                  const vtfix_root *roots, size_t root_count,
                                                  void *(*allocate)(void *context, size_t bytes),
                                                  void *context);

/* For vtfix::save. A vector clears its bytes on one thread, where page faults would take longer
 * than the rest of the save. So between the two calls, all threads touch the pages. */
VTFIX_CHECKED_ vtfix_status vtfix_mirror_save_vector_(const vtfix_mirror *mirror,
                                                      const vtfix_root *roots, size_t root_count,
                                                      void *(*reserve)(void *context, size_t bytes),
                                                      void (*resize)(void *context, size_t bytes),
                                                      void *context);

/* Saves into a file, which is replaced whole or not at all. Symbolic links are followed. The
 * file keeps its permissions, and its owner and group where the process may set them. */
VTFIX_CHECKED_ vtfix_status vtfix_mirror_save_file(const vtfix_mirror *mirror,
                                                   const vtfix_root *roots, size_t root_count,
                                                   const char *path);

/* Makes a mirror of an image. It has no originals, so it can only be used, counted, saved and
 * freed. On failure *mirror is NULL and `roots` are unchanged.
 *
 * Each of `roots` says by its run's type, and by VTFIX_RUN_LIST, what the image's root in that
 * place must be, and gets its device address, count and stride. Any past the image's last only make
 * their types known, and come back empty.
 *
 * `options` may be NULL. Its bindings stand for those of the saved mirror, in the same order, and
 * need no host address. */
VTFIX_CHECKED_ vtfix_status vtfix_mirror_load(vtfix_mirror **mirror, vtfix_registry *registry,
                                              const void *image, size_t bytes, vtfix_root *roots,
                                              size_t root_count,
                                              const vtfix_mirror_options *options);

VTFIX_CHECKED_ vtfix_status vtfix_mirror_load_file(vtfix_mirror **mirror, vtfix_registry *registry,
                                                   const char *path, vtfix_root *roots,
                                                   size_t root_count,
                                                   const vtfix_mirror_options *options);

/* Checks an image file's checksums and tables, and prints what it holds. It needs no registry. */
VTFIX_CHECKED_ vtfix_status vtfix_image_inspect(const char *path, FILE *output);

#endif
