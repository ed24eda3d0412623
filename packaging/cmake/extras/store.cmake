embed_files(case_schema ${PROJECT_SOURCE_DIR}/case/store/schema.sql)
