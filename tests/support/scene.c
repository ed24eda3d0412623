#include "tests/support/scene.h"

void scene_load(Scene *scene, Slice log) {
    *scene = (Scene){0};
    scene->history.names = &scene->names;
    inputs_add_text(&scene->inputs, "scene.log", log);
    Error error;
    if (!history_load(&scene->history, &scene->inputs, &(LoadOptions){.strict = true}, &error))
        fail_msg("%s", error.message);
}

void scene_free(Scene *scene) {
    history_free(&scene->history);
    inputs_free(&scene->inputs);
    names_free(&scene->names);
}
