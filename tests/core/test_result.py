import pytest

from mottle import InputError, Result

RUN = ("run.json", b'{"outputs": ["labels"]}')


def test_a_failure_while_writing_leaves_nothing(tmp_path):
    def chunks():
        yield RUN
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Result.write(chunks(), tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_an_earlier_result_is_replaced_whole_and_only_on_request(tmp_path):
    Result.write([RUN, ("labels/old.png", b"1")], tmp_path / "out")
    with pytest.raises(InputError, match="earlier result"):
        Result.write([RUN], tmp_path / "out")
    Result.write([RUN, ("labels/new.png", b"2")], tmp_path / "out", overwrite=True)
    assert [path.name for path in (tmp_path / "out/labels").iterdir()] == ["new.png"]


def test_other_files_are_never_overwritten(tmp_path):
    Result.write([RUN], tmp_path / "out")
    (tmp_path / "out/thesis.tex").write_text("mine")
    with pytest.raises(InputError, match="not a Mottle result"):
        Result.write([RUN], tmp_path / "out", overwrite=True)
    assert (tmp_path / "out/thesis.tex").read_text() == "mine"


@pytest.mark.parametrize("name", ["../up", "/root", "a/../../up", "a\\..\\..\\up"])
def test_a_name_cannot_leave_the_folder(tmp_path, name):
    with pytest.raises(InputError, match="plain relative"):
        Result.write([(name, b"x")], tmp_path / "out")
