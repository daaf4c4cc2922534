"""`stopwatch.py OUTPUT COMMAND...`: run a command, and print its seconds and its two memory peaks.

They are in gigabytes: resident memory, and the part of it that no file backs. Linux records only
the first, so the second is sampled.
"""

import os
import signal
import sys
import time

SAMPLE_INTERVAL_SECONDS = 0.02

output_path, *command = sys.argv[1:]
open_flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC
stdout_redirection = (os.POSIX_SPAWN_OPEN, 1, output_path, open_flags, 0o644)
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
start_time = time.perf_counter()
process_id = os.posix_spawnp(
    command[0], command, os.environ, file_actions=[stdout_redirection], setsigmask=[]
)
anonymous_kilobytes = 0
with open(f"/proc/{process_id}/status", "rb", buffering=0) as status_file:
    while not signal.sigtimedwait([signal.SIGCHLD], SAMPLE_INTERVAL_SECONDS):
        fields = os.pread(status_file.fileno(), 4096, 0).partition(b"RssAnon:")[2].split()
        anonymous_kilobytes = max(anonymous_kilobytes, int(fields[0]) if fields else 0)
_, wait_status, resource_usage = os.wait4(process_id, 0)
seconds = time.perf_counter() - start_time
print(seconds, resource_usage.ru_maxrss * 1024 / 1e9, anonymous_kilobytes * 1024 / 1e9)
sys.exit(bool(wait_status))
