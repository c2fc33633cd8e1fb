/* usage: layouts FILE [LETTER]
 * Saves a scanned struct that was built over LETTER, or with none loads it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vtfix.h>

#ifndef FIELDS
#define FIELDS float mass, radius;
#endif

struct mark {
    char letter;
    int number;
};

struct ball {
    char kind;
    unsigned low : 3, high : 10;
    FIELDS
    struct mark marks[100];
    struct mark first;
    struct tag *tag;
    union {
        struct mark *mark;
        struct {
            char *letters;
            short count;
        } text;
        void *any;
    } as;
};

/* Its letters begin in the padding at its end. */
struct tag {
    double weight;
    char kind;
    char letters[];
};

VTFIX_PLAIN_TYPE(tag_type, struct tag);
VTFIX_PLAIN_TYPE(mark_type, struct mark);
VTFIX_TYPE(ball_type, struct ball, VTFIX_EMBEDDED(struct ball, first, mark_type),
           VTFIX_POINTER(struct ball, tag, tag_type),
           VTFIX_WHEN(struct ball, kind, 1, VTFIX_POINTER(struct ball, as.mark, mark_type)),
           VTFIX_WHEN(struct ball, kind, 2,
                      VTFIX_DATA(struct ball, as.text.letters,
                                 VTFIX_COUNT(struct ball, as.text.count))),
           VTFIX_WHEN(struct ball, kind, 3, VTFIX_HOST_FIELD(struct ball, as.any)));
VTFIX_TABLE(int, unused, 0);
VTFIX_MODULE(balls, VTFIX_BARE_TABLE(unused));

static vtfix_status save(vtfix_registry *registry, const char *path, int dirt)
{
    static struct ball pair[2];
    static char letters[] = "abc";
    static struct tag tag;
    vtfix_mirror *mirror = NULL;
    memcpy((char *)&tag + offsetof(struct tag, letters), letters, sizeof letters);
    memset(pair, dirt, sizeof pair);
    for (struct ball *ball = pair; ball != pair + 2; ball++) {
        ball->kind = ball == pair ? 2 : 0;
        ball->tag = &tag;
        ball->low = 5;
        ball->high = 1000;
        ball->mass = ball->radius = 2;
        for (int i = 0; i < 100; i++) {
            ball->first.letter = ball->marks[i].letter = 'm';
            ball->first.number = ball->marks[i].number = i;
        }
        ball->as.text.letters = letters;
        ball->as.text.count = 3;
    }
    pair[1].as.any = (void *)42;
    vtfix_status status =
        vtfix_mirror_new(&mirror, registry, pair, vtfix_array(&ball_type, 2), NULL);
    if (!status)
        status = vtfix_mirror_save_file(mirror, NULL, 0, path);
    vtfix_mirror_free(mirror);
    return status;
}

static vtfix_status load(vtfix_registry *registry, const char *path)
{
    vtfix_mirror *mirror = NULL;
    vtfix_root root = {NULL, vtfix_one(&ball_type)};
    const vtfix_status status = vtfix_mirror_load_file(&mirror, registry, path, &root, 1, NULL);
    const struct ball *ball = (const struct ball *)root.objects;
    if (!status && ball->tag->letters[2] == 'c' && ball->low == 5 && ball->high == 1000 &&
        ball->radius == 2 && ball->first.number == 99 && ball->marks[99].letter == 'm' &&
        ball->marks[99].number == 99 && ball->as.text.count == 3 &&
        ball->as.text.letters[2] == 'c' && ball[1].as.any == (void *)42)
        puts("whole");
    vtfix_mirror_free(mirror);
    return status;
}

int main(int argc, char **argv)
{
    vtfix_registry *registry = NULL;
    vtfix_options options = VTFIX_OPTIONS_INIT;
    options.backend = VTFIX_BACKEND_CPU;
    vtfix_status status = vtfix_open(&registry, &balls, &options);
    if (!status)
        status = argc > 2 ? save(registry, argv[1], *argv[2]) : load(registry, argv[1]);
    if (status)
        puts(vtfix_last_error());
    vtfix_close(registry);
    return status != VTFIX_OK;
}
