import importlib
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from farmcam.daemon.install import DESTINATIONS, hidden_part
from farmcam.settings import parse_settings
from tests.daemon.rig import NO_PAGES, Daemon, cow_camera, usb_station

UNIT = DESTINATIONS["farmcam.service"]
AS_STRANGER = ["setpriv", "--reuid=60002", "--regid=60002", "--clear-groups"]


def need(*programs):
    if missing := [program for program in programs if not shutil.which(program)]:
        pytest.skip(f"no {', '.join(missing)}")


def output_of(*command):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True).stdout


def python_for_other_users(folder):
    """An install of its own, since the checkout and its Python may lie where only root can read."""
    packages, version = folder / "packages", f"python{sysconfig.get_python_version()}"
    libraries, folder_device = Path(sysconfig.get_path("purelib")), folder.parent.stat().st_dev
    copy = os.link if libraries.stat().st_dev == folder_device else shutil.copy2
    unneeded = shutil.ignore_patterns("__editable__*", "torch")
    shutil.copytree(libraries, packages, ignore=unneeded, copy_function=copy)
    for name in ("", ".hardware", ".sim", ".migrations", ".systemd"):
        source = importlib.import_module(f"farmcam{name}").__path__[0]
        shutil.copytree(source, packages / "farmcam" / name.lstrip("."), dirs_exist_ok=True)
    for number, base in enumerate(filter(Path.exists, [Path(sys.executable), Path("/usr/bin") / version])):
        output_of(base, "-m", "venv", "--without-pip", venv := folder / str(number))
        (venv / "lib" / version / "site-packages" / "packages.pth").write_text(str(packages))
        # Through env, since setpriv still has root's rights when it looks its own command up.
        trial = [*AS_STRANGER, "env", venv / "bin/python", "-P", "-c", "import farmcam.errors"]
        if subprocess.run(trial, capture_output=True, check=False).returncode == 0:
            return venv / "bin/python"
    pytest.skip(f"other users can run no {version}")


def test_the_unit_verifies_and_its_sandbox_scores_well(folder, farmcam):
    need("systemd-analyze")
    farmcam("service", "install", "--root", folder)
    assert all((folder / path).is_file() for path in DESTINATIONS.values())
    verified = subprocess.run(["systemd-analyze", "verify", folder / UNIT], capture_output=True, text=True)
    assert verified.returncode == 0 and "farmcam" not in verified.stderr
    report = output_of("systemd-analyze", "security", "--offline=true", folder / UNIT)
    assert float(re.search(r"Overall exposure level.*: ([\d.]+)", report)[1]) <= 2.5


def test_every_example_in_the_starter_settings_is_valid():
    from farmcam import daemon

    text = Path(daemon.__file__).with_name("starter.toml").read_text().replace("@TIMEZONE@", "UTC")
    examples = re.sub(r"(?m)^# (?=\[|\w+ = )", "", text)
    assert [station.kind for station in parse_settings(examples).stations.values()] == [
        "fixed",
        "rail",
        "lane",
    ]


@pytest.mark.parametrize(
    ("python", "home", "words"),
    [
        ("/opt/farmcam/bin/python", "/var/lib/farmcam", None),
        ("/home/jo/.venv/bin/python", "/var/lib/farmcam", "hides /home; install farmcam under /opt"),
        ("/opt/farmcam/bin/python", "/root/farm", "hides /root; use another home"),
    ],
)
def test_a_place_that_the_sandbox_hides_is_named(python, home, words):
    problem = hidden_part(Path(python), Path(home))
    assert problem is None if words is None else words in problem


def test_the_installed_command_runs_unprivileged_and_its_group_can_always_query(folder, farmcam):
    need("systemd-sysusers", "systemd-tmpfiles", "setpriv", "sqlite3")
    if os.geteuid() != 0:
        pytest.skip("becoming other users needs root")
    folder.chmod(0o755)
    root, home = folder / "root", folder / "home"
    python = python_for_other_users(folder / "opt")
    farmcam("service", "install", "--root", root, "--home", home, "--python", python)
    output_of("systemd-sysusers", f"--root={root}")
    output_of("systemd-tmpfiles", "--create", f"--root={root}")
    (root / home.relative_to("/")).rename(home)
    user, group = re.search(r"(?m)^farmcam:x:(\d+):(\d+)", (root / "etc/passwd").read_text()).groups()
    unit = dict(re.findall(r"(?m)^(\w+)=(.*)", (root / UNIT).read_text()))
    as_service = ["setpriv", f"--reuid={user}", f"--regid={group}", "--clear-groups", "--no-new-privs"]
    as_member = ["setpriv", "--reuid=60001", "--regid=60001", f"--groups={group}"]
    output_of(*as_member, python, "-P", "-m", "farmcam", "init", "--home", home)
    count = ["sqlite3", home / "farmcam.db", "SELECT count(*) FROM cow_sightings"]

    daemon = Daemon(
        home,
        NO_PAGES + usb_station("pen", folder / "camera"),
        prefix=as_service,
        command=shlex.split(unit["ExecStart"]),
        cwd=unit["WorkingDirectory"],
        umask=int(unit["UMask"], 8),
        env={"HOME": str(home), "PATH": os.defpath},
    )
    with cow_camera(folder / "camera"):
        (folder / "camera").chmod(0o666)
        with daemon:
            daemon.wait(lambda: any(daemon.spool.kept()), "a capture to be recorded")
            assert int(output_of(*as_member, *count)) > 0
            output_of(*as_member, python, "-P", "-m", "farmcam", "pause", "pen", "--home", home)
    assert int(output_of(*as_member, *count)) > 0
    assert subprocess.run([*AS_STRANGER, *count], capture_output=True, check=False).returncode != 0
