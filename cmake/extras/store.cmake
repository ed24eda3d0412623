embed_files(case_schema ${PROJECT_SOURCE_DIR}/core/store/schema.sql)
