-- Only the one column is read, which is the quickest way that DuckDB has.
SELECT count(DISTINCT objectRef.namespace || '/' || objectRef.name)
FROM read_json(getenv('LOG'), format = 'newline_delimited',
               columns = {objectRef: 'STRUCT(resource VARCHAR, namespace VARCHAR, name VARCHAR)'})
WHERE objectRef.resource = 'pods';
