"""Looking for text in a flock's raw files."""

import subprocess

SECRET = "hunter2Xq77zv"


def holders(folder, text=SECRET):
    """The files under `folder` with these bytes in them.

    Another process reads them: closing a file would drop this one's SQLite locks on it.
    """
    found = subprocess.run(["grep", "-rlaF", "--", text, folder], capture_output=True, text=True)
    return sorted(found.stdout.split())
