"""What Linux tells about the board, and about its heat. Other systems give the basics alone."""

import importlib.metadata
import os
import platform
import re
import shutil
import subprocess
from pathlib import Path

from cippus.bench.report import Device, Sensors
from cippus.engines.cpu import cpu_features
from cippus.threads import core_count

ROOT = Path("/")
PACKAGES = ("cippus", "ai-edge-litert", "onnxruntime", "numpy", "opencv-python-headless")
ARM_CORES = {"0xd03": "A53", "0xd05": "A55", "0xd08": "A72", "0xd09": "A73", "0xd0b": "A76"}
# The low bits of `vcgencmd get_throttled`; sixteen places up, the same since the Pi booted.
PI_THROTTLING = ("under-voltage", "frequency capped", "throttled", "soft temperature limit")
CPUFREQ = "sys/devices/system/cpu/cpu*/cpufreq"


def describe_device(root: Path = ROOT) -> Device:
    memory = _field(_read(root / "proc/meminfo"), "MemTotal")
    board = _read(root / "proc/device-tree/model") or _read(root / "sys/class/dmi/id/product_name")
    governors = sorted({_read(path) for path in root.glob(f"{CPUFREQ}/scaling_governor")})
    cpu, emulator = _cpu_name(_read(root / "proc/cpuinfo")), _emulator(root)
    return Device(
        board=cpu if emulator else board or cpu,
        cpu=cpu,
        architecture=platform.machine(),
        cores=core_count(),
        features=cpu_features(root / "proc/cpuinfo"),
        memory_mb=int(memory.split()[0]) // 1024 if memory else None,
        system=f"{platform.system()} {platform.release()}",
        governor=", ".join(governors) or None,
        emulator=emulator,
        versions={"python": platform.python_version()}
        | {
            name: found.version
            for name in PACKAGES
            for found in importlib.metadata.distributions(name=name)
        },
    )


def read_sensors(root: Path = ROOT) -> Sensors:
    return Sensors(
        temperature_c=_highest(root, "sys/class/thermal/thermal_zone*/temp"),
        frequency_mhz=_highest(root, f"{CPUFREQ}/scaling_cur_freq"),
        throttling=_throttling(root),
    )


def peak_rss_mb() -> float | None:
    """Not from getrusage, whose figure a child inherits from a larger parent."""
    peak = _field(_read(ROOT / "proc/self/status"), "VmHWM")
    return round(int(peak.split()[0]) / 1024, 1) if peak else None


def seconds_kept_waiting(root: Path = ROOT) -> float | None:
    """How long this process has been ready to run while the cores did other work."""
    counts = _read(root / "proc/self/schedstat").split()
    return int(counts[1]) / 1e9 if counts else None


def _cpu_name(cpuinfo: str) -> str:
    parts = sorted(set(re.findall(r"^CPU part\s*: (\w+)", cpuinfo, re.MULTILINE)))
    cores = [f"Cortex-{ARM_CORES[part]}" if part in ARM_CORES else f"ARM {part}" for part in parts]
    return " + ".join(cores) or _field(cpuinfo, "model name") or platform.machine()


def _emulator(root: Path) -> str | None:
    """QEMU's user mode disguises /proc/self/exe and the architecture, but not these two."""
    program = Path(os.path.realpath(root / "proc/thread-self/exe")).name
    if program.startswith("qemu") or "QEMU TCG" in _read(root / "proc/cpuinfo"):
        return "QEMU"
    kernel = _read(root / "proc/sys/kernel/arch")
    return f"emulator on {kernel}" if kernel not in ("", platform.machine()) else None


def _throttling(root: Path) -> list[str] | None:
    if program := shutil.which("vcgencmd"):
        answer = subprocess.run([program, "get_throttled"], capture_output=True, text=True).stdout
        if found := re.match(r"throttled=(0x\w+)", answer):
            flags = int(found[1], 16)
            return [
                name if flags >> bit & 1 else f"{name} since boot"
                for bit, name in enumerate(PI_THROTTLING)
                if flags >> bit & 0x10001
            ]
    states = [
        _read(device / "cur_state")
        for device in root.glob("sys/class/thermal/cooling_device*")
        if "cpufreq" in _read(device / "type")
    ]
    return ["frequency capped"] if set(states) - {"0", ""} else [] if states else None


def _highest(root: Path, pattern: str) -> float | None:
    """Of sysfs files that count in thousandths."""
    values = [_read(path) for path in root.glob(pattern)]
    return max((int(v) / 1000 for v in values if v.removeprefix("-").isdecimal()), default=None)


def _field(text: str, name: str) -> str:
    found = re.search(rf"^{name}\s*:\s*(.*)", text, re.MULTILINE)
    return found[1] if found else ""


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip("\0\n ")
    except OSError:  # absent, or a sensor that is switched off
        return ""
