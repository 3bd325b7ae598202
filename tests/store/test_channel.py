import subprocess
import sys

# A channel needs gevent's sockets, so these run apart from the tests. The owner is busy until a second after the calls.
WORKERS = """
from gevent import monkey; real_sleep = monkey.get_original("time", "sleep"); monkey.patch_all()
import sys, gevent
from amiss.store.channel import Channel
from amiss.store.connection import Connection

url, role = sys.argv[1:]
if role == "owner":
    Channel(Connection(url), "owner", lambda message: b"%d" % len(message)).listen()
    print("listening", flush=True)
    sys.stdin.readline()
    real_sleep(1)
    gevent.sleep(60)
senders = [Channel(Connection(url), f"sender-{number}", bytes) for number in range(20)]
calls = [gevent.spawn(sender.call, "owner", bytes(2_000_000)) for sender in senders]
print("calling", flush=True)
assert [call.get() for call in calls] == [b"2000000"] * 20
"""


def test_twenty_workers_each_hand_two_megabytes_to_an_owner_that_is_busy(server):
    def start(role):
        command = [sys.executable, "-c", WORKERS, server.url, role]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        assert process.stdout.readline()
        return process

    owner = start("owner")
    try:
        senders = start("senders")
        owner.stdin.close()
        assert senders.wait(60) == 0
    finally:
        owner.kill()
        owner.wait()
