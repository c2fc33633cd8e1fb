/* A tagged union with one of each kind of slot. The committed image tokens-2.vtfix is of these
 * types, so their layouts must stay as they are. */
#ifndef T_GRAPH_TOKENS_H
#define T_GRAPH_TOKENS_H

#include <stdbool.h>

#include "t/support/shapes.h"

enum token_kind {
    TOKEN_NUMBER,
    TOKEN_BALL,
    TOKEN_SCALE,
    TOKEN_SHAPE,
    TOKEN_GRID,
    TOKEN_NESTED,
    TOKEN_HOSTS_OWN = -1
};

struct token {
    int8_t kind;
    uint8_t is_text; /* of a nested one */
    int16_t width;
    uint32_t height;
    union {
        int64_t number;
        struct sphere ball;
        int64_t (*scale)(int64_t value);
        struct shape *shape;
        int32_t *grid; /* width * height * 2 + 1 */
        const char *text;
        void *hosts_own;
    } as;
};

enum {
    TOKEN_COUNT = 8
};

/* The last two lead into the tokens. */
struct sentence {
    struct token tokens[TOKEN_COUNT];
    struct shape *first_ball;
    struct token *last;
};

VTFIX_DECLARE_TYPE(token_type);
VTFIX_DECLARE_TYPE(sentence_type);

/* There is one sentence, which this builds anew. Token i is of kind i, up to the nested text. Then
 * come a nested number and a host-only one. */
struct sentence *sentence_build(void);

/* Whether a copy that the host can read is as it was built, and holds no address of the original.
 */
bool sentence_is_right(const struct sentence *copy);

#endif
