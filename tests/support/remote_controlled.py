"""An agent that sends its brief to the test, and runs the shell script that it gets back."""

import socket
import subprocess
import sys

with socket.create_connection(("127.0.0.1", int(sys.argv[1]))) as test:
    test.sendall(sys.stdin.buffer.read() + b"\0")
    script = test.makefile().read()
sys.exit(subprocess.run(["sh", "-ec", script], check=False).returncode)
