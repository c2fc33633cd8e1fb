/* With -DVTFIX_SCANNING, declarations leave marks in the object file for vtfix-scan to read. That
 * file is never linked. */
#ifndef VTFIX_DETAIL_SCAN_H
#define VTFIX_DETAIL_SCAN_H

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): arguments are types and names */

#if defined(VTFIX_SCANNING) && !defined(__CUDA_ARCH__)

#define VTFIX_QUOTE_(...) #__VA_ARGS__

/* The debug information tells the type of `pointer`, and the data holds `text`. */
#define VTFIX_MARK_(kind, text, ...) VTFIX_NUMBERED_MARK_(__COUNTER__, kind, text, __VA_ARGS__)
#define VTFIX_NUMBERED_MARK_(...) VTFIX_DEFINE_MARK_(__VA_ARGS__)
#define VTFIX_DEFINE_MARK_(number, kind, text, ...) \
    static const struct { __typeof__(__VA_ARGS__) pointer; char characters[sizeof(text)]; } \
        vtfix_mark_##kind##_##number __attribute__((used)) = {__VA_ARGS__, text};

/* A callback's slots are no data that could be read, but their names are. */
#define VTFIX_SLOT_NAME_(Struct, field) "vtfix slot|" #Struct "|" #field
#define VTFIX_END_NAME_(Struct, end) \
    __extension__ (int64_t (*)(const void *))(void *)(VTFIX_SLOT_NAME_(Struct, end))

#else
/* vtfix-cc seeks the marks' names in what nvcc preprocesses, which is the device's side. */
#ifdef VTFIX_SCANNING
#define VTFIX_MARK_(kind, text, ...) struct vtfix_mark_##kind##_;
#else
#define VTFIX_MARK_(kind, text, ...)
#endif
#define VTFIX_SLOT_NAME_(Struct, field) #field
#define VTFIX_END_NAME_(Struct, end) NULL
#endif

/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

#endif
