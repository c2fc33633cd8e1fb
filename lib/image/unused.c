/* Leaves in a window only the bytes that its objects use. */
#include "lib/image/window.h"

static vtfix_status keep_partly(const struct window *window, const struct vt_usage *usage,
                                const struct vt_partial_range *range, uint64_t object)
{
    const struct vt_range bytes = clip(window, object, range->bytes.begin, range->bytes.end);
    bool is_there = false;
    if (bytes.begin < bytes.end)
        VT_TRY(test_conditions(
            window, range->condition ? &usage->conditions.items[range->condition - 1] : NULL,
            object, &is_there));
    if (is_there && range->mask == UINT8_MAX)
        keep(window, bytes);
    /* NOLINTBEGIN(clang-analyzer-core.UndefinedBinaryOperatorResult): the window has been filled */
    for (uint64_t i = bytes.begin; is_there && range->mask != UINT8_MAX && i < bytes.end; i++)
        *at(&window->out, i) =
            (char)(*at(&window->out, i) | (*at(&window->chunk, i) & range->mask));
    /* NOLINTEND(clang-analyzer-core.UndefinedBinaryOperatorResult) */
    return VTFIX_OK;
}

vtfix_status vt_keep_used(const struct window *window, const struct vt_image_run *run)
{
    const struct vt_usage *usage =
        run->type ? &window->writer->image->usages.items[run->type - 1] : NULL;
    const uint64_t limit = VT_MIN(vt_run_end(run), window->out.end);
    if (!usage || !usage->has_gaps) {
        const uint64_t step = run->stride == run->size ? vt_run_end(run) - run->start : run->stride;
        for (uint64_t object = step == run->stride ? first_object(window, run) : run->start;
             run->layer && object < limit; object += step)
            keep(window, clip(window, object, 0, step == run->stride ? run->size : step));
        return VTFIX_OK;
    }
    for (uint64_t object = first_object(window, run); object < limit; object += run->stride) {
        uint64_t end = 0;
        for (size_t i = 0; i < usage->always.count; i++) {
            const struct vt_range range = usage->always.items[i];
            if (run->layer)
                keep(window, clip(window, object, range.begin, VT_MIN(range.end, run->size)));
            else
                clear(window, clip(window, object, end, VT_MIN(range.begin, run->size)));
            end = range.end;
        }
        if (!run->layer)
            clear(window, clip(window, object, end, run->size));
        for (size_t i = 0; i < usage->partly.count; i++)
            VT_TRY(keep_partly(window, usage, &usage->partly.items[i], object));
    }
    return VTFIX_OK;
}
