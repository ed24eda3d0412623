/* The rows of a query. Each function steps it to its end. */
#pragma once

#include "case/store/query.h"
#include "core/base/json_writer.h"
#include "reports/terminal.h"

void query_text(sqlite3_stmt *query, const Terminal *terminal);
void query_csv(sqlite3_stmt *query, FILE *file);
/* Writes the keys into the object that is open. */
void query_json(sqlite3_stmt *query, JsonWriter *json);
