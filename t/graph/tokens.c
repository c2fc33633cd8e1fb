#include "t/graph/tokens.h"

#include <string.h>

#define WHEN(value, ...) VTFIX_WHEN(struct token, kind, value, __VA_ARGS__)
#define GRID_LENGTH                                                                                \
    {                                                                                              \
        .kind = VTFIX_LENGTH_SIGNED, .width = sizeof(int16_t),                                     \
        .value = offsetof(struct token, width),                                                    \
        .factors = {{VTFIX_LENGTH_UNSIGNED, sizeof(uint32_t), offsetof(struct token, height)},     \
                    {VTFIX_LENGTH_CONSTANT, 0, 2}},                                                \
        .bias = 1                                                                                  \
    }

VTFIX_TYPE(token_type, struct token,
           WHEN(TOKEN_BALL, VTFIX_EMBEDDED(struct token, as.ball, sphere_type)),
           WHEN(TOKEN_SCALE, VTFIX_FUNCTION(struct token, as.scale)),
           WHEN(TOKEN_SHAPE, VTFIX_POINTER(struct token, as.shape, shape_type)),
           WHEN(TOKEN_GRID, VTFIX_DATA(struct token, as.grid, GRID_LENGTH)),
           WHEN(TOKEN_NESTED,
                VTFIX_WHEN(struct token, is_text, 1, VTFIX_STRING(struct token, as.text))),
           WHEN(TOKEN_HOSTS_OWN, VTFIX_HOST_FIELD(struct token, as.hosts_own)));
VTFIX_TYPE(sentence_type, struct sentence, VTFIX_EMBEDDED(struct sentence, tokens, token_type),
           VTFIX_POINTER(struct sentence, first_ball, shape_type),
           VTFIX_POINTER(struct sentence, last, token_type));

/* The spare words keep the parts from abutting. */
static struct {
    struct sentence sentence;
    int64_t spare0;
    struct sphere sphere;
    int64_t spare1;
    int32_t grid[16];
    char text[8];
} all;

struct sentence *sentence_build(void)
{
    struct token *tokens = all.sentence.tokens;
    memset(&all, 0, sizeof all);
    all.sphere = (struct sphere){{&sphere_ops}, 5};
    for (int32_t i = 0; i < 16; i++)
        all.grid[i] = 100 + i;
    memcpy(all.text, "text", sizeof "text");
    tokens[0] = (struct token){.kind = TOKEN_NUMBER, .as.number = -7};
    tokens[1] = (struct token){.kind = TOKEN_BALL, .as.ball = {{&sphere_ops}, 3}};
    tokens[2] = (struct token){.kind = TOKEN_SCALE, .as.scale = twice};
    tokens[3] = (struct token){.kind = TOKEN_SHAPE, .as.shape = &all.sphere.base};
    tokens[4] = (struct token){.kind = TOKEN_GRID, .width = 3, .height = 2, .as.grid = all.grid};
    tokens[5] = (struct token){.kind = TOKEN_NESTED, .is_text = 1, .as.text = all.text};
    tokens[6] = (struct token){.kind = TOKEN_NESTED, .as.number = 9};
    tokens[7] = (struct token){.kind = TOKEN_HOSTS_OWN, .as.hosts_own = &all};
    all.sentence.first_ball = &tokens[1].as.ball.base;
    all.sentence.last = &tokens[TOKEN_COUNT - 1];
    return &all.sentence;
}

bool sentence_is_right(const struct sentence *copy)
{
    const struct token *tokens = copy->tokens;
    const struct sphere *sphere = (const struct sphere *)tokens[3].as.shape;
    return tokens[0].as.number == -7 && tokens[1].as.ball.value == 3 &&
           tokens[1].as.ball.base.ops == VTFIX_DEVICE_TABLE(sphere_ops) &&
           tokens[2].as.scale(4) == 8 && sphere != &all.sphere && sphere->value == 5 &&
           tokens[4].as.grid != all.grid && tokens[4].as.grid[12] == 112 &&
           tokens[5].as.text != all.text && strcmp(tokens[5].as.text, "text") == 0 &&
           tokens[6].as.number == 9 && !tokens[7].as.hosts_own &&
           copy->first_ball == &tokens[1].as.ball.base && copy->last == &tokens[TOKEN_COUNT - 1];
}
