/* The name of a class, as C++ source can write it. */
#ifndef SCAN_SPELLING_H
#define SCAN_SPELLING_H

#include "index.h"

/* Qualified, with no leading `::`. It names an unnamed or local class as well as it can. */
const char *spelling_of(struct scope *class);

/* Whether a compiler takes that spelling. */
bool is_spellable(struct scope *class);

/* Whether `pattern`, such as "(Grid<T, 3>)", has the class for an instance. In doubt it has not. */
bool is_instance(struct scope *class, const char *pattern, const char *const *parameters,
                 size_t parameter_count);

/* The class or typedef that a user means by `text` at global scope, or NULL. */
struct scope *class_named(const struct index *index, const char *text);

/* These have each template argument of its own type, which an `auto` parameter needs. */

/* As a macro's argument. */
const char *argument_spelling_of(struct scope *class);

/* With a leading `::`, so that no `using` makes it ambiguous. */
const char *global_spelling_of(struct scope *class);

/* The same with `struct` or its kin, so that no function or variable hides it. */
const char *type_spelling_of(struct scope *class);

/* "(class T, auto N), (Grid<T, N>)" for an instance of that template, or NULL. */
const char *template_pattern_of(struct scope *class);

#endif
