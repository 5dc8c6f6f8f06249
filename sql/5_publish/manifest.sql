-- Records the objects that this run made, each given as [schema, name]. The next run replaces no other.
INSERT INTO {{ manifest }}
SELECT schema_name, name, signature, $format_version
FROM (
    {% include "5_publish/objects.sql" %}

) AS objects
SEMI JOIN unnest($made) AS made(path)
    ON lower(path[1]) = lower(schema_name) AND lower(path[2]) = lower(name)
