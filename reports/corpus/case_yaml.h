/* Writes the parts of a case.yaml that say what a history gives. */
#pragma once

#include "core/base/yaml_file.h"
#include "core/model/finding.h"
#include "replay/engine/defects.h"

/* An entry that matches the finding, on one line and without the dash. */
void case_yaml_add_entry(Text *text, const Names *names, const Finding *finding);
/* The line of the key `defects`. */
void case_yaml_add_defects(Text *text, DefectSet defects);
/* `defects` if there are any, and `expect` with every finding. */
void case_yaml_add_results(Text *text, const Names *names, const CheckResult *checked,
                           DefectSet defects);
/* A part of a case that was read, on one line. */
void case_yaml_add_node(Text *text, YamlFile *yaml, const yaml_node_t *node);
