import pytest

from svmbench.compute.machine import available_memory

VERSION_2 = {
    "proc/self/cgroup": "0::/job/step\n",
    "sys/fs/cgroup/job/step/memory.max": "max\n",
    "sys/fs/cgroup/job/memory.max": "9000\n",
    "sys/fs/cgroup/job/memory.current": "5000\n",
    "sys/fs/cgroup/job/memory.stat": "anon 4700\nactive_file 100\ninactive_file 200\n",
}
# Inside Docker the group's own folder is mounted at the top, under the host's name for it.
VERSION_1 = {
    "proc/self/cgroup": "5:cpu,cpuacct:/docker/a\n4:memory:/docker/a\n",
    "sys/fs/cgroup/memory/memory.limit_in_bytes": "9000\n",
    "sys/fs/cgroup/memory/memory.usage_in_bytes": "5000\n",
    "sys/fs/cgroup/memory/memory.stat": "inactive_file 1\ntotal_inactive_file 200\n",
}


@pytest.mark.parametrize("files", [VERSION_1, VERSION_2])
def test_a_containers_limit_binds(tmp_path, files):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert available_memory(tmp_path) == 4200


def test_without_a_container_it_is_the_machines(tmp_path):
    assert available_memory(tmp_path) > 1e7
