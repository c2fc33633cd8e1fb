/* One struct for each question of the scan's in C, for answers.sh. That defines ANSWER_name as a
 * suggested slot, and this program then checks that the pointer has crossed as the slot says. */
#include <stdio.h>
#include <string.h>
#include <vtfix.h>

struct plain_item {
    long number;
};

struct item {
    const char *label;
};

VTFIX_TYPE(item_type, struct item, VTFIX_STRING(struct item, label));

#ifdef ANSWERED
#include "answers.h"
#define SLOT(name) ANSWER_##name
#else
#define SLOT(name) VTFIX_PLAIN(struct name, n)
#define TEXT_of_items ""
#define TEXT_of_plain ""
#define TEXT_of_list ""
#define TEXT_of_rows ""
#define TEXT_of_text ""
#define TEXT_of_numbers ""
#define TEXT_of_void ""
#endif

#define ASKED(name, Element)                                                                       \
    struct name {                                                                                  \
        Element *p;                                                                                \
        int n;                                                                                     \
    };                                                                                             \
    VTFIX_TYPE(name##_type, struct name, SLOT(name))

ASKED(of_items, struct item);
ASKED(of_plain, struct plain_item);
ASKED(of_list, struct item *);
ASKED(of_rows, float *);
ASKED(of_text, char);
ASKED(of_numbers, double);
ASKED(of_void, void);

static int unused(void)
{
    return 0;
}

VTFIX_MODULE(asked, VTFIX_BARE_FUNCTION(unused));

/* All these structs are laid out alike. */
static int count_fault(vtfix_registry *registry, const vtfix_type *type, const char *answer,
                       size_t element_size)
{
    static const vtfix_type byte = {sizeof(vtfix_type), "byte", 1, 1, NULL, 0, 0, NULL};
    long words[4] = {0};
    char *const target = (char *)words;
    target[0] = strstr(answer, "STRING") ? 'a' : '\0';
    const struct of_void object = {target, 2};
    const vtfix_root roots[] = {{&object, vtfix_one(type)}, {target, vtfix_array(&byte, 32)}};
    vtfix_mirror *mirror = NULL;
    if (vtfix_mirror_new_roots(&mirror, registry, roots, strstr(answer, "BORROWED") ? 2 : 1, NULL))
        return printf("WRONG: %s: %s\n", answer, vtfix_last_error());

    const size_t bytes = strstr(answer, "POINTER(")  ? sizeof(struct item)
                         : strstr(answer, "OBJECTS") ? 2 * sizeof(struct item)
                                                     : 2 * element_size;
    const void *got = ((const struct of_void *)vtfix_mirror_root(mirror))->p;
    const int is_right = strstr(answer, "HOST_FIELD") ? !got
                         : strstr(answer, "PLAIN")
                             ? got == target
                             : got && got == vtfix_mirror_device_address(mirror, target) &&
                                   vtfix_mirror_device_address(mirror, target + bytes - 1);
    printf("%s: %s\n", is_right ? "right" : "WRONG", answer);
    vtfix_mirror_free(mirror);
    return !is_right;
}

int main(void)
{
    const vtfix_options options = {sizeof options, VTFIX_BACKEND_CPU, 1};
    vtfix_registry *registry = NULL;
    if (vtfix_open(&registry, &asked, &options))
        return 1;
#define FAULT(name, size) (count_fault(registry, &name##_type, TEXT_##name, size) != 0)
    const int faults = FAULT(of_items, 8) + FAULT(of_plain, 8) + FAULT(of_list, 8) +
                       FAULT(of_rows, 8) + FAULT(of_text, 1) + FAULT(of_numbers, 8) +
                       FAULT(of_void, 1);
    vtfix_close(registry);
    return faults;
}
