"""Where a suite is found, and which host files it may read."""

import pytest

from tests.support.suites import OMK, only_spec, refusal_of, suite_file, tar_members, write_files
from witnessbox.suite import load_suite


def test_discovery_takes_one_of_the_two_names_and_refuses_both(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    suite_file(tmp_path, {}, name="eval-samples.yml")
    assert "witnessbox init" in refusal_of(None)
    suite_file(tmp_path, {}, name="eval-samples.yaml")
    assert load_suite().name == "eval-samples.yaml"
    suite_file(tmp_path, {}, name="eval-samples.json")
    assert "ambiguous" in refusal_of(None)


def test_a_skill_brings_its_samples_and_is_installed_without_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    skill = write_files(tmp_path / "review", {"SKILL.md": "# Review", "references/a.md": "a"})
    suite_file(tmp_path, {"sample_id": "shared"}, name="eval-samples.json")
    assert only_spec(None, skill=skill).sample_id == "shared"
    suite_file(skill / ".omk", {"sample_id": "own"}, name="eval-samples.json")
    spec = only_spec(None, skill="review")
    assert (spec.sample_id, spec.skill[0]) == ("own", "review")
    assert set(tar_members(spec.skill[1])) == {"SKILL.md", "references", "references/a.md"}
    assert "has no SKILL.md" in refusal_of(None, skill=tmp_path)


def test_a_file_that_only_its_name_leaves_out_gets_a_warning(tmp_path):
    suite_file(tmp_path, {}, name="a.json")
    write_files(tmp_path, {"healthcare.yaml": "", "_notes.yaml": "", "._a.json": b"\0\5\26\7"})
    [warning] = load_suite(tmp_path).warnings
    assert "healthcare.yaml" in warning


@pytest.mark.parametrize("name", ["nope", "../suite", ""])
def test_an_unknown_pack_lists_the_known_ones(name):
    assert "the packs are pack:core" in refusal_of(f"pack:{name}")


def test_omk_takes_cwd_from_the_project_root_and_we_from_the_suite(tmp_path, monkeypatch):
    monkeypatch.chdir(write_files(tmp_path, {"app/root": "", "evals/app/beside": "", "only/here": ""}))

    def copied(cwd, **options):
        [archive] = only_spec(suite_file(tmp_path / "evals", {"cwd": cwd}, **options)).archives
        return archive.destination, list(tar_members(archive.tar))

    assert copied("app", version=OMK) == ("/workspace", ["root"])
    assert copied("app") == ("/workspace", ["beside"])
    assert copied("only") == copied("../only") == ("/workspace", ["here"])


def users_of(path):
    return [
        {"cwd": path},
        {"mocks": [{"tool": "Bash", "return_file": f"{path}/decoy"}]},
        {"assertions": [{"type": "custom", "fn": f"{path}/decoy"}]},
    ]


@pytest.mark.parametrize("way", ["dots", "absolute", "link"])
@pytest.mark.parametrize("field", range(3))
def test_a_suite_reads_nothing_outside_its_project(tmp_path, way, field):
    project = write_files(tmp_path, {"outside/decoy": "private", "project/inside/decoy": "fine"}) / "project"
    (project / "link").symlink_to(tmp_path / "outside")
    assert load_suite(suite_file(project, users_of("inside")[field])).samples
    path = {"dots": "../outside", "absolute": str(tmp_path / "outside"), "link": "link"}[way]
    assert "leads outside the project" in refusal_of(suite_file(project, users_of(path)[field], version=OMK))


def test_a_module_imports_nothing_from_outside(tmp_path):
    write_files(tmp_path, {"decoy.mjs": "private", "project/a.mjs": "import '../decoy.mjs'"})
    path = suite_file(tmp_path / "project", {"assertions": [{"type": "custom", "fn": "a.mjs"}]})
    assert "leads outside the project" in refusal_of(path)


def test_a_link_in_a_suite_folder_is_not_followed_out(tmp_path):
    outside = suite_file(tmp_path, {})
    (tmp_path / "project").mkdir()
    (tmp_path / "project/a.json").symlink_to(outside)
    assert "leads outside the project" in refusal_of(tmp_path / "project")


def test_a_home_folder_is_never_the_project(tmp_path, monkeypatch):
    monkeypatch.chdir(write_files(tmp_path, {".ssh/decoy": "private", ".git/HEAD": ""}))
    path = suite_file(tmp_path / "downloads", {"cwd": ".ssh"})
    assert load_suite(path).samples
    monkeypatch.setenv("HOME", str(tmp_path))
    assert 'no folder ".ssh"' in refusal_of(path)
    assert load_suite(suite_file(tmp_path, {"cwd": "downloads"})).samples
    for folder in (".ssh", "."):
        assert "would expose your home folder" in refusal_of(suite_file(tmp_path, {"cwd": folder}))


def test_a_repository_bounds_its_suite_even_under_the_current_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(write_files(tmp_path, {"mine/decoy": "", "clone/.git/HEAD": "", "clone/app/a": ""}))
    assert load_suite(suite_file(tmp_path / "clone/evals", {"cwd": "../app"})).samples
    assert 'no folder "mine"' in refusal_of(suite_file(tmp_path / "clone/evals", {"cwd": "mine"}))


def test_a_fixture_leaves_out_the_suite_and_its_runs(tmp_path):
    runs = {"out/run.json": '{"format": "witnessbox.run/v1"}', "other/run.json": "[]"}
    [archive] = only_spec(suite_file(write_files(tmp_path, runs), {"cwd": "."})).archives
    assert list(tar_members(archive.tar)) == ["other", "other/run.json"]


@pytest.mark.parametrize(
    ("name", "content", "shown"),
    [("a.txt", "\ufeffone\r\n", "one\r\n"), ("a.json", '{ "b": 1.0 }', '{"b":1}'), ("a.json", '"text"', "text")],
)
def test_a_return_file_is_read_as_omk_reads_it(tmp_path, name, content, shown):
    path = suite_file(write_files(tmp_path, {name: content}), {"mocks": [{"tool": "Read", "return_file": name}]})
    assert only_spec(path).mocks[0].result_for(0) == shown


@pytest.mark.parametrize(("files", "expected"), [({}, "there is no file"), ({"a.json": "[1]"}, "holds a list")])
def test_a_bad_return_file_is_refused(tmp_path, files, expected):
    sample = {"mocks": [{"tool": "Read", "return_file": "a.json"}]}
    assert expected in refusal_of(suite_file(write_files(tmp_path, files), sample, version=OMK))
