"""A run keeps to its container's quotas, and its scratch folders are private and do not linger."""

import os
import stat
import time

import psutil
import pytest

from riskset.config.schema import Resources
from riskset.engine import budget, scratch
from riskset.errors import ConfigError

GB = 10**9


@pytest.mark.parametrize(
    ("memberships", "files", "memory", "threads"),
    [
        ("", {}, 64 * GB, 6),
        ("0::/", {"memory.max": "max", "cpu.max": "max 100000"}, 64 * GB, 6),
        ("0::/", {"memory.max": 4 * GB, "cpu.max": "150000 100000"}, 4 * GB, 2),
        ("0::/pod/job", {"pod/memory.max": 2 * GB, "pod/job/memory.max": "max", "pod/cpu.max": "5 100"}, 2 * GB, 1),
        (
            "4:memory:/docker/unseen\n2:cpu,cpuacct:/docker/unseen",
            {"memory/memory.limit_in_bytes": GB, "cpu/cpu.cfs_quota_us": 300, "cpu/cpu.cfs_period_us": 100},
            GB,
            3,
        ),
        (
            "4:memory:/\n2:cpu:/",
            {"memory/memory.limit_in_bytes": 2**63, "cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100},
            64 * GB,
            6,
        ),
    ],
)
def test_defaults_follow_quotas_and_affinity(tmp_path, monkeypatch, memberships, files, memory, threads):
    for name, text in {"memberships": memberships, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(str(text))
    machine = psutil.virtual_memory()._replace(total=64 * GB)
    monkeypatch.setattr(budget, "CGROUPS", tmp_path)
    monkeypatch.setattr(budget, "MEMBERSHIPS", tmp_path / "memberships")
    monkeypatch.setattr(psutil, "virtual_memory", lambda: machine)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(6), raising=False)
    # Of 750 MB, the program itself takes 330, and work may fill 70% of a budget.
    assert budget.local_budget(Resources()) == budget.Budget(600_000_000 if memory == GB else 0.75 * memory, threads)
    assert budget.local_budget(Resources(memory_limit="3GB", threads=9)) == budget.Budget(3 * GB, 9)


def test_scratch_is_private_and_goes_even_after_an_error(tmp_path):
    with pytest.raises(ZeroDivisionError), scratch.scratch_folder(Resources(temp_directory=tmp_path)) as folder:
        (folder / "patients").write_text("1")
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        raise ZeroDivisionError
    assert list(tmp_path.iterdir()) == []


def test_only_abandoned_folders_are_cleared(tmp_path):
    def left_behind(name, silent_for):
        (tmp_path / name).mkdir()
        for file in (scratch.LOCK, scratch.LOCK_TAKEN):
            (tmp_path / name / file).touch()
        os.utime(tmp_path / name, (0, time.time() - silent_for))
        return tmp_path / name

    with scratch.private_folder(tmp_path) as live:
        os.utime(live, (0, 0))
        left_behind(live.name[:-32] + 32 * "0", silent_for=0)
        left_behind(f".riskset-00000000-{32 * '1'}", silent_for=86_400)
        on_another_host = left_behind(f".riskset-00000000-{32 * '2'}", silent_for=100)
        the_users = left_behind(".riskset-notes", silent_for=86_400)
        with scratch.private_folder(tmp_path) as next_run:
            assert set(tmp_path.iterdir()) == {live, on_another_host, the_users, next_run}


def test_an_unusable_temp_directory_is_a_config_error(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(ConfigError, match="Cannot write in"), scratch.private_folder(tmp_path / "file"):
        pass
