"""The JavaScript runtime against the Python one, on the same packs and photos."""

from collections import defaultdict

import numpy as np
import pytest
from PIL import Image

import cippus
from benchmarks.browser_driver import Recognizer
from cippus.cli import main
from cippus_export.stones import photograph

SOFTWARE_GPU = ["--enable-unsafe-webgpu", "--use-webgpu-adapter=swiftshader"]


@pytest.fixture
def photos(stones, tmp_path):
    stone = photograph(3, 1)
    altered = {
        "turned": np.rot90(stone),
        "close": stone[120:360, 100:500],
        "far": np.pad(stone[::2, ::2], ((130, 130), (170, 170), (0, 0)), constant_values=90),
        "blank": stone * 0 + 90,
        "dot": stone[:1, :1],
        "strip": stone[200:212],
    }
    for name, pixels in altered.items():
        Image.fromarray(pixels).save(tmp_path / f"{name}.png")
    return sorted(stones.glob("queries/*-0[1-3].jpg")) + sorted(tmp_path.glob("*.png"))


@pytest.mark.parametrize("preset", ["default", "compact"])
def test_same_answers_and_evidence(visit, url, stones, pack_path, photos, preset, tmp_path):
    if preset != "default":
        pack_path = tmp_path / "other.cippus"
        build = ["build", stones / "gallery.csv", "-o", pack_path, "--preset", preset]
        assert main([str(argument) for argument in build]) == 0
    browser, python = Recognizer(visit().page, url), cippus.Recognizer.open(pack_path)
    browser.open(pack_path)
    pairs = [(browser.recognize(photo), python.recognize(photo)) for photo in photos]
    assert {bool(wanted.item) for _, wanted in pairs} == {True, False}
    accept, gaps = python.pack.manifest.preset.decision.accept, defaultdict(list)
    for found, wanted in pairs:
        assert found["item"] == wanted.item or abs(wanted.confidence - accept) < 0.1
        gaps["confidence"].append(abs(found["confidence"] - wanted.confidence) * 5)
        if wanted.item and found["item"]:
            gaps["outline"].append(
                np.abs(np.subtract(found["outline"], wanted.match.outline)).max() / 100
            )
        for name, value in (found["evidence"] or {}).items():
            if value or wanted.match.evidence[name]:
                gaps[name].append(abs(value - wanted.match.evidence[name]))
    # The median, since a photo near a threshold may get one more round in one of the two.
    assert {name: each for name, each in gaps.items() if np.median(each) > 0.08} == {}


def test_webgpu_gives_the_same_answer_but_a_software_one_is_not_chosen(
    visit, url, pack_path, stones
):
    browser = Recognizer(visit(SOFTWARE_GPU).page, url)
    browser.open(pack_path)
    engine = browser.page.evaluate("service.engine()")
    assert (engine["accelerator"], engine["fallback"]) == (
        "wasm",
        "the GPU is a program on the CPU",
    )

    job = """async () => {
        const choice = {accelerator: "webgpu", precision: "float"};
        const job = {pack, photos: [chosen()], choice, seconds: 0};
        const {row, answers} = await service.measure(job);
        return {row, answers};
    }"""
    browser.call(pack_path, "void (window.pack = chosen())")
    outcome = browser.call(stones / "gallery/stone-02.jpg", f"({job})()")
    assert outcome["row"].get("reason") is None
    assert outcome["row"]["software"] and outcome["answers"] == ["stone-02"]

    # A driver that computes wrongly, as one does that overflows in half precision.
    (worker,) = browser.page.workers
    worker.evaluate("""() => {
        const real = GPUBuffer.prototype.getMappedRange;
        GPUBuffer.prototype.getMappedRange = function (...range) {
            const bytes = real.apply(this, range);
            if (this.usage & GPUBufferUsage.MAP_READ) new Float32Array(bytes).reverse();
            return bytes;
        };
    }""")
    row = browser.call(stones / "gallery/stone-02.jpg", f"({job})()")["row"]
    assert row["status"] == "unavailable" and "disagree with the CPU's" in row["reason"]
