"""Holds each packet of a new TUN device for a time, and sends it back. Not every kernel has netem."""

import collections
import fcntl
import os
import select
import struct
import sys
import time

TUNSETIFF, IFF_TUN, IFF_NO_PI = 0x400454CA, 0x0001, 0x1000

name, delay = sys.argv[1].encode(), float(sys.argv[2]) / 1000
device = os.open("/dev/net/tun", os.O_RDWR)
fcntl.ioctl(device, TUNSETIFF, struct.pack("16sH22x", name, IFF_TUN | IFF_NO_PI))
print("ready", flush=True)

held = collections.deque()
while True:
    wait = max(0, held[0][0] - time.monotonic()) if held else None
    if select.select([device], [], [], wait)[0]:
        held.append((time.monotonic() + delay, os.read(device, 65536)))
    while held and held[0][0] <= time.monotonic():
        os.write(device, held.popleft()[1])
