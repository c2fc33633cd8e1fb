#include "doubt.h"
#include "contents.h"
#include "declared.h"
#include "message.h"
#include "spelling.h"

#include <string.h>

struct choice {
    const char *meaning;
    const char *before, *after; /* around the member's name */
    unsigned needs;             /* CAN_... */
};

static const struct choice one = {"for one object", "", "", 0};
static const struct choice exact = {"if it is always of just that class", "", "", 0};
static const struct choice counted = {"for an array", "array(", ", COUNT)", CAN_COUNT};
static const struct choice fixed = {"for a constant length", "exactly(", ", LENGTH)", CAN_COUNT};
static const struct choice text = {"for a C string", "string(", ")", CAN_COUNT};
static const struct choice list = {"for an array of pointers, each to one object", "array(",
                                   ", COUNT)", CAN_COUNT};
static const struct choice rows = {"for rows", "rows(", ", ROWS, COLUMNS)", CAN_COUNT};
static const struct choice typed = {"for one object of a fixed type", "as(", ", TYPE)", CAN_COUNT};
static const struct choice tagged = {"if a tag decides its type", "when(TAG, VALUE, as(",
                                     ", TYPE))", CAN_COUNT};
static const struct choice bytes = {"for bytes", "array(", ", COUNT)", CAN_COUNT};
static const struct choice arm = {"to say when it is in use", "", "", 0};
static const struct choice inside = {"if it only points into what is copied anyway", "borrowed(",
                                     ")", CAN_BORROW};
static const struct choice as_is = {"if it only holds the device's addresses", "plain(", ")",
                                    CAN_STAY};
static const struct choice unused = {"if the device does not use it", "host_only(", ")", 0};

enum {
    MAX_CHOICES = 7,
    MAX_TRAIL = 4
};

static const struct {
    const char *before, *after; /* around the subject's name */
    const struct choice *choices[MAX_CHOICES];
} questions[] = {
    [DOUBT_ARM] = {"holds an address", "", {&arm, &unused}},
    [DOUBT_OBJECTS] = {"points to ",
                       ": to one, or to an array?",
                       {&one, &counted, &inside, &as_is, &unused}},
    [DOUBT_SLICED] = {"points to ",
                      ", which has a subclass and no virtual method: what class is the object?",
                      {&exact, &counted, &typed, &tagged, &inside, &as_is, &unused}},
    [DOUBT_NUMBER] = {"owns numbers: one, or an array?",
                      "",
                      {&one, &counted, &fixed, &as_is, &unused}},
    [DOUBT_TEXT] = {"points to characters", "", {&text, &counted, &inside, &as_is, &unused}},
    [DOUBT_LIST] = {"points to pointers", "", {&list, &rows, &inside, &as_is, &unused}},
    [DOUBT_ROWS] = {"points to pointers", "", {&rows, &inside, &as_is, &unused}},
    [DOUBT_LENGTH] = {"points to data of unknown length",
                      "",
                      {&counted, &fixed, &inside, &as_is, &unused}},
    [DOUBT_OWNED] = {"owns an array of unknown length", "", {&counted, &fixed, &as_is, &unused}},
    [DOUBT_VOID] = {"points to void", "", {&typed, &tagged, &bytes, &inside, &as_is, &unused}},
    [DOUBT_UNION] = {"leads to ",
                     ", a union that holds an address; put it in a struct with its tag",
                     {&as_is, &unused}},
    [DOUBT_METHOD] = {"points to a method, which cannot cross", "", {&unused}},
    [DOUBT_LONG_DOUBLE] = {"has a " LONG_DOUBLE_FAULT, "", {NULL}},
    [DOUBT_LIBRARY] = {"has a ", ", which cannot cross", {&as_is, &unused}},
    [DOUBT_STORAGE] = {"has a ",
                       ", which keeps its objects in raw bytes, where their addresses cannot be "
                       "found; use a std::optional, variant or vector",
                       {&unused, &as_is}},
    [DOUBT_BYTES] = {"is aligned raw bytes, in which no address can be found; for objects, use a "
                     "std::optional, variant or unique_ptr",
                     "",
                     {&unused}},
    [DOUBT_FOREIGN] = {"has a ", ", which holds an address", {&as_is, &unused}},
    [DOUBT_UNDEFINED] = {"leads to ",
                         ", whose definition the debug information lacks",
                         {&as_is, &unused}},
    [DOUBT_UNNAMED] = {"leads to ",
                       ", which has no name at global scope; give it one",
                       {&as_is, &unused}},
    [DOUBT_FLEXIBLE] = {"is an array with no length; make it a pointer or a vector", "", {NULL}},
};

/* The instances of a template are declared at one place, and have one name up to the arguments. */
static bool share_declaration(struct scope *left, struct scope *right)
{
    const char *name = spelling_of(left);
    const size_t length = strcspn(name, "<");
    return left == right || (name[length] && strncmp(name, spelling_of(right), length + 1) == 0 &&
                             strcmp(die_place(&left->die), die_place(&right->die)) == 0 &&
                             left->declaration == right->declaration);
}

static void merge(struct doubt *known, struct doubt doubt)
{
    bool is_new = true;
    for (size_t i = 0; i < known->instances.count; i++)
        is_new &= known->instances.items[i] != doubt.trail->owner;
    if (is_new)
        LIST_ADD(&known->instances, doubt.trail->owner);
    if (doubt.kind == DOUBT_ARM)
        return;
    const bool is_mixed = known->kind != doubt.kind;
    if (doubt.kind > known->kind) {
        known->kind = doubt.kind;
        known->subject = doubt.subject;
        known->subclass = doubt.subclass;
    }
    if (is_mixed && known->kind == DOUBT_TEXT)
        known->kind = DOUBT_LENGTH;
    known->abilities &= doubt.abilities;
}

void add_doubt(doubt_list *doubts, struct doubt doubt)
{
    struct scope *whole = doubt.trail->whole;
    if (whole->is_foreign) {
        if (whole->inner_doubt != DOUBT_LONG_DOUBLE)
            whole->inner_doubt = doubt.kind == DOUBT_LONG_DOUBLE ? doubt.kind : DOUBT_FOREIGN;
        return;
    }
    for (size_t i = 0; i < doubts->count; i++) {
        const struct trail *known = doubts->items[i]->trail;
        if (strcmp(known->path, doubt.trail->path) == 0 &&
            share_declaration(known->owner, doubt.trail->owner)) {
            merge(doubts->items[i], doubt);
            return;
        }
    }
    LIST_ADD(&doubt.instances, doubt.trail->owner);
    LIST_ADD(doubts, memcpy(pool_allocate(sizeof doubt), &doubt, sizeof doubt));
}

/* A class that has been passed has no holders left, which ends a cycle. */
void blame_holders(doubt_list *doubts, struct scope *class)
{
    const size_t count = class->inner_doubt ? class->holders.count : 0;
    class->holders.count -= count;
    for (size_t i = 0; i < count; i++) {
        struct doubt holder = *class->holders.items[i];
        holder.kind = class->inner_doubt;
        add_doubt(doubts, holder);
        blame_holders(doubts, holder.trail->whole);
    }
}

static const char *subject_name(const struct doubt *doubt)
{
    if (!doubt->subject || questions[doubt->kind].after[0] == '\0')
        return "";
    /* A standard container's arguments fill a screen. */
    const char *name = spelling_of(doubt->subject);
    return (doubt->kind >= DOUBT_LIBRARY && doubt->kind <= DOUBT_FOREIGN) &&
                   !strstr(name, "vector<bool")
               ? pool_format("%.*s", (int)strcspn(name, "<"), name)
               : name;
}

static const char *new_declaration_of(struct scope *class, bool for_every_instance)
{
    /* vtfix::get can find a smart pointer's address wherever it lies only in one instance. */
    FOR_EACH_CHILD (method, &class->die)
        for_every_instance &=
            !dwarf_diename(&method) || strcmp(dwarf_diename(&method), "operator->") != 0;
    const char *pattern = for_every_instance ? template_pattern_of(class) : NULL;
    return pattern ? pool_format("VTFIX_TEMPLATE_MEMBERS(%s", pattern)
                   : pool_format("VTFIX_MEMBERS(%s", argument_spelling_of(class));
}

/* The declaration to write, up to its last member. */
static const char *declaration_for(const struct doubt *doubt, const char *place)
{
    struct scope *owner = doubt->trail->owner;
    const char *start = owner->declaration ? declaration_start(owner->declaration)
                                           : new_declaration_of(owner, doubt->instances.count > 1);
    const bool is_for_one = strstr(start, "VTFIX_MEMBERS") == start;
    if (owner->declaration)
        report(NOTE, die_place(&owner->declaration->variable), "change this line of %s",
               spelling_of(owner));
    for (size_t i = 1; !owner->declaration && is_for_one && i < doubt->instances.count; i++)
        report(NOTE, place, "write the same for %s",
               argument_spelling_of(doubt->instances.items[i]));
    return start;
}

/* C++ does not let the declaration of one class name a private reference. */
static void report_access(const struct doubt *doubt, const char *start, const char *place)
{
    struct scope *owner = doubt->trail->owner;
    Dwarf_Die member = doubt->trail->member;
    Dwarf_Die type = die_required_type(&member);
    if (strstr(start, "VTFIX_MEMBERS") == start && die_is_reference(&type) &&
        !die_is_public(&member, &owner->die))
        report(NOTE, place, "first put the line VTFIX_FRIEND; in %s", spelling_of(owner));
}

static void report_recipe(struct scope *class, const char *place)
{
    static const char *const recipes[][2] = {{"map<", "A lookup by key"},
                                             {"set<", "A lookup by key"},
                                             {"function<", "A stored callback"}};
    const char *name = dwarf_diename(&class->die);
    for (size_t i = 0; name && i < sizeof recipes / sizeof *recipes; i++)
        if (memmem(name, strcspn(name, "<") + 1, recipes[i][0], strlen(recipes[i][0])))
            report(NOTE, place, "if the device needs it, see \"%s\" in vtfix's docs/recipes.md",
                   recipes[i][1]);
}

static void report_choices(const struct doubt *doubt, const char *place)
{
    const struct trail *trail = doubt->trail;
    const char *start = declaration_for(doubt, place);
    report_access(doubt, start, place);
    if (doubt->is_declared)
        report(NOTE, place, "if you take one of these, take the earlier %s out of it", trail->path);
    for (size_t i = 0; i < MAX_CHOICES && questions[doubt->kind].choices[i]; i++) {
        const struct choice *choice = questions[doubt->kind].choices[i];
        if ((choice->needs & ~doubt->abilities) || (choice == &tagged && trail->in_union))
            continue;
        report(NOTE, place, "%s, write %s, %s%s%s%s%s);", choice->meaning, start,
               trail->in_union ? "when(TAG, VALUE, " : "", choice->before, trail->path,
               choice->after, trail->in_union ? ")" : "");
    }
}

static void report_doubt(const struct doubt *doubt, bool is_first_of_owner)
{
    const struct trail *trail = doubt->trail;
    Dwarf_Die member = trail->member;
    const char *place = die_place(&member);
    report(ERROR, place, "%s::%s %s%s%s%s", spelling_of(trail->owner), trail->path,
           trail->in_union ? "lies in a union, and " : "", questions[doubt->kind].before,
           subject_name(doubt), questions[doubt->kind].after);

    if (doubt->kind == DOUBT_FOREIGN)
        report(
            NOTE, place,
            "if that is in the host's memory, begin with %s); and the scan asks about its members",
            new_declaration_of(doubt->subject, true));
    if (doubt->kind == DOUBT_UNDEFINED)
        report(NOTE, place, "to copy it, include its header and put %s); before VTFIX_CLASSES",
               new_declaration_of(doubt->subject, false));
    if (doubt->kind == DOUBT_SLICED)
        report(NOTE, place,
               "if it may be of any subclass, such as %s, give %s a virtual destructor, and list "
               "them all in VTFIX_CLASSES",
               spelling_of(doubt->subclass), spelling_of(doubt->subject));
    if (!(doubt->abilities & CAN_COUNT) && doubt->kind > DOUBT_ARM && doubt->kind <= DOUBT_VOID)
        report(NOTE, place,
               "a pointer in a container or a pair takes no length; for an array, hold a span, a "
               "vector or a string there");

    if (!die_is_member(&member))
        report(NOTE, place, "make that base a member, so that VTFIX_MEMBERS can speak of it");
    else if (!trail->in_union && strchr(trail->path, '.'))
        report(NOTE, place, "give its struct a name, so that VTFIX_MEMBERS can speak of it");
    else if (questions[doubt->kind].choices[0])
        report_choices(doubt, place);
    if (doubt->kind == DOUBT_FOREIGN && !has_vptr(doubt->subject->index, doubt->subject))
        report(NOTE, place,
               "if every one only holds the device's addresses, write %s, plain(this));",
               new_declaration_of(doubt->subject, true));
    if (doubt->kind == DOUBT_STORAGE || doubt->kind == DOUBT_BYTES)
        report(NOTE, place, "if those bytes never hold an address, vouch for that with %s);",
               new_declaration_of(doubt->subject, false));
    if (doubt->kind == DOUBT_LIBRARY)
        report_recipe(doubt->subject, place);
    if (!is_first_of_owner)
        report(NOTE, place, "a class has one such line, so put all its answers in one");
    for (int i = 0; i < MAX_TRAIL && (trail = trail->from); i++) {
        member = trail->member;
        if (!trail->whole->is_foreign)
            report(NOTE, die_place(&member), "reached through %s::%s", spelling_of(trail->owner),
                   trail->path);
    }
}

void report_doubts(const doubt_list *doubts)
{
    for (size_t i = 0; i < doubts->count; i++) {
        size_t first = 0;
        while (doubts->items[first]->trail->owner != doubts->items[i]->trail->owner)
            first++;
        report_doubt(doubts->items[i], first == i);
    }
}
