/* One query by a person. It can only read, and only this database. */
#pragma once

#include "case/store/database.h"

/* NULL after setting the error. The database is good for nothing but reading afterwards. */
sqlite3_stmt *query_prepare(Database *database, const char *sql, Error *error);
/* Frees the query; false if sqlite3_step stopped at an error. */
bool query_finish(Database *database, sqlite3_stmt *query, Error *error);
