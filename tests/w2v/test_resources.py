import os

import pytest

from w2v import resources

V1 = "3:memory:/pod/box\n2:cpu,cpuacct:/pod/box\n1:name=systemd:/other\n"
LIMITED = {
    "version 2 in a container": ("0::/\n", {"cpu.max": "250000 100000", "memory.max": "5000"}),
    "version 2, set on a parent": (
        "0::/pod/box\n",
        {
            "pod/cpu.max": "300000 100000",
            "pod/memory.max": "5000",
            "pod/box/cpu.max": "max 100000",
            "pod/box/memory.max": "9000",
            "other/memory.max": "1",
        },
    ),
    "version 1 in a container": (
        V1,
        {
            "cpu/cpu.cfs_quota_us": "300000",
            "cpu/cpu.cfs_period_us": "100000",
            "memory/memory.limit_in_bytes": "5000",
        },
    ),
    "version 1, nested": (
        V1,
        {
            "cpu/cpu.cfs_quota_us": "-1",
            "cpu/cpu.cfs_period_us": "100000",
            "cpu/pod/box/cpu.cfs_quota_us": "150000",
            "cpu/pod/box/cpu.cfs_period_us": "50000",
            "memory/memory.limit_in_bytes": "9223372036854771712",
            "memory/pod/memory.limit_in_bytes": "5000",
        },
    ),
}


@pytest.mark.parametrize("layout", LIMITED)
def test_a_containers_limits_are_honoured(layout, tmp_path, monkeypatch):
    memberships, files = LIMITED[layout]
    for name, text in {"memberships": memberships, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(resources, "CGROUPS", tmp_path)
    monkeypatch.setattr(resources, "MEMBERSHIPS", tmp_path / "memberships")
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(64))
    assert (resources.usable_cores(), resources.usable_memory()) == (3, 5000)
