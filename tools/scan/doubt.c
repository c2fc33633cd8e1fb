#include "doubt.h"
#include "message.h"
#include "spelling.h"

#include <string.h>

struct choice {
    const char *meaning;
    const char *before, *after; /* around the member's name */
};

static const struct choice one = {"for one object", "", ""};
static const struct choice each = {"if each points to one object", "", ""};
static const struct choice counted = {"for an array", "array(", ", COUNT)"};
static const struct choice fixed = {"for a constant length", "exactly(", ", 1)"};
static const struct choice text = {"for a C string", "string(", ")"};
static const struct choice list = {"for an array of pointers to objects", "array(", ", COUNT)"};
static const struct choice rows = {"for rows", "rows(", ", ROWS, COLUMNS)"};
static const struct choice typed = {"if its type is fixed", "as(", ", TYPE)"};
static const struct choice tagged = {"if a tag decides its type", "when(TAG, VALUE, as(",
                                     ", TYPE))"};
static const struct choice arms = {"with one for each member that holds one", "when(TAG, VALUE, ",
                                   ".MEMBER)"};
static const struct choice arm = {"to say when it is in use", "when(TAG, VALUE, ", ")"};
static const struct choice unused_arm = {"if the device does not use it",
                                         "when(TAG, VALUE, host_only(", "))"};
static const struct choice inside = {"if it points into what is copied anyway", "borrowed(", ")"};
static const struct choice unused = {"if the device does not use it", "host_only(", ")"};
static const struct choice as_is = {"for a pair or the like that holds the device's addresses",
                                    "plain(", ")"};

enum {
    MAX_CHOICES = 4,
    MAX_TRAIL = 4
};

static const struct {
    const char *before, *after; /* around the subject's name */
    const struct choice *choices[MAX_CHOICES];
} doubts[] = {
    [DOUBT_OBJECTS] = {"points to ",
                       ": to one, or to an array?",
                       {&one, &counted, &inside, &unused}},
    [DOUBT_HELD_OBJECTS] = {"holds pointers to ",
                            ": each to one, or to an array?",
                            {&each, &as_is, &unused}},
    [DOUBT_LENGTH] = {"points to data of unknown length", "", {&counted, &fixed, &inside, &unused}},
    [DOUBT_OWNED] = {"owns an array of unknown length", "", {&counted, &fixed, &unused}},
    [DOUBT_TEXT] = {"points to characters", "", {&text, &counted, &inside, &unused}},
    [DOUBT_ROWS] = {"points to pointers", "", {&list, &rows, &unused}},
    [DOUBT_VOID] = {"points to void", "", {&typed, &tagged, &unused}},
    [DOUBT_UNION] = {"has a union that holds an address", "", {&arms, &unused}},
    [DOUBT_ARM] = {"lies in a union, and holds an address", "", {&arm, &unused_arm}},
    [DOUBT_HELD_POINTER] = {"holds pointers to data of unknown type or length; make them spans, "
                            "vectors or strings",
                            "",
                            {&as_is, &unused}},
    [DOUBT_METHOD] = {"points to a method, which cannot cross", "", {&unused}},
    [DOUBT_LIBRARY] = {"has a ", ", which cannot cross", {&unused}},
    [DOUBT_UNDEFINED] = {"leads to ", ", whose definition the debug information lacks", {&unused}},
    [DOUBT_UNNAMED] = {"leads to ", ", which has no name at global scope; give it one", {&unused}},
    [DOUBT_FLEXIBLE] = {"is an array with no length; make it a pointer or a vector", "", {NULL}},
};

/* The first argument of VTFIX_MEMBERS. */
static const char *as_argument(struct scope *class)
{
    const char *spelling = spelling_of(class);
    return strchr(spelling, ',') ? pool_format("(%s)", spelling) : spelling;
}

static const char *subject_name(enum doubt doubt, struct scope *subject)
{
    if (!subject || doubts[doubt].after[0] == '\0')
        return "";
    /* A standard container's arguments fill a screen. */
    const char *name = spelling_of(subject);
    return doubt == DOUBT_LIBRARY && !strstr(name, "vector<bool")
               ? pool_format("%.*s", (int)strcspn(name, "<"), name)
               : name;
}

void report_doubt(enum doubt doubt, const struct trail *trail, struct scope *subject)
{
    Dwarf_Die member = trail->member;
    const char *place = die_place(&member);
    report(ERROR, place, "%s::%s %s%s%s", spelling_of(trail->owner), trail->path,
           doubts[doubt].before, subject_name(doubt, subject), doubts[doubt].after);

    if (doubt == DOUBT_UNDEFINED)
        report(NOTE, place,
               "before VTFIX_CLASSES, include its header and write static_assert(sizeof(%s) > 0); "
               "and compile with " FULL_CLASSES_FLAGS,
               spelling_of(subject));
    const bool is_nameable = doubt == DOUBT_ARM || !strchr(trail->path, '.');
    if (!is_nameable)
        report(NOTE, place, "give its struct a name, so that VTFIX_MEMBERS can speak of it");
    for (size_t i = 0; is_nameable && i < MAX_CHOICES && doubts[doubt].choices[i]; i++) {
        const struct choice *choice = doubts[doubt].choices[i];
        report(NOTE, place, "%s, write VTFIX_MEMBERS(%s, %s%s%s%s);", choice->meaning,
               as_argument(trail->owner), trail->owner->has_declaration ? "..., " : "",
               choice->before, trail->path, choice->after);
    }
    for (int i = 0; i < MAX_TRAIL && (trail = trail->from); i++) {
        member = trail->member;
        report(NOTE, die_place(&member), "reached through %s::%s", spelling_of(trail->owner),
               trail->path);
    }
}
