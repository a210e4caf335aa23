import stat

import pytest

from marsql.bootstrap import main


def bootstrap(folder):
    paths = [folder / "one" / "value", folder / "two" / "value"]
    main([f"--sample={folder}", *map(str, paths)])
    return paths


def test_secrets_are_distinct_closed_to_others_and_never_printed(tmp_path, capsys):
    paths = bootstrap(tmp_path)
    one, two = (path.read_text().strip() for path in paths)
    assert one != two
    assert len(one) == 64
    assert one not in capsys.readouterr().out
    assert {stat.S_IMODE(path.stat().st_mode) for path in paths} == {0o440}


def test_a_second_run_changes_nothing(tmp_path):
    paths = [*bootstrap(tmp_path), tmp_path / "bookshop.sqlite"]
    before = [(path.read_bytes(), path.stat().st_ino) for path in paths]
    bootstrap(tmp_path)
    assert [(path.read_bytes(), path.stat().st_ino) for path in paths] == before


def test_an_empty_secret_is_replaced(tmp_path):
    (tmp_path / "one").mkdir()
    (tmp_path / "one" / "value").write_text("\n")
    assert bootstrap(tmp_path)[0].read_text().strip()


def test_a_folder_that_cannot_be_written_is_named(tmp_path, capsys):
    (tmp_path / "one").touch()
    with pytest.raises(SystemExit, match="1"):
        bootstrap(tmp_path)
    assert str(tmp_path / "one") in capsys.readouterr().err
