"""A small file system in memory, which can fill up, and lose what was not synced."""

import errno
import fcntl
import os
import struct
from pathlib import Path

from tests.oracles.referee.testbed.namespaces import Namespace

SIZE_MIB = 400
_SHUT_DOWN, _WITHOUT_FLUSHING = 0x8004587D, 2  # EXT4_IOC_SHUTDOWN, and EXT4_GOING_FLAGS_NOLOGFLUSH.


class Volume:
    """An ext4 image on a tmpfs. Unlike a bare tmpfs, it tells synced data from the rest."""

    def __init__(self, namespace: Namespace, mount_point: Path) -> None:
        self._namespace = namespace
        self._mount_point = mount_point
        self._image = Path("/dev/shm", mount_point.name)
        self.path = namespace.outside(mount_point)  # For reading and damaging its files from this process.
        mount_point.mkdir()
        self._format()

    def fill(self) -> None:
        """Takes all the free space."""
        with (self.path / "ballast").open("ab") as ballast:
            size, step = 0, SIZE_MIB << 20
            while step >= 4096:
                try:
                    os.posix_fallocate(ballast.fileno(), size, step)
                    size += step
                except OSError as error:
                    if error.errno != errno.ENOSPC:
                        raise
                    step //= 2

    def free(self) -> None:
        (self.path / "ballast").unlink(missing_ok=True)

    def cut_power(self) -> None:
        """Nothing more reaches the image, and every access fails until `remount`."""
        folder = os.open(self.path, os.O_RDONLY)
        try:
            fcntl.ioctl(folder, _SHUT_DOWN, struct.pack("I", _WITHOUT_FLUSHING))
        finally:
            os.close(folder)

    def remount(self) -> None:
        self._namespace.run("umount", self._mount_point)
        self._mount()

    def wipe(self) -> None:
        self._namespace.run("umount", self._mount_point)
        self._namespace.outside(self._image).unlink()
        self._format()

    def _format(self) -> None:
        self._namespace.run("mkfs.ext4", "-q", "-m0", "-b4096", self._image, f"{SIZE_MIB}M")
        self._mount()
        (self.path / "lost+found").rmdir()

    def _mount(self) -> None:
        self._namespace.run("mount", "-o", "loop,noinit_itable", self._image, self._mount_point)
