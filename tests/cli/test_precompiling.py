import subprocess
import sys

from railsift.cli import precompiling


def test_the_list_holds_the_kernels_that_a_scan_uses():
    """If this fails, run `python -m railsift.cli.precompiling`."""
    # Other tests call kernels with other types, so the scan needs a process of its own.
    code = "from railsift.cli.precompiling import list_kernels; print(list_kernels(), end='')"
    used = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert used.stdout == precompiling.KERNEL_LIST.read_text("utf-8")


def test_the_shares_compile_every_listed_kernel_once(monkeypatch):
    names, resolve = [], precompiling.resolve_name
    monkeypatch.setattr(precompiling, "resolve_name", lambda n: names.append(n) or resolve(n))
    for share in range(3):
        precompiling.compile_share(share, 3)
    lines = precompiling.KERNEL_LIST.read_text("utf-8").splitlines()
    assert names == [line.split()[0] for line in lines]
    assert all(resolve(name).signatures for name in names)


def test_no_helper_outlives_the_command(monkeypatch):
    started, start = [], subprocess.Popen
    monkeypatch.setattr(precompiling, "cores", lambda: 3)
    monkeypatch.setattr(
        subprocess, "Popen", lambda *a, **k: started.append(start(*a, **k)) or started[-1]
    )
    with precompiling.run_helpers():
        assert len(started) == 2
    assert all(helper.returncode is not None for helper in started)
