"""Writes a picture of seeded noise on gradients to standard output, as a PFM file."""

import random
import struct
import sys

WIDTH, HEIGHT = 640, 480
noise = random.Random(0)
sys.stdout.buffer.write(f"PF\n{WIDTH} {HEIGHT}\n-1.0\n".encode())
for y in range(HEIGHT):
    for x in range(WIDTH):
        sys.stdout.buffer.write(struct.pack("<3f", x / WIDTH, y / HEIGHT, noise.random()))
