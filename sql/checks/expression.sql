-- Expressions over no rows at all, and no columns but those that they may read. Binding shows their errors and types.

SELECT {{ expressions | columns }}
FROM (SELECT {{ nulls | columns }})
WINDOW past AS ()
