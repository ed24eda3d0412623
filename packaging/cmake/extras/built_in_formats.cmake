# The format files that are compiled into the program.
file(GLOB built_in_formats CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/parsers/formats/*.yaml)
embed_files(built_in_formats ${built_in_formats})
