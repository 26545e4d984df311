import pytest

from crawl_assets.app.cli.documents import show, validate
from crawl_assets.errors import InputError


@pytest.fixture
def job(tmp_path):
    (tmp_path / "seeds.txt").write_text("a.example\nnot a url\nb.example\n")
    (tmp_path / "job.yaml").write_text("name: news\nstart_file: seeds.txt\n")
    return tmp_path / "job.yaml"


def test_validate_counts_seeds_and_reports_bad_lines_apart(job, capsys):
    validate(job)
    printed = capsys.readouterr()
    assert "job news is valid, with 2 seeds" in printed.out
    assert "seeds.txt:2: " in printed.err


def test_validate_refuses_a_seed_file_with_no_url(job):
    job.with_name("seeds.txt").write_text("url\n")
    with pytest.raises(InputError, match="holds no URL"):
        validate(job)


def test_show_prints_the_defaults(job, capsys):
    show(job)
    assert "  max_body: 16MiB\n" in capsys.readouterr().out


def test_a_missing_job_is_bad_input(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        show(tmp_path / "gone.yaml")
