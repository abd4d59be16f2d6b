import os
import shutil
import socket
import subprocess
import sys
import textwrap

import pytest
import trio

from daemon.observe.journal import Journal, datagram, stderr_is_journal
from daemon.observe.log_queue import LogQueue
from tests.fakes.process import LEADLINE, clean_environment

JOURNALD = "/lib/systemd/systemd-journald"


def fields_of(packet):
    fields = {}
    while packet:
        line, _, packet = packet.partition(b"\n")
        name, equals, value = line.partition(b"=")
        if not equals:
            size = int.from_bytes(packet[:8], "little")
            value, packet = packet[8 : 8 + size], packet[9 + size :]
        assert name.decode() not in fields
        fields[name.decode()] = value.decode()
    return fields


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ({"query_id": 42, "level": "warning"}, {"QUERY_ID": "42", "PRIORITY": "4", "MESSAGE": "Hello"}),
        ({"queryId": 42, "instance": "shop"}, {"QUERY_ID": "42", "INSTANCE": "shop", "PRIORITY": "6"}),
        ({"query": "a\nPRIORITY=0"}, {"QUERY": "a\nPRIORITY=0", "PRIORITY": "6"}),
        ({"priority": 1, "_pid": 1}, {"LEADLINE_PRIORITY": "1", "LEADLINE__PID": "1", "PRIORITY": "6"}),
        ({"error": "refused", "exception": "Traceback"}, {"MESSAGE": "Hello: refused\nTraceback"}),
        ({"body": "é" * 20_000}, {"BODY": "é" * 16_000}),
    ],
)
def test_an_entry_becomes_native_fields(entry, expected):
    assert fields_of(datagram({"event": "Hello"} | entry)).items() >= expected.items()


def test_an_inherited_variable_is_not_taken_for_the_journal():
    status = os.fstat(sys.stderr.fileno())
    assert stderr_is_journal({"JOURNAL_STREAM": f"{status.st_dev}:{status.st_ino}"})
    assert not stderr_is_journal({"JOURNAL_STREAM": f"{status.st_dev}:{status.st_ino + 1}"})


def test_a_stalled_journald_blocks_nobody_and_the_loss_is_reported():
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as journald:
        journald.bind("")
        journald.settimeout(30)
        output = Journal(journald.getsockname())
        journal = LogQueue(output.write, backlog=5)
        for number in range(5000):
            journal.msg({"event": f"entry {number}"})
        for _ in range(5000):
            if b"log entries were dropped" in journald.recv(4096):
                break
            journal.msg({"event": "later"})
        else:
            pytest.fail("The loss went unreported.")
    journal.close()
    output.close()


def private_mounts():
    return shutil.which("unshare") and not subprocess.run(["unshare", "-m", "true"], check=False).returncode


@pytest.mark.skipif(not (shutil.which(JOURNALD) and private_mounts()), reason="needs journald and root")
async def test_journalctl_finds_entries_by_field_in_a_real_journald(chat):
    await chat.add_client()
    first, _ = await chat.add_queries("dentists", "vets")
    script = f"""
        set -e
        mount -t tmpfs none /run; mount -t tmpfs none /var/log; mkdir -p /run/systemd/journal
        mkdir etc work; mount -t overlay none -o lowerdir=/etc,upperdir=etc,workdir=work /etc 2>/dev/null ||
            {{ cp -a /etc/. etc; mount --bind etc /etc; }}
        echo 0123456789abcdef0123456789abcdef >/etc/machine-id
        mkdir -p /etc/systemd; printf '[Journal]\\nReadKMsg=no\\nAudit=\\n' >/etc/systemd/journald.conf
        {JOURNALD} 2>/dev/null & journald=$!
        trap 'kill $journald $daemon 2>/dev/null' EXIT
        until [ -S /run/systemd/journal/stdout ]; do sleep 0.05; done
        systemd-cat sh -c 'JOURNAL_STREAM=$(stat -Lc %d:%i /proc/$$/fd/2) exec {LEADLINE} run' & daemon=$!
        read -r _; kill $daemon; wait $daemon
        until journalctl -q -o cat | grep -q Goodbye; do sleep 0.05; done
        for match in QUERY_ID={first} ORDER_ID=1 INSTANCE=default "-p warning"; do
            journalctl -q -o cat -t leadline $match; echo ---
        done
    """
    environment = clean_environment(chat.environment(CACHE_REDIS_URI="redis://ignored"), chat.folder)
    process = await trio.lowlevel.open_process(
        ["unshare", "-m", "-pf", "--mount-proc", "--kill-child", "sh", "-c", textwrap.dedent(script)],
        env=environment,
        cwd=chat.folder,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )
    try:
        await chat.wait_completed(2, seconds=60)
        await chat.order("15555550101")
        await chat.wait_for("SELECT delivered_at FROM leadline.orders")
        await process.stdin.send_all(b"\n")
        with trio.fail_after(60):
            output = b"".join([chunk async for chunk in process.stdout]).decode()
    finally:
        process.kill()
        await process.wait()
    of_query, of_order, of_instance, warnings, _ = output.split("---\n")
    assert f"ClientQuery {first} " in of_query
    assert f"ClientQuery {first + 1} " not in of_query
    assert of_order.startswith("An order ended. (") and "order_id=1" in of_order
    assert of_instance.count("Message sent.") == len(chat.waha.sent) >= 2
    assert "CACHE_REDIS_URI" in warnings
    assert "Ready." not in warnings
