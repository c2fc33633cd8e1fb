#include "lib/type/slot.h"

#include <string.h>

#include "kernels/translate.h"
#include "lib/base/vector.h"

#define REFUSE_SLOT(format, ...)                                                                   \
    VT_FAIL(VTFIX_ERROR_DECLARATION, "%s.%s: " format, owner, vt_slot_name(slot), __VA_ARGS__)

enum {
    KNOWN_POINTER_FLAGS = VTFIX_POINTER_LIST | VTFIX_POINTER_BORROWED | VTFIX_POINTER_INSIDE |
                          VTFIX_POINTER_UNIQUE | VTFIX_POINTER_SHARED | VTFIX_POINTER_FIXED |
                          VTFIX_POINTER_SHORT_,
    KNOWN_TYPE_FLAGS = VTFIX_TYPE_NO_DOWNLOAD | VTFIX_TYPE_GUARDED | VTFIX_TYPE_UNDESCRIBED_,
    MAX_ALIGNMENT = 1 << 16
};

static const char *without_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : text;
}

const char *vt_type_name(const vtfix_type *type)
{
    return without_prefix(without_prefix(type->name, "struct "), "union ");
}

vtfix_status vt_check_type(const vtfix_type *type)
{
    VT_TRY(vt_check_struct("vtfix_type", type->struct_size, sizeof *type));
    if (!type->name)
        return VT_FAIL(VTFIX_ERROR_DECLARATION, "a type has no name");
    const char *name = vt_type_name(type);
    const size_t alignment = type->alignment;
    if (type->size >= VT_MAX_BYTES)
        return VT_FAIL(VTFIX_ERROR_SIZE, "%s: its size, %zu, passes the limit of 1 TiB", name,
                       type->size);
    if (!alignment || alignment & (alignment - 1) || alignment > MAX_ALIGNMENT ||
        type->size % alignment)
        return VT_FAIL(VTFIX_ERROR_DECLARATION,
                       "%s: its alignment, %zu, must be a power of two, at most %d, that divides "
                       "its size, %zu",
                       name, alignment, MAX_ALIGNMENT, type->size);
    if (type->flags & ~(unsigned)KNOWN_TYPE_FLAGS)
        return VT_FAIL(VTFIX_ERROR_DECLARATION, "%s: unknown flags %#x", name, type->flags);
    if (type->slot_count && !type->slots)
        return VT_FAIL(VTFIX_ERROR_DECLARATION, "%s: its slots are NULL", name);
    if (!type->size && (type->slot_count != 1 || type->slots->kind != VTFIX_SLOT_DISPATCH))
        return VT_FAIL(VTFIX_ERROR_DECLARATION,
                       "%s: a type of size 0 is abstract, and must have one slot, its dispatch "
                       "pointer",
                       name);
    return VTFIX_OK;
}

static bool lies_inside(size_t offset, size_t size, size_t object_size)
{
    return offset <= object_size && size <= object_size - offset;
}

static bool is_integer_inside(size_t offset, size_t width, size_t object_size)
{
    return width && width <= VT_WORD && lies_inside(offset, width, object_size);
}

static vtfix_status convert_product(struct vt_slot *compiled, const vtfix_slot *slot,
                                    const char *owner, size_t object_size)
{
    const vtfix_length *length = &slot->length;
    struct vt_factor *next = compiled->factors;
    for (const vtfix_factor *factor = length->factors; factor != length->factors + 2; factor++) {
        const bool is_constant = factor->kind == VTFIX_LENGTH_CONSTANT;
        if (factor->kind == VTFIX_LENGTH_ONE)
            continue;
        if (factor->kind > VTFIX_LENGTH_SIGNED || factor->value > UINT32_MAX ||
            !(is_constant || is_integer_inside(factor->value, factor->width, object_size)))
            return REFUSE_SLOT("%s", "a factor of its length is no constant and no integer of the "
                                     "type, or its value is not below 2^32");
        *next++ = (struct vt_factor){(uint32_t)factor->value, (uint16_t)factor->kind,
                                     is_constant ? 0 : (uint16_t)factor->width};
    }
    compiled->bias = length->bias;
    return (next == compiled->factors && !length->bias) ||
                   (length->kind >= VTFIX_LENGTH_CONSTANT && length->kind <= VTFIX_LENGTH_SIGNED)
               ? VTFIX_OK
               : REFUSE_SLOT("%s", "only a constant or an integer length has factors or a bias");
}

static vtfix_status convert_length(struct vt_slot *compiled, const vtfix_slot *slot,
                                   const char *owner, size_t object_size)
{
    const vtfix_length *length = &slot->length;
    compiled->length_kind = (uint8_t)length->kind;
    compiled->length = length->value;
    VT_TRY(convert_product(compiled, slot, owner, object_size));
    switch (length->kind) {
    case VTFIX_LENGTH_ONE:
    case VTFIX_LENGTH_CONSTANT:
        return VTFIX_OK;
    case VTFIX_LENGTH_UNSIGNED:
    case VTFIX_LENGTH_SIGNED:
    case VTFIX_LENGTH_UNTYPED_:
        compiled->length_width = (uint8_t)length->width;
        if (is_integer_inside(length->value, length->width, object_size))
            return VTFIX_OK;
        return REFUSE_SLOT("its length, of %u bytes at offset %zu, is too wide or outside the type",
                           length->width, length->value);
    case VTFIX_LENGTH_END:
        if (compiled->size == VT_WORD && length->value % VT_WORD == 0 &&
            lies_inside(length->value, VT_WORD, object_size))
            return VTFIX_OK;
        return REFUSE_SLOT("its end pointer, at offset %zu, is misaligned, outside the type, or "
                           "the end of several pointers",
                           length->value);
    case VTFIX_LENGTH_COMPUTED:
        compiled->compute = length->compute;
        return length->compute ? VTFIX_OK : REFUSE_SLOT("%s", "its length function is NULL");
    case VTFIX_LENGTH_STRING:
        return !slot->type && slot->element_size == 1
                   ? VTFIX_OK
                   : REFUSE_SLOT("%s", "a string must be plain data of one byte an element");
    }
    return REFUSE_SLOT("unknown kind of length %d", (int)length->kind);
}

static vtfix_status convert_pointer(struct vt_slot *compiled, const vtfix_slot *slot,
                                    const char *owner, size_t object_size)
{
    const bool one = slot->length.kind == VTFIX_LENGTH_ONE;
    const bool list = slot->flags & VTFIX_POINTER_LIST;
    if (slot->flags & ~(unsigned)KNOWN_POINTER_FLAGS)
        return REFUSE_SLOT("unknown flags %#x", slot->flags);
    if ((slot->flags & VTFIX_POINTER_SHORT_) &&
        (slot->size != VT_WORD || slot->length.kind != VTFIX_LENGTH_UNSIGNED ||
         !lies_inside(slot->offset + VT_SHORT_BYTES, VT_SHORT_BYTES, object_size)))
        return REFUSE_SLOT("unknown flags %#x", slot->flags);
    compiled->flags = (uint8_t)slot->flags;
    if (slot->flags & VTFIX_POINTER_BORROWED) {
        compiled->element_size = slot->flags & VTFIX_POINTER_INSIDE ? 1 : 0;
        return one ? VTFIX_OK : REFUSE_SLOT("%s", "a borrowed pointer has no length");
    }

    if (slot->type)
        VT_TRY(vt_check_type(slot->type));
    else if (list || !slot->element_size)
        return REFUSE_SLOT("%s", "it points to no type, and to no plain data of a known size");
    const size_t target_size = slot->type ? slot->type->size : slot->element_size;
    if (!target_size && !one && !list)
        return REFUSE_SLOT("an array cannot be of the abstract type %s; use VTFIX_POINTERS for an "
                           "array of pointers",
                           vt_type_name(slot->type));
    if (slot->inset && (!one || list || (target_size && slot->inset >= target_size)))
        return REFUSE_SLOT("an inset of %zu does not lie inside one target", slot->inset);
    compiled->target = slot->type;
    compiled->inset = slot->inset;
    compiled->element_size = list || !target_size ? VT_WORD : target_size;
    return convert_length(compiled, slot, owner, object_size);
}

static vtfix_status convert_embedded(struct vt_slot *compiled, const vtfix_slot *slot,
                                     const char *owner)
{
    if (!slot->type)
        return REFUSE_SLOT("%s", "the embedded type is NULL");
    VT_TRY(vt_check_type(slot->type));
    const size_t size = slot->type->size;
    compiled->target = slot->type;
    compiled->element_size = size ? size : slot->size;
    if (size ? slot->size % size || slot->offset % slot->type->alignment
             : !lies_inside(slot->type->slots->offset, VT_WORD, slot->size) ||
                   slot->offset % VT_WORD)
        return REFUSE_SLOT("its %zu bytes at offset %zu do not hold whole, aligned objects of %s",
                           slot->size, slot->offset, vt_type_name(slot->type));
    return VTFIX_OK;
}

vtfix_status vt_slot_init(struct vt_slot *compiled, const vtfix_slot *slot, size_t repeat,
                          const char *owner, size_t object_size)
{
    VT_TRY(vt_check_struct("vtfix_slot", slot->struct_size, sizeof *slot));
    *compiled = (struct vt_slot){
        .offset = slot->offset, .kind = (uint8_t)slot->kind, .only_entry = VT_NO_ENTRY};
    if (slot->kind == VTFIX_SLOT_CALLBACK) {
        compiled->offset = 0;
        compiled->target = slot->describe ? NULL : slot->type;
        compiled->describe = compiled->target ? vt_describe_listed : slot->describe;
        return compiled->describe ? VTFIX_OK : REFUSE_SLOT("%s", "the callback is NULL");
    }
    if (slot->kind == VTFIX_SLOT_CONDITION)
        return is_integer_inside(slot->offset, slot->size, object_size)
                   ? VTFIX_OK
                   : REFUSE_SLOT("%s", "a tag is an integer or an enum of at most 8 bytes, inside "
                                       "its type");
    if (!slot->size)
        return REFUSE_SLOT("%s", "its size is 0");
    if (__builtin_mul_overflow(slot->size, repeat, &compiled->size) ||
        !lies_inside(slot->offset, compiled->size, object_size))
        return REFUSE_SLOT("the slot, %zu x %zu bytes at offset %zu, lies outside its type of %zu "
                           "bytes",
                           repeat, slot->size, slot->offset, object_size);
    switch (slot->kind) {
    case VTFIX_SLOT_HOST_FIELD:
        if (slot->length.kind != VTFIX_LENGTH_END)
            return VTFIX_OK;
        compiled->inset = slot->offset - slot->length.value;
        return slot->length.value < slot->offset && compiled->inset >= compiled->size
                   ? VTFIX_OK
                   : REFUSE_SLOT("%s", "the end pointer that it repeats must lie before it");
    case VTFIX_SLOT_PLAIN:
        compiled->flags = slot->flags & VTFIX_POINTER_FIXED;
        compiled->is_opaque = !(slot->flags & VTFIX_PLAIN_VALUES_);
        compiled->is_union = slot->flags & VTFIX_PLAIN_UNION_;
        return VTFIX_OK;
    case VTFIX_SLOT_EMBEDDED:
        return convert_embedded(compiled, slot, owner);
    case VTFIX_SLOT_DISPATCH:
    case VTFIX_SLOT_FUNCTION:
    case VTFIX_SLOT_POINTER:
        if (slot->offset % VT_WORD || slot->size % VT_WORD)
            return REFUSE_SLOT("its %zu bytes at offset %zu are misaligned, or no whole pointers",
                               slot->size, slot->offset);
        return slot->kind == VTFIX_SLOT_POINTER
                   ? convert_pointer(compiled, slot, owner, object_size)
                   : VTFIX_OK;
    default:
        return REFUSE_SLOT("unknown kind of slot %d", (int)slot->kind);
    }
}

struct vt_slot vt_slot_shifted(const struct vt_slot *compiled, size_t offset)
{
    struct vt_slot shifted = *compiled;
    shifted.offset += offset;
    shifted.base += offset;
    if (compiled->length_width || compiled->length_kind == VTFIX_LENGTH_END)
        shifted.length += offset;
    for (struct vt_factor *factor = shifted.factors; factor != shifted.factors + 2; factor++)
        factor->value += factor->width ? (uint32_t)offset : 0;
    return shifted;
}

struct vt_condition vt_condition_from(const vtfix_slot *slot, size_t offset)
{
    const uint64_t mask = UINT64_MAX >> (64 - 8 * slot->size) & ~slot->condition.ignored_bits;
    return (struct vt_condition){.offset = offset + slot->offset,
                                 .mask = mask,
                                 .value = slot->condition.value & mask,
                                 .width = (uint8_t)slot->size,
                                 .is_negated = slot->condition.is_negated != 0,
                                 .has_next = true};
}

size_t vt_slot_end(const struct vt_slot *slot)
{
    size_t end = slot->offset + slot->size;
    if (slot->flags & VTFIX_POINTER_SHORT_)
        end = slot->offset + 2 * (size_t)VT_SHORT_BYTES;
    if (slot->length_width || slot->length_kind == VTFIX_LENGTH_END)
        end = VT_MAX(end, slot->length + (slot->length_width ? slot->length_width : VT_WORD));
    for (const struct vt_factor *factor = slot->factors; factor != slot->factors + 2; factor++)
        end = VT_MAX(end, factor->width ? (size_t)factor->value + factor->width : 0);
    return end;
}

bool vt_same_counts(const struct vt_slot *slot, const char *first, const char *second)
{
    for (const struct vt_factor *factor = slot->factors; factor != slot->factors + 2; factor++)
        if (factor->width &&
            memcmp(first + factor->value, second + factor->value, factor->width) != 0)
            return false;
    return !slot->length_width ||
           memcmp(first + slot->length, second + slot->length, slot->length_width) == 0;
}
