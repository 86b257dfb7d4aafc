import re
import subprocess
import sys

from dicom_node.demo.processes import is_listening
from tests.support.office import Office


def test_with_no_terminal_the_demo_shows_the_changes_gives_a_login_and_exits(tmp_path):
    command = [sys.executable, "-m", "dicom_node", "demo"]
    demo = subprocess.run(command, cwd=tmp_path, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=900)
    assert demo.returncode == 0, demo.stderr
    assert "NEW LESIONS" in demo.stdout
    port, user, password = re.search(r":(\d+)/\nUser: +(\S+)\nPassword: (\S+)", demo.stdout).groups()
    assert not is_listening(int(port))

    (folder,) = tmp_path.glob("runs/demo-*")
    office = Office(folder / "node")
    assert office.browser().log_in(user, password).status_code == 303
    right, left = office.revisions(2)[-1][1].eyes
    assert (right.count("new"), right.count("resolved")) == (0, 0)
    assert (left.count("new"), left.count("resolved")) == (3, 1) and left.count("persistent")
