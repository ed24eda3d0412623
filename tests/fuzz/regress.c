/* Runs each file of a folder through the target that its name begins with, as TARGET-what-broke. */
#include "core/base/text.h"
#include "tests/fuzz/targets.h"

#include <dirent.h>
#include <stdio.h>

static void run_file(const char *folder, const char *name) {
    Text path = {0}, target = {0};
    text_printf(&path, "%s/%s", folder, name);
    text_printf(&target, "%.*s", (int)strcspn(name, "-"), name);
    FILE *file = fopen(text_string(&path), "rbe");
    MUST(file && fseek(file, 0, SEEK_END) == 0);
    size_t size = (size_t)ftell(file);
    char *data = xmalloc(size); /* exactly, so that ASan sees a read past the end */
    MUST(fseek(file, 0, SEEK_SET) == 0 && fread(data, 1, size, file) == size);
    fclose(file);
    fprintf(stderr, "%s\n", name);
    fuzz_target_named(text_string(&target))((Slice){data, size});
    free(data);
    vec_free(&path);
    vec_free(&target);
}

int main(int argc, char **argv) {
    DIR *folder = argc == 2 ? opendir(argv[1]) : NULL;
    size_t count = 0;
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (entry->d_name[0] != '.') {
            run_file(argv[1], entry->d_name);
            count++;
        }
    if (folder)
        closedir(folder);
    return count ? 0 : 1;
}
