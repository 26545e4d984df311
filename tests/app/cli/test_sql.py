import json
import os
import pty
import signal
import time

import pytest


def test_an_empty_home_has_empty_tables_is_not_made_and_loads_no_dagster(crawler):
    crawler.env["PYTHONPROFILEIMPORTTIME"] = "1"
    done = crawler.cli("sql", "FROM pages", "--format", "json")
    assert done.stdout == "[]\n" and not crawler.home.exists()
    assert "duckdb" in done.stderr and "dagster" not in done.stderr


@pytest.mark.parametrize("query", ["SELEC 1", "FROM nope", "SELECT 'a'::INT FROM range(3)", " "])
def test_a_bad_query_is_one_line_and_exit_2(crawler, query):
    done = crawler.cli("sql", query, exits=2)
    assert done.stdout == "" and len(done.stderr.splitlines()) == 1


def test_an_endless_result_streams_and_a_closed_pipe_is_quiet(crawler):
    process = crawler.start("sql", "FROM range(1000000000000)", "--format", "csv")
    assert process.stdout.readline() == "range\n"
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == ("", 0)


def test_ctrl_c_ends_a_long_query(crawler):
    process = crawler.start(
        "sql", "SELECT 1 AS a; SELECT sum(hash(range)) FROM range(1000000000000)"
    )
    process.stdout.readline()
    time.sleep(0.5)  # so that the second query is usually under way
    process.send_signal(signal.SIGINT)
    assert (process.communicate(timeout=60)[1], process.returncode) == ("", 130)


def test_a_piped_script_is_run(crawler):
    script = "\ufeffCREATE TABLE t AS SELECT 'é;' AS a;\r\nFROM t; -- done\r\n"
    assert crawler.cli("sql", "--format", "jsonl", input=script).stdout == '{"a": "é;"}\n'


def test_the_shell_reads_many_lines_and_outlives_an_error(crawler):
    keyboard, terminal = pty.openpty()
    process = crawler.start("sql", stdin=terminal)
    typed = (
        "FROM nope;\n.format jsonl\nSELECT 'é;\n' AS a; -- note\n.tables\n.columns urls\n.quit\n"
    )
    os.write(keyboard, typed.encode())
    out, err = process.communicate(timeout=120)
    os.close(keyboard), os.close(terminal)
    assert process.returncode == 0 and "nope does not exist" in err
    assert '{"a": "é;\\n"}' in out and '"name": "changes"' in out and '"name": "depth"' in out


def test_the_shells_commands_work_in_piped_input_but_not_inside_a_text(crawler):
    script = ".format jsonl\nSELECT 'a\nexit\n' AS t;\n.columns crawls\n.quit\nFROM nothing;\n"
    rows = [json.loads(line) for line in crawler.cli("sql", input=script).stdout.splitlines()]
    assert rows[0] == {"t": "a\nexit\n"} and rows[1]["name"] == "crawl"
