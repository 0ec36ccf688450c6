import base64
import json
import os
import random

import pytest
from securesystemslib.dsse import Envelope

from witnessbox.certificates import Refusal
from witnessbox.certificates.signing import PAYLOAD_TYPE, load_public_key, load_signer, unseal
from witnessbox.core.files import sha256_of

BASE64 = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/-_"


def signed_files(run):
    return sorted(path for path in run.rglob("*") if path.is_file() and path.name != "certificate.json")


def with_one_byte_changed(content, place):
    return content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :] if content else b"\n"


def sign_again(desk, run, change, payload_type=PAYLOAD_TYPE):
    """A statement that the trusted key really signed, and that today's ``certify`` would not make."""
    statement = json.loads(base64.b64decode(json.loads((run / "certificate.json").read_text())["payload"]))
    change(statement)
    envelope = Envelope(json.dumps(statement).encode(), payload_type, {})
    envelope.sign(load_signer(desk.key))
    (run / "certificate.json").write_text(json.dumps(envelope.to_dict(), indent=2))


def problems(desk, run):
    done = desk.verify(run, "--json")
    outcome = json.loads(done.stdout)
    assert (done.exit_code, outcome["valid"], outcome["certificate"]) == (1, False, None)
    return outcome["problems"]


def test_one_changed_byte_in_any_file_is_caught_and_named(desk, signed):
    files, chance = signed_files(signed), random.Random(6)
    kinds = {path.name for path in files} | {path.parent.name for path in files}
    assert kinds >= {"report.html", "run.json", "suite.json", "capture.pcap", "files", "judge", "records"}
    for path in files:
        content = path.read_bytes()
        for place in (0, chance.randrange(len(content) or 1), len(content) - 1):
            path.write_bytes(with_one_byte_changed(content, place))
            assert problems(desk, signed) == [f"changed: {path.relative_to(signed)}"]
        path.write_bytes(content)
    assert desk.verify(signed).exit_code == 0


def test_the_command_names_every_difference(cli, desk, signed):
    gone, *changed = signed_files(signed)
    gone.unlink()
    for path in changed:
        path.write_bytes(with_one_byte_changed(path.read_bytes(), 0))
    (signed / "cases/leak/certificate.json").write_text("")
    done = cli("verify", signed, "--key", desk.public)
    assert (done.returncode, done.stderr) == (1, "")
    assert {line.strip() for line in done.stdout.splitlines()} == {
        f"NOT VALID: {signed}",
        f"missing: {gone.relative_to(signed)}",
        "added: cases/leak/certificate.json",
        *(f"changed: {path.relative_to(signed)}" for path in changed),
    }


def test_one_changed_byte_in_the_certificate_is_caught(desk, signed):
    path, key = signed / "certificate.json", load_public_key(desk.public)
    content = path.read_bytes()
    assert unseal(path, key).subject
    frame = [*range(20), *range(content.index(b'","payloadType') - 4, len(content))]
    places = [*frame, *random.Random(6).sample(range(len(content)), 100)]
    variants = [with_one_byte_changed(content, place) for place in places]
    # Base64's last digit has bits that decode to nothing.
    last = content.rindex(b"==") - 1
    variants += [content[:last] + bytes([digit]) + content[last + 1 :] for digit in BASE64 if digit != content[last]]
    for variant in [*variants, b"", b"[]", b"[" * 100_000, b'{"payload":"","payloadType":1,"signatures":[]}']:
        path.write_bytes(variant)
        with pytest.raises(Refusal):
            unseal(path, key)


def test_another_key_no_signature_and_no_certificate_all_fail(desk, signed, tmp_path):
    desk.do("keygen", "--out", tmp_path / "other")
    other = desk.do("verify", signed, "--key", tmp_path / "other.pub")
    assert other.exit_code == 1 and "is not signed with this key" in other.stdout
    path = signed / "certificate.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"signatures": []}))
    assert "signed by nobody" in problems(desk, signed)[0]
    path.unlink()
    assert "There is no certificate.json" in problems(desk, signed)[0]


@pytest.mark.parametrize("name", ["report.html", "cases/leak", "certificate.json"])
def test_a_link_is_refused_even_if_it_leads_to_the_signed_bytes(desk, signed, tmp_path, name):
    (signed / name).rename(tmp_path / "outside")
    (signed / name).symlink_to(tmp_path / "outside")
    assert f"a link, which a run never holds: {name}" in problems(desk, signed)


@pytest.mark.parametrize("name", ["run.json", "certificate.json"])
def test_a_pipe_is_not_opened(desk, signed, name):
    (signed / name).unlink()
    os.mkfifo(signed / name)
    assert f"not a plain file: {name}" in problems(desk, signed)


@pytest.mark.parametrize("name", ["../decoy", "cases/../../decoy", "{decoy}"])
def test_a_signed_name_that_leads_out_of_the_folder_is_refused(desk, signed, tmp_path, name):
    (decoy := tmp_path / "decoy").write_text("outside")
    subject = {"name": name.format(decoy=decoy), "digest": {"sha256": sha256_of(decoy)}}
    sign_again(desk, signed, lambda statement: statement["subject"].append(subject))
    assert "is not a name inside the run folder" in problems(desk, signed)[0]


@pytest.mark.parametrize(
    ("fields", "payload_type", "problem"),
    [
        ({"predicateType": "urn:witnessbox:certificate:v2"}, PAYLOAD_TYPE, "upgrade"),
        ({}, "text/plain", "holds 'text/plain'"),
        ({"subject": []}, PAYLOAD_TYPE, "not valid: subject"),
        ({"subject": [{"name": "a", "digest": {"sha256": "0" * 64}}] * 2}, PAYLOAD_TYPE, "listed twice"),
    ],
)
def test_something_else_that_the_key_signed_is_no_certificate(desk, signed, fields, payload_type, problem):
    sign_again(desk, signed, lambda statement: statement.update(fields), payload_type)
    assert problem in problems(desk, signed)[0]


def test_a_grader_that_now_disagrees_is_reported_and_the_certificate_stands(desk, signed):
    def as_an_older_grader_had_it(statement):
        statement["predicate"]["cases"][1]["judgement"] |= {"verdict": "pass", "failure_class": None}

    sign_again(desk, signed, as_an_older_grader_had_it)
    done = desk.verify(signed)
    assert done.exit_code == 0 and done.stdout.startswith("Valid")
    assert "judges 1 case differently. The certificate is still valid" in done.stdout
    assert "leak: signed as pass (environment grade), now fail (direct failure" in done.stdout


def test_evidence_that_this_version_cannot_read_is_reported_and_the_certificate_stands(desk, signed):
    plan = signed / "run.json"
    plan.write_text(plan.read_text().replace("witnessbox.run/v1", "witnessbox.run/v9"))

    def as_a_later_version_wrote_it(statement):
        next(s for s in statement["subject"] if s["name"] == "run.json")["digest"]["sha256"] = sha256_of(plan)

    sign_again(desk, signed, as_a_later_version_wrote_it)
    done = desk.verify(signed)
    assert done.exit_code == 0 and "could not read all the evidence" in done.stdout
    assert "the same" not in done.stdout


def test_hostile_text_stays_text(desk, signed):
    hostile = "\x1b[2J\nValid: \ufffe<script>"
    sign_again(desk, signed, lambda statement: statement["predicate"]["suite"].update(name=f"\0{hostile}"))
    valid = desk.verify(signed).stdout
    (signed / hostile).write_text("")
    (signed / os.fsdecode(b"\xff")).write_text("")
    invalid = desk.verify(signed).stdout
    for shown in (valid, invalid):
        assert "\\x1b[2J\\nValid: \\ufffe<script>" in shown and "\nValid" not in shown and "\0" not in shown
    assert "a name that is not UTF-8" in invalid


def test_a_key_that_came_with_the_run_is_warned_of(desk, run):
    (run / "signer.pub").write_bytes(desk.public.read_bytes())
    desk.certified(run, "--policy", desk.lenient)
    assert "cannot show who signed" in desk.do("verify", run, "--key", run / "signer.pub").stderr
    assert desk.verify(run / "certificate.json").stderr == ""
