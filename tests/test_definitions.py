"""A definition, as its tool prints it, gives the rows, or a message with the true cause and a cure that works."""

import json
import re
import shlex
from pathlib import Path

import pytest

pytestmark = pytest.mark.usefixtures("in_scratch")

CAT = "cat", "t", "--schema=t.sql", "--to=jsonl"
CHECK = "check", "t", "--schema=t.sql"
HIVE = """\
CREATE EXTERNAL TABLE `{name}`(
  `id` int,
  `name` string)
ROW FORMAT SERDE
  'org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe'
WITH SERDEPROPERTIES (
  'field.delim'='{delimiter}')
STORED AS INPUTFORMAT
  'org.apache.hadoop.mapred.TextInputFormat'
OUTPUTFORMAT
  'org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat'
TBLPROPERTIES (
  'bucketing_version'='2')
"""
SPARK = """\
CREATE TABLE default.t (
  id INT,
  name STRING)
ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe'
WITH SERDEPROPERTIES (
  {})
STORED AS
  INPUTFORMAT 'org.apache.hadoop.mapred.TextInputFormat'
  OUTPUTFORMAT 'org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat'
"""
TRINO = "CREATE TABLE hive.web.t (id integer, {})\nWITH (format = 'TEXTFILE', textfile_field_separator = '|')\n"


def delimited(clauses, columns="id int, name string"):
    return f"CREATE TABLE t ({columns})\nROW FORMAT DELIMITED {clauses};\n"


def rows(result):
    """The rows that `cat` printed, or else its error."""
    if result.returncode:
        return result.stderr
    return [tuple(json.loads(line).values()) for line in result.stdout.splitlines()]


def says(result, words):
    """Looks at our own words, and not at the lines of the definition that an error shows."""
    return bool(re.search(words, re.sub(r"(?m)^ *\d* \|.*", "", result.stderr), re.IGNORECASE))


def outcomes(run, *advisers):
    """What `cat` gives as it is, and with each option that it or one of the `advisers` suggests."""
    first = run(*CAT)
    advice = first.stderr + "".join(result.stdout + result.stderr for result in advisers)
    return [rows(first)] + [rows(run(*CAT, *shlex.split(cure))) for cure in re.findall(r"`(--[^`]+)`", advice)]


def in_frame(ddl):
    rule = f"+{'-' * 72}+\n"
    return f"{rule}| {'createtab_stmt':^70} |\n{rule}" + "".join(f"| {line:70} |\n" for line in ddl.splitlines()) + rule


def test_a_beeline_dump_of_several_tables_gives_the_one_asked_for(run, put):
    """Beeline's TableOutputFormat heads each result with its column's name, createtab_stmt."""
    dump = in_frame(HIVE.format(name="t", delimiter=",")) + in_frame(HIVE.format(name="u", delimiter=":"))
    put({"t.sql": dump, "t/000000_0": "1,a\n"})
    assert rows(run(*CAT, "--table=t")) == [(1, "a")]


def test_a_glue_view_is_refused_as_a_view(run, put):
    """Glue's GetTable gives an Athena view columns like a table's, under the TableType VIRTUAL_VIEW."""
    storage = {"Columns": [{"Name": "id", "Type": "int"}], "Location": "", "SerdeInfo": {}}
    view = {"Name": "t", "TableType": "VIRTUAL_VIEW", "ViewOriginalText": "SELECT 1", "StorageDescriptor": storage}
    put({"t.json": json.dumps({"Table": view}, indent=4)})
    result = run("schema", "show", "t.json")
    assert result.returncode and says(result, "view"), result.stdout + result.stderr


def test_show_create_table_in_a_script_leaves_the_definition_alone(run, put):
    """Hive's ShowCreateTableOperation only prints."""
    put({"t.sql": delimited("FIELDS TERMINATED BY ','") + "SHOW CREATE TABLE t;\n", "t/000000_0": "1,a\n"})
    assert rows(run(*CAT)) == [(1, "a")]


@pytest.mark.parametrize("delimiter", ["||", "~|"])
def test_a_delimiter_of_two_characters_gives_whole_values_or_a_cure(run, put, delimiter):
    """Hive's LazyUtils.getByte keeps the first character, so the other lands in the values."""
    put({"t.sql": delimited(f"FIELDS TERMINATED BY '{delimiter}'"), "t/000000_0": f"1{delimiter}a\n"})
    assert [(1, "a")] in outcomes(run)


@pytest.mark.parametrize("delimiter", ["§", "、"], ids=["section sign", "ideographic comma"])
def test_a_delimiter_beyond_ascii_in_utf8_gives_whole_values_or_a_cure(run, put, delimiter):
    """Hive's LazyUtils.getByte keeps the low byte of the character, which is not its UTF-8."""
    put({"t.sql": delimited(f"FIELDS TERMINATED BY '{delimiter}'", "a string, b string"), "t/0": f"x{delimiter}y\n"})
    assert [("x", "y")] in outcomes(run)


def test_rows_end_where_lines_terminated_by_says_or_a_cure_is_named(run, put):
    """Sqoop writes this clause for --lines-terminated-by, as in its customDelimImport.q."""
    clauses = r"FIELDS TERMINATED BY '\054' LINES TERMINATED BY '\174'"
    put({"t.sql": delimited(clauses, "name string, id int"), "t/part-m-00000": "a,1|b,2|"})
    assert [("a", 1), ("b", 2)] in outcomes(run)


def test_combine_text_input_format_is_text(run, put):
    """Hadoop's CombineTextInputFormat only groups the splits of TextInputFormat; see trinodb/trino#23072."""
    ddl = HIVE.format(name="t", delimiter=",").replace("mapred.TextInput", "mapred.lib.CombineTextInput")
    put({"t.sql": ddl, "t/000000_0": "1,a\n"})
    assert rows(run(*CAT)) == [(1, "a")]


def test_spectrums_table_properties_are_honoured(run, put):
    """Redshift's CREATE EXTERNAL TABLE spells TBLPROPERTIES as two words."""
    clauses = "FIELDS TERMINATED BY ',' STORED AS TEXTFILE\nTABLE PROPERTIES ('skip.header.line.count'='1')"
    put({"t.sql": delimited(clauses), "t/000000_0": "number,word\n1,a\n"})
    assert rows(run(*CAT)) == [(1, "a")]


def test_a_dotted_spark_provider_is_named_whole(run, put):
    """Spark's DataSource takes a class or package after USING, and maps this one to its CSV reader."""
    put({"t.sql": "CREATE TABLE t (id int, name string)\nUSING com.databricks.spark.csv;\n", "t/000000_0": "1,a\n"})
    result = run(*CAT)
    assert rows(result) == [(1, "a")] or says(result, "csv"), result.stderr


@pytest.mark.parametrize(
    "change",
    [
        "ADD CONSTRAINT `pk_1` PRIMARY KEY (`id`) DISABLE NOVALIDATE NORELY",
        "CHANGE COLUMN `id` `id` int CONSTRAINT `nn_1` NOT NULL ENABLE NOVALIDATE RELY",
    ],
    ids=["primary key", "not null"],
)
def test_the_constraints_that_hive_4_prints_after_a_table_are_passed_over(run, put, change):
    """Hive 4's ShowCreateTableOperation appends the ALTERs of DDLPlanUtils, with no semicolon before the first."""
    put({"t.sql": HIVE.format(name="t", delimiter=",") + f"ALTER TABLE `default`.`t` {change};\n", "t/0": "1,a\n"})
    assert rows(run(*CAT)) == [(1, "a")]


def test_a_null_marker_as_spark_prints_it_keeps_its_backslash(run, put):
    """Spark's escapeSingleQuotedString escapes quotes and nothing else."""
    put({"t.sql": SPARK.format(r"'serialization.null.format' = '\N'"), "t/000000_0": "1\x01N\n2\x01\\N\n"})
    assert [(1, "N"), (2, None)] in outcomes(run)


def test_an_escape_character_as_spark_prints_it_is_read_or_named_as_the_cause(run, put):
    """Spark's escapeSingleQuotedString leaves a backslash bare, even before the closing quote."""
    put({"t.sql": SPARK.format("'escape.delim' = '\\',\n  'field.delim' = ','"), "t/000000_0": "1,a\\,b\n"})
    result = run(*CAT)
    assert rows(result) == [(1, "a,b")] or says(result, "backslash|escap"), result.stderr


@pytest.mark.parametrize(
    ("clause", "marker"),
    [(r"NULL DEFINED AS '\\\\N'", r"\N"), (r"ESCAPED BY '\\'", r"\\N")],
    ids=["in the definition", "in the data"],
)
def test_a_null_marker_with_its_backslash_doubled_is_pointed_out(run, put, clause, marker):
    """Hive's LazyStruct compares raw bytes with the marker; Sqoop's --escaped-by doubles the backslash in the data."""
    put({"t.sql": delimited(f"FIELDS TERMINATED BY ',' {clause}"), "t/000000_0": f"1,a\n2,{marker}\n"})
    assert [(1, "a"), (2, None)] in outcomes(run, run(*CHECK))


def test_an_array_under_trinos_definition_that_never_splits_is_pointed_out(run, put):
    """Trino's HiveTableProperties has nothing for collection.delim, so SHOW CREATE TABLE leaves it out."""
    put({"t.sql": TRINO.format("tags array(varchar)"), "t/000000_0": "1|a,b\n2|c,d,e\n"})
    said = "".join(result.stdout + result.stderr for result in [run(*CAT), run(*CHECK)])
    assert re.search("collection.delim", said, re.IGNORECASE), said


def test_a_last_column_that_holds_the_delimiter_gets_a_cure_that_keeps_it(run, put):
    """Trino's SHOW CREATE TABLE also leaves out serialization.last.column.takes.rest, of LazySerDeParameters."""
    put({"t.sql": TRINO.format("line varchar"), "t/000000_0": "1|GET /a|b\n"})
    assert [(1, "GET /a|b")] in outcomes(run, run(*CHECK))


def test_a_partition_at_its_own_location_is_read_or_the_advice_works(run, put):
    """Athena's ALTER TABLE ADD PARTITION page: a partition's LOCATION need not be named key=value."""
    create = f"CREATE EXTERNAL TABLE t (id int) PARTITIONED BY (day string) LOCATION '{Path.cwd().as_uri()}/t';\n"
    add = f"ALTER TABLE t ADD PARTITION (day='2024-05-01') LOCATION '{Path.cwd().as_uri()}/t/2024/05/01';\n"
    put({"t.sql": create + add, "t/2024/05/01/000000_0": "1\n"})
    found = outcomes(run)
    if says(run(*CAT), "remov|delet"):
        put({"t.sql": create})
        found += outcomes(run)
    assert [(1, "2024-05-01")] in found


@pytest.mark.parametrize(
    "dress", ["   Create Table   \n-----------------\n {}(1 row)\n", '"{}"\n'], ids=["aligned", "CSV"]
)
def test_the_output_of_trinos_client(run, put, dress):
    name = '""a name""' if dress.startswith('"') else '"a name"'
    put({"t.sql": dress.format(TRINO.format(f"{name} varchar")), "t/0": "1|a\n"})
    assert json.loads(run(*CAT, check=True).stdout) == {"id": 1, "a name": "a"}


def test_a_table_that_is_dropped_and_made_again_has_its_new_columns(run, put):
    script = "CREATE TABLE t (id int); DROP TABLE t; CREATE TABLE IF NOT EXISTS t (name string);"
    put({"t.sql": script, "t/0": "1\n"})
    assert rows(run(*CAT)) == [("1",)]
