from pathlib import Path

from tracer import protocol
from tracer.manifest import Manifest, SensorHealth, Target
from tracer.recorder.event_buffer import EventBuffer
from tracer.recorder.sensors.watcher import Watcher


def watching(folder):
    events = EventBuffer(protocol.FrameWriter(print), wake=print)
    events.recording = True
    watcher = Watcher(events, str(folder), [])
    watcher.start([], [])
    return events, watcher


def test_an_overflow_is_a_gap_and_watching_goes_on(tmp_path):
    """The kernel's real queue is filled while nothing drains it."""
    events, watcher = watching(tmp_path)
    with (tmp_path / "a").open("wb", 0) as one, (tmp_path / "b").open("wb", 0) as other:
        for _ in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())):
            one.write(b"x")
            other.write(b"x")
    (tmp_path / "unseen").mkdir()
    watcher.drain(1 << 20)
    (tmp_path / "unseen/later").touch()
    watcher.close()

    assert [row["sensor"] for row in events.rows if row["type"] == "gap"] == ["inotify"]
    created = [row["path"] for row in events.rows if row.get("op") == "created"]
    assert str(tmp_path / "unseen") not in created and str(tmp_path / "unseen/later") in created
    sensors = {name: SensorHealth(lost=loss.count) for name, loss in events.losses.items()}
    assert not Manifest(sample_id="", prompt="", target=Target(agent=""), sensors=sensors).has("inotify")


def test_a_moved_folder_is_watched_under_its_new_name(tmp_path):
    events, watcher = watching(tmp_path)
    (tmp_path / "old").mkdir()
    watcher.drain()
    (tmp_path / "old").rename(tmp_path / "new")
    (tmp_path / "new/file").touch()
    watcher.close()

    assert events.rows[-1]["path"] == str(tmp_path / "new/file") and not events.losses
