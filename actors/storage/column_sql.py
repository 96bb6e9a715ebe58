"""The SQL that lets code write a table with a column that the code does not have.

Such code leaves the column out of its statements. In the row, an update then keeps the value, and an insert takes
the column's default. In the history, every version is an insert, and would get the default where the row holds
something else. So the history's default also notes that it was used, in a setting that lasts for the transaction,
and a trigger then copies the value from the row. Code that has the column uses no default, and sets off no trigger.
"""

SET_DEFAULT = "alter table {table} alter {column} set default {default}"
DROP_DEFAULT = "alter table {table} alter {column} drop default"
NOTING_DEFAULT = "case when actors_note_omitted({history}::regclass, {table}::regclass, {column}) then {default} end"
# AFTER, since one statement writes the row and its history, and only at its end is the row certain to be there.
COPY_OMITTED = """
    create or replace trigger actors_copy_omitted after insert on {history} for each row
    when (current_setting('actors.omitted', true) <> '') execute function actors_copy_omitted({primary_key})"""

LOCK_TABLES = "lock table {tables} in access exclusive mode"
RESET_LOCK_TIMEOUT = "set local lock_timeout to default"
# Gives each row's newest version the value that the row has.
ALIGN_HISTORY = """
    update {history} h set {column} = a.{column} from {table} a
    where h.{primary_key} = a.{primary_key} and h.version = a.version"""
ANY_ROW = "select from {table} limit 1"

#: The comment on a column whose field has been removed. It stays until no code has the field any more.
RETIRED = "Its field has been removed. `states prune` drops it."
MARK = "comment on column {table}.{column} is {comment}"
DROP_COLUMN = "alter table {table} drop column {column} cascade"
# For each column of a table: its name, whether an insert can leave it out, and its comment.
COLUMNS = """
    select attname, atthasdef or attidentity <> '' or not attnotnull, col_description(attrelid, attnum)
    from pg_attribute where attrelid = to_regclass(%s) and attnum > 0 and not attisdropped order by attnum"""
