# The words that --anonymize leaves alone.
embed_files(scheduler_words ${PROJECT_SOURCE_DIR}/reports/anonymize/words.txt)
