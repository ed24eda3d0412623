/* Runs each file through the target that its name begins with, as TARGET-what-broke. */
#include "core/base/text.h"
#include "tests/fuzz/targets.h"

#include <stdio.h>

static void run_file(const char *path) {
    const char *name = basename(path);
    Text target = {0};
    text_printf(&target, "%.*s", (int)strcspn(name, "-"), name);
    FILE *file = fopen(path, "rbe");
    MUST(file && fseek(file, 0, SEEK_END) == 0);
    size_t size = (size_t)ftell(file);
    char *data = xmalloc(size); /* exactly, so that ASan sees a read past the end */
    MUST(fseek(file, 0, SEEK_SET) == 0 && fread(data, 1, size, file) == size);
    fclose(file);
    fprintf(stderr, "%s\n", name);
    fuzz_target_named(text_string(&target))((Slice){data, size});
    free(data);
    vec_free(&target);
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++)
        run_file(argv[i]);
    return argc > 1 ? 0 : 2;
}
